import html
import io
import threading
import time
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier

import copykit as ck
from tests.conftest import Spy, half_plane, three_way
from tests.servers import serving


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def rerun(panel, **names):
    exec(panel.code, names)
    return names


def page_of(panel):
    return panel.report.html.read_text(encoding="utf-8")


def small_copy_panel(*given, **options):
    panel = ck.widgets.CopyPanel(*given, **options)
    panel.n_queries.value = 100
    return panel


def test_the_code_makes_the_same_copy_and_runs_are_compared():
    panel = small_copy_panel()
    panel.sampler.value, panel.into.value = "normal", "knn"
    copy, names = panel.run().wait(), rerun(panel)
    assert names["copy"].to_frame().equals(copy.to_frame())
    assert names["score"].fidelity_error == panel.runs[0].score.fidelity_error == panel.runs[0].errors[100]
    panel.row.value, panel.fixed.value = 3, "x0"
    panel.explain().wait()
    changed = panel.explanation.counterfactuals
    assert len(changed) and changed.equals(rerun(panel)["why"].counterfactuals)
    assert (changed["x0"] == panel.runs[0].score.rows["x0"].iloc[3]).all()
    panel.sampler.value = "uniform"
    panel.run().wait()
    assert [run.name for run in panel.runs] == ["1: normal into knn", "2: uniform into knn"]
    panel.original.value = "tree"
    panel.run().wait()
    assert len(panel.runs) == 1


@pytest.mark.slow
def test_a_users_box_is_charged_once_for_the_diagnosis_and_its_report(mixed_space):
    spy = Spy(three_way)
    panel = small_copy_panel(spy, mixed_space)
    panel.run().wait()
    assert len(spy.rows) == 100 + 500
    panel.diagnose().wait()
    asked = len(spy.rows)
    panel.write_report().wait()
    assert len(spy.rows) == asked
    assert f"on {panel.diagnosis.score.disagrees.sum()} of" in panel.report.html.read_text(encoding="utf-8")


def test_cancelling_keeps_what_was_found_and_a_second_click_starts_nothing():
    asked, go_on = threading.Event(), threading.Event()

    def box(rows):
        asked.set()
        go_on.wait()
        return rows["x0"] > 0

    panel, threads = ck.widgets.CopyPanel(box, ck.FeatureSpace(2)), threading.active_count()
    panel.run()
    asked.wait()
    panel.run()
    assert threading.active_count() == threads + 1
    panel.cancel()
    go_on.set()
    assert panel.wait().n_queries < 100 and "stopped early" in panel.code


def upload(panel, name, text):
    content = text.encode() if isinstance(text, str) else text
    item = {"name": name, "type": "text/csv", "size": len(content), "content": memoryview(content)}
    panel.source.table.value = "your file"
    panel.source.upload.value = [item | {"last_modified": pd.Timestamp(0, tz="UTC").to_pydatetime()}]


def test_an_upload_is_kept_named_in_the_code_and_replaces_nothing():
    panel, table = (
        small_copy_panel(),
        pd.DataFrame({"a": np.arange(60) / 2, "it's <b>": ["x", "y", "y"] * 20}),
    )
    upload(panel, "../t.csv", "a,b\n1,2\n3,4\n")
    upload(panel, "t.csv", table.to_csv(index=False))
    assert (
        Path("uploads/t.csv").read_text() == "a,b\n1,2\n3,4\n"
        and panel.source.path.value == "uploads/t-2.csv"
    )
    panel.sampler.value, panel.original.value, panel.into.value = "normal", "tree", "knn"
    assert panel.run().wait().to_frame().equals(rerun(panel)["copy"].to_frame())
    assert "<b>" not in panel._code.value


def test_errors_are_told_in_the_panel():
    panel = small_copy_panel()
    panel.n_queries.value = -5
    with pytest.raises(ck.CopykitError, match="whole number"):
        panel.run().wait()
    assert "“Queries” must be a whole number" in panel._message.value and panel.result is None
    upload(panel, "empty.csv", " ")
    assert "it is empty" in panel._message.value


