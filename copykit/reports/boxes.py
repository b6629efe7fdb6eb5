"""The box that a report asks, with its journal."""

from pathlib import Path
from typing import Any

from copykit.blackbox import BlackBox, Endpoint, load_model
from copykit.errors import InputError


def make_box(
    model: Any, folder: Path, journal: str | None, probabilities: str | None, allow_pickle: bool = False
) -> BlackBox:
    """An endpoint gets a journal in `folder`, unless `journal` names another file or is "off"."""
    found = load_model(model) if isinstance(model, str) and not Path(model).expanduser().is_file() else model
    if isinstance(found, BlackBox):
        if journal or probabilities:
            raise InputError("The model is a BlackBox already. Give the journal and probabilities to that.")
        return found
    if journal is None and isinstance(found, Endpoint):
        journal = str(folder / "audit.journal")
    words = [word.strip() for word in (probabilities or "false").split(",")]
    classes: Any = (
        [int(word) for word in words] if all(word.removeprefix("-").isdecimal() for word in words) else words
    )
    if len(words) == 1 and (classes := {"true": True, "false": False}.get(words[0].lower())) is None:
        raise InputError(
            f"probabilities must be true, or the classes with commas between, not {probabilities!r}."
        )
    return BlackBox(
        found, journal=None if journal == "off" else journal, probabilities=classes, allow_pickle=allow_pickle
    )
