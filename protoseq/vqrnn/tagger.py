"""The VQ-RNN tagger: one label per step."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from protoseq.sequences.containers import Unwrapped
from protoseq.sequences.labels import Targets, flatten_step_labels, read_step_targets, read_weights
from protoseq.sequences.reader import Cases, Reader
from protoseq.vqrnn.base import AutomatonEstimator


class VQRNNTagger(AutomatonEstimator):
    """DOC"""

    # Pickles name the class by its public path, which outlives any move of this file.
    __module__ = "protoseq"
    _is_tagger = True

    def __init__(
        self,
        *,
        n_prototypes: int | str = "auto",
        n_layers: int = 1,
        solver: str = "auto",
        cell: str = "auto",
        latent_dim: int | str = "auto",
        codebook_init: str = "warm",
        n_restarts: int | str = "auto",
        merge_states: bool | str = "auto",
        n_symbols: int | str = "auto",
        quantize_patches: bool = True,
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
        class_weight: Mapping[Any, float] | str | None = None,
        random_state: Any = None,
        verbose: int = 0,
        device: str = "cpu",
        callbacks: Sequence[Any] | None = None,
    ) -> None:
        self._keep_parameters(locals())

    def predict_proba(self, X: Any) -> list[np.ndarray]:
        """The class probabilities of the state after each step.

        Parameters
        ----------
        X : container of series or tokens

        Returns
        -------
        list of ndarray of shape (n_steps, n_classes)
        """
        strings = self._strings(self._read(X))
        return np.split(self.prototypes_.weights[self._visited(strings)], strings.offsets[1:])

    def predict(self, X: Any) -> list[np.ndarray]:
        """The label of the state after each step.

        Parameters
        ----------
        X : container of series or tokens

        Returns
        -------
        list of ndarray of shape (n_steps,)
        """
        return [self.classes_[proba.argmax(axis=1)] for proba in self.predict_proba(X)]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of steps that get the right label.

        Parameters
        ----------
        X : container of series or tokens
        y : sequence of sequences
            One label per step.
        sample_weight : array-like of shape (n_cases,), default=None
            The weight of each of a case's steps.

        Returns
        -------
        float
        """
        predicted = self.predict(X)
        lengths = np.array([len(labels) for labels in predicted])
        is_right = np.concatenate(predicted) == flatten_step_labels(y, lengths)
        weights = np.repeat(read_weights(sample_weight, len(lengths)), lengths)
        if not weights.any():
            raise ValueError("X has no step with a weight above zero, so there is no score.")
        return float(np.average(is_right, weights=weights))

    def _read_training_data(
        self, X: Unwrapped, y: Any, sample_weight: Any
    ) -> tuple[Reader, Cases, Targets]:
        reader, cases = self._fit_reader(X, None)
        return reader, cases, read_step_targets(y, cases.lengths, sample_weight, self.class_weight)

    def _training_rows(self, cases: Cases, targets: Targets) -> tuple[np.ndarray, np.ndarray]:
        owners = np.repeat(np.arange(len(cases)), cases.lengths)
        return np.unique(owners[targets.weights > 0]), np.zeros(len(cases), dtype=int)
