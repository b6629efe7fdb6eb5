from zipfile import ZipFile, is_zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import settings

import copykit as ck

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def mixed():
    """A table with every kind of column."""
    rng, n = np.random.default_rng(0), 600
    return pd.DataFrame(
        {
            "income": np.where(rng.random(n) < 0.1, np.nan, rng.lognormal(3, 0.5, n)),
            "age": rng.integers(18, 80, n),
            "owner": rng.random(n) < 0.4,
            "class": pd.Series(rng.choice(["first", "second", "third", None], n), dtype="str"),
            "size": pd.Categorical(rng.choice(["S", "M"], n), categories=["S", "M", "XL"], ordered=True),
            "children": pd.array(rng.choice([0, 1, 2, None], n), dtype="Int64"),
            "constant": 7.5,
        }
    )


@pytest.fixture(scope="session")
def mixed_space(mixed):
    return ck.FeatureSpace.from_data(mixed)


def three_way(rows):
    """A black box over `mixed`."""
    rich = (rows["income"] > 22) | rows["income"].isna()
    return np.select([(rows["age"] > 55) & rows["owner"], rich & (rows["class"] != "third")], ["a", "b"], "c")


def half_plane(rows):
    return (rows["x0"] + rows["x1"] > 0).astype(int)


def contents(path):
    """The bytes of a file, unpacked if it is an archive."""
    if not is_zipfile(path):
        return path.read_bytes()
    with ZipFile(path) as archive:
        return b"".join(map(archive.read, archive.namelist()))


class Spy:
    """Wraps a function, and keeps every batch that it is shown."""

    def __init__(self, function):
        self.function, self.batches = function, []

    def __call__(self, rows):
        self.batches.append(rows.copy())
        return self.function(rows)

    @property
    def rows(self):
        return pd.concat(self.batches, ignore_index=True)


@pytest.fixture(scope="session")
def adaptive_copy(mixed, mixed_space):
    return ck.copy_classifier(three_way, mixed_space, n_queries=250, reference=mixed[:50], random_state=0)
