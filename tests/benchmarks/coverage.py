"""How often the stated intervals hold the true error, which is counted on 200,000 further rows."""

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import copykit as ck

SPACE = ck.FeatureSpace(3)
TRUTH = SPACE.sample(200_000, random_state=12345)


def box(rows):
    return np.sin(2 * rows["x0"]) + rows["x1"] * rows["x2"] > 0


def true_error(copy):
    return np.mean(copy.predict(TRUTH) != box(TRUTH))


def intervals(seed):
    copy = ck.copy_classifier(box, SPACE, n_queries=150, random_state=seed)
    error, scores = (
        true_error(copy),
        (copy.evaluate(n_rows=300, random_state=100 * seed + k) for k in range(40)),
    )
    return np.mean([low <= error <= high for low, high in (score.interval for score in scores)])


def stopping(seed):
    """The target lies where this family's error passes, stage by stage: the hardest case for stopping early."""
    settings = {"into": "tree", "sampler": "normal", "budget": 6_000, "random_state": seed}
    copy = ck.copy_until(box, SPACE, max_error=0.1, **settings)
    error = true_error(copy)
    return {
        "met": copy.curve.met,
        "bound holds": error <= copy.curve.bounds[-1],
        "wrongly met": copy.curve.met and error > 0.1,
    }


if __name__ == "__main__":
    print(
        f"95% intervals that hold, of 1,000: {np.mean(Parallel(-1)(map(delayed(intervals), range(25)))):.3f}"
    )
    print(
        "Of 300 runs of copy_until:",
        pd.DataFrame(Parallel(-1)(map(delayed(stopping), range(300)))).sum().to_dict(),
    )
