"""Prototypes as the text files that the MEME suite and Biopython read."""

import re
from typing import Any
from urllib.parse import quote

import numpy as np
import pandas as pd

from protoseq.display.parts.residues import AMINO_ACIDS, DNA, RNA, is_letter

_MEME_SYMBOL = re.compile(r"[A-Za-z0-9.*-]")
# For models stored by 0.2, which did not count their sites. Readers round each row to counts over
# this many, so it is large enough to leave the profile as it is.
_UNCOUNTED_SITES = 10_000


def meme_text(prototypes: Any) -> str:
    """MEME's minimal motif format, with an entry for each prototype."""
    if any(prototype.profile is None for prototype in prototypes):
        raise ValueError(
            "to_meme needs a profile for each prototype. Only encoder='residues' gives them, which "
            "is the default for DNA, RNA, proteins and other small alphabets."
        )
    tables = [prototype.profile for prototype in prototypes]
    # Records that 0.2 pickled have no background.
    tables.append(pd.DataFrame([prototypes.background or dict.fromkeys(tables[0].columns, 1)]))
    alphabet, declaration, (*profiles, (shares,)) = _in_one_alphabet(tables)
    shares = shares / shares.sum()
    blocks = ["MEME version 5", declaration]
    if alphabet in (DNA, RNA):
        blocks.append("strands: + -" if prototypes.both_strands else "strands: +")
    background = " ".join(f"{k} {share:.6f}" for k, share in zip(alphabet, shares, strict=True))
    blocks.append(f"Background letter frequencies\n{background}")
    for number, (prototype, profile) in enumerate(zip(prototypes, profiles, strict=True)):
        shape = f"alength= {len(alphabet)} w= {len(profile)}"
        if prototype.n_sites != 0:
            shape += f" nsites= {prototype.n_sites or _UNCOUNTED_SITES}"
        lines = [f"MOTIF prototype{number} {_word(prototype.label)}"]
        lines.append(f"letter-probability matrix: {shape}")
        lines += [" ".join(f"{share:.6f}" for share in row) for row in profile]
        blocks.append("\n".join(lines))
    return "\n\n".join(blocks) + "\n"


def fasta_text(prototypes: Any) -> str:
    records = []
    for number, prototype in enumerate(prototypes):
        if isinstance(prototype.values, np.ndarray) or not all(map(is_letter, prototype.values)):
            raise ValueError(
                f"to_fasta needs prototypes of single letters, and prototype {number} is not one. "
                "Use to_frame() for series and words."
            )
        place = f"case={prototype.sample_index} start={prototype.start} stop={prototype.stop}"
        header = f">prototype{number} label={_word(prototype.label)} {place}"
        records.append(f"{header}\n{''.join(prototype.values)}\n")
    return "".join(records)


def _in_one_alphabet(profiles: list[pd.DataFrame]) -> tuple[str, str, list[np.ndarray]]:
    """The alphabet, MEME's declaration of it, and each profile with its columns in that order."""
    letters = sorted({str(own) for profile in profiles for own in profile.columns}, key=_meme_order)
    if strange := [letter for letter in letters if not _MEME_SYMBOL.fullmatch(letter)]:
        raise ValueError(
            f"MEME's symbols are single letters and digits, and {strange[0]!r} is not one. "
            "Read each prototype's profile instead."
        )
    capitals = {letter.upper() for letter in letters}
    # Bases with a mark such as m are all amino acids too, but too few of them to be a protein.
    known = [
        own
        for own in (DNA, RNA, AMINO_ACIDS)
        if capitals <= set(own) and 2 * len(capitals) >= len(own)
    ]
    if known and len(capitals) == len(letters):
        alphabet, declaration = known[0], f"ALPHABET= {known[0]}"
        profiles = [profile.rename(columns=str.upper) for profile in profiles]
    else:
        alphabet = "".join(letters)
        declaration = "\n".join(['ALPHABET "custom"', *letters, "END ALPHABET"])
    ordered = (p.rename(columns=str).reindex(columns=list(alphabet)) for p in profiles)
    return alphabet, declaration, [profile.fillna(0).to_numpy() for profile in ordered]


def _meme_order(symbol: str) -> tuple[bool, bool, str]:
    """However an alphabet is declared, MEME reads columns as letters, digits and then signs."""
    return not symbol.isalpha(), not symbol.isdigit(), symbol


def _word(label: Any) -> str:
    """A label as one word. Both formats split their headings at white space."""
    return quote(str(label), safe=":+,()") or "''"
