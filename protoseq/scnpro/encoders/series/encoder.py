"""Fitting series: draw the features, teach, choose among candidate windows, and train."""

from dataclasses import replace

import numpy as np

from protoseq.scnpro.config import Config
from protoseq.scnpro.data import TrainingData
from protoseq.scnpro.distillation import Student
from protoseq.scnpro.encoders.base import CONVOLUTION_PARAMETERS, Encoder, Fitted
from protoseq.scnpro.encoders.series.candidates import (
    Candidates,
    choose_prototypes,
    draw_candidates,
)
from protoseq.scnpro.encoders.series.module import SeriesModule
from protoseq.scnpro.encoders.series.plans import Plan, plan_for
from protoseq.scnpro.encoders.series.screening import Events, find_events, telling_channels
from protoseq.scnpro.encoders.series.starting import starting_state
from protoseq.scnpro.encoders.series.teaching import from_labels, from_teacher
from protoseq.scnpro.heads.radius import RadiusHead
from protoseq.sequences.series.cases import SeriesCases
from protoseq.training.trainer import Trainer

_RIDGE, _EVIDENCE_COST = 0.02, 0.0005
# At ``sparsity=0``, the model is the mean of this many fits at the default sparsity. Their errors
# partly cancel, where one fit with as many prototypes would only learn more noise.
_MEMBERS, _MEMBER_SPARSITY = 3, 1.0


class SeriesEncoder(Encoder):
    name, reads = "series", (SeriesCases,)
    channels: np.ndarray
    events: Events | None = None
    plan: Plan
    n_members = 1

    def ignores(self, config: Config, data: TrainingData) -> tuple[str, ...]:
        return *CONVOLUTION_PARAMETERS, "embedding_dim"

    def resolve(self, config: Config, data: TrainingData, rng: np.random.Generator) -> Config:
        self.plan = plan_for(len(data.rows))
        self.channels = telling_channels(data, rng)
        if not config.filter_sizes:
            config = replace(config, filter_sizes=self._widths(data, rng))
        if config.sparsity == 0 and self.plan.is_taught and not config.has_fixed_count:
            self.n_members, config = _MEMBERS, replace(config, sparsity=_MEMBER_SPARSITY)
        config = config.filled(
            n_prototypes=self.plan.n_prototypes(config.sparsity),
            latent_dim=48,
            batch_size=self.plan.batch_size,
            learning_rate=0.02,
        )
        return config.filled(max_epochs=self.plan.epochs(len(data.rows), config.batch_size))

    def fit(self, config: Config, data: TrainingData, trainer: Trainer) -> Fitted:
        start = starting_state(config, data, self.channels, self.events, self.plan, trainer.rng)
        members: list[Fitted] = []
        for _ in range(self.n_members):
            matcher = SeriesModule(start).to(trainer.device)
            taken = {segment for member in members for segment in member.segments}
            candidates = draw_candidates(matcher, config, data, self.events, taken, trainer.rng)
            if candidates is None:
                break
            members.append(self._train(matcher, candidates, config, data, trainer))
        return _mean(members) if len(members) > 1 else members[0]

    def _widths(self, data: TrainingData, rng: np.random.Generator) -> tuple[int, ...]:
        length, longest = np.median(data.lengths), int(data.lengths.max())
        widths = {
            min(max(round(share * length), 4 + 3 * n), longest)
            for n, share in enumerate(self.plan.shares)
        }
        self.events = find_events(data, self.channels, min(widths), rng)
        if self.events:
            # Beside a decisive event, wide windows could only learn the noise around it.
            widths = {self.events.width, *(() if self.events.are_decisive else widths)}
        return tuple(sorted(widths))

    def _train(
        self,
        matcher: SeriesModule,
        candidates: Candidates,
        config: Config,
        data: TrainingData,
        trainer: Trainer,
    ) -> Fitted:
        if self.plan.is_taught and matcher.can_hold(data.lengths):
            distillation = from_teacher(matcher, candidates, config, data, trainer)
        else:
            distillation = from_labels(matcher, candidates, data, trainer)
        transfer_set, feed, sample, distances = distillation
        targets = replace(
            transfer_set.targets, ridge=_RIDGE, evidence_cost=_EVIDENCE_COST * config.sparsity
        )

        state, segments = choose_prototypes(
            matcher, candidates, distances, targets.take(sample), config
        )
        transfer_set = replace(transfer_set, targets=targets)
        student = Student(state, self.plan.training, config, transfer_set, trainer)
        student.train(feed.for_matcher(student.network.matcher))

        is_kept = student.living()
        student.net.restart_from(student.keeping(is_kept))
        student.tune(feed.for_matcher(student.network.matcher))
        return Fitted(student.net, [segments[n] for n in np.flatnonzero(is_kept)])


def _mean(members: list[Fitted]) -> Fitted:
    """One model with all their branches. It takes over the last member's net and history."""
    states, net = [member.net.module_.to_state() for member in members], members[-1].net
    branches = [branch for state in states for branch in state["branches"]]
    head = RadiusHead.mean([state["head"] for state in states])
    parameters = [own for member in members for own in member.net.module_.matcher.parameters()]
    net.restart_from(states[0] | {"branches": branches, "head": head.to_state()})
    for old, new in zip(parameters, net.module_.matcher.parameters(), strict=True):
        new.requires_grad_(old.requires_grad)
    return Fitted(net, [segment for member in members for segment in member.segments])
