"""Recognise DNA and RNA among training strings, and what their letter case means."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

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


def marks_of_bases(texts: Sequence[str]) -> tuple[str, ...]:
    """Lower-case letters that stand singly among capitals, as ``m`` does for a methylated C."""
    sample = _nucleotides(texts)
    return tuple(
        letter
        for letter, count in sorted(Counter(_AMONG_CAPITALS.findall(sample)).items())
        if count >= max(_MIN_MARKS, _MIN_SHARE_AMONG_CAPITALS * sample.count(letter))
    )


def may_read_u_as_t(texts: Sequence[str]) -> bool:
    """Whether these are DNA or RNA. A U beside a T is a base of its own."""
    lines = _nucleotides(texts).upper().splitlines()
    return bool(lines) and not any("T" in line and "U" in line for line in lines)


def _nucleotides(texts: Sequence[str]) -> str:
    """A sample of the texts with one on each line, or nothing unless they are DNA or RNA."""
    rows = sample_rows(np.arange(len(texts)), _CASES_TO_READ)
    sample = "\n".join("".join(texts[row].split()) for row in rows)
    capitals = sample.upper().replace("U", "T")
    counts = np.bincount(np.frombuffer(capitals.encode("ascii", "replace"), np.uint8), None, 128)
    # Gaps and line ends say nothing about the alphabet.
    n_letters = len(capitals) - counts[list(b"-.\n")].sum()
    is_nucleic = counts[list(b"ACGTN")].sum() >= _MIN_SHARE_OF_BASES * n_letters
    return sample if is_nucleic and counts[list(b"ACGT")].all() else ""
