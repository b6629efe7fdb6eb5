"""It runs on old libraries, read-only disks and narrow terminals, and leaves the process as it was."""

import re
import subprocess
import sys
import threading
import warnings
from pathlib import Path

import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import RidgeClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_info

import copykit as ck
from copykit._core import sklearn_private as private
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
        half_plane,
        ck.FeatureSpace({"x0": range(-5, 5), "x1": (-5, 5)}),
        into="tree",
        sampler="grid",
        random_state=0,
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


def test_scikit_learns_private_attributes_still_mean_what_copykit_takes_them_to():
    X = np.random.default_rng(0).normal(size=(200, 2))
    y = (X[:, 0] > 0.5).astype(int)
    boosting = HistGradientBoostingClassifier(max_iter=1, max_depth=1).fit(X, y)
    [(_, nodes)] = private.boosted_trees(boosting)  # _predictors
    left = X[:, nodes["feature_idx"][0]] <= nodes["num_threshold"][0]
    leaves = np.where(left, nodes["left"][0], nodes["right"][0])
    scores = nodes["value"][leaves] + private.boosting_intercepts(boosting).item()  # _baseline_prediction
    assert nodes["is_leaf"].tolist() == [0, 1, 1] and np.allclose(scores, boosting.decision_function(X))
    rows, codes = private.neighbours(KNeighborsClassifier().fit(X, y))  # _fit_X and _y
    assert np.array_equal(rows, X) and np.array_equal(codes, y)
    assert private.kernel_gamma(SVC().fit(X, y)) == pytest.approx(1 / (2 * X.var()))  # _gamma
    assert isinstance(RidgeClassifier(), private.LinearClassifier)  # linear_model._base
    tree = DecisionTreeClassifier().fit(X, y)
    flipped = private.with_tree_state(
        tree, values=1 - private.tree_state(tree)["values"]
    )  # tree_'s pickled state
    assert (flipped.predict(X) != y).all() and (tree.predict(X) == y).all()
