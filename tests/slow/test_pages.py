"""Every report on a phone's screen, in Chromium and in Firefox. Set SCREENSHOTS to a folder to keep the pictures."""

import os
import shutil

import pytest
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
#: What a reader could not see: whatever is wider than the page, a figure that is too small, or one without words.
FAULTS = """() => [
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


def launched(playwright, engine):
    if engine == "chromium":
        return playwright.chromium.launch(executable_path=chromium(), args=QUIET)
    if not (path := shutil.which("firefox") or shutil.which("firefox-esr")):
        pytest.skip("This needs Firefox: `apt-get install firefox-esr`.")
    return playwright.firefox.launch(channel="moz-firefox", executable_path=path)


@pytest.mark.parametrize("engine", ["chromium", "firefox"])
def test_a_report_can_be_read_at_390_pixels(report, engine):
    with sync_playwright() as playwright:
        page = launched(playwright, engine).new_page(viewport={"width": 390, "height": 800})
        page.goto(report.as_uri())
        if folder := os.environ.get("SCREENSHOTS"):
            page.screenshot(path=f"{folder}/{report.stem}-{engine}.png", full_page=True)
        assert page.evaluate("[innerWidth, document.images.length > 0]") == [390, True]
        assert page.evaluate(FAULTS) == []
