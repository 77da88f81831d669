"""Fitting clauses: encode them, choose typical ones, set exact words beside them, and train."""

import os
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from protoseq.scnpro.config import Config
from protoseq.scnpro.data import Sample, TrainingData
from protoseq.scnpro.encoders.base import CONVOLUTION_PARAMETERS, Fitted, Kept, Places
from protoseq.scnpro.encoders.phrases.encoder import WORD_DIM, PhraseEncoder, choose_phrases
from protoseq.scnpro.encoders.phrases.matcher import PhraseMatcher
from protoseq.scnpro.encoders.phrases.training import (
    Prior,
    Start,
    draw_sample,
    nothing_kept,
    train,
    with_training_defaults,
)
from protoseq.scnpro.encoders.sentences import candidates
from protoseq.scnpro.encoders.sentences.clauses import Clauses, clauses_of
from protoseq.scnpro.encoders.sentences.matcher import COPY, SentenceMatcher
from protoseq.scnpro.encoders.sentences.sentence_model import sentence_model
from protoseq.scnpro.encoders.sentences.tuning import SentenceTuning
from protoseq.scnpro.segments import Segment
from protoseq.sequences.tokens.cases import TokenCases
from protoseq.training.batches import balanced_sample
from protoseq.training.trainer import Trainer


class SentenceEncoder(PhraseEncoder):
    name, tuning = "sentences", SentenceTuning()

    def ignores(self, config: Config, data: TrainingData) -> tuple[str, ...]:
        return *CONVOLUTION_PARAMETERS, "latent_dim", "embedding_dim"

    def resolve(self, config: Config, data: TrainingData, rng: np.random.Generator) -> Config:
        if self.kept is not None:
            old = self.kept.matcher
            config = replace(
                config, embeddings=config.embeddings or old.model, filter_sizes=(old.longest,)
            )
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
        return with_training_defaults(config, data, self._tuning(data))

    def fit(self, config: Config, data: TrainingData, trainer: Trainer) -> Fitted:
        cases, tuning, rng = data.cases, self._tuning(data), trainer.rng
        assert isinstance(cases, TokenCases)
        sample, name = draw_sample(data, tuning, rng), os.fspath(config.embeddings)
        kept = self.kept or nothing_kept(_empty(config, tuning, trainer.device), data.n_classes)
        old: SentenceMatcher = kept.matcher.changed(model=name, device=trainer.device)
        model = sentence_model(name, trainer.device, old.fingerprint)
        clauses = clauses_of(cases, sample.rows, old.longest, old.whole_up_to)
        vectors = model.encode(clauses.texts, bool(trainer.verbose))
        glue = " " * cases.vocabulary.has_words
        dropped = model.encode([glue.join(map(str, own)) for own in kept.dropped])

        before = _part(kept, old.vectors, old.is_clause)._replace(dropped=tuple(dropped))
        chosen, start = _choose_clauses(clauses, vectors, sample, before, config, data, tuning, rng)
        owners = sample.rows[clauses.owners]
        places = np.column_stack([owners, clauses.starts, clauses.stops])[chosen]
        segments, words = [Segment(*place) for place in places.tolist()], old.phrases
        is_clause = np.ones(len(start.labels), bool)
        if len(words) or (not config.has_fixed_count and tuning.most_prototypes):
            sizes = tuple(range(1, tuning.widest + 1))
            plain = replace(config, filter_sizes=sizes, embeddings=None, embedding_dim=WORD_DIM)
            before = _part(kept, words, ~old.is_clause)
            words, beside, more, _ = choose_phrases(plain, data, sample, before, tuning, rng)
            # The kept prototypes come first, in their old order.
            is_clause = np.concatenate(
                [old.is_clause, is_clause[: len(chosen)], [False] * len(more)]
            ).astype(bool)
            start, segments = _merged(start, beside, is_clause), segments + more
        all_vectors = np.vstack([old.vectors, vectors[chosen]])
        matcher = old.changed(is_clause=is_clause, vectors=all_vectors, words=words.to_state())
        copies, cosines = candidates.nearest(old.vectors, vectors)
        sources = np.append(np.where(cosines > COPY, owners[copies], -1), owners[chosen])

        def find(is_kept: np.ndarray, rows: np.ndarray) -> Places:
            """A case is hidden from its own clauses, which would tell its class for free."""
            return matcher.keeping(is_kept).windows(cases, rows, sources[is_kept[is_clause]])

        net, is_kept = train(matcher, start, find, sample, config, tuning, trainer)
        return Fitted(net, [segments[n] for n in np.flatnonzero(is_kept)])


