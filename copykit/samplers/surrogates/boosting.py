"""Gradient boosting of shallow trees, compiled. On a few thousand rows, scikit-learn's spends its time in Python.

Each tree is complete, so the children of node i are 2i + 1 and 2i + 2. A node that gains nothing sends every row left.
"""

import numpy as np
from scipy.special import softmax
from sklearn.ensemble import HistGradientBoostingClassifier

from copykit._core.compiled import kernel
from copykit._core.sklearn_private import boosted_trees, boosting_intercepts, with_boosted_trees
from copykit.samplers.surrogates.thresholds import HALFWAY

_BINS = 256
#: Rows that pass through all the trees together, and so stay in the processor's cache.
_BLOCK = 128
_FAR = 1e30
#: A row whose gradient is under this has no say in a tree.
_SETTLED = 1e-3


def boosted(
    vectors: np.ndarray,
    labels: np.ndarray,
    n_stages: int,
    rate: float,
    depth: int,
    share: float,
    penalty: float,
    seed: int,
) -> HistGradientBoostingClassifier:
    """A fitted model. Each level of a tree chooses among this `share` of the columns."""
    classes, codes = np.unique(labels, return_inverse=True)
    edges = np.array([_edges(column) for column in vectors.T])
    bins = np.array(
        [own.searchsorted(column) for own, column in zip(edges, vectors.T, strict=True)], np.uint8
    )
    n_tried = min(int(share * len(bins)) + 2, len(bins))
    features, cuts, values = _boost(bins, codes, n_stages, rate, depth, n_tried, float(penalty), seed)
    rows = np.tile(np.arange(len(classes))[:, None], len(bins))
    pattern = HistGradientBoostingClassifier(max_iter=1, early_stopping=False, random_state=0).fit(
        rows, classes
    )
    return with_boosted_trees(pattern, features, edges[features, cuts], values)


def _edges(column: np.ndarray) -> np.ndarray:
    """The upper end of each bin. Those that are not needed lie beyond every value."""
    values = np.unique(column).astype(float)
    lows = np.linspace(0, len(values) - 2, min(len(values), _BINS) - 1).astype(int)
    return np.r_[values[lows] + HALFWAY * (values[lows + 1] - values[lows]), np.full(_BINS - len(lows), _FAR)]


@kernel
def _best_cut(histogram: np.ndarray, n_bins: int, penalty: float) -> tuple[float, int]:
    """The gain and the last bin on the left, from each bin's gradient and curvature, which it sets to zero.

    Among empty bins the cut falls at random, so that many trees together pass smoothly from one side to the other.
    """
    slope = curve = 0.0
    for b in range(n_bins):
        slope, curve = slope + histogram[b, 0], curve + histogram[b, 1]
    unsplit = best = slope**2 / (curve + penalty)
    left_slope = left_curve = 0.0
    first = last = previous = -1
    for b in range(n_bins):
        if histogram[b, 1] > 0:
            gain = left_slope**2 / (left_curve + penalty) + (slope - left_slope) ** 2 / (
                curve - left_curve + penalty
            )
            if previous >= 0 and gain > best:
                best, first, last = gain, previous, b
            left_slope, left_curve, previous = left_slope + histogram[b, 0], left_curve + histogram[b, 1], b
            histogram[b, 0] = histogram[b, 1] = 0
    return best - unsplit, first + int(np.random.random() * (last - first))


