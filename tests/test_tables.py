import io
import subprocess
import sys

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import copykit as ck
from copykit.io import lines
from copykit.io.tables import reading_options

CLEAN = pd.DataFrame(
    {
        "größe": [1.5, 2.25, np.nan, 1234.125],
        "n": [1, 20, 3, -4],
        "land": ["NA", "None", "é, ü", 'it\'s "so"'],
        "job": ["clerk", np.nan, "nurse", "clerk"],
        "day": pd.to_datetime(["2024-01-02", "2024-02-13", "2023-12-31", "2024-01-02"]),
    }
)
CSV = CLEAN.to_csv(index=False)
ARFF = r"""% A comment
@RELATION loans
@attribute 'größe' real
@attribute n integer [-4, 20]
@ATTRIBUTE land {NA, None, 'é, ü', 'it\'s "so"'}
@attribute job{clerk,nurse}
@attribute day date "yyyy-MM-dd"
@inputs n, land
@data
1.5, 1, NA, clerk, 2024-01-02
2.25, 20, None, ?, 2024-02-13
% Another
?, 3, 'é, ü', nurse, 2023-12-31
1234.125, -4, 'it\'s "so"', clerk, 2024-01-02
"""
FORMS = {
    "plain": CSV.encode(),
    "bom": CSV.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf16 tabs": CLEAN.to_csv(index=False, sep="\t").encode("utf-16"),
    "european": CLEAN.to_csv(index=False, sep=";", decimal=",", date_format="%d.%m.%Y").encode("cp1252"),
    "american": CLEAN.to_csv(index=False, date_format="%m/%d/%Y", float_format="${:,}".format).encode(),
    "padded title": ("Loans in May,,,,\n,,,,\n" + CLEAN.to_csv(index=False, na_rep="?") + ",,,,\n").encode(),
    "several titles": f"Loans, by size\nExported:,2024-03-01,,,\n\n{CSV}".encode(),
    "NA": CSV.replace("\n,", "\nNA,").encode(),
    "spaces": CSV.replace("é, ü", "é@ ü").replace(",", " , ").replace("@", ",").encode(),
    "footnote": f"{CSV}\nSource: the bank's own records\n".encode(),
    "R": CLEAN.set_axis(range(1, 5)).to_csv(index_label=False, sep="\t").encode(),
    "row numbers": CLEAN.to_csv().encode(),
    "arff": ARFF.encode(),
    "keel": ARFF.replace("?", "<null>").encode(),
}


def read(tmp_path, content, **options):
    (path := tmp_path / "t[1].csv").write_bytes(content.encode() if isinstance(content, str) else content)
    return ck.read_table(path, **options)


@pytest.mark.parametrize("form", FORMS)
def test_files_as_people_save_them_equal_the_clean_one(form, tmp_path):
    pd.testing.assert_frame_equal(read(tmp_path, FORMS[form]).reset_index(drop=True), CLEAN)


def test_a_file_without_a_header_keeps_its_first_row(tmp_path):
    table = read(tmp_path, CLEAN.to_csv(index=False, header=False))
    pd.testing.assert_frame_equal(table.set_axis(CLEAN.columns, axis=1), CLEAN)
    assert len(read(tmp_path, "?,,a\n1,2,b\n3,4,b\n")) == 3


def test_excel_and_parquet_equal_the_clean_one(tmp_path):
    CLEAN.to_parquet(tmp_path / "t.parquet")
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        pd.DataFrame(["See the next sheet."]).to_excel(book, sheet_name="Notes", index=False, header=False)
        CLEAN.to_excel(book, sheet_name="Loans", index=False, startrow=2, startcol=1)
        book.sheets["Loans"]["B1"] = "Loans in May"
    for name in ("t.parquet", "t.xlsx"):
        pd.testing.assert_frame_equal(ck.read_table(tmp_path / name), CLEAN)


