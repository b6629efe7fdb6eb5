"""Models named by text: a file, an endpoint, or an object in a module."""

import hashlib
import os
import pkgutil
import sys
from pathlib import Path
from zipfile import ZipFile, is_zipfile

import joblib

from copykit._core.errors import CopykitError, InputError
from copykit.blackbox.boosters import booster_from_file
from copykit.blackbox.endpoint import Endpoint, is_address
from copykit.blackbox.tensors import OnnxModel
from copykit.io.estimators import UntrustedError, estimator_from, without_distributions
from copykit.io.saved import MANIFEST, Saved

_PICKLES = {".pkl", ".pickle", ".joblib", ".sav"}
#: Endings that no table has.
MODEL_SUFFIXES = _PICKLES | {".onnx", ".ort", ".skops", ".copykit", ".ubj", ".bst", ".model"}
_OPT_IN = "If you trust whoever made it, set allow_pickle to True."


def load_model(name: str | os.PathLike[str], *, allow_pickle: bool = False) -> object:
    """The model that a file, an address or a module holds.

    Parameters
    ----------
    name : str or path
        An ONNX, skops, LightGBM, XGBoost or copykit file, an HTTP address, or `module:attribute`. The module
        may be in the working folder.
    allow_pickle : bool, default=False
        Whether to load a pickle or joblib file, or a skops file that names foreign code. Doing so runs its
        code.

    Returns
    -------
    object
        A model that `BlackBox` takes.
    """
    if is_address(name := os.fspath(name)):
        return Endpoint(name)
    try:
        if (path := Path(name).expanduser()).is_file():
            return _from_file(path, allow_pickle is True)
        module, colon, attribute = name.partition(":")
        if not (colon and all(part.isidentifier() for part in f"{module}.{attribute}".split("."))):
            raise InputError(
                "there is no such file. Name an ONNX or skops file, an address that begins with http, or "
                "module:attribute, such as my_model:pipeline."
            )
        return _imported(f"{module.removesuffix('.py')}:{attribute}")
    except Exception as error:
        cause = error if isinstance(error, CopykitError) else f"{type(error).__name__}: {error}"
        way_out = f" {_OPT_IN}" if isinstance(error, UntrustedError) else ""
        raise InputError(f"Cannot load the model {name!r}: {cause}{way_out}") from error


def file_digest(name: str | os.PathLike[str]) -> str | None:
    """The digest of the file called `name`, if there is one."""
    if is_address(os.fspath(name)) or not (path := Path(name).expanduser()).is_file():
        return None
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _from_file(path: Path, allow_pickle: bool) -> object:
    with path.open("rb") as file:
        pickled = file.read(1) == b"\x80" or _PICKLES.intersection(each.lower() for each in path.suffixes)
    if is_zipfile(path):
        with ZipFile(path) as archive:
            members = archive.namelist()
        if MANIFEST in members:
            if (saved := Saved.read(path)).kind != "copy":
                raise InputError("it is a saved dataset, and no model.")
            return estimator_from(saved.parts["model"])
        if "schema.json" in members:
            return estimator_from(without_distributions(path.read_bytes()), trust_all=allow_pickle)
    if pickled:
        if not allow_pickle:
            raise UntrustedError(
                "it is a pickle or joblib file, and loading one runs whatever code it holds."
            )
        return joblib.load(path)
    if (booster := booster_from_file(path)) is not None:
        return booster
    if path.suffix.lower() not in (".onnx", ".ort"):
        raise InputError(
            "it is no whole ONNX, skops, LightGBM, XGBoost, pickle or joblib file, nor a saved copy."
        )
    return OnnxModel(path)


def _imported(name: str) -> object:
    """The working folder is searched last, and only for this import."""
    sys.path.append(folder := str(Path.cwd()))
    try:
        return pkgutil.resolve_name(name)
    finally:
        del sys.path[len(sys.path) - 1 - sys.path[::-1].index(folder)]
