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
    widths, branches, share_channels = extents
    found = np.zeros(evidence.shape, np.bool_)
    for case in range(len(evidence)):
        cited = np.flatnonzero(evidence[case] > 0)
        for j in cited:
            for k in cited:
                if (
                    evidence[case, k] > evidence[case, j]
                    and share_channels[branches[j], branches[k]]
                    and _overlap(starts[case, j], widths[j], starts[case, k], widths[k])
                ):
                    found[case, j] = True
    return found


@kernel
def repeated_shares(
    strengths: np.ndarray, starts: np.ndarray, extents: Extents, taken: np.ndarray
) -> np.ndarray:
    """The part of each candidate's strength that lies at places which those ``taken`` match."""
    widths, branches, share_channels = extents
    is_repeat = np.zeros(strengths.shape, np.bool_)
    for k in taken:
        meets = share_channels[branches[k]][branches]
        for case in np.flatnonzero(strengths[:, k]):
            start, width = starts[case, k], widths[k]
            for j in range(len(widths)):
                is_repeat[case, j] |= meets[j] & _overlap(starts[case, j], widths[j], start, width)
    return (strengths * is_repeat).sum(axis=0) / (strengths.sum(axis=0) + 1e-9)


@kernel
def _overlap(start: int, width: int, other_start: int, other_width: int) -> bool:
    """Whether two matches share more than half of the narrower one's steps."""
    shared = min(start + width, other_start + other_width) - max(start, other_start)
    return 2 * shared > min(width, other_width)
