"""Fitting clauses: encode them, choose typical ones, set exact words beside them, and train."""

import os
from dataclasses import replace

import numpy as np
import pandas as pd

from protoseq.scnpro.config import Config
from protoseq.scnpro.data import TrainingData
from protoseq.scnpro.encoders.base import CONVOLUTION_PARAMETERS, Encoder, Fitted, Places
from protoseq.scnpro.encoders.phrases.encoder import DIM, Phrases, choose_phrases
from protoseq.scnpro.encoders.phrases.matcher import PhraseMatcher
from protoseq.scnpro.encoders.phrases.training import (
    Prior,
    Sample,
    Start,
    draw_sample,
    train,
    with_training_defaults,
)
from protoseq.scnpro.encoders.sentences import candidates
from protoseq.scnpro.encoders.sentences.clauses import Clauses, clauses_of
from protoseq.scnpro.encoders.sentences.matcher import SentenceMatcher
from protoseq.scnpro.encoders.sentences.sentence_model import sentence_model
from protoseq.scnpro.encoders.sentences.tuning import SentenceTuning
from protoseq.scnpro.segments import Segment
from protoseq.sequences.tokens.cases import TokenCases
from protoseq.training.batches import balanced_sample
from protoseq.training.trainer import Trainer


class SentenceEncoder(Encoder):
    name, reads, tuning = "sentences", (TokenCases,), SentenceTuning()

    @classmethod
    def suits(cls, cases: object) -> bool:
        """Never unasked, as it needs its sentence model at prediction too."""
        return False

    def ignores(self, config: Config, data: TrainingData) -> tuple[str, ...]:
        return *CONVOLUTION_PARAMETERS, "latent_dim", "embedding_dim"

    def resolve(self, config: Config, data: TrainingData, rng: np.random.Generator) -> Config:
        if not isinstance(config.embeddings, str | os.PathLike):
            raise ValueError(
                "encoder='sentences' needs the name or folder of a Hugging Face sentence model, "
                "such as embeddings='sentence-transformers/all-MiniLM-L6-v2'."
            )
        if len(config.filter_sizes) > 1:
            raise ValueError(
                "With encoder='sentences', filter_sizes is one number: the most tokens in a clause."
            )
        config = config.filled(filter_sizes=(self.tuning.longest_clause,), n_prototypes=1)
        return with_training_defaults(config, data, self.tuning)

    def fit(self, config: Config, data: TrainingData, trainer: Trainer) -> Fitted:
        cases, tuning, rng = data.cases, self.tuning, trainer.rng
        assert isinstance(cases, TokenCases)
        sample, name = draw_sample(data, tuning, rng), os.fspath(config.embeddings)
        (longest,), model = config.filter_sizes, sentence_model(name, trainer.device)
        clauses = clauses_of(cases, sample.rows, longest, tuning.whole_up_to)
        vectors = model.encode(clauses.texts, bool(trainer.verbose))

        chosen, start = _choose_clauses(clauses, vectors, sample, config, data, tuning, rng)
        sources = sample.rows[clauses.owners[chosen]]
        places = np.column_stack([sources, clauses.starts[chosen], clauses.stops[chosen]])
        segments, words = [Segment(*place) for place in places.tolist()], PhraseMatcher.empty(DIM)
        if not config.has_fixed_count and tuning.most_prototypes:
            words, beside, more, _ = _choose_words(config, data, sample, tuning, rng)
            start, segments = _joined(start, beside), segments + more
        matcher = SentenceMatcher(
            model=name,
            fingerprint=model.fingerprint,
            longest=longest,
            whole_up_to=tuning.whole_up_to,
            nearest=tuning.nearest,
            is_clause=np.arange(len(segments)) < len(chosen),
            vectors=vectors[chosen],
            words=words.to_state(),
            unfamiliar_share=tuning.unfamiliar_share,
            device=trainer.device,
        )

        def find(is_kept: np.ndarray, rows: np.ndarray) -> Places:
            """A case is hidden from its own clauses, which would tell its class for free."""
            kept, own = matcher.keeping(is_kept), sources[is_kept[: len(chosen)]]
            return kept.windows(cases, rows, own)

        net, is_kept = train(matcher, start, find, sample, config, tuning, trainer)
        return Fitted(net, [segments[n] for n in np.flatnonzero(is_kept)])


def _choose_clauses(
    clauses: Clauses,
    vectors: np.ndarray,
    sample: Sample,
    config: Config,
    data: TrainingData,
    tuning: SentenceTuning,
    rng: np.random.Generator,
) -> tuple[np.ndarray, Start]:
    """Their positions in ``clauses``, and their start."""
    strata, targets = data.targets.strata()[sample.rows][clauses.owners], sample.targets
    pool, stands_for = balanced_sample(np.arange(len(strata)), strata, tuning.most_candidates, rng)
    owners, radius = clauses.owners[pool], candidates.match_radius(vectors[pool], tuning.near_share)
    truth, weights = (
        data.targets.indicator(sample.rows[owners]),
        targets.weights[owners] * stands_for,
    )
    graph = candidates.neighbour_graph(vectors[pool], owners, tuning.neighbours, radius)
    leanings = candidates.leanings(graph, truth, weights)
    labels, worth = np.where(truth, leanings, -1).argmax(axis=1), leanings.max(axis=1)

    order = candidates.in_order_of_cover(graph, labels, worth * weights)
    is_repeat = pd.Index([clauses.texts[n].casefold() for n in pool[order]]).duplicated()
    best = order[~is_repeat & (worth[order] > 0)][: tuning.most_clauses]
    order, parts = order[np.argsort(is_repeat, kind="stable")], []
    for label in np.flatnonzero(truth.any(axis=0)):
        own = order[truth[order, label]]
        own = own[np.argsort(labels[own] != label, kind="stable")]
        if config.has_fixed_count or not (labels[best] == label).any():
            parts.append((np.resize(own, config.n_prototypes), label))
        else:
            parts.append((best[labels[best] == label], label))
    chosen = np.concatenate([own for own, _ in parts])
    labels = np.repeat([label for _, label in parts], [len(own) for own, _ in parts])

    # The clauses of a long text partly repeat each other, so each should say less.
    per_case = len(clauses.owners) / len(sample.rows)
    centre = np.float32(tuning.clause_weight / per_case**0.5) * leanings[chosen]
    usual = np.average(targets.wanted, axis=0, weights=targets.weights)
    prior = Prior(centre, np.full(len(chosen), tuning.clause_ridge))
    radii, intercept = np.full(len(chosen), radius), targets.objective.link(usual)
    return pool[chosen], Start(labels, radii, centre, intercept, prior)


def _choose_words(
    config: Config,
    data: TrainingData,
    sample: Sample,
    tuning: SentenceTuning,
    rng: np.random.Generator,
) -> Phrases:
    """As the default encoder does, by spelling alone."""
    sizes = tuple(range(1, tuning.widest + 1))
    config = replace(config, filter_sizes=sizes, embeddings=None, embedding_dim=DIM)
    return choose_phrases(config, data, sample, tuning, rng)


def _joined(clauses: Start, words: Start) -> Start:
    labels, radii, weights = map(np.concatenate, zip(clauses[:3], words[:3], strict=True))
    prior = Prior(*map(np.concatenate, zip(clauses.prior, words.prior, strict=True)))
    return Start(labels, radii, weights, words.intercept, prior)
