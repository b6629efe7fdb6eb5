import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.neighbors import NearestCentroid

import copykit as ck
from copykit.samplers import SAMPLERS, Balanced, Normal, SeededBalancer, Sphere, query
from tests.conftest import Spy, half_plane, three_way


@pytest.mark.parametrize("name", SAMPLERS)
class TestContract:
    def test_keeps_budget_space_and_seed(self, name, mixed, mixed_space):
        spy, state = Spy(three_way), np.random.get_state()[1].copy()  # noqa: NPY002
        asked = query(spy, mixed_space, sampler=name, n_queries=400, random_state=3)
        rows = spy.rows
        assert len(rows) == asked.n_queries == 400 or (name == "grid" and len(rows) < 400)
        assert rows.dtypes.equals(mixed.dtypes) and not rows.duplicated().any()
        assert rows["age"].between(18, 79).all() and rows["income"].dropna().between(4, 85).all()
        assert set(rows["size"]) <= {"S", "M"} and not rows[["age", "owner", "size"]].isna().any().any()
        assert np.array_equal(three_way(asked.X), asked.y)
        assert asked.X.equals(query(three_way, mixed_space, sampler=name, n_queries=400, random_state=3).X)
        assert np.array_equal(state, np.random.get_state()[1])  # noqa: NPY002

    def test_copies_many_classes(self, name):
        X, y = ck.make_gaussian_classes(2_000, 3, 8, random_state=0)
        model, space = NearestCentroid().fit(X, y), ck.FeatureSpace.from_data(X)
        copy = ck.copy_classifier(model, space, into="rbf_svm", sampler=name, n_queries=800, random_state=0)
        assert copy.evaluate(X).fidelity_error < 0.12

    def test_stops_when_a_small_space_is_exhausted(self, name):
        space = ck.FeatureSpace({"a": bool, "b": ["x", "y", "z"]})
        assert (
            query(lambda rows: rows["a"], space, sampler=name, n_queries=100, random_state=0).n_queries == 6
        )

    def test_a_box_with_one_answer_is_not_a_success(self, name):
        with pytest.raises(ck.CopykitError, match=r"answered 'no' to all .*other units"):
            ck.copy_classifier(
                lambda rows: ["no"] * len(rows),
                ck.FeatureSpace(2),
                sampler=name,
                n_queries=100,
                random_state=0,
            )

    def test_can_be_balanced(self, name):
        sampler = Balanced(SAMPLERS[name], n_rows=60)
        asked = query(
            lambda rows: rows["x0"] > 1, ck.FeatureSpace(2), sampler=sampler, n_queries=900, random_state=0
        )
        assert asked.class_counts()["kept"].tolist() == [30, 30] and asked.n_queries < 900

    def test_can_be_cancelled(self, name):
        progress = ck.Progress(lambda step: progress.cancel())
        box = ck.BlackBox(half_plane, batch_size=50)
        assert (
            0
            < query(box, ck.FeatureSpace(2), sampler=name, progress=progress, random_state=0).n_queries
            <= 50
        )


def test_a_grid_of_1000_in_three_dimensions():
    asked = query(half_plane, ck.FeatureSpace(3), sampler="grid", n_queries=1_000, random_state=0)
    assert asked.n_queries == 1_000 and asked.X.nunique().tolist() == [10, 10, 10]


def test_a_grid_needs_two_values_for_each_feature():
    with pytest.raises(ck.CopykitError, match=r"needs 2\^20 queries"):
        query(half_plane, ck.FeatureSpace(20), sampler="grid")


def test_plain_samplers_follow_their_distributions():
    space = ck.FeatureSpace({"x0": {"mean": 5, "std": 2, "low": -15, "high": 25}, "x1": range(4)})
    uniform, normal = (
        query(half_plane, space, sampler=name, random_state=0).X for name in ("uniform", "normal")
    )
    assert stats.kstest(uniform["x0"], stats.uniform(-15, 40).cdf).pvalue > 0.01
    assert stats.chisquare(uniform["x1"].value_counts()).pvalue > 0.01
    assert stats.kstest(normal["x0"], stats.norm(5, 2).cdf).pvalue > 0.01
    ball = query(half_plane, ck.FeatureSpace(6), sampler=Sphere(radius=3), random_state=0).X
    assert stats.kstest(np.linalg.norm(ball, axis=1), stats.uniform(0, 3).cdf).pvalue > 0.01


@pytest.mark.parametrize("name", ["boundary", "bayesian", "bayesian_reoptimised"])
def test_boundary_seekers_ask_near_the_boundary(name):
    X = query(half_plane, ck.FeatureSpace(2), sampler=name, n_queries=600, random_state=0).X
    assert ((X["x0"] + X["x1"]).abs() < 0.4).mean() > 0.33  # a normal sample has 0.22 there


def test_jacobian_steps_along_the_gradient_toward_the_boundary():
    X = query(half_plane, ck.FeatureSpace(2), sampler="jacobian", n_queries=800, random_state=0).X
    height = (X["x0"] + X["x1"]).to_numpy()
    assert np.abs(height[100:200]).mean() < 0.75 * np.abs(height[:100]).mean()


@pytest.mark.parametrize(
    "rare", [lambda r: r["x0"] + r["x1"] > 4, lambda r: np.hypot(r["x0"] - 1, r["x1"]) < 0.1]
)
def test_the_seeded_balancer_needs_far_fewer_queries_than_rejection(rare):
    rejection, seeded = (
        query(rare, ck.FeatureSpace(4), sampler=kind(Normal(), n_rows=400), n_queries=200_000, random_state=0)
        for kind in (Balanced, SeededBalancer)
    )
    assert rejection.n_kept == seeded.n_kept == 400 and rejection.n_queries > 10 * seeded.n_queries


def test_balancing_says_when_the_budget_fell_short():
    sampler = Balanced(Normal(), n_rows=400)
    asked = query(
        lambda rows: rows["x0"] > 2, ck.FeatureSpace(2), sampler=sampler, n_queries=900, random_state=0
    )
    assert f"spent 900 queries on 2 classes, and balancing kept {asked.n_kept} rows" in repr(asked)
    assert asked.n_kept < 400


def test_a_users_sampler_is_a_function():
    def diagonal(space, n, rng):
        return pd.DataFrame({"x1": (t := rng.uniform(-1, 1, n)), "x0": t})

    X = query(half_plane, ck.FeatureSpace(2), sampler=diagonal, n_queries=50, random_state=0).X
    assert len(X) == 50 and X["x0"].equals(X["x1"])
    with pytest.raises(ck.CopykitError, match="gave 'z' for 'a'"):
        query(half_plane, ck.FeatureSpace({"a": ["x", "y"]}), sampler=lambda space, n, rng: [["z"]] * n)


@pytest.mark.parametrize("name", sorted(set(ck.samplers.SAMPLERS) - {"grid"}))
def test_every_sampler_holds_an_identifier_at_one_value(name):
    X, _ = ck.make_gaussian_classes(60, 12, 3, random_state=0)
    X.insert(0, "id", range(60))
    asked = ck.samplers.query(
        lambda rows: rows[["x0", "x1", "x2", "x3"]].to_numpy().argmax(axis=1),
        ck.FeatureSpace.from_data(X),
        sampler=name,
        n_queries=90,
        random_state=0,
    )
    assert asked.y.nunique() > 2 and asked.X["id"].nunique() == 1
