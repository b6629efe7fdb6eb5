import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import ks_2samp
from sklearn.datasets import make_classification
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import NearestCentroid
from sklearn.tree import DecisionTreeClassifier

import copykit as ck
from copykit._core import threads
from copykit.copying import teaching
from copykit.copying.teaching import finished_teacher
from copykit.samplers.surrogates import boosting
from copykit.samplers.surrogates.reference import Reference
from copykit.samplers.surrogates.small_trees import small_trees, smallest
from copykit.samplers.surrogates.softmax import fit_softmax
from copykit.space import embed, make_encoder
from tests.conftest import Spy, three_way


def test_embedding_and_the_encoder_give_the_same_vectors(mixed, mixed_space):
    vectors = make_encoder(mixed_space).transform(mixed)
    assert np.allclose(vectors, embed(mixed_space, mixed_space.encode(mixed)))
    unsorted = ck.FeatureSpace({"a": ["z", "b", "m"], "b": {"kind": "boolean", "missing": 0.2}})
    rows = unsorted.sample(50, random_state=0)
    assert np.allclose(make_encoder(unsorted).transform(rows), embed(unsorted, unsorted.encode(rows)))


@pytest.mark.parametrize("n_classes", [2, 4])
def test_softmax_agrees_with_scikit_learn(n_classes):
    X, y = ck.make_gaussian_classes(600, 4, n_classes, center_range=(1, 2), random_state=0)
    X = X.to_numpy(np.float32)
    # With two classes scikit-learn has one weight vector, the difference of our two.
    theirs = LogisticRegression(tol=1e-8, alpha=2.5 if n_classes == 2 else 5).fit(X.astype(float), y)
    assert np.allclose(
        fit_softmax(X, y.to_numpy(), 5.0).predict_proba(X), theirs.predict_proba(X), atol=0.005
    )


@given(st.integers(0, 10**6), st.integers(2, 80), st.integers(1, 4), st.integers(2, 5))
def test_annealed_trees_fit_every_row(seed, n, width, levels):
    rng = np.random.default_rng(seed)
    X = np.unique(rng.integers(-levels, levels, (n, width)), axis=0).astype(np.float32) / 3
    y = rng.choice(list("abc"), len(X))
    forest = small_trees(X[::2], y[::2], 50_000, seed, None)
    forest = small_trees(X, y, 50_000, seed, forest)
    assert (forest.predict(X) == y).all() and (forest.predict_proba(X).max(axis=1) > 0.999).all()
    tree = pickle.loads(pickle.dumps(smallest(forest, X)))
    assert (tree.predict(X) == y).all() and round(tree.tree_.weighted_n_node_samples[0]) == len(X)


def test_annealing_survives_equal_rows_with_different_labels():
    X, y = np.array([[0], [0], [0], [1], [1]], dtype=np.float32), np.array([0, 1, 0, 1, 1])
    assert small_trees(X, y, 10_000, 0, None).predict([[1]]).tolist() == [1]


@pytest.mark.slow
def test_a_tree_is_recovered_with_few_leaves_to_spare():
    X, y = ck.make_gaussian_classes(3_000, 4, 4, center_range=(1, 2), random_state=1)
    original = DecisionTreeClassifier(max_leaf_nodes=14, random_state=0).fit(X, y)
    copy = ck.copy_classifier(
        original, ck.FeatureSpace.from_data(X), into="tree", n_queries=1_200, random_state=0
    )
    assert copy.evaluate(X).fidelity_error < 0.004 and len(copy.rules()) <= 21


@pytest.mark.parametrize(("width", "n_classes"), [(2, 2), (8, 50), (30, 8), (200, 2)])
@pytest.mark.slow
def test_it_beats_blind_sampling_in_few_batches(width, n_classes):
    X, y = ck.make_gaussian_classes(4_000, width, n_classes, center_range=(2, 4), random_state=0)
    model, space = NearestCentroid().fit(X, y), ck.FeatureSpace.from_data(X)
    spy = Spy(model.predict)
    ours = ck.copy_classifier(spy, space, n_queries=1_500, random_state=0)
    blind = ck.copy_classifier(model, space, into="linear", sampler="normal", n_queries=1_500, random_state=0)
    assert len(spy.batches) <= 20
    assert ours.evaluate(X).fidelity_error <= 0.6 * blind.evaluate(X).fidelity_error


