"""Estimators in skops' format, which loads without running code from the file."""

from importlib import import_module

from sklearn.base import BaseEstimator

from copykit._core.errors import InputError, listed
from copykit.io.migrations import Members, Node, add_new_parameters, migrated, rewritten

#: What skops may build besides scikit-learn's public estimators: holders of data, and functions of numbers.
_TRUSTED = """
    builtins.object builtins.range collections.OrderedDict functools.partial
    numpy.dtype numpy.asarray numpy.clip numpy.expand_dims
    numpy.linalg.norm numpy.mean pandas.to_datetime pandas.core.tools.datetimes.to_datetime
    scipy.interpolate._bsplines.BSpline sklearn.calibration._CalibratedClassifier
    sklearn.calibration._SigmoidCalibration sklearn.compose._column_transformer.make_column_selector
    sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor
    sklearn.gaussian_process._gpc._BinaryGaussianProcessClassifierLaplace
    sklearn.metrics.pairwise.euclidean_distances sklearn.metrics.pairwise.rbf_kernel
    sklearn.neighbors._ball_tree.BallTree sklearn.neighbors._kd_tree.KDTree sklearn.tree._tree.Tree
    sklearn.utils._bunch.Bunch sklearn.utils.validation.check_array
    catboost.core.CatBoostClassifier lightgbm.basic.Booster
    lightgbm.sklearn.LGBMClassifier xgboost.core.Booster xgboost.sklearn.XGBClassifier
    copykit.classifiers.ShrinkingQDA copykit.portfolio.pairwise_svm.PairwiseSVM
""".split()  # noqa: SIM905
_TRUSTED_MODULES = """
    sklearn.feature_selection._univariate_selection sklearn.gaussian_process.kernels sklearn.metrics._dist_metrics
    sklearn.feature_selection._mutual_info sklearn.metrics._classification sklearn.metrics._ranking
    sklearn.metrics._scorer sklearn.utils._metadata_requests sklearn.model_selection._split
    sklearn.neural_network._stochastic_optimizers
""".split()  # noqa: SIM905
_SKOPS_NONE = {"__class__": "str", "__module__": "builtins", "__loader__": "JsonNode", "content": "null"}


def estimator_bytes(estimator: BaseEstimator) -> bytes:
    """`estimator` in skops' format, provided that `estimator_from` will take it back."""
    from skops import io as skops  # slow to import

    try:
        foreign = _foreign(skops.get_untrusted_types(data=(content := skops.dumps(estimator))))
    except Exception as error:
        raise InputError(f"This estimator cannot be saved safely. {type(error).__name__}: {error}") from None
    if foreign:
        raise InputError(
            f"This estimator cannot be saved safely: loading it would have to trust {listed(foreign)}. "
            "Use scikit-learn's own parts, or pickle it yourself."
        )
    return content


class UntrustedError(InputError):
    """Loading would run code that the file names."""


def estimator_from(content: bytes, *, trust_all: bool = False) -> BaseEstimator:
    from skops import io as skops

    content = rewritten(content, migrated)
    named = skops.get_untrusted_types(data=content)
    if (foreign := _foreign(named)) and not trust_all:
        raise UntrustedError(f"it names code that copykit does not know to be safe: {listed(foreign)}.")
    estimator = skops.loads(content, trusted=named)
    add_new_parameters(estimator)
    return estimator


def without_distributions(content: bytes) -> bytes:
    """A skops file without SciPy's distributions, such as a RandomizedSearchCV keeps.

    No prediction needs one, and loading one would run Python text from the file.
    """

    def dropped(node: Node, members: Members) -> Node:
        return _SKOPS_NONE if str(node.get("__module__")).startswith("scipy.stats.") else node

    return rewritten(content, dropped)


def _foreign(names: list[str]) -> list[str]:
    def trusted(name: str) -> bool:
        """A module vouches for what it defines, and not for what it imports."""
        module, _, member = name.rpartition(".")
        if module in _TRUSTED_MODULES:
            return getattr(getattr(import_module(module), member, None), "__module__", None) == module
        return name in _TRUSTED

    return [name for name in names if not trusted(name)]
