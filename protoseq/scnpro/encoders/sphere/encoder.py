"""Fitting on the sphere: start, train, project, train tied, and solve the head."""

import warnings
from abc import abstractmethod
from typing import Any

import numpy as np
import torch
from sklearn.exceptions import ConvergenceWarning

from protoseq.limits import MAX_CASE_LENGTH, MAX_NETWORK_WEIGHTS, MAX_PROTOTYPES, check_limit
from protoseq.scnpro.config import Config
from protoseq.scnpro.data import TrainingData
from protoseq.scnpro.encoders.base import Encoder, Fitted
from protoseq.scnpro.encoders.sphere.branch import read_segments
from protoseq.scnpro.encoders.sphere.convolution import receptive_field
from protoseq.scnpro.encoders.sphere.loss import PrototypeLoss
from protoseq.scnpro.encoders.sphere.matcher import SphereMatcher
from protoseq.scnpro.encoders.sphere.ngrams import pretrained_vectors
from protoseq.scnpro.encoders.sphere.projection import choose_informative, choose_nearest
from protoseq.scnpro.encoders.sphere.scanning import Scanner
from protoseq.scnpro.head import starting_head
from protoseq.scnpro.network import net_recipe
from protoseq.scnpro.segments import Segment
from protoseq.sequences.series import SeriesCases
from protoseq.training.batches import balanced_sample
from protoseq.training.modules import State
from protoseq.training.net import SequenceNet
from protoseq.training.schedules import OneCycle
from protoseq.training.trainer import Trainer

# Unrelated windows then have a similarity of about 0.03.
_RADIUS = 1.3
_FREE_SHARE = 0.7
_PROTOTYPES_PER_CLASS = 50
_PROTOTYPES_IN_ALL = 750
_CASES_FOR_CHOOSING = 1_500
_LOSS_SETTINGS = ("clustering_weight", "evidence_weight", "diversity_weight", "min_distance")
MANY_CASES = 2_000


