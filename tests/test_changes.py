import json

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import copykit as ck
from copykit.cli import main
from tests.conftest import Spy, three_way


@pytest.fixture(scope="module")
def people():
    rng, n = np.random.default_rng(0), 8_000
    return pd.DataFrame(
        {
            "income": rng.normal(50, 15, n).round(1),
            "debt": rng.normal(20, 8, n).round(1),
            "age": rng.integers(18, 80, n),
            "job": rng.choice(["clerk", "cook", "nurse", "pilot"], n, p=[0.4, 0.3, 0.2, 0.1]),
        }
    )


def lender(rows):
    return np.where(rows["income"] - rows["debt"] > 22, "yes", "no")


def planted(rows):
    return (rows["job"] == "nurse") & (rows["age"] > 50)


def patched(rows):
    return np.where(planted(rows), "no", lender(rows))


def verdicts(change):
    return change.findings.set_index("topic")["verdict"].to_dict()


@pytest.fixture(scope="module")
def patch(people):
    old, new = Spy(lender), Spy(patched)
    change = ck.compare_models(
        old, new, X=people, y=lender(people), group="job", budget=2_000, random_state=0
    )
    return change, old, new


def test_a_patch_is_named_and_counted(patch, people):
    change, old, new = patch
    [rule], differs = change.rules, lender(people) != patched(people)
    assert rule.answer == "no" and (rule.covers(people) == planted(people)).all() and not change.dropped_rules
    assert change.interval[0] <= differs.mean() <= change.interval[1]
    assert change.share == pytest.approx(differs.mean(), abs=0.003)
    assert change.moves["share"].to_dict() == {("yes", "no"): pytest.approx(change.share), ("no", "yes"): 0}
    assert change.explained.value == 1 and rule.n_changed.low <= differs.sum() <= rule.n_changed.high
    assert max(len(old.rows), len(new.rows)) <= 2_000 and len(new.rows) == sum(change.spent["new"].values())


def test_the_patch_falls_on_one_group_and_costs_accuracy(patch, people):
    change, nurses = patch[0], people[people["job"] == "nurse"]
    assert set(verdicts(change).values()) == {"found"} and len(change.findings) == 4
    row = change.groups.table.loc["nurse", "no"]
    assert (
        row["net_low"]
        <= np.mean(patched(nurses) == "no") - np.mean(lender(nurses) == "no")
        <= row["net_high"]
    )
    assert change.accuracy.table["share"].tolist() == pytest.approx(
        [0, change.share, -change.share], abs=1e-3
    )
    left, right = ck.plots.plot_change(change).axes
    assert [bar.get_width() for bar in right.patches] == pytest.approx(100 * change.groups.table["net"])
    assert "nurse" in left.get_yticklabels()[2].get_text()


def test_a_rule_that_was_taken_out_is_named(people):
    change = ck.compare_models(patched, lender, X=people, budget=2_000, random_state=0)
    assert not change.rules and (change.dropped_rules[0].covers(people) == planted(people)).all()


def test_the_same_model_is_cleared_and_a_random_one_is_not_blamed(people):
    same = ck.compare_models(lender, lender, X=people, budget=2_000, random_state=0)
    assert same.share == 0 < same.interval[1] and set(verdicts(same).values()) == {"none"}
    rng = np.random.default_rng(0)

    def noisy(rows):
        return np.where(rng.random(len(rows)) < 0.2, "no", lender(rows))

    found = ck.compare_models(noisy, noisy, X=people, budget=2_000, random_state=0)
    assert "found" not in verdicts(found).values() and "at random" in found.cautions[0]


def test_a_retrained_model_on_other_columns_has_regions_and_no_rule(people):
    labels = {
        ("debt", "income"): lender(people),
        ("income", "age"): people["income"] - people["age"] / 4 > 30,
    }
    labels["income", "age"] = np.where(labels["income", "age"], "yes", "no")
    old, new = (LogisticRegression().fit(people[list(names)], y) for names, y in labels.items())
    differs = old.predict(people[["debt", "income"]]) != new.predict(people[["income", "age"]])
    change = ck.compare_models(old, new, X=people, max_change=0.05, budget=2_000, random_state=0)
    assert change.interval[0] <= differs.mean() <= change.interval[1] and not change.rules
    assert verdicts(change) == {"change": "found", "new_rule": "inconclusive"}
    assert change.regions["low"].iloc[0] > differs.mean() and "income" in change.regions.index[0]


def test_a_small_table_is_asked_whole_and_named_columns_alone_are_sent(people):
    few, old = people[:150], Spy(lender)
    change = ck.compare_models(
        old, patched, X=few, old_columns=["income", "debt"], max_change=0.5, budget=1_000
    )
    assert change.interval == pytest.approx([np.mean(lender(few) != patched(few))] * 2)
    assert list(old.rows) == ["income", "debt"] and verdicts(change)["change"] == "none"


def test_constant_models_and_a_cancelled_run_still_give_a_result(people):
    refusing, granting = (lambda rows, answer=answer: [answer] * len(rows) for answer in ("no", "yes"))
    assert ck.compare_models(refusing, refusing, X=people, budget=200, random_state=0).share == 0
    assert ck.compare_models(refusing, granting, X=people, budget=200, random_state=0).share > 0.98
    progress = ck.Progress(lambda step: progress.cancel())
    change = ck.compare_models(lender, patched, X=people, random_state=0, progress=progress)
    assert change.cancelled and verdicts(change)["new_rule"] == "inconclusive"
    assert change.interval[0] <= np.mean(lender(people) != patched(people)) <= change.interval[1]


def test_answers_that_are_only_named_differently_are_refused(people):
    with pytest.raises(ck.InputError, match="share no class"):
        ck.compare_models(lender, lambda rows: lender(rows) == "yes", X=people)


