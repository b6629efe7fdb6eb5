"""Why a classifier loses on a distribution: the traits that the gap needs, and the remedies that close it."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import RobustScaler

from copykit._core.display import Result
from copykit._core.errors import InputError
from copykit._core.seeds import draw_seed, rng_for
from copykit._core.threads import steady
from copykit.classifiers import Classifier, make_classifier, name_of
from copykit.evolve.draws import CHECK_ROWS, Draws
from copykit.portfolio import cross_validate, fit_cost, for_screening

SCALING, MORE_ROWS, NO_NOISE, TUNING = REMEDIES = (
    "robust scaling",
    "ten times the rows",
    "dropping noise columns",
    "tuning",
)
_NOISE_COLUMNS = "noise columns"
_DRAWS = 3
#: A trait is needless if the gap keeps this share without it. A remedy closes the gap if it leaves this share.
_KEPT, _LEFT = 0.85, 1 / 3
_LEAST_GAP = 0.05
#: Microseconds beyond which a fit on more rows is not tried.
_MOST_COST = 20e6
_MOST_ITERATIONS = 200_000
#: Each of these settings is tried alone, where the classifier has it.
_GRID: dict[str, list[Any]] = {
    "C": [100, 10_000],
    "gamma": [3, 30],
    "n_neighbors": [1, 25],
    "max_features": [None],
    "min_samples_leaf": [1, 10],
    "max_depth": [2],
    "alpha": [1e-4, 0.01, 1.0],
    "learning_rate_init": [0.02],
    "hidden_layer_sizes": [(50, 50)],
    "reg_param": [0.1],
}


@dataclass(frozen=True, repr=False, eq=False)
class Reason(Result):
    """Why the `loser` loses to the `winner`. Each gap is scikit-learn's own, on three fresh draws or fewer.

    Attributes
    ----------
    traits : list of str
        Those that the gap needs. The others could be switched off.
    gap, reduced_gap : float
        The gap on those draws, and the gap with the needed traits alone.
    parameters : dict
        The generator with the needed traits alone.
    remedies : Series
        The gap after each remedy is given to the loser alone. It is NaN if the remedy does not apply.
    cures : list of str
        The remedies that leave at most a third of the gap.
    """

    winner: str
    loser: str
    traits: list[str]
    gap: float
    reduced_gap: float
    parameters: dict[str, list[Any]]
    remedies: pd.Series
    #: The setting that did best.
    tuned: str

    @property
    def cures(self) -> list[str]:
        return (
            self.remedies.index[self.remedies <= _LEFT * self.gap].tolist() if self.gap >= _LEAST_GAP else []
        )

    def summary(self) -> list[str]:
        if self.gap < _LEAST_GAP:
            return [f"{self.loser} does not clearly lose to {self.winner} here."]
        named = {TUNING: f"tuning ({self.tuned})"}
        cures = [named.get(each, each) for each in self.cures]
        needs = f"{self.loser} loses to {self.winner} on {_joined(self.traits) or 'plain clouds'}."
        if cures:
            return [needs, f"The gap is closed by {_joined(cures, 'or')}."]
        if (left := self.remedies.min()) < self.gap - _LEAST_GAP:
            best = self.remedies.idxmin()
            return [
                needs,
                f"No remedy closes the gap, but {named.get(best, best)} narrows it from {self.gap:.2f} to {left:.2f}.",
            ]
        return [needs, "None of the remedies helps."]

    def to_frame(self) -> pd.DataFrame:
        gaps = pd.concat([pd.Series({"none": self.gap}), self.remedies]).rename_axis("remedy")
        return gaps.to_frame("gap").assign(closes=gaps.index.isin(self.cures))


def _joined(parts: list[str], word: str = "and") -> str:
    return f" {word} ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


@steady()
def find_reason(draws: Draws, genes: np.ndarray, winner: Classifier, loser: Classifier, seed: int) -> Reason:
    rng, chance = rng_for(seed, "reason"), draws.mixture.shares.max()
    reduced, traits, telling = _reduce(draws, genes, winner, loser, [draw_seed(rng) for _ in range(_DRAWS)])
    seeds = [draw_seed(rng) for _ in range(_DRAWS)]

    def accuracy(
        classifier: Classifier,
        own: np.ndarray = genes,
        tables: Draws = draws,
        used: list[int] = seeds,
        columns: list[int] | None = None,
    ) -> float:
        trials = [tables.trial(own, CHECK_ROWS, each, columns) for each in used]
        return max(float(cross_validate([classifier], trials)[0].mean()), chance)

    model, best = _bounded(make_classifier(loser)), accuracy(winner)
    remedied, tuned = dict.fromkeys(REMEDIES, np.nan), ""
    remedied[SCALING] = accuracy(make_pipeline(RobustScaler(), model))
    if fit_cost(loser, 10 * draws.n, draws.mixture.d) < _MOST_COST:
        remedied[MORE_ROWS] = accuracy(model, tables=replace(draws, n=10 * draws.n), used=seeds[:1])
    if 0 < len(telling) < draws.mixture.d:
        remedied[NO_NOISE] = accuracy(loser, columns=telling)
    tried, variants, validation = {}, _variants(model), [draw_seed(rng)]
    for name, variant in variants.items():
        with suppress(InputError):  # not every classifier takes every value
            tried[name] = accuracy(variant, used=validation)
    if tried:
        remedied[TUNING] = accuracy(variants[tuned := max(tried, key=tried.__getitem__)], used=seeds[:2])
    gap, remedies = best - accuracy(loser), best - pd.Series(remedied)
    if remedies[NO_NOISE] < _KEPT * gap - _LEAST_GAP:
        traits.append(_NOISE_COLUMNS)
    reduced_gap = accuracy(winner, reduced) - accuracy(loser, reduced)
    parameters = draws.mixture.parameters(draws.mixture.tidied(reduced))
    return Reason(name_of(winner), name_of(loser), traits, gap, reduced_gap, parameters, remedies, tuned)


def _reduce(
    draws: Draws, genes: np.ndarray, winner: Classifier, loser: Classifier, seeds: list[int]
) -> tuple[np.ndarray, list[str], list[int]]:
    """The genes with each needless trait and axis switched off, the traits that are left, and the columns that tell."""
    mixture, players = draws.mixture, [for_screening(winner), for_screening(loser)]

    def gap(own: np.ndarray) -> float:
        ours, theirs = draws.each(players, seeds, own[None]).mean(axis=0)[:, 0]
        return ours - max(theirs, mixture.shares.max())

    def tells_alone(axis: int) -> bool:
        return (
            draws.accuracies(players[:1], seeds[0], whole, [axis])[0] > mixture.shares.max() + 2 * _LEAST_GAP
        )

    whole = genes
    least, slanted = _KEPT * gap(genes), mixture.named(genes)["turn"].any()
    for trait in mixture.present(genes):
        genes = fewer if gap(fewer := mixture.without(genes, [trait])) >= least else genes
    telling = []
    for axis in range(mixture.axes):
        if (fewer := mixture.silenced(genes, axis)).tobytes() == genes.tobytes() or gap(fewer) >= least:
            genes = fewer
            telling += [axis] if not slanted and tells_alone(axis) else []
        else:
            telling.append(axis)
    traits, groups = mixture.present(mixture.tidied(genes))[::-1], mixture.named(genes)
    # The parity of one column, or one stripe for each class, only shifts the classes.
    shifts = {"parity": np.sum(groups["parity"] > 0.2) < 2, "stripes": mixture.n_clusters(genes) < 2}
    traits = list(dict.fromkeys("shifted classes" if shifts.get(each) else each for each in traits))
    if "a slant" in traits and (thin := {"thin directions", "tight clusters"} & set(traits)):
        traits = ["thin, slanted classes", *(each for each in traits if each not in {"a slant", *thin})]
    if len(traits) > 1 and "shifted classes" in traits:  # that goes without saying
        traits.remove("shifted classes")
    mixed = slanted or "correlations that differ by class" in traits
    return genes, traits, list(range(mixture.axes)) if mixed else telling


def _bounded(model: BaseEstimator) -> BaseEstimator:
    """libsvm has no limit on its iterations, and takes minutes with a large C or with far outliers."""
    endless = [key for key, value in model.get_params().items() if key.endswith("max_iter") and value == -1]
    return model.set_params(**dict.fromkeys(endless, _MOST_ITERATIONS))


def _variants(model: BaseEstimator) -> dict[str, BaseEstimator]:
    return {
        f"{key.split('__')[-1]}={value}": clone(model).set_params(**{key: value})
        for key, present in model.get_params().items()
        for value in _GRID.get(key.split("__")[-1], [])
        if present not in (value, "deprecated")
    }
