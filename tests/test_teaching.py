import json
from pathlib import Path

import pytest

from copykit.cli import main
from copykit.reports.lessons import place_lessons

NOTEBOOKS = Path(__file__).parents[1] / "notebooks"


@pytest.mark.parametrize("path", sorted(NOTEBOOKS.glob("**/*.ipynb")), ids=lambda path: path.name)
def test_notebooks_hold_no_outputs(path):
    assert not any(cell.get("outputs") for cell in json.loads(path.read_bytes())["cells"])


def test_an_edited_lesson_is_never_overwritten(tmp_path):
    first, second, *_ = place_lessons(tmp_path / "new")
    first.write_text("my work")
    second.unlink()
    assert len(place_lessons(tmp_path / "new")) == 8
    assert first.read_text() == "my work" and second.read_bytes() == (NOTEBOOKS / second.name).read_bytes()


def test_a_folder_that_cannot_be_made_is_named(tmp_path, capsys):
    (tmp_path / "file").write_text("")
    assert main(["lab", str(tmp_path / "file")]) == 1 and "Cannot put the lessons" in capsys.readouterr().err
