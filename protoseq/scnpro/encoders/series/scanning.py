"""A branch's search, compiled: from the features or summaries of windows to matches.

Each case has matrix products of its own, so its rounding does not depend on the other cases.
"""

from typing import Any, NamedTuple

import numpy as np

from protoseq.compiled import kernel
from protoseq.features.sums import dot
from protoseq.scnpro.encoders.series.branch import SPREAD_WEIGHT, TINY, Branch
from protoseq.scnpro.encoders.series.windows import Windows, improve


class Scanner(NamedTuple):
    """What ``Branch.summarise`` and ``Branch.forward`` compute, with their linear maps folded."""

    shape_scales: np.ndarray
    latent_scale: float
    center: np.ndarray
    basis: np.ndarray  # to the latent vector, or to the components if there is a hidden layer
    hidden_in: np.ndarray
    hidden_bias: np.ndarray
    outputs: np.ndarray  # from the hidden units, and then the components
    vectors: np.ndarray  # the prototypes'
    limits: np.ndarray  # their anchors' first and last starts

    @classmethod
    def of_features(cls, branch: Branch) -> "Scanner":
        size, own = branch.n_channels * branch.n_taps, cls.of_summaries(branch, branch.vectors)
        scales = np.array([size**-0.5, SPREAD_WEIGHT * branch.n_channels**-0.5], np.float32)
        basis = branch.basis.astype(np.float64) @ own.basis[branch.n_shape :]
        return own._replace(
            shape_scales=own.shape_scales * np.repeat(scales, [size, branch.n_channels]),
            center=_plain(branch.center),
            basis=basis.astype(np.float32),
        )

    @classmethod
    def of_summaries(cls, branch: Any, vectors: Any) -> "Scanner":
        linear, n_shape = _plain(branch.linear), branch.n_shape
        basis = np.eye(len(linear), dtype=np.float32) if len(branch.hidden_bias) else linear
        return cls(
            np.full(n_shape, branch.shape_share**0.5, np.float32),
            float((1 - branch.shape_share) ** 0.5),
            np.zeros(0, np.float32),
            np.vstack([np.zeros((n_shape, basis.shape[1]), np.float32), basis]),
            _plain(branch.hidden_in),
            _plain(branch.hidden_bias),
            np.vstack([_plain(branch.hidden_out), linear]),
            _plain(vectors),
            _plain(branch.anchors.T, np.int32),
        )


def _plain(values: Any, dtype: type = np.float32) -> np.ndarray:
    """From an array of a branch, or a tensor of its module."""
    values = values if isinstance(values, np.ndarray) else values.numpy(force=True)
    return np.array(values, dtype, order="C")


class Matches(NamedTuple):
    """The best so far, as ``(cases, prototypes)`` arrays."""

    distances: np.ndarray
    starts: np.ndarray

    @classmethod
    def none(cls, scanner: Scanner, last_starts: np.ndarray) -> "Matches":
        starts = np.minimum(scanner.limits[0], last_starts[:, None])
        return cls(np.full(starts.shape, np.inf), starts)


@kernel
def match_windows(
    scanner: Scanner,
    features: np.ndarray,
    starts: np.ndarray,
    last_starts: np.ndarray,
    matches: Matches,
) -> None:
    """Improve ``matches`` with these windows. ``features`` are overwritten."""
    prototypes = scanner.vectors
    doubled, lengths = _terms(prototypes)
    gaps = np.empty(prototypes.shape[1], np.float32)
    for case in range(len(features)):
        count = _count(starts[case])
        if not count:
            continue
        vectors = _vectors(scanner, features[case][:count])
        least = matches.distances[case].astype(np.float32)
        winners = np.full(len(least), -1, np.int32)
        distances = _distances(vectors, doubled, lengths)
        improve(distances, starts[case], last_starts[case], scanner.limits, least, winners)
        for j, window in enumerate(winners):
            if window >= 0:
                # From differences, a segment is at no distance from itself.
                for k in range(len(gaps)):
                    gaps[k] = vectors[window, k] - prototypes[j, k]
                matches.distances[case, j] = dot(gaps, gaps)
                matches.starts[case, j] = starts[case, window]


@kernel
def search_summaries(
    scanner: Scanner, windows: Windows, shifts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """``(cases, prototypes)``: the least distances, and the numbers of their windows."""
    doubled, lengths = _terms(scanner.vectors)
    least = np.full((len(windows.rows), len(lengths)), np.inf, np.float32)
    winners, shifted = np.zeros(least.shape, np.int32), np.empty_like(windows.summaries[0])
    for case, row in enumerate(windows.rows):
        starts, held, shift = windows.starts[row], windows.summaries[row], shifts[case]
        count = _count(starts)
        for window in range(count):
            for k in range(len(shift)):
                shifted[window, k] = held[window, k] + shift[k]
        if count:
            distances = _distances(_vectors(scanner, shifted[:count]), doubled, lengths)
            last = windows.last_starts[row]
            improve(distances, starts, last, scanner.limits, least[case], winners[case])
    return least, winners


@kernel
def _count(starts: np.ndarray) -> int:
    """Of a case's windows, without those that only pad it."""
    count = len(starts)
    while count and starts[count - 1] < 0:
        count -= 1
    return count


@kernel
def _terms(prototypes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Their parts of ``|v|^2 - 2 v.p + |p|^2``."""
    doubled = np.empty((prototypes.shape[1], len(prototypes)), np.float32)
    lengths = np.zeros(len(prototypes), np.float32)
    for j in range(len(prototypes)):
        for k in range(prototypes.shape[1]):
            doubled[k, j] = -2 * prototypes[j, k]
            lengths[j] += prototypes[j, k] ** 2
    return doubled, lengths


@kernel
def _distances(vectors: np.ndarray, doubled: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    distances = vectors @ doubled
    for window in range(len(vectors)):
        length = dot(vectors[window], vectors[window])
        for j in range(len(lengths)):
            distances[window, j] += length + lengths[j]
    return distances


@kernel
def _vectors(scanner: Scanner, features: np.ndarray) -> np.ndarray:
    n_shape, dim, center = len(scanner.shape_scales), scanner.outputs.shape[1], scanner.center
    vectors = np.empty((len(features), n_shape + dim), np.float32)
    for window in range(len(features)):
        for k in range(n_shape):
            vectors[window, k] = features[window, k] * scanner.shape_scales[k]
        for k in range(len(center)):
            features[window, k] -= center[k]
    if not dim:
        return vectors
    latent = features @ scanner.basis
    n_hidden = len(scanner.hidden_bias)
    if n_hidden:
        hidden = latent @ scanner.hidden_in
        for window in range(len(features)):
            for k in range(n_hidden):
                hidden[window, k] = max(hidden[window, k] + scanner.hidden_bias[k], np.float32(0))
        direct, latent = latent @ scanner.outputs[n_hidden:], hidden @ scanner.outputs[:n_hidden]
        for window in range(len(features)):
            for k in range(dim):
                latent[window, k] += direct[window, k]
    for window in range(len(features)):
        squares = np.float32(TINY) + dot(latent[window], latent[window])
        scale = np.float32(scanner.latent_scale / np.sqrt(squares))
        for k in range(dim):
            vectors[window, n_shape + k] = latent[window, k] * scale
    return vectors
