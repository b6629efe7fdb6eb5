"""What a template calls to put sentences and tables in its report."""

import os
import platform
from base64 import b64encode
from collections.abc import Callable, Iterable, Mapping
from datetime import date
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd
from IPython.display import HTML, display

from copykit._core.display import Result, html_block, percent
from copykit._core.errors import InputError
from copykit.copying import Copy
from copykit.io.writing import csv_text
from copykit.reports.templates import FILE_TYPE, OUTPUT_VARIABLE

_HEADINGS = {"fidelity_error": "fidelity error", "copy_rate": "the copy's rate", "true_rate": "true rate"}


def say(*sentences: str) -> None:
    """Show sentences, which may hold users' text."""
    display(HTML(html_block(sentences)))


def keep_table(name: str, table: pd.DataFrame) -> None:
    """Save a table beside the report. Outside `run_report` it does nothing."""
    keep_file(f"{name}.csv", lambda: csv_text(table).encode())


def keep_file(name: str, content: Callable[[], bytes]) -> None:
    """Save a file beside the report. Outside `run_report` it does nothing.

    It travels as an output of the cell, so that a run which is killed leaves nothing on disk.
    """
    if OUTPUT_VARIABLE in os.environ:
        display({FILE_TYPE: {"name": name, "content": b64encode(content()).decode()}}, raw=True)


def discard(path: Path | None) -> None:
    """Delete a file once the report is in place, or at once outside `run_report`."""
    if path is not None and OUTPUT_VARIABLE in os.environ:
        display({FILE_TYPE: {"discard": str(path)}}, raw=True)
    elif path is not None:
        path.unlink(missing_ok=True)


def keep_result(name: str, result: Any) -> None:
    """Save a copy or an evolved dataset beside the report, for `ck.load`."""
    keep_file(f"{name}.copykit", lambda: result.saved().to_bytes())


def keep_copy(copy: Copy, onnx: bool) -> None:
    """Save a copy beside the report. An export that fails is told in the report, and does not cost the audit."""
    keep_result("copy", copy)
    try:
        if onnx:
            keep_file("copy.onnx", copy.to_onnx)
    except InputError as error:
        display(HTML(html_block(cautions=[f"There is no ONNX file. {error}"])))


def show_table(name: str, table: pd.DataFrame, percents: Iterable[str] = ()) -> None:
    """Show a table, with the named columns as percentages, and save it with every digit."""
    keep_table(name, table)
    shown = table.assign(**{column: table[column].map(percent, na_action="ignore") for column in percents})
    display(HTML(html_block(table=shown.rename(columns=lambda name: _HEADINGS.get(name, name)))))


def show_finding(name: str, finding: Result | None, otherwise: str) -> None:
    """Show a result's sentences and table, or say why it is missing. Its shares show as percentages."""
    say(*(finding.summary() if finding else [otherwise] * bool(otherwise)))
    if finding and len(table := finding.to_frame()):
        show_table(name, table, percents=table.select_dtypes("float").columns)


def show_record(settings: Mapping[str, Any], seed: int) -> None:
    """Show and save what it takes to repeat the run."""
    libraries = {name: version(name) for name in ["copykit", "scikit-learn", "numpy", "pandas"]}
    record = {
        "date": date.today(),
        **settings,
        "seed": seed,
        "Python": platform.python_version(),
        **libraries,
    }
    values = [str(value) for value in record.values()]
    show_table("settings", pd.DataFrame({"setting": list(record), "value": values}))
