"""The slides' network: a recurrent cell whose state snaps to its nearest code at every step."""

from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
import torch
from torch.nn import functional

from protoseq.estimator.parameters import resolve
from protoseq.limits import MAX_NETWORK_WEIGHTS, check_limit
from protoseq.sequences.tokens.cases import UNKNOWN
from protoseq.state import State, as_stored
from protoseq.training.batches import by_length
from protoseq.training.modules import keep_mask, to_numpy
from protoseq.training.net import SequenceNet
from protoseq.training.schedules import OneCycle
from protoseq.vqrnn.cells import GATES, Cell, CellEquations
from protoseq.vqrnn.clustering import cluster
from protoseq.vqrnn.config import Config, make_config
from protoseq.vqrnn.judging import Candidate
from protoseq.vqrnn.network import Output, RecurrentNetwork, Steps
from protoseq.vqrnn.solvers.base import Solver
from protoseq.vqrnn.tuning import StraightThroughTuning

_CELL_WEIGHTS = "embedding", "input_weights", "state_weights", "biases", "codebooks"
_MAX_SCORE_CODES = 512
_STEPS_FOR_CODES = 50_000


class StraightThrough(RecurrentNetwork, CellEquations):
    """Gradients pass the snap as if it were not there (van den Oord et al., 2017).

    Once an automaton is written back, it predicts among the ``known`` states alone.
    """

    xp: ClassVar[Any] = torch
    trained = (*_CELL_WEIGHTS, "head", "intercept")
    commitment = 1.0
    dropout = 0.0
    # Off during the warm start.
    is_quantised = True
    known: torch.Tensor  # (states, layers)
    corrections: torch.Tensor  # from the head's logits to each known state's calibrated ones
    skips_unknown: bool

    def __init__(self, state: State, rng: np.random.Generator | None = None) -> None:
        super().__init__(state, rng)
        if "known" in state:
            # As ``Cell`` does, so that both find the same nearest code.
            self.double()

    @staticmethod
    def starting_state(
        cell: str,
        n_inputs: int,
        n_classes: int,
        shape: tuple[int, int, int],
        rng: np.random.Generator,
    ) -> State:
        """``shape`` is that of the codebooks."""
        n_layers, _, dim = shape
        weights, is_additive = (n_layers, dim, GATES[cell] * dim), cell == "additive"
        biases = np.zeros(weights[::2])
        # A GRU's update gate starts mostly shut, so that the state is remembered.
        biases[:, dim : 2 * dim] = 1.0
        head = np.eye(dim, n_classes) if is_additive else rng.normal(0, 0.1, (dim, n_classes))
        return {
            "kind": "straight-through",
            "cell": cell,
            "embedding": rng.normal(scale=0.0 if is_additive else 0.3, size=(n_inputs, dim)),
            "input_weights": rng.normal(scale=dim**-0.5, size=weights),
            "state_weights": rng.normal(scale=dim**-0.5, size=weights),
            "biases": biases,
            "codebooks": rng.normal(scale=0.3, size=shape),
            "head": head,
            "intercept": np.zeros(n_classes),
        }

    def parameter_groups(self) -> list[tuple[list[torch.Tensor], float]]:
        others: list[torch.Tensor] = [p for p in self.parameters() if p is not self.embedding]
        return [([self.embedding], 2.0), (others, 1.0)]

    def embed(self, values: torch.Tensor) -> torch.Tensor:
        if values.is_floating_point():
            return super().embed(values)
        # Unlike indexing, this adds up its gradients in one order on any number of threads.
        return functional.embedding(values, self.embedding)

    def forward(self, steps: Steps) -> Output:
        if hasattr(self, "known") and not self.training:
            return self._among_known(steps), self.head.new_zeros(())
        is_step, below = steps.is_step, self.embed(steps.values)
        if self.training and self.rng is not None and self.dropout:
            below = below * keep_mask(below.shape, self.dropout, below, self.rng)
        penalty, self._latest = below.new_zeros(()), []
        for layer in range(len(self.codebooks)):
            below, unsnapped, codes = self._run_layer(layer, below)
            unsnapped, codes = unsnapped[is_step], codes[is_step]
            self._latest.append(unsnapped.detach())
            if self.is_quantised and is_step.any():
                chosen = functional.embedding(codes, self.codebooks[layer])
                commitment = self.commitment * functional.mse_loss(unsnapped, chosen.detach())
                penalty = penalty + functional.mse_loss(chosen, unsnapped.detach()) + commitment
        states = self._deciding(functional.pad(below, (0, 0, 1, 0)), is_step)
        return states @ self.head + self.intercept, penalty

    @torch.no_grad()
    def place_codes(self, batches: list[Steps]) -> None:
        """End the warm start: put the codes at k-means centres of the visited states."""
        assert self.rng is not None
        visited = []
        for steps in batches:
            self(steps)
            visited.append(self._latest)
        for codebook, parts in zip(self.codebooks, zip(*visited, strict=True), strict=True):
            if len(points := torch.cat(parts)):
                centres = cluster(to_numpy(points), len(codebook), self.rng)
                codebook.copy_(torch.from_numpy(np.resize(centres, codebook.shape)))
        self.is_quantised = True

    def _run_layer(self, layer: int, below: torch.Tensor) -> tuple[torch.Tensor, ...]:
        """The states after each step, the same before their snap, and their codes."""
        codebook = self.codebooks[layer].detach()
        state, states, unsnapped, codes = torch.zeros_like(below[:, 0]), [], [], []
        for drive in self.drive(layer, below).unbind(dim=1):
            state = self.advance(layer, drive, state)
            unsnapped.append(state)
            codes.append(self.snap(state.detach(), codebook if self.is_quantised else codebook[:1]))
            if self.is_quantised:
                state = state + (codebook[codes[-1]] - state.detach())
            states.append(state)
        return tuple(torch.stack(parts, dim=1) for parts in (states, unsnapped, codes))

    def _among_known(self, steps: Steps) -> torch.Tensor:
        states = [self.known.new_zeros(len(steps.values))]
        for values in steps.values.unbind(dim=1):
            moved = self.step_among(self.known, states[-1], values)
            is_skipped = values == UNKNOWN if self.skips_unknown else moved < 0
            states.append(states[-1].where(is_skipped, moved))
        logits = self.vectors(self.known)[:, -len(self.head) :] @ self.head + self.intercept
        return (logits + self.corrections)[self._deciding(torch.stack(states, 1), steps.is_step)]

    def _deciding(self, states: torch.Tensor, is_step: torch.Tensor) -> torch.Tensor:
        """Of the start and the state after each step, those that answer for a target."""
        if self.is_tagger:
            return states[:, 1:][is_step]
        return states[torch.arange(len(states), device=states.device), is_step.sum(dim=1)]


