import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import copykit as ck


def test_samples_have_the_types_and_gaps_of_the_data(mixed, mixed_space):
    rows = mixed_space.sample(20_000, random_state=0)
    assert rows.dtypes.equals(mixed.dtypes)
    assert np.allclose(rows.isna().mean(), mixed.isna().mean(), atol=0.015)
    assert set(rows["size"]) == {"S", "M"} and (rows["constant"] == 7.5).all()
    assert rows["income"].median() == pytest.approx(mixed["income"].median(), rel=0.03)


def test_an_outlier_is_in_range_but_does_not_set_the_scale():
    values = np.r_[np.random.default_rng(0).normal(size=500), 1e9]
    feature = ck.FeatureSpace.from_data(pd.DataFrame({"a": values}))["a"]
    assert feature.high >= 1e9 and feature.std == pytest.approx(1, abs=0.1)


def test_a_column_of_mostly_zeros_keeps_its_tail():
    values = np.r_[np.zeros(980), np.arange(1, 21) * 500]
    assert ck.FeatureSpace.from_data(pd.DataFrame({"gain": values}))["gain"].high == 10_000


def test_a_space_by_hand():
    space = ck.FeatureSpace({"a": (2, 5), "b": {"mean": 10, "std": 2}, "c": {"categories": {"x": 9, "y": 1}}})
    rows = space.sample(5_000, random_state=0)
    assert rows["a"].between(2, 5).all() and rows["b"].std() == pytest.approx(2, rel=0.05)
    assert (rows["c"] == "x").mean() == pytest.approx(0.9, abs=0.02)


def test_editing_leaves_the_first_space_alone(mixed_space):
    edited = mixed_space.edit("age", low=60).edit("class", categories=["first"], missing=0)
    rows = edited.sample(300, random_state=0)
    assert rows["age"].min() >= 60 and set(rows["class"]) == {"first"} and mixed_space["age"].low == 18


def test_json_round_trip(mixed_space, tmp_path):
    mixed_space.to_json(tmp_path / "space.json")
    assert ck.FeatureSpace.from_json(tmp_path / "space.json") == mixed_space
    assert ck.FeatureSpace.from_json(ck.FeatureSpace(2).to_json()) == ck.FeatureSpace(2)


@given(st.lists(st.floats(-1e12, 1e12) | st.none(), min_size=1, max_size=40))
def test_any_numbers_give_a_space_within_their_range(values):
    column = pd.Series(values, dtype=float)
    space = ck.FeatureSpace.from_data(column.to_frame("a"))
    assert space.sample(50, random_state=0)["a"].dropna().between(column.min(), column.max()).all()
    assert ck.FeatureSpace.from_json(space.to_json()) == space


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: ck.FeatureSpace({"a": (5, 2)}), "low <= mean <= high"),
        (lambda: ck.FeatureSpace({"a": {"maen": 1, "std": 1}}), "Did you mean 'mean'"),
        (lambda: ck.FeatureSpace({"a": [0, 1]}), "a range or two categories"),
        (
            lambda: ck.FeatureSpace.from_data(pd.DataFrame({"when": pd.timedelta_range(0, periods=3)})),
            "timedelta",
        ),
        (
            lambda: ck.FeatureSpace.from_data(pd.DataFrame({"town": list(map(str, range(2_000))) * 9})),
            "limit",
        ),
        (lambda: ck.FeatureSpace.from_json('{"version": 9, "features": []}'), "version is 9"),
    ],
)
def test_bad_spaces_name_the_cause(make, cause):
    with pytest.raises(ck.CopykitError, match=cause):
        make()


def test_the_table_keeps_text_as_text():
    assert "<script>" not in ck.FeatureSpace({"<script>": ["<script>", "b"]})._repr_html_()


@pytest.mark.parametrize("ends", [{"low": 21}, {"high": 50}, {"low": 0, "high": 120}])
def test_a_new_range_keeps_the_shape_of_the_column(ends):
    X, _ = ck.load_dataset("german_credit")
    drawn = ck.FeatureSpace.from_data(X).edit("age", **ends).sample(20_000, random_state=0)["age"]
    real = X["age"][X["age"].between(ends.get("low", 0), ends.get("high", 120))]
    assert all(abs(np.mean(drawn <= age) - np.mean(real <= age)) < 0.05 for age in range(20, 70))


def test_a_space_holds_no_real_identifier():
    X = pd.DataFrame({"customer_id": np.arange(20) + 483_920, "age": np.arange(20)})
    assert "4839" not in ck.FeatureSpace.from_data(X).to_json()
