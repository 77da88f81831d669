"""Fitting small alphabets: find motifs, stand each on a real segment, choose, and train."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.preprocessing import normalize

from protoseq.automata.walking import Strings
from protoseq.features.pretrained import pretrained_vectors
from protoseq.limits import check_limit
from protoseq.scnpro.config import Config
from protoseq.scnpro.data import TrainingData
from protoseq.scnpro.distillation import Student, TransferSet
from protoseq.scnpro.encoders.base import ANYWHERE, CONVOLUTION_PARAMETERS, Encoder, Fitted
from protoseq.scnpro.encoders.module import StringFeed
from protoseq.scnpro.encoders.residues.alphabet import (
    NEUTRAL,
    Alphabet,
    find_alphabet,
    with_embeddings,
)
from protoseq.scnpro.encoders.residues.matcher import ResidueMatcher
from protoseq.scnpro.encoders.residues.profiles import best_windows
from protoseq.scnpro.encoders.residues.search import (
    Words,
    narrowed,
    positional_profiles,
    refined_profiles,
)
from protoseq.scnpro.encoders.strings import strings_of
from protoseq.scnpro.heads.radius import RadiusHead
from protoseq.scnpro.segments import Segment
from protoseq.scnpro.selection import SoftTargets, best_radii, hinge, select
from protoseq.scnpro.tuning import StudentTuning
from protoseq.sequences.reader import Cases
from protoseq.sequences.tokens.cases import TokenCases
from protoseq.state import State
from protoseq.training.batches import balanced_sample, hold_out
from protoseq.training.trainer import Trainer

_SMALL_ALPHABET, _MAX_LETTERS = 64, 2_000
_BASE_WIDTHS, _PROTEIN_WIDTHS, _OTHER_WIDTHS = (8, 12, 16), (6, 12, 24), (2, 4, 8)
_MAX_PER_CLASS, _MAX_IN_ALL, _LEAST_PER_CLASS = 20, 1_000, 6
_STEPS = 600
_TOKENS_TO_SEARCH, _TOKENS_TO_REFINE = 700_000, 150_000
_CASES_TO_SPLIT = 200
_CANDIDATES = 360
_OFFERS = 50
# Radii take in these shares of the other class's cases, and fewer where there are many others.
_FALSE_MATCHES = (0.03, 0.1, 0.25)
# An anchored profile has one window a case to try, not hundreds, so its matches are closer.
_ANCHORED_LATITUDE = 3.0
_LEAST_RADIUS = 0.5
_VARIANT_CORRELATION = 0.5
# An anchored motif is credited with this much of its gain, and with less if lengths differ. A wide
# one's gain is divided by this power of its width.
_ANCHOR_CREDIT, _WIDTH_COST = 0.4, 0.3
_RIDGE, _EVIDENCE_COST, _LEAST_GAIN = 0.5, 0.003, 4.0
# With fewer cases in a class for each letter, profiles move less and proteins are mutated more.
_CASES_PER_LETTER, _MUTATION_RATE = 500, 0.2


class ResidueEncoder(Encoder):
    name, reads, has_strands = "residues", (TokenCases,), True
    tuning = StudentTuning(penalty=0.007, leak=0.05, radius_rate=0.3)
    alphabet: Alphabet

    @classmethod
    def suits(cls, cases: Cases) -> bool:
        """Few tokens, each a single character. Events and words do better as phrases."""
        if not isinstance(cases, TokenCases) or len(cases.vocabulary) > _SMALL_ALPHABET:
            return False
        is_spelled = all(
            isinstance(token, str) and len(token) == 1 for token in cases.vocabulary.tokens
        )
        return not cases.vocabulary.has_words or (is_spelled and cases.vocabulary.splitter is None)

    def ignores(self, config: Config, data: TrainingData) -> tuple[str, ...]:
        return *CONVOLUTION_PARAMETERS, "latent_dim", "embedding_dim"

    def resolve(self, config: Config, data: TrainingData, rng: np.random.Generator) -> Config:
        self.alphabet = alphabet = _alphabet(config, data)
        if config.reverse_complement and not alphabet.has_strands:
            raise ValueError(
                "reverse_complement=True needs DNA or RNA, but X has other letters too: "
                f"{list(alphabet.letters[:25])}. Use False or 'auto'."
            )
        if config.reverse_complement is None and alphabet.has_strands:
            rows = _sample(data, _TOKENS_TO_SEARCH, rng)[0]
            strings = _coded(data, alphabet).take(rows)
            words = Words.count(strings, data.targets.indicator(rows), len(alphabet.letters))
            config = replace(config, reverse_complement=words.are_alike_on_both_strands(strings))
        widths = (
            _BASE_WIDTHS
            if alphabet.has_strands
            else _PROTEIN_WIDTHS
            if alphabet.is_protein
            else _OTHER_WIDTHS
        )
        config = config.filled(
            filter_sizes=tuple(sorted({min(width, int(data.lengths.max())) for width in widths})),
            n_prototypes=min(_MAX_PER_CLASS, max(_MAX_IN_ALL // data.n_classes, _LEAST_PER_CLASS)),
            latent_dim=len(alphabet.letters),
            embedding_dim=len(alphabet.letters),
            batch_size=int(np.clip(len(data.rows) // 8, 32, 128)),
            learning_rate=0.02,
        )
        steps_per_epoch = -(-len(data.rows) // config.batch_size)
        return config.filled(max_epochs=int(np.clip(_STEPS // steps_per_epoch, 2, 8)))

    def fit(self, config: Config, data: TrainingData, trainer: Trainer) -> Fitted:
        rng, alphabet = trainer.rng, self.alphabet
        searched, judged = _split(data, rng)
        state, labels, branches = _candidates(config, searched, alphabet, rng)
        scarcity = 1 - min(
            1, len(data.rows) / len(data.members) / (_CASES_PER_LETTER * len(alphabet.letters))
        )
        state, _, _ = _on_real_segments(state | {"rate": 1 - scarcity}, labels, searched, rng)

        rows, stands_for = _sample(judged, _TOKENS_TO_SEARCH, rng)
        penalties: dict[str, Any] = {
            "ridge": _RIDGE,
            "evidence_cost": _EVIDENCE_COST * config.sparsity,
        }
        targets = replace(SoftTargets.of(data.targets, rows, stands_for), **penalties)
        state = _choose(state, labels, branches, replace(data, rows=rows), targets, config)

        targets = replace(SoftTargets.of(data.targets, data.rows), **penalties)
        transfer_set = TransferSet(np.append(data.rows, trainer.validation_rows), targets)
        # Among many classes few motifs match in any case, and need less of a penalty.
        training = replace(
            self.tuning, penalty=self.tuning.penalty / max(data.n_classes - 1, 1) ** 0.13
        )
        student = Student(state, training, config, transfer_set, trainer)
        feed = _MutatingFeed(
            strings_of(data.cases).take(transfer_set.sources),
            _MUTATION_RATE * scarcity * alphabet.is_protein,
            rng,
        )
        student.train(feed)

        # Training has moved the profiles, so other segments may now suit them best.
        state = student.keeping(student.living())
        state, segments, gains = _on_real_segments(state, state["head"]["labels"], data, rng)
        student.net.restart_from(state | {"head": _widened(state["head"], gains)})
        student.tune(feed)
        return Fitted(student.net, segments)


@dataclass
class _MutatingFeed(StringFeed):
    """In training, a random share of each case's letters is replaced, as in a distant relative."""

    mean_rate: float
    rng: np.random.Generator

    def inputs(self, rows: np.ndarray, training: bool = False) -> Strings:
        strings = self.strings.take(rows)
        if training and self.mean_rate:
            rates = np.repeat(self.rng.uniform(0, 2 * self.mean_rate, len(rows)), strings.lengths)
            is_mutated = self.rng.random(len(rates)) < rates
            strings.symbols[is_mutated] = self.rng.choice(self.strings.symbols, is_mutated.sum())
        return strings


