import os
import subprocess
import sys

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import copykit as ck
from copykit.portfolio import PairwiseSVM
from copykit.studies import conclusions
from copykit.studies.fingerprints import fingerprint

GRID = {
    "originals": "logistic",
    "families": ["tree", "linear"],
    "samplers": ["normal", "uniform"],
    "budgets": 100,
}


def figures(study):
    return study.to_frame().drop(columns="seconds")


class Counting(DecisionTreeClassifier):
    """Counts in the environment, where it changes no trial's fingerprint."""

    def fit(self, X, y):
        os.environ["FITS"] += "f"
        return super().fit(X, y)

    def predict(self, X):
        os.environ["FITS"] += "." * len(X)
        return super().predict(X)


class Own(DecisionTreeClassifier):
    pass


class Fatal(DecisionTreeClassifier):
    def fit(self, X, y):
        os._exit(1)


def test_a_trial_is_what_the_plain_calls_give():
    row = ck.study_copies("wine", **GRID, seeds=3, n_jobs=1).to_frame().iloc[3]
    model, space, X, y = ck.train_original(*ck.load_dataset("wine"), "logistic", random_state=3)
    copy = ck.copy_classifier(model, space, into="linear", sampler="uniform", n_queries=100, random_state=3)
    assert (row["family"], row["sampler"]) == ("linear", "uniform")
    assert row["fidelity_error"] == np.mean(copy.predict(X) != model.predict(X))
    assert row["copy_accuracy"] == np.mean(copy.predict(X) == y)


def test_one_original_and_one_set_of_queries_serve_every_family(monkeypatch):
    monkeypatch.setenv("FITS", "")
    ck.study_copies("wine", **GRID | {"originals": Counting()}, n_jobs=1)
    assert os.environ["FITS"] == "f" + "." * 2 * (100 + 89)


def test_a_widened_grid_runs_only_what_is_new_and_nothing_stale_is_used(tmp_path):
    X, y = ck.load_dataset("iris")

    def run(X=X, **changes):
        return ck.study_copies({"t": (X, y)}, **GRID | changes, store=tmp_path / "s", n_jobs=1)

    first, wider = run(), run(budgets=[100, 150])
    assert (first.n_reused, wider.n_reused, len(wider.trials)) == (0, 4, 8)
    assert wider.trials.query("budget == 100").reset_index(drop=True).equals(first.trials)
    assert run(X=X.assign(**{X.columns[0]: X.iloc[:, 0] + (X.index == 7)})).n_reused == 0
    assert run(families={"tree": DecisionTreeClassifier(max_depth=1)}).n_reused == 0
    assert len(ck.load(tmp_path / "s")) == 14


def test_fingerprints_follow_code_and_values_but_not_the_process():
    def sampler(shift):
        return lambda space, n, rng: space.sample(n, random_state=rng) + shift

    changed = [
        sampler(1),
        sampler(2),
        SVC(),
        SVC(C=2),
        ck.samplers.Sphere(),
        ck.samplers.Sphere(3),
        Counting(),
    ]
    changed += [np.errstate(all="ignore")(sampler(shift)) for shift in (1, 2)]
    changed += [
        type("Own", (), {"depth": each}) for each in (1, 2, staticmethod(sampler(1)), property(sampler(2)))
    ]
    changed += [pd.Series([1, 2], index) for index in (["a", "b"], ["b", "a"])]
    assert len(set(map(fingerprint, changed))) == len(changed)
    typed = "class Own:\n    depth: int = 3"
    cells = [{"__name__": "__main__"} for _ in range(2)]
    for k, cell in enumerate(cells):
        exec("# a comment\n" * k + typed, cell)
    assert fingerprint(cells[0]["Own"]) == fingerprint(cells[1]["Own"])
    script = "from tests.test_studies import *; print(fingerprint(Counting(), ck.load_dataset('wine'), {'a', 'b'}))"
    other = subprocess.check_output([sys.executable, "-c", script], text=True).strip()
    assert other == fingerprint(Counting(), ck.load_dataset("wine"), {"a", "b"})


