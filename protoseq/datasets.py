"""Generated data whose right answers are known."""

from collections.abc import Callable
from typing import Any

import numpy as np

from protoseq.automata.automaton import Automaton
from protoseq.estimator.parameters import (
    NON_NEGATIVE,
    Rule,
    check_parameters,
    is_number,
    private_generator,
    whole,
)

__all__ = ["make_planted_series", "make_planted_tokens", "make_tomita", "tomita_automaton"]

# For each language: the next states on "0" and "1", and the accepting states. 0 is the start.
_TOMITA = {
    1: ([[1, 0], [1, 1]], [0]),
    2: ([[2, 1], [0, 2], [2, 2]], [0]),
    3: ([[0, 1], [2, 0], [3, 4], [2, 1], [4, 4]], [0, 1, 3]),
    4: ([[1, 0], [2, 0], [3, 0], [3, 3]], [0, 1, 2]),
    5: ([[1, 2], [0, 3], [3, 0], [2, 1]], [0]),
    6: ([[1, 2], [2, 0], [0, 1]], [0]),
    7: ([[0, 1], [2, 1], [2, 3], [4, 3], [4, 4]], [0, 1, 2, 3]),
}
_RESIDUES = "ACDEFGHIKLMNPQRSTVWY"
_RULES = {
    "language": whole(1, 7),
    "n_cases": whole(1),
    "n_classes": whole(2),
    "length": whole(2),
    "max_length": whole(2),
    "motif_length": whole(2),
    "label_noise": Rule(lambda v: is_number(v) and 0 <= v <= 1, "a number from 0 to 1"),
    "noise": NON_NEGATIVE,
}


def tomita_automaton(language: int) -> Automaton:
    """The smallest automaton of one of Tomita's (1982) seven languages over "0" and "1".

    Parameters
    ----------
    language : int
        1: only ones. 2: repeats of "10". 3: no odd run of ones directly before an odd run of
        zeros. 4: no "000". 5: even numbers of both symbols. 6: their numbers differ by a
        multiple of three. 7: ``0*1*0*1*``.

    Returns
    -------
    Automaton
        Its label is 1 for a string of the language, and 0 for any other.
    """
    check_parameters(locals(), _RULES)
    transitions, accepting = _TOMITA[language]
    accepts = np.isin(np.arange(len(transitions)), accepting)
    return Automaton("01", transitions, np.column_stack([~accepts, accepts]))


def make_tomita(
    language: int,
    n_cases: int = 1_500,
    *,
    max_length: int = 20,
    label_noise: float = 0.0,
    random_state: Any = None,
) -> tuple[list[str], np.ndarray]:
    """Strings labelled by whether they belong to a Tomita language.

    About half belong. Half of the others are one edit away from a member.

    Parameters
    ----------
    language : int
        From 1 to 7, as in :func:`tomita_automaton`.
    n_cases : int, default=1500
    max_length : int, default=20
    label_noise : float, default=0.0
        The share of labels to flip.
    random_state : int, numpy generator or None, default=None

    Returns
    -------
    X : list of str
    y : ndarray of 0 and 1

    Examples
    --------
    >>> from protoseq.datasets import make_tomita
    >>> X, y = make_tomita(4, 100, random_state=0)
    >>> all(label == ("000" not in text) for text, label in zip(X, y))
    True
    """
    check_parameters(locals(), _RULES)
    rng, target = private_generator(random_state), tomita_automaton(language)
    # completions[n, state] is proportional to the strings of length n that it accepts.
    completions = np.zeros((max_length + 1, target.n_states))
    completions[0] = target.labels
    for n in range(max_length):
        completions[n + 1] = completions[n][target.transitions].sum(axis=1)
        completions[n + 1] /= completions[n + 1].max()
    member_lengths = np.flatnonzero(completions[:, 0])

    def member() -> str:
        state, symbols = 0, []
        for left in reversed(range(rng.choice(member_lengths))):
            zero, one = completions[left][target.transitions[state]]
            symbols.append(int(rng.random() * (zero + one) >= zero))
            state = target.transitions[state, symbols[-1]]
        return "".join(map(str, symbols))

    def near_member() -> str:
        text = member()
        place = rng.integers(len(text) + 1)
        edited = text[:place] + rng.choice(["", "0", "1"]) + text[place + rng.integers(2) :]
        return edited[:max_length]

    def anything() -> str:
        return "".join(rng.choice(["0", "1"], rng.integers(max_length + 1)))

    def outsider(draw: Callable[[], str]) -> str:
        # At small lengths a language may hold every string, so the search has an end.
        texts = (draw() for _ in range(20))
        return next((t for t in texts if not target.labels[target.run(t)[-1]]), draw())

    kinds = rng.permutation(n_cases) % 4
    X = [member() if k % 2 else outsider(near_member if k else anything) for k in kinds]
    y = target.predict(X)
    flipped = rng.permutation(n_cases)[: round(label_noise * n_cases)]
    y[flipped] = 1 - y[flipped]
    return X, y


