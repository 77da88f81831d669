"""The state of a network before training."""

from typing import Any

import numpy as np
import torch

from protoseq.scnpro import ngrams
from protoseq.scnpro.convolution import Convolution
from protoseq.scnpro.head import starting_head
from protoseq.scnpro.segments import random_windows
from protoseq.scnpro.series_summary import SeriesSummary
from protoseq.scnpro.settings import Settings, is_large, stride_for
from protoseq.scnpro.token_summary import TokenSummary
from protoseq.scnpro.windows import count_windows, read_segments
from protoseq.sequences.labels import Targets
from protoseq.sequences.reader import Cases
from protoseq.sequences.series import SeriesCases
from protoseq.training.modules import State

# Of the latent sphere. Unrelated windows then have a similarity of about 0.03.
_RADIUS = 1.3
_NGRAM_ORDER = 3
_HIDDEN_DIM = 128
_EXAMPLE_WINDOWS = 800
_MAX_KERNELS = 768
_MIN_KERNELS = 32
_MAX_TAPS = 24
_LARGE_MAX_TAPS = 64


def starting_network(
    given: Any,
    settings: Settings,
    cases: Cases,
    targets: Targets,
    rows: np.ndarray,
    classes: list[int],
    rng: np.random.Generator,
) -> State:
    """Encoders, random prototypes for ``classes``, and a head at the class identity."""
    table, n_inputs = None, settings.embedding_dim or 0
    if isinstance(cases, SeriesCases):
        n_inputs = cases.n_channels
    else:
        order = _NGRAM_ORDER if settings.encoder == "summary" else 1
        table = ngrams.starting_state(
            cases, rows, order, n_inputs, len(targets.classes), given.embeddings, rng
        )

    dim, encoders = settings.latent_dim, []
    for size in settings.filter_sizes:
        stride = stride_for(size, isinstance(cases, SeriesCases) and not is_large(len(rows)))
        if settings.encoder == "convolution":
            shape = (n_inputs, size, given.n_layers, given.dilation, dim)
            encoders.append(Convolution.starting_state(*shape, rng))
        elif isinstance(cases, SeriesCases):
            encoders.append(series_encoder(cases, targets, rows, size, stride, dim, rng))
        else:
            encoders.append(
                TokenSummary.starting_state(size, stride, n_inputs, dim, len(classes), rng)
            )

    labels = np.repeat(classes, settings.n_prototypes)
    directions = rng.normal(size=(len(encoders), len(labels), dim))
    shares = targets.indicator(rows).mean(axis=0)
    return {
        "radius": _RADIUS,
        "table": table,
        "encoders": encoders,
        "vectors": list(_RADIUS * directions / np.linalg.norm(directions, axis=2, keepdims=True)),
        "head": starting_head(np.tile(labels, len(encoders)), shares, targets.is_multilabel),
    }


def series_encoder(
    cases: SeriesCases,
    targets: Targets,
    rows: np.ndarray,
    width: int,
    stride: int,
    latent_dim: int,
    rng: np.random.Generator,
) -> State:
    n_windows = int(count_windows(cases.lengths[rows], width, stride).sum())
    count = min(_EXAMPLE_WINDOWS, n_windows, max(8, 2**24 // (width * cases.n_channels)))
    segments = random_windows(cases, rows, width, stride, count, rng)
    values = read_segments(cases, segments, torch.empty(0)).values
    values = torch.nn.functional.pad(values, (0, width - values.shape[2]), value=torch.nan)
    memberships = targets.indicator(np.array([segment.case for segment in segments]))
    hidden_dim, max_taps = (_HIDDEN_DIM, _LARGE_MAX_TAPS) if is_large(len(rows)) else (0, _MAX_TAPS)
    # With many cases a hidden layer learns what the kernels would supply, at less cost.
    n_kernels = _MAX_KERNELS * min(1, 1_000 / len(rows))
    n_kernels *= min(1, width / np.median(cases.lengths[rows]))
    texture = int(max(n_kernels, _MIN_KERNELS))
    return SeriesSummary.starting_state(
        values, memberships, stride, latent_dim, hidden_dim, max_taps, texture, rng
    )
