"""Learn what is familiar from the training cases, and judge later cases by it."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from protoseq.estimator.familiarity import series, tokens
from protoseq.estimator.familiarity.traits import Traits
from protoseq.sequences.alerts import warn
from protoseq.sequences.reader import Cases
from protoseq.sequences.sampling import sample_rows
from protoseq.sequences.series.cases import SeriesCases
from protoseq.sequences.tokens.cases import PADDING, UNKNOWN, TokenCases
from protoseq.state import Shapes, State, require
from protoseq.training.batches import by_length

_CASES_TO_LEARN_FROM = 5_000
_VALUES_TO_LEARN_FROM = 20_000_000
_VALUES_PER_BATCH = 100_000
# A case is far too long at this many times the longest training case, and this many steps more.
_FAR_LONGER, _STEPS_LONGER = 3, 50


def fit_familiarity(cases: Cases, rows: np.ndarray, reads_any_length: bool) -> State:
    longest = int(cases.lengths[rows].max())
    size = max(100, _VALUES_TO_LEARN_FROM // (_n_channels(cases) * max(longest, 1)))
    sample = sample_rows(rows, min(size, _CASES_TO_LEARN_FROM))
    if isinstance(cases, SeriesCases):
        pairs, limits = None, series.fit_limits(_traits(cases, sample, series.measure))
    else:
        as_if_new = _forgetting_rare_tokens(cases, rows)
        batches = (as_if_new(cases.padded(sample[own])) for own in _batches(cases, sample))
        pairs = sum(tokens.count_pairs(batch, len(cases.vocabulary)) for batch in batches)
        pairs = np.asarray(pairs, np.int32)
        traits = _traits(cases, sample, lambda own: tokens.measure(as_if_new(own), pairs, True))
        limits = tokens.fit_limits(traits)
    plain = {name: (float(low), float(high)) for name, (low, high) in limits.items()}
    return {"limits": plain, "pairs": pairs, "longest": None if reads_any_length else longest}


def guess_familiarity(is_series: bool, prototypes: Any, longest: int | None) -> State:
    """What can be said for a model that was stored in format 1, with nothing learned for this."""
    limits = series.guess_limits(prototypes) if is_series else tokens.GUESSED_LIMITS
    return {"limits": limits, "pairs": None, "longest": longest}


def check_familiarity(familiarity: State, n_tokens: int) -> None:
    shapes, longest = Shapes(), familiarity["longest"]
    for name, limits in familiarity["limits"].items():
        shapes.array(f"the range of {name}", np.array(limits), "if", 2)
    if (pairs := familiarity["pairs"]) is not None:
        shapes.indices("pairs", pairs, None, "groups", below=np.inf)
        is_table = 0 < len(pairs) - 1 == shapes["groups"] <= tokens.count_groups(n_tokens)
        require(is_table, "pairs does not suit the vocabulary")
    require(longest is None or longest >= 0, "the longest case has a negative length")


def find_doubts(cases: Cases, familiarity: State) -> np.ndarray:
    """For each case, how it is unlike the training data, or None."""
    rows, limits = np.arange(len(cases)), familiarity["limits"]
    wording: dict[str, Any]
    if isinstance(cases, SeriesCases):
        wording, traits = series.DOUBTS, _traits(cases, rows, series.measure)
    else:
        wording = tokens.DOUBTS
        traits = _traits(cases, rows, lambda batch: tokens.measure(batch, familiarity["pairs"]))
    doubts = np.full(len(cases), None)
    for name, (if_low, if_high) in reversed(wording.items()):
        if name in limits:
            doubts[traits[name] < limits[name][0]] = if_low
            doubts[traits[name] > limits[name][1]] = if_high
    doubts[_is_far_too_long(cases, familiarity)] = "it is far longer than the training cases"
    return doubts


def warn_of_long_cases(cases: Cases, familiarity: State) -> None:
    for case in np.flatnonzero(_is_far_too_long(cases, familiarity))[:1]:
        warn(
            f"Case {case} has {cases.lengths[case]:,} steps, and the longest training case had "
            f"{familiarity['longest']:,}. One prediction for all of it may miss most of what it "
            "holds. Use protoseq.scan(model, case, window, step) to classify it window by window."
        )


def _is_far_too_long(cases: Cases, familiarity: State) -> np.ndarray:
    longest = familiarity["longest"]
    limit = np.inf if longest is None else max(_FAR_LONGER * longest, longest + _STEPS_LONGER)
    return cases.lengths > limit


def _forgetting_rare_tokens(cases: TokenCases, rows: np.ndarray) -> Callable[[Any], np.ndarray]:
    """Read a token that occurs once as unknown, as it would be had its case been left out."""
    is_rare = cases.counts(rows) <= 1
    return lambda batch: np.where(is_rare[batch] & (batch != PADDING), UNKNOWN, batch)


def _traits(cases: Cases, rows: np.ndarray, measure: Callable[[np.ndarray], Traits]) -> Traits:
    traits = {"length": cases.lengths[rows]}
    for places in _batches(cases, rows):
        for name, values in measure(cases.padded(rows[places])).items():
            traits.setdefault(name, np.empty(len(rows)))[places] = values
    return traits


def _batches(cases: Cases, rows: np.ndarray) -> Iterator[np.ndarray]:
    """Places in ``rows``, in batches that fit a cache once padded."""
    steps = _VALUES_PER_BATCH // _n_channels(cases)
    return by_length(np.arange(len(rows)), cases.lengths[rows], len(rows), steps)


def _n_channels(cases: Cases) -> int:
    return cases.n_channels if isinstance(cases, SeriesCases) else 1
