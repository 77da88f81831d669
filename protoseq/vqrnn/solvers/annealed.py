"""A net whose codes are one-hot. It carries a distribution over them, which hardens as it cools.

The method is DeepDFA's (Umili and Capobianco, 2024). Here the symbols are quantised as well: each
belongs to one of a few groups, and each group has one transition matrix. Any table is such a net.
"""

from dataclasses import replace
from functools import cached_property
from typing import ClassVar

import numpy as np
import torch
from torch.nn import functional

from protoseq.automata.walking import step_states
from protoseq.estimator.parameters import resolve
from protoseq.limits import MAX_TABLE_CELLS, check_limit
from protoseq.state import State
from protoseq.training.modules import to_numpy
from protoseq.training.net import SequenceNet
from protoseq.vqrnn.beliefs import FINAL_TEMPERATURE, carry_beliefs, soften, temperature_at
from protoseq.vqrnn.config import SENTENCE_LENGTH, Config, Parameters, make_config
from protoseq.vqrnn.judging import Candidate, judge_table
from protoseq.vqrnn.network import Output, RecurrentNetwork, Steps, logits_of
from protoseq.vqrnn.solvers.base import Solver
from protoseq.vqrnn.starts.rules import rule_list
from protoseq.vqrnn.tuning import AnnealedTuning

_MAX_GROUPS = 128
# The most symbols whose groups a net may learn. A batch needs a transition matrix for each.
_MAX_LEARNED = 2_048
_TINY = 1e-12
_DIVERGED_LOGIT = 1e6


