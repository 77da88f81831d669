"""Matches that cover one another, and so say the same thing twice."""

from typing import NamedTuple

import numpy as np

from protoseq.compiled import kernel
from protoseq.scnpro.encoders.series.matcher import SeriesMatcher


class Extents(NamedTuple):
    """How wide some prototypes are, and which of them have a channel in common."""

    widths: np.ndarray
    branches: np.ndarray
    share_channels: np.ndarray  # (branches, branches)

    @classmethod
    def of(cls, matcher: SeriesMatcher) -> "Extents":
        return cls(matcher.widths, matcher.branches(), matcher.reads @ matcher.reads.T)

    def take(self, numbers: np.ndarray) -> "Extents":
        return Extents(self.widths[numbers], self.branches[numbers], self.share_channels)


@kernel
def are_repeats(evidence: np.ndarray, starts: np.ndarray, extents: Extents) -> np.ndarray:
    """``(cases, prototypes)``: whether a match with more evidence covers the same place."""
    found = np.zeros(evidence.shape, np.bool_)
    for case in range(len(evidence)):
        cited = np.flatnonzero(evidence[case] > 0)
        for j in cited:
            for k in cited:
                if evidence[case, k] > evidence[case, j] and _overlap(starts[case], extents, j, k):
                    found[case, j] = True
                    break
    return found


@kernel
def repeated_shares(
    strengths: np.ndarray, starts: np.ndarray, extents: Extents, taken: np.ndarray
) -> np.ndarray:
    """The part of each candidate's strength that lies at places which those ``taken`` match."""
    repeated, totals = np.zeros(strengths.shape[1]), np.full(strengths.shape[1], 1e-9)
    for case in range(len(strengths)):
        cited = taken[strengths[case][taken] > 0]
        for j in np.flatnonzero(strengths[case]):
            totals[j] += strengths[case, j]
            for k in cited:
                if _overlap(starts[case], extents, j, k):
                    repeated[j] += strengths[case, j]
                    break
    return repeated / totals


@kernel
def _overlap(starts: np.ndarray, extents: Extents, j: int, k: int) -> bool:
    """Whether two matches share a channel, and more than half of the narrower one's steps."""
    widths, branches = extents.widths, extents.branches
    shared = min(starts[j] + widths[j], starts[k] + widths[k]) - max(starts[j], starts[k])
    return (
        2 * shared > min(widths[j], widths[k]) and extents.share_channels[branches[j], branches[k]]
    )
