"""Calls that are both made and written down, so that the code shown is the code that ran."""

from functools import reduce
from importlib import import_module
from typing import Any

from copykit._core.progress import Progress


class Variable(str):
    """An argument that names an earlier result."""

    def __repr__(self) -> str:
        return str(self)


class Script:
    """`names` holds the results so far, and starts with the objects that the user gave."""

    def __init__(self, **given: Any) -> None:
        self.names: dict[str, Any] = {"ck": import_module("copykit"), **given}
        self.lines = ["import copykit as ck", ""]
        if given:
            self.lines.append(f"# {', '.join(given)}: as you gave them to the panel")

    def call(
        self, targets: str, function: str, *args: Any, progress: Progress | None = None, **options: Any
    ) -> Any:
        """Run `targets = function(*args, **options)`. `progress` changes no result, and is not written."""
        owner, *path = function.split(".")
        values = {key: self._value(each) for key, each in options.items()}
        followed = {} if progress is None else {"progress": progress}
        result = reduce(getattr, path, self.names[owner])(*map(self._value, args), **values, **followed)
        self.names.update(zip(targets.split(", "), result if "," in targets else [result], strict=True))
        written = [*map(repr, args), *(f"{key}={each!r}" for key, each in options.items())]
        self.lines.append(f"{targets} = {function}({', '.join(written)})")
        return result

    def note_stop(self) -> None:
        self.lines.append("# The panel's run was stopped early. The line above runs it to the end.")

    def branch(self) -> "Script":
        """A script that goes on from here, and leaves this one as it is."""
        other = Script()
        other.names, other.lines = dict(self.names), list(self.lines)
        return other

    def _value(self, argument: Any) -> Any:
        return self.names[argument] if isinstance(argument, Variable) else argument

    def __str__(self) -> str:
        return "\n".join(self.lines)
