"""Every suite: what it measures, on which data, with which models and seeds."""

from benchmarks.suites import automata, general, residues, series, text


def all_suites(folder):
    own = series.SUITES | text.SUITES | residues.SUITES | automata.suites(folder)
    return own | general.SUITES
