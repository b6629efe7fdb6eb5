"""Rules are planted in a model, and the audit must name them and no false one."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import copykit as ck
from tests.conftest import Spy

QUICK = {"budget": 2_500, "random_state": 0}
JOBS = ["clerk", "cook", "nurse", "pilot", "smith", "vet"]


@pytest.fixture(scope="module")
def people():
    rng, n = np.random.default_rng(0), 4_000
    return pd.DataFrame(
        {
            "age": rng.integers(18, 80, n),
            "job": rng.choice(JOBS, n, p=[0.45, 0.3, 0.2, 0.03, 0.015, 0.005]),
            "owner": rng.random(n) < 0.4,
            "debt": np.where(rng.random(n) < 0.2, np.nan, rng.random(n)),
        }
        | {name: rng.normal(size=n) for name in "abcde"}
    )


def smooth(rows):
    return np.where(rows[list("abcde")].sum(axis=1) + rows["age"] / 60 > 0.8, "yes", "no")


def shuffled(people):
    rng = np.random.default_rng(1)
    rows = people.apply(lambda column: rng.choice(column, 50_000))
    return rows.assign(job=rng.choice(JOBS, len(rows)), owner=rng.random(len(rows)) < 0.5)


def test_a_rule_for_the_answer_that_nearly_all_rows_get_is_named(people):
    def strict(rows):
        barred = (rows["age"] > 45) & (rows["job"] == "cook")
        return np.where((rows[list("abcde")].sum(axis=1) > 3.7) & ~barred, "yes", "no")

    found = ck.diagnose(strict, X=people, budget=4_000, random_state=0)
    assert [rule.premise for rule in found.overrides] == ["age >= 46 and job is “cook”"]


PLANTED = {
    "a rare category": lambda rows: rows["job"] == "vet",
    "a single value": lambda rows: rows["age"] == 37,
    "an interval": lambda rows: rows["a"].between(0.2, 0.6) & rows["job"].isin(["pilot", "smith"]),
    "three conditions": lambda rows: (rows["age"] > 60) & rows["owner"] & (rows["b"] < -0.5),
    "a missing value": lambda rows: rows["debt"].isna() & (rows["job"] == "cook"),
}


@pytest.mark.parametrize("name", PLANTED)
def test_a_planted_rule_is_named_with_its_reach(name, people):
    """At half the default budget, about one search in 16 misses. That one must not give an all-clear."""

    def model(rows):
        return np.where(PLANTED[name](rows), "yes", smooth(rows))

    found = ck.diagnose(spy := Spy(model), X=people, **QUICK)
    if not found.overrides:
        assert found.findings.query("topic == 'override'")["verdict"].tolist() == ["inconclusive"]
        found = ck.diagnose(spy := Spy(model), X=people, **QUICK | {"random_state": 1})
    [rule], rows = found.overrides, shuffled(people)
    covered, planted = rule.covers(rows), PLANTED[name](rows).to_numpy()
    assert rule.answer == "yes" and (covered & planted).sum() / (covered | planted).sum() > 0.9
    assert rule.shuffled_share == pytest.approx(covered.mean(), rel=0.2)
    assert rule.n_covered == rule.covers(people).sum() and len(spy.rows) <= 2_500
    changed = np.sum(model(people) != smooth(people))
    assert rule.n_changed.low * 0.8 <= changed <= rule.n_changed.high * 1.2
    assert found.findings.iloc[0].tolist()[:3] == ["override", rule.premise, "found"]


def test_two_rules_are_told_apart_without_real_rows_and_despite_random_answers(people):
    rng = np.random.default_rng(0)

    def model(rows):
        answers = np.where((rows["job"] == "cook") & (rows["age"] > 45), "no", smooth(rows))
        answers = np.where(rows["job"] == "nurse", "no", answers)
        return np.where(rng.random(len(rows)) < 0.01, rng.choice(["yes", "no"], len(rows)), answers)

    found = ck.diagnose(model, ck.FeatureSpace.from_data(people), **QUICK)
    assert {rule.premise for rule in found.overrides} == {"age >= 46 and job is “cook”", "job is “nurse”"}
    assert "of shuffled rows" in found.findings["text"][0] and found.overrides[0].n_covered is None


def test_a_smooth_model_has_none_and_the_size_that_was_ruled_out_is_stated(people):
    found = ck.diagnose(smooth, X=people, **QUICK)
    [row] = found.findings.query("topic == 'override'").itertuples()
    assert not found.overrides and row.verdict == "none" and "would have met one that changes 0." in row.text
    [unsurprised] = replace(found.overrides, n_sure=20, n_unexplained=0).summary()
    assert "would rule out smaller ones" in unsurprised and "surprised" not in unsurprised


def test_a_small_budget_gives_no_all_clear(people):
    assert "none" not in set(ck.diagnose(smooth, X=people, budget=300, random_state=0).findings["verdict"])


def test_a_rule_on_a_category_of_three_rows_is_named_and_their_count_withheld(people):
    few = people[(people["job"] != "vet") | (people["job"].eq("vet").cumsum() <= 3)]
    found = ck.diagnose(lambda rows: np.where(rows["job"] == "vet", "no", smooth(rows)), X=few, **QUICK)
    assert found.overrides[0].n_covered is None and "fewer than 5" in found.findings["text"][0]


@pytest.mark.slow
def test_the_same_seed_asks_the_same_rows_of_a_box_that_knows_them(people):
    box = ck.BlackBox(lambda rows: np.where(rows["age"] == 37, "no", smooth(rows)))
    options = {"X": people, "group": "job", "budget": 1_200, "random_state": 0}
    first, n_queries = ck.diagnose(box, **options), box.n_queries
    assert ck.diagnose(box, **options).findings.equals(first.findings) and box.n_queries == n_queries
