import email.utils
import json
import threading
import time
import traceback
from itertools import pairwise
from zipfile import ZipFile, is_zipfile

import numpy as np
import pandas as pd
import pytest

import copykit as ck
from tests.conftest import half_plane, three_way
from tests.servers import serving

ROWS = ck.FeatureSpace(2).sample(100, random_state=0)
LABELS = half_plane(ROWS).tolist()
TOKEN = "s3cr3t/+token-0123456789"


def ask(server, **options):
    return ck.BlackBox(ck.Endpoint(server.url, **options)).predict(ROWS).tolist()


def status(code, body="", **headers):
    return lambda handler: handler.reply(code, body, {k.replace("_", "-"): v for k, v in headers.items()})


def drip(handler):
    handler.reply(200, "[", length=1_000)
    for _ in range(40):
        time.sleep(0.05)
        handler.wfile.write(b" ")


@pytest.fixture
def token(monkeypatch):
    monkeypatch.setenv("MODEL_TOKEN", TOKEN + "\n")
    return {"token_env": "MODEL_TOKEN"}


def test_every_kind_of_cell_arrives_exactly(mixed):
    with serving(three_way) as server:
        assert ck.BlackBox(server.url).predict(mixed).tolist() == three_way(mixed).tolist()
    assert sorted(pd.concat(server.answered)["income"].dropna()) == sorted(mixed["income"].dropna())


def test_batches_concurrency_and_rate_are_bounded():
    with serving(half_plane, delay=0.05) as server:
        assert ask(server, batch_size=5, concurrency=3) == LABELS
        assert server.busiest == 3 and max(map(len, server.answered)) == 5
        start = time.monotonic()
        assert ask(server, batch_size=20, rate=10) == LABELS
        assert server.requests[-1]["time"] - start >= 0.4


@pytest.mark.parametrize(
    "fault",
    [
        status(429),
        status(500),
        status(503, Retry_After="soon"),
        lambda handler: time.sleep(1.5),
        drip,
        lambda handler: handler.reply(200, '{"predictions": [1', length=500),
        status(200, '{"predictions": [1, 0'),
        lambda handler: setattr(handler, "close_connection", True),
    ],
    ids=["429", "500", "503", "time-out", "drip", "truncated", "cut JSON", "hung up"],
)
def test_a_passing_fault_is_retried(fault):
    with serving(half_plane, {2: fault}) as server:
        assert ask(server, timeout=1) == LABELS and len(server.requests) == 3


@pytest.mark.parametrize("dated", [False, True])
def test_retry_after_is_honoured(dated):
    wait = email.utils.formatdate(time.time() + 2.5, usegmt=True) if dated else 1
    with serving(half_plane, {1: status(429, Retry_After=wait)}) as server:
        assert ask(server) == LABELS
    assert server.requests[1]["time"] - server.requests[0]["time"] >= 1


def test_retries_back_off_and_end():
    with serving(half_plane, {"all": status(500, "out of order")}) as server:  # noqa: SIM117
        with pytest.raises(ck.CopykitError, match=r"failed 3 times.*500: out of order"):
            ask(server, retries=2)
    gaps = [b["time"] - a["time"] for a, b in pairwise(server.requests)]
    assert gaps[0] >= 0.25 and gaps[1] >= 0.5


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (status(400, "unknown column"), "400: unknown column"),
        (status(401), "token_env"),
        (status(404), "404"),
        (status(429, Retry_After=3_600), "pause of 3,600 s"),
        (status(200, {"predictions": [1]}), "length must match"),
        (status(200, {"result": []}), "unexpected shape"),
        (status(200, "<html>Log in</html>"), "no JSON"),
        (status(200, " " * 21_000_000), "limit"),
    ],
    ids=["400", "401", "404", "long pause", "wrong length", "wrong shape", "page", "huge"],
)
def test_a_lasting_fault_is_not_retried_and_earlier_answers_are_kept(fault, cause):
    with serving(half_plane, {2: fault}) as server:
        box = ck.BlackBox(server.url)
        with pytest.raises(ck.CopykitError, match=cause):
            box.predict(ROWS)
        assert len(server.requests) == 2
        assert box.predict(ROWS).tolist() == LABELS and sum(map(len, server.answered)) == 100


def test_answers_that_are_under_way_when_another_fails_are_kept():
    with serving(half_plane, {3: status(400)}, delay=0.05) as server:
        box = ck.BlackBox(ck.Endpoint(server.url, batch_size=10))
        with pytest.raises(ck.CopykitError):
            box.predict(ROWS)
        assert box.predict(ROWS).tolist() == LABELS and sum(map(len, server.answered)) == 100


def test_cancelling_ends_a_wait():
    progress = ck.Progress()

    def pause(handler):
        handler.reply(429, headers={"Retry-After": 280})
        threading.Timer(0.1, progress.cancel).start()

    with serving(half_plane, {3: pause}) as server:
        endpoint = ck.Endpoint(server.url, batch_size=32, concurrency=1)
        found = ck.copy_classifier(endpoint, ck.FeatureSpace(2), sampler="normal", progress=progress)
    assert found.n_queries == 64


