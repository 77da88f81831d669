"""Which widths and channels deserve a filter, and where their best windows are.

Every width is tried on every channel, and on growing groups of the best channels. Windows of a few
cases race each other by how much nearer they come to their own class than to others, as in a
contrast profile (Mercer et al., 2021). The field is cut as more cases are seen.
"""

from collections import defaultdict
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from protoseq.features.window_features import Reading, no_kernels, window_features
from protoseq.scnpro.data import TrainingData
from protoseq.scnpro.encoders.base import ANYWHERE
from protoseq.scnpro.encoders.series.association import correlations, effective_size, unexplained
from protoseq.scnpro.encoders.series.filters import SPREAD_WEIGHT, shape_scales
from protoseq.scnpro.encoders.series.sampling import stratified, within_classes
from protoseq.scnpro.encoders.series.searching import Patterns, nearest_windows
from protoseq.scnpro.encoders.series.threads import in_threads
from protoseq.scnpro.encoders.series.tuning import SeriesTuning
from protoseq.scnpro.encoders.series.windows import Windows, as_given, emptiness, observed_starts
from protoseq.scnpro.segments import Segment
from protoseq.sequences.series.cases import SeriesCases

_VALUES_TO_SCREEN, _LEAST_CASES, _CASES_PER_CLASS = 8_000_000, 20, 4
# Larger groups are not raced: their vectors would be long, and much like those of all channels.
_MAX_GROUP = 8
# For each round, how many cases of the class it sees, with as many others, and the fewest windows
# that go on. Of a large field, an eighth go on.
_ROUNDS, _CUT, _FINALISTS = ((4, 48), (16, 12), (80, 0)), 8, 4
_QUERY_CASES, _PAIRS_PER_CASE = 6, 2_000_000
_FARTHEST = 8.0
# The squared correlation that the best of many windows gets by luck, times the number of cases.
_LUCK = 11.0


class View(NamedTuple):
    """A width and some channels, with each class's best windows."""

    width: int
    channels: tuple[int, ...]
    winners: dict[int, list[Segment]]


class _Contrast(NamedTuple):
    """Cases of one class against cases without it, as positions in the sample."""

    label: int
    own: np.ndarray
    others: np.ndarray


class _Result(NamedTuple):
    """Of one race."""

    score: float  # the winner's squared correlation with the class, less luck
    winners: list[Segment]
    unexplained: np.ndarray  # the cases of the class that the winner misses


_Results = dict[tuple[int, tuple[int, ...]], dict[int, _Result]]


def ladder(lengths: np.ndarray, tuning: SeriesTuning) -> tuple[int, ...]:
    """Widths from the widest down, each half the last. Short series get three all the same."""
    widest = min(max(round(tuning.widest * np.median(lengths)), tuning.short), int(lengths.max()))
    widths = [round(widest / 2**n) for n in range(20) if widest / 2**n >= tuning.narrowest]
    if len(widths) < 3:
        least = min(max(widest / 4, tuning.short / 2), widest)
        widths = np.geomspace(widest, least, 3).round().tolist()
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
    sample = _Sample.of(data, tuning, rng)
    contrasts = [
        _Contrast(label, np.flatnonzero(is_own), np.flatnonzero(~is_own))
        for label, is_own in enumerate(sample.indicator.T)
        if is_own.any() and not is_own.all()
    ]
    every = tuple(range(sample.values.shape[1]))
    results: _Results = defaultdict(dict, {(width, every): {} for width in widths[:n_broad]})
    broad = [list(results).index((width, every)) for width in widths[:n_broad]]

    def race(numbers: range) -> None:
        numbered = {n: contrasts[n] for n in numbers}
        for found in in_threads(partial(sample.race, numbered), widths if numbered else ()):
            for key, own in found.items():
                results[key] |= own

    race(range(n_classes := len(contrasts)))
    # A few cases of a class may show another pattern, which the class as a whole would drown.
    for n in range(n_classes):
        best = max((own[n] for own in results.values() if n in own), key=lambda own: own.score)
        if best.score and len(best.unexplained):
            contrasts.append(contrasts[n]._replace(own=best.unexplained))
    race(range(n_classes, len(contrasts)))

    views, scores = [], np.zeros((len(results), max(len(contrasts), 1)))
    for row, ((width, channels), found) in zip(scores, results.items(), strict=True):
        views.append(View(width, channels, defaultdict(list)))
        for n, result in sorted(found.items(), key=lambda item: -item[1].score):
            row[n] = result.score
            views[-1].winners[contrasts[n].label] += result.winners
    return [views[n] for n in _worth_a_filter(views, scores, broad, len(every), tuning)]


