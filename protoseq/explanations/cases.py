"""One input case as the user gave it, and excerpts of it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from protoseq.explanations.records import Record, plain
from protoseq.sequences.reader import Cases
from protoseq.sequences.series.cases import SeriesCases
from protoseq.sequences.tokens.text import Span


@dataclass(frozen=True, eq=False)
class Case(Record):
    """An input case in the user's own units or tokens.

    Attributes
    ----------
    values : ndarray of shape (n_channels, n_steps), or tuple of tokens
    text : str or None
        The string as written.
    char_spans : tuple or None
        Each token's ``(start, stop)`` in ``text``, or None for a token that is not found there.
    channel_names : tuple of str or None
    """

    values: Any
    text: str | None = None
    char_spans: tuple[Span | None, ...] | None = None
    channel_names: tuple[str, ...] | None = None


def case_at(cases: Cases, row: int) -> Case:
    if isinstance(cases, SeriesCases):
        return Case(cases.values(row), channel_names=cases.channel_names)
    return Case(cases.values(row), cases.text(row), cases.char_spans(row))


def written(case: Case, start: int, stop: int) -> dict[str, Any]:
    """The ``text``, ``char_start`` and ``char_stop`` of some steps."""
    if case.text is not None and case.char_spans is not None:
        spans = case.char_spans[start:stop] or ((0, 0),)
        first, last = spans[0], spans[-1]
        if first is not None and last is not None:
            text = case.text[first[0] : last[1]]
            return {"text": text, "char_start": first[0], "char_stop": last[1]}
    return {"text": None, "char_start": None, "char_stop": None}


def excerpt(cases: Cases, row: int, start: int, stop: int) -> dict[str, Any]:
    """The plain fields that say what a segment holds and where it comes from."""
    case = case_at(cases, row)
    is_series = isinstance(case.values, np.ndarray)
    return {
        "values": case.values[:, start:stop].copy() if is_series else case.values[start:stop],
        "sample_index": int(row),
        "sample_id": None if cases.ids is None else _plain_id(cases.ids[row]),
        "start": int(start),
        "stop": int(stop),
        **written(case, start, stop),
    }


def snapshot(cases: Cases) -> Cases:
    """Cases that stay as they are if the user later changes their arrays."""
    if not isinstance(cases, SeriesCases):
        return cases
    if isinstance(cases.source, np.ndarray):
        return replace(cases, source=np.array(cases.source))
    return replace(cases, source=[case.copy() for case in cases.source])


def _plain_id(label: Any) -> Any:
    return tuple(map(plain, label)) if isinstance(label, tuple) else plain(label)