def test_a_json_shape_of_ones_own():
    with serving(lambda body: {"out": [row["x0"] + row["x1"] > 0 for row in body["in"]]}) as server:
        shape = {"encode": lambda rows: {"in": rows.to_dict("records")}, "decode": lambda reply: reply["out"]}
        assert ask(server, **shape) == LABELS


@pytest.mark.parametrize(
    ("declared", "sent"),
    [
        (None, [("input-0", [32, 2], "FP64")]),
        ([{"name": "in", "datatype": "FP32", "shape": [-1, 2]}], [("in", [32, 2], "FP32")]),
        (
            [{"name": name, "datatype": "FP64", "shape": [-1]} for name in ("x1", "x0")],
            [("x1", [32], "FP64"), ("x0", [32], "FP64")],
        ),
    ],
)
def test_open_inference_requests_follow_the_metadata(declared, sent):
    def model(body):
        total = sum(np.reshape(each["data"], (each["shape"][0], -1)).sum(axis=1) for each in body["inputs"])
        return {"outputs": [{"name": "y", "shape": [len(total), 1], "data": (total > 0)[:, None].tolist()}]}

    with serving(model, metadata=declared and {"inputs": declared}) as server:
        assert ck.BlackBox(f"{server.root}/v2/models/m").predict(ROWS).tolist() == LABELS
    assert server.requests[0]["path"] == "/v2/models/m/infer"
    assert [(x["name"], x["shape"], x["datatype"]) for x in server.requests[0]["body"]["inputs"]] == sent


@pytest.mark.parametrize("header", ["Authorization", "X-Api-Key"])
def test_a_redirect_is_followed_on_the_same_host_only(token, header):
    with serving(half_plane) as other:
        faults = {1: status(307, Location="/moved"), 3: status(307, Location=other.url)}
        with serving(half_plane, faults) as server, pytest.raises(ck.CopykitError, match="redirects to"):
            ask(server, **token, token_header=header)
    assert not other.requests and server.requests[1]["path"] == "/moved"
    assert server.requests[1]["headers"][header] == "Bearer " * (header == "Authorization") + TOKEN


@pytest.mark.parametrize("code", [200, 401, 500])
@pytest.mark.parametrize("query", ["", "?key={token}"])
def test_an_echoed_token_is_in_no_error(token, code, query):
    def echo(handler):
        handler.reply(code, json.dumps([handler.path, handler.headers["Authorization"]]).replace("/", "\\/"))

    def move(handler):
        handler.reply(307, headers={"Location": handler.path.replace("invocations", "moved")})

    with serving(half_plane, {1: move, "all": echo}) as server, pytest.raises(ck.CopykitError) as failure:
        ck.BlackBox(ck.Endpoint(server.url + query, retries=0, **token)).predict(ROWS)
    assert "0123456789" in str(server.requests[0]["path"]) + str(server.requests[0]["headers"])
    assert "0123456789" not in "".join(traceback.format_exception(failure.value))


@pytest.mark.parametrize(
    "given",
    [
        {"url": "http://me:hunter2@127.0.0.1/invocations"},
        {"url": "http://127.0.0.1/invocations?api_key=hunter2"},
        {"url": "http://127.0.0.1/invocations", "token_env": "hunter2"},
    ],
)
def test_a_secret_in_the_wrong_place_is_refused_and_not_repeated(given):
    with pytest.raises(ck.CopykitError, match="environment variable") as refusal:
        ck.Endpoint(**given)
    assert "hunter2" not in str(refusal.value)


def contents(path):
    if not is_zipfile(path):
        return path.read_bytes()
    with ZipFile(path) as archive:
        return b"".join(map(archive.read, archive.namelist()))


def test_a_report_on_an_endpoint_resumes_from_its_journal_and_holds_no_token(token, tmp_path):
    X = ck.FeatureSpace(2).sample(200, random_state=1).assign(ref=[f"R{k}" for k in range(200)])
    X.to_excel(tmp_path / "t.xlsx", index=False)
    given = {"data": tmp_path / "t.xlsx", "budget": 400, "seed": None, "onnx": True, **token}
    with serving(half_plane, {6: status(403, TOKEN)}) as server:
        with pytest.raises(ck.CopykitError, match=r"403: \*\*\*"):
            ck.run_report("audit", given | {"model": server.url}, output=tmp_path / "out")
        report = ck.run_report("audit", given | {"model": server.url}, output=tmp_path / "out")
    assert sum(map(len, server.answered)) <= 400 + 32
    page = report.html.read_text(encoding="utf-8")
    assert "replayed from the journal" in page and "identifier" in page
    for path in (tmp_path / "out").iterdir():
        assert TOKEN.encode() not in contents(path)
        assert not any(value.tobytes() in contents(path) for value in X["x0"][X["x0"].abs() < 1].to_numpy())
    for name in ("audit_copy.copykit", "audit_copy.onnx"):
        assert np.mean(ck.BlackBox(tmp_path / "out" / name).predict(X) == half_plane(X)) > 0.95
