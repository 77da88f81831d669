"""Make a view's filter: draw its kernels, and find the directions that its windows vary in."""

import numpy as np

from protoseq.features.window_features import Reading, draw_kernels, window_features
from protoseq.scnpro.data import TrainingData
from protoseq.scnpro.encoders.series.filters import Filter
from protoseq.scnpro.encoders.series.sampling import stratified, within_classes
from protoseq.scnpro.encoders.series.screening import View
from protoseq.scnpro.encoders.series.tuning import SeriesTuning
from protoseq.scnpro.segments import count_windows, window_starts
from protoseq.sequences.series.cases import SeriesCases

_EXAMPLE_CASES, _EXAMPLE_WINDOWS, _EXAMPLE_VALUES = 600, 3_000, 4_000_000
_MAX_COMPONENTS, _MAX_SCALES = 256, 5
# A feature that varies less than this share of its kind is not blown up to match them.
_QUIET_SHARE = 0.3
# Classes are compared within this many stretches of the series.
_ZONES = 5
# Of the latent dimensions, the most that go to directions which separate classes.
_SEPARATING_SHARE = 0.75
_LEAST_DIMS_SHARE = 1 / 6
# A direction must be so much stronger than its like in the difference between two halves.
_NOISE_MARGIN = 1.1


def make_filter(
    view: View,
    size: float,
    latent_dim: int,
    data: TrainingData,
    tuning: SeriesTuning,
    rng: np.random.Generator,
) -> tuple[Filter, np.ndarray]:
    """The filter, and the spread of its latent vectors.

    ``size`` is its width over the widest. A narrow window has less texture to read.
    """
    cases, width, n_channels = data.cases, view.width, len(view.channels)
    assert isinstance(cases, SeriesCases)
    room = _EXAMPLE_VALUES // (data.lengths.max() * cases.n_channels)
    count = int(np.clip(room, 2 * data.n_classes, max(_EXAMPLE_CASES, 2 * data.n_classes)))
    rows = stratified(data, count, rng)
    values, lengths = cases.padded(rows)[:, view.channels].astype(np.float32), cases.lengths[rows]

    kernels = draw_kernels(values, width, round(size**tuning.thrift * tuning.n_kernels), rng)
    kernels = kernels.take(kernels.inside(width) & (tuning.n_kernels > 0))
    n_scales = min(max(width.bit_length() - 2, width > 1), _MAX_SCALES) * tuning.reads_roughness
    reading = Reading(width, tuning.n_taps(width, n_channels), kernels, n_scales)
    starts = _example_starts(lengths, width, tuning.stride(width), rng)
    features = window_features(values, lengths, starts, reading).reshape(starts.size, -1)

    center = features.mean(axis=0)
    bounds = n_channels * np.array([reading.n_taps, reading.n_taps + 2 + 3 * n_scales])
    variances = tuning.outline_variance, tuning.summary_variance, size**0.7
    basis, components = _components(features - center, bounds, variances)
    zones = starts * _ZONES // np.maximum(lengths - width + 1, 1)[:, None]
    truth = data.targets.indicator(rows) * within_classes(data)[rows, None]
    # However long the series, a narrow window needs some dimensions to tell an event by.
    dim = max(round(latent_dim * max(size**0.8, _LEAST_DIMS_SHARE)), 2)
    # Every second case of each class.
    halves = np.argsort(np.argsort(data.targets.strata()[rows], kind="stable")) % 2
    by_case = components.reshape(*starts.shape, -1)
    first, second = (
        _contrasts(by_case[own], truth[own], zones[own]) for own in (halves == 0, halves == 1)
    )
    directions = _directions(components, first, second, dim, tuning.emphasis)
    made = Filter(
        channels=np.array(view.channels),
        width=width,
        stride=tuning.stride(width),
        n_taps=reading.n_taps,
        n_scales=n_scales,
        **kernels._asdict(),
        shape_share=tuning.shape_share,
        center=center,
        basis=basis @ directions,
        hidden_bias=np.zeros(0),
        hidden_out=np.zeros((0, directions.shape[1])),
    )
    return made, made.at_length(components @ directions).std(axis=0)


