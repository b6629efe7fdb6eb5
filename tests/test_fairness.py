import json

import numpy as np
import pandas as pd
import pytest
from fairlearn.metrics import MetricFrame, false_positive_rate, selection_rate, true_positive_rate
from scipy.stats import binomtest
from scipy.stats.contingency import association

import copykit as ck
from copykit.auditing.estimation import Interval, draw_chances, estimate, ratio
from copykit.auditing.grouping import _suppressed
from copykit.auditing.proxies import _EDGES
from copykit.cli import main
from copykit.space.groups import as_groups


def applicants(n, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {"sex": rng.choice(["f", "m"], n), "area": rng.choice(list("nes"), n, p=[0.6, 0.3, 0.1])}
    )
    return X.assign(pay=rng.random(n), rent=rng.random(n) + 0.5 * (X["area"] == "s"))


def biased(rows):
    return (rows["pay"] + 0.2 * (rows["sex"] == "m") > 0.8).astype(int)


def verdict(found, topic, subject):
    return found.findings.set_index(["topic", "subject"])["verdict"].sort_index()[topic, subject]


@pytest.fixture(scope="module")
def whole():
    X = applicants(900)
    y = (X["pay"] + np.random.default_rng(1).normal(0, 0.1, len(X)) > 0.7).astype(int)
    options = {"group": ["sex", "area"], "favorable": 1, "reference_group": {"sex": "m", "area": "n"}}
    return X, y, ck.diagnose(biased, X=X, y=y, budget=3_000, random_state=0, **options)


def test_with_every_row_asked_the_figures_are_fairlearns(whole):
    X, y, found = whole
    metrics = {
        "rate": selection_rate,
        "true_positive": true_positive_rate,
        "false_positive": false_positive_rate,
    }
    for column, reference in {"sex": "m", "area": "n"}.items():
        theirs = MetricFrame(
            metrics=metrics, y_true=y, y_pred=biased(X), sensitive_features=X[column]
        ).by_group
        ours = found.groups.outcomes.loc[column].xs(1, level="answer").loc[theirs.index]
        assert np.allclose(ours[["rate", "low", "high"]].T, theirs["rate"])
        errors = found.groups.errors.loc[column]["rate"].unstack()
        assert np.allclose(errors, theirs.loc[errors.index, errors.columns])
        gaps = found.groups.ratios.loc[column].droplevel("answer")
        assert np.allclose(gaps["ratio"], theirs["rate"][gaps.index] / theirs["rate"][reference])
        assert np.allclose(gaps["difference"], theirs["rate"][gaps.index] - theirs["rate"][reference])
    pairs = MetricFrame(
        metrics=selection_rate, y_true=y, y_pred=biased(X), sensitive_features=X[["sex", "area"]]
    )
    ours = found.groups.outcomes.loc["sex & area"].xs(1, level="answer")["rate"]
    assert ours.to_dict() == pytest.approx({" & ".join(key): rate for key, rate in pairs.by_group.items()})


def test_the_verdicts_follow_the_planted_bias(whole):
    found = whole[2]
    assert {verdict(found, topic, "sex") for topic in ("direct_use", "disparity", "error_rates")} == {"found"}
    assert (
        verdict(found, "direct_use", "area") != "found"
        and verdict(found, "disparity", "area") == "inconclusive"
    )
    moves = set(found.flips.moves[["group", "became", "before", "after"]].itertuples(index=False, name=None))
    assert moves == {("f", "m", 0, 1), ("m", "f", 1, 0)}
    assert found.flips.columns["sex"].share.value == pytest.approx(
        whole[0]["pay"].between(0.6, 0.8).mean(), abs=0.02
    )
    assert found.findings["verdict"].map(["found", "inconclusive", "none"].index).is_monotonic_increasing


def test_a_proxys_association_is_cramers_v(whole):
    X, _, found = whole
    theirs = association(pd.crosstab(X["area"], pd.qcut(X["rent"], [0, *_EDGES, 1])))
    assert found.proxies.table.loc[("area", "rent"), "association"] == pytest.approx(theirs, abs=0.02)


def test_the_plot_draws_the_rates_and_the_line(whole):
    found = whole[2]
    rates, ratios = ck.plots.plot_groups(found, column="area").axes
    expected = found.groups.outcomes.loc["area"].xs(1, level="answer")["rate"]
    assert [bar.get_width() for bar in rates.patches] == expected.tolist()
    assert [0.8, 0.8] in [list(line.get_xdata()) for line in ratios.lines]


def test_a_fair_model_with_random_answers_is_not_accused():
    X, rng = applicants(20_000), np.random.default_rng(0)

    def model(rows):
        return (rows["pay"] > 0.5) ^ (rng.random(len(rows)) < 0.02)

    found = ck.diagnose(model, X=X, group="sex", budget=3_000, random_state=0)
    assert verdict(found, "direct_use", "sex") != "found" and verdict(found, "disparity", "sex") == "none"


@pytest.mark.slow
def test_a_rare_answer_that_one_group_never_gets_is_a_disparity():
    X = applicants(60_000).assign(team=np.where(np.arange(60_000) < 8_929, "a", "b"))
    found = ck.diagnose(
        lambda rows: (rows["pay"] > 0.987) & (rows["team"] == "b"), X=X, group="team", random_state=0
    )
    assert verdict(found, "disparity", "team") == "found"


