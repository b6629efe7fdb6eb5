"""About how many microseconds of one core a classifier takes.

Searches divide their effort by these formulas, not by the clock, so that one seed gives one result.
"""

from sklearn.base import BaseEstimator
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.gaussian_process import GaussianProcessClassifier
from sklearn.neural_network import MLPClassifier

from copykit.classifiers import PORTFOLIO, TODAYS, Classifier, as_named, make_classifier
from copykit.portfolio.folds import N_FOLDS
from copykit.portfolio.stand_ins import StandIn

type Player = Classifier | StandIn


def is_compiled(player: Player) -> bool:
    return isinstance(player, StandIn) or (isinstance(player, str) and player in PORTFOLIO)


def for_screening(classifier: Classifier) -> Player:
    """Its stand-in, if it has one."""
    named = as_named(classifier)
    return StandIn(named) if isinstance(named, str) and named in TODAYS else classifier


def cost(player: Player, n: int, d: int) -> float:
    """To cross-validate one labelling."""
    if not isinstance(player, str) or player not in PORTFOLIO:
        return N_FOLDS * fit_cost(player, n, d)
    per_row = {
        "knn": 0.04,
        "nb": 0.04 + 0.002 * d,
        "lda": 0.04 + 0.002 * d + 0.002 * d**3 / n,
        "qda": 0.05 + 0.004 * d + 0.0003 * d**2,
        "cart": 1.4 + 0.04 * d + n * d * 3e-5,
        "linear_svm": 0.4 + 0.075 * d + 0.002 * d**2,
        "rbf_svm": 0.6 + 0.0015 * n,
    }
    return n * (per_row[player] + 0.04)


def fit_cost(player: Player, n: int, d: int) -> float:
    """To fit once on a new table, and to predict."""
    if isinstance(player, StandIn):
        per_row = {
            "logistic": 0.3 + 0.03 * d,
            "forest": 5 + 2 * d**0.5,
            "boosting": 9 + 1.5 * d,
            "mlp": 9 + 1.5 * d,
        }
        return 200 + n * per_row[player.name]
    if isinstance(player, str) and player in PORTFOLIO:
        return 100 + cost(player, n, d) / 3 + (player in ("rbf_svm", "knn")) * n * n / 700
    return _estimator_cost(make_classifier(player), n, d)


def _estimator_cost(estimator: BaseEstimator, n: int, d: int) -> float:
    """From its settings: its parts, its trees, its iterations and its folds."""
    settings, cells = estimator.get_params(deep=False), n * (1 + d / 10)
    parts = [each for key, each in estimator.get_params().items() if "__" not in key and hasattr(each, "fit")]
    parts = [each for each in parts if hasattr(each, "get_params") and not isinstance(each, type)]
    own = 2_000 + 2 * cells + sum(_estimator_cost(part, n, d) for part in parts)
    if isinstance(estimator, MLPClassifier):
        return own + min(settings["max_iter"], 800) * (150 + 0.6 * cells)
    if isinstance(estimator, HistGradientBoostingClassifier):
        return own + settings["max_iter"] * (450 + 0.1 * cells)
    if isinstance(estimator, GaussianProcessClassifier):
        return own + n**2 + n**3 / 2_000
    if "n_estimators" in settings:
        return (settings["n_estimators"] or 100) * (own if parts else 600 + 0.5 * cells)
    return own * (20 if "cv" in settings else 1)
