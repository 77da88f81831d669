"""What the tokens of a small alphabet are: bases, amino acids or just symbols."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from protoseq.sequences.tokens.cases import TokenCases
from protoseq.sequences.tokens.spelling import are_letters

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
_AMBIGUOUS_BASES = set("NRYSWKMBDHVX-.")
# Also written for methylated and hydroxymethylated cytosine.
_AMBIGUOUS_OR_MODIFIED = set("MH")
_AMBIGUOUS_AMINO_ACIDS = set("XBZJUO-.*")
# Of the tokens, that must be plain bases. Fewer amino acids than this could be any letters.
_LEAST_SHARE_OF_BASES = 0.75
_LEAST_AMINO_ACIDS = 10
# Of the bases. A rarer mark is a stray character, and no motif could be learned from it.
_LEAST_SHARE_OF_A_MARK = 0.0005
_MUTATION_RATE = 0.3
_NATS_PER_COSINE = 2.5
NEUTRAL = 0
# By code, in an alphabet that has strands.
COMPLEMENTS = np.array([NEUTRAL, 4, 3, 2, 1])


@dataclass(frozen=True)
class Alphabet:
    """Letter ``i`` has code ``i + 1``. Unknown and ambiguous tokens have the code ``NEUTRAL``."""

    letters: tuple[Any, ...]
    codes: np.ndarray  # by token number
    background: np.ndarray  # each letter's share of the training data
    substitutions: np.ndarray  # row ``i``: what is expected in a relative, where letter ``i`` stood
    is_protein: bool
    is_nucleic: bool  # its letters are then A, C, G, T or U, and the marks of any modified bases

    @property
    def has_strands(self) -> bool:
        """A sequence does not say which bases of its other strand are modified."""
        return self.is_nucleic and len(self.letters) == 4


def find_alphabet(cases: TokenCases, counts: np.ndarray) -> Alphabet:
    """``counts`` has the uses of each token number in the training data."""
    tokens = cases.vocabulary.tokens
    uses = Counter(dict(zip(tokens, counts[1:].tolist(), strict=True)))
    is_spelled = are_letters(tokens)
    bases = _as_bases(uses, cases.vocabulary.marks) if is_spelled else None
    amino_acids = _as_amino_acids(uses) if is_spelled and not bases else None
    letters, readings = bases or amino_acids or (tokens, {token: token for token in tokens})

    numbers = {letter: code for code, letter in enumerate(letters, start=1)}
    codes = np.array([NEUTRAL, *(numbers.get(readings[token], NEUTRAL) for token in tokens)])
    totals = np.bincount(codes, counts, len(letters) + 1)[1:] + 1
    background = totals / totals.sum()
    substitutions = (1 - _MUTATION_RATE) * np.eye(len(letters)) + _MUTATION_RATE * background
    if amino_acids:
        odds = 2 ** (np.array(_BLOSUM62.split(), dtype=float).reshape(20, 20) / 2) * background
        substitutions = odds / odds.sum(axis=1, keepdims=True)
    kinds = bool(amino_acids), bool(bases)
    return Alphabet(letters, codes.astype(np.int32), background, substitutions, *kinds)


def _as_bases(
    uses: Counter[Any], known_marks: tuple[str, ...]
) -> tuple[tuple[str, ...], dict[Any, Any]] | None:
    """The letters of DNA or RNA and the one that each token is read as, if that is what they are.

    Modified bases are letters too: the reader's ``known_marks``, and any other common token that
    is no code for ambiguity, such as ``1``.
    """
    plain = {base: max(base, base.lower(), key=uses.__getitem__) for base in "ACGTU"}
    plain = {token: base for base, token in plain.items() if token in uses}
    n_bases = sum(uses[token] for token in plain)
    n_known = sum(count for token, count in uses.items() if token not in "Nn-.")
    if len(plain) < 3 or n_bases < _LEAST_SHARE_OF_BASES * n_known:
        return None
    others = [token for token in uses if token not in plain]
    ambiguous = _AMBIGUOUS_BASES
    if not {token.upper() for token in others} & set("RYSWK"):
        # A file with codes for ambiguity would have these commoner ones too.
        ambiguous = ambiguous - _AMBIGUOUS_OR_MODIFIED
    marks = [
        token
        for token in others
        if token in known_marks
        or (token.upper() not in ambiguous and uses[token] >= _LEAST_SHARE_OF_A_MARK * n_bases)
    ]
    last = "U" if "U" in plain.values() and "T" not in plain.values() else "T"
    readings = {token: last if token.upper() in "TU" else token.upper() for token in uses}
    return ("A", "C", "G", last, *marks), readings | {mark: mark for mark in marks}


def _as_amino_acids(uses: Counter[Any]) -> tuple[tuple[str, ...], dict[Any, Any]] | None:
    """Letter case that the user kept may mean something, so it is only dropped if it is uniform."""
    readings = {token: token.upper() for token in uses}
    seen = set(readings.values())
    is_known = len(seen) == len(uses) and seen <= set(_AMINO_ACIDS) | _AMBIGUOUS_AMINO_ACIDS
    return (tuple(_AMINO_ACIDS), readings) if is_known and len(seen) >= _LEAST_AMINO_ACIDS else None


def with_embeddings(alphabet: Alphabet, numbers: np.ndarray, vectors: np.ndarray) -> Alphabet:
    """Letters replace those with like ``vectors``. Those belong to the token ``numbers``."""
    units = np.zeros((len(alphabet.letters) + 1, vectors.shape[1]))
    units[alphabet.codes[numbers]] = vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(
        1e-12
    )
    cosines = np.maximum(units[1:] @ units[1:].T, np.eye(len(alphabet.letters)))
    odds = np.exp(_NATS_PER_COSINE * cosines) * alphabet.background
    return replace(alphabet, substitutions=odds / odds.sum(axis=1, keepdims=True))
