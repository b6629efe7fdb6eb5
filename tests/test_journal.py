import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier

import copykit as ck
from tests.conftest import Spy, half_plane, three_way
from tests.servers import serving

SPACE = ck.FeatureSpace(2)
QUICK = {"into": "linear", "sampler": "normal", "n_queries": 400}
SPOT_CHECKS = 32


def failing(function, at, error=ConnectionError):
    def model(rows):
        if len(spy.batches) + 1 == at and not failed:
            failed.append(True)
            raise error
        return spy(rows)

    spy, failed = Spy(function), []
    return model, spy


def child(url, journal, sampler):
    call = f"ck.copy_classifier(box, ck.FeatureSpace(2), sampler={sampler!r}, n_queries=400)"
    script = (
        f"import copykit as ck; box = ck.BlackBox({url!r}, journal={str(journal)!r}, batch_size=40); {call}"
    )
    return subprocess.Popen([sys.executable, "-c", script])


@pytest.mark.parametrize(("sampler", "at"), [("normal", 1), ("normal", 2), ("normal", 11), ("adaptive", 6)])
def test_after_kill_9_the_same_call_ends_with_the_copy_of_an_unbroken_run(sampler, at, tmp_path):
    with serving(half_plane, {at: lambda handler: process.kill()}) as server:
        process = child(server.url, tmp_path / "j", sampler)
        assert process.wait() != 0
        box = ck.BlackBox(server.url, budget=400, journal=tmp_path / "j", batch_size=40)
        copy = ck.copy_classifier(box, SPACE, sampler=sampler, n_queries=400)
    assert sum(map(len, server.answered)) == 400 + box.counts["spot checks"] <= 400 + SPOT_CHECKS
    whole = ck.BlackBox(half_plane, batch_size=40)
    unbroken = ck.copy_classifier(whole, SPACE, sampler=sampler, n_queries=400, random_state=copy.seed)
    rows = SPACE.sample(5_000, random_state=1)
    assert (
        copy.to_frame().equals(unbroken.to_frame()) and (copy.predict(rows) == unbroken.predict(rows)).all()
    )


@pytest.mark.parametrize("error", [ConnectionError, KeyboardInterrupt])
@pytest.mark.parametrize("journal", [True, False])
def test_after_an_exception_or_ctrl_c_the_same_call_carries_on_within_the_budget(
    error, journal, mixed_space, tmp_path
):
    model, spy = failing(three_way, 5, error)
    box = ck.BlackBox(model, 400, tmp_path / "j" if journal else None, batch_size=50)
    with pytest.raises((ck.CopykitError, KeyboardInterrupt)) as failure:
        ck.copy_classifier(box, mixed_space, **QUICK)
    box = ck.BlackBox(model, 300, tmp_path / "j", batch_size=50) if journal else box
    copy = ck.copy_classifier(box, mixed_space, **QUICK)
    assert box.n_replayed == pytest.approx(150 * journal, abs=10 * journal)  # a few draws repeat
    assert copy.seed == failure.value.seed and copy.n_queries == 400
    assert len(spy.rows) == 400 + box.counts["spot checks"]


def test_a_retry_of_copy_until_keeps_its_plan():
    model, spy = failing(half_plane, 4)
    box, settings = ck.BlackBox(model, 2_000), {"max_error": 0.01, "into": "knn", "sampler": "normal"}
    with pytest.raises(ck.CopykitError):
        ck.copy_until(box, SPACE, **settings)
    copy = ck.copy_until(box, SPACE, **settings)
    unbroken = ck.copy_until(ck.BlackBox(half_plane, 2_000), SPACE, **settings, random_state=copy.seed)
    assert copy.curve.to_frame().equals(unbroken.curve.to_frame()) and not spy.rows.duplicated().any()


@pytest.mark.parametrize("sampler", ["normal", "adaptive"])
def test_a_retrained_model_is_found_out_and_the_journal_is_unharmed(sampler, tmp_path):
    X, y = ck.load_dataset("breast_cancer")
    old, new = (RandomForestClassifier(30, random_state=seed).fit(X, y) for seed in range(2))
    space, settings = ck.FeatureSpace.from_data(X), QUICK | {"sampler": sampler}
    assert np.mean(old.predict(X) == new.predict(X)) > 0.99
    ck.samplers.query(ck.BlackBox(old, journal=tmp_path / "j"), space, sampler=sampler, n_queries=400)
    with pytest.raises(ck.CopykitError, match="retrained"):
        ck.copy_classifier(ck.BlackBox(new, journal=tmp_path / "j"), space, **settings)
    box = ck.BlackBox(old, journal=tmp_path / "j")
    assert ck.copy_classifier(box, space, **settings).box.counts == {"spot checks": SPOT_CHECKS}


def test_another_space_or_model_file_is_refused(tmp_path):
    copy = ck.copy_classifier(half_plane, SPACE, **QUICK)
    copy.save(tmp_path / "m")
    ck.copy_classifier(ck.BlackBox(tmp_path / "m", journal=tmp_path / "j"), SPACE, **QUICK)
    with pytest.raises(ck.CopykitError, match="another space"):
        ck.copy_classifier(
            ck.BlackBox(tmp_path / "m", journal=tmp_path / "j"), SPACE.edit("x0", low=-1), **QUICK
        )
    copy.refit("knn").save(tmp_path / "m")
    with pytest.raises(ck.CopykitError, match="another model file"):
        ck.copy_classifier(ck.BlackBox(tmp_path / "m", journal=tmp_path / "j"), SPACE, **QUICK)