def _split(data: TrainingData, rng: np.random.Generator) -> tuple[TrainingData, TrainingData]:
    """Cases to find motifs in, and others to judge them on: any profile fits its own cases.

    A class that is too small to share out serves for both.
    """
    strata = data.targets.strata()
    parts = hold_out(data.rows, strata, 0.6, rng)
    shared = data.rows[np.bincount(strata[data.rows])[strata[data.rows]] < _CASES_TO_SPLIT]
    searched, judged = (replace(data, rows=np.union1d(rows, shared)) for rows in parts)
    return searched if searched.members.keys() == data.members.keys() else data, judged


def _alphabet(config: Config, data: TrainingData) -> Alphabet:
    assert isinstance(data.cases, TokenCases)
    vocabulary, symbols = data.cases.vocabulary, strings_of(data.cases).take(data.rows).symbols
    check_limit(
        "For encoder='residues', the number of distinct tokens",
        len(vocabulary),
        _MAX_LETTERS,
        "Use encoder='phrases'.",
    )
    alphabet = find_alphabet(data.cases, np.bincount(symbols, minlength=len(vocabulary)))
    if config.embeddings is None:
        return alphabet
    return with_embeddings(alphabet, *pretrained_vectors(config.embeddings, vocabulary))


def _coded(data: TrainingData, alphabet: Alphabet) -> Strings:
    strings = strings_of(data.cases)
    return strings._replace(symbols=alphabet.codes[strings.symbols])