@pytest.mark.parametrize("seed", [0, 2])
@pytest.mark.slow
def test_a_class_that_fills_three_thousandths_is_found_and_copied(seed):
    X = pd.DataFrame(np.random.default_rng(seed).random((50_000, 5))).add_prefix("x")

    def box(rows):
        rare = np.hypot(rows["x2"] - 0.2 - 0.3 * seed, rows["x3"] - 0.7) < np.sqrt(0.003 / np.pi)
        return np.select([rare, rows["x0"] + rows["x1"] > 1], ["rare", "a"], "b")

    copy = ck.copy_classifier(box, ck.FeatureSpace.from_data(X), random_state=seed)
    truth, said = box(X) == "rare", copy.predict(X) == "rare"
    assert (truth & said).sum() / (truth | said).sum() > 0.7


def test_a_student_learns_from_free_rows():
    def ring(rows):
        return np.hypot(rows["x0"], rows["x1"]) + rows["x2"] > 1.3

    space, settings = (
        ck.FeatureSpace(3),
        {"into": DecisionTreeClassifier(), "n_queries": 600, "random_state": 0},
    )
    taught, direct = (ck.copy_classifier(ring, space, sampler=s, **settings) for s in ("adaptive", "normal"))
    assert taught.box.n_queries == 600
    assert taught.evaluate().fidelity_error < 0.4 * direct.evaluate().fidelity_error


@pytest.mark.parametrize("n_levels", [100, 400])
def test_coarse_rows_stay_valid_and_near_their_ranks(mixed_space, n_levels):
    points = mixed_space.draw(5_000, np.random.default_rng(n_levels))
    coarse = teaching._coarsened(mixed_space, points.copy(), n_levels)
    np.testing.assert_array_equal(coarse, mixed_space.snap(coarse))
    np.testing.assert_array_equal(np.isnan(coarse), np.isnan(points))
    np.testing.assert_array_equal(coarse[:, ~mixed_space.numeric], points[:, ~mixed_space.numeric])
    for old, new in zip(points.T[mixed_space.numeric], coarse.T[mixed_space.numeric], strict=True):
        old, new = old[~np.isnan(old)], new[~np.isnan(old)]
        assert len(np.unique(new)) <= n_levels
        assert ks_2samp(old, new).statistic < 2 / n_levels


def test_one_seed_gives_one_copy_whatever_the_threads(mixed_space, mixed, monkeypatch):
    monkeypatch.setattr(threads, "_machine_cores", lambda: 2)
    first = ck.copy_classifier(three_way, mixed_space, n_queries=400, random_state=1)
    monkeypatch.setattr(threads, "cores", lambda: 1)
    again = ck.copy_classifier(three_way, mixed_space, n_queries=400, random_state=1)
    assert first.to_frame().equals(again.to_frame())
    assert np.array_equal(first.model.predict_proba(mixed), again.model.predict_proba(mixed))


@pytest.fixture(scope="module")
def digits():
    X, y = ck.load_dataset("digits")
    model = RandomForestClassifier(40, random_state=0).fit(X[:800], y[:800])
    spy, space = Spy(model.predict), ck.FeatureSpace.from_data(X[:800])
    copy = ck.copy_classifier(spy, space, reference=X[800:900], n_queries=500, random_state=0)
    return copy, spy, X[800:900], X[900:]


def test_reference_rows_help_where_real_rows_fill_little_of_the_space():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2_000, 2)) @ rng.normal(size=(2, 12)) + rng.normal(0, 0.05, (2_000, 12))
    space = ck.FeatureSpace.from_data(X)

    def error(reference):
        made = ck.copy_classifier(
            lambda rows: np.sin(rows).sum(axis=1) > 0.5,
            space,
            n_queries=200,
            reference=reference,
            random_state=0,
        )
        return made.evaluate(X[100:]).fidelity_error

    assert error(X[:100]) < 0.6 * error(None)


@pytest.mark.parametrize("family", ["auto", "knn", "rbf_svm"])
def test_no_family_holds_a_reference_row(digits, family):
    copy, spy, reference, _ = digits
    assert spy.rows.head(500).merge(reference).empty
    stored = pickle.dumps((copy.refit(family).model, copy.queries))
    for form in (reference.to_numpy(), make_encoder(copy.space).transform(reference)):
        for dtype in (np.float32, np.float64, np.int64):
            assert not any(row.tobytes() in stored for row in form.astype(dtype))


