"""Turn series into sequences of patch vectors, and those into symbols."""

from collections.abc import Iterator

import numpy as np
import torch
from torch.nn import functional

from protoseq.automata.walking import Strings
from protoseq.features.summaries import WindowSummary, fit_summary, separating_map
from protoseq.sequences.series.cases import SeriesCases
from protoseq.state import State
from protoseq.training.batches import balanced_sample, by_length
from protoseq.training.modules import to_numpy
from protoseq.vqrnn.clustering import cluster, nearest

_PATCH_DIM = 32
_CLASS_EMPHASIS = 2.0
_MAX_TAPS = 24
_N_KERNELS = 128
_PATCHES_TO_LEARN_FROM = 20_000
_STEPS_PER_CHUNK = 2**15
_MAX_POSITIONS = 16


class Patcher(WindowSummary):
    """Cuts a series into patches of ``width`` steps. The last one may be cut short."""

    projection: torch.Tensor
    centroids: torch.Tensor  # one per symbol; empty if patches stay unquantised
    # Absent from a format 1 model, which reads around its gaps.
    fills_gaps = False

    def read(self, cases: SeriesCases, rows: np.ndarray, shift: int = 0) -> Strings:
        """One symbol per patch of ``rows``, or one vector if there are no symbols.

        ``shift`` moves the series, to vary training data.
        """
        quantise = len(self.centroids) > 0
        lengths = count_patches(cases.lengths[rows], self.width)
        shape = (lengths.sum(),) if quantise else (lengths.sum(), self.projection.shape[1])
        strings = Strings.joined(np.empty(shape, np.int32 if quantise else np.float64), lengths)
        for chunk, values in _whole_patches(cases, rows, self.width, shift):
            values = values.to(self.projection)
            if self.fills_gaps:
                values = _fill_gaps(values.unflatten(2, (-1, self.width))).flatten(2)
            vectors = self.summarise(values) @ self.projection
            is_patch = np.arange(vectors.shape[1]) < lengths[chunk, None]
            vectors = vectors[torch.from_numpy(is_patch)]
            found = nearest(vectors, self.centroids) if quantise else vectors
            strings.symbols[strings.places(chunk)] = to_numpy(found)
        return strings


def count_patches(lengths: np.ndarray, patch_size: int) -> np.ndarray:
    return -(-lengths // patch_size)


def observed_patches(cases: SeriesCases, rows: np.ndarray, patch_size: int) -> np.ndarray:
    """Whether each patch of ``rows``, end to end, holds any value."""
    lengths = count_patches(cases.lengths[rows], patch_size)
    patches = Strings.joined(np.empty(lengths.sum(), dtype=bool), lengths)
    for chunk, values in _whole_patches(cases, rows, patch_size, 0):
        is_empty = to_numpy(values.unflatten(2, (-1, patch_size)).isnan().all(dim=(1, 3)))
        is_patch = np.arange(is_empty.shape[1]) < lengths[chunk, None]
        patches.symbols[patches.places(chunk)] = ~is_empty[is_patch]
    return patches.symbols


def fit_patcher(
    cases: SeriesCases,
    rows: np.ndarray,
    strata: np.ndarray,
    patch_size: int,
    n_symbols: int,
    rng: np.random.Generator,
) -> tuple[State, np.ndarray]:
    """A patcher's state, and the ``(case, start, stop)`` of the real patch behind each symbol.

    Patch vectors stress what tells the classes, and the parts of a series, apart.
    """
    per_case = count_patches(cases.lengths[rows], patch_size).mean()
    rows, _ = balanced_sample(rows, strata, int(_PATCHES_TO_LEARN_FROM / per_case) + 1, rng)
    lengths = count_patches(cases.lengths[rows], patch_size)
    patch_cases = np.repeat(rows, lengths)
    positions = np.arange(lengths.sum()) - np.repeat(np.cumsum(lengths) - lengths, lengths)
    kept = np.sort(rng.permutation(len(positions))[:_PATCHES_TO_LEARN_FROM])
    patch_cases, starts = patch_cases[kept], positions[kept] * patch_size
    stops = np.minimum(starts + patch_size, cases.lengths[patch_cases])
    examples = cases.slices(patch_cases, starts, stops).astype(np.float32)
    missing = patch_size - examples.shape[2]
    examples = np.pad(examples, ((0, 0), (0, 0), (0, missing)), constant_values=np.nan)
    state, features = fit_summary(
        _fill_gaps(torch.from_numpy(examples)), patch_size, _MAX_TAPS, _N_KERNELS, rng
    )

    places = np.minimum(positions[kept], _MAX_POSITIONS - 1)
    _, groups = np.unique(strata[patch_cases] * _MAX_POSITIONS + places, return_inverse=True)
    memberships = groups[:, None] == np.arange(groups.max() + 1)
    projection = separating_map(features, memberships, _PATCH_DIM, _CLASS_EMPHASIS, rng)
    vectors = torch.from_numpy(features @ projection.astype(np.float32))

    # Each symbol stands on a real patch, so that it can be shown as one.
    observed = np.flatnonzero(~np.isnan(examples).all(axis=(1, 2)))
    medoids = observed[:0]
    if n_symbols and len(observed):
        medoids = observed[nearest(cluster(vectors[observed], n_symbols, rng), vectors[observed])]
        medoids = np.unique(medoids)
    state |= {"projection": projection, "centroids": to_numpy(vectors[medoids]), "fills_gaps": True}
    return state, np.column_stack([patch_cases, starts, stops])[medoids]


def _fill_gaps(patches: torch.Tensor) -> torch.Tensor:
    """Join the values on both sides of a gap by a line. A gap at a patch's edge stays."""
    is_gap, width = patches.isnan(), patches.shape[-1]
    if not is_gap.any():
        return patches
    steps = torch.arange(width, device=patches.device)
    before = torch.where(is_gap, 0, steps).cummax(dim=-1).values
    after = torch.where(is_gap, width - 1, steps).flip(-1).cummin(dim=-1).values.flip(-1)
    share = (steps - before).to(patches.dtype) / (after - before).clamp(min=1)
    return torch.lerp(patches.gather(-1, before), patches.gather(-1, after), share)


def _whole_patches(
    cases: SeriesCases, rows: np.ndarray, patch_size: int, shift: int
) -> Iterator[tuple[np.ndarray, torch.Tensor]]:
    """Chunks of positions in ``rows``, with their values padded to a whole number of patches."""
    sizes = np.maximum(cases.lengths[rows], patch_size)
    for chunk in by_length(np.arange(len(rows)), sizes, len(rows), _STEPS_PER_CHUNK):
        values = cases.padded(rows[chunk])
        if shift:
            steps, last = np.arange(values.shape[2]), cases.lengths[rows[chunk], None, None] - 1
            moved = np.take_along_axis(values, np.clip(steps + shift, 0, last), axis=2)
            values = np.where(steps <= last, moved, np.nan)
        missing = -values.shape[2] % patch_size
        yield chunk, functional.pad(torch.from_numpy(values), (0, missing), value=torch.nan)
