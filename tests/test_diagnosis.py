import re

import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import copykit as ck
from copykit.space.groups import as_groups
from tests.conftest import Spy, three_way

X3, Y3 = ck.make_gaussian_classes(500, 3, 3, center_range=(1.5, 2), random_state=0)


@pytest.mark.parametrize(
    ("box", "kind"),
    [
        (SVC(kernel="linear").fit(X3, Y3), "linear"),
        (DecisionTreeClassifier(random_state=0).fit(X3, Y3), "axis-aligned"),
        (lambda rows: rows["x0"] ** 2 + rows["x1"] * rows["x2"] > 1, "smooth"),
        (KNeighborsClassifier().fit(X3, Y3), "local"),
        (lambda rows: np.sin(1e4 * rows.sum(axis=1)) > 0, None),
    ],
)
@pytest.mark.slow
def test_the_kind_of_boundary(box, kind):
    found = ck.diagnose(box, ck.FeatureSpace.from_data(X3), budget=3_000, random_state=0)
    assert found.kind == kind and ("does not say" in repr(found)) == (kind is None)


@pytest.fixture(scope="module")
def lending():
    """The original never sees `sex`, but `height` stands in for it. `noise` plays no part."""
    rng, n = np.random.default_rng(0), 2_000
    sex = rng.choice(["f", "<m>"], n)
    X = pd.DataFrame(
        {"income": rng.random(n), "height": (sex == "f") + rng.normal(0, 0.1, n), "noise": rng.random(n)}
    )
    spy = Spy(lambda rows: np.where((rows["income"] > 0.7) | (rows["height"] < 0.5), "yes", "no"))
    table = X.assign(sex=sex)
    found = ck.diagnose(spy, X=table, group="sex", without="height", budget=2_400, random_state=0)
    return found, spy, table


def test_one_total_is_kept(lending):
    found, spy, _ = lending
    assert len(spy.rows) == sum(found.spent.values()) <= 2_400


def test_reliance_matches_the_closed_form(lending):
    table = lending[0].reliance.table
    # Height decides for the 70% of low incomes, and half of the swaps flip it. Income decides for half of the rows.
    for name, share in {"height": 0.7 * 0.5, "income": 0.5 * 2 * 0.3 * 0.7}.items():
        assert table.loc[name, "share"] == pytest.approx(share, abs=0.025)
    assert table.loc[["sex", "noise"], "changes"].tolist() == [0, 0]
    assert "put height, then income ahead" in repr(lending[0].reliance)
    assert table.loc[["height", "income"], ["best_rank", "worst_rank"]].to_numpy().tolist() == [
        [1, 1],
        [2, 2],
    ]


def test_the_smallest_tree_is_the_rule(lending):
    found = lending[0].complexity
    assert found.within and len(found.tree.rules()) == 3 and found.score.fidelity_error < 0.01


def test_the_loss_without_a_feature_is_that_of_a_copy_that_can_be_used(lending):
    found, spy, table = lending
    [hidden], rows = found.omission.features, found.score.rows
    wrong = found.omission.copy.predict(rows.drop(columns=hidden)) != spy.function(rows)
    assert found.omission.table.loc["without", "fidelity_error"] == wrong.mean()
    both = ck.diagnose(
        spy.function, X=table, without=["height", "sex"], budget=1_200, random_state=0
    ).omission
    assert both.p_value < 1e-6 and both.table.loc["without", "fidelity_error"] == pytest.approx(
        0.35, abs=0.08
    )


def test_a_disparity_through_a_proxy_is_no_direct_use(lending):
    found, spy, table = lending
    rates = pd.crosstab(table["sex"], spy.function(table), normalize="index").stack()
    outcomes = found.groups.to_frame().loc[rates.index]
    assert (
        np.allclose(outcomes["rate"], rates, atol=0.005)
        and rates.between(outcomes["low"], outcomes["high"]).all()
    )
    verdicts = found.findings.set_index("topic")["verdict"]
    assert verdicts["disparity"] == verdicts["proxy"] == "found" != verdicts["direct_use"]
    assert "height" in repr(found.proxies) and "&lt;m&gt;" in found._repr_html_()


def test_numbers_fall_into_quarters_and_gaps_into_their_own_group():
    groups = as_groups(pd.Series([*range(1, 101), np.nan], name="age")).value_counts(sort=False)
    assert groups.to_dict() == {
        "up to 25": 25,
        "over 25, up to 50": 25,
        "over 50, up to 75": 25,
        "over 75": 25,
        "(missing)": 1,
    }


def test_groups_take_an_infinite_number_and_values_of_mixed_types():
    assert as_groups(pd.Series([*[0] * 100, *range(19), np.inf])).value_counts().tolist() == [101, 19]
    assert as_groups(pd.Series([1, "1", None])).tolist() == ["1", "1", "(missing)"]