@pytest.mark.parametrize("mode", ["relabel a table", "generate data"])
@pytest.mark.slow
def test_any_point_of_the_front_can_be_picked_and_made_again(mode):
    panel = ck.widgets.EvolvePanel()
    panel.mode.value, panel.effort.value, panel.n_samples.value = mode, 0.1, 100
    found = panel.run().wait()
    assert panel.point.value == found.point
    picked = panel.pick(len(found.front) - 1).wait()
    again = rerun(panel)["found"]
    assert picked.point == len(found.front) - 1 and again.gap == picked.gap and again.y.equals(picked.y)
    if mode == "relabel a table":
        panel.write_report().wait()
        assert pd.read_csv("out/relabel_dataset.csv")["label"].tolist() == picked.y.tolist()
        assert "With the original labels" in page_of(panel) and "The labels are its column" in page_of(panel)
    else:
        panel.explain().wait()
        assert "lda loses to knn on" in panel._reason.value


def test_the_explorer_follows_its_sliders():
    panel = ck.widgets.ProblemExplorer()
    before = bytes(panel._canvas.value)
    panel.n_classes.value, panel.n_features.value = 7, 10
    X, y = panel.result
    assert X.shape[1] == 10 and y.nunique() == 7 and bytes(panel._canvas.value) != before
    assert rerun(panel)["X"].equals(X)


def test_a_report_can_be_cancelled():
    panel = ck.widgets.ProblemExplorer().write_report()
    panel.cancel()
    panel.wait(60)
    assert panel.report is None and not list(Path().glob("out/*"))


def test_a_users_endpoint_is_copied_and_saved_and_each_run_asks_it_anew():
    X = ck.FeatureSpace(2).sample(100, random_state=0)
    panel = small_copy_panel()
    upload(panel, "t.csv", X.to_csv(index=False))
    with serving(half_plane) as server:
        panel.source.target.value, panel.original.value = "(none)", "your own model"
        panel.own.model.value, panel.sampler.value = server.url, "normal"
        copy = panel.run().wait()
        panel.into.value = "linear"
        panel.run().wait()
        assert sum(map(len, server.answered)) == 2 * (100 + 50) and len(panel.runs) == 2
        assert rerun(panel)["copy"].to_frame().equals(copy.to_frame())
    panel.save().wait()
    assert (
        ck.load(panel.saved).to_frame().equals(panel.result.to_frame()) and "copy.onnx" in panel._file.value
    )


def test_the_map_shows_any_dataset_and_its_code_gives_the_same_advice():
    panel = ck.widgets.MapPanel()
    panel.dataset.value = "iris"
    assert (panel.chosen.rows, panel.chosen.classes) == (150, 3)
    panel.place().wait()
    assert panel.chosen.rows == 306 and rerun(panel)["advice"].classifier in panel._summary.value
    panel.dataset.value = "iris"
    assert "recommends" not in panel._summary.value


@pytest.mark.slow
def test_the_maps_report_has_what_is_on_the_map_and_no_more():
    panel = ck.widgets.MapPanel()
    panel.write_report().wait()
    assert "The map recommends" not in page_of(panel) and "No datasets were evolved" in page_of(panel)
    panel.n_datasets.value = 12
    panel.evolve()
    while not panel._status.value.startswith("Evolving") or not panel._bar.value:
        time.sleep(0.05)
    panel.cancel()
    cohort = panel.wait()
    assert 0 < len(cohort.found) < 12 and panel.place().wait() is cohort
    panel.write_report().wait()
    assert (
        panel.report.html == Path("out/instance_space-2/instance_space.html")
        and Path("out/instance_space.html").exists()
    )
    assert len(pd.read_csv("out/instance_space-2/instance_space_cohort.csv")) == len(cohort.found)
    assert "The map recommends" in page_of(panel) and "The run was stopped" in page_of(panel)
    [rings] = [
        each for each in ck.plots.plot_cohort(cohort).axes[0].collections if "before" in each.get_label()
    ]
    assert len(rings.get_offsets()) == cohort.to_frame().query("kind == 'relabelled'")["source"].nunique()


def loans(n=400):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"income": rng.integers(10, 90, n), "female": rng.integers(0, 2, n)})
    return table.assign(loan=np.where(table["income"] > 40, "yes", "no"), branch=rng.integers(0, 3, n))


def pickled(table, refuses_women):
    labels = table["loan"].mask(refuses_women & (table["female"] == 1), "no")
    joblib.dump(DecisionTreeClassifier().fit(table[["income", "female"]], labels), file := io.BytesIO())
    return file.getvalue()


