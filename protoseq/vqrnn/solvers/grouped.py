"""A net for prose and other large alphabets, which quantises the words as well as the state.

Each word belongs to one of a few groups, and each group has one transition matrix. Both are soft
at first, and harden as the temperature falls.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import torch
from torch.nn import functional

from protoseq.estimator.parameters import resolve
from protoseq.limits import MAX_TABLE_CELLS, check_limit
from protoseq.state import State
from protoseq.training.modules import to_numpy
from protoseq.vqrnn.config import Config, Defaults, Parameters, Profile, make_config
from protoseq.vqrnn.induction.search import Search
from protoseq.vqrnn.induction.word_tables import GroupTable, Tally, decision_list
from protoseq.vqrnn.network import Output, Steps
from protoseq.vqrnn.pooling import Pools, pool_words
from protoseq.vqrnn.soft import SoftNetwork, temperature_at
from protoseq.vqrnn.solvers.base import Candidate, Solver

_MAX_CLASSES = 10
_MAX_GROUPS = 31
_TALLY_GROUPS = 25
_MAX_POINTS = 5
_SENTENCE_LENGTH = 30
# The logits by which a net starts out sure of a table's groups and edges.
_GROUP_LOGIT, _EDGE_LOGIT = 4.0, 5.0
# A net from a random start: its size, and the commonest words that start in their own groups.
_FREE_GROUPS, _FREE_STATES, _LONERS = 12, 16, 4
_FREE_STICKINESS = 2.0
# Without decay, the words' groups memorise the labels before any pattern is found.
_FREE_DECAY = 0.05
_FEW_ERRORS = 0.005
# A table from a random start is edited if its labels cost less than this share of the other start.
_PROMISING = 0.6


class Grouped(SoftNetwork):
    """``embedding`` holds the logits of each pool of words for the groups."""

    trained = ("embedding", "edges", "head")
    pools: torch.Tensor  # each word's row of the embedding
    edges: torch.Tensor  # (groups, codes, codes)
    decay: float  # towards the starting weights

    embedding_rate = 1.0

    def __init__(self, state: State, rng: np.random.Generator | None = None) -> None:
        super().__init__(state, rng)
        self._starts = [weights.detach().clone() for weights in (self.embedding, self.edges)]

    def forward(self, steps: Steps) -> Output:
        logits, penalty = super().forward(steps._replace(values=self.pools[steps.values]))
        if self.decay and self.training:
            for weights, start in zip((self.embedding, self.edges), self._starts, strict=True):
                penalty = penalty + self.decay * (weights - start.to(weights)).square().sum()
        return logits, penalty

    def moves(self, values: torch.Tensor) -> torch.Tensor:
        shares = self.soften(functional.embedding(values, self.embedding))
        return (shares @ self.soften(self.edges).flatten(1)).unflatten(1, self.edges.shape[1:])

    def move_logits(self, codes: torch.Tensor, values: torch.Tensor) -> torch.Tensor:
        return self.edges[self.embedding[self.pools[values]].argmax(dim=1), codes]


class GroupedSolver(Solver):
    """Trains from the better of two simple tables and, over a closed vocabulary, from scratch."""

    name, network = "grouped", Grouped

    @classmethod
    def suits(cls, parameters: Parameters, profile: Profile) -> bool:
        is_simple = profile.n_classes <= _MAX_CLASSES and not parameters.asks_for_a_cell
        has_many_words = not profile.has_small_alphabet or parameters.embeddings is not None
        is_small = _transition_cells(parameters, profile) <= MAX_TABLE_CELLS
        return is_simple and has_many_words and is_small and _can_group(profile)

    @classmethod
    def configure(cls, parameters: Parameters, profile: Profile) -> Config:
        parameters.refuse_a_cell(cls.name)
        if not _can_group(profile):
            raise ValueError("solver='grouped' needs tokens, with one label for each case.")
        n_codes, size = _usual_codes(profile), _transition_cells(parameters, profile)
        remedy = "Lower n_prototypes, or use solver='straight-through'."
        check_limit("The grouped solver's transitions", size, MAX_TABLE_CELLS, remedy)
        steps = round(500 / max(1, profile.lengths.mean() / _SENTENCE_LENGTH) ** 0.5)
        defaults = Defaults(n_codes, 0.1, steps, (1, 100), max_restarts=4, merge_states=True)
        return make_config(parameters, profile, cls.name, defaults)

    def solve(self) -> Candidate:
        config, task = self.config, self.task
        n_classes = len(task.targets.classes)
        max_lead = max(1, (config.n_prototypes - 1) // n_classes)
        max_points = int(np.clip((_TALLY_GROUPS - 1) // n_classes, 1, min(_MAX_POINTS, max_lead)))
        tally = Tally(n_classes, max_lead, max_points)
        pools = pool_words(task, tally, self.trainer.rng)

        starts = [decision_list(pools.sample, min(config.n_prototypes, _TALLY_GROUPS))]
        if n_classes * max_lead <= config.n_prototypes:
            starts.append(tally.with_turning_words(pools.tally, pools.sample))
        start = min(starts, key=lambda table: table.cost(pools.sample))
        trained = list(self._trained_tables(pools, start))
        if config.merge_states:
            trained.append((trained[0][0], start))
        candidate, best = min(trained, key=lambda pair: pair[1].cost(pools.sample))
        if not config.merge_states:
            return candidate
        # Counted on the strings as unseen words would make them, so as not to be overconfident.
        table = best.expanded()
        proba = replace(task, versions=[pools.strings]).label_shares(table)
        return self.with_table(candidate, table[:, pools.of_words], proba)

    def _trained_tables(
        self, pools: Pools, start: GroupTable
    ) -> Iterator[tuple[Candidate, GroupTable]]:
        sample = pools.sample
        candidate, found = self._train(pools, self._state_like(pools, start), 1.0)
        states, groups = start.table.shape
        changes = (found.table[:states, :groups] != start.table).sum() + (
            found.groups != start.groups
        ).sum()
        yield candidate, found._replace(n_choices=start.n_choices + int(changes))
        for _ in range(self.config.n_restarts if pools.cover_the_text else 0):
            if sample.errors(found.expanded()) <= _FEW_ERRORS * sample.total_weight:
                return
            candidate, found = self._train(pools, self._random_state(pools), 2.0)
            yield candidate, (found := _counted(found))
            is_promising = sample.outcome_cost(found.expanded()) < _PROMISING * start.cost(sample)
            if self.config.merge_states and is_promising:
                yield candidate, (found := _counted(self._searched(pools, found)))

    def _train(self, pools: Pools, state: State, rate: float) -> tuple[Candidate, GroupTable]:
        # The pools follow the words as symbols of their own, for the training strings to use.
        state["pools"] = np.append(pools.of_words, np.arange(pools.sample.n_symbols))
        strings = pools.strings._replace(symbols=pools.strings.symbols + len(pools.of_words))
        net, feed = self.build(state, [strings])
        self.trainer.run(
            net, "grouped", feed, self.config.max_epochs, lambda p: rate * temperature_at(p)
        )
        table, groups = (
            to_numpy(w.argmax(dim=-1)) for w in (net.module_.edges, net.module_.embedding)
        )
        return self.compile(net), GroupTable(table.T, groups)

    def _searched(self, pools: Pools, found: GroupTable) -> GroupTable:
        """Edit the table over its groups, which is quick, and then over the words."""
        sample, n_groups = pools.sample, found.table.shape[1]
        grouped = sample.renamed(found.groups, n_groups)
        table = Search(grouped, self.config.n_prototypes).improve(found.table)[:, found.groups]
        table = Search(sample, self.config.n_prototypes).improve(table, (1.0,))
        columns, groups = np.unique(table, axis=1, return_inverse=True)
        return GroupTable(columns, groups.ravel())

    def _state_like(self, pools: Pools, start: GroupTable) -> State:
        """A net that acts like ``start``, with spare states, and spare groups that do nothing."""
        (n_states, n_used), rng = start.table.shape, self.trainer.rng
        n_codes = max(self.config.n_prototypes, n_states)
        n_groups = max(n_used, min(n_used + len(self.task.targets.classes), _MAX_GROUPS))
        copied, staying = np.arange(n_codes) % n_states, np.eye(n_codes)
        edges = np.tile(staying, (n_groups, 1, 1))
        edges[1:n_used] = staying[start.table[copied, 1:].T]
        proba = replace(self.task, versions=[pools.strings]).label_shares(start.expanded())
        return {
            "kind": self.name,
            "embedding": (_GROUP_LOGIT + self._memory()) * np.eye(n_groups)[start.groups],
            "edges": (_EDGE_LOGIT + self._memory()) * edges + rng.normal(0, 0.1, edges.shape),
            "head": np.log(proba[copied]),
            "decay": 0.0,
        }

    def _random_state(self, pools: Pools) -> State:
        rng, n_classes = self.trainer.rng, len(self.task.targets.classes)
        n_codes = min(self.config.n_prototypes, max(_FREE_STATES, 4 * n_classes))
        n_groups = min(_FREE_GROUPS + 2 * (n_classes - 2), _MAX_GROUPS)
        embedding = rng.normal(scale=0.05, size=(pools.sample.n_symbols, n_groups))
        uses = np.bincount(pools.sample.strings.symbols, minlength=len(embedding))
        commonest = np.argsort(-uses, kind="stable")[:_LONERS]
        embedding[:, :_LONERS] -= _GROUP_LOGIT - 1
        embedding[commonest, np.arange(len(commonest))] = _GROUP_LOGIT + 1
        staying = (_FREE_STICKINESS + self._memory()) * np.eye(n_codes)
        return {
            "kind": self.name,
            "embedding": embedding,
            "edges": rng.normal(size=(n_groups, n_codes, n_codes)) + staying,
            "head": 2.0 * (np.arange(n_codes)[:, None] % n_classes == np.arange(n_classes)),
            "decay": _FREE_DECAY / len(self.task.rows),
        }

    def _memory(self) -> float:
        """The logit to add so that a long string forgets no more than a sentence does."""
        return float(np.log(max(1, self.task.strings.lengths.mean() / _SENTENCE_LENGTH)))


def _counted(found: GroupTable) -> GroupTable:
    return found._replace(n_choices=found.table.size + len(found.groups))


def _usual_codes(profile: Profile) -> int:
    return 24 if profile.n_classes <= 2 else max(48, 2 * profile.n_classes)


def _transition_cells(parameters: Parameters, profile: Profile) -> int:
    """One batch needs a transition matrix for each distinct pool of words."""
    n_codes: int = resolve(parameters.n_prototypes, _usual_codes(profile))
    return n_codes**2 * min(profile.alphabet_size, 2_048)


def _can_group(profile: Profile) -> bool:
    return not (profile.is_series or profile.labels_each_step or profile.is_multilabel)
