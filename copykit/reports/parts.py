"""What a template calls to put sentences and tables in its report."""

import os
import platform
from base64 import b64encode
from collections.abc import Callable, Iterable, Mapping
from datetime import date
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd
from IPython.display import HTML, display

from copykit._core.display import Result, html_block, percent
from copykit._core.errors import InputError
from copykit.auditing.findings import Verdicts
from copykit.classifiers import SPELT
from copykit.copying import Copy
from copykit.io.writing import csv_text
from copykit.reports.templates import FILE_TYPE, OUTPUT_VARIABLE
from copykit.studies import Suite


def say(*sentences: str) -> None:
    """Show sentences, which may hold users' text."""
    display(HTML(html_block(sentences)))


def show_result(result: Result) -> None:
    """Show a result's cautions and sentences."""
    display(HTML(html_block(result.summary(), cautions=result.cautions)))


def show_names(names: Iterable[str]) -> None:
    """Say what the classifiers' short names stand for."""
    if known := [f"{name} is {SPELT[name]}" for name in dict.fromkeys(names) if name in SPELT]:
        say(f"In the tables and sentences of this report, {', '.join(known)}.")


def keep_table(name: str, table: pd.DataFrame) -> None:
    """Save a table beside the report. Outside `run_report` it does nothing."""
    keep_file(f"{name}.csv", lambda: csv_text(table).encode())


def keep_file(name: str, content: Callable[[], bytes]) -> None:
    """Save a file beside the report. Outside `run_report` it does nothing.

    It travels as an output of the cell, so that a run which is killed leaves nothing on disk.
    """
    if OUTPUT_VARIABLE in os.environ:
        display({FILE_TYPE: {"name": name, "content": b64encode(content()).decode()}}, raw=True)


def discard(paths: Iterable[Path]) -> None:
    """Delete files once the report is in place, or at once outside `run_report`."""
    for path in paths:
        if OUTPUT_VARIABLE in os.environ:
            display({FILE_TYPE: {"discard": str(path)}}, raw=True)
        else:
            path.unlink(missing_ok=True)


def keep_result(name: str, result: Any) -> None:
    """Save a copy or an evolved dataset beside the report, for `ck.load`."""
    keep_file(f"{name}.copykit", lambda: result.saved().to_bytes())


def keep_suite(suite: Suite) -> None:
    """Save a suite's files beside the report. `ck.load` opens its manifest."""
    for name, content in suite.files("suite_").items():
        keep_file(name.removeprefix("suite_"), partial(bytes, content))


def keep_copy(copy: Copy, onnx: bool, name: str = "copy") -> None:
    """Save a copy beside the report. An export that fails is told in the report, and does not cost the audit."""
    keep_result(name, copy)
    try:
        if onnx:
            keep_file(f"{name}.onnx", copy.to_onnx)
    except InputError as error:
        display(HTML(html_block(cautions=[f"There is no ONNX file. {error}"])))


def show_table(name: str, table: pd.DataFrame, percents: Iterable[str] = ()) -> None:
    """Show a table, with the named columns as percentages, and save it with every digit."""
    keep_table(name, table)
    shown = table.assign(**{column: table[column].map(percent, na_action="ignore") for column in percents})
    display(HTML(html_block(table=_with_intervals(shown).rename(columns=_heading))))


def _with_intervals(table: pd.DataFrame) -> pd.DataFrame:
    """A figure and the `low` and `high` that follow it, in one cell."""
    names = list(table.columns)
    for name, low, high in zip(names, names[1:], names[2:], strict=False):
        if (low, high) in [("low", "high"), (f"{name}_low", f"{name}_high")]:
            parts = table[[name, low, high]].astype(object).map(_figure, na_action="ignore").astype("str")
            joined = parts[name] + " (" + parts[low] + "\u00a0to\u00a0" + parts[high] + ")"
            table = table.drop(columns=[low, high]).assign(
                **{name: joined.mask(parts[low] == parts[high], parts[name])}
            )
    return table


def _figure(cell: str | float) -> str:
    return f"{cell:.2f}" if isinstance(cell, float) else f"{cell:,}" if isinstance(cell, int) else cell


def _heading(name: Any) -> Any:
    ours = isinstance(name, str) and name.islower() and name.isidentifier()
    return name.replace("_", " ") if ours else name


def show_finding(name: str, finding: Result | None, otherwise: str) -> None:
    """Show a result's sentences and table, or say why it is missing. Its shares show as percentages."""
    say(*filter(None, [otherwise] if finding is None else finding.summary()))
    if finding is not None and len(table := finding.to_frame()):
        show_table(name, table, percents=table.select_dtypes("float").columns)


def show_verdicts(found: Verdicts) -> None:
    """Show the findings, and save them for programs too."""
    keep_table("findings", found.findings.set_index("topic"))
    keep_file("findings.json", lambda: found.to_json().encode())
    display(HTML(found.verdicts_html()))


def show_record(settings: Mapping[str, Any], seed: int | None) -> None:
    """Show and save what it takes to repeat the run."""
    libraries = {name: version(name) for name in ["copykit", "scikit-learn", "numpy", "pandas"]}
    record = {
        "date": date.today(),
        **settings,
        "seed": seed,
        "Python": platform.python_version(),
        **libraries,
    }
    values = ["none" if value is None else str(value) for value in record.values()]
    show_table("settings", pd.DataFrame({"setting": list(record), "value": values}))
