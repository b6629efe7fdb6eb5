"""Nothing that is written lets a reader recognise a person, or recover the original."""

import copy as copying
import pickle
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import copykit as ck
from copykit.blackbox.journal import Journal
from copykit.space import embed
from tests.conftest import contents, half_plane

RNG = np.random.default_rng(0)
PERSON = RNG.integers(200, size=600)
LETTERS = np.array(list("bcdfghklmnprstvwz"))
WORDS = np.array(["".join(RNG.choice(LETTERS, 7)).title() for _ in range(400)])
NUMBERS = RNG.integers(10**8, 10**9, 200)
PERSONAL = {
    "repeated names": pd.Series(WORDS[PERSON]) + " " + WORDS[200 + PERSON],
    "surnames": pd.Series(WORDS[PERSON]),
    "names as a category": pd.Series(WORDS[PERSON], dtype="category"),
    "a frequent visitor": pd.Series(WORDS[np.where(np.arange(600) < 25, 0, PERSON)]),
    "e-mails": pd.Series(WORDS[PERSON % 12]) + "@mail.example",
    "coded ids": pd.Series([f"K-{number}" for number in NUMBERS[PERSON]]),
    "whole ids": pd.Series(NUMBERS[PERSON]),
    "ids with missing ones": pd.Series(NUMBERS[PERSON], dtype=float).mask(PERSON < 9),
    "ids as a category": pd.Series(NUMBERS[PERSON], dtype="category"),
    "ids of many visits": pd.Series(NUMBERS[PERSON % 25]),
    "many remarks": pd.Series([f"lives with {WORDS[k]}" if k < 40 else "none" for k in PERSON]),
    "a few remarks": pd.Series([f"ask for {WORDS[k]}" if k < 4 else "none" for k in range(600)]),
    "remarks that repeat": pd.Series([f"ask for {WORDS[k]}" if k < 10 else "none" for k in PERSON]),
    "names among none": pd.Series([WORDS[k] if k < 30 else "none" for k in PERSON]),
    "serial numbers of many visits": pd.Series([f"AB{number}C" for number in NUMBERS[PERSON % 25]]),
    "salaries": pd.Series(np.r_[RNG.lognormal(10.5, 0.4, 599), 1_734_519.27].round(2)),
}


def secrets_of(column):
    return {text for value in column.dropna() if len(text := str(value).removesuffix(".0")) > 6}


@pytest.mark.parametrize("case", PERSONAL)
def test_no_personal_value_reaches_a_space(case):
    space = ck.FeatureSpace.from_data(PERSONAL[case].to_frame("a"))
    text = space.to_json() + repr(space) + space.sample(500, random_state=0).to_csv()
    assert not [secret for secret in secrets_of(PERSONAL[case]) if secret in text]
    assert space["a"].numeric or "'a'" in space.untested[0]


