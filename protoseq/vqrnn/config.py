"""The VQ-RNN's parameters as given, what the data is like, and the config that follows."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from protoseq.estimator.parameters import resolve
from protoseq.limits import MAX_CODES, MAX_TABLE_CELLS, check_limit

_SMALL_ALPHABET = 100
_MAX_MERGING_CELLS = 20_000_000
_TOKENS_PER_RESTART = 500_000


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

    def refuse_embeddings(self) -> None:
        if self.embeddings is not None:
            raise ValueError("embeddings needs solver='grouped' or cell='additive'.")

    def refuse_a_cell(self, solver: str) -> None:
        if self.asks_for_a_cell:
            raise ValueError(
                f"solver={solver!r} has one layer of one-hot codes, and no cell. To set n_layers, "
                "cell or codebook_init, use solver='straight-through' or 'auto'."
            )


@dataclass(frozen=True)
class Profile:
    """What the defaults depend on. ``patch_size`` is None for tokens."""

    lengths: np.ndarray  # of the training strings, in symbols
    n_classes: int
    alphabet_size: int  # 0 if patches stay unquantised
    patch_size: int | None
    labels_each_step: bool
    is_multilabel: bool

    @property
    def is_series(self) -> bool:
        return self.patch_size is not None

    @property
    def has_small_alphabet(self) -> bool:
        """Whether each symbol is seen often enough to learn edges of its own."""
        is_dense = self.labels_each_step or not self.is_series
        return is_dense and 0 < self.alphabet_size <= _SMALL_ALPHABET

    @property
    def max_epochs(self) -> int:
        """Over a large alphabet, a net that is free in every symbol soon learns cases by heart."""
        return 200 if self.has_small_alphabet else 20

    @property
    def max_restarts(self) -> int:
        return 6 if self.has_small_alphabet else 1


@dataclass(frozen=True)
class Config:
    """One fit's settings, with no ``"auto"`` left. None where a setting does not apply."""

    solver: str
    cell: str | None
    n_prototypes: int
    latent_dim: int | None
    patch_size: int | None
    n_symbols: int | None
    merge_states: bool
    n_restarts: int
    batch_size: int
    max_epochs: int
    learning_rate: float
    n_layers: int
    codebook_init: str
    max_states: int  # that a table may grow to

    def resolved(self) -> dict[str, Any]:
        """The value that each parameter took which may be ``"auto"``."""
        others = ("n_layers", "codebook_init", "max_states")
        return {name: value for name, value in asdict(self).items() if name not in others}


@dataclass(frozen=True)
class Defaults:
    """What a solver makes of each ``"auto"``."""

    n_prototypes: int
    learning_rate: float
    training_steps: int
    epochs: tuple[int, int]  # the fewest and the most
    max_restarts: int
    merge_states: bool = False
    cell: str | None = None
    latent_dim: int | None = None
    max_states: int = 0


def make_config(
    parameters: Parameters, profile: Profile, solver: str, defaults: Defaults
) -> Config:
    n_cases = len(profile.lengths)
    batch_size = resolve(parameters.batch_size, 64 if n_cases < 20_000 else 128)
    batch_size = n_cases if batch_size == -1 else batch_size
    epochs = round(defaults.training_steps / -(-n_cases // batch_size))
    epochs = int(np.clip(epochs, *defaults.epochs))
    restarts = int(
        np.clip(_TOKENS_PER_RESTART // max(profile.lengths.sum(), 1), 1, defaults.max_restarts)
    )
    config = Config(
        solver=solver,
        cell=defaults.cell,
        n_prototypes=resolve(parameters.n_prototypes, defaults.n_prototypes),
        latent_dim=defaults.latent_dim and resolve(parameters.latent_dim, defaults.latent_dim),
        patch_size=profile.patch_size,
        n_symbols=profile.alphabet_size or None if profile.is_series else None,
        merge_states=bool(resolve(parameters.merge_states, defaults.merge_states)),
        n_restarts=resolve(parameters.n_restarts, restarts),
        batch_size=batch_size,
        max_epochs=resolve(parameters.max_epochs, epochs),
        learning_rate=float(resolve(parameters.learning_rate, defaults.learning_rate)),
        n_layers=parameters.n_layers,
        codebook_init=parameters.codebook_init,
        max_states=resolve(
            parameters.n_prototypes, max(defaults.n_prototypes, defaults.max_states)
        ),
    )
    _check_limits(config, profile.alphabet_size)
    return config


def codes_for_classes(n_classes: int) -> int:
    return max(32, min(2 * n_classes, 128))


def check_mergeable(n_states: int, alphabet_size: int) -> None:
    size, remedy = n_states**2 * alphabet_size, "Set merge_states=False, or lower n_prototypes."
    check_limit("For merging, states squared times symbols", size, _MAX_MERGING_CELLS, remedy)


def _check_limits(config: Config, alphabet_size: int) -> None:
    n_codes = config.n_prototypes
    check_limit("n_prototypes", n_codes, MAX_CODES, "Use a smaller codebook.")
    remedy = "Lower n_prototypes or max_vocabulary."
    check_limit("States times symbols", (n_codes + 1) * alphabet_size, MAX_TABLE_CELLS, remedy)
    if config.merge_states and not alphabet_size:
        raise ValueError("merge_states=True needs an automaton. Set quantize_patches=True.")
