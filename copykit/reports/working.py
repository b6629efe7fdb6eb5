"""A template's work, which is done in the template, or else in the program that holds its objects."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from IPython.utils.capture import capture_output

from copykit._core.progress import Progress
from copykit.reports.auditing import run_audit
from copykit.reports.comparing import run_comparison
from copykit.reports.evolving import run_generate, run_relabel, run_suite
from copykit.reports.handover import Work, handed_work, received
from copykit.reports.mapping import run_map
from copykit.reports.templates import OUTPUT_VARIABLE, find_template

WORKERS: dict[str, Callable[[dict[str, Any], Path, Progress | bool], Work]] = {
    "audit": run_audit,
    "compare": run_comparison,
    "generate": run_generate,
    "instance_space": run_map,
    "relabel": run_relabel,
    "suite": run_suite,
}


def work_of(template: str, variables: Mapping[str, Any]) -> Work:
    """In a template, the work that its parameters ask for. What a model prints or displays is dropped."""
    if (work := handed_work()) is not None:
        return work
    parameters = {name: received(name, variables[name]) for name in find_template(template).parameters}
    with capture_output():
        return WORKERS[template](parameters, Path(os.environ.get(OUTPUT_VARIABLE, ".")), False)