def _sample(
    data: TrainingData, n_tokens: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    size = max(int(n_tokens / max(data.lengths.mean(), 1)), 20 * data.n_classes)
    return balanced_sample(data.rows[data.lengths > 0], data.targets.strata(), size, rng)


def _candidates(
    config: Config, data: TrainingData, alphabet: Alphabet, rng: np.random.Generator
) -> tuple[State, np.ndarray, np.ndarray]:
    """A matcher's state with many profiles, and the class and the filter's number of each."""
    strings, widest = _coded(data, alphabet), max(config.filter_sizes)
    rows = _sample(data, _TOKENS_TO_SEARCH, rng)[0]
    words = Words.count(strings.take(rows), data.targets.indicator(rows), len(alphabet.letters))
    count = max(
        _CANDIDATES // (len(data.members) * len(config.filter_sizes)),
        config.n_prototypes * (1 + config.has_fixed_count),
    )
    size = max(int(_TOKENS_TO_REFINE / max(data.lengths.mean(), 1)), 20)
    parts = []
    for branch, width in enumerate(config.filter_sizes):
        for label, members in data.members.items():
            own = strings.take(rng.permutation(members)[:size])
            free = refined_profiles(
                own,
                words.surprise[:, label],
                words,
                width,
                count,
                alphabet,
                bool(config.reverse_complement),
                rng,
            )
            free, widths = narrowed(
                free, () if config.has_fixed_count else config.filter_sizes, alphabet
            )
            fixed, starts = positional_profiles(own, width, alphabet)
            # A motif found by its position may do as well without an anchor.
            scores = np.pad(np.vstack([free, fixed, fixed]), ((0, 0), (0, widest - width), (0, 0)))
            anchors = np.vstack(
                [np.tile(ANYWHERE, (count + len(fixed), 1)), np.column_stack([starts, starts])]
            )
            widths = np.append(widths, np.full(2 * len(fixed), width))
            parts.append(
                (scores, anchors, widths, *(np.full(len(scores), n) for n in (label, branch)))
            )
    scores, anchors, widths, labels, branches = map(np.concatenate, zip(*parts, strict=True))
    state = {
        "kind": ResidueMatcher.kind,
        "letters": alphabet.letters,
        "codes": alphabet.codes,
        "background": alphabet.background,
        "substitutions": alphabet.substitutions,
        "both_strands": bool(config.reverse_complement),
        "scores": scores,
        "residues": np.zeros(scores.shape[:2], dtype=np.int64),
        "profile_widths": widths,
        "anchors": anchors,
    }
    return state, labels, branches


def _on_real_segments(
    state: State, labels: np.ndarray, data: TrainingData, rng: np.random.Generator
) -> tuple[State, list[Segment], np.ndarray]:
    """Give each profile the best-scoring window of its class that no other has.

    It also returns those windows, and how much higher they score than the ones before them.
    """
    matcher = ResidueMatcher.from_state(state)
    strings, table, widths = (
        matcher.read(strings_of(data.cases)),
        matcher.table(np.float32),
        matcher.widths(),
    )
    scores, residues = state["scores"].copy(), np.full_like(state["residues"], NEUTRAL)
    gains = -np.take_along_axis(table, state["residues"][:, :, None], axis=2).sum(axis=(1, 2))
    segments, size = {}, max(int(_TOKENS_TO_SEARCH / max(data.lengths.mean(), 1)), 20)
    for label in np.unique(labels):
        own, rows, taken = (
            np.flatnonzero(labels == label),
            rng.permutation(data.members[label])[:size],
            set(),
        )
        best = best_windows(
            strings.take(rows), table[own], widths[own], state["anchors"][own], matcher.both_strands
        )
        for j, found, starts, is_reverse in zip(own, *(part.T for part in best), strict=True):
            stops, offsets = (
                np.minimum(starts + widths[j], strings.lengths[rows]),
                strings.offsets[rows],
            )
            ranked = np.lexsort((-found, starts - stops))
            contents = (
                (n, strings.symbols[offsets[n] + starts[n] : offsets[n] + stops[n]])
                for n in ranked[:_OFFERS]
            )
            offers = list(contents)
            n, codes = next((o for o in offers if o[1].tobytes() not in taken), offers[0])
            taken.add(codes.tobytes())
            residues[j, : len(codes)], gains[j] = codes, gains[j] + found[n]
            segments[j] = Segment(int(rows[n]), int(starts[n]), int(stops[n]))
            if is_reverse[n]:
                # A prototype reads as it is written, so the profile turns instead.
                scores[j, : widths[j]] = state["scores"][j, : widths[j]][::-1, ::-1]
    return (
        state | {"scores": scores, "residues": residues},
        [segments[j] for j in range(len(labels))],
        gains,
    )


def _choose(
    state: State,
    labels: np.ndarray,
    branches: np.ndarray,
    data: TrainingData,
    targets: SoftTargets,
    config: Config,
) -> State:
    matcher = ResidueMatcher.from_state(state)
    distances = matcher.distances(data.cases, data.rows)
    is_other = ~targets.wanted[:, labels] | targets.wanted[:, labels].all(axis=0)
    is_anchored = state["anchors"][:, 1] != ANYWHERE[1]
    free = np.array(_FALSE_MATCHES) / max(data.n_classes - 1, 1) ** 0.3
    shares = np.where(is_anchored[:, None], np.minimum(_ANCHORED_LATITUDE * free, 0.9), free)
    columns = zip(distances.T, is_other.T, shares, strict=True)
    options = np.column_stack(
        [np.quantile(column[other], own) for column, other, own in columns]
    ).clip(_LEAST_RADIUS)
    radii, widest = best_radii(distances, labels, targets, options), options[-1]
    strengths = hinge(distances, radii)
    is_aligned = np.ptp(np.quantile(data.lengths, [0.25, 0.75])) < 0.1 * np.median(data.lengths)
    credit = np.where(is_anchored, _ANCHOR_CREDIT ** (1 if is_aligned else 2), 1)
    credit *= (state["profile_widths"] / max(config.filter_sizes)) ** -_WIDTH_COST
    origins = (
        np.arange(len(labels)) if config.has_fixed_count else _motifs(distances, labels, is_other)
    )
    quota = config.quota(branches, _LEAST_GAIN)
    chosen = select(strengths, labels, origins, targets, quota, credit)
    head = RadiusHead.starting(
        strengths[:, chosen], labels[chosen], radii[chosen], widest[chosen], targets
    )
    return matcher.keeping(np.isin(np.arange(len(labels)), chosen)).to_state() | {
        "head": head.to_state()
    }


def _motifs(distances: np.ndarray, labels: np.ndarray, is_other: np.ndarray) -> np.ndarray:
    """One number for the profiles that are variants of one motif, lest they share out its weight.

    Variants respond alike even to the cases of other classes, where their scores are mere chance.
    """
    motifs = np.arange(len(labels))
    for label in np.unique(labels):
        own = np.flatnonzero(labels == label)
        chance = distances[is_other[:, own[0]]][:, own]
        units = normalize(chance - chance.mean(axis=0), axis=0)
        for number, correlations in zip(own, units.T @ units, strict=True):
            if motifs[number] == number:
                motifs[
                    own[
                        (correlations > _VARIANT_CORRELATION)
                        & (motifs[own] == own)
                        & (own > number)
                    ]
                ] = number
    return motifs


def _widened(head: State, gains: np.ndarray) -> State:
    """The head under which windows keep their contributions, when distances grow by ``gains``."""
    radii, max_radii = (
        np.maximum(np.exp(head[name]) + gains, _LEAST_RADIUS)
        for name in ("log_radii", "max_log_radii")
    )
    weights = head["weights"] * radii / np.exp(head["log_radii"])
    return head | {
        "weights": weights,
        "log_radii": np.log(radii),
        "max_log_radii": np.log(max_radii),
    }
