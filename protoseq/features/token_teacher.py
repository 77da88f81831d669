"""A dense linear model of token cases, and varied cases on which a student can copy it."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

from protoseq.automata.walking import Strings
from protoseq.features.linear import naive_bayes
from protoseq.features.negation import Negation
from protoseq.features.ngrams import count_matrix, occurrences
from protoseq.objectives import objective_for

_WIDTHS = (1, 2)
_MAX_WEIGHTS = 30_000_000
# Over the number of classes. The mix beats either model on short texts (Wang and Manning, 2012).
_BAYES_SHARE = 0.5
_VECTOR_SCALE = 0.6
# Logits per unit of margin: between two classes, among more, and for a label on its own.
_SLOPES = (2.5, 6.0, 4.0)
# Shares of the varied cases, and then of their tokens.
_CROPPED, _NEGATED, _SWAPPED, _DROPPED = 0.6, 0.3, 0.08, 0.1
_LEAST_CROP = 2


class TokenTeacher:
    """A linear SVM plus naive Bayes, on which words and pairs a case holds.

    The SVM also reads the sum of the words' ``vectors``, if there are some. A negated word counts
    by the factor of ``negation``, so the teacher can judge negations that it never saw.
    """

    def __init__(
        self,
        strings: Strings,
        negation: Negation,
        n_words: int,
        truth: np.ndarray,
        weights: np.ndarray,
        is_multilabel: bool,
        vectors: np.ndarray | None = None,
    ) -> None:
        self.is_multilabel, self.vectors, n_classes = is_multilabel, vectors, truth.shape[1]
        self.negation = negation
        keys = np.concatenate([occurrences(strings, width).keys for width in _WIDTHS])
        self.keys = pd.Series(keys).value_counts().index[: _MAX_WEIGHTS // n_classes]
        terms, words = self._terms(strings), _words(strings, n_words)
        self.rarity, self.word_rarity = _rarity(abs(terms).sign()), _rarity(words)
        weighted = (truth * weights[:, None]).astype(np.float32)
        self.bayes = naive_bayes(terms.maximum(0).T @ weighted) * np.float32(
            _BAYES_SHARE / n_classes
        )

        features, sizes = self._features(strings, terms), self._sizes(terms)
        self.usual_size, self.usual_count = (
            np.median(sizes),
            np.median(abs(terms).sum(axis=1)).clip(1),
        )
        features = sparse.csr_array(features.multiply(1 / sizes[:, None]))
        self.coef, self.slope = _fit_svms(features, truth, weights, is_multilabel)

    def proba(self, strings: Strings) -> np.ndarray:
        """Margins grow with a case's size, to be a sum over its terms as a student's are."""
        terms = self._terms(strings)
        features, sizes = self._features(strings, terms), self._sizes(terms)[:, None]
        margins = features @ self.coef[:-1] / sizes + self.coef[-1] + normalize(terms) @ self.bayes
        # A label on its own is absent by default, however short the case.
        growth = 1 if self.is_multilabel else sizes / self.usual_size
        return (
            objective_for(self.is_multilabel)
            .response(self.slope * margins * growth)
            .astype(np.float32)
        )

    def effects(self, runs: np.ndarray) -> np.ndarray:
        """``(runs, classes)``: what a word adds to the margins, or a phrase beyond its words.

        ``runs`` are rows of token numbers, then zeros.
        """
        lengths = np.maximum(np.count_nonzero(runs, axis=1), 1)
        symbols = runs[np.arange(runs.shape[1]) < lengths[:, None]]
        effects = self._sums(Strings.joined(symbols, lengths))
        if runs.shape[1] > 1:
            words, places = np.unique(runs, return_inverse=True)
            alone = self._sums(Strings.joined(words, np.ones_like(words)))
            effects -= alone[places].sum(axis=1) * (lengths > 1)[:, None]
        return effects if self.is_multilabel else effects - effects.mean(axis=1, keepdims=True)

    def _sums(self, strings: Strings) -> np.ndarray:
        terms = self._terms(strings)
        sums = self._features(strings, terms) @ self.coef[:-1] / self.usual_size
        return (sums + terms @ self.bayes / self.usual_count**0.5).astype(np.float32)

    def _terms(self, strings: Strings) -> sparse.csr_array:
        """1 for each word and pair that a case holds, and the factor for a negated word."""
        terms = count_matrix(strings, (2,), self.keys).sign()
        for words, factor in self._parts(strings):
            terms += factor * count_matrix(words, (1,), self.keys).sign()
        return terms

    def _parts(self, strings: Strings) -> list[tuple[Strings, np.float32]]:
        """The plain and the negated words, each with the others made unknown, and their factors."""
        is_negated = self.negation.scope(strings)
        parts = ((~is_negated, 1), (is_negated, self.negation.factor))
        return [(strings._replace(symbols=strings.symbols * m), np.float32(f)) for m, f in parts]

    def _sizes(self, terms: sparse.csr_array) -> np.ndarray:
        return np.sqrt(np.maximum(abs(terms).sign() @ self.rarity**2, 1))

    def _features(self, strings: Strings, terms: sparse.csr_array) -> sparse.csr_array:
        """What the SVM reads, before scaling by a case's size."""
        parts = [terms.multiply(self.rarity)]
        if self.vectors is not None:
            words: Any = sum(f * _words(own, len(self.vectors)) for own, f in self._parts(strings))
            known = self.word_rarity
            rarity = np.pad(known, (0, len(self.vectors) - len(known)), "maximum")
            parts.append(sparse.csr_array(_VECTOR_SCALE * words.multiply(rarity) @ self.vectors))
        return sparse.hstack(parts, format="csr", dtype=np.float32)


