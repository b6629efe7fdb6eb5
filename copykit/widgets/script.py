"""The script that a panel follows: it makes each call, and writes it down."""

from functools import reduce
from importlib import import_module
from typing import Any

import pandas as pd

#: These arguments change no result, so they are not written.
_UNWRITTEN = ("progress", "store")


class Variable(str):
    """An argument that names an earlier result."""

    def __repr__(self) -> str:
        return str(self)


class Script:
    """`names` holds the results so far, and starts with the objects that the user gave."""

    def __init__(self, **given: object) -> None:
        self.names: dict[str, Any] = {"ck": import_module("copykit"), **given}
        self.lines = ["import copykit as ck", ""]
        if given:
            self.lines.append(f"# {', '.join(given)}: as you gave them to the panel")
        #: For a report: sentences on the model and the table, and each column's kind and use.
        self.description: list[str] = []
        self.columns: pd.DataFrame | None = None

    def call(self, targets: str, function: str, *args: object, **options: object) -> Any:
        """Run `targets = function(*args, **options)`."""
        owner, *path = function.split(".")
        values = {key: self._value(each) for key, each in options.items()}
        result = reduce(getattr, path, self.names[owner])(*map(self._value, args), **values)
        self.names.update(zip(targets.split(", "), result if "," in targets else [result], strict=True))
        written = [f"{key}={each!r}" for key, each in options.items() if key not in _UNWRITTEN]
        self.lines.append(f"{targets} = {function}({', '.join([*map(repr, args), *written])})")
        if getattr(options.get("progress"), "cancelled", False):
            self.lines.append("# The panel's run was stopped early. The line above runs it to the end.")
        return result

    def take(self, owner: str, *attributes: str) -> None:
        """Give these attributes of `owner` names of their own."""
        for name in attributes:
            self.names[name] = getattr(self.names[owner], name)
            self.lines.append(f"{name} = {owner}.{name}")

    def branch(self) -> Script:
        """A script that goes on from here, and leaves this one as it is."""
        other = Script()
        other.names, other.lines = dict(self.names), list(self.lines)
        other.description, other.columns = list(self.description), self.columns
        return other

    def _value(self, argument: object) -> object:
        return self.names[argument] if isinstance(argument, Variable) else argument

    def __str__(self) -> str:
        return "\n".join(self.lines)
