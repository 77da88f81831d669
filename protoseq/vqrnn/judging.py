"""How sure each state may be, and which of two automata is better.

Both are read from cases whose labels did not shape the automaton. Counting the others alone would
make a table that has memorised sure of itself.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse, special

from protoseq.automata.walking import step_states
from protoseq.state import State
from protoseq.vqrnn.cells import Cell
from protoseq.vqrnn.task import Task
from protoseq.vqrnn.tuning import Tuning

# The factors that calibration may put on the evidence.
_FACTORS = np.linspace(0, 3, 31)
_TARGETS_TO_CALIBRATE_ON = 5_000
_SMOOTHING = 1e-6


@dataclass(frozen=True)
class Candidate:
    """An automaton that may become the model: a table, or the states of a cell."""

    source: str
    proba: np.ndarray  # (states, classes)
    losses: np.ndarray  # of each target, as if it were new; NaN where that is not known
    errors: float  # the share of those targets that get a wrong label
    table: np.ndarray | None = None
    cell: State | None = None
    codes: np.ndarray | None = None

    def beats(self, other: Self) -> bool:
        """Compare on the targets that can judge both."""
        return bool(np.nansum(self.losses - other.losses) < -1e-6)

    def charged(self, nats: float) -> Self:
        """With ``nats`` spread over its losses."""
        return replace(self, losses=self.losses + nats / max(np.isfinite(self.losses).sum(), 1))

    def transitions(self) -> np.ndarray:
        if self.table is not None:
            return self.table
        assert self.cell is not None and self.codes is not None
        return Cell.from_state(self.cell).table(self.codes)

    @property
    def total_loss(self) -> float:
        """An estimate of the loss on as many new cases as there are training cases."""
        known = self.losses[np.isfinite(self.losses)]
        return known.mean() * len(self.losses) if len(known) else np.inf


def best_of(candidates: list[Candidate]) -> Candidate:
    """The earlier one wins a tie."""
    best = candidates[0]
    for candidate in candidates[1:]:
        best = candidate if candidate.beats(best) else best
    return best


def judge_table(table: np.ndarray, states: np.ndarray, task: Task, tuning: Tuning) -> Candidate:
    """A table that the search fitted to all labels. It has paid for each edit in nats already.

    A state in which no case ends takes the labels of the cases that pass through it.
    """
    visited, cases = step_states(table, 0, task.strings), task.readout.next_targets(task.strings)
    counts, totals = count_labels(visited, cases, len(table), task)
    passing = (counts + 0.5 * task.prior) / (totals + 0.5)
    judged = judge_states("search", states, passing, 0.5, np.arange(len(states)), task, tuning)
    return replace(judged, table=table).charged(tuning.state_charge * max(len(table) - 1, 1))


def judge_states(
    source: str,
    states: np.ndarray,
    believed: np.ndarray,
    trust: float,
    judges: np.ndarray,
    task: Task,
    tuning: Tuning,
) -> Candidate:
    """Count the labels in the state of each target, with ``believed`` as ``trust`` more cases.

    Each of the targets ``judges`` is predicted from the counts without itself.
    """
    counts, totals = count_labels(states, np.arange(len(states)), len(believed), task)
    counts, totals = counts + trust * believed, totals + trust
    own, weights = states[judges], task.weights[judges, None]
    left_out = (counts[own] - weights * task.truth[judges]) / (totals[own] - weights)
    return calibrated(source, counts / totals, left_out, judges, task, tuning)


def calibrated(
    source: str,
    proba: np.ndarray,
    predicted: np.ndarray,
    judges: np.ndarray,
    task: Task,
    tuning: Tuning,
) -> Candidate:
    """Scale each state's distance from the prior by the factor that ``predicted`` supports.

    The factor is a posterior mean, so that a few lucky or unlucky cases do not decide it.
    """
    objective, is_multilabel = task.targets.objective, task.targets.is_multilabel
    truth, weights, base = task.truth[judges], task.weights[judges], objective.link(task.prior)
    even = 0.5 if is_multilabel else 1 / task.n_classes

    def scaled(shares: np.ndarray, factor: float) -> np.ndarray:
        shares = objective.response(base + factor * (objective.link(shares) - base))
        return (1 - _SMOOTHING) * shares + _SMOOTHING * even

    def losses(shares: np.ndarray, rows: slice) -> np.ndarray:
        chances = np.where(truth[rows], shares, 1 - shares if is_multilabel else 1)
        return -weights[rows] * np.log(chances).sum(axis=1)

    some = slice(None, None, len(judges) // _TARGETS_TO_CALIBRATE_ON + 1)
    costs = np.array([losses(scaled(predicted[some], f), some).sum() + f for f in _FACTORS])
    factor = special.softmax(-costs) @ _FACTORS if "calibration" not in tuning.without else 1.0
    predicted, known = scaled(predicted, factor), np.full(len(task.truth), np.nan)
    known[judges] = losses(predicted, slice(None))
    chosen = predicted > 0.5 if is_multilabel else np.eye(task.n_classes)[predicted.argmax(axis=1)]
    errors = weights @ (chosen != truth).any(axis=1) / weights.sum() if weights.any() else 1.0
    return Candidate(source, scaled(proba, factor), known, errors)


def count_labels(
    states: np.ndarray, targets: np.ndarray, n_states: int, task: Task
) -> tuple[np.ndarray, np.ndarray]:
    """The weight of each label in each state, and of all, for pairs of a state and a target."""
    shape = n_states, len(task.truth)
    members = sparse.coo_array((task.weights[targets], (states, targets)), shape).tocsr()
    return members @ task.truth, members.sum(axis=1)[:, None]
