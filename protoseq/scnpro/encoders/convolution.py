"""The paper's encoder: a convolution for each filter size, with prototypes projected onto data."""

from dataclasses import replace

import numpy as np
import torch

from protoseq.features.pretrained import pretrained_vectors
from protoseq.limits import MAX_CASE_LENGTH, MAX_NETWORK_WEIGHTS, check_limit
from protoseq.scnpro.config import Config
from protoseq.scnpro.data import TrainingData
from protoseq.scnpro.dense_head import starting_head
from protoseq.scnpro.encoders.base import Encoder, Fitted
from protoseq.scnpro.encoders.sphere.branch import read_segments
from protoseq.scnpro.encoders.sphere.convolution import Convolution, receptive_field
from protoseq.scnpro.encoders.sphere.loss import PrototypeLoss
from protoseq.scnpro.encoders.sphere.matcher import SphereMatcher
from protoseq.scnpro.encoders.sphere.ngrams import starting_table
from protoseq.scnpro.encoders.sphere.projection import choose_at_random, choose_nearest
from protoseq.scnpro.head import RadiusHead
from protoseq.scnpro.network import net_recipe
from protoseq.scnpro.selection import best_radii, hinge, radius_options
from protoseq.sequences.series.cases import SeriesCases
from protoseq.sequences.tokens.cases import TokenCases
from protoseq.state import State
from protoseq.training.modules import to_numpy
from protoseq.training.net import SequenceNet
from protoseq.training.schedules import OneCycle
from protoseq.training.trainer import Trainer

_SERIES_SHARES = (0.1, 0.25, 0.5)
_WORD_WIDTHS, _CHARACTER_WIDTHS = (3, 10), (10, 30)
_PER_CLASS, _IN_ALL = 50, 750
_STEPS, _LEAST_STEPS, _MAX_EPOCHS = 4_000, 300, 30
# Of the sphere. Unrelated windows then have a similarity of about 0.03.
_RADIUS = 1.3
_FREE_SHARE = 0.7
_EVIDENCE_COST = 0.003
_LOSS_SETTINGS = ("clustering_weight", "evidence_weight", "diversity_weight", "min_distance")


