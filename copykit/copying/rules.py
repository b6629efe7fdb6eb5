"""A fitted tree, read back through its encoding into the original's units and category names."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from copykit._core.errors import InputError
from copykit._core.validation import ColumnName, Label, Rows
from copykit.space import UNITS, Feature, FeatureSpace, Points, Scaled, layout


@dataclass(frozen=True)
class Condition:
    """What a path allows of one feature: numbers in (low, high] or some categories, and maybe a missing value."""

    feature: Feature
    low: float = -math.inf
    high: float = math.inf
    excluded: frozenset[Label] = frozenset()
    missing: bool = True

    def __and__(self, other: Condition) -> Condition:
        low, high = max(self.low, other.low), min(self.high, other.high)
        return Condition(
            self.feature, low, high, self.excluded | other.excluded, self.missing and other.missing
        )

    def holds(self, codes: np.ndarray) -> np.ndarray:
        """Which of the feature's encoded values it allows."""
        inside = (codes > self.low) & (codes <= self.high)
        if self.excluded:
            inside &= ~np.isin(codes, [self.feature.categories.index(each) for each in self.excluded])
        return np.where(np.isnan(codes), self.missing, inside)

    def __str__(self) -> str:
        name, or_missing = self.feature.name, self.missing and self.feature.missing > 0
        allowed = [each for each in self.feature.categories if each not in self.excluded]
        if self.feature.kind == "boolean":
            allowed = [each for each in allowed if self.low < each <= self.high]
        if self.low >= self.high or not (allowed or self.feature.numeric):
            return f"{name} is missing"
        if self.feature.numeric:
            text = self._range()
        elif len(allowed) == len(self.feature.categories):
            text = ""
        elif self.excluded and len(self.excluded) < len(allowed):
            text = f"{name} is not " + " nor ".join(f"“{each}”" for each in sorted(self.excluded))
        else:
            text = f"{name} is " + " or ".join(f"“{each}”" for each in allowed)
        return f"{name} is not missing" if not text else f"({text}, or missing)" if or_missing else text

    def _range(self) -> str:
        name, whole = self.feature.name, self.feature.whole
        decimals = 0 if whole else max(3 - math.floor(math.log10(self.feature.std or 1)), 0)
        first, last = (np.floor(self.low) + 1, np.floor(self.high)) if whole else (self.low, self.high)
        low, high = f"{first:,.{decimals}f}", f"{last:,.{decimals}f}"
        if self.feature.kind in UNITS:
            low, high = (self.feature.written(each) if math.isfinite(each) else "" for each in (first, last))
        if math.isinf(self.low):
            return "" if math.isinf(self.high) else f"{name} <= {high}"
        if math.isinf(self.high):
            return f"{name} {'>=' if whole else '>'} {low}"
        return (
            f"{name} = {high}"
            if (whole and first == last) or self.low == np.nextafter(self.high, -np.inf)
            else f"{low} {'<=' if whole else '<'} {name} <= {high}"
        )


@dataclass(frozen=True, repr=False)
class Rule:
    """Conditions on some features of a space, and the answer that goes with them."""

    space: FeatureSpace
    conditions: tuple[Condition, ...]
    answer: Label

    @property
    def premise(self) -> str:
        return " and ".join(map(str, self.conditions))

    @property
    def by_position(self) -> dict[int, Condition]:
        """Each condition under its feature's position in the space."""
        return {self.space.names.index(each.feature.name): each for each in self.conditions}

    def holds(self, points: Points) -> np.ndarray:
        """Which points meet every condition."""
        met = np.ones(len(points), dtype=bool)
        for j, condition in self.by_position.items():
            met &= condition.holds(points[:, j])
        return met

    def covers(self, X: Rows) -> np.ndarray:
        """Which rows meet every condition.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_features)
            The rows.

        Returns
        -------
        ndarray of bool
            A mask of the rows.
        """
        return self.holds(self.space.encode(X))

    def __repr__(self) -> str:
        return f"If {self.premise}, the answer is “{self.answer}”."


