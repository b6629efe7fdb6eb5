import json
import shutil
import warnings
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import InconsistentVersionWarning
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from skops import io as skops

import copykit as ck
from copykit._core.muting import muted
from copykit.io.saved import Saved
from tests.conftest import half_plane, three_way

RELEASED = Path(__file__).parent / "released"


@pytest.mark.parametrize(
    "into", ["auto", "tree", "linear", "rbf_svm", "knn", "boosting", "mlp", RidgeClassifier()]
)
def test_a_copy_comes_back_whole(into, adaptive_copy, mixed, tmp_path):
    copy = adaptive_copy.refit(into)
    loaded = ck.load(copy.save(tmp_path / "c"))
    assert (loaded.predict(mixed) == copy.predict(mixed)).all() and loaded.to_frame().equals(copy.to_frame())
    assert (repr(loaded), loaded.settings, loaded.space) == (repr(copy), copy.settings, copy.space)


@pytest.mark.slow
def test_a_loaded_copy_goes_on_with_its_original_and_holds_no_reference_row(adaptive_copy, mixed, tmp_path):
    path = adaptive_copy.save(tmp_path / "c")
    with pytest.raises(ck.CopykitError, match="box=the_original"):
        ck.load(path).evaluate()
    loaded = ck.load(path, box=three_way)
    assert loaded.evaluate(mixed).to_frame().equals(adaptive_copy.evaluate(mixed).to_frame())
    assert loaded.extend(100).evaluate(mixed).fidelity_error < 0.1 and loaded.box.counts["training"] == 100
    assert len(loaded.refit("linear").learning_curve(mixed).scores) > 1
    parts = Saved.read(path).parts
    private = adaptive_copy.space.encode(mixed[:50])
    assert not any(
        (row == parts[name]).all(axis=1).any() for row in private for name in ("points", "stand_ins")
    )


def test_the_checks_of_copy_until_come_back_without_their_rows(tmp_path):
    X = ck.FeatureSpace(2).sample(500, random_state=1)
    copy = ck.copy_until(
        half_plane, ck.FeatureSpace(2), max_error=0.05, X=X, sampler="normal", random_state=0
    )
    loaded = ck.load(copy.save(tmp_path / "c"))
    assert loaded.curve.met and repr(loaded) == repr(copy) and loaded.curve.last.rows.empty


@pytest.mark.parametrize("recipe", ["default", "report"])
@pytest.mark.parametrize("kind", ["labels", "dataset"])
def test_an_evolved_dataset_comes_back_and_goes_on_alike(kind, recipe, mixed, tmp_path):
    options = {
        "favor": "knn",
        "against": "lda",
        "recipe": recipe,
        "population": 8,
        "effort": 0.02,
        "random_state": 0,
    }
    if kind == "labels":
        found = ck.evolve_labels(mixed[100:200], three_way(mixed[100:200]) == "b", **options)
    else:
        found = ck.evolve_dataset(n_samples=60, **options)
    loaded = ck.load(found.save(tmp_path / "e"))
    pd.testing.assert_frame_equal(loaded.to_frame(), found.to_frame())
    assert (
        repr(loaded) == repr(found)
        and loaded.front.equals(found.front)
        and loaded.history.equals(found.history)
    )
    assert loaded.resume(effort=0.02).to_frame().equals(found.resume(effort=0.02).to_frame())


def test_an_unsafe_estimator_is_neither_saved_nor_loaded(tmp_path):
    settings = {"sampler": "normal", "n_queries": 50, "random_state": 0}
    copy = ck.copy_classifier(half_plane, ck.FeatureSpace(2), into="linear", **settings)
    unsafe = copy.refit(make_pipeline(FunctionTransformer(np.nan_to_num), LogisticRegression()))
    before = copy.save(tmp_path / "c").read_bytes()
    with pytest.raises(ck.CopykitError, match=r"cannot be saved safely.*nan_to_num"):
        unsafe.save(tmp_path / "c")
    assert (tmp_path / "c").read_bytes() == before
    saved = copy.saved()
    saved._replace(parts=saved.parts | {"model": skops.dumps(FunctionTransformer(eval))}).write(
        tmp_path / "c"
    )
    with pytest.raises(ck.CopykitError, match=r"builtins\.eval"):
        ck.load(tmp_path / "c")


