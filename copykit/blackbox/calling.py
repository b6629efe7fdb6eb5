"""Handing rows to a model in the form that it declares, and reading its reply as labels."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import NotFittedError

from copykit.blackbox.answers import check_answer, most_probable
from copykit.errors import BoxError, CopykitError, InputError, listed
from copykit.space import INERT, column_kinds


class Caller:
    """All that is read of a model, besides its answers, is the names or the number of its inputs."""

    def __init__(self, model: Any, probabilities: bool | Sequence[Any]) -> None:
        if isinstance(model, type) or not (hasattr(model, "predict") or callable(model)):
            raise InputError(
                "The model must be a fitted estimator, a function of a DataFrame, or the name of a file or an "
                f"endpoint, not {type(model).__name__}."
            )
        self.model, self.probabilities = model, probabilities

    @property
    def names(self) -> list[str] | None:
        names = getattr(self.model, "feature_names_in_", None)
        names = getattr(self.model, "feature_names_", None) if names is None else names  # CatBoost's
        invented = names is None or [name.removeprefix("Column_") for name in names] == list(
            map(str, range(len(names)))
        )
        return None if names is None or invented else list(names)

    @property
    def width(self) -> int | None:
        # A CatBoost model that was read from a file says 0.
        return getattr(self.model, "n_features_in_", None) or None

    def inputs_among(self, table: pd.DataFrame) -> list[Any]:
        """The columns of `table` that the model takes, as far as it tells."""
        if (names := self.names) is not None:
            taken = _matched(names, table.columns)
            return [name for name in table.columns if name in taken]
        if self.width is not None and self.width < table.shape[1]:
            usable = table.columns[~column_kinds(table)["kind"].isin([*INERT, "date", "time"]).to_numpy()]
            return list(usable if len(usable) == self.width else table.columns)
        return list(table.columns)

    def ask(self, rows: pd.DataFrame, **options: Any) -> Any:
        try:
            return getattr(self.model, "predict", self.model)(self._as_input(rows), **options)
        except NotFittedError as error:
            raise BoxError("The model is not fitted. Call its fit method before copying it.") from error
        except CopykitError:
            raise
        except Exception as error:
            raise BoxError(
                f"The black box failed on {len(rows):,} rows. {type(error).__name__}: {error}"
            ) from error

    def labels(self, answer: Any, n_rows: int) -> np.ndarray:
        return check_answer(
            answer if self.probabilities is False else most_probable(answer, self.probabilities), n_rows
        )

    def _as_input(self, rows: pd.DataFrame) -> Any:
        """The model's own column order, or an array if it has no names."""
        if (names := self.names) is not None:
            taken = _matched(names, rows.columns)
            if extra := [name for name in rows.columns if name not in taken]:
                raise InputError(
                    f"The model does not take the columns {listed(extra)}. Drop them, or name the target."
                )
            rows = rows[taken].set_axis(names, axis=1)
            if _recodes(self.model):
                rows = rows.astype(dict.fromkeys(rows.select_dtypes("str").columns, "category"))
            return rows
        if self.width not in (None, rows.shape[1]):
            raise InputError(
                f"The model takes {self.width} columns, and the rows have {listed(rows.columns)}."
            )
        return rows if self.width is None else rows.to_numpy(copy=True)


def _recodes(model: Any) -> bool:
    """LightGBM and XGBoost take words only as categoricals. An XGBoost from before 3.1 would misread their codes."""
    library = type(model).__module__.partition(".")[0]
    if library == "xgboost" and hasattr(booster := model.get_booster(), "get_categories"):
        return not booster.get_categories().empty()
    return library == "lightgbm"


def _matched(names: list[str], columns: pd.Index) -> list[Any]:
    """The column for each of a model's inputs. LightGBM and ONNX exporters put underscores for other signs."""
    by_plain = {re.sub(r"\W", "_", str(column)).strip("_"): column for column in columns}
    found = [name if name in columns else by_plain.get(re.sub(r"\W", "_", name).strip("_")) for name in names]
    if absent := [name for name, column in zip(names, found, strict=True) if column is None]:
        raise InputError(f"The model needs the columns {listed(absent)}. The rows have {listed(columns)}.")
    return found
