from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import cdist
from sklearn.metrics import mutual_info_score
from sklearn.model_selection import LeaveOneOut, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import scale
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import copykit as ck
from copykit.instance_space.projection import footprint


@pytest.fixture(scope="module")
def space():
    return ck.map_instances()


def test_features_of_two_overlapping_ranges_have_their_closed_forms():
    """Classes on [0, 3] and [2, 5]: a third of the rows lie where nothing can tell them apart."""
    rng, y = np.random.default_rng(0), np.arange(50_000) % 2
    found = ck.meta_features((3 * rng.random(len(y)) + 2 * y)[:, None], y)
    expected = {"class_entropy": 1, "mutual_information": 2 / 3, "F3": 1 / 3, "F4": 1 / 3, "N1": 1 / 4}
    expected |= dict.fromkeys(["stump_error", "L2", "N3"], 1 / 6)
    assert found[list(expected)].to_dict() == pytest.approx(expected, abs=0.03)
    assert found["attribute_entropy"] == pytest.approx(
        (2 / 3 * np.log2(12) + np.log2(6) / 3) / np.log2(10), abs=0.01
    )


def test_columns_in_turn_separate_what_no_single_one_does():
    X = np.array(
        [[0, 5], [1, 5], [5, 0], [6, 1], [5.5, 5], [4, 6], [6, 5], [9, 5], [8, 4], [7, 5]], dtype=float
    )
    found = ck.meta_features(X, [0] * 4 + [1] * 6)
    assert (found["F3"], found["F4"]) == (0.5, 0)


def test_features_agree_with_scikit_learn_and_scipy():
    X, y = ck.load_dataset("wine")
    X, y = X.iloc[:130, :3], y[:130].to_numpy()
    Z, found = scale(X), ck.meta_features(X, y)
    ends = np.array(minimum_spanning_tree(cdist(Z, Z)).nonzero())
    stumps = [np.mean((column > cut) == (y == y[0])) for column in Z.T for cut in column]
    assert found["N1"] == len(np.unique(ends[:, y[ends[0]] != y[ends[1]]])) / len(y)
    assert found["N3"] == pytest.approx(
        1 - cross_val_score(KNeighborsClassifier(1), Z, y, cv=LeaveOneOut()).mean()
    )
    assert found["L2"] == pytest.approx(1 - SVC(kernel="linear").fit(Z, y).score(Z, y))
    assert found["stump_error"] == pytest.approx(min(min(stumps), 1 - max(stumps)))


def test_features_take_mixed_columns_gaps_and_many_classes_in_any_order(mixed):
    y = pd.qcut(mixed["age"], 12, labels=False)
    found, order = ck.meta_features(mixed, y), np.random.default_rng(0).permutation(len(y))
    assert found.between(0, np.log2(12)).all() and found.equals(
        ck.meta_features(mixed.iloc[order], y.iloc[order])
    )
    words = mixed[["class"]]
    bits = mutual_info_score(words["class"].fillna("gap"), y) / np.log(2)
    assert ck.meta_features(words, y)["mutual_information"] == pytest.approx(bits)


def test_no_other_plane_is_more_linear(space):
    features = scale(np.c_[np.sqrt(space.features.iloc[:, :-1]), np.log(space.features.iloc[:, -1])])
    targets = np.c_[features, scale(np.sqrt(1 - space.accuracies))]

    def unexplained(plane):
        return (targets - plane @ np.linalg.lstsq(plane, targets, rcond=None)[0]).var(axis=0).mean()

    start = np.random.default_rng(0).normal(size=2 * features.shape[1])
    searched = minimize(lambda weights: unexplained(features @ weights.reshape(-1, 2)), start).fun
    assert unexplained(space.points.to_numpy()) == pytest.approx(1 - space.projection.explained.mean())
    assert unexplained(space.points.to_numpy()) == pytest.approx(searched, abs=1e-4)


def test_a_footprint_is_the_region_where_a_classifier_is_good():
    points = np.random.default_rng(0).random((2_000, 2))
    shape = footprint(points, points[:, 0] < 0.4)
    assert shape.area == pytest.approx(0.4, abs=0.02) and shape.purity > 0.99
    assert footprint(points, np.arange(2_000) < 2).area == 0


