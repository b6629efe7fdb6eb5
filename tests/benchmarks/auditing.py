"""`diagnose` on originals with up to three planted rules: overrides, group rates and importance, from one call each.

Arguments: the budget, the number of seeds, "peers" to run those, and "development" for the tuning cases.
The peers get as many queries, on shuffled rows. A rate's error is over that of a random sample of the budget's size.
"""

import sys
import time
import warnings

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import copykit as ck
from copykit.space.groups import as_groups
from tests.benchmarks.planted import original, overlap, peer_rules, plant, shuffled, with_rules

DEVELOPMENT = [
    ("adult", "boosting", ["race", "sex"]),
    ("adult", "logistic", ["race", "sex"]),
    ("adult", "forest", ["sex"]),
    ("gaussian10", "rbf_svm", ["x0"]),
    ("gaussian20", "qda", ["x2"]),
    ("page-blocks", "forest", ["Height"]),
    ("segment", "logistic", None),
]
#: Adult with boosting is in both. It gets other seeds here, and so other rules.
FRESH = [
    ("adult", "boosting", ["race", "sex"]),
    ("adult", "tree", ["race", "sex"]),
    ("nursery", "boosting", ["Finance"]),
    ("gaussian8", "mlp", ["x1"]),
    ("gaussian12", "logistic", ["x2"]),
    ("pima", "knn", None),
    ("german_credit", "forest", None),
    ("saheart", "rbf_svm", None),
]
NAMED = 0.8


def judge_rules(planted, reported, rows, answers):
    """`reported` has a mask of `rows` and an answer for each rule."""
    named = [
        any(answer == rule.answer and overlap(mask, rule.covers(rows)) >= NAMED for mask, answer in reported)
        for rule in planted
    ]
    false = [np.mean(answers[mask] == answer) < 0.9 for mask, answer in reported if mask.any()]
    return sum(named), len(false), sum(false)


def judge_rates(found, X, answers, columns, budget):
    table = found.groups.to_frame()
    for column in columns:
        own, groups = table.loc[column] if len(columns) > 1 else table, as_groups(X[column])
        for (group, answer), row in own.iterrows():
            members = answers[(groups == group).to_numpy()]
            if len(members) and 0 < np.mean(answers == answer) < 1:
                truth, asked = np.mean(members == answer), min(budget / len(X), 1)
                variance = truth * (1 - truth) * (1 - asked) / (asked * len(members))
                yield (
                    column,
                    (row["rate"] - truth) ** 2,
                    variance,
                    row["low"] - 1e-9 <= truth <= row["high"] + 1e-9,
                )


def judge_importance(found, decide, X, answers, rng):
    rows, truth = rng.integers(len(X), size=20_000), {}
    for name in found.reliance.table.index.intersection(X.columns)[:9]:
        swapped = X.iloc[rows].assign(**{name: X[name].iloc[rng.integers(len(X), size=len(rows))].array})
        truth[name] = np.mean(decide(swapped) != answers[rows])
    truth, table = pd.Series(truth), found.reliance.table
    greatest = truth.nlargest(5)
    covered = truth.between(table.loc[truth.index, "low"] - 0.003, table.loc[truth.index, "high"] + 0.003)
    return ((table.loc[greatest.index, "share"] - greatest) ** 2).mean(), covered.mean()


def trial(table, kind, columns, seed, budget, peers):
    model, X, _ = original(table, kind)
    rng = np.random.default_rng([seed, len(table), len(kind)])
    planted = plant(model, X, seed % 4, rng)
    decide, start = with_rules(model, planted), time.perf_counter()
    with warnings.catch_warnings(action="ignore"):
        found = ck.diagnose(decide, X=X, group=columns, budget=budget, random_state=seed, progress=False)
    figures = {"case": f"{table} {kind}", "seconds": time.perf_counter() - start, "planted": len(planted)}
    rows = shuffled(X, 60_000, rng)
    answers, real = decide(rows), decide(X)
    reported = {"copykit": [(rule.covers(rows), rule.answer) for rule in found.overrides]}
    reported |= peer_rules(decide, shuffled(X, budget, rng), rows) if peers else {}
    for name, rules in reported.items():
        figures |= zip(
            [f"{name} named", f"{name} rules", f"{name} false"],
            judge_rules(planted, rules, rows, answers),
            strict=True,
        )
    figures["false none"] = bool(planted) and found.overrides.findings()[0].verdict == "none"
    figures["importance"], figures["importance covered"] = judge_importance(found, decide, X, real, rng)
    rates = (
        [(figures["case"], *each) for each in judge_rates(found, X, real, columns, budget)] if columns else []
    )
    return figures, rates


def report(results):
    figures = pd.DataFrame([each for each, _ in results])
    cases = figures.groupby("case", sort=False)
    counts = cases.sum().drop(columns=["seconds", "importance", "importance covered"])
    print(pd.concat([counts, counts.sum().to_frame("all").T]).to_string(), "\n")
    means = cases[["seconds", "importance", "importance covered"]].mean()
    print(means.assign(importance=100 * means["importance"] ** 0.5).round(2).to_string())
    print(f"Importance, in points: {100 * figures['importance'].mean() ** 0.5:.2f}\n")
    rates = pd.DataFrame(
        [row for _, each in results for row in each], columns=["case", "column", "error", "random", "covered"]
    )
    means = rates.groupby(["case", "column"], sort=False).mean()
    print(
        means.assign(ratio=(means["error"] / means["random"]) ** 0.5)[["ratio", "covered"]]
        .round(2)
        .to_string()
    )
    print(f"Rates covered: {rates['covered'].mean():.3f} of {len(rates):,}")


if __name__ == "__main__":
    budget, n_seeds = map(int, (sys.argv[1:3] or [5_000, 8]))
    cases, first = (DEVELOPMENT, 0) if "development" in sys.argv else (FRESH, 500)
    jobs = (
        delayed(trial)(*case, first + seed, budget, "peers" in sys.argv)
        for case in cases
        for seed in range(n_seeds)
    )
    report(Parallel(-1, batch_size=4)(jobs))
