"""The steps of a VQ-RNN fit: read symbols, train, compile, merge, and describe each state."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from protoseq.automata.walking import Strings, last_states, states_before, step_states
from protoseq.estimator.classifier import warn_if_no_better_than_majority
from protoseq.explanations.cases import excerpt
from protoseq.sequences.labels import Targets
from protoseq.sequences.reader import Cases
from protoseq.sequences.series import SeriesCases
from protoseq.sequences.tokens import UNKNOWN
from protoseq.training.modules import State
from protoseq.training.net import SequenceNet
from protoseq.training.trainer import Trainer
from protoseq.vqrnn.annealed import Annealed
from protoseq.vqrnn.compiling import HardNetwork, smooth
from protoseq.vqrnn.evidence import Evidence
from protoseq.vqrnn.merging import counting_table, merge_states
from protoseq.vqrnn.patches import Patcher, fit_patcher
from protoseq.vqrnn.settings import Settings, check_mergeable
from protoseq.vqrnn.solvers import Task, starting_state, train_network

# As shares of a patch.
_SHIFTS = (0.1, 0.2)
_MAX_CASES_TO_SHIFT = 5_000
_STEPS_FOR_EVIDENCE = 200_000
# Restarts end once this many agree on the best cost, to within so many nats.
_AGREEING_RESTARTS = 3
_SAME_COST = 0.5


@dataclass(frozen=True)
class _Candidate:
    net: SequenceNet
    hard: HardNetwork
    table: np.ndarray | None
    origins: np.ndarray  # each state's number in ``hard``
    cost: float


def fit_automaton(
    given: Any,
    settings: Settings,
    cases: Cases,
    targets: Targets,
    trainer: Trainer,
    is_tagger: bool,
) -> tuple[State, SequenceNet]:
    """Return the model's plain state, and the skorch net that it came from."""
    task, reading = _make_task(settings, cases, targets, trainer, is_tagger)
    rows = trainer.rows
    strings = task.strings.take(rows)
    best = _best_of_restarts(given, settings, task, trainer, strings)

    table = best.table
    if table is not None and not isinstance(cases, SeriesCases) and UNKNOWN not in strings.symbols:
        table[:, UNKNOWN] = np.arange(len(table))
    visited = best.hard.walk(strings) if table is None else step_states(table, 0, strings)
    deciding = visited if is_tagger else last_states(visited, 0, strings)
    proba = best.hard.proba()[best.origins]
    if settings.merge_states and table is not None:
        proba = _counted_proba(task, rows, strings, table)
    chosen = task.target_rows(rows)
    warn_if_no_better_than_majority(proba[deciding], targets, chosen, targets.weights[chosen])
    _warn_if_collapsed(deciding, settings, len(targets.classes))
    model = reading | {
        "network": best.net.module_.to_state(),
        "codes": best.hard.codes[best.origins],
        "transitions": table,
        "proba": proba,
        **_usage(table, strings, visited, len(proba)),
        "prototypes": _shortest_prefixes(cases, rows, strings, visited, settings.patch_size or 1),
    }
    return model, best.net


