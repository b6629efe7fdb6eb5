import email.utils
import json
import re
import shutil
import threading
import time
import traceback
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import copykit as ck
from copykit.blackbox import LOST
from copykit.blackbox.tensors import as_tensor
from tests.conftest import contents, half_plane, three_way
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
        assert server.busiest <= 3 and max(map(len, server.answered)) == 5
        start = time.monotonic()
        assert ask(server, batch_size=20, rate=10) == LABELS
        assert server.requests[-1]["time"] - start >= 0.4


@pytest.mark.parametrize(
    "fault",
    [
        status(408),
        status(429),
        status(500),
        status(503, Retry_After="soon"),
        lambda handler: time.sleep(1.5),
        drip,
        lambda handler: handler.reply(200, '{"predictions": [1', length=500),
        status(200, '{"predictions": [1, 0'),
        lambda handler: setattr(handler, "close_connection", True),
    ],
    ids=["408", "429", "500", "503", "time-out", "drip", "truncated", "cut JSON", "hung up"],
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
        found = ck.copy_classifier(
            endpoint, ck.FeatureSpace(2), sampler="normal", progress=progress, random_state=0
        )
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


@pytest.mark.slow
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
    assert (
        re.search(r"\d+ of the answers were replayed.*The oldest is from 2\d{3}-", page)
        and "identifier" in page
    )
    assert not (tmp_path / "out" / "audit.journal").exists()
    for path in (tmp_path / "out").iterdir():
        assert TOKEN.encode() not in contents(path)
        assert not any(value.tobytes() in contents(path) for value in X["x0"][X["x0"].abs() < 1].to_numpy())
    for name in ("audit_copy.copykit", "audit_copy.onnx"):
        assert np.mean(ck.BlackBox(tmp_path / "out" / name).predict(X) == half_plane(X)) > 0.95


@pytest.mark.slow
def test_a_finished_audit_is_asked_anew_and_not_from_a_journal_of_version_1(tmp_path):
    X = ck.FeatureSpace(2).sample(400, random_state=1).assign(sex=["f", "m"] * 200)
    given = {"data": X, "group": "sex", "budget": 400, "sampler": "normal"}
    shutil.copy(Path(__file__).parent / "released" / "journal-1.sqlite", tmp_path / "audit.journal")
    (tmp_path / "audit.html").touch()
    with serving(half_plane) as server:
        ck.run_report("audit", given | {"model": ck.Endpoint(server.url)}, output=tmp_path)
        server.model, server.answered = lambda rows: half_plane(rows) * (rows["sex"] == "m"), []
        page = ck.run_report("audit", given | {"model": ck.Endpoint(server.url)}, output=tmp_path).html
    rates = pd.read_csv(tmp_path / "audit_group_outcomes.csv").set_index(["group", "answer"])["rate"]
    assert rates["f", 1] < 0.01 and "replayed" not in (text := page.read_text(encoding="utf-8"))
    assert f"sent the model {sum(map(len, server.answered))} queries" in text
    assert [path.name for path in tmp_path.glob("*.journal")] == ["audit-finished.journal"]


def hang_up(handler):
    handler.close_connection = True


def rows_received(server):
    return sum(len(each["body"]["dataframe_split"]["data"]) for each in server.requests)


def test_a_request_that_is_sent_again_is_counted_and_charged_unless_it_was_turned_away():
    with serving(half_plane, {2: hang_up, 3: status(429), 4: status(500)}) as server:
        box = ck.BlackBox(ck.Endpoint(server.url, batch_size=10, concurrency=1))
        assert box.predict(ROWS).tolist() == LABELS
    assert (box.n_resent, box.n_queries, rows_received(server)) == (30, 120, 130)


@pytest.mark.parametrize("at", [2, 6, 8])
def test_lost_requests_shorten_a_copy_and_never_pass_its_budget(at):
    with serving(half_plane, {at: hang_up}) as server:
        box = ck.BlackBox(ck.Endpoint(server.url, batch_size=25), budget=200)
        copy = ck.copy_classifier(
            box, ck.FeatureSpace(2), into="linear", sampler="normal", n_queries=200, random_state=0
        )
    assert rows_received(server) == box.n_queries == 200 and 175 <= copy.n_queries < 200


@pytest.mark.parametrize("at", [3, 12, 17])
def test_lost_requests_keep_within_the_total_of_a_diagnosis(at):
    with serving(half_plane, {at: hang_up}) as server:
        endpoint = ck.Endpoint(server.url, batch_size=25)
        found = ck.diagnose(endpoint, ck.FeatureSpace(2), budget=400, sampler="normal", random_state=0)
    assert rows_received(server) == sum(found.spent.values()) <= 400 and LOST in found.spent


@pytest.mark.slow
def test_an_audit_ends_within_its_total_whichever_request_is_lost():
    table = ROWS.assign(sex=["f", "m"] * 50)

    def audit(faults):
        with serving(half_plane, faults) as server:
            found = ck.audit(server.url, X=table, group="sex", budget=200, sampler="normal", random_state=0)
        assert rows_received(server) == sum(found.spent.values()) <= 200
        return found, len(server.requests)

    whole, n_requests = audit({})
    assert not whole.cautions
    for at in range(2, n_requests + 1):
        found, _ = audit({at: status(504, Retry_After="0")})
        assert found.boundaries is None or "got no answer" in found.cautions[-1]
        assert "changed none" not in str(found)


@pytest.mark.parametrize("at", [2, 3, 4])
def test_copy_until_keeps_its_budget_when_a_request_is_lost(at):
    with serving(half_plane, {at: status(504, Retry_After="0")}) as server:
        options = {"budget": 900, "sampler": "uniform", "into": "tree", "random_state": 0}
        copy = ck.copy_until(server.url, ck.FeatureSpace(2), max_error=0.02, **options)
    assert rows_received(server) == copy.box.n_queries <= 900 and LOST in copy.box.counts


def test_further_headers_are_sent_and_a_secret_one_is_masked():
    def echo(handler):
        handler.reply(400, handler.headers["X-Api-Key"])

    with serving(half_plane, {2: echo}) as server, pytest.raises(ck.CopykitError, match=r"400: \*\*\*"):
        ask(server, headers={"X-Tenant": "north", "X-Api-Key": TOKEN})
    assert server.requests[0]["headers"]["X-Tenant"] == "north"


def test_whole_codes_are_sent_without_a_decimal_beside_missing_ones():
    rows = pd.DataFrame({"code": [10, np.nan, 20], "x": [0.5, 1, 2]})
    with serving(lambda rows: [0] * len(rows)) as server:
        ck.BlackBox(server.url).predict(rows)
    assert (
        json.dumps(server.requests[0]["body"]["dataframe_split"]["data"])
        == "[[10, 0.5], [null, 1.0], [20, 2.0]]"
    )
    assert as_tensor(rows[["code"]], object).ravel().tolist() == ["10", None, "20"]


def matrix_of(body):
    return np.array(body["inputs"][0]["data"], dtype=float).reshape(body["inputs"][0]["shape"])


def outputs(**columns):
    kinds = {"f": "FP64", "i": "INT64", "U": "BYTES"}
    return {
        "outputs": [
            {
                "name": name,
                "shape": list(each.shape),
                "datatype": kinds[each.dtype.kind],
                "data": each.ravel().tolist(),
            }
            for name, each in columns.items()
        ]
    }


@pytest.mark.parametrize(
    ("reply", "options"),
    [
        (lambda p: outputs(**{"0": 1 - p, "1": p}), {"probabilities": True}),
        (lambda p: outputs(prob_1=p, prob_0=1 - p), {"probabilities": [0, 1]}),
        (lambda p: outputs(class_1=p, class_0=1 - p), {"probabilities": True}),
        (
            lambda p: outputs(result=p.round().astype(int), score=np.maximum(p, 1 - p)),
            {"probabilities": True},
        ),
        (lambda p: outputs(a=(1 - p).round(), b=p.round()), {"probabilities": [0, 1]}),
        (lambda p: outputs(confidence=np.maximum(p, 1 - p), label=p.round().astype(int)), {}),
        (lambda p: outputs(entropy=p * (1 - p), probabilities=np.c_[1 - p, p]), {"probabilities": True}),
        (
            lambda p: outputs(risky=(p < 0.9).astype(int), approved=p.round().astype(int)),
            {"output": "approved"},
        ),
    ],
)
def test_the_answer_is_picked_among_several_outputs(reply, options):
    with serving(lambda body: reply(expit(matrix_of(body).sum(axis=1)))) as server:
        assert ck.BlackBox(f"{server.root}/v2/models/m", **options).predict(ROWS).tolist() == LABELS


@pytest.mark.parametrize(
    ("reply", "options", "cause"),
    [
        (lambda p: outputs(**{"0": (1 - p).round(), "1": p.round()}), {}, "set probabilities to True"),
        (lambda p: outputs(a=p.round().astype(int), b=p.round().astype(int)), {}, "as output"),
        (lambda p: outputs(risk=p, certainty=p), {"probabilities": True}, "sum of 1"),
        (lambda p: outputs(approved=p.round(), n_rules=(9 * p).astype(int)), {}, "as output"),
        (lambda p: outputs(a=p), {"output": "b"}, "Unknown output"),
    ],
)
def test_outputs_that_leave_the_answer_open_are_refused(reply, options, cause):
    with serving(lambda body: reply(expit(matrix_of(body).sum(axis=1)))) as server:  # noqa: SIM117
        with pytest.raises(ck.CopykitError, match=cause):
            ck.BlackBox(f"{server.root}/v2/models/m", **options).predict(ROWS)


@pytest.mark.parametrize("probabilities", [False, True])
@pytest.mark.parametrize("names", [[0, 1], ["no", "yes"]])
def test_mlflow_rows_of_prediction_and_confidence(probabilities, names):
    def model(rows):
        return [{"confidence": 0.9, "prediction": names[label]} for label in half_plane(rows)]

    with serving(model) as server:
        answers = ck.BlackBox(server.url, probabilities=probabilities).predict(ROWS)
    assert answers.tolist() == [names[label] for label in LABELS]


def summed(body):
    return outputs(y=(np.nansum(matrix_of(body), axis=1) > 0).astype(int))


def test_a_server_that_refuses_null_is_sent_nan():
    rows = ROWS.mask(ROWS > 1)
    with serving(summed, {1: status(400, "null is no number")}) as server:
        assert (ck.BlackBox(f"{server.root}/v2/models/m").predict(rows) == (rows.sum(axis=1) > 0)).all()
    assert [None in each["body"]["inputs"][0]["data"] for each in server.requests] == [True, False, False]


@pytest.mark.parametrize(("first", "config", "sizes"), [(8, {}, {8}), (-1, {"max_batch_size": 16}, {16, 4})])
def test_a_servers_declared_width_and_batch_size_are_used(first, config, sizes):
    metadata = {"inputs": [{"name": "in", "datatype": "FP64", "shape": [first, 2]}]} | config
    with serving(summed, metadata=metadata) as server:
        box = ck.BlackBox(f"{server.root}/v2/models/m")
        assert (
            box.inputs_among(ROWS.assign(row_id=range(100))) == list(ROWS)
            and box.predict(ROWS).tolist() == LABELS
        )
        with pytest.raises(ck.CopykitError, match="takes 2 columns"):
            box.predict(ROWS.assign(more=0.5))
    assert {each["body"]["inputs"][0]["shape"][0] for each in server.requests} == sizes
