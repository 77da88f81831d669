"""How models stored by 0.1 and 0.2 read text. Any change here changes their predictions."""

import re
import unicodedata
from functools import cache

_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003134f"
# 0.1 knew fewer invisible characters, and cut words at them.
_INVISIBLE = "\u00ad\u061c\u180e\u200b-\u200f\u202a-\u202e\u2060-\u2064\u2066-\u2069\ufeff"
_FORMAT_1_INVISIBLE = "\u00ad\u200b\u200e\u200f\u2060\ufeff"
_UNSEEN = re.compile(f"[{_INVISIBLE}\u034f\ufe00-\ufe0f]")
_APOSTROPHES = "'\u2018\u2019\u02bc"
_PLAIN_FORMS = str.maketrans(
    dict.fromkeys(_APOSTROPHES, "'") | dict.fromkeys("\u201c\u201d\u201e", '"')
)


@cache
def pattern(splitter: str, skips_invisible: bool) -> re.Pattern[str]:
    # ``\w`` leaves out combining marks, which would split decomposed accents from their letter.
    marks = "".join(c for c in map(chr, range(0x300, 0x10000)) if unicodedata.category(c)[0] == "M")
    joined = f"[{marks}\u1160-\u11ff\U0001f3fb-\U0001f3ff\U000e0020-\U000e007f]"
    invisible = _INVISIBLE if skips_invisible else _FORMAT_1_INVISIBLE
    # A zero-width joiner builds one emoji from several.
    zero_width_joined = "\u200d[^\\s\\w]" if skips_invisible else "\u200d\\S"
    character = (
        f"(?:[\U0001f1e6-\U0001f1ff]{{2}}|[^\\s{invisible}])(?:{joined}|{zero_width_joined})*"
    )
    letters = f"[^\\W{_UNSPACED}]+(?:{joined}+[^\\W{_UNSPACED}]*)*"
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


def plain(token: str, skips_invisible: bool) -> str:
    if skips_invisible and not token.isascii():
        token = _UNSEEN.sub("", token) or token
    if token.isspace():
        return " "
    if token.isascii():
        return token
    return unicodedata.normalize("NFC", token).translate(_PLAIN_FORMS)