def _best_of_restarts(
    given: Any, settings: Settings, task: Task, trainer: Trainer, strings: Strings
) -> _Candidate:
    """Train several networks. With merging, one grows from the best table while that helps."""
    evidence, n_codes = _sample_evidence(task, trainer), settings.n_prototypes
    can_grow = settings.solver == "annealed" and settings.merge_states
    seed = counting_table(evidence, task.n_inputs, n_codes) if evidence and can_grow else None
    found: list[_Candidate] = []
    for restart in range(settings.n_restarts):
        if seed is None:
            state = starting_state(given, settings, task, trainer, restart // (1 + can_grow))
        else:
            proba = _counted_proba(task, trainer.rows, strings, seed)
            state = Annealed.state_like(seed, proba, n_codes, trainer.rng)
        net = train_network(given, settings, task, trainer, state)
        found.append(_compile(net, settings, task, strings, evidence))
        best = min(found, key=lambda candidate: candidate.cost)
        if sum(other.cost < best.cost + _SAME_COST for other in found) >= _AGREEING_RESTARTS:
            break
        is_promising = best is found[-1] or seed is None
        is_useful = best.table is not None and len(best.table) > 1
        seed = best.table if can_grow and is_promising and is_useful else None
    return best


def _make_task(
    settings: Settings, cases: Cases, targets: Targets, trainer: Trainer, is_tagger: bool
) -> tuple[Task, State]:
    """The cases as strings, and the state that reads later cases the same way."""
    if not isinstance(cases, SeriesCases):
        strings = Strings(cases.numbers, cases.offsets, cases.lengths)
        task = Task([strings], len(cases.vocabulary), targets, is_tagger)
        return task, {"patcher": None, "patches": []}
    size, everything = settings.patch_size or 1, np.arange(len(cases))
    strata = np.zeros(len(cases), dtype=int) if is_tagger else targets.strata()
    state, places = fit_patcher(
        cases, trainer.rows, strata, size, settings.n_symbols or 0, trainer.rng
    )
    patcher = Patcher(state).double()
    shifts = {sign * round(share * size) for share in _SHIFTS for sign in (-1, 1)} - {0}
    shifts = shifts if len(cases) <= _MAX_CASES_TO_SHIFT else set()
    versions = [patcher.read(cases, everything, shift) for shift in [0, *sorted(shifts)]]
    n_inputs = len(places) or patcher.projection.shape[1] + 1
    patches = [excerpt(cases, *place) for place in places]
    return Task(versions, n_inputs, targets, is_tagger, state), {
        "patcher": state,
        "patches": patches,
    }


def _sample_evidence(task: Task, trainer: Trainer) -> Evidence | None:
    if task.strings.symbols.ndim > 1:
        return None
    rows = trainer.rng.permutation(trainer.rows)
    rows = rows[: np.searchsorted(np.cumsum(task.strings.lengths[rows]), _STEPS_FOR_EVIDENCE) + 1]
    chosen = task.target_rows(rows)
    labels, weights = task.targets.codes[chosen], task.targets.weights[chosen]
    return Evidence(task.strings.take(rows), labels, weights, task.is_tagger)


def _compile(
    net: SequenceNet, settings: Settings, task: Task, strings: Strings, evidence: Evidence | None
) -> _Candidate:
    hard = HardNetwork(net.module_.to_state())
    if evidence is None:
        hard.walk(strings, discover=True)
        return _Candidate(
            net,
            hard,
            None,
            np.arange(len(hard.codes)),
            net.history[-1, "train_loss"] * len(strings.lengths),
        )
    table = hard.compile(strings, task.n_inputs)
    origins = np.arange(len(table))
    if not settings.merge_states:
        return _Candidate(
            net, hard, table, origins, float(evidence.error_cost(evidence.errors(table)))
        )
    check_mergeable(*table.shape)
    table, origins = merge_states(table, evidence)
    return _Candidate(net, hard, table, origins, evidence.description_length(table))


def _counted_proba(task: Task, rows: np.ndarray, strings: Strings, table: np.ndarray) -> np.ndarray:
    """Label shares of the strings that end in each state, smoothed towards those passing by."""
    visited, n_states = step_states(table, 0, strings), len(table)
    deciding = visited if task.is_tagger else last_states(visited, 0, strings)
    chosen = task.target_rows(rows)
    truth, weights = task.targets.indicator(chosen), task.targets.weights[chosen]
    owners = np.repeat(np.arange(len(rows)), strings.lengths)
    owners = np.arange(len(visited)) if task.is_tagger else owners

    def shares(states: np.ndarray, of: np.ndarray, prior: np.ndarray) -> np.ndarray:
        counts = [np.bincount(states, (weights * column)[of], n_states) for column in truth.T]
        totals = np.bincount(states, weights[of], n_states)
        return (np.column_stack(counts) + 0.5 * prior) / (totals[:, None] + 0.5)

    passing = shares(visited, owners, np.average(truth, axis=0, weights=weights))
    return smooth(shares(deciding, np.arange(len(deciding)), passing), task.targets.is_multilabel)


def _usage(table: np.ndarray | None, strings: Strings, visited: np.ndarray, n_states: int) -> State:
    state_counts = np.bincount(visited, minlength=n_states)
    state_counts[0] += len(strings.lengths)
    edge_counts = None
    if table is not None:
        cells = states_before(visited, 0, strings) * table.shape[1] + strings.symbols
        edge_counts = np.bincount(cells, minlength=table.size).reshape(table.shape)
        edge_counts = edge_counts.astype(np.min_scalar_type(edge_counts.max()))
    return {"state_counts": state_counts, "edge_counts": edge_counts}


def _shortest_prefixes(
    cases: Cases, rows: np.ndarray, strings: Strings, visited: np.ndarray, patch_size: int
) -> list[State]:
    prefixes = {0: excerpt(cases, rows[0], 0, 0)}
    for step, (running, places) in enumerate(strings.rounds()):
        for state, first in zip(*np.unique(visited[places], return_index=True), strict=True):
            if state not in prefixes:
                case = rows[running[first]]
                stop = min((step + 1) * patch_size, cases.lengths[case])
                prefixes[state] = excerpt(cases, case, 0, stop)
    return [prefixes[state] for state in range(len(prefixes))]


def _warn_if_collapsed(deciding: np.ndarray, settings: Settings, n_classes: int) -> None:
    if n_classes > 1 and len(np.unique(deciding)) == 1:
        warnings.warn(
            f"The states have collapsed: of {settings.n_prototypes} codes, one decides every "
            "training case. Try more n_restarts, more epochs or another solver.",
            ConvergenceWarning,
            stacklevel=2,
        )
