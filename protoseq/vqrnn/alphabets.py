"""The symbols under which a machine knows a vocabulary."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from protoseq.automata.walking import Strings
from protoseq.sequences.reader import Cases
from protoseq.sequences.tokens.cases import TokenCases


def with_unknown(tokens: tuple[Any, ...]) -> tuple[Hashable, ...]:
    """The tokens, after a symbol of their type that stands for all others."""
    if all(isinstance(token, int) for token in tokens):
        return (min(0, *tokens) - 1, *tokens)
    unknown = "<unknown>"
    while unknown in tokens:
        unknown = f"<{unknown}>"
    return (unknown, *tokens)


def spell(strings: Strings, alphabet: tuple[Hashable, ...]) -> list[list[Hashable]]:
    symbols = np.array(alphabet, dtype=object)[strings.symbols]
    return [part.tolist() for part in np.split(symbols, strings.offsets[1:])]


def with_end_markers(cases: Cases) -> Strings:
    """The cases, each followed by the number after the vocabulary's last."""
    assert isinstance(cases, TokenCases)
    symbols = np.insert(cases.numbers, cases.offsets + cases.lengths, len(cases.vocabulary))
    return Strings.joined(symbols, cases.lengths + 1)
