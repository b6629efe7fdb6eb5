"""Verdicts on the gaps between groups' rates."""

from collections.abc import Callable, Iterator
from math import comb
from typing import NamedTuple

import numpy as np

from copykit._core.display import percent
from copykit._core.validation import Label
from copykit.auditing.estimation import Estimate, Interval, difference, ratio
from copykit.auditing.findings import FOUND, INCONCLUSIVE, NONE, VERDICTS, Finding, joined

#: A gap in the rate of true or of false positives matters from here on.
ERROR_GAP = 0.1
ERROR_RATES = {"true_positive": "truly", "false_positive": "not truly"}


class Gap(NamedTuple):
    """One group's rate beside the reference group's."""

    group: str
    reference: str
    own: Estimate
    theirs: Estimate
    verdict: str

    def between(self, how: Callable[[Interval, Interval], Interval]) -> Interval:
        return how(self.own.interval(), self.theirs.interval())

    @property
    def remedy(self) -> str:
        """A larger budget narrows the intervals for this table, but not the chance in which rows it holds."""
        widths = [
            np.ptp(difference(how(self.own), how(self.theirs))[1:])
            for how in (Estimate.interval, Estimate.population_interval)
        ]
        return "A larger budget" if widths[0] > 0.7 * widths[1] else "More rows of these groups"


def judge_gaps(
    rates: dict[str, Estimate], reference: str | None, risk: float, min_ratio: float | None
) -> Iterator[Gap]:
    """Without a `reference`, the group whose rate is surely highest is taken, and every pair counts as tried.

    Rates are judged by their ratio, or if there is no `min_ratio`, by their difference.
    """
    risk /= max(len(rates) - 1 if reference in rates else comb(len(rates), 2), 1)
    if reference is None or reference not in rates:
        reference = max(rates, key=lambda name: rates[name].population_interval().low)
    theirs = rates[reference]
    for name, own in rates.items():
        if name == reference:
            continue
        strict = difference(own.population_interval(risk), theirs.population_interval(risk))
        gap = (difference if min_ratio is None else ratio)(
            own.population_interval(), theirs.population_interval()
        )
        least, most = (-ERROR_GAP, ERROR_GAP) if min_ratio is None else (min_ratio, 1 / min_ratio)
        if not strict.low <= 0 <= strict.high and not least <= gap.value <= most:
            yield Gap(name, reference, own, theirs, FOUND)
        else:
            yield Gap(
                name, reference, own, theirs, NONE if least <= gap.low and gap.high <= most else INCONCLUSIVE
            )


def _gravest[Key](gaps: dict[Key, list[Gap]]) -> tuple[str, Key, list[Gap]]:
    """The gravest verdict, the key under which its clearest gap stands, and that key's gaps with this verdict."""

    def gravity(gap: Gap) -> tuple[int, float]:
        _, low, high = ratio(gap.own.population_interval(), gap.theirs.population_interval())
        surely = min(high, 1 / low if low else np.inf)
        return VERDICTS.index(gap.verdict), surely if gap.verdict == FOUND else -abs(
            gap.own.share - gap.theirs.share
        )

    key, worst = min(
        ((key, gap) for key, each in gaps.items() for gap in each), key=lambda pair: gravity(pair[1])
    )
    return worst.verdict, key, sorted((gap for gap in gaps[key] if gap.verdict == worst.verdict), key=gravity)


def disparity(name: str, gaps: dict[Label, list[Gap]], min_ratio: float) -> Finding:
    if not any(gaps.values()):
        return Finding(
            "disparity", name, INCONCLUSIVE, f"Too few groups of {name} have enough rows to be compared."
        )
    verdict, answer, (gap, *others) = _gravest(gaps)
    value, low, high = gap.between(ratio)
    span = f" ({low:.2f} to {high:.2f})" if f"{low:.2f}" != f"{high:.2f}" and np.isfinite(high) else ""
    said = (
        f"“{answer}” goes to {percent(gap.own.share)} of “{gap.group}” and {percent(gap.theirs.share)} of "
        f"“{gap.reference}”" + (f", a ratio of {value:.2f}{span}" if np.isfinite(value) else "")
    )
    also = joined((f"“{each.group}”" for each in others), most=3)
    endings = {
        FOUND: f"That is past the line of {min_ratio:g}" + (f", as it is for {also}." if others else "."),
        INCONCLUSIVE: f"Chance could put that on either side of {min_ratio:g}. {gap.remedy} would settle it.",
        NONE: f"That is the widest gap, and each shown is surely within the line of {min_ratio:g}.",
    }
    return Finding("disparity", name, verdict, f"{said}. {endings[verdict]}")


def unequal_errors(name: str, gaps: dict[tuple[Label, str], list[Gap]]) -> Finding:
    if not any(gaps.values()):
        return Finding(
            "error_rates", name, INCONCLUSIVE, f"Too few groups of {name} have enough rows of each class."
        )
    verdict, (positive, rate), (gap, *_) = _gravest(gaps)
    said = (
        f"Of rows that are {ERROR_RATES[rate]} “{positive}”, the model says “{positive}” for "
        f"{percent(gap.own.share)} of “{gap.group}” and {percent(gap.theirs.share)} of “{gap.reference}”."
    )
    endings = {
        FOUND: "",
        INCONCLUSIVE: f" Chance could make that gap more or less than {ERROR_GAP:.0%}. {gap.remedy} would settle it.",
        NONE: f" That is the widest gap, and each is surely under {ERROR_GAP:.0%}.",
    }
    return Finding("error_rates", name, verdict, said + endings[verdict])
