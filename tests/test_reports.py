import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import copykit as ck
from copykit.cli import main

MODEL = """
import numpy as np

def decide(rows):
    print("noise from the model")
    with open("asked", "a") as log:
        log.write("." * len(rows))
    return np.where(rows["<i>age"] > 40, "<script>alert(1)</script>", "=1+1")
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.py").write_text(MODEL)
    age = np.arange(200) % 70 + 0.5
    truth = np.where(age > 38, "<script>alert(1)</script>", "=1+1")
    pd.DataFrame({"<i>age": age, "job": ["$a$", "*b*"] * 100, "no": truth}).to_csv("rows.csv", index=False)
    return tmp_path


def test_an_audit_of_a_users_model_and_file(folder, capsys):
    Path("p.yaml").write_text("model: mine:decide\ndata: rows.csv\ntarget: no\nbudget: 9000\n")
    assert main(["report", "audit", "-f", "p.yaml", "-p", "budget", "600", "-o", "{my} $out"]) == 0
    page = Path(capsys.readouterr().out.strip()).read_text(encoding="utf-8")
    assert page.index("Findings") < page.index("<img") < page.index("scikit-learn</td>")
    assert "replacement capability" in page and "&lt;i&gt;age" in page
    assert not re.search(r"""<script|<link|<i>|(src|href)=["'](?!data:)|noise from""", page)
    out = folder / "{my} $out"
    spent = pd.read_csv(out / "audit_spent.csv", index_col=0)["queries"]
    assert spent["total"] == len(Path("asked").read_text()) <= 600
    assert "'=1+1" in (out / "audit_per_class.csv").read_text()
    assert str(folder) not in (out / "audit.ipynb").read_text(encoding="utf-8")


@pytest.mark.slow
def test_an_audit_from_a_space_file_says_that_it_is_synthetic(folder):
    ck.FeatureSpace({"<i>age": (0, 90)}).to_json("space.json")
    report = ck.run_report(
        "audit",
        {"model": "mine:decide", "space": Path("space.json"), "budget": np.int64(300)}
        | {"title": "*Q3*\n\n<b>loans</b>"},
    )
    page = report.html.read_text(encoding="utf-8")
    assert "This figure is synthetic" in page and page.count(">*Q3* &lt;b&gt;loans&lt;/b&gt;</") == 2


def test_a_failure_gives_its_cause_and_keeps_the_last_report(folder):
    Path("out").mkdir()
    Path("out/audit.html").write_text("the last good one")
    command = [Path(sys.executable).with_name("copykit"), "report", "audit"]
    done = subprocess.run(
        [*command, "-p", "model", "mine:nothing", "-p", "data", "rows.csv"], capture_output=True, text=True
    )
    assert (
        done.returncode == 1
        and len(done.stderr.splitlines()) == 1
        and "no attribute 'nothing'" in done.stderr
    )
    assert [path.read_text() for path in Path("out").iterdir()] == ["the last good one"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["audit", "-p", "buget", "500"], "Did you mean 'budget'"),
        (["audit", "-p", "budget", "many"], "budget must be a whole number"),
        (["audti"], "Did you mean 'audit'"),
        (["audit", "-f", "absent.yaml"], "Cannot read absent.yaml"),
    ],
)
def test_mistakes_are_refused_before_anything_runs(folder, capsys, arguments, cause):
    assert main(["report", *arguments]) == 1
    assert cause in capsys.readouterr().err and not Path("out").exists()


def test_templates_are_listed_with_their_parameters(capsys):
    assert main(["templates"]) == 0
    assert re.search(r"budget +5000 +all queries", capsys.readouterr().out)


def test_templates_hold_no_outputs():
    for template in ck.reports.list_templates():
        assert not any(cell.get("outputs") for cell in json.loads(template.path.read_bytes())["cells"])


def test_importing_and_copying_load_nothing_heavy():
    program = "import copykit, sys; copykit.copy_classifier; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    ).stdout.split()
    assert not {"numba", "pymoo", "matplotlib", "IPython", "ipywidgets", "papermill", "jupyter_client"} & set(
        loaded
    )


@pytest.mark.slow
def test_a_new_report_removes_its_own_stale_tables_and_no_file_of_the_users(folder):
    given = {"model": "mine:decide", "data": "rows.csv", "target": "no", "budget": 200, "sampler": "normal"}
    ck.run_report("audit", given | {"group": "job"})
    Path("out/audit_notes.csv").write_text("mine")
    assert Path("out/audit_group_outcomes.csv").exists()
    ck.run_report("audit", given)
    assert Path("out/audit_notes.csv").exists() and not Path("out/audit_group_outcomes.csv").exists()


def test_a_handed_boxs_budget_is_checked_before_the_first_query(folder):
    box = ck.BlackBox(lambda rows: rows["x0"] > 0, budget=300)
    with pytest.raises(ck.CopykitError, match="300 left"):
        ck.run_report("audit", {"model": box, "space": ck.FeatureSpace(2), "budget": 400})
    assert box.n_queries == 0


@pytest.mark.parametrize(
    ("template", "parameters", "finding"),
    [
        ("relabel", {"effort": 0.05}, "The checked gap of nearest neighbours (knn) over decision tree"),
        ("generate", {"effort": 0.05, "n_samples": 100}, "(rbf_svm) over linear SVM"),
        ("instance_space", {"effort": 0.02, "n_datasets": 3}, "143 tables"),
        pytest.param(
            "copy_study", {"n_jobs": 1}, "A copy in another family is worse", marks=pytest.mark.slow
        ),
    ],
)
def test_each_template_gives_a_page_with_its_finding_and_pictures(template, parameters, finding, tmp_path):
    page = ck.run_report(template, parameters, output=tmp_path).html.read_text(encoding="utf-8")
    assert finding in page and "data:image/png" in page