def test_a_reference_that_fills_the_space_does_not_bar_it():
    real = pd.DataFrame(np.random.default_rng(0).integers(3, size=(300, 4)), columns=list("abcd"))
    space = ck.FeatureSpace.from_data(real)
    copy = ck.copy_classifier(
        lambda r: r["a"] + r["b"] > 2, space, reference=real, n_queries=100, random_state=0
    )
    assert (copy.predict(real) == (real["a"] + real["b"] > 2)).all()


def test_reference_rows_of_categories_are_avoided_unless_the_space_is_tiny():
    space = ck.FeatureSpace({f"c{j}": list("abc") for j in range(8)})
    reference = space.sample(60, random_state=0)
    copy = ck.copy_classifier(
        lambda r: r["c0"] < r["c1"], space, into="knn", reference=reference, n_queries=400, random_state=0
    )
    stored = {row.tobytes() for row in copy.model[-1]._fit_X}
    assert copy.queries.X.merge(reference).empty
    assert not stored & {row.tobytes() for row in copy.model[0].transform(reference)}
    tiny = ck.FeatureSpace({"a": bool, "b": list("xyz")})
    assert (
        ck.samplers.query(
            lambda r: r["a"], tiny, reference=tiny.sample(4), n_queries=100, random_state=0
        ).n_queries
        == 6
    )


def test_stand_ins_keep_the_correlations():
    rng = np.random.default_rng(0)
    X = rng.multivariate_normal([0, 0, 0], [[1, 0.9, -0.6], [0.9, 1, -0.5], [-0.6, -0.5, 1]], 100)
    drawn = Reference(ck.FeatureSpace.from_data(X), X, 2_000, rng).draw(5_000, rng)
    assert np.abs(np.corrcoef(drawn.T) - np.corrcoef(X.T)).max() < 0.1


def test_stand_ins_keep_a_column_mostly_zero_and_blur_the_rest_of_it():
    rng = np.random.default_rng(0)
    X = np.c_[rng.normal(size=(1_000, 2)), rng.lognormal(8, 1, 1_000) * (rng.random(1_000) < 0.15)]
    reference = Reference(space := ck.FeatureSpace.from_data(X), X[:200], 2_000, rng)
    gains = reference.draw(5_000, rng)[:, 2]
    assert abs(np.mean(gains == 0) - 0.85) < 0.06 and 0.5 < np.median(gains[gains > 0]) / np.exp(8) < 2
    assert set(reference.parts()["stand_ins"][:, 2]) & set(X[:, 2]) <= {0, space.high[2]}


def test_a_saved_copy_holds_no_near_twins_of_reference_rows():
    X, _ = ck.load_dataset("german_credit")
    space, words = ck.FeatureSpace.from_data(X), ~ck.FeatureSpace.from_data(X).numeric
    real, others = space.encode(X[:100]), space.encode(X[100:200])
    kept = Reference(space, real, 2_000, np.random.default_rng(0)).parts()["stand_ins"]

    def likeness(rows):
        return (rows[:, None, words] == real[:, words]).mean(axis=2).max(axis=1).mean()

    assert likeness(kept) < likeness(others) + 0.08


@pytest.mark.parametrize("steered", [False, True])
def test_real_rows_at_a_common_value_still_score(steered):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(1_500, 2)) * (rng.random((1_500, 2)) < 0.3), columns=["a", "b"])

    def box(rows):
        return (rows["a"] + rows["b"] > 0.5) | (rows == 0).all(axis=1)

    space, reference = ck.FeatureSpace.from_data(X[:500]), X[:100] if steered else None
    copy = ck.copy_classifier(box, space, reference=reference, n_queries=200, into="linear", random_state=0)
    assert (copy.queries.X == 0).all(axis=1).any()
    score = copy.evaluate(X[500:])
    assert score.n_rows == 1_000 and score.fidelity_error == np.mean(copy.predict(X[500:]) != box(X[500:]))


def test_reference_rows_never_score(digits):
    copy, _, reference, X_test = digits
    assert copy.evaluate(pd.concat([reference, X_test[:50]])).n_rows == 50
    with pytest.raises(ck.CopykitError, match="own reference"):
        copy.evaluate(reference)


@pytest.mark.parametrize("n", [1, 2, 30])
def test_a_few_reference_rows_with_gaps_and_unknown_categories(mixed, mixed_space, n):
    reference = mixed.head(n).assign(age=np.nan, **{"class": "fourth"})
    spy = Spy(three_way)
    ck.copy_classifier(spy, mixed_space, reference=reference, n_queries=200, random_state=0)
    assert len(spy.rows) == 200 and spy.rows["age"].between(18, 79).all()


