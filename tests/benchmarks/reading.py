"""Reading tables of several shapes, beside pandas' plain read_csv of the same file."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from timeit import repeat

import numpy as np
import pandas as pd

import copykit as ck


def table(n):
    rng = np.random.default_rng(0)
    columns = {
        "id": [f"C{k:08}" for k in range(n)],
        "day": np.datetime64("2020-01-01") + rng.integers(2_000, size=n),
    }
    columns |= {f"real{j}": rng.lognormal(5, 1, n).round(2) for j in range(4)}
    columns |= {f"whole{j}": rng.integers(10 ** (j + 1), size=n) for j in range(4)}
    return pd.DataFrame(
        columns | {f"word{j}": rng.choice([f"kind {k}" for k in range(12)], n) for j in range(5)}
    )


def tables():
    rng = np.random.default_rng(0)
    yield "census-like, with an identifier and dates", table(100_000)
    yield "the same", table(1_000_000)
    yield "Adult", ck.load_dataset("adult")[0]
    yield "fractions", pd.DataFrame(rng.normal(size=(50_000, 50))).add_prefix("x")
    yield "pixels", pd.DataFrame(rng.integers(256, size=(10_000, 784))).add_prefix("p")
    yield "wide", pd.DataFrame(rng.normal(size=(200, 3_000)).round(4)).add_prefix("g")


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        for name, each in tables():
            each.to_csv(path := Path(folder, "t.csv"), index=False)
            ours, theirs = (
                min(repeat(partial(read, path), number=1, repeat=3)) for read in (ck.read_table, pd.read_csv)
            )
            print(f"{name}, {each.shape}: {ours:.2f} s, {ours / theirs:.1f} times pandas' time")
