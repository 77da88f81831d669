"""SCNPro for a numeric target."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from sklearn.base import RegressorMixin

from protoseq.estimator.parameters import one_of
from protoseq.explanations.cases import snapshot
from protoseq.explanations.collection import Explanations
from protoseq.explanations.numbers import NumberTable
from protoseq.explanations.records import read_only
from protoseq.objectives import Number
from protoseq.scnpro.config import RULES
from protoseq.scnpro.encoders.registry import NAMES
from protoseq.scnpro.estimator import SCNProEstimator
from protoseq.scnpro.model import Model
from protoseq.sequences.containers.unwrapping import Unwrapped, rereadable
from protoseq.sequences.reader import Cases, Reader, check_cases
from protoseq.sequences.targets.labels import Targets
from protoseq.sequences.targets.numbers import read_numbers
from protoseq.sequences.targets.pairing import pair_targets
from protoseq.state import State, require


class SCNProRegressor(RegressorMixin, SCNProEstimator):
    """Predict a number as a baseline plus a few matches with real training segments.

    Prototypes from the cases with the higher half of the targets raise the prediction, and those
    from the lower half lower it. Every weight is in the target's own units.

    Parameters
    ----------
    n_prototypes : int or "auto", default="auto"
        Prototypes per filter size that raise the prediction, and as many that lower it. Under
        "auto" the model gets those that earn a place.
    encoder : {"auto", "series", "phrases", "residues", "sentences"}, default="auto"
    filter_sizes, sparsity, latent_dim, embedding_dim, embeddings, reverse_complement
        As in :class:`SCNProClassifier`.
    input_type, tokenizer, lowercase, max_vocabulary, pad_token
        As in :class:`SCNProClassifier`.
    max_epochs, batch_size, learning_rate, early_stopping, validation_fraction
        As in :class:`SCNProClassifier`.
    random_state, verbose, device, callbacks
        As in :class:`SCNProClassifier`.

    Attributes
    ----------
    prototypes_ : Prototypes
        Each one's ``label`` is its case's target, and its ``weights`` is one number. Its support
        and precision count the half of the training cases that it comes from.
    coef_ : ndarray of shape (n_features_out,)
        What a perfect match with each prototype adds to the prediction. It may be negative.
    intercept_ : float
        The prediction when nothing matches.
    history_ : list of dict
        The ``epoch``, ``stage`` and losses of each epoch.

    Examples
    --------
    >>> from protoseq import SCNProRegressor
    >>> X = ["great food", "awful food", "great staff", "awful staff"] * 10
    >>> reg = SCNProRegressor(random_state=0).fit(X, [5, 1, 5, 1] * 10)
    >>> explanation = reg.explain(["great wine"])[0]
    >>> round(explanation.prediction)
    5
    >>> total = reg.intercept_ + sum(match.contribution for match in explanation.matches)
    >>> bool(abs(total - explanation.prediction) < 1e-9)
    True
    """

    __module__ = "protoseq"
    _rules = RULES | {"encoder": one_of("auto", *(own for own in NAMES if own != "convolution"))}
    _adapter = "SktimeRegressor"
    _has_classes = False

    def __init__(
        self,
        *,
        n_prototypes: int | str = "auto",
        filter_sizes: Sequence[float] | float | str = "auto",
        sparsity: float = 1.0,
        encoder: str = "auto",
        latent_dim: int | str = "auto",
        embedding_dim: int | str = "auto",
        embeddings: Mapping[Any, Any] | str | None = None,
        reverse_complement: bool | str = "auto",
        input_type: str = "auto",
        tokenizer: str | Callable[[str], Any] = "auto",
        lowercase: bool | str = "auto",
        max_vocabulary: int | None = 50_000,
        pad_token: int | str | None = None,
        max_epochs: int | str = "auto",
        batch_size: int | str = "auto",
        learning_rate: float | str = "auto",
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        random_state: Any = None,
        verbose: int = 0,
        device: str = "cpu",
        callbacks: Sequence[Any] | None = None,
    ) -> None:
        self._keep_parameters(locals())

    def predict(self, X: Any) -> np.ndarray:
        """Predict numbers: ``transform(X) @ coef_ + intercept_``.

        Parameters
        ----------
        X : container of series or tokens

        Returns
        -------
        ndarray of shape (n_cases,)
        """
        logits = self._logits(self._read(X))
        return self._scaling.number(logits)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R², the share of the target's variance that the predictions explain.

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
        return super().score(X, *pair_targets(y, sample_weight, self._unwrap(X).ids))

    def explain(self, X: Any) -> Explanations:
        """Say where each prototype matches each case, and what that adds to the prediction.

        Parameters
        ----------
        X : container of series or tokens

        Returns
        -------
        sequence of NumberExplanation
        """
        cases, matcher = snapshot(self._read(X)), self._predictor.matcher
        logits, matches = self._matches(cases)
        outcome = {"intercept": self.intercept_, "predictions": self._scaling.number(logits)}
        table = NumberTable(cases=cases, prototypes=self.prototypes_, **outcome, **matches)
        return self._explanations(table, cases, matcher.doubts(cases))

    @property
    def _scaling(self) -> Number:
        objective = self._predictor.head.objective
        assert isinstance(objective, Number)
        return objective

    def _read_training_data(
        self, X: Unwrapped, y: Any, sample_weight: Any
    ) -> tuple[Reader, Cases, Targets]:
        check_cases(X)
        targets = read_numbers(y, len(X.cases), sample_weight)
        reader, cases = self._fit_reader(X, targets.strata(), targets.weights)
        return reader, cases, targets

    def _read_targets_again(self, y: Any, cases: Cases, sample_weight: Any) -> Targets:
        return read_numbers(y, len(cases), sample_weight, cases.ids, self._scaling)

    def _restore_terms(self, model: Model) -> tuple[list[State], np.ndarray]:
        require(isinstance(model.head.objective, Number), "it does not predict a number")
        coef, intercept, _ = model.terms
        self.coef_ = read_only(self._scaling.change(coef.T))
        self.intercept_ = self._scaling.number(intercept)
        return [{"weights": weight} for weight in self.coef_], np.array([])
