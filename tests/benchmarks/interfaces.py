"""Each feature through each interface, in a process of its own: seconds and peak memory. Linux only.

Arguments: the number of cores, then any of "usual", "large" (ten times the size) and "defaults" (the templates as
they come). With "cold-" before it, nothing has been compiled. Any other word picks the jobs that begin with it.
The tables are seeded afresh here, and no setting was chosen on them.
"""

import contextlib
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import joblib
import pandas as pd
import psutil
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.ensemble import HistGradientBoostingClassifier

START = "import copykit as ck, joblib; X = ck.read_table('{rows}.csv'); y = X.pop('y'); model = joblib.load('m.joblib')"
PANEL = "p = ck.widgets.{}; {}; p.run().wait()"
AUDIT = {"model": "m.joblib", "allow_pickle": True, "data": "{rows}.csv", "target": "y", "budget": "{budget}"}
COMPARE = {"old": "m.joblib", "new": "n.joblib"} | {key: AUDIT[key] for key in AUDIT if key != "model"}
PAIR, TODAYS = "favor='knn', against='cart'", "favor='mlp', against='boosting'"
SPACE = "ck.FeatureSpace.from_data(X)"
OWN = (
    "p = ck.widgets.CopyPanel(); p.source.table.value = 'your file'; p.source.path.value = '{rows}.csv'; "
    "p.own.take('m.joblib'); p.other.take('n.joblib'); p.own.allow_pickle.value = p.other.allow_pickle.value = True; "
    "p.budget.value = '{budget}'; "
)


def command(template, **parameters):
    return [
        "report",
        template,
        *(word for pair in parameters.items() for word in ["-p", pair[0], str(pair[1])]),
    ]


#: Sizes are in braces. A list is a command, and text is Python.
JOBS = {
    "copy: function": "ck.copy_classifier(model, ck.FeatureSpace.from_data(X), n_queries={queries}).save('c')",
    "copy: panel": PANEL.format(
        "CopyPanel(model, ck.FeatureSpace.from_data(X))", "p.n_queries.value = {queries}"
    ),
    "copy to a target: function": "ck.copy_until(model, ck.FeatureSpace.from_data(X), max_error=0.01, "
    "budget={budget}).to_onnx()",
    "audit: function": "ck.audit(model, X=X, y=y, budget={budget})",
    "audit: panel": OWN + "p.diagnose().wait()",
    "audit: command": command("audit", **AUDIT),
    "compare models: function": "ck.compare_models(model, joblib.load('n.joblib'), X=X, y=y, budget={budget})",
    "compare models: panel": OWN + "p.compare().wait()",
    "compare models: command": command("compare", **COMPARE),
    "explain: function": f"ck.explain(model, X[:1], {SPACE}, budget={{few}})",
    "without: function": f"ck.copy_classifier(model, {SPACE}, without='c0', n_queries={{queries}}).evaluate(X, y)",
    "relabel: function": f"ck.evolve_labels(X[:{{few}}], {PAIR})",
    "relabel: panel": PANEL.format("EvolvePanel(X[:{few}])", "p.against.value = 'cart'"),
    "relabel: command": command("relabel", data="{few}.csv", target="y"),
    "generate: function": f"ck.evolve_dataset({PAIR}, n_samples={{few}})",
    "generate: panel": PANEL.format(
        "EvolvePanel()",
        "p.mode.value = 'generate data'; p.against.value = 'cart'; p.n_samples.value = {few}; p.n_features.value = 5",
    ),
    "generate: command": command("generate", favor="knn", against="cart", n_samples="{few}"),
    "generate with today's, and the reason: function": f"ck.evolve_dataset({TODAYS}, n_samples={{few}}).reason()",
    "suite of 2: function": "ck.evolve_suite('forest', 2, n_samples={few})",
    "suite of 2: panel": "p = ck.widgets.EvolvePanel(); p.mode.value = 'evolve a suite'; p.against.value = 'forest'; "
    "p.n_datasets.value = 2; p.n_samples.value = {few}; p.n_features.value = 5; p.run().wait()",
    "suite of 2: command": command("suite", classifier="forest", n_datasets=2, n_samples="{few}", effort=1),
    "compare classifiers: function": "ck.compare_classifiers(X[:{few}], y[:{few}])",
    "map: function": "ck.map_instances().recommend(X, y).summary()",
    "map: panel": "p = ck.widgets.MapPanel(); p.source.table.value = 'your file'; p.source.path.value = "
    "'{rows}.csv'; p.place().wait()",
    "map: command": command("instance_space", data="{rows}.csv", target="y"),
    "study: function": "ck.study_copies(dict(t=(X, y)), families=['tree', 'linear'], samplers='normal', "
    "seeds=range({seeds}))",
}
DEFAULTS = {
    f"{name}: defaults": command(name)
    for name in ["audit", "compare", "relabel", "generate", "suite", "copy_study"]
}
DEFAULTS |= {"instance_space: defaults": command("instance_space"), "--help": ["--help"]}
SIZES = {
    "usual": {"rows": 5_000, "few": 300, "queries": 2_000, "budget": 5_000, "seeds": 4},
    "large": {"rows": 50_000, "few": 3_000, "queries": 20_000, "budget": 50_000, "seeds": 40},
}


def measure(job, sizes, folder, environment):
    """Memory is the peak, over the whole tree of processes, of their proportional set sizes."""
    if isinstance(job, list):
        words = [Path(sys.executable).with_name("copykit"), *(word.format(**sizes) for word in job)]
    else:
        words = [sys.executable, "-c", f"{START}; {job}".format(**sizes)]
    start, peak = time.perf_counter(), 0
    process = psutil.Popen(words, cwd=folder, env=environment, stdout=subprocess.DEVNULL)
    while True:
        try:
            assert process.wait(0.2) == 0
            return f"{time.perf_counter() - start:.1f} s, {peak / 1e6:.0f} MB"
        except psutil.TimeoutExpired:
            with contextlib.suppress(psutil.Error):
                peak = max(
                    peak, sum(each.memory_full_info().pss for each in [process, *process.children(True)])
                )


def main(cores, *columns):
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: int(cores)])
    X, y = make_classification(50_000, 12, n_informative=7, n_classes=3, random_state=2027)
    table = pd.DataFrame(X).add_prefix("c").round(4).assign(y=y)
    model = HistGradientBoostingClassifier(max_iter=50, random_state=0).fit(
        table.iloc[:2_000, :-1], y[:2_000]
    )
    retrained = clone(model).fit(table.iloc[2_000:4_000, :-1], y[2_000:4_000])
    words = tuple(each for each in columns if each.removeprefix("cold-") not in [*SIZES, "defaults"])
    for column in (each for each in columns if each not in words):
        cold, size = column.startswith("cold-"), column.removeprefix("cold-")
        sizes = SIZES["usual" if size == "defaults" else size]
        for name, job in (DEFAULTS if size == "defaults" else JOBS).items():
            if words and not name.startswith(words):
                continue
            with TemporaryDirectory() as folder:
                joblib.dump(retrained, f"{folder}/n.joblib")
                joblib.dump(model, f"{folder}/m.joblib")
                for n in (sizes["rows"], sizes["few"]):
                    table.tail(n).to_csv(f"{folder}/{n}.csv", index=False)
                environment = os.environ | ({"NUMBA_CACHE_DIR": folder} if cold else {})
                print(
                    f"{cores} core(s), {column}, {name}: {measure(job, sizes, folder, environment)}",
                    flush=True,
                )


if __name__ == "__main__":
    main(*sys.argv[1:] or [2, "usual", "large", "defaults", "cold-defaults"])
