import pickle
import sys
from dataclasses import replace
from pathlib import Path

import joblib
import lightgbm
import numpy as np
import onnxruntime
import pandas as pd
import pytest
import xgboost
from scipy.stats import uniform
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from skops import io as skops

import copykit as ck
from copykit.copying.copy import make_copy
from copykit.samplers.surrogates.committee import Committee
from copykit.samplers.surrogates.models import Task, distance_kernel
from copykit.space import embed, make_encoder, on_rows

RNG = np.random.default_rng(0)
X = pd.DataFrame(
    {"loan size": RNG.random(300), "age": RNG.integers(18, 80, 300), "job": RNG.choice(list("abc"), 300)}
)
Y = np.where((X["loan size"] > 0.4) & (X["job"] != "b"), "yes", "no")
NUMBERS = X[["loan size", "age"]]


def pipeline(rows=X):
    encode = make_column_transformer((OneHotEncoder(), ["job"]), remainder="passthrough")
    return make_pipeline(encode, RandomForestClassifier(5, random_state=0)).fit(rows, Y)


@pytest.fixture
def skl2onnx():
    return pytest.importorskip("skl2onnx", exc_type=ImportError)  # it lags behind scikit-learn's releases


def test_an_onnx_file_with_one_matrix(skl2onnx, tmp_path):
    model = LogisticRegression().fit(NUMBERS.to_numpy(), Y)
    (tmp_path / "m.onnx").write_bytes(skl2onnx.to_onnx(model, np.zeros((1, 2), "f")).SerializeToString())
    box = ck.BlackBox(tmp_path / "m.onnx")
    assert (box.predict(NUMBERS) == model.predict(NUMBERS.to_numpy())).all()
    assert box.inputs_among(NUMBERS.assign(id=range(300))) == list(NUMBERS)
    with pytest.raises(ck.CopykitError, match="takes 2 columns"):
        box.predict(X)


def test_an_onnx_file_with_an_input_for_each_column(skl2onnx, tmp_path):
    rows = X.rename(columns={"loan size": "loan_size"}).astype({"loan_size": "f"})
    model = pipeline(rows)
    (tmp_path / "m.onnx").write_bytes(
        skl2onnx.to_onnx(model, rows[:1].astype({"job": object})).SerializeToString()
    )
    box = ck.BlackBox(tmp_path / "m.onnx")
    assert (box.predict(X.iloc[:, ::-1]) == model.predict(rows)).all()
    with pytest.raises(ck.CopykitError, match="'age' as int64, but that column holds fractions"):
        box.predict(X.assign(age=0.5))


class Trap:
    def __reduce__(self):
        return Path.touch, (Path("sprung"),)


