"""The tuned numbers of the encoder for residues."""

from dataclasses import dataclass

from protoseq.scnpro.tuning import StudentTuning


@dataclass(frozen=True)
class ResidueTuning(StudentTuning):
    """Enrichment is in nats: the log of a likelihood ratio, and about minus that of a p-value."""

    # The letters of each side of a search, shared among the classes. More finds rarer motifs.
    letters_to_search: int = 1_000_000
    least_letters: int = 30_000
    # Motifs in a class and in all. More of them catch rarer evidence, and take longer.
    most_per_class: int = 24
    most_in_all: int = 600
    # The search ends after this many motifs in a row that the held-out cases do not confirm.
    patience: int = 3
    # On held-out cases, against other classes: p = 0.05. Less admits more motifs, some by chance.
    confirmation: float = 1.35
    # On held-out cases, against their shuffles. A class with no motif that has it is background.
    structure: float = 6.0

    # For each motif. More seeds and more rounds find better motifs, and take longer.
    n_seeds: int = 8
    n_anchored_seeds: int = 4
    refinements: int = 4
    # Steps to either side that an anchor may allow. More finds looser sites, and chance ones.
    anchor_slack: int = 3
    # The enrichment that an anchor must add. Less pins motifs that could lie anywhere.
    anchor_cost: float = 10.0
    # What a motif's information counts beside its enrichment, which few cases soon saturate.
    information_credit: float = 2.0
    # Widths under filter_sizes="auto". A motif beyond the widest is split, and slows every scan.
    narrowest: int = 4
    widest: int = 30
    # The nats that a column must give each site, and all of its sites besides. Less keeps flanks
    # that help a little and blur logos.
    least_information: float = 0.01
    column_cost: float = 1.0
    # Sites' worth of prior in each column. More generalises further from few sites, and blurs.
    pseudocount: float = 10.0

    # Windows in which composition is measured. Wide ones are steadier, and say less about where.
    composition_widths: tuple[int, ...] = (12, 24, 48)
    # A motif that keeps this share of its information in any order is a composition.
    flatness: float = 0.8

    # Of a motif's sites. If an earlier motif has more of them, only one of the two is chosen.
    same_sites: float = 0.5
    # The nats by which a motif must lower the loss. More gives a shorter list.
    least_gain: float = 1.0
    # On each squared weight, over its radius. More spreads the evidence over more motifs.
    ridge: float = 8.0
    # The share of other classes' cases that a radius may take in. More admits fainter matches.
    false_matches: float = 0.5
    # For a match on a site that a stronger one holds. More cites fewer sites twice, at some loss.
    overlap_cost: float = 0.4
    # A prototype that adds less to its class's average case is dropped.
    least_evidence: float = 0.005
    # Of training. More of them gain little.
    n_steps: int = 600

    penalty: float = 0.002
    weight_rate: float = 2.0
    radius_rate: float = 0.2
    sharing: float = 0.0
