"""A dense linear model of token cases, and varied cases on which a student can copy it."""

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

from protoseq.automata.walking import Strings
from protoseq.features.ngrams import count_matrix, occurrences
from protoseq.training.losses import probabilities

_WIDTHS = (1, 2)
_MAX_WEIGHTS = 30_000_000
# Over the number of classes. The mix beats either model on short texts (Wang and Manning, 2012).
_BAYES_SHARE = 0.5
_MEAN_VECTOR_SCALE = 0.7
# Logits per unit of margin: between two classes, among more, and for a label on its own.
_SLOPES = (2.0, 6.0, 4.0)
_CROPPED, _LEAST_CROP, _SWAPPED, _DROPPED = 0.5, 0.1, 0.08, 0.1


class TokenTeacher:
    """A linear SVM on TF-IDF of words and pairs and the mean of ``vectors``, plus naive Bayes."""

    def __init__(
        self,
        strings: Strings,
        truth: np.ndarray,
        weights: np.ndarray,
        is_multilabel: bool,
        vectors: np.ndarray | None = None,
    ) -> None:
        self.is_multilabel, self.vectors, n_classes = is_multilabel, vectors, truth.shape[1]
        keys = np.concatenate([occurrences(strings, width).keys for width in _WIDTHS])
        self.keys = pd.Series(keys).value_counts().index[: _MAX_WEIGHTS // n_classes]
        counts = count_matrix(strings, _WIDTHS, self.keys)
        self.tfidf = TfidfTransformer(norm=None, sublinear_tf=True).fit(counts)
        features, sizes = self._features(strings, counts)
        self.usual_size = np.median(sizes)
        # Halfway to balanced: a regularised SVM would otherwise neglect the rare classes.
        n_sides = 2 if is_multilabel else n_classes
        boosts = (n_sides * truth.mean(axis=0).clip(1e-6)) ** -0.5
        if is_multilabel:
            by_label = [
                weights * np.where(column, boost, 1)
                for column, boost in zip(truth.T, boosts, strict=True)
            ]
        else:
            by_label = [weights * (truth @ boosts)] * n_classes
        if n_classes == 2 and not is_multilabel:
            self.coef, self.slope = (
                np.outer(_svm(features, truth[:, 1], by_label[1]), [-1, 1]),
                _SLOPES[0],
            )
        else:
            self.coef = np.column_stack(
                [_svm(features, *pair) for pair in zip(truth.T, by_label, strict=True)]
            )
            self.slope = _SLOPES[1 + is_multilabel]
        by_class = counts.sign().T @ (truth * weights[:, None]).astype(np.float32)
        shares = (by_class.sum(axis=0) + 1) / (by_class.sum() + n_classes)
        bayes = np.log(by_class / shares + n_classes)
        self.bayes = (bayes - bayes.mean(axis=1, keepdims=True)) * (_BAYES_SHARE / n_classes)

    def proba(self, strings: Strings) -> np.ndarray:
        """Margins grow with a case's size, to be a sum over its terms as a student's are."""
        counts = count_matrix(strings, _WIDTHS, self.keys)
        features, sizes = self._features(strings, counts)
        margins = features @ self.coef[:-1] + self.coef[-1] + normalize(counts.sign()) @ self.bayes
        # A label on its own is absent by default, however short the case.
        growth = 1 if self.is_multilabel else sizes[:, None] / self.usual_size
        return probabilities(self.slope * margins * growth, self.is_multilabel).astype(np.float32)

    def _features(
        self, strings: Strings, counts: sparse.csr_array
    ) -> tuple[sparse.csr_array, np.ndarray]:
        """Rows of length 1, and the length that each had."""
        terms = self.tfidf.transform(counts)
        features, sizes = normalize(terms), np.maximum(sparse.linalg.norm(terms, axis=1), 1)
        if self.vectors is None:
            return features, sizes
        bounds = np.append(strings.offsets, len(strings.symbols))
        uses = (np.ones(len(strings.symbols), np.float32), strings.symbols, bounds)
        sums = sparse.csr_array(uses, (counts.shape[0], len(self.vectors))) @ self.vectors
        means = sparse.csr_array(_MEAN_VECTOR_SCALE * normalize(sums))
        return sparse.hstack([features, means], format="csr"), sizes


def _svm(features: sparse.csr_array, is_member: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weights, and then the intercept."""
    if is_member.all() or not is_member.any():
        return np.append(np.zeros(features.shape[1]), 1 if is_member.any() else -2).astype(
            np.float32
        )
    # The dual solver would draw from a generator that threads share.
    svm = LinearSVC(dual=False, tol=1e-2, random_state=0).fit(features, is_member, weights)
    return np.append(svm.coef_[0], svm.intercept_).astype(np.float32)


def varied(strings: Strings, sources: np.ndarray, rng: np.random.Generator) -> Strings:
    """Copies of ``sources``, some cropped, with a few tokens dropped or swapped for others."""
    lengths, count = strings.lengths[sources], len(sources)
    shares = np.where(rng.random(count) < _CROPPED, _LEAST_CROP ** rng.random(count), 1)
    kept = np.ceil(lengths * shares).astype(np.int64)
    starts = strings.offsets[sources] + rng.integers(lengths - kept + 1)
    symbols = Strings(strings.symbols, starts, kept).take(np.arange(count)).symbols
    draws = rng.random(len(symbols))
    symbols[draws < _SWAPPED] = rng.choice(strings.symbols, (draws < _SWAPPED).sum())
    is_left, owners = draws < 1 - _DROPPED, np.repeat(np.arange(count), kept)
    return Strings.joined(symbols[is_left], np.bincount(owners[is_left], minlength=count))
