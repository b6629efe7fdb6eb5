"""Running a template in a kernel of its own, and putting its files in place."""

import logging
import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import nbformat
import papermill
from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import DeadKernelError

from copykit import errors
from copykit.errors import InputError, ReportError
from copykit.reports.page import to_html
from copykit.reports.templates import TABLES_VARIABLE, find_template


@dataclass(frozen=True)
class Report:
    """The files that a template wrote."""

    html: Path
    notebook: Path
    tables: list[Path]

    def __fspath__(self) -> str:
        return str(self.html)


def run_report(
    template: str, parameters: Mapping[str, Any] | None = None, *, output: str | Path = "out"
) -> Report:
    """Run a template, and write its page, executed notebook and tables into the folder `output`.

    Files are replaced only when the whole run has succeeded.
    """
    found, folder = find_template(template), Path(output)
    checked = found.check({} if parameters is None else parameters)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=folder, prefix=".copykit-") as scratch:
            draft = Path(scratch).resolve()
            notebook = _execute(nbformat.read(found.path, as_version=4), checked, draft)
            tables = [path.replace(draft / f"{template}_{path.name}") for path in sorted(draft.iterdir())]
            nbformat.write(notebook, draft / f"{template}.ipynb")
            (draft / f"{template}.html").write_text(to_html(notebook, found.title), encoding="utf-8")
            for path in list(draft.iterdir()):
                path.replace(folder / path.name)
    except OSError as error:
        raise InputError(f"Cannot write the report into {folder}: {error.strerror}.") from error
    return Report(
        folder / f"{template}.html", folder / f"{template}.ipynb", [folder / path.name for path in tables]
    )


def _execute(notebook: Any, parameters: dict[str, Any], tables: Path) -> Any:
    # Kernel specs expand $NAME, hence the doubling.
    spec = KernelSpec(
        argv=[
            sys.executable,
            "-P",
            "-m",
            "ipykernel_launcher",
            "-f",
            "{connection_file}",
            "--log-level=ERROR",
        ],
        env={TABLES_VARIABLE: os.fspath(tables).replace("$", "$$")},
        language="python",
    )

    class ThisPython(AsyncKernelManager):
        """Starts the running interpreter, whichever kernels the machine has registered."""

        kernel_spec = property(lambda self: spec)

    quiet = logging.getLogger("papermill")
    quiet.addHandler(logging.NullHandler())
    try:
        done = papermill.execute_notebook(
            notebook,
            None,
            parameters,
            progress_bar=False,
            kernel_manager_class=ThisPython,
            shutdown_kernel="immediate",
        )
    except papermill.PapermillExecutionError as error:
        on_purpose = hasattr(errors, error.ename)
        raise ReportError(error.evalue if on_purpose else f"{error.ename}: {error.evalue}") from None
    except DeadKernelError:
        raise ReportError("The report's Python process died. It may have run out of memory.") from None
    done.metadata.papermill.pop("input_path", None)
    return done
