"""Letters of DNA, RNA and proteins: strands, alignments, and the letters of a logo."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from protoseq.display.parts.palette import BASE_COLOURS, INK, RESIDUE_COLOURS, colour

DNA, RNA, AMINO_ACIDS = "ACGT", "ACGU", "ACDEFGHIKLMNPQRSTVWY"
_BASES, _PARTNERS = "ACGTURYKMBDHV", "TGCAAYRMKVHDB"
# A letter under this share of a logo's height could not be seen.
_SMALLEST_LETTER = 0.015
_FAVOURED_BITS = 0.5


def is_letter(token: Any) -> bool:
    return isinstance(token, str) and len(token) == 1 and not token.isspace()


def facing(letters: Sequence[Any], strand: str | None, prototype: Any) -> tuple[Any, ...]:
    """A segment's letters in its prototype's direction: reverse complemented on strand "-"."""
    if strand != "-":
        return tuple(letters)
    known = prototype.values if prototype.profile is None else prototype.profile.columns
    seen = {str(letter).upper() for letter in (*letters, *known)}
    partners = _PARTNERS.replace("T", "U") if "U" in seen and "T" not in seen else _PARTNERS
    table = str.maketrans(_BASES + _BASES.lower(), partners + partners.lower())
    return tuple(letter.translate(table) for letter in reversed(letters))


def log_odds(letters: Sequence[Any], profile: Any) -> np.ndarray:
    """Each letter's bits under ``profile``, against even odds. A letter that it lacks gets 0."""
    names = list(profile.columns)
    columns = {_folded(name): column for column, name in enumerate(names)}
    columns |= {name: column for column, name in enumerate(names)}
    odds = np.log2(np.maximum(profile.to_numpy() * len(names), 1e-9))
    scores = np.zeros(len(letters))
    for position, letter in enumerate(letters[: len(odds)]):
        column = columns.get(letter, columns.get(_folded(letter)))
        scores[position] = 0 if column is None else odds[position, column]
    return scores


def marks(letters: Sequence[Any], prototype: Any) -> str:
    """At each position: ``|`` the same letter, ``+`` one that the profile favours, else a dot."""
    profile = prototype.profile
    scores = np.zeros(len(letters)) if profile is None else log_odds(letters, profile)
    return "".join(
        "|" if _folded(letter) == _folded(own) else "+" if score > _FAVOURED_BITS else "\u00b7"
        for letter, own, score in zip(letters, prototype.values, scores, strict=False)
    ).ljust(len(letters), "\u00b7")


def has_logo(prototype: Any) -> bool:
    """Whether a prototype has a profile over letters. Names of events are too wide for a logo."""
    profile = prototype.profile
    return profile is not None and all(map(is_letter, profile.columns))


def most_bits(profile: Any) -> float:
    """The height of a logo at a position that takes one letter only."""
    return float(np.log2(max(profile.shape[1], 2)))


def logo_letters(profile: Any) -> Iterator[tuple[int, str, float, float, str]]:
    """Each letter's position, itself, its foot and its head in bits, and its colour."""
    shares, letters = profile.to_numpy(), [str(letter) for letter in profile.columns]
    bits = most_bits(profile) + (shares * np.log2(np.maximum(shares, 1e-12))).sum(axis=1)
    capitals = {letter.upper() for letter in letters}
    if capitals <= {*DNA, *RNA, "N"}:
        tints = [BASE_COLOURS.get(letter.upper(), INK) for letter in letters]
    elif capitals <= {*AMINO_ACIDS, *"BJOUXZ"}:
        tints = [RESIDUE_COLOURS.get(letter.upper(), INK) for letter in letters]
    else:
        tints = [colour(number) for number in range(len(letters))]
    for position, heights in enumerate(shares * bits[:, None]):
        order = np.argsort(heights, kind="stable")
        for n, head in zip(order, np.cumsum(heights[order]), strict=True):
            if heights[n] >= _SMALLEST_LETTER * most_bits(profile):
                yield position, letters[n], float(head - heights[n]), float(head), tints[n]


def _folded(letter: Any) -> Any:
    """One form for both letter cases, and for T and U."""
    return letter.upper().replace("U", "T") if isinstance(letter, str) else letter
