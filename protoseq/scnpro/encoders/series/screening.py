"""Find evidence that random windows would miss: one channel among many, or a short event."""

from typing import NamedTuple

import numpy as np
import torch
from scipy import stats

from protoseq.features.series_teacher import fit_ridge, pooled
from protoseq.features.window_features import Reading, draw_kernels, window_features
from protoseq.scnpro.data import TrainingData
from protoseq.scnpro.encoders.series.branch_module import BranchModule
from protoseq.scnpro.encoders.series.windows import grid
from protoseq.scnpro.segments import Segment
from protoseq.sequences.series.cases import SeriesCases
from protoseq.state import State
from protoseq.training.batches import balanced_sample

_LEAST_CHANNELS = 4
_CASES_TO_SCREEN, _VALUES_TO_SCREEN = 200, 8_000_000
# Each class needs a channel with this much skill, and keeps those with this share of its best.
_CLEAR_SKILL, _SHARE_OF_BEST = 0.4, 0.4

_EVENT_WIDTHS = (16, 40, 100, 250)
_EVENT_TAPS = 16
_QUERIES, _REFERENCES, _FINALISTS, _EVENTS_PER_CLASS = 2, 8, 24, 8
# Of windows compared in the search, over all classes, at each width.
_MAX_PAIRS = 600_000_000
# On cases outside the search: standard deviations above chance, and areas under the ROC curve.
_LEAST_SURPRISE, _LEAST_AUC, _DECISIVE_AUC = 3.7, 0.8, 0.99
# With fewer cases, the best of many windows can separate the classes by luck.
_CASES_TO_BE_DECISIVE = 50