@pytest.mark.slow
def test_a_killed_study_resumes(tmp_path):
    script = f"""import os, copykit as ck
progress = ck.Progress(lambda step: step.done > 9 and os.kill(os.getpid(), 9))
ck.study_copies('wine', **{GRID}, seeds=range(8), store={str(tmp_path / "s")!r}, n_jobs=1, progress=progress)"""
    assert subprocess.run([sys.executable, "-c", script]).returncode != 0
    resumed = ck.study_copies("wine", **GRID, seeds=range(8), store=tmp_path / "s", n_jobs=1)
    assert resumed.n_reused == 10
    assert figures(resumed).equals(figures(ck.study_copies("wine", **GRID, seeds=range(8), n_jobs=2)))


def test_a_failed_trial_is_a_row_with_its_cause():
    families = {"good": "tree", "bad": SVC(C=-1)}
    study = ck.study_copies("wine", **GRID | {"families": families, "samplers": ["normal", "grid"]}, n_jobs=1)
    causes = study.to_frame()["error"].fillna("").tolist()
    assert causes[0] == "" and "'C' parameter" in causes[1] and all("A grid" in each for each in causes[2:])
    assert "3 of 4 trials failed" in study._repr_html_() and study.means().shape == (1, 1)


@pytest.mark.slow
def test_a_trial_that_kills_its_worker_is_a_row_too():
    study = ck.study_copies("iris", **GRID | {"families": [Fatal(), "tree"], "samplers": "normal"}, n_jobs=2)
    assert study.to_frame()["error"].fillna("").str.contains("worker died").tolist() == [True, False]


def test_a_cancelled_study_keeps_its_rows():
    progress = ck.Progress(lambda step: step.done and progress.cancel())
    study = ck.study_copies("wine", **GRID, n_jobs=1, progress=progress)
    assert len(study.trials) == 2 and "stopped after 2 of 4" in repr(study)


@pytest.mark.slow
def test_a_dask_cluster_gives_the_same_rows_although_a_worker_is_killed():
    from distributed import Client, LocalCluster

    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with (
        LocalCluster(**options) as cluster,
        Client(cluster) as client,
        joblib.parallel_config(backend="dask"),
    ):
        victims = list(client.run(os.getpid).values())[:1]
        progress = ck.Progress(lambda step: step.done and victims and os.kill(victims.pop(), 9))
        study = ck.study_copies(
            "wine", **GRID, seeds=range(6), measure=lambda *_: {"pid": os.getpid()}, progress=progress
        )
    assert not victims and os.getpid() not in set(study.trials["pid"])
    assert (
        figures(study)
        .drop(columns="pid")
        .equals(figures(ck.study_copies("wine", **GRID, seeds=range(6), n_jobs=1)))
    )


def test_the_pairs_are_stored_with_their_datasets(tmp_path):
    options = {"effort": 0.02, "random_state": 0, "store": tmp_path / "s", "n_jobs": 1}
    X = ck.load_dataset("iris")[0]
    first, wider = (
        ck.evolve_pairs(X, ["knn", "lda"], **options),
        ck.evolve_pairs(X, ["knn", "lda", Own()], **options),
    )
    assert wider.found["knn", "lda"].y.equals(first.found["knn", "lda"].y)
    assert wider.trials["seconds"][0] == first.trials["seconds"][0] and len(ck.load(tmp_path / "s")) == 6
    assert (
        ck.evolve_pairs(X, ["lda", Own()], **options).found["Own", "lda"].gap == wider.found["Own", "lda"].gap
    )


@pytest.mark.parametrize(("d", "k"), [(2, 2), (5, 20), (25, 6)])
def test_the_primal_svm_is_libsvms(d, k):
    X, y = ck.make_gaussian_classes(3_000, d, k, center_range=(2, 4), random_state=0)
    ours, theirs = (each.fit(X[:1_000], y[:1_000]) for each in (PairwiseSVM(), SVC(kernel="linear")))
    assert np.mean(ours.predict(X) == theirs.predict(X)) > 0.997
    assert np.allclose(np.abs(ours.coef_), np.abs(theirs.coef_), atol=0.02)


