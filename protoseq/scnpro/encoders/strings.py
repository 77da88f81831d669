"""Token cases as the compiled matchers read them."""

import numpy as np

from protoseq.automata.walking import Strings
from protoseq.sequences.reader import Cases
from protoseq.sequences.tokens.cases import TokenCases


def strings_of(cases: Cases) -> Strings:
    assert isinstance(cases, TokenCases)
    return Strings(cases.numbers, cases.offsets, cases.lengths)


def joined(parts: list[Strings]) -> Strings:
    symbols, _, lengths = map(np.concatenate, zip(*parts, strict=True))
    return Strings.joined(symbols, lengths)
