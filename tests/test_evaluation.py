import tracemalloc

import numpy as np
import pytest
from scipy.stats import beta
from sklearn import metrics

import copykit as ck
from tests.conftest import Spy, half_plane, three_way


@pytest.fixture(scope="module")
def copy(mixed_space):
    return ck.copy_classifier(three_way, mixed_space, into="knn", n_queries=200, random_state=0)


def test_figures_agree_with_scikit_learn_and_the_closed_form(copy, mixed):
    truth = np.where(mixed["age"] > 70, "b", three_way(mixed))
    score, original, copied = copy.evaluate(mixed, truth), three_way(mixed), copy.predict(mixed)
    wrong = np.sum(original != copied)
    assert score.fidelity_error == pytest.approx(metrics.zero_one_loss(original, copied))
    assert score.interval == pytest.approx(
        (beta.ppf(0.025, wrong, 601 - wrong), beta.ppf(0.975, wrong + 1, 600 - wrong))
    )
    assert score.balanced_error == pytest.approx(1 - metrics.balanced_accuracy_score(original, copied))
    assert score.baseline_error == pytest.approx(1 - np.unique(original, return_counts=True)[1].max() / 600)
    assert np.array_equal(score.confusion, metrics.confusion_matrix(original, copied))
    assert score.replacement_capability == pytest.approx(
        np.mean(copied == truth) / np.mean(original == truth)
    )


def test_synthetic_rows_are_fresh_and_said_to_be_synthetic():
    spy, space = Spy(half_plane), ck.FeatureSpace({"x0": range(-10, 10), "x1": range(-10, 10)})
    copy = ck.copy_classifier(spy, space, into="tree", sampler="marginal", n_queries=100, random_state=0)
    score = copy.evaluate()
    assert score.synthetic and "synthetic" in repr(score) and score.n_rows == 2_000
    assert score.fidelity_error > 0 and not spy.rows.duplicated().any()
    assert set(copy.box.counts) == {"training", "evaluation"}


def test_training_queries_never_score(copy, mixed):
    with pytest.raises(ck.CopykitError, match="own training queries"):
        copy.evaluate(copy.queries.X)


def test_a_class_that_no_query_found_is_not_passed_off():
    def box(rows):
        return np.where(rows["x0"] > 5, 2, half_plane(rows))

    copy = ck.copy_classifier(box, ck.FeatureSpace(2), into="linear", n_queries=200, random_state=0)
    with pytest.warns(ck.CopykitWarning, match="answered 2 on 1 of these rows, but never to a query"):
        score = copy.evaluate([[9, 0], [1, 1], [-1, -1]])
    assert score.unseen_classes == [2] and score.per_class.loc[2, "fidelity_error"] == 1
    assert repr(score).startswith("Caution")


@pytest.mark.parametrize(("y", "cause"), [([0] * 600, "share no class"), (["a"] * 5, "one label for each")])
def test_bad_true_labels(copy, mixed, y, cause):
    with pytest.raises(ck.CopykitError, match=cause):
        copy.evaluate(mixed, y)


def test_an_audit_keeps_one_total_and_scores_on_rows_used_for_nothing_else(mixed):
    table = mixed.assign(age=np.arange(600) / 8 + 0.0123)
    spy = Spy(three_way)
    result = ck.audit(spy, X=table, budget=800, into="tree", random_state=0)
    assert len(spy.rows) == sum(result.spent.values()) <= 800
    assert set(result.spent) >= {"training", "evaluation", "plotting"}
    assert len(result.score.rows.merge(spy.rows.drop_duplicates())) == result.score.n_rows == 100
    assert not result.copy.queries.X["age"].isin(table["age"]).any()
    assert not result.copy.queries.steered_by(result.score.rows).any()
    assert ck.plots.plot_reliance(result).in_words() == ck.plots.plot_reliance(result.diagnosis).in_words()


def test_rows_that_are_paid_for_score_another_copy_too():
    box = ck.BlackBox(lambda rows: rows["x0"] > 0, budget=350)
    copy = ck.copy_classifier(
        box, ck.FeatureSpace(2), into="tree", sampler="normal", n_queries=50, random_state=0
    )
    assert copy.evaluate().n_rows == copy.refit("linear").evaluate().n_rows == 300


def test_labels_under_other_names_are_refused_before_training(mixed):
    box = ck.BlackBox(three_way)
    with pytest.raises(ck.CopykitError, match="share no class"):
        ck.diagnose(box, X=mixed, y=np.zeros(600), random_state=0)
    assert box.n_queries <= 50


@pytest.mark.parametrize(
    ("answers", "truth"),
    [([0, 1], [1, 2]), ([0, 1], [-1, 1]), (["no", "yes"], ["No", "yes"]), ([0, 1, 2], [1, 2, 3])],
)
def test_labels_that_share_only_some_names_with_the_answers_are_refused(answers, truth):
    def codes(rows):
        return np.digitize(rows["x0"], [-0.5, 0.5][: len(answers) - 1])

    def model(rows):
        return np.array(answers)[codes(rows)]

    X = ck.FeatureSpace(2).sample(300, random_state=1)
    copy = ck.copy_classifier(model, ck.FeatureSpace(2), into="tree", sampler="normal", random_state=0)
    with pytest.raises(ck.CopykitError, match="coded differently"):
        copy.evaluate(X, np.array(truth)[codes(X)])
    with pytest.raises(ck.CopykitError, match="coded differently"):
        ck.diagnose(model, X=X, y=np.array(truth)[codes(X)], random_state=0)


def test_a_class_that_the_model_never_gives_is_no_fault_and_swapped_labels_get_a_caution():
    X = ck.FeatureSpace(2).sample(300, random_state=1)
    copy = ck.copy_classifier(half_plane, ck.FeatureSpace(2), into="linear", sampler="normal", random_state=0)
    assert copy.evaluate(X, half_plane(X).mask(X["x0"] > 1.5, 2)).original_accuracy == np.mean(X["x0"] <= 1.5)
    with pytest.warns(ck.CopykitWarning, match="the other way round"):
        copy.evaluate(X, 1 - half_plane(X))


def test_evaluate_and_diagnose_give_one_figure_in_a_small_space():
    space = ck.FeatureSpace({name: {"categories": {"a": 6, "b": 2, "c": 1, "d": 1}} for name in "vwxyz"})

    def parity(rows):
        return (rows != "a").sum(axis=1) % 2

    found = ck.diagnose(parity, space, budget=300, sampler="marginal", random_state=0)
    assert found.copy.evaluate(n_rows=found.score.n_rows).fidelity_error == found.score.fidelity_error
    rows = space.sample(20_000, random_state=5)
    low, high = found.copy.evaluate().interval
    assert low <= np.mean(found.copy.predict(rows) != parity(rows)) < high


def test_prediction_takes_bounded_memory():
    space = ck.FeatureSpace({"town": [f"t{k}" for k in range(1_000)], "x": (0, 1)})
    copy = ck.copy_classifier(
        lambda rows: rows["x"] > 0.5, space, into="tree", sampler="uniform", n_queries=100, random_state=0
    )
    rows = space.sample(40_000, random_state=0)
    tracemalloc.start()
    copy.evaluate(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 40_000 * 1_000 * 8 / 4
