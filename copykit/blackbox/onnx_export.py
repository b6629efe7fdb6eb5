"""A copy as an ONNX graph. skl2onnx converts trees and other estimators; the rest is plain arithmetic."""

import warnings
from itertools import count
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.ensemble import VotingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import euclidean_distances, rbf_kernel
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import FunctionTransformer

from copykit.blackbox.calling import Caller
from copykit.blackbox.onnx_model import OnnxModel
from copykit.errors import InputError, listed, needing
from copykit.space import UNITS, FeatureSpace, model_input, vector_parts

with needing("onnx"):
    import skl2onnx
    from onnx import TensorProto, compose, helper, numpy_helper

_OPSETS = {"": 18, "ai.onnx.ml": 3}
_LEAST_AGREEMENT = 0.995


def onnx_bytes(model: Pipeline, space: FeatureSpace) -> bytes:
    """The graph of `model`, once onnxruntime has been seen to answer as scikit-learn does."""
    if dates := [feature.name for feature in space if feature.kind in UNITS]:
        raise InputError(f"ONNX has no dates, and this copy takes {listed(dates)}. Use save.")
    if "encode" not in model.named_steps:
        raise InputError("This copy encodes its own columns. Convert copy.model with skl2onnx, or use save.")
    graph, classes = _Graph(), np.array(model.classes_.tolist())
    vectors = graph.encode(space)
    width = (
        model["encode"].transform(model_input(space, rows := space.sample(2_000, random_state=0))).shape[1]
    )
    labels = graph.constant(classes.astype(object) if classes.dtype.kind == "U" else classes)
    graph.nodes.append(
        helper.make_node("Gather", [labels, graph.choice(model[-1], vectors, width)], [graph.output])
    )
    output = helper.make_tensor_value_info(graph.output, graph.constants[labels].data_type, [None])
    whole = helper.make_graph(graph.nodes, "copy", graph.inputs, [output], list(graph.constants.values()))
    opsets = [helper.make_opsetid(*each) for each in _OPSETS.items()]
    content = helper.make_model(
        whole, opset_imports=opsets, ir_version=8, producer_name="copykit"
    ).SerializeToString()
    agreement = np.mean(
        Caller(OnnxModel(content), False).ask(rows) == model.predict(model_input(space, rows))
    )
    if agreement < _LEAST_AGREEMENT:
        raise InputError(
            f"In ONNX this copy would give other answers on {1 - agreement:.1%} of rows. Use save."
        )
    return content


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
        """What `embed` gives. Text is a string, "" for a gap; anything else is a double, NaN for a gap."""
        texts = [not feature.numeric and isinstance(feature.categories[0], str) for feature in space]
        if space.named or any(texts):
            columns, kinds = (
                list(map(str, space.names)),
                np.where(texts, TensorProto.STRING, TensorProto.DOUBLE),
            )
            self.inputs = [
                helper.make_tensor_value_info(*each, [None, 1])
                for each in zip(columns, kinds.tolist(), strict=True)
            ]
            while self.output in columns:
                self.output += "_"
        else:
            self.inputs = [helper.make_tensor_value_info("X", TensorProto.DOUBLE, [None, len(space)])]
            columns = [self.op("Gather", "X", [j], axis=1) for j in range(len(space))]
        (numbers, gaps, words), parts = vector_parts(space), []
        if len(numbers):
            joined = self.op("Concat", *(columns[j] for j in numbers), axis=1)
            scaled = self.op("Div", self.op("Sub", joined, space.mean[numbers]), space.scale[numbers])
            parts.append(self.op("Where", self._gaps(joined), 0.0, scaled))
        parts += [self.double(self._gaps(columns[j])) for j in gaps]
        for j in words:
            categories = sorted(space.features[j].categories)
            if texts[j]:
                options = {
                    "keys_strings": categories,
                    "values_int64s": range(len(categories)),
                    "default_int64": -1,
                }
                codes = self.op("LabelEncoder", columns[j], domain="ai.onnx.ml", **options)
                parts.append(self.double(self.op("Equal", codes, np.arange(len(categories)))))
            else:
                parts.append(self.double(self.op("Equal", columns[j], np.array(categories, dtype=float))))
        return self.op("Concat", *parts, axis=1)

    def _gaps(self, value: str) -> str:
        return self.op("Not", self.op("Equal", value, value))

    def choice(self, estimator: Any, value: str, width: int) -> str:
        """The position of each row's class."""
        if isinstance(estimator, Pipeline | LogisticRegression | VotingClassifier | KNeighborsClassifier):
            return self.op("ArgMax", self.apply(estimator, value, width), axis=1, keepdims=0)
        return self._converted(estimator, value, width)[0]

    def apply(self, step: Any, value: str, width: int) -> str:
        """What a transformer gives, or a classifier's probabilities."""
        match step:
            case FrozenEstimator():
                return self.apply(step.estimator, value, width)
            case Pipeline():
                for each in step:
                    value = self.apply(each, value, getattr(each, "n_features_in_", width))
                return value
            case FeatureUnion():
                return self.op(
                    "Concat", *(self.apply(each, value, width) for _, each in step.transformer_list), axis=1
                )
            case VotingClassifier():
                return self.op(
                    "Concat", *(self.apply(each, value, width) for each in step.estimators_), axis=1
                )
            case FunctionTransformer():
                return self._function(step.func, step.kw_args or {}, value)
            case LogisticRegression():
                weights, intercepts = (
                    np.asarray(step.coef_, dtype=float),
                    np.asarray(step.intercept_, dtype=float),
                )
                if len(weights) == 1:
                    weights, intercepts = np.vstack([0 * weights, weights]), np.r_[0, intercepts]
                return self.op("Softmax", self.op("Add", self.op("MatMul", value, weights.T), intercepts))
            case KNeighborsClassifier() if step.effective_metric_ == "euclidean" and isinstance(
                step.weights, str
            ):
                return self._votes(step, value)
        return self.double(self._converted(step, value, width)[-1])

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
        """skl2onnx's own form weighs neighbours unlike scikit-learn."""
        squares, places = next(self._names), next(self._names)
        inputs = [self._squared_distances(value, model._fit_X), self.constant([model.n_neighbors])]
        self.nodes.append(helper.make_node("TopK", inputs, [squares, places], largest=0))
        weights = self.op("Pow", self.op("Add", squares, 1e-30), -0.5 if model.weights == "distance" else 0.0)
        votes = self.op("Gather", np.eye(len(model.classes_))[model._y], places)
        return self.op(
            "ReduceSum", self.op("Mul", votes, self.op("Unsqueeze", weights, [2])), [1], keepdims=0
        )

    def _converted(self, estimator: Any, value: str, width: int) -> list[str]:
        """The outputs of skl2onnx's graph, with positions in place of a classifier's classes."""
        options = None
        if hasattr(estimator, "classes_"):
            fitted, estimator, options = estimator, clone(estimator), {"zipmap": False}
            vars(estimator).update(vars(fitted), classes_=np.arange(len(fitted.classes_)))
        try:
            with warnings.catch_warnings(action="ignore", category=FutureWarning):  # of skl2onnx's own making
                model = skl2onnx.to_onnx(
                    estimator, np.zeros((1, width), np.float32), options=options, target_opset=_OPSETS
                )
        except Exception as error:
            raise InputError(
                f"skl2onnx cannot convert {type(estimator).__name__}. Use save. {error!s:.200}"
            ) from error
        part = compose.add_prefix(model, f"{next(self._names)}/").graph
        self.nodes += [
            helper.make_node("Cast", [value], [part.input[0].name], to=TensorProto.FLOAT),
            *part.node,
        ]
        self.constants |= {each.name: each for each in part.initializer}
        return [each.name for each in part.output]
