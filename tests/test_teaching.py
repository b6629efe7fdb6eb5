import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import requests

from copykit.cli import main
from copykit.reports.lessons import place_lessons
from tests.lab import address_of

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


def test_the_lab_takes_options_without_a_folder_and_dies_when_it_is_killed(tmp_path):
    command = [
        Path(sys.executable).with_name("copykit"),
        "lab",
        "--no-browser",
        "--allow-root",
        "--port",
        "0",
    ]
    with (tmp_path / "log").open("w") as log:
        environment = os.environ | {"JUPYTER_RUNTIME_DIR": str(tmp_path)}
        server = subprocess.Popen([*command, "--ip=127.0.0.1"], cwd=tmp_path, env=environment, stderr=log)
    try:
        address = address_of(server, tmp_path / "log")
        assert requests.get(f"{address}/api", timeout=60).ok and (tmp_path / "copykit-lessons").is_dir()
    finally:
        server.kill()
        server.wait()
    with pytest.raises(requests.ConnectionError):
        requests.get(f"{address}/api", timeout=60)
