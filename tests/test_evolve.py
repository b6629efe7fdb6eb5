import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import GroupKFold, cross_val_score
from sklearn.preprocessing import scale

import copykit as ck
from copykit._core.threads import one_core
from copykit.evolve.contest import CandidateScores, Contest
from copykit.evolve.relabelling import Relabelling
from copykit.evolve.report_recipe import choose_point, cut
from copykit.portfolio import standardise

X, Y = ck.load_dataset("haberman")
QUICK = {"effort": 0.05, "random_state": 0}


def recount(X, y, favor, against):
    order = np.random.default_rng(99).permutation(len(y))
    matrix, labels = scale(np.asarray(X, float))[order], np.asarray(y)[order]
    twins = np.unique(matrix, axis=0, return_inverse=True)[1]
    splits = [GroupKFold(10, shuffle=True, random_state=seed) for seed in range(5)]
    ours, theirs = (
        np.mean(
            [cross_val_score(ck.make_classifier(name), matrix, labels, groups=twins, cv=cv) for cv in splits]
        )
        for name in (favor, against)
    )
    return ours - max(theirs, pd.Series(labels).value_counts(normalize=True).max())


@pytest.fixture(scope="module")
def found():
    return ck.evolve_labels(X, favor="knn", against="lda", **QUICK)


@pytest.fixture(scope="module")
def generated():
    return ck.evolve_dataset(favor="qda", against="lda", n_samples=200, effort=0.1, random_state=0)


@pytest.mark.parametrize("algorithm", ["nsga2", "moead"])
@pytest.mark.parametrize(
    ("favor", "against", "least"),
    [("cart", "rbf_svm", 0.35), ("lda", "knn", 0.17), ("qda", "linear_svm", 0.35)],
)
def test_the_gap_is_wide_and_survives_a_recount(favor, against, least, algorithm):
    found = ck.evolve_labels(X, favor=favor, against=against, algorithm=algorithm, effort=0.1, random_state=0)
    assert found.gap > least and found.gap == pytest.approx(recount(X, found.y, favor, against), abs=0.025)


def test_the_result_holds_together(found, tmp_path):
    assert found.X.equals(X) and found.checks.shape == (2, 5)
    assert found.gap == found.favored_accuracy - max(found.rival_accuracy, found.class_balance.max())
    front = found.front
    bars = front[["rival_accuracy", "largest_class"]].max(axis=1)
    assert front["favored_accuracy"].is_monotonic_increasing and bars.is_monotonic_increasing
    assert found.search_gap == front["search_gap"].max() and set(found.history["stage"]) == {
        "rules",
        "ascent",
        "nsga2",
    }
    assert found.at(0).favored_accuracy == pytest.approx(front["favored_accuracy"][0], abs=0.03)
    assert pd.read_csv(found.to_csv(tmp_path / "found.csv")).equals(X.assign(label=found.y))


def test_one_seed_gives_one_result_on_any_number_of_cores(monkeypatch):
    monkeypatch.setattr("copykit._core.threads._machine_cores", lambda: 2)
    first = ck.evolve_labels(X, favor="cart", against="linear_svm", effort=0.03)
    with one_core():
        again = ck.evolve_labels(X, favor="cart", against="linear_svm", effort=0.03, random_state=first.seed)
    assert first.y.equals(again.y) and first.gap == again.gap


def test_words_gaps_three_classes_and_several_rivals(mixed):
    found = ck.evolve_labels(mixed, favor="cart", against=["nb", "knn"], n_classes=3, **QUICK)
    assert found.gap > 0.4 and found.class_balance.min() > 1 / 6
    assert found.rival_accuracy == found.accuracies[["nb", "knn"]].max()


def test_a_cap_on_changes():
    found = ck.evolve_labels(X, Y, favor="knn", against="lda", max_change=0.2, **QUICK)
    assert all((found.at(point).y != Y).mean() <= 0.2 for point in {0, found.point, len(found.front) - 1})
    assert found.gap > 0.15 and set(found.y) == set(Y)
    untouched = ck.evolve_labels(X, Y, favor="knn", against="lda", max_change=0, **QUICK)
    assert untouched.y.tolist() == Y.tolist() and "No dataset was found" in repr(untouched)


@pytest.mark.slow
def test_any_scikit_learn_classifier_can_play():
    rival = RidgeClassifier()
    found = ck.evolve_labels(X, favor="knn", against=rival, effort=0.2, random_state=0)
    assert found.gap > 0.25 and not hasattr(rival, "coef_") and found.accuracies.index[1] == "RidgeClassifier"


def test_no_gap_from_a_nearly_empty_class_or_from_lda_breaking():
    X = np.column_stack([np.eye(4)[np.arange(200) % 4], np.random.default_rng(0).normal(size=200)])
    labellings = np.array([X[:, 0] + X[:, 1], X[:, 4] > 2, X[:, 4] > 0], dtype=np.uint8)
    problem = Relabelling(standardise(X), Contest.of("cart", "lda", 2))
    assert problem.judge_afresh(labellings, 1, np.random.default_rng(0)).favoured.round().tolist() == [
        0,
        0,
        1,
    ]