def test_a_workbook_with_two_tables_asks_which(tmp_path):
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        for k, name in enumerate(["May", "June"]):
            CLEAN[k:].to_excel(book, sheet_name=name, index=False)
    with pytest.raises(ck.CopykitError, match="sheet='May'"):
        ck.read_table(tmp_path / "t.xlsx")
    assert len(ck.read_table(tmp_path / "t.xlsx", sheet="June")) == 3


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("Survey,,,\nAuthor:,Bob,,\n\nhue,sex,area,y\nred,f,N,a\nred,m,S,b\n", {"hue": ["red", "red"]}),
        ('"a" "b" "y"\n"1" 1.5 NA "u, v"\n"2" 2.5 3 "w"\n"3" 4 3 "w"\n', {"a": [1.5, 2.5, 4]}),
        ("Loans,\nhue,y\nred,a\nred,b\n", {"hue": ["red", "red"]}),
        ("Loans in May\n\nage\n20\n21\n22\n", {"age": [20, 21, 22]}),
        ('a\n1.5\n""\n2.5\n', {"a": [1.5, np.nan, 2.5]}),
        ('w,rooms\n1.125,"1,2"\n4.375,3\n', {"w": [1.125, 4.375]}),
        ("code,n\n01,1\n1,2\n", {"code": ["01", "1"]}),
        ("code,n\n(1),1\n(2),2\n", {"code": ["(1)", "(2)"]}),
        ("profit,n\n(1),1\n2,2\n", {"profit": [-1, 2]}),
        ("n,m,season\n" + "1,2,winter\n" * 5 + "5,3,summer\n", {"n": [1, 1, 1, 1, 1, 5]}),
        ("share,n\n1E-1%,1\n12.5%,2\n", {"share": [0.001, 0.125]}),
        ("flag,n\n1,3\n-1,4\n1,5\n-1,6\n1,7\n-1,8\n0,9\n", {"flag": [1, -1, 1, -1, 1, -1, 0]}),
        ("t,n\n2024-01-01T10:05+01:00,1\n", {"t": pd.to_datetime(["2024-01-01 09:05Z"])}),
        ("@relation r\n@attribute g {None,1}\n@attribute n real\n@data\nNone,1\n1,2\n", {"g": ["None", "1"]}),
    ],
)
def test_awkward_files_are_read_as_meant(content, expected, tmp_path):
    pd.testing.assert_frame_equal(
        read(tmp_path, content).iloc[:, :1].reset_index(drop=True), pd.DataFrame(expected)
    )


def test_a_workbooks_numbers_are_not_read_by_locale(tmp_path):
    pd.DataFrame({"w": [1.125, 2.375], "rooms": ["1,5", "2,5"]}).to_excel(tmp_path / "t.xlsx", index=False)
    assert ck.read_table(tmp_path / "t.xlsx", decimal=",").to_numpy().tolist() == [[1.125, 1.5], [2.375, 2.5]]


NUMBERS = "".join(f"{k},x\n" for k in range(20))


