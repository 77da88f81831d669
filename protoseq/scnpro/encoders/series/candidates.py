"""Candidate windows of series, and the choice among them and their anchors."""

from collections.abc import Iterator
from itertools import chain, islice, zip_longest
from typing import NamedTuple

import numpy as np
import torch

from protoseq.scnpro.config import Config
from protoseq.scnpro.data import TrainingData
from protoseq.scnpro.encoders.base import ANYWHERE
from protoseq.scnpro.encoders.series.branch_module import BranchModule
from protoseq.scnpro.encoders.series.feeds import SeriesFeed
from protoseq.scnpro.encoders.series.matcher import SeriesMatcher
from protoseq.scnpro.encoders.series.module import SeriesModule
from protoseq.scnpro.encoders.series.screening import Events
from protoseq.scnpro.encoders.series.windows import nearest
from protoseq.scnpro.heads.radius import RadiusHead
from protoseq.scnpro.segments import Segment, sources
from protoseq.scnpro.selection import SoftTargets, best_radii, hinge, radius_options, select
from protoseq.sequences.series.cases import SeriesCases
from protoseq.state import State
from protoseq.training.modules import to_numpy

_IN_ALL, _LEAST_PER_CLASS, _PER_PROTOTYPE = 900, 45, 17
# How far from its own start an anchored candidate is looked for, as shares of the median length.
_MARGINS = (0.03, 0.12)
# Of a candidate's gain, if it is anchored: where position does not matter, it should not be used.
_ANCHOR_CREDIT = 0.6
# Two unrelated windows are about 2 apart, and opposite ones 4.
_MAX_RADIUS, _FARTHEST = 1.6, 4.0
_LEAST_GAIN = 0.002


class Candidates(NamedTuple):
    """In the order of the matcher's branches, which hold their summaries."""

    segments: list[Segment]
    labels: np.ndarray
    branches: np.ndarray
    anchors: np.ndarray  # (ways to anchor, candidates, 2), the first of them nowhere
    is_event: np.ndarray


