import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_matrix
from scipy.stats import chisquare

import copykit as ck
from copykit.samplers import query
from copykit.space import embed, make_encoder
from tests.conftest import Spy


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
def test_any_numbers_give_a_space_that_holds_them_and_little_more(values):
    column = pd.Series(values, dtype=float).dropna()
    space = ck.FeatureSpace.from_data(pd.DataFrame({"a": values}, dtype=float))
    drawn = space.sample(50, random_state=0)["a"].dropna()
    assert drawn.between(
        *(column.min() - abs(column.min()) / 9 - 1, column.max() + abs(column.max()) / 9 + 1)
    ).all()
    assert np.array_equal(space.snap(column.to_numpy()[:, None])[:, 0], column)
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
            lambda: ck.FeatureSpace.from_data(pd.DataFrame({"town": list(map(str, range(2_000))) * 20})),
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


@pytest.mark.parametrize(
    ("special", "share"),
    [(99_999, 0.001), (99_999, 0.3), (-9_999, 0.04), (999, 0.9), (-8_888, 0.003), (4_242, 0.003)],
)
@pytest.mark.parametrize("sampler", ["marginal", "normal", "uniform", "boundary"])
def test_a_special_value_is_asked_and_nothing_between_it_and_the_rest(special, share, sampler):
    rng = np.random.default_rng(0)
    days = np.where(rng.random(3_000) < share, special, rng.integers(0, 300, 3_000))
    space = ck.FeatureSpace.from_data(pd.DataFrame({"days": days, "x": rng.random(3_000)}))
    asked = query(lambda rows: rows["days"] > 150, space, sampler=sampler, random_state=0).X["days"]
    assert (asked == special).any() and (asked[asked != special].between(0, 300)).all()
    assert space["days"].std == pytest.approx(300 / 12**0.5, rel=0.1)


def test_a_model_that_relies_on_far_values_is_copied_in_every_form(tmp_path):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"amount": rng.lognormal(5, 1.6, 4_000), "days": rng.integers(0, 900, 4_000)})
    X.loc[::30, "days"], X.loc[::11, "amount"] = -9_999, np.nan

    def model(rows):
        return (rows["amount"] > 12_000) | (rows["days"] == -9_999) | (rows["days"] > 700)

    copy = ck.copy_classifier(model, ck.FeatureSpace.from_data(X), into="tree", n_queries=600, random_state=0)
    far = X[(X["amount"] > 15_000) | (X["days"] < 0)]
    copy.to_onnx(tmp_path / "c.onnx")
    for form in (copy, ck.load(copy.save(tmp_path / "c")), ck.BlackBox(tmp_path / "c.onnx")):
        assert form.predict(far).all() and np.mean(form.predict(X) != model(X)) < 0.005
    cuts = [
        float(each.replace(",", ""))
        for each in re.findall(r"amount > ([\d,]+)", " ".join(copy.rules()["rule"]))
    ]
    assert any(9_000 < cut < 15_000 for cut in cuts)


def test_the_encoder_and_embed_give_the_same_vectors(mixed):
    table = pd.get_dummies(mixed, columns=["size"]).assign(age=mixed["age"].mask(mixed.index % 9 == 0, -999))
    table.loc[0, "income"] = 1e7
    space = ck.FeatureSpace.from_data(table.iloc[:, ::-1])
    rows = space.conform(table)
    assert np.allclose(make_encoder(space).transform(rows), vectors := embed(space, space.encode(rows)))
    assert np.abs(vectors).max() < 7 and ck.FeatureSpace.from_json(space.to_json()) == space


def test_a_narrowed_range_drops_the_far_values_outside_it():
    days = np.r_[np.arange(1_000), [99_999] * 50, [-9_999] * 50]
    space = ck.FeatureSpace.from_data(pd.DataFrame({"days": days})).edit("days", low=0)
    drawn = space.sample(2_000, random_state=0)["days"]
    assert drawn.min() >= 0 and 0.02 < np.mean(drawn == 99_999) < 0.07


