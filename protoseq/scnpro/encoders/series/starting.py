"""A matcher without prototypes, whose vectors are useful before any training."""

import numpy as np

from protoseq.features.window_features import Kernels, Reading, draw_kernels, window_features
from protoseq.scnpro.config import Config
from protoseq.scnpro.data import TrainingData
from protoseq.scnpro.encoders.series.plans import Plan
from protoseq.scnpro.encoders.series.screening import Events
from protoseq.scnpro.segments import count_windows, window_starts
from protoseq.sequences.series.cases import SeriesCases
from protoseq.state import State
from protoseq.training.batches import balanced_sample

_EXAMPLE_CASES, _EXAMPLE_WINDOWS, _EXAMPLE_VALUES = 600, 5_000, 4_000_000
_MAX_OUTLINE = 96
# Classes are compared in the first number of components. Training keeps the second.
_MAX_COMPONENTS, _TRAINED_COMPONENTS = 256, 64
_MAX_WINDOWS = 48
# Of the variance, beside 1 for texture.
_SHAPE_VARIANCE, _LEVEL_VARIANCE = 0.25, 0.1
# A feature that varies less than this share of its kind is not blown up to match them.
_QUIET_SHARE = 0.3
# Classes are compared within this many stretches of the series.
_ZONES = 5
_SHRINKAGE = 0.5
# Of the directions that separate classes: their part of the dimensions, and their relative spread.
_SEPARATING_SHARE, _EMPHASIS = 0.75, 2.2
_COMPONENT_SCALE = 4.0