@pytest.mark.slow
def test_disagreements_are_found_where_the_copy_cannot_follow():
    X = pd.DataFrame(np.random.default_rng(0).random((2_000, 3)), columns=list("abc"))

    def box(rows):
        return np.where(rows["a"] > 0.8, np.sin(1e5 * rows["b"]) > 0, rows["c"] > 0.5)

    found = ck.diagnose(box, X=X, budget=4_000, random_state=0).disagreements
    assert "disagree most where" in repr(found) and re.search(r"a > 0\.(7[89]|8)", repr(found))
    assert found.table["fidelity_error"].iloc[-1] < 0.06


@pytest.mark.slow
def test_a_copy_beats_an_original_that_overfits_and_not_one_that_is_right():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(3_000, 4))).add_prefix("x")
    y = pd.Series(X.sum(axis=1) + rng.normal(size=3_000) > 0)
    overfit = DecisionTreeClassifier(random_state=0).fit(X[:300], y[:300])
    settings = {"X": X[300:], "y": y[300:], "budget": 3_000, "random_state": 0}
    assert ck.diagnose(overfit, **settings).challenge.beaten
    assert not ck.diagnose(lambda rows: rows.sum(axis=1) > 0, **settings).challenge.beaten


def test_mixed_columns_another_sampler_and_every_plot(mixed):
    settings = {"group": "children", "without": ["class", "income"], "budget": 400, "random_state": 0}
    found = ck.diagnose(three_way, X=mixed, y=three_way(mixed), sampler="marginal", **settings)
    assert "(missing)" in found.groups.outcomes.index
    assert "(all others at once)" in found.reliance.table.index
    for plot in ("kinds", "complexity", "reliance", "groups"):
        assert getattr(ck.plots, f"plot_{plot}")(found).to_png().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"group": "owner"}, "real rows only"),
        ({"without": "agee"}, "Did you mean 'age'"),
        ({"tolerance": 5}, "share from 0 to 1"),
        ({"X": "mixed", "group": "onwer"}, "Did you mean 'owner'"),
        ({"X": "mixed", "group": ["owner", "agee"]}, "Did you mean 'age'"),
        ({"X": "mixed", "group": "owner", "reference_group": "Tru"}, "Did you mean 'True'"),
        ({"X": "mixed", "reference_group": "True"}, "Pass group too"),
        ({"X": "mixed", "group": "owner", "min_ratio": 80}, "between 0 and 1"),
        ({"X": "mixed", "group": [1, 2]}, "one value for each"),
        ({"X": "mixed", "group": [f"id{k}" for k in range(600)]}, "600 groups"),
    ],
)
def test_bad_input_is_refused_before_any_query(options, cause, mixed, mixed_space):
    spy = Spy(three_way)
    with pytest.raises(ck.CopykitError, match=cause):
        ck.diagnose(spy, mixed_space, **options | ({"X": mixed} if "X" in options else {}))
    assert not spy.batches


def test_a_space_that_the_queries_cover():
    space = ck.FeatureSpace({name: list("abc") for name in "xyz"})
    found = ck.diagnose(lambda rows: rows["x"] < rows["y"], space, budget=400, random_state=0)
    assert (
        found.score.fidelity_error == 0
        and found.spent["training"] == 27 == sum(found.spent.values()) - found.spent["repeats"]
    )


@pytest.mark.parametrize(("job", "options"), [(ck.diagnose, {}), (ck.copy_until, {"max_error": 0.002})])
def test_cancelling_spends_little_more(job, options):
    box, progress = ck.BlackBox(lambda rows: rows["x0"] > 0), ck.Progress(lambda step: progress.cancel())
    found = job(box, ck.FeatureSpace(2), progress=progress, random_state=0, **options)
    assert box.n_queries < 300 and found.cautions and "None." not in repr(found)


@pytest.mark.filterwarnings("ignore:The original gave one answer")
@pytest.mark.slow
def test_rare_answers_that_no_copy_learns_name_no_kind_and_no_small_tree():
    def box(rows):
        return np.sin(40 * rows["x0"] * rows["x1"] * rows["x2"] + 50 * rows["x3"]) > 0.995

    assert ck.diagnose(box, ck.FeatureSpace(4), budget=600, random_state=0).kind is None
    shell = ck.diagnose(
        lambda rows: (rows**2).sum(axis=1) > 9, ck.FeatureSpace(3), budget=600, random_state=0
    )
    assert len(shell.complexity.tree.rules()) > 4


def test_a_tree_that_does_no_better_than_a_constant_is_not_praised():
    found = ck.diagnose(
        lambda rows: np.sin(1e4 * rows["x0"]) > 0.9, ck.FeatureSpace(2), budget=500, random_state=0
    )
    assert "not clearly better than no rule" in repr(found.complexity)


def test_a_copy_that_is_no_better_than_a_constant_does_not_beat_a_bad_original():
    rng = np.random.default_rng(0)
    X, y = ck.FeatureSpace(2).sample(3_000, random_state=0), rng.random(3_000) < 0.05
    found = ck.diagnose(
        lambda rows: np.sin(1e4 * rows["x0"]) > 0.5, X=X, y=y, budget=1_000, random_state=0
    ).challenge
    original, copy, constant = found.table["accuracy"]
    assert original + 0.1 < copy <= constant and not found.beaten
