"""Every report on a phone's screen, in Chromium and in Firefox. Set SCREENSHOTS to a folder to keep the pictures."""

import json
import os
import shutil
import subprocess

import pytest
import websocket
from playwright.sync_api import sync_playwright

import copykit as ck
from tests.lab import QUIET, chromium

PARAMETERS = {
    "audit": {},
    "compare": {},
    "relabel": {"effort": 0.1},
    "generate": {"effort": 0.1},
    "suite": {"n_datasets": 2, "n_samples": 100, "n_features": 2, "effort": 0.02},
    "instance_space": {"n_datasets": 3, "effort": 0.05},
    "copy_study": {},
}
SCREEN = {"width": 390, "height": 800}
#: The page's width and whether it has figures. Then whatever is cut off, too small to read, or without a description.
SEEN = """[
    innerWidth,
    document.images.length > 0,
    ...[document.documentElement, ...document.querySelectorAll(".copykit")]
        .filter(each => each.scrollWidth > each.clientWidth + 1).map(each => `cut off: ${each.innerText.slice(0, 60)}`),
    ...[...document.images].filter(each => each.width < 0.74 * each.getAttribute("width"))
        .map(each => `small: ${each.alt}`),
    ...[...document.images].filter(each => each.alt.length < 20 || each.alt.startsWith("No description"))
        .map(each => `no description: ${each.alt}`),
]"""


@pytest.fixture(scope="module", params=PARAMETERS)
def report(request, tmp_path_factory):
    return ck.run_report(request.param, PARAMETERS[request.param], output=tmp_path_factory.mktemp("out")).html


def in_chromium(report, folder):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium(), args=QUIET)
        page = browser.new_page(viewport=SCREEN)
        page.goto(report.as_uri())
        if shots := os.environ.get("SCREENSHOTS"):
            page.screenshot(path=f"{shots}/{report.stem}.png", full_page=True)
        return page.evaluate(SEEN)


def in_firefox(report, folder):
    """Playwright needs a build of its own, so this speaks WebDriver BiDi to the stock one."""
    if not (program := shutil.which("firefox") or shutil.which("firefox-esr")):
        pytest.skip("This needs Firefox: `apt-get install firefox-esr`.")
    command = [program, "--headless", "--offline", "--profile", folder, "--remote-debugging-port", "0"]
    browser = subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, env=os.environ | {"HOME": str(folder)}
    )
    try:
        address = next(line.split()[-1] for line in browser.stderr if "listening on ws://" in line)
        connection = websocket.create_connection(f"{address}/session", suppress_origin=True, timeout=60)

        def call(method, **params):
            connection.send(json.dumps({"id": 1, "method": method, "params": params}))
            return json.loads(connection.recv())["result"]

        call("session.new", capabilities={})
        tab = call("browsingContext.create", type="tab")["context"]
        call("browsingContext.setViewport", context=tab, viewport=SCREEN)
        call("browsingContext.navigate", context=tab, url=report.as_uri(), wait="complete")
        seen = call(
            "script.evaluate",
            expression=f"JSON.stringify({SEEN})",
            target={"context": tab},
            awaitPromise=False,
        )
        return json.loads(seen["result"]["value"])
    finally:
        browser.terminate()
        browser.wait()


@pytest.mark.parametrize("opened", [in_chromium, in_firefox])
def test_a_report_can_be_read_at_390_pixels(report, opened, tmp_path):
    assert opened(report, tmp_path) == [SCREEN["width"], True]


def test_the_demonstration_names_its_planted_rule(tmp_path):
    findings = ck.run_report("audit", output=tmp_path).findings
    assert any("age >= 46 and race is “Black”" in each["text"] for each in findings)
