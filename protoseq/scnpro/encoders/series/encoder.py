"""Fitting series, in one way at every size: screen, propose, choose and train."""

from dataclasses import replace

import numpy as np

from protoseq.scnpro.config import Config
from protoseq.scnpro.data import TrainingData
from protoseq.scnpro.distillation import TransferSet
from protoseq.scnpro.encoders.base import CONVOLUTION_PARAMETERS, Encoder, Fitted
from protoseq.scnpro.encoders.series.augmentation import soft_labels, with_copies
from protoseq.scnpro.encoders.series.candidates import match, propose
from protoseq.scnpro.encoders.series.choosing import are_significant, choose, discount_own_cases
from protoseq.scnpro.encoders.series.feeds import SeriesFeed
from protoseq.scnpro.encoders.series.sampling import within_classes
from protoseq.scnpro.encoders.series.screening import View, ladder, screen
from protoseq.scnpro.encoders.series.training import train
from protoseq.scnpro.encoders.series.tuning import SeriesTuning
from protoseq.sequences.series.cases import SeriesCases
from protoseq.training.batches import balanced_sample
from protoseq.training.trainer import Trainer


class SeriesEncoder(Encoder):
    name, reads, tuning = "series", (SeriesCases,), SeriesTuning()
    views: list[View]
    finds_widths: bool

    def ignores(self, config: Config, data: TrainingData) -> tuple[str, ...]:
        return *CONVOLUTION_PARAMETERS, "embedding_dim"

    def resolve(self, config: Config, data: TrainingData, rng: np.random.Generator) -> Config:
        tuning, widths = self.tuning.for_cases(len(data.rows)), config.filter_sizes
        self.views, self.finds_widths = [], not widths and not config.has_fixed_count
        if not widths:
            options = ladder(data.lengths, tuning)
            self.views = screen(data, options, tuning.broad_filters, tuning, rng)
            widths = tuple(sorted({view.width for view in self.views}))
        return config.filled(
            filter_sizes=widths,
            n_prototypes=max(round(2.8 * tuning.n_prototypes / (1 + 1.8 * config.sparsity)), 2),
            latent_dim=tuning.latent_dim,
            batch_size=round(tuning.batch_size),
            max_epochs=max(round(tuning.epochs * (tuning.warm_share if self.kept else 1)), 2),
            learning_rate=tuning.learning_rate,
        )

    def fit(self, config: Config, data: TrainingData, trainer: Trainer) -> Fitted:
        tuning, rng, views = self.tuning.for_cases(len(data.rows)), trainer.rng, self.views
        if not self.finds_widths:
            # Each filter size gets all channels too, so that every class has windows of that size.
            views = screen(data, config.filter_sizes, len(config.filter_sizes), tuning, rng)
        candidates = propose(views, config, data, tuning, rng)

        examples = with_copies(data, trainer.validation_rows, config.max_epochs, tuning, rng)
        filters = [branch.filter for branch in candidates.matcher.parts]
        feed = SeriesFeed(filters, examples.cases, examples.rows).keeping(np.arange(len(filters)))
        sources = data.rows[examples.origins]
        strata = data.targets.strata()[sources]
        sample, _ = balanced_sample(np.arange(len(sources)), strata, tuning.choosing_cases, rng)
        matches = match(candidates, feed, sample)
        indicator, is_real = data.targets.indicator(sources[sample]), sample < len(data.rows)
        if tuning.discounts_own_case:
            discount_own_cases(candidates, matches, sources[sample], indicator)
        weights = within_classes(data)[sources[sample]]
        real = matches.distances[is_real], indicator[is_real], weights[is_real]
        is_significant = are_significant(candidates, *real, tuning)
        useful = np.unique(candidates.matcher.branches()[is_significant.any(axis=0)])
        features = [matches.summaries[n] for n in useful], matches.distances[:, is_significant]
        targets = soft_labels(examples, *features, data, tuning, rng)
        cost = tuning.evidence_cost * config.sparsity
        targets = replace(targets, ridge=tuning.ridge, evidence_cost=cost)

        state, chosen = choose(
            candidates, matches, is_significant, targets.take(sample), config, tuning
        )
        del matches
        feed = feed.keeping(np.unique(candidates.matcher.branches()[chosen]))
        transfer_set = TransferSet(np.append(sources, trainer.validation_rows), targets)
        net, is_kept = train(state, feed, transfer_set, config, tuning, trainer)

        widths = tuple(np.unique(candidates.matcher.widths[chosen[is_kept]]).tolist())
        segments = [candidates.segments[number] for number in chosen[is_kept]]
        return Fitted(net, segments, filter_sizes=widths if self.finds_widths else None)
