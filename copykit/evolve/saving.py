"""An evolved dataset from its saved parts, ready to be checked at other points, resumed or drawn from."""

from collections.abc import Sequence
from typing import NoReturn

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin

from copykit._core.errors import InputError
from copykit.classifiers import Classifier
from copykit.evolve.contest import CandidateScores, Contest
from copykit.evolve.dataset import generator_of
from copykit.evolve.labels import Relabelled
from copykit.evolve.result import Evolved
from copykit.evolve.run import Origin, Run
from copykit.io.estimators import estimator_from
from copykit.io.saved import Saved
from copykit.portfolio import standardise, twin_groups


class Unsaved(ClassifierMixin, BaseEstimator):
    def __init__(self, name: str) -> None:
        self.name = name

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> NoReturn:
        raise InputError(
            "It is code of your own, so it was not saved. Only the finished results can be used."
        )

    predict = fit

    def __repr__(self) -> str:
        return self.name


def restore(saved: Saved, classifiers: Sequence[Classifier] = ()) -> Evolved:
    facts, parts = saved.facts, saved.parts
    X, settings, seed = parts["X"], facts["settings"], facts["seed"]
    if saved.version == 1 and (
        codes := X.attrs.pop("categorical", None)
    ):  # it marked an ARFF file's codes so
        X = X.astype({name: "category" for name in codes if name in X})
    players = classifiers or [
        name
        or (
            estimator_from(parts[f"classifier{k}"])
            if f"classifier{k}" in parts
            else Unsaved(facts["names"][k])
        )
        for k, name in enumerate(facts["classifiers"])
    ]
    contest = Contest(tuple(players), settings["n_classes"])
    origin: Origin
    if "classes" in facts:
        classes = np.array(facts["classes"])
        origin = Relabelled(
            X, standardise(X), contest, classes, parts.get("original"), facts["most_changed"], settings
        )
    else:
        origin = generator_of(contest, settings, seed)
    standing = CandidateScores._make(parts[name] for name in CandidateScores._fields)
    history = parts["history"]
    run = Run(origin, parts["genes"], standing, facts["chosen"], history, facts["cancelled"], settings, seed)
    checks = pd.DataFrame(parts["checks"], pd.Index(contest.names, name="classifier"))
    unconverged = facts.get("unconverged", [])
    twins_apart = twin_groups(standardise(X)) is not None if saved.version == 1 else facts["twins_apart"]
    y, largest_class = parts["y"]["label"], facts["largest_class"]
    return Evolved(X, y, checks, largest_class, facts["point"], run, unconverged, twins_apart)
