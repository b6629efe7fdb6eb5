import json

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import NearestCentroid

import copykit as ck
from copykit.classifiers import NAMED, TODAYS, as_named
from copykit.evolve.draws import Draws
from copykit.evolve.mixture import Mixture
from copykit.evolve.reasons import find_reason
from copykit.portfolio import fit_cost, for_screening
from tests.benchmarks.todays import on_new_draws

PARITY = {"parity": [1, 1, 0], "tightness": [0.5, 0.5, 0]}
STRIPES = {"comb": [1, 0, 0], "clusters": [0.6], "tightness": [1, 0, 0]}
SLANTED = {
    "shift": [[0.1, 0.5, 0.5], [0.9, 0.5, 0.5]],
    "size": [0.1, 1, 1],
    "turn": [1],
    "toward": [0.9, 0.2, 0.7],
}
OUTLIERS = {
    "shift": SLANTED["shift"],
    "outliers": [0.4, 0.4],
    "outlier_spread": [[1, 0, 0]] * 2,
    "size": [0, 1, 1],
}
DRAWS = Draws(Mixture(3, 2), 300)


@pytest.mark.parametrize("name", TODAYS)
def test_a_stand_in_scores_about_as_scikit_learn_does(name):
    genes = np.array([DRAWS.mixture.genes_of(each) for each in (PARITY, STRIPES, SLANTED)])
    [(quick, real)] = DRAWS.each([for_screening(name), name], [0], genes)
    assert quick == pytest.approx(real, abs=0.08)


def test_an_estimator_with_default_settings_has_a_stand_in_and_costs_follow_settings():
    small = RandomForestClassifier(10)
    assert as_named(RandomForestClassifier(random_state=3, n_jobs=2)) == "forest" and as_named(small) is small
    assert fit_cost("forest", 500, 5) == pytest.approx(10 * fit_cost(small, 500, 5))


@pytest.mark.parametrize(
    ("parameters", "winner", "loser", "needs", "cure"),
    [
        (PARITY | {"spread": [[0.6] * 3] * 2}, "knn", "lda", ["parity"], []),
        (SLANTED, "lda", "nb", ["thin, slanted classes"], []),
        (STRIPES, "cart", "knn", ["tight clusters", "stripes", "noise columns"], ["dropping noise columns"]),
        (OUTLIERS, "cart", "rbf_svm", ["thin directions", "far outliers"], ["robust scaling"]),
        (OUTLIERS, "cart", "linear_svm", ["thin directions", "far outliers"], []),
    ],
)
def test_a_planted_reason_is_named(parameters, winner, loser, needs, cure):
    reason = find_reason(DRAWS, DRAWS.mixture.genes_of(parameters), winner, loser, 0)
    assert (
        reason.traits == needs and reason.cures[:1] == cure and reason.reduced_gap > 0.75 * reason.gap > 0.15
    )


def test_the_best_of_several_is_favoured_and_todays_gap_is_the_real_classifiers():
    found = ck.evolve_dataset(
        favor=["lda", "forest"], against="logistic", n_samples=150, effort=0.05, random_state=0
    )
    ours, theirs = on_new_draws(found, ["forest", "logistic"], 20, parallel=False)
    assert list(found.accuracies.index) == ["forest", "logistic"] and found.settings["favor"] == "lda, forest"
    assert 0.3 < found.gap == pytest.approx(ours - max(theirs, 0.5), abs=0.04)


def test_todays_classifiers_relabel_a_table():
    X = np.random.default_rng(0).normal(size=(150, 2))
    found = ck.evolve_labels(X, favor="knn", against="logistic", effort=0.03, random_state=0)
    recount = cross_val_score(
        ck.make_classifier("logistic"), found.preparation.transform(found.X), found.y, cv=10
    )
    assert found.gap > 0.3 and recount.mean() < 0.6


def test_table_traits_are_there_and_the_gap_holds_on_the_prepared_table():
    traits = ["categorical", "skew", "missing", "label_noise"]
    found = ck.evolve_dataset(
        favor="cart", against="lda", class_shares=[0.6, 0.4], table_traits=traits, effort=0.1, random_state=0
    )
    X, y = found.draw(500, random_state=1)
    assert (
        X.select_dtypes("str").shape[1]
        and X.isna().any().any()
        and X.select_dtypes("number").skew().max() > 1
    )
    assert y.mean() == pytest.approx(0.4, abs=0.01) and found.favored_accuracy < 0.98
    table = ck.compare_classifiers(X, y, ["cart", "lda"], random_state=0).to_frame()["accuracy"]
    assert 0.1 < found.gap == pytest.approx(table["cart"] - max(table["lda"], 0.6), abs=0.07)
    with pytest.raises(ck.InputError, match="Did you mean 'skew'"):
        ck.evolve_dataset(favor="cart", against="lda", table_traits="skewed")