def test_real_rows_are_checked_too_but_never_stored(tmp_path):
    rows = SPACE.sample(100, random_state=0)
    ck.BlackBox(half_plane, journal=tmp_path / "j").predict(rows)
    assert rows["x0"].to_numpy()[0].tobytes() not in (tmp_path / "j").read_bytes()
    with pytest.raises(ck.CopykitError, match="another model"):
        ck.BlackBox(lambda rows: 1 - half_plane(rows), journal=tmp_path / "j").predict(rows)


def noisy(share, seed=0):
    rng = np.random.default_rng(seed)
    return lambda rows: half_plane(rows) ^ (rng.random(len(rows)) < share)


def test_a_random_model_can_resume_and_says_so(tmp_path):
    ck.copy_classifier(ck.BlackBox(noisy(0.15), journal=tmp_path / "j"), SPACE, **QUICK, random_state=0)
    with pytest.warns(ck.CopykitWarning, match="differs from itself"):
        ck.copy_classifier(
            ck.BlackBox(noisy(0.15, 1), journal=tmp_path / "j"), SPACE, **QUICK, random_state=0
        )


@pytest.mark.slow
def test_the_report_says_what_random_answers_do_to_the_best_fidelity(tmp_path):
    given = {"model": noisy(0.15), "space": SPACE, "budget": 1_600, "sampler": "normal"}
    page = ck.run_report("audit", given, output=tmp_path).html.read_text(encoding="utf-8")
    low, high = map(float, page.split("would show an error of ")[1].split("% (")[0].split("% to "))
    assert "best reachable fidelity" in page and low < 15 < high


@pytest.mark.skipif(sys.platform == "win32", reason="limits the size of files")
def test_a_full_disk_stops_the_run_and_loses_nothing(tmp_path):
    import resource

    spy, limits = Spy(half_plane), resource.getrlimit(resource.RLIMIT_FSIZE)
    box, path = ck.BlackBox(spy, journal=tmp_path / "j", batch_size=200), tmp_path / "copy"
    before = ck.copy_classifier(half_plane, SPACE, **QUICK).save(path).read_bytes()
    large = ck.copy_classifier(half_plane, SPACE, **QUICK | {"n_queries": 9_000})
    resource.setrlimit(resource.RLIMIT_FSIZE, (60_000, limits[1]))
    try:
        with pytest.raises(ck.CopykitError, match="disk may be full"):
            ck.copy_classifier(box, SPACE, **QUICK | {"n_queries": 5_000})
        with pytest.raises(ck.CopykitError, match="Cannot write"):
            large.save(path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    ck.copy_classifier(box, SPACE, **QUICK | {"n_queries": 5_000})
    again = ck.copy_classifier(
        ck.BlackBox(spy, journal=tmp_path / "j", batch_size=200), SPACE, **QUICK | {"n_queries": 5_000}
    )
    assert again.box.n_replayed == 5_000 and len(spy.rows) == 5_000 + SPOT_CHECKS
    assert path.read_bytes() == before and sorted(each.name for each in tmp_path.iterdir()) == ["copy", "j"]


def test_a_second_process_is_refused_while_the_first_runs(tmp_path):
    refusals = []

    def meanwhile(handler):
        with pytest.raises(ck.CopykitError) as refusal:
            ck.copy_classifier(ck.BlackBox(half_plane, journal=tmp_path / "j"), SPACE, **QUICK)
        refusals.append(str(refusal.value))
        handler.reply(500)

    with serving(half_plane, {3: meanwhile}) as server:
        assert child(server.url, tmp_path / "j", "normal").wait() == 0
    assert "another run is using it" in refusals[0]
    box = ck.BlackBox(half_plane, journal=tmp_path / "j", batch_size=40)
    assert ck.copy_classifier(box, SPACE, **QUICK).box.n_replayed == 400


def test_a_file_that_is_no_journal_is_left_as_it_is(tmp_path):
    (tmp_path / "t.csv").write_text("a,b\n1,2\n" * 100)
    with closing(sqlite3.connect(tmp_path / "t.db")) as database:
        database.execute("CREATE TABLE mine (a)")
    for path in (tmp_path / "t.csv", tmp_path / "t.db"):
        before = path.read_bytes()
        with pytest.raises(ck.CopykitError, match="Name another"):
            ck.BlackBox(half_plane, journal=path).predict([[1.0, 2.0]])
        assert path.read_bytes() == before


@pytest.mark.parametrize("journal", [True, False])
def test_results_say_how_many_answers_were_replayed_and_from_when(journal, tmp_path):
    def make():
        return ck.BlackBox(half_plane, journal=tmp_path / "j" if journal else None)

    box, start = make(), time.time()
    first = ck.diagnose(box, SPACE, budget=300, sampler="normal", random_state=0)
    again = ck.diagnose(make() if journal else box, SPACE, budget=300, sampler="normal", random_state=0)
    assert "replayed" not in repr(first) + repr(first.copy) + repr(first.score)
    assert f"{sum(first.spent.values())} of the answers were replayed" in repr(again)
    assert start <= again.replayed.oldest / 1e6 <= time.time()
    for result in (again.copy, ck.load(again.copy.save(tmp_path / "c"))):
        assert f"{again.copy.n_queries} of the answers were replayed" in repr(result)


@pytest.mark.parametrize("cut", [1, 700, 4_096, 9_000, 20_000])
def test_a_journal_that_was_cut_short_names_the_cause(cut, tmp_path):
    ck.copy_classifier(
        ck.BlackBox(half_plane, journal=(path := tmp_path / "j"), batch_size=40), SPACE, **QUICK
    )
    path.write_bytes(content := path.read_bytes()[:-cut])
    with pytest.raises(ck.CopykitError, match="damaged, perhaps cut short"):
        ck.copy_classifier(ck.BlackBox(half_plane, journal=path), SPACE, **QUICK)
    assert path.read_bytes() == content
