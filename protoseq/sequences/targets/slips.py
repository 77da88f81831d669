"""Notice labels that are slips: a second spelling of a class, a blank or a spreadsheet's error."""

from collections.abc import Callable
from typing import Any

import numpy as np

from protoseq.sequences.alerts import warn
from protoseq.sequences.containers.cells import SPREADSHEET_ERRORS
from protoseq.sequences.tokens.spelling import fold, plain, tidy, visible


def warn_of_odd_labels(classes: np.ndarray, place_of: Callable[[int], str]) -> None:
    """``place_of`` says where in ``y`` the class with a given number first stands."""
    first_with_key: dict[str, int] = {}
    for number, label in enumerate(classes.tolist()):
        if not isinstance(label, str):
            return
        if label.strip() in SPREADSHEET_ERRORS:
            warn(
                f"{place_of(number)} is {label!r}, a spreadsheet's error, and is read as a class. "
                "Mend that label, or remove its case."
            )
        elif (first := first_with_key.setdefault(_key(label), number)) != number:
            warn(
                f"The labels {_shown(classes[first], label)} ({place_of(first)}) and "
                f"{_shown(label, classes[first])} ({place_of(number)}) are read as two classes, "
                "but look like two spellings of one. If they are, spell them alike."
            )


def warn_of_respelled_labels(y: Any, classes: np.ndarray) -> None:
    """Warn of a true label that would be scored as a miss for its spelling alone."""
    if not isinstance(classes[0], str):
        return
    known = {_key(label): label for label in classes.tolist()}
    labels = np.asarray(y, dtype=object).ravel().tolist()
    for label in dict.fromkeys(label for label in labels if isinstance(label, str)):
        if label not in classes and (meant := known.get(_key(label))) is not None:
            warn(
                f"Entry {labels.index(label)} of y is {_shown(label, meant)}, but the model's "
                f"class is {_shown(meant, label)}, so it counts as a miss. Spell it as in fit."
            )


def _key(label: str) -> str:
    words = plain(visible(label)).split()
    key = " ".join(words)
    key = key.removesuffix(".0") if key.removesuffix(".0").lstrip("-").isdecimal() else key
    return fold(key.removesuffix(".") or key)


def _shown(label: str, other: str) -> str:
    """With escapes if the two would print the same."""
    return ascii(str(label)) if tidy(label) == tidy(other) else repr(str(label))
