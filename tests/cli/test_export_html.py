# SPDX-License-Identifier: GPL-2.0
"""The HTML report, used in headless Chromium as a person would use it."""

import os
import shutil

import pytest
from exported import recording
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By

from harness import fetch, run, workload
from harness import perf_file as perf

MARKUP = "</script><img src=x onerror=document.title='owned'><!--&amp;\"'"
QUIET = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --disable-dev-shm-usage --window-size=1400,1800"
)


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in (*QUIET.split(), f"--user-data-dir={tmp_path_factory.mktemp('chromium')}"):
        options.add_argument(flag)
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    driver = webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)
    yield driver
    driver.quit()


class Page:
    def __init__(self, browser):
        self.browser = browser

    def one(self, selector):
        return self.browser.find_element(By.CSS_SELECTOR, selector)

    def each(self, selector, expression="e.textContent"):
        script = f"return [...document.querySelectorAll(arguments[0])].map(e => {expression})"
        return self.browser.execute_script(script, selector)

    def names(self):
        return self.each("#rows td.name")

    def column(self, name):
        place = self.each("#rows th[data-name]", "e.dataset.name").index(name)
        return dict(zip(self.names(), self.each(f"#rows tbody td:nth-child({place + 1})")))

    def frames(self):
        return dict(self.each("#flame .frames div", "[e.textContent, parseFloat(e.style.width)]"))


@pytest.fixture
def show(ibsprof, browser, tmp_path):
    def open_page(data, options=""):
        ibsprof(f"export -i - -o page.html {options}", input=data)
        browser.get((tmp_path / "page.html").as_uri())
        return Page(browser)

    yield open_page
    assert browser.get_log("browser") == []


def test_the_table_sorts_and_searches(show):
    page = show(recording())
    assert page.column("samples") == {"beta": "9", "alpha": "8", "omega": "3", "[unknown]": "1"}
    assert page.names() == ["beta", "alpha", "omega", "[unknown]"]
    assert page.column("dc_miss_pct") == {
        "alpha": "100.0",
        "omega": "0.0",
        "beta": "–",
        "[unknown]": "–",
    }
    page.one("th[data-name=dc_miss_pct]").click()
    assert page.names()[:2] == ["alpha", "omega"]
    page.one("th[data-name=dc_miss_pct]").click()
    assert page.names()[:2] == ["omega", "alpha"]
    page.one("#search").send_keys("ALP")
    assert page.names() == ["alpha"]
    assert set(page.each("#flame .frames div:not(.unmatched)")) == {"alpha"}


def test_a_row_shows_its_sources_latencies_and_instructions(show):
    page = show(recording())
    page.one("#rows tbody tr:nth-child(2)").click()
    assert page.each("#details .bar", "e.title")[0] == "L2 25.0%, DRAM 75.0%"
    bars = [
        title for title in page.each("#details .histogram div", "e.title") if ": 0 " not in title
    ]
    assert bars == [
        "14 cycles: 2 (25.0%)",
        "384 to 415 cycles: 6 (75.0%)",
        "48 to 51 cycles: 6 (100.0%)",
    ]
    listing = workload("inject").instructions("alpha")
    assert page.each("#code .sampled .address") == [f"{each.address:x}" for each in listing[:2]]
    assert page.each("#code .sampled .text")[0].split()[0] == listing[0].text.split()[0]
    assert any("sum += node->value" in line for line in page.each("#code .source"))


def test_the_flame_graph_zooms_and_changes_its_measure(show):
    page = show(recording())
    assert page.frames()["delta"] == pytest.approx(100 * 6 / 21, abs=0.01)
    page.browser.find_element(By.XPATH, "//*[@class='frames']/div[.='delta']").click()
    assert page.frames() == dict.fromkeys(["all", "server", "main", "delta", "alpha"], 100)
    page.browser.find_element(By.XPATH, "//option[.='br_miss']").click()
    assert page.frames() == dict.fromkeys(["all", "server", "main", "beta"], 100)


def test_markup_in_names_stays_text(show, tmp_path):
    path = tmp_path / "<b>bold"
    run("objcopy", f"--redefine-sym=omega={MARKUP}", workload("inject"), path)
    page = show(recording(path, "<i>comm"))
    page.one("#rows tbody tr:nth-child(3)").click()
    assert page.names()[2] == MARKUP and page.each("#details h2")[0].startswith(MARKUP + "<b>bold")
    assert {MARKUP, "<i>comm"} <= page.frames().keys()
    assert page.each("img, .label b, .frames i") == [] and len(page.each("script")) == 2
    assert "owned" not in page.browser.title
    assert page.browser.execute_script("return performance.getEntriesByType('resource')") == []


def test_the_policy_forbids_making_markup(show):
    page = show(recording())
    attempt = "try { document.body.innerHTML = '<p>'; } catch (error) { return error.name; }"
    assert page.browser.execute_script(attempt) == "TypeError"
    assert page.browser.get_log("browser")


def test_other_events_and_views(show):
    program, fetches, clock = workload("inject"), perf.Event(perf.FETCH_PMU), perf.Event(1, 0)
    at = program.address("beta")
    page = show(
        perf.as_file([fetches], fetches.exec(program), fetches.sample(fetch(at, fetch_lat=9)))
    )
    assert page.column("fetch_lat_avg") == {"beta": "9"}
    page = show(perf.as_file([clock], clock.exec(program), clock.sample(at)))
    assert page.column("overhead") == {"beta": "100.0%"} and "not IBS" in page.one(".notices").text
    assert "no samples" in show(perf.as_pipe([clock])).one("section").text
    page = show(recording(), "-s mem -F samples -n 2")
    assert page.column("samples") == {"none": "10", "dram": "6"}
    assert "2 colder" in page.one("#rows .hint").text
