"""A VQ-RNN fit: read symbols, run the loop, describe each state, and write the net."""

import warnings
from dataclasses import asdict
from typing import Any, cast

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from protoseq.automata.reduction import keep_states
from protoseq.automata.walking import Strings, count_edges, step_states
from protoseq.estimator.classifier import warn_if_no_better_than_majority
from protoseq.estimator.parameters import resolve
from protoseq.explanations.cases import excerpt
from protoseq.sequences.reader import Cases
from protoseq.sequences.series.cases import SeriesCases
from protoseq.sequences.tokens.cases import UNKNOWN
from protoseq.state import State
from protoseq.training.net import SequenceNet
from protoseq.training.trainer import Trainer
from protoseq.vqrnn.cells import Cell
from protoseq.vqrnn.config import Parameters
from protoseq.vqrnn.embeddings import standard_vectors
from protoseq.vqrnn.judging import Candidate
from protoseq.vqrnn.loop import learn
from protoseq.vqrnn.model import Model
from protoseq.vqrnn.patches import count_patches, fit_patcher, observed_patches
from protoseq.vqrnn.readouts import Readout
from protoseq.vqrnn.solvers import choose_solver
from protoseq.vqrnn.solvers.base import Solver
from protoseq.vqrnn.task import Task, deal_folds
from protoseq.vqrnn.tuning import Tuning
from protoseq.vqrnn.writing import write_back, written


def fit_model(
    parameters: Parameters, cases: Cases, readout: Readout, trainer: Trainer
) -> tuple[Model, State, SequenceNet]:
    """The model, the value that each ``"auto"`` took, and the net that is the model."""
    has_patches = isinstance(cases, SeriesCases) and not readout.labels_each_step
    kind = choose_solver(parameters, len(trainer.targets.classes), has_patches)
    task, patches = _make_task(parameters, cases, readout, trainer, kind.tuning)
    solver = kind(parameters, task, trainer)
    best, net = learn(solver)
    model = _describe(best, cases, task, patches)
    _warn_if_nothing_was_learned(model, task)
    write_back(net, *written(model, solver.config.merge_states, **solver.flags))
    return model, _resolved(solver, model), net


def _make_task(
    parameters: Parameters, cases: Cases, readout: Readout, trainer: Trainer, tuning: Tuning
) -> tuple[Task, list[State]]:
    """The cases as strings, and the real patch behind each symbol of a series."""
    rows, targets, rng = trainer.rows, trainer.targets, trainer.rng
    folds = deal_folds(rows, readout.strata(targets, len(cases)), tuning.folds, rng)
    shared = targets, readout, rows, folds
    if not isinstance(cases, SeriesCases):
        given = parameters.embeddings
        vectors = None if given is None else standard_vectors(cases.vocabulary, given)
        return Task(Strings.of(cases), len(cases.vocabulary), *shared, None, vectors), []

    own, lengths = tuning.patches, cases.lengths[rows]
    size = resolve(parameters.patch_size, int(np.ceil(np.median(lengths) / own.patches_per_case)))
    most = own.max_step_symbols if readout.labels_each_step else own.max_symbols
    n_symbols = resolve(parameters.n_symbols, min(int(count_patches(lengths, size).sum()), most))
    n_symbols *= parameters.quantize_patches
    patcher, places, vectors = fit_patcher(cases, rows, size, n_symbols, own, rng)
    n_inputs = len(places) or patcher.projection.shape[1] + 1
    task = Task(patcher.read(cases), n_inputs, *shared, patcher.to_state(), vectors)
    return task, [excerpt(cases, *place) for place in places]


def _describe(best: Candidate, cases: Cases, task: Task, patches: list[State]) -> Model:
    """The model with those states of ``best`` that a training prefix ends in."""
    strings, size = task.strings, 1 if task.patcher is None else task.patcher["width"]
    # A prefix that ends in an empty patch would lose it as padding, and replay to another state.
    can_end = np.ones(len(strings.symbols), dtype=bool)
    if isinstance(cases, SeriesCases):
        can_end = observed_patches(cases, task.rows, size)

    cell = None if best.cell is None else Cell.from_state(best.cell)
    # There are codes if there is a cell, and else a table.
    table, codes, proba = cast(Any, best.table), cast(Any, best.codes), best.proba
    while True:
        visited = step_states(table, 0, strings) if cell is None else cell.walk(codes, strings)
        kept = np.union1d(0, visited[can_end])
        if len(kept) == len(proba):
            break
        proba = proba[kept]
        table, codes = (keep_states(table, kept), None) if cell is None else (None, codes[kept])

    if task.n_symbols:
        table = (table if cell is None else cell.table(codes)).astype(np.int32)
        if task.patcher is None and UNKNOWN not in strings.symbols:
            table[:, UNKNOWN] = np.arange(len(table))
    return Model(
        patcher=task.patcher,
        patches=patches,
        network=best.cell or {"kind": "table"},
        codes=np.arange(len(proba))[:, None] if codes is None else codes,
        transitions=table,
        proba=proba,
        prototypes=_shortest_prefixes(cases, task, np.where(can_end, visited, 0), size),
        state_counts=np.bincount(np.append(visited, 0 * task.rows), minlength=len(proba)),
        edge_counts=None if table is None else count_edges(table, visited, strings),
    )


def _resolved(solver: Solver, model: Model) -> State:
    config, cell = asdict(solver.config), model.cell
    if config.pop("max_states") > config["n_prototypes"]:
        config["n_prototypes"] = max(config["n_prototypes"], len(model.proba))
    if cell is not None:
        config |= {"cell": cell.cell, "latent_dim": cell.codebooks.shape[2]}
    is_alias = solver.parameters.solver == "grouped" and config["cell"] is None
    return config | {
        "solver": "grouped" if is_alias else solver.name,
        "patch_size": model.patcher and model.patcher["width"],
        "n_symbols": len(model.patches) or None,
    }


def _shortest_prefixes(cases: Cases, task: Task, visited: np.ndarray, size: int) -> list[State]:
    strings, owners = task.strings, task.strings.owners()
    steps = np.arange(len(visited)) - strings.offsets[owners]
    order = np.argsort(steps, kind="stable")
    prefixes = [excerpt(cases, task.rows[0], 0, 0)]
    for state, first in zip(*np.unique(visited[order], return_index=True), strict=True):
        case, stop = task.rows[owners[order[first]]], (steps[order[first]] + 1) * size
        prefixes += [excerpt(cases, case, 0, min(stop, cases.lengths[case]))] if state else []
    return prefixes


def _warn_if_nothing_was_learned(model: Model, task: Task) -> None:
    deciding = task.readout.deciding_states(task.strings, model.visited(task.strings))
    warn_if_no_better_than_majority(
        model.proba[deciding], task.targets, task.target_rows, task.weights
    )
    if task.n_classes > 1 and len(np.unique(deciding)) == 1:
        warnings.warn(
            "The states have collapsed: one decides every training case, since no automaton did "
            "better on held-out cases. Check the labels, or try more cases or more n_restarts.",
            ConvergenceWarning,
            stacklevel=2,
        )