def test_the_shipped_table_is_what_the_code_computes(space):
    X, y = ck.load_dataset("wine")
    again = space.describe(X, y)
    assert len(space.instances) >= 100 and again.features == pytest.approx(
        space.features.loc["wine"].to_dict(), abs=0.01
    )
    assert again.accuracies == pytest.approx(space.accuracies.loc["wine"].to_dict(), abs=0.02)
    assert space.recommend(X, y).nearest[0] == "wine"


def test_variants_of_one_source_cannot_vouch_for_each_other(space):
    """Each source has a random winner, which only its own variants could give away."""
    rng, names = np.random.default_rng(0), list(space.accuracies)
    clones = []
    for each in space.instances[::12]:
        accuracies = dict(zip(names, 0.5 + 0.4 * (rng.permutation(7) == 0), strict=True))
        clones += [
            each._replace(name=f"{each.name} {k}", source=each.name, accuracies=accuracies) for k in range(5)
        ]
    apart = tuple(each._replace(source=each.name) for each in clones)
    grouped, leaky = (
        replace(space, instances=tuple(each)).validation["best"].iloc[0] for each in (clones, apart)
    )
    assert grouped < 0.4 < leaky


def test_a_space_of_ones_own_tables_and_classifiers_exports_to_matilda(tmp_path):
    tables = {
        f"t{k}": ck.make_gaussian_classes(60, 2 + k, 2, center_range=(k / 2, k / 2), random_state=k)
        for k in range(8)
    }
    players = {"stump": DecisionTreeClassifier(max_depth=1), "lda": "lda"}
    space = ck.map_instances(tables, players, sources={"t1": "t0"}, n_jobs=1)
    exported = pd.read_csv(space.to_matilda(tmp_path / "metadata.csv"))
    assert (
        list(exported)[:3] == ["instances", "source", "feature_class_entropy"]
        and exported["source"][1] == "t0"
    )
    assert np.allclose(exported[["algo_stump", "algo_lda"]], 1 - space.accuracies)
    assert np.corrcoef(space.points["z1"], exported["algo_lda"])[0, 1] > 0.7
    assert len(set(map(tuple, space.cells(space.points)))) <= 8 and set(
        space.cells(space.points).ravel()
    ) <= set(range(10))


def test_any_function_can_be_an_extra_objective():
    def correlation(X, y):
        return 1 - X["x0"].corr(X["x1"])

    def unlike_age(X, y):
        return 1 - abs(X["age"].corr(y))

    pair = {"favor": "knn", "against": "lda", "random_state": 0}
    found = ck.evolve_dataset(**pair, n_samples=150, n_features=2, objective=correlation, effort=0.3)
    assert correlation(*found.draw(2_000, random_state=0)) < 0.15 and found.gap > 0.2
    X = ck.load_dataset("haberman")[0]
    found = ck.evolve_labels(X, **pair, objective=unlike_age, effort=0.5)
    assert unlike_age(X, found.y) < 0.3 and "objective" in found.front


@pytest.mark.slow
def test_a_cohort_counts_its_cells_and_resumes(space, tmp_path):
    options = {
        "n_datasets": 4,
        "aimed": 0.5,
        "effort": 0.1,
        "random_state": 0,
        "store": tmp_path / "s",
        "n_jobs": 1,
    }
    cohort = ck.evolve_cohort(space, "iris", **options)
    table = cohort.to_frame()
    assert (
        table["kind"].tolist() == ["relabelled", "generated", "aimed", "aimed"] and table["missed"].max() < 2
    )
    places = np.array([space.place(each.X, each.y) for each in cohort.found.values()])
    cells = np.floor(10 * (places - space.points.min().to_numpy()) / np.ptp(space.points.to_numpy(), axis=0))
    assert cohort.coverage().loc["all evolved", "cells"] == len(np.unique(cells, axis=0))
    assert ck.evolve_cohort(space, "iris", **options).trials.equals(cohort.trials)


def test_the_order_and_the_case_of_matildas_columns_change_no_place(tmp_path):
    shipped = ck.map_instances()
    table = shipped.matilda_frame().iloc[:, ::-1]
    table.rename(columns=str.upper).to_csv(tmp_path / "metadata.csv")
    assert np.allclose(ck.map_instances(tmp_path / "metadata.csv").points, shipped.points, atol=1e-6)
