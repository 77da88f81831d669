"""Find the cell of text that keeps numbers from being read, and say where it is."""

import re
from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from protoseq.sequences.alerts import warn

_CASES_TO_JUDGE = 50
_WITH_COMMA = re.compile(r"\s*[+-]?\d[\d.\s]*,[\d.,]+\s*")
GAPS = ("", "na", "n/a", "#n/a", "null", "none", "<na>")
# What Excel, LibreOffice and Google Sheets write for a formula that failed.
SPREADSHEET_ERRORS = frozenset(
    {"#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#N/A"}
    | {"#SPILL!", "#CALC!", "#ERROR!", "Err:502", "Err:522"}
)


def _is_no_number(cell: Any) -> bool:
    if not isinstance(cell, str):
        return False
    try:
        float(cell)
    except ValueError:
        return True
    return False


def _is_spreadsheet_error(cell: Any) -> bool:
    """Also in another language, as #WERT! is. Among texts, that could be a hashtag."""
    return cell in SPREADSHEET_ERRORS or re.fullmatch(r"#\S+[!?]", str(cell)) is not None


def _has_separators(cell: str) -> bool:
    return _WITH_COMMA.fullmatch(cell) is not None


def _not_a_number(
    place: str, cell: str, remedy: str = "Mend that cell, or make it NaN to mark a gap."
) -> ValueError:
    if _has_separators(cell):
        remedy = "Read the file with its separators: pd.read_csv(..., decimal=..., thousands=...)."
    kind = "a spreadsheet's error" if _is_spreadsheet_error(cell.strip()) else "text"
    return ValueError(f"{place} holds {str(cell)!r:.40}, which is {kind} and no number. {remedy}")


def refuse_text_in_cases(
    cases: Iterable[Any], is_odd: Callable[[str], bool] = _is_no_number, first: int = 0
) -> None:
    """Raise at the first odd string among the steps. ``first`` is the number of the first case."""
    for position, case in enumerate(cases, start=first):
        for at, cell in np.ndenumerate(np.array(case, dtype=object, ndmin=1)):
            if isinstance(cell, str) and is_odd(cell):
                channel = f" of channel {at[0]}" if len(at) > 1 and len(case) > 1 else ""
                raise _not_a_number(f"Step {at[-1]}{channel} of case {position}", cell)


def refuse_text_in_array(values: np.ndarray, name: str, remedy: str = "Mend that cell.") -> None:
    for at, cell in np.ndenumerate(values):
        if _is_no_number(cell):
            raise _not_a_number(f"{name}{list(at)}", cell, remedy)


def refuse_text_among_numbers(cases: Sequence[Any]) -> None:
    """For numbers that are all held as text: raise at the first that is no number and no gap."""
    if _are_mostly_numbers(cases):
        refuse_text_in_cases(cases, lambda c: _is_no_number(c) and c.strip().lower() not in GAPS)


def check_for_spreadsheet_errors(cases: Sequence[Any]) -> None:
    """For strings or lists of tokens. One failed formula turns a table of numbers into these."""
    cells = set(chain.from_iterable(cases)) if _are_mostly_numbers(cases) else ()
    if errors := set(filter(_is_spreadsheet_error, cells)):
        refuse_text_in_cases(cases, errors.__contains__)
    for position, case in enumerate(cases):
        if found := SPREADSHEET_ERRORS.intersection([case] if isinstance(case, str) else case):
            warn(
                f"Case {position} holds {min(found)!r}, a spreadsheet's error, which is read as "
                "text. Restore what stood there, or remove the case."
            )
            return


def _are_mostly_numbers(cases: Sequence[Any]) -> bool:
    lists = (case for case in cases[:_CASES_TO_JUDGE] if not isinstance(case, str))
    cells = [cell for case in lists for cell in np.array(case, dtype=object).flat]
    return sum(not _is_no_number(cell) for cell in cells) > len(cells) / 2


def refuse_text_in_column(column: pd.Series, of: str = "X") -> None:
    """Raise at the first text in a column of numbers, or at a spreadsheet's error in any."""
    if column.dtype.kind != "O":
        return
    cells = column.dropna()
    is_text = np.array(list(map(_is_no_number, cells)), bool)
    if 2 * is_text.sum() > len(cells):
        is_text &= [
            _is_spreadsheet_error(cell) or _has_separators(cell) for cell in map(str, cells)
        ]
    if is_text.any():
        row = int(is_text.argmax())
        place = f"Row {cells.index.tolist()[row]!r}, column {column.name!r} of {of}"
        raise _not_a_number(place, cells.iloc[row])