class Annealed(RecurrentNetwork):
    """Code 0 is the start. A symbol's logits for the groups are its start's, plus learned ones."""

    trained = ("embedding", "edges", "head")
    groups: torch.Tensor  # the start of each symbol, or of each fold's copy of it
    certainty: float  # the logit of that group
    rows: torch.Tensor  # each symbol's row of ``embedding``; 0 if it learns nothing
    embedding: torch.Tensor  # (rows, groups)
    edges: torch.Tensor  # (groups, codes, codes)
    temperature = FINAL_TEMPERATURE

    @staticmethod
    def state_of_table(
        table: np.ndarray, groups: np.ndarray, logits: np.ndarray, certainty: float = 4.0
    ) -> State:
        """A net that, once cool, walks as ``table[:, groups]`` does."""
        return {
            "groups": groups.astype(np.int64),
            "certainty": certainty,
            "rows": np.zeros(1, dtype=np.int64),
            "embedding": np.zeros((1, table.shape[1])),
            "edges": certainty * np.eye(len(table), dtype=np.float32)[table.T],
            "head": logits,
        }

    def forward(self, steps: Steps) -> Output:
        values, lengths = steps.values[steps.is_step], steps.is_step.sum(dim=1)
        size = len(self.edges)
        # Symbols with the same logits share one transition matrix.
        keys = self.rows[values % len(self.rows)] * size + self.groups[values]
        keys, numbers = keys.unique(return_inverse=True)
        shares = soften(self.group_logits(keys // size, keys % size), self.temperature)
        moves = shares @ soften(self.edges, self.temperature).flatten(1)
        beliefs = carry_beliefs(moves.unflatten(1, self.edges.shape[1:]), numbers, lengths)
        ends = lengths.cumsum(dim=0) * (lengths > 0)
        beliefs = beliefs[1:] if self.is_tagger else functional.embedding(ends, beliefs)

        penalty = beliefs.new_zeros(())
        if self.is_multilabel:
            present, absent = beliefs @ self.head.sigmoid(), beliefs @ (-self.head).sigmoid()
            return (present + _TINY).log() - (absent + _TINY).log(), penalty
        return (beliefs @ self.head.softmax(dim=1) + _TINY).log(), penalty

    def group_logits(self, rows: torch.Tensor, groups: torch.Tensor) -> torch.Tensor:
        learned = functional.embedding(rows, self.embedding, padding_idx=0)
        return learned + self.certainty * functional.one_hot(groups, len(self.edges)).to(learned)

    @torch.no_grad()
    def hardened(self) -> tuple[np.ndarray, np.ndarray]:
        """The table over groups, and the group of each of ``groups``' symbols."""
        slabs = self.groups.split(len(self.rows))
        groups = torch.cat([self.group_logits(self.rows, own).argmax(dim=1) for own in slabs])
        return to_numpy(self.edges.argmax(dim=2)).T, to_numpy(groups)

    def after_step(self, progress: float) -> None:
        self.temperature = temperature_at(progress)


class AnnealedSolver(Solver):
    """A net grows from the best table if it has not done so yet, and otherwise starts afresh."""

    name, network = "annealed", Annealed
    tuning: ClassVar[AnnealedTuning] = AnnealedTuning()
    _last_start: Candidate | None = None

    @classmethod
    def sizes(cls, parameters: Parameters, n_classes: int) -> tuple[int, int]:
        """The codes and the groups."""
        n_codes = cls.tuning.states if n_classes <= 2 else max(2 * cls.tuning.states, 2 * n_classes)
        n_groups = min(cls.tuning.groups * max(n_classes, 2), _MAX_GROUPS)
        return resolve(parameters.n_prototypes, n_codes), n_groups

    @classmethod
    def has_room(cls, parameters: Parameters, n_classes: int) -> bool:
        return cls.sizes(parameters, n_classes)[0] ** 2 * _MAX_LEARNED <= MAX_TABLE_CELLS

    def configure(self) -> Config:
        task, (n_codes, n_groups) = self.task, self.sizes(self.parameters, self.task.n_classes)
        defaults = {"n_codes": n_codes, "max_states": self.tuning.max_states}
        config = make_config(
            self.parameters,
            task.strings.lengths,
            task.n_symbols,
            self.tuning,
            merges=True,
            **defaults,
        )
        size = n_codes**2 * max(n_groups, min(task.n_symbols, _MAX_LEARNED))
        remedy = "Lower n_prototypes, or use solver='straight-through'."
        check_limit("The annealed solver's transitions", size, MAX_TABLE_CELLS, remedy)
        return config

    def starts(self) -> list[Candidate]:
        """One state, a list of rules, and the running score. They lose ties in that order."""
        task, tuning, max_states = self.task, self.tuning, self.config.max_states
        one_state = np.zeros((1, task.n_inputs), dtype=np.int32)
        starts = [judge_table(one_state, np.zeros(len(task.truth), dtype=int), task, tuning)]
        if not (task.readout.labels_each_step or task.targets.is_multilabel):
            starts.append(rule_list(task, max_states, tuning))
        return [*starts, self._score[0]]

    def train(self, start: Candidate | None) -> tuple[SequenceNet, Candidate]:
        assert start is not None
        task = self.task
        is_new = start is not self._last_start and len(start.proba) > 1
        self._last_start = start
        if is_new and start.source == "scores":
            state, is_fair = self._state_like(*self._score[1:], start.proba), True
        elif is_new and start.source != "net" and self.config.merge_states:
            table, groups = np.unique(start.transitions(), axis=1, return_inverse=True)
            state, is_fair = self._state_like(table, groups.ravel(), start.proba), False
        else:
            state, is_fair = self._random_state(), True

        has_folds = len(state["groups"]) > task.n_inputs
        net, feed = self.build(state, task.in_folds() if has_folds else task.cases)
        self.trainer.run(net, "annealed", feed, self.config.max_epochs, temperature_at)

        # A softmax keeps the loss finite however far the logits run.
        if net.module_.head.abs().max() > _DIVERGED_LOGIT:
            raise ValueError("Training diverged: the logits are huge. Lower learning_rate.")
        believed = task.targets.objective.response(to_numpy(net.module_.head).astype(float))
        table, groups = net.module_.hardened()
        found = self._judged("net", table, groups, believed)
        # A start that was fitted to all labels leaves no fold to judge by. The search may use it.
        return net, found if is_fair else found.charged(np.inf)

    @cached_property
    def _score(self) -> tuple[Candidate, np.ndarray, np.ndarray]:
        """The running score, its table over groups, and the groups in every fold."""
        scores, (n_codes, n_groups) = self.scores, self.sizes(self.parameters, self.task.n_classes)
        codes = scores.codes(n_codes, self.rng)
        table, groups = scores.table(codes, n_groups, self.rng)
        best = self._judged("scores", table, groups, proba := scores.proba(codes))
        # A common word such as "but" may do better by halving the score than by adding to it.
        for symbol in np.argsort(-self.task.uses, kind="stable")[: self.tuning.turning_words]:
            moved = groups.copy()
            moved[symbol :: self.task.n_inputs] = table.shape[1] - 1
            found = self._judged("scores", table, moved, proba)
            if found.charged(self.tuning.margin).beats(best):
                best, groups = found, moved
        return best, table, groups

    def _judged(
        self, source: str, table: np.ndarray, groups: np.ndarray, proba: np.ndarray
    ) -> Candidate:
        task = self.task
        strings = task.strings if len(groups) == task.n_inputs else self.scores.strings
        visited = step_states(table, 0, strings._replace(symbols=groups[strings.symbols]))
        return replace(self.judge(source, visited, proba), table=table[:, groups[: task.n_inputs]])

    def _state_like(self, table: np.ndarray, groups: np.ndarray, proba: np.ndarray) -> State:
        """A net that acts like ``table``, with spare copies of its states to grow into."""
        n_codes = max(self.config.n_prototypes, min(2 * len(table), self.config.max_states))
        n_codes = max(n_codes, len(table)) if len(groups) == self.task.n_inputs else len(table)
        copied, certainty = np.arange(n_codes) % len(table), self.tuning.certainty + self._memory
        logits = logits_of(proba.clip(0.02, 0.98), self.task.targets.is_multilabel)
        state = Annealed.state_of_table(table[copied], groups, logits[copied], certainty)
        edges = state["edges"][:, :, copied]
        edges += self.rng.normal(scale=0.7 if n_codes > len(table) else 0.1, size=edges.shape)
        return state | self._learning(len(edges)) | {"edges": edges}

    def _random_state(self) -> State:
        task, tuning, rng = self.task, self.tuning, self.rng
        n_codes, n_groups = self.sizes(self.parameters, task.n_classes)
        n_groups = min(n_groups, task.n_inputs)
        state = self._learning(n_groups)
        embedding = rng.normal(scale=0.05, size=state["embedding"].shape)
        # Where there are groups enough, every symbol starts in its own.
        n_loners = n_groups if len(embedding) == n_groups + 1 else tuning.loners
        embedding[:, :n_loners] -= tuning.certainty - 1
        embedding[1 + np.arange(n_loners), np.arange(n_loners)] = tuning.certainty + 1
        # With a label at every step, no long memory is needed to get a gradient.
        stickiness = 0 if task.readout.labels_each_step else tuning.stickiness + self._memory
        labels = np.arange(n_codes) % max(task.n_classes, 2)
        return state | {
            "groups": np.zeros(task.n_inputs, dtype=np.int64),
            "certainty": 0.0,
            "embedding": embedding,
            "edges": rng.normal(size=(n_groups, n_codes, n_codes)) + stickiness * np.eye(n_codes),
            "head": np.where(labels[:, None] == np.arange(task.n_classes), 1.0, -1.0),
        }

    def _learning(self, n_groups: int) -> State:
        """A row of logits for each symbol that is used often enough, the commonest first."""
        uses = self.task.uses
        count = min(max((uses >= self.tuning.min_uses).sum(), n_groups), _MAX_LEARNED)
        common = np.argsort(-uses, kind="stable")[:count]
        rows = np.zeros(len(uses), dtype=np.int64)
        rows[common] = np.arange(len(common)) + 1
        return {"rows": rows, "embedding": np.zeros((len(common) + 1, n_groups))}

    @property
    def _memory(self) -> float:
        """The logit to add so that a long string forgets no more than a sentence does."""
        return float(np.log(max(1, self.task.strings.lengths.mean() / SENTENCE_LENGTH)))
