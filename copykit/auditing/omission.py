"""What a copy loses without some features."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import mode
from sklearn.ensemble import RandomForestRegressor

from copykit._core.display import Result, percent
from copykit._core.seeds import draw_seed
from copykit._core.threads import steady
from copykit._core.validation import ColumnName
from copykit.auditing.bench import Bench
from copykit.copying.score import counted, fewer_mistakes
from copykit.samplers.base import one_of_each
from copykit.space import Points, embed, owners

_GUESSES = 15


@dataclass(frozen=True, repr=False, eq=False)
class Omission(Result):
    """The fidelity of a copy that is not shown `features`, beside that of the full copy."""

    features: list[ColumnName]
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
def leave_out(
    bench: Bench, features: list[ColumnName], real: Points | None, rng: np.random.Generator
) -> Omission:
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
