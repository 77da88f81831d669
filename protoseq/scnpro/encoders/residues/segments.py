"""Stand each profile on a real segment of its class, which becomes the prototype."""

import numpy as np

from protoseq.automata.walking import Strings
from protoseq.scnpro.data import TrainingData
from protoseq.scnpro.encoders.residues.alphabet import NEUTRAL
from protoseq.scnpro.encoders.residues.matcher import ResidueMatcher
from protoseq.scnpro.encoders.residues.profiles import best_windows
from protoseq.scnpro.segments import Segment

_OFFERS = 50


def on_real_segments(
    matcher: ResidueMatcher, labels: np.ndarray, data: TrainingData
) -> tuple[ResidueMatcher, list[Segment]]:
    """Give each profile the best-scoring window of its class that no other has."""
    table, widths = matcher.table(), matcher.profile_widths
    scores, residues = matcher.scores.copy(), np.full_like(matcher.residues, NEUTRAL)
    segments = {}
    for label in np.unique(labels):
        own, rows, taken = np.flatnonzero(labels == label), data.members[label], set()
        strings = matcher.read(Strings.of(data.cases).take(rows))
        layout = table[own], widths[own], matcher.anchors[own], matcher.both_strands
        best = best_windows(strings, *layout)
        for j, found, starts, is_reverse in zip(own, *(part.T for part in best), strict=True):
            stops = np.minimum(starts + widths[j], strings.lengths)
            # A window that its case cuts short comes last.
            offers = [
                (n, strings.symbols[strings.offsets[n] :][starts[n] : stops[n]])
                for n in np.lexsort((-found, starts - stops))[:_OFFERS]
            ]
            n, codes = next((o for o in offers if o[1].tobytes() not in taken), offers[0])
            taken.add(codes.tobytes())
            residues[j, : len(codes)] = codes
            segments[j] = Segment(int(rows[n]), int(starts[n]), int(stops[n]))
            if is_reverse[n]:
                # A prototype reads as it is written, so the profile turns instead.
                scores[j, : widths[j]] = matcher.scores[j, : widths[j]][::-1, ::-1]
    standing = matcher.changed(scores=scores, residues=residues)
    return standing, [segments[j] for j in range(len(labels))]
