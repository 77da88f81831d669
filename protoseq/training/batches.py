"""Group cases into batches of similar length, and hold out a validation share."""

from collections.abc import Iterator

import numpy as np

_BATCHES_SORTED_TOGETHER = 8
_MAX_STEPS_PER_BATCH = 250_000
_MAX_PADDING_FACTOR = 2
# Below this size a batch is cheap however much of it is padding.
_FREE_STEPS = 8_192
_MIN_CASES_TO_HOLD_OUT = 10


def shuffled_batches(
    rows: np.ndarray, lengths: np.ndarray, batch_size: int, rng: np.random.Generator
) -> list[np.ndarray]:
    """Sorting only a few batches at a time saves padding but still mixes the classes."""
    n_pools = -(-len(rows) // (batch_size * _BATCHES_SORTED_TOGETHER))
    groups: list[np.ndarray] = []
    for pool in np.array_split(rng.permutation(rows), n_pools):
        n_batches = -(-len(pool) // batch_size)
        groups += by_length(pool, lengths, -(-len(pool) // n_batches))
    return [groups[i] for i in rng.permutation(len(groups))]


def by_length(
    rows: np.ndarray, lengths: np.ndarray, max_cases: int, max_steps: int = _MAX_STEPS_PER_BATCH
) -> Iterator[np.ndarray]:
    """Cut ``rows`` into groups of similar length, so that a long case pads no short one."""
    return in_order(rows[np.argsort(lengths[rows], kind="stable")], lengths, max_cases, max_steps)


def in_order(
    rows: np.ndarray, lengths: np.ndarray, max_cases: int, max_steps: int = _MAX_STEPS_PER_BATCH
) -> Iterator[np.ndarray]:
    """Cut ``rows`` into runs that are small, and not mostly padding."""
    first = 0
    while first < len(rows):
        sizes = np.maximum(lengths[rows[first : first + max_cases]], 1)
        padded = np.maximum.accumulate(sizes) * np.arange(1, len(sizes) + 1)
        allowed = np.maximum(_MAX_PADDING_FACTOR * np.cumsum(sizes), _FREE_STEPS)
        fits = padded <= np.minimum(allowed, max_steps)
        count = len(fits) if fits.all() else max(1, int(fits.argmin()))
        yield rows[first : first + count]
        first += count


def in_chunks(count: int, size: int) -> Iterator[np.ndarray]:
    """The numbers below ``count``, ``size`` at a time, and at least one."""
    size = max(size, 1)
    return (np.arange(first, min(first + size, count)) for first in range(0, count, size))


def hold_out(
    rows: np.ndarray, strata: np.ndarray, fraction: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Split into training and validation rows. Every stratum keeps a training row."""
    held = [rows[:0]]
    if len(rows) >= _MIN_CASES_TO_HOLD_OUT:
        owed = 0.0
        for members in _shuffled_strata(rows, strata, rng):
            # Small strata each round to nothing, so their shares carry over.
            owed += fraction * len(members)
            held.append(members[: min(max(round(owed), 0), len(members) - 1)])
            owed -= len(held[-1])
    validation = np.sort(np.concatenate(held))
    return np.setdiff1d(rows, validation), validation


def balanced_sample(
    rows: np.ndarray, strata: np.ndarray, size: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """About ``size`` rows that spare the rare strata, and how many rows each stands for."""
    if len(rows) <= size:
        return rows, np.ones(len(rows))
    groups = sorted(_shuffled_strata(rows, strata, rng), key=len)
    chosen, stands_for = [], []
    for done, members in enumerate(groups):
        count = min(len(members), max(1, size // (len(groups) - done)))
        size -= count
        chosen.append(members[:count])
        stands_for.append(np.full(count, len(members) / count))
    order = np.argsort(np.concatenate(chosen))
    return np.concatenate(chosen)[order], np.concatenate(stands_for)[order]


def _shuffled_strata(
    rows: np.ndarray, strata: np.ndarray, rng: np.random.Generator
) -> list[np.ndarray]:
    rows = rng.permutation(rows)
    rows = rows[np.argsort(strata[rows], kind="stable")]
    return np.split(rows, np.flatnonzero(np.diff(strata[rows])) + 1)
