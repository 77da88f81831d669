"""A network that carries a distribution over states, and hardens as its temperature falls.

The method is DeepDFA's (Umili and Capobianco, 2024). Here the symbols share a few transition
matrices, so that symbols which act alike learn from each other's examples.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from protoseq.estimator.parameters import resolve
from protoseq.limits import MAX_TABLE_CELLS, check_limit
from protoseq.training.modules import State
from protoseq.vqrnn.config import (
    Config,
    Defaults,
    Parameters,
    Profile,
    codes_for_classes,
    make_config,
)
from protoseq.vqrnn.induction.starts import counting_table
from protoseq.vqrnn.network import Output, RecurrentNetwork, Steps
from protoseq.vqrnn.solvers.base import Candidate, Solver

_FINAL_TEMPERATURE = 0.1
_MAX_RANK = 8
_BASES_SPREAD = 0.3
_TABLE_LOGIT = 4.0
_TABLE_NOISE = 0.7
# Small, so that in a large alphabet a symbol does nothing until the data says otherwise.
_EMBEDDING_SPREAD = 0.05
_TINY = 1e-12
_STICKINESS = (6.0, 3.0)
_SHORT_STRING = 15


def temperature_at(progress: float) -> float:
    """1 for half of the training, and then falling."""
    return float(_FINAL_TEMPERATURE ** max(0.0, 2 * progress - 1))


class Annealed(RecurrentNetwork):
    """Its codes are one-hot, and code 0 is the start."""

    trained = ("embedding", "shared", "bases", "head")
    shared: torch.Tensor  # (codes, codes): logits that all symbols have
    bases: torch.Tensor  # (dims, codes, codes): logits that each embedding dimension adds
    head: torch.Tensor  # (codes, classes)

    embedding_rate = 0.1
    temperature = _FINAL_TEMPERATURE

    @staticmethod
    def starting_state(
        n_inputs: int, n_classes: int, n_codes: int, stickiness: float, rng: np.random.Generator
    ) -> State:
        """``stickiness`` favours staying in a state, which lets long sequences pass a gradient."""
        rank = min(n_inputs, _MAX_RANK)
        embedding = (
            np.eye(rank)
            if rank == n_inputs
            else rng.normal(size=(n_inputs, rank)) * _EMBEDDING_SPREAD
        )
        return {
            "kind": "annealed",
            "embedding": embedding,
            "shared": stickiness * np.eye(n_codes),
            "bases": rng.normal(scale=_BASES_SPREAD, size=(rank, n_codes, n_codes)),
            "head": 2.0 * (np.arange(n_codes)[:, None] % max(n_classes, 2) == np.arange(n_classes))
            - 1,
        }

    @staticmethod
    def state_like(
        table: np.ndarray, proba: np.ndarray, n_codes: int, rng: np.random.Generator
    ) -> State:
        """A network that acts like ``table``, with spare copies of each state to grow into."""
        columns, classes = np.unique(table, axis=1, return_inverse=True)
        copied = np.arange(n_codes) % len(table)
        leads_to = columns[copied].T[:, :, None] == copied
        rank = max(len(leads_to), min(len(classes), _MAX_RANK))
        bases = rng.normal(scale=_TABLE_NOISE, size=(rank, n_codes, n_codes))
        bases[: len(leads_to)] += _TABLE_LOGIT * leads_to
        embedding = np.eye(rank)[classes.ravel()] + rng.normal(
            scale=_EMBEDDING_SPREAD, size=(len(classes), rank)
        )
        return {
            "kind": "annealed",
            "embedding": embedding,
            "shared": np.eye(n_codes),
            "bases": bases,
            "head": 2 * proba[copied] - 1,
        }

    def forward(self, steps: Steps) -> Output:
        is_step, values = steps.is_step, steps.values[steps.is_step]
        if values.is_floating_point():
            numbers = torch.arange(len(values), device=values.device)
        else:
            values, numbers = values.unique(return_inverse=True)
        logits = (self.embed(values) @ self.bases.flatten(1)).view(-1, *self.shared.shape)
        logits = (logits + self.shared) / self.temperature
        # The clamp keeps products of probabilities away from denormal numbers, which are slow.
        moves = (logits - logits.detach().amax(dim=2, keepdim=True)).clamp(min=-25).softmax(dim=2)
        stay = torch.eye(len(self.shared)).to(moves)[None]
        padded = torch.full_like(is_step, len(moves), dtype=torch.int64).masked_scatter(
            is_step, numbers
        )
        beliefs = _Beliefs.apply(torch.cat([moves, stay]), padded)
        beliefs = beliefs.transpose(0, 1)[is_step] if self.is_tagger else beliefs[-1]
        penalty = beliefs.new_zeros(())
        if self.is_multilabel:
            present, absent = beliefs @ self.head.sigmoid(), beliefs @ (-self.head).sigmoid()
            return (present + _TINY).log() - (absent + _TINY).log(), penalty
        return (beliefs @ self.head.softmax(dim=1) + _TINY).log(), penalty

    def start_codes(self) -> np.ndarray:
        return np.zeros(1, dtype=np.int64)

    def hard_step(
        self, codes: torch.Tensor, values: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        rows = self.bases[:, codes[:, 0]]
        logits = torch.einsum("nd,dnk->nk", self.embed(values), rows) + self.shared[codes[:, 0]]
        return logits.argmax(dim=1, keepdim=True), logits

    def state_vectors(self, codes: torch.Tensor) -> torch.Tensor:
        return functional.one_hot(codes[:, 0], len(self.shared)).to(self.head.dtype)

    def state_logits(self, codes: torch.Tensor) -> torch.Tensor:
        return self.head[codes[:, 0]]

    def after_step(self, progress: float) -> None:
        self.temperature = temperature_at(progress)


class AnnealedSolver(Solver):
    """With merging, each net grows from the best table so far while that helps."""

    name, network = "annealed", Annealed

    @classmethod
    def suits(cls, parameters: Parameters, profile: Profile) -> bool:
        return profile.has_small_alphabet and not parameters.asks_for_a_cell

    @classmethod
    def configure(cls, parameters: Parameters, profile: Profile) -> Config:
        if parameters.asks_for_a_cell:
            raise ValueError(
                "solver='annealed' has one layer of one-hot codes, and no cell. To set n_layers, "
                "cell or codebook_init, use solver='straight-through' or 'auto'."
            )
        n_codes = resolve(parameters.n_prototypes, codes_for_classes(profile.n_classes))
        can_merge = profile.has_small_alphabet and n_codes <= 128
        defaults = Defaults(n_codes, 0.2, training_steps=600, min_epochs=2, merge_states=can_merge)
        config = make_config(parameters, profile, cls.name, defaults)
        # One batch needs a transition matrix for each distinct input.
        size = n_codes**2 * min(profile.alphabet_size or 1_024, 1_024)
        remedy = "Lower n_prototypes, or use solver='straight-through'."
        check_limit("The annealed solver's transitions", size, MAX_TABLE_CELLS, remedy)
        return config

    def candidates(self) -> Iterator[Candidate]:
        task, n_codes, can_grow = self.task, self.config.n_prototypes, self.config.merge_states
        start = best = None
        if self.sample and can_grow:
            start = counting_table(self.sample, task.n_inputs, n_codes)
        for restart in range(self.config.n_restarts):
            if start is None:
                state = self._random_state(restart // (1 + can_grow))
            else:
                state = Annealed.state_like(
                    start, task.label_shares(start), n_codes, self.trainer.rng
                )
            net, feed = self.build(state)
            # Cooling magnifies the logits, so the steps shrink with the temperature.
            self.trainer.run(net, "annealed", feed, self.config.max_epochs, temperature_at)
            yield (latest := self.compile(net))
            best = latest if best is None or latest.cost < best.cost else best
            is_promising = best is latest or start is None
            is_useful = best.table is not None and len(best.table) > 1
            start = best.table if can_grow and is_promising and is_useful else None

    def _random_state(self, attempt: int) -> State:
        task = self.task
        # With a label at every step, no long memory is needed to get a gradient.
        is_long = np.median(task.versions[0].lengths) > _SHORT_STRING
        needs_memory = is_long and not task.readout.labels_each_step
        stickiness = _STICKINESS[attempt % len(_STICKINESS)] if needs_memory else 0.0
        sizes = task.n_inputs, len(task.targets.classes), self.config.n_prototypes
        return Annealed.starting_state(*sizes, stickiness, self.trainer.rng)


class _Beliefs(torch.autograd.Function):
    """The ``(steps, cases, codes)`` state distributions, with the backward pass of an HMM.

    A vector times one of many matrices is a weighted sum of table rows, which
    ``embedding_bag`` computes without gathering the matrices.
    """

    @staticmethod
    def forward(ctx: Any, moves: torch.Tensor, symbols: torch.Tensor) -> torch.Tensor:
        n_codes = moves.shape[1]
        codes = torch.arange(n_codes, device=moves.device)
        rows = (symbols.T.contiguous()[:, :, None] * n_codes + codes).flatten(1)
        ctx.offsets = torch.arange(len(symbols), device=moves.device) * n_codes
        table, beliefs = moves.detach().view(-1, n_codes), [moves.new_zeros(len(symbols), n_codes)]
        beliefs[0][:, 0] = 1
        for step_rows in rows:
            beliefs.append(_weighted_rows(step_rows, ctx.offsets, table, beliefs[-1]))
        stacked = torch.stack(beliefs)
        ctx.save_for_backward(moves, rows, stacked)
        return stacked[1:]

    @staticmethod
    def backward(ctx: Any, *gradients: Any) -> tuple[torch.Tensor, None]:
        moves, rows, beliefs = ctx.saved_tensors
        n_codes = moves.shape[1]
        table = moves.detach().transpose(1, 2).reshape(-1, n_codes)
        totals = gradients[0].clone(memory_format=torch.contiguous_format)
        by_step = totals.unbind()
        for step in range(len(rows) - 1, 0, -1):
            by_step[step - 1].add_(_weighted_rows(rows[step], ctx.offsets, table, by_step[step]))

        symbols, order = (rows[:, ::n_codes].flatten() // n_codes).sort(stable=True)
        counts = torch.bincount(symbols, minlength=len(moves))
        before, after = (
            part.flatten(0, 1).index_select(0, order) for part in (beliefs[:-1], totals)
        )
        if len(moves) > n_codes:
            outer = before[:, :, None] * after[:, None, :]
            return torch.zeros_like(moves).index_add_(0, symbols, outer), None
        pairs = zip(before.split(counts.tolist()), after.split(counts.tolist()), strict=True)
        return torch.stack([first.T @ second for first, second in pairs]), None


def _weighted_rows(
    rows: torch.Tensor, offsets: torch.Tensor, table: torch.Tensor, weights: torch.Tensor
) -> torch.Tensor:
    return functional.embedding_bag(
        rows, table, offsets, mode="sum", per_sample_weights=weights.view(-1)
    )