def test_a_fact_that_a_panel_repeats_for_each_person_is_one_persons():
    people = pd.DataFrame(
        {"account_holder": WORDS[:60], "kin": WORDS[60:120], "savings": NUMBERS[:60] // 1_009}
    )
    text = ck.FeatureSpace.from_data(
        people.loc[people.index.repeat(24)].assign(month=[*range(24)] * 60)
    ).to_json()
    assert not [
        value for value in people.to_numpy().ravel() if str(value) in text and not str(value).endswith("00")
    ]


def test_rare_but_ordinary_categories_are_asked_about_and_categorical_keeps_any():
    counts = [2_700, 60, 40, *range(1, 14), *range(1, 14), 1, 1, 2]
    countries = pd.DataFrame({"country": np.repeat(WORDS[: len(counts)], counts)})
    assert len(ck.FeatureSpace.from_data(countries)["country"].categories) == len(counts)
    states = pd.DataFrame({"state": [word[:2].upper() for word in WORDS[PERSON % 70]]})
    assert set(ck.FeatureSpace.from_data(states)["state"].categories) == set(states["state"])
    ordinary = pd.DataFrame(
        {"calls_per_customer": PERSON, "month": [f"{2020 + k % 3}-{k % 8 + 1:02}" for k in range(600)]}
    )
    assert not ck.FeatureSpace.from_data(ordinary).untested
    names = PERSONAL["surnames"].to_frame("a")
    assert set(ck.FeatureSpace.from_data(names, categorical=["a"])["a"].categories) == set(names["a"])


MODEL = """
from IPython.display import display

def decide(rows):
    print(rows.to_string())
    display(rows)
    return rows["weight"] > 70
"""


def test_an_audit_report_holds_no_person(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("chatty.py").write_text(MODEL)
    table = pd.DataFrame(
        {name: PERSONAL[name] for name in ("repeated names", "whole ids", "many remarks", "salaries")}
    )
    ward = np.where(np.arange(600) % 150 == 0, "solitary", RNG.choice(["east", "west"], 600))
    table.assign(weight=RNG.normal(70, 9, 600), ward=ward).to_csv("visits.csv", index=False)
    given = {
        "model": "chatty:decide",
        "data": "visits.csv",
        "group": "ward",
        "budget": 500,
        "journal": "out/j",
    }
    report = ck.run_report("audit", given | {"onnx": True})
    written = b"".join(map(contents, Path("out").iterdir()))
    for _, column in table.items():
        assert not [secret for secret in secrets_of(column) if secret.encode() in written]
    assert set(pd.read_csv("out/audit_group_outcomes.csv")["group"]) == {"east", "west"}
    assert "fewer than 5 rows each" in report.html.read_text(encoding="utf-8")


@pytest.mark.parametrize("sampler", ["adaptive", "uniform"])
def test_an_audits_copy_keeps_no_real_row_that_it_learnt_from(sampler, tmp_path):
    X = ck.FeatureSpace(6).sample(400, random_state=0).round(2)
    found = ck.audit(half_plane, X=X, budget=700, sampler=sampler, into="knn", random_state=0)
    copy = ck.load(found.copy.save(tmp_path / "copy"))
    assert found.copy.queries.X.round(2).merge(X).size and copy.queries.X.round(2).merge(X).empty
    assert copy.model[-1].kneighbors(copy.model[0].transform(X), 1)[0].min() > 0.05
    assert found.copy.evaluate(X).n_rows == found.score.n_rows


def test_the_totals_do_not_give_away_a_group_of_one():
    X = ck.FeatureSpace(2).sample(80, random_state=0).assign(team=["a", "b"] * 39 + ["c", "d"])
    for seed in range(3):
        found = ck.diagnose(
            lambda rows: rows["x0"] > 0, ck.FeatureSpace(2), X=X, y=X["x1"] > 0, group="team", budget=300,
            sampler="normal", random_state=seed,
        )  # fmt: skip
        assert (
            found.groups.fidelity["rows"].sum() == found.score.n_rows
            and "2 of the groups" in found.cautions[0]
        )
        assert list(found.groups.fidelity.index) == ["a", "b"] and found.groups.found["rows"].min() >= 5


@pytest.fixture(scope="module")
def steered(tmp_path_factory):
    X = ck.load_dataset("german_credit")[0].iloc[:, :10]
    box = ck.BlackBox(
        lambda rows: rows["duration_months"] ** 2 + rows["amount"] / 9 > 800,
        journal=tmp_path_factory.mktemp("j") / "j",
    )
    return X[:150], ck.copy_classifier(
        box, ck.FeatureSpace.from_data(X), reference=X[:150], n_queries=500, random_state=0
    )


def near_twins(rows, real):
    return ((rows.to_numpy()[:, None] != real.to_numpy()).sum(axis=2).min(axis=1) <= 2).sum()


def test_no_written_query_is_a_near_twin_of_a_reference_row(steered, tmp_path):
    real, copy = steered
    assert near_twins(copy.queries.X, real) > 10
    loaded, unpickled = ck.load(copy.save(tmp_path / "c")), pickle.loads(pickle.dumps(copy))
    with (journal := Journal(copy.box.journal.path, None)).held():
        journalled = pd.concat(journal.latest_rows(tuple(real), 500)[0])
    for rows in (copy.to_frame()[list(real)], loaded.queries.X, unpickled.queries.X, journalled):
        assert len(rows) > 200 and near_twins(rows, real) == 0
    assert loaded.n_queries == unpickled.n_queries == 500


@pytest.mark.parametrize("into", ["auto", "knn", "rbf_svm"])
def test_no_model_keeps_a_private_query(into, steered):
    _, copy = steered
    private = copy.space.encode(copy.queries.X[copy.queries.private])
    content = pickle.dumps(copy.refit(into))
    for dtype in (np.float32, np.float64):
        assert not any(vector.tobytes() in content for vector in embed(copy.space, private, dtype))


def test_no_pickle_of_a_result_holds_the_original_or_a_real_row():
    X = ck.FeatureSpace(3).sample(400, random_state=0)
    original = LogisticRegression().fit(X, X["x0"] > X["x1"])
    original.secret_ = "a trade secret"
    audit = ck.audit(original, X=X, budget=300, random_state=0)
    until = ck.copy_until(original, audit.copy.space, max_error=0.1, X=X, sampler="normal", random_state=0)
    for result in (audit, audit.copy, audit.diagnosis, audit.diagnosis.complexity, until):
        content = pickle.dumps(result)
        assert b"a trade secret" not in content and repr(pickle.loads(content)) == repr(result)
        assert not any(value.tobytes() in content for value in X["x0"][X["x0"].abs() < 2].to_numpy())
    again = pickle.loads(pickle.dumps(until))
    assert (again.predict(X) == until.predict(X)).all() and copying.deepcopy(until).box is until.box
    with pytest.raises(ck.CopykitError, match="nothing of its original"):
        again.evaluate()


SLOW_RIVAL = """
import inspect, pathlib, time
from sklearn.naive_bayes import GaussianNB

class Slow(GaussianNB):
    def fit(self, X, y):
        if any(frame.function == "regions" for frame in inspect.stack(0)[:6]):
            pathlib.Path("plotting").touch()
            time.sleep(30)
        return super().fit(X, y)
"""


@pytest.mark.slow
def test_a_report_that_is_killed_after_its_table_was_made_leaves_nothing(tmp_path):
    (tmp_path / "slow.py").write_text(SLOW_RIVAL)
    command = [Path(sys.executable).with_name("copykit"), "report", "relabel", "-p", "against", "slow:Slow"]
    with subprocess.Popen([*command, "-p", "effort", "0.01"], cwd=tmp_path) as process:
        while process.poll() is None and not (tmp_path / "plotting").exists():
            time.sleep(0.05)
        process.kill()
    assert (tmp_path / "plotting").exists() and not list((tmp_path / "out").iterdir())
