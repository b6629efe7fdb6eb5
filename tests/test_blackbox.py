import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LinearRegression, LogisticRegression

import copykit as ck
from copykit.blackbox import row_keys
from tests.conftest import Spy, half_plane

ROWS = ck.FeatureSpace(2).sample(100, random_state=0)
LABELS = half_plane(ROWS)


@pytest.mark.parametrize("form", [list, pd.Series, pd.DataFrame, lambda a: np.array(a)[:, None]])
def test_answers_in_any_ordinary_form(form):
    assert np.array_equal(ck.BlackBox(lambda rows: form(half_plane(rows))).predict(ROWS), LABELS)


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (lambda rows: half_plane(rows)[:-1], "length must match"),
        (LogisticRegression().fit(ROWS, LABELS).predict_proba, "probabilities"),
        (lambda rows: 1 / (1 + np.exp(rows["x0"])), "probability or a regression"),
        (LinearRegression().fit(ROWS, LABELS), "probability or a regression"),
        (lambda rows: [None] * len(rows), "missing value"),
        (LogisticRegression(), "not fitted"),
        (lambda rows: rows["nothing"], "KeyError"),
    ],
)
def test_bad_answers_are_refused_after_one_small_batch(model, cause):
    box = ck.BlackBox(model)
    with pytest.raises(ck.CopykitError, match=cause):
        ck.copy_classifier(box, ck.FeatureSpace(2), random_state=0)
    assert box.n_queries <= 32


def test_an_overrun_is_refused_before_the_model_is_called():
    spy = Spy(half_plane)
    with pytest.raises(ck.CopykitError, match="Asked for 500 labels with 499 left"):
        ck.copy_classifier(ck.BlackBox(spy, budget=499), ck.FeatureSpace(2), n_queries=500)
    assert not spy.batches


@given(st.lists(st.lists(st.integers(-8, 8), min_size=1, max_size=30), min_size=1, max_size=5))
def test_each_distinct_row_is_bought_once_in_bounded_batches(calls):
    spy = Spy(lambda rows: rows["a"] % 3)
    box = ck.BlackBox(spy, batch_size=4)
    for values in calls:
        assert box.predict(pd.DataFrame({"a": values})).tolist() == [value % 3 for value in values]
    assert box.n_queries == len(spy.rows) == len(set(itertools.chain(*calls)))
    assert max(map(len, spy.batches)) <= 4


def test_labels_survive_a_failure():
    def flaky(rows):
        if len(spy.batches) == 3:
            raise ConnectionError
        return half_plane(rows)

    spy = Spy(flaky)
    box = ck.BlackBox(spy, batch_size=20)
    with pytest.raises(ck.CopykitError, match="ConnectionError"):
        box.predict(ROWS)
    assert np.array_equal(box.predict(ROWS), LABELS) and len(spy.rows) == 120


def test_a_model_that_changes_its_input_does_not_change_the_queries():
    def careless(rows):
        rows.loc[:, "x0"] *= 100
        return rows["x0"] > 0

    assert (
        ck.samplers.query(careless, ck.FeatureSpace(2), sampler="normal", n_queries=50, random_state=0)
        .X["x0"]
        .abs()
        .max()
        <= 3
    )


@pytest.mark.parametrize("values", [(-1.0, 1.0), (0.0, 1.0), (1, 2), ("a", "b")])
def test_rows_that_differ_only_by_pattern_have_different_keys(values):
    rows = pd.DataFrame(itertools.product(values, repeat=16))
    assert len(set(row_keys(rows))) == len(rows)


def test_a_row_is_paid_for_once_whichever_types_hold_its_numbers():
    box = ck.BlackBox(lambda rows: rows["job"] == "a")
    rows = pd.DataFrame({"n": [0, 1, 2], "job": list("aba")})
    for dtype in (int, float, "float32", "int8", "Int64", "category", object):
        box.predict(rows.astype({"n": dtype}))
    assert box.n_queries == 3
    assert len(set(row_keys(pd.DataFrame({"id": [2**60, 2**60 + 1]})))) == 2


@pytest.mark.parametrize(("error", "hinted"), [(ValueError, True), (ConnectionError, False)])
def test_a_model_that_fails_on_an_invented_row_is_told_how_to_narrow_the_space(error, hinted):
    def model(rows):
        raise error("no such applicant")

    with pytest.raises(ck.CopykitError, match="no such applicant") as failure:
        ck.copy_classifier(model, ck.FeatureSpace(2), random_state=0)
    assert ("were invented" in str(failure.value) and "space.edit" in str(failure.value)) == hinted
    with pytest.raises(ck.CopykitError, match=r"no such applicant$"):
        ck.BlackBox(model).predict(ROWS)
