import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import copykit as ck
from tests.conftest import Spy, half_plane, three_way
from tests.servers import serving


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def rerun(panel, **names):
    exec(panel.code, names)
    return names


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
    item = {"name": name, "type": "text/csv", "size": len(text), "content": memoryview(text.encode())}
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
    assert "n_queries must be a whole number" in panel._message.value and panel.result is None
    upload(panel, "empty.csv", " ")
    assert "it is empty" in panel._message.value


@pytest.mark.parametrize("mode", ["relabel a table", "generate data"])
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
    assert panel.report is None and not list(Path("out").iterdir())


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
    assert "copy.copykit" in panel._file.value and "copy.onnx" in panel._file.value


def test_the_map_shows_any_dataset_and_its_code_gives_the_same_advice():
    panel = ck.widgets.MapPanel()
    panel.dataset.value = "iris"
    assert (panel.chosen.rows, panel.chosen.classes) == (150, 3)
    panel.place().wait()
    assert panel.chosen.rows == 306 and rerun(panel)["advice"].classifier in panel._summary.value