class SphereEncoder(Encoder):
    @abstractmethod
    def default_sizes(self, config: Config, data: TrainingData) -> list[int]:
        """Window widths."""

    @abstractmethod
    def starting_branches(
        self, config: Config, data: TrainingData, rng: np.random.Generator
    ) -> tuple[State | None, list[State]]:
        """The table of token vectors, if there is one, and a branch for each filter size."""

    def starts_warm(self, config: Config, data: TrainingData) -> bool:
        """Whether the starting branches and segments need only fine-tuning."""
        return config.prototype_init == "segments"

    def default_embedding_dim(self, config: Config, data: TrainingData) -> int:
        return config.latent_dim

    def count_weights(self, config: Config, data: TrainingData) -> int:
        return 0

    def resolve(self, config: Config, data: TrainingData) -> Config:
        n_cases, n_classes, is_warm = len(data.rows), data.n_classes, self.starts_warm(config, data)
        longest, growth = int(data.lengths.max()), config.n_layers * config.dilation
        sizes = {
            max(min(w, longest) - 1, 0) // growth + 1 for w in self.default_sizes(config, data)
        }
        config = config.filled(
            filter_sizes=tuple(sorted(sizes)),
            batch_size=int(np.clip(n_cases // 8, 32, 128)),
            latent_dim=32
            if n_classes <= 10
            else int(np.clip(n_classes + -n_classes % 16, 64, 128)),
            learning_rate=1e-3 if is_warm else 5e-3,
        )
        per_class = min(_PROTOTYPES_PER_CLASS, max(_PROTOTYPES_IN_ALL // n_classes, 9))
        epochs = 4_000 // -(-n_cases // config.batch_size)
        config = config.filled(
            n_prototypes=max(1, per_class // len(config.filter_sizes)),
            embedding_dim=self._embedding_dim(config, data),
            max_epochs=2
            if is_warm
            else int(np.clip(epochs, 1, 6 if n_cases >= MANY_CASES else 30)),
        )
        self._check_limits(config, data)
        return config

    def fit(self, config: Config, data: TrainingData, trainer: Trainer) -> Fitted:
        net, scanner = self.start(config, data, trainer)
        return self.train(config, net, scanner, data.members, data, trainer)

    def start(
        self, config: Config, data: TrainingData, trainer: Trainer
    ) -> tuple[SequenceNet, Scanner]:
        """A net with random prototypes, and a head at the class identity."""
        table, branches = self.starting_branches(config, data, trainer.rng)
        labels = np.repeat(list(data.members), config.n_prototypes)
        points = trainer.rng.normal(size=(len(branches), len(labels), config.latent_dim))
        shares = data.targets.indicator(data.rows).mean(axis=0)
        state = {
            "radius": _RADIUS,
            "table": table,
            "encoders": branches,
            "vectors": list(_RADIUS * points / np.linalg.norm(points, axis=2, keepdims=True)),
            "head": starting_head(
                np.tile(labels, len(branches)), shares, data.targets.is_multilabel
            ),
        }
        loss: dict[str, Any] = {
            f"criterion__{n}": float(getattr(config, n)) for n in _LOSS_SETTINGS
        }
        loss |= {
            "criterion": PrototypeLoss,
            "criterion__labels": [torch.tensor(labels)] * len(branches),
        }
        recipe = net_recipe(SphereMatcher, state, trainer.reader, trainer.rng) | loss
        net = trainer.build(config.learning_rate, config.batch_size, **recipe)
        scanner = Scanner(net.module_.matcher, data.cases)
        scanner.cache_summaries()
        return net, scanner

    def starting_segments(
        self, config: Config, scanner: Scanner, members: dict[int, np.ndarray], trainer: Trainer
    ) -> list[list[Segment]]:
        targets, rng = trainer.targets, trainer.rng
        sample, _ = balanced_sample(trainer.rows, targets.strata(), _CASES_FOR_CHOOSING, rng)
        truth = targets.indicator(sample)
        return choose_informative(scanner, members, config.n_prototypes, sample, truth, rng)

    def train(
        self,
        config: Config,
        net: SequenceNet,
        scanner: Scanner,
        members: dict[int, np.ndarray],
        data: TrainingData,
        trainer: Trainer,
    ) -> Fitted:
        matcher, cases = scanner.matcher, data.cases
        if config.prototype_init == "segments":
            segments = self.starting_segments(config, scanner, members, trainer)
            matcher.place_on(cases, segments)
        epochs = free = config.max_epochs
        if config.projection == "tied":
            free = 0 if self.starts_warm(config, data) else max(1, round(_FREE_SHARE * epochs))
        if free:
            trainer.run(net, "free", scanner, free, OneCycle(0, free / epochs))
            labels = np.repeat(list(members), config.n_prototypes)
            segments = choose_nearest(scanner, members, labels, trainer.rng)
        matcher.tied = [
            matcher.prepare(read_segments(cases, own, matcher.like), [branch])
            for branch, own in enumerate(segments)
        ]
        trainer.run(net, "tied", scanner, epochs - free, OneCycle(free / epochs, 1))
        matcher.tied = None
        matcher.place_on(cases, segments)
        if config.refit_head:
            net.module_.solve_head(TrainingData(cases, data.targets, trainer.rows), trainer.rng)
        _warn_if_collapsed(matcher)
        return Fitted(net, [segment for own in segments for segment in own])

    def _embedding_dim(self, config: Config, data: TrainingData) -> int:
        if isinstance(data.cases, SeriesCases):
            return 0
        if config.embeddings is None:
            return self.default_embedding_dim(config, data)
        dim = pretrained_vectors(config.embeddings, data.cases.vocabulary)[1].shape[1]
        if config.embedding_dim not in (0, dim):
            raise ValueError(
                f"embedding_dim is {config.embedding_dim}, but the vectors in embeddings have "
                f"length {dim}. Use embedding_dim='auto'."
            )
        return int(dim)

    def _check_limits(self, config: Config, data: TrainingData) -> None:
        count = config.n_prototypes * len(config.filter_sizes) * data.n_classes
        check_limit("The number of prototypes", count, MAX_PROTOTYPES, "Lower n_prototypes.")
        widest = receptive_field(max(config.filter_sizes), config.n_layers, config.dilation)
        check_limit("The widest window", widest, MAX_CASE_LENGTH, "Use smaller filter_sizes.")
        n_weights = count * (data.n_classes + config.latent_dim + widest)
        n_weights += self.count_weights(config, data)
        remedy = "Lower n_prototypes, filter_sizes or latent_dim."
        check_limit("The size of the network", n_weights, MAX_NETWORK_WEIGHTS, remedy)


def _warn_if_collapsed(matcher: SphereMatcher) -> None:
    spreads = [(vectors - vectors[0]).abs().max().item() for vectors in matcher.vectors]
    if max(spreads) < 1e-3 and len(matcher.vectors[0]) > 1:
        warnings.warn(
            "The prototypes have collapsed: they all share one latent vector. Check that the "
            "cases differ, or lower learning_rate.",
            ConvergenceWarning,
            stacklevel=2,
        )
