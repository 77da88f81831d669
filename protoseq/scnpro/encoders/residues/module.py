"""The residue matcher in training, which moves the profiles."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import nn

from protoseq.automata.walking import Strings
from protoseq.scnpro.encoders.module import MatcherModule
from protoseq.scnpro.encoders.residues.matcher import as_codes
from protoseq.scnpro.encoders.residues.profiles import Best, best_windows, count_letters
from protoseq.sequences.reader import Cases
from protoseq.state import State
from protoseq.training.feeds import Feed
from protoseq.training.modules import PlainModule, to_numpy

# A composition's score moves as fast as that of a pattern with this many steps.
_STEPS_PER_ROW = 2


@dataclass
class StringFeed(Feed):
    strings: Strings

    def __post_init__(self) -> None:
        self.lengths = self.strings.lengths

    def inputs(self, rows: np.ndarray) -> Strings:
        return self.strings.take(rows)


class ResidueModule(PlainModule, MatcherModule):
    trained = ("scores",)
    codes: torch.Tensor
    background: torch.Tensor
    both_strands: bool
    units_per_nat: int
    scores: torch.Tensor
    residues: torch.Tensor
    profile_widths: torch.Tensor
    anchors: torch.Tensor
    is_composition: torch.Tensor
    first_scores: torch.Tensor
    is_inside: torch.Tensor  # (prototypes, widest, 1)

    def __init__(self, state: State, rng: np.random.Generator | None = None) -> None:
        super().__init__(state)
        is_inside = torch.arange(self.scores.shape[1]) < self.profile_widths[:, None]
        self.register_buffer("is_inside", is_inside[:, :, None])
        self.register_buffer("first_scores", self.scores.detach().clone())

    def to_state(self) -> State:
        return super().to_state() | {"scores": to_numpy(self._profiles())}

    def feed(self, cases: Cases) -> StringFeed:
        return StringFeed(Strings.of(cases))

    def forward(self, strings: Strings) -> tuple[torch.Tensor, ...]:
        """The distances, and the starts and stops of their sites."""
        strings, widths = as_codes(strings, to_numpy(self.codes)), to_numpy(self.profile_widths)
        scores = self._profiles()
        table = torch.cat([scores @ self.background[:, None], scores], dim=2) * self.is_inside
        layout = to_numpy(table), widths, to_numpy(self.anchors), self.both_strands
        best = best_windows(strings, *layout, self.units_per_nat)
        own = table.gather(2, self.residues[:, :, None]).sum(dim=(1, 2))
        distances = (own - _WindowScores.apply(table, best, strings, widths)).clamp(min=0)
        starts = torch.from_numpy(best.starts).to(self.profile_widths)
        # A composition that covers most of its case speaks of the case, and holds no site.
        is_site = ~to_numpy(self.is_composition) | (2 * widths <= strings.lengths[:, None])
        return distances, starts, starts + starts.new_tensor(widths * is_site)

    def parameter_groups(self) -> list[tuple[list[nn.Parameter], float]]:
        return [(list(self.parameters()), 1.0)]

    def _profiles(self) -> torch.Tensor:
        """A composition moves as its first row does, but slower, as that counts at every step."""
        moves = self.scores - self.first_scores
        tied = moves[:, :1] * _STEPS_PER_ROW / self.profile_widths[:, None, None]
        steps = torch.where(self.is_composition[:, None, None], tied, moves) * self.is_inside
        return self.first_scores + steps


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
