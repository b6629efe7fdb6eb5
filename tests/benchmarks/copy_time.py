"""Seconds for a default copy, besides the box's own time, and for ten times the queries."""

import time

import copykit as ck
from tests.benchmarks.cases import make_case


def own_seconds(case, n_queries):
    waits = []

    def box(rows):
        start, answers = time.perf_counter(), case.original.predict(rows)
        waits.append(time.perf_counter() - start)
        return answers

    start = time.perf_counter()
    ck.copy_classifier(box, case.space, n_queries=n_queries, random_state=0)
    return time.perf_counter() - start - sum(waits), len(waits)


if __name__ == "__main__":
    own_seconds(make_case("pima/tree", 0), 100)  # compiles
    for name in ["german_credit/boosting", "segment/rbf_svm", "gaussian20/forest"]:
        (usual, calls), (large, _) = (own_seconds(make_case(name, 7), n) for n in (2_000, 20_000))
        print(
            f"{name}: {usual:.1f} s in {calls} batches; ten times the queries {large:.1f} s ({large / usual:.1f}x)"
        )
