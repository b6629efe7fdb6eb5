"""How results show themselves: sentences and a table, with users' text kept as text."""

from collections.abc import Iterable, Mapping
from html import escape

import pandas as pd


def percent(share: float) -> str:
    """A share as a percentage that never rounds to all or nothing unless it is.

    >>> percent(0.1234), percent(0.0002), percent(0.9998), percent(1.0)
    ('12.3%', '0.02%', '99.98%', '100.0%')
    """
    digits, share = 1, round(share, 12)  # beyond that is the rounding of sums
    while 0 < min(share, 1 - share) * 100 < 0.5 * 10**-digits:
        digits += 1
    return f"{share:.{digits}%}"


def number(value: float) -> str:
    """About four significant digits, and no exponent for everyday sizes.

    >>> number(18424.2), number(0.123456), number(3.0)
    ('18,424', '0.1235', '3')
    """
    return f"{value:,.0f}" if 1_000 <= abs(value) < 1e15 else f"{value:.4g}"


def plural(n: int, noun: str) -> str:
    """A count with its noun.

    >>> plural(1, "row"), plural(1_200, "query"), plural(0, "class")
    ('1 row', '1,200 queries', '0 classes')
    """
    many = f"{noun[:-1]}ies" if noun.endswith("y") else f"{noun}es" if noun.endswith("s") else f"{noun}s"
    return f"{n:,} {noun if n == 1 else many}"


def _cell(value: object) -> object:
    return number(value) if isinstance(value, float) else f"{value:,}" if type(value) is int else value


def html_block(
    sentences: Iterable[str] = (),
    table: pd.DataFrame | None = None,
    cautions: Iterable[str] = (),
    sections: Mapping[str, list[str]] | None = None,
) -> str:
    """Escaped HTML that JupyterLab will not read as mathematics."""
    bar = "border-left: 4px solid #d55e00; padding-left: .7em"
    parts = [f'<p class="caution" style="{bar}"><b>Caution.</b> {escape(text)}</p>' for text in cautions]
    parts += [f"<p>{escape(text)}</p>" for text in sentences]
    for title, texts in (sections or {}).items():
        parts += [f"<h3>{escape(title)}</h3>", *(f"<p>{escape(text)}</p>" for text in texts)]
    if table is not None:
        shown = table.map(_cell, na_action="ignore")
        named = any(table.index.names)
        if named and not any(table.columns.names):
            shown, named = shown.reset_index(allow_duplicates=True), False
        with pd.option_context("display.max_colwidth", None):
            parts.append(shown.to_html(index=named, border=0, na_rep="", max_rows=200, float_format=number))
    return f'<div class="copykit tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


class Result:
    """Base of the frozen results: one summary feeds the terminal, the notebook and the report."""

    @property
    def cautions(self) -> list[str]:
        """Reasons not to take the result at face value."""
        return []

    def summary(self) -> list[str]:
        """The result in sentences."""
        raise NotImplementedError

    def to_frame(self) -> pd.DataFrame:
        raise NotImplementedError

    def _shown_table(self) -> pd.DataFrame | None:
        return self.to_frame()

    def __repr__(self) -> str:
        return "\n".join([*(f"Caution: {text}" for text in self.cautions), *self.summary()])

    def _repr_html_(self) -> str:
        return html_block(self.summary(), self._shown_table(), self.cautions)
