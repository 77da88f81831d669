"""The paper's encoder: a convolution for each filter size, with prototypes projected onto data."""

from dataclasses import replace

import numpy as np
import torch

from protoseq.features.pretrained import pretrained_vectors
from protoseq.limits import MAX_CASE_LENGTH, MAX_NETWORK_WEIGHTS, check_limit
from protoseq.scnpro.config import Config
from protoseq.scnpro.data import TrainingData
from protoseq.scnpro.encoders.base import Encoder, Fitted
from protoseq.scnpro.encoders.sphere.branch import read_segments
from protoseq.scnpro.encoders.sphere.convolution import Convolution, receptive_field
from protoseq.scnpro.encoders.sphere.loss import PrototypeLoss
from protoseq.scnpro.encoders.sphere.ngrams import starting_table
from protoseq.scnpro.encoders.sphere.projection import choose_at_random, choose_nearest
from protoseq.scnpro.encoders.sphere.tuning import ConvolutionTuning
from protoseq.scnpro.heads.dense import DenseHead
from protoseq.scnpro.heads.radius import RadiusHead
from protoseq.scnpro.model import Model
from protoseq.scnpro.network import net_recipe
from protoseq.scnpro.selection import best_radii, hinge, radius_options
from protoseq.sequences.series.cases import SeriesCases
from protoseq.sequences.tokens.cases import TokenCases
from protoseq.state import State
from protoseq.training.net import SequenceNet
from protoseq.training.schedules import OneCycle
from protoseq.training.trainer import Trainer

_LOSS_SETTINGS = ("clustering_weight", "evidence_weight", "diversity_weight", "min_distance")


class ConvolutionEncoder(Encoder):
    name, tuning, reads = "convolution", ConvolutionTuning(), (SeriesCases, TokenCases)

    def ignores(self, config: Config, data: TrainingData) -> tuple[str, ...]:
        is_ignored = {
            "embedding_dim": isinstance(data.cases, SeriesCases),
            "sparsity": config.sparsity > 0 and not config.refit_head,
            "min_distance": not config.diversity_weight,
        }
        return tuple(name for name in is_ignored if is_ignored[name])

    def resolve(self, config: Config, data: TrainingData, rng: np.random.Generator) -> Config:
        cases, n_cases, n_classes = data.cases, len(data.rows), data.n_classes
        tuning, length = self.tuning, np.median(data.lengths)
        if isinstance(cases, SeriesCases):
            widths = tuple(max(3, round(share * length)) for share in tuning.series_shares)
        else:
            widths = tuning.word_widths if cases.vocabulary.has_words else tuning.letter_widths
        longest, growth = int(data.lengths.max()), config.n_layers * config.dilation
        config = config.filled(
            filter_sizes=tuple(sorted({max(min(w, longest) - 1, 0) // growth + 1 for w in widths})),
            batch_size=int(np.clip(n_cases // 8, 32, 128)),
            latent_dim=32
            if n_classes <= 10
            else int(np.clip(n_classes + -n_classes % 16, 64, 128)),
            learning_rate=5e-3,
        )
        per_class = min(tuning.most_per_class, max(tuning.most_in_all // n_classes, 9))
        per_epoch = -(-n_cases // config.batch_size)
        epochs = np.clip(tuning.steps // per_epoch, 1, tuning.most_epochs)
        config = config.filled(
            n_prototypes=max(1, per_class // len(config.filter_sizes)),
            embedding_dim=_embedding_dim(config, cases) if isinstance(cases, TokenCases) else 0,
            max_epochs=int(max(epochs, -(-tuning.least_steps // per_epoch))),
        )
        widest = receptive_field(max(config.filter_sizes), config.n_layers, config.dilation)
        check_limit("The widest window", widest, MAX_CASE_LENGTH, "Use smaller filter_sizes.")
        per_tap = _n_inputs(config, data) + (config.n_layers - 1) * config.latent_dim
        size = sum(config.filter_sizes) * config.latent_dim * per_tap
        remedy = "Lower filter_sizes or latent_dim."
        check_limit("The size of the network", size, MAX_NETWORK_WEIGHTS, remedy)
        return config

    def fit(self, config: Config, data: TrainingData, trainer: Trainer) -> Fitted:
        cases, rng = data.cases, trainer.rng
        labels = np.repeat(list(data.members), config.n_prototypes)
        state = _starting_state(config, data, labels, self.tuning, rng)
        net = _build_net(config, state, labels, self.tuning, trainer)
        matcher = net.module_.matcher
        feed = matcher.feed(cases)
        if config.prototype_init == "segments":
            matcher.place_on(cases, choose_at_random(feed, data.members, config.n_prototypes, rng))

        free = epochs = config.max_epochs
        if config.projection == "tied":
            free = max(1, round(self.tuning.free_share * epochs))
        trainer.run(net, "free", feed, free, OneCycle(0, free / epochs))
        segments = choose_nearest(feed, data.members, labels, rng)
        matcher.tied = [
            matcher.prepare(read_segments(cases, own, matcher.like), [branch])
            for branch, own in enumerate(segments)
        ]
        trainer.run(net, "tied", feed, epochs - free, OneCycle(free / epochs, 1))
        matcher.tied = None
        matcher.place_on(cases, segments)

        if config.refit_head:
            model = net.module_.to_model().on(trainer.device)
            if config.sparsity:
                model = _with_radii(model, config, data, self.tuning, rng)
            else:
                model = model.with_solved_head(data, rng)
            net.restart_from(model.network)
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
    config: Config,
    data: TrainingData,
    labels: np.ndarray,
    tuning: ConvolutionTuning,
    rng: np.random.Generator,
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
        "kind": "sphere",
        "tuning": tuning,
        "radius": tuning.radius,
        "table": table,
        "encoders": branches,
        "vectors": list(tuning.radius * points / np.linalg.norm(points, axis=2, keepdims=True)),
        "head": DenseHead.starting(
            np.tile(labels, len(branches)), shares, data.targets.objective
        ).to_state(),
    }


def _build_net(
    config: Config, state: State, labels: np.ndarray, tuning: ConvolutionTuning, trainer: Trainer
) -> SequenceNet:
    recipe = net_recipe(state, trainer.reader, trainer.rng) | {"module__tuning": tuning}
    recipe |= {f"criterion__{name}": float(getattr(config, name)) for name in _LOSS_SETTINGS}
    recipe |= {"criterion": PrototypeLoss, "criterion__labels": torch.tensor(labels)}
    return trainer.build(config.learning_rate, config.batch_size, **recipe)


def _with_radii(
    model: Model,
    config: Config,
    data: TrainingData,
    tuning: ConvolutionTuning,
    rng: np.random.Generator,
) -> Model:
    """Replace the paper's head, under which every prototype matches every case."""
    rows, targets = model.sample(data, rng)
    distances = model.matcher.distances(data.cases, rows)
    targets = replace(targets, evidence_cost=tuning.evidence_cost * config.sparsity)
    # Half way round the sphere, windows have nothing in common.
    labels, widest = model.labels, 2 * tuning.radius**2
    options = radius_options(distances, labels, targets, widest)
    radii, max_radii = best_radii(distances, labels, targets, options), np.full(len(labels), widest)
    strengths = hinge(distances, radii)
    head = RadiusHead.starting(strengths, labels, radii, max_radii, targets, tuning.sharing)
    return replace(model, head=head)