def starting_state(
    config: Config,
    data: TrainingData,
    channels: np.ndarray,
    events: Events | None,
    plan: Plan,
    rng: np.random.Generator,
) -> State:
    cases = data.cases
    assert isinstance(cases, SeriesCases)
    count = int(
        np.clip(
            _EXAMPLE_VALUES // (data.lengths.max() * cases.n_channels),
            2 * data.n_classes,
            _EXAMPLE_CASES,
        )
    )
    rows, _ = balanced_sample(data.rows, data.targets.strata(), count, rng)
    values, lengths = cases.padded(rows)[:, channels].astype(np.float32), cases.lengths[rows]
    kernels = draw_kernels(values, max(config.filter_sizes), plan.n_kernels, rng)
    branches = []
    for width in config.filter_sizes:
        if events and width == events.width:
            branches.append(events.branch_state(len(channels), len(kernels.dilations)))
            continue
        n_taps = min(width, plan.max_taps, max(_MAX_OUTLINE // len(channels), 2))
        # A narrow window may skip more, but never so far that windows stop overlapping.
        stride = max(
            width // plan.strides_per_width,
            min(int(np.median(lengths)) // _MAX_WINDOWS, width // 4),
            1,
        )
        reading = Reading(width, n_taps, kernels.inside(width))
        features, starts, owners = _example_windows(values, lengths, reading, stride, kernels, rng)
        zones = starts * _ZONES // np.maximum(lengths[owners] - width + 1, 1)
        center, basis, components = _components(features, n_taps * len(channels), len(channels))
        truth = data.targets.indicator(rows[owners])
        kept, linear = _separating_map(components, truth, zones, config.latent_dim)
        basis, components = basis @ kept, components @ kept
        branches.append(
            reading._asdict()
            | {
                "stride": stride,
                "n_channels": len(channels),
                "shape_share": plan.shape_share,
                "center": center,
                "basis": basis,
                "noise": np.pad(
                    plan.noise * components.std(axis=0), (len(channels) * (n_taps + 1), 0)
                ),
                "linear": linear + rng.normal(scale=1e-3, size=linear.shape),
                "hidden_in": rng.normal(
                    scale=1 / _COMPONENT_SCALE, size=(len(linear), plan.hidden_dim)
                ),
                "hidden_bias": np.zeros(plan.hidden_dim),
                "hidden_out": np.zeros((plan.hidden_dim, config.latent_dim)),
            }
        )
    empty: State = {"prototypes": np.zeros((0, 0)), "anchors": np.zeros((0, 2), dtype=np.int64)}
    layout = {"channels": channels, "n_channels": cases.n_channels, "kernels": kernels._asdict()}
    return layout | {"branches": [own | empty | {"number": n} for n, own in enumerate(branches)]}


def _example_windows(
    values: np.ndarray,
    lengths: np.ndarray,
    reading: Reading,
    stride: int,
    kernels: Kernels,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The features, start and case of some windows of each case."""
    counts = count_windows(lengths, reading.width, stride)[:, None]
    per_case = min(-(-_EXAMPLE_WINDOWS // len(values)), int(counts.max()))
    numbers = ((np.arange(per_case) + rng.random((len(values), 1))) * counts / per_case).astype(int)
    starts = window_starts(numbers, lengths[:, None], reading.width, stride)
    (features,) = window_features(values, lengths, [starts], [reading], kernels)
    return features.reshape(starts.size, -1), starts.ravel(), np.arange(starts.size) // per_case


def _components(
    features: np.ndarray, n_shape: int, n_channels: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The features' centre, a basis of their principal components, and those components.

    They are partly whitened, so that training reaches the quiet directions too.
    """
    center, gains = features.mean(axis=0), []
    kinds = np.split(features.std(axis=0), [n_shape, n_shape + 2 * n_channels])
    for spreads, share in zip(kinds, (_SHAPE_VARIANCE, _LEVEL_VARIANCE, 1), strict=True):
        if len(spreads):
            gains.append(
                (share / len(spreads)) ** 0.5
                / np.hypot(spreads, _QUIET_SHARE * spreads.mean() + 1e-3)
            )
    gain = np.concatenate(gains)
    scaled = (features - center) * gain
    variances, axes = np.linalg.eigh(scaled.T @ scaled / len(scaled))
    variances, axes = (
        variances[::-1][:_MAX_COMPONENTS].clip(min=0),
        axes[:, ::-1][:, :_MAX_COMPONENTS],
    )
    whitening = (variances + variances.sum() / len(gain) + 1e-6) ** -0.25
    whitening *= _COMPONENT_SCALE / np.sqrt(variances @ whitening**2 + 1e-3)
    return center, gain[:, None] * axes * whitening, scaled @ (axes * whitening)


def _separating_map(
    components: np.ndarray, truth: np.ndarray, zones: np.ndarray, dim: int
) -> tuple[np.ndarray, np.ndarray]:
    """The components to keep, and a map from those to vectors.

    They are the leading ones, and the directions in which classes differ in a zone (shrunk LDA).
    """
    means = []
    for zone in np.unique(zones):
        own, members = components[zones == zone], truth[zones == zone]
        means.append(
            members.T
            @ (own - own.mean(axis=0))
            / np.sqrt(np.maximum(members.sum(axis=0), 1))[:, None]
        )
    variances = components.var(axis=0)
    root = (variances + _SHRINKAGE * variances.mean() + 1e-9) ** -0.5
    _, strengths, directions = np.linalg.svd(np.vstack(means) * root, full_matrices=False)
    count = min((truth.shape[1] - 1) * len(means), int(_SEPARATING_SHARE * dim))
    separating = root[:, None] * directions[:count].T
    n_leading = min(max(_TRAINED_COMPONENTS, dim), len(root))
    separating *= np.sqrt(variances[:n_leading].mean()) / np.maximum(
        (components @ separating).std(axis=0), 0.1
    )
    kept = np.hstack([np.eye(len(root), n_leading), separating])
    spreads, count = (components @ kept).std(axis=0), separating.shape[1]
    leading, telling = np.zeros((2, kept.shape[1], dim))
    leading[:n_leading, : dim - count] = np.eye(n_leading, dim - count)
    telling[n_leading:, dim - count :] = np.diag(strengths[:count])
    blocks = (
        share * block / (np.linalg.norm(spreads @ block) + 1e-3)
        for block, share in ((leading, 1), (telling, _EMPHASIS))
    )
    return kept.astype(np.float32), _COMPONENT_SCALE * np.add(*blocks)
