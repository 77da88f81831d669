"""Every example in the README, the guides and the docstrings runs, and prints what is shown."""

import doctest
import re

import pytest

from tests.support.pages import STAND_INS, Example, examples_on, pages_with_examples
from tests.support.printed import is_as_shown
from tests.support.public import public_objects


@pytest.mark.parametrize("page", pages_with_examples(), ids=lambda page: page.name)
def test_a_pages_examples_run_in_order(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    if page.name in STAND_INS:
        STAND_INS[page.name](tmp_path)
    namespace = {"__name__": "__main__"}
    for example in examples_on(page):
        exec(compile(example.code, page.name, "exec"), namespace)
        printed = capsys.readouterr().out
        assert example.accepts(printed), f"It prints:\n{printed}"
    if page.parent.name == "examples":
        (report,) = tmp_path.glob("*.html")
        accuracy = re.search(r"Accuracy (\d\.\d+)", report.read_text("utf-8"))
        assert float(accuracy[1]) > 0.8


def test_one_runs_output_must_open_in_the_same_words():
    example = Example("", True, "Predicted a (80.0%)\n  +1.20 'good'\n")
    assert example.accepts("Predicted a (100.0%)\n  +3.00 'fine'\n")
    assert not example.accepts("Predicted b (80.0%)\n  +1.20 'good'\n")
    assert not example.accepts("")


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