@pytest.mark.slow
def test_an_auditor_uploads_a_table_and_models_and_gets_reports_of_the_screen():
    panel, table = small_copy_panel(), loans()
    upload(panel, "loans.csv", table.assign(loan=table["loan"].mask(table.index < 3)).to_csv(index=False))
    panel.source.target.value, panel.source.reading.value = "loan", "sep=,"
    upload(panel, "old.joblib", pickled(table, True))
    assert (panel.source.target.value, panel.source.path.value) == ("loan", "uploads/loans.csv")
    for control in (panel.own.allow_pickle, panel.source.drop_unlabelled):
        with pytest.raises(ck.InputError):
            panel.run().wait()
        assert f"ick “{control.description}”" in html.unescape(panel._message.value)
        control.value = True
    panel.sampler.value, panel.into.value = "uniform", "linear"
    panel.group.value, panel.favorable.value, panel.budget.value = ["female"], "yes", "600"
    copy = panel.run().wait()
    assert panel.diagnose().wait() is copy and panel.diagnosis.score is panel.runs[-1].score
    verdicts = panel.diagnosis.findings.set_index(["topic", "subject"])["verdict"]
    assert verdicts["disparity", "female"] == "found"

    Path("new.joblib").write_bytes(pickled(table, False))
    panel.other.take("new.joblib")
    panel.other.allow_pickle.value = True
    panel.compare().wait()
    low, high = panel.change.interval
    assert low - 1e-9 <= table[3:].eval("female == 1 and income > 40").mean() <= high + 1e-9

    panel.write_report().wait()
    assert "Old model: old.joblib. New model: new.joblib." in page_of(panel)
    page = Path("out/audit.html").read_text(encoding="utf-8")
    assert (
        "Model: old.joblib. Data: loans.csv. It has 397 rows and 4 columns. The labels are its column “loan”."
        in page
    )
    assert (
        panel.runs[-1].score.summary()[0] in page
        and panel.runs[-1].score.summary()[0] in panel._findings.text.value
    )
    assert ck.load("out/audit_copy.copykit").to_frame().equals(copy.to_frame())

    Path("uploads/old.joblib").write_bytes(pickled(table, False))
    panel.run().wait()
    assert (
        panel.diagnosis is None
        and panel.change is None
        and len(panel.runs) == 1
        and "cleared" in panel._note.value
    )


def test_a_stopped_run_is_marked_and_its_diagnosis_spends_twice_what_it_really_asked():
    def stopping(rows):
        if len(spy.rows) > 150 and panel.result is None:
            panel.cancel()
        return half_plane(rows)

    panel = ck.widgets.CopyPanel(spy := Spy(stopping), ck.FeatureSpace(2))
    panel.n_queries.value = 2_000
    copy, asked = panel.run().wait(), len(spy.rows)
    panel.diagnose().wait()
    assert "stopped" in panel.runs[0].name and len(spy.rows) - asked <= 2 * copy.n_queries < 2_000


def test_the_seed_does_not_change_the_problem_and_an_error_hides_the_old_result():
    panel = small_copy_panel()
    panel.sampler.value, panel.into.value = "normal", "knn"
    for panel.seed.value in (0, 1):
        panel.run().wait()
    assert len(panel.runs) == 2 and panel.runs[0].score.rows.equals(panel.runs[1].score.rows)
    panel.seed.value = -1
    with pytest.raises(ck.InputError):
        panel.run().wait()
    assert "“Seed” must be" in panel._message.value and panel._results.layout.display == "none"
    panel._reopen.click()
    assert panel._results.layout.display is None and not panel._message.value and len(panel.runs) == 2


@pytest.mark.slow
def test_a_suite_is_evolved_browsed_and_reported():
    panel = ck.widgets.EvolvePanel()
    panel.mode.value, panel.against.value, panel.effort.value = "evolve a suite", "nb", 0.02
    panel.n_samples.value, panel.n_datasets.value = 100, 2
    panel.run().cancel()
    assert panel.wait().cancelled
    suite = panel.resume().wait()
    panel.pick(1).wait()
    assert len(suite) == 2 and html.escape(suite.reasons[1].summary()[0]) in panel._reason.value
    panel.write_report().wait()
    assert ck.load("out/suite_manifest.json").to_frame().equals(suite.to_frame())
