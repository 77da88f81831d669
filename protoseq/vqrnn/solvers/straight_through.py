"""The slides' network: a recurrent cell whose state snaps to its nearest code at every step."""

import numpy as np
import torch
from scipy import sparse
from torch.nn import functional

from protoseq.estimator.parameters import resolve
from protoseq.features.linear import symbol_logits
from protoseq.limits import MAX_NETWORK_WEIGHTS, check_limit
from protoseq.state import State
from protoseq.training.batches import by_length
from protoseq.training.modules import keep_mask, to_numpy
from protoseq.training.net import SequenceNet
from protoseq.training.schedules import OneCycle
from protoseq.vqrnn.clustering import cluster, nearest
from protoseq.vqrnn.config import (
    Config,
    Defaults,
    Parameters,
    Profile,
    check_mergeable,
    codes_for_classes,
    make_config,
)
from protoseq.vqrnn.network import Output, RecurrentNetwork, Steps
from protoseq.vqrnn.pooling import count_symbols
from protoseq.vqrnn.solvers.base import Candidate, Solver

_GATES = {"elman": 1, "gru": 3, "additive": 0}
_STEPS_BETWEEN_REVIVALS = 25
_DROPOUT = 0.2
_STEP_DROPOUT = 0.3
_WARM_SHARE = 0.6
_FINE_TUNING_RATE = 0.25
_CASES_FOR_CODES = 2_000
# This many series are enough to teach a GRU what the order of the patches means.
_MANY_SERIES = 5_000
_CODES_PER_CLASS = 16


