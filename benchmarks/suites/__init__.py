"""Every suite: what it measures, on which data, with which models and seeds."""

from benchmarks.languages import automaton_suites
from benchmarks.suites import general, residues, series, text
from benchmarks.suites.base import Suite


def all_suites(folder):
    automata = {name: Suite(*parts) for name, parts in automaton_suites(folder).items()}
    return series.SUITES | text.SUITES | residues.SUITES | automata | general.SUITES
