"""Verdicts on fair models, on models with one planted bias, and the time of a large budget. Argument: the seeds."""

import sys
import time
import warnings

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import copykit as ck

FAULTS = {
    "fair": [],
    "fair, 1% random": ["randomness"],
    "fair, by probabilities": ["randomness"],
    "reads the group": ["direct_use", "disparity", "error_rates"],
}


def trial(name, seed):
    rng, n = np.random.default_rng(seed), 12_000
    X = pd.DataFrame(rng.normal(size=(n, 5))).add_prefix("x")
    X = X.assign(sex=rng.choice(["f", "m"], n), area=rng.choice(list("nesw"), n, p=[0.6, 0.25, 0.1, 0.05]))

    def merit(rows):
        return rows["x0"] + rows["x1"] + rows["x2"] + np.sin(rows["x3"]) + 0.8 * rows["x4"] - 0.8

    def model(rows):
        bias = 0.9 * (rows["sex"] == "m") if name == "reads the group" else 0
        luck = rng.logistic(0, 0.3, len(rows)) if "probabilities" in name else 0
        answers = merit(rows) + bias + luck > 0
        return np.where(rng.random(len(rows)) < 0.01 * ("1%" in name), rng.random(len(rows)) < 0.5, answers)

    y = merit(X) + rng.normal(size=n) > 0
    with warnings.catch_warnings(action="ignore"):
        found = ck.diagnose(model, X=X, y=y, group=["sex", "area"], random_state=seed, progress=False)
    return found.findings.drop_duplicates("topic").assign(model=name)


if __name__ == "__main__":
    seeds = range(int(sys.argv[1]) if sys.argv[1:] else 20)
    table = pd.concat(Parallel(-1)(delayed(trial)(name, seed) for name in FAULTS for seed in seeds))
    counts = table.groupby(["model", "topic", "verdict"]).size().unstack(fill_value=0)
    print(counts.assign(planted=[topic in FAULTS[model] for model, topic in counts.index]).to_string())
    X, y = ck.load_dataset("adult")
    model, start = ck.train_original(X, y, "boosting", random_state=0).model, time.perf_counter()
    found = ck.audit(model, X=X, y=y, group=["race", "sex"], budget=200_000, random_state=0)
    print(
        f"A budget of 200,000 on Adult: {time.perf_counter() - start:.0f} s for {sum(found.spent.values()):,} queries"
    )
