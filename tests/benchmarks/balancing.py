"""Queries for 1,000 balanced rows on the 45-feature, 20-class problem, and the copies that they give."""

import pandas as pd
from joblib import Parallel, delayed

import copykit as ck
from copykit.samplers import Balanced, Normal, SeededBalancer, Sphere
from tests.benchmarks.cases import make_case

BALANCERS = {
    "rejection, spherical": Balanced(Sphere(), n_rows=1_000, n_classes=20),
    "rejection, normal": Balanced(Normal(), n_rows=1_000, n_classes=20),
    "seeded": SeededBalancer(n_rows=1_000, n_classes=20),
}


def trial(seed):
    case, rows = make_case("gaussian45/linear_svm", seed), []
    for name, balancer in BALANCERS.items():
        copy = ck.copy_classifier(
            case.original, case.space, into="linear", sampler=balancer, n_queries=200_000, random_state=seed
        )
        errors = {f"error, {into}": case.error(copy.refit(into)) for into in ["linear", "tree", "rbf_svm"]}
        rows.append(
            {"balancer": name, "seed": seed, "queries": copy.n_queries, "kept": copy.queries.n_kept} | errors
        )
    return rows


if __name__ == "__main__":
    table = pd.DataFrame(
        [row for rows in Parallel(-1)(delayed(trial)(seed) for seed in range(10)) for row in rows]
    )
    print(table.set_index(["balancer", "seed"]).sort_index().round(3).to_string(), "\n")
    print(table.drop(columns="seed").groupby("balancer").mean().round(3).to_string())
    errors = table.set_index(["balancer", "seed"]).filter(like="error")
    differences = errors.loc["seeded"] - errors.loc["rejection, spherical"]
    print(
        "\nSeeded minus spherical rejection", differences.agg(["mean", "sem"]).round(3).to_string(), sep="\n"
    )
