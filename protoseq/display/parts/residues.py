"""Letters of DNA, RNA and proteins: strands, alignments, logos and compositions."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from protoseq.display.parts.palette import BASE_COLOURS, INK, RESIDUE_COLOURS, colour

DNA, RNA, AMINO_ACIDS = "ACGT", "ACGU", "ACDEFGHIKLMNPQRSTVWY"
_BASES, _PARTNERS = "ACGTURYKMBDHV", "TGCAAYRMKVHDB"
# A letter under this share of a logo's height could not be seen.
_SMALLEST_LETTER = 0.015
_FAVOURED_BITS = 0.5
# A composition names the letters that it moves by this share of the most that it moves any.
_NOTABLE, _MOST_NAMED = 0.3, 6
# It takes a group's name if that group has this share of all that its letters gain.
_MOSTLY = 0.75
_BASE_GROUPS = {"GC-rich": "CG", "AT-rich": "AT", "purines": "AG", "pyrimidines": "CT"}
_AMINO_ACID_GROUPS = {
    "positively charged": "KRH",
    "negatively charged": "DE",
    "aromatic": "FWY",
    "hydrophobic": "AVILMFWC",
    "polar": "STNQ",
}


def is_letter(token: Any) -> bool:
    return isinstance(token, str) and len(token) == 1 and not token.isspace()


def facing(letters: Sequence[Any], strand: str | None, prototype: Any) -> tuple[Any, ...]:
    """A segment's letters in its prototype's direction: reverse complemented on strand "-"."""
    if strand != "-":
        return tuple(letters)
    known = prototype.values if prototype.profile is None else prototype.profile.columns
    seen = {str(letter).upper() for letter in (*letters, *known)}
    partners = _PARTNERS.replace("T", "U") if "U" in seen and "T" not in seen else _PARTNERS
    table = str.maketrans(_BASES + _BASES.lower(), partners + partners.lower())
    return tuple(letter.translate(table) for letter in reversed(letters))


def log_odds(letters: Sequence[Any], profile: Any) -> np.ndarray:
    """Each letter's bits under ``profile``, against even odds. A letter that it lacks gets 0."""
    names = list(profile.columns)
    columns = {_folded(name): column for column, name in enumerate(names)}
    columns |= {name: column for column, name in enumerate(names)}
    odds = np.log2(np.maximum(profile.to_numpy() * len(names), 1e-9))
    scores = np.zeros(len(letters))
    for position, letter in enumerate(letters[: len(odds)]):
        column = columns.get(letter, columns.get(_folded(letter)))
        scores[position] = 0 if column is None else odds[position, column]
    return scores


def marks(letters: Sequence[Any], prototype: Any) -> str:
    """At each position: ``|`` the same letter, ``+`` one that the profile favours, else a dot."""
    if is_composition(prototype):
        favoured = set(map(_folded, _notable(_excess(prototype))))
        return "".join("+" if _folded(letter) in favoured else "\u00b7" for letter in letters)
    profile = prototype.profile
    scores = np.zeros(len(letters)) if profile is None else log_odds(letters, profile)
    return "".join(
        "|" if _folded(letter) == _folded(own) else "+" if score > _FAVOURED_BITS else "\u00b7"
        for letter, own, score in zip(letters, prototype.values, scores, strict=False)
    ).ljust(len(letters), "\u00b7")


def has_logo(prototype: Any) -> bool:
    """Whether a prototype is a pattern of letters. Names of events are too wide for a logo."""
    profile = None if is_composition(prototype) else prototype.profile
    return profile is not None and all(map(is_letter, profile.columns))


def is_composition(segment: Any) -> bool:
    return getattr(segment, "kind", None) == "composition"


def is_baseline(prototype: Any) -> bool:
    """Whether it never matches, and only carries the baseline of a class without motifs."""
    return is_composition(prototype) and prototype.floor == 1


def composition_text(prototype: Any) -> str:
    """What a composition favours, as in "12 in any order, rich in K, R (positively charged)"."""
    if is_baseline(prototype):
        return "no motif: it carries the baseline"
    excess = _excess(prototype)
    rich, poor = _notable(excess)[:_MOST_NAMED], _notable(-excess)
    text = f"{len(prototype.profile)} in any order"
    if rich:
        text += f", rich in {_listed(rich)}{_group_name(excess)}"
    # Where it is poor in most letters, that only repeats what it is rich in.
    is_telling = 0 < len(poor) <= _MOST_NAMED and len(rich) + len(poor) < len(excess)
    return text + f", poor in {_listed(poor)}" * is_telling


def most_bits(profile: Any) -> float:
    """The height of a logo at a position that takes one letter only."""
    return float(np.log2(max(profile.shape[1], 2)))


def logo_letters(profile: Any) -> Iterator[tuple[int, str, float, float, str]]:
    """Each letter's position, itself, its foot and its head in bits, and its colour."""
    shares, letters = profile.to_numpy(), [str(letter) for letter in profile.columns]
    bits = most_bits(profile) + (shares * np.log2(np.maximum(shares, 1e-12))).sum(axis=1)
    capitals = {letter.upper() for letter in letters}
    if capitals <= {*DNA, *RNA, "N"}:
        tints = [BASE_COLOURS.get(letter.upper(), INK) for letter in letters]
    elif capitals <= {*AMINO_ACIDS, *"BJOUXZ"}:
        tints = [RESIDUE_COLOURS.get(letter.upper(), INK) for letter in letters]
    else:
        tints = [colour(number) for number in range(len(letters))]
    for position, heights in enumerate(shares * bits[:, None]):
        order = np.argsort(heights, kind="stable")
        for n, head in zip(order, np.cumsum(heights[order]), strict=True):
            if heights[n] >= _SMALLEST_LETTER * most_bits(profile):
                yield position, letters[n], float(head - heights[n]), float(head), tints[n]


def _excess(prototype: Any) -> Any:
    """Each letter's share in a composition, less its share in the background."""
    shares = prototype.profile.iloc[0]
    # The vector holds log odds against the background.
    background = shares / np.exp(prototype.vector[: len(shares)])
    return shares - background / background.sum()


def _notable(excess: Any) -> list[Any]:
    is_notable = excess > max(_NOTABLE * excess.max(), 1e-9)
    return excess[is_notable].sort_values(ascending=False).index.tolist()


def _listed(letters: list[Any]) -> str:
    return ", ".join(sorted(map(str, letters)))


def _group_name(excess: Any) -> str:
    letters, gains = "".join(map(str, excess.index)), excess.clip(lower=0)
    groups = {DNA: _BASE_GROUPS, RNA: _BASE_GROUPS, AMINO_ACIDS: _AMINO_ACID_GROUPS}
    for name, members in groups.get(letters, {}).items() if len(_notable(excess)) > 1 else ():
        if gains[[_folded(own) in members for own in gains.index]].sum() > _MOSTLY * gains.sum():
            return f" ({name.replace('AT', 'AU') if letters == RNA else name})"
    return ""


def _folded(letter: Any) -> Any:
    """One form for both letter cases, and for T and U."""
    return letter.upper().replace("U", "T") if isinstance(letter, str) else letter
