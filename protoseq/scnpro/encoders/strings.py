"""Token cases as the compiled matchers read them."""

from dataclasses import dataclass

import numpy as np

from protoseq.automata.walking import Strings
from protoseq.sequences.reader import Cases
from protoseq.sequences.tokens.cases import TokenCases
from protoseq.training.feeds import Feed


@dataclass
class StringFeed(Feed):
    strings: Strings

    def __post_init__(self) -> None:
        self.lengths = self.strings.lengths

    def inputs(self, rows: np.ndarray, training: bool = False) -> Strings:
        return self.strings.take(rows)


def strings_of(cases: Cases) -> Strings:
    assert isinstance(cases, TokenCases)
    return Strings(cases.numbers, cases.offsets, cases.lengths)


def joined(parts: list[Strings]) -> Strings:
    symbols, _, lengths = map(np.concatenate, zip(*parts, strict=True))
    return Strings.joined(symbols, lengths)
