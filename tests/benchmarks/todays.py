"""The 12 ordered pairs of today's classifiers, with a recount by plain scikit-learn on new draws.

Arguments: the seed, and the name of a bundled table to relabel in place of generating data.
"""

import sys
import time
import warnings
from itertools import permutations

import numpy as np
import pandas as pd
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import copykit as ck
from copykit._core.threads import on_cores
from copykit.classifiers import TODAYS


def on_new_draws(found, classifiers, n_draws=5, parallel=True):
    """Each classifier's mean accuracy, when fitted on 90% of a draw and scored on 1,000 new rows."""

    def accuracies(seed):
        (X, y), test = found.draw(len(found.y), random_state=seed), found.draw(1_000, random_state=seed + 1)
        models = (make_pipeline(StandardScaler(), ck.make_classifier(each)) for each in classifiers)
        with warnings.catch_warnings(action="ignore"):
            return [each.fit(X[: len(y) * 9 // 10], y[: len(y) * 9 // 10]).score(*test) for each in models]

    return np.mean(list(on_cores(accuracies, range(900, 900 + 2 * n_draws, 2), 1e9 * parallel)), axis=0)


if __name__ == "__main__":
    seed, rows = int([*sys.argv, 0][1]), []
    for favor, against in permutations(TODAYS, 2):
        options, start = (
            {"favor": favor, "against": against, "random_state": seed, "progress": False},
            time.perf_counter(),
        )
        found = (
            ck.evolve_labels(ck.load_dataset(sys.argv[2])[0], **options)
            if sys.argv[2:]
            else ck.evolve_dataset(**options)
        )
        row = {"favor": favor, "against": against, "seconds": time.perf_counter() - start, "gap": found.gap}
        row["search"] = found.search_gap
        if found.drawable:
            ours, theirs = on_new_draws(found, [favor, against])
            row["recount"] = ours - max(theirs, 0.5)
        rows.append(row)
    table = pd.DataFrame(rows).set_index(["favor", "against"])
    print(table.round(3).to_string(), table.mean().round(3).to_string(), sep="\n")
