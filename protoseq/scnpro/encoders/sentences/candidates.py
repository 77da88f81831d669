"""Propose and choose clauses: those that lean to their class, and together cover it."""

import heapq
from typing import NamedTuple

import numpy as np
from scipy import sparse

from protoseq.objectives import Objective, SeveralLabels

_CLAUSES_PER_PRODUCT = 1_024
_CLAUSES_FOR_RADIUS = 1_000
# Where most clauses are one and the same, the radius must still be above zero.
_LEAST_RADIUS = 0.05


class Graph(NamedTuple):
    """Each clause's nearest clauses in other cases, and the strength with which they match it."""

    neighbours: np.ndarray
    strengths: np.ndarray


def match_radius(vectors: np.ndarray, near_share: float) -> float:
    """The distance within which that share of the pairs of different clauses lie."""
    some = vectors[:: 1 + len(vectors) // _CLAUSES_FOR_RADIUS]
    distances = 1 - some @ some.T
    apart = distances[distances > _LEAST_RADIUS]
    return float(np.quantile(apart, near_share)) if len(apart) else _LEAST_RADIUS


def nearest(vectors: np.ndarray, others: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each of ``vectors``, the nearest of ``others`` and its cosine, which is -1 if none."""
    found, highest = np.zeros(len(vectors), np.int64), np.full(len(vectors), -1.0)
    for first in range(0, len(vectors) if len(others) else 0, _CLAUSES_PER_PRODUCT):
        chunk = slice(first, first + _CLAUSES_PER_PRODUCT)
        cosines = vectors[chunk] @ others.T
        found[chunk], highest[chunk] = cosines.argmax(axis=1), cosines.max(axis=1)
    return found, highest


def neighbour_graph(vectors: np.ndarray, owners: np.ndarray, count: int, radius: float) -> Graph:
    count, parts = min(count, len(vectors)), []
    for first in range(0, len(vectors), _CLAUSES_PER_PRODUCT):
        chunk = slice(first, first + _CLAUSES_PER_PRODUCT)
        distances = 1 - vectors[chunk] @ vectors.T
        distances[owners[chunk, None] == owners] = np.inf
        found = np.argpartition(distances, count - 1)[:, :count].copy()
        parts.append((found, 1 - np.take_along_axis(distances, found, axis=1) / radius))
    neighbours, strengths = map(np.concatenate, zip(*parts, strict=True))
    return Graph(neighbours, strengths.clip(min=0))


def leanings(
    graph: Graph, wanted: np.ndarray, weights: np.ndarray, objective: Objective
) -> np.ndarray:
    """``(clauses, classes)``: by how much a clause and its neighbours raise each class's logit.

    "We parked outside" is in a bad review by chance. Its neighbours say so, and it gets 0.
    """
    weights, n_clauses = weights / weights.mean(), len(wanted)
    rows = np.repeat(np.arange(n_clauses), graph.neighbours.shape[1])
    votes = graph.strengths * weights[graph.neighbours]
    votes = sparse.csr_array((votes.ravel(), (rows, graph.neighbours.ravel())), (n_clauses,) * 2)
    votes += sparse.diags_array(weights)
    usual = np.average(wanted, axis=0, weights=weights)
    shares = (votes @ wanted.astype(float) + usual) / (votes.sum(axis=1)[:, None] + 1)
    # A class is weighed against all the others, as a label is.
    link = (objective if objective.has_intercept else SeveralLabels()).link
    return np.maximum(link(shares) - link(usual), 0).astype(np.float32)


def in_order_of_cover(graph: Graph, labels: np.ndarray, worth: np.ndarray) -> np.ndarray:
    """All the clauses, by greedy facility location.

    Each in turn is the one that adds most to how well its class's clauses are matched, times its
    ``worth``. So typical clauses come first, and near copies of them last.
    """
    n_clauses, count = graph.neighbours.shape
    is_alike = labels[graph.neighbours] == labels[:, None]
    cells = graph.neighbours.ravel(), np.repeat(np.arange(n_clauses), count)
    covers = sparse.csr_array(((graph.strengths * is_alike).ravel(), cells), (n_clauses,) * 2)
    covers = sparse.csr_array(covers + sparse.eye_array(n_clauses))
    # A gain only falls as others are taken, so an old one is an upper bound.
    queue = [(-gain, n) for n, gain in enumerate((covers.sum(axis=1) * worth).tolist())]
    heapq.heapify(queue)
    covered, order = np.zeros(n_clauses), []
    while queue:
        _, best = heapq.heappop(queue)
        row = slice(*covers.indptr[best : best + 2])
        others, strengths = covers.indices[row], covers.data[row]
        gain = float(np.maximum(strengths - covered[others], 0).sum() * worth[best])
        if queue and gain < -queue[0][0]:
            heapq.heappush(queue, (-gain, best))
        else:
            order.append(best)
            covered[others] = np.maximum(covered[others], strengths)
    return np.array(order)
