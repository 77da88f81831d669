"""The transducer's net: a quantised memory of the past, and a look at the next few symbols."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from protoseq.sequences.containers.unwrapping import unwrap
from protoseq.sequences.reader import reader_from_state
from protoseq.sequences.tokens.cases import TokenCases
from protoseq.state import State
from protoseq.training.modules import keep_mask
from protoseq.vqrnn.alphabets import with_end_markers
from protoseq.vqrnn.feed import StringFeed
from protoseq.vqrnn.network import Output, RecurrentNetwork, Steps
from protoseq.vqrnn.readouts import AtEachStep
from protoseq.vqrnn.soft import SoftNetwork

_HIDDEN = 96
_DROPOUT = 0.1
_FORBIDDEN = -50.0
# The memory's logits must move far more than the weights of the head.
_MEMORY_RATE = 8.0


class Lookahead(SoftNetwork):
    """Gives each symbol's chunk from the code before it, the symbol, and those after it.

    The last symbol of the alphabet marks the end, and stands for all that follows the end.
    """

    trained = ("embedding", "edges", "head", "window", "output")
    # ``embedding`` is (symbols, codes): logits that a symbol adds to its edges from every code.
    edges: torch.Tensor  # (symbols, codes, codes)
    window: torch.Tensor  # (1 + lookahead, symbols, hidden)
    output: torch.Tensor  # (hidden, chunks)
    is_allowed: torch.Tensor  # (symbols, chunks): whether the symbol ever wrote the chunk

    @staticmethod
    def starting_state(
        is_allowed: np.ndarray,
        n_codes: int,
        lookahead: int,
        recency: float,
        rng: np.random.Generator,
    ) -> State:
        """With ``recency``, the code starts out saying which symbol was read last."""
        n_symbols, n_chunks = is_allowed.shape
        return {
            "kind": "lookahead",
            "embedding": recency * np.eye(n_codes)[np.arange(n_symbols) % n_codes],
            "edges": rng.normal(size=(n_symbols, n_codes, n_codes)),
            "head": rng.normal(scale=0.3, size=(n_codes, _HIDDEN)),
            "window": rng.normal(size=(1 + lookahead, n_symbols, _HIDDEN))
            * 0.3 ** np.arange(1, lookahead + 2)[:, None, None],
            "output": rng.normal(scale=_HIDDEN**-0.5, size=(_HIDDEN, n_chunks)),
            "is_allowed": is_allowed,
            "is_multilabel": False,
            "is_tagger": True,
        }

    def parameter_groups(self) -> list[tuple[list[torch.Tensor], float]]:
        return [
            ([self.embedding, self.edges], _MEMORY_RATE),
            ([self.head, self.window, self.output], 1.0),
        ]

    def moves(self, values: torch.Tensor) -> torch.Tensor:
        return self.soften(self.edges[values] + self.embedding[values, None])

    def move_logits(self, codes: torch.Tensor, values: torch.Tensor) -> torch.Tensor:
        return self.edges[values, codes] + self.embedding[values]

    def forward(self, steps: Steps) -> Output:
        values, is_step, end = steps.values, steps.is_step, len(self.edges) - 1
        # The belief before a step is the row before its own, or the start's.
        before = is_step.flatten().cumsum(dim=0).view_as(is_step) - 1
        before[:, 0] = 0
        hidden = functional.embedding(before[is_step], self.beliefs(steps)) @ self.head
        padded = functional.pad(values.where(is_step, end), (0, len(self.window)), value=end)
        for ahead, table in enumerate(self.window):
            seen = padded[:, ahead : ahead + values.shape[1]][is_step]
            hidden = hidden + functional.embedding(seen, table)
        if self.training and self.rng is not None:
            hidden = hidden * keep_mask(hidden.shape, _DROPOUT, hidden, self.rng)
        logits = (hidden.relu() @ self.output).where(self.is_allowed[values[is_step]], _FORBIDDEN)
        return logits, logits.new_zeros(())

    @torch.no_grad()
    def chunk_table(self) -> np.ndarray:
        """The likeliest chunk for every code, symbol, and run of symbols after it."""
        context = self.head
        for table in self.window[1:]:
            context = context[..., None, :] + table
        columns = []
        for own, is_allowed in zip(self.window[0], self.is_allowed, strict=True):
            (allowed,) = is_allowed.nonzero(as_tuple=True)
            columns.append(
                allowed[((context + own).relu() @ self.output[:, allowed]).argmax(dim=-1)]
            )
        return torch.stack(columns, dim=1).cpu().numpy()


@dataclass(frozen=True)
class MarkedFeedMaker:
    reader: State

    def __call__(self, network: RecurrentNetwork, X: Any) -> StringFeed:
        cases = reader_from_state(self.reader).read(unwrap(X))
        assert isinstance(cases, TokenCases)
        return StringFeed(network, [with_end_markers(cases)], AtEachStep())
