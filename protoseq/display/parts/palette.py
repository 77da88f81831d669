"""Colours from Okabe and Ito's (2008) set, which colour-blind readers can tell apart."""

INK = "#222222"
FAINT = "#999999"
AGAINST = "#D55E00"
_COLOURS = ("#0072B2", "#009E73", "#CC79A7", "#56B4E9", "#E69F00", "#000000")

# For an aligned letter: the prototype's own, one that its profile favours, and a mismatch.
MARK_COLOURS = {"|": _COLOURS[0], "+": _COLOURS[1], "\u00b7": AGAINST}
BASE_COLOURS = {"A": _COLOURS[1], "C": _COLOURS[0], "G": _COLOURS[4], "T": AGAINST, "U": AGAINST}
# Polar, amide, basic and acidic. The hydrophobic ones are left in ink.
_CHEMISTRY = {"GSTYC": _COLOURS[1], "QN": _COLOURS[2], "KRH": _COLOURS[0], "DE": AGAINST}
RESIDUE_COLOURS = {letter: tint for group, tint in _CHEMISTRY.items() for letter in group}


def colour(number: int) -> str:
    return _COLOURS[number % len(_COLOURS)]


def line_colour(number: int, evidence: float) -> str:
    """The colour of an explanation's numbered match. Evidence against has one of its own."""
    return AGAINST if evidence < 0 else colour(number)
