"""Running a template in a kernel of its own, and putting its files in place."""

import json
import logging
import os
import sys
import threading
import time
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from numbers import Real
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
from copykit.progress import Progress
from copykit.reports.page import titled, to_html
from copykit.reports.templates import DRAFT_VARIABLE, HANDED, OUTPUT_VARIABLE, find_template

_OBJECTS = ["model", "space", "data", "target"]


@dataclass(frozen=True)
class Report:
    """The files that a template wrote."""

    html: Path
    notebook: Path
    #: The CSV files, and any saved copy or dataset.
    tables: list[Path]

    def __fspath__(self) -> str:
        return str(self.html)


def run_report(
    template: str,
    parameters: Mapping[str, Any] | None = None,
    *,
    output: str | Path = "out",
    progress: Progress | bool = True,
) -> Report:
    """Run a template, and write its page, executed notebook and tables into the folder `output`.

    `model`, `space`, `data` and `target` may be objects. Files are replaced only when the whole run has succeeded.
    """
    found, folder = find_template(template), Path(output)
    given = {} if parameters is None else parameters
    objects = {
        name: given[name] for name in _OBJECTS if isinstance(given, Mapping) and _is_object(given.get(name))
    }
    checked = found.check({**given, **dict.fromkeys(objects, HANDED)} if objects else given)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with (
            TemporaryDirectory(dir=folder, prefix=".copykit-") as scratch,
            _handing_over(objects, checked, folder) as variables,
        ):
            draft = Path(scratch).resolve()
            title = " ".join((checked.get("title") or found.title).split())
            notebook = _execute(
                titled(nbformat.read(found.path, as_version=4), title),
                checked,
                variables | {DRAFT_VARIABLE: str(draft), OUTPUT_VARIABLE: str(folder.resolve())},
                progress,
            )
            tables = [path.replace(draft / f"{template}_{path.name}") for path in sorted(draft.iterdir())]
            notebook.metadata["copykit"] = {"files": [path.name for path in tables]}
            nbformat.write(notebook, draft / f"{template}.ipynb")
            (draft / f"{template}.html").write_text(to_html(notebook, title), encoding="utf-8")
            _publish(draft, folder, template)
    except OSError as error:
        raise InputError(f"Cannot write the report into {folder}: {error.strerror}.") from error
    return Report(
        folder / f"{template}.html", folder / f"{template}.ipynb", [folder / path.name for path in tables]
    )


def _handing_over(
    objects: dict[str, Any], parameters: dict[str, Any], folder: Path
) -> AbstractContextManager[dict[str, str]]:
    if not objects:
        return nullcontext({})
    from copykit.reports.handover import handing_over  # it loads scikit-learn, which a command can do without

    return handing_over(objects, parameters, folder)


def _publish(draft: Path, folder: Path, template: str) -> None:
    """Move the files in, the page last, and remove those of the last run that this one does not have."""
    new = sorted(draft.iterdir(), key=lambda path: path.suffix == ".html")
    for path in new:
        if (folder / path.name).is_dir():
            raise InputError(f"Cannot write the report: {folder / path.name} is a folder.")
    try:
        earlier = json.loads((folder / f"{template}.ipynb").read_bytes())["metadata"]["copykit"]["files"]
    except (OSError, ValueError, LookupError):
        earlier = []
    for path in new:
        path.replace(folder / path.name)
    for path in folder.glob(f"{template}_*"):
        if path.name in earlier and draft / path.name not in new:
            path.unlink()


def _is_object(value: Any) -> bool:
    return not isinstance(value, str | os.PathLike | Real | None)


def _execute(
    notebook: Any, parameters: dict[str, Any], variables: dict[str, str], shown: Progress | bool
) -> Any:
    progress = shown if isinstance(shown, Progress) else Progress()
    # Kernel specs expand $NAME, hence the doubling.
    spec = KernelSpec(
        argv=[
            sys.executable,
            "-P",
            "-m",
            "ipykernel_launcher",
            "-f",
            "{connection_file}",
            "--log-level=CRITICAL",  # shutting down interrupts the kernel, which logs that as an error
        ],
        env={name: value.replace("$", "$$") for name, value in variables.items()},
        language="python",
    )

    class ThisPython(AsyncKernelManager):
        """Starts the running interpreter, whichever kernels the machine has registered."""

        kernel_spec = property(lambda self: spec)

        def client(self, **options: Any) -> Any:
            """Called once the kernel has been launched."""
            threading.Thread(target=_end_if_cancelled, args=[self.provisioner, progress], daemon=True).start()
            return super().client(**options)

    quiet = logging.getLogger("papermill")
    quiet.addHandler(logging.NullHandler())
    try:
        done = papermill.execute_notebook(
            notebook,
            None,
            parameters,
            progress_bar=shown is True
            and sys.stderr.isatty()
            and {"desc": "Writing the report", "leave": False},
            kernel_manager_class=ThisPython,
            shutdown_kernel="immediate",
        )
    except papermill.PapermillExecutionError as error:
        on_purpose = hasattr(errors, error.ename)
        raise ReportError(error.evalue if on_purpose else f"{error.ename}: {error.evalue}") from None
    except RuntimeError as error:  # how a kernel's death is told, at its start or later
        if progress.cancelled:
            raise ReportError("The report was cancelled.") from None
        if not isinstance(error, DeadKernelError):
            raise
        raise ReportError("The report's Python process died. It may have run out of memory.") from None
    done.metadata.papermill.pop("input_path", None)
    return done


def _end_if_cancelled(provisioner: Any, progress: Progress) -> None:
    while (process := provisioner.process) and process.poll() is None:
        if progress.cancelled:
            process.kill()
        time.sleep(0.1)
