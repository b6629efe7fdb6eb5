"""A copy answers as it was trained to, and is of the family that was named."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import copykit as ck
from copykit.classifiers import FAMILIES, build
from copykit.copying import training
from copykit.samplers.surrogates.thresholds import clear_thresholds
from tests.conftest import half_plane

RNG = np.random.default_rng(0)
#: Most cells hold 0.1, which single and double precision round differently.
X = pd.DataFrame(np.where(RNG.random((2_000, 4)) < 0.7, 0.1, RNG.lognormal(2, 1, (2_000, 4)) + 1)).add_prefix(
    "paid"
)
X["score"] = RNG.normal(size=2_000)


def lender(rows):
    return rows["score"] + (rows.filter(like="paid") > 0.5) @ [1, -1, 0.7, -0.7] > 0.2


@pytest.fixture(scope="module")
def copy():
    return ck.copy_classifier(lender, ck.FeatureSpace.from_data(X), n_queries=600, random_state=0)


@pytest.mark.parametrize(
    "into", ["auto", "boosting", make_pipeline(StandardScaler(), HistGradientBoostingClassifier())], ids=str
)
def test_no_answer_hangs_on_the_width_of_the_rows(into, copy):
    made = copy if into == "auto" else copy.refit(into)
    answers = made.predict(X)
    assert np.mean(answers != lender(X)) < 0.03
    assert np.mean(made.predict(X.astype(np.float32)) != answers) < 0.002
    assert np.mean(made.predict(np.nextafter(X, np.inf)) != answers) < 0.002


@pytest.mark.parametrize("into", ["auto", "boosting"])
def test_nor_does_one_in_onnx(into, copy, tmp_path):
    made = copy if into == "auto" else copy.refit(into)
    made.to_onnx(tmp_path / "c.onnx")
    for rows in (X, X.astype(np.float32)):
        assert np.mean(ck.BlackBox(tmp_path / "c.onnx").predict(rows) != made.predict(X)) < 0.002


def test_clearing_thresholds_changes_no_training_rows_answer():
    rows = X.mask(X > 30).to_numpy()
    model = HistGradientBoostingClassifier(max_iter=20).fit(rows, lender(X))
    before = model.predict_proba(rows)
    assert (model.predict_proba(rows + 1e-9) != before).any()
    clear_thresholds(model, rows)
    assert all(np.array_equal(model.predict_proba(rows + shift), before) for shift in (-1e-9, 0, 1e-9))


def test_a_copy_that_contradicts_its_training_is_not_returned(copy, monkeypatch):
    shifted = copy.space.edit("score", mean=1.5)
    monkeypatch.setattr(training, "make_encoder", lambda space, make=training.make_encoder: make(shifted))
    with pytest.raises(ck.CopykitError, match="does not answer as it was trained"):
        copy.refit("linear")


@pytest.mark.parametrize("family", ["boosting", "mlp", "linear"])
def test_a_familys_name_means_one_estimator_whichever_surrogate_leads(family, copy):
    flat = ck.copy_classifier(half_plane, ck.FeatureSpace(2), into=family, n_queries=80, random_state=0)
    for made in (flat, copy.refit(family)):
        assert made.model[-1].get_params() | {"random_state": None} == build(family, FAMILIES).get_params()
