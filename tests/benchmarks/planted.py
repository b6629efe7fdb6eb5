"""Originals with rules planted in them, and the judging of rules on shuffled rows."""

import sys
from functools import cache
from typing import NamedTuple
from unittest.mock import Mock

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeClassifier

import copykit as ck
from copykit._core.threads import steady
from tests.benchmarks.tables import load

LEAST_COVERED, MOST_COVERED = 0.005, 0.2
MOST_ROWS = 40_000


@cache
def original(table, kind):
    """A model that is trained on half of a table, and the whole table."""
    if table.startswith("gaussian"):
        X, y = ck.make_gaussian_classes(20_000, int(table[8:]), 3, center_range=(1.5, 3), random_state=0)
    else:
        X, y = load(table)
    rows = np.random.default_rng(0).permutation(len(X))[:MOST_ROWS]
    X, y = X.iloc[rows].reset_index(drop=True), y.iloc[rows].reset_index(drop=True)
    n_train = min(len(X) // 2, 16_000 if kind in ("boosting", "logistic") else 4_000)
    return ck.train_original(X, y, kind, n_train=n_train, random_state=0).model, X, y


def shuffled(X, n, rng):
    """Each number is drawn apart from its own column, and categories are equally common."""
    pools = {
        name: each if each.dtype.kind in "if" else each.dropna().drop_duplicates() for name, each in X.items()
    }
    return pd.DataFrame(
        {name: each.iloc[rng.integers(len(each), size=n)].array for name, each in pools.items()}
    )


class Planted(NamedTuple):
    """For each column, the categories or the closed range that it allows."""

    conditions: dict
    answer: object

    def covers(self, rows):
        met = [
            rows[name].isin(allowed) if isinstance(allowed, list) else rows[name].between(*allowed)
            for name, allowed in self.conditions.items()
        ]
        return np.all(met, axis=0)


def with_rules(model, rules):
    @steady()
    def decide(rows):
        answers = model.predict(rows).astype(object)
        for rule in rules:
            answers[rule.covers(rows)] = rule.answer
        return answers

    return decide


def _condition(column, rng):
    if column.dtype.kind not in "if":
        values = column.dropna().unique()
        return rng.choice(
            values, 1 if rng.random() < 0.7 else min(3, len(values) - 1), replace=False
        ).tolist()
    low, high = np.sort(rng.choice(column.dropna(), 2))
    shape = rng.choice(["above", "below", "interval", "value"], p=[0.3, 0.25, 0.25, 0.2])
    return {"above": (low, np.inf), "below": (-np.inf, high), "interval": (low, high), "value": (low, low)}[
        shape
    ]


def plant(model, X, n_rules, rng):
    """Rules of one to three conditions. Each covers at least 0.5% of shuffled rows, and changes half of those."""
    rows, rules = shuffled(X, 30_000, rng), []
    with steady():
        answers = model.predict(rows)
    while len(rules) < n_rules:
        size, most = rng.integers(1, 4), np.exp(rng.uniform(np.log(2 * LEAST_COVERED), np.log(MOST_COVERED)))
        for _ in range(300):
            conditions = {
                name: _condition(X[name], rng) for name in rng.choice(X.columns, size, replace=False)
            }
            covered = (rule := Planted(conditions, rng.choice(np.unique(answers)))).covers(rows)
            if not most / 2 <= covered.mean() <= most or np.mean(answers[covered] != rule.answer) < 0.5:
                continue
            idle = any(
                Planted({name: each}, None).covers(rows).mean() > 0.85 for name, each in conditions.items()
            )
            clash = any(
                (covered & each.covers(rows)).sum() > 0.05 * min(covered.sum(), each.covers(rows).sum())
                for each in rules
            )
            # Two lone conditions on one column, for one answer, are one rule.
            same = size == 1 and any(
                (each.conditions.keys(), each.answer) == (conditions.keys(), rule.answer) for each in rules
            )
            if not idle and not clash and not same:
                rules.append(rule)
                break
    return rules


def overlap(a, b):
    return (a & b).sum() / max((a | b).sum(), 1)


def peer_rules(decide, asked, rows):
    """A surrogate tree's and FIGS's rules: each node of up to three features whose queries are 98% of one answer."""
    sys.modules["imodels.util.automl"] = Mock()  # FIGS does not use it, and it fails on scikit-learn 1.10
    from imodels import FIGSClassifier

    matrix = pd.get_dummies(pd.concat([asked, rows]), prefix_sep="\0").astype(float).fillna(-1e9)
    owners = [name.partition("\0")[0] for name in matrix]
    train, test = np.split(matrix.to_numpy(), [len(asked)])
    classes, codes = np.unique(decide(asked).astype(str), return_inverse=True)
    names = dict(zip(decide(asked).astype(str), decide(asked), strict=True))

    def rules(root, split):
        waiting = [(root, frozenset(), np.ones(len(train), bool), np.ones(len(test), bool))]
        while waiting:
            node, features, seen, covered = waiting.pop()
            counts = np.bincount(codes[seen], minlength=1)
            if len(features) > 3 or seen.sum() < 10:
                continue
            if features and counts.max() >= 0.98 * seen.sum():
                yield covered, names[classes[counts.argmax()]]
            elif found := split(node):
                j, threshold, *children = found
                for child, left in zip(children, [True, False], strict=True):
                    sides = ((each[:, j] <= threshold) == left for each in (train, test))
                    waiting.append((child, features | {owners[j]}, seen & next(sides), covered & next(sides)))

    tree = DecisionTreeClassifier(criterion="entropy", random_state=0).fit(train, codes).tree_
    figs = FIGSClassifier(max_rules=40).fit(train, codes)

    def tree_split(k):
        return tree.children_left[k] >= 0 and (
            tree.feature[k],
            tree.threshold[k],
            tree.children_left[k],
            tree.children_right[k],
        )

    def figs_split(node):
        return node.left is not None and (node.feature, node.threshold, node.left, node.right)

    return {
        "tree": list(rules(0, tree_split)),
        "FIGS": [rule for root in figs.trees_ for rule in rules(root, figs_split)],
    }
