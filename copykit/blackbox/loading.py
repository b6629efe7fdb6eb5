"""Models named by text, as reports and the command line receive them."""

import pkgutil
import sys
from pathlib import Path
from typing import Any

from copykit.errors import InputError


def load_model(name: str) -> Any:
    """The object that `module:attribute` names. The module may be in the working folder."""
    module, colon, attribute = name.partition(":")
    if not (colon and all(part.isidentifier() for part in f"{module}.{attribute}".split("."))):
        raise InputError(f"A model is named as module:attribute, such as my_model:pipeline, not {name!r}.")
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        return pkgutil.resolve_name(f"{module.removesuffix('.py')}:{attribute}")
    except Exception as error:
        raise InputError(f"Cannot load the model {name!r}. {type(error).__name__}: {error}") from error
