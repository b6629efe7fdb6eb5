"""What LightGBM's and XGBoost's models need: their own files, their raw boosters, and their categoricals."""

import json
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from copykit._core.errors import InputError
from copykit._core.validation import ColumnName, Label, Rows

#: A raw booster gives probabilities if it was trained for one of these.
_PROBABILISTIC = ("binary", "cross_entropy", "binary:logistic", "reg:logistic", "multi:softprob")


def _library(model: object) -> str:
    """A user's subclass belongs to the library too."""
    modules = {kind.__module__.partition(".")[0] for kind in type(model).__mro__}
    return next((name for name in ("lightgbm", "xgboost") if name in modules), "")


def is_raw_booster(model: object) -> bool:
    return bool(_library(model)) and not hasattr(model, "fit")


def booster_from_file(path: Path) -> object:
    """The booster that either library's `save_model` wrote, or None if the file is of another kind."""
    with path.open("rb") as file:
        start = file.read(200)
    lightgbm = start.split()[:1] == [b"tree"]
    if not lightgbm and not (start.lstrip().startswith(b"{") and b"learner" in start):
        return None
    name = "lightgbm" if lightgbm else "xgboost"
    try:
        library = import_module(name)
    except ImportError:
        raise InputError(f"it is a model of {name}. Run: pip install {name}") from None
    return library.Booster(model_file=str(path) if lightgbm else bytearray(path.read_bytes()))


class RawBooster:
    """A `lightgbm.Booster` or an `xgboost.Booster` with the attributes of an estimator."""

    def __init__(self, booster: Any) -> None:
        self.booster = booster
        if _library(booster) == "lightgbm":
            self.feature_names_in_ = booster.feature_name()
            self.n_features_in_ = booster.num_feature()
            self._objective = booster.dump_model(num_iteration=1).get("objective", "").partition(" ")[0]
        else:
            self.feature_names_in_, self.n_features_in_ = booster.feature_names, booster.num_features()
            self._objective = json.loads(booster.save_config())["learner"]["objective"]["name"]
        self.gives_probabilities = self._objective in (*_PROBABILISTIC, "multiclass", "multiclassova")

    def predict(self, X: Rows) -> np.ndarray:
        if _library(self.booster) == "xgboost":
            # As XGBClassifier does, a model that stopped early answers with its best round.
            rounds = int(self.booster.attr("best_iteration") or -1) + 1
            matrix = import_module("xgboost").DMatrix(X, enable_categorical=True)
            return self.booster.predict(matrix, iteration_range=(0, rounds))
        answer = self.booster.predict(X)
        return answer / answer.sum(axis=1, keepdims=True) if self._objective == "multiclassova" else answer


def categoricals(model: Any, rows: pd.DataFrame) -> dict[ColumnName, list[Label]]:
    """The categories of each column that LightGBM or XGBoost was trained on as a pandas categorical.

    They take such a column in no other form. An XGBoost from before 3.1 does not keep the categories.
    """
    model = _innermost(model)
    if _library(model) == "xgboost":
        booster = model if is_raw_booster(model) else model.get_booster()
        if hasattr(booster, "get_categories") and not booster.get_categories().empty():
            known = booster.get_categories(export_to_arrow=True).to_arrow()
            return {
                name: each.to_pylist()
                for name, (_, each) in zip(rows, known, strict=True)
                if each is not None
            }
    if _library(model) == "lightgbm":
        booster = model if is_raw_booster(model) else model.booster_
        if booster.pandas_categorical:
            return dict(zip(_lightgbm_categoricals(booster, rows), booster.pandas_categorical, strict=True))
    return {}


def with_categoricals(rows: pd.DataFrame, known: dict[ColumnName, list[Label]]) -> pd.DataFrame:
    """`rows` with the `known` columns coded as in training. Any other category is missing."""
    rows = rows.copy(deep=False)
    for name, categories in known.items():
        codes = pd.Index(categories, dtype=object).get_indexer(rows[name].astype(object))
        rows[name] = pd.Categorical.from_codes(codes, categories)
    return rows


def _innermost(model: Any) -> Any:
    """The estimator to which a search, a wrapper or a pipeline of one step hands the rows as they are."""
    inner = [getattr(model, name, None) for name in ("booster", "best_estimator_", "estimator_", "estimator")]
    inner += [each.estimator for each in getattr(model, "calibrated_classifiers_", [])[:1]]
    inner += [step for _, step in model.steps] if len(getattr(model, "steps", [])) == 1 else []
    fitted = [each for each in inner if is_raw_booster(each) or hasattr(each, "n_features_in_")]
    return model if _library(model) or not fitted else _innermost(fitted[0])


def _lightgbm_categoricals(booster: Any, rows: pd.DataFrame) -> list[ColumnName]:
    """LightGBM keeps each such column's categories, in the columns' order, but not which columns those were.

    So each list of categories is matched to a column, in that order, such that they fit best as a whole.
    """
    infos = booster.dump_model(num_iteration=1)["feature_infos"]
    known = booster.pandas_categorical
    # The best total fit, and its columns, for each number of lists that have been matched.
    best: list[tuple[float, list[ColumnName]]] = [(0, []), *[(-np.inf, [])] * len(known)]
    for trained_as, (name, column) in zip(booster.feature_name(), rows.items(), strict=True):
        for k in reversed(range(len(known))):
            total = best[k][0] + _fit(column, known[k], infos.get(trained_as, {}))
            if total > best[k + 1][0]:
                best[k + 1] = total, [*best[k][1], name]
    return best[-1][1]


def _fit(column: pd.Series, categories: list[Label], info: dict[str, Any]) -> float:
    """How well a column suits these categories. In training, it held their codes."""
    codes = 0 <= info.get("max_value", 0) < len(categories) and info.get("min_value", 0) >= -1
    present = column.dropna()
    among = present.isin(categories).mean() if len(present) else 0.5
    return 4 * (column.dtype.kind not in "iufb") + 4 * codes + 2 * among + bool(info.get("values"))
