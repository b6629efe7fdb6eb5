"""Real model servers on loopback. `make test-slow` installs each in an environment of its own."""

import json
import os
import signal
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pandas as pd
import pytest
import requests
from catboost import CatBoostClassifier

import copykit as ck
from tests.test_models import check_booster

PEERS = Path(os.environ.get("PEERS", ".peers")).absolute()

#: Runs in the server's environment, with its scikit-learn. It leaves the rows and the model's own answers.
TRAIN = """
import numpy as np, pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
rng = np.random.default_rng(0)
X = pd.DataFrame({"loan size": rng.random(600), "age": rng.integers(18, 80, 600), "job": rng.choice(list("abc"), 600)})
y = np.where((X["loan size"] > 0.4) & (X["job"] != "b") | (X["age"] > 70), "yes", "no")
X.loc[::9, "loan size"] = np.nan
encode = make_column_transformer((OneHotEncoder(), ["job"]), remainder="passthrough")
frame = make_pipeline(encode, HistGradientBoostingClassifier(max_iter=20)).fit(X, y)
matrix = HistGradientBoostingClassifier(max_iter=20).fit(X.iloc[:, :2].to_numpy(), y == "yes")
X.assign(frame=frame.predict(X), matrix=matrix.predict(X.iloc[:, :2].to_numpy())).to_csv("rows.csv", index=False)
"""


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def started(name, folder, saving, command, ready):
    programs = PEERS / name / "bin"
    environment = os.environ | {
        "PATH": f"{programs}{os.pathsep}{os.environ['PATH']}",
        "MLFLOW_DISABLE_TELEMETRY": "true",
    }
    subprocess.run([programs / "python", "-c", TRAIN + saving], cwd=folder, env=environment, check=True)
    process = subprocess.Popen(command, cwd=folder, env=environment, start_new_session=True)
    try:
        for _ in range(240):
            with suppress(requests.ConnectionError):
                if process.poll() is not None or requests.get(ready, timeout=5).ok:
                    break
            time.sleep(0.5)
        rows = pd.read_csv(folder / "rows.csv")
        yield rows, rows.pop("frame"), rows.pop("matrix")
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def check_audit(url, X, folder):
    X.to_csv(folder / "real.csv", index=False)
    ck.run_report("audit", {"model": url, "data": folder / "real.csv", "budget": 800}, output=folder / "out")
    assert pd.read_csv(folder / "out" / "audit_scores.csv")["fidelity_error"][0] < 0.06
    assert not (folder / "out" / "audit.journal").exists()


def check_panel(url, X, folder):
    panel = ck.widgets.CopyPanel()
    panel.source.table.value, panel.source.path.value = "your file", str(folder / "real.csv")
    panel.source.target.value, panel.n_queries.value = "(none)", 400
    panel.own.take(url)
    panel.run().wait()
    panel.group.value, panel.favorable.value = ["job"], "yes"
    panel.diagnose().wait()
    panel.write_report(folder / "panel").wait()
    page = panel.report.html.read_text(encoding="utf-8")
    assert panel.runs[0].score.fidelity_error < 0.06 and panel.runs[0].score.summary()[0] in page
    assert f"Model: {url}." in page and "Found. Unequal rates by job" in page


@pytest.mark.parametrize("signature", ["mlflow.models.infer_signature(X, y)", "None"])
def test_mlflows_scoring_server(signature, tmp_path):
    port = free_port()
    saving = (
        "import mlflow.sklearn; mlflow.sklearn.save_model("
        f"frame, 'model', signature={signature}, serialization_format='cloudpickle', pip_requirements=[])"
    )
    command = [
        "mlflow",
        "models",
        "serve",
        "-m",
        "model",
        "-h",
        "127.0.0.1",
        "-p",
        str(port),
        "--env-manager",
        "local",
    ]
    with started("mlflow", tmp_path, saving, command, f"http://127.0.0.1:{port}/ping") as (X, answers, _):
        url = f"http://127.0.0.1:{port}/invocations"
        assert ck.BlackBox(url).predict(X).tolist() == answers.tolist()
        with pytest.raises(ck.CopykitError, match=r"400.*(job|evaluating the model)"):
            ck.BlackBox(url).predict(X.drop(columns="job"))
        check_audit(url, X, tmp_path)
        check_panel(url, X, tmp_path)


def test_mlserver(tmp_path):
    ports = {f"{name}_port": free_port() for name in ("http", "grpc")}
    settings = {"host": "127.0.0.1", "parallel_workers": 0, "metrics_endpoint": None, "debug": False, **ports}
    (tmp_path / "settings.json").write_text(json.dumps(settings))
    declared = [{"name": "in", "datatype": "FP64", "shape": [-1, 2]}]
    for name, file, inputs in [
        ("frame", "frame", []),
        ("matrix", "matrix", []),
        ("declared", "matrix", declared),
    ]:
        model = {"name": name, "implementation": "mlserver_sklearn.SKLearnModel", "inputs": inputs}
        (tmp_path / name).mkdir()
        (tmp_path / name / "model-settings.json").write_text(
            json.dumps(model | {"parameters": {"uri": f"../{file}.joblib"}})
        )
    saving = "import joblib; joblib.dump(frame, 'frame.joblib'); joblib.dump(matrix, 'matrix.joblib')"
    root = f"http://127.0.0.1:{ports['http_port']}/v2/models"
    with started("mlserver", tmp_path, saving, ["mlserver", "start", "."], f"{root}/matrix/ready") as (
        X,
        frame,
        matrix,
    ):
        assert ck.BlackBox(f"{root}/frame/infer").predict(X).tolist() == frame.tolist()
        for name, rows in [
            ("matrix", X.iloc[:, :2]),
            ("matrix", X.iloc[:, :2].to_numpy()),
            ("declared", X.iloc[:, :2]),
        ]:
            assert ck.BlackBox(f"{root}/{name}/infer").predict(rows).tolist() == matrix.tolist()
        check_audit(f"{root}/frame/infer", X, tmp_path)


def test_catboost_works_as_original_copy_and_rival():
    options = {"iterations": 40, "verbose": 0, "allow_writing_files": False, "thread_count": 1}
    check_booster(CatBoostClassifier(**options), cat_features=["job"])


CODED_MODEL = """
import mlflow.pyfunc, mlflow.types as t

class Coded(mlflow.pyfunc.PythonModel):
    def predict(self, context, rows, params=None):
        return pd.DataFrame({"prediction": (rows["code"] == "10").astype(int), "confidence": rows["size"]})

inputs = t.Schema([t.ColSpec("string", "code", required=False), t.ColSpec("double", "size")])
signature = mlflow.models.ModelSignature(inputs)
mlflow.pyfunc.save_model("model", python_model=Coded(), signature=signature, pip_requirements=[])
"""


def test_mlflow_gets_whole_codes_beside_missing_ones_and_gives_a_label_beside_a_confidence(tmp_path):
    port = free_port()
    command = f"mlflow models serve -m model -h 127.0.0.1 -p {port} --env-manager local".split()
    rows = pd.DataFrame({"code": [10, None, 20, 10], "size": [1.0, 0.0, 1.0, 0.0]})
    with started("mlflow", tmp_path, CODED_MODEL, command, f"http://127.0.0.1:{port}/ping"):
        assert ck.BlackBox(f"http://127.0.0.1:{port}/invocations").predict(rows).tolist() == [1, 0, 0, 1]
