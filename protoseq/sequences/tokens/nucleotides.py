"""Recognise DNA and RNA among training strings, and what their letter case means."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from protoseq.sequences.alerts import warn
from protoseq.sequences.sampling import sample_rows

_CASES_TO_READ = 2_000
_MIN_SHARE_OF_BASES = 0.9
_CHANGE_OF_CASE = re.compile("[a-z](?=[A-Z])|[A-Z](?=[a-z])")
_MIN_STRETCH = 5
# n and x stand for no base, so they cannot be modified ones.
_AMONG_CAPITALS = re.compile("(?<=[A-Z])(?![nx])[a-z](?=[A-Z])")
# Fewer would be slips. The share is low because a mark may also stand in a masked stretch.
_MIN_MARKS, _MIN_SHARE_AMONG_CAPITALS = 5, 0.25


def is_soft_masked(texts: Sequence[str]) -> bool:
    """Whether these are nucleotides whose case changes by the stretch, as over a genome's repeats.

    In a language of symbols such as ``a`` and ``A``, it changes letter by letter.
    """
    sample = _nucleotides(texts)
    return bool(sample) and len(_CHANGE_OF_CASE.findall(sample)) * _MIN_STRETCH <= len(sample)


def marks_of_bases(texts: Sequence[str], is_folded: bool) -> tuple[str, ...]:
    """Lower-case letters that stand singly among capitals, as ``m`` does for a methylated C.

    A base in lower case may as well flag a variant, so it is a mark only where case is kept.
    """
    sample = _nucleotides(texts)
    singles = [
        letter
        for letter, count in sorted(Counter(_AMONG_CAPITALS.findall(sample)).items())
        if count >= max(_MIN_MARKS, _MIN_SHARE_AMONG_CAPITALS * sample.count(letter))
    ]
    bases = [letter for letter in singles if is_folded and letter in "acgtu"]
    if bases:
        warn(
            f"X has single lower-case letters {bases} among its capitals, which are read as plain "
            "bases. Set lowercase=False if they mark modified ones, and else lowercase=True."
        )
    return tuple(letter for letter in singles if letter not in bases)


def may_read_u_as_t(cases: Sequence[Sequence[str]]) -> bool:
    """Whether these are DNA or RNA. A U beside a T is a base of its own."""
    sample = _nucleotides(cases).upper()
    if not sample or any("T" in line and "U" in line for line in sample.splitlines()):
        return False
    if "T" in sample and "U" in sample:
        warn(
            "X holds both DNA and RNA, and U is read as T. Spell them alike, or write another "
            "letter for one of the two if the model should tell them apart."
        )
    return True


def _nucleotides(texts: Sequence[Sequence[str]]) -> str:
    """A sample of the texts with one on each line, or nothing unless they are DNA or RNA."""
    rows = sample_rows(np.arange(len(texts)), _CASES_TO_READ)
    sample = "\n".join("".join("".join(texts[row]).split()) for row in rows)
    capitals = sample.upper().replace("U", "T")
    counts = np.bincount(np.frombuffer(capitals.encode("ascii", "replace"), np.uint8), None, 128)
    # Gaps and line ends say nothing about the alphabet.
    n_letters = len(capitals) - counts[list(b"-.\n")].sum()
    is_nucleic = counts[list(b"ACGTN")].sum() >= _MIN_SHARE_OF_BASES * n_letters
    return sample if is_nucleic and counts[list(b"ACGT")].all() else ""
