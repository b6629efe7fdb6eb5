"""`explain` beside a full sweep of each feature, and beside DiCE's model-agnostic methods.

Arguments: the number of rows for each original, "peers" to run DiCE, and "development" for the tuning cases.
A change's distance is the sum of its numbers' moves in deviations, plus one for each other category.
Beside a peer, `explain` gets a tenth of the queries that the peer spent on that row.
"""

import contextlib
import io
import sys
import time
import warnings

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import copykit as ck
from tests.benchmarks.auditing import DEVELOPMENT, FRESH
from tests.benchmarks.planted import original, with_rules

PEERS = ["random", "genetic"]
BESIDE = ["our features", "our distance", "their features", "their distance", "their queries"]


def has_single_change(decide, row, X):
    """Every category, and every number that the column holds, or 400 of them."""
    for name, column in X.items():
        values = np.sort(column.dropna().unique())
        values = values[np.unique(np.linspace(0, len(values) - 1, 400).astype(int))]
        if (decide(row.iloc[[0] * len(values)].assign(**{name: values})) != decide(row)[0]).any():
            return True
    return False


def size(found, row, X):
    """The features and the distance of the smallest change."""
    numbers = X.select_dtypes("number")
    moves = pd.DataFrame({name: found[name].astype(str) != str(row[name].iloc[0]) for name in X}).astype(
        float
    )
    moves[numbers.columns] = (
        found[numbers.columns].astype(float) - row[numbers.columns].iloc[0]
    ).abs() / numbers.std()
    return min(zip((moves > 1e-6).sum(axis=1), moves.sum(axis=1), strict=True), default=(np.nan, np.nan))


def dice(method, decide, row, X, seed):
    """Its counterfactuals, and the distinct rows that it asked about. It gets hard labels as probabilities."""
    import dice_ml

    box, own = ck.BlackBox(decide), decide(row)[0]

    class Hard:
        def predict(self, rows):
            return (box.predict(rows.astype(X.dtypes.to_dict())) != own).astype(int)

        def predict_proba(self, rows):
            return np.eye(2)[self.predict(rows)]

    plain = dict.fromkeys(X.select_dtypes(exclude="number"), object)
    table = X.head(3_000).astype(plain)
    table = pd.concat([table, row.astype(plain)]).assign(outcome=lambda rows: np.arange(len(rows)) % 2)
    data = dice_ml.Data(
        dataframe=table, continuous_features=list(X.select_dtypes("number")), outcome_name="outcome"
    )
    options = {"random_seed": seed} if method == "random" else {}
    quiet = io.StringIO()
    with (
        contextlib.redirect_stdout(quiet),
        contextlib.redirect_stderr(quiet),
        warnings.catch_warnings(action="ignore"),
    ):
        try:
            explainer = dice_ml.Dice(data, dice_ml.Model(Hard(), backend="sklearn"), method=method)
            [found] = explainer.generate_counterfactuals(row.astype(plain), 4, **options).cf_examples_list
        except dice_ml.explainer_interfaces.explainer_base.UserConfigValidationException:
            return X[:0], box.n_queries
    rows = found.final_cfs_df if found.final_cfs_df_sparse is None else found.final_cfs_df_sparse
    rows = rows[X.columns].astype(X.dtypes.to_dict())
    return rows[decide(rows) != own], box.n_queries


def trial(table, kind, seed, peers):
    model, X, _ = original(table, kind)
    space, decide, X = ck.FeatureSpace.from_data(X), with_rules(model, []), X.dropna()
    row, start = X.sample(1, random_state=seed).reset_index(drop=True), time.perf_counter()
    why = ck.explain(decide, row, space, random_state=seed, progress=False)
    seconds, found = time.perf_counter() - start, why.counterfactuals
    single = has_single_change(decide, row, X)
    figures = {"case": f"{table} {kind}", "seconds": seconds, "has one": single}
    figures["found one"] = single and bool((why.changes["features"] == 1).any())
    figures["false"] = int(np.sum(decide(found) == why.answer)) if len(found) else 0
    figures["changes"], figures["precision"] = len(found), why.rule.precision if why.rule else np.nan
    has_numbers = X.select_dtypes("number").shape[1] > 0  # DiCE's genetic method fails without any
    for peer in PEERS if peers and has_numbers else []:
        theirs, n_queries = dice(peer, decide, row, X, seed)
        ours = ck.explain(
            decide, row, space, budget=max(n_queries // 10, 30), random_state=seed, progress=False
        )
        sizes = [*size(ours.counterfactuals, row, X), *size(theirs, row, X), n_queries]
        figures |= {f"{peer}: {name}": value for name, value in zip(BESIDE, sizes, strict=True)}
    return figures


if __name__ == "__main__":
    cases, first = (DEVELOPMENT, 0) if "development" in sys.argv else (FRESH, 400)
    seeds, peers = range(first, first + int([*sys.argv, 20][1])), "peers" in sys.argv
    jobs = (delayed(trial)(*case[:2], seed, peers) for case in cases for seed in seeds)
    figures = pd.DataFrame(Parallel(-1, batch_size=5)(jobs))
    print(figures.filter(regex="^[^:]*$").groupby("case", sort=False).mean().round(2).to_string())
    print(figures[["has one", "found one", "false"]].sum().to_string())
    for peer in PEERS if peers else []:
        theirs = figures.filter(like=f"{peer}:").dropna(subset=f"{peer}: their features")
        no_larger = np.mean([(a, b) <= (c, d + 0.01) for a, b, c, d, _ in theirs.to_numpy()])
        print(
            f"{peer} found a change for {len(theirs)} of {len(figures)} rows. Ours is no larger in {no_larger:.0%}."
        )
        print(theirs.agg(["count", "mean", "median"]).round(2).to_string())
