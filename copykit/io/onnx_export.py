"""A copy as an ONNX graph.

skl2onnx would not do: it lacks the kernels and blends, and lags behind scikit-learn's releases.
"""

from collections import defaultdict
from functools import reduce
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from sklearn.ensemble import (
    ExtraTreesClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
    VotingClassifier,
)
from sklearn.frozen import FrozenEstimator
from sklearn.metrics.pairwise import euclidean_distances, rbf_kernel
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from copykit._core import sklearn_private as private
from copykit._core.errors import InputError, listed, needing
from copykit.space import UNITS, FeatureSpace, Scaled, layout

with needing("onnx"):
    from onnx import TensorProto, helper, numpy_helper

_OPSETS = {"": 18, "ai.onnx.ml": 3}


def onnx_bytes(model: Pipeline, space: FeatureSpace) -> bytes:
    """The graph of a copy's `model`."""
    if dates := [feature.name for feature in space if feature.kind in UNITS]:
        raise InputError(f"ONNX has no dates, and this copy takes {listed(dates)}. Use save.")
    if "encode" not in model.named_steps:
        raise InputError("This copy encodes its own columns. Use save, or refit it into a named family.")
    graph, classes = _Graph(), np.array(model.classes_.tolist())
    choice = graph.op("ArgMax", graph.apply(model[-1], graph.encode(space)), axis=1, keepdims=0)
    labels = graph.constant(classes.astype(object) if classes.dtype.kind == "U" else classes)
    graph.nodes.append(helper.make_node("Gather", [labels, choice], [graph.output]))
    output = helper.make_tensor_value_info(graph.output, graph.constants[labels].data_type, [None])
    whole = helper.make_graph(graph.nodes, "copy", graph.inputs, [output], list(graph.constants.values()))
    opsets = [helper.make_opsetid(*each) for each in _OPSETS.items()]
    return helper.make_model(
        whole, opset_imports=opsets, ir_version=8, producer_name="copykit"
    ).SerializeToString()


class _Tree(NamedTuple):
    """`values` has a column for each target from `offset` on."""

    features: np.ndarray
    cuts: np.ndarray
    lefts: np.ndarray
    rights: np.ndarray
    values: np.ndarray
    offset: int


