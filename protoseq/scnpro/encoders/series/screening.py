"""Which widths and channels deserve a filter, and where their most telling windows are.

Every width is tried on every channel, and on growing groups of the best channels. Windows of a few
cases race each other by how much nearer they come to their own class than to others, as in a
contrast profile (Mercer et al., 2021). The field is cut as more cases are seen.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from protoseq.features.window_features import Reading, no_kernels, window_features
from protoseq.scnpro.data import TrainingData
from protoseq.scnpro.encoders.base import ANYWHERE
from protoseq.scnpro.encoders.series.filters import SPREAD_WEIGHT, shape_scales
from protoseq.scnpro.encoders.series.searching import Patterns, nearest_windows
from protoseq.scnpro.encoders.series.threads import in_threads
from protoseq.scnpro.encoders.series.tuning import SeriesTuning
from protoseq.scnpro.encoders.series.windows import Windows, as_given, emptiness, observed_starts
from protoseq.scnpro.segments import Segment
from protoseq.sequences.series.cases import SeriesCases
from protoseq.training.batches import balanced_sample

_VALUES_TO_SCREEN, _LEAST_CASES, _CASES_PER_CLASS = 8_000_000, 20, 4
# Larger groups are not raced: their vectors would be long, and much like those of all channels.
_MAX_GROUP = 8
# Each round sees this many cases of the class and as many others, and an eighth go on.
_ROUNDS, _CUT, _FINALISTS = (4, 12, 48), 8, 4
_QUERY_CASES, _PAIRS_PER_CASE = 4, 4_000_000
_FARTHEST = 8.0
# The squared correlation that the best of many windows gets by luck, times the number of cases.
_LUCK = 11.0


class View(NamedTuple):
    """A width and some channels, with each class's score from 0 to 1 and its best windows."""

    width: int
    channels: tuple[int, ...]
    scores: np.ndarray
    winners: dict[int, list[Segment]]


def ladder(lengths: np.ndarray, tuning: SeriesTuning) -> tuple[int, ...]:
    """Widths from the widest down, each half the last. Short series get three all the same."""
    widest = min(max(round(tuning.widest * np.median(lengths)), 6), int(lengths.max()))
    widths = [round(widest / 2**n) for n in range(20) if widest / 2**n >= tuning.narrowest]
    if len(widths) < 3:
        widths = np.geomspace(widest, min(max(widest / 4, 3), widest), 3).round().tolist()
    return tuple(sorted(set(map(int, widths)), reverse=True))


def screen(
    data: TrainingData,
    widths: tuple[int, ...],
    n_broad: int,
    tuning: SeriesTuning,
    rng: np.random.Generator,
) -> list[View]:
    """The first ``n_broad`` widths on all channels, and then the views that add most to them.

    Evidence that is spread thinly shows in no single window, so the broad views need not win.
    """
    assert isinstance(data.cases, SeriesCases)
    n_channels, sample = data.cases.n_channels, _Sample.of(data, tuning, rng)
    raced = in_threads(sample.views, widths, rng.spawn(len(widths)))
    views, every = [view for own in raced for view in own], tuple(range(n_channels))
    places = {(view.width, view.channels): n for n, view in enumerate(views)}
    for width in widths[:n_broad]:
        if (width, every) not in places:
            places[width, every] = len(views)
            views.append(View(width, every, np.zeros(data.n_classes), {}))

    # Of equally telling views, a wide one is cheaper, and one with few channels says more.
    merits = np.array(
        [
            view.scores * (view.width / max(widths)) ** 0.4 * len(view.channels) ** -0.4
            for view in views
        ]
    )
    reads = np.array([np.isin(every, view.channels) for view in views])
    broad = [places[width, every] for width in widths[:n_broad]]
    n_more = round(tuning.screened_filters * min(n_channels, 6) ** 0.9)
    return [views[n] for n in _most_telling(merits, reads, broad, n_more)]


def without_outclassed(views: list[View], lead: float) -> list[View]:
    """Beside an event that tells the classes apart, other views could only learn noise.

    A view goes if another scores more by ``lead`` for every class but one, which needs no pattern.
    """
    scores = np.array([view.scores for view in views])
    behind = np.sort(scores.max(axis=0) - scores, axis=1)[:, :2].max(axis=1)
    is_best = ((scores == scores.max(axis=0)) & (scores > 0)).any(axis=1)
    return [view for view, is_kept in zip(views, is_best | (behind < lead), strict=True) if is_kept]


def _most_telling(merits: np.ndarray, reads: np.ndarray, taken: list[int], count: int) -> list[int]:
    """``taken`` and up to ``count`` more. A class gains ever less from the same channels."""
    taken, shares = list(taken), reads / reads.sum(axis=1, keepdims=True)
    for _ in range(min(count, len(merits) - len(taken))):
        known = shares[taken].T @ merits[taken] + merits.max() / 4 + 1e-9
        gains = np.log1p(merits / (shares @ known)).sum(axis=1)
        gains[taken] = -1
        if gains.max() <= 0:
            break
        taken.append(int(gains.argmax()))
    return taken


