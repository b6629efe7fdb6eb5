"""Which values of a column may be kept. A space is written into files, so none may point to a person."""

import re

import numpy as np
import pandas as pd

from copykit._core.validation import ColumnName
from copykit.space.feature import MAX_CATEGORIES

#: A value that fewer rows hold is rare. A table may well have several rows for each person.
MANY_ROWS = 15
#: A value that fills this share of a column is no person's, even in a column of names.
MUCH_OF_A_COLUMN = 0.05
#: A list of more values, most of them rare, is taken to be personal.
_SHORT_LIST = 20
_MOST_ORDINARY_WORDS = 100
_SENTENCE = 4

_ADDRESS_OR_UUID = re.compile(r"\S+@\S+\.\w+|[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}")
_KEY = re.compile(r"(?i:(^|[\W_])(id|uuid|guid)$|^id[\W_]|^unnamed: 0$)|[a-z](Id|ID)$")
_ROLE = "(patient|customer|client|employee|person|user|member|student|applicant|holder|owner)"
_PERSON = re.compile(
    rf"(?i)((first|last|full|sur|user)[\W_]?)?name|e?-?mail|(tele)?phone|ssn|iban|{_ROLE}"
    rf"|(\w+[\W_])?{_ROLE}[\W_]?(name|id|no|number)"
)
#: This names people only above text: account_holder does, and calls_per_customer does not.
_KIND_OF_PERSON = re.compile(rf"(?i)\w+[\W_]{_ROLE}")
_SERIAL_NUMBER = re.compile(r"\D*\d{6,}\D*|\W?\d{3}[ .)-]+\d{2,4}[ .-]\d{4}")
_NOTHING = re.compile(r"(?i)\W*(none|no|nil|n/?a|null|unknown|nothing)?\W*")
#: Text this short, such as a state's code, names nobody.
_ABBREVIATION = 3
_LEAST_PEOPLE = 5


def is_key(column: pd.Series) -> bool:
    """Whether a column of whole numbers only names the rows."""
    return bool(
        column.dtype.kind in "iu" and _KEY.search(str(column.name)) and len(column) >= 10 and column.is_unique
    )


def names_people(column: pd.Series) -> bool:
    """Whether a column has a name such as patient_id, or long serial numbers as text, and enough values for people."""
    some = [value for value in column.dropna().head(50) if isinstance(value, str)]
    serial = some and all(map(_SERIAL_NUMBER.fullmatch, some))
    name = str(column.name)
    if not (serial or _PERSON.fullmatch(name) or (some and _KIND_OF_PERSON.fullmatch(name))):
        return False
    counts = column.value_counts()
    return len(counts) > _SHORT_LIST or (len(counts) >= _LEAST_PEOPLE and counts.median() < MANY_ROWS)


def once_for_each_person(table: pd.DataFrame) -> dict[ColumnName, pd.Series]:
    """The columns that only repeat a fact about a person, with one row for each person.

    In a monthly panel, 24 rows share a salary or a date of birth, and yet it is one person's.
    """
    keys = (each for name, each in table.items() if each.dtype.kind != "f" or _PERSON.fullmatch(str(name)))
    person = next((each for each in keys if names_people(each) and not each.is_unique), None)
    if person is None:
        return {}
    rows = table.set_axis(pd.factorize(person)[0])
    known = rows[rows.index >= 0]
    constant = known.groupby(level=0).nunique().max() <= 1
    several = known.nunique() > _SHORT_LIST
    kept = ~rows.index.duplicated() | (rows.index < 0)
    return {name: rows.loc[kept, name] for name in table.columns[constant & several]}


def inert_kind(counts: pd.Series) -> str | None:
    """The kind "text" or "identifier" if the counted texts repeat too seldom to learn from, and else None."""
    distinct, share = len(counts), len(counts) / counts.sum()
    if _is_wordy(counts) and (distinct > MAX_CATEGORIES or (distinct > _SHORT_LIST and share > 0.3)):
        return "text"
    keyed = _KEY.search(str(counts.index.name)) and (
        distinct > MAX_CATEGORIES or (distinct >= 10 and share > 0.5)
    )
    addresses = all(map(_ADDRESS_OR_UUID.fullmatch, counts.index[:20]))
    if keyed or addresses or (distinct >= 10 and share > (0.8 if distinct <= MAX_CATEGORIES else 0.5)):
        return "text" if _is_wordy(counts) else "identifier"
    return None


def public_counts(column: pd.Series, counts: pd.Series) -> pd.Series:
    """The `counts` of those values of `column` that may be kept. There are none if most rows hold others.

    >>> remarks = pd.Series(["none"] * 97 + ["ask for Ann", "call 555 0100", "lives above the bakery"])
    >>> public_counts(remarks, remarks.value_counts()).to_dict()
    {'none': 97}
    """
    rare = counts[counts < MANY_ROWS]
    abbreviated = all(isinstance(value, str) and len(value.strip()) <= _ABBREVIATION for value in rare.index)
    long_list = len(counts) > _SHORT_LIST and len(rare) > len(counts) / 2 and not abbreviated
    if names_people(column) or (long_list and not _is_ordinary_tail(counts, rare)):
        kept = counts[counts >= max(MANY_ROWS, MUCH_OF_A_COLUMN * counts.sum())]
    else:
        kept = counts.drop([*_remarks(counts, rare), *filter(_is_address, rare.index)], errors="ignore")
    return kept if kept.sum() >= counts.sum() / 2 else kept.iloc[:0]


def stand_in(counts: pd.Series) -> tuple[str, str | int]:
    """The kind of a column that is held fixed, and an invented value that has the shape of the real ones."""
    first = counts.index[0]
    if not isinstance(first, str):
        return "identifier", 10 ** (len(str(abs(int(min(counts.index))))) - 1)
    if _is_wordy(counts):
        return "text", "text"
    return "identifier", re.sub(r"\d", "0", re.sub(r"[^\W\d_]", "x", first))


def _is_address(value: object) -> bool:
    return bool(_ADDRESS_OR_UUID.search(str(value)))


def _is_wordy(counts: pd.Series) -> bool:
    return bool(np.mean([len(str(value).split()) for value in counts.index[:200]]) >= _SENTENCE)


def _plain_words(counts: pd.Series) -> np.ndarray:
    return np.array([bool(re.fullmatch(r"[^\s\d@]+", str(value))) for value in counts.index], dtype=bool)


def _is_ordinary_tail(counts: pd.Series, rare: pd.Series) -> bool:
    """Whether the rare values are as countries of birth are: single words that recur, in a small part of the rows."""
    return bool(
        len(counts) <= _MOST_ORDINARY_WORDS
        and not _NOTHING.fullmatch(str(counts.idxmax()))
        and rare.sum() < counts.sum() / 4
        and _plain_words(rare).mean() > 0.5
        and (rare <= 1).mean() <= 0.75
    )


def _remarks(counts: pd.Series, rare: pd.Series) -> list[object]:
    """Phrases that one row each holds, or a few where most rows say "none", if they are most of the rare values."""
    optional = counts.max() > counts.sum() / 2 and _NOTHING.fullmatch(str(counts.idxmax()))
    phrases = rare[((rare <= 1).to_numpy() | bool(optional)) & ~_plain_words(rare)]
    usual = len(phrases) > len(rare) / 2 and (len(phrases) >= 3 or _is_wordy(phrases))
    return [value for value in phrases.index if usual and isinstance(value, str)]
