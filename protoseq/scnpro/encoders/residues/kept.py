"""What a warm start takes over from the model that it goes on from."""

from dataclasses import replace
from typing import Any

import numpy as np

from protoseq.scnpro.encoders.base import Kept
from protoseq.scnpro.encoders.joined.matcher import JoinedMatcher
from protoseq.scnpro.encoders.residues.alphabet import Alphabet
from protoseq.scnpro.encoders.residues.choice import BEYOND_THRESHOLD
from protoseq.scnpro.encoders.residues.matcher import ResidueMatcher
from protoseq.scnpro.encoders.residues.motifs import Motif
from protoseq.scnpro.encoders.residues.search import Candidate


def continued(alphabet: Alphabet, kept: Kept | None) -> tuple[Alphabet, list[Candidate]]:
    """The alphabet with the kept background, which all the profiles share, and the kept motifs."""
    if kept is None:
        return alphabet, []
    parts: Any = kept.matcher.parts if isinstance(kept.matcher, JoinedMatcher) else (kept.matcher,)
    first = parts[0]
    if not isinstance(first, ResidueMatcher) or first.scores.shape[2] != len(alphabet.letters):
        return alphabet, []  # the warm start refuses other letters
    motifs = [motif for part in parts for motif in _motifs(part)]
    known = [
        Candidate(replace(motif, threshold=motif.threshold - radius / BEYOND_THRESHOLD), label)
        for motif, radius, label in zip(motifs, kept.radii, kept.labels.tolist(), strict=True)
        if not motif.is_composition
    ]
    return replace(alphabet, background=first.background.astype(np.float64)), known


def _motifs(matcher: ResidueMatcher) -> list[Motif]:
    """Each with the score of its own segment for a threshold."""
    columns = matcher.profile_widths, matcher.anchors.tolist(), matcher.is_composition
    own_scores = matcher.own_scores(matcher.table())
    return [
        Motif(scores[:width], tuple(anchor), bool(is_composition), threshold=own)
        for scores, own, width, anchor, is_composition in zip(
            matcher.scores, own_scores, *columns, strict=True
        )
    ]
