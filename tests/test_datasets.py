import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_wine

import copykit as ck
from copykit.datasets import DATASETS
from copykit.io.writing import write_csv


@pytest.mark.parametrize("name", DATASETS)
def test_every_table_loads_whole_with_credit(name):
    X, y = ck.load_dataset(name)
    assert len(X) == len(y) and X.isna().any(axis=None) == (name == "adult") and X.attrs["credit"]


def test_tables_have_their_published_sizes():
    assert ck.load_dataset("haberman")[1].value_counts().to_dict() == {"survived": 225, "died": 81}
    X, y = ck.load_dataset("german_credit")
    assert X.shape == (1000, 20) and y.value_counts().to_dict() == {"good": 700, "bad": 300}
    assert np.array_equal(ck.load_dataset("wine")[0], load_wine().data)


def test_a_misspelt_table_gets_the_nearest_name():
    with pytest.raises(ck.CopykitError, match="Did you mean 'haberman'"):
        ck.load_dataset("habermann")


def test_gaussian_classes_sit_at_their_centres():
    X, y, centers = ck.make_gaussian_classes(
        40_000, 4, 5, scale_range=(2, 2), return_centers=True, random_state=1
    )
    distances = np.linalg.norm(centers, axis=1)
    assert distances[0] == 0 and ((distances[1:] >= 2) & (distances[1:] <= 10)).all()
    assert np.allclose(X.groupby(y).mean(), centers, atol=0.1) and np.allclose(
        X.groupby(y).std(), 2, atol=0.1
    )
    assert X.equals(ck.make_gaussian_classes(40_000, 4, 5, scale_range=(2, 2), random_state=1)[0])


def test_exported_text_is_not_a_formula(tmp_path):
    path = write_csv(pd.DataFrame({"=a": ["=1+1", "@x", "-1"], "b": [-1, 2, 3]}), tmp_path / "t.csv")
    assert path.read_text().splitlines() == ["'=a,b", "'=1+1,-1", "'@x,2", "-1,3"]
