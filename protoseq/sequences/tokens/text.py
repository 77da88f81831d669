"""Split strings into words, events or characters, keeping where each token was written."""

import re
from collections.abc import Callable
from typing import Any

from protoseq.sequences.tokens import legacy, spelling

Span = tuple[int, int]
Splitter = str | Callable[[str], Any]

# The rules by which a model reads text: those of 0.1, those of 0.2, or Unicode's.
RULES_1, RULES_2, UNICODE_RULES = 1, 2, 3
# What all the rules come to on ASCII text, and much quicker to match.
_ASCII_PATTERNS = {
    "word": re.compile(r"\w+(?:'\w+)*|\S"),
    "space": re.compile(r"\S+"),
    "char": re.compile(r"\S|(?<=\S)[^\S\r\n]+(?=\S)"),
    "residue": re.compile(r"(?!\*\s*\Z)\S"),
}
SPLITTERS = tuple(_ASCII_PATTERNS)


def split(text: str, splitter: Splitter, rules: int = UNICODE_RULES) -> list[Any]:
    """The tokens of ``text``, as written."""
    if not callable(splitter):
        if splitter in ("char", "residue") and text.isascii() and text.isalnum():
            return list(text)
        return _pattern(text, splitter, rules).findall(text)
    tokens = splitter(text)
    if isinstance(tokens, str) or not hasattr(tokens, "__iter__"):
        raise ValueError(
            f"The tokenizer returned a {type(tokens).__name__} for {text[:40]!r}. "
            "It must return a list of tokens."
        )
    tokens = [token.item() if hasattr(token, "item") else token for token in tokens]
    if odd := [token for token in tokens if not isinstance(token, str | int)]:
        raise ValueError(f"The tokenizer returned {odd[0]!r:.40}. Tokens are strings or integers.")
    return tokens


def locate(text: str, splitter: Splitter, rules: int = UNICODE_RULES) -> list[Span | None]:
    """Each token's character span; None where a callable's token is not in the string."""
    if not callable(splitter):
        return [found.span() for found in _pattern(text, splitter, rules).finditer(text)]
    spans: list[Span | None] = []
    position = 0
    for token in split(text, splitter):
        found = None
        if isinstance(token, str) and token:
            found = re.compile(re.escape(token), re.IGNORECASE).search(text, position)
        spans.append(found.span() if found else None)
        position = found.end() if found else position
    return spans


def _pattern(text: str, splitter: str, rules: int) -> Any:
    if text.isascii():
        return _ASCII_PATTERNS[splitter]
    if rules == UNICODE_RULES:
        is_simple = splitter == "char" and spelling.has_only_simple_characters(text)
        return _ASCII_PATTERNS[splitter] if is_simple else spelling.pattern(splitter)
    return legacy.pattern(splitter, skips_invisible=rules == RULES_2)