@pytest.mark.parametrize(
    ("content", "cause", "option", "first"),
    [
        ("aa;bb\n1,250;2\n3,500;4\n", "decimal mark or a thousands mark", "decimal=','", 1.25),
        (
            "aa,bb\n01/02/2024,1\n01/03/2024,2\n",
            "day or the month",
            "dayfirst=True",
            pd.Timestamp("2024-02-01"),
        ),
        ("aa,bb\n7,x\nunknown,x\n" + NUMBERS, "row 2 holds 'unknown'", "gaps='unknown'", 7),
        ("aa,bb\nV45,x\n" + NUMBERS, "if the numbers are codes", "text='aa'", "V45"),
        ("0,1,2\n5,6,7\n8,9,3\n", "column numbers or data", "header=True", 5),
        ("400,class\n" + NUMBERS, "column names", "header=True", 0),
        (
            "unknown,x\n" + NUMBERS,
            "column names",
            "header=False gaps=unknown",
            pytest.approx(np.nan, nan_ok=True),
        ),
        ("aa\tbb\n1.200\t1\n950\t2\n", "thousands mark", "decimal=,", 1200),
        ("New York,,\nOslo,1,2\nRome,3,4\n", "title, a header or data", "header=False", "New York"),
        ("size\n1,5\n2,25\n", "one column with decimal commas", "sep=';'", 1.5),
        ("aa,bb\nx\x81,1\n".encode("latin-1"), "name its encoding", "encoding=latin-1", "x\x81"),
    ],
)
def test_an_ambiguous_file_names_the_option_that_settles_it(content, cause, option, first, tmp_path):
    with pytest.raises(ck.CopykitError, match=cause) as refusal:
        read(tmp_path, content)
    assert option.partition("=")[0] + "=" in str(refusal.value)
    assert first == read(tmp_path, content, **reading_options(option)).iloc[0, 0]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"who,sum\na,1\nb,2\nc,3\nd,4\ne,5\nTotal,15\n", "totals"),
        (b'a,b\n"1\n",2\n"x\ny",4\n5,6,7\n3,4\n', "has 3 fields"),
        (b"a,b,c\n1,2,3\n\n4,5\n6,7,8\n", "line 4 has 2 fields"),
        (b"weight,age,job\n-,-,-\n1.5,20,a\n2.5,30,b\n", "looks like units"),
        (b"weight,age,job\n-,,\n1.5,20,a\n2.5,30,b\n", "looks like units"),
        (b"@relation r\n@attribute a real\n@data\n1\nlow\n", "declared real, but line 5 holds 'low'"),
        (b"aa,aa\n1,2\n", "repeats 'aa'"),
        (b"aa,bb\nx,y\naa,bb\nz,w\n1,2\n", "line 3 repeats the header"),
        (b'aa,bb\n1,"open\n2,x\n', "quotation"),
        (b"PAR1 and no more", "broken Parquet"),
        (b"PK\x03\x04 and no more", "not a workbook"),
        (b"@relation r\n@attribute a real\n@attribute b real\n@data\n1,2\n3\n", "line 6 has 1 fields"),
    ],
)
def test_a_broken_file_names_the_cause(content, cause, tmp_path):
    with pytest.raises(ck.CopykitError, match=cause):
        read(tmp_path, content, **{"header": True} if b"z,w" in content else {})


WORDS = st.sampled_from(
    ["red", "NA", "None", "a;b", "a,b", 'a"b', "two\nlines", "=1+1", "<b>", "naïve", "$a$", "µm", "ÄÖÜ"]
)


@given(
    st.lists(st.tuples(st.floats(-1e9, 1e9), st.integers(-(10**12), 10**12), WORDS), min_size=3, max_size=12),
    st.sampled_from([(",", "."), (";", ","), ("\t", "."), ("\t", ","), ("|", ".")]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
)
def test_every_cell_survives_any_dialect(tmp_path_factory, rows, dialect, encoding):
    table = pd.DataFrame([(0.5, 1, "red"), *rows], columns=["real", "whole", "word"])
    content = table.to_csv(index=False, sep=dialect[0], decimal=dialect[1]).encode(encoding)
    pd.testing.assert_frame_equal(read(tmp_path_factory.mktemp("t"), content), table, check_exact=True)


@pytest.mark.parametrize("unit", ["bytes", "rows", "columns", "cells"])
def test_each_limit_is_enforced(unit, tmp_path, monkeypatch):
    monkeypatch.setitem(lines.LIMITS, unit, 3)
    CLEAN.to_parquet(tmp_path / "t.parquet")
    for load in (lambda: read(tmp_path, CSV), lambda: ck.read_table(tmp_path / "t.parquet")):
        with pytest.raises(ck.CopykitError, match=f"more than 3 {unit}"):
            load()


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
def test_files_past_the_limits_are_refused_in_little_memory(tmp_path):
    (tmp_path / "long.csv").write_bytes(b"1,2\n" * 6_000_000)
    (tmp_path / "wide.csv").write_bytes((b"1," * 50_000 + b"1\n") * 100)
    with (tmp_path / "large.csv").open("wb") as file:
        file.truncate(10**9)
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(tmp_path / "far.xlsx")
    script = """
import pathlib, copykit as ck
for path in pathlib.Path().iterdir():
    try: ck.read_table(path)
    except ck.CopykitError as error: print("limit" in str(error))
print(pathlib.Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
"""
    *refused, peak = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True).split()
    assert refused == ["True"] * 4 and int(peak) < 400_000


