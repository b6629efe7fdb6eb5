"""A cohort of as many evolved datasets as there are real tables. The argument is its seed.

Its picture is left in .cache/cohort.png.
"""

import sys
import time
from pathlib import Path

import pandas as pd

import copykit as ck

if __name__ == "__main__":
    start, seed = time.perf_counter(), int(sys.argv[1]) if sys.argv[1:] else 0
    cohort = ck.evolve_cohort(random_state=seed)
    Path(".cache").mkdir(exist_ok=True)
    Path(".cache/cohort.png").write_bytes(ck.plots.plot_cohort(cohort).to_png())
    kinds = cohort.to_frame().groupby("kind")[["z1", "z2", "gap", "spread"]].median().round(2)
    with pd.option_context("display.width", 200):
        print(cohort, cohort.coverage(), kinds, f"{time.perf_counter() - start:.0f} s", sep="\n")
