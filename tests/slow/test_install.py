"""Fresh installs, used from an empty folder. PYTHON names the interpreter to install into."""

import os
import signal
import subprocess
import sys

import pytest
import requests

from tests.lab import address_of
from tests.test_docs import PAGES, examples
from tests.test_wheel import ROOT, build_wheel


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_everything_runs_from_a_fresh_install(source, tmp_path):
    (work := tmp_path / "work").mkdir()
    programs, package = (
        tmp_path / "env" / "bin",
        build_wheel(tmp_path) if source == "wheel" else f"git+file://{ROOT}",
    )

    def run(program, *arguments):
        subprocess.run([programs / program, *arguments], cwd=work, check=True)

    subprocess.run([os.environ.get("PYTHON", sys.executable), "-m", "venv", tmp_path / "env"], check=True)
    run("pip", "install", "-q", package)
    for template in ["audit", "compare", "relabel", "generate", "suite", "copy_study", "instance_space"]:
        run("copykit", "report", template)
        assert "<img" in (work / "out" / f"{template}.html").read_text(encoding="utf-8")

    command = [
        programs / "copykit",
        "lab",
        "lessons",
        "--no-browser",
        "--allow-root",
        "--ip=127.0.0.1",
        "--port=0",
    ]
    with (tmp_path / "log").open("w") as log:
        environment = os.environ | {"JUPYTER_TOKEN": "test", "JUPYTER_RUNTIME_DIR": str(tmp_path)}
        server = subprocess.Popen(command, cwd=work, env=environment, stderr=log, start_new_session=True)
    try:
        listing = requests.get(f"{address_of(server, tmp_path / 'log')}/api/contents?token=test", timeout=60)
        assert len(listing.json()["content"]) == 8
    finally:
        os.killpg(server.pid, signal.SIGTERM)
        server.wait()

    run("pip", "install", "-q", "copykit[onnx]")  # it is installed, so this adds only the extra
    for page in PAGES:
        (work / "example.py").write_text(examples(page), encoding="utf-8")
        run("python", "example.py")
