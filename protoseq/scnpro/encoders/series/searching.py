"""The compiled search for each prototype's nearest window."""

from typing import NamedTuple

import numpy as np

from protoseq.compiled import kernel
from protoseq.features.sums import dot
from protoseq.scnpro.encoders.series.windows import Windows

# Of a case's windows, so that their table of distances stays in the processor's cache.
_WINDOWS_PER_BLOCK = 128


class Patterns(NamedTuple):
    """What windows are compared with. A window's distance is::

    |shape - shapes[j]|^2 + max(0, |latent - centers[j]|^2 - reaches[j])
    """

    shapes: np.ndarray
    centers: np.ndarray
    reaches: np.ndarray


@kernel
def nearest_windows(
    windows: Windows, patterns: Patterns, limits: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """``(cases, ways, patterns)``: the least distances, and their windows' numbers or -1.

    ``limits`` is ``(ways, 2, patterns)``: for each way to anchor, the first and last starts.
    """
    size = (len(windows.rows), len(limits), limits.shape[2])
    least, winners = np.full(size, np.inf, np.float32), np.full(size, -1, np.int32)
    terms = _terms(patterns)
    for case, row in enumerate(windows.rows):
        starts, last_start = windows.starts[row], windows.last_starts[row]
        for first in range(0, _count(starts), _WINDOWS_PER_BLOCK):
            stop = min(first + _WINDOWS_PER_BLOCK, _count(starts))
            own = row, slice(first, stop)
            table = _table(windows.shapes[own], windows.latents[own], windows.squares[own], terms)
            for way in range(len(limits)):
                best = least[case, way], winners[case, way]
                _improve(table, first, starts, last_start, limits[way], best[0], best[1])
    return least, winners


def all_distances(windows: Windows, at: tuple[np.ndarray, ...], patterns: Patterns) -> np.ndarray:
    """``(windows, patterns)`` for the windows ``at`` some cases and numbers, to within rounding."""
    return _table(windows.shapes[at], windows.latents[at], windows.squares[at], _terms(patterns))


@kernel
def distance_parts(
    windows: Windows, patterns: Patterns, winners: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The winners' distances by shape, and how far beyond reach they are, which may be negative.

    They are found from differences, so that a segment is at no distance from itself.
    """
    by_shape = np.full(winners.shape, np.inf, np.float32)
    beyond = np.zeros(winners.shape, np.float32)
    shape_gaps, latent_gaps = np.empty_like(patterns.shapes[0]), np.empty_like(patterns.centers[0])
    for case, row in enumerate(windows.rows):
        for j in range(winners.shape[1]):
            window = winners[case, j]
            if window >= 0:
                for k in range(len(shape_gaps)):
                    shape_gaps[k] = windows.shapes[row, window, k] - patterns.shapes[j, k]
                for k in range(len(latent_gaps)):
                    latent_gaps[k] = windows.latents[row, window, k] - patterns.centers[j, k]
                by_shape[case, j] = dot(shape_gaps, shape_gaps)
                beyond[case, j] = dot(latent_gaps, latent_gaps) - patterns.reaches[j]
    return by_shape, beyond


@kernel
def weighted_latents(windows: Windows, winners: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each pattern, the sum over the cases of its winner's latent vector times a weight."""
    sums = np.zeros((winners.shape[1], windows.latents.shape[2]), np.float32)
    for case, row in enumerate(windows.rows):
        for j in range(winners.shape[1]):
            weight, window = weights[case, j], winners[case, j]
            if weight != 0 and window >= 0:
                for k in range(sums.shape[1]):
                    sums[j, k] += weight * windows.latents[row, window, k]
    return sums


def starts_of(windows: Windows, winners: np.ndarray) -> np.ndarray:
    return windows.starts[windows.rows[:, None], winners]


@kernel
def _count(starts: np.ndarray) -> int:
    """Of a case's windows, without those that only pad it."""
    count = len(starts)
    while count and starts[count - 1] < 0:
        count -= 1
    return count


@kernel
def _terms(patterns: Patterns) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The patterns' parts of ``|v|^2 - 2 v.p + |p|^2``, for shapes and for latent vectors."""
    shapes, centers, reaches = patterns
    shape_squares, latent_squares = np.empty_like(reaches), np.empty_like(reaches)
    for j in range(len(reaches)):
        shape_squares[j] = dot(shapes[j], shapes[j])
        latent_squares[j] = dot(centers[j], centers[j]) - reaches[j]
    by_shape, by_latent = np.ascontiguousarray(shapes.T), np.ascontiguousarray(centers.T)
    return np.float32(-2) * by_shape, shape_squares, np.float32(-2) * by_latent, latent_squares


@kernel
def _table(
    shapes: np.ndarray, latents: np.ndarray, squares: np.ndarray, terms: tuple[np.ndarray, ...]
) -> np.ndarray:
    by_shape, shape_squares, by_latent, latent_squares = terms
    table = shapes @ by_shape
    beyond = latents @ by_latent if len(by_latent) else np.zeros_like(table)
    for window in range(len(table)):
        shape, latent = squares[window, 0], squares[window, 1]
        for j in range(table.shape[1]):
            excess = max(beyond[window, j] + latent + latent_squares[j], np.float32(0))
            table[window, j] += shape + shape_squares[j] + excess
    return table


@kernel
def _improve(
    table: np.ndarray,
    first: int,
    starts: np.ndarray,
    last_start: int,
    limits: np.ndarray,
    least: np.ndarray,
    winners: np.ndarray,
) -> None:
    """Update ``least`` and ``winners`` with one case's windows from number ``first`` on.

    The case's last window stands in for any later one. If an anchor holds only gaps, the next
    window stands in.
    """
    firsts, lasts = limits[0], limits[1]
    for window in range(len(table)):
        number = np.int32(first + window)
        start, at_end = np.int32(starts[number]), starts[number] == last_start
        for j in range(len(firsts) if start >= 0 else 0):
            is_reached, is_passed = (firsts[j] <= start) | at_end, start > lasts[j]
            distance, is_open = table[window, j], ~is_passed | (least[j] == np.inf)
            is_better = is_reached & is_open & (distance < least[j])
            least[j] = distance if is_better else least[j]
            winners[j] = number if is_better else winners[j]
