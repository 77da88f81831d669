"""Turn series into sequences of patch vectors, and those into symbols."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from sklearn.utils.extmath import randomized_svd

from protoseq.automata.walking import Strings
from protoseq.features.summaries import WindowSummary
from protoseq.features.window_features import Kernels, Reading, draw_kernels, window_features
from protoseq.limits import MAX_CASE_LENGTH
from protoseq.sequences.series.cases import SeriesCases
from protoseq.state import Shapes, State, Value, as_stored, require_whole
from protoseq.training.batches import by_length
from protoseq.vqrnn.clustering import cluster, means, nearest
from protoseq.vqrnn.tuning import PatchTuning

_STEPS_PER_CHUNK = 2**15


@dataclass(frozen=True, eq=False, repr=False)
class Patcher(Value):
    """Cuts a series into patches of ``width`` steps. The last one may be cut short."""

    width: int
    n_taps: int  # of each channel's outline
    kernels: State  # the fields of ``Kernels``
    center: np.ndarray
    projection: np.ndarray  # from a patch's features to its vector
    centroids: np.ndarray  # one vector for each symbol, or none if patches stay unquantised

    @property
    def n_channels(self) -> int:
        return self.kernels["mixes"].shape[1]

    def check(self) -> None:
        require_whole("the patch size", self.width, 1, MAX_CASE_LENGTH + 1)
        require_whole("n_taps", self.n_taps, 1, self.width + 1)
        shapes = Shapes(features=self._checked_size())
        shapes.floats("center", self.center, "features")
        shapes.floats("projection", self.projection, "features", "dims")
        shapes.floats("centroids", self.centroids, None, "dims")

    def read(self, cases: SeriesCases) -> Strings:
        """One symbol per patch, or one vector if there are no symbols."""
        centroids = self.centroids.astype(float)
        lengths = count_patches(cases.lengths, self.width)
        shape = (lengths.sum(),) if len(centroids) else (lengths.sum(), centroids.shape[1])
        strings = Strings.joined(np.empty(shape, np.int32 if len(centroids) else float), lengths)
        for chunk, patches in _cut(cases, np.arange(len(cases)), self.width):
            vectors = self._centred_features(patches) @ self.projection
            found = nearest(vectors, centroids) if len(centroids) else vectors
            strings.symbols[strings.places(chunk)] = found
        return strings

    def _centred_features(self, patches: np.ndarray) -> np.ndarray:
        return _features(patches, self.n_taps, Kernels(**self.kernels)).astype(float) - self.center

    def _checked_size(self) -> int:
        """The number of a patch's features."""
        kernels = Kernels(**self.kernels)
        kernels.check(self.n_channels)
        n_groups = int(kernels.inside(self.width).sum())
        return self.n_channels * (self.n_taps + 2) + n_groups * kernels.weights.shape[2]


@dataclass(frozen=True, eq=False, repr=False)
class SummaryPatcher(Patcher):
    """The patcher of stored formats 1 and 2. Format 1 reads around its gaps."""

    dilations: tuple[int, ...]
    spacing: int
    gain: np.ndarray
    fills_gaps: bool = False

    @property
    def n_channels(self) -> int:
        return self._summary.n_channels

    @cached_property
    def _summary(self) -> WindowSummary:
        return WindowSummary.from_state(self.to_state() | {"stride": self.width})

    def _centred_features(self, patches: np.ndarray) -> np.ndarray:
        return self._summary.summarise(_fill_gaps(patches) if self.fills_gaps else patches)[:, 0]

    def _checked_size(self) -> int:
        return len(self._summary.center)


def patcher_from_state(state: State) -> Patcher:
    return (SummaryPatcher if "spacing" in state else Patcher).from_state(state)