@pytest.mark.parametrize("recipe", ["default", "report"])
@pytest.mark.parametrize("verb", [lambda **options: ck.evolve_labels(X, **options), ck.evolve_dataset])
def test_cancelling_keeps_the_best_so_far_and_resuming_goes_on(verb, recipe):
    progress = ck.Progress(lambda step: progress.cancel())
    early = verb(favor="nb", against="knn", recipe=recipe, population=12, random_state=0, progress=progress)
    assert len(early.history) == 1 and "stopped early" in repr(early)
    later = early.resume(effort=0.25)
    assert (
        len(later.history) > 1 and later.search_gap > early.search_gap and "stopped early" not in repr(later)
    )


def test_an_interrupt_is_a_cancel():
    def interrupt(step):
        if step.done > 300:
            raise KeyboardInterrupt

    assert ck.evolve_labels(X, favor="knn", against="lda", **QUICK, progress=ck.Progress(interrupt)).gap > 0.3


def test_an_interrupt_among_the_finalists_is_a_cancel():
    seen = []

    def objective(X, y):
        if seen and seen[-1].done == 1_000:
            seen.clear()
            raise KeyboardInterrupt
        return 0.0

    options = {"n_samples": 60, "objective": objective, "target_gap": 1, "effort": 0.05, "random_state": 0}
    found = ck.evolve_dataset(favor="knn", against="lda", **options, progress=ck.Progress(seen.append))
    assert "stopped early" in repr(found)


def test_an_interrupted_check_loses_no_search():
    def interrupt(step):
        if step.task == "Checking":
            raise KeyboardInterrupt

    pair = {"favor": "knn", "against": "lda", **QUICK}
    with pytest.raises(KeyboardInterrupt) as stopped:
        ck.evolve_labels(X, **pair, progress=ck.Progress(interrupt))
    found, whole = stopped.value.check(), ck.evolve_labels(X, **pair)
    assert found.gap == whole.gap and found.y.equals(whole.y)


def test_the_reports_recipe_flatters_itself():
    found = ck.evolve_labels(X, favor="lda", against="knn", recipe="report", effort=0.5, random_state=0)
    assert len(found.history) == 50 and found.search_gap > max(found.gap + 0.03, 0.1)


def test_the_reports_cut_and_selection_rule():
    assert cut(np.array([0, 0.5, 0.51, 1]), 2).tolist() == [0, 0, 1, 1]
    front = CandidateScores.of(np.array([[0.74, 0.75, 0.76, 0.8], [0.3, 0.44, 0.6, 0.72]]), np.full(4, 0.5))
    assert choose_point(front, 306, 2) == 2


def test_the_gap_holds_on_fresh_draws(generated):
    X_new, y_new = generated.draw(200, random_state=1)
    assert X_new.shape == (200, 5) and not X_new.isin(generated.X).any().any() and y_new.mean() == 0.5
    gaps = [recount(*generated.draw(200, random_state=seed), "qda", "lda") for seed in range(6)]
    assert generated.gap > 0.4 and np.mean(gaps) == pytest.approx(generated.gap, abs=0.025)
    assert generated.draw(7, random_state=1)[0].equals(generated.draw(7, random_state=1)[0])


@pytest.mark.parametrize(("d", "k"), [(1, 2), (12, 3)])
def test_generating_other_shapes(d, k):
    found = ck.evolve_dataset(
        favor="knn", against="nb", n_samples=150, n_features=d, n_classes=k, effort=0.2, random_state=0
    )
    assert found.X.shape == (150, d) and found.y.nunique() == k and found.gap > 0.15


def test_the_reports_mixture_recipe_alternates_and_stops_at_its_target():
    options = {"n_samples": 100, "population": 16, "recipe": "report", "random_state": 0}
    found = ck.evolve_dataset(favor="qda", against="lda", target_gap=0.2, **options)
    stages = found.history["stage"]
    assert stages.iloc[0] == "mixture" and "labels" in set(stages) and found.search_gap >= 0.2
    with pytest.raises(ck.CopykitError, match="no more can be drawn"):
        found.draw(10)


@pytest.fixture(scope="module")
def pairs():
    return ck.evolve_pairs(X[::-1], ["knn", "nb", "lda"], **QUICK)


def test_all_pairs_beside_the_published_table(pairs):
    assert pairs.gaps.loc["knn", "lda"] == pairs.found["knn", "lda"].gap and len(pairs.to_frame()) == 6
    assert pairs.published.stack().mean() == pytest.approx(0.230, abs=5e-4)
    assert pairs.to_frame().set_index(["favor", "against"]).loc[("lda", "nb"), "published"] == 0.3261


