"""Read a word that training never saw as the known word that it plainly is."""

from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from protoseq.scnpro.encoders.phrases.spelling import Speller
from protoseq.sequences.tokens.cases import UNKNOWN, TokenCases, Vocabulary

_WORDS_TO_REMEMBER = 100_000


class WordReader:
    """A known word is always read as written, and so is one whose key is ``vetoed``."""

    def __init__(self, vocabulary: Vocabulary, vetoed: tuple[Any, ...]) -> None:
        self.vocabulary, self._vetoed = vocabulary, frozenset(vetoed)
        self.number = lru_cache(_WORDS_TO_REMEMBER)(self._number)

    def fill_in(self, symbols: np.ndarray, cases: TokenCases, rows: np.ndarray) -> None:
        """Replace unknown ``symbols`` where that can be done. They are ``rows``, end to end."""
        lengths, unknown = cases.lengths[rows], np.flatnonzero(symbols == UNKNOWN)
        owners = np.cumsum(lengths).searchsorted(unknown, side="right")
        steps = unknown - (np.cumsum(lengths) - lengths)[owners]
        written = {owner: cases.values(rows[owner]) for owner in set(owners.tolist())}
        places = zip(owners.tolist(), steps.tolist(), strict=True)
        symbols[unknown] = [self.number(written[owner][step]) for owner, step in places]

    def as_read(self, cases: TokenCases, row: int) -> tuple[Any, ...]:
        """One case's tokens as written, with a known word in place of each that is read as one."""
        tokens = list(cases.values(row))
        for step in np.flatnonzero(cases.numbers[cases.offsets[row] :][: len(tokens)] == UNKNOWN):
            if number := self.number(tokens[step]):
                tokens[step] = self.vocabulary.tokens[number - 1]
        return tuple(tokens)

    def _number(self, unknown: Any) -> int:
        key = self.vocabulary.key(unknown)
        position = None if key in self._vetoed else self._speller.read(key)
        return UNKNOWN if position is None else position + 1

    @cached_property
    def _speller(self) -> Speller:
        return Speller(map(self.vocabulary.key, self.vocabulary.tokens))
