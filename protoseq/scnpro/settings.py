"""SCNPro's parameter rules, and how each ``"auto"`` is resolved from the training data."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from protoseq.estimator.parameters import (
    AUTO,
    BOOLEAN,
    NON_NEGATIVE,
    NONE,
    Rule,
    is_number,
    is_whole,
    one_of,
    resolve,
    whole,
)
from protoseq.limits import MAX_CASE_LENGTH, MAX_NETWORK_WEIGHTS, MAX_PROTOTYPES, check_limit
from protoseq.scnpro.convolution import receptive_field
from protoseq.scnpro.ngrams import pretrained_vectors
from protoseq.sequences.reader import Cases
from protoseq.sequences.series import SeriesCases

_SERIES_SHARES = (0.08, 0.16, 0.3, 0.55, 0.9)
_LARGE_SERIES_SHARES = (0.15, 0.4, 0.9)
_WORD_WIDTHS = (3, 10)
_CHARACTER_WIDTHS = (10, 30)
_CONVOLUTION_SHARES = (0.1, 0.25, 0.5)
_PROTOTYPES_PER_CLASS = 50
_PROTOTYPES_IN_ALL = 750
_LARGE = 2_000


def _is_size(value: Any) -> bool:
    return value >= 1 if is_whole(value) else is_number(value) and 0 < value <= 1


def _are_sizes(value: Any) -> bool:
    is_list = isinstance(value, list | tuple | range) or getattr(value, "ndim", 0) == 1
    return len(value) > 0 and all(map(_is_size, value)) if is_list else _is_size(value)


RULES = {
    "n_prototypes": AUTO | whole(1),
    "filter_sizes": AUTO | Rule(_are_sizes, "integers >= 1 or floats in (0, 1]"),
    "encoder": one_of("auto", "summary", "convolution"),
    "n_layers": whole(1, 64),
    "dilation": whole(1),
    "latent_dim": AUTO | whole(2, 4_096),
    "embedding_dim": AUTO | whole(1, 4_096),
    "embeddings": NONE
    | Rule(
        lambda v: hasattr(v, "__getitem__") and not isinstance(v, str | list | tuple | np.ndarray),
        "a mapping from token to vector",
    ),
    "prototype_init": one_of("segments", "random"),
    "projection": one_of("tied", "final"),
    "refit_head": BOOLEAN,
    "clustering_weight": NON_NEGATIVE,
    "evidence_weight": NON_NEGATIVE,
    "diversity_weight": NON_NEGATIVE,
    "min_distance": NON_NEGATIVE,
}

PAPER_METHOD: dict[str, Any] = {
    "encoder": "convolution",
    "latent_dim": 50,
    "prototype_init": "random",
    "projection": "final",
    "refit_head": False,
    "clustering_weight": 0.1,
    "evidence_weight": 0.1,
    "diversity_weight": 0.01,
}
PAPER_TASKS: dict[str, dict[str, Any]] = {
    "text": {"filter_sizes": (3, 4, 5), "n_prototypes": 30, "embedding_dim": 300},
    "ecg": {"filter_sizes": (30, 50), "n_prototypes": 20},
    "protein": {"filter_sizes": (10, 30), "n_prototypes": 5},
}


@dataclass(frozen=True)
class Settings:
    """The value of each parameter that may be ``"auto"``."""

    encoder: str
    filter_sizes: tuple[int, ...]
    n_prototypes: int
    latent_dim: int
    embedding_dim: int | None
    batch_size: int
    max_epochs: int
    learning_rate: float


def is_large(n_cases: int) -> bool:
    """Whether there are enough cases to learn an encoder freely."""
    return n_cases >= _LARGE


def starts_warm(given: Any, encoder: str, cases: Cases, n_cases: int) -> bool:
    """Whether the starting encoder and segments are good enough to need only fine-tuning."""
    has_hidden_layer = isinstance(cases, SeriesCases) and is_large(n_cases)
    return encoder == "summary" and given.prototype_init == "segments" and not has_hidden_layer


def resolve_settings(given: Any, cases: Cases, rows: np.ndarray, n_classes: int) -> Settings:
    """Resolve the parameters of the estimator ``given``, and check them against the limits."""
    is_stacked = given.n_layers > 1 or given.dilation > 1
    encoder = resolve(given.encoder, "convolution" if is_stacked else "summary")
    if is_stacked and encoder == "summary":
        raise ValueError("n_layers and dilation above 1 need encoder='convolution' or 'auto'.")
    sizes = _filter_sizes(given, cases, rows, encoder)
    per_class = min(_PROTOTYPES_PER_CLASS, max(_PROTOTYPES_IN_ALL // n_classes, 9))
    batch_size = resolve(given.batch_size, int(np.clip(len(rows) // 8, 32, 128)))
    batch_size = len(rows) if batch_size == -1 else batch_size
    is_warm = starts_warm(given, encoder, cases, len(rows))
    n_dims = 32 if n_classes <= 10 else int(np.clip(n_classes + -n_classes % 16, 64, 128))
    latent_dim = resolve(given.latent_dim, n_dims)
    settings = Settings(
        encoder=encoder,
        filter_sizes=sizes,
        n_prototypes=resolve(given.n_prototypes, max(1, per_class // len(sizes))),
        latent_dim=latent_dim,
        embedding_dim=_embedding_dim(given, cases, latent_dim, encoder),
        batch_size=batch_size,
        max_epochs=resolve(given.max_epochs, _epochs(len(rows), batch_size, is_warm)),
        learning_rate=float(resolve(given.learning_rate, 1e-3 if is_warm else 5e-3)),
    )
    _check_limits(given, settings, cases, n_classes)
    return settings


def stride_for(width: int, is_fine: bool) -> int:
    """Summaries change slowly as a window slides, so wide windows may skip positions."""
    stride = max(1, width // (8 if is_fine else 3))
    # A round stride lets texture kernels skip positions too.
    return stride if stride < 8 else stride - stride % 2 ** (stride.bit_length() - 3)


def _tiling_width(width: int, length: int, n_cases: int) -> int:
    """A nearby width whose grid of windows ends with the case, which saves an extra window."""
    nearby = sorted(
        range(width - width // 10, width + width // 10 + 1), key=lambda w: abs(w - width)
    )
    is_fine = not is_large(n_cases)
    return next((w for w in nearby if (length - w) % stride_for(w, is_fine) == 0), width)


def _filter_sizes(given: Any, cases: Cases, rows: np.ndarray, encoder: str) -> tuple[int, ...]:
    length = max(1.0, float(np.median(cases.lengths[rows])))
    if not isinstance(given.filter_sizes, str):
        sizes = given.filter_sizes if np.ndim(given.filter_sizes) else [given.filter_sizes]
        return tuple(
            int(size) if is_whole(size) else max(1, round(size * length)) for size in sizes
        )
    if isinstance(cases, SeriesCases):
        shares: tuple[float, ...] = _CONVOLUTION_SHARES
        if encoder == "summary":
            shares = _LARGE_SERIES_SHARES if is_large(len(rows)) else _SERIES_SHARES
        fields = [max(3, round(share * length)) for share in shares]
        if encoder == "summary":
            fields = [_tiling_width(field, round(length), len(rows)) for field in fields]
    else:
        fields = list(_WORD_WIDTHS if cases.vocabulary.has_words else _CHARACTER_WIDTHS)
        if encoder == "summary":
            # One window that spans most cases can weigh all of their evidence at once.
            fields.append(round(np.quantile(cases.lengths[rows], 0.9)))
    longest = int(cases.lengths[rows].max())
    growth = given.n_layers * given.dilation
    return tuple(sorted({max(min(field, longest) - 1, 0) // growth + 1 for field in fields}))


def _embedding_dim(given: Any, cases: Cases, latent_dim: int, encoder: str) -> int | None:
    if isinstance(cases, SeriesCases):
        if given.embeddings is not None:
            raise ValueError("embeddings is set, but X holds series. Vectors are for tokens.")
        return None
    if given.embeddings is None:
        automatic = latent_dim if encoder == "summary" else min(latent_dim, len(cases.vocabulary))
        return int(resolve(given.embedding_dim, automatic))
    dim = pretrained_vectors(given.embeddings, cases.vocabulary)[1].shape[1]
    if resolve(given.embedding_dim, dim) != dim:
        raise ValueError(
            f"embedding_dim is {given.embedding_dim}, but the vectors in embeddings have length "
            f"{dim}. Use embedding_dim='auto'."
        )
    return int(dim)


def _epochs(n_cases: int, batch_size: int, is_warm: bool) -> int:
    if is_warm:
        return 2
    steps_per_epoch = -(-n_cases // batch_size)
    return int(np.clip(4_000 // steps_per_epoch, 1, 6 if is_large(n_cases) else 30))


def _check_limits(given: Any, settings: Settings, cases: Cases, n_classes: int) -> None:
    sizes, latent_dim = settings.filter_sizes, settings.latent_dim
    count = settings.n_prototypes * len(sizes) * n_classes
    check_limit("The number of prototypes", count, MAX_PROTOTYPES, "Lower n_prototypes.")
    widest = receptive_field(max(sizes), given.n_layers, given.dilation)
    check_limit("The widest window", widest, MAX_CASE_LENGTH, "Use smaller filter_sizes.")
    n_inputs = cases.n_channels if isinstance(cases, SeriesCases) else settings.embedding_dim or 1
    n_weights = count * (n_classes + latent_dim + widest)
    if settings.encoder == "convolution":
        n_weights += sum(sizes) * latent_dim * (n_inputs + (given.n_layers - 1) * latent_dim)
    remedy = "Lower n_prototypes, filter_sizes or latent_dim."
    check_limit("The size of the network", n_weights, MAX_NETWORK_WEIGHTS, remedy)
