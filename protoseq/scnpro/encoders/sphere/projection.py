"""Choose the real training segments that prototypes stand on."""

from collections.abc import Hashable, Iterable
from itertools import chain

import numpy as np
import torch
from scipy import linalg

from protoseq.scnpro.encoders.sphere.scanning import Scanner
from protoseq.scnpro.segments import (
    Segment,
    all_windows,
    random_windows,
    sources,
)
from protoseq.sequences.reader import Cases
from protoseq.sequences.series import SeriesCases
from protoseq.training.modules import to_numpy

_CANDIDATES_PER_PROTOTYPE = 5
_MAX_CANDIDATES = 3_000
_RIDGE = 1.0
_NEAREST_TO_KEEP = 64
# Per class.
_CASES_TO_SEARCH = 5_000


class DistinctSegments:
    """Hands out segments so that no two hold the same values while another is on offer."""

    def __init__(self, cases: Cases) -> None:
        self.cases = cases
        self.taken: set[Hashable] = set()

    def take(self, offers: Iterable[Segment]) -> Segment:
        """The first offer with new content, or the first of all if none is new."""
        first = None
        for segment in offers:
            first = first or segment
            if (content := self.content(segment)) not in self.taken:
                self.taken.add(content)
                return segment
        assert first is not None
        return first

    def content(self, segment: Segment) -> Hashable:
        case, start, stop = segment
        if isinstance(self.cases, SeriesCases):
            return self.cases.source[case][:, start:stop].astype(np.float64).tobytes()
        offset = self.cases.offsets[case]
        return self.cases.numbers[offset + start : offset + stop].tobytes()


def choose_informative(
    scanner: Scanner,
    members: dict[int, np.ndarray],
    per_class: int,
    rows: np.ndarray,
    truth: np.ndarray,
    rng: np.random.Generator,
) -> list[list[Segment]]:
    """Pick from random candidates by forward regression of ``truth`` on their similarities.

    In each round, every class takes the candidate that best explains what the earlier picks
    leave unexplained about that class.
    """
    matcher, cases = scanner.matcher, scanner.cases
    pool_size = max(
        per_class, min(_CANDIDATES_PER_PROTOTYPE * per_class, _MAX_CANDIDATES // len(members))
    )
    pools = [
        {
            label: random_windows(
                cases, sources(cases, own, e.width, per_class), e.width, e.stride, pool_size, rng
            )
            for label, own in members.items()
        }
        for e in matcher.encoders
    ]
    flat = [list(chain.from_iterable(pool.values())) for pool in pools]
    vectors = [matcher.encode_segments(cases, b, segments) for b, segments in enumerate(flat)]
    table = scanner.similarities(rows, vectors)
    table -= table.mean(axis=0)
    table /= table.std(axis=0) + 0.02
    table = table.T.copy().reshape(len(pools), len(members), pool_size, len(rows))

    distinct = DistinctSegments(cases)
    chosen: list[dict[int, list[Segment]]] = [{label: [] for label in members} for _ in pools]
    target = (truth - truth.mean(axis=0))[:, list(members)].astype(np.float32)
    residual, picked = target, []
    for _ in range(per_class):
        for branch in reversed(range(len(pools))):
            encoder = matcher.encoders[branch]
            for column, (label, own) in enumerate(members.items()):
                pool, scores = pools[branch][label], table[branch, column] @ residual[:, column]
                ranked = [pool[i] for i in np.argsort(-scores, kind="stable")]
                rest = all_windows(cases, own, encoder.width, encoder.stride)
                segment = distinct.take(chain(ranked, rest))
                chosen[branch][label].append(segment)
                if segment in pool:
                    picked.append(table[branch, column, pool.index(segment)])
        residual = _ridge_residual(np.array(picked).T, target)
    return [list(chain.from_iterable(by_label.values())) for by_label in chosen]


def choose_at_random(
    scanner: Scanner, members: dict[int, np.ndarray], per_class: int, rng: np.random.Generator
) -> list[list[Segment]]:
    cases = scanner.cases
    return [
        [
            segment
            for own in members.values()
            for segment in random_windows(
                cases, sources(cases, own, e.width, per_class), e.width, e.stride, per_class, rng
            )
        ]
        for e in scanner.matcher.encoders
    ]


@torch.no_grad()
def choose_nearest(
    scanner: Scanner, members: dict[int, np.ndarray], labels: np.ndarray, rng: np.random.Generator
) -> list[list[Segment]]:
    """Project each prototype onto the nearest free window of its class (the paper's Eq. 13).

    ``labels`` are those of one branch's prototypes.
    """
    matcher, cases = scanner.matcher, scanner.cases
    distinct = DistinctSegments(cases)
    chosen: list[list[Segment]] = [[] for _ in matcher.encoders]
    for label, own in members.items():
        searched = rng.permutation(own)[:_CASES_TO_SEARCH]
        vectors = [branch[labels == label] for branch in matcher.vectors]
        for branch, ranked in enumerate(_nearest_windows_overall(scanner, searched, vectors)):
            encoder = matcher.encoders[branch]
            for places in ranked:
                nearest = (
                    Segment(case, start, min(start + encoder.width, int(cases.lengths[case])))
                    for case, start in places
                )
                rest = all_windows(cases, own, encoder.width, encoder.stride)
                chosen[branch].append(distinct.take(chain(nearest, rest)))
    return chosen


def _nearest_windows_overall(
    scanner: Scanner, rows: np.ndarray, vectors: list[torch.Tensor]
) -> list[list[list[list[int]]]]:
    """For each branch and vector, the ``[case, start]`` of its nearest windows, nearest first."""
    matcher = scanner.matcher
    found: list[list[tuple[np.ndarray, np.ndarray]]] = [[] for _ in vectors]
    for chunk in scanner.chunks(rows):
        inputs = scanner.inputs(rows[chunk])
        for branch, latent in enumerate(matcher.encode(inputs)):
            starts, valid, _ = inputs.windows[branch]
            places = np.column_stack(
                [rows[chunk][to_numpy(valid).nonzero()[0]], to_numpy(starts[valid])]
            )
            # All points are on one sphere, so the largest product is the smallest distance.
            products = vectors[branch] @ latent[valid].T
            best = products.topk(min(_NEAREST_TO_KEEP, len(places)), dim=1)
            found[branch].append((to_numpy(best.values), places[to_numpy(best.indices)]))
    ranked = []
    for parts in found:
        scores, places = (np.concatenate(part, axis=1) for part in zip(*parts, strict=True))
        order = np.argsort(-scores, axis=1, kind="stable")[:, : 16 * _NEAREST_TO_KEEP]
        ranked.append(np.take_along_axis(places, order[:, :, None], axis=1).tolist())
    return ranked


def _ridge_residual(features: np.ndarray, target: np.ndarray) -> np.ndarray:
    n_rows, n_columns = features.shape
    penalty = _RIDGE * n_columns + 1
    if n_columns < n_rows:
        gram = features.T @ features + penalty * np.eye(n_columns, dtype=np.float32)
        return target - features @ linalg.cho_solve(linalg.cho_factor(gram), features.T @ target)
    gram = features @ features.T + penalty * np.eye(n_rows, dtype=np.float32)
    return penalty * linalg.cho_solve(linalg.cho_factor(gram), target)
