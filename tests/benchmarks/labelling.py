"""Drawing and labelling 100,000 rows of 100 features with a box that costs nothing, beside PRESC."""

from contextlib import redirect_stdout
from functools import partial

from presc.copies import sampling

import copykit as ck
from tests.benchmarks.timing import seconds


class FreeBox:
    def predict(self, rows):
        return (rows.iloc[:, 0].to_numpy() > 0).astype(int)


def presc(draw, ranges):
    return sampling.labeling(draw(ranges, nsamples=100_000), FreeBox())


if __name__ == "__main__":
    X, _ = ck.make_gaussian_classes(2_000, 100, 2, random_state=0)
    with redirect_stdout(None):
        space, ranges = ck.FeatureSpace.from_data(X), sampling.dynamical_range(X)
    for name in ["normal", "uniform"]:
        ours = seconds(partial(ck.samplers.query, FreeBox(), space, sampler=name, n_queries=100_000), 7)
        theirs = seconds(partial(presc, getattr(sampling, f"{name}_sampling"), ranges), 7)
        print(f"{name}: copykit {ours:.3f} s, PRESC {theirs:.3f} s, ratio {ours / theirs:.2f}")