class ConvolutionEncoder(Encoder):
    name, matcher, reads = "convolution", SphereMatcher, (SeriesCases, TokenCases)

    def resolve(self, config: Config, data: TrainingData, rng: np.random.Generator) -> Config:
        cases, n_cases, n_classes = data.cases, len(data.rows), data.n_classes
        if isinstance(cases, SeriesCases):
            widths = tuple(
                max(3, round(share * np.median(data.lengths))) for share in _SERIES_SHARES
            )
        else:
            widths = _WORD_WIDTHS if cases.vocabulary.has_words else _CHARACTER_WIDTHS
        longest, growth = int(data.lengths.max()), config.n_layers * config.dilation
        config = config.filled(
            filter_sizes=tuple(sorted({max(min(w, longest) - 1, 0) // growth + 1 for w in widths})),
            batch_size=int(np.clip(n_cases // 8, 32, 128)),
            latent_dim=32
            if n_classes <= 10
            else int(np.clip(n_classes + -n_classes % 16, 64, 128)),
            learning_rate=5e-3,
        )
        per_class, per_epoch = (
            min(_PER_CLASS, max(_IN_ALL // n_classes, 9)),
            -(-n_cases // config.batch_size),
        )
        epochs = np.clip(_STEPS // per_epoch, 1, _MAX_EPOCHS)
        config = config.filled(
            n_prototypes=max(1, per_class // len(config.filter_sizes)),
            embedding_dim=_embedding_dim(config, cases) if isinstance(cases, TokenCases) else 0,
            max_epochs=int(max(epochs, -(-_LEAST_STEPS // per_epoch))),
        )
        widest = receptive_field(max(config.filter_sizes), config.n_layers, config.dilation)
        check_limit("The widest window", widest, MAX_CASE_LENGTH, "Use smaller filter_sizes.")
        per_tap = _n_inputs(config, data) + (config.n_layers - 1) * config.latent_dim
        size, remedy = (
            sum(config.filter_sizes) * config.latent_dim * per_tap,
            "Lower filter_sizes or latent_dim.",
        )
        check_limit("The size of the network", size, MAX_NETWORK_WEIGHTS, remedy)
        return config

    def fit(self, config: Config, data: TrainingData, trainer: Trainer) -> Fitted:
        cases, rng, labels = (
            data.cases,
            trainer.rng,
            np.repeat(list(data.members), config.n_prototypes),
        )
        net = _build_net(config, _starting_state(config, data, labels, rng), labels, trainer)
        matcher = net.module_.matcher
        feed = matcher.feed(cases)
        if config.prototype_init == "segments":
            matcher.place_on(cases, choose_at_random(feed, data.members, config.n_prototypes, rng))

        epochs = config.max_epochs
        free = max(1, round(_FREE_SHARE * epochs)) if config.projection == "tied" else epochs
        trainer.run(net, "free", feed, free, OneCycle(0, free / epochs))
        segments = choose_nearest(feed, data.members, labels, rng)
        matcher.tied = [
            matcher.prepare(read_segments(cases, own, matcher.like), [branch])
            for branch, own in enumerate(segments)
        ]
        trainer.run(net, "tied", feed, epochs - free, OneCycle(free / epochs, 1))
        matcher.tied = None
        matcher.place_on(cases, segments)

        if config.refit_head and config.sparsity:
            _give_radii(net, config, data, rng)
        elif config.refit_head:
            net.module_.solve_head(data, rng)
        return Fitted(net, [segment for own in segments for segment in own])


def _embedding_dim(config: Config, cases: TokenCases) -> int:
    if config.embeddings is None:
        return min(config.latent_dim, len(cases.vocabulary))
    dim = pretrained_vectors(config.embeddings, cases.vocabulary)[1].shape[1]
    if config.embedding_dim not in (0, dim):
        raise ValueError(
            f"embedding_dim is {config.embedding_dim}, but the vectors in embeddings have length "
            f"{dim}. Use embedding_dim='auto'."
        )
    return int(dim)


def _n_inputs(config: Config, data: TrainingData) -> int:
    return data.cases.n_channels if isinstance(data.cases, SeriesCases) else config.embedding_dim


def _starting_state(
    config: Config, data: TrainingData, labels: np.ndarray, rng: np.random.Generator
) -> State:
    """Random filters and prototypes, and a head at the class identity."""
    table, n_inputs = None, _n_inputs(config, data)
    if isinstance(data.cases, TokenCases):
        table = starting_table(data.cases.vocabulary, n_inputs, config.embeddings, rng)
    shape = (config.n_layers, config.dilation, config.latent_dim)
    branches = [
        Convolution.starting_state(n_inputs, size, *shape, rng) for size in config.filter_sizes
    ]
    points = rng.normal(size=(len(branches), len(labels), config.latent_dim))
    shares = data.targets.indicator(data.rows).mean(axis=0)
    return {
        "radius": _RADIUS,
        "table": table,
        "encoders": branches,
        "vectors": list(_RADIUS * points / np.linalg.norm(points, axis=2, keepdims=True)),
        "head": starting_head(np.tile(labels, len(branches)), shares, data.targets.is_multilabel),
    }


def _build_net(config: Config, state: State, labels: np.ndarray, trainer: Trainer) -> SequenceNet:
    recipe = net_recipe(SphereMatcher, state, trainer.reader, trainer.rng)
    recipe |= {f"criterion__{name}": float(getattr(config, name)) for name in _LOSS_SETTINGS}
    recipe |= {"criterion": PrototypeLoss, "criterion__labels": torch.tensor(labels)}
    return trainer.build(config.learning_rate, config.batch_size, **recipe)


def _give_radii(
    net: SequenceNet, config: Config, data: TrainingData, rng: np.random.Generator
) -> None:
    """Replace the paper's head, under which every prototype matches every case."""
    distances, lesson = net.module_.measure(data, rng)
    lesson = replace(lesson, evidence_cost=_EVIDENCE_COST * config.sparsity)
    # Half way round the sphere, windows have nothing in common.
    labels, widest = to_numpy(net.module_.head.labels), 2 * _RADIUS**2
    radii = best_radii(distances, labels, lesson, radius_options(distances, labels, lesson, widest))
    head = RadiusHead.starting_state(
        hinge(distances, radii), labels, radii, np.full(len(labels), widest), lesson
    )
    net.restart_from(net.module_.to_state() | {"head": head})
