"""The six conclusions of the thesis, each put to a test on a study's own figures."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.stats import binomtest

from copykit._core.display import percent

_CASE = ["problem", "pair"]
HOLDS, PARTLY, FAILS = "it holds", "it holds in part", "it does not hold"


def check_conclusions(thesis: pd.DataFrame, unbalanced: pd.DataFrame, equal: pd.DataFrame) -> pd.DataFrame:
    tests: dict[str, Callable[[], tuple[str, str]]] = {
        "More overlap need not make copies worse, within one family.": lambda: _overlap(thesis),
        "The spherical balancer makes better copies than the normal sampler.": lambda: _balancer(
            thesis, equal
        ),
        "Balance is what makes few rows suffice.": lambda: _balance(thesis, unbalanced),
        "A copy in another family is worse.": lambda: _families(thesis),
        "A copy that beats its original shows that the original's family suits the data badly.": lambda: (
            _beaten(thesis)
        ),
        "More rows help only up to a point.": lambda: _plateau(thesis),
    }
    return pd.DataFrame(
        [(claim, *test()) for claim, test in tests.items()], columns=["conclusion", "verdict", "evidence"]
    )


def _errors(trials: pd.DataFrame, sampler: str, by: list[str] = _CASE) -> pd.Series:
    return trials[trials["sampler"] == sampler].set_index(by)["fidelity_error"]


def _lower(first: pd.Series, second: pd.Series) -> tuple[bool, str]:
    """Whether the first errors are the lower, by a one-sided sign test at 5%, and the figures in words."""
    first, second = first.align(second, join="inner")
    wins, losses = int((first < second).sum()), int((first > second).sum())
    p = binomtest(wins, max(wins + losses, 1), alternative="greater").pvalue
    means = f"a mean error of {percent(first.mean())} against {percent(second.mean())}"
    return p < 0.05, f"lower in {wins} of {len(first)} cases (p = {p:.2g}), with {means}"


def _smallest(trials: pd.DataFrame) -> pd.DataFrame:
    return trials[trials["size"] == trials["size"].min()]


def _overlap(thesis: pd.DataFrame) -> tuple[str, str]:
    levels = thesis.query("series == 'overlap' and pair == 'svm to svm'").groupby("level")
    (hard, easy), (worse, better) = (
        levels[name].mean().iloc[[0, -1]] for name in ("original_accuracy", "fidelity_error")
    )
    said = (
        f"From the least overlap to the most, the SVM's accuracy goes from {percent(easy)} to {percent(hard)}, and the "
        f"mean error of its SVM copies from {percent(better)} to {percent(worse)}."
    )
    rule = (
        " It holds if that rises by under two points, and in part if by under a quarter of the accuracy lost."
    )
    rise, lost = worse - better, easy - hard
    return HOLDS if rise < 0.02 else PARTLY if rise < lost / 4 else FAILS, said + rule


def _balancer(thesis: pd.DataFrame, equal: pd.DataFrame) -> tuple[str, str]:
    """It holds if the balancer wins both for the rows that it keeps and for the queries that it spends."""
    small, by = _smallest(thesis), [*_CASE, "budget"]
    kept, by_rows = _lower(_errors(small, "balancer"), _errors(small, "normal"))
    spent, by_queries = _lower(_errors(equal, "balancer", by), _errors(equal, "normal", by))
    cost = small.query("sampler == 'balancer'")["queries"].median()
    said = f"For {small['size'].min():,.0f} rows kept, at a median of {cost:,.0f} queries, its error is {by_rows}."
    return [FAILS, PARTLY, HOLDS][int(kept) + int(spent)], f"{said} For equal queries, it is {by_queries}."


def _balance(thesis: pd.DataFrame, unbalanced: pd.DataFrame) -> tuple[str, str]:
    holds, figures = _lower(_errors(_smallest(thesis), "balancer"), _errors(unbalanced, "sphere"))
    return (
        HOLDS if holds else FAILS,
        f"Beside as many unbalanced rows from the same sphere, the error is {figures}.",
    )


def _families(thesis: pd.DataFrame) -> tuple[str, str]:
    errors = thesis.pivot_table("fidelity_error", ["problem", "sampler", "size"], "pair")
    (first, to_tree), (second, from_tree) = (
        _lower(errors["svm to svm"], errors[pair]) for pair in ("svm to tree", "tree to svm")
    )
    said = f"From SVM to SVM, the error is {to_tree} for SVM to tree. Beside tree to SVM, it is {from_tree}."
    return [FAILS, PARTLY, HOLDS][int(first) + int(second)], said


def _beaten(thesis: pd.DataFrame) -> tuple[str, str]:
    """It holds if some copies win by McNemar's test at 1%, nearly always where their family also wins on the
    real data.
    """
    direct = thesis.groupby(["problem", "original"])["original_accuracy"].first()
    winners = thesis[thesis["p_beats_original"] < 0.01]
    own = direct.reindex(pd.MultiIndex.from_frame(winners[["problem", "family"]])).to_numpy()
    right = int(np.sum(own > winners["original_accuracy"]))
    said = (
        f"{len(winners)} of {len(thesis)} copies beat their original at p < 0.01. In {right} of those, the "
        "copy's family "
        "also does better than the original's when both learn from the real data."
    )
    return HOLDS if right >= 0.9 * len(winners) > 0 else PARTLY if right else FAILS, said


def _plateau(thesis: pd.DataFrame) -> tuple[str, str]:
    """It holds if the last step gains under two points in most cases, and in part if it merely gains less
    than the first.
    """
    errors = thesis.query("sampler == 'normal'").pivot_table("fidelity_error", _CASE, "size")
    first, last = (errors.iloc[:, k] - errors.iloc[:, k + 1] for k in range(2))
    few, some, many = errors.columns
    said = (
        f"With the normal sampler, the error falls by a median of {100 * first.median():.1f} points from "
        f"{few:,.0f} rows to "
        f"{some:,.0f}, and by {100 * last.median():.1f} from there to {many:,.0f}. That last gain is under "
        "two points in "
        f"{(last < 0.02).sum()} of {len(last)} cases."
    )
    return HOLDS if (last < 0.02).mean() > 0.5 else PARTLY if last.median() < first.median() else FAILS, said
