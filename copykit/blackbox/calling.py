"""Handing rows to a model in the form that it declares, and reading its reply as labels."""

import re
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import NotFittedError

from copykit.blackbox.answers import check_answer, most_probable
from copykit.errors import BoxError, CopykitError, InputError, listed
from copykit.space import INERT, column_kinds


class Caller:
    """Besides its answers, all that is read of a model is the names, the number and the types of its inputs."""

    def __init__(self, model: Any, probabilities: bool | Sequence[Any]) -> None:
        if isinstance(model, type) or not (hasattr(model, "predict") or callable(model)):
            raise InputError(
                "The model must be a fitted estimator, a function of a DataFrame, or the name of a file or an "
                f"endpoint, not {type(model).__name__}."
            )
        if isinstance(probabilities, str) or not isinstance(probabilities, bool | Collection):
            raise InputError(
                f"probabilities must be True, False or a list of the classes, not {probabilities!r}."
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
            return rows.astype(dict.fromkeys(_categoricals(self.model, rows), "category"))
        if self.width not in (None, rows.shape[1]):
            raise InputError(
                f"The model takes {self.width} columns, and the rows have {listed(rows.columns)}."
            )
        return rows if self.width is None else rows.to_numpy(copy=True)


def _categoricals(model: Any, rows: pd.DataFrame) -> list[Any]:
    """The columns that LightGBM or XGBoost was trained on as categoricals, and takes in no other form.

    Both recode them as in training. An XGBoost from before 3.1 would not, so it is given none.
    """
    library = type(model).__module__.partition(".")[0]
    if library == "xgboost" and hasattr(booster := model.get_booster(), "get_categories"):
        marked = [kind == "c" and not booster.get_categories().empty() for kind in booster.feature_types]
        return list(rows.columns[marked])
    if library == "lightgbm" and model.booster_.pandas_categorical:
        known = model.booster_.params.get("categorical_column")
        return list(rows.columns[known] if known else rows.select_dtypes(exclude=["number", "bool"]).columns)
    return []


def _matched(names: list[str], columns: pd.Index) -> list[Any]:
    """The column for each of a model's inputs. LightGBM and ONNX exporters put underscores for other signs."""
    by_plain = {re.sub(r"\W", "_", str(column)).strip("_"): column for column in columns}
    found = [name if name in columns else by_plain.get(re.sub(r"\W", "_", name).strip("_")) for name in names]
    if absent := [name for name, column in zip(names, found, strict=True) if column is None]:
        raise InputError(f"The model needs the columns {listed(absent)}. The rows have {listed(columns)}.")
    return found
