import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.base import is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.frozen import FrozenEstimator
from sklearn.inspection import partial_dependence, permutation_importance
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import get_scorer
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

import copykit as ck
from copykit.classifiers import FAMILIES
from tests.conftest import Spy, half_plane, three_way

PLANE = ck.FeatureSpace(2)


@pytest.fixture(scope="module")
def tree(mixed_space):
    return ck.copy_classifier(three_way, mixed_space, into="tree", n_queries=600, random_state=0)


@pytest.mark.parametrize("family", FAMILIES)
def test_every_family_copies_mixed_columns_with_gaps_and_string_labels(family, tree, mixed):
    score = (tree if family == "tree" else tree.refit(family)).evaluate(mixed)
    assert score.fidelity_error < score.baseline_error / 2


@pytest.mark.parametrize("family", ["linear", "rbf_svm", "mlp"])
def test_families_fit_a_clean_boundary_closely(family):
    copy = ck.copy_classifier(half_plane, PLANE, into=family, sampler="normal", random_state=0)
    assert copy.evaluate().fidelity_error < 0.005


def test_auto_picks_the_family_that_suits(tree):
    assert tree.refit("auto").candidates.index[0] in ("small_trees", "boosting")
    copy = ck.copy_classifier(three_way, tree.space, sampler="marginal", n_queries=800, random_state=0)
    assert copy.family in ("tree", "boosting") and copy.candidates["linear"] > copy.candidates[copy.family]


def test_labels_0_and_2_only():
    copy = ck.copy_classifier(lambda rows: 2 * half_plane(rows), PLANE, n_queries=200, random_state=0)
    assert copy.predict([[2, 2], [-2, -2]]).tolist() == [2, 0]


def test_a_model_fitted_on_an_array_without_names():
    X = np.random.default_rng(0).normal(size=(300, 3))
    model = LogisticRegression().fit(X, X[:, 0] > 0)
    copy = ck.copy_classifier(
        model, ck.FeatureSpace.from_data(X), into="linear", n_queries=400, random_state=0
    )
    assert copy.evaluate(X).fidelity_error < 0.03 and np.array_equal(copy.model.predict(X), copy.predict(X))


def test_columns_in_another_order(tree, mixed):
    shuffled = mixed[mixed.columns[::-1]]
    assert np.array_equal(tree.predict(shuffled), tree.predict(mixed))
    assert np.array_equal(tree.model.predict(shuffled), tree.predict(mixed))
    assert tree.evaluate(shuffled).fidelity_error == tree.evaluate(mixed).fidelity_error


def test_an_unseen_category_counts_as_a_gap(tree, mixed):
    unseen, gap = (
        mixed.assign(**{"class": "fourth"}),
        mixed.assign(**{"class": pd.array([None] * 600, dtype="str")}),
    )
    assert np.array_equal(tree.predict(unseen), tree.predict(gap))


def test_rows_that_do_not_fit_name_the_cause(tree, mixed):
    with pytest.raises(ck.CopykitError, match="lack the columns 'age'"):
        tree.predict(mixed.drop(columns="age"))
    with pytest.raises(ck.CopykitError, match="'age' must hold numbers"):
        tree.predict(mixed.assign(age="old"))


def test_one_estimator_for_two_copies():
    estimator = DecisionTreeClassifier()
    first = ck.copy_classifier(half_plane, PLANE, into=estimator, n_queries=200, random_state=0)
    second = ck.copy_classifier(
        lambda rows: 1 - half_plane(rows), PLANE, into=estimator, n_queries=200, random_state=0
    )
    assert (first.predict([[2, 2]])[0], second.predict([[2, 2]])[0]) == (1, 0)
    assert not hasattr(estimator, "tree_") and estimator.random_state is None


def test_a_pipeline_that_picks_its_columns_gets_the_rows_as_they_are(mixed_space, mixed):
    into = make_pipeline(make_column_transformer(("passthrough", ["age"])), DecisionTreeClassifier())
    copy = ck.copy_classifier(
        lambda rows: rows["age"] > 40, mixed_space, into=into, n_queries=600, random_state=0
    )
    assert copy.evaluate(mixed).fidelity_error == 0


