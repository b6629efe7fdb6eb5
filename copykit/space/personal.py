"""Which values of a column may be kept. A space is written into files, so none may point to a person."""

import re

import numpy as np
import pandas as pd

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
_PERSON = re.compile(
    r"(?i)((first|last|full|sur|user)[\W_]?)?name"
    r"|(patient|customer|client|employee|person|user|member|student|applicant)[\W_]?(name|id|no|number)?"
    r"|e?-?mail|(tele)?phone|ssn|iban"
)


def is_key(column: pd.Series) -> bool:
    """Whether a column of whole numbers only names the rows."""
    return bool(
        column.dtype.kind in "iu" and _KEY.search(str(column.name)) and len(column) >= 10 and column.is_unique
    )


def names_people(column: pd.Series) -> bool:
    """Whether a column has many values, under a name such as patient_id."""
    return bool(_PERSON.fullmatch(str(column.name))) and column.nunique() > _SHORT_LIST


def inert_kind(counts: pd.Series) -> str | None:
    """ "text" or "identifier" if the counted texts repeat too seldom to learn from, and else None."""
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
    long_list = len(counts) > _SHORT_LIST and len(rare) > len(counts) / 2
    if names_people(column) or (long_list and not _is_ordinary_tail(counts, rare)):
        kept = counts[counts >= max(MANY_ROWS, MUCH_OF_A_COLUMN * counts.sum())]
    else:
        kept = counts.drop([*_remarks(rare), *filter(_is_address, rare.index)], errors="ignore")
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
        and rare.sum() < counts.sum() / 4
        and _plain_words(rare).mean() > 0.5
        and (rare <= 1).mean() <= 0.75
    )


def _remarks(rare: pd.Series) -> list[object]:
    """Phrases that one row each holds, if most rare values are such, and they are several or long."""
    lone = rare[(rare <= 1).to_numpy() & ~_plain_words(rare)]
    usual = len(lone) > len(rare) / 2 and (len(lone) >= 3 or _is_wordy(lone))
    return [value for value in lone.index if usual and isinstance(value, str)]
