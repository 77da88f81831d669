"""A VQ-RNN fit: resolve the config, read symbols, solve, and describe each state."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from protoseq.automata.reduction import keep_states
from protoseq.automata.walking import Strings, states_before, step_states
from protoseq.estimator.classifier import warn_if_no_better_than_majority
from protoseq.estimator.parameters import resolve
from protoseq.explanations.cases import excerpt
from protoseq.sequences.reader import Cases
from protoseq.sequences.series.cases import SeriesCases
from protoseq.sequences.tokens.cases import UNKNOWN
from protoseq.state import State
from protoseq.training.net import SequenceNet
from protoseq.training.trainer import Trainer
from protoseq.vqrnn.config import Config, Parameters, Profile
from protoseq.vqrnn.embeddings import standard_vectors
from protoseq.vqrnn.induction.compiling import HardNetwork
from protoseq.vqrnn.model import Model
from protoseq.vqrnn.patches import count_patches, fit_patcher, observed_patches
from protoseq.vqrnn.readouts import Readout
from protoseq.vqrnn.solvers import choose_solver
from protoseq.vqrnn.solvers.base import Candidate
from protoseq.vqrnn.task import Task
from protoseq.vqrnn.tuning import PatchTuning

_PATCHES_PER_CASE = 4
_PATCHES_PER_SYMBOL = 2
# As shares of a patch.
_SHIFTS = (0.1, 0.2)
_MAX_CASES_TO_SHIFT = 5_000


def fit_model(
    parameters: Parameters, cases: Cases, readout: Readout, trainer: Trainer
) -> tuple[Model, Config, SequenceNet]:
    """The model, the config that it was fitted with, and the skorch net that it came from."""
    profile = _profile(parameters, cases, readout, trainer)
    solver = choose_solver(parameters, profile)
    config = solver.configure(parameters, profile)
    task, patches = _make_task(config, cases, parameters.embeddings, readout, trainer)
    best = solver(config, task, trainer).solve()
    # A prefix that ends in an empty patch would lose it as padding, and replay to another state.
    can_end = np.ones(len(task.strings.symbols), dtype=bool)
    if isinstance(cases, SeriesCases):
        can_end = observed_patches(cases, task.rows, config.patch_size or 1)
    codes, table, proba, visited = _keep_states_with_a_prefix(best, task.strings, can_end)

    strings = task.strings
    if table is not None and not profile.is_series and UNKNOWN not in strings.symbols:
        table[:, UNKNOWN] = np.arange(len(table))
    _warn_if_nothing_was_learned(task, proba, readout.deciding_states(strings, visited), config)

    model = Model(
        patcher=task.patcher,
        patches=patches,
        network=best.net.module_.to_state(),
        codes=codes,
        transitions=table,
        proba=proba,
        prototypes=_shortest_prefixes(cases, task, np.where(can_end, visited, 0), config),
        **_usage(table, strings, visited, len(proba)),
    )
    config = replace(config, n_symbols=len(patches) or None)
    if config.max_states > config.n_prototypes:
        config = replace(config, n_prototypes=max(config.n_prototypes, len(proba)))
    return model, config, best.net


def _profile(parameters: Parameters, cases: Cases, readout: Readout, trainer: Trainer) -> Profile:
    lengths, n_classes = cases.lengths[trainer.rows], len(trainer.targets.classes)
    shape = readout.labels_each_step, trainer.targets.is_multilabel
    if not isinstance(cases, SeriesCases):
        return Profile(lengths, n_classes, len(cases.vocabulary), None, *shape)
    size = resolve(parameters.patch_size, int(np.ceil(np.median(lengths) / _PATCHES_PER_CASE)))
    lengths = count_patches(lengths, size)
    n_symbols = int(np.clip(lengths.sum() // _PATCHES_PER_SYMBOL, 16, readout.max_series_symbols))
    n_symbols = resolve(parameters.n_symbols, n_symbols) if parameters.quantize_patches else 0
    return Profile(lengths, n_classes, n_symbols, size, *shape)


def _make_task(
    config: Config, cases: Cases, embeddings: Any, readout: Readout, trainer: Trainer
) -> tuple[Task, list[State]]:
    """The cases as strings, and the real patch behind each symbol of a series."""
    rows, targets = trainer.rows, trainer.targets
    if not isinstance(cases, SeriesCases):
        strings = Strings(cases.numbers, cases.offsets, cases.lengths)
        vectors = None if embeddings is None else standard_vectors(cases.vocabulary, embeddings)
        return Task([strings], len(cases.vocabulary), targets, readout, rows, None, vectors), []
    size = config.patch_size or 1
    patcher, places = fit_patcher(
        cases, rows, size, config.n_symbols or 0, PatchTuning(), trainer.rng
    )
    shifts = {sign * round(share * size) for share in _SHIFTS for sign in (-1, 1)} - {0}
    shifts = shifts if len(cases) <= _MAX_CASES_TO_SHIFT else set()
    versions = [patcher.read(cases, np.arange(len(cases)), shift) for shift in [0, *sorted(shifts)]]
    n_inputs = len(places) or patcher.projection.shape[1] + 1
    patches = [excerpt(cases, *place) for place in places]
    vectors = patcher.centroids.astype(np.float32) if len(places) else None
    return Task(versions, n_inputs, targets, readout, rows, patcher.to_state(), vectors), patches


def _keep_states_with_a_prefix(
    best: Candidate, strings: Strings, can_end: np.ndarray
) -> tuple[np.ndarray, np.ndarray | None, np.ndarray, np.ndarray]:
    """The codes, table and probabilities of the states that a prefix ends in, and the walk."""
    codes, table, proba = best.hard.codes[best.origins], best.table, best.proba
    while True:
        hard = HardNetwork(best.hard.network, codes)
        visited = hard.walk(strings) if table is None else step_states(table, 0, strings)
        kept = np.union1d(0, visited[can_end])
        if len(kept) == len(codes):
            return codes, table, proba, visited
        table, codes = None if table is None else keep_states(table, kept), codes[kept]
        proba = proba[kept]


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
    cases: Cases, task: Task, visited: np.ndarray, config: Config
) -> list[State]:
    rows, strings, patch_size = task.rows, task.strings, config.patch_size or 1
    prefixes = {0: excerpt(cases, rows[0], 0, 0)}
    for step, (running, places) in enumerate(strings.rounds()):
        for state, first in zip(*np.unique(visited[places], return_index=True), strict=True):
            if state not in prefixes:
                case = rows[running[first]]
                stop = min((step + 1) * patch_size, cases.lengths[case])
                prefixes[state] = excerpt(cases, case, 0, stop)
    return [prefixes[state] for state in range(len(prefixes))]


def _warn_if_nothing_was_learned(
    task: Task, proba: np.ndarray, deciding: np.ndarray, config: Config
) -> None:
    targets, rows = task.targets, task.target_rows
    warn_if_no_better_than_majority(proba[deciding], targets, rows, targets.weights[rows])
    if len(targets.classes) > 1 and len(np.unique(deciding)) == 1:
        warnings.warn(
            f"The states have collapsed: of {config.n_prototypes} codes, one decides every "
            "training case. Try more n_restarts, more epochs or another solver.",
            ConvergenceWarning,
            stacklevel=2,
        )
