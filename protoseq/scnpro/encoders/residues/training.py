"""Train the chosen motifs together, so that each cites sites of its own."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch

from protoseq.automata.walking import Strings
from protoseq.scnpro.config import Config
from protoseq.scnpro.data import TrainingData
from protoseq.scnpro.distillation import Student, TransferSet
from protoseq.scnpro.encoders.base import Fitted
from protoseq.scnpro.encoders.residues.choice import LEAST_RADIUS
from protoseq.scnpro.encoders.residues.matcher import ResidueMatcher
from protoseq.scnpro.encoders.residues.module import StringFeed
from protoseq.scnpro.encoders.residues.profiles import rounded
from protoseq.scnpro.encoders.residues.segments import on_real_segments
from protoseq.scnpro.encoders.residues.tuning import ResidueTuning
from protoseq.scnpro.heads.radius import RadiusHead
from protoseq.scnpro.network import BriefLoss
from protoseq.scnpro.selection import SoftTargets
from protoseq.state import State
from protoseq.training.feeds import Batch
from protoseq.training.trainer import Trainer

_MATCHES_TO_COMPARE = 5
# A second citation of a site costs half of the full price at this contribution.
_SLIGHT = 0.3
_CASES_TO_WEIGH = 10_000


class DistinctLoss(BriefLoss):
    """It adds a price on citing a site twice for one class."""

    def __init__(
        self, labels: np.ndarray, radii: np.ndarray, overlap_cost: float, **brief: Any
    ) -> None:
        super().__init__(**brief)
        self.labels, self.radii, self.overlap_cost = labels, radii, overlap_cost

    def forward(self, output: tuple[Any, ...], targets: torch.Tensor, batch: Batch) -> torch.Tensor:
        logits, contributions, weights, starts, stops = output
        scaled = weights / weights.new_tensor(self.radii).sqrt()
        loss = super().forward((logits, contributions, scaled), targets, batch)
        sizes, top = contributions.topk(min(_MATCHES_TO_COMPARE, len(self.labels)), dim=1)
        labels = top.new_tensor(self.labels)[top]
        is_repeat = are_repeats(starts.gather(1, top), stops.gather(1, top), labels)
        repeats = (is_repeat * sizes / (sizes + _SLIGHT)).sum() / len(sizes)
        return loss + self.overlap_cost * repeats


def are_repeats(starts: torch.Tensor, stops: torch.Tensor, labels: torch.Tensor) -> torch.Tensor:
    """Of ``(cases, matches)``, those that share a site with an earlier one of their class.

    Two matches share a site if they overlap by more than half of the narrower.
    """

    def pairs(combine: Any, values: torch.Tensor) -> torch.Tensor:
        return combine(values[:, :, None], values[:, None, :])

    shared = pairs(torch.minimum, stops) - pairs(torch.maximum, starts)
    is_same = (2 * shared > pairs(torch.minimum, stops - starts)) & pairs(torch.eq, labels)
    return is_same.tril(-1).any(dim=2)


def train(
    matcher: ResidueMatcher,
    head: RadiusHead,
    data: TrainingData,
    config: Config,
    tuning: ResidueTuning,
    trainer: Trainer,
) -> Fitted:
    targets = replace(SoftTargets.of(data.targets, data.rows), ridge=tuning.ridge)
    transfer_set = TransferSet(np.append(data.rows, trainer.validation_rows), targets)
    feed = StringFeed(Strings.of(data.cases).take(transfer_set.sources))
    loss = {
        "criterion": DistinctLoss,
        "criterion__labels": head.labels,
        "criterion__radii": head.radii,
        "criterion__overlap_cost": tuning.overlap_cost * config.sparsity,
    }
    student = Student(_joined(matcher, head), tuning, config, transfer_set, trainer, **loss)
    student.train(feed)

    # Training has moved the profiles, so other segments may now suit them best.
    moved, head = _parts(student)
    matcher, segments = on_real_segments(moved, head.labels, data)
    gains = matcher.own_scores(matcher.table()) - moved.own_scores(moved.table())
    student.net.restart_from(_joined(matcher, _widened(head, gains)))
    student.tune(feed)

    matcher, head = _parts(student)
    is_kept = _worth_keeping(matcher, head, data, tuning, trainer.rng) | config.has_fixed_count
    # In the units of the scan, so that the public profiles give its very scores.
    matcher = matcher.changed(scores=rounded(matcher.scores))
    matcher, head = matcher.keeping(is_kept), head.keeping(is_kept)
    student.net.restart_from(_joined(matcher, head))
    # The net's loss follows its prototypes, for a user who trains it further.
    student.net.set_params(criterion__labels=head.labels, criterion__radii=head.radii)
    return Fitted(student.net, [segments[j] for j in np.flatnonzero(is_kept)])


def _joined(matcher: ResidueMatcher, head: RadiusHead) -> State:
    return matcher.to_state() | {"head": head.to_state()}


def _parts(student: Student) -> tuple[ResidueMatcher, RadiusHead]:
    state = student.network.to_state()
    return ResidueMatcher.from_state(state), RadiusHead.from_state(state["head"])


def _widened(head: RadiusHead, gains: np.ndarray) -> RadiusHead:
    """The head under which windows keep their contributions, when distances grow by ``gains``."""
    radii, max_radii = (
        np.maximum(np.exp(own) + gains, LEAST_RADIUS)
        for own in (head.log_radii, head.max_log_radii)
    )
    weights = head.weights * radii / head.radii
    return head.changed(weights=weights, log_radii=np.log(radii), max_log_radii=np.log(max_radii))


def _worth_keeping(
    matcher: ResidueMatcher,
    head: RadiusHead,
    data: TrainingData,
    tuning: ResidueTuning,
    rng: np.random.Generator,
) -> np.ndarray:
    """The motifs that give their class evidence, and the baseline of each class that has none."""
    rows = data.sample(_CASES_TO_WEIGH, rng).rows
    is_own = data.targets.indicator(rows)[:, head.labels]
    strengths = (head.strengths(matcher.distances(data.cases, rows)) * is_own).sum(axis=0)
    is_kept = head.weights * strengths > tuning.least_evidence * is_own.sum(axis=0)
    return is_kept | (head.is_baseline & ~np.isin(head.labels, head.labels[is_kept]))
