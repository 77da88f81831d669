"""Fitting series: draw the features, teach, choose among candidate windows, and train."""

from dataclasses import replace

import numpy as np

from protoseq.scnpro.config import Config
from protoseq.scnpro.data import TrainingData
from protoseq.scnpro.distillation import Student
from protoseq.scnpro.encoders.base import Encoder, Fitted
from protoseq.scnpro.encoders.series.candidates import choose_prototypes, draw_candidates
from protoseq.scnpro.encoders.series.matcher import SeriesMatcher
from protoseq.scnpro.encoders.series.screening import Events, find_events, telling_channels
from protoseq.scnpro.encoders.series.starting import FEW_CASES, MANY_CASES, starting_matcher
from protoseq.scnpro.encoders.series.teaching import plain_course, taught_course
from protoseq.scnpro.head import Training
from protoseq.sequences.series import SeriesCases
from protoseq.training.trainer import Trainer

# From this many cases, the labels alone can train a deeper map, and no teacher is needed.
_MANY = 2_000
# Of the median length. Wide windows are accurate, but say little about where the evidence is.
_SHARES, _WIDE_SHARE, _SHARES_FOR_MANY = (0.08, 0.16, 0.29), 0.55, (0.15, 0.3, 0.7)
_MAX_PER_CLASS = 25
_STEPS_FOR_MANY = 5_000
# More cases can bear longer training before the map learns their noise.
_CASES_PER_EPOCH, _EPOCHS_FOR_FEW = 15, (10, 16)
_RIDGE, _EVIDENCE_COST = 0.02, 0.0005
_TRAINING = Training(penalty=0.003, dropout=0.2, weight_rate=2.0, radius_rate=0.3)
_TRAINING_FOR_MANY = Training(
    penalty=0.0005, leak=0.05, dropout=0.05, weight_rate=2.0, radius_rate=0.3
)


class SeriesEncoder(Encoder):
    name, matcher, reads = "series", SeriesMatcher, (SeriesCases,)
    channels: np.ndarray
    events: Events | None = None

    def resolve(self, config: Config, data: TrainingData, rng: np.random.Generator) -> Config:
        is_many = len(data.rows) >= _MANY
        self.channels = telling_channels(data, rng)
        if not config.filter_sizes:
            shares = (
                _SHARES_FOR_MANY if is_many else _SHARES + (_WIDE_SHARE,) * (config.sparsity == 0)
            )
            length, longest = np.median(data.lengths), int(data.lengths.max())
            widths = {
                min(max(round(share * length), 4 + 3 * n), longest)
                for n, share in enumerate(shares)
            }
            self.events = find_events(data, self.channels, min(widths), rng)
            if self.events:
                # Beside a decisive event, wide windows could only learn the noise around it.
                widths = {self.events.width, *(() if self.events.are_decisive else widths)}
            config = replace(config, filter_sizes=tuple(sorted(widths)))
        config = config.filled(
            n_prototypes=_MAX_PER_CLASS
            if is_many
            else max(round(_MAX_PER_CLASS / (1 + 1.8 * config.sparsity)), 2),
            latent_dim=48,
            batch_size=128 if is_many else 64,
            learning_rate=0.02,
        )
        if is_many:
            epochs = np.clip(_STEPS_FOR_MANY * config.batch_size // len(data.rows), 2, 10)
        else:
            epochs = np.clip(len(data.rows) // _CASES_PER_EPOCH, *_EPOCHS_FOR_FEW)
        return config.filled(max_epochs=int(epochs))

    def fit(self, config: Config, data: TrainingData, trainer: Trainer) -> Fitted:
        rng, is_many = trainer.rng, len(data.rows) >= _MANY
        matcher = starting_matcher(
            config, data, self.channels, self.events, MANY_CASES if is_many else FEW_CASES, rng
        )
        candidates = draw_candidates(matcher.to(trainer.device), config, data, self.events, rng)
        teach = plain_course if is_many or not matcher.can_hold(data.lengths) else taught_course
        course, feed, sample, distances = teach(matcher, candidates, config, data, trainer)
        lesson = replace(
            course.lesson, ridge=_RIDGE, evidence_cost=_EVIDENCE_COST * config.sparsity
        )

        state, segments = choose_prototypes(
            matcher, candidates, distances, lesson.take(sample), config
        )
        training = _TRAINING_FOR_MANY if is_many else _TRAINING
        student = Student(
            SeriesMatcher, state, training, config, replace(course, lesson=lesson), trainer
        )
        student.train(feed.for_matcher(student.network.matcher))

        is_kept = student.living()
        student.net.restart_from(student.network.keeping(is_kept))
        student.tune(feed.for_matcher(student.network.matcher))
        return Fitted(student.net, [segments[n] for n in np.flatnonzero(is_kept)])