def rewritten(source, target, change):
    with ZipFile(source) as old, ZipFile(target, "w") as new:
        for name in old.namelist():
            new.writestr(name, change(name, old.read(name)))
    return target


def test_damaged_and_newer_files_name_the_cause(adaptive_copy, tmp_path):
    path = adaptive_copy.save(tmp_path / "c")
    newer = rewritten(
        path, tmp_path / "n", lambda name, text: text.replace(b'"version": 2,\n', b'"version": 3,\n')
    )
    with pytest.raises(ck.CopykitError, match="Upgrade copykit"):
        ck.load(newer)
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(ck.CopykitError, match="damaged"):
        ck.load(path)


def test_a_model_that_another_scikit_learn_cannot_run_is_fitted_again(adaptive_copy, mixed, tmp_path):
    def age(name, content):
        if name == "copykit.json":
            manifest = json.loads(content)
            manifest["facts"]["libraries"]["scikit-learn"] = "0.1"
            return json.dumps(manifest)
        return skops.dumps(LogisticRegression()) if name == "model.skops" else content

    with pytest.warns(ck.CopykitWarning, match="fitted again"):
        loaded = ck.load(rewritten(adaptive_copy.save(tmp_path / "c"), tmp_path / "old", age))
    assert np.mean(loaded.predict(mixed) == three_way(mixed)) > 0.9


def test_files_of_format_version_1_still_open(mixed, mixed_space, tmp_path):
    """The files in released/ are never written again. A new format version adds its own."""
    with warnings.catch_warnings(action="ignore", category=ck.CopykitWarning):
        copy = ck.load(RELEASED / "copy-1.copykit", box=three_way)
    assert copy.n_queries == 200 and copy.evaluate(mixed).fidelity_error < 0.15
    assert copy.queries.steered_by(mixed).sum() == 20
    assert ck.FeatureSpace.from_json(RELEASED / "space-1.json").names == mixed_space.names
    box = ck.BlackBox(three_way, journal=shutil.copy(RELEASED / "journal-1.sqlite", tmp_path))
    assert (box.predict(copy.queries.X) == copy.queries.y).all() and box.n_replayed == 200
    trials = ck.load(shutil.copy(RELEASED / "store-1.sqlite", tmp_path))
    assert trials[["family", "queries"]].to_numpy().tolist() == [["tree", 200], ["linear", 200]]
    relabelled, generated = (ck.load(RELEASED / f"{name}-1.copykit") for name in ("labels", "dataset"))
    assert relabelled.X.shape == (60, 7) and relabelled.gap > 0.2
    assert not trials["current"].any() and relabelled.at(0).y.shape == (60,)
    drawn = ck.compare_classifiers(*generated.draw(200, random_state=0), ["knn", "lda"], random_state=0)
    assert drawn.to_frame()["accuracy"].diff(-1).iloc[0] > 0.25


def test_files_of_format_version_2_and_the_first_manifest_still_open(mixed, mixed_space, tmp_path):
    with muted(ck.CopykitWarning):
        copy = ck.load(RELEASED / "copy-2.copykit", box=three_way)
    assert copy.n_queries == 200 and copy.evaluate(mixed).fidelity_error < 0.2
    assert ck.FeatureSpace.from_json(RELEASED / "space-2.json").names == mixed_space.names
    box = ck.BlackBox(three_way, journal=shutil.copy(RELEASED / "journal-2.sqlite", tmp_path))
    assert (box.predict(copy.queries.X) == copy.queries.y).all() and box.n_replayed == len(copy.queries.y)
    assert ck.load(shutil.copy(RELEASED / "store-2.sqlite", tmp_path))["queries"].tolist() == [200]
    assert ck.load(RELEASED / "labels-2.copykit").at(0).X.shape == (60, 7)
    [found] = ck.load(RELEASED / "suite-1-manifest.json")
    assert found.X.shape == (100, 2) and found.gap >= 0.15


