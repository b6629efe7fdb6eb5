"""Each panel, clicked through in real JupyterLab. Set SCREENSHOTS to a folder to keep a picture of each."""

import os
import re

import pandas as pd
import pytest
from playwright.sync_api import expect

import copykit as ck
from tests.lab import run_all, running_lab
from tests.test_widgets import loans, pickled

expect.set_options(timeout=120_000)


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    with running_lab(tmp_path_factory.mktemp("lab")) as parts:
        yield parts


def click(panel, name):
    panel.get_by_role("button", name=name).click()


def type_in(panel, label, text):
    panel.get_by_label(label, exact=True).fill(text)
    panel.get_by_label(label, exact=True).press("Enter")


def keep_picture(panel, name):
    if folder := os.environ.get("SCREENSHOTS"):
        panel.screenshot(path=f"{folder}/{name}.png")


def upload(page, panel, path):
    panel.get_by_label("Table").select_option("your file")
    with page.expect_file_chooser() as chooser:
        click(panel, "Upload a table")
    chooser.value.set_files(path)


def downloaded(page, panel, text):
    with page.expect_download() as download:
        panel.get_by_text(text).click()
    return download.value.path()


@pytest.fixture
def iris(tmp_path):
    X, y = ck.load_dataset("iris")
    X.assign(kind=y).to_csv(tmp_path / "flowers.csv", index=False, sep=";", decimal=",")
    return tmp_path / "flowers.csv"


def test_it_opens_on_the_tour(lab):
    expect(lab[0].get_by_role("heading", name="copykit in five minutes")).to_be_visible()


def test_the_copy_panel(lab, iris):
    page, open_notebook = lab
    panel = open_notebook("copy", "import copykit as ck\nck.widgets.CopyPanel()")
    click(panel, "Run")
    expect(panel).to_contain_text("Asking")
    expect(panel.locator("img").first).to_be_visible()
    expect(panel).to_contain_text("Done.")
    expect(panel.locator("img").first).to_have_accessible_name(re.compile("queries", re.I), timeout=10_000)
    panel.get_by_label("Sampler").select_option("normal")
    click(panel, "Run")
    expect(panel).to_contain_text("2: normal into auto")
    click(panel, "Show the code")
    expect(panel.locator("pre")).to_contain_text("sampler='normal'")
    expect(panel).to_contain_text("Done.")
    click(panel, "Diagnose the original")
    expect(panel).to_contain_text(re.compile("answers looks|does not say"))
    expect(panel).to_contain_text("Done.")
    keep_picture(panel, "copy")

    type_in(panel, "Queries", "-1")
    click(panel, "Run")
    expect(panel.get_by_role("alert")).to_contain_text("“Queries” must be a whole number")
    expect(panel.locator("img").first).to_be_hidden()

    upload(page, panel, iris)
    expect(panel).to_contain_text("Read 150 rows and 5 columns")
    keep_picture(panel, "copy from a file")
    type_in(panel, "or its path", "absent.csv")
    expect(panel.get_by_role("alert")).to_contain_text("absent.csv")
    upload(page, panel, iris)
    expect(panel).to_contain_text("Read 150 rows and 5 columns")
    panel.get_by_label("Sampler").select_option("adaptive")
    type_in(panel, "Queries", "20000")
    click(panel, "Run")
    expect(panel).to_contain_text("Asking")
    click(panel, "Cancel")
    expect(panel).to_contain_text("Stopped early.")
    expect(panel).to_contain_text("1: adaptive into auto (stopped)")


def test_the_evolve_panel_in_the_dark(lab, iris):
    page, open_notebook = lab
    panel = open_notebook("evolve", "import copykit as ck\nck.widgets.EvolvePanel()")
    # Only now, since a notebook that is opened during a change of theme may never get the focus.
    page.evaluate("jupyterapp.commands.execute('apputils:change-theme', {theme: 'JupyterLab Dark'})")
    panel.get_by_label("Against").select_option("knn")
    click(panel, "Run")
    expect(panel.get_by_role("alert")).to_be_visible()

    panel.get_by_label("Against").select_option("cart")
    type_in(panel, "Effort", "0.3")
    click(panel, "Run")
    expect(panel).to_contain_text("Done.")
    keep_picture(panel, "evolve")
    menu = panel.get_by_label("Point on the front")
    other = int(menu.evaluate("menu => menu.selectedIndex") == 0)
    menu.select_option(index=other)
    expect(panel.locator("pre")).to_contain_text(f"found.at({other})")

    upload(page, panel, iris)
    expect(panel).to_contain_text("Read 150 rows")
    type_in(panel, "Effort", "500")
    click(panel, "Run")
    expect(panel).to_contain_text("Evolving")
    click(panel, "Cancel")
    expect(panel).to_contain_text("Stopped early.")
    assert pd.read_csv(downloaded(page, panel, "Download this dataset")).shape == (150, 5)
    type_in(panel, "Effort", "0.1")
    click(panel, "Resume")
    expect(panel).to_contain_text("Done.")
    expect(panel).not_to_contain_text("The search was stopped early")


