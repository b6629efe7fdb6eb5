"""What goes to a model server and what comes back, for MLflow and for the Open Inference Protocol."""

from typing import Any

import numpy as np
import pandas as pd

from copykit.blackbox.tensors import as_tensor
from copykit.dates import iso_text

_DATATYPES = {"BYTES": object, "BOOL": bool, "FP16": np.float16, "FP32": np.float32, "FP64": np.float64}


def plain_values(rows: pd.DataFrame) -> pd.DataFrame:
    """Cells as JSON has them: None for a gap, dates as ISO text, and numbers with every digit."""
    columns = {name: iso_text(each) if each.dtype.kind == "M" else each for name, each in rows.items()}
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


def oip_request(rows: pd.DataFrame, declared: list[dict[str, Any]] | None, matrix: bool) -> dict[str, Any]:
    """One tensor, or one for each column, as the metadata `declared`.

    MLServer and KServe declare nothing by default, and take named columns by their content type "pd".
    """
    if declared and len(declared) == 1:
        return {"inputs": [_tensor(rows, declared[0])]}
    if not declared and (matrix or _is_matrix(rows, has_metadata=declared is not None)):
        return {"inputs": [_tensor(rows, {"name": "input-0", "datatype": "FP64"})]}
    kinds = {"boolean": "BOOL", "integer": "INT64", "floating": "FP64", "mixed-integer-float": "FP64"}

    def guess(name: Any) -> dict[str, Any]:
        content = pd.api.types.infer_dtype(rows[name].dropna().astype(object))
        kind = "FP64" if rows[name].dtype.kind == "f" else kinds.get(content, "BYTES")
        return {"name": name, "datatype": "FP64" if kind != "BYTES" and rows[name].hasnans else kind}

    inputs = [_tensor(rows[[each["name"]]], each) for each in declared or map(guess, rows.columns)]
    return {"inputs": inputs, "parameters": {"content_type": "pd"}}


def _is_matrix(rows: pd.DataFrame, has_metadata: bool) -> bool:
    """Numbers go as one tensor if their columns have no names, or if the server is too plain to have metadata."""
    positions = [f"x{j}" for j in range(rows.shape[1])]
    unnamed = list(map(str, rows.columns)) == positions or rows.columns.dtype.kind == "i"
    return all(dtype.kind in "iubf" for dtype in rows.dtypes) and (unnamed or not has_metadata)


def _tensor(rows: pd.DataFrame, declared: dict[str, Any]) -> dict[str, Any]:
    datatype = declared["datatype"]
    values = as_tensor(rows, _DATATYPES.get(datatype, datatype.lower())).ravel()
    shape = list(rows.shape[: 1 if len(declared.get("shape", "..")) == 1 and rows.shape[1] == 1 else 2])
    data = pd.Series(values, dtype=object).where(pd.notna(values), None).tolist()
    return {"name": str(declared["name"]), "shape": shape, "datatype": datatype, "data": data}


def oip_answer(reply: Any) -> Any:
    """The first output with one value for each row, or else the first."""
    tensors = [np.array(each["data"], dtype=object).reshape(each["shape"]) for each in reply["outputs"]]
    return next((each for each in tensors if each.size == len(each)), tensors[0])