class StraightThroughSolver(Solver):
    """Trains unquantised, places the codes and trains on, unless the codebook is to be random.

    Unless another cell is asked for, the running score competes, as an additive cell.
    """

    name, network = "straight-through", StraightThrough
    tuning: ClassVar[StraightThroughTuning] = StraightThroughTuning()

    def configure(self) -> Config:
        parameters, task, tuning = self.parameters, self.task, self.tuning
        cell = resolve(parameters.cell, "gru")
        if parameters.embeddings is not None and not self._can_score:
            raise ValueError("embeddings needs solver='annealed', or one layer of cell='additive'.")
        n_scores = min(tuning.score_codes_per_class * task.n_classes, _MAX_SCORE_CODES)
        defaults = {"n_codes": tuning.codes, "max_states": n_scores * self._can_score}
        config = make_config(
            parameters, task.strings.lengths, task.n_symbols, tuning, merges=False, **defaults
        )
        dim = resolve(
            parameters.latent_dim, task.n_classes if cell == "additive" else tuning.latent_dim
        )
        size = dim * (task.n_symbols + parameters.n_layers * (6 * dim + config.n_prototypes))
        check_limit("The size of the network", size, MAX_NETWORK_WEIGHTS, "Lower latent_dim.")
        return replace(config, cell=cell, latent_dim=dim)

    def starts(self) -> list[Candidate]:
        if not self._can_score:
            return []
        task, scores = self.task, self.scores
        codes = scores.codes(self.config.max_states, self.rng)
        shape = 1, len(codes), task.n_classes
        state = StraightThrough.starting_state("additive", 0, task.n_classes, shape, self.rng)
        state |= {"embedding": scores.logits, "codebooks": codes[None], "snaps_by_proba": True}
        state |= {"intercept": scores.intercept} | self.flags
        state = {k: as_stored(v) if isinstance(v, np.ndarray) else v for k, v in state.items()}
        known = np.arange(len(codes))[:, None]
        visited = Cell.from_state(state).walk(known, scores.strings)
        found = self.judge("scores", visited, scores.proba(codes))
        state["embedding"] = state["embedding"][: task.n_inputs].copy()
        return [replace(found, cell=state, codes=known)]

    def train(self, start: Candidate | None) -> tuple[SequenceNet, Candidate]:
        task, tuning, epochs = self.task, self.tuning, self.config.max_epochs
        net, feed = self.build(self._starting_state(), task.cases)
        if self.parameters.codebook_init == "random":
            self.trainer.run(net, "quantised", feed, epochs)
        else:
            warm_epochs = max(1, round(tuning.warm_share * epochs))
            net.module_.is_quantised = False
            self.trainer.run(net, "warm", feed, warm_epochs)
            rows = task.rows[task.some_rows(_STEPS_FOR_CODES, self.rng)]
            chunks = by_length(rows, feed.lengths, self.config.batch_size)
            net.module_.place_codes([feed.inputs(part) for part in chunks])
            schedule = OneCycle(scale=tuning.fine_tuning_rate)
            self.trainer.run(net, "quantised", feed, epochs - warm_epochs, schedule)

        state = net.module_.to_state()
        cell = Cell.from_state(state)
        known, visited = cell.explore(task.strings)
        logits = cell.vectors(known)[:, -len(state["head"]) :] @ state["head"] + state["intercept"]
        found = self.judge("net", visited, task.targets.objective.response(logits))
        return net, replace(found, cell=state, codes=known)

    @property
    def _can_score(self) -> bool:
        parameters, task = self.parameters, self.task
        is_open = parameters.cell in ("auto", "additive") and parameters.codebook_init == "warm"
        has_sum = task.n_symbols > 0 and not task.readout.labels_each_step
        return is_open and has_sum and parameters.n_layers == 1

    def _starting_state(self) -> State:
        config, task, tuning = self.config, self.task, self.tuning
        assert config.cell is not None and config.latent_dim is not None
        shape = self.parameters.n_layers, config.n_prototypes, config.latent_dim
        state = StraightThrough.starting_state(
            config.cell, task.n_inputs, task.n_classes, shape, self.rng
        )
        if config.cell == "additive" and self._can_score:
            # The first fold's logits, so that the fold can still judge the net.
            logits = self.scores.logits[task.n_inputs :][: task.n_inputs]
            state["embedding"] += logits @ state["head"].T
        if self.parameters.codebook_init == "random":
            return state
        return state | {"commitment": tuning.commitment, "dropout": tuning.dropout}
