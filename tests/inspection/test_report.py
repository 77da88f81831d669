import os
import re
import shutil

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline

import protoseq
from tests.support.examples import BOTH, data, fitted, tagger
from tests.support.markup import MARKUP, with_markup

both = pytest.mark.parametrize("model", BOTH)
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")


@both
@pytest.mark.parametrize("kind", ["channels", "multilabel", "events"])
def test_the_report_scores_every_case_and_lists_mistakes_first(model, kind, tmp_path):
    clf, (X, _) = fitted(model, kind), data(kind)
    y = clf.predict(X)
    y[[7, 20]] = 1 - y[[7, 20]] if y.ndim == 2 else (y[[7, 20]] + 1) % 3
    page = protoseq.report(make_pipeline(clf), X, y, tmp_path / "r.html", max_cases=4).read_text()
    assert re.findall(r"Case (\d+)\.", page) == ["7", "20", "0", "1"]
    assert "28 of 30 cases" in page
    assert not re.search(r"https?:|<script|<link", page)


def test_reports_without_labels_and_for_a_tagger(tmp_path):
    page = protoseq.report(fitted("scnpro", "text"), data("text")[0], path=tmp_path / "r.html")
    assert "Accuracy" not in page.read_text()
    X, y = ["a b", "b a a"], [[0, 1], [1, 0, 0]]
    assert "of 5 steps" in protoseq.report(tagger().fit(X, y), X, y, page).read_text()


def test_right_cases_are_listed_beside_many_mistakes(tmp_path):
    clf, (X, _) = fitted("scnpro", "series"), data("series")
    y = clf.predict(X)
    y[:20] = (y[:20] + 1) % 3
    page = protoseq.report(clf, X, y, tmp_path / "r.html", max_cases=12).read_text()
    listed = np.array(re.findall(r"Case (\d+)\.", page), int)
    assert (listed < 20).tolist() == [True] * 6 + [False] * 6
    assert set(y[listed[:6]]) == set(y[:20])
    assert f"scores {np.bincount(y).max() / 30:.3f}. <b>The model does no better" in page


def test_series_have_axes_and_prototypes_lie_within_their_sources(tmp_path):
    clf, (X, _) = fitted("scnpro", "channels"), data("channels")
    named = {"channel_names": ["lead II", "<lead V>"], "units": ["mV", "$"], "sampling_rate": 10}
    pages = [
        protoseq.report(
            clf, X[::-1] + 1, None, tmp_path / "r.html", max_cases=0, **named, **more
        ).read_text()
        for more in ({}, {"X_train": X})
    ]
    assert all(words in pages[0] for words in ("lead II (mV)", "time (s)"))
    assert "<lead" not in pages[0]
    assert pages[1].count("<path") == 2 * pages[0].count("<path")
    with pytest.raises(ValueError, match="units has 1 names for 2 channels"):
        protoseq.report(clf, X, path=tmp_path / "r.html", units=["mV"])


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM and not os.environ.get("CI"):
        pytest.skip("needs Chromium")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@both
def test_a_browser_shows_markup_as_text_and_opens_cases(browser, model, tmp_path):
    clf, X, y = with_markup(model)
    X = pd.Series(X, [f"<img src={n}>" for n in range(len(X))])
    path = protoseq.report(clf, X, np.roll(y, 1), tmp_path / "report.html")
    page, requests, problems = browser.new_page(), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: problems.append(message.text))
    page.goto(path.as_uri())
    last = page.locator("details.case").last
    assert X.iloc[-1] not in last.inner_text()
    last.locator("summary").click()
    assert X.iloc[-1] in last.inner_text()
    assert all(word in page.inner_text("body") for word in [*MARKUP, "<img src=3>"])
    assert set(MARKUP) < set(page.locator("option").all_inner_texts())
    assert page.locator("script").count() == 0
    assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]
    assert problems == []


def test_the_filters_and_the_confusion_matrix_in_a_browser(browser, tmp_path):
    clf, (X, _) = fitted("scnpro", "series"), data("series")
    X[29] = 50
    predicted = clf.predict(X)
    y = np.where(np.arange(30) % 4, predicted, (predicted + 1) % 3)
    page = browser.new_page()
    page.goto(protoseq.report(clf, X, y, tmp_path / "report.html").as_uri())
    cells = np.array(page.locator(".confusion td").all_inner_texts(), int).reshape(3, 3)
    assert cells.tolist() == [
        [sum((y == a) & (predicted == b)) for b in range(3)] for a in range(3)
    ]

    def shown(**choices):
        for name in ("True class", "Predicted class", "Outcome", "Prototype"):
            label = choices.get(name.split()[0].lower(), "all")
            page.get_by_label(name, exact=True).select_option(label=label)
        summaries = " ".join(page.locator("details.case:visible > summary").all_inner_texts())
        return np.isin(range(30), np.array(re.findall(r"Case (\d+)\.", summaries), int)).tolist()

    explanations = clf.explain(X)
    assert shown() == [True] * 30
    assert shown(true="1") == (y == 1).tolist()
    assert shown(predicted="2", outcome="mistake") == ((predicted == 2) & (y != 2)).tolist()
    assert shown(outcome="right") == (predicted == y).tolist()
    assert shown(outcome="unfamiliar") == [e.is_unfamiliar for e in explanations]
    label = page.get_by_label("Prototype", exact=True).locator("option").nth(2).inner_text()
    words = f"prototype {label.split()[0][1:]} (class"
    assert shown(prototype=label) == [words in repr(e) for e in explanations]


@pytest.mark.parametrize("kind", ["channels", "text", "dna"])
def test_the_report_fits_a_phone(browser, kind, tmp_path):
    clf, (X, y) = fitted("scnpro", kind), data(kind)
    X = pd.Series(list(X), [f"{'a_long_id_' * 8}{n}" for n in range(len(X))])
    page = browser.new_page(viewport={"width": 320, "height": 640})
    page.goto(protoseq.report(clf, X, y, tmp_path / "report.html").as_uri())
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    margin = page.locator(".sum td").locator("visible=true").last.bounding_box()
    assert margin["x"] + margin["width"] <= 320
