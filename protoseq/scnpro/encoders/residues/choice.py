"""Choose the motifs that add to each other, and give them radii and weights to start from."""

from collections import defaultdict
from dataclasses import replace
from itertools import compress

import numpy as np

from protoseq.scnpro.config import Config
from protoseq.scnpro.data import TrainingData
from protoseq.scnpro.encoders.residues.alphabet import Alphabet
from protoseq.scnpro.encoders.residues.matcher import ResidueMatcher
from protoseq.scnpro.encoders.residues.motifs import Motif, stacked
from protoseq.scnpro.encoders.residues.profiles import UNITS_PER_NAT
from protoseq.scnpro.encoders.residues.search import Candidate
from protoseq.scnpro.encoders.residues.segments import on_real_segments
from protoseq.scnpro.encoders.residues.tuning import ResidueTuning
from protoseq.scnpro.heads.radius import RadiusHead
from protoseq.scnpro.selection import SoftTargets, hinge, select, solve_weights

LEAST_RADIUS = 0.5
# A radius starts this far beyond a motif's weakest site, which must still count for something.
BEYOND_THRESHOLD = 1.5


def choose(
    candidates: list[Candidate],
    alphabet: Alphabet,
    data: TrainingData,
    config: Config,
    tuning: ResidueTuning,
    rng: np.random.Generator,
) -> tuple[ResidueMatcher, RadiusHead]:
    """Unless the count is fixed, each class also gets a baseline, in case no motif is left."""
    n_motifs = len(candidates)
    if not config.has_fixed_count:
        width = min((len(own.motif) for own in candidates), default=min(config.filter_sizes))
        flat = Motif(np.zeros((width, len(alphabet.letters))), is_composition=True)
        candidates = candidates + [Candidate(flat, label) for label in data.members]
    motifs = [own.motif for own in candidates]
    labels, branches = np.array([own[1:] for own in candidates]).T
    is_baseline = np.arange(len(motifs)) >= n_motifs
    matcher, _ = on_real_segments(_matcher(motifs, alphabet, config), labels, data)

    size = max(int(tuning.letters_to_search / data.lengths.mean().clip(1)), 20 * data.n_classes)
    rows, targets = replace(data, rows=data.rows[data.lengths > 0]).sample(size, rng)
    targets = replace(targets, ridge=tuning.ridge)
    found = [own for _, own in matcher.scan(data.cases, rows)]
    distances = np.vstack([own.distances for own in found], dtype=np.float32)

    to_threshold = matcher.own_scores(matcher.table()) - [motif.threshold for motif in motifs]
    is_other = ~data.targets.indicator(rows)[:, labels]
    # Among many classes, chance matches of all the others' motifs add up.
    share = tuning.false_matches / max(data.n_classes - 1, 1) ** 0.5
    by_chance = [
        np.quantile(column[other] if other.any() else column, share)
        for column, other in zip(distances.T, is_other.T, strict=True)
    ]
    max_radii = np.maximum(by_chance, to_threshold).clip(LEAST_RADIUS)
    radii = np.clip(BEYOND_THRESHOLD * to_threshold, LEAST_RADIUS, max_radii)
    # Scaled, so that the ridge lets a long and specific motif outweigh a short one.
    scales = np.sqrt(radii)
    strengths = (hinge(distances, radii) * scales * ~is_baseline).astype(np.float32)

    is_kept, own = is_baseline.copy(), np.arange(n_motifs)
    if n_motifs:
        starts = np.vstack([own.starts for own in found])
        is_site = (distances <= to_threshold) & ~is_other
        variants = _variants(candidates[:n_motifs], starts, is_site, tuning.same_sites)

        def novelty(numbers: np.ndarray, taken: list[int]) -> np.ndarray:
            return np.array([variants[j].isdisjoint(numbers[taken]) for j in numbers])

        quota = config.quota(branches[own], tuning.least_gain)
        is_kept[select(strengths[:, own], labels[own], own, targets, quota, None, novelty)] = True
    if not config.has_fixed_count:
        is_kept = _without_mirrors(is_kept & ~is_baseline, candidates, strengths, targets, tuning)
        is_kept |= is_baseline
    start = strengths[:, is_kept], labels[is_kept], radii[is_kept], max_radii[is_kept]
    head = RadiusHead.starting(*start, targets, tuning.sharing, is_baseline[is_kept])
    return matcher.keeping(is_kept), head.changed(weights=head.weights * scales[is_kept])


def _variants(
    candidates: list[Candidate], starts: np.ndarray, is_site: np.ndarray, same_sites: float
) -> dict[int, set[int]]:
    """For each candidate, those of its class and kind that have mostly the same sites.

    Erasing misses a motif's weakest sites, and a variant found in those also matches strong ones.
    """
    variants: dict[int, set[int]] = defaultdict(set)
    groups: dict[tuple[int, bool], list[int]] = defaultdict(list)
    for j, (motif, label, _) in enumerate(candidates):
        rows, earlier = np.flatnonzero(is_site[:, j]), groups[label, motif.is_composition]
        first, widths = starts[rows, j, None], np.array([len(candidates[i].motif) for i in earlier])
        others = starts[rows][:, earlier]
        shared = np.minimum(first + len(motif), others + widths) - np.maximum(first, others)
        is_same = (2 * shared > np.minimum(len(motif), widths)) & is_site[rows][:, earlier]
        for i in compress(earlier, is_same.sum(axis=0) > same_sites * len(rows)):
            variants[i].add(j)
            variants[j].add(i)
        earlier.append(j)
    return variants


def _without_mirrors(
    is_kept: np.ndarray,
    candidates: list[Candidate],
    strengths: np.ndarray,
    targets: SoftTargets,
    tuning: ResidueTuning,
) -> np.ndarray:
    """Drop a class's compositions if it has nothing else, and the model does as well without.

    If one class has a GC-rich stretch, the other is AT-rich by comparison, and that says no more.
    """
    labels = np.array([own.label for own in candidates])

    def loss(is_used: np.ndarray) -> float:
        columns, n_classes = strengths[:, is_used], targets.wanted.shape[1]
        weights, intercept = solve_weights(columns, labels[is_used], targets)
        logits = (columns * weights) @ np.eye(n_classes)[labels[is_used]] + intercept
        return targets.objective.loss(logits, targets.wanted.astype(float), targets.weights)

    by_class = defaultdict(list)
    for j in np.flatnonzero(is_kept):
        by_class[labels[j]].append(candidates[j].motif)
    suspects = [label for label, own in by_class.items() if all(m.is_composition for m in own)]
    current = loss(is_kept) if suspects else 0
    for label in sorted(suspects, key=lambda own: max(m.enrichment for m in by_class[own])):
        others = is_kept & (labels != label)
        if others.any() and (without := loss(others)) - current < tuning.structure:
            is_kept, current = others, without
    return is_kept


def _matcher(motifs: list[Motif], alphabet: Alphabet, config: Config) -> ResidueMatcher:
    """It has no segments yet."""
    scores, widths, anchors = stacked(motifs)
    return ResidueMatcher(
        letters=alphabet.letters,
        codes=alphabet.codes,
        background=alphabet.background,
        substitutions=alphabet.substitutions,
        both_strands=bool(config.reverse_complement),
        scores=scores,
        residues=np.zeros(scores.shape[:2], dtype=np.int64),
        profile_widths=widths,
        anchors=anchors,
        is_composition=np.array([motif.is_composition for motif in motifs]),
        units_per_nat=UNITS_PER_NAT,
    )
