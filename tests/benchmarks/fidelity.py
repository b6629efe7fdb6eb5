"""Error on real held-out rows for the same queries: the adaptive sampler over the thesis's best, in hindsight.

Arguments: the budgets to run, and "others" to add PRESC and the published samplers.
"""

import sys
from functools import partial

import pandas as pd
from joblib import Parallel, delayed

import copykit as ck
from tests.benchmarks.cases import DEVELOPMENT, SET_ASIDE, geometric_mean, make_case
from tests.benchmarks.peers import BASELINE, FAMILIES, OTHERS, peers

SEEDS = range(3)


def ours(name, seed, budget):
    case, settings = make_case(name, seed), {"n_queries": budget, "random_state": seed}
    auto = ck.copy_classifier(case.original, case.space, **settings)
    steered = ck.copy_classifier(case.original, case.space, reference=case.reference, **settings)
    copies = {"tree": auto.refit(FAMILIES["tree"]), "auto": auto, "reference": steered}
    return [(name, seed, "adaptive", key, case.error(copy)) for key, copy in copies.items()]


def run(job, budget):
    trials = Parallel(-1)(
        delayed(job)(name, seed, budget) for name in DEVELOPMENT + SET_ASIDE for seed in SEEDS
    )
    rows = [row for trial in trials for row in trial]
    table = pd.DataFrame(rows, columns=["case", "seed", "sampler", "family", "error"])
    return table.pivot_table("error", "case", ["sampler", "family"], sort=False)


def report(budget, others):
    theirs, mine = run(partial(peers, others=others), budget), run(ours, budget)["adaptive"]
    best, best_tree = theirs[BASELINE].min(axis=1), theirs[BASELINE].xs("tree", axis=1, level=1).min(axis=1)
    ratios = mine.div(best, axis=0).assign(tree=mine["tree"] / best_tree)
    for sampler in OTHERS * others:
        ratios[sampler] = theirs[sampler].min(axis=1) / best
    groups = {"development": DEVELOPMENT, "set aside": SET_ASIDE, "all": DEVELOPMENT + SET_ASIDE}
    means = pd.DataFrame(
        {group: ratios.loc[names].apply(geometric_mean) for group, names in groups.items()}
    ).T
    table = pd.concat([ratios.assign(baseline=best, baseline_tree=best_tree), means])
    print(f"\n{budget:,} queries\n{table.round(3).to_string(na_rep='')}", flush=True)


if __name__ == "__main__":
    for budget in [int(each) for each in sys.argv[1:] if each.isdecimal()] or [2_000, 500, 10_000]:
        report(budget, "others" in sys.argv)
