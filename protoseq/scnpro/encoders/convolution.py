"""The paper's encoder: a convolution for each filter size."""

import numpy as np

from protoseq.scnpro.config import Config
from protoseq.scnpro.data import TrainingData
from protoseq.scnpro.encoders.sphere import ngrams
from protoseq.scnpro.encoders.sphere.convolution import Convolution
from protoseq.scnpro.encoders.sphere.encoder import SphereEncoder
from protoseq.scnpro.encoders.sphere.projection import choose_at_random
from protoseq.scnpro.encoders.sphere.scanning import Scanner
from protoseq.scnpro.segments import Segment
from protoseq.sequences.series import SeriesCases
from protoseq.sequences.tokens import TokenCases
from protoseq.training.modules import State
from protoseq.training.trainer import Trainer

_SERIES_SHARES = (0.1, 0.25, 0.5)


class ConvolutionEncoder(SphereEncoder):
    name = "convolution"

    def default_sizes(self, config: Config, data: TrainingData) -> list[int]:
        if isinstance(data.cases, SeriesCases):
            return [max(3, round(share * np.median(data.lengths))) for share in _SERIES_SHARES]
        return [3, 10] if data.cases.vocabulary.has_words else [10, 30]

    def starts_warm(self, config: Config, data: TrainingData) -> bool:
        return False

    def default_embedding_dim(self, config: Config, data: TrainingData) -> int:
        assert isinstance(data.cases, TokenCases)
        return min(config.latent_dim, len(data.cases.vocabulary))

    def count_weights(self, config: Config, data: TrainingData) -> int:
        per_tap = _n_inputs(config, data) + (config.n_layers - 1) * config.latent_dim
        return sum(config.filter_sizes) * config.latent_dim * per_tap

    def starting_branches(
        self, config: Config, data: TrainingData, rng: np.random.Generator
    ) -> tuple[State | None, list[State]]:
        table, n_inputs = None, _n_inputs(config, data)
        if isinstance(data.cases, TokenCases):
            table = ngrams.starting_state(
                data.cases, data.rows, 1, n_inputs, data.n_classes, config.embeddings, rng
            )
        shape = (config.n_layers, config.dilation, config.latent_dim)
        return table, [
            Convolution.starting_state(n_inputs, size, *shape, rng) for size in config.filter_sizes
        ]

    def starting_segments(
        self, config: Config, scanner: Scanner, members: dict[int, np.ndarray], trainer: Trainer
    ) -> list[list[Segment]]:
        """Random starting weights cannot tell a good segment from a poor one."""
        return choose_at_random(scanner, members, config.n_prototypes, trainer.rng)


def _n_inputs(config: Config, data: TrainingData) -> int:
    return data.cases.n_channels if isinstance(data.cases, SeriesCases) else config.embedding_dim