@dataclass(frozen=True)
class _Sample:
    """The cases on which windows race."""

    cases: SeriesCases
    rows: np.ndarray
    values: np.ndarray
    indicator: np.ndarray
    tuning: SeriesTuning

    @classmethod
    def of(cls, data: TrainingData, tuning: SeriesTuning, rng: np.random.Generator) -> "_Sample":
        cases = data.cases
        assert isinstance(cases, SeriesCases)
        room = max(_VALUES_TO_SCREEN // (data.lengths.max() * cases.n_channels), _LEAST_CASES)
        size = min(max(tuning.screened_cases, _CASES_PER_CLASS * data.n_classes), room)
        rows = rng.permutation(balanced_sample(data.rows, data.targets.strata(), size, rng)[0])
        values = cases.padded(rows).astype(np.float32)
        return cls(cases, rows, values, data.targets.indicator(rows) > 0, tuning)

    def views(self, width: int, rng: np.random.Generator) -> list[View]:
        """Each channel alone, and then the best two, four and eight together."""
        n_channels = self.values.shape[1]
        views = [self._view(width, (channel,), rng) for channel in range(n_channels)]
        scores = np.array([view.scores for view in views])
        best = _most_telling(scores, np.ones((n_channels, 1)), [], _MAX_GROUP)
        sizes = sorted({min(2**n, len(best)) for n in range(1, _MAX_GROUP.bit_length())} - {0, 1})
        return views + [self._view(width, tuple(sorted(best[:size])), rng) for size in sizes]

    def _view(self, width: int, channels: tuple[int, ...], rng: np.random.Generator) -> View:
        windows, lengths = self._windows(width, channels), self.cases.lengths[self.rows]
        scores, winners = np.zeros(self.indicator.shape[1]), {}
        for label, is_own in enumerate(self.indicator.T):
            own, others = np.flatnonzero(is_own), rng.permutation(np.flatnonzero(~is_own))
            if len(own) and len(others):
                places, judges = self._entrants(windows, own, width, channels)
                scores[label], places = _race(windows, places, judges, others)
                starts = windows.starts[tuple(places.T)]
                stops = np.minimum(starts + width, lengths[places[:, 0]])
                found = np.column_stack([self.rows[places[:, 0]], starts, stops])
                winners[label] = [Segment(*segment) for segment in found.tolist()]
        return View(width, channels, scores, winners)

    def _windows(self, width: int, channels: tuple[int, ...]) -> Windows:
        """With plain vectors, which need no fitting: shape, level and the finest roughness."""
        values, lengths = self.values[:, channels], self.cases.lengths[self.rows]
        starts = observed_starts(values, lengths, width, self.tuning.stride(width))
        count, n_taps = len(channels), self.tuning.n_taps(width, len(channels))
        reading = Reading(width, n_taps, no_kernels(count), int(width > 1))
        vectors = window_features(values, lengths, starts, reading)
        scales = np.full(vectors.shape[2], SPREAD_WEIGHT * count**-0.5, np.float32)
        scales[: count * (n_taps + 1)] = shape_scales(count, n_taps)
        vectors *= scales
        return Windows.of(
            vectors, np.empty((*starts.shape, 0), np.float32), starts, lengths - width
        )

    def _entrants(
        self, windows: Windows, own: np.ndarray, width: int, channels: tuple[int, ...]
    ) -> tuple[np.ndarray, np.ndarray]:
        """The ``(case, window)`` of every second window of a few cases, and the class's others."""
        room = 2 * _PAIRS_PER_CASE // windows.starts.shape[1] ** 2
        count = max(min(_QUERY_CASES, len(own) // 3, room), 1)
        raw = as_given(self.cases, self.rows[own[:count]], channels)
        places = np.argwhere(emptiness(raw, windows.starts[own[:count]], width) == 0)[::2]
        places[:, 0] = own[places[:, 0]]
        return places, own[count:] if len(own) > 1 else own


def _race(
    windows: Windows, places: np.ndarray, own: np.ndarray, others: np.ndarray
) -> tuple[float, np.ndarray]:
    """The best ``places``, and the first one's squared correlation with the class, less luck."""
    if not len(places):
        return 0.0, places
    for size in _ROUNDS:
        rows = np.append(own[:size], others[:size])
        truth = np.arange(len(rows)) < len(own[:size])
        at = tuple(places.T)
        patterns = Patterns(
            windows.shapes[at], windows.latents[at], np.zeros(len(places), np.float32)
        )
        limits = np.repeat(np.array(ANYWHERE, np.int32)[None, :, None], len(places), axis=2)
        distances = nearest_windows(windows._replace(rows=rows), patterns, limits)[0][:, 0]
        distances = distances.clip(max=_FARTHEST)
        spreads = distances.std(axis=0)
        contrasts = (truth.mean() - truth) @ distances / (len(rows) * truth.std())
        contrasts /= np.maximum(spreads, 0.8 * np.median(spreads)) + 1e-6
        count = _FINALISTS if size == _ROUNDS[-1] else max(len(places) // _CUT, _CUT)
        places = places[np.argsort(-contrasts, kind="stable")[:count]]
    return max(max(contrasts.max(), 0) ** 2 - _LUCK / len(rows), 0), places
