"""Letters of DNA, RNA and proteins: strands, and how well a profile accepts each letter."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

DNA, RNA, AMINO_ACIDS = "ACGT", "ACGU", "ACDEFGHIKLMNPQRSTVWY"
_BASES, _PARTNERS = "ACGTURYKMBDHV", "TGCAAYRMKVHDB"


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


def log_odds(letters: Sequence[Any], profile: pd.DataFrame) -> np.ndarray:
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


def _folded(letter: Any) -> Any:
    """One form for both letter cases, and for T and U."""
    return letter.upper().replace("U", "T") if isinstance(letter, str) else letter
