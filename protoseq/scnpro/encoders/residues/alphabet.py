"""What the tokens of a small alphabet are: bases, amino acids or just symbols."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from protoseq.sequences.tokens.cases import TokenCases

_AMINO_ACIDS = "ACDEFGHIKLMNPQRSTVWY"
# Henikoff and Henikoff, 1992, in half bits and in the order above.
_BLOSUM62 = """
     4  0 -2 -1 -2  0 -2 -1 -1 -1 -1 -2 -1 -1 -1  1  0  0 -3 -2
     0  9 -3 -4 -2 -3 -3 -1 -3 -1 -1 -3 -3 -3 -3 -1 -1 -1 -2 -2
    -2 -3  6  2 -3 -1 -1 -3 -1 -4 -3  1 -1  0 -2  0 -1 -3 -4 -3
    -1 -4  2  5 -3 -2  0 -3  1 -3 -2  0 -1  2  0  0 -1 -2 -3 -2
    -2 -2 -3 -3  6 -3 -1  0 -3  0  0 -3 -4 -3 -3 -2 -2 -1  1  3
     0 -3 -1 -2 -3  6 -2 -4 -2 -4 -3  0 -2 -2 -2  0 -2 -3 -2 -3
    -2 -3 -1  0 -1 -2  8 -3 -1 -3 -2  1 -2  0  0 -1 -2 -3 -2  2
    -1 -1 -3 -3  0 -4 -3  4 -3  2  1 -3 -3 -3 -3 -2 -1  3 -3 -1
    -1 -3 -1  1 -3 -2 -1 -3  5 -2 -1  0 -1  1  2  0 -1 -2 -3 -2
    -1 -1 -4 -3  0 -4 -3  2 -2  4  2 -3 -3 -2 -2 -2 -1  1 -2 -1
    -1 -1 -3 -2  0 -3 -2  1 -1  2  5 -2 -2  0 -1 -1 -1  1 -1 -1
    -2 -3  1  0 -3  0  1 -3  0 -3 -2  6 -2  0  0  1  0 -3 -4 -2
    -1 -3 -1 -1 -4 -2 -2 -3 -1 -3 -2 -2  7 -1 -2 -1 -1 -2 -4 -3
    -1 -3  0  2 -3 -2  0 -3  1 -2  0  0 -1  5  1  0 -1 -2 -2 -1
    -1 -3 -2  0 -3 -2  0 -3  2 -2 -1  0 -2  1  5 -1 -1 -3 -3 -2
     1 -1  0  0 -2  0 -1 -2  0 -2 -1  1 -1  0 -1  4  1 -2 -3 -2
     0 -1 -1 -1 -2 -2 -2 -1 -1 -1 -1  0 -1 -1 -1  1  5  0 -2 -2
     0 -1 -3 -2 -1 -3 -3  3 -2  1  1 -3 -2 -2 -3 -2  0  4 -3 -1
    -3 -2 -4 -3  1 -2 -2 -3 -3 -2 -1 -4 -4 -2 -3 -3 -2 -3 11  2
    -2 -2 -3 -2  3 -3  2 -1 -2 -1 -1 -2 -3 -1 -2 -2 -2 -1  2  7
"""
_AMBIGUOUS_BASES = "NRYSWKMBDHVX-."
_AMBIGUOUS_AMINO_ACIDS = "XBZJUO-.*"
# Of the tokens, that must be plain bases. Fewer amino acids than this could be any letters.
_LEAST_SHARE_OF_BASES = 0.75
_LEAST_AMINO_ACIDS = 10
_MUTATION_RATE = 0.3
_NATS_PER_COSINE = 2.5
NEUTRAL = 0


@dataclass(frozen=True)
class Alphabet:
    """Letter ``i`` has code ``i + 1``. Unknown and ambiguous tokens have the code ``NEUTRAL``."""

    letters: tuple[Any, ...]
    codes: np.ndarray  # by token number
    background: np.ndarray  # each letter's share of the training data
    substitutions: np.ndarray  # row ``i``: what is expected in a relative, where letter ``i`` stood
    is_protein: bool
    has_strands: bool  # its letters are then in the order A, C, G, and T or U


def find_alphabet(cases: TokenCases, counts: np.ndarray) -> Alphabet:
    """``counts`` has the uses of each token number in the training data."""
    tokens = cases.vocabulary.tokens
    spelled = [
        token.upper() if isinstance(token, str) and len(token) == 1 else "?" for token in tokens
    ]
    # Letter case that the user kept may mean something, so it is only dropped where it has no part.
    is_plain = len(set(spelled)) == len(spelled) and "?" not in spelled
    seen = set(spelled) if is_plain else {"?"}
    bases = "ACGU" if "U" in seen and "T" not in seen else "ACGT"
    n_bases = sum(
        count for letter, count in zip(spelled, counts[1:], strict=True) if letter in "ACGTU"
    )
    has_strands = seen <= set("ACGTU" + _AMBIGUOUS_BASES) and len(seen & set(bases)) >= 3
    has_strands = has_strands and n_bases >= _LEAST_SHARE_OF_BASES * (
        counts[1:].sum() - _uses_of("N-.", spelled, counts)
    )
    is_protein = (
        seen <= set(_AMINO_ACIDS + _AMBIGUOUS_AMINO_ACIDS) and len(seen) >= _LEAST_AMINO_ACIDS
    )

    letters: tuple[Any, ...] = tokens
    codes = np.arange(len(tokens) + 1)
    if has_strands or is_protein:
        letters = tuple(bases if has_strands else _AMINO_ACIDS)
        numbers = {letter: n for n, letter in enumerate(letters, start=1)} | (
            {"U": 4} if has_strands else {}
        )
        codes = np.array([NEUTRAL, *(numbers.get(letter, NEUTRAL) for letter in spelled)])
    uses = np.bincount(codes, counts, len(letters) + 1)[1:] + 1
    background = uses / uses.sum()
    substitutions = (1 - _MUTATION_RATE) * np.eye(len(letters)) + _MUTATION_RATE * background
    if is_protein and not has_strands:
        odds = 2 ** (np.array(_BLOSUM62.split(), dtype=float).reshape(20, 20) / 2) * background
        substitutions = odds / odds.sum(axis=1, keepdims=True)
    return Alphabet(
        letters,
        codes.astype(np.int32),
        background,
        substitutions,
        is_protein and not has_strands,
        bool(has_strands),
    )


def with_embeddings(alphabet: Alphabet, numbers: np.ndarray, vectors: np.ndarray) -> Alphabet:
    """Letters replace those with like ``vectors``. Those belong to the token ``numbers``."""
    units = np.zeros((len(alphabet.letters) + 1, vectors.shape[1]))
    units[alphabet.codes[numbers]] = vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(
        1e-12
    )
    cosines = np.maximum(units[1:] @ units[1:].T, np.eye(len(alphabet.letters)))
    odds = np.exp(_NATS_PER_COSINE * cosines) * alphabet.background
    return replace(alphabet, substitutions=odds / odds.sum(axis=1, keepdims=True))


def _uses_of(letters: str, spelled: list[str], counts: np.ndarray) -> int:
    return sum(
        count for letter, count in zip(spelled, counts[1:], strict=True) if letter in letters
    )
