"""Every example in the README, the guides and the docstrings runs."""

import doctest
import re

import pytest

from tests.support.examples import ROOT
from tests.support.public import public_objects

EXAMPLE = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if EXAMPLE.search(page.read_text("utf-8"))],
    ids=lambda p: p.name,
)
def test_a_pages_examples_run_in_order(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    for example in EXAMPLE.findall(page.read_text("utf-8")):
        exec(compile(example, page.name, "exec"), namespace)


@pytest.mark.parametrize(
    "name", [name for name, value in public_objects().items() if ">>>" in (value.__doc__ or "")]
)
def test_a_docstrings_example_prints_what_it_says(name):
    example = doctest.DocTestParser().get_doctest(public_objects()[name].__doc__, {}, name, None, 0)
    assert doctest.DocTestRunner().run(example).failed == 0
