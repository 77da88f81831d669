"""The encoders that summarise a window of a series, or of tokens."""

from dataclasses import replace

import numpy as np

from protoseq.scnpro.config import Config
from protoseq.scnpro.data import TrainingData
from protoseq.scnpro.encoders.base import Fitted
from protoseq.scnpro.encoders.sphere import ngrams
from protoseq.scnpro.encoders.sphere.encoder import MANY_CASES, SphereEncoder
from protoseq.scnpro.encoders.sphere.series_summary import SeriesSummary
from protoseq.scnpro.encoders.sphere.token_summary import TokenSummary
from protoseq.scnpro.encoders.sphere.voting import Voter
from protoseq.sequences.labels import Targets
from protoseq.sequences.tokens import TokenCases
from protoseq.training.batches import hold_out
from protoseq.training.modules import State
from protoseq.training.trainer import Trainer


class SeriesSummaryEncoder(SphereEncoder):
    name = "summary"

    def default_sizes(self, config: Config, data: TrainingData) -> list[int]:
        length, is_fine = float(np.median(data.lengths)), len(data.rows) < MANY_CASES
        shares = (0.08, 0.16, 0.3, 0.55, 0.9) if is_fine else (0.15, 0.4, 0.9)
        return [_tiling_width(max(3, round(s * length)), round(length), is_fine) for s in shares]

    def starts_warm(self, config: Config, data: TrainingData) -> bool:
        return super().starts_warm(config, data) and len(data.rows) < MANY_CASES

    def starting_branches(
        self, config: Config, data: TrainingData, rng: np.random.Generator
    ) -> tuple[State | None, list[State]]:
        is_fine = len(data.rows) < MANY_CASES
        dims = (config.latent_dim, 0 if is_fine else 128)
        return None, [
            SeriesSummary.starting_state(data, size, stride_for(size, is_fine), *dims, rng)
            for size in config.filter_sizes
        ]


class TokenSummaryEncoder(SphereEncoder):
    name = "summary"

    def default_sizes(self, config: Config, data: TrainingData) -> list[int]:
        assert isinstance(data.cases, TokenCases)
        widths = (3, 10) if data.cases.vocabulary.has_words else (10, 30)
        return [*widths, round(np.quantile(data.lengths, 0.9))]

    def starting_branches(
        self, config: Config, data: TrainingData, rng: np.random.Generator
    ) -> tuple[State | None, list[State]]:
        assert isinstance(data.cases, TokenCases)
        table = ngrams.starting_state(
            data.cases, data.rows, 3, config.embedding_dim, data.n_classes, config.embeddings, rng
        )
        dims = (config.embedding_dim, config.latent_dim, len(data.members))
        return table, [
            TokenSummary.starting_state(size, stride_for(size, False), *dims, rng)
            for size in config.filter_sizes
        ]

    def fit(self, config: Config, data: TrainingData, trainer: Trainer) -> Fitted:
        net, scanner = self.start(config, data, trainer)
        cases, targets, rows, table = data.cases, data.targets, data.rows, scanner.matcher.table
        assert isinstance(cases, TokenCases)
        assert table is not None
        voter, voting = Voter(table, cases, targets, rows, config.embeddings, trainer.rng), rows
        if self.starts_warm(config, data) and config.projection == "tied" and len(rows) >= 400:
            voting, judged = _set_aside(targets, rows, trainer.rng)
            trainer = replace(trainer, rows=judged)
        voter.learn_from(voting)
        members = data.members | TrainingData(cases, targets, voting).members
        fitted = self.train(config, net, scanner, members, data, trainer)
        if len(voting) < len(rows):
            voter.learn_from(rows)
            size = len(scanner.matcher.vectors[0])
            starts = range(0, len(fitted.segments), size)
            scanner.matcher.place_on(cases, [fitted.segments[n : n + size] for n in starts])
        return fitted


def stride_for(width: int, is_fine: bool) -> int:
    """Summaries change slowly as a window slides, so wide windows may skip positions."""
    stride = max(1, width // (8 if is_fine else 3))
    # A round stride lets texture kernels skip positions too.
    return stride if stride < 8 else stride - stride % 2 ** (stride.bit_length() - 3)


def _tiling_width(width: int, length: int, is_fine: bool) -> int:
    """A nearby width whose grid of windows ends with the case, which saves an extra window."""
    nearby = sorted(
        range(width - width // 10, width + width // 10 + 1), key=lambda w: abs(w - width)
    )
    return next((w for w in nearby if (length - w) % stride_for(w, is_fine) == 0), width)


def _set_aside(
    targets: Targets, rows: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Rows to take the first votes from, and other rows to judge prototypes and the head on.

    On the cases that gave the votes, every window looks decisive. Only other cases show which
    widths can be trusted. A class with too few to spare is judged on all of its rows.
    """
    strata = targets.strata()
    voting, judged = hold_out(rows, strata, 0.25, rng)
    is_rare = np.bincount(strata[judged], minlength=strata.max() + 1) < 3
    return voting, np.union1d(judged, rows[is_rare[strata[rows]]])
