"""The residue matcher in training, which moves the profiles."""

from typing import Any

import numpy as np
import torch
from torch import nn

from protoseq.automata.walking import Strings
from protoseq.scnpro.encoders.module import MatcherModule, StringFeed
from protoseq.scnpro.encoders.residues.matcher import as_codes
from protoseq.scnpro.encoders.residues.profiles import (
    Best,
    best_windows,
    count_letters,
)
from protoseq.scnpro.encoders.strings import strings_of
from protoseq.sequences.reader import Cases
from protoseq.state import State
from protoseq.training.modules import PlainModule, to_numpy


class ResidueModule(PlainModule, MatcherModule):
    trained = ("scores",)
    codes: torch.Tensor
    background: torch.Tensor
    both_strands: bool
    rate: float
    scores: torch.Tensor
    residues: torch.Tensor
    profile_widths: torch.Tensor
    anchors: torch.Tensor

    def __init__(self, state: State, rng: np.random.Generator | None = None) -> None:
        super().__init__(state)

    def feed(self, cases: Cases) -> StringFeed:
        return StringFeed(strings_of(cases))

    def forward(self, strings: Strings) -> tuple[torch.Tensor, ...]:
        strings, table = as_codes(strings, to_numpy(self.codes)), self.table()
        best = best_windows(
            strings,
            to_numpy(table),
            to_numpy(self.profile_widths),
            to_numpy(self.anchors),
            self.both_strands,
        )
        scores = _WindowScores.apply(table, best, strings, to_numpy(self.profile_widths))
        return ((self._own_scores(table) - scores).clamp(min=0),)

    def table(self) -> torch.Tensor:
        """``(prototypes, widest, codes)``. The neutral code scores as an average letter."""
        neutral = self.scores @ self.background
        is_inside = (
            torch.arange(self.scores.shape[1], device=neutral.device) < self.profile_widths[:, None]
        )
        return torch.cat([neutral[:, :, None], self.scores], dim=2) * is_inside[:, :, None]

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
