"""The work behind the reports on evolved data."""

from pathlib import Path
from typing import Any

from copykit._core.errors import InputError
from copykit._core.progress import Progress
from copykit.evolve import evolve_dataset, evolve_labels
from copykit.reports.handover import Work
from copykit.reports.inputs import classifier_input, store_input, table_input
from copykit.studies import evolve_suite

_SEARCH = ["n_classes", "recipe", "algorithm", "effort"]


def _words(typed: str | None) -> list[str]:
    return [word.strip() for word in (typed or "").split(",") if word.strip()]


def _contest(parameters: dict[str, Any]) -> dict[str, Any]:
    return {side: list(map(classifier_input, _words(parameters[side]))) for side in ("favor", "against")}


def _shape(parameters: dict[str, Any]) -> dict[str, Any]:
    try:
        shares = list(map(float, _words(parameters["class_shares"]))) or None
    except ValueError:
        raise InputError(
            f"class_shares must be numbers with commas between, not {parameters['class_shares']!r}."
        ) from None
    shape = {name: parameters[name] for name in ("n_samples", "n_features")}
    return shape | {"class_shares": shares, "table_traits": _words(parameters["table_traits"])}


def run_generate(parameters: dict[str, Any], folder: Path, progress: Progress | bool) -> Work:
    options = (
        {name: parameters[name] for name in [*_SEARCH, "target_gap"]}
        | _contest(parameters)
        | _shape(parameters)
    )
    found = evolve_dataset(**options, random_state=parameters["seed"], progress=progress)
    return Work(found if parameters["point"] is None else found.at(parameters["point"]), [])


def run_relabel(parameters: dict[str, Any], folder: Path, progress: Progress | bool) -> Work:
    table = table_input(*(parameters[name] for name in ("data", "target", "drop", "reading")))
    options = {name: parameters[name] for name in [*_SEARCH, "max_change"]} | _contest(parameters)
    kept = None if parameters["max_change"] is None else table.y
    found = evolve_labels(table.X, kept, **options, random_state=parameters["seed"], progress=progress)
    found = found if parameters["point"] is None else found.at(parameters["point"])
    return Work(found, table.description, table.columns, more={"labels": table.y})


def run_suite(parameters: dict[str, Any], folder: Path, progress: Progress | bool) -> Work:
    options = {name: parameters[name] for name in ("n_datasets", "n_classes", "effort")} | _shape(parameters)
    classifier, store = classifier_input(parameters["classifier"]), store_input(parameters["store"], "suite")
    return Work(
        evolve_suite(classifier, **options, store=store, random_state=parameters["seed"], progress=progress),
        [],
    )
