"""Token cases as the compiled matchers read them."""

from protoseq.automata.walking import Strings
from protoseq.sequences.reader import Cases
from protoseq.sequences.tokens.cases import TokenCases


def strings_of(cases: Cases) -> Strings:
    assert isinstance(cases, TokenCases)
    return Strings(cases.numbers, cases.offsets, cases.lengths)
