"""What changed from one model to the next, with a verdict on each question."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from copykit._core.display import percent
from copykit.auditing.effects import ChangedRules, Effects, part_of_whole
from copykit.auditing.estimation import Estimate, Interval
from copykit.auditing.findings import (
    FOUND,
    INCONCLUSIVE,
    NONE,
    Finding,
    Verdicts,
    gravest_first,
    joined,
    share_text,
)
from copykit.auditing.steadiness import Steadiness
from copykit.blackbox import LOST, Replayed
from copykit.copying.score import counted

#: Without a `max_change`, a change that was not seen is ruled out from this share on.
_SMALL = 0.01


@dataclass(frozen=True, repr=False, eq=False)
class Change(Verdicts):
    """How a new model's answers differ from an old one's. Shares are of the table's rows, with 95% intervals.

    Attributes
    ----------
    findings : DataFrame
        A row for each question, the gravest first: its `topic`, `subject`, `verdict` and `text`.
    share : float
        The share of rows whose answer changed.
    interval : (float, float)
        Its interval.
    moves : DataFrame
        By old and new answer: the `share` of rows that went from one to the other.
    rules, dropped_rules : sequence of Override
        Those that only the new model has, and only the old.
    explained : (float, float, float) or None
        The share of the changes that lie within those rules, and its interval.
    regions : DataFrame
        Where the other changes crowd: each region's `rows`, the share of them that `changed`, and its part of all.
    groups, accuracy : result or None
        The effect on each group, and on how often the answer is right.
    spent : dict
        For "old" and "new", the queries by purpose.
    settings : dict
        What it takes to repeat the run, with `seed`.
    """

    estimate: Estimate
    real: bool
    moves: pd.DataFrame
    rules: ChangedRules
    dropped_rules: ChangedRules
    #: The shares of rows that changed within a rule, and outside all.
    parts: tuple[Estimate, Estimate]
    regions: pd.DataFrame
    groups: Effects | None
    accuracy: Effects | None
    steadiness: dict[str, Steadiness]
    spent: dict[str, dict[str, int]]
    replayed: Replayed
    settings: dict[str, Any]
    seed: int
    cancelled: bool

    @property
    def share(self) -> float:
        return self.estimate.share

    @property
    def interval(self) -> tuple[float, float]:
        return self.estimate.interval()[1:]

    @property
    def explained(self) -> Interval | None:
        return part_of_whole(*self.parts) if self.estimate.bounds[0] else None

    def verdicts(self) -> list[Finding]:
        """The rows of `findings`."""
        found = [self._changed(), *(each._replace(topic="new_rule") for each in self.rules.findings())]
        if self.dropped_rules:
            found += [each._replace(topic="dropped_rule") for each in self.dropped_rules.findings()]
        for part in filter(None, [self.groups, self.accuracy]):
            found += part.verdicts
        return gravest_first(found)

    def _changed(self) -> Finding:
        (low, high), most = self.interval, self.settings["max_change"]
        kind = "real" if self.real else "synthetic"
        said = f"The answer changed for {share_text(self.estimate.interval())} of {self.estimate.n_rows:,} {kind} rows"
        ways = [
            f"{percent(row.share)} from “{row.Index[0]}” to “{row.Index[1]}”"
            for row in self.moves.itertuples()
            if row.share
        ]
        said += f": {joined(ways)}." if low and ways else "."
        # Two models that are the same but answer at random differ on about the mean of their own shares.
        noise = max(
            (counted(each.changed)["high"] for each in self.steadiness.values() if each.changed.any()),
            default=0,
        )
        if low > max(most or 0, noise):
            verdict, ending = FOUND, "" if most is None else f" That is over the limit of {percent(most)}."
        elif most is None and high <= _SMALL and not low and not noise:
            verdict, ending = NONE, " No change was seen."
        elif most is not None and high <= most:
            verdict, ending = NONE, f" That is within the limit of {percent(most)}."
        elif noise:
            verdict, ending = INCONCLUSIVE, " Random answers could account for that."
        else:
            verdict = INCONCLUSIVE
            ending = f" It may be over {percent(_SMALL if most is None else most)}. A larger budget would settle it."
        return Finding("change", "any", verdict, said + ending)

    @property
    def cautions(self) -> list[str]:
        said = [
            f"The {name} model answers at random: asked twice, it changed {each.changed.sum()} of {len(each.changed)} "
            "answers. That noise is counted among the changes."
            for name, each in self.steadiness.items()
            if each.changed.any()
        ]
        if self.cancelled:
            said.append("The run was stopped early, so most questions were left open.")
        if lost := sum(each.get(LOST, 0) for each in self.spent.values()):
            said.append(f"Requests for {lost:,} rows got no answer and count against the budget.")
        return said + self.replayed.summary()

    def places(self) -> list[str]:
        """Where the changes lie, in sentences."""
        said = []
        if (self.rules or self.dropped_rules) and self.explained:
            said.append(f"The rules cover {share_text(self.explained)} of the changes.")
        said += [
            f"Where {row.Index}, the answer changed for {share_text(Interval(row.changed, row.low, row.high))} of "
            f"{row.rows:,} rows. That is about {row.share_of_change:.0%} of the changes."
            for row in self.regions.itertuples()
        ]
        if not said and self.explained:
            said.append("No rule or region was found in which the changes crowd.")
        return said

    def sections(self) -> dict[str, list[str]]:
        return {"Where the answers changed": self.places()} if self.places() else {}

    def spending(self) -> pd.DataFrame:
        """Queries sent to each model, by purpose."""
        table = pd.DataFrame(self.spent).fillna(0).astype(int)
        return pd.concat([table, table.sum().to_frame("total").T]).rename_axis("purpose")
