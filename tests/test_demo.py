import re

from tests.support.examples import run_python


def test_the_demo_prints_its_accuracy_and_writes_its_files(tmp_path):
    printed = run_python(
        "import runpy; runpy.run_module('protoseq', run_name='__main__')", "--out", tmp_path
    )
    assert [float(score) > 0.95 for score in re.findall(r"accuracy.*: (\S+)", printed)] == [
        True,
        True,
        True,
    ]
    assert "crashing' is 1.00 like" in printed
    assert "Automaton(4 states" in printed
    assert {file.name for file in tmp_path.iterdir()} == {
        "automaton.png",
        "explanation.png",
        "report.html",
    }