class _Graph:
    """Values are named by text, and are matrices of doubles unless said otherwise."""

    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.inputs: list[Any] = []
        self.constants: dict[str, Any] = {}
        self.output, self._names = "label", (f"copykit/{k}" for k in count())

    def constant(self, value: Any) -> str:
        name = next(self._names)
        self.constants[name] = numpy_helper.from_array(np.asarray(value), name)
        return name

    def op(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self.constant(each) for each in inputs]
        self.nodes.append(helper.make_node(kind, names, [name := next(self._names)], **attributes))
        return name

    def double(self, value: str) -> str:
        return self.op("Cast", value, to=TensorProto.DOUBLE)

    def encode(self, space: FeatureSpace) -> str:
        """What `embed` gives. Text is a string, "" if missing. Anything else is a double, NaN if missing."""
        numbers, missing, one_hot, tails = layout(space)
        columns = self._columns(space)

        def scaled(block: Scaled) -> str:
            joined = self.op("Concat", *(columns[space.names[j]] for j in block.features), axis=1)
            value = self.op("Div", self.op("Sub", joined, block.centre), block.scale)
            value = self.op("Min", self.op("Max", value, block.least), block.most)
            return self.op("Where", self._missing(joined), 0.0, value)

        parts = [scaled(numbers)] if len(numbers.features) else []
        parts += [self.double(self._missing(columns[space.names[j]])) for j in missing]
        for j, codes in one_hot.items():
            feature = space.features[j]
            if feature.columns:
                parts += [columns[name] for name in feature.columns]
            else:
                parts.append(
                    self._one_hot(columns[feature.name], [feature.categories[code] for code in codes])
                )
        return self.op("Concat", *parts, *map(scaled, tails), axis=1)

    def _columns(self, space: FeatureSpace) -> dict[Any, str]:
        """Declare the inputs, and give the value of each column."""
        texts = {each.name for each in space if not each.columns and str in map(type, each.categories)}
        if not space.named and not texts:
            self.inputs = [helper.make_tensor_value_info("X", TensorProto.DOUBLE, [None, len(space.columns)])]
            return {name: self.op("Gather", "X", [j], axis=1) for j, name in enumerate(space.columns)}
        for name in space.columns:
            kind = TensorProto.STRING if name in texts else TensorProto.DOUBLE
            self.inputs.append(helper.make_tensor_value_info(str(name), kind, [None, 1]))
        while self.output in space.columns:
            self.output += "_"
        return {name: str(name) for name in space.columns}

    def _one_hot(self, column: str, categories: list[Any]) -> str:
        if not isinstance(categories[0], str):
            return self.double(self.op("Equal", column, np.array(categories, dtype=float)))
        options = {"keys_strings": categories, "values_int64s": range(len(categories)), "default_int64": -1}
        codes = self.op("LabelEncoder", column, domain="ai.onnx.ml", **options)
        return self.double(self.op("Equal", codes, np.arange(len(categories))))

    def _missing(self, value: str) -> str:
        return self.op("Not", self.op("Equal", value, value))

    def apply(self, step: Any, value: str) -> str:
        """What a transformer gives, or a classifier's probabilities or votes."""
        match step:
            case FrozenEstimator():
                return self.apply(step.estimator, value)
            case Pipeline():
                return reduce(lambda result, each: self.apply(each, result), step, value)
            case FeatureUnion():
                return self.op(
                    "Concat", *(self.apply(each, value) for _, each in step.transformer_list), axis=1
                )
            case VotingClassifier() if isinstance(
                step.estimators[0][1], FrozenEstimator
            ):  # a blend's surrogates
                return self.op("Concat", *(self.apply(each, value) for each in step.estimators_), axis=1)
            case FunctionTransformer():
                return self._function(step.func, step.kw_args or {}, value)
            case private.LinearClassifier():
                scores = self._linear(value, np.atleast_2d(step.coef_).T, step.intercept_)
                return self._softmax(scores, len(step.classes_))
            case MLPClassifier() if step.activation == "relu":
                for k, layer in enumerate(zip(step.coefs_, step.intercepts_, strict=True)):
                    value = self._linear(self.op("Max", value, 0.0) if k else value, *layer)
                return self._softmax(value, len(step.classes_))
            case KNeighborsClassifier() if step.effective_metric_ == "euclidean" and isinstance(
                step.weights, str
            ):
                return self._votes(step, value)
            case SVC() if step.kernel == "rbf":
                return self._svm_votes(step, value)
            case DecisionTreeClassifier() | RandomForestClassifier() | ExtraTreesClassifier():
                trees = [_plain_tree(each.tree_) for each in getattr(step, "estimators_", [step])]
                return self.op("Div", self._summed_trees(value, trees, len(step.classes_)), float(len(trees)))
            case HistGradientBoostingClassifier():
                trees = [_boosted_tree(nodes, k) for k, nodes in private.boosted_trees(step)]
                summed = self._summed_trees(value, trees, step.n_trees_per_iteration_)
                return self._softmax(
                    self.op("Add", summed, private.boosting_intercepts(step)), len(step.classes_)
                )
        raise InputError(
            f"This {type(step).__name__} has no ONNX form here. Use save, or refit into a named family."
        )

    def _function(self, function: Any, options: dict[str, Any], value: str) -> str:
        if function is euclidean_distances:
            return self.op("Sqrt", self._squared_distances(value, options["Y"]))
        if function is rbf_kernel:
            return self.op(
                "Exp", self.op("Mul", self._squared_distances(value, options["Y"]), -options["gamma"])
            )
        if function is np.linalg.norm:
            return self.op("Sqrt", self._squares(value))
        if function is np.clip and options.keys() == {"min"}:
            return self.op("Max", value, options["min"])
        if function not in (None, np.log):
            raise InputError(f"The function {function.__name__} has no ONNX form. Use save.")
        return value if function is None else self.op("Log", value)

    def _squares(self, value: str) -> str:
        return self.op("ReduceSum", self.op("Mul", value, value), [1])

    def _squared_distances(self, value: str, centres: np.ndarray) -> str:
        centres = centres.astype(float)
        crossed = self.op("Add", self.op("MatMul", value, -2 * centres.T), (centres**2).sum(axis=1))
        return self.op("Max", self.op("Add", crossed, self._squares(value)), 0.0)

    def _votes(self, model: KNeighborsClassifier, value: str) -> str:
        squares, places = next(self._names), next(self._names)
        rows, codes = private.neighbours(model)
        inputs = [self._squared_distances(value, rows), self.constant([model.n_neighbors])]
        self.nodes.append(helper.make_node("TopK", inputs, [squares, places], largest=0))
        weights = self.op("Pow", self.op("Add", squares, 1e-30), -0.5 if model.weights == "distance" else 0.0)
        votes = self.op("Gather", np.eye(len(model.classes_))[codes], places)
        return self.op(
            "ReduceSum", self.op("Mul", votes, self.op("Unsqueeze", weights, [2])), [1], keepdims=0
        )

    def _linear(self, value: str, weights: np.ndarray, intercepts: np.ndarray) -> str:
        return self.op(
            "Add", self.op("MatMul", value, weights.astype(float)), np.asarray(intercepts, dtype=float)
        )

    def _softmax(self, scores: str, n_classes: int) -> str:
        """Two classes have one score, that of the second."""
        return self.op("Softmax", self.op("Mul", scores, [0.0, 1.0]) if n_classes == 2 else scores)

    def _svm_votes(self, model: SVC, value: str) -> str:
        k, ends = len(model.classes_), np.r_[0, model.n_support_.cumsum()]
        first, second = np.triu_indices(k, 1)
        weights = np.zeros((ends[-1], len(first)))
        for pair, (a, b) in enumerate(zip(first, second, strict=True)):
            for own, row in [(a, b - 1), (b, a)]:
                weights[ends[own] : ends[own + 1], pair] = model.dual_coef_[row, ends[own] : ends[own + 1]]
        kernel = self._function(
            rbf_kernel, {"Y": model.support_vectors_, "gamma": private.kernel_gamma(model)}, value
        )
        sign = -1 if k == 2 else 1  # scikit-learn turns a lone machine toward the second class
        wins = self.double(
            self.op("Greater", self._linear(kernel, sign * weights, sign * model.intercept_), 0.0)
        )
        return self._linear(wins, np.eye(k)[first] - np.eye(k)[second], np.eye(k)[second].sum(axis=0))

    def _summed_trees(self, value: str, trees: list[_Tree], width: int) -> str:
        nodes: defaultdict[str, list[Any]] = defaultdict(list)
        for k, (features, cuts, lefts, rights, values, offset) in enumerate(trees):
            leaf = lefts <= 0
            leaves, targets = np.nonzero(leaf[:, None] & np.ones(values.shape, dtype=bool))
            fields = {
                "nodes_treeids": np.full(len(leaf), k),
                "nodes_nodeids": np.arange(len(leaf)),
                "nodes_modes": np.where(leaf, "LEAF", "BRANCH_LEQ"),
                "nodes_featureids": features * ~leaf,
                "nodes_values": cuts,
                "nodes_truenodeids": lefts * ~leaf,
                "nodes_falsenodeids": rights * ~leaf,
                "target_treeids": np.full(len(leaves), k),
                "target_nodeids": leaves,
                "target_ids": targets + offset,
                "target_weights": values[leaves, targets],
            }
            for name, each in fields.items():
                nodes[name] += each.tolist()
        single = self.op("Cast", value, to=TensorProto.FLOAT)
        return self.double(
            self.op("TreeEnsembleRegressor", single, domain="ai.onnx.ml", n_targets=width, **nodes)
        )


def _plain_tree(tree: Any) -> _Tree:
    """scikit-learn compares a single with a double, which is as if the threshold were rounded down."""
    cuts = tree.threshold.astype(np.float32)
    cuts = np.where(cuts > tree.threshold, np.nextafter(cuts, np.float32(-np.inf)), cuts)
    return _Tree(tree.feature, cuts, tree.children_left, tree.children_right, tree.value[:, 0], 0)


def _boosted_tree(nodes: np.ndarray, target: int) -> _Tree:
    fields = (nodes[name] for name in ("feature_idx", "num_threshold", "left", "right"))
    return _Tree._make([*fields, nodes["value"][:, None], target])
