"""SCNPro's parameter rules, and the frozen config that a fit reads."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from protoseq.estimator.parameters import (
    AUTO,
    BOOLEAN,
    NON_NEGATIVE,
    Rule,
    is_number,
    is_whole,
    one_of,
    resolve,
    whole,
)
from protoseq.explanations.records import plain
from protoseq.scnpro.selection import Quota


def _is_size(value: Any) -> bool:
    return value >= 1 if is_whole(value) else is_number(value) and 0 < value <= 1


def _are_sizes(value: Any) -> bool:
    is_list = isinstance(value, list | tuple | range) or getattr(value, "ndim", 0) == 1
    return len(value) > 0 and all(map(_is_size, value)) if is_list else _is_size(value)


RULES = {
    "n_prototypes": AUTO | whole(1),
    "filter_sizes": AUTO | Rule(_are_sizes, "integers >= 1 or floats in (0, 1]"),
    "sparsity": NON_NEGATIVE,
    "reverse_complement": AUTO | BOOLEAN,
    "n_layers": whole(1, 64),
    "dilation": whole(1),
    "latent_dim": AUTO | whole(2, 4_096),
    "embedding_dim": AUTO | whole(1, 4_096),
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
    "sparsity": 0.0,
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


_AUTOMATIC = (
    "filter_sizes",
    "n_prototypes",
    "latent_dim",
    "embedding_dim",
    "batch_size",
    "max_epochs",
    "learning_rate",
)


@dataclass(frozen=True)
class Config:
    """The parameters that shape a model. An ``"auto"`` is 0 or empty until the encoder fills it."""

    encoder: str
    filter_sizes: tuple[int, ...]
    n_prototypes: int
    latent_dim: int
    embedding_dim: int
    batch_size: int
    max_epochs: int
    learning_rate: float
    has_fixed_count: bool  # whether the user set ``n_prototypes``
    sparsity: float
    reverse_complement: bool | None  # None while it is automatic, and where it does not apply
    embeddings: Any
    # Only the convolution reads these, and the regressor has none of them.
    n_layers: int = 1
    dilation: int = 1
    prototype_init: str = "segments"
    projection: str = "tied"
    refit_head: bool = True
    clustering_weight: float = 0.0
    evidence_weight: float = 0.0
    diversity_weight: float = 0.0
    min_distance: float = 0.0

    @classmethod
    def from_parameters(cls, parameters: Mapping[str, Any], lengths: np.ndarray) -> "Config":
        """``lengths`` are those of the training cases."""
        names = {field.name for field in fields(cls)}
        values = {name: plain(value) for name, value in parameters.items() if name in names}
        values |= {name: resolve(values[name], 0) for name in _AUTOMATIC}
        values["reverse_complement"] = resolve(values["reverse_complement"], None)
        length = max(1.0, float(np.median(lengths)))
        sizes = values["filter_sizes"]
        if not np.ndim(sizes):
            sizes = [sizes] if sizes else []
        values["filter_sizes"] = tuple(
            int(size) if is_whole(size) else max(1, round(size * length)) for size in sizes
        )
        if values["batch_size"] == -1:
            values["batch_size"] = len(lengths)
        return cls(has_fixed_count=values["n_prototypes"] > 0, **values)

    def filled(self, **defaults: Any) -> "Config":
        """With ``defaults`` in place of the settings that are still automatic."""
        return replace(self, **{k: v for k, v in defaults.items() if not getattr(self, k)})

    def counted(self, n_chosen: int, n_classes: int) -> "Config":
        """With an automatic ``n_prototypes`` as a fit left it: the mean for a class and size."""
        if self.has_fixed_count:
            return self
        return replace(self, n_prototypes=-(-n_chosen // (n_classes * len(self.filter_sizes))))

    def quota(self, branches: np.ndarray, least_gain: float) -> Quota:
        """A fixed count for each filter size, or a cap on all that ends at ``least_gain``."""
        if self.has_fixed_count:
            return Quota(self.n_prototypes, branches)
        return Quota(self.n_prototypes, np.zeros_like(branches), least_gain)

    def resolved(self, ignored: Collection[str]) -> dict[str, Any]:
        """What each ``"auto"`` became, or None where it does not apply."""
        resolved = {name: getattr(self, name) or None for name in ("encoder", *_AUTOMATIC)}
        resolved |= dict.fromkeys(resolved.keys() & ignored)
        return resolved | {"reverse_complement": bool(self.reverse_complement)}
