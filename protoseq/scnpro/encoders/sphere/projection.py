"""Choose the real training segments that prototypes stand on."""

from collections.abc import Iterable
from itertools import chain

import numpy as np
import torch

from protoseq.scnpro.encoders.sphere.scanning import Scanner
from protoseq.scnpro.segments import Segment, all_windows, random_windows, sources
from protoseq.sequences.reader import Cases
from protoseq.sequences.series.cases import SeriesCases
from protoseq.training.modules import to_numpy

_NEAREST_TO_KEEP = 64
# Per class.
_CASES_TO_SEARCH = 5_000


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
    taken: set[bytes] = set()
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
                chosen[branch].append(_take_new(cases, chain(nearest, rest), taken))
    return chosen


def _take_new(cases: Cases, offers: Iterable[Segment], taken: set[bytes]) -> Segment:
    """The first offer whose values are not yet ``taken``, or else the first of all."""
    first = None
    for segment in offers:
        first, (case, start, stop) = first or segment, segment
        if isinstance(cases, SeriesCases):
            content = cases.source[case][:, start:stop].astype(np.float64).tobytes()
        else:
            content = cases.numbers_of(case)[start:stop].tobytes()
        if content not in taken:
            taken.add(content)
            return segment
    assert first is not None
    return first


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
