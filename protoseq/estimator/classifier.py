"""What the two classifiers share beyond the fit flow."""

import warnings
from abc import abstractmethod
from typing import Any

import numpy as np
from scipy.special import logit
from sklearn.base import ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if

from protoseq.estimator.cases import CaseEstimator
from protoseq.sequences.containers.unwrapping import Unwrapped, rereadable
from protoseq.sequences.reader import Cases, Reader, check_cases
from protoseq.sequences.targets.labels import Targets, decide, read_targets
from protoseq.sequences.targets.pairing import pair_targets
from protoseq.sequences.targets.slips import warn_of_respelled_labels

_LEAST_PROBA = 1e-15


class SequenceClassifier(ClassifierMixin, CaseEstimator):
    """Base of the estimators that give one label, or one set of labels, per case."""

    _adapter = "SktimeClassifier"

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

    # scikit-learn's scorers take two columns of probabilities for two classes, and drop one.
    @available_if(lambda self: self.is_fitted and self._fitted["is_multilabel"])
    def decision_function(self, X: Any) -> np.ndarray:
        """The log odds of each label. Only a multi-label model has this method.

        Parameters
        ----------
        X : container of series or tokens

        Returns
        -------
        ndarray of shape (n_cases, n_labels)
        """
        return logit(self.predict_proba(X).astype(float).clip(_LEAST_PROBA, 1 - _LEAST_PROBA))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of cases that get the right label, or the right set of labels.

        Parameters
        ----------
        X : container of series or tokens
        y : array-like
        sample_weight : array-like of shape (n_cases,), default=None
            Both are paired with the cases as in ``fit``.

        Returns
        -------
        float
        """
        X = rereadable(X)
        y, sample_weight = pair_targets(y, sample_weight, self._unwrap(X).ids)
        warn_of_respelled_labels(y, self.classes_)
        return super().score(X, y, sample_weight)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def _read_training_data(
        self, X: Unwrapped, y: Any, sample_weight: Any
    ) -> tuple[Reader, Cases, Targets]:
        check_cases(X)
        targets = read_targets(y, len(X.cases), sample_weight, self.class_weight)
        reader, cases = self._fit_reader(X, targets.strata(), targets.weights)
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
