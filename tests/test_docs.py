"""Every example in the README, the guides and the docstrings runs, and prints what is shown."""

import doctest
import re

import pytest

from tests.support.examples import ROOT
from tests.support.printed import is_as_shown
from tests.support.public import public_objects

# A block of text right under an example is what it prints.
EXAMPLE = re.compile(r"^```python\n(.*?)^```(?:\n+```text\n(.*?)^```)?", re.DOTALL | re.MULTILINE)
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if EXAMPLE.search(page.read_text("utf-8"))],
    ids=lambda p: p.name,
)
def test_a_pages_examples_run_in_order(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    for example, shown in EXAMPLE.findall(page.read_text("utf-8")):
        exec(compile(example, page.name, "exec"), namespace)
        printed = capsys.readouterr().out
        assert not shown or is_as_shown(shown, printed), f"It prints:\n{printed}"


def test_shown_output_may_differ_in_rounding_alone():
    shown = "Predicted a (80.0%)\n  +1.20 'good' ...\n= 2 matches"
    assert is_as_shown(shown, "Predicted a (80.9%)\n +1.22 'good' is\nlike it\n= 2 matches\n")
    for old, new in [("1.20", "1.30"), ("+", "-"), ("good", "bad"), ("2 m", "3 m"), ("es", "es.")]:
        assert not is_as_shown(shown, shown.replace(old, new))


@pytest.mark.parametrize(
    "name", [name for name, value in public_objects().items() if ">>>" in (value.__doc__ or "")]
)
def test_a_docstrings_example_prints_what_it_says(name):
    example = doctest.DocTestParser().get_doctest(public_objects()[name].__doc__, {}, name, None, 0)
    assert doctest.DocTestRunner().run(example).failed == 0
