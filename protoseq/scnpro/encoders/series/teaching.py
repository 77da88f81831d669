"""The cases on which a series model trains, and what it should say of each."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch

from protoseq.features.series_teacher import consensus, fit_ridge, pooled
from protoseq.features.series_variants import varied
from protoseq.features.window_features import with_gaps_bridged
from protoseq.scnpro.config import Config
from protoseq.scnpro.data import TrainingData
from protoseq.scnpro.distillation import TransferSet
from protoseq.scnpro.encoders.series.candidates import Candidates, candidate_distances
from protoseq.scnpro.encoders.series.feeds import SeriesFeed
from protoseq.scnpro.encoders.series.module import SeriesModule
from protoseq.scnpro.encoders.series.windows import Windows
from protoseq.scnpro.selection import SoftTargets
from protoseq.sequences.series.cases import SeriesCases
from protoseq.training.batches import balanced_sample
from protoseq.training.modules import to_numpy
from protoseq.training.trainer import Trainer

_CASES_FOR_CHOOSING = 4_000
_VARIED_PER_CASE_AND_EPOCH, _VARIED_PER_CASE, _LEAST_VARIED, _MAX_VARIED = 2, 6, 700, 1_800
_VARIED_VALUES = 20_000_000
# Of the varied cases' number: copies of real ones with this share of their steps lost and bridged.
_GAPPY_SHARE, _GAP_RATE = 0.2, 0.3


class Distillation(NamedTuple):
    transfer_set: TransferSet
    feed: SeriesFeed
    sample: np.ndarray  # of the targets' rows, to choose prototypes on
    distances: np.ndarray  # of those rows to the candidates


def from_labels(
    matcher: SeriesModule,
    candidates: Candidates,
    data: TrainingData,
    trainer: Trainer,
) -> Distillation:
    """The real cases with their labels, read a batch at a time."""
    assert isinstance(data.cases, SeriesCases)
    transfer_set = TransferSet(
        np.append(data.rows, trainer.validation_rows), SoftTargets.of(data.targets, data.rows)
    )
    feed, strata = (
        SeriesFeed(matcher, data.cases, transfer_set.sources),
        data.targets.strata()[data.rows],
    )
    sample, _ = balanced_sample(np.arange(len(strata)), strata, _CASES_FOR_CHOOSING, trainer.rng)
    return Distillation(
        transfer_set, feed, sample, candidate_distances(matcher, candidates, feed, sample)
    )


def from_teacher(
    matcher: SeriesModule,
    candidates: Candidates,
    config: Config,
    data: TrainingData,
    trainer: Trainer,
) -> Distillation:
    """Real and varied cases, as ridge models of all features and all candidates see them."""
    cases, rows, rng = data.cases, data.rows, trainer.rng
    assert isinstance(cases, SeriesCases)
    known = np.append(rows, trainer.validation_rows)
    real, held_out = np.split(matcher.values(cases, known), [len(rows)])
    # Brief training cannot use many variants, and a series of a few steps has few to give.
    useful = min(_VARIED_PER_CASE_AND_EPOCH * config.max_epochs * len(rows), 4 * real[0].size ** 2)
    wanted = int(np.clip(_VARIED_PER_CASE * len(rows), _LEAST_VARIED, _MAX_VARIED))
    count = min(
        useful, wanted, _VARIED_VALUES // real[0].size + 1, matcher.room(real.shape[2]) // 2
    )
    changed, gappy = (
        np.resize(rng.permutation(len(rows)), n) for n in (count, int(_GAPPY_SHARE * count))
    )
    lengths = cases.lengths[rows]
    copies = [varied(real, lengths, changed, rng), with_gaps_bridged(real[gappy], _GAP_RATE, rng)]
    origins = np.concatenate([np.arange(len(rows)), changed, gappy])
    sources = np.append(rows[origins], trainer.validation_rows)
    held, features = _summarised(
        matcher, np.concatenate([real, *copies, held_out]), cases.lengths[sources]
    )
    feed, sample = SeriesFeed(matcher, cases, sources, held), np.arange(len(origins))
    distances = candidate_distances(matcher, candidates, feed, sample)

    labelled, closeness = SoftTargets.of(data.targets, rows), np.exp(-distances)
    views = [features[: len(origins)], closeness.reshape(len(origins), -1)]
    if candidates.is_event.any():
        views.append(closeness[:, 0, candidates.is_event])
    truth = labelled.wanted.astype(float)
    proba = consensus(
        [
            fit_ridge(view, truth, labelled.weights, labelled.objective.has_intercept)
            for view in views
        ]
    )
    # A case is what it was, whichever of its steps are lost.
    proba[len(origins) - len(gappy) :] = proba[gappy]
    return Distillation(
        TransferSet(sources, replace(labelled.take(origins), wanted=proba)), feed, sample, distances
    )


def _summarised(
    matcher: SeriesModule, values: np.ndarray, lengths: np.ndarray
) -> tuple[dict[int, Windows], np.ndarray]:
    """Every branch's windows, and each case's features pooled over its windows."""
    starts, summaries, by_case = matcher.starts(values, lengths), [], []
    step = matcher.cases_per_chunk(values.shape[2])
    for part in (slice(first, first + step) for first in range(0, len(values), step)):
        features = matcher.features(values[part], lengths[part], [own[part] for own in starts])
        summaries.append(
            [branch.summarise(own) for branch, own in zip(matcher.parts, features, strict=True)]
        )
        by_case.append(
            np.hstack(
                [pooled(own, places[part]) for own, places in zip(features, starts, strict=True)]
            )
        )
    held = {
        branch.number: Windows(
            to_numpy(torch.cat(parts)), own, branch.last_starts(lengths), np.arange(len(values))
        )
        for branch, own, parts in zip(
            matcher.parts, starts, zip(*summaries, strict=True), strict=True
        )
    }
    return held, np.vstack(by_case)