def draw_candidates(
    matcher: SeriesModule,
    config: Config,
    data: TrainingData,
    events: Events | None,
    taken: set[Segment],
    rng: np.random.Generator,
) -> Candidates | None:
    """None if all are ``taken``. Otherwise a class repeats only where it has no other window."""
    cases, found = data.cases, []
    assert isinstance(cases, SeriesCases)
    least = config.n_prototypes * config.has_fixed_count
    count = max(_IN_ALL // len(data.members), _LEAST_PER_CLASS) // len(matcher.parts)
    count = max(min(count, _PER_PROTOTYPE * config.n_prototypes), 2 * least)
    for number, branch in enumerate(matcher.parts):
        own, known = [], events.segments if events and events.width == branch.width else None
        for label, members in data.members.items():
            drawn = _windows(
                cases,
                sources(cases, members, branch.width, 1),
                matcher.channels,
                branch,
                count,
                rng,
            )
            if known is not None:
                drawn = known[label] + drawn[: max(max(least, 1) - len(known[label]), 0)]
            drawn = [segment for segment in drawn if segment not in taken] or drawn
            drawn += [drawn[n % len(drawn)] for n in range(least - len(drawn))]
            own += drawn
            found += [
                (segment, label, number, branch.stride, known is not None) for segment in drawn
            ]
        branch.prototypes = matcher.summarise(cases, branch, own)
    segments, *columns = zip(*found, strict=True)
    if taken.issuperset(segments):
        return None
    labels, branches, strides, is_event = map(np.array, columns)
    starts, anchors = (
        np.array([segment.start for segment in segments]),
        [np.tile(ANYWHERE, (len(segments), 1))],
    )
    for share in _MARGINS:
        margins = np.maximum(round(share * np.median(data.lengths)), strides)
        anchors.append(np.column_stack([np.maximum(starts - margins, 0), starts + margins]))
    return Candidates(list(segments), labels, branches, np.stack(anchors), is_event)


def _windows(
    cases: SeriesCases,
    rows: np.ndarray,
    channels: np.ndarray,
    branch: BranchModule,
    count: int,
    rng: np.random.Generator,
) -> list[Segment]:
    """Up to ``count`` distinct windows, spread over ``rows``."""
    rows = rng.permutation(rows)[:count]
    spans = [np.ptp(_unpadded(cases.source[row][channels, : cases.lengths[row]])) for row in rows]
    # In a case far shorter than the window, every window is mostly its padding by zeros.
    least = min(branch.width // 2, max(spans))
    rows = rows[np.array(spans) >= least]
    offers = [
        islice(_clear_windows(cases, row, channels, branch, rng), -(-2 * count // len(rows)))
        for row in rows.tolist()
    ]
    distinct: dict[bytes, Segment] = {}
    for window in filter(None, chain.from_iterable(zip_longest(*offers))):
        distinct.setdefault(
            cases.source[window.case][:, window.start : window.stop].astype(np.float64).tobytes(),
            window,
        )
    return list(distinct.values())[:count]


def _unpadded(values: np.ndarray) -> tuple[int, int]:
    """The first and last step that is not zero."""
    real = np.flatnonzero((values != 0).any(axis=0))
    return (real[0], real[-1]) if len(real) else (0, values.shape[1])


def _clear_windows(
    cases: SeriesCases,
    row: int,
    channels: np.ndarray,
    branch: BranchModule,
    rng: np.random.Generator,
) -> Iterator[Segment]:
    """One case's observed windows in random order, without those that lie in padding by zeros."""
    length = int(cases.lengths[row])
    starts, values = branch.starts(np.array([length]))[0], cases.source[row][channels, :length]
    seen = np.append(0, np.cumsum(~np.isnan(values).all(axis=0)))
    starts = starts[seen[np.minimum(starts + branch.width, length)] > seen[starts]]
    first, last = _unpadded(values)
    padding = np.maximum(first - starts, 0) + np.maximum(starts + branch.width - last - 1, 0)
    for start in rng.permutation(
        starts[padding <= max(padding.min(initial=length), branch.width // 8)]
    ).tolist():
        yield Segment(row, start, min(start + branch.width, length))


@torch.no_grad()
def candidate_distances(
    matcher: SeriesModule, candidates: Candidates, feed: SeriesFeed, rows: np.ndarray
) -> np.ndarray:
    """``(rows, ways to anchor, candidates)``."""
    table = np.empty((len(rows), *candidates.anchors.shape[:2]), dtype=np.float32)
    bounds = np.searchsorted(candidates.branches, np.arange(len(matcher.parts) + 1))
    vectors = [branch.vectors for branch in matcher.parts]
    for chunk in matcher.chunks(feed.lengths[rows]):
        for number, (*arrays, picked) in enumerate(feed.inputs(rows[chunk])):
            summaries, starts, last_starts = (array[picked] for array in arrays)
            own = slice(*bounds[number : number + 2])
            distances = to_numpy(
                matcher.parts[number].distances(
                    torch.from_numpy(summaries).to(vectors[number]), vectors[number]
                )
            )
            for way, anchors in enumerate(candidates.anchors):
                table[chunk, way, own] = nearest(distances, starts, last_starts, anchors[own])[0]
    return table.clip(0, _FARTHEST, out=table)


def choose_prototypes(
    matcher: SeriesModule,
    candidates: Candidates,
    distances: np.ndarray,
    targets: SoftTargets,
    config: Config,
) -> tuple[State, list[Segment]]:
    """The state of a network with the chosen candidates, and their segments."""
    n_cases, n_ways, count = distances.shape
    distances, origins = distances.reshape(n_cases, -1), np.tile(np.arange(count), n_ways)
    labels, credit = (
        candidates.labels[origins],
        np.where(np.arange(len(origins)) < count, 1, _ANCHOR_CREDIT),
    )
    radii = best_radii(
        distances, labels, targets, radius_options(distances, labels, targets, _MAX_RADIUS)
    )
    strengths, quota = (
        hinge(distances, radii),
        config.quota(candidates.branches[origins], _LEAST_GAIN),
    )
    chosen = select(strengths, labels, origins, targets, quota, credit)
    chosen = chosen[np.argsort(origins[chosen])]

    anchors = candidates.anchors[0].copy()
    anchors[origins[chosen]] = candidates.anchors.reshape(-1, 2)[chosen]
    for number, branch in enumerate(matcher.parts):
        branch.anchors = torch.from_numpy(anchors[candidates.branches == number])
    head = RadiusHead.starting(
        strengths[:, chosen],
        labels[chosen],
        radii[chosen],
        np.full(len(chosen), _MAX_RADIUS),
        targets,
    )
    state = SeriesMatcher.from_state(matcher.to_state()).keeping(
        np.isin(np.arange(count), origins[chosen])
    )
    return state.to_state() | {"head": head.to_state()}, [
        candidates.segments[n] for n in origins[chosen]
    ]
