"""Tell strings, lists of tokens and numbers apart, also where one is held as another."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from protoseq.sequences.containers.cells import GAPS, SPREADSHEET_ERRORS, refuse_text_in_cases
from protoseq.sequences.containers.unwrapping import Unwrapped, is_missing

STRINGS, TOKEN_LISTS, NUMBERS = "a string", "a list of tokens", "a list of numbers"
_FRACTION = re.compile(r"\s*[+-]?\d*\.\d+(?:[eE][+-]?\d+)?\s*")
_MIN_MEASUREMENTS = 20


def kind_of_cases(X: Unwrapped) -> str:
    if not len(X.cases):
        raise ValueError("X has no cases. Pass at least one.")
    if isinstance(X.cases, np.ndarray):
        return NUMBERS
    if set(map(type, X.cases)) == {str}:
        return STRINGS
    first_of_kind: dict[str | None, int] = {}
    for position, case in enumerate(X.cases):
        first_of_kind.setdefault(_kind_of_case(case, position), position)
    empty = first_of_kind.pop(None, None)
    if empty is not None and STRINGS in first_of_kind:
        first_of_kind[TOKEN_LISTS] = empty
    if len(first_of_kind) > 1:
        if STRINGS not in first_of_kind:
            refuse_text_in_cases(X.cases, SPREADSHEET_ERRORS.__contains__)
        (kind, position), (other, other_position) = list(first_of_kind.items())[:2]
        raise ValueError(
            f"X mixes kinds of input: case {position} is {kind} and case {other_position} is "
            f"{other}. Make every case the same kind."
        )
    return next(iter(first_of_kind), None) or NUMBERS


def looks_measured(cases: Sequence[Any]) -> bool:
    """Whether lists of strings hold mostly fractions, too varied to be codes such as 250.01."""
    cells = [cell for case in cases for cell in _cells(case).flat if isinstance(cell, str)]
    fractions = set(filter(_FRACTION.fullmatch, cells))
    return len(fractions) > max(_MIN_MEASUREMENTS, len(cells) / 2)


def numbers_from_text(X: Unwrapped) -> Unwrapped | None:
    """Lists of strings as series, or None unless each string is a number or a gap."""
    if kind_of_cases(X) != TOKEN_LISTS:
        return None
    cases = []
    for case in X.cases:
        cells = _cells(case)
        is_gap = pd.isna(cells) | np.isin(np.char.lower(np.char.strip(cells.astype(str))), GAPS)
        try:
            cases.append(np.where(is_gap, np.nan, cells).astype(float))
        except (TypeError, ValueError):
            return None
    return replace(X, cases=cases)


def texts_from_lists(X: Unwrapped) -> Unwrapped | None:
    """Lists of one string each as those strings, or None unless some have several words."""
    if not all(len(case) == 1 and isinstance(next(iter(case)), str) for case in X.cases):
        return None
    texts = [str(next(iter(case))) for case in X.cases]
    return replace(X, cases=texts) if any(len(text.split()) > 1 for text in texts) else None


def _cells(case: Any) -> np.ndarray:
    return np.asarray(case, dtype=object)


def _kind_of_case(case: Any, position: int) -> str | None:
    """None for a list with nothing in it, which could be of either kind."""
    if isinstance(case, str):
        return STRINGS
    if is_missing(case):
        raise ValueError(
            f"Case {position} is missing (None or NaN). Remove it, or use '' for an empty text."
        )
    if np.isscalar(case):
        raise ValueError(
            f"Case {position} is the single number {case!s}, not a sequence. Reshape your data "
            "to (n_cases, n_steps); one series is X.reshape(1, -1). Among texts, use str()."
        )
    if isinstance(case, dict | set | frozenset) or not hasattr(case, "__len__"):
        raise ValueError(
            f"Case {position} is a {type(case).__name__}. Pass a string, a list or an array."
        )
    if isinstance(case, np.ndarray) and case.dtype.kind not in "OUST":
        return NUMBERS if case.size else None
    items = case.flat if isinstance(case, np.ndarray) else case
    first = next((item for item in items if not is_missing(item)), None)
    if first is None:
        return None
    return TOKEN_LISTS if isinstance(first, str | bytes | os.PathLike) else NUMBERS
