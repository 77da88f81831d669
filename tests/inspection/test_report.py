import os
import re
import shutil

import numpy as np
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


@both
@pytest.mark.skipif(not CHROMIUM and not os.environ.get("CI"), reason="needs Chromium")
def test_a_browser_shows_markup_as_text_and_opens_cases(model, tmp_path):
    from playwright.sync_api import sync_playwright

    clf, X, y = with_markup(model)
    path = protoseq.report(clf, X, np.roll(y, 1), tmp_path / "report.html")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM).new_page()
        requests, problems = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: problems.append(message.text))
        page.goto(path.as_uri())
        last = page.locator("details.case").last
        assert X[-1] not in last.inner_text()
        last.locator("summary").click()
        assert X[-1] in last.inner_text()
        assert all(word in page.inner_text("body") for word in MARKUP)
        assert page.locator("script").count() == 0
        assert ([url for url in requests if not url.startswith("data:")], problems) == (
            [path.as_uri()],
            [],
        )