OPTIONS = {"n_samples": 100, "n_features": 2, "effort": 0.02, "random_state": 0, "n_jobs": 1}


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    return tmp_path_factory.mktemp("suite") / "store"


@pytest.fixture(scope="module")
def suite(stored):
    return ck.evolve_suite(NearestCentroid(), 2, store=stored, **OPTIONS)


def test_a_suites_losses_hold_on_new_draws_and_differ(suite, stored):
    assert len(suite) == 2 and not suite.cautions and list(suite.accuracies) == ["NearestCentroid", *NAMED]
    assert suite.accuracies.diff().abs().iloc[1, 1:].max() >= 0.1
    for found, reason in zip(suite, suite.reasons, strict=True):
        ours, theirs = on_new_draws(found, [reason.winner, NearestCentroid()], parallel=False)
        assert 0.15 < ours - max(theirs, 0.5) == pytest.approx(found.gap, abs=0.06)
    steps = []
    again = ck.evolve_suite(NearestCentroid(), 2, store=stored, progress=ck.Progress(steps.append), **OPTIONS)
    assert again.members == suite.members and not steps


def test_a_published_suite_is_made_again_and_scores_another_classifier(suite, tmp_path):
    loaded = ck.load(folder := suite.save(tmp_path / "suite"))
    assert loaded.to_frame().equals(suite.to_frame()) and loaded[1].gap == suite[1].gap
    pd.testing.assert_frame_equal(pd.read_csv(folder / "01.csv"), loaded[1].to_frame())
    assert loaded.score("qda", n_jobs=1)["accuracy"].tolist() == pytest.approx(
        suite.accuracies["qda"], abs=1e-4
    )
    manifest = json.loads((folder / "manifest.json").read_bytes())
    manifest["datasets"][0]["seed"] += 1
    (folder / "manifest.json").write_text(json.dumps(manifest))
    with pytest.raises(ck.InputError, match=r"do not give 00\.csv again"):
        ck.load(folder)
    (tmp_path / "00.csv").write_text("mine")
    with pytest.raises(ck.InputError, match="no part of a suite"):
        suite.save(tmp_path)


def test_the_gallery_shows_each_dataset_and_its_figures(suite):
    titles = [ax.get_title("left") for ax in ck.plots.plot_suite(suite).axes]
    assert all(f"wins by {found.gap:.2f}" in title for found, title in zip(suite, titles, strict=True))
    bars = ck.plots.plot_loss(suite, 1).axes[1].patches
    assert [bar.get_width() for bar in bars] == sorted(suite.accuracies.loc[1])


def test_a_classifiers_failure_is_no_loss_and_a_cancelled_suite_says_so():
    with pytest.raises(ck.CopykitError, match="failed on a fold"):
        ck.evolve_suite(NearestCentroid(metric="nonsense"), 1, **OPTIONS)
    progress = ck.Progress(lambda step: progress.cancel())
    stopped = ck.evolve_suite("nb", 2, progress=progress, **OPTIONS)
    assert len(stopped) == 0 and "stopped after 0 of 2" in stopped.cautions[0]


def test_matildas_file_gives_the_same_map_and_may_have_other_features(tmp_path):
    space = ck.map_instances()
    again = ck.map_instances(space.to_matilda(tmp_path / "metadata.csv"))
    assert np.allclose(again.points, space.points)
    table = space.matilda_frame().drop(columns="source").rename(columns={"feature_N1": "feature_mine"})
    table.assign(feature_mine=-table["feature_mine"]).rename_axis("Instances").to_csv(tmp_path / "other.csv")
    other = ck.map_instances(tmp_path / "other.csv")
    assert other.points.notna().all().all() and other.best.equals(again.best)
    with pytest.raises(ck.InputError, match="cannot measure: 'mine'"):
        other.place(*ck.load_dataset("iris"))
    table.assign(algo_nb=100 * table["algo_nb"]).to_csv(tmp_path / "percent.csv")
    with pytest.raises(ck.InputError, match="error rate from 0 to 1"):
        ck.map_instances(tmp_path / "percent.csv")
