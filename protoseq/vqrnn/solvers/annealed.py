"""A network that carries a distribution over states, and hardens as its temperature falls.

The method is DeepDFA's (Umili and Capobianco, 2024). Here the symbols share a few transition
matrices, so that symbols which act alike learn from each other's examples.
"""

import numpy as np
import torch

from protoseq.estimator.parameters import resolve
from protoseq.limits import MAX_TABLE_CELLS, check_limit
from protoseq.state import State
from protoseq.vqrnn.config import (
    Config,
    Defaults,
    Parameters,
    Profile,
    check_mergeable,
    codes_for_classes,
    make_config,
)
from protoseq.vqrnn.induction.inducer import Inducer
from protoseq.vqrnn.induction.starts import counting_table
from protoseq.vqrnn.soft import SoftNetwork, temperature_at
from protoseq.vqrnn.solvers.base import Candidate, Solver

_MAX_RANK = 8
_BASES_SPREAD = 0.3
_TABLE_LOGIT = 4.0
_TABLE_NOISE = 0.7
# Small, so that in a large alphabet a symbol does nothing until the data says otherwise.
_EMBEDDING_SPREAD = 0.05
_STICKINESS = (6.0, 3.0)
_SHORT_STRING = 15
_MAX_STATES = 128
# Restarts end once this many in a row have changed nothing.
_PATIENCE = 2


class Annealed(SoftNetwork):
    """A symbol's embedding weighs a few matrices of logits."""

    trained = ("embedding", "shared", "bases", "head")
    shared: torch.Tensor  # (codes, codes): logits that all symbols have
    bases: torch.Tensor  # (dims, codes, codes): logits that each embedding dimension adds

    embedding_rate = 0.1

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

    def moves(self, values: torch.Tensor) -> torch.Tensor:
        logits = (self.embed(values) @ self.bases.flatten(1)).unflatten(1, self.shared.shape)
        return self.soften(logits + self.shared)

    def move_logits(self, codes: torch.Tensor, values: torch.Tensor) -> torch.Tensor:
        rows = self.bases[:, codes]
        return torch.einsum("nd,dnk->nk", self.embed(values), rows) + self.shared[codes]


class AnnealedSolver(Solver):
    """With merging, each net's table is a start for the search, which may add states."""

    name, network = "annealed", Annealed

    @classmethod
    def suits(cls, parameters: Parameters, profile: Profile) -> bool:
        is_plain = not parameters.asks_for_a_cell and parameters.embeddings is None
        return profile.has_small_alphabet and is_plain

    @classmethod
    def configure(cls, parameters: Parameters, profile: Profile) -> Config:
        parameters.refuse_a_cell(cls.name)
        parameters.refuse_embeddings()
        n_codes = resolve(parameters.n_prototypes, codes_for_classes(profile.n_classes))
        can_merge = profile.has_small_alphabet and n_codes <= 128
        # The search finishes what a shorter training leaves undone.
        steps = 300 if resolve(parameters.merge_states, can_merge) else 600
        defaults = Defaults(
            n_codes,
            0.2,
            steps,
            (2, profile.max_epochs),
            profile.max_restarts,
            can_merge,
            max_states=_MAX_STATES,
        )
        config = make_config(parameters, profile, cls.name, defaults)
        # One batch needs a transition matrix for each distinct input.
        size = n_codes**2 * min(profile.alphabet_size or 1_024, 1_024)
        remedy = "Lower n_prototypes, or use solver='straight-through'."
        check_limit("The annealed solver's transitions", size, MAX_TABLE_CELLS, remedy)
        if config.merge_states:
            check_mergeable(config.n_prototypes + 1, profile.alphabet_size)
        return config

    def solve(self) -> Candidate:
        config = self.config
        if self.sample is None or not config.merge_states:
            trained = (self._train(self._random_state(n)) for n in range(config.n_restarts))
            return min(trained, key=lambda found: found.cost)
        inducer = Inducer(self.sample, config.max_states, self.trainer.rng)
        start, misses, best = counting_table(self.sample, config.n_prototypes), 0, None
        for restart in range(config.n_restarts):
            state = self._random_state(restart // 2) if start is None else self._state_like(start)
            latest, before = self._train(state), inducer.table
            assert latest.table is not None
            inducer.add([latest.table] if start is None else [latest.table, start])
            is_new = not np.array_equal(inducer.table, before)
            best, misses = (latest, 0) if is_new or best is None else (best, misses + 1)
            if inducer.is_finished or misses == _PATIENCE:
                break
            # A net grows from the best table while that helps, and otherwise starts afresh.
            start = inducer.table if len(inducer.table) > 1 and (is_new or start is None) else None
        assert best is not None
        return self.with_table(best, inducer.table)

    def _train(self, state: State) -> Candidate:
        net, feed = self.build(state)
        self.trainer.run(net, "annealed", feed, self.config.max_epochs, temperature_at)
        return self.compile(net)

    def _state_like(self, table: np.ndarray) -> State:
        n_codes = max(
            self.config.n_prototypes, min(2 * len(table), self.config.max_states), len(table)
        )
        return Annealed.state_like(table, self.task.label_shares(table), n_codes, self.trainer.rng)

    def _random_state(self, attempt: int) -> State:
        task = self.task
        # With a label at every step, no long memory is needed to get a gradient.
        is_long = np.median(task.versions[0].lengths) > _SHORT_STRING
        needs_memory = is_long and not task.readout.labels_each_step
        stickiness = _STICKINESS[attempt % len(_STICKINESS)] if needs_memory else 0.0
        sizes = task.n_inputs, len(task.targets.classes), self.config.n_prototypes
        return Annealed.starting_state(*sizes, stickiness, self.trainer.rng)
