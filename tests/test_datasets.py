import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_wine

import copykit as ck
from copykit.datasets import DATASETS
from copykit.export import write_csv


@pytest.mark.parametrize("name", DATASETS)
def test_every_table_loads_whole_with_credit(name):
    X, y = ck.load_dataset(name)
    assert len(X) == len(y) and not X.isna().any().any() and X.attrs["credit"]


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


CLEAN = pd.DataFrame({"größe": [1.5, 2.25, np.nan], "n": [1, 20, 3], "land": ["NA", "None", "é, ü"]})
FORMS = {
    "plain": CLEAN.to_csv(index=False).encode(),
    "bom": CLEAN.to_csv(index=False, lineterminator="\r\n").encode("utf-8-sig"),
    "utf16 tabs": CLEAN.to_csv(index=False, sep="\t").encode("utf-16"),
    "european": CLEAN.to_csv(index=False, sep=";", decimal=",").encode("cp1252"),
    "titled": ("Loans in May,,\n,,\n" + CLEAN.to_csv(index=False, na_rep="?") + ",,\n").encode(),
}


@pytest.mark.parametrize("form", FORMS)
def test_files_as_people_save_them_equal_the_clean_one(form, tmp_path):
    (tmp_path / "t.csv").write_bytes(FORMS[form])
    pd.testing.assert_frame_equal(ck.read_table(tmp_path / "t.csv"), CLEAN)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"who,sum\na,1\nb,2\nc,3\nd,4\ne,5\nTotal,15\n", "totals"),
        (b"a,b\n1,2\n3,4\n5,6,7\n", "line 4 has 3 fields"),
        (b"aa,aa\n1,2\n", "repeats 'aa'"),
        (b"aa;bb\n1,250;2\n3,500;4\n", "decimal mark or a thousands mark"),
        (b'aa,bb\n1,"open\n2,x\n', "quotation"),
    ],
)
def test_broken_or_ambiguous_files_name_the_cause(content, cause, tmp_path):
    (tmp_path / "t.csv").write_bytes(content)
    with pytest.raises(ck.CopykitError, match=cause):
        ck.read_table(tmp_path / "t.csv")


def test_exported_text_is_not_a_formula(tmp_path):
    path = write_csv(pd.DataFrame({"=a": ["=1+1", "@x", "-1"], "b": [-1, 2, 3]}), tmp_path / "t.csv")
    assert path.read_text().splitlines() == ["'=a,b", "'=1+1,-1", "'@x,2", "-1,3"]