def test_the_recorded_seed_gives_the_same_copy(mixed_space, mixed):
    first = ck.copy_classifier(three_way, mixed_space, n_queries=300)
    again = ck.copy_classifier(three_way, mixed_space, n_queries=300, random_state=first.seed)
    assert first.to_frame().equals(again.to_frame()) and np.array_equal(
        first.predict(mixed), again.predict(mixed)
    )


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"into": "tre"}, "Did you mean 'tree'"),
        ({"into": LinearRegression()}, "is a regressor"),
        ({"into": DecisionTreeClassifier}, "not a class"),
        ({"sampler": "unifrom"}, "Did you mean 'uniform'"),
        ({"n_queries": 10.5}, "whole number"),
        ({"n_queries": 10**9}, "to 2,000,000"),
        ({"n_querys": 10}, "unexpected keyword"),
    ],
)
def test_unknown_options_are_refused_before_any_query(options, cause):
    spy = Spy(half_plane)
    with pytest.raises((ck.CopykitError, TypeError), match=cause):
        ck.copy_classifier(spy, PLANE, **options)
    assert not spy.batches


def test_the_model_runs_without_copykit(tree, mixed):
    program = (
        "import pickle, sys; sys.modules['copykit'] = None; "
        "model, X = pickle.load(sys.stdin.buffer); print(*model.predict(X))"
    )
    done = subprocess.run(
        [sys.executable, "-c", program], input=pickle.dumps((tree.model, mixed)), capture_output=True
    )
    assert done.stdout.decode().split() == tree.predict(mixed).tolist()


def test_generating_is_free(tree):
    before = tree.box.n_queries
    X, y = tree.generate(500, random_state=0)
    assert tree.box.n_queries == before and np.mean(three_way(X) == y) > 0.95


def holds(condition, rows):
    values = rows[condition.feature.name]
    if condition.feature.kind == "categorical":
        inside = ~values.isin(condition.excluded)
    else:
        inside = values.astype(float).between(condition.low, condition.high, inclusive="right")
    return np.where(values.isna(), condition.missing, inside)


def test_rules_cover_each_row_once_and_agree_with_the_tree(mixed_space, mixed):
    def tangled(rows):
        return (
            (rows["age"] % 5 == 0)
            ^ rows["children"].isna()
            ^ (rows["class"] == "first")
            ^ (rows["income"] > 20)
        )

    copy = ck.copy_classifier(tangled, mixed_space, into="tree", n_queries=600, random_state=0)
    answers, covered = copy.predict(mixed), np.zeros(len(mixed))
    for conditions, leaf in copy.tree().leaves():
        rows = np.all([holds(condition, mixed) for condition in conditions], axis=0)
        covered += rows
        assert (answers[rows] == leaf.answer).all()
    assert (covered == 1).all()


def test_rules_speak_in_the_originals_units(tree):
    rule = tree.rules().set_index("answer").loc[["a"], "rule"].iloc[0]
    assert "age >= 56" in rule and "owner is “True”" in rule
    with pytest.raises(ck.CopykitError, match="Only a tree"):
        tree.refit("knn").rules()


@pytest.mark.parametrize("into", ["auto", "rbf_svm", "tree"])
def test_a_copy_works_where_a_fitted_classifier_would(into):
    X = PLANE.sample(300, random_state=1).assign(job=["a", "b"] * 150)
    y = np.where(X["x0"] > 0, "yes", "no")
    copy = ck.copy_classifier(
        lambda rows: np.where(rows["x0"] > 0, "yes", "no"), ck.FeatureSpace.from_data(X), into=into,
        sampler="marginal", n_queries=300, random_state=0,
    )  # fmt: skip
    assert is_classifier(copy) and copy.classes_.tolist() == ["no", "yes"]
    assert hasattr(copy, "predict_proba") == hasattr(copy.model, "predict_proba")
    assert copy.score(X, y) == get_scorer("accuracy")(copy, X, y) == np.mean(copy.predict(X) == y)
    assert get_scorer("roc_auc")(copy, X, y) > 0.98
    importances = permutation_importance(copy, X, y, random_state=0).importances_mean
    assert importances[0] > 0.4 and np.abs(importances[1:]).max() < 0.05
    curve = partial_dependence(copy, X, ["x0"], grid_resolution=4).average[0]
    assert curve[0] < curve[-1]
    assert CalibratedClassifierCV(FrozenEstimator(copy)).fit(X, y).score(X, y) > 0.95
    with pytest.raises(ck.InputError, match="cannot be fitted"):
        copy.fit(X, y)


def test_one_row_may_be_a_dict_or_a_series(tree, mixed):
    for k in range(8):
        for row in (mixed.iloc[k], mixed.iloc[k].to_dict()):
            assert tree.predict(row).tolist() == [tree.predict(mixed)[k]]