@pytest.mark.parametrize("spec", [(0, 1), {"low": 0, "high": 1}, range(5)])
def test_a_bare_range_is_drawn_evenly_also_once_edited(spec):
    space = ck.FeatureSpace({"x": spec})
    for each, high in [(space, space["x"].high), (space.edit("x", high=9), 9)]:
        drawn = each.sample(20_000, random_state=0)["x"]
        counts = drawn.value_counts() if isinstance(spec, range) else np.histogram(drawn, 10, (0, high))[0]
        assert chisquare(counts).pvalue > 0.001 and drawn.max() > 0.99 * high


@pytest.mark.parametrize("drop_first", [False, True])
@pytest.mark.parametrize(
    "form", [lambda X: X, lambda X: X.astype(float).iloc[:, ::-1], lambda X: X.to_numpy(float)]
)
def test_dummy_columns_are_one_feature(drop_first, form):
    X = ck.load_dataset("german_credit")[0][["age", "housing", "purpose", "checking_account"]]
    dummies = form(pd.get_dummies(X, drop_first=drop_first))
    space = ck.FeatureSpace.from_data(dummies)
    rows = space.sample(3_000, random_state=0)
    assert len(space) == 4 and rows.shape[1] == dummies.shape[1]
    assert np.allclose(rows.mean(), np.mean(dummies, axis=0), rtol=0.02, atol=0.03)
    for feature in space:
        assert not feature.columns or set(rows[feature.source].sum(axis=1)) == ({0, 1} if drop_first else {1})


def test_flags_that_occur_together_are_no_dummies():
    flags = pd.DataFrame(np.random.default_rng(0).random((500, 4)) < 0.2).add_prefix("has_")
    assert (
        len(ck.FeatureSpace.from_data(flags)) == 4
        and len(ck.FeatureSpace.from_data(ck.load_dataset("digits")[0])) == 64
    )


@pytest.mark.parametrize("group", ["sex_f", "sex"])
def test_a_group_is_flipped_in_all_its_dummy_columns(group, tmp_path):
    rng = np.random.default_rng(0)
    X = pd.get_dummies(pd.DataFrame({"pay": rng.random(600), "sex": rng.choice(["f", "m"], 600)}))
    spy = Spy(lambda rows: rows["pay"] > np.where(rows["sex_m"], 0.25, 0.75))
    found = ck.audit(
        spy, X=X, group=group, without=group, budget=1_200, sampler="marginal", into="tree", random_state=0
    )
    flips = found.diagnosis.flips.to_frame()
    assert (spy.rows["sex_f"] != spy.rows["sex_m"]).all() and 0.3 < flips["changes"].sum() / flips[
        "rows"
    ].sum() < 0.7
    assert set(found.diagnosis.reliance.table.index) == {"pay", "sex"}
    found.copy.to_onnx(tmp_path / "c.onnx")
    assert np.mean(ck.BlackBox(tmp_path / "c.onnx").predict(X) == spy(X)) > 0.97


@pytest.mark.parametrize(
    ("codes", "kind"),
    [
        (np.random.default_rng(0).choice(9_000, 40, replace=False) + 1_000, "categorical"),
        ([101, 102, 103, 201, 202, 301, 302, 407], "integer"),
        ([199, 299, 349, 399, 499, 599, 699, 799, 899, 949, 999, 1_299], "integer"),
        (np.arange(1, 30) * 100, "integer"),
        ([6, 12, 18, 24, 36, 48], "integer"),
    ],
)
def test_no_value_is_invented_between_a_few_recurring_numbers(codes, kind):
    column = pd.Series(np.random.default_rng(1).choice(codes, 400), dtype=float).mask(
        np.arange(400) % 50 == 0
    )
    space = ck.FeatureSpace.from_data(column.to_frame("branch"))
    assert space["branch"].kind == kind and set(
        space.sample(5_000, random_state=0)["branch"].dropna()
    ) == set(codes)


