"""Choose prototypes among the candidates: those that add most, at places not yet explained."""

import numpy as np

from protoseq.scnpro.config import Config
from protoseq.scnpro.encoders.series.association import correlations, effective_size, unexplained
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


def are_significant(
    candidates: Candidates,
    distances: np.ndarray,
    indicator: np.ndarray,
    weights: np.ndarray,
    tuning: SeriesTuning,
) -> np.ndarray:
    """``(ways, candidates)``: whether each follows its class in real cases better than luck would.

    Once the true pattern is taken, noise is all that is left to be distinct. So the more of a
    class one candidate explains, by matching it or by not, the more is asked of the others.
    """
    nearness, found = np.exp(-2 * distances), np.empty(distances.shape[1:], bool)
    table = correlations(indicator, nearness.reshape(len(nearness), -1), weights)
    luck, share = tuning.luck / effective_size(weights) ** 0.5, tuning.least_correlation
    matcher = candidates.matcher
    credit = matcher.reads.sum(axis=1)[matcher.branches()] ** (-tuning.channel_cost / 2)
    credit *= candidates.centering**tuning.centering
    for label in np.unique(candidates.labels):
        is_own, truth = candidates.labels == label, indicator[:, label] > 0
        scores, best = table[label].reshape(found.shape)[:, is_own], np.abs(table[label]).max()
        # Among few cases, even a perfect candidate leaves room for others.
        passes = scores * credit[is_own] >= share * max(best**2 - luck**2 / 2, 0) ** 3
        # Where none is good, the luckiest of many would otherwise fill the class's places.
        passes &= scores >= min(luck, share**2 * scores.max())

        # A pattern in a few cases of the class is judged by those that lack the best one.
        own = nearness[:, :, is_own]
        flat = own.reshape(len(own), -1)
        if (is_left := unexplained(-flat[:, scores.argmax()], truth)).any():
            rows = is_left | ~truth
            again = correlations(is_left[rows], flat[rows], weights[rows]).reshape(scores.shape)
            passes |= again * credit[is_own] >= max(share * again.max() ** 2, 2 * luck)

        # An anchor says that a pattern has its place. So it is found there more often than chance
        # would have it, or else nothing tells the class better.
        chance, count = candidates.anchor_shares[1:, is_own], max(truth.sum(), 1)
        inside = (own[truth, 1:] >= own[truth, :1]).sum(axis=0) / count
        is_placed = inside - chance > tuning.luck * np.sqrt(chance * (1 - chance) / count)
        passes[1:] &= is_placed | (scores[1:] >= max(share * best, luck))
        passes[0, scores[0].argmax()] |= not passes.any()
        found[:, is_own] = passes
    return found


def choose(
    candidates: Candidates,
    matches: Matches,
    is_significant: np.ndarray,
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

    credit = np.where(np.arange(len(origins)) < count, 1.0, tuning.anchor_credit)
    credit *= matcher.reads.sum(axis=1)[extents.branches] ** -tuning.channel_cost
    credit *= candidates.centering[origins] ** (tuning.centering / 3)
    credit *= (extents.widths / extents.widths.min()) ** -tuning.width_cost
    credit *= is_significant.ravel() + 1e-9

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
    quota = config.quota(groups, tuning.least_gain * targets.weights.sum() / len(set(labels)))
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
