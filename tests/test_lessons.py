"""What each lesson's prose says of its output, and its exercises, done as they are written."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

import copykit as ck
from tests.test_teaching import NOTEBOOKS

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


class Lesson:
    """A lesson's names are its attributes."""

    def __init__(self, number):
        [path] = NOTEBOOKS.glob(f"0{number}_*.ipynb")
        self.cells = ["".join(cell["source"]) for cell in json.loads(path.read_bytes())["cells"]]
        self.is_code = [cell["cell_type"] == "code" for cell in json.loads(path.read_bytes())["cells"]]

    def run(self, *cells, edit=None):
        """Run these cells' code, after the replacements in `edit`."""
        code = "\n".join(self.cells[k] for k in cells if self.is_code[k])
        for old, new in (edit or {}).items():
            assert old in code
            code = code.replace(old, new)
        exec(code, vars(self))
        return self

    def says(self, words):
        return words in " ".join(" ".join(self.cells).split())


def accuracies(X, y):
    return ck.compare_classifiers(X, y, random_state=0).to_frame()["accuracy"]


def test_the_tour():
    lesson = Lesson(1).run(*range(12))
    score = lesson.copy.evaluate(lesson.X_test)
    assert score.fidelity_error < score.to_frame()["baseline_error"].iloc[0] / 5
    assert lesson.says("No straight line parts these classes") and lesson.found.accuracies["lda"] < 0.55
    assert lesson.found.accuracies["knn"] > 0.9 and lesson.found.gap <= 0.5

    panel = ck.widgets.CopyPanel()
    panel.run().wait()
    panel.sampler.value = "normal"
    panel.run().wait()
    assert (
        lesson.says("compares the errors of both runs")
        and [len(run.errors) > 1 for run in panel.runs] == [True] * 2
    )
    panel.original.value = "knn"
    panel.run().wait()
    panel.diagnose().wait()
    assert panel.diagnosis.boundary.summary()
    evolving = ck.widgets.EvolvePanel()
    wide = evolving.run().wait().gap
    evolving.favor.value, evolving.against.value = "lda", "knn"
    assert lesson.says("Why is that gap narrower?") and evolving.run().wait().gap < wide
    exec(evolving.code, names := {})
    assert names["found"].gap == evolving.result.gap


def test_the_samplers():
    lesson = Lesson(2).run(*range(8))

    def on_a_boundary(copy):
        rows = copy.queries.X
        moved = [lesson.model.predict(rows + step) for step in 0.3 * np.r_[np.eye(2), -np.eye(2)]]
        return np.mean((np.array(moved) != copy.queries.y.to_numpy()).any(axis=0))

    assert lesson.says("Most of these queries fall deep inside a class") and on_a_boundary(lesson.grid) < 0.3
    assert lesson.says("The queries trace the boundaries") and on_a_boundary(lesson.adaptive) > 0.5
    lesson.run(*range(8, 15))
    assert (
        lesson.says("far more than its share")
        and lesson.asked["normal"].class_counts()["asked"].max() > 2 * 800 / 8
    )
    assert lesson.sure.curve.met

    def errors():
        return lesson.compare(lesson.model, lesson.space, lesson.X_test, ["normal", "adaptive"], 800)[
            "fidelity_error"
        ]

    before = errors()
    lesson.run(9, edit={'"logistic"': '"forest"'})
    assert lesson.says("Why is every copy worse?") and (errors() > before).all()
    given = lesson.model, lesson.space
    steered = ck.copy_classifier(*given, n_queries=400, reference=lesson.X_test[:100], random_state=0)
    assert steered.evaluate(lesson.X_test[100:]).fidelity_error < 0.3
    own = ck.copy_classifier(
        *given, n_queries=200, sampler=lambda space, n, rng: space.sample(n, random_state=rng)
    )
    assert own.n_queries == 200


