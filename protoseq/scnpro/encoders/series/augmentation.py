"""Data augmentation: varied copies of the cases, with soft labels from a teacher."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from protoseq.features.series_teacher import RidgeFit, consensus, fit_ridge
from protoseq.features.series_variants import varied
from protoseq.features.window_features import with_gaps_bridged
from protoseq.scnpro.data import TrainingData
from protoseq.scnpro.encoders.series.threads import in_threads
from protoseq.scnpro.encoders.series.tuning import SeriesTuning
from protoseq.scnpro.selection import SoftTargets
from protoseq.sequences.series.cases import SeriesCases
from protoseq.training.batches import balanced_sample

_VARIED_VALUES, _TEACHER_CASES = 8_000_000, 1_000
# Of a gappy copy's steps.
_GAP_RATE = 0.3


class Augmented(NamedTuple):
    """``rows`` of ``cases``: the real training cases, their copies, and then those held out."""

    cases: SeriesCases
    rows: np.ndarray
    origins: np.ndarray  # for the real cases and the copies, positions in the training rows
    n_gappy: int  # the last copies


def with_copies(
    data: TrainingData,
    held_out: np.ndarray,
    max_epochs: int,
    tuning: SeriesTuning,
    rng: np.random.Generator,
) -> Augmented:
    """The more real cases there are, the fewer copies they need."""
    cases, n_real = data.cases, len(data.rows)
    assert isinstance(cases, SeriesCases)
    size = cases.n_channels * int(data.lengths.max())
    total = min(tuning.least_cases + tuning.cases_per_case * n_real, tuning.choosing_cases)
    # Brief training cannot use many copies, and a series of a few steps has few to give.
    count = int(min(total - n_real, 4 * max_epochs * n_real, 4 * size**2, _VARIED_VALUES // size))
    if count <= 0:
        return Augmented(cases, np.append(data.rows, held_out), np.arange(n_real), 0)

    pool = rng.permutation(n_real)[:count]
    values, lengths = cases.padded(data.rows[pool]).astype(np.float32), data.lengths[pool]
    copied, n_gappy = np.resize(np.arange(len(pool)), count), int(tuning.gappy_share * count)
    changed, gappy = np.split(copied, [count - n_gappy])
    copies = np.concatenate(
        [varied(values, lengths, changed, rng), with_gaps_bridged(values[gappy], _GAP_RATE, rng)]
    )
    copies = copies * cases.scale[:, None] + cases.center[:, None]
    real, others = ([cases.source[row] for row in rows] for rows in (data.rows, held_out))
    origins = np.append(np.arange(n_real), pool[copied])
    all_lengths = np.append(data.lengths[origins], cases.lengths[held_out])
    cases = replace(cases, source=[*real, *copies, *others], lengths=all_lengths, ids=None)
    return Augmented(cases, np.arange(len(all_lengths)), origins, n_gappy)


def soft_labels(
    examples: Augmented,
    summaries: list[np.ndarray],
    distances: np.ndarray,
    data: TrainingData,
    tuning: SeriesTuning,
    rng: np.random.Generator,
) -> SoftTargets:
    """The labels, softened by ridge models of pooled windows and of the candidates' distances.

    A copy may be between classes, so only a teacher can say what it is. The teacher's say on
    real cases fades as they outnumber the copies.
    """
    labelled, origins, n_real = (
        SoftTargets.of(data.targets, data.rows),
        examples.origins,
        len(data.rows),
    )
    targets = labelled.take(origins)
    if len(origins) == n_real:
        return targets
    known, stands_for = balanced_sample(
        np.arange(n_real), data.targets.strata()[data.rows], _TEACHER_CASES, rng
    )
    truth, weights = labelled.wanted[known].astype(float), labelled.weights[known] * stands_for
    features = np.hstack(summaries), np.exp(-distances)
    fits = in_threads(
        lambda own: fit_ridge(own, known, truth, weights, targets.objective), features
    )
    wanted = consensus([*fits, RidgeFit(targets.wanted, tuning.label_skill)])
    wanted[:n_real] += n_real / len(origins) * (labelled.wanted - wanted[:n_real])
    # A case is what it was, whichever of its steps are lost.
    gappy = slice(len(origins) - examples.n_gappy, None)
    wanted[gappy] = wanted[origins[gappy]]
    return replace(targets, wanted=wanted)
