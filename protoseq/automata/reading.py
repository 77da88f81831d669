"""Check the sequences that an automaton is given, and tell when it knows nothing of them."""

from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Mapping
from typing import Any

import numpy as np

from protoseq.sequences.alerts import warn

_NEARLY_ALL = 0.9
# In a live stream, a few new symbols in a row are news and not a mistake.
_FEW_SYMBOLS = 2


def as_sequences(sequences: Any) -> Any:
    """A matrix or a list with one sequence for each case. A frame holds one in each row."""
    if isinstance(sequences, str):
        raise ValueError("sequences is a single string. Pass a list of sequences.")
    if isinstance(sequences, Mapping):
        raise ValueError("sequences is a mapping, whose keys would be read. Pass its values.")
    if getattr(getattr(sequences, "index", None), "nlevels", 1) > 1:
        raise ValueError(
            "sequences is a long table, with a row for each step. Pass one list of symbols for "
            "each case, such as the estimator's encode(X)."
        )
    if hasattr(sequences, "columns"):
        return _rows_of(sequences.to_numpy())
    if isinstance(sequences, np.ndarray) and sequences.ndim == 2:
        return sequences
    return [_as_sequence(sequence, position) for position, sequence in enumerate(sequences)]


def warn_if_misread(symbols: Iterable[Hashable], alphabet: Collection[Hashable]) -> None:
    """Warn if unknown symbols are known ones in another form, or if nearly all are unknown."""
    counts = Counter(symbols)
    unknown = {symbol: count for symbol, count in counts.items() if symbol not in alphabet}
    share = sum(unknown.values()) / max(counts.total(), 1)
    # One unknown symbol may be padding, however much of the input it fills.
    is_nearly_all = share >= _NEARLY_ALL and 2 * len(unknown) > len(counts)
    for symbol in unknown:
        if any(form in alphabet for form in _other_types(symbol)):
            cause = f"{symbol!r} is in the alphabet only as another type. Convert the symbols"
            break
        if is_nearly_all and any(form in alphabet for form in str(symbol).lower().split()):
            cause = f"{symbol!r:.40} is not split or spelled as the alphabet is. Use encode(X)"
            break
    else:
        if not is_nearly_all or counts.total() <= _FEW_SYMBOLS:
            return
        cause = f"{next(iter(unknown))!r:.40} is one. Pass symbols of the alphabet"
    warn(f"{share:.0%} of the symbols are unknown to the automaton: {cause}.")


def _other_types(symbol: Any) -> list[Hashable]:
    if isinstance(symbol, bytes):
        return [symbol.decode(errors="replace")]
    if isinstance(symbol, str):
        return [int(symbol)] if symbol.removeprefix("-").isdecimal() and len(symbol) < 20 else []
    return [str(symbol).removesuffix(".0")]


def _rows_of(cells: np.ndarray) -> Any:
    if cells.dtype.kind in "iu":
        return cells
    if cells.shape[1] == 1 and all(hasattr(cell, "__len__") for cell in cells[:, 0]):
        return list(cells[:, 0])
    # A frame pads its shorter rows with missing values, which no alphabet holds.
    return [[cell for cell in row if _is_present(cell)] for row in cells.tolist()]


def _is_present(cell: Any) -> bool:
    if isinstance(cell, float | np.floating):
        return not np.isnan(cell)
    return isinstance(cell, str | bytes | int | np.integer)


def _as_sequence(sequence: Any, position: int) -> Any:
    if not isinstance(sequence, Iterable):
        raise ValueError(
            f"Sequence {position} is the single value {sequence!s:.40}. Pass a list of sequences, "
            "or give one sequence to run."
        )
    return sequence if hasattr(sequence, "__len__") else list(sequence)
