"""Decide from the training strings whether they are prose, logs, residues or other characters."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from protoseq.sequences.sampling import sample_rows
from protoseq.sequences.tokens.spelling import has_unspaced_script, plain, visible
from protoseq.sequences.tokens.text import split

_RESIDUES = re.compile(r"[A-Za-z\r\n.-]*\*?\s*")
_INNER_SPACE = re.compile(r"\S[\r\n]*[^\S\r\n]\s*\S")
_MIN_SHARE_SPACED = 0.2

_CASES_TO_READ = 2_000
_PROSE = re.compile(
    '[,.;:!?"\u060c\u061f\u0964]$|^(?:the|and|was|is|of|to|my|this|very)$', re.IGNORECASE
)
# It starts at a root, a drive, a scheme or a method, unlike "and/or".
_PATH = re.compile(r"(?:[\w.~-]+:|[.~]*)[/\\]", re.ASCII)
_MAX_SHARE_PROSE = 0.02
_MIN_SHARE_COMPOUND = 0.25
_MAX_SHARE_SEEN_ONCE = 0.01


def choose_splitter(tokenizer: str, texts: Sequence[str]) -> str:
    """Resolve a tokenizer name to ``"word"``, ``"space"``, ``"char"`` or ``"residue"``.

    Residues are characters, with all white space and a final stop sign ``*`` skipped.
    """
    texts = list(map(visible, texts))
    if tokenizer == "auto":
        n_spaced = sum(_INNER_SPACE.search(text) is not None for text in texts)
        tokenizer = "char"
        if n_spaced > _MIN_SHARE_SPACED * sum(map(bool, texts)):
            tokenizer = "space" if _has_event_names(texts) else "word"
    if tokenizer == "char" and all(_RESIDUES.fullmatch(text) for text in texts):
        # A star that only some classes end with would be lost, so short symbol strings keep it.
        is_long = sum(map(len, texts)) >= 10 * len(texts)
        if is_long or not any("*" in text for text in texts):
            return "residue"
    return tokenizer


def _has_event_names(texts: Sequence[str]) -> bool:
    """Whether the texts are logs with names, such as ``disk.open``, that words would cut up.

    A log has no sentence marks. Such names are common in it, or all its names keep recurring.
    """
    rows = sample_rows(np.arange(len(texts)), _CASES_TO_READ)
    counts = Counter(chunk for row in rows for chunk in texts[row].split())
    total = counts.total()
    if sum(n for chunk, n in counts.items() if _is_prose(chunk)) > _MAX_SHARE_PROSE * total:
        return False
    n_compound = sum(n for chunk, n in counts.items() if len(split(chunk, "word")) > 1)
    is_closed = sum(n == 1 for n in counts.values()) <= _MAX_SHARE_SEEN_ONCE * total
    return n_compound > (0 if is_closed else _MIN_SHARE_COMPOUND * total)


def _is_prose(chunk: str) -> bool:
    is_like_prose = has_unspaced_script(chunk) or _PROSE.search(plain(chunk))
    return bool(is_like_prose) and not _PATH.match(chunk)
