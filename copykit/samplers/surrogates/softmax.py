"""Logistic regression for rows that crowd a boundary, on which scikit-learn's solvers crawl."""

import numpy as np
from scipy.linalg import block_diag, solve_triangular
from scipy.optimize import minimize
from scipy.sparse import diags_array
from sklearn.linear_model import LogisticRegression

_MOST_WHITENED = 1_200
#: The log loss's typical curvature, the penalty on intercepts beside that on weights, and the least logit that counts.
_CURVATURE, _ON_INTERCEPTS, _LEAST_LOGIT = 0.03, 0.01, -30
_JITTER = 1e-10
_SOLVER = {"maxiter": 150, "ftol": 1e-6, "maxcor": 6}


def fit_softmax(
    features: np.ndarray, labels: np.ndarray, penalty: float, gram: np.ndarray | None = None
) -> LogisticRegression:
    """Minimise the summed log loss plus `penalty` / 2 times the squared weights, or for a kernel's `gram` w'Gw."""
    classes, codes = np.unique(labels, return_inverse=True)
    mean = features.mean(axis=0, dtype=float)
    design = np.c_[features - mean, np.ones(len(codes))]
    width = design.shape[1]
    # A change of variables that evens out the curvature. The minimum stays where it is.
    if width <= _MOST_WHITENED:
        costs = penalty * block_diag(np.eye(width - 1) if gram is None else gram, _ON_INTERCEPTS)
        curvature = _CURVATURE * design.T @ design + costs
        curvature += _JITTER * np.diag(curvature.diagonal())
        change = solve_triangular(np.linalg.cholesky(curvature), np.eye(width), lower=True).T
    else:
        costs = diags_array(penalty * np.r_[np.ones(width - 1), _ON_INTERCEPTS])
        change = diags_array((_CURVATURE * (design**2).sum(axis=0) + costs.diagonal()) ** -0.5)
    design, costs = (design @ change).astype(np.float32), (change.T @ costs @ change).astype(np.float32)
    everyone, targets = np.arange(len(codes)), np.eye(len(classes), dtype=np.float32)[:, codes]

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        weights = flat.reshape(-1, len(classes)).astype(np.float32)
        logits, pull = weights.T @ design.T, costs @ weights
        logits -= logits.max(axis=0)
        odds = np.exp(np.maximum(logits, _LEAST_LOGIT))
        totals = odds.sum(axis=0)
        value = (np.log(totals) - logits[codes, everyone]).sum(dtype=float) + (weights * pull).sum(
            dtype=float
        ) / 2
        return value, (((odds / totals - targets) @ design).T + pull).ravel().astype(float)

    found = minimize(loss, np.zeros(width * len(classes)), jac=True, method="L-BFGS-B", options=_SOLVER).x
    weights = change @ found.reshape(-1, len(classes))
    return softmax_layer(weights[:-1].T, weights[-1] - mean @ weights[:-1], classes)


def softmax_layer(weights: np.ndarray, intercepts: np.ndarray, classes: np.ndarray) -> LogisticRegression:
    """The scikit-learn model with these weights, of which each class has a row."""
    if len(classes) == 2:
        weights, intercepts = np.diff(weights, axis=0), np.diff(intercepts)
    model = LogisticRegression()
    model.coef_, model.intercept_, model.classes_ = weights, intercepts, classes
    model.n_features_in_ = weights.shape[1]
    return model
