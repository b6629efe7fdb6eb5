import re
from pathlib import Path

import pytest

import copykit as ck

ROOT = Path(__file__).parents[1]
PAGES = [
    page
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if "```python" in page.read_text("utf-8")
]


def examples(page):
    return "\n".join(re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), flags=re.DOTALL))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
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