def make_planted_series(
    n_cases: int = 200,
    *,
    n_classes: int = 2,
    length: int = 150,
    motif_length: int = 20,
    noise: float = 0.3,
    random_state: Any = None,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Noisy, drifting series, each with its class's motif at a random place.

    Parameters
    ----------
    n_cases : int, default=200
    n_classes : int, default=2
    length : int, default=150
    motif_length : int, default=20
    noise : float, default=0.3
        The standard deviation of the white noise. A motif's is 1.
    random_state : int, numpy generator or None, default=None
        The motifs depend on it too, so split one call's result into training and test cases.

    Returns
    -------
    X : ndarray of shape (n_cases, length)
    y : ndarray of shape (n_cases,)
    spans : ndarray of shape (n_cases, 2)
        Each motif's ``start, stop``.
    """
    check_parameters(locals(), _RULES)
    rng = private_generator(random_state)
    y, spans = _labels_and_spans(n_cases, n_classes, length, motif_length, rng)
    phases = np.pi * np.arange(1, motif_length + 1) / (motif_length + 1)
    waves = np.sin(np.arange(1, max(6, n_classes) + 1)[:, None] * phases)
    # Orthogonal mixtures keep the motifs of any two classes apart.
    motifs = np.linalg.qr(rng.normal(size=(len(waves), n_classes)))[0].T @ waves
    motifs /= np.sqrt(np.square(motifs).mean(axis=1, keepdims=True))
    X = noise * rng.normal(size=(n_cases, length))
    X += 0.1 * noise * rng.normal(size=X.shape).cumsum(axis=1)
    for case, label, (start, stop) in zip(X, y, spans, strict=True):
        case[start:stop] += motifs[label]
    return X, y, spans


def make_planted_tokens(
    n_cases: int = 600,
    *,
    n_classes: int = 2,
    length: int = 80,
    motif_length: int = 8,
    random_state: Any = None,
) -> tuple[list[str], np.ndarray, np.ndarray]:
    """Random protein-like strings, each with its class's motif at a random place.

    In half of the cases, one letter of the motif is replaced at random.

    Parameters
    ----------
    n_cases : int, default=600
    n_classes : int, default=2
    length : int, default=80
    motif_length : int, default=8
    random_state : int, numpy generator or None, default=None
        The motifs depend on it too, so split one call's result into training and test cases.

    Returns
    -------
    X : list of str
    y : ndarray of shape (n_cases,)
    spans : ndarray of shape (n_cases, 2)
        Each motif's ``start, stop``.
    """
    check_parameters(locals(), _RULES)
    rng = private_generator(random_state)
    y, spans = _labels_and_spans(n_cases, n_classes, length, motif_length, rng)
    motifs = rng.choice(list(_RESIDUES), size=(n_classes, motif_length))
    letters = rng.choice(list(_RESIDUES), size=(n_cases, length))
    for case, label, (start, stop) in zip(letters, y, spans, strict=True):
        case[start:stop] = motifs[label]
        if rng.random() < 0.5:
            case[rng.integers(start, stop)] = rng.choice(list(_RESIDUES))
    return ["".join(case) for case in letters], y, spans


def _labels_and_spans(
    n_cases: int, n_classes: int, length: int, motif_length: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    if motif_length > length:
        raise ValueError(f"motif_length is {motif_length}, but length is only {length}.")
    starts = rng.integers(length - motif_length + 1, size=n_cases)
    return rng.permutation(n_cases) % n_classes, np.column_stack([starts, starts + motif_length])