def made_up_trials(**changes):
    """Figures on which all six conclusions hold, unless `changes` add to the errors of some trials."""
    axes = {"problem": range(8), "pair": ["svm to svm", "svm to tree", "tree to svm"]}
    axes |= {"sampler": ["normal", "balancer"], "size": [1, 10, 100]}
    trials = pd.MultiIndex.from_product(axes.values(), names=axes).to_frame(index=False)
    trials[["original", "family"]] = trials["pair"].str.split(" to ", expand=True)
    trials["fidelity_error"] = trials["size"].map({1: 0.3, 10: 0.1, 100: 0.095})
    trials["fidelity_error"] += 0.1 * (trials["pair"] != "svm to svm") - 0.05 * (
        trials["sampler"] == "balancer"
    )
    trials["original_accuracy"] = 0.5 + 0.05 * trials["problem"] - 0.1 * (trials["original"] == "tree")
    trials["p_beats_original"] = np.where(trials["pair"] == "tree to svm", 0.001, 0.5)
    trials = trials.assign(series="overlap", level=trials["problem"], queries=100, budget=trials["size"])
    unbalanced = trials.query("sampler == 'normal' and size == 1").assign(sampler="sphere")
    parts = {"thesis": trials, "unbalanced": unbalanced, "equal": trials.copy()}
    for name, (rows, amount) in changes.items():
        for part in name.split("_and_"):
            parts[part].loc[parts[part].eval(rows), "fidelity_error"] += amount
    return parts


@pytest.mark.parametrize(
    ("conclusion", "changes", "verdict"),
    [
        (0, {"thesis": ("level == 0", 0.05)}, conclusions.PARTLY),
        (0, {"thesis": ("level == 0", 0.2)}, conclusions.FAILS),
        (1, {"equal": ("sampler == 'balancer'", 0.1)}, conclusions.PARTLY),
        (1, {"thesis_and_equal_and_unbalanced": ("sampler != 'normal'", 0.1)}, conclusions.FAILS),
        (2, {"unbalanced": ("size == 1", -0.1)}, conclusions.FAILS),
        (3, {"thesis": ("pair == 'svm to tree'", -0.11)}, conclusions.PARTLY),
        (3, {"thesis_and_unbalanced": ("pair == 'svm to svm'", 0.2)}, conclusions.FAILS),
        (5, {"thesis": ("size == 100", -0.04)}, conclusions.PARTLY),
        (5, {"thesis": ("size == 10", 0.18)}, conclusions.FAILS),
    ],
)
def test_each_verdict_follows_its_own_figures(conclusion, changes, verdict):
    expected = [conclusions.HOLDS] * 6
    assert conclusions.check_conclusions(**made_up_trials())["verdict"].tolist() == expected
    expected[conclusion] = verdict
    assert conclusions.check_conclusions(**made_up_trials(**changes))["verdict"].tolist() == expected


@pytest.mark.parametrize(
    ("winners", "verdict"),
    [
        ("pair != 'svm to svm'", conclusions.PARTLY),
        ("pair == 'svm to tree'", conclusions.FAILS),
        ("size < 0", conclusions.FAILS),
    ],
)
def test_a_copy_that_wins_counts_only_if_its_family_wins_too(winners, verdict):
    parts = made_up_trials()
    parts["thesis"]["p_beats_original"] = np.where(parts["thesis"].eval(winners), 0.001, 0.5)
    assert conclusions.check_conclusions(**parts)["verdict"][4] == verdict


def test_a_store_tells_trials_of_old_data_or_code_from_current_ones(tmp_path, monkeypatch):
    def run(seed, budgets):
        problem = ck.make_gaussian_classes(100, 2, 2, random_state=seed)
        options = {"originals": "tree", "families": "tree", "samplers": "normal", "n_jobs": 1}
        ck.study_copies({"blobs": problem}, budgets=budgets, store=tmp_path / "s", **options)
        return ck.load(tmp_path / "s")

    run(0, [50, 60])
    assert run(1, [50])["current"].tolist() == [False, False, True]
    assert run(0, [50])["current"].tolist() == [True, True, False]
    monkeypatch.setattr("copykit.studies.fingerprints._methods", lambda: ["another release"])
    trials = run(0, [50])
    assert trials["current"].tolist() == [False, False, False, True] and trials["inputs"].nunique() == 3
