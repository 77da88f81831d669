"""Fitting words: teach with a linear model, choose typical phrases, and train the word space."""

from dataclasses import replace

import numpy as np
import pandas as pd

from protoseq.automata.walking import Strings
from protoseq.features.ngrams import count_matrix
from protoseq.features.pretrained import pretrained_vectors
from protoseq.features.token_teacher import TokenTeacher, varied
from protoseq.features.word_vectors import word_space
from protoseq.limits import MAX_NETWORK_WEIGHTS, check_limit
from protoseq.scnpro.config import Config
from protoseq.scnpro.data import TrainingData
from protoseq.scnpro.distillation import Course, Student
from protoseq.scnpro.encoders.alignment import StringFeed, joined, strings_of
from protoseq.scnpro.encoders.base import Encoder, Fitted
from protoseq.scnpro.encoders.phrases.candidates import Phrases, candidate_phrases
from protoseq.scnpro.encoders.phrases.lexicon import final_lexicon
from protoseq.scnpro.encoders.phrases.matcher import PhraseMatcher
from protoseq.scnpro.head import RadiusHead, Training
from protoseq.scnpro.selection import Lesson, select
from protoseq.sequences.tokens import TokenCases
from protoseq.training.batches import balanced_sample
from protoseq.training.modules import State
from protoseq.training.trainer import Trainer

_WIDEST = 3
_MAX_PER_CLASS, _MAX_IN_ALL, _LEAST_PER_CLASS = 250, 1_500, 3
_DIM, _MAX_PRETRAINED_DIM = 80, 96
_TOKENS_FOR_TEACHER = 5_000_000
_EXAMPLES_PER_CASE, _LEAST_EXAMPLES, _MAX_EXAMPLES = 12, 500, 32_000
_MAX_EXAMPLE_TOKENS = 2_000_000
_RIDGE, _EVIDENCE_COST, _LEAST_GAIN = 0.2, 0.002, 0.1
# One less the cosine of two words: where matching starts, and the furthest that it may reach.
_RADIUS, _MAX_RADIUS = 0.5, 0.7
# Of the word vectors, for two classes. With more, a word leans no one way and should move less.
_VECTOR_RATE = 7.0
# In radians, for the two stages. So labels alone cannot make two unrelated words one.
_TURNS = (0.8, 0.08)
_TRAINING = Training(penalty=0.0004, leak=0.4, share_rate=2.0)


class PhraseEncoder(Encoder):
    name, matcher, reads = "phrases", PhraseMatcher, (TokenCases,)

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
        return config.filled(latent_dim=config.embedding_dim)

    def fit(self, config: Config, data: TrainingData, trainer: Trainer) -> Fitted:
        cases, rng = data.cases, trainer.rng
        assert isinstance(cases, TokenCases)
        size = max(int(_TOKENS_FOR_TEACHER / max(data.lengths.mean(), 1)), 10 * data.n_classes)
        rows, stands_for = balanced_sample(data.rows, data.targets.strata(), size, rng)
        real, labelled = (
            strings_of(cases).take(rows),
            Lesson.of_labels(data.targets, rows, stands_for),
        )
        space = word_space(real, cases.vocabulary, config.embedding_dim, config.embeddings, rng)

        sources, examples = _examples(real, data.targets.strata()[rows], rng)
        meanings = None if config.embeddings is None else space.vectors
        teacher = TokenTeacher(
            real, labelled.proba, labelled.weights, labelled.is_multilabel, meanings
        )
        lesson = replace(
            labelled.take(sources),
            proba=teacher.proba(examples),
            ridge=_RIDGE,
            evidence_cost=_EVIDENCE_COST * config.sparsity,
        )

        phrases, head = _choose(
            candidate_phrases(config, data, rows, rng), examples, lesson, config
        )
        state = {
            "kind": PhraseMatcher.kind,
            "vectors": space.vectors,
            "word_rows": np.arange(len(space.vectors)),
            "phrases": phrases.numbers,
            "max_turn": _TURNS[0],
            "rate": _VECTOR_RATE * (2 / max(data.n_classes, 2)) ** 0.35,
            "head": head,
        }
        course = Course(np.append(rows[sources], trainer.validation_rows), lesson)
        student = Student(PhraseMatcher, state, _TRAINING, config, course, trainer)
        feed = StringFeed(joined([examples, strings_of(cases).take(trainer.validation_rows)]))
        student.train(feed)

        is_kept = student.living()
        state, new_words = final_lexicon(
            student.network.keeping(is_kept), space, cases.vocabulary, config.embeddings
        )
        student.net.restart_from(state | {"max_turn": _TURNS[1]})
        student.tune(feed)
        return Fitted(student.net, phrases.take(np.flatnonzero(is_kept)).segments(cases), new_words)


def _examples(
    real: Strings, strata: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, Strings]:
    """Real cases, then at least as many varied ones, and the real case behind each."""
    most = min(
        _MAX_EXAMPLES, max(int(_MAX_EXAMPLE_TOKENS / max(real.lengths.mean(), 1)), _LEAST_EXAMPLES)
    )
    count = int(np.clip(_EXAMPLES_PER_CASE * len(strata), _LEAST_EXAMPLES, most))
    sources, n_real = np.resize(rng.permutation(len(strata)), count), min(len(strata), count // 2)
    return sources, joined([real.take(sources[:n_real]), varied(real, sources[n_real:], rng)])


def _choose(
    phrases: Phrases, examples: Strings, lesson: Lesson, config: Config
) -> tuple[Phrases, State]:
    """The phrases whose exact occurrences best follow the teacher, and a head for them."""
    columns, keys = pd.factorize(phrases.keys)
    widths = tuple(np.unique(phrases.widths).tolist())
    present = count_matrix(examples, widths, pd.Index(keys)).sign().tocsc()[:, columns]
    quota = config.quota(phrases.branches, _LEAST_GAIN)
    chosen = select(present, phrases.labels, np.arange(len(columns)), lesson, quota)
    phrases, radii = phrases.take(chosen), np.full((len(chosen), 2), (_RADIUS, _MAX_RADIUS))
    return phrases, RadiusHead.starting_state(
        present[:, chosen], phrases.labels, radii[:, 0], radii[:, 1], lesson
    )