def test_every_plot_renders(found, generated, pairs):
    plots = ck.plots
    figures = [
        plots.plot_pairs(pairs),
        plots.plot_accuracies(ck.compare_classifiers(X, Y, n_splits=1, random_state=0)),
    ]
    for plot in (plots.plot_front, plots.plot_history, plots.plot_labels, plots.plot_regions):
        figures += [plot(found), plot(generated)]
    assert all(figure.to_png().startswith(b"\x89PNG") for figure in figures)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"favor": "lda"}, "against itself"),
        ({"against": "svm"}, "Unknown classifier"),
        ({"against": []}, "against must name at least one"),
        ({"max_change": 0.1}, "needs the original labels"),
        ({"y": Y, "max_change": 10}, "share from 0 to 1"),
        ({"y": Y, "n_classes": 3}, "y has 2 classes"),
        ({"algorithm": "nsga"}, "Did you mean 'nsga2'"),
        ({"effort": 0}, "effort must be"),
        ({"X": X[:20]}, "at least 30 rows"),
    ],
)
def test_bad_options_name_the_cause(options, cause):
    with pytest.raises(ck.CopykitError, match=cause):
        ck.evolve_labels(**{"X": X, "favor": "knn", "against": "lda"} | options)


def test_generated_classes_keep_their_shares_and_the_gap_counts_from_the_largest():
    pair = {"favor": "knn", "against": "lda", "n_features": 2, "effort": 0.1, "random_state": 0}
    found = ck.evolve_dataset(**pair, n_samples=200, class_shares=[0.8, 0.2])
    assert found.y.value_counts().to_dict() == {0: 160, 1: 40} and 0.15 < found.gap <= 0.2 + 1e-9
    with pytest.raises(ck.CopykitError, match="add up to 1"):
        ck.evolve_dataset(**pair, class_shares=[0.8, 0.3])


@pytest.mark.parametrize("recipe", ["default", "report"])
def test_repeated_rows_earn_no_gap(recipe):
    rows = np.tile(np.random.default_rng(0).normal(size=(60, 6)), (3, 1))
    found = ck.evolve_labels(rows, favor="cart", against="knn", recipe=recipe, **QUICK)
    assert found.gap == pytest.approx(recount(rows, found.y, "cart", "knn"), abs=0.06)


def test_twins_do_not_teach_each_other_random_labels():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(np.tile(rng.normal(size=(100, 4)), (3, 1))).assign(row_id=range(300))
    compared = ck.compare_classifiers(table, np.tile(rng.integers(2, size=100), 3), "cart", random_state=0)
    assert compared.to_frame()["accuracy"].item() < 0.65


def test_a_contingency_table_is_compared_on_plain_folds_and_too_small_to_relabel():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"sex": rng.choice(["m", "f"], 600), "deck": rng.choice(list("abcdef"), 600)})
    y = (table["sex"] == "f") ^ (table["deck"] < "c") ^ (rng.random(600) < 0.1)
    compared = ck.compare_classifiers(table, y, "cart", n_splits=1, random_state=0)
    assert compared.to_frame()["accuracy"].item() == pytest.approx(0.9, abs=0.03)
    with pytest.raises(ck.InputError, match="only 6 distinct rows"):
        ck.evolve_labels(table[["deck"]], favor="cart", against="knn", random_state=0)


def test_the_preparation_takes_column_names_of_mixed_types():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 2)), columns=[3, "b"])
    found = ck.evolve_labels(table, favor="nb", against="lda", effort=0.02, random_state=0)
    assert found.preparation.transform(table) == pytest.approx(
        ((table - table.mean()) / table.std(ddof=0)).values
    )


def test_a_classifier_that_did_not_converge_heads_the_result(tmp_path):
    rival = LogisticRegression(max_iter=1)
    found = ck.evolve_dataset(favor="knn", against=rival, n_samples=60, effort=0.02, random_state=0)
    compared = ck.compare_classifiers(X, Y, [rival, LogisticRegression()], n_splits=1, random_state=0)
    for result in (found, ck.load(found.save(tmp_path / "e")), compared):
        assert len(result.cautions) == 1 and "LogisticRegression(max_iter=1) did not converge" in repr(result)


def test_an_exported_table_gives_its_gap_again_through_the_preparation(tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "pay": np.where(rng.random(200) < 0.1, np.nan, rng.normal(5e4, 1e4, 200)),
            "job": rng.choice(["clerk", "nurse", "cook"], 200),
            "opened": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(900, size=200), "D"),
            "ref": [f"R{k}" for k in range(200)],
        }
    )
    found = ck.evolve_labels(table, favor="knn", against="lda", **QUICK)
    exported = pd.read_csv(found.to_csv(tmp_path / "e.csv"))
    labels = exported.pop("label")
    prepared = clone(found.preparation).fit_transform(exported)
    assert np.allclose(prepared, standardise(table)) and "preparation" in repr(found)
    assert found.gap == pytest.approx(recount(prepared, labels, "knn", "lda"), abs=0.03)
