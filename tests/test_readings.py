"""A model gets a file's cells as it was trained on them."""

import numpy as np
import pandas as pd
import pytest
import skops.io
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import copykit as ck
from copykit.blackbox.readings import settle_reading

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "pay": RNG.normal(size=400).round(3),
        "sex": RNG.choice(["Male", "Female"], 400),
        "job": RNG.choice(["clerk", "nurse", "?", "None"], 400),
        "opened": RNG.choice(["2024-01-31", "2024-02-29"], 400),
    }
)
LABELS = TABLE["pay"] + (TABLE["sex"] == "Male") + TABLE["job"].map({"?": 2, "None": -2}).fillna(0) > 0.5
LABELS ^= (TABLE["opened"] < "2024-02") & (TABLE["pay"] < 0)


def write(path, sep):
    path.write_text(
        TABLE.to_csv(index=False).replace(",", sep).replace(", sex, job, opened", ",sex,job,opened")
    )
    return path


def trained(rows, unknown):
    encode = make_column_transformer(
        (OneHotEncoder(handle_unknown=unknown), list(rows)[1:]), remainder="passthrough"
    )
    return make_pipeline(encode, LogisticRegression()).fit(rows, LABELS)


def settled(box, path, **options):
    table = ck.read_table(path, **options)
    return ck.read_table(path, **options, **settle_reading(box, path, options, table, list(table), 30))


@pytest.mark.parametrize("unknown", ["ignore", "error"])
@pytest.mark.parametrize("sep", [",", ", "])
@pytest.mark.parametrize(
    "reader",
    [
        pd.read_csv,
        lambda path: pd.read_csv(path, skipinitialspace=True),
        lambda path: ck.read_table(path, text="opened"),
    ],
    ids=["pandas", "pandas, trimming", "copykit"],
)
def test_the_models_own_reading_is_found(reader, sep, unknown, tmp_path):
    rows = reader(path := write(tmp_path / "t.csv", sep))
    box = ck.BlackBox(model := trained(rows, unknown))
    assert (model.predict(settled(box, path)) == model.predict(rows)).all() and box.n_queries < 500


def test_a_clean_file_costs_no_query(tmp_path):
    TABLE[["pay", "sex"]].to_csv(tmp_path / "t.csv", index=False)
    box = ck.BlackBox(lambda rows: rows["pay"] > 0)
    assert settled(box, tmp_path / "t.csv").equals(TABLE[["pay", "sex"]]) and box.n_queries == 0


def test_where_both_readings_mean_something_the_user_must_choose(tmp_path):
    box, path = ck.BlackBox(lambda rows: rows["sex"].str.len() % 3), write(tmp_path / "t.csv", ", ")
    with pytest.raises(ck.CopykitError, match=r"spaces around cells.*trim=False if.*else trim=True"):
        settled(box, path)
    assert set(settled(box, path, trim=True)["sex"]) == {"Male", "Female"}


def test_an_outage_is_not_taken_for_a_refused_reading(tmp_path):
    def model(rows):
        raise ConnectionError("no route")

    with pytest.raises(ck.CopykitError, match="no route"):
        settled(ck.BlackBox(model), write(tmp_path / "t.csv", ", "))


@pytest.mark.slow
def test_the_report_and_the_panel_settle_it_within_the_budget_and_take_categorical(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = pd.read_csv(write(tmp_path / "t.csv", ", ")).assign(branch=np.arange(400) % 7)
    rows.to_csv("t.csv", index=False)
    skops.io.dump(model := trained(rows, "ignore"), "m.skops")
    box = ck.BlackBox(model)
    given = {"model": box, "data": "t.csv", "categorical": "branch", "budget": 1_200, "sampler": "marginal"}
    assert "trim=False" in ck.run_report("audit", given).html.read_text(encoding="utf-8")
    assert pd.read_csv("out/audit_spent.csv", index_col=0)["queries"]["total"] == box.n_queries <= 1_200
    panel = ck.widgets.CopyPanel()
    panel.source.table.value, panel.source.path.value = "your file", "t.csv"
    panel.source.target.value, panel.source.categorical.value = "(none)", "branch"
    panel.original.value, panel.own.model.value, panel.sampler.value = "your own model", "m.skops", "marginal"
    for copy in (panel.run().wait(), ck.load("out/audit_copy.copykit")):
        assert (
            np.mean(copy.predict(rows) == model.predict(rows)) > 0.95
            and copy.space["branch"].kind == "categorical"
        )
    assert "trim=False" in panel.code
