"""What a word and a character are, and which spellings are the same, by Unicode's own tables."""

import unicodedata
from collections.abc import Iterable
from functools import cache

import regex

# Soft hyphens, joiners, marks of direction and the like. Tags spell out flags, and so are seen.
_INVISIBLE = r"[\p{Default_Ignorable_Code_Point}--\p{Block=Tags}]"
# What ``str.split`` splits at.
_SPACE = r"[\s\x1c-\x1f]"
# Unicode's word rules (UAX 29) give none of these classes to scripts written without spaces.
_LETTER = (
    r"[[\p{WB=ALetter}\p{WB=Hebrew_Letter}\p{WB=Numeric}\p{Connector_Punctuation}]"
    f"--{_INVISIBLE}]"
)
_MARK = r"\p{WB=Extend}"
_APOSTROPHES = "'\u2018\u2019\u02bc\u00b4\uff07"
_PLAIN_QUOTES = str.maketrans(
    dict.fromkeys(_APOSTROPHES, "'") | dict.fromkeys("\u201c\u201d\u201e", '"')
)
# A cluster that begins with a prefix, such as the Arabic number sign, would take in a space.
_GRAPHEME = rf"(?:\p{{GCB=Prepend}}+(?={_SPACE})|\X{_MARK}*)"

_UNSEEN = regex.compile(_INVISIBLE, regex.V1)
_ODD = regex.compile(rf"[{_INVISIBLE}{_SPACE}{''.join(map(chr, _PLAIN_QUOTES))}]", regex.V1)
_JOINING = regex.compile(
    rf"[[^\p{{GCB=Other}}\p{{GCB=LV}}\p{{GCB=LVT}}\p{{ASCII}}]{_MARK}{_INVISIBLE}]", regex.V1
)
_ON_THE_LINE = regex.compile(r"[^\p{dt=Super}\p{dt=Sub}]+")
_DOTTED_I = regex.compile("i\u0307+")
_SURROGATE = regex.compile(r"\p{Surrogate}")
_UNSPACED = regex.compile(rf"[\p{{L}}--{_LETTER}]", regex.V1)


@cache
def pattern(splitter: str) -> regex.Pattern[str]:
    blank = f"[{_SPACE}{_INVISIBLE}]"
    character = f"(?!{blank}){_GRAPHEME}"
    link = f"{_INVISIBLE}*+[{_APOSTROPHES}]?{_INVISIBLE}*+"
    # The 2 of CO₂ belongs to its word.
    goes_on = rf"{_MARK}|(?<=\p{{L}})\p{{Other_Number}}|{link}{_LETTER}"
    patterns = {
        "word": f"{_LETTER}++(?:(?=[^ ])(?:{goes_on}){_LETTER}*+)*+|{character}",
        "space": f"[^{blank}][^{_SPACE}]*",
        "char": rf"{character}|(?<=[^{_SPACE}])[{_SPACE}--[\r\n]]+(?=[^{_SPACE}])",
        "residue": rf"(?!\*{_SPACE}*\Z){character}",
    }
    return regex.compile(patterns[splitter], regex.V1)


def are_letters(tokens: Iterable[object]) -> bool:
    return all(isinstance(token, str) and len(token) == 1 for token in tokens)


def has_only_simple_characters(text: str) -> bool:
    """Whether each code point is a character by itself, and none is invisible."""
    return _JOINING.search(text) is None


def has_unspaced_script(text: str) -> bool:
    """Whether ``text`` has a letter of Chinese, Japanese, Thai, Khmer, Burmese or the like."""
    return not text.isascii() and _UNSPACED.search(text) is not None


def visible(text: str) -> str:
    """``text`` without the characters that leave no mark on the page."""
    return text if text.isascii() else _UNSEEN.sub("", text)


def encodable(text: str) -> str:
    """``text`` with U+FFFD for each surrogate, such as half an emoji, which no file can hold."""
    return text if text.isascii() or text.isprintable() else _SURROGATE.sub("\ufffd", text)


def tidy(token: str) -> str:
    """One spelling for what looks the same: accents composed or not, quotes and spaces."""
    if token.isspace():
        return " "
    if token.isascii():
        return token
    return unicodedata.normalize("NFC", visible(token) or token).translate(_PLAIN_QUOTES)


def plain(token: str) -> str:
    """One spelling also for full-width, bold, circled and ligated forms (NFKC).

    Raised and lowered characters stay as they are: x² is not x2, nor is ʰ an h in phonetics.
    """
    if not _ODD.search(token) and unicodedata.is_normalized("NFKC", token):
        return token
    return _ON_THE_LINE.sub(lambda found: _compatible(found[0]), tidy(token))


def lower(token: str) -> str:
    """Lower case, in which the Turkish İ is a plain i and not one with a second dot."""
    token = token.lower()
    return _DOTTED_I.sub("i", token) if "\u0307" in token else token


def fold(token: str) -> str:
    """The form that all the letter cases of ``token`` share.

    I is the capital of i, but in Turkish that of the dotless i. So those two are one.
    """
    return unicodedata.normalize("NFC", lower(token.replace("\u0131", "i")).casefold())


def _compatible(text: str) -> str:
    return unicodedata.normalize("NFKC", text).translate(_PLAIN_QUOTES)