@pytest.mark.slow
def test_the_explorer_and_its_report(lab):
    page, open_notebook = lab
    panel = open_notebook("explore", "import copykit as ck\nck.widgets.ProblemExplorer()")
    before = panel.locator("img").get_attribute("src")
    panel.locator(".noUi-handle").first.hover()
    page.mouse.down()
    page.mouse.move(0, 300, steps=10)
    expect(panel.locator("img")).not_to_have_attribute("src", before)
    page.mouse.up()
    expect(panel.locator("pre")).to_contain_text("n_classes=2")
    type_in(panel, "Seed", "-1")
    expect(panel.get_by_role("alert")).to_contain_text("“Seed” must be")
    type_in(panel, "Seed", "1")
    click(panel, "Write the report")
    expect(panel.get_by_label("Seed")).to_be_disabled()
    click(panel, "Cancel")
    expect(panel).to_contain_text("Stopped before")
    click(panel, "Write the report")
    assert "Audit of a black-box classifier" in downloaded(page, panel, "Download it").read_text(
        encoding="utf-8"
    )
    keep_picture(panel, "explorer")


#: The dots on whose centre a click reaches another, unless that one is on the same pixel.
WRONG_SPOTS = """spots => {
    const centre = spot => {
        const box = spot.getBoundingClientRect()
        return [box.x + box.width / 2, box.y + box.height / 2]
    }
    return spots.filter(spot => {
        const [x, y] = centre(spot), hit = document.elementFromPoint(x, y), [u, v] = centre(hit)
        return Math.hypot(x - u, y - v) > 1.5
    }).map(spot => spot.title)
}"""


@pytest.mark.slow
def test_an_audit_and_a_comparison_by_clicking(lab, tmp_path):
    page, open_notebook = lab
    (table := loans()).to_csv(tmp_path / "loans.csv", index=False)
    panel = open_notebook("audit", "import copykit as ck\nck.widgets.CopyPanel()")
    upload(page, panel, tmp_path / "loans.csv")
    expect(panel).to_contain_text("Read 400 rows")
    panel.get_by_label("Column of labels").select_option("loan")
    panel.get_by_label("Groups").select_option("female")
    panel.get_by_label("Favourable answer").select_option("yes")
    for k, (menu, noun) in enumerate({"Original": "model", "Compare with": "new model"}.items()):
        (tmp_path / f"{noun}.joblib").write_bytes(pickled(table, k == 0))
        panel.get_by_label(menu).select_option("your own model")
        with page.expect_file_chooser() as chooser:
            click(panel, f"Upload the {noun}")
        chooser.value.set_files(tmp_path / f"{noun}.joblib")
        expect(panel.get_by_label(noun.capitalize(), exact=True)).to_have_value(f"uploads/{noun}.joblib")
        panel.get_by_label("Run a pickle's code").nth(k).check()
    click(panel, "Diagnose the original")
    expect(panel).to_contain_text("Found. Unequal rates by female")
    expect(panel).to_contain_text("Done.")
    click(panel, "Compare the models")
    expect(panel).to_contain_text("Found. Changed answers")
    expect(panel).to_contain_text("Done.")
    click(panel, "Save the copy")
    assert ck.load(downloaded(page, panel, "Download the copy")).classes_.tolist() == ["no", "yes"]
    keep_picture(panel, "audit")


@pytest.mark.slow
def test_the_map_panel(lab, iris):
    page, open_notebook = lab
    panel = open_notebook("map", "import copykit as ck\nck.widgets.MapPanel()")
    panel.get_by_title("vowel", exact=True).click()
    expect(panel).to_contain_text("990 rows, 13 columns, 11 classes")
    assert panel.locator(".copykit-spot").evaluate_all(WRONG_SPOTS) == []
    upload(page, panel, iris)
    expect(panel).to_contain_text("Read 150 rows")
    click(panel, "Place the table")
    expect(panel).to_contain_text("nearest to iris")
    keep_picture(panel, "map")
    type_in(panel, "Datasets to evolve", "1")
    click(panel, "Evolve a cohort")
    expect(panel.get_by_role("alert")).to_contain_text("“Datasets to evolve” must be")
    type_in(panel, "Datasets to evolve", "100")
    click(panel, "Evolve a cohort")
    expect(panel).to_contain_text("Evolving")
    click(panel, "Cancel")
    expect(panel).to_contain_text("Stopped early.")
    assert "label" in pd.read_csv(downloaded(page, panel, "Download it as CSV"))


@pytest.mark.slow
def test_running_the_cell_again_leaves_no_job(lab):
    page, open_notebook = lab
    start = """import copykit as ck
old = globals().get('panel')
panel = ck.widgets.EvolvePanel()
panel.effort.value = 500
panel"""
    panel = open_notebook("again", start, "print('stopped:', old.wait(60).run.cancelled) if old else None")
    click(panel, "Run")
    expect(panel).to_contain_text("Evolving")
    run_all(page)
    expect(page.get_by_text("stopped: True")).to_be_visible()