def _empty(config: Config, tuning: SentenceTuning, device: str) -> SentenceMatcher:
    name = os.fspath(config.embeddings)
    fingerprint = sentence_model(name, device).fingerprint
    return SentenceMatcher(
        model=name,
        fingerprint=fingerprint,
        longest=config.filter_sizes[0],
        whole_up_to=tuning.whole_up_to,
        nearest=tuning.nearest,
        is_clause=np.zeros(0, bool),
        vectors=fingerprint[:0],
        words=PhraseMatcher.empty(WORD_DIM).to_state(),
        unfamiliar_share=tuning.unfamiliar_share,
    )


def _part(kept: Kept, matcher: object, is_own: np.ndarray) -> Kept:
    """Only the clauses of ``kept``, or only its words."""
    labels, radii, weights = (own[is_own] for own in (kept.labels, kept.radii, kept.weights))
    return kept._replace(matcher=matcher, labels=labels, radii=radii, weights=weights)


def _choose_clauses(
    clauses: Clauses,
    vectors: np.ndarray,
    sample: Sample,
    kept: Kept,
    config: Config,
    data: TrainingData,
    tuning: SentenceTuning,
    rng: np.random.Generator,
) -> tuple[np.ndarray, Start]:
    """The positions of new ones in ``clauses``, and the start of all. ``kept`` holds vectors."""
    strata, targets = data.targets.strata()[sample.rows][clauses.owners], sample.targets
    pool, stands_for = balanced_sample(np.arange(len(strata)), strata, tuning.most_candidates, rng)
    owners, vectors = clauses.owners[pool], vectors[pool]
    truth = data.targets.indicator(sample.rows[owners])
    weights = targets.weights[owners] * stands_for
    radius = candidates.match_radius(vectors, tuning.near_share)
    graph = candidates.neighbour_graph(vectors, owners, tuning.neighbours, radius)
    leanings = truth * candidates.leanings(
        graph, targets.wanted[owners], weights, targets.objective
    )
    labels, worth = np.where(truth, leanings, -1).argmax(axis=1), leanings.max(axis=1)

    order = candidates.in_order_of_cover(graph, labels, worth * weights)
    order = order[
        candidates.nearest(vectors[order], np.asarray(kept.dropped))[1] < tuning.same_cosine
    ]
    is_repeat = pd.Index([clauses.texts[n].casefold() for n in pool[order]]).duplicated()
    best = order[~is_repeat & (worth[order] > 0)][: tuning.most_clauses]
    if len(kept.labels):
        closest, cosines = candidates.nearest(vectors[best], kept.matcher)
        is_near = 1 - (1 - cosines) / radius > tuning.explained_strength
        best = best[~(is_near & truth[best, kept.labels[closest]])]
    order, parts = order[np.argsort(is_repeat, kind="stable")], [(order[:0], 0)]
    for label in np.flatnonzero(truth[order].any(axis=0)).tolist():
        if not config.has_fixed_count and (labels[best] == label).any():
            parts.append((best[labels[best] == label], label))
        elif label not in kept.labels:
            own = order[truth[order, label]]
            own = own[np.argsort(labels[own] != label, kind="stable")]
            parts.append((np.resize(own, config.n_prototypes), label))
    chosen = np.concatenate([own for own, _ in parts])
    labels = np.repeat([label for _, label in parts], [len(own) for own, _ in parts])

    # The clauses of a long text partly repeat each other, so each should say less.
    per_case = len(clauses.owners) / len(sample.rows)
    centre = np.vstack([kept.weights, tuning.clause_weight / per_case**0.5 * leanings[chosen]])
    intercept = targets.objective.link(targets.mean())
    prior = Prior(centre, np.full(len(centre), tuning.clause_ridge))
    return pool[chosen], Start.after(kept, labels, radius, centre, intercept, prior)


def _merged(clauses: Start, words: Start, is_clause: np.ndarray) -> Start:
    """Both as one start, in the order in which ``is_clause`` has them."""
    order = np.argsort(np.argsort(~is_clause, kind="stable"))

    def merge(name: str, first: Any = clauses, second: Any = words) -> np.ndarray:
        return np.concatenate([getattr(first, name), getattr(second, name)])[order]

    prior = Prior(*(merge(name, clauses.prior, words.prior) for name in Prior._fields))
    columns = {name: merge(name) for name in ("labels", "radii", "weights", "is_pinned")}
    return Start(intercept=words.intercept, prior=prior, **columns)
