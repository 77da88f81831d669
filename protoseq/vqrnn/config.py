"""The VQ-RNN's parameters as given, what the data is like, and the settings that follow."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from protoseq.estimator.parameters import resolve
from protoseq.limits import MAX_CODES, MAX_TABLE_CELLS, check_limit
from protoseq.vqrnn.tuning import Tuning

# Longer cases teach more in a step of training, and a state has to hold on to more.
SENTENCE_LENGTH = 30


@dataclass(frozen=True)
class Parameters:
    """An estimator's parameters, with each ``"auto"`` still open."""

    max_epochs: int | str
    batch_size: int | str
    learning_rate: float | str
    n_prototypes: int | str = "auto"
    n_layers: int = 1
    solver: str = "auto"
    cell: str = "auto"
    latent_dim: int | str = "auto"
    codebook_init: str = "warm"
    n_restarts: int | str = "auto"
    merge_states: bool | str = "auto"
    patch_size: int | str = "auto"
    n_symbols: int | str = "auto"
    quantize_patches: bool = True
    embeddings: Any = None

    @property
    def asks_for_a_cell(self) -> bool:
        return self.n_layers > 1 or self.cell != "auto" or self.codebook_init != "warm"


@dataclass(frozen=True)
class Config:
    """One fit's settings, with no ``"auto"`` left. None where a setting does not apply."""

    n_prototypes: int
    max_states: int  # that a start or the search may have
    merge_states: bool
    n_restarts: int
    batch_size: int
    max_epochs: int
    learning_rate: float
    cell: str | None = None
    latent_dim: int | None = None


def make_config(
    parameters: Parameters,
    lengths: np.ndarray,
    n_symbols: int,
    tuning: Tuning,
    *,
    n_codes: int,
    max_states: int,
    merges: bool,
) -> Config:
    """The keywords are a solver's defaults. ``n_symbols`` is 0 if patches stay unquantised."""
    batch_size = resolve_batch_size(parameters.batch_size, len(lengths))
    steps = tuning.steps / max(1, lengths.mean() / SENTENCE_LENGTH) ** 0.5
    # The rarer each symbol is, the sooner a net learns the cases by heart.
    max_epochs = np.clip(lengths.sum() // (n_symbols or lengths.sum()), 20, 200)
    epochs = np.clip(round(steps / -(-len(lengths) // batch_size)), 2, max_epochs)
    restarts = np.clip(tuning.tokens_to_restart_on // max(lengths.sum(), 1), 1, tuning.max_restarts)
    config = Config(
        n_prototypes=resolve(parameters.n_prototypes, n_codes),
        max_states=resolve(parameters.n_prototypes, max(n_codes, max_states)),
        merge_states=bool(resolve(parameters.merge_states, merges)),
        n_restarts=resolve(parameters.n_restarts, int(restarts)),
        batch_size=batch_size,
        max_epochs=resolve(parameters.max_epochs, int(epochs)),
        learning_rate=float(resolve(parameters.learning_rate, tuning.learning_rate)),
    )
    check_limit("n_prototypes", config.n_prototypes, MAX_CODES, "Use a smaller codebook.")
    size, remedy = (config.max_states + 1) * n_symbols, "Lower n_prototypes or max_vocabulary."
    check_limit("States times symbols", size, MAX_TABLE_CELLS, remedy)
    if config.merge_states and not n_symbols:
        raise ValueError("merge_states=True needs an automaton. Set quantize_patches=True.")
    return config


def resolve_batch_size(batch_size: int | str, n_cases: int) -> int:
    size = resolve(batch_size, 64 if n_cases < 20_000 else 128)
    return n_cases if size == -1 else size
