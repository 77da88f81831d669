"""From a seed to a motif: find its sites, count their letters, and cut to the telling columns."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from protoseq.scnpro.encoders.base import ANYWHERE
from protoseq.scnpro.encoders.residues.alphabet import Alphabet
from protoseq.scnpro.encoders.residues.motifs import Motif, Sample
from protoseq.scnpro.encoders.residues.profiles import Best, count_letters
from protoseq.scnpro.encoders.residues.tuning import ResidueTuning

# Columns on either side of a motif that it may grow into in one round.
_FLANK = 12
# Letters' worth of the class's composition in that of a motif's flanks.
_PRIOR_FOR_FLANKS = 200
# The prior grows by this much with each site, so that no letter becomes impossible.
_PRIOR_PER_SITE = 0.05


def refined(
    seeds: list[Motif], sample: Sample, widths: np.ndarray, tuning: ResidueTuning
) -> list[Motif]:
    """The motif that each seed grows into. A pattern gets one of ``widths``."""
    best, composition = sample.scan(seeds), sample.composition(sample.is_own)
    motifs = sample.judged(seeds, best)
    for _ in range(tuning.refinements):
        motifs = _estimated(motifs, best, sample, composition, widths, tuning)
        best = sample.scan(motifs)
        motifs = sample.judged(motifs, best)
    return motifs


def best_of(motifs: Sequence[Motif], tuning: ResidueTuning) -> Motif:
    def merit(motif: Motif) -> float:
        credit = tuning.information_credit * np.log1p(max(motif.information, 0))
        return motif.enrichment + credit - tuning.anchor_cost * (motif.anchor != ANYWHERE)

    return max(motifs, key=merit)


def _estimated(
    motifs: Sequence[Motif],
    best: Best,
    sample: Sample,
    composition: np.ndarray,
    widths: np.ndarray,
    tuning: ResidueTuning,
) -> list[Motif]:
    """Each motif anew, from the letters in and around its ``best`` sites in the class."""
    alphabet, flank = sample.alphabet, max(_FLANK, int(widths.min()))
    frames = np.array([len(motif) + 2 * flank for motif in motifs])
    is_site = sample.is_own[:, None] & (best.scores >= [motif.threshold for motif in motifs])
    weights = is_site * sample.weights[:, None]
    shape = (len(motifs), frames.max(), len(alphabet.letters) + 1)
    around = best._replace(starts=best.starts - flank)
    counts = count_letters(sample.strings, around, frames, weights, shape)[:, :, 1:].astype(float)

    shares, fair_shares = (_shares(counts, n, alphabet, tuning) for n in (0, np.minimum(counts, 1)))
    scores, n_sites = np.log(shares / alphabet.background), weights.sum(axis=0)[:, None]
    # Each site is scored by the profile of the others, as a new site would be.
    fair = counts * np.log(fair_shares / alphabet.background)
    information, optimism = fair.sum(axis=2), (counts * scores - fair).sum(axis=2)

    # A column must differ from the sites' surroundings. Else a motif in GC-rich cases never ends.
    columns = np.arange(shape[1])
    is_flank = (columns < flank) | (columns >= frames[:, None] - flank)
    nearby = (counts * is_flank[:, :, None]).sum(axis=1) + _PRIOR_FOR_FLANKS * composition
    worth = information - (counts * _log_odds(nearby, alphabet)[:, None]).sum(axis=2)
    worth -= tuning.column_cost + tuning.least_information * n_sites
    # Columns that mostly hang over the end of the cases, or lie in erased sites.
    worth = np.where(counts.sum(axis=2) <= n_sites / 2, -n_sites, worth)

    result = []
    for j, motif in enumerate(motifs):
        own = slice(flank, frames[j] - flank)
        if not motif.is_composition:
            own = _best_stretch(worth[j, : frames[j]], widths)
        first, last = (max(end + own.start - flank, 0) for end in motif.anchor)
        anchor = ANYWHERE if motif.anchor == ANYWHERE else (first, last)
        pooled, in_order = counts[j, own].sum(axis=0), information[j, own].sum()
        row = _log_odds(pooled + tuning.pseudocount * alphabet.background, alphabet)
        if motif.is_composition or pooled @ row >= tuning.flatness * in_order > 0:
            rows = np.tile(row, (own.stop - own.start, 1))
            result.append(Motif(rows, anchor, is_composition=True, information=pooled @ row))
        else:
            gain = optimism[j, own].sum() / max(n_sites[j, 0], 1)
            result.append(Motif(scores[j, own], anchor, information=in_order, optimism=gain))
    return result


def _log_odds(counts: np.ndarray, alphabet: Alphabet) -> np.ndarray:
    return np.log(counts / counts.sum(axis=-1, keepdims=True) / alphabet.background)


def _shares(
    counts: np.ndarray, left_out: Any, alphabet: Alphabet, tuning: ResidueTuning
) -> np.ndarray:
    """Each letter's probability in its column, once ``left_out`` of that letter is taken away.

    Pseudocounts follow the usual substitutions for the letters seen, as in PSI-BLAST.
    """
    counts, substitutions = counts + 0.1 * alphabet.background, alphabet.substitutions
    totals = counts.sum(axis=2, keepdims=True) - left_out
    expected = (counts @ substitutions - left_out * substitutions.diagonal()) / totals
    prior = tuning.pseudocount + _PRIOR_PER_SITE * totals
    return (counts - left_out + prior * expected) / (totals + prior)


def _best_stretch(worth: np.ndarray, widths: np.ndarray) -> slice:
    """The columns, as many as one of ``widths``, that are worth most together."""
    sums = np.concatenate([[0], worth.cumsum(), np.full(widths.max(), -np.inf)])
    starts = np.arange(len(worth))[:, None]
    start, number = divmod(int((sums[starts + widths] - sums[starts]).argmax()), len(widths))
    return slice(start, start + int(widths[number]))