@dataclass(frozen=True)
class Node:
    """A node's answer, its share of the training rows, and how many of those agree with the answer."""

    answer: Label
    share: float
    purity: float
    #: Its number in the scikit-learn tree.
    position: int
    branches: list[tuple[Condition, Node]] = field(default_factory=list, repr=False)

    def leaves(self) -> Iterator[tuple[list[Condition], Node]]:
        """Each leaf below, with one condition for each feature on the way to it."""
        waiting: list[tuple[dict[ColumnName, Condition], Node]] = [({}, self)]
        while waiting:
            path, node = waiting.pop()
            if not node.branches:
                yield list(path.values()), node
            for condition, child in reversed(node.branches):
                name = condition.feature.name
                waiting.append((path | {name: path.get(name, condition) & condition}, child))


Split = Callable[[float], tuple[Condition, Condition]]


def _splits(space: FeatureSpace) -> list[Split]:
    """For each encoded column, what a threshold on it means on the left and on the right."""
    numbers, missing, one_hot, tails = layout(space)

    def scaled(block: Scaled) -> list[Split]:
        return [
            partial(_number_split, space.features[j], centre, scale)
            for j, centre, scale in zip(block.features, block.centre, block.scale, strict=True)
        ]

    def fixed(left: Condition, right: Condition) -> Split:
        return lambda threshold: (left, right)

    splits = scaled(numbers)
    for feature in (space.features[j] for j in missing):
        splits.append(fixed(Condition(feature, missing=False), Condition(feature, low=math.inf)))
    for j, codes in one_hot.items():
        feature = space.features[j]
        for category in (feature.categories[code] for code in codes):
            without = Condition(feature, excluded=frozenset([category]))
            only = replace(without, excluded=frozenset(feature.categories) - {category}, missing=False)
            splits.append(fixed(without, only))
    return splits + [split for tail in tails for split in scaled(tail)]


def _number_split(
    feature: Feature, centre: float, scale: float, threshold: float
) -> tuple[Condition, Condition]:
    def goes_left(value: float) -> bool:  # in float32, as the tree compares
        return float(np.float32((value - centre) / scale)) <= threshold

    cut = threshold * scale + centre
    if feature.kind != "real":
        cut = round(cut) if goes_left(round(cut)) else round(cut) - 1
    missing_left = goes_left(centre)
    return Condition(feature, high=cut, missing=missing_left), Condition(
        feature, low=cut, missing=not missing_left
    )


def read_tree(model: Pipeline, space: FeatureSpace) -> Node:
    """The tree in `model`. A split whose sides all give one answer becomes a leaf."""
    if "encode" not in model.named_steps or not hasattr(model[-1], "tree_"):
        raise InputError(
            f"Only a tree has rules, and this copy is a {type(model[-1]).__name__}. Use copy.refit('tree')."
        )
    tree, classes, splits = model[-1].tree_, model[-1].classes_.tolist(), _splits(space)
    shares, values = tree.weighted_n_node_samples / tree.weighted_n_node_samples[0], tree.value[:, 0]
    nodes: dict[int, Node] = {}
    for at in reversed(range(tree.node_count)):  # children come after their parents
        nodes[at] = Node(classes[values[at].argmax()], float(shares[at]), float(values[at].max()), at)
        children = [
            nodes.pop(child) for child in (tree.children_left[at], tree.children_right[at]) if child >= 0
        ]
        if any(child.branches or child.answer != nodes[at].answer for child in children):
            nodes[at].branches.extend(
                zip(splits[tree.feature[at]](tree.threshold[at]), children, strict=True)
            )
    return nodes[0]


def rules_frame(root: Node) -> pd.DataFrame:
    rows = [
        (" AND ".join(map(str, conditions)) or "always", leaf.answer, leaf.share, leaf.purity)
        for conditions, leaf in root.leaves()
    ]
    table = pd.DataFrame(rows, columns=["rule", "answer", "share", "purity"])
    return table.sort_values("share", ascending=False, kind="stable", ignore_index=True)