def count_patches(lengths: np.ndarray, patch_size: int) -> np.ndarray:
    return -(-lengths // patch_size)


def observed_patches(cases: SeriesCases, rows: np.ndarray, patch_size: int) -> np.ndarray:
    """Whether each patch of ``rows``, end to end, holds any value."""
    lengths = count_patches(cases.lengths[rows], patch_size)
    flags = Strings.joined(np.empty(lengths.sum(), dtype=bool), lengths)
    for chunk, patches in _cut(cases, rows, patch_size):
        flags.symbols[flags.places(chunk)] = ~np.isnan(patches).all(axis=(1, 2))
    return flags.symbols


def fit_patcher(
    cases: SeriesCases,
    rows: np.ndarray,
    width: int,
    n_symbols: int,
    tuning: PatchTuning,
    rng: np.random.Generator,
) -> tuple[Patcher, np.ndarray, np.ndarray]:
    """A patcher, the ``(case, start, stop)`` of each symbol's real patch, and what is odd in it.

    It reads no label, so that cases which are held out later say how well the model does.
    """
    counts = count_patches(cases.lengths[rows], width)
    chosen = np.sort(rng.permutation(counts.sum())[: tuning.examples])
    owners = np.searchsorted(np.cumsum(counts), chosen, side="right")
    starts = (chosen - (np.cumsum(counts) - counts)[owners]) * width
    places = rows[owners], starts, np.minimum(starts + width, cases.lengths[rows[owners]])
    examples = cases.slices(*places)
    missing = width - examples.shape[2]
    examples = np.pad(examples, ((0, 0), (0, 0), (0, missing)), constant_values=np.nan)

    n_taps = min(width, tuning.taps, max(2, tuning.outline_size // cases.n_channels))
    kernels = draw_kernels(examples, width, tuning.kernels, rng)
    features = _features(examples, n_taps, kernels).astype(float)
    center = as_stored(features.mean(axis=0))
    # What tells cases apart is how a patch differs from the others at its place in the series.
    numbers = np.minimum(starts // width, tuning.patches_per_case)
    usual = means(features, numbers, np.tile(center, (numbers.max() + 1, 1)), np.ones(len(numbers)))
    projection = _projection(features - usual[numbers], n_taps, cases.n_channels, tuning, rng)
    projection = as_stored(projection)
    vectors, own = (features - center) @ projection, (features - usual[numbers]) @ projection

    # Each symbol stands on a real patch, so that it can be shown as one.
    medoids = np.flatnonzero(~np.isnan(examples).all(axis=(1, 2)) & (n_symbols > 0))
    if len(medoids):
        # The centre of two patches is as near to both. A nudge leaves no tie to rounding.
        centres = cluster(vectors[medoids], n_symbols, rng) + 1e-3
        medoids = np.unique(medoids[nearest(centres, vectors[medoids])])
    patcher = Patcher(width, n_taps, kernels._asdict(), center, projection, vectors[medoids])
    return patcher, np.column_stack(places)[medoids], own[medoids].astype(np.float32)


def _features(patches: np.ndarray, n_taps: int, kernels: Kernels) -> np.ndarray:
    n_patches, _, width = patches.shape
    lengths, starts = np.full(n_patches, width), np.zeros((n_patches, 1), int)
    reading = Reading(width, n_taps, kernels.take(kernels.inside(width)))
    return window_features(patches, lengths, starts, reading)[:, 0]


def _projection(
    features: np.ndarray,
    n_taps: int,
    n_channels: int,
    tuning: PatchTuning,
    rng: np.random.Generator,
) -> np.ndarray:
    """Half-whitened principal components, once each kind of feature has its share of variance."""
    kinds = np.split(features.std(axis=0), n_channels * np.array([n_taps, n_taps + 2]))
    gains = [
        # The floor keeps a feature that hardly varies from being blown up to match the others.
        np.sqrt(share / len(spreads)) / np.hypot(spreads, 0.3 * spreads.mean() + 1e-3)
        for spreads, share in zip(kinds, tuning.shares, strict=True)
        if len(spreads)
    ]
    gain = np.concatenate(gains)
    scaled, seed = features * gain / np.sqrt(len(features)), int(rng.integers(2**31))
    _, spreads, axes = randomized_svd(scaled, min(tuning.dims, *scaled.shape), random_state=seed)
    whitening = (spreads**2 + np.mean(spreads**2) + 1e-9) ** -0.25
    return gain[:, None] * axes.T * whitening / np.sqrt(np.mean((spreads * whitening) ** 2) + 1e-9)


def _fill_gaps(patches: np.ndarray) -> np.ndarray:
    """Join the values on both sides of a gap by a line. A gap at a patch's edge stays."""
    is_gap, steps = np.isnan(patches), np.arange(patches.shape[2])
    if not is_gap.any():
        return patches
    before = np.maximum.accumulate(np.where(is_gap, 0, steps), axis=2)
    after = np.minimum.accumulate(np.where(is_gap, steps[-1], steps)[..., ::-1], axis=2)[..., ::-1]
    left, right = (np.take_along_axis(patches, side, axis=2) for side in (before, after))
    return left + (right - left) * (steps - before) / (after - before).clip(min=1)


def _cut(
    cases: SeriesCases, rows: np.ndarray, width: int
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Chunks of positions in ``rows``, with their ``(patches, channels, width)`` end to end."""
    sizes = np.maximum(cases.lengths[rows], width)
    for chunk in by_length(np.arange(len(rows)), sizes, len(rows), _STEPS_PER_CHUNK):
        values, lengths = cases.padded(rows[chunk]), cases.lengths[rows[chunk]]
        missing = -values.shape[2] % width
        values = np.pad(values, ((0, 0), (0, 0), (0, missing)), constant_values=np.nan)
        patches = values.reshape(len(chunk), cases.n_channels, -1, width).transpose(0, 2, 1, 3)
        yield chunk, patches[np.arange(patches.shape[1]) < count_patches(lengths, width)[:, None]]
