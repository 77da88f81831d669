"""Cut a text into clauses. A clause that is cut again on its own stays whole."""

import unicodedata
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple, cast

import numpy as np

from protoseq.sequences.tokens.cases import TokenCases

Span = tuple[int, int]

# The strength of a cut between two tokens.
_INSIDE, _SPACE, _PAUSE, _STOP = range(4)
_STOPS = frozenset(".!?\u2026\u061f\u06d4\u0964\u0965\u17d4\u3002\uff01\uff1f")
_PAUSES = frozenset(",;:-)\u2013\u2014\u060c\u061b\u3001\uff0c\uff1a\uff1b")
_CLOSERS = "\"')]\u2019\u201d\u00bb"
_LEAST_TOKENS = 2
# A pause is used only if the shorter side has this share of the longest clause.
_LEAST_SHARE = 0.15


class Clauses(NamedTuple):
    """The windows of some cases, with an entry for each, in the order of the cases."""

    owners: np.ndarray  # positions among those cases
    starts: np.ndarray
    stops: np.ndarray
    texts: list[str]


def clauses_of(cases: TokenCases, rows: np.ndarray, longest: int, whole_up_to: int) -> Clauses:
    """A text of at most ``whole_up_to`` clauses is also a window as it stands."""
    places, texts = [], []
    for owner, row in enumerate(rows.tolist()):
        text, spans = _as_written(cases, row)
        own = cut_clauses(text, spans, longest)
        if 1 < len(own) <= whole_up_to:
            own.append((0, len(spans)))
        places += [(owner, *span) for span in own]
        texts += [text[spans[start][0] : spans[stop - 1][1]] for start, stop in own]
    owners, starts, stops = np.array(places, np.int64).reshape(-1, 3).T
    return Clauses(owners, starts, stops, texts)


def cut_clauses(text: str, spans: Sequence[Span], longest: int) -> list[Span]:
    """Each clause's start and stop in tokens, given each token's characters.

    A text is cut at the end of every sentence. A sentence of more than ``longest`` tokens is cut
    at the comma or dash nearest its middle, or else at the space nearest it, until it fits.
    """
    strengths = [_INSIDE, *(_strength(text, spans, at) for at in range(1, len(spans)))]
    clauses, start = [], 0
    for at in range(len(spans) - _LEAST_TOKENS + 1):
        if strengths[at] == _STOP and at - start >= _LEAST_TOKENS:
            clauses += _halved(start, at, strengths, longest)
            start = at
    return clauses + _halved(start, len(spans), strengths, longest) if spans else []


def _as_written(cases: TokenCases, row: int) -> tuple[str, Sequence[Span]]:
    """A text and its tokens' characters. Tokens that stand in no text are joined by spaces."""
    text, spans = cases.text(row), cases.char_spans(row)
    if text is not None and spans is not None and None not in spans:
        return text, cast(Sequence[Span], spans)
    tokens = list(map(str, cases.values(row)))
    stops = accumulate(len(token) + 1 for token in tokens)
    spans = tuple((stop - 1 - len(own), stop - 1) for own, stop in zip(tokens, stops, strict=True))
    return " ".join(tokens), cast(Sequence[Span], spans)


def _halved(start: int, stop: int, strengths: list[int], longest: int) -> list[Span]:
    if stop - start <= longest:
        return [(start, stop)]
    margin = max(round(_LEAST_SHARE * longest), 1)
    cut = max(
        range(start + margin, stop - margin + 1),
        key=lambda at: (strengths[at], -abs(2 * at - start - stop)),
    )
    return _halved(start, cut, strengths, longest) + _halved(cut, stop, strengths, longest)


def _strength(text: str, spans: Sequence[Span], at: int) -> int:
    """Of a cut before token ``at``. It reads no more than two tokens back."""
    gap, following = text[spans[at - 1][1] : spans[at][0]], text[spans[at][0] : spans[at][1]]
    before = text[spans[max(at - 2, 0)][0] : spans[at - 1][1]].rstrip(_CLOSERS)
    mark = before[-1:]
    if following[:1] in _STOPS | _PAUSES or (not gap and mark.isascii()):
        return _INSIDE
    if "\n" in gap or (mark in _STOPS and not _is_initial(before)):
        return _STOP
    if mark in _PAUSES:
        return _PAUSE
    return _SPACE if gap or unicodedata.category(mark or " ")[0] != "P" else _INSIDE


def _is_initial(before: str) -> bool:
    """Whether a full stop ends an initial or a title, as in "U.S." and "Dr."."""
    word = before[:-1].rpartition(" ")[2].rpartition(".")[2]
    is_short = len(word) == 1 or (len(word) == 2 and word.istitle())
    return before[-1] == "." and word.isalpha() and is_short
