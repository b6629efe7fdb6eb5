"""`compare_models` on models with up to three planted changes, beside DeltaXplainer's tree, and on retrained ones.

Arguments: the number of seeds, and "development" for the tuning cases. The tree gets 5,000 real rows, or all there are.
"""

import sys
import time

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.tree import DecisionTreeClassifier

import copykit as ck
from tests.benchmarks.auditing import DEVELOPMENT, FRESH, NAMED, judge_rules
from tests.benchmarks.planted import original, overlap, plant, shuffled, with_rules

BUDGET = 5_000


def tree_named(planted, old, new, real, rows):
    """A planted change counts as named if any node of the tree matches it, or matches the rows that it changes."""
    matrix = pd.get_dummies(pd.concat([real, rows])).astype(float).fillna(-1e9).to_numpy()
    tree = DecisionTreeClassifier(max_depth=6, random_state=0).fit(
        matrix[: len(real)], old(real) != new(real)
    )
    nodes, changed = tree.decision_path(matrix[len(real) :]).toarray().T > 0, old(rows) != new(rows)
    masks = [rule.covers(rows) for rule in planted]
    return sum(
        any(max(overlap(node, mask), overlap(node, mask & changed)) >= NAMED for node in nodes)
        for mask in masks
    )


def trial(table, kind, seed):
    model, X, y = original(table, kind)
    rng = np.random.default_rng([seed, len(table), len(kind)])
    planted, old = plant(model, X, seed % 4, rng), with_rules(model, [])
    if not planted:
        model = ck.train_original(X, y, kind, random_state=seed).model
    new, start = with_rules(model, planted), time.perf_counter()
    change = ck.compare_models(old, new, X=X, budget=BUDGET, random_state=seed, progress=False)
    seconds, rows, truth = time.perf_counter() - start, shuffled(X, 30_000, rng), np.mean(old(X) != new(X))
    named, n_rules, false = judge_rules(
        planted, [(each.covers(rows), each.answer) for each in change.rules], rows, new(rows)
    )
    return {
        "case": f"{table} {kind}",
        "planted": len(planted),
        "named": named,
        "rules": n_rules,
        "false": false,
        "tree named": tree_named(planted, old, new, X.head(BUDGET), rows),
        "runs": 1,
        "covered": change.interval[0] - 1e-9 <= truth <= change.interval[1] + 1e-9,
        "seconds": seconds,
        "retrained": not planted,
        "error": (change.share - truth) ** 2,
        "random": truth * (1 - truth) * max(1 - BUDGET / len(X), 0) / BUDGET,
    }


if __name__ == "__main__":
    cases, first = (DEVELOPMENT, 0) if "development" in sys.argv else (FRESH, 400)
    seeds = range(first, first + int([*sys.argv, 8][1]))
    figures = pd.DataFrame(
        Parallel(-1, batch_size=4)(delayed(trial)(*case[:2], seed) for case in cases for seed in seeds)
    )
    counts = figures.groupby("case", sort=False).sum().drop(columns=["retrained", "error", "random"])
    print(pd.concat([counts, counts.sum().to_frame("all").T]).round().astype(int).to_string())
    sums = figures[figures["random"] > 0].groupby("retrained")[["error", "random"]].sum()
    print(
        "The share's error over a random sample's:",
        ((sums["error"] / sums["random"]) ** 0.5).round(2),
        sep="\n",
    )
