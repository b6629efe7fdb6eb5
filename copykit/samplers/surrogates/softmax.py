"""Logistic regression for rows that crowd a boundary, on which scikit-learn's solvers crawl."""

import numpy as np
from scipy.optimize import minimize
from sklearn.linear_model import LogisticRegression

_MOST_WHITENED = 1_200


def fit_softmax(
    features: np.ndarray, labels: np.ndarray, penalty: float, basis: np.ndarray | None = None
) -> LogisticRegression:
    """Minimise the summed log loss plus `penalty` / 2 times the squared weights.

    With a `basis`, the weights are combinations of its columns, and their coefficients are penalised.
    """
    classes, codes = np.unique(labels, return_inverse=True)
    mean = features.mean(axis=0)
    design = features - mean if basis is None else (features - mean) @ basis
    # A change of variables that evens out the curvature. The minimum stays where it is.
    whitened = design.shape[1] <= _MOST_WHITENED
    spread, axes = np.linalg.eigh(design.T @ design) if whitened else ((design**2).sum(axis=0), None)
    scales = 1 / np.sqrt(0.03 * np.maximum(spread, 0) + penalty)
    offset = np.float32(1 / np.sqrt(0.03 * len(design)))
    design = np.c_[(design @ axes if whitened else design) * scales, np.full(len(design), offset)]
    penalties = penalty * np.r_[scales**2, offset**2 / 100][:, None]
    everyone, targets = np.arange(len(codes)), np.eye(len(classes), dtype=np.float32)[:, codes]

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        weights = flat.reshape(-1, len(classes))
        logits = weights.T.astype(np.float32) @ design.T
        logits -= logits.max(axis=0)
        odds = np.exp(np.maximum(logits, -30))
        totals = odds.sum(axis=0)
        value = (np.log(totals) - logits[codes, everyone]).sum(dtype=float) + (
            penalties * weights**2
        ).sum() / 2
        return value, (((odds / totals - targets) @ design).T + penalties * weights).ravel()

    start, options = np.zeros(design.shape[1] * len(classes)), {"maxiter": 150, "ftol": 1e-6, "maxcor": 6}
    found = minimize(loss, start, jac=True, method="L-BFGS-B", options=options).x.reshape(-1, len(classes))
    weights = found[:-1] * scales[:, None]
    for matrix in (axes, basis):
        weights = weights if matrix is None else matrix @ weights
    return softmax_layer(weights.T, found[-1] * offset - mean @ weights, classes)


def softmax_layer(weights: np.ndarray, intercepts: np.ndarray, classes: np.ndarray) -> LogisticRegression:
    """The scikit-learn model with these weights, of which each class has a row."""
    if len(classes) == 2:
        weights, intercepts = np.diff(weights, axis=0), np.diff(intercepts)
    model = LogisticRegression()
    model.coef_, model.intercept_, model.classes_ = weights, intercepts, classes
    model.n_features_in_ = weights.shape[1]
    return model