@kernel
def _boost(
    bins: np.ndarray,
    codes: np.ndarray,
    n_stages: int,
    rate: float,
    depth: int,
    n_tried: int,
    penalty: float,
    seed: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """By stage and class: each inner node's feature and cut, and each leaf's value. Two classes share one score."""
    np.random.seed(seed)
    (width, n), k, n_inner = bins.shape, codes.max() + 1, 2**depth - 1
    n_trees = 1 if k == 2 else k
    features = np.zeros((n_stages, n_trees, n_inner), np.intp)
    cuts = np.full((n_stages, n_trees, n_inner), _BINS - 1)
    values = np.zeros((n_stages, n_trees, n_inner + 1))
    n_bins, order = [int(column.max()) + 1 for column in bins], np.arange(width)
    odds, totals = np.ones((k, n)), np.empty(n)
    rows, nodes, slopes, curves = np.empty(n, np.uintp), np.empty(n, np.uintp), np.empty(n), np.empty(n)
    histograms = np.zeros((n_inner, _BINS, 2))
    for stage in range(n_stages):
        totals[:] = 0
        for c in range(k):
            for i in range(n):
                totals[i] += odds[c, i]
        for c in range(k):
            for i in range(n):
                odds[c, i] /= totals[i]
        for tree in range(n_trees):
            c, m = k - n_trees + tree, 0
            feature, cut, value = features[stage, tree], cuts[stage, tree], values[stage, tree]
            for i in range(n):
                rows[m] = i
                slopes[m] = (codes[i] == c) - odds[c, i]
                curves[m] = odds[c, i] * (1 - odds[c, i]) + 1e-9
                m += abs(slopes[m]) > _SETTLED
            nodes[:], gains = 0, np.zeros(n_inner)
            for level in range(depth):
                for place in range(n_tried):
                    other = place + int(np.random.random() * (width - place))
                    order[place], order[other] = order[other], order[place]
                    column = bins[order[place]]
                    for at in range(m):
                        histograms[nodes[rows[at]], column[rows[at]], 0] += slopes[at]
                        histograms[nodes[rows[at]], column[rows[at]], 1] += curves[at]
                    for node in range(2**level - 1, 2 ** (level + 1) - 1):
                        gain, last = _best_cut(histograms[node], n_bins[order[place]], penalty)
                        if gain > gains[node]:
                            gains[node], feature[node], cut[node] = gain, order[place], last
                for i in range(n):
                    nodes[i] = 2 * nodes[i] + 1 + (bins[np.uintp(feature[nodes[i]]), i] > cut[nodes[i]])
            weights = np.full(n_inner + 1, penalty)
            for at in range(m):
                value[np.intp(nodes[rows[at]]) - n_inner] += rate * slopes[at]
                weights[np.intp(nodes[rows[at]]) - n_inner] += curves[at]
            value /= weights
            factors = np.exp(value)
            for i in range(n):
                odds[c, i] *= factors[np.intp(nodes[i]) - n_inner]
    return features, cuts, values


def chances(model: HistGradientBoostingClassifier, vectors: np.ndarray) -> np.ndarray:
    """`model.predict_proba(vectors)`, several times as fast. Its trees may have any shape."""
    outputs, trees = zip(*boosted_trees(model), strict=True)
    nodes = np.frombuffer(b"".join(tree.tobytes() for tree in trees), trees[0].dtype)
    sizes = list(map(len, trees))
    roots = np.cumsum([0, *sizes[:-1]])
    # A leaf is its own child, so that every row can take the same number of steps.
    children = np.c_[nodes["left"], nodes["right"]] + np.repeat(roots, sizes)[:, None]
    children = np.where(nodes["is_leaf"][:, None], np.arange(len(nodes))[:, None], children).astype(np.uint32)
    fields = nodes["feature_idx"].astype(np.uint32), nodes["num_threshold"].copy(), nodes["value"].copy()
    vectors, depth = np.ascontiguousarray(vectors, np.float32), int(nodes["depth"].max())
    scores = _summed(vectors, roots, np.array(outputs), children, *fields, depth) + boosting_intercepts(model)
    return softmax(np.c_[np.zeros(len(scores)), scores] if scores.shape[1] == 1 else scores, axis=1)


@kernel
def _summed(
    X: np.ndarray, roots: np.ndarray, outputs: np.ndarray, children: np.ndarray,
    features: np.ndarray, thresholds: np.ndarray, values: np.ndarray, depth: int,
) -> np.ndarray:  # fmt: skip
    sums, nodes = np.zeros((outputs.max() + 1, len(X))), np.empty(_BLOCK, np.uint32)
    for start in range(0, len(X), _BLOCK):
        block = X[start : start + _BLOCK]
        for tree in range(len(roots)):
            nodes[:], own = roots[tree], sums[outputs[tree], start:]
            for _ in range(depth):
                for i in range(len(block)):
                    node = nodes[i]
                    nodes[i] = children[node, np.uint8(block[i, features[node]] > thresholds[node])]
            for i in range(len(block)):
                own[i] += values[nodes[i]]
    return sums.T
