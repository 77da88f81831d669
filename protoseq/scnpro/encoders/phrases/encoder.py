"""Fitting words: teach with a linear model, choose typical phrases, and train their substitutes."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from protoseq.automata.walking import Strings
from protoseq.features.negation import Negation
from protoseq.features.ngrams import count_matrix
from protoseq.features.pretrained import pretrained_vectors
from protoseq.features.token_teacher import TokenTeacher, varied
from protoseq.features.word_vectors import word_space
from protoseq.limits import MAX_NETWORK_WEIGHTS, check_limit
from protoseq.scnpro.config import Config
from protoseq.scnpro.data import TrainingData
from protoseq.scnpro.distillation import Student, TransferSet
from protoseq.scnpro.encoders.base import CONVOLUTION_PARAMETERS, Encoder, Fitted
from protoseq.scnpro.encoders.module import StringFeed
from protoseq.scnpro.encoders.phrases.candidates import Phrases, candidate_phrases
from protoseq.scnpro.encoders.phrases.matcher import PhraseMatcher, keeping_substitutes
from protoseq.scnpro.encoders.phrases.substitutes import starting_substitutes
from protoseq.scnpro.encoders.strings import joined, strings_of
from protoseq.scnpro.heads.radius import RadiusHead
from protoseq.scnpro.selection import SoftTargets, select
from protoseq.scnpro.tuning import StudentTuning
from protoseq.sequences.tokens.cases import TokenCases
from protoseq.state import State
from protoseq.training.batches import balanced_sample
from protoseq.training.trainer import Trainer

_WIDEST = 3
_MAX_PER_CLASS, _MAX_IN_ALL, _LEAST_PER_CLASS = 250, 1_500, 3
_DIM, _MAX_PRETRAINED_DIM = 48, 192
_TOKENS_FOR_TEACHER = 5_000_000
_EXAMPLES_PER_CASE, _LEAST_EXAMPLES, _MAX_EXAMPLES = 12, 500, 32_000
_MAX_EXAMPLE_TOKENS = 2_000_000
_RIDGE, _EVIDENCE_COST, _LEAST_GAIN = 0.2, 0.004, 0.1
# On the gain of a phrase that begins with a negator. With substitutes it covers many rare ones.
_NEGATION_CREDIT = 6.0
# Under this, one wrong word in three is no match.
_STRICT_RADIUS = 0.66
# A substitute whose likeness has fallen under this is not worth keeping.
_FAINT = 0.08


class PhraseEncoder(Encoder):
    name, tuning, reads = (
        "phrases",
        StudentTuning(penalty=0.002, leak=0.4, share_rate=2.0),
        (TokenCases,),
    )

    def ignores(self, config: Config, data: TrainingData) -> tuple[str, ...]:
        return *CONVOLUTION_PARAMETERS, "latent_dim"

    def resolve(self, config: Config, data: TrainingData, rng: np.random.Generator) -> Config:
        assert isinstance(data.cases, TokenCases)
        vocabulary, dim = data.cases.vocabulary, _DIM
        if config.embeddings is not None:
            dim = min(
                pretrained_vectors(config.embeddings, vocabulary)[1].shape[1], _MAX_PRETRAINED_DIM
            )
        config = config.filled(
            filter_sizes=tuple(range(1, min(_WIDEST, int(data.lengths.max())) + 1)),
            n_prototypes=min(_MAX_PER_CLASS, max(_MAX_IN_ALL // data.n_classes, _LEAST_PER_CLASS)),
            embedding_dim=dim,
            batch_size=128,
            max_epochs=3,
            learning_rate=0.02,
        )
        size, remedy = (
            len(vocabulary) * config.embedding_dim,
            "Lower max_vocabulary or embedding_dim.",
        )
        check_limit("The size of the embedding table", size, MAX_NETWORK_WEIGHTS, remedy)
        return config

    def fit(self, config: Config, data: TrainingData, trainer: Trainer) -> Fitted:
        cases, rng = data.cases, trainer.rng
        assert isinstance(cases, TokenCases)
        size = max(int(_TOKENS_FOR_TEACHER / max(data.lengths.mean(), 1)), 10 * data.n_classes)
        rows, stands_for = balanced_sample(data.rows, data.targets.strata(), size, rng)
        real, labelled = (
            strings_of(cases).take(rows),
            SoftTargets.of(data.targets, rows, stands_for),
        )
        space = word_space(real, cases.vocabulary, config.embedding_dim, config.embeddings, rng)

        negation = Negation.fit(real, cases.vocabulary.tokens, labelled.wanted, labelled.weights)
        sources, examples = _examples(real, data.targets.strata()[rows], negation, rng)
        meanings = None if config.embeddings is None else space.vectors
        teacher = TokenTeacher(
            real,
            negation,
            len(cases.vocabulary),
            labelled.wanted,
            labelled.weights,
            labelled.objective.has_intercept,
            meanings,
        )
        targets = replace(
            labelled.take(sources),
            wanted=teacher.proba(examples),
            ridge=_RIDGE,
            evidence_cost=_EVIDENCE_COST * config.sparsity,
        )

        phrases, head = _choose(
            candidate_phrases(config, data, rows, negation.negators, rng),
            examples,
            targets,
            negation,
            config,
        )
        words = np.setdiff1d(phrases.numbers, 0)
        unseen: list[Any] = []
        if space.is_pretrained:
            space, unseen = space.with_words_like(words, cases.vocabulary, config.embeddings)
            teacher.vectors = space.vectors
        state = starting_substitutes(phrases, space, teacher, real) | {
            "kind": PhraseMatcher.kind,
            "phrases": phrases.numbers,
            "vectors": space.vectors[words],
            "head": head,
        }
        transfer_set = TransferSet(np.append(rows[sources], trainer.validation_rows), targets)
        student = Student(state, self.tuning, config, transfer_set, trainer)
        feed = StringFeed(joined([examples, strings_of(cases).take(trainer.validation_rows)]))
        student.train(feed)

        is_kept = student.living()
        state = student.keeping(is_kept)
        state = keeping_substitutes(state, state["likeness"] >= _FAINT)
        state, new_words = _with_used_words(state, len(cases.vocabulary), unseen)
        student.net.restart_from(state)
        student.tune(feed)
        return Fitted(student.net, phrases.take(np.flatnonzero(is_kept)).segments(cases), new_words)


def _with_used_words(
    state: State, n_known: int, new_words: list[Any]
) -> tuple[State, tuple[Any, ...]]:
    """Of the words that training never saw, keep and number only those that are substitutes."""
    substitutes = state["substitutes"].copy()
    is_new = substitutes[:, 0] >= n_known
    used, ranks = np.unique(substitutes[is_new, 0], return_inverse=True)
    substitutes[is_new, 0] = n_known + ranks
    return state | {"substitutes": substitutes}, tuple(new_words[n - n_known] for n in used)


def _examples(
    real: Strings, strata: np.ndarray, negation: Negation, rng: np.random.Generator
) -> tuple[np.ndarray, Strings]:
    """Real cases, then at least as many varied ones, and the real case behind each."""
    most = min(
        _MAX_EXAMPLES, max(int(_MAX_EXAMPLE_TOKENS / max(real.lengths.mean(), 1)), _LEAST_EXAMPLES)
    )
    count = int(np.clip(_EXAMPLES_PER_CASE * len(strata), _LEAST_EXAMPLES, most))
    sources, n_real = np.resize(rng.permutation(len(strata)), count), min(len(strata), count // 2)
    return sources, joined(
        [real.take(sources[:n_real]), varied(real, sources[n_real:], negation.negators, rng)]
    )


def _choose(
    phrases: Phrases, examples: Strings, targets: SoftTargets, negation: Negation, config: Config
) -> tuple[Phrases, State]:
    """The phrases whose exact occurrences best follow the teacher, and a head for them."""
    columns, keys = pd.factorize(phrases.keys)
    widths = tuple(np.unique(phrases.widths).tolist())
    present = count_matrix(examples, widths, pd.Index(keys)).sign().tocsc()[:, columns]
    quota = config.quota(phrases.branches, _LEAST_GAIN)
    credit = np.where(np.isin(phrases.numbers[:, 0], negation.negators), _NEGATION_CREDIT, 1)
    chosen = select(present, phrases.labels, np.arange(len(columns)), targets, quota, credit)
    phrases = phrases.take(chosen)
    # Where there are no single words to fall back on, a long phrase must survive a wrong word.
    radii = np.where((phrases.widths > 2) & (1 in config.filter_sizes), _STRICT_RADIUS, 1.0)
    head = RadiusHead.starting(present[:, chosen], phrases.labels, radii, radii, targets)
    return phrases, head.to_state()
