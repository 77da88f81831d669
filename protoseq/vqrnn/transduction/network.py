"""The transducer's nets: the one that learns, and the one that the table is written back into."""

import numpy as np
import torch
from torch.nn import functional

from protoseq.automata.transducer import Transducer
from protoseq.state import State
from protoseq.training.modules import keep_mask, to_numpy
from protoseq.vqrnn.beliefs import FINAL_TEMPERATURE, carry_beliefs, soften, temperature_at
from protoseq.vqrnn.network import Output, RecurrentNetwork, Steps
from protoseq.vqrnn.tuning import TransducerTuning

_FORBIDDEN = -50.0


class Lookahead(RecurrentNetwork):
    """Gives each symbol's chunk from the code before it, the symbol, and those after it.

    The last symbol of the alphabet marks the end, and stands for all that follows the end.
    The number after it stands for a symbol that is hidden.
    """

    trained = ("embedding", "edges", "head", "window", "output")
    embedding: torch.Tensor  # (symbols, codes): logits that a symbol adds to all of its edges
    edges: torch.Tensor  # (symbols, codes, codes)
    window: torch.Tensor  # (1 + lookahead, symbols + 1, hidden)
    output: torch.Tensor  # (hidden, chunks)
    is_allowed: torch.Tensor  # (symbols, chunks): whether the symbol ever wrote the chunk
    tuning: TransducerTuning
    temperature = FINAL_TEMPERATURE

    @staticmethod
    def starting_state(
        is_allowed: np.ndarray,
        n_codes: int,
        lookahead: int,
        recency: float,
        tuning: TransducerTuning,
        rng: np.random.Generator,
    ) -> State:
        """With ``recency``, the code starts out saying which symbol was read last."""
        (n_symbols, n_chunks), hidden = is_allowed.shape, tuning.hidden
        fading = 0.3 ** np.arange(1, lookahead + 2)[:, None, None]
        return {
            "embedding": recency * np.eye(n_codes)[np.arange(n_symbols) % n_codes],
            "edges": rng.normal(size=(n_symbols, n_codes, n_codes)),
            "head": rng.normal(scale=0.3, size=(n_codes, hidden)),
            "window": rng.normal(size=(1 + lookahead, n_symbols + 1, hidden)) * fading,
            "output": rng.normal(scale=hidden**-0.5, size=(hidden, n_chunks)),
            "is_allowed": is_allowed,
            "tuning": tuning,
        }

    def parameter_groups(self) -> list[tuple[list[torch.Tensor], float]]:
        return [
            ([self.embedding, self.edges], self.tuning.memory_rate),
            ([self.head, self.window, self.output], 1.0),
        ]

    def forward(self, steps: Steps) -> Output:
        values, is_step, end = steps.values, steps.is_step, len(self.edges) - 1
        symbols, numbers = values[is_step].unique(return_inverse=True)
        moves = soften(self.edges[symbols] + self.embedding[symbols, None], self.temperature)
        beliefs = carry_beliefs(moves, numbers, is_step.sum(dim=1))
        # The belief before a step is the row before its own, or the start's.
        before = is_step.flatten().cumsum(dim=0).view_as(is_step) - 1
        before[:, 0] = 0
        padded = functional.pad(values.where(is_step, end), (0, len(self.window) - 1), value=end)
        windows = padded.unfold(1, len(self.window), 1)[is_step]
        if self.training and self.rng is not None:
            is_hidden = (self.rng.random(windows[:, 1:].shape) < self.tuning.masking).cumsum(1) > 0
            windows[:, 1:][torch.from_numpy(is_hidden)] = end + 1
        logits = self._logits(functional.embedding(before[is_step], beliefs) @ self.head, windows)
        return logits, logits.new_zeros(())

    def after_step(self, progress: float) -> None:
        self.temperature = temperature_at(progress)

    def memory(self) -> np.ndarray:
        """The next code, for each code and symbol."""
        return to_numpy((self.edges + self.embedding[:, None]).argmax(dim=2)).T

    @torch.no_grad()
    def chunks(self, run: tuple[int, ...]) -> np.ndarray:
        """``(symbols, codes)``: the first chunk of ``run`` and one more symbol, the rest hidden."""
        shown = self.window[range(len(run)), run].sum(dim=0) if run else 0
        windows = shown + self.window[len(run), :-1] + self.window[len(run) + 1 :, -1].sum(dim=0)
        is_allowed = self.is_allowed[run[0]][None] if run else self.is_allowed
        # Most symbols write few chunks, so the others are not scored.
        (options,) = is_allowed.any(dim=0).nonzero(as_tuple=True)
        logits = (windows[:, None] + self.head).relu_() @ self.output[:, options]
        best = logits.where(is_allowed[:, None, options], -torch.inf).argmax(dim=2)
        return to_numpy(options[best].int())

    def _logits(self, hidden: torch.Tensor, windows: torch.Tensor) -> torch.Tensor:
        for table, symbols in zip(self.window, windows.unbind(dim=-1), strict=True):
            hidden = hidden + functional.embedding(symbols, table)
        if self.training and self.rng is not None:
            hidden = hidden * keep_mask(hidden.shape, self.tuning.dropout, hidden, self.rng)
        return (hidden.relu() @ self.output).where(self.is_allowed[windows[..., 0]], _FORBIDDEN)


class Mealy(RecurrentNetwork):
    """A net whose codes are a transducer's states. Each edge has a vector, which picks an output.

    There are too many states for soft transitions, so further training changes the outputs alone.
    """

    trained = ("embedding", "head")
    transitions: torch.Tensor
    embedding: torch.Tensor  # (states, symbols and the end, dims)

    @staticmethod
    def state_of(transducer: Transducer) -> State:
        numbers = np.arange(len(transducer.outputs))
        # An output's vector is its number in binary, which no other output's is as near to.
        bits = (numbers[:, None] >> np.arange(len(numbers).bit_length()) & 1) * 6.0 - 3
        return {
            "transitions": np.pad(transducer.transitions, ((0, 0), (0, 1))),
            "embedding": bits.astype(np.float32)[transducer.writes],
            "head": bits.T,
        }

    def forward(self, steps: Steps) -> Output:
        states = [steps.values.new_zeros(len(steps.values))]
        for symbols in steps.values.unbind(dim=1)[:-1]:
            states.append(self.transitions[states[-1], symbols])
        edges = torch.stack(states, dim=1) * self.transitions.shape[1] + steps.values
        logits = (
            functional.embedding(edges[steps.is_step], self.embedding.flatten(0, 1)) @ self.head
        )
        return logits, logits.new_zeros(())
