"""What an audit concludes on one question."""

import json
from collections.abc import Iterable, Mapping
from html import escape
from typing import NamedTuple

import pandas as pd

from copykit._core.display import Result, html_block, percent
from copykit.auditing.estimation import Interval

#: Each list begins with the gravest.
FOUND, INCONCLUSIVE, NONE = VERDICTS = ("found", "inconclusive", "none")
TOPICS = {
    "change": "Changed answers",
    "new_rule": "New rule",
    "dropped_rule": "Dropped rule",
    "unequal_change": "Unequal change by {}",
    "accuracy": "Lost accuracy",
    "override": "Override",
    "direct_use": "Direct use of {}",
    "disparity": "Unequal rates by {}",
    "error_rates": "Unequal mistakes by {}",
    "proxy": "Proxies for {}",
    "randomness": "Random answers",
    "better_copy": "A better model",
}
_COLOURS = {FOUND: "#d55e00", INCONCLUSIVE: "#e69f00", NONE: "#009e73"}


class Finding(NamedTuple):
    topic: str
    subject: str
    verdict: str
    text: str

    @property
    def by_group(self) -> bool:
        return "{}" in TOPICS[self.topic] and self.subject != "any"

    @property
    def title(self) -> str:
        return (
            TOPICS[self.topic].format(self.subject)
            if self.by_group
            else TOPICS[self.topic].removesuffix(" by {}")
        )

    def but(self, untested: str) -> Finding:
        """What was not tested is never reported as fine."""
        return (
            self._replace(verdict=INCONCLUSIVE, text=f"{self.text} But {untested}")
            if self.verdict == NONE
            else self
        )


class Verdicts(Result):
    """A result that leads with its findings."""

    spent: Mapping[str, object]
    seed: int

    def verdicts(self) -> list[Finding]:
        raise NotImplementedError

    def sections(self) -> dict[str, list[str]]:
        """The sentences that have no verdict, under their headings."""
        raise NotImplementedError

    @property
    def findings(self) -> pd.DataFrame:
        return pd.DataFrame(self.verdicts())

    def summary(self) -> list[str]:
        verdicts = [f"{each.verdict.capitalize()}. {each.title}: {each.text}" for each in self.verdicts()]
        return verdicts + [sentence for sentences in self.sections().values() for sentence in sentences]

    def to_frame(self) -> pd.DataFrame:
        return self.findings

    def to_json(self) -> str:
        """The `findings` as JSON, with the cautions, the queries that were spent and the seed."""
        content = {
            "version": 1,
            "findings": [each._asdict() for each in self.verdicts()],
            "cautions": self.cautions,
        }
        return json.dumps(content | {"spent": self.spent, "seed": self.seed}, indent=1, ensure_ascii=False)

    def verdicts_html(self) -> str:
        return html_block(cautions=self.cautions) + findings_html(self.verdicts())

    def _repr_html_(self) -> str:
        return self.verdicts_html() + html_block(sections=self.sections())


def gravest_first(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda each: (VERDICTS.index(each.verdict), list(TOPICS).index(each.topic)))


def findings_html(findings: Iterable[Finding]) -> str:
    """A line for each, with its verdict in words and in colour. Users' text stays text."""
    lines = [
        f'<li style="margin: .25em 0; padding-left: .6em; border-left: 4px solid {_COLOURS[each.verdict]}">'
        f"<b>{each.verdict.capitalize()}. {escape(each.title)}.</b> {escape(each.text)}</li>"
        for each in findings
    ]
    style = "list-style: none; padding: 0; margin: .5em 0"
    return f'<ul class="copykit verdicts tex2jax_ignore mathjax_ignore" style="{style}">{"".join(lines)}</ul>'


def share_text(share: Interval) -> str:
    """A share with its interval, unless it is exact.

    >>> share_text(Interval(0.2, 0.15, 0.3)), share_text(Interval(0.2, 0.2, 0.2))
    ('20.0% (15.0% to 30.0%)', '20.0%')
    """
    low, high = percent(share.low), percent(share.high)
    return percent(share.value) if low == high else f"{percent(share.value)} ({low} to {high})"


def joined(parts: Iterable[object], most: int = 4) -> str:
    """A list in words.

    >>> joined("abc"), joined("abcdef", most=2)
    ('a, b and c', 'a, b and 4 more')
    """
    texts = list(map(str, parts))
    if len(texts) > most:
        texts = [*texts[:most], f"{len(texts) - most} more"]
    return " and ".join(filter(None, [", ".join(texts[:-1]), *texts[-1:]]))
