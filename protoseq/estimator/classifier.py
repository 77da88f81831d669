"""What the two classifiers share beyond the fit flow."""

import warnings
from abc import abstractmethod
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from protoseq.estimator.base import SequenceEstimator
from protoseq.sequences.containers import Unwrapped
from protoseq.sequences.labels import Targets, decide, read_targets
from protoseq.sequences.reader import Cases, Reader, check_cases


class SequenceClassifier(ClassifierMixin, TransformerMixin, SequenceEstimator):
    """Base of the estimators that give one label, or one set of labels, per case."""

    @abstractmethod
    def predict_proba(self, X: Any) -> np.ndarray: ...

    def predict(self, X: Any) -> np.ndarray:
        """Predict labels.

        Parameters
        ----------
        X : container of series or tokens

        Returns
        -------
        ndarray of shape (n_cases,), or (n_cases, n_labels) of 0 and 1 for multi-label
        """
        return decide(self.predict_proba(X), self.classes_, self._fitted["is_multilabel"])

    def to_sktime(self) -> Any:
        """Wrap this estimator as a native sktime classifier, for sktime's pipelines and ensembles.

        Returns
        -------
        sktime classifier
            Its ``fit`` trains a clone of this estimator. It then forwards ``explain`` and
            ``prototypes_``.
        """
        from protoseq.sktime_adapter import SktimeClassifier

        return SktimeClassifier(self)

    def __rmul__(self, transformer: Any) -> Any:
        return transformer * self.to_sktime()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        # Features are float64 whatever the input's type.
        tags.transformer_tags.preserves_dtype = ["float64"]
        return tags

    def _numbered_names(self, stem: str, input_features: Any) -> np.ndarray:
        check_is_fitted(self)
        if input_features is not None:
            known = getattr(self, "feature_names_in_", input_features)
            if not np.array_equal(known, input_features):
                raise ValueError("input_features is not equal to feature_names_in_.")
            if len(input_features) != getattr(self, "n_features_in_", len(input_features)):
                raise ValueError("input_features should have length equal to n_features_in_.")
        return np.array([f"{stem}{n}" for n in range(len(self.prototypes_))], dtype=object)

    def _read_training_data(
        self, X: Unwrapped, y: Any, sample_weight: Any
    ) -> tuple[Reader, Cases, Targets]:
        check_cases(X)
        targets = read_targets(y, len(X.cases), sample_weight, self.class_weight)
        reader, cases = self._fit_reader(X, targets.strata())
        if not targets.weights.all():
            # A case of weight zero must leave no trace in the vocabulary or the scaling.
            kept = np.flatnonzero(targets.weights)
            weighted = replace(X, cases=[X.cases[row] for row in kept], ids=None)
            reader, _ = self._fit_reader(weighted, targets.strata()[kept])
            cases = reader.read(X)
        return reader, cases, targets


def warn_if_no_better_than_majority(
    proba: np.ndarray, targets: Targets, rows: np.ndarray, weights: np.ndarray
) -> None:
    """Compare ``proba``, on the training ``rows``, with giving every row the same answer."""
    truth = targets.indicator(rows)
    shares = np.average(truth, axis=0, weights=weights)
    if targets.is_multilabel:
        errors = np.average((proba > 0.5) != truth, axis=0, weights=weights).sum()
        constant_errors = np.minimum(shares, 1 - shares).sum()
    else:
        errors = np.average(proba.argmax(axis=1) != targets.codes[rows], weights=weights)
        constant_errors = 1 - shares.max()
    if constant_errors > 1e-9 and errors >= constant_errors - 1e-9:
        warnings.warn(
            "Training ended no better than always predicting the majority class. Check the "
            "labels, or try more epochs, more prototypes or class_weight='balanced'.",
            ConvergenceWarning,
            stacklevel=2,
        )
