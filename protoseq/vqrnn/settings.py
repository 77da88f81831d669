"""The VQ-RNN's parameter rules, and how each ``"auto"`` is resolved from the training data."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from protoseq.estimator.parameters import AUTO, BOOLEAN, one_of, resolve, whole
from protoseq.limits import (
    MAX_CASE_LENGTH,
    MAX_CODES,
    MAX_NETWORK_WEIGHTS,
    MAX_TABLE_CELLS,
    check_limit,
)
from protoseq.sequences.reader import Cases
from protoseq.sequences.series import SeriesCases
from protoseq.vqrnn.patches import count_patches

RULES = {
    "n_prototypes": AUTO | whole(1),
    "n_layers": whole(1, 16),
    "solver": one_of("auto", "annealed", "straight-through"),
    "cell": one_of("auto", "elman", "gru", "additive"),
    "latent_dim": AUTO | whole(1, 4_096),
    "codebook_init": one_of("warm", "random"),
    "n_restarts": AUTO | whole(1),
    "merge_states": AUTO | BOOLEAN,
    "patch_size": AUTO | whole(1, MAX_CASE_LENGTH),
    "n_symbols": AUTO | whole(1, MAX_CODES),
    "quantize_patches": BOOLEAN,
}
PAPER_METHOD = {
    "solver": "straight-through",
    "cell": "elman",
    "codebook_init": "random",
    "n_restarts": 1,
    "merge_states": False,
}

_SMALL_ALPHABET = 100
_MANY_SERIES = 5_000
_MAX_MERGING_CELLS = 20_000_000
_N_PATCHES = 4
_STEPS = 600
_MAX_SYMBOLS = 1024
_ADDITIVE_STEPS = 150
_CODES_PER_CLASS = 16
_PATCHES_PER_SYMBOL = 2
_TOKENS_PER_RESTART = 500_000


@dataclass(frozen=True)
class Settings:
    """The value of each parameter that may be ``"auto"``. None where it does not apply."""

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


def resolve_settings(
    given: Any, cases: Cases, rows: np.ndarray, n_classes: int, is_tagger: bool
) -> Settings:
    """Resolve the parameters of the estimator ``given``, and check them against the limits."""
    is_series = isinstance(cases, SeriesCases)
    lengths, patch_size, n_symbols = cases.lengths[rows], None, None
    if isinstance(cases, SeriesCases):
        patch_size, n_symbols = _patches(given, lengths, is_tagger)
        lengths, alphabet_size = count_patches(lengths, patch_size), n_symbols or 0
    else:
        alphabet_size = len(cases.vocabulary)

    is_small = 0 < alphabet_size <= _SMALL_ALPHABET and (is_tagger or not is_series)
    solver = _solver(given, is_small)
    is_annealed = solver == "annealed"
    can_add = alphabet_size > 0 and given.n_layers == 1 and not is_tagger and not is_small
    # Many series are enough to teach a GRU what the order of the patches means.
    can_add = can_add and not (is_series and len(rows) >= _MANY_SERIES)
    cell = None if is_annealed else resolve(given.cell, "additive" if can_add else "gru")

    n_codes = max(32, min(2 * n_classes, 128)) if is_small or is_annealed else 64
    if is_series and cell == "additive":
        n_codes = int(np.clip(_CODES_PER_CLASS * n_classes, 64, 512))
    n_codes = resolve(given.n_prototypes, n_codes)

    batch_size = resolve(given.batch_size, 64 if len(rows) < 20_000 else 128)
    batch_size = len(rows) if batch_size == -1 else batch_size
    epochs = round(
        (_ADDITIVE_STEPS if cell == "additive" else _STEPS) / -(-len(rows) // batch_size)
    )
    epochs = min(max(epochs, 2 if is_annealed else 4), 200 if is_small else 20)
    rate = 0.2 if is_annealed else 0.002 if cell == "additive" and not is_series else 0.01
    can_merge = is_annealed and is_small and n_codes <= 128
    settings = Settings(
        solver=solver,
        cell=cell,
        n_prototypes=n_codes,
        latent_dim=_latent_dim(given, cell, n_classes),
        patch_size=patch_size,
        n_symbols=n_symbols,
        merge_states=bool(resolve(given.merge_states, can_merge)),
        n_restarts=resolve(given.n_restarts, _restarts(lengths) if is_small else 1),
        batch_size=batch_size,
        max_epochs=resolve(given.max_epochs, epochs),
        learning_rate=float(resolve(given.learning_rate, rate)),
    )
    _check(given, settings, alphabet_size)
    return settings


def check_mergeable(n_states: int, alphabet_size: int) -> None:
    size, remedy = n_states**2 * alphabet_size, "Set merge_states=False, or lower n_prototypes."
    check_limit("For merging, states squared times symbols", size, _MAX_MERGING_CELLS, remedy)


def _patches(given: Any, lengths: np.ndarray, is_tagger: bool) -> tuple[int, int | None]:
    """Steps per patch, and the number of symbols if patches are quantised."""
    quarter = int(np.ceil(np.median(lengths) / _N_PATCHES))
    patch_size = 1 if is_tagger else resolve(given.patch_size, quarter)
    n_symbols = count_patches(lengths, patch_size).sum() // _PATCHES_PER_SYMBOL
    n_symbols = int(np.clip(n_symbols, 16, 32 if is_tagger else _MAX_SYMBOLS))
    return patch_size, resolve(given.n_symbols, n_symbols) if given.quantize_patches else None


def _solver(given: Any, is_small: bool) -> str:
    wants_cell = given.n_layers > 1 or given.cell != "auto" or given.codebook_init != "warm"
    if given.solver == "annealed" and wants_cell:
        raise ValueError(
            "solver='annealed' has one layer of one-hot codes, and no cell. To set n_layers, "
            "cell or codebook_init, use solver='straight-through' or 'auto'."
        )
    return str(
        resolve(given.solver, "annealed" if is_small and not wants_cell else "straight-through")
    )


def _latent_dim(given: Any, cell: str | None, n_classes: int) -> int | None:
    if cell is None:
        return None
    return int(resolve(given.latent_dim, n_classes if cell == "additive" else 32))


def _restarts(lengths: np.ndarray) -> int:
    return int(np.clip(_TOKENS_PER_RESTART // max(lengths.sum(), 1), 1, 6))


def _check(given: Any, settings: Settings, alphabet_size: int) -> None:
    n_codes = settings.n_prototypes
    check_limit("n_prototypes", n_codes, MAX_CODES, "Use a smaller codebook.")
    remedy = "Lower n_prototypes or max_vocabulary."
    check_limit("States times symbols", (n_codes + 1) * alphabet_size, MAX_TABLE_CELLS, remedy)
    if settings.solver == "annealed":
        # One batch needs a transition matrix for each distinct input.
        size = n_codes**2 * min(alphabet_size or 1_024, 1_024)
        remedy = "Lower n_prototypes, or use solver='straight-through'."
        check_limit("The annealed solver's transitions", size, MAX_TABLE_CELLS, remedy)
    else:
        dim = settings.latent_dim or 0
        size = dim * (alphabet_size + given.n_layers * (6 * dim + n_codes))
        check_limit("The size of the network", size, MAX_NETWORK_WEIGHTS, "Lower latent_dim.")
    if settings.merge_states:
        if not alphabet_size:
            raise ValueError("merge_states=True needs an automaton. Set quantize_patches=True.")
        check_mergeable(n_codes + 1, alphabet_size)
