"""Split strings into words, events or characters, keeping where each token was written."""

import re
import unicodedata
from collections.abc import Callable
from functools import cache
from typing import Any

Span = tuple[int, int]
Splitter = str | Callable[[str], Any]

# Scripts written without spaces: in a word tokenizer each of their characters is a token.
UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
# Soft hyphens, joiners, marks of direction and the like. Format 1 knew fewer, and cut words there.
_INVISIBLE = "\u00ad\u061c\u180e\u200b-\u200f\u202a-\u202e\u2060-\u2064\u2066-\u2069\ufeff"
_FORMAT_1_INVISIBLE = "\u00ad\u200b\u200e\u200f\u2060\ufeff"
_UNSEEN = re.compile(f"[{_INVISIBLE}\u034f\ufe00-\ufe0f]")
_APOSTROPHES = "'\u2018\u2019\u02bc"
_PLAIN_FORMS = str.maketrans(
    dict.fromkeys(_APOSTROPHES, "'") | dict.fromkeys("\u201c\u201d\u201e", '"')
)


@cache
def _pattern(splitter: str, skips_invisible: bool) -> re.Pattern[str]:
    # ``\w`` leaves out combining marks, which would split decomposed accents from their letter.
    marks = "".join(c for c in map(chr, range(0x300, 0x10000)) if unicodedata.category(c)[0] == "M")
    joined = f"[{marks}\u1160-\u11ff\U0001f3fb-\U0001f3ff\U000e0020-\U000e007f]"
    invisible = _INVISIBLE if skips_invisible else _FORMAT_1_INVISIBLE
    # A zero-width joiner builds one emoji from several.
    zero_width_joined = "\u200d[^\\s\\w]" if skips_invisible else "\u200d\\S"
    character = (
        f"(?:[\U0001f1e6-\U0001f1ff]{{2}}|[^\\s{invisible}])(?:{joined}|{zero_width_joined})*"
    )
    letters = f"[^\\W{UNSPACED}]+(?:{joined}+[^\\W{UNSPACED}]*)*"
    link = f"[{_APOSTROPHES}]"
    if skips_invisible:
        link = f"(?:[{invisible}]*{link}[{invisible}]*|[{invisible}]+)"
    return re.compile(
        {
            "word": f"{letters}(?:{link}{letters})*|{character}",
            "space": f"[^\\s{invisible}](?:\\S*[^\\s{invisible}])?",
            "char": f"{character}|(?<=\\S)[^\\S\\r\\n]+(?=\\S)",
            "residue": f"(?!\\*\\s*\\Z){character}",
        }[splitter]
    )


def split(text: str, splitter: Splitter, skips_invisible: bool = False) -> list[Any]:
    """The tokens of ``text``, as written."""
    if not callable(splitter):
        if splitter in ("char", "residue") and text.isascii() and text.isalnum():
            return list(text)
        return _pattern(splitter, skips_invisible).findall(text)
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


def locate(text: str, splitter: Splitter, skips_invisible: bool = False) -> list[Span | None]:
    """Each token's character span; None where a callable's token is not in the string."""
    if not callable(splitter):
        return [found.span() for found in _pattern(splitter, skips_invisible).finditer(text)]
    spans: list[Span | None] = []
    position = 0
    for token in split(text, splitter):
        found = None
        if isinstance(token, str) and token:
            found = re.compile(re.escape(token), re.IGNORECASE).search(text, position)
        spans.append(found.span() if found else None)
        position = found.end() if found else position
    return spans


def visible(text: str) -> str:
    """``text`` without the characters that leave no mark on the page."""
    return text if text.isascii() else _UNSEEN.sub("", text)


def plain_form(token: str) -> str:
    """One spelling for composed and decomposed accents, curly quotes and odd spaces."""
    if token.isspace():
        return " "
    if token.isascii():
        return token
    return unicodedata.normalize("NFC", token).translate(_PLAIN_FORMS)
