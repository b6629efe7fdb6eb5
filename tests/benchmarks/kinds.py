"""How often `diagnose` names the kind of a known original. An abstention is a miss.

Every other problem gives it real rows.

With the argument `development`, on the problems that its thresholds were set on.
"""

import sys

import pandas as pd
from joblib import Parallel, delayed

import copykit as ck
from tests.benchmarks.originals import KINDS, make_original

DEVELOPMENT = [
    "moons",
    "shells4",
    "clusters3x3",
    "clusters12x2",
    "clusters6x4",
    "pima",
    "german_credit",
    "wine",
]
FRESH = ["shells2", "shells8", "clusters5x2", "clusters8x3", "bupa", "saheart"]


def trial(problem, model, seed, real):
    original, space, X = make_original(problem, model, seed)
    found = ck.diagnose(original, space, X=X if real else None, random_state=seed)
    return problem, model, found.kind or "(abstains)", found.boundary.reason


if __name__ == "__main__":
    problems, seed = (DEVELOPMENT, 0) if sys.argv[1:] == ["development"] else (FRESH, 1)
    trials = Parallel(-1)(
        delayed(trial)(problem, model, seed, k % 2) for k, problem in enumerate(problems) for model in KINDS
    )
    table = pd.DataFrame(trials, columns=["problem", "model", "named", "reason"])
    right = table["named"] == table["model"].map(KINDS)
    print(
        pd.crosstab(table["model"], table["named"]).to_string(), f"\n\nRight: {right.sum()} of {len(right)}"
    )
    print(*(" ".join(row) for row in table[~right].to_numpy()), sep="\n")