@pytest.mark.slow
def test_the_command_fails_a_build_past_the_limit(people, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    people.to_csv("people.csv", index=False)
    (tmp_path / "models.py").write_text(
        "def old(rows): return rows['income'] > 50\ndef new(rows): return old(rows) & (rows['job'] != 'pilot')"
    )
    command = "report compare -p old models:old -p new models:new -p data people.csv"
    command += " --fail-on change=found -p max_change"
    assert [main([*command.split(), limit]) for limit in ("0.1", "0.02")] == [0, 3]
    findings = json.loads((tmp_path / "out" / "compare_findings.json").read_bytes())["findings"]
    assert findings[1]["subject"] == "job is “pilot”"


def test_the_smallest_changes_are_those_of_the_closed_form(people):
    spy, space = Spy(patched), ck.FeatureSpace.from_data(people)
    row = {"income": 40.0, "debt": 25.0, "age": 30, "job": "cook"}
    why = ck.explain(spy, row, space, random_state=0)
    assert why.answer == "no" and (patched(why.counterfactuals) == "yes").all() and len(spy.rows) <= 300
    assert why.counterfactuals.to_dict("records") == [
        row | {"income": pytest.approx(47.1, abs=0.1)},
        row | {"debt": pytest.approx(17.9, abs=0.1)},
    ]
    inside = (rows := space.sample(20_000, random_state=0))[why.rule.covers(rows)]
    assert (
        why.rule.covers(why.row)[0]
        and why.rule.interval[0] <= np.mean(patched(inside) == "no") <= why.rule.interval[1]
    )


def test_fixed_features_stay_and_two_may_have_to_change(people):
    space, row = ck.FeatureSpace.from_data(people), {"income": 40.0, "debt": 25.0, "age": 60, "job": "nurse"}
    why = ck.explain(patched, row, space, fixed=["age", "debt"], random_state=0)
    assert why.changes["features"].tolist() == [2] and patched(why.counterfactuals)[0] == "yes"
    assert why.counterfactuals[["age", "debt"]].iloc[0].tolist() == [60, 25]
    stuck = ck.explain(patched, row, space, fixed=["age", "job"], random_state=0)
    assert stuck.counterfactuals.empty and "no change was found" in repr(stuck)


def test_an_aim_is_met_with_a_copy_and_odd_cells_are_sent_as_they_are(adaptive_copy, mixed):
    row = mixed.iloc[[0]].assign(age=30, owner=False, income=10.0, **{"class": "unheard of"})
    spy = Spy(three_way)
    why = ck.explain(spy, row, copy=adaptive_copy, target="a", fixed="class", random_state=0)
    assert three_way(why.counterfactuals).tolist() == ["a"] and why.counterfactuals["age"].tolist() == [56]
    assert spy.rows["class"][0] == why.counterfactuals["class"][0] == "unheard of"
    with pytest.raises(ck.InputError, match="already gets"):
        ck.explain(three_way, row, copy=adaptive_copy, target="c")


def test_a_random_answer_is_not_taken_for_a_change():
    rng = np.random.default_rng(0)
    why = ck.explain(lambda rows: rng.random(len(rows)) < 0.03, [0, 0, 0], ck.FeatureSpace(3), random_state=0)
    assert why.counterfactuals.empty and set(why.seen) == {False, True}


@pytest.fixture(scope="module")
def unaware():
    """Height stands in for sex, and the original uses both."""
    rng = np.random.default_rng(0)
    sex = rng.choice(["f", "m"], 3_000)
    X = pd.DataFrame(
        {"sex": sex, "height": rng.normal(165 + 12 * (sex == "m"), 6), "skill": rng.normal(size=3_000)}
    )

    def hire(rows):
        return rows["skill"] + (rows["height"] - 171) / 10 + 0.6 * (rows["sex"] == "m") > 0.8

    space = ck.FeatureSpace.from_data(X)
    copy = ck.copy_classifier(
        hire, space, without="sex", into="linear", n_queries=400, reference=X[:300], random_state=0
    )
    return copy, hire, X[300:]


def test_a_copy_without_a_column_neither_takes_nor_uses_it(unaware, tmp_path):
    copy, hire, X = unaware
    others, loaded = X.drop(columns="sex"), ck.load(copy.save(tmp_path / "c"), box=hire)
    assert list(copy.model.feature_names_in_) == copy.space.columns == ["height", "skill"]
    answers = copy.model.predict(others)
    for labels in [
        copy.predict(X.assign(sex="f")),
        loaded.predict(others),
        loaded.refit("linear").predict(others),
    ]:
        assert np.mean(labels == answers) > 0.97
    (tmp_path / "c.onnx").write_bytes(copy.to_onnx())
    assert (ck.BlackBox(tmp_path / "c.onnx").predict(others) == answers).all()
    with pytest.raises(ck.InputError, match="lack the columns 'sex'"):
        copy.evaluate(others)


def test_its_score_tells_the_loss_and_the_disparity_that_remains(unaware):
    copy, hire, X = unaware
    score, rates = copy.evaluate(X, hire(X)), pd.Series(copy.predict(X)).groupby(X["sex"].to_numpy()).mean()
    assert score.fidelity_error == np.mean(copy.predict(X) != hire(X)) > 0.04
    assert score.fidelity_lost == pytest.approx(score.fidelity_error, abs=0.015) == score.accuracy_lost
    gap = score.disparity.loc["sex"]
    assert (
        gap["ratio"] == pytest.approx(rates["f"] / rates["m"]) and gap["original_ratio"] < gap["ratio"] < 0.8
    )
    assert "does not make the copy fair" in repr(score) and "fails the four-fifths rule" in repr(score)
