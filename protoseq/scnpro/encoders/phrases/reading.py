"""Read a word that training never saw as the known word that it plainly is."""

from functools import cached_property
from typing import Any

import numpy as np

from protoseq.automata.walking import Strings
from protoseq.scnpro.encoders.phrases.spelling import Speller
from protoseq.sequences.tokens.cases import UNKNOWN, TokenCases, Vocabulary


class WordReader:
    """A known word is always read as written, and so is one whose key is ``vetoed``."""

    def __init__(self, vocabulary: Vocabulary, vetoed: tuple[Any, ...]) -> None:
        self.vocabulary, self._vetoed = vocabulary, frozenset(vetoed)

    def fill_in(self, strings: Strings, cases: TokenCases, rows: np.ndarray) -> None:
        """Replace what can be read of the unknown symbols in ``strings``, which are ``rows``."""
        unknown = np.flatnonzero(strings.symbols == UNKNOWN)
        if len(owners := np.unique(strings.offsets.searchsorted(unknown, side="right") - 1)):
            texts = [cases.source[row] for row in rows[owners].tolist()]
            numbers, _ = self.vocabulary.number_all(texts, self.number)
            strings.symbols[strings.places(owners)] = numbers

    def as_read(self, cases: TokenCases, row: int) -> tuple[Any, ...]:
        """One case's tokens as written, with a known word in place of each that is read as one."""
        tokens = list(cases.values(row))
        for step in np.flatnonzero(cases.numbers_of(row) == UNKNOWN):
            if number := self.number(tokens[step]):
                tokens[step] = self.vocabulary.tokens[number - 1]
        return tuple(tokens)

    def number(self, unknown: Any) -> int:
        key = self.vocabulary.key(unknown)
        position = None if key in self._vetoed else self._speller.read(key)
        return UNKNOWN if position is None else position + 1

    @cached_property
    def _speller(self) -> Speller:
        return Speller(map(self.vocabulary.key, self.vocabulary.tokens))
