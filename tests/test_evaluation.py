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
    table = mixed.assign(age=np.arange(600) / 8 + 0.01)
    spy = Spy(three_way)
    result = ck.audit(spy, X=table, budget=800, into="tree", random_state=0)
    assert len(spy.rows) == sum(result.spent.values()) <= 800
    assert set(result.spent) >= {"training", "evaluation", "plotting"}
    scored = spy.rows.merge(table)["age"]
    assert len(scored) - result.spent["repeats"] == result.score.n_rows == (800 - 8**2) // 4
    assert not set(scored) & set(result.copy.space["age"].quantiles)


def test_rows_that_are_paid_for_score_another_copy_too():
    box = ck.BlackBox(lambda rows: rows["x0"] > 0, budget=350)
    copy = ck.copy_classifier(
        box, ck.FeatureSpace(2), into="tree", sampler="normal", n_queries=50, random_state=0
    )
    assert copy.evaluate().n_rows == copy.refit("linear").evaluate().n_rows == 300


def test_labels_under_other_names_are_refused_before_training(mixed):
    box = ck.BlackBox(three_way)
    with pytest.raises(ck.CopykitError, match="share no class"):
        ck.diagnose(box, X=mixed, y=np.zeros(600))
    assert box.n_queries <= 50
