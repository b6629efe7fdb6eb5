"""Estimators that an earlier copykit saved with scikit-learn 1.9, brought into today's form."""

import inspect
import io
import json
from collections.abc import Callable
from typing import Any
from zipfile import ZipFile

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.tree import BaseDecisionTree
from sklearn.tree._tree import NODE_DTYPE, TREE_LEAF

#: One object in the schema of a skops file.
type Node = dict[str, Any]
#: The members of a skops file, by name.
type Members = dict[str, bytes]

#: Modules that saved files name, and where their classes are now.
_MOVED = {"copykit.portfolio.classifiers": "copykit.classifiers"}
#: scikit-learn 1.10 lets trees split on categories. These are its values for a tree that has none.
_SPLIT_LEAF, _SPLIT_NUMERIC, _NO_CATEGORIES = -1, 0, -1
_UNSET_WITHOUT_CATEGORIES = (
    "is_categorical_",
    "_categorical_encoder",
    "_categorical_counts",
    "_preprocessor",
)
#: LogisticRegression now warns of these even at their former defaults.
_DEPRECATED_DEFAULTS = {"dual": False, "intercept_scaling": 1}


def rewritten(content: bytes, change: Callable[[Node, Members], Node]) -> bytes:
    """A skops file with `change` applied to each node of its schema. It may add and replace members."""
    with ZipFile(io.BytesIO(content)) as old:
        members = {name: old.read(name) for name in old.namelist()}
    schema = json.loads(members["schema.json"], object_hook=lambda node: change(node, members))
    members["schema.json"] = json.dumps(schema).encode()
    with ZipFile(buffer := io.BytesIO(), "w") as new:
        for name, member in members.items():
            new.writestr(name, member)
    return buffer.getvalue()


def migrated(node: Node, members: Members) -> Node:
    """`node` as it must be for skops to load it."""
    if (module := str(node.get("__module__"))) in _MOVED:
        return node | {"__module__": _MOVED[module]}
    if node.get("__loader__") == "TreeNode":
        _migrate_tree(node, members)
    return node


def _migrate_tree(tree: Node, members: Members) -> None:
    stored = tree["content"]["content"]["nodes"]
    old = np.load(io.BytesIO(members[stored["file"]]))
    if "split_kind" in old.dtype.names:
        return
    new = np.zeros(len(old), NODE_DTYPE)
    for field in old.dtype.names:
        new[field] = old[field]
    new["split_kind"] = np.where(old["left_child"] == TREE_LEAF, _SPLIT_LEAF, _SPLIT_NUMERIC)
    members[stored["file"]] = _npy(new)

    arguments = tree["__reduce__"]["args"]["content"]
    n_features, name = int(arguments[0]["content"]), f"categories-{stored['file']}"
    members[name] = _npy(np.full(n_features, _NO_CATEGORIES, np.intp))
    arguments.append(stored | {"file": name, "__id__": None})


def _npy(array: np.ndarray) -> bytes:
    np.save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


def add_new_parameters(value: object) -> None:
    """Give each estimator within `value` the defaults of the parameters that its class has gained."""
    match value:
        case BaseEstimator():
            for part in vars(value).values():
                add_new_parameters(part)
            if type(value).__module__.startswith("sklearn."):
                _complete(value)
        case list() | tuple():
            for part in value:
                add_new_parameters(part)
        case np.ndarray() if value.dtype == object:
            add_new_parameters(value.tolist())


def _complete(estimator: BaseEstimator) -> None:
    held, parameters = vars(estimator), inspect.signature(type(estimator)).parameters
    if type(estimator) is LogisticRegression and "alpha" not in held:
        held["alpha"] = 1 / held.pop("C")
        for name, default in _DEPRECATED_DEFAULTS.items():
            if held[name] == default:
                del held[name]
    for name, parameter in parameters.items():
        if parameter.default is not parameter.empty:
            held.setdefault(name, parameter.default)
    if isinstance(estimator, BaseDecisionTree) and "tree_" in held:
        for name in _UNSET_WITHOUT_CATEGORIES:
            held.setdefault(name, None)
