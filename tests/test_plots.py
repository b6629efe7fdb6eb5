import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure

import copykit as ck
from tests.conftest import half_plane, three_way

AWKWARD = {"$a_{": (-1, 1), "x1": (-1, 1), r"$\bad$": [r"$\frac$", "_b"]}
PROBLEMS = {
    "one feature": (lambda rows: rows["x0"] > 0, ck.FeatureSpace(1)),
    "plane": (half_plane, ck.FeatureSpace(2)),
    "thirty classes": (lambda rows: (rows["x0"] * 5 + 15).clip(0, 29).astype(int), ck.FeatureSpace(8)),
    "awkward text": (lambda r: np.where(r["$a_{"] > 0, r[r"$\bad$"], "$$"), ck.FeatureSpace(AWKWARD)),
}


@pytest.mark.filterwarnings("ignore::copykit.CopykitWarning")
@pytest.mark.parametrize("name", PROBLEMS)
def test_every_plot_renders_and_changes_no_style(name):
    style = dict(matplotlib.rcParams)
    copy = ck.copy_classifier(*PROBLEMS[name], into="tree", sampler="uniform", n_queries=400, random_state=0)
    plots = ck.plots
    figures = [plots.plot_queries(copy), plots.plot_queries(copy, view="pca"), plots.plot_tree(copy)]
    for figure in [*figures, plots.plot_boundaries(copy), plots.plot_fidelity(copy.evaluate())]:
        assert figure.to_png().startswith(b"\x89PNG")
    assert dict(matplotlib.rcParams) == style


def test_bars_are_the_per_class_errors(mixed_space, mixed):
    score = ck.copy_classifier(three_way, mixed_space, into="linear", n_queries=300, random_state=0).evaluate(
        mixed
    )
    ax = Figure().subplots()
    assert ck.plots.plot_fidelity(score, ax=ax) is ax.figure
    assert [bar.get_width() for bar in ax.patches] == score.per_class["fidelity_error"].tolist()


def test_a_slice_is_the_box_on_a_grid_and_is_counted_apart():
    copy = ck.copy_classifier(half_plane, ck.FeatureSpace(3), into="tree", n_queries=200, random_state=0)
    cut = copy.boundary_slice(resolution=10)
    assert {feature.name for feature in cut.features} == {"x0", "x1"}
    assert np.array_equal(cut.original_labels, np.add.outer(*cut.ticks[::-1]) > 0)
    assert 90 < copy.box.counts["plotting"] <= 100


def test_curves_mark_their_target_or_their_plateau():
    def box(rows):
        return rows["x0"] > 0

    checked = ck.copy_until(
        box, ck.FeatureSpace(1), max_error=0.05, into="linear", sampler="normal", random_state=0
    )
    lines = {line.get_label(): line for line in ck.plots.plot_curve(checked.curve).axes[0].lines}
    assert lines["target"].get_ydata()[0] == 0.05
    curve = checked.extend(1_000).learning_curve(n_rows=200)
    lines = {line.get_label(): line for line in ck.plots.plot_curve(curve).axes[0].lines}
    assert lines["no clear gain beyond here"].get_xdata()[0] == curve.enough


def test_the_dots_are_the_queries_in_their_classes_colours():
    asked = ck.samplers.query(half_plane, ck.FeatureSpace(2), sampler="normal", n_queries=60, random_state=0)
    [dots] = ck.plots.plot_queries(asked).axes[0].collections
    assert sorted(map(tuple, dots.get_offsets())) == sorted(map(tuple, asked.X.to_numpy()))
    sides = dots.get_offsets().sum(axis=1) > 0
    assert len(set(zip(sides, map(tuple, dots.get_facecolors()), strict=True))) == 2


def test_the_tree_shows_each_rules_conditions():
    space = ck.FeatureSpace({"age": range(18, 91), "job": ["clerk", "nurse"]})
    copy = ck.copy_classifier(
        lambda rows: (rows["age"] > 64) & (rows["job"] == "nurse"),
        space,
        into="tree",
        sampler="grid",
        random_state=0,
    )
    texts = {text.get_text().strip() for text in ck.plots.plot_tree(copy).axes[0].texts}
    assert {"age >= 65", "age <= 64", "job is “nurse”"} <= texts
