"""The errors of the thesis's samplers and of PRESC. They are kept in .cache/: delete it to measure afresh."""

import warnings
from contextlib import redirect_stdout

import numpy as np
from joblib import Memory
from presc.copies import sampling
from presc.copies.copying import ClassifierCopy
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import copykit as ck
from copykit.classifiers import seeded
from copykit.copying.training import train
from copykit.space import make_encoder
from tests.benchmarks.cases import make_case

BASELINE = ["normal", "uniform", "spherical"]
OTHERS = ["boundary", "bayesian", "jacobian", "presc"]
FAMILIES = {
    "tree": DecisionTreeClassifier(),
    "linear_svm": SVC(kernel="linear"),
    "rbf_svm": SVC(C=100),
    "boosting": HistGradientBoostingClassifier(),
}


def presc_copy(case, family, budget, seed):
    np.random.seed(seed)  # noqa: NPY002 - PRESC's own seeding correlates its columns
    with redirect_stdout(None), warnings.catch_warnings(action="ignore"):
        words = case.X_train.select_dtypes(exclude="number").columns
        described = sampling.dynamical_range(case.X_train.drop(columns=words))
        described |= sampling.find_categories(case.X_train[words].astype("category"))
        model = make_pipeline(make_encoder(case.space), seeded(clone(family), seed))
        features = {name: described[name] for name in case.X_train}
        copy = ClassifierCopy(
            case.original, model, sampling.normal_sampling, feature_parameters=features, nsamples=budget
        )
        try:
            copy.copy_classifier()
        except ValueError as error:
            if "got 1 class" not in str(error):
                raise
            return presc_copy(case, DummyClassifier(), budget, seed)
    return model


@Memory(".cache", verbose=0).cache
def peer_errors(name, seed, budget, sampler):
    case = make_case(name, seed)
    if sampler == "presc":
        return {key: case.error(presc_copy(case, each, budget, seed)) for key, each in FAMILIES.items()}
    asked = ck.samplers.query(case.original, case.space, sampler=sampler, n_queries=budget, random_state=seed)
    if asked.y.nunique() < 2:
        return dict.fromkeys(FAMILIES, 1.0)
    return {key: case.error(train(asked, each).model) for key, each in FAMILIES.items()}


def peers(name, seed, budget, others):
    return [
        (name, seed, sampler, family, error)
        for sampler in BASELINE + OTHERS * others
        for family, error in peer_errors(name, seed, budget, sampler).items()
    ]
