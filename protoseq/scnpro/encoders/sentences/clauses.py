"""Cut a text into clauses. A clause that is cut again on its own stays whole."""

import unicodedata
from collections.abc import Sequence
from typing import Any

from protoseq.sequences.text import Span

# The strength of a cut between two tokens.
_INSIDE, _SPACE, _PAUSE, _STOP = range(4)
_STOPS = frozenset(".!?\u2026\u061f\u06d4\u0964\u0965\u17d4\u3002\uff01\uff1f")
_PAUSES = frozenset(",;:-)\u2013\u2014\u060c\u061b\u3001\uff0c\uff1a\uff1b")
_CLOSERS = "\"')]\u2019\u201d\u00bb"
_LEAST_TOKENS = 2
# A pause is used only if the shorter side has this share of the longest clause.
_LEAST_SHARE = 0.15


def cut_clauses(text: str, spans: Sequence[Span], longest: int) -> list[Span]:
    """The first and the last-but-one token of each clause, given each token's characters.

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


def as_written(tokens: Sequence[Any]) -> tuple[str, list[Span]]:
    """A text and its tokens' characters, for tokens that did not come from one."""
    spans, at = [], 0
    for token in map(str, tokens):
        spans.append((at, at + len(token)))
        at += len(token) + 1
    return " ".join(map(str, tokens)), spans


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