def test_the_credit_audit():
    lesson = Lesson(3).run(*range(19))
    young, found = (lesson.invented["age"] <= 25).to_numpy(), lesson.found
    apart = lesson.refused[young].mean() - lesson.refused[~young].mean()
    assert lesson.says("The rates differ only by chance") and abs(apart) < 2 * np.sqrt(0.16 / young.sum())
    ratio = found.groups.ratios.query("ratio < 1").iloc[0]
    assert lesson.says("with 190 young applicants") and (lesson.age == "25 or under").sum() == 190
    assert "25 or under" in str(ratio) and "either side of 0.8" in repr(found.groups)
    assert lesson.says("Linear models predict its answers best") and found.kind == "linear"
    curve = found.complexity.curve
    assert lesson.says("Trees need many rules") and curve["fidelity_error"].iloc[:4].min() > 0.1
    assert lesson.box.n_queries == 1_000 + sum(found.spent.values())
    assert lesson.run(7).found.kind == "linear"

    edit = {'columns="age"': 'columns="status_and_sex"', "group=age": 'group="status_and_sex"'}
    assert lesson.run(*range(19), edit=edit).found.groups.columns == ["status_and_sex"]
    edit = {'"logistic"': '"tree"', "X=X,": "X=X_test, y=y_test,", "group=age": 'group="housing"'}
    assert len(lesson.run(*range(19), edit=edit).found.challenge.table) == 3
    exec(re.search(r"```python(.*?)```", lesson.cells[-1], re.DOTALL)[1], vars(lesson))
    assert "Unequal rates by age" in Path("out/audit.html").read_text("utf-8")


def test_relabelling():
    lesson = Lesson(4).run(*range(13))
    guessing, naive = lesson.y.value_counts(normalize=True).max(), lesson.naive
    assert lesson.says("by more than three points") and accuracies(lesson.X, lesson.y).max() < guessing + 0.03
    distances = np.hypot(1 - naive.front["favored_accuracy"], naive.front["rival_accuracy"] - 0.5)
    assert lesson.says("it takes the point nearest") and distances[naive.point] < distances.min() + 0.01
    assert lesson.says("A good part of the gap is gone") and naive.gap < 0.75 * naive.search_gap
    assert (
        lesson.says("It rewards sabotage")
        and naive.front.loc[naive.point, "rival_accuracy"] < naive.largest_class
    )
    assert lesson.found.gap > naive.gap and abs(lesson.found.gap - lesson.found.search_gap) < 0.04
    assert list(lesson.gaps.values()) == sorted(lesson.gaps.values())

    wide = lesson.found.gap
    lesson.run(9, edit={'favor="knn"': 'favor="lda"', 'against="cart"': 'against="linear_svm"'})
    assert lesson.says("Why is that gap narrower?") and lesson.found.gap < wide
    lesson.run(9, edit={'against="cart"': 'against=["cart", "nb", "lda"]'})
    assert len(lesson.found.accuracies) == 4 and lesson.found.at(0).point == 0


def test_where_a_classifier_loses():
    lesson = Lesson(5).run(*range(14))
    fresh, suite, wide = lesson.fresh.to_frame()["accuracy"], lesson.suite, lesson.found.gap
    assert lesson.says("left guessing") and lesson.found.accuracies["linear_svm"] < 0.55
    assert lesson.says("the gap is still there") and fresh["rbf_svm"] - max(fresh["linear_svm"], 0.5) > 0.4
    assert lesson.says("No remedy closes this gap") and not lesson.reason.cures
    assert len(suite) == 3 and min(each.gap for each in suite) >= 0.15 and suite.accuracies.shape[1] == 11
    apart = np.abs(suite.accuracies.to_numpy()[:, None] - suite.accuracies.to_numpy()).max(axis=2)
    assert (apart + np.eye(3)).min() >= 0.1
    suite.save("my_suite")
    assert ck.load("my_suite").to_frame().equals(suite.to_frame())

    edit = {'"rbf_svm"': '"lda"', '"linear_svm"': '"knn"', "n_features=2": "n_features=5"}
    assert "thin, slanted classes" in lesson.run(1, 5, edit=edit).reason.traits
    lesson.run(1, edit={'"rbf_svm"': '"nb"', '"linear_svm"': '"cart"'})
    assert lesson.says("Why is that so hard?") and lesson.found.gap < wide / 2
    assert 0.5 < lesson.run(1, edit={"n_features=2": "n_features=2, n_classes=4"}).found.gap <= 0.75


