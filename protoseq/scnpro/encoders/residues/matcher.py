"""Real segments, each with a scoring profile of its own, aligned without gaps."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import torch
from scipy import special
from torch import nn

from protoseq.automata.walking import Strings
from protoseq.scnpro.data import TrainingData
from protoseq.scnpro.encoders.base import ANYWHERE, Found, Matcher
from protoseq.scnpro.encoders.residues.alphabet import NEUTRAL
from protoseq.scnpro.encoders.residues.profiles import (
    Best,
    best_windows,
    count_letters,
    seed_scores,
)
from protoseq.scnpro.encoders.strings import StringFeed, strings_of
from protoseq.scnpro.segments import Segment
from protoseq.sequences.reader import Cases
from protoseq.state import State
from protoseq.training.modules import PlainModule, to_numpy

_NUMBERS_PER_CHUNK = 2**20
_UNITS_PER_NAT = 4_096
_PER_PROTOTYPE = ("scores", "residues", "profile_widths", "anchors")


class ResidueMatcher(PlainModule, Matcher):
    """A window's distance is how far its score falls short of the prototype's own, in nats."""

    kind, has_strands = "residues", True
    trained = ("scores",)
    letters: tuple[Any, ...]
    codes: torch.Tensor  # by token number
    background: torch.Tensor
    substitutions: torch.Tensor
    both_strands: bool
    rate: float  # the profiles' multiple of the learning rate
    scores: torch.Tensor  # (prototypes, widest, letters): log odds against the background
    residues: torch.Tensor  # (prototypes, widest): the codes of each one's segment
    profile_widths: torch.Tensor
    anchors: torch.Tensor

    def __init__(self, state: State, rng: np.random.Generator | None = None) -> None:
        super().__init__(state)

    def read(self, strings: Strings) -> Strings:
        """Token numbers as codes. Tokens that were added to the vocabulary later are neutral."""
        return strings._replace(
            symbols=np.append(to_numpy(self.codes), np.int32(NEUTRAL)).take(
                strings.symbols, mode="clip"
            )
        )

    def feed(self, cases: Cases) -> StringFeed:
        return StringFeed(strings_of(cases))

    def forward(self, strings: Strings) -> tuple[torch.Tensor, ...]:
        strings, table = self.read(strings), self.table()
        best = best_windows(
            strings, to_numpy(table), self.widths(), to_numpy(self.anchors), self.both_strands
        )
        scores = _WindowScores.apply(table, best, strings, self.widths())
        return ((self._own_scores(table) - scores).clamp(min=0),)

    @torch.no_grad()
    def scan(self, cases: Cases, rows: np.ndarray) -> Iterator[tuple[np.ndarray, Found]]:
        # Whole multiples of a small unit add up exactly, in any order and so on either strand.
        table = (self.table() * _UNITS_PER_NAT).round()
        own, everything = to_numpy(self._own_scores(table)), strings_of(cases)
        layout = (
            to_numpy(table).astype(np.float32),
            self.widths(),
            to_numpy(self.anchors),
            self.both_strands,
        )
        step = max(1, _NUMBERS_PER_CHUNK // len(own))
        for first in range(0, len(rows), step):
            chunk = np.arange(first, min(first + step, len(rows)))
            best = best_windows(self.read(everything.take(rows[chunk])), *layout)
            distances = np.maximum(own - best.scores, 0) / _UNITS_PER_NAT
            yield (
                chunk,
                Found(distances, best.starts, best.is_reverse if self.both_strands else None),
            )

    def table(self) -> torch.Tensor:
        """``(prototypes, widest, codes)``. The neutral code scores as an average letter."""
        neutral = self.scores @ self.background
        is_inside = (
            torch.arange(self.scores.shape[1], device=neutral.device) < self.profile_widths[:, None]
        )
        return torch.cat([neutral[:, :, None], self.scores], dim=2) * is_inside[:, :, None]

    def widths(self) -> np.ndarray:
        return to_numpy(self.profile_widths)

    def branches(self) -> np.ndarray:
        return np.unique(self.widths(), return_inverse=True)[1]

    def describe(self) -> list[State]:
        scores = to_numpy(self.scores).astype(np.float64)
        profiles = special.softmax(scores + np.log(to_numpy(self.background)), axis=2)
        return [
            {
                "vector": own[:width].ravel(),
                "profile": pd.DataFrame(profile[:width], columns=list(self.letters)),
                "anchor": None if anchor == ANYWHERE else anchor,
            }
            for own, profile, width, anchor in zip(
                scores, profiles, self.widths(), map(tuple, self.anchors.tolist()), strict=True
            )
        ]

    def keeping(self, is_kept: np.ndarray) -> State:
        state = self.to_state()
        return state | {name: state[name][is_kept] for name in _PER_PROTOTYPE}

    def adding(self, data: TrainingData, segment: Segment, rng: np.random.Generator) -> State:
        """Its profile expects the segment's own letters, and their usual substitutions."""
        state = self.to_state()
        codes = self.read(strings_of(data.cases).take(np.array([segment.case]))).symbols[
            segment.start : segment.stop
        ]
        extra = max(len(codes) - self.scores.shape[1], 0)
        scores = np.pad(state["scores"], ((0, 1), (0, extra), (0, 0)))
        residues = np.pad(state["residues"], ((0, 1), (0, extra)))
        scores[-1, : len(codes)] = seed_scores(codes, state["substitutions"], state["background"])
        residues[-1, : len(codes)] = codes
        return state | {
            "scores": scores,
            "residues": residues,
            "profile_widths": np.append(state["profile_widths"], len(codes)),
            "anchors": np.vstack([state["anchors"], ANYWHERE]),
        }

    def parameter_groups(self) -> list[tuple[list[nn.Parameter], float]]:
        return [(list(self.parameters()), self.rate)]

    def _own_scores(self, table: torch.Tensor) -> torch.Tensor:
        return table.gather(2, self.residues[:, :, None]).sum(dim=(1, 2))


class _WindowScores(torch.autograd.Function):
    """The scores that were found. Their gradient is a count of the winning windows' letters."""

    @staticmethod
    def forward(
        ctx: Any, table: torch.Tensor, best: Best, strings: Strings, widths: np.ndarray
    ) -> torch.Tensor:
        ctx.found, ctx.shape = (strings, best, widths), table.shape
        return torch.from_numpy(best.scores).to(table)

    @staticmethod
    def backward(ctx: Any, *gradients: Any) -> tuple[torch.Tensor, None, None, None]:
        strings, best, widths = ctx.found
        counts = count_letters(strings, best, widths, to_numpy(gradients[0]), ctx.shape)
        return torch.from_numpy(counts).to(gradients[0]), None, None, None