def messy(n=400):
    rng = np.random.default_rng(0)
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 1_000, n), "D")
    return pd.DataFrame(
        {
            "ref": [f"C-{k:05}" for k in rng.permutation(n) + 1],
            "note": [f"Called about the loan number {k} today" for k in range(n)],
            "opened": pd.Series(days).mask(rng.random(n) < 0.05),
            "closed": pd.Series(days.strftime("%d/%m/%Y")).mask(rng.random(n) < 0.05),
            "seen": pd.Series(days + pd.to_timedelta(rng.integers(0, 86_400, n), "s")).dt.tz_localize(
                "Etc/GMT-2"
            ),
            "job": rng.choice(["clerk", "nurse"], n),
        }
    )


def test_identifiers_text_and_dates_are_recognised_and_dates_are_copied(tmp_path):
    X = messy()
    kinds = ["identifier", "text", "date", "date", "time", "categorical"]
    space = ck.FeatureSpace.from_data(X)
    assert [feature.kind for feature in space] == ck.column_kinds(X)["kind"].tolist() == kinds
    assert ck.FeatureSpace.from_json(space.to_json()) == space and "Called" not in space.to_json()
    rows = space.sample(200, random_state=0)
    assert rows.dtypes.equals(X.dtypes) and not rows["ref"].isin(X["ref"]).any()

    def recent(rows):
        return (rows["opened"] > "2021-06-15") & rows["ref"].str.contains("-")

    copy = ck.copy_classifier(recent, space, into="tree", sampler="uniform", random_state=0)
    assert copy.evaluate(X).fidelity_error < 0.01
    assert copy.rules()["rule"].str.contains("opened >= 2021-06-1").any()
    assert ck.load(copy.save(tmp_path / "c")).predict(X).tolist() == copy.predict(X).tolist()
    assert (
        ck.compare_classifiers(X, recent(X), "cart", n_splits=1, random_state=0).to_frame()["accuracy"].item()
        > 0.9
    )


def test_arff_keeps_its_declared_types_its_quotes_and_none_of_its_comments(tmp_path):
    content = """@relation r
@attribute zip string  % not a number
@attribute 'kind of' {01, 2}
@attribute note string
@attribute day date 'd/M/yyyy'
@attribute n numeric% a count
@data
10115, 01, '?', 01/02/2024, 1 % a comment, with a comma
'20095', 2, "it's 5%, or so ", '02/03/2024', ?
80331, ?, 10%, ?, 3.5
"""
    expected = {
        "zip": ["10115", "20095", "80331"],
        "kind of": ["01", "2", np.nan],
        "note": ["?", "it's 5%, or so ", "10%"],
        "day": pd.to_datetime(["2024-02-01", "2024-03-02", None]),
        "n": [1, np.nan, 3.5],
    }
    pd.testing.assert_frame_equal(read(tmp_path, content), pd.DataFrame(expected))


def test_a_formula_without_a_stored_value_is_refused_on_the_sheet_that_is_read(tmp_path):
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        CLEAN.to_excel(book, sheet_name="Plain", index=False)
        CLEAN.assign(twice="=2*B2").to_excel(book, sheet_name="Worked", index=False)
    assert ck.read_table(tmp_path / "t.xlsx", sheet="Plain").shape == CLEAN.shape
    with pytest.raises(ck.CopykitError, match="cell F2 holds a formula"):
        ck.read_table(tmp_path / "t.xlsx", sheet="Worked")


def test_without_trimming_text_is_as_pandas_reads_it(tmp_path):
    table = read(tmp_path, content := "age, sex,job\n39, Male,cook \n50, Female, ?\n", trim=False)
    assert table.to_numpy().tolist() == pd.read_csv(io.StringIO(content)).to_numpy().tolist()
    assert list(table) == ["age", "sex", "job"]