def test_a_bad_reference_is_refused_before_any_query(mixed, mixed_space):
    spy = Spy(three_way)
    with pytest.raises(ck.CopykitError, match="lack the columns 'age'"):
        ck.copy_classifier(spy, mixed_space, reference=mixed.drop(columns="age"))
    with pytest.raises(ck.CopykitError, match="Only the adaptive sampler"):
        ck.copy_classifier(spy, mixed_space, reference=mixed, sampler="normal")
    assert not spy.batches


def test_real_rows_that_repeat_the_reference_still_score():
    space, rng = ck.FeatureSpace({name: range(4) for name in "abcdef"}), np.random.default_rng(0)
    real = pd.DataFrame(rng.choice(4, (1_100, 6), p=[0.82, 0.1, 0.05, 0.03]), columns=space.names)

    def box(rows):
        return (rows["a"] > 1) | (rows.sum(axis=1) == 0)

    copy = ck.copy_classifier(box, space, reference=real[:100], n_queries=200, random_state=0)
    assert copy.evaluate(real[100:]).fidelity_error == np.mean(copy.predict(real[100:]) != box(real[100:]))
    reference = space.sample(50, random_state=0)
    early = ck.copy_until(box, space, max_error=0.2, reference=reference, random_state=0)
    assert early.queries.X.merge(reference).empty


@pytest.mark.parametrize("family", ["auto", "tree", "knn"])
def test_a_copy_of_a_covered_space_gives_back_every_answer(family):
    def box(rows):
        return (rows["a"] > rows["b"]) ^ ((7 * rows["a"] + 11 * rows["b"] ** 2) % 23 == 0)

    space = ck.FeatureSpace({"a": range(15), "b": range(15)})
    copy = ck.copy_classifier(box, space, into=family, n_queries=600, random_state=0)
    assert (copy.predict(copy.queries.X) == copy.queries.y).all()


def test_a_failed_run_can_be_repeated_without_paying_again():
    def flaky(rows):
        if len(spy.batches) == 4:
            raise TimeoutError
        return rows["x0"] > 0

    spy = Spy(flaky)
    with pytest.raises(ck.CopykitError) as caught:
        ck.copy_classifier(spy, ck.FeatureSpace(2), n_queries=200, random_state=0)
    copy = ck.copy_classifier(
        caught.value.box, ck.FeatureSpace(2), n_queries=200, random_state=caught.value.seed
    )
    assert copy.box.n_queries == 200


def test_surrogates_that_are_short_of_answers_do_not_give_real_rows_to_the_roomiest_class():
    model, space, X, _ = ck.train_original(
        *ck.make_gaussian_classes(3_000, 30, 12, random_state=5), "logistic", random_state=0
    )
    copy, answers = ck.copy_classifier(model, space, n_queries=200, random_state=0), model.predict(X)
    teacher = finished_teacher(copy.queries)
    uncorrected = teacher._replace(committee=replace(teacher.committee, offsets=None))
    assert np.mean(copy.predict(X) != answers) < 0.9 * uncorrected.error(X, answers)
    assert np.mean(copy.predict(X) == teacher.predict(X)) > 0.995


@pytest.mark.parametrize("n_classes", [2, 4])
def test_compiled_boosting_learns_as_scikit_learns_does_and_predicts_the_same(n_classes):
    X, y = make_classification(3_000, 8, n_informative=6, n_classes=n_classes, random_state=0)
    X = np.c_[X, X[:, 0] > 0, np.ones(len(X))].astype(np.float32)
    ours = boosting.boosted(X[:1_500], y[:1_500], 100, rate=0.2, depth=4, share=0.5, penalty=1, seed=0)
    theirs = HistGradientBoostingClassifier(max_depth=4, learning_rate=0.2).fit(X[:1_500], y[:1_500])
    assert ours.score(X[1_500:], y[1_500:]) > theirs.score(X[1_500:], y[1_500:]) - 0.02
    for model in (ours, theirs):
        assert np.allclose(boosting.chances(model, X), model.predict_proba(X))


def test_a_class_that_needs_every_column_to_be_high_is_found():
    def all_high(rows):
        return rows.mean(axis=1) > 1.2  # over seven deviations of the mean of independent columns

    copy = ck.copy_classifier(all_high, ck.FeatureSpace(40), n_queries=300, random_state=0)
    assert copy.classes_.tolist() == [False, True]
