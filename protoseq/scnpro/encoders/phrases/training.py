"""Train: learn what each match is worth, through skorch, from lists of matches."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import torch
from scipy import sparse
from torch.nn import functional

from protoseq.objectives import Objective
from protoseq.scnpro.config import Config
from protoseq.scnpro.data import Sample, TrainingData
from protoseq.scnpro.distillation import Student, TransferSet
from protoseq.scnpro.encoders.base import Kept, Places
from protoseq.scnpro.encoders.phrases.sparse import SparseMatcher, best_windows
from protoseq.scnpro.encoders.phrases.tuning import PhraseTuning
from protoseq.scnpro.heads.modules import RadiusHeadModule
from protoseq.scnpro.heads.radius import RadiusHead
from protoseq.scnpro.network import BriefLoss, PrototypeNetwork
from protoseq.scnpro.selection import hinge
from protoseq.training.feeds import Feed
from protoseq.training.net import SequenceNet
from protoseq.training.trainer import Trainer

_BATCH_SIZE, _LEARNING_RATE = 512, 0.02


class Prior(NamedTuple):
    """The weights towards which each prototype is drawn, and how hard."""

    centre: np.ndarray  # (prototypes, classes)
    ridges: np.ndarray

    def take(self, chosen: np.ndarray) -> "Prior":
        return Prior(self.centre[chosen], self.ridges[chosen])


class Start(NamedTuple):
    """Chosen prototypes, before training."""

    labels: np.ndarray
    radii: np.ndarray
    weights: np.ndarray  # (prototypes, classes)
    intercept: np.ndarray
    prior: Prior
    is_pinned: np.ndarray  # whether it stays whatever its weight, as those of a warm start do

    @classmethod
    def after(
        cls,
        kept: Kept,
        labels: np.ndarray,
        radius: float,
        weights: np.ndarray,
        intercept: np.ndarray,
        prior: Prior,
    ) -> "Start":
        """``labels`` and ``radius`` are for new prototypes. The rest begin with the kept ones."""
        radii = np.append(kept.radii, np.full(len(labels), radius))
        is_pinned = np.arange(len(radii)) < len(kept.labels)
        return cls(np.append(kept.labels, labels), radii, weights, intercept, prior, is_pinned)


def nothing_kept(matcher: SparseMatcher, n_classes: int) -> Kept:
    """What a fresh fit goes on from."""
    return Kept(matcher, np.zeros(0, np.int64), np.zeros(0), np.zeros((0, n_classes)))


def with_training_defaults(config: Config, data: TrainingData, tuning: PhraseTuning) -> Config:
    config = config.filled(batch_size=_BATCH_SIZE, learning_rate=_LEARNING_RATE)
    n_batches = -(-len(data.rows) // config.batch_size)
    return config.filled(max_epochs=max(-(-tuning.least_steps // n_batches), tuning.least_epochs))


def draw_sample(data: TrainingData, tuning: PhraseTuning, rng: np.random.Generator) -> Sample:
    size = max(int(tuning.most_tokens / max(data.lengths.mean(), 1)), 10 * data.n_classes)
    return data.sample(size, rng)


def train(
    matcher: SparseMatcher,
    start: Start,
    find: Callable[[np.ndarray, np.ndarray], Places],
    sample: Sample,
    config: Config,
    tuning: PhraseTuning,
    trainer: Trainer,
) -> tuple[SequenceNet, np.ndarray]:
    """The trained net, and which of the new prototypes it has kept.

    ``find(is_kept, rows)`` gives the windows of those rows that count for the kept prototypes.
    """
    rows, targets = np.append(sample.rows, trainer.validation_rows), sample.targets
    weights = trainer.targets.weights.copy()
    weights[sample.rows] = targets.weights / targets.weights.mean()
    trainer = replace(trainer, targets=replace(trainer.targets, weights=weights))
    head = _starting_head(start, targets.objective, tuning)
    student = Student(
        matcher.to_state() | {"head": head.to_state()},
        tuning,
        config,
        TransferSet(rows, replace(targets, ridge=1.0)),
        trainer,
        module=_SparseNetwork,
        criterion=_SparseLoss,
    )

    def feed(is_kept: np.ndarray) -> _MatchFeed:
        student.net.criterion_.prior = start.prior.take(is_kept)
        found, radii = best_windows(find(is_kept, rows)), start.radii[is_kept]
        cells = (hinge(found.distances, radii[found.prototypes]), (found.cases, found.prototypes))
        return _MatchFeed(sparse.csr_array(cells, shape=(len(rows), len(radii))))

    student.train(feed(np.ones(len(matcher), bool)))
    is_kept = student.living() | start.is_pinned
    student.net.restart_from(student.keeping(is_kept))
    student.tune(feed(is_kept))
    if trainer.targets.is_multilabel:
        usual = targets.objective.link(targets.mean())
        intercept = student.network.head.intercept.data
        intercept -= torch.from_numpy(tuning.label_balance * usual).to(intercept)
    return student.net, is_kept[~start.is_pinned]


def surviving(n_matches: int, dropout: float, rng: np.random.Generator) -> np.ndarray:
    """A dropout mask. It is not scaled up, or a word that decides alone would fall short later."""
    return (rng.random(n_matches, dtype=np.float32) >= dropout).astype(np.float32)


def _starting_head(start: Start, objective: Objective, tuning: PhraseTuning) -> RadiusHead:
    own = np.arange(len(start.labels)), start.labels
    weights = start.weights[own]
    shares = np.minimum(start.weights / np.maximum(weights, tuning.least_weight)[:, None], 1)
    shares[start.weights <= tuning.least_weight] = shares[own] = 0
    head = RadiusHead(
        labels=start.labels,
        weights=weights,
        intercept=start.intercept,
        optimises=objective.to_state(),
        shares=shares,
        may_share=shares.any(axis=1),
        log_radii=np.log(start.radii),
        max_log_radii=np.log(start.radii),
        widest=float(start.radii.max()),
        is_baseline=np.zeros(len(weights), bool),
    )
    return head.keeping(np.ones(len(weights), bool))


@dataclass
class _MatchFeed(Feed):
    strengths: sparse.csr_array  # (cases, prototypes)

    def __post_init__(self) -> None:
        # Nothing is padded, so batches need not be sorted by length.
        self.lengths = np.ones(self.strengths.shape[0], np.int64)

    def inputs(self, rows: np.ndarray) -> sparse.coo_array:
        return self.strengths[rows].tocoo()


class _SparseNetwork(PrototypeNetwork):
    """It also takes a sparse table of strengths, and then works on the matches alone."""

    head: RadiusHeadModule

    def forward(self, inputs: Any) -> tuple[Any, ...]:
        if not sparse.issparse(inputs):
            return super().forward(inputs)
        head, device = self.head, self.head.weights.device
        cases, prototypes = (torch.from_numpy(own).to(device, torch.int64) for own in inputs.coords)
        reach = head.shares + functional.one_hot(head.labels, len(head.intercept))
        weights, strengths = head.weights[:, None] * reach, torch.from_numpy(inputs.data).to(reach)
        contributions = strengths * weights.sum(dim=1).index_select(0, prototypes)
        if self.training and head.rng is not None:
            kept = surviving(len(strengths), head.tuning.dropout, head.rng)
            strengths = strengths * torch.from_numpy(kept).to(reach)
        terms = strengths[:, None] * weights.index_select(0, prototypes)
        logits = head.intercept.expand(inputs.shape[0], -1).index_add(0, cases, terms)
        return logits, contributions, weights


class _SparseLoss(BriefLoss):
    """With a ridge for each prototype."""

    prior: Prior | None = None

    def shrinkage(self, weights: torch.Tensor) -> torch.Tensor | float:
        if self.prior is None or weights.ndim == 1:
            return 0.0
        centre, ridges = (torch.from_numpy(own).to(weights) for own in self.prior)
        return self.ridge / 2 * ridges @ (weights - centre).square().sum(dim=1)
