"""Binder's steps, on the packages that its image starts with. They come from pip here, at the same versions."""

import os
import re
import subprocess
import sys
from zipfile import ZipFile

import requests

from tests.lab import address_of
from tests.test_wheel import ROOT

#: repo2docker's own list of what it installs first, of which these decide whether ours can go on top.
BASE = (
    "jupyterlab notebook ipywidgets ipykernel jupyter_server jupyter-resource-usage jupyter-offlinenotebook"
)


def test_binder_installs_over_its_base_image_and_serves_both_interfaces(tmp_path):
    python = (ROOT / "binder" / "runtime.txt").read_text().strip().removeprefix("python-")
    subprocess.run(
        [sys.executable, "-m", "pip", "download", "-q", "--no-deps", "-d", tmp_path, "jupyter-repo2docker"],
        check=True,
    )
    with ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        lock = wheel.read(f"repo2docker/buildpacks/conda/environment.py-{python}-linux-64.lock").decode()
    pins = [f"{name}=={re.search(rf'/{name}-([0-9.]+)-', lock)[1]}" for name in BASE.split()]
    home, programs = tmp_path / "home", tmp_path / "env" / "bin"
    subprocess.run([os.environ.get("PYTHON", sys.executable), "-m", "venv", programs.parent], check=True)
    subprocess.run([programs / "pip", "install", "-q", *pins], check=True)
    subprocess.run(["git", "clone", "-q", ROOT, home], check=True)
    environment = os.environ | {"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}"}
    subprocess.run(
        [programs / "pip", "install", "-qr", "binder/requirements.txt"], cwd=home, env=environment, check=True
    )
    subprocess.run([programs / "pip", "check"], check=True)
    environment |= {"HOME": str(home), "JUPYTER_TOKEN": "test"}
    subprocess.run(["bash", "binder/postBuild"], cwd=home, env=environment, check=True)

    options = ["--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0"]
    with (tmp_path / "log").open("w") as log:
        server = subprocess.Popen(
            ["bash", "binder/start", "jupyter", "lab", *options], cwd=home, env=environment, stderr=log
        )
    try:
        address = address_of(server, tmp_path / "log")
        for path in ("lab", "tree"):
            assert "jupyterlab-manager" in requests.get(f"{address}/{path}?token=test", timeout=60).text
    finally:
        server.terminate()
        server.wait()
