"""The report as text and, where Chromium and its driver are installed, in a browser."""

import os
import re
import shutil

import numpy as np
import pandas
import pytest
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from sklearn.datasets import load_diabetes

from chordwood.learning.reporting import html as html_module
from tests.plotting.helpers import SPECIAL_CHARACTER_NAMES
from tests.reference.learning_drivers import learn_posterior

CSS_SELECTOR = "css selector"
BROWSER_FLAGS = (
    "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
)


@pytest.fixture(scope="module")
def posterior():
    table = load_diabetes(as_frame=True).data.drop(columns="sex").head(120)
    table = table.set_axis([*SPECIAL_CHARACTER_NAMES, *table.columns[5:]], axis=1).assign(**{"<i>": 1.5})
    return learn_posterior(table, "gaussian", rng=0)


@pytest.fixture(scope="module")
def browser():
    binary = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not binary or not shutil.which("chromedriver"):
        pytest.skip("needs chromium and chromedriver on the PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = binary
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    for flag in [*BROWSER_FLAGS.split(), "disable-sync", "window-size=1200,1400", *["no-sandbox"] * is_root]:
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        yield driver


@pytest.fixture
def page(browser, posterior, tmp_path):
    (tmp_path / "report.html").write_text(posterior.to_html(), encoding="utf-8")
    browser.get((tmp_path / "report.html").as_uri())
    yield browser
    assert browser.get_log("browser") == []


def get_visible_texts(page, selector):
    script = "return [...document.querySelectorAll(arguments[0])].filter(e => e.checkVisibility())"
    return page.execute_script(script + ".map(e => e.textContent)", selector)


def test_report_is_deterministic_and_self_contained(posterior):
    html = posterior.to_html()
    assert html == posterior.to_html()
    assert not re.search(r"\b(src|href)=|url\(|@import|https?:", html)
    assert html.count("<script>") == 1


def test_report_shows_convergence_failure_before_network(posterior):
    summary = posterior._summary._replace(converged=False, verdict="The <chains> disagree.")
    html = html_module.render_report(summary._replace(stderr=posterior.stderr))
    assert html.index('class="unconverged"') < html.index("The &lt;chains&gt; disagree.") < html.index("<svg")
    assert 'class="converged"' in posterior.to_html()


def test_report_states_number_of_listed_pairs(posterior, monkeypatch):
    monkeypatch.setattr(html_module, "_MAX_UNFILTERED_PAIRS", 10)
    listed_count = np.count_nonzero(posterior.to_frame().probability >= 0.01)
    assert f"{listed_count} of 45 pairs" in posterior.to_html()
    assert posterior.to_html().count("<tr data-p") == listed_count < 45


def test_report_renders_verdict_names_and_notes_as_text(page, posterior):
    assert get_visible_texts(page, "section:first-of-type > *") == [posterior.verdict]
    assert get_visible_texts(page, "#network text") == posterior.names
    assert get_visible_texts(page, "#data li") == posterior.notes
    assert set(get_visible_texts(page, "td:nth-child(-n+2)")) == set(posterior.names)


def test_threshold_slider_filters_edges(page, posterior):
    slider, counts = page.find_element(CSS_SELECTOR, "#threshold"), []
    for distance in 0, -110, 135:
        ActionChains(page).drag_and_drop_by_offset(slider, distance, 0).perform()
        table = posterior.to_frame().query(f"probability >= {slider.get_property('value')} - 1e-9")
        expected = [f"{row.source} – {row.target}: {row.probability:.3f}" for row in table.itertuples()]
        assert sorted(get_visible_texts(page, "#network path")) == sorted(expected)
        assert f"{len(table)} edges" in page.find_element(CSS_SELECTOR, "#shown").text
        counts.append(len(table))
    assert counts[1] > counts[0] > counts[2]


def test_column_heading_sorts_table_in_both_directions(page, posterior):
    heading = page.find_element(CSS_SELECTOR, "th:nth-child(5) button")
    expected = posterior.to_frame().partial_correlation.sort_values().tolist()
    for direction in -1, 1:
        heading.click()
        assert list(map(float, get_visible_texts(page, "td:nth-child(5)"))) == pytest.approx(
            expected[::direction], abs=6e-4
        )
    page.find_element(CSS_SELECTOR, "th:nth-child(1) button").send_keys(Keys.ENTER)
    alphanumeric_names = [name for name in get_visible_texts(page, "td:nth-child(1)") if name.isalnum()]
    assert alphanumeric_names == sorted(alphanumeric_names)


def test_search_and_hover_select_variable(page, posterior):
    index = posterior.names.index("s5")
    page.find_element(CSS_SELECTOR, "#search").send_keys("S5")
    assert len(get_visible_texts(page, "tbody tr")) == len(posterior.names) - 1
    ActionChains(page).move_to_element(page.find_element(CSS_SELECTOR, f"[data-vertex='{index}']")).perform()
    neighbors = np.array(posterior.names)[posterior.edge_probabilities[index] >= 0.5]
    assert set(get_visible_texts(page, ".adjacent text")) == {"s5", *neighbors}


def test_discrete_report_omits_partial_correlations(page, tmp_path):
    table = pandas.DataFrame({"a": list("xyxyxxyy" * 5), "b": list("xyxyxxyx" * 5), "c": list("xxyy" * 10)})
    (tmp_path / "discrete.html").write_text(
        learn_posterior(table, "discrete", rng=0).to_html(), encoding="utf-8"
    )
    page.get((tmp_path / "discrete.html").as_uri())
    assert get_visible_texts(page, "th") == ["Source", "Target", "Probability", "Standard error"]
    assert "orrelation" not in page.find_element(CSS_SELECTOR, "body").text