def test_diagnose_takes_the_columns_that_are_categorical():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"branch": rng.integers(1, 30, 300), "x": rng.random(300)})
    options = {"X": X, "budget": 400, "sampler": "marginal", "random_state": 0}
    found = ck.diagnose(lambda rows: rows["branch"] % 3 == 0, categorical="branch", **options)
    assert found.copy.space["branch"].categories == tuple(range(1, 30)) and found.score.fidelity_error < 0.05
    with pytest.raises(ck.CopykitError, match="categorical or space"):
        ck.diagnose(len, found.copy.space, categorical="branch", **options)


def test_a_column_that_is_held_fixed_is_called_untested_and_never_unused():
    rng = np.random.default_rng(0)
    notes = [f"caller number {k} says it is {rng.choice(['urgent', 'fine'])}" for k in range(300)]
    X = pd.DataFrame({"wait": rng.random(300), "note": notes})

    def model(rows):
        return (rows["wait"] > 0.8) | rows["note"].str.contains("urgent")

    options = {"budget": 400, "sampler": "marginal", "random_state": 0}
    with pytest.warns(ck.CopykitWarning, match="Untested.*'note'"):
        blind = ck.audit(model, ck.FeatureSpace.from_data(X), **options)
    assert all("'note'" in result.cautions[0] for result in (blind, blind.copy, blind.score))
    assert "untested" in blind.diagnosis.overrides.summary()[-1] and list(
        blind.diagnosis.reliance.table.index
    ) == ["wait"]
    assert ck.diagnose(model, X=X, **options | {"budget": 1_000}).reliance.table.loc["note", "low"] > 0.1


def test_a_few_wordy_categories_are_no_free_text():
    answers = pd.DataFrame({"why": [f"I left for reason number {k}" for k in range(12)] * 3})
    assert len(ck.FeatureSpace.from_data(answers)["why"].categories) == 12


def test_a_sparse_matrix_is_named_as_the_cause():
    with pytest.raises(ck.CopykitError, match=r"sparse matrix.*toarray"):
        ck.FeatureSpace.from_data(csr_matrix(np.eye(3)))


def test_separate_facts_that_are_too_rare_to_meet_are_no_dummies():
    flags = pd.DataFrame({"has_default": np.arange(500) < 15, "has_yacht": np.arange(500) > 484})
    assert len(ck.FeatureSpace.from_data(flags)) == 2


@pytest.mark.parametrize(
    ("usual", "last"),
    [
        (pd.Series(pd.date_range("2020", periods=500).strftime("%Y-%m-%d")), "9999-12-30"),
        (pd.Series(pd.date_range("2020", periods=500, unit="ns")), pd.Timestamp("2262-04-10")),
        (pd.Series(range(500), dtype="int16"), 32_766),
        (pd.Series(np.linspace(0, 1, 500), dtype="float32"), np.finfo("float32").min),
    ],
)
def test_no_bound_is_rounded_past_what_the_column_can_hold(usual, last):
    column = usual.mask(usual.index == 0, last)
    space = ck.FeatureSpace.from_data(column.to_frame("a"))
    rows = space.decode(np.array([space.low, space.high]))
    assert rows["a"].dtype == usual.dtype and np.isfinite(space.encode(rows)).all()


def test_common_categories_keep_their_codes_when_others_are_withheld():
    column = pd.Series(np.repeat([f"dept {k}" for k in range(40)], [3] * 37 + [300] * 3), dtype="category")
    drawn = ck.FeatureSpace.from_data(column.to_frame("a")).sample(100, random_state=0)["a"]
    assert set(zip(drawn, drawn.cat.codes, strict=True)) == set(
        zip(column[-900:], column.cat.codes[-900:], strict=True)
    )
