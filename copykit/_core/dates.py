"""Recognising dates that are written as text."""

import re
from datetime import datetime
from itertools import product

import pandas as pd

_DAYS = ["%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d.%m.%y", "%d-%b-%Y", "%d-%b-%y", "%d %b %Y", "%d %B %Y"]
_DAYS += ["%b %d, %Y", "%B %d, %Y", "%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y", "%d-%m-%Y", "%m-%d-%Y"]
_TIMES = ["", " %I:%M %p", " %I:%M:%S %p"]
_TIMES += map("".join, product(" T", ["%H:%M", "%H:%M:%S", "%H:%M:%S.%f"], ["", "%z"]))
_THREE_PARTS = re.compile(r"\w+\W+\w+\W+\d")
#: pandas' name for ISO 8601 in any mix of precisions.
ISO = "ISO8601"


def date_formats(values: list[str]) -> list[str]:
    """The formats that fit all of the distinct texts `values`. If there are two, the first has the day first.

    >>> date_formats(["01/02/2024", "13/02/2024"]), date_formats(["1.2.3"])
    (['%d/%m/%Y'], [])
    """
    if not values or len(first := values[0]) > 40 or not _THREE_PARTS.match(first):
        return []
    # Each day's pattern is tried on the first words alone, as there are too many pairs to compile.
    days = [day for day in _DAYS if _fits(" ".join(first.split()[: len(day.split())]).split("T")[0], day)]
    likely = [day + time for day, time in product(days, _TIMES) if _fits(first, day + time)]
    texts = pd.Series(values if days else [], dtype="str")
    fitting = [each for each in likely if parse_dates(texts, each).notna().all()]
    return [ISO] if not fitting and _DAYS[0] in days and parse_dates(texts, ISO).notna().all() else fitting


def parse_dates(values: pd.Series, pattern: str) -> pd.Series:
    """Times with an offset are given in UTC."""
    moments = pd.to_datetime(values, format=pattern, errors="coerce", utc=True)
    return moments if "%z" in pattern else moments.dt.tz_localize(None)


def _fits(text: str, pattern: str) -> bool:
    try:
        return bool(datetime.strptime(text, pattern))
    except ValueError:
        return False


def iso_text(column: pd.Series) -> pd.Series:
    """Dates as ISO 8601 text, with the time of day only if some have one."""
    timed = (column.dropna() != column.dropna().dt.normalize()).any()
    return column.dt.strftime("%Y-%m-%dT%H:%M:%S%z" if timed else "%Y-%m-%d")
