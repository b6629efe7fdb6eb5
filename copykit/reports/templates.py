"""The templates, and their parameters as each notebook's `parameters` cell declares them."""

import ast
import json
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from os import PathLike
from pathlib import Path
from typing import Any

from copykit._core.errors import InputError, unknown
from copykit._core.files import shipped
from copykit._core.validation import choose

#: Tells a template's kernel the report's folder.
OUTPUT_VARIABLE = "COPYKIT_OUTPUT"
#: The type of a cell's output that stands for a file beside the report.
FILE_TYPE = "application/vnd.copykit.file+json"
#: Stands among a template's parameters for an object of the caller's.
HANDED = "(given from Python)"

_WORDS = {"int": "a whole number", "float": "a number", "bool": "true or false", "str": "text"}


@dataclass(frozen=True)
class Parameter:
    """One line of the form `name: type = default  # help`."""

    name: str
    type: str
    default: Any
    help: str

    def convert(self, value: Any) -> Any:
        """`value`, which may be text from a command line, in the declared type."""
        kind, optional = self.type.removesuffix(" | None"), self.type.endswith(" | None")
        if optional and (value is None or (kind != "str" and str(value).lower() in ("none", "null"))):
            return None
        is_number = isinstance(value, Real) and not isinstance(value, bool)
        try:
            if kind == "str" and isinstance(value, str | PathLike | Real):
                return str(value)
            if kind == "bool":
                return {"true": True, "false": False}[str(value).lower()]
            if kind == "float" and (is_number or isinstance(value, str)):
                return float(value)
            if kind == "int" and (is_number or isinstance(value, str)):
                exact = isinstance(value, Integral) or str(value).isdecimal()
                if exact or float(value).is_integer():
                    return int(value if exact else float(value))
        except KeyError, ValueError:
            pass
        raise InputError(f"The parameter {self.name} must be {_WORDS[kind]}, not {value!r}.")


@dataclass(frozen=True)
class Template:
    name: str
    path: Path
    title: str
    parameters: dict[str, Parameter]

    def check(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """The given parameters in their types. papermill itself would only warn of a misspelt one."""
        if not isinstance(given, Mapping):
            raise InputError(f"Parameters must map names to values, not be {given!r:.60}.")
        for name in given.keys() - self.parameters.keys():
            raise unknown("parameter", name, self.parameters)
        return {name: self.parameters[name].convert(value) for name, value in given.items()}


def _read(path: Path) -> Template:
    cells = json.loads(path.read_bytes())["cells"]
    [source] = ["".join(cell["source"]) for cell in cells if "parameters" in cell["metadata"].get("tags", [])]
    parameters = {}
    for line in ast.parse(source).body:
        assert isinstance(line, ast.AnnAssign) and line.value is not None and line.end_lineno is not None
        name = ast.unparse(line.target)
        comment = source.splitlines()[line.end_lineno - 1][line.end_col_offset :]
        parameters[name] = Parameter(
            name, ast.unparse(line.annotation), ast.literal_eval(line.value), comment.strip("# ")
        )
    return Template(path.stem, path, "".join(cells[0]["source"]).splitlines()[0].strip("# "), parameters)


def list_templates() -> list[Template]:
    return [_read(path) for path in sorted(shipped("templates").glob("*.ipynb"))]


def find_template(name: str) -> Template:
    return choose("template", name, {template.name: template for template in list_templates()})
