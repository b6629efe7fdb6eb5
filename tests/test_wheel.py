import os
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

import pytest

ROOT = Path(__file__).parents[1]


def build_wheel(folder):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder], cwd=ROOT, check=True
    )
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    with ZipFile(build_wheel(folder := tmp_path_factory.mktemp("wheel"))) as wheel:
        wheel.extractall(folder / "site")
    return folder / "site"


def test_the_wheel_holds_every_file_of_the_package_and_no_solution(unpacked):
    tracked = subprocess.check_output(
        ["git", "ls-files", "copykit", "templates", "notebooks/*.ipynb"], cwd=ROOT, text=True
    )
    wanted = {name if name.startswith("copykit/") else f"copykit/{name}" for name in tracked.splitlines()}
    held = {
        path.relative_to(unpacked).as_posix() for path in (unpacked / "copykit").rglob("*") if path.is_file()
    }
    assert {name for name in wanted if "assignments" not in name} <= held
    assert not any("assignments" in name or "__pycache__" in name for name in held)


@pytest.mark.slow
def test_the_wheel_works_away_from_the_checkout(unpacked, tmp_path):
    script = f"""
import pathlib, copykit as ck, copykit.reports.lessons
assert ck.__file__.startswith({str(unpacked)!r})
assert len(ck.reports.list_templates()) == 7 and len(ck.map_instances().points) > 100
assert len(copykit.reports.lessons.place_lessons(pathlib.Path("lessons"))) == 8
ck.run_report("audit", {{"budget": 100, "sampler": "normal", "data": "haberman"}})
"""
    environment = os.environ | {"PYTHONPATH": str(unpacked)}
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=environment, check=True)
    assert "Findings" in (tmp_path / "out" / "audit.html").read_text(encoding="utf-8")


def test_a_missing_extra_says_what_to_install(tmp_path):
    (tmp_path / "m.onnx").write_bytes(b"\x08")
    script = "import sys; sys.modules['onnxruntime'] = None; import copykit; copykit.load_model('m.onnx')"
    failure = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert 'pip install ".[onnx]"' in failure.stderr


def test_the_help_loads_no_library():
    script = "import sys, copykit.cli; print(*sys.modules)"
    assert not {"numpy", "pandas", "sklearn"} & set(
        subprocess.check_output([sys.executable, "-c", script], text=True).split()
    )
