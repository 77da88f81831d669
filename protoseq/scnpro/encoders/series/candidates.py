"""Propose windows that could be prototypes, and measure their distances to the cases."""

from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from protoseq.features.series_teacher import pooled
from protoseq.scnpro.config import Config
from protoseq.scnpro.data import TrainingData
from protoseq.scnpro.encoders.base import ANYWHERE
from protoseq.scnpro.encoders.series.branch import Branch
from protoseq.scnpro.encoders.series.feeds import SeriesFeed
from protoseq.scnpro.encoders.series.filters import Filter
from protoseq.scnpro.encoders.series.matcher import SeriesMatcher
from protoseq.scnpro.encoders.series.projection import make_filter
from protoseq.scnpro.encoders.series.sampling import shuffled
from protoseq.scnpro.encoders.series.screening import View
from protoseq.scnpro.encoders.series.searching import nearest_windows, starts_of
from protoseq.scnpro.encoders.series.threads import in_threads
from protoseq.scnpro.encoders.series.tuning import SeriesTuning
from protoseq.scnpro.encoders.series.windows import Windows, activity, as_given, emptiness
from protoseq.scnpro.segments import Segment, sources
from protoseq.sequences.series.cases import SeriesCases
from protoseq.training.batches import by_length

_NUMBERS_PER_CHUNK = 2**22
# Of the table of cases by candidates.
_MAX_CELLS = 12_000_000
# Two unrelated windows are about 2 apart, and opposite ones 4.
_FARTHEST = 4.0


class Candidates(NamedTuple):
    """Windows of training cases, as the prototypes of one large matcher."""

    matcher: SeriesMatcher
    segments: list[Segment]
    labels: np.ndarray
    centering: np.ndarray  # from 0 for the edge of an event to 1 for the whole of it
    anchors: np.ndarray  # (ways to anchor, 2, candidates), the first of them nowhere
    anchor_shares: np.ndarray  # (ways to anchor, candidates): of a usual case's windows


class Matches(NamedTuple):
    """Of every candidate in some cases, as ``(cases, ways to anchor, candidates)``."""

    distances: np.ndarray
    starts: np.ndarray
    summaries: list[np.ndarray]  # for each filter, its windows' vectors, pooled for the teacher


