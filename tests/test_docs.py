import inspect
import re
from pathlib import Path

import pytest

import copykit as ck
from copykit.classifiers import FAMILIES, NAMED, ORIGINALS
from copykit.datasets import DATASETS

ROOT = Path(__file__).parents[1]
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if "```python" in page.read_text("utf-8")
]
SLOW = ["changes", "copying", "evolving", "instance-space", "stress-testing"]


def examples(page):
    return "\n".join(re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), flags=re.DOTALL))


@pytest.mark.parametrize(
    "page",
    [pytest.param(page, marks=pytest.mark.slow) if page.stem in SLOW else page for page in PAGES],
    ids=lambda page: page.name,
)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(examples(page), names)
    assert "ck" in names


def test_the_api_page_names_every_public_name():
    page = (ROOT / "docs" / "api.md").read_text("utf-8")
    assert [name for name in ck.__all__ if not re.search(rf"`(ck\.)?{name}`", page)] == ["reports"]


def test_links_between_pages_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for name, anchor in re.findall(r"\]\((?!http)([^)#]+)#?([^)]*)\)", page.read_text("utf-8")):
            headings = re.findall(
                r"^#+ (.*)", (page.parent / name).read_bytes().decode(errors="ignore"), re.MULTILINE
            )
            assert anchor in ["", *(each.lower().replace("'", "").replace(" ", "-") for each in headings)], (
                name
            )


#: The methods that the API page lists for each class.
METHODS = {
    ck.FeatureSpace: "from_data edit sample to_json from_json",
    ck.BlackBox: "predict",
    ck.Copy: "predict score evaluate without refit extend stream learning_curve generate boundary_slice save to_onnx",
    ck.Audit: "showing",
    ck.Suite: "save score",
    ck.Evolved: "at draw reason resume to_csv save",
    ck.InstanceSpace: "place recommend aim to_matilda",
}
PUBLIC = [
    getattr(module, name) for module in (ck, ck.plots, ck.samplers, ck.widgets) for name in module.__all__
]
PUBLIC = [each for each in PUBLIC if inspect.isfunction(each) or inspect.isclass(each)]
PUBLIC = [each for each in PUBLIC if not (inspect.isclass(each) and issubclass(each, BaseException))]
PUBLIC += [getattr(owner, name) for owner, names in METHODS.items() for name in names.split()]


def section(documented, title):
    found = re.search(rf"^{title}\n-+\n(.*?)(\n\n|\Z)", inspect.getdoc(documented), re.MULTILINE | re.DOTALL)
    return found[1] if found else ""


@pytest.mark.parametrize("public", PUBLIC, ids=lambda each: each.__qualname__)
def test_every_public_name_explains_its_arguments_and_its_result(public):
    if attributes := re.findall(r"^(\S.*) : ", section(public, "Attributes"), re.MULTILINE):
        known = {*dir(public), *getattr(public, "__dataclass_fields__", ()), "space"}
        assert set(", ".join(attributes).split(", ")) <= known
        return
    arguments = [name for name in inspect.signature(public).parameters if name != "self"]
    assert re.findall(r"^\**(\w+) : .+\n    \S", section(public, "Parameters"), re.MULTILINE) == arguments
    assert inspect.isclass(public) or section(public, "Returns")


@pytest.mark.parametrize(
    ("function", "names"),
    [
        (ck.copy_classifier, [*FAMILIES, *ck.samplers.SAMPLERS]),
        (ck.train_original, ORIGINALS),
        (ck.evolve_labels, NAMED),
        (ck.evolve_suite, NAMED),
        (ck.load_dataset, DATASETS),
        (ck.run_report, [each.name for each in ck.reports.list_templates()]),
    ],
    ids=["copies", "originals", "rivals", "suites", "datasets", "templates"],
)
def test_the_help_lists_every_valid_name(function, names):
    assert [name for name in names if f'"{name}"' not in section(function, "Parameters")] == []