class StraightThrough(RecurrentNetwork):
    """Gradients pass the snap as if it were not there (van den Oord et al., 2017)."""

    trained = (
        "embedding",
        "input_weights",
        "state_weights",
        "biases",
        "codebooks",
        "head",
        "intercept",
    )
    cell: str
    commitment: float
    revives: bool
    input_weights: torch.Tensor  # (layers, dims, gates * dims)
    state_weights: torch.Tensor
    biases: torch.Tensor
    codebooks: torch.Tensor  # (layers, codes, dims)
    head: torch.Tensor
    intercept: torch.Tensor

    embedding_rate = 2.0
    # Off during the warm start.
    is_quantised = True

    @staticmethod
    def starting_state(
        cell: str,
        n_inputs: int,
        n_classes: int,
        n_layers: int,
        n_codes: int,
        dim: int,
        rng: np.random.Generator,
    ) -> State:
        shape = (n_layers, dim, _GATES[cell] * dim)
        biases = np.zeros(shape[::2])
        if cell == "gru":
            # The update gate starts mostly shut, so that the state is remembered.
            biases[:, dim : 2 * dim] = 1.0
        is_additive = cell == "additive"
        return {
            "kind": "straight-through",
            "cell": cell,
            "embedding": rng.normal(scale=0.0 if is_additive else 0.3, size=(n_inputs, dim)),
            "input_weights": rng.normal(scale=dim**-0.5, size=shape),
            "state_weights": rng.normal(scale=dim**-0.5, size=shape),
            "biases": biases,
            "codebooks": rng.normal(scale=0.3, size=(n_layers, n_codes, dim)),
            "head": np.eye(dim, n_classes)
            if is_additive
            else rng.normal(scale=0.1, size=(dim, n_classes)),
            "intercept": np.zeros(n_classes),
        }

    def forward(self, steps: Steps) -> Output:
        is_step, below = steps.is_step, self.embed(steps.values)
        if self.training and self.rng is not None and self.revives:
            rate = _STEP_DROPOUT if self.cell == "additive" else _DROPOUT
            shape = (*is_step.shape, 1) if self.cell == "additive" else below.shape
            below = below * keep_mask(shape, rate, below, self.rng)
        penalty = below.new_zeros(())
        self._latest = []
        for layer in range(len(self.codebooks)):
            below, unsnapped, codes = self._run_layer(layer, below)
            self._latest.append((unsnapped.detach()[is_step], codes[is_step]))
            if self.is_quantised and is_step.any():
                # Unlike indexing, this adds up its gradients in one order on any number of threads.
                chosen = functional.embedding(codes[is_step], self.codebooks[layer])
                unsnapped = unsnapped[is_step]
                penalty = penalty + functional.mse_loss(chosen, unsnapped.detach())
                penalty = penalty + self.commitment * functional.mse_loss(
                    unsnapped, chosen.detach()
                )
        if self.is_tagger:
            states = below[is_step]
        else:
            cases = torch.arange(len(below), device=below.device)
            states = functional.pad(below, (0, 0, 1, 0))[cases, is_step.sum(dim=1)]
        return states @ self.head + self.intercept, penalty

    def start_codes(self) -> np.ndarray:
        """The zero vector, which is numbered after the last code."""
        return np.full(len(self.codebooks), self.codebooks.shape[1])

    def hard_step(
        self, codes: torch.Tensor, values: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        below, next_codes, unsnapped = self.embed(values), [], []
        for layer, state in enumerate(self.state_vectors(codes).chunk(len(self.codebooks), dim=1)):
            unsnapped.append(self._advance(layer, self._drive(layer, below), state))
            next_codes.append(nearest(unsnapped[-1], self.codebooks[layer]))
            below = self.codebooks[layer][next_codes[-1]]
        return torch.stack(next_codes, dim=1), torch.cat(unsnapped, dim=1)

    def state_vectors(self, codes: torch.Tensor) -> torch.Tensor:
        with_start = functional.pad(self.codebooks, (0, 0, 0, 1))
        return with_start[torch.arange(codes.shape[1], device=codes.device), codes].flatten(1)

    def state_logits(self, codes: torch.Tensor) -> torch.Tensor:
        return self.state_vectors(codes)[:, -len(self.head) :] @ self.head + self.intercept

    @torch.no_grad()
    def place_codes(self, batches: list[Steps], usual_length: float) -> None:
        """End the warm start: put the codes at k-means centres of the visited states."""
        assert self.rng is not None
        visited = []
        for steps in batches:
            self(steps)
            # Long cases are thinned, or their many states would take every code.
            lengths = to_numpy(steps.is_step.sum(dim=1))
            is_kept = self.rng.random(lengths.sum()) * np.repeat(lengths, lengths) < usual_length
            visited.append([unsnapped[torch.from_numpy(is_kept)] for unsnapped, _ in self._latest])
        for codebook, parts in zip(self.codebooks, zip(*visited, strict=True), strict=True):
            if len(points := torch.cat(parts)):
                centres = cluster(to_numpy(points), len(codebook), self.rng)
                codebook.copy_(torch.from_numpy(np.resize(centres, codebook.shape)))
        self.is_quantised = True

    def after_step(self, progress: float) -> None:
        """Now and then, move each unused code onto a state of the latest batch."""
        if not (self.is_quantised and self.revives and self.rng is not None):
            return
        self._recent_codes = [*getattr(self, "_recent_codes", []), [c for _, c in self._latest]]
        # Late in training a moved code would have no time to settle.
        if len(self._recent_codes) < _STEPS_BETWEEN_REVIVALS or progress > 0.8:
            self._recent_codes = self._recent_codes[-_STEPS_BETWEEN_REVIVALS:]
            return
        for layer, (unsnapped, _) in enumerate(self._latest):
            used = torch.cat([codes[layer] for codes in self._recent_codes])
            is_dead = torch.bincount(used, minlength=self.codebooks.shape[1]) == 0
            if len(unsnapped):
                picks = self.rng.integers(len(unsnapped), size=int(is_dead.sum()))
                self.codebooks[layer][is_dead] = unsnapped[picks]
        self._recent_codes = []

    def _run_layer(
        self, layer: int, below: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """The states after each step, the same before their snap, and their codes."""
        no_codes = below.new_zeros(below.shape[:2], dtype=torch.int64)
        if self.cell == "additive" and not self.is_quantised:
            totals = below.cumsum(dim=1)
            return totals, totals, no_codes
        codebook = self.codebooks[layer].detach()
        state, states, unsnapped, codes = torch.zeros_like(below[:, 0]), [], [], []
        for drive in self._drive(layer, below).unbind(dim=1):
            state = self._advance(layer, drive, state)
            unsnapped.append(state)
            if self.is_quantised:
                codes.append(nearest(state.detach(), codebook))
                state = state + (codebook[codes[-1]] - state.detach())
            states.append(state)
        all_codes = torch.stack(codes, dim=1) if codes else no_codes
        return torch.stack(states, dim=1), torch.stack(unsnapped, dim=1), all_codes

    def _drive(self, layer: int, below: torch.Tensor) -> torch.Tensor:
        if self.cell == "additive":
            return below
        return below @ self.input_weights[layer] + self.biases[layer]

    def _advance(self, layer: int, drive: torch.Tensor, state: torch.Tensor) -> torch.Tensor:
        if self.cell == "additive":
            return state + drive
        if self.cell == "elman":
            return torch.addmm(drive, state, self.state_weights[layer]).tanh()
        sizes = [2 * state.shape[1], state.shape[1]]
        gate_drive, new_drive = drive.split(sizes, dim=1)
        gate_memory, new_memory = (state @ self.state_weights[layer]).split(sizes, dim=1)
        reset, keep = (gate_drive + gate_memory).sigmoid().chunk(2, dim=1)
        return torch.lerp(torch.addcmul(new_drive, reset, new_memory).tanh(), state, keep)


class StraightThroughSolver(Solver):
    """Trains unquantised, places the codes and trains on, unless the codebook is to be random."""

    name, network = "straight-through", StraightThrough

    @classmethod
    def suits(cls, parameters: Parameters, profile: Profile) -> bool:
        return True

    @classmethod
    def configure(cls, parameters: Parameters, profile: Profile) -> Config:
        cell = resolve(parameters.cell, "additive" if _can_add(parameters, profile) else "gru")
        n_codes = codes_for_classes(profile.n_classes) if profile.has_small_alphabet else 64
        rate, steps, dim = 0.01, 600, 32
        if cell == "additive":
            rate, steps, dim = 0.01 if profile.is_series else 0.002, 150, profile.n_classes
            if profile.is_series:
                n_codes = int(np.clip(_CODES_PER_CLASS * profile.n_classes, 64, 512))
        else:
            parameters.refuse_embeddings()
        defaults = Defaults(
            n_codes,
            rate,
            steps,
            (4, profile.max_epochs),
            profile.max_restarts,
            cell=cell,
            latent_dim=dim,
        )
        config = make_config(parameters, profile, cls.name, defaults)
        dim = config.latent_dim or 0
        size = dim * (profile.alphabet_size + config.n_layers * (6 * dim + config.n_prototypes))
        check_limit("The size of the network", size, MAX_NETWORK_WEIGHTS, "Lower latent_dim.")
        if config.merge_states:
            check_mergeable(config.n_prototypes + 1, profile.alphabet_size)
        return config

    def solve(self) -> Candidate:
        nets = (self._train(self._starting_state()) for _ in range(self.config.n_restarts))
        return min((self.merged(self.compile(net)) for net in nets), key=lambda found: found.cost)

    def _starting_state(self) -> State:
        config, task = self.config, self.task
        assert config.cell is not None and config.latent_dim is not None
        sizes = task.n_inputs, len(task.targets.classes)
        shape = config.n_layers, config.n_prototypes, config.latent_dim
        state = StraightThrough.starting_state(config.cell, *sizes, *shape, self.trainer.rng)
        if config.cell == "additive" and task.has_symbols and not task.readout.labels_each_step:
            state["embedding"] += self._symbol_logits() @ state["head"].T
        is_warm = config.codebook_init == "warm"
        return state | {"revives": is_warm, "commitment": 0.25 if is_warm else 1.0}

    def _train(self, state: State) -> SequenceNet:
        (net, feed), trainer, epochs = self.build(state), self.trainer, self.config.max_epochs
        if self.config.codebook_init == "random":
            trainer.run(net, "quantised", feed, epochs)
            return net
        warm_epochs = max(1, round(_WARM_SHARE * epochs))
        net.module_.is_quantised = False
        trainer.run(net, "warm", feed, warm_epochs)
        rows = trainer.rng.permutation(trainer.rows)[:_CASES_FOR_CODES]
        chunks = by_length(rows, feed.lengths, self.config.batch_size)
        usual_length = max(1.0, np.median(feed.lengths[rows]))
        net.module_.place_codes([feed.inputs(part) for part in chunks], usual_length)
        trainer.run(net, "quantised", feed, epochs - warm_epochs, OneCycle(scale=_FINE_TUNING_RATE))
        return net

    def _symbol_logits(self) -> np.ndarray:
        """A linear model of the symbols' counts, from which the additive cell starts."""
        task = self.task
        parts = [count_symbols(version.take(task.rows), task.n_inputs) for version in task.versions]
        rows, targets = np.tile(task.rows, len(parts)), task.targets
        counts = sparse.vstack(parts, format="csr")
        labels = targets.codes[rows], targets.weights[rows]
        return symbol_logits(counts, *labels, len(targets.classes), self.task.word_vectors)


def _can_add(parameters: Parameters, profile: Profile) -> bool:
    if profile.is_series and len(profile.lengths) >= _MANY_SERIES:
        return False
    is_large = profile.alphabet_size > 0 and not profile.has_small_alphabet
    is_large = is_large or parameters.embeddings is not None
    return is_large and parameters.n_layers == 1 and not profile.labels_each_step