def test_files_that_run_code_load_only_on_an_opt_in(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = pipeline()
    skops.dump(model, "m.skops")
    joblib.dump(model, "m.joblib", compress=3)
    skops.dump(make_pipeline(FunctionTransformer(pd.eval)), "eval.skops")
    for name in ("trap.pkl", "trap.onnx"):
        Path(name).write_bytes(pickle.dumps(Trap()))
    for name in ("m.joblib", "eval.skops", "trap.pkl", "trap.onnx"):
        with pytest.raises(ck.CopykitError, match="allow_pickle"):
            ck.load_model(name)
    assert not Path("sprung").exists()
    for box in (ck.BlackBox("m.skops"), ck.BlackBox("m.joblib", allow_pickle=True)):
        assert (box.predict(X) == model.predict(X)).all()


@pytest.mark.parametrize(("name", "cause"), [("none.onnx", "no such file"), (__file__, "no whole ONNX")])
def test_a_bad_name_gets_its_cause(name, cause):
    with pytest.raises(ck.CopykitError, match=cause):
        ck.BlackBox(name)


BOOSTERS = [
    lightgbm.LGBMClassifier(n_estimators=10, verbose=-1, n_jobs=1),
    xgboost.XGBClassifier(n_estimators=10, enable_categorical=True, n_jobs=1),
]


def check_booster(model, **fitting):
    trained = X if fitting else X.astype({"job": "category"})
    model.fit(trained, (Y == "yes").astype(int), **fitting)
    some = X["job"] != "a"  # other categories than in training, so other codes
    assert (ck.BlackBox(model).predict(X[some].iloc[:, ::-1]) == model.predict(trained[some]).ravel()).all()
    model = clone(model).fit(NUMBERS.to_numpy(), (Y == "yes").astype(int))
    assert (ck.BlackBox(model).predict(NUMBERS) == model.predict(NUMBERS.to_numpy()).ravel()).all()
    copy = ck.copy_classifier(
        pipeline(), ck.FeatureSpace.from_data(X), into=model, sampler="uniform", random_state=0
    )
    assert copy.evaluate(X).fidelity_error < 0.08
    assert (
        ck.compare_classifiers(X, Y, [model], n_splits=1, random_state=0).to_frame()["accuracy"].item() > 0.9
    )


@pytest.mark.parametrize("model", BOOSTERS, ids=["lightgbm", "xgboost"])
def test_boosters_work_as_originals_copies_and_rivals(model):
    check_booster(model)


@pytest.mark.parametrize(
    "form",
    [
        lambda p: p,
        lambda p: p[:, 1],
        lambda p: [{"yes": b, "no": a} for a, b in p],
        lambda p: {"prob_yes": p[:, 1], "prob_no": p[:, 0]},
        lambda p: {"p1": p[:, 1], "p0": p[:, 0]},
    ],
    ids=["all", "one", "named", "prefixed", "numbered"],
)
def test_probabilities_are_used_when_the_user_says_so(form):
    model = pipeline()
    box = ck.BlackBox(lambda rows: form(model.predict_proba(rows)), probabilities=["no", "yes"])
    assert (box.predict(X) == model.predict(X)).all()


def test_classes_keep_the_order_that_the_user_gave():
    assert ck.BlackBox(lambda rows: [[0.9, 0.1]], probabilities=[1, 0]).predict([[1.0]]).tolist() == [1]


@pytest.mark.parametrize("model", BOOSTERS, ids=["lightgbm", "xgboost"])
def test_boosters_take_a_hand_written_space(model):
    trained = X.assign(age=X["age"] // 30).astype({"job": "category", "age": "category"})
    space = ck.FeatureSpace({"loan size": (0, 1), "age": [0, 1, 2], "job": list("abc")})
    copy = ck.copy_classifier(
        clone(model).fit(trained, Y == "yes"), space, into="tree", sampler="uniform", random_state=0
    )
    assert np.mean(copy.predict(trained) == (Y == "yes")) > 0.95


def test_a_grid_search_loads_from_skops_without_an_opt_in(tmp_path):
    skops.dump(
        model := GridSearchCV(LogisticRegression(), {"tol": [0.1]}, scoring="f1_macro").fit(NUMBERS, Y),
        tmp_path / "m",
    )
    assert (ck.BlackBox(tmp_path / "m").predict(NUMBERS) == model.predict(NUMBERS)).all()


def test_columns_that_the_model_does_not_take_stay_out_of_the_space():
    space, rows, labels = ck.hold_out(
        pipeline(), X.assign(sex="f", ref=range(300)), Y, n_rows=40, random_state=0
    )
    assert space.names == list(X) == list(rows) and len(labels) == 40


@pytest.mark.parametrize("into", ["auto", "tree", "linear", "rbf_svm", "knn", "boosting", "mlp"])
def test_every_family_exports_to_onnx(into, adaptive_copy, mixed):
    copy = adaptive_copy.refit(into)
    session = onnxruntime.InferenceSession(copy.to_onnx())
    feed = {
        name: (each.astype("str").fillna("") if name in ("class", "size") else each.astype(float)).to_numpy()[
            :, None
        ]
        for name, each in mixed.items()
    }
    assert np.mean(session.run(None, feed)[0] == copy.predict(mixed)) > 0.995


@pytest.mark.parametrize("into", ["linear", "rbf_svm", "boosting", "mlp", RandomForestClassifier(5)], ids=str)
def test_two_classes_export_to_onnx(into, tmp_path):
    copy = ck.copy_classifier(
        pipeline(), ck.FeatureSpace.from_data(X), into=into, sampler="normal", n_queries=200, random_state=0
    )
    copy.to_onnx(tmp_path / "c.onnx")
    assert (ck.BlackBox(tmp_path / "c.onnx").predict(X) == copy.predict(X)).all()


@pytest.mark.slow
def test_a_blend_of_every_surrogate_exports_to_onnx(tmp_path):
    space = ck.FeatureSpace(3)
    queries = ck.samplers.query(
        lambda rows: (rows**2).sum(axis=1) // 3 % 3, space, n_queries=200, random_state=0
    )
    even = tuple(each._replace(committee=Committee()) for each in queries.teachers)
    copy = make_copy(replace(queries, teachers=even), None, "auto")
    copy.to_onnx(tmp_path / "c.onnx")
    rows = space.sample(3_000, random_state=1)
    assert len(copy.candidates) == 6
    assert np.mean(ck.BlackBox(tmp_path / "c.onnx").predict(rows) == copy.predict(rows)) > 0.995
    assert (ck.load(copy.save(tmp_path / "c")).predict(rows) == copy.predict(rows)).all()


def test_the_kernel_of_distances_that_stored_copies_may_hold_exports_to_onnx(tmp_path):
    space = ck.FeatureSpace(3)
    copy = ck.copy_classifier(
        lambda rows: (rows**2).sum(axis=1) > 3,
        space,
        sampler="normal",
        into="tree",
        n_queries=200,
        random_state=0,
    )
    encoder = make_encoder(space)
    kernel = distance_kernel(Task(embed(space, copy.queries.points), copy.queries.y.to_numpy(), 0))
    copy = replace(copy, model=on_rows(encoder, kernel))
    copy.to_onnx(tmp_path / "c.onnx")
    rows = space.sample(3_000, random_state=1)
    assert np.mean(ck.BlackBox(tmp_path / "c.onnx").predict(rows) == copy.predict(rows)) > 0.995


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    ("model", "file"), [(BOOSTERS[0], "m.txt"), (BOOSTERS[1], "m.json"), (BOOSTERS[1], "m.ubj")], ids=str
)
def test_raw_boosters_and_their_own_files_get_their_columns_by_name(model, file, n_classes, tmp_path):
    trained = X.astype({"job": "category"})
    model = clone(model).fit(trained, (Y == "yes") + (X["age"] > 60).astype(int) * (n_classes - 2))
    booster = model.booster_ if file == "m.txt" else model.get_booster()
    booster.save_model(tmp_path / file)
    for given in (booster, tmp_path / file):
        assert (ck.BlackBox(given).predict(X.iloc[:, ::-1]) == model.predict(trained)).all()


def test_names_that_differ_only_in_signs_do_not_collide():
    rows = pd.DataFrame(RNG.random((300, 2)), columns=["debt (%)", "debt ($)"])
    model = clone(BOOSTERS[0]).fit(rows, rows["debt (%)"] > rows["debt ($)"])
    assert (ck.BlackBox(model).predict(rows.iloc[:, ::-1]) == model.predict(rows)).all()
    blurred = LogisticRegression().fit(rows.set_axis(["debt____", "debt_____"], axis=1), Y)
    with pytest.raises(ck.CopykitError, match="cannot be told from another"):
        ck.BlackBox(blurred).predict(rows)


@pytest.mark.parametrize("searched", [False, True])
@pytest.mark.parametrize(
    ("dtypes", "fitting"),
    [
        ({"job": "category", "grade": pd.CategoricalDtype([30, 10, 20], ordered=True)}, {}),
        ({"job": pd.CategoricalDtype(list("cab"), ordered=True), "grade": "category"}, {}),
        ({"job": "category"}, {"categorical_feature": ["kids", "job"]}),
    ],
)
def test_lightgbm_gets_each_kind_of_categorical_as_it_was_trained(dtypes, fitting, searched):
    plain = X.assign(kids=X["age"] % 3, grade=X["age"] // 4 % 3 * 10 + 10)[["kids", "job", "age", "grade"]]
    trained, model = plain.astype(dtypes), clone(BOOSTERS[0])
    model = GridSearchCV(model, {"num_leaves": [8]}, cv=2) if searched else model
    model.fit(trained, (plain["job"] == "b") | (plain["grade"] == 20) | (plain["kids"] == 1), **fitting)
    for rows in (trained, plain):
        assert (ck.BlackBox(model).predict(rows) == model.predict(trained)).all()


@pytest.mark.parametrize(
    "model",
    [
        HistGradientBoostingClassifier(max_iter=5, categorical_features=["age"]),
        RandomizedSearchCV(
            LogisticRegression(), {"tol": uniform(0, 0.1), "max_iter": range(90, 99)}, n_iter=2
        ),
    ],
    ids=["categorical boosting", "randomized search"],
)
def test_common_skops_files_load_without_an_opt_in(model, tmp_path):
    skops.dump(model.fit(NUMBERS, Y), tmp_path / "m.skops")
    assert (ck.BlackBox(tmp_path / "m.skops").predict(NUMBERS) == model.predict(NUMBERS)).all()


def test_a_distribution_in_a_skops_file_is_not_built(tmp_path):
    """SciPy runs a distribution's `_parse_arg_string` as it restores one."""
    distribution = uniform(0, 0.1)
    distribution.dist._parse_arg_string = "raise SystemExit"
    model = LogisticRegression().fit(NUMBERS, Y)
    model.extra_ = distribution
    skops.dump(model, tmp_path / "m.skops")
    assert ck.load_model(tmp_path / "m.skops").extra_ is None


@pytest.mark.parametrize("size", [1, 7, 64])
def test_an_onnx_file_with_a_fixed_batch_size(size, skl2onnx, tmp_path):
    model = LogisticRegression().fit(NUMBERS.to_numpy(), Y)
    graph = skl2onnx.to_onnx(model, np.zeros((1, 2), "f"))
    graph.graph.input[0].type.tensor_type.shape.dim[0].dim_value = size
    (tmp_path / "m.onnx").write_bytes(graph.SerializeToString())
    for options in ({}, {"output": "output_probability", "probabilities": True}):
        assert (
            ck.BlackBox(tmp_path / "m.onnx", **options).predict(NUMBERS) == model.predict(NUMBERS.to_numpy())
        ).all()


@pytest.mark.parametrize("model", BOOSTERS, ids=["lightgbm", "xgboost"])
def test_boosters_get_categoricals_that_a_file_gave_as_floats_or_left_empty(model):
    plain = X.assign(age=(X["age"] // 20).mask(X.index % 7 == 0), job=X["job"].mask(X.index < 40))
    trained = plain.assign(
        age=pd.Categorical(plain["age"], [0, 1, 2, 3]), job=plain["job"].astype("category")
    )
    for names in (list(X), range(3)):
        model = clone(model).fit(trained.set_axis(names, axis=1), (Y == "yes") | (X["age"] > 60))
        expected = model.predict(trained.set_axis(names, axis=1))
        assert (ck.BlackBox(model).predict(plain.set_axis(names, axis=1)) == expected).all()


def test_a_module_in_the_working_folder_is_found_and_the_path_stays_as_it_was(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("beside_me.py").write_text("model = len")
    before = list(sys.path)
    assert ck.load_model("beside_me:model") is len and sys.path == before
