"""`copykit lab` on loopback, driven through Chromium."""

import json
import os
import re
import secrets
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import nbformat
import pytest
from playwright.sync_api import TimeoutError as PageTimeout
from playwright.sync_api import sync_playwright

_QUIET = """--disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync"""
QUIET = _QUIET.split()
_SETTINGS = {
    "notebook-extension/tracker": {"windowingMode": "none"},
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
}


def chromium():
    found = os.environ.get("CHROMIUM") or next(
        filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
    )
    if not found:
        advice = "The browser tests need Chromium: `apt-get install chromium`, or set CHROMIUM to its path."
        (pytest.fail if os.environ.get("REQUIRE_CHROMIUM") else pytest.skip)(advice)
    return found


@contextmanager
def running_lab(home):
    """Yields a page, and a function that opens a notebook of these cells in it and runs them."""
    browser_path, work, token = chromium(), home / "work", secrets.token_hex(16)
    for name, values in _SETTINGS.items():
        path = home / "settings" / "@jupyterlab" / f"{name}.jupyterlab-settings"
        path.parent.mkdir(parents=True)
        path.write_text(json.dumps(values))
    folders = {"JUPYTER_CONFIG_DIR": "config", "JUPYTER_DATA_DIR": "data", "JUPYTER_RUNTIME_DIR": "run"}
    folders |= {
        "JUPYTERLAB_SETTINGS_DIR": "settings",
        "JUPYTERLAB_WORKSPACES_DIR": "workspaces",
        "IPYTHONDIR": "ipython",
    }
    env = (
        os.environ | {name: str(home / folder) for name, folder in folders.items()} | {"JUPYTER_TOKEN": token}
    )
    options = """--no-browser --allow-root --ip=127.0.0.1 --port=0
        --LabApp.expose_app_in_browser=True --LabApp.extension_manager=readonly"""
    with (home / "log").open("w") as log:
        server = subprocess.Popen(
            [Path(sys.executable).with_name("copykit"), "lab", work, *options.split()],
            env=env,
            stderr=log,
            start_new_session=True,
        )
    try:
        address = address_of(server, home / "log")
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=browser_path, args=QUIET)
            page = browser.new_page(viewport={"width": 1280, "height": 1500})
            page.set_default_timeout(120_000)
            page.goto(f"{address}/?token={token}")
            page.wait_for_function("window.jupyterapp")
            page.evaluate("jupyterapp.restored.then(() => jupyterapp.shell.collapseLeft())")
            page.get_by_role(
                "heading", name="copykit in five minutes"
            ).wait_for()  # or it would steal the focus
            yield page, lambda name, *cells: _open(page, work / f"{name}.ipynb", cells)
    finally:
        os.killpg(server.pid, signal.SIGTERM)
        server.wait()


def address_of(server, log):
    for _ in range(1_200):
        if found := re.search(r"http://127\.0\.0\.1:[1-9]\d*", log.read_text()):
            return found[0]
        assert server.poll() is None, log.read_text()
        time.sleep(0.1)
    raise TimeoutError(log.read_text())


def _open(page, path, cells):
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}
    nbformat.write(
        nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)), metadata=kernel), path
    )
    page.evaluate(
        "path => jupyterapp.commands.execute('docmanager:open', {path}).then(() => null)", path.name
    )
    context = "jupyterapp.shell.currentWidget?.sessionContext"
    kernel = f"{context}?.session?.kernel"
    page.wait_for_function(
        f"path => {context}?.path === path && {kernel}?.connectionStatus === 'connected'", arg=path.name
    )
    with suppress(PageTimeout):  # now and then the page misses the message that the kernel is idle
        page.wait_for_function(f"() => {kernel}?.status === 'idle'", timeout=20_000)
    run_all(page)
    return page.locator(".copykit-panel:visible")


def run_all(page):
    page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")
