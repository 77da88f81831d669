"""The traits by which a text or a list of tokens is compared with the training data."""

import numpy as np

from protoseq.estimator.familiarity.traits import Limits, Traits, widened
from protoseq.sequences.tokens.cases import PADDING, UNKNOWN

# Each trait's doubt when it is too low, and when it is too high. The first that applies is given.
DOUBTS = {
    "length": ("it is empty", None),
    "unknown": (None, "most of its tokens are unknown"),
    "repeats": (None, "it repeats one token"),
    "surprise": (None, "its tokens follow each other as they seldom do in training"),
}
GUESSED_LIMITS: Limits = {"length": (1, np.inf), "unknown": (0, 0.7)}

# A vocabulary lists the commonest tokens first. These are groups of one, and the rest share
# groups that double in size, so that the table of pairs stays small.
_OWN_GROUPS = 40
_SMOOTHING = 0.1
_PRIOR_TOKENS = 8


def count_groups(n_tokens: int) -> int:
    return int(_groups(np.array(n_tokens - 1))) + 1


def count_pairs(batch: np.ndarray, n_tokens: int) -> np.ndarray:
    """How often each group of tokens follows each other one. The last row is for a case's start."""
    size = count_groups(n_tokens)
    before, after = _pairs(batch, size)
    cells = (before * size + after)[batch != PADDING]
    return np.bincount(cells, minlength=(size + 1) * size).reshape(-1, size)


def measure(batch: np.ndarray, pairs: np.ndarray | None, is_counted: bool = False) -> Traits:
    """The traits of padded token numbers. ``is_counted`` says that ``pairs`` includes them."""
    is_token = batch != PADDING
    lengths = np.maximum(is_token.sum(axis=1), 1)
    is_repeat = is_token[:, 1:] & (batch[:, 1:] == batch[:, :-1])
    traits = {
        "unknown": (batch == UNKNOWN).sum(axis=1) / lengths,
        "repeats": is_repeat.sum(axis=1) / (lengths + 1),
    }
    if pairs is not None:
        counts = np.maximum(pairs - int(is_counted), 0) + _SMOOTHING
        totals = np.maximum(pairs.sum(axis=1) - int(is_counted), 0) + _SMOOTHING * pairs.shape[1]
        surprise = np.log(totals[:, None] / counts * _sizes(pairs.shape[1]))
        excess = surprise - (surprise * pairs).sum() / max(pairs.sum(), 1)
        # Unknown tokens are judged by their share alone.
        excess[UNKNOWN] = excess[:, UNKNOWN] = 0
        summed = (excess[_pairs(batch, pairs.shape[1])] * is_token).sum(axis=1)
        # The mean of a few tokens is unsure, so it is drawn towards zero.
        traits["surprise"] = summed / (lengths + _PRIOR_TOKENS)
    return traits


def fit_limits(traits: Traits) -> Limits:
    return {
        "length": (min(1, np.quantile(traits["length"], 0.005, method="lower")), np.inf),
        "unknown": (0, np.clip(np.quantile(traits["unknown"], 0.975), 0.5, 0.99)),
        "repeats": (0, max(0.5, np.quantile(traits["repeats"], 0.99))),
        "surprise": (-np.inf, widened(traits["surprise"], 0.05)[1]),
    }


def _groups(numbers: np.ndarray) -> np.ndarray:
    doublings = np.log2(np.maximum(numbers, _OWN_GROUPS) / _OWN_GROUPS).astype(int)
    return np.minimum(numbers, _OWN_GROUPS).clip(min=0) + doublings


def _sizes(n_groups: int) -> np.ndarray:
    doublings = np.arange(n_groups) - _OWN_GROUPS
    return np.where(doublings < 0, 1, _OWN_GROUPS * 2.0**doublings)


def _pairs(batch: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    after = np.minimum(_groups(batch), size - 1)
    return np.pad(after[:, :-1], ((0, 0), (1, 0)), constant_values=size), after
