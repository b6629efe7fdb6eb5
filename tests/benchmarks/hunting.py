"""How often a class that fills 0.3% of a cube is found in 2,000 queries, beside a plane between two others.

Argument: a part of the sampler to take out, as the ablation names it.
"""

import sys

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import copykit as ck
from tests.benchmarks.ablation import without


def trial(width, seed, part):
    """The overlap of the class and its copy, as a share of their union. It is a ball in up to three features."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.random((100_000, width))).add_prefix("x")
    centre = rng.uniform(0.1, 0.9, min(width, 3))

    def distance(rows):
        return np.linalg.norm(rows.to_numpy()[:, -len(centre) :] - centre, axis=1)

    def box(rows):
        return np.select([distance(rows) < radius, rows["x0"] + rows["x1"] > 1], ["rare", "a"], "b")

    radius = np.quantile(distance(X), 0.003)
    with without(part):
        copy = ck.copy_classifier(box, ck.FeatureSpace.from_data(X), random_state=seed)
    truth, said = box(X) == "rare", copy.predict(X) == "rare"
    return (truth & said).sum() / (truth | said).sum()


if __name__ == "__main__":
    part = [*sys.argv, "nothing"][1]
    for width in (2, 6, 20):
        overlaps = np.array(Parallel(-1)(delayed(trial)(width, 100 + seed, part) for seed in range(12)))
        print(
            f"{width} features: found in {np.sum(overlaps > 0)} of 12; median overlap {np.median(overlaps):.2f}"
        )
