"""Running a template, and putting its page and files in place."""

import json
import os
import shutil
import time
from base64 import b64decode
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import count
from numbers import Real
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import nbformat
from nbformat import NotebookNode

from copykit._core.errors import InputError, ReportError
from copykit._core.progress import Progress
from copykit.reports.handover import Work, handing_over
from copykit.reports.kernel import execute
from copykit.reports.page import titled, to_html
from copykit.reports.templates import FILE_TYPE, HANDED, OUTPUT_VARIABLE, Template, find_template

_MODELS = ["model", "old", "new"]
_OBJECTS = [*_MODELS, "space", "data", "target"]
#: The start of a draft folder's name, and the seconds after which one must be that of a run that was killed.
_DRAFT, _ABANDONED = ".copykit-", 600


@dataclass(frozen=True)
class Report:
    """The files that a template wrote.

    Attributes
    ----------
    html, notebook : Path
        The page, and the executed notebook.
    tables : list of Path
        The CSV files, and any saved copy or dataset.
    findings : list of dict
        The verdicts of an audit or a comparison, as in its JSON file.
    """

    html: Path
    notebook: Path
    #: The CSV files, and any saved copy or dataset.
    tables: list[Path]

    @property
    def findings(self) -> list[dict[str, str]]:
        """Each with its topic, subject, verdict and text. Only an audit and a comparison have any."""
        path = self.html.with_name(f"{self.html.stem}_findings.json")
        return json.loads(path.read_bytes())["findings"] if path in self.tables else []

    def __fspath__(self) -> str:
        return str(self.html)


def run_report(
    template: str,
    parameters: Mapping[str, Any] | None = None,
    *,
    output: str | Path = "out",
    progress: Progress | bool = True,
) -> Report:
    """Run a template, and write its page, executed notebook and tables.

    Files are replaced only when the whole run has succeeded.

    Parameters
    ----------
    template : {"audit", "compare", "relabel", "generate", "suite", "copy_study", "instance_space"}
        Which report.
    parameters : dict, optional
        The template's parameters, which `copykit templates` lists. Models, `space`, `data` and `target` may be
        objects.
    output : str or path, default="out"
        The folder to write into.
    progress : bool or Progress, default=True
        Whether to draw a progress bar, or a `Progress` by which to follow or cancel the job.

    Returns
    -------
    Report
        The paths of the files.
    """
    found, folder = find_template(template), Path(output)
    given = {} if parameters is None else parameters
    objects = {
        name: given[name] for name in _OBJECTS if isinstance(given, Mapping) and _is_object(given.get(name))
    }
    checked = found.check({**given, **dict.fromkeys(objects, HANDED)} if objects else given)
    _make(folder)
    if objects.keys() & _MODELS:
        objects = {"work": _work_here(found, checked | objects, folder, progress)}
    return _place(_executed(found, checked, objects, folder, progress), template, folder)


def write_up(template: str, work: Work, output: str | Path, progress: Progress) -> Report:
    """The report on work that is done. If `output` has one of this kind already, it goes into a new folder there."""
    found, folder = find_template(template), Path(output)
    _make(folder)
    # Run again, the notebook must say that its input is gone, and not report on a default one.
    gone = {next(iter(found.parameters)): HANDED}
    notebook = _executed(found, gone, {"work": work}, folder, progress)
    if (folder / f"{template}.html").exists():
        places = (folder / f"{template}-{k}" for k in count(2))
        _make(folder := next(each for each in places if not each.exists()))
    return _place(notebook, template, folder)


def _make(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write the report into {folder}: {error.strerror}.") from error


def _executed(
    template: Template,
    parameters: dict[str, Any],
    objects: dict[str, Any],
    folder: Path,
    progress: Progress | bool,
) -> NotebookNode:
    title = " ".join((parameters.get("title") or template.title).split())
    notebook = titled(nbformat.read(template.path, as_version=4), title)
    notebook.metadata["title"] = title
    with handing_over(objects) as variables:
        return execute(notebook, parameters, variables | {OUTPUT_VARIABLE: str(folder.resolve())}, progress)


def _place(notebook: NotebookNode, template: str, folder: Path) -> Report:
    messages = _take_messages(notebook)
    tables = {f"{template}_{each['name']}": b64decode(each["content"]) for each in messages if "name" in each}
    notebook.metadata["copykit"] = {"files": sorted(tables)}
    page = {
        f"{template}.ipynb": nbformat.writes(notebook),
        f"{template}.html": to_html(notebook, notebook.metadata["title"]),
    }
    try:
        _publish(tables | {name: text.encode() for name, text in page.items()}, folder, template)
        for each in messages:
            if "discard" in each:
                Path(each["discard"]).unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write the report into {folder}: {error.strerror}.") from error
    return Report(
        folder / f"{template}.html", folder / f"{template}.ipynb", [folder / name for name in sorted(tables)]
    )


def _work_here(template: Template, given: dict[str, Any], folder: Path, progress: Progress | bool) -> Work:
    """A model that is an object is asked here, so it need not be picklable and its credentials go nowhere."""
    from copykit.reports.working import WORKERS  # it loads scikit-learn, which a command can do without

    defaults = {name: each.default for name, each in template.parameters.items()}
    run = WORKERS[template.name](defaults | given, folder, progress)
    if isinstance(progress, Progress) and progress.cancelled:
        raise ReportError("The report was cancelled.")
    return run


def _take_messages(notebook: NotebookNode) -> list[dict[str, str]]:
    """Take out the outputs that stand for files. Drop all that was printed, since a model may print real rows."""
    messages = []
    for cell in (cell for cell in notebook.cells if cell.cell_type == "code"):
        outputs = [each for each in cell.outputs if each.output_type != "stream"]
        messages += [each.data[FILE_TYPE] for each in outputs if FILE_TYPE in each.data]
        cell.outputs = [each for each in outputs if FILE_TYPE not in each.data]
    return messages


def _publish(files: dict[str, bytes], folder: Path, template: str) -> None:
    """Write all files before any replaces another, and remove those of the last run that this one does not have."""
    for name in files:
        if (folder / name).is_dir():
            raise InputError(f"Cannot write the report: {folder / name} is a folder.")
    try:
        earlier = json.loads((folder / f"{template}.ipynb").read_bytes())["metadata"]["copykit"]["files"]
    except OSError, ValueError, LookupError:
        earlier = []
    for draft in folder.glob(f"{_DRAFT}*/"):
        if draft.is_dir() and draft.stat().st_mtime < time.time() - _ABANDONED:
            shutil.rmtree(draft, ignore_errors=True)
    with TemporaryDirectory(dir=folder, prefix=_DRAFT) as scratch:
        for name, content in files.items():
            Path(scratch, name).write_bytes(content)
        for name in files:
            Path(scratch, name).replace(folder / name)
    for path in folder.glob(f"{template}_*"):
        if path.name in earlier and path.name not in files:
            path.unlink()


def _is_object(value: object) -> bool:
    return not isinstance(value, str | os.PathLike | Real | None)