def _words(strings: Strings, n_words: int) -> sparse.csr_array:
    """``(strings, words)``: which words each holds."""
    owners = strings.owners()
    cells = (np.ones(len(owners), np.float32), (owners, strings.symbols.astype(np.int32)))
    return sparse.csr_array(cells, (len(strings.lengths), n_words)).sign()


def _rarity(present: sparse.csr_array) -> np.ndarray:
    return TfidfTransformer().fit(present).idf_.astype(np.float32)


def _fit_svms(
    features: sparse.csr_array, truth: np.ndarray, weights: np.ndarray, is_multilabel: bool
) -> tuple[np.ndarray, float]:
    """A column of weights and an intercept for each class, and the slope of their logits."""
    # Halfway to balanced: a regularised SVM would otherwise neglect the rare classes.
    boosts = ((2 if is_multilabel else truth.shape[1]) * truth.mean(axis=0).clip(1e-6)) ** -0.5
    if is_multilabel:
        pairs = zip(truth.T, boosts, strict=True)
        columns = [_svm(features, own, weights * np.where(own, boost, 1)) for own, boost in pairs]
        return np.column_stack(columns), _SLOPES[2]
    weights = weights * (truth @ boosts)
    if truth.shape[1] == 2:
        return np.outer(
            _svm(features, truth[:, 1], weights), np.array([-1, 1], np.float32)
        ), _SLOPES[0]
    return np.column_stack([_svm(features, own, weights) for own in truth.T]), _SLOPES[1]


def _svm(features: sparse.csr_array, is_member: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weights, and then the intercept."""
    if is_member.all() or not is_member.any():
        return np.append(np.zeros(features.shape[1]), 1 if is_member.any() else -2).astype(
            np.float32
        )
    # The dual solver would draw from a generator that threads share.
    svm = LinearSVC(dual=False, tol=1e-2, random_state=0).fit(features, is_member, weights)
    return np.append(svm.coef_[0], svm.intercept_).astype(np.float32)


def varied(
    strings: Strings, sources: np.ndarray, negators: np.ndarray, rng: np.random.Generator
) -> Strings:
    """Copies of ``sources``, some cropped, with a few tokens dropped, swapped or negated."""
    lengths, count = strings.lengths[sources], len(sources)
    least = np.minimum(_LEAST_CROP / np.maximum(lengths, 1), 1)
    shares = np.where(rng.random(count) < _CROPPED, least ** rng.random(count), 1)
    kept = np.ceil(lengths * shares).astype(np.int64)
    starts = strings.offsets[sources] + rng.integers(lengths - kept + 1)
    symbols = Strings(strings.symbols, starts, kept).take(np.arange(count)).symbols
    draws = rng.random(len(symbols))
    symbols[draws < _SWAPPED] = rng.choice(strings.symbols, (draws < _SWAPPED).sum())
    is_left, owners = draws < 1 - _DROPPED, np.repeat(np.arange(count), kept)
    if len(negators):
        uses = strings.symbols[np.isin(strings.symbols, negators)]
        chosen = np.flatnonzero((rng.random(count) < _NEGATED) & (kept > 0))
        places = (np.cumsum(kept) - kept)[chosen] + rng.integers(kept[chosen])
        symbols[places] = rng.choice(uses, len(places))
    return Strings.joined(symbols[is_left], np.bincount(owners[is_left], minlength=count))