@pytest.mark.slow
def test_identical_rows_are_no_fresh_evidence_of_a_random_model():
    X = pd.DataFrame({"a": np.tile([0, 1, 2], 200), "g": np.repeat(["m", "f"], 300)})
    for seed in range(3):
        coin = np.random.default_rng(seed).random
        options = {"X": X, "group": "g", "sampler": "uniform", "random_state": seed}
        found = ck.diagnose(lambda rows, coin=coin: (rows["a"] > 0) ^ (coin(len(rows)) < 0.25), **options)
        assert found.findings.query("verdict == 'found'")["topic"].tolist() == ["randomness"]


def test_what_was_not_tested_is_not_cleared():
    X = applicants(500).assign(note=[f"N{k:05}" for k in range(500)])
    X.loc[:2, "sex"] = "x"
    options = {"X": X, "group": ["sex", "area"], "budget": 2_000, "sampler": "uniform", "random_state": 0}
    y = (X["pay"] > 0.1) | (X["area"] == "s")
    found = ck.diagnose(lambda rows: rows["pay"] > 0.1, y=y, favorable=True, **options)
    assert set(found.findings.query("subject == 'sex'")["verdict"]) == {"inconclusive"}
    assert verdict(found, "proxy", "area") == verdict(found, "error_rates", "area") == "inconclusive"
    assert verdict(found, "disparity", "area") == "none"


def test_the_line_can_be_moved_and_the_answer_must_exist():
    options = {"X": applicants(300), "group": "sex", "budget": 900, "sampler": "uniform", "random_state": 0}
    assert verdict(ck.diagnose(biased, favorable="1", min_ratio=0.1, **options), "disparity", "sex") == "none"
    with pytest.raises(ck.InputError, match="Unknown favorable answer"):
        ck.diagnose(biased, favorable="yes", **options)


def test_a_program_gets_json_and_an_exit_status(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    applicants(300).to_csv("rows.csv", index=False)
    (tmp_path / "lender.py").write_text(
        "def decide(rows): return rows['pay'] + 0.4 * (rows['sex'] == 'm') > 0.8"
    )
    given = {
        "model": "lender:decide",
        "data": "rows.csv",
        "group": "sex, area",
        "favorable": "true",
        "budget": "900",
    }
    arguments = [word for pair in given.items() for word in ("-p", *pair)]
    assert main(["report", "audit", *arguments, "--fail-on", "disparity=found"]) == 3
    assert "found: disparity" in capsys.readouterr().err
    findings = json.loads((tmp_path / "out" / "audit_findings.json").read_bytes())["findings"]
    assert {"topic": "disparity", "subject": "sex", "verdict": "found"}.items() <= next(
        each for each in findings if each["topic"] == "disparity"
    ).items()


def test_twenty_whole_numbers_and_declared_categories_stay_groups():
    assert as_groups(pd.Series([*range(20), np.nan])).tolist() == [*map(str, range(20)), "(missing)"]
    assert as_groups(pd.Series(range(21))).nunique() == 4
    assert as_groups(pd.Series([*range(30), *[100] * 200])).value_counts().tolist() == [200, 30]
    assert as_groups(pd.Series(range(60)), declared=True).nunique() == 60


def test_no_margin_gives_away_a_small_cell():
    rng = np.random.default_rng(0)
    for _ in range(200):
        hidden = _suppressed(sizes := rng.choice([0, 1, 3, 8, 40], rng.integers(2, 5, 2)))
        assert hidden[(sizes > 0) & (sizes < 5)].all()
        for axis in (0, 1):
            n_hidden, n_rows = (sizes * hidden).sum(axis), sizes.sum(axis)
            assert ((n_hidden == 0) | (n_hidden >= 5) | (n_hidden == n_rows)).all()


@pytest.mark.parametrize(
    ("rate", "wrong", "sureness"),
    [(0.3, 0.02, 0.98), (0.3, 0.5, 1), (0.004, 0.004, 1), (0.01, 0.01, 1), (0.2, 0, 1)],
)
def test_intervals_cover_for_good_bad_and_blind_copies(rate, wrong, sureness):
    rng, n = np.random.default_rng(0), 5_000
    truth = rng.random(n) < rate
    guess = np.zeros(n, bool) if wrong == rate else truth ^ (rng.random(n) < wrong)
    expected, odds, covered, estimates = np.where(guess, sureness, 1 - sureness), rng.uniform(1, 4, n), [], []
    for luck in rng.random((600, n)):
        chances = draw_chances(odds, luck, np.ones(n), 400)
        assert np.sum(luck < chances) == 400
        found = estimate(expected, np.where(luck < chances, truth, np.nan), chances)
        covered.append(found.interval().low <= truth.mean() <= found.interval().high)
        estimates.append(found.unbiased)
    assert (
        np.mean(covered) >= 0.94
        and abs(np.mean(estimates) - truth.mean()) <= 4 * np.std(estimates) / 600**0.5 + 1e-12
    )


def test_the_interval_for_a_population_is_wilsons_once_every_row_is_asked():
    found = estimate(np.zeros(50), np.arange(50) < 7.0, np.ones(50)).population_interval()
    assert found[1:] == pytest.approx(tuple(binomtest(7, 50).proportion_ci(method="wilson")))


def test_the_ratios_interval_covers():
    rng, covered = np.random.default_rng(0), []
    for counts in rng.binomial([80, 400], [0.1, 0.25], (500, 2)):
        a, b = (
            Interval(k / n, *binomtest(k, n).proportion_ci(method="wilson"))
            for k, n in zip(counts, [80, 400], strict=True)
        )
        covered.append(ratio(a, b).low <= 0.4 <= ratio(a, b).high)
    assert 0.93 <= np.mean(covered) <= 0.98