def test_a_dataset_is_saved_without_a_classifier_of_ones_own(tmp_path):
    class Own(RidgeClassifier):
        pass

    found = ck.evolve_dataset(favor="knn", against=Own(), n_samples=60, effort=0.02, random_state=0)
    loaded = ck.load(found.save(tmp_path / "e"))
    assert repr(loaded) == repr(found) and loaded.draw(9, random_state=0)[0].equals(
        found.draw(9, random_state=0)[0]
    )
    with pytest.raises(ck.CopykitError, match="was not saved"):
        loaded.resume()


def test_a_journal_of_version_1_serves_a_new_run(mixed_space, tmp_path):
    with muted(ck.CopykitWarning):
        asked = ck.load(RELEASED / "copy-1.copykit").queries.X
    box = ck.BlackBox(three_way, journal=shutil.copy(RELEASED / "journal-1.sqlite", tmp_path))
    copy = ck.copy_classifier(box, mixed_space, into="tree", sampler="normal", n_queries=100, random_state=0)
    assert (
        "200 of the answers were replayed" in (text := repr(copy.evaluate(asked))) and "unknown age" in text
    )


@pytest.mark.parametrize("name", ["tree", "forest", "logistic"])
def test_a_model_that_scikit_learn_1_9_fitted_opens_unchanged_and_goes_on(name, tmp_path):
    path = RELEASED / f"{name}-1.copykit"
    copy = ck.load(path, box=lambda rows: ((rows["a"] * 5 > rows["b"]) ^ (rows["c"] == "x")).astype(int))
    rows, answers = copy.queries.X, Saved.read(path).parts["witnessed"]
    assert (copy.predict(rows) == answers).all()
    assert (ck.load(copy.save(tmp_path / "again")).predict(rows) == answers).all()
    with muted(InconsistentVersionWarning):
        assert (ck.BlackBox(path).predict(rows) == answers).all()
    assert copy.extend(50).n_queries == 450
    if name == "logistic":
        assert copy.into.alpha == 1 / 30


def test_a_boosting_copy_of_version_1_is_mended_as_it_loads():
    with muted(ck.CopykitWarning):
        copy = ck.load(RELEASED / "boosting-1.copykit")
    assert np.mean(copy.predict(copy.queries.X) == copy.queries.y) > 0.97


def test_a_copy_of_version_1_that_trusted_only_the_local_kernel_goes_on(mixed, tmp_path):
    saved = Saved.read(RELEASED / "copy-1.copykit")
    for each in saved.facts["rounds"]:
        each["trust"] = each["weights"] = dict.fromkeys(each["trust"], 1e-4) | {"local_kernel": 1.0}
    with muted(ck.CopykitWarning):
        copy = ck.load(saved.write(tmp_path / "c"), box=three_way)
    assert copy.refit("auto").evaluate(mixed).fidelity_error < 0.15
    assert copy.extend(50).n_queries == 250


def test_a_classifier_that_version_1_saved_under_another_module_is_found():
    loaded = ck.load(RELEASED / "qda-1.copykit")
    assert type(loaded.run.contest.classifiers[0]) is type(ck.make_classifier("qda"))
    assert loaded.resume(effort=0.01).X.shape == loaded.X.shape


def test_a_gap_that_version_1_checked_on_twins_is_doubted_until_it_is_checked_again(tmp_path):
    loaded = ck.load(ck.load(RELEASED / "twins-1.copykit").save(tmp_path / "again"))
    assert "repeats rows" in loaded.cautions[0] and "share a fold" not in str(loaded)
    assert not loaded.resume(effort=0.02).cautions


def test_codes_that_version_1_knew_from_an_arff_file_stay_categories():
    loaded = ck.load(RELEASED / "qda-1.copykit")
    assert loaded.preparation.transform(loaded.X).shape[1] == 1 + 3