def channels_of(
    data: TrainingData, segment: Segment, tuning: SeriesTuning, rng: np.random.Generator
) -> tuple[int, ...]:
    """The channels on which a segment is nearer to cases of its class than to any others."""
    sample, (case, start, stop) = _Sample.of(data, tuning, rng), segment
    values = sample.cases.slices(*np.array([segment]).T).astype(np.float32)
    labels = data.targets.indicator(np.array([case]))[0]
    is_own, width = sample.indicator[:, labels].all(axis=1), np.array([stop - start])
    leads = np.full(values.shape[1], -np.inf)
    for channel in np.flatnonzero(~np.isnan(values[0]).all(axis=1)).tolist():
        pattern = _plain_windows(values[:, [channel]], width, stop - start, tuning).shapes[0]
        distances = _distances(sample.windows(stop - start, (channel,)), pattern)[:, 0]
        # The nearest tenth, since the pattern may be rare. Its own case is at no distance.
        sides = np.append(distances[is_own & (sample.rows != case)], 0), distances[~is_own]
        own, others = (np.sort(side)[: len(side) // 10 + 1] for side in sides)
        leads[channel] = max(others.mean() - own.mean(), 0) if len(others) else 0
    return tuple(np.flatnonzero(leads >= leads.max() / 2).tolist())


def _worth_a_filter(
    views: list[View], scores: np.ndarray, broad: list[int], n_channels: int, tuning: SeriesTuning
) -> list[int]:
    """``scores`` is ``(views, contrasts)``."""
    widths, sizes = np.array([(view.width, len(view.channels)) for view in views]).T[:, :, None]
    # Of equally good views, a wide one is cheaper, and one with few channels says more.
    merits = scores * (widths / widths.max()) ** 0.4 * sizes**-0.4
    reads = np.array([np.isin(range(n_channels), view.channels) for view in views])
    count = round(tuning.screened_filters * (1 + np.log2(n_channels)))
    taken = _most_useful(merits, reads, broad, count)
    # However many that takes, no class goes without a view that is far better for it.
    scores = scores * sizes**-0.4
    while (leads := (scores - scores[taken].max(axis=0)).max(axis=1)).max() > tuning.decisive_lead:
        taken.append(int(leads.argmax()))
    return taken


def _most_useful(merits: np.ndarray, reads: np.ndarray, taken: list[int], count: int) -> list[int]:
    """``taken`` and up to ``count`` more. A class gains ever less from the same channels."""
    taken, shares = list(taken), reads / reads.sum(axis=1, keepdims=True)
    for _ in range(count):
        known = shares[taken].T @ merits[taken] + merits.max() / 4 + 1e-9
        gains = np.log1p(merits / (shares @ known)).sum(axis=1)
        gains[taken] = -1
        if gains.max() <= 0:
            break
        taken.append(int(gains.argmax()))
    return taken


@dataclass(frozen=True)
class _Sample:
    """The cases on which windows race. The weightiest tend to come first."""

    cases: SeriesCases
    rows: np.ndarray
    values: np.ndarray
    indicator: np.ndarray
    weights: np.ndarray
    tuning: SeriesTuning

    @classmethod
    def of(cls, data: TrainingData, tuning: SeriesTuning, rng: np.random.Generator) -> "_Sample":
        cases, targets = data.cases, data.targets
        assert isinstance(cases, SeriesCases)
        room = max(_VALUES_TO_SCREEN // (data.lengths.max() * cases.n_channels), _LEAST_CASES)
        size = min(max(tuning.screened_cases, _CASES_PER_CLASS * data.n_classes), room)
        rows = stratified(data, size, rng)
        values, weights = cases.padded(rows).astype(np.float32), within_classes(data)[rows]
        return cls(cases, rows, values, targets.indicator(rows) > 0, weights, tuning)

    def race(self, contrasts: dict[int, _Contrast], width: int) -> _Results:
        """Each channel alone, and then the best two, four and eight together."""

        def on(channels: tuple[int, ...]) -> dict[int, _Result]:
            windows = self.windows(width, channels)
            return {n: self._race(windows, own, width, channels) for n, own in contrasts.items()}

        found: _Results = {(width, (c,)): on((c,)) for c in range(self.values.shape[1])}
        scores = np.array([[result.score for result in own.values()] for own in found.values()])
        best = _most_useful(scores, np.ones((len(scores), 1)), [], _MAX_GROUP)
        sizes = sorted({min(2**n, len(best)) for n in range(1, _MAX_GROUP.bit_length())} - {0, 1})
        for group in (sorted(best[:size]) for size in sizes):
            # Channels are read together only if that beats each of them alone.
            pairs = zip(on(tuple(group)).items(), scores[group].max(axis=0), strict=True)
            found[width, tuple(group)] = {
                n: own._replace(score=own.score * (own.score > alone)) for (n, own), alone in pairs
            }
        return found

    def windows(self, width: int, channels: tuple[int, ...]) -> Windows:
        lengths = self.cases.lengths[self.rows]
        return _plain_windows(self.values[:, channels], lengths, width, self.tuning)

    def _race(
        self, windows: Windows, contrast: _Contrast, width: int, channels: tuple[int, ...]
    ) -> _Result:
        """Every second window of a few cases enters, and the class's other cases judge."""
        own, room = contrast.own, 2 * _PAIRS_PER_CASE // windows.starts.shape[1] ** 2
        count = max(min(_QUERY_CASES, len(own) // 3, room), 1)
        raw = as_given(self.cases, self.rows[own[:count]], channels)
        places = np.argwhere(emptiness(raw, windows.starts[own[:count]], width) == 0)[::2]
        places[:, 0], judges = own[places[:, 0]], own[count:] if len(own) > 1 else own
        if not len(places):
            return _Result(0.0, [], own[:0])
        for size, fewest in _ROUNDS:
            rows = np.append(judges[:size], contrast.others[:size])
            is_own, weights = np.arange(len(rows)) < len(judges[:size]), self.weights[rows]
            distances = _distances(windows._replace(rows=rows), windows.shapes[tuple(places.T)])
            scores = correlations(~is_own, distances, weights, least_spread=0.8)
            order = np.argsort(-scores, kind="stable")
            places = places[order[: max(len(places) // _CUT, fewest) if fewest else _FINALISTS]]
        cases, starts = self.rows[places[:, 0]], windows.starts[tuple(places.T)]
        stops = np.minimum(starts + width, self.cases.lengths[cases])
        return _Result(
            max(max(scores.max(), 0) ** 2 - _LUCK / effective_size(weights), 0),
            list(map(Segment, cases.tolist(), starts.tolist(), stops.tolist())),
            rows[unexplained(distances[:, order[0]], is_own)],
        )


def _plain_windows(
    values: np.ndarray, lengths: np.ndarray, width: int, tuning: SeriesTuning
) -> Windows:
    """With vectors that need no fitting: shape, level and the finest roughness."""
    starts, count = observed_starts(values, lengths, width, tuning.stride(width)), values.shape[1]
    reading = Reading(width, tuning.n_taps(width, count), no_kernels(count), int(width > 1))
    vectors = window_features(values, lengths, starts, reading)
    scales = np.full(vectors.shape[2], SPREAD_WEIGHT * count**-0.5, np.float32)
    scales[: count * (reading.n_taps + 1)] = shape_scales(count, reading.n_taps)
    vectors *= scales
    return Windows.of(vectors, np.empty((*starts.shape, 0), np.float32), starts, lengths - width)


def _distances(windows: Windows, vectors: np.ndarray) -> np.ndarray:
    """``(cases, vectors)``, to the nearest of some plain windows."""
    count = len(vectors)
    patterns = Patterns(vectors, np.empty((count, 0), np.float32), np.zeros(count, np.float32))
    limits = np.repeat(np.array(ANYWHERE, np.int32)[None, :, None], count, axis=2)
    return nearest_windows(windows, patterns, limits)[0][:, 0].clip(max=_FARTHEST)
