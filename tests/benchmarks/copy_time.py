"""Seconds for a default copy and a tree copy, besides the box's own time, and for a default audit of Adult.

Argument: a git revision to run the same jobs on, so that the times can be given as ratios.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from functools import partial

import pandas as pd

import copykit as ck

ORIGINALS = ["german_credit/boosting", "segment/rbf_svm", "gaussian20/forest", "pima/knn", "saheart/logistic"]


def own_seconds(job, model):
    waits = []

    def box(rows):
        start, answers = time.perf_counter(), model.predict(rows)
        waits.append(time.perf_counter() - start)
        return answers

    start = time.perf_counter()
    job(box)
    return time.perf_counter() - start - sum(waits)


def measure(folder):
    """It uses only what every release has, and tables that were written for it."""
    seconds = {}
    for name in [ORIGINALS[3], *ORIGINALS, "adult/boosting"]:  # the first compiles
        table, kind = name.split("/")
        X = pd.read_parquet(f"{folder}/{table}.parquet")
        model, space, X, y = ck.train_original(X.iloc[:, :-1], X.iloc[:, -1], kind, random_state=7)
        jobs = {
            into: partial(ck.copy_classifier, space=space, into=into, random_state=0)
            for into in ("auto", "tree")
        }
        if table == "adult":
            jobs = {"audit": partial(ck.audit, space=space, X=X, y=y, group="race", random_state=0)}
        seconds[name] = {key: own_seconds(job, model) for key, job in jobs.items()}
    return seconds


def run_on(package, folder):
    command, environment = (
        [sys.executable, "-P", __file__, "--measure", folder],
        os.environ | {"PYTHONPATH": package},
    )
    return pd.DataFrame(json.loads(subprocess.check_output(command, env=environment))).T


if sys.argv[1:2] == ["--measure"]:
    print(json.dumps(measure(sys.argv[2])))
elif __name__ == "__main__":
    from tests.benchmarks.tables import load

    with tempfile.TemporaryDirectory() as folder:
        for table in [name.partition("/")[0] for name in [*ORIGINALS, "adult"]]:
            X, y = (
                ck.make_gaussian_classes(8_000, 20, 20, random_state=7)
                if "gaussian" in table
                else load(table)
            )
            X.assign(label=y).to_parquet(f"{folder}/{table}.parquet")
        print((ours := run_on(".", folder)).round(1).to_string(na_rep=""))
        for revision in sys.argv[1:]:
            subprocess.run(
                ["tar", "-xC", folder],
                input=subprocess.check_output(["git", "archive", revision]),
                check=True,
            )
            theirs = run_on(folder, folder)
            ratios = pd.concat([ours / theirs, (ours.sum() / theirs.sum()).to_frame("all").T])
            print(f"Over the time of {revision}:", ratios.round(2).to_string(na_rep=""), sep="\n")
