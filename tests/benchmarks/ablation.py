"""What each part of the adaptive sampler is worth: the error without it, over the error with all.

Arguments: the number of seeds, and then any parts to take out in place of all. Originals may be named too, such as
kc1/tree. They get new seeds, so that what the full run suggests can be put to a fair test.
"""

import sys
from unittest.mock import patch

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import copykit as ck
from copykit.copying import teaching
from copykit.samplers.strategies import STRATEGIES
from copykit.samplers.surrogates.models import SURROGATES
from copykit.samplers.surrogates.population import Population
from tests.benchmarks.fresh import TUNING, error, fresh_case, ratio

PARTS = [*SURROGATES, *(each.__name__ for each in STRATEGIES[:-1]), "leaning", "shifted priors"]
NEW_SEEDS = 100


def without(part):
    if part == "leaning":
        return patch.object(Population, "steered", lambda self, *_: self)
    if part == "shifted priors":
        return patch.object(teaching, "_SHORT_OF_ANSWERS", np.inf)
    if part in SURROGATES:
        return patch.dict(
            SURROGATES, {name: each for name, each in SURROGATES.items() if name != part}, clear=True
        )
    return patch(
        "copykit.samplers.strategies.STRATEGIES", [each for each in STRATEGIES if each.__name__ != part]
    )


def trial(name, seed, parts):
    case, errors = fresh_case(name, seed), {}
    for part in ["nothing", *parts]:
        with without(part):
            errors[part] = error(case, ck.copy_classifier(case.original, case.space, random_state=seed))
    return errors


if __name__ == "__main__":
    # Workers must import it, so that each patches its own copykit.
    from tests.benchmarks.ablation import trial as job

    n_seeds, originals = int([*sys.argv, 2][1]), [word for word in sys.argv[2:] if "/" in word]
    parts = [word for word in sys.argv[2:] if word not in originals] or PARTS
    seeds = range(NEW_SEEDS, NEW_SEEDS + n_seeds) if originals else range(n_seeds)
    runs = pd.MultiIndex.from_product([originals or TUNING, seeds])
    errors = pd.DataFrame(Parallel(-1)(delayed(job)(*run, parts) for run in runs), runs)
    by_original = np.exp(np.log(errors.div(errors["nothing"], axis=0)).groupby(level=0).mean())
    for part in parts:
        worst = f"{by_original[part].max():.2f} on {by_original[part].idxmax()}"
        print(f"{part:24}{ratio(errors[part], errors['nothing'])}, and {worst}")
