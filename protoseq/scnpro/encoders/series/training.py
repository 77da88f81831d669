"""Train the centers, radii and weights through skorch, towards matches that stand apart."""

from typing import Any

import numpy as np
import torch
from torch.nn import functional

from protoseq.objectives import Objective
from protoseq.scnpro.config import Config
from protoseq.scnpro.distillation import Student, TransferSet
from protoseq.scnpro.encoders.series.feeds import SeriesFeed
from protoseq.scnpro.encoders.series.repeats import Extents, are_repeats
from protoseq.scnpro.encoders.series.tuning import SeriesTuning
from protoseq.scnpro.network import BriefLoss, PrototypeNetwork, softened_roots
from protoseq.state import State
from protoseq.training.feeds import Batch
from protoseq.training.modules import to_numpy
from protoseq.training.net import SequenceNet
from protoseq.training.trainer import Trainer


def train(
    state: State,
    feed: SeriesFeed,
    transfer_set: TransferSet,
    config: Config,
    tuning: SeriesTuning,
    trainer: Trainer,
) -> tuple[SequenceNet, np.ndarray]:
    """The net, and which of the prototypes it kept."""
    recipe = {
        "module": DistinctNetwork,
        "criterion": DistinctLoss,
        "criterion__repeat_penalty": tuning.repeat_penalty * min(config.sparsity, 1),
    }
    student = Student(state, tuning, config, transfer_set, trainer, **recipe)
    student.train(feed)
    is_kept, branches = student.living(), student.net.module_.extents.branches
    student.net.restart_from(student.keeping(is_kept))
    student.tune(feed.keeping(np.unique(branches[is_kept])))
    return student.net, is_kept


class DistinctNetwork(PrototypeNetwork):
    """It also gives the evidence for the prediction that repeats a stronger match's."""

    matcher: Any
    head: Any

    def __init__(self, state: State, rng: np.random.Generator | None, tuning: SeriesTuning) -> None:
        super().__init__(state, rng, tuning)
        self.extents = Extents.of(self.matcher.start)
        self.matcher.rate, self.matcher.decay = tuning.shift_rate, tuning.shift_decay
        self.matcher.noise = tuning.noise

    def forward(self, inputs: Any) -> tuple[Any, ...]:
        head, (distances, starts) = self.head, self.matcher(inputs)
        logits, contributions = head(distances)
        strengths = head.strengths(distances)
        reach = head.shares + functional.one_hot(head.labels, logits.shape[1])
        ranked = reach.T[logits.topk(min(2, logits.shape[1])).indices]
        margins = ranked[:, 0] - ranked[:, -1] * (not head.objective.has_intercept)
        evidence = strengths * head.weights * margins.relu()
        is_repeat = are_repeats(to_numpy(evidence), starts.numpy(), self.extents)
        return (
            logits,
            contributions,
            head.weights,
            evidence * torch.from_numpy(is_repeat).to(evidence),
        )


class DistinctLoss(BriefLoss):
    def __init__(
        self, objective: Objective, penalty: float, ridge: float, repeat_penalty: float
    ) -> None:
        super().__init__(objective, penalty, ridge)
        self.repeat_penalty = repeat_penalty

    def forward(self, output: tuple[Any, ...], targets: torch.Tensor, batch: Batch) -> torch.Tensor:
        price = self.repeat_penalty * softened_roots(output[3]).sum(dim=1).mean()
        return super().forward(output, targets, batch) + price
