"""Colours from Okabe and Ito's (2008) set, which colour-blind readers can tell apart."""

INK = "#222222"
FAINT = "#999999"
AGAINST = "#D55E00"
_COLOURS = ("#0072B2", "#009E73", "#CC79A7", "#56B4E9", "#E69F00", "#000000")


def colour(number: int) -> str:
    return _COLOURS[number % len(_COLOURS)]


def line_colour(number: int, evidence: float) -> str:
    """The colour of an explanation's numbered match. Evidence against has one of its own."""
    return AGAINST if evidence < 0 else colour(number)
