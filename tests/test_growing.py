import re
import tracemalloc

import numpy as np
import pytest
from scipy.stats import binom, norm
from sklearn.linear_model import SGDClassifier
from sklearn.tree import DecisionTreeClassifier

import copykit as ck
from copykit.copying.score import upper_bound
from tests.conftest import Spy, half_plane

PLANE = ck.FeatureSpace(2)


def wavy(rows):
    return np.sin(3 * rows["x0"]) > rows["x1"]


def test_extending_keeps_the_queries_and_pays_only_for_new_ones():
    spy = Spy(wavy)
    small = ck.copy_classifier(spy, PLANE, n_queries=60, random_state=0)
    large = small.extend(600)
    assert len(spy.rows) == large.n_queries == 660 and large.queries.X.head(60).equals(small.queries.X)
    assert large.evaluate().fidelity_error < small.evaluate().fidelity_error / 3
    assert small.extend(600).to_frame().equals(large.to_frame())


@pytest.mark.parametrize("sampler", ck.samplers.SAMPLERS)
def test_every_sampler_can_be_extended(sampler):
    copy = ck.copy_classifier(wavy, PLANE, into="knn", sampler=sampler, n_queries=100, random_state=0).extend(
        144
    )
    assert 200 < copy.n_queries == copy.box.n_queries <= 244
    assert np.array_equal(wavy(copy.queries.X), copy.queries.y)


def test_copying_stops_at_the_target():
    copy = ck.copy_until(wavy, PLANE, max_error=0.02, random_state=0)
    assert copy.curve.met and copy.box.n_queries < 3_000 and "was met" in repr(copy)
    assert copy.evaluate(n_rows=10_000).fidelity_error < 0.02


def test_a_target_out_of_reach_ends_with_the_budget():
    copy = ck.copy_until(
        wavy, PLANE, max_error=0.02, into="linear", sampler="normal", budget=1_500, random_state=0
    )
    assert not copy.curve.met and copy.box.n_queries == 1_500 and repr(copy).startswith("Caution")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"max_error": 2}, "between 0 and 1"),
        ({"max_error": 0.0001}, "Raise budget"),
        ({"max_error": 0.01, "X": np.zeros((50, 2))}, "Give more rows"),
    ],
)
def test_a_target_that_cannot_be_shown_is_refused_before_any_query(options, cause):
    spy = Spy(wavy)
    with pytest.raises(ck.CopykitError, match=cause):
        ck.copy_until(spy, PLANE, **options)
    assert not spy.batches


def test_the_bound_inverts_the_binomial():
    assert binom.cdf(7, 300, upper_bound(7, 300, 0.01)) == pytest.approx(0.01)


def test_repeated_checks_rarely_pass_a_copy_that_is_just_too_poor():
    """Every copy is a stump at about 0, so its error is the share beyond 1.6 deviations: 5.5%."""

    def box(rows):
        return (rows["x0"] > 0) & (rows["x0"] < 1.6)

    assert norm.sf(1.6) > 0.054
    settings = {
        "max_error": 0.054,
        "into": DecisionTreeClassifier(max_depth=1),
        "sampler": "normal",
        "budget": 3_000,
    }
    met = [
        ck.copy_until(box, ck.FeatureSpace(1), random_state=seed, **settings).curve.met for seed in range(60)
    ]
    assert sum(met) <= 3


def test_the_curve_says_where_more_stops_helping():
    easy = ck.copy_classifier(wavy, PLANE, into="linear", sampler="normal", n_queries=3_200, random_state=0)
    curve = easy.learning_curve(n_rows=500)
    assert curve.enough <= 800 and easy.box.counts["evaluation"] == 500
    assert curve.to_frame()["fidelity_error"].iloc[-1] == easy.evaluate(n_rows=500).fidelity_error
    hard = ck.copy_classifier(wavy, PLANE, into="knn", sampler="normal", n_queries=400, random_state=0)
    assert hard.learning_curve(n_rows=5_000).enough is None


@pytest.fixture
def start():
    return ck.copy_classifier(
        half_plane, PLANE, into=SGDClassifier(), sampler="normal", n_queries=20, random_state=0
    )


def test_streaming_improves_a_copy_in_constant_memory(start):
    peaks, before = [], start.model[-1].coef_.copy()
    for n in (20_000, 200_000):
        tracemalloc.start()
        streamed = start.stream(n)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0] and np.array_equal(before, start.model[-1].coef_)
    assert streamed.n_queries == 200_020 and start.box.counts["training"] == 220_020
    assert streamed.evaluate().fidelity_error < start.evaluate().fidelity_error / 2


def test_a_broken_stream_keeps_what_was_learnt():
    def flaky(rows):
        if len(spy.batches) > 4:
            raise TimeoutError
        return half_plane(rows)

    spy = Spy(flaky)
    copy = ck.copy_classifier(
        spy, PLANE, into=SGDClassifier(), sampler="normal", n_queries=20, random_state=0
    )
    with pytest.raises(ck.CopykitError, match="TimeoutError") as caught:
        copy.stream(50_000)
    assert caught.value.copy.n_streamed == 6_000
    with pytest.raises(ck.CopykitError, match="needs an estimator with partial_fit"):
        copy.refit("tree").stream(10)


def test_the_budget_that_a_refusal_names_is_enough():
    with pytest.raises(ck.CopykitError) as caught:
        ck.copy_until(half_plane, PLANE, max_error=0.01, budget=1_000)
    budget = int(re.search(r"budget to ([\d,]+)", str(caught.value))[1].replace(",", ""))
    copy = ck.copy_until(
        half_plane, PLANE, max_error=0.01, budget=budget, into="linear", sampler="normal", random_state=0
    )
    assert copy.box.n_queries <= budget
