"""What goes to a model server and what comes back, for MLflow and for the Open Inference Protocol."""

from typing import Any

import numpy as np
import pandas as pd

from copykit._core.dates import iso_text
from copykit._core.errors import InputError
from copykit._core.validation import ColumnName
from copykit.blackbox.tensors import as_tensor, without_zero_decimals

_DATATYPES = {"BYTES": object, "BOOL": bool, "FP16": np.float16, "FP32": np.float32, "FP64": np.float64}


def plain_values(rows: pd.DataFrame) -> pd.DataFrame:
    """Cells as JSON has them: None if missing, dates as ISO text, and numbers with every digit."""
    if rows.isin([np.inf, -np.inf]).any(axis=None):
        raise InputError("The rows hold an infinite value, which JSON cannot carry.")
    columns = {
        name: iso_text(each) if each.dtype.kind == "M" else without_zero_decimals(each)
        for name, each in rows.items()
    }
    return pd.DataFrame(columns).astype(object).where(rows.notna(), None)


def mlflow_request(rows: pd.DataFrame) -> dict[str, Any]:
    return {
        "dataframe_split": {"columns": rows.columns.tolist(), "data": plain_values(rows).to_numpy().tolist()}
    }


def mlflow_answer(reply: Any) -> Any:
    return reply["predictions"] if isinstance(reply, dict) else reply


def oip_names(declared: list[dict[str, Any]] | None) -> list[str] | None:
    """The columns, if the server's metadata has an input for each."""
    return [each["name"] for each in declared] if declared and len(declared) > 1 else None


def oip_width(declared: list[dict[str, Any]] | None) -> int | None:
    """The number of columns, if the metadata has one matrix of a fixed width."""
    shape = declared[0].get("shape") or [] if declared and len(declared) == 1 else []
    return int(shape[1]) if len(shape) == 2 and int(shape[1]) > 0 else None


def oip_fixed_rows(declared: list[dict[str, Any]] | None) -> int | None:
    """The number of rows that every request must have, if the metadata fixes it."""
    shape = declared[0].get("shape") or [] if declared else []
    return int(shape[0]) if shape and int(shape[0]) > 0 else None


def oip_request(
    rows: pd.DataFrame, declared: list[dict[str, Any]] | None, matrix: bool, missing: float | None
) -> dict[str, Any]:
    """One tensor, or one for each column, as the metadata `declared`. `missing` stands for a missing number.

    MLServer and KServe declare nothing by default, and take named columns by their content type "pd".
    """
    if declared and len(declared) == 1:
        return {"inputs": [_tensor(rows, declared[0], missing)]}
    if not declared and (matrix or _is_matrix(rows, has_metadata=declared is not None)):
        return {"inputs": [_tensor(rows, {"name": "input-0", "datatype": "FP64"}, missing)]}
    kinds = {"boolean": "BOOL", "integer": "INT64", "floating": "FP64", "mixed-integer-float": "FP64"}

    def guess(name: ColumnName) -> dict[str, Any]:
        content = pd.api.types.infer_dtype(rows[name].dropna().astype(object))
        kind = "FP64" if rows[name].dtype.kind == "f" else kinds.get(content, "BYTES")
        return {"name": name, "datatype": "FP64" if kind != "BYTES" and rows[name].hasnans else kind}

    inputs = [_tensor(rows[[each["name"]]], each, missing) for each in declared or map(guess, rows.columns)]
    return {"inputs": inputs, "parameters": {"content_type": "pd"}}


def _is_matrix(rows: pd.DataFrame, has_metadata: bool) -> bool:
    """Numbers go as one tensor if their columns have no names, or if the server is too plain to have metadata."""
    positions = [f"x{j}" for j in range(rows.shape[1])]
    unnamed = list(map(str, rows.columns)) == positions or rows.columns.dtype.kind == "i"
    return all(dtype.kind in "iubf" for dtype in rows.dtypes) and (unnamed or not has_metadata)


def _tensor(rows: pd.DataFrame, declared: dict[str, Any], missing: float | None) -> dict[str, Any]:
    datatype = declared["datatype"]
    values = as_tensor(rows, _DATATYPES.get(datatype, datatype.lower())).ravel()
    shape = list(rows.shape[: 1 if len(declared.get("shape", "..")) == 1 and rows.shape[1] == 1 else 2])
    data = (
        pd.Series(values, dtype=object)
        .where(pd.notna(values), None if datatype == "BYTES" else missing)
        .tolist()
    )
    return {"name": str(declared["name"]), "shape": shape, "datatype": datatype, "data": data}


def oip_answer(reply: Any, n_rows: int | None) -> dict[str, np.ndarray]:
    """The first `n_rows` of each output, or all, by the output's name."""

    def tensor(output: dict[str, Any]) -> np.ndarray:
        values = np.array(
            output["data"], dtype=float if output.get("datatype", "").startswith("FP") else object
        )
        return values.reshape(output["shape"])[:n_rows]

    return {each.get("name", k): tensor(each) for k, each in enumerate(reply["outputs"])}
