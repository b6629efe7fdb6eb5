"""It runs on old libraries, read-only disks and narrow terminals, and leaves the process as it was."""

import re
import subprocess
import sys
import threading
import warnings
from pathlib import Path

import pytest
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_info

import copykit as ck
from copykit._core.threads import steady
from tests.conftest import half_plane

PACKAGE = Path(ck.__file__).parent


def test_no_statement_needs_a_recent_sqlite():
    recent = re.compile(r"RETURNING|ON CONFLICT|DROP COLUMN|STRICT")
    assert not [path for path in PACKAGE.rglob("*.py") if recent.search(path.read_text("utf-8"))]


def test_kernels_run_where_no_cache_folder_is_writable():
    program = """
import numba.core.caching, copykit as ck, numpy as np
numba.core.caching._CacheLocator.ensure_cache_path = lambda self: open("/", "w")
X = np.r_[0:10, 100:110].reshape(-1, 1)
print(ck.score_labelings(X, [X[:, 0] > 50], "knn").round(2))
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout == "[1.]\n" and "NUMBA_CACHE_DIR" in done.stderr


def test_rules_and_messages_fit_windows_1252():
    copy = ck.copy_classifier(
        half_plane, ck.FeatureSpace({"x0": range(-5, 5), "x1": (-5, 5)}), into="tree", sampler="grid"
    )
    assert b"x0 <= " in copy.rules().to_string().encode("cp1252")
    for path in PACKAGE.rglob("*.py"):
        path.read_text("utf-8").encode("cp1252")


def process_state():
    return list(warnings.filters), warnings.showwarning, [each["num_threads"] for each in threadpool_info()]


def test_jobs_that_overlap_mute_only_themselves_and_leave_the_process_as_it_was():
    entered, release = [threading.Event(), threading.Event()], [threading.Event(), threading.Event()]

    def job(k):
        with steady():
            warnings.warn("a job's own", ConvergenceWarning, stacklevel=1)
            entered[k].set()
            release[k].wait()

    with pytest.warns(ConvergenceWarning) as shown:
        before, threads = process_state(), [threading.Thread(target=job, args=[k]) for k in range(2)]
        for thread, event in zip(threads, entered, strict=True):
            thread.start()
            event.wait()
        warnings.warn("the user's own", ConvergenceWarning, stacklevel=1)
        for thread, event in zip(threads, release, strict=True):  # the first in is the first out
            event.set()
            thread.join()
        assert process_state() == before
    assert [str(each.message) for each in shown] == ["the user's own"]


def test_two_panels_at_once_leave_the_filters_as_they_were():
    panels = [ck.widgets.CopyPanel(), ck.widgets.CopyPanel()]
    ck.samplers.query(half_plane, ck.FeatureSpace(2), n_queries=60, random_state=0)  # imports may add filters
    before = list(warnings.filters)
    for panel, n_queries in zip(panels, [80, 120], strict=True):
        panel.n_queries.value, panel.original.value = n_queries, "forest"
        panel.run()
    for panel in panels:
        panel.wait()
    assert warnings.filters == before
