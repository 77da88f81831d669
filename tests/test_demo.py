import re
import runpy


def test_the_demo_prints_its_accuracy_and_writes_its_files(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("sys.argv", ["protoseq", "--out", str(tmp_path)])
    runpy.run_module("protoseq", run_name="__main__")
    printed = capsys.readouterr().out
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