def telling_channels(data: TrainingData, rng: np.random.Generator) -> np.ndarray:
    """The channels that pick out some class on their own, or all if a class has no such channel."""
    cases = data.cases
    assert isinstance(cases, SeriesCases)
    if cases.n_channels < _LEAST_CHANNELS:
        return np.arange(cases.n_channels)
    rows = _sample(data, cases.n_channels, rng)
    values, lengths = cases.padded(rows).astype(np.float32), cases.lengths[rows]
    width, skills = max(round(0.16 * np.median(lengths)), min(12, int(lengths.max()))), []
    starts, known = (
        grid(lengths, width, max(1, width // 6)),
        data.targets.indicator(rows).astype(float),
    )
    for channel in np.split(values, cases.n_channels, axis=1):
        kernels = draw_kernels(channel, width, 64, rng)
        reading = Reading(width, min(width, 8), kernels.inside(width))
        features = pooled(
            window_features(channel, lengths, [starts], [reading], kernels)[0], starts
        )
        skills.append(
            fit_ridge(features, known, np.ones(len(rows)), data.targets.is_multilabel).class_skills
        )
    by_class = np.array(skills)[:, known.any(axis=0)]
    best = by_class.max(axis=0)
    kept = np.flatnonzero((by_class >= _SHARE_OF_BEST * best).any(axis=1))
    is_enough = (best > _CLEAR_SKILL).all() and not np.isnan(values[:, kept]).all(axis=(1, 2)).any()
    return kept if is_enough else np.arange(cases.n_channels)


class Events(NamedTuple):
    """Narrow shapes that recur in one class and not in the others."""

    width: int
    segments: dict[int, list[Segment]]  # by class
    are_decisive: bool = False  # whether they alone tell all the classes apart

    def branch_state(self, n_channels: int, n_groups: int) -> State:
        """A branch that compares shapes alone, which is cheap enough for a fine grid."""
        return {
            "width": self.width,
            "n_taps": _EVENT_TAPS,
            "groups": np.zeros(n_groups, dtype=bool),
            "stride": max(1, self.width // 12),
            "n_channels": n_channels,
            "shape_share": 1.0,
            "center": np.zeros(n_channels * (_EVENT_TAPS + 2)),
            "basis": np.zeros((n_channels * (_EVENT_TAPS + 2), 0)),
            "noise": np.zeros(n_channels * (_EVENT_TAPS + 1)),
            "hidden_bias": np.zeros(0),
            **dict.fromkeys(("linear", "hidden_in", "hidden_out"), np.zeros((0, 0))),
        }


def find_events(
    data: TrainingData, channels: np.ndarray, narrowest: int, rng: np.random.Generator
) -> Events | None:
    """The clearest events at any width well under ``narrowest``, if there are some.

    Windows of a few cases are ranked by how much closer they come to cases of their own class
    than to others, as in a contrast profile (Mercer et al., 2021). The best are tried on new cases.
    """
    cases, widths = data.cases, [width for width in _EVENT_WIDTHS if 2 * width <= narrowest]
    assert isinstance(cases, SeriesCases)
    rows = rng.permutation(_sample(data, len(channels), rng)) if widths else data.rows[:0]
    best, clearest = None, 0.0
    for width in widths:
        shapes, starts, is_whole = _shapes(cases, rows, channels, Events(width, {}), rng)
        found, areas = {}, []
        for label, is_own in enumerate(data.targets.indicator(rows).T):
            places, area = _search(
                shapes, starts >= 0, is_whole, is_own, _MAX_PAIRS // data.n_classes
            )
            found[label] = [
                Segment(
                    int(rows[n]),
                    int(starts[n, w]),
                    int(min(starts[n, w] + width, cases.lengths[rows[n]])),
                )
                for n, w in places
            ]
            areas.append(area)
        if sum(areas) > clearest:
            are_decisive = sum(area > _DECISIVE_AUC for area in areas) >= data.n_classes - 1
            are_decisive &= len(rows) >= _CASES_TO_BE_DECISIVE
            best, clearest = Events(width, found, are_decisive), sum(areas)
    return best


def _sample(data: TrainingData, n_channels: int, rng: np.random.Generator) -> np.ndarray:
    size = int(
        np.clip(_VALUES_TO_SCREEN // (data.lengths.max() * n_channels), 20, _CASES_TO_SCREEN)
    )
    return balanced_sample(data.rows, data.targets.strata(), size, rng)[0]


def _shapes(
    cases: SeriesCases,
    rows: np.ndarray,
    channels: np.ndarray,
    events: Events,
    rng: np.random.Generator,
) -> tuple[torch.Tensor, np.ndarray, np.ndarray]:
    """``(cases, windows, dims)`` as the events' branch would see them, their starts, and
    which are mostly observed.
    """
    values, lengths = cases.padded(rows)[:, channels], cases.lengths[rows]
    branch, starts = (
        BranchModule(events.branch_state(len(channels), 0)),
        grid(lengths, events.width, max(1, events.width // 12)),
    )
    (features,) = window_features(
        values, lengths, [starts], [branch.reading], draw_kernels(values, 1, 0, rng)
    )
    seen = np.pad(np.cumsum(~np.isnan(values).all(axis=1), axis=1), ((0, 0), (1, 0)))
    before, after = (
        np.take_along_axis(seen, np.clip(starts + n, 0, values.shape[2]), axis=1)
        for n in (0, events.width)
    )
    return branch.summarise(features), starts, (starts >= 0) & (2 * (after - before) > events.width)


def _search(
    shapes: torch.Tensor,
    is_window: np.ndarray,
    is_whole: np.ndarray,
    is_own: np.ndarray,
    max_pairs: int,
) -> tuple[list[tuple[int, int]], float]:
    """The ``(case, window)`` of one class's events, and the best one's area under the ROC curve."""
    own, others = np.flatnonzero(is_own), np.flatnonzero(~is_own)
    count = min(_REFERENCES, (len(own) - _QUERIES) // 2, len(others) // 2)
    if count < 2 or not is_whole[own[:_QUERIES]].any():
        return [], 0.0
    queries, references = (
        own[:_QUERIES],
        np.append(own[_QUERIES : _QUERIES + count], others[:count]),
    )
    places = np.argwhere(is_whole[queries])
    places = places[:: max(3, -(-len(places) * len(references) * shapes.shape[1] // max_pairs))]
    places[:, 0] = queries[places[:, 0]]

    def nearest(chosen: np.ndarray, cases: np.ndarray) -> np.ndarray:
        vectors, found = shapes[chosen[:, 0], chosen[:, 1]], []
        for case in cases:
            windows = shapes[case, : is_window[case].sum()]
            found.append(
                torch.cat(
                    [
                        torch.addmm(windows.square().sum(dim=1), part, windows.T, alpha=-2).amin(
                            dim=1
                        )
                        for part in vectors.split(128)
                    ]
                )
            )
        return torch.stack(found).numpy()

    near, far = np.split(nearest(places, references), 2)
    spreads = near.std(axis=0) + far.std(axis=0)
    contrast = (far.mean(axis=0) - near.mean(axis=0)) / (spreads + np.median(spreads) + 1e-6)
    finalists = places[np.argsort(-contrast, kind="stable")[:_FINALISTS]]
    near, far = nearest(finalists, own[_QUERIES + count :]), nearest(finalists, others[count:])
    auc = stats.mannwhitneyu(far, near, method="asymptotic").statistic / (len(near) * len(far))
    surprise = (auc - 0.5) / np.sqrt((len(near) + len(far) + 1) / (12 * len(near) * len(far)))
    best = [
        n
        for n in np.argsort(-auc, kind="stable")[:_EVENTS_PER_CLASS]
        if surprise[n] > _LEAST_SURPRISE and auc[n] > _LEAST_AUC
    ]
    return [tuple(finalists[n]) for n in best], auc[best[0]] if best else 0.0
