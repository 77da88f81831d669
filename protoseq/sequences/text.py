"""Split strings into words or characters, keeping where each token was written."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

Span = tuple[int, int]

# Scripts written without spaces: in a word tokenizer each of their characters is a token.
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
_INVISIBLE = "\u00ad\u200b\u200e\u200f\u2060\ufeff"
_APOSTROPHES = "'\u2018\u2019\u02bc"
_PLAIN_FORMS = str.maketrans(
    dict.fromkeys(_APOSTROPHES, "'") | dict.fromkeys("\u201c\u201d\u201e", '"')
)
_RESIDUES = re.compile(r"[A-Za-z\r\n.-]*\*?\s*")
_INNER_SPACE = re.compile(r"\S[\r\n]*[^\S\r\n]\s*\S")
_MIN_SHARE_SPACED = 0.2


@cache
def _pattern(splitter: str) -> re.Pattern[str]:
    # ``\w`` leaves out combining marks, which would split decomposed accents from their letter.
    marks = "".join(c for c in map(chr, range(0x300, 0x10000)) if unicodedata.category(c)[0] == "M")
    joined = f"[{marks}\u1160-\u11ff\U0001f3fb-\U0001f3ff\U000e0020-\U000e007f]"
    character = f"(?:[\U0001f1e6-\U0001f1ff]{{2}}|[^\\s{_INVISIBLE}])(?:{joined}|\u200d\\S)*"
    letters = f"[^\\W{_UNSPACED}]+(?:{joined}+[^\\W{_UNSPACED}]*)*"
    return re.compile(
        {
            "word": f"{letters}(?:[{_APOSTROPHES}]{letters})*|{character}",
            "char": f"{character}|(?<=\\S)[^\\S\\r\\n]+(?=\\S)",
            "residue": f"(?!\\*\\s*\\Z){character}",
        }[splitter]
    )


def choose_splitter(tokenizer: str, texts: Sequence[str]) -> str:
    """Resolve a tokenizer name to ``"word"``, ``"char"`` or ``"residue"``.

    Residues are characters, with all white space and a final stop sign ``*`` skipped.
    """
    if tokenizer == "auto":
        n_spaced = sum(_INNER_SPACE.search(text) is not None for text in texts)
        is_prose = n_spaced > _MIN_SHARE_SPACED * sum(map(bool, texts))
        tokenizer = "word" if is_prose else "char"
    if tokenizer == "char" and all(_RESIDUES.fullmatch(text) for text in texts):
        # A star that only some classes end with would be lost, so short symbol strings keep it.
        is_long = sum(map(len, texts)) >= 10 * len(texts)
        if is_long or not any("*" in text for text in texts):
            return "residue"
    return tokenizer


def split(text: str, splitter: str | Callable[[str], Any]) -> list[Any]:
    """The tokens of ``text``, as written."""
    if not callable(splitter):
        if splitter != "word" and text.isascii() and text.isalnum():
            return list(text)
        return _pattern(splitter).findall(text)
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


def locate(text: str, splitter: str | Callable[[str], Any]) -> list[Span | None]:
    """Each token's character span; None where a callable's token is not in the string."""
    if not callable(splitter):
        return [found.span() for found in _pattern(splitter).finditer(text)]
    spans: list[Span | None] = []
    position = 0
    for token in split(text, splitter):
        found = None
        if isinstance(token, str) and token:
            found = re.compile(re.escape(token), re.IGNORECASE).search(text, position)
        spans.append(found.span() if found else None)
        position = found.end() if found else position
    return spans


def plain_form(token: str) -> str:
    """One spelling for composed and decomposed accents, curly quotes and odd spaces."""
    if token.isspace():
        return " "
    if token.isascii():
        return token
    return unicodedata.normalize("NFC", token).translate(_PLAIN_FORMS)
