"""Fitting words: screen all runs, keep the most telling, find their substitutes, and train."""

from typing import Any, NamedTuple

import numpy as np

from protoseq.automata.walking import Strings
from protoseq.features.pretrained import pretrained_vectors
from protoseq.limits import MAX_NETWORK_WEIGHTS, check_limit
from protoseq.objectives import Number
from protoseq.scnpro.config import Config
from protoseq.scnpro.data import Sample, TrainingData
from protoseq.scnpro.encoders.base import CONVOLUTION_PARAMETERS, Encoder, Fitted, Kept, Places
from protoseq.scnpro.encoders.phrases.candidates import propose, usable_widths
from protoseq.scnpro.encoders.phrases.matcher import PhraseMatcher
from protoseq.scnpro.encoders.phrases.screening import (
    choose,
    noise_factor,
    ridges,
    screen,
    share_out,
)
from protoseq.scnpro.encoders.phrases.substitutes import Lexicon
from protoseq.scnpro.encoders.phrases.training import (
    Prior,
    Start,
    draw_sample,
    nothing_kept,
    train,
    with_training_defaults,
)
from protoseq.scnpro.encoders.phrases.tuning import PhraseTuning
from protoseq.scnpro.segments import Segment
from protoseq.sequences.alerts import warn
from protoseq.sequences.tokens.cases import TokenCases
from protoseq.training.trainer import Trainer

# The length of a word's vector under "auto": without pretrained ones, and at most with them.
WORD_DIM, _MAX_PRETRAINED_DIM = 48, 384


class Phrases(NamedTuple):
    """Chosen words and phrases, ready to be trained."""

    matcher: PhraseMatcher
    start: Start
    segments: list[Segment]  # of the new ones
    new_tokens: tuple[Any, ...]  # pretrained words that training never saw, among the substitutes


class PhraseEncoder(Encoder):
    name, reads, tuning = "phrases", (TokenCases,), PhraseTuning()
    continues = True

    def _tuning(self, data: TrainingData) -> Any:
        return self.tuning.suited(data.targets.objective, is_warm=self.kept is not None)

    def ignores(self, config: Config, data: TrainingData) -> tuple[str, ...]:
        return *CONVOLUTION_PARAMETERS, "latent_dim"

    def resolve(self, config: Config, data: TrainingData, rng: np.random.Generator) -> Config:
        assert isinstance(data.cases, TokenCases)
        vocabulary, dim = data.cases.vocabulary, WORD_DIM
        if config.embeddings is not None:
            dim = pretrained_vectors(config.embeddings, vocabulary)[1].shape[1]
        config = config.filled(
            filter_sizes=tuple(range(1, min(self.tuning.widest, int(data.lengths.max())) + 1)),
            n_prototypes=1,
            embedding_dim=min(dim, _MAX_PRETRAINED_DIM),
        )
        size, remedy = (
            len(vocabulary) * config.embedding_dim,
            "Lower max_vocabulary or embedding_dim.",
        )
        check_limit("The size of the embedding table", size, MAX_NETWORK_WEIGHTS, remedy)
        return with_training_defaults(config, data, self._tuning(data))

    def fit(self, config: Config, data: TrainingData, trainer: Trainer) -> Fitted:
        tuning, rng = self._tuning(data), trainer.rng
        sample = draw_sample(data, tuning, rng)
        matcher, start, segments, new_tokens = choose_phrases(
            config, data, sample, self.kept, tuning, rng
        )

        def find(is_kept: np.ndarray, rows: np.ndarray) -> Places:
            return matcher.keeping(is_kept).windows(data.cases, rows)

        net, is_kept = train(matcher, start, find, sample, config, tuning, trainer)
        return Fitted(net, [segments[n] for n in np.flatnonzero(is_kept)], new_tokens)


def choose_phrases(
    config: Config,
    data: TrainingData,
    sample: Sample,
    kept: Kept | None,
    tuning: PhraseTuning,
    rng: np.random.Generator,
) -> Phrases:
    cases, (rows, targets) = data.cases, sample
    assert isinstance(cases, TokenCases)
    strings, truth = Strings.of(cases).take(rows), data.targets.indicator(rows)
    widths = usable_widths(strings, truth, config.filter_sizes)
    _check_classes(widths, data)
    # Where there are no single words to fall back on, a long phrase must survive a wrong word.
    empty = PhraseMatcher.empty(config.embedding_dim, is_lenient=1 not in config.filter_sizes)
    kept = kept or nothing_kept(empty, data.n_classes)
    old: PhraseMatcher = kept.matcher
    known = Strings.joined(old.phrases[old.phrases > 0], old.widths)
    dropped = Strings.joined(*cases.vocabulary.number_all([(), *kept.dropped]))
    tokens, least = cases.vocabulary.tokens, config.n_prototypes
    runs = propose(strings, truth, widths, tokens, least, tuning.least_lift, known, dropped)
    lexicon = Lexicon.of(config, cases.vocabulary, strings, targets, tuning)

    singles = np.flatnonzero(runs.widths == 1)
    words, centre = runs.numbers(singles)[:, 0], np.zeros((len(runs), data.n_classes), np.float32)
    centre[singles] = lexicon.expected_weights()[words]
    members = truth * targets.weights[:, None]
    stiffness = ridges(runs, members, tuning)
    if isinstance(targets.objective, Number):
        stiffness *= noise_factor(runs, members, targets, tuning, rng)
    prior = Prior(centre, stiffness)
    own, first, penalty = runs.find(known), centre.copy(), tuning.penalty * config.sparsity
    first[own[own >= 0]] = kept.weights[own >= 0]
    weights, intercept = screen(runs.present, prior, first, targets, penalty, tuning, rng)
    held, left = share_out(weights, own, kept)
    count = config.n_prototypes if config.has_fixed_count else None
    chosen, labels = choose(runs, weights, left, truth, widths, kept, count, tuning)

    phrases = _stacked(old.phrases, runs.numbers(chosen))
    substitutes, likeness, new_tokens = lexicon.substitutes(phrases, words, weights[singles], kept)
    vectors = lexicon.vectors(np.setdiff1d(phrases, 0), strings, config.embedding_dim, rng)
    first = np.vstack([held, left[chosen] / np.bincount(chosen)[chosen, None]])
    # The last row serves any kept prototype that is no candidate.
    prior = Prior(np.pad(centre, ((0, 1), (0, 0))), np.append(prior.ridges, tuning.ridge))
    return Phrases(
        old.changed(phrases=phrases, substitutes=substitutes, likeness=likeness, vectors=vectors),
        Start.after(kept, labels, 1.0, first, intercept, prior.take(np.append(own, chosen))),
        runs.segments(chosen, truth.T[labels], cases, rows),
        new_tokens,
    )


def _stacked(*tables: np.ndarray) -> np.ndarray:
    widest = max(own.shape[1] for own in tables)
    return np.vstack([np.pad(own, ((0, 0), (0, widest - own.shape[1]))) for own in tables])


def _check_classes(widths: np.ndarray, data: TrainingData) -> None:
    if not widths.any():
        raise ValueError("No labelled case has a token of the vocabulary. Raise max_vocabulary.")
    for label in np.setdiff1d(list(data.members), np.flatnonzero(widths.any(axis=0))):
        name = data.targets.classes[label]
        warn(f"Class {name} has only rare tokens, and so no prototype. Raise max_vocabulary.")
