"""Reading and summarising a census-like table, beside pandas' plain read_csv of the same file."""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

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


def timed(function, *arguments):
    start = time.perf_counter()
    return function(*arguments), time.perf_counter() - start


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        for n in (100_000, 1_000_000):
            table(n).to_csv(path := Path(folder, "t.csv"), index=False)
            read, reading = timed(ck.read_table, path)
            space, plain = timed(ck.FeatureSpace.from_data, read)[1], timed(pd.read_csv, path)[1]
            print(f"{n:,} rows: read_table {reading:.1f} s, from_data {space:.1f} s, pandas {plain:.1f} s")