def test_joining_the_halves():
    lesson = Lesson(6).run(*range(15))
    errors = {name: table["fidelity_error"].iloc[0] for name, table in lesson.scores.items()}
    assert lesson.says("does far better than the small one")
    assert errors["tree"] < lesson.small.evaluate(lesson.X_test[100:]).fidelity_error / 3
    assert errors["tree"] < 1 - lesson.found.accuracies["cart"]
    assert lesson.says("Nobody will read those") and len(lesson.copy.refit("tree").rules()) > 500
    assert lesson.says("stays far above the closest copy's")
    readable = lesson.diagnosis.complexity.curve["fidelity_error"].loc[:32]  # by the number of leaves
    assert readable.min() > lesson.diagnosis.score.fidelity_error + 0.1
    assert lesson.says("a slanted plane is enough") and errors["linear"] < readable.min() / 2

    assert (
        lesson.run(5, edit={"reference=X_test[:100],": ""}).copy.evaluate(lesson.X_test).fidelity_error < 0.1
    )
    assert lesson.run(3, 13, edit={'"rbf_svm"': '"tree"'}).diagnosis.challenge.summary()
    lesson.run(1, edit={'favor="rbf_svm"': 'favor="cart"', 'against="cart"': 'against="rbf_svm"'})
    lesson.run(3, edit={'"rbf_svm"': '"tree"'}).run(5, 7, 9)
    assert lesson.scores["tree"]["fidelity_error"].iloc[0] < lesson.scores["linear"]["fidelity_error"].iloc[0]


def test_the_map():
    lesson = Lesson(7).run(*range(13))
    space, found, features = lesson.space, lesson.found, ck.meta_features(lesson.X, lesson.y)
    assert lesson.says("Both are high here") and (features > space.features.median())[["N1", "L2"]].all()
    assert len(space.instances) > 120
    assert (
        lesson.says("hard ones to the right")
        and space.points["z1"].corr(space.accuracies.mean(axis=1)) < -0.7
    )
    assert lesson.says("does about as well") and np.ptp(space.validation["good"].to_numpy()) < 0.03
    assert lesson.says("lies among the hard tables")
    assert space.place(found.X, found.y)["z1"] > space.points["z1"].quantile(0.75)
    assert lesson.says("over four rows in five") and found.accuracies["lda"] > 0.8

    for name in ("digits", "german_credit"):
        assert space.recommend(*ck.load_dataset(name)).classifier in accuracies(*ck.load_dataset(name))
    assert ck.plots.plot_footprints(space).axes and space.footprints["area"].idxmin() == "nb"
    own = "lambda X, y: 1 - abs(X.iloc[:, 0].corr(X.iloc[:, 1]))"
    assert abs(lesson.run(9, edit={"space.aim(*spot)": own}).found.X.corr().iloc[0, 1]) > 0.8


def test_hide_and_seek():
    lesson = Lesson(8).run(*range(12))

    def best_overlap():
        covered = (rule.covers(lesson.X) for rule in lesson.found.overrides)
        return max((lesson.overlap(rows, lesson.secret(lesson.X)) for rows in covered), default=0)

    def n_changed():
        return np.sum(lesson.answers["honest"] != lesson.answers["tampered"])

    assert lesson.says("Hardly.") and 0 < n_changed() < 0.005 * len(lesson.X_test) and best_overlap() == 1
    assert "would have met one that changes" in lesson.found.overrides.summary()[-1]

    changed = n_changed()
    lesson.run(3, 5, 7, 9, edit={'">50K"': '"<=50K"'})
    assert lesson.says("so few real rows' answers") and n_changed() < changed
    job = '(rows["occupation"] == "Tech-support")'
    lesson.run(3, 7, 9, edit={job: '(rows["occupation"] == "Sales") & (rows["sex"] == "Female")'})
    assert best_overlap() > 0.8
    lesson.run(3, 7, 9, edit={job: '(rows["age"] == 40) & (rows["native_country"] == "Peru")'})
    lesson.run(7, 9, 11, edit={"tampered": "model"})
    assert not any("occupation" in rule.premise for rule in lesson.found.overrides)
