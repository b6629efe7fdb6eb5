"""Every sampler at 2,000 queries with into="auto": error relative to the normal sampler's."""

import pandas as pd
from joblib import Parallel, delayed

import copykit as ck
from tests.benchmarks.cases import DEVELOPMENT, geometric_mean, make_case


def trial(name, seed):
    case = make_case(name, seed)
    return [
        (
            name,
            sampler,
            case.error(ck.copy_classifier(case.original, case.space, sampler=sampler, random_state=seed)),
        )
        for sampler in ck.samplers.SAMPLERS
        if sampler != "grid"
    ]


if __name__ == "__main__":
    trials = Parallel(-1)(delayed(trial)(name, seed) for name in DEVELOPMENT for seed in range(3))
    rows = pd.DataFrame([row for each in trials for row in each], columns=["case", "sampler", "error"])
    errors = rows.pivot_table("error", "case", "sampler")
    print(errors.round(3).to_string(), "\n")
    print(geometric_mean(errors.div(errors["normal"], axis=0)).sort_values().round(2).to_string())