def propose(
    views: list[View],
    config: Config,
    data: TrainingData,
    tuning: SeriesTuning,
    rng: np.random.Generator,
) -> Candidates:
    """For each view and class, the winners of its race and random windows."""
    cases, least = data.cases, config.n_prototypes * config.has_fixed_count
    assert isinstance(cases, SeriesCases)
    n_groups = len(data.members) * len(views)
    total = max(tuning.n_candidates, tuning.least_candidates * len(data.members))
    usual = min(total, _MAX_CELLS // tuning.choosing_cases) / n_groups
    sizes = np.array([view.width for view in views]) / max(view.width for view in views)
    # A narrow candidate has more windows to search, and is less often of use.
    counts = (usual * sizes**0.4 / np.mean(sizes**0.4)).round().clip(max(2 * least, 2)).astype(int)

    def of_view(
        view: View, size: float, count: int, rng: np.random.Generator
    ) -> tuple[Branch | None, list[tuple]]:
        made, spreads = make_filter(view, size, config.latent_dim, data, tuning, rng)
        found: list[tuple] = []
        for label, members in data.members.items():
            winners = view.winners.get(label, [])[: count // 2]
            rows = shuffled(sources(cases, members, view.width, 1), data, rng)[:count]
            drawn = _random_windows(cases, rows, made, count, rng)
            # Edges of events often win a race, so the events themselves are offered too.
            moved = _centered(cases, winners + drawn[::2], made)[1] if tuning.centering else []
            mixed = [own for three in zip_longest(moved, winners, drawn) for own in three if own]
            own = _distinct(cases, mixed)[:count]
            own += [own[n % len(own)] for n in range(least - len(own) if own else 0)]
            shares = _centered(cases, own, made)[0]
            found += zip(own, [label] * len(own), shares, strict=True)
        if not found:
            return None, found
        vectors = made.of_segments(cases, [segment for segment, *_ in found])
        return Branch.untrained(made, *vectors, spreads), found

    made = in_threads(of_view, views, sizes.tolist(), counts.tolist(), rng.spawn(len(views)))
    branches, found = zip(*made, strict=True)
    matcher = SeriesMatcher(cases.n_channels, tuple(filter(None, branches)))
    segments, labels, shares = zip(*(row for own in found for row in own), strict=True)
    starts = np.array([segment.start for segment in segments])
    strides = np.array([branch.filter.stride for branch in matcher.parts])[matcher.branches()]
    anchors = [np.broadcast_to(np.array(ANYWHERE)[:, None], (2, len(starts)))]
    for share in tuning.anchor_margins:
        margins = np.maximum(round(share * np.median(data.lengths)), strides)
        anchors.append(np.array([np.maximum(starts - margins, 0), starts + margins]))
    limits = np.array(anchors, np.int32)
    last = np.maximum(np.median(data.lengths) - matcher.widths, 0)
    spans = np.diff(np.minimum(limits, last) // strides, axis=1)[:, 0]
    allowed = (spans + 1) / (last // strides + 1)
    return Candidates(matcher, list(segments), np.array(labels), np.array(shares), limits, allowed)


def match(candidates: Candidates, feed: SeriesFeed, rows: np.ndarray) -> Matches:
    parts, numbers = candidates.matcher.parts, candidates.matcher.branches()
    size = (len(rows), *candidates.anchors.shape[::2])
    distances, starts, summaries = np.empty(size, np.float32), np.empty(size, np.int32), []

    def fill(chunk: np.ndarray, number: int, windows: Windows) -> np.ndarray:
        own = slice(*np.searchsorted(numbers, [number, number + 1]))
        limits = np.ascontiguousarray(candidates.anchors[:, :, own])
        least, winners = nearest_windows(windows, parts[number].patterns, limits)
        distances[chunk, :, own] = least.clip(0, _FARTHEST)
        found = starts_of(windows, winners.reshape(len(chunk), -1))
        starts[chunk, :, own] = found.reshape(winners.shape)
        shapes, latents, places = (array[windows.rows] for array in (*windows[:2], windows.starts))
        return np.hstack([pooled(shapes, places), pooled(latents, places)])

    n_cases = max(_NUMBERS_PER_CHUNK // feed.numbers_per_case(), 1)
    chunks = list(by_length(np.arange(len(rows)), feed.lengths[rows], n_cases))
    for chunk in chunks:
        arguments = [chunk] * len(parts), range(len(parts)), feed.inputs(rows[chunk])
        summaries.append(in_threads(fill, *arguments))
    order = np.argsort(np.concatenate(chunks))
    return Matches(
        distances, starts, [np.vstack(own)[order] for own in zip(*summaries, strict=True)]
    )


def _random_windows(
    cases: SeriesCases, rows: np.ndarray, filter: Filter, count: int, rng: np.random.Generator
) -> list[Segment]:
    """Up to twice ``count``, spread over ``rows``, from the windows that are least empty."""
    values, lengths = as_given(cases, rows, filter.channels), cases.lengths[rows]
    starts = filter.starts(values, lengths)
    empty = emptiness(values, starts, filter.width)
    is_offered = (empty <= empty.min() + 1e-9) & (starts >= 0)
    # Each case's first window in a random order, then each one's second, and so on.
    order = np.argsort(rng.random(starts.shape) - is_offered, axis=1)
    ranks, at = np.nonzero(np.take_along_axis(is_offered, order, axis=1).T)
    ranks, at = ranks[: 2 * count], at[: 2 * count]
    chosen = starts[at, order[at, ranks]]
    stops = np.minimum(chosen + filter.width, lengths[at])
    return list(map(Segment, rows[at].tolist(), chosen.tolist(), stops.tolist()))


def _centered(
    cases: SeriesCases, segments: list[Segment], filter: Filter
) -> tuple[list[float], list[Segment]]:
    """Each one's activity over that of the most active window which overlaps it, and that one."""
    if not segments:
        return [], []
    rows, firsts, _ = np.array(segments).T
    values, lengths = as_given(cases, rows, filter.channels), cases.lengths[rows]
    starts, at = filter.starts(values, lengths), np.arange(len(rows))
    own = (starts == firsts[:, None]).argmax(axis=1)
    empty, active = emptiness(values, starts, filter.width), activity(values, starts, filter.width)
    is_rival = (np.abs(starts - firsts[:, None]) < filter.width) & (empty <= empty[at, own, None])
    best = np.where(is_rival, active, -1).argmax(axis=1)
    stops = np.minimum(starts[at, best] + filter.width, lengths)
    moved = map(Segment, rows.tolist(), starts[at, best].tolist(), stops.tolist())
    return (active[at, own] / active[at, best]).tolist(), list(moved)


def _distinct(cases: SeriesCases, segments: list[Segment]) -> list[Segment]:
    """Without those that copy an earlier one's values."""
    found: dict[bytes, Segment] = {}
    for case, start, stop in segments:
        values = np.asarray(cases.source[case][:, start:stop], np.float64)
        found.setdefault(values.tobytes(), Segment(case, start, stop))
    return list(found.values())
