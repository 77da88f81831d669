"""Choose prototypes among the candidates: those that add most, at places not yet explained."""

import numpy as np

from protoseq.scnpro.config import Config
from protoseq.scnpro.encoders.series.candidates import Candidates, Matches
from protoseq.scnpro.encoders.series.repeats import Extents, repeated_shares
from protoseq.scnpro.encoders.series.tuning import SeriesTuning
from protoseq.scnpro.heads.radius import RadiusHead
from protoseq.scnpro.selection import SoftTargets, best_radii, hinge, radius_options, select
from protoseq.state import State

_CASES_FOR_REPEATS = 200


def discount_own_cases(
    candidates: Candidates, matches: Matches, sources: np.ndarray, indicator: np.ndarray
) -> None:
    """Put a candidate no nearer to its own case and that one's copies than to the class's median.

    A perfect match with itself says nothing of new cases, and among few it would decide.
    """
    homes = np.array([segment.case for segment in candidates.segments])
    for label in np.unique(candidates.labels):
        rows, own = np.flatnonzero(indicator[:, label]), np.flatnonzero(candidates.labels == label)
        cells = np.ix_(rows, np.arange(len(candidates.anchors)), own)
        if len(distances := matches.distances[cells]):
            is_home = sources[rows, None, None] == homes[own]
            # The only case of a class has nothing else to be judged by.
            usual = np.median(distances, axis=0) * ~is_home.all(axis=0)
            matches.distances[cells] = np.maximum(distances, is_home * usual)


def are_telling(
    candidates: Candidates, distances: np.ndarray, indicator: np.ndarray, tuning: SeriesTuning
) -> np.ndarray:
    """``(ways, candidates)``: whether each follows its class in real cases better than luck would.

    Once the true pattern is taken, noise is all that is left to be distinct. So the more of its
    class the best candidate explains, the more is asked of the others.
    """
    found = np.empty(distances.shape[1:], bool)
    for label in np.unique(candidates.labels):
        is_own, truth = candidates.labels == label, indicator[:, label].astype(np.float32)
        nearness = np.exp(-2 * distances[:, :, is_own])
        products = np.tensordot(truth - truth.mean(), nearness, 1)
        scores = products / (len(truth) ** 0.5 * truth.std() * nearness.std(axis=0) + 1e-9)
        explained = scores.max() ** 2 / len(truth)
        least = min(tuning.telling_share * explained * scores.max(), tuning.telling_score)
        found[:, is_own] = scores >= min(least, scores.max())
    return found


def choose(
    candidates: Candidates,
    matches: Matches,
    is_telling: np.ndarray,
    targets: SoftTargets,
    config: Config,
    tuning: SeriesTuning,
) -> tuple[State, np.ndarray]:
    """The state of a network with the chosen candidates, and their numbers."""
    n_cases, n_ways, count = matches.distances.shape
    distances, starts = (table.reshape(n_cases, -1) for table in matches[:2])
    matcher, origins = candidates.matcher, np.tile(np.arange(count), n_ways)
    labels, extents = candidates.labels[origins], Extents.of(matcher).take(origins)
    options = radius_options(distances, labels, targets, tuning.max_radius)
    radii = best_radii(distances, labels, targets, options)
    strengths = hinge(distances, radii)

    credit = np.where(np.arange(len(origins)) < count, 1, tuning.anchor_credit)
    credit *= matcher.reads.sum(axis=1)[extents.branches] ** -tuning.channel_cost

    credit *= (extents.widths / extents.widths.min()) ** -tuning.width_cost
    credit *= is_telling.ravel() + 1e-9

    def novelty(numbers: np.ndarray, taken: list[int]) -> np.ndarray:
        wanted = targets.wanted[:, labels[numbers[0]]].astype(float)
        rows = np.flatnonzero(wanted >= min(0.5, wanted.max()))
        cells = np.ix_(rows[:: -(-len(rows) // _CASES_FOR_REPEATS)], numbers)
        own = strengths[cells], starts[cells], extents.take(numbers), np.array(taken, np.int64)
        repeated = repeated_shares(*own) * min(config.sparsity, 1) * tuning.repeat_aversion
        return np.square(1 - repeated) * (repeated <= tuning.max_repeated) + 1e-9

    # The first branches are one for each filter size. The others count with the first of a width.
    sizes = np.array(config.filter_sizes)
    firsts = (extents.widths[:, None] == sizes).argmax(axis=1)
    groups = np.where(extents.branches < len(sizes), extents.branches, firsts)
    quota = config.quota(groups, tuning.least_gain)
    chosen = select(strengths, labels, origins, targets, quota, credit, novelty)
    chosen = chosen[np.argsort(origins[chosen])]

    anchors = candidates.anchors[0].T.copy()
    anchors[origins[chosen]] = candidates.anchors[chosen // count, :, origins[chosen]]
    parts = (
        b.changed(anchors=anchors[matcher.branches() == n]) for n, b in enumerate(matcher.parts)
    )
    kept = matcher.changed(parts=tuple(parts)).keeping(np.isin(np.arange(count), origins[chosen]))
    widest = np.full(len(chosen), tuning.max_radius)
    head = RadiusHead.starting(
        strengths[:, chosen], labels[chosen], radii[chosen], widest, targets, tuning.sharing
    )
    return kept.to_state() | {"head": head.to_state()}, origins[chosen]
