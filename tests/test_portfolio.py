import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import pairwise_distances
from sklearn.model_selection import PredefinedSplit, cross_val_score
from sklearn.naive_bayes import MultinomialNB
from sklearn.utils.estimator_checks import parametrize_with_checks

import copykit as ck
from copykit.classifiers import PORTFOLIO
from copykit.portfolio import Folds, PairwiseSVM, Scorer, standardise
from copykit.portfolio.checking import out_of_fold


@st.composite
def problems(draw):
    """Tables with duplicate rows, constant and two-valued columns, and classes that a fold may lack."""
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    n, d, k = draw(st.integers(30, 150)), draw(st.integers(1, 12)), draw(st.integers(2, 4))
    X = rng.normal(size=(n, d)) @ rng.normal(size=(d, d))
    if draw(st.booleans()):
        X[: n // 4] = X[-(n // 4) :]
    if draw(st.booleans()):
        X = np.column_stack([X, np.full(n, 0.1)])
    if draw(st.booleans()):
        X = np.column_stack([X, np.eye(3)[rng.integers(3, size=n)]])
    y = np.digitize(
        X[:, 0] / X[:, 0].std() + rng.normal(size=n) * draw(st.sampled_from([0.3, 5])), np.arange(k - 1)
    )
    if draw(st.booleans()):
        y[rng.integers(n)] = k
    return standardise(X), y.astype(np.uint8), Folds.shuffled(n, rng)


def both(name, X, y, folds):
    predicted, margins = Scorer(X).predict(name, y[None], folds)
    return predicted[0], margins[0], out_of_fold(name, X, y, folds)


@pytest.mark.filterwarnings("ignore:The number of unique classes")
class TestSamePredictionsAsScikitLearn:
    @pytest.mark.parametrize("name", ["nb", "lda", "qda"])
    @given(problems())
    def test_gaussian(self, name, problem):
        ours, _, theirs = both(name, *problem)
        assert np.array_equal(ours, theirs)

    @pytest.mark.parametrize("name", ["linear_svm", "rbf_svm"])
    @given(problems())
    def test_svms_beyond_the_solvers_tolerance(self, name, problem):
        X, y, folds = problem
        ours, _, theirs = both(name, X, y, folds)
        for train, test in folds.splits():
            if len(differing := test[ours[test] != theirs[test]]):
                model = (
                    ck.make_classifier(name).set_params(decision_function_shape="ovo").fit(X[train], y[train])
                )
                assert (
                    np.abs(model.decision_function(X[differing])).reshape(len(differing), -1).min(axis=1)
                    < 0.02
                ).all()

    @given(problems())
    def test_knn_where_no_neighbours_tie(self, problem):
        X, y, folds = problem
        ours, _, theirs = both("knn", X, y, folds)
        scorer = Scorer(X)  # its second split goes by shortlists
        assert all(np.array_equal(scorer.predict("knn", y[None], folds)[0][0], ours) for _ in range(2))
        for train, test in folds.splits():
            distances = np.sort(pairwise_distances(X[test], X[train]))
            clear = test[distances[:, 5] - distances[:, 4] > 1e-6]
            assert np.array_equal(ours[clear], theirs[clear])

    @settings(max_examples=12)
    @given(problems())
    def test_cart_where_no_splits_tie(self, problem):
        X, y, folds = problem
        theirs = np.array([out_of_fold("cart", X, y, folds._replace(seed=100 * seed)) for seed in range(25)])
        ours = Scorer(X).predict("cart", y[None], folds)[0][0]
        assert (ours != theirs).all(axis=0).mean() <= 0.02


@pytest.mark.parametrize("table", ["haberman", "german_credit"])
def test_cart_breaks_ties_no_better_than_scikit_learn(table):
    X, y = ck.load_dataset(table)
    X, y, rng = standardise(X[:300]), pd.factorize(y[:300])[0].astype(np.uint8), np.random.default_rng(0)
    ours, _, theirs = np.array([both("cart", X, y, Folds.shuffled(300, rng)) for _ in range(30)]).transpose(
        1, 0, 2
    )
    assert np.mean(ours == y) == pytest.approx(np.mean(theirs == y), abs=0.008)


@pytest.mark.parametrize("table", ["wine", "breast_cancer", "german_credit"])
@pytest.mark.parametrize("name", [*PORTFOLIO])
def test_accuracy_on_real_tables_is_cross_val_scores(table, name):
    X, y = ck.load_dataset(table)
    X, y = X[::2], y[::2]
    folds = np.random.default_rng(0).integers(10, size=len(y))
    theirs = cross_val_score(ck.make_classifier(name), standardise(X), y, cv=PredefinedSplit(folds)).mean()
    tolerance = {"cart": 0.06, "linear_svm": 0.004, "rbf_svm": 0.004}.get(name, 1e-12)
    assert ck.score_labelings(X, [y], name, folds=folds) == pytest.approx([theirs], abs=tolerance)


def test_any_other_classifier_takes_the_ordinary_route():
    X, y = ck.load_dataset("iris")
    forest, folds = RandomForestClassifier(5, random_state=0), np.arange(150) % 3
    theirs = cross_val_score(forest, standardise(X), y, cv=PredefinedSplit(folds)).mean()
    assert ck.score_labelings(X, [y, y], forest, folds=folds) == pytest.approx([theirs, theirs])


def test_qda_is_scikit_learns_until_a_class_is_too_small():
    X, y = np.random.default_rng(0).normal(size=(40, 6)), np.arange(40) % 2
    plain = QuadraticDiscriminantAnalysis(reg_param=1e-9, tol=0)
    assert np.allclose(ck.make_classifier("qda").fit(X, y).predict_proba(X), plain.fit(X, y).predict_proba(X))
    small = ck.make_classifier("qda").fit(X, np.arange(40) < 3)
    covariance = small.rotations_[1] * small.scalings_[1] @ small.rotations_[1].T
    assert np.allclose(covariance, 0.9 * np.cov(X[:3].T, bias=True) + 0.1 * np.eye(6))
    assert np.allclose(small.priors_, [37 / 40, 3 / 40])


def test_comparing_the_portfolio_on_a_table_with_words_and_gaps(mixed):
    comparison = ck.compare_classifiers(mixed, mixed["age"] > 50, n_splits=1, random_state=0)
    assert list(comparison.to_frame().index) == list(PORTFOLIO)
    assert comparison.to_frame().loc["cart", "accuracy"] == pytest.approx(1)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((np.eye(20), [[0, 1]], "nb"), "one label for each of the 20 rows"),
        ((np.eye(20), [np.linspace(0, 1, 20)], "nb"), "Labels must name"),
        ((np.eye(20), [[0, 1] * 10], "kn"), "Did you mean 'knn'"),
        ((np.eye(20), [[0, 1] * 10], MultinomialNB()), "MultinomialNB failed on a fold"),
        ((np.ones((20, 2)), [[0, 1] * 10], "nb"), "constant"),
        ((np.zeros((20_001, 1)), [[0]], "nb"), "to 20,000"),
    ],
)
def test_bad_input_names_the_cause(arguments, cause):
    with pytest.raises(ck.CopykitError, match=cause):
        ck.score_labelings(*arguments)


@parametrize_with_checks([PairwiseSVM(), ck.make_classifier("qda")])
def test_our_estimators_keep_scikit_learns_contract(estimator, check):
    check(estimator)