def _example_starts(
    lengths: np.ndarray, width: int, stride: int, rng: np.random.Generator
) -> np.ndarray:
    """As many evenly spaced windows in each case."""
    counts = count_windows(lengths, width, stride)[:, None]
    per_case = min(-(-_EXAMPLE_WINDOWS // len(lengths)), int(counts.max()))
    numbers = (np.arange(per_case) + rng.random((len(lengths), 1))) * counts / per_case
    return window_starts(numbers.astype(int), lengths[:, None], width, stride)


def _components(
    features: np.ndarray, bounds: np.ndarray, variances: tuple[float, ...]
) -> tuple[np.ndarray, np.ndarray]:
    """A basis of partly whitened principal components, and the centred features in it.

    First outlines, summaries and texture each get their share of the variance. The summaries
    (spread, level and roughness) are few and move together, so they are whitened in full: what
    tells is how one stands to another.
    """
    kinds = zip(np.split(features.std(axis=0), bounds), variances, strict=True)
    gains = np.concatenate(
        [
            (share / len(own)) ** 0.5 / np.hypot(own, _QUIET_SHARE * own.mean() + 1e-3)
            for own, share in kinds
            if len(own)
        ]
    )
    scaled, summaries = features * gains.astype(np.float32), slice(*bounds)
    axes, scales = _whitening(scaled[:, summaries], 0.5, 0.03 / (bounds[1] - bounds[0]))
    whitening = (axes * scales * variances[1] ** 0.5) @ axes.T
    scaled[:, summaries] = scaled[:, summaries] @ whitening

    axes, scales = _whitening(scaled, 0.25, 1 / max(len(gains), _MAX_COMPONENTS))
    basis = (axes * scales)[:, :_MAX_COMPONENTS]
    components = scaled @ basis
    basis[summaries] = whitening @ basis[summaries]
    return gains[:, None] * basis, components


def _whitening(values: np.ndarray, power: float, floor: float) -> tuple[np.ndarray, np.ndarray]:
    """Principal axes, the leading first, and scales for them that leave a total variance of 1.

    ``floor`` is a share of the total variance. Directions that vary far less are left small.
    """
    variances, axes = np.linalg.eigh(values.T @ values / len(values))
    variances, axes = variances[::-1].clip(min=0), axes[:, ::-1]
    scales = (variances + floor * variances.sum() + 1e-6) ** -power
    return axes, scales / np.sqrt(variances @ scales**2 + 1e-3)


def _contrasts(components: np.ndarray, truth: np.ndarray, zones: np.ndarray) -> np.ndarray:
    """A row for each zone and class: how its windows differ from the zone's, in standard errors."""
    rows = []
    for zone in range(_ZONES):
        cases, windows = np.nonzero(zones == zone)
        own, members = components[cases, windows], truth[cases].astype(np.float32)
        own -= own.sum(axis=0) / max(len(own), 1)
        rows.append(members.T @ own / (np.linalg.norm(members, axis=0)[:, None] + 1e-30))
    return np.vstack(rows)


def _directions(
    components: np.ndarray, first: np.ndarray, second: np.ndarray, dim: int, emphasis: float
) -> np.ndarray:
    """The leading components, and the directions in which classes differ (shrunk LDA).

    ``first`` and ``second`` are the contrasts in two halves of the cases. A direction counts only
    as far as they agree, or a filter on pure noise would seem to tell the classes apart.
    """
    variances = components.var(axis=0)
    root = (variances + variances.mean() / 2 + 1e-9) ** -0.5
    both, apart = (first + second) * root, (first - second) * root
    _, seen, axes = np.linalg.svd(both, full_matrices=False)
    noise = _NOISE_MARGIN * np.linalg.svd(apart, compute_uv=False)
    strengths = np.sqrt(np.maximum(seen**2 - noise**2, 0))
    reliability = np.square(strengths).sum() / (np.square(seen).sum() + 1e-9)
    count = min(np.append(strengths > 0.02 * seen[0], False).argmin(), int(_SEPARATING_SHARE * dim))
    count *= emphasis * reliability > 0
    separating = root[:, None] * axes[:count].T
    separating *= strengths[:count] / ((components @ separating).std(axis=0) + 0.02)
    leading = np.eye(len(root), min(dim - count, len(root)), dtype=np.float32)
    blocks = [
        share * block / (np.linalg.norm((components @ block).std(axis=0)) + 1e-3)
        for block, share in ((leading, 1), (separating, emphasis * reliability))
    ]
    return np.hstack(blocks)
