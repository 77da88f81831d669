"""Propose each class's motifs one by one, each in what the earlier ones leave unexplained."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from protoseq.scnpro.config import Config
from protoseq.scnpro.encoders.residues.motifs import Motif, Sample
from protoseq.scnpro.encoders.residues.refinement import best_of, refined
from protoseq.scnpro.encoders.residues.seeds import composition_seeds, word_seeds
from protoseq.scnpro.encoders.residues.shuffles import shuffled
from protoseq.scnpro.encoders.residues.tuning import ResidueTuning

_ONE_HELD_OUT_IN = 4
_LEAST_SHUFFLES = 200
# A few held-out cases can confirm little. Each beyond the first few must show this many nats.
_TOO_FEW_TO_CONFIRM, _NATS_PER_CASE = 3, 2.0
# About the nats that noise gains from a free choice of threshold.
_COST_OF_A_THRESHOLD = 2.0


class Candidate(NamedTuple):
    motif: Motif
    label: int
    branch: int = 0  # the number of its filter size, under a fixed count


def propose(
    samples: dict[int, Sample],
    known: list[Candidate],
    composition_widths: list[int],
    config: Config,
    tuning: ResidueTuning,
    rng: np.random.Generator,
) -> list[Candidate]:
    """``samples`` has each class with its controls, in random order.

    ``known`` are the motifs that a warm start keeps, which are not proposed again.
    """
    if config.has_fixed_count:
        return [c for pair in samples.items() for c in _fixed_count(*pair, config, tuning)]
    searches = {}
    for label, sample in samples.items():
        own = [candidate.motif for candidate in known if candidate.label == label]
        searches[label] = _search(sample, own, composition_widths, config, tuning, rng)
    # Words can be rarer in the other classes, and still be no motif of this one. But if no class
    # has a motif, it is by such words that they differ.
    kept = [label for label, search in searches.items() if search.beats_shuffles]
    kept = kept or [label for label, search in searches.items() if search.beats_controls]
    return [
        Candidate(motif, label)
        for label, search in searches.items()
        for motif in search.compositions + (search.motifs if label in kept else [])
    ]


@dataclass(frozen=True)
class _Search:
    compositions: list[Motif]
    motifs: list[Motif]
    beats_shuffles: bool  # whether some motif is clearly enriched over the class's own shuffles
    beats_controls: bool


def _search(
    sample: Sample,
    known: list[Motif],
    composition_widths: list[int],
    config: Config,
    tuning: ResidueTuning,
    rng: np.random.Generator,
) -> _Search:
    """Any profile fits the cases that it came from, so each is confirmed on others."""
    for motif in known:
        sample = sample.without(motif)
    ranks = np.where(sample.is_own, sample.is_own.cumsum(), (~sample.is_own).cumsum())
    is_held = ranks % _ONE_HELD_OUT_IN == 0
    searched, held = (sample.take(np.flatnonzero(part)) for part in (~is_held, is_held))
    most = _NATS_PER_CASE * (held.is_own.sum() - _TOO_FEW_TO_CONFIRM)
    confirmation, structure = min(tuning.confirmation, most), min(tuning.structure, most)
    widths = np.array(config.filter_sizes)

    seeds = composition_seeds(searched, composition_widths)
    compositions = refined(seeds, searched, widths, tuning) if seeds else []

    motifs: list[Motif] = []
    shuffles, whole, n_failures = _beside_shuffles(held, rng), held, 0
    beats_shuffles, beats_controls = bool(known), False
    while len(known) + len(motifs) < config.n_prototypes and n_failures < tuning.patience:
        motif = _next_motif(searched, widths, tuning)
        nats = held.enrichment_of(motif)
        n_failures = 0 if nats >= confirmation else n_failures + 1
        if not n_failures:
            motifs.append(motif)
            beats_controls = beats_controls or nats >= structure
            beats_shuffles = beats_shuffles or _at_best(motif, shuffles) >= structure
        searched, held = searched.without(motif), held.without(motif)
    compositions = [
        own for own in compositions if _outside_patterns(own, motifs, whole) >= structure
    ]
    return _Search(compositions, motifs, beats_shuffles, beats_controls)


def _fixed_count(
    label: int, sample: Sample, config: Config, tuning: ResidueTuning
) -> list[Candidate]:
    """``n_prototypes`` motifs of each filter size, however weak, and a composition of each."""
    sizes = np.array(config.filter_sizes)
    room = np.full(len(sizes), config.n_prototypes)
    compositions = refined(composition_seeds(sample, sizes), sample, sizes, tuning)
    candidates = [Candidate(motif, label, branch) for branch, motif in enumerate(compositions)]
    while room.any():
        motif = _next_motif(sample, sizes[room > 0], tuning)
        branch = int(np.argmax((sizes == len(motif)) & (room > 0)))
        candidates.append(Candidate(motif, label, branch))
        room[branch] -= 1
        sample = sample.without(motif)
    return candidates


def _next_motif(sample: Sample, widths: np.ndarray, tuning: ResidueTuning) -> Motif:
    return best_of(refined(word_seeds(sample, tuning), sample, widths, tuning), tuning)


def _outside_patterns(composition: Motif, motifs: list[Motif], sample: Sample) -> float:
    """Its enrichment outside the sites of stronger patterns. TATAAT alone makes a class AT-rich."""
    for motif in motifs:
        if not motif.is_composition and motif.enrichment > composition.enrichment:
            sample = sample.without(motif)
    return sample.enrichment_of(composition)


def _at_best(motif: Motif, sample: Sample) -> float:
    """Its enrichment in cases that it was not made from, under the threshold that suits them."""
    if not sample.is_own.any():
        return 0.0
    (judged,) = sample.judged([replace(motif, optimism=0.0)], sample.scan([motif]))
    return judged.enrichment - _COST_OF_A_THRESHOLD


def _beside_shuffles(sample: Sample, rng: np.random.Generator) -> Sample:
    """The class's cases, with their own shuffles as controls."""
    rows = np.flatnonzero(sample.is_own)
    if not len(rows):
        return sample
    copies = np.tile(rows, max(2, _LEAST_SHUFFLES // len(rows)))
    both = sample.take(np.append(rows, copies))
    # As in STREME: neighbouring bases depend on each other, motif or not.
    controls = shuffled(sample.strings.take(copies), sample.alphabet.is_nucleic, rng)
    symbols = np.append(sample.strings.take(rows).symbols, controls.symbols)
    strings = both.strings._replace(symbols=symbols)
    return replace(both, strings=strings, is_own=np.arange(len(both.is_own)) < len(rows))
