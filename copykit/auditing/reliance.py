"""Which features the original relies on, and what a copy loses without some."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import mode
from sklearn.ensemble import RandomForestRegressor

from copykit._core.display import Result, percent
from copykit._core.errors import listed
from copykit._core.seeds import draw_seed
from copykit._core.threads import steady
from copykit.auditing.bench import Bench
from copykit.copying.score import counted, fewer_mistakes
from copykit.copying.slices import changed_by_swapping
from copykit.samplers.base import one_of_each
from copykit.space import INERT, Points, embed, owners

_LEAST_ROWS = 40
_GUESSES = 15
OTHERS = "(all others at once)"


@dataclass(frozen=True, repr=False, eq=False)
class Reliance(Result):
    """How often the original's answer changes when a feature is swapped for another row's.

    `by_copy` is the same share for the copy, on more rows. It costs nothing, and orders those that tie.
    """

    table: pd.DataFrame
    #: Features that no row varied.
    untested: list[Any]
    #: Whether lost requests left some of the swapped rows unanswered.
    cut_short: bool

    def summary(self) -> list[str]:
        if self.cut_short and not self.table["changes"].any():
            return ["What the original relies on is unknown, since lost requests used up the queries for it."]
        counts = {row.Index: f"{row.changes} of {row.rows} rows" for row in self.table.itertuples()}
        top = self.table[self.table["changes"] > 0].drop(index=OTHERS, errors="ignore").nlargest(3, "share")
        said = "Swapping one feature at a time changed none of the original's answers on the rows tried."
        if len(top):
            named = ", ".join(f"{name} ({counts[name]})" for name in top.index)
            said = f"The original's answer changed most often on swapping {named}."
        if OTHERS in counts:
            said += (
                f" {len(counts) - 1} were tried alone; swapping the rest at once changed {counts[OTHERS]}."
            )
        return (
            [said, f"Untested, since no row varied them: {listed(self.untested)}."]
            if self.untested
            else [said]
        )

    def to_frame(self) -> pd.DataFrame:
        return self.table


def find_reliance(bench: Bench, n_queries: int, named: list[Any], rng: np.random.Generator) -> Reliance:
    """If the queries cannot cover every feature, the copy's least used are swapped together, unless `named`.

    The copy knows nothing of a feature that was held fixed. Real rows can test it, and synthetic ones cannot.
    """
    space, rows = bench.copy.space, bench.score.rows
    by_copy = pd.Series(_copy_reliance(bench, rng), space.names).mask(space.inert)
    held = [feature.name for feature in space if feature.kind in INERT]
    untested = held if bench.score.synthetic else []
    order = list(by_copy.drop(untested).sort_values(ascending=False, kind="stable").index)
    most = max(n_queries // min(_LEAST_ROWS, len(rows)), 2)
    alone = sorted(order, key=lambda name: (name not in named, name not in held))[
        : most - (len(order) > most)
    ]
    groups = {name: [name] for name in order if name in alone}
    if len(order) > most:
        groups[OTHERS] = [name for name in order if name not in alone]
    size = min(n_queries // len(groups), len(rows))
    picked = np.array([rng.permutation(len(rows))[:size] for _ in groups])
    swapped = []
    for names, each in zip(groups.values(), picked, strict=True):
        columns = [column for name in names for column in space[name].columns or [name]]
        swapped.append(rows.iloc[each].reset_index(drop=True))
        swapped[-1][columns] = rows[columns].iloc[rng.integers(len(rows), size=size)].reset_index(drop=True)
    # Features take turns, so that a budget which lost requests have cut short is short for all alike.
    asked = pd.concat(swapped).sort_index(kind="stable").reset_index(drop=True)
    answered, answers = bench.copy.box.predict_some(asked, "reliance")
    changed = answers != bench.score.original_labels[picked.T.ravel()[answered]]
    owner = np.flatnonzero(answered) % len(groups)
    counts = [counted(changed[owner == k], "changes", "share") for k in range(len(groups))]
    table = pd.DataFrame(counts, pd.Index(groups, name="feature")).assign(by_copy=by_copy)
    return Reliance(table.sort_values("share", ascending=False, kind="stable"), untested, not answered.all())


@steady()
def _copy_reliance(bench: Bench, rng: np.random.Generator) -> np.ndarray:
    space = bench.copy.space
    n = int(np.clip(3_000_000 // (len(space) * len(owners(space))), 20, 20 if bench.hurried else 1_000))
    points = space.encode(bench.score.rows)[rng.integers(len(bench.score.rows), size=n)]
    return changed_by_swapping(lambda each: bench.copy.model[-1].predict(embed(space, each)), points)


@dataclass(frozen=True, repr=False, eq=False)
class Omission(Result):
    """The fidelity of a copy that is not shown `features`, beside that of the full copy."""

    features: list[Any]
    table: pd.DataFrame
    p_value: float
    #: Whether real rows showed how the other features stand in for these.
    with_proxies: bool

    def summary(self) -> list[str]:
        full, without = (percent(error) for error in self.table["fidelity_error"])
        names = " and ".join(map(str, self.features))
        verdict = "a clear loss" if self.p_value < 0.05 else "no clear loss"
        how = (
            "A small loss may mean that the original does not use it, or that other features stand in for it."
            if self.with_proxies
            else "Without real rows, this cannot show whether other features stand in for it."
        )
        return [f"Without {names}, the copy's error goes from {full} to {without}: {verdict}. {how}"]

    def to_frame(self) -> pd.DataFrame:
        return self.table


@steady()
def leave_out(bench: Bench, features: list[Any], real: Points | None, rng: np.random.Generator) -> Omission:
    """The copy votes over guesses at the hidden features, borrowed from rows that are alike in the others."""
    space = bench.copy.space
    hidden = [space.names.index(name) for name in features]
    donors = space.draw(2_000, rng) if real is None else real[:5_000]
    points = space.encode(bench.score.rows)
    vectors, shown = embed(space, donors), ~np.isin(owners(space), hidden)
    forest = RandomForestRegressor(
        _GUESSES, min_samples_leaf=5, max_features=0.5, random_state=draw_seed(rng)
    )
    forest.fit(vectors[:, shown], vectors[:, ~shown].squeeze())
    votes = []
    for theirs, ours in zip(
        forest.apply(vectors[:, shown]).T, forest.apply(bench.vectors[:, shown]).T, strict=True
    ):
        points[:, hidden] = donors[one_of_each(theirs, ours, rng)][:, hidden]
        votes.append(bench.copy.model[-1].predict(embed(space, points)))
    classes, codes = np.unique(votes, return_inverse=True)
    winners = mode(codes).mode
    wrong, full = classes[winners] != bench.score.original_labels, bench.score.disagrees
    table = pd.DataFrame([counted(full), counted(wrong)], pd.Index(["all features", "without"], name="copy"))
    return Omission(features, table, fewer_mistakes(full, wrong), real is not None)
