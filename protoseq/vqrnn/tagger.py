"""The VQ-RNN tagger: one label per step."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from protoseq.sequences.containers.unwrapping import Unwrapped, rereadable
from protoseq.sequences.reader import Cases, Reader
from protoseq.sequences.targets.labels import (
    Targets,
    flatten_step_labels,
    read_step_targets,
    read_weights,
)
from protoseq.sequences.targets.pairing import pair_by_id, pair_steps
from protoseq.vqrnn.base import AutomatonEstimator
from protoseq.vqrnn.config import Parameters
from protoseq.vqrnn.readouts import AT_EACH_STEP


class VQRNNTagger(AutomatonEstimator):
    """Label every step of a sequence, with a VQ-RNN that compiles to a Moore machine.

    A step's label is that of the state after it, so it depends on no later step. Each step of a
    series is a symbol of its own.

    Parameters
    ----------
    n_prototypes, n_layers, solver, cell, latent_dim, codebook_init, n_restarts, merge_states
        As in :class:`VQRNNClassifier`.
    n_symbols, quantize_patches, input_type, tokenizer, lowercase, max_vocabulary, pad_token
        As in :class:`VQRNNClassifier`.
    max_epochs, batch_size, learning_rate, early_stopping, validation_fraction, class_weight
        As in :class:`VQRNNClassifier`.
    random_state, verbose, device, callbacks
        As in :class:`VQRNNClassifier`.

    Attributes
    ----------
    n_states_, prototypes_, state_usage_, symbols_, net_, classes_, history_
        As in :class:`VQRNNClassifier`.

    Examples
    --------
    >>> from protoseq import VQRNNTagger
    >>> X = [f"{n:b}" for n in range(64)]
    >>> y = [[text[: i + 1].count("1") % 2 for i in range(len(text))] for text in X]
    >>> tagger = VQRNNTagger(n_restarts=1, max_epochs=30, random_state=0).fit(X, y)
    >>> tagger.predict(["110100011"])[0].tolist()
    [1, 0, 0, 1, 1, 1, 1, 0, 1]
    """

    # Pickles name the class by its public path, which outlives any move of this file.
    __module__ = "protoseq"
    _readout = AT_EACH_STEP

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
        return np.split(
            self.prototypes_.weights[self._predictor.visited(strings)], strings.offsets[1:]
        )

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
        X = rereadable(X)
        predicted, unwrapped = self.predict(X), self._unwrap(X)
        self._check_padding(unwrapped)
        y = pair_steps(y, unwrapped)
        sample_weight = pair_by_id(sample_weight, unwrapped.ids, "sample_weight")
        lengths = np.array([len(labels) for labels in predicted])
        is_right = np.concatenate(predicted) == flatten_step_labels(y, lengths)
        weights = np.repeat(read_weights(sample_weight, len(lengths)), lengths)
        if not weights.any():
            raise ValueError("X has no step with a weight above zero, so there is no score.")
        return float(np.average(is_right, weights=weights))

    def _read_training_data(
        self, X: Unwrapped, y: Any, sample_weight: Any
    ) -> tuple[Reader, Cases, Targets]:
        weights = read_weights(sample_weight, len(X.cases))
        reader, cases = self._fit_reader(X, None, weights)
        self._check_padding(X)
        y = pair_steps(y, X)
        return reader, cases, read_step_targets(y, cases.lengths, weights, self.class_weight)

    def _parameters(self) -> Parameters:
        return replace(super()._parameters(), patch_size=1)

    def _check_padding(self, X: Unwrapped) -> None:
        """A padded row of labels is cut to its case's length, so padding has to come last."""
        if self.pad_token is None:
            return
        for position, case in enumerate(X.cases):
            is_pad = [] if isinstance(case, str) else [t == self.pad_token for t in np.ravel(case)]
            if is_pad != sorted(is_pad):
                raise ValueError(
                    f"Case {position} has pad_token before its last token, so its labels would "
                    "not line up. Pad at the end, or pass lists without padding."
                )

    def _training_rows(self, cases: Cases, targets: Targets) -> tuple[np.ndarray, np.ndarray]:
        owners = np.repeat(np.arange(len(cases)), cases.lengths)
        return np.unique(owners[targets.weights > 0]), self._readout.strata(targets, len(cases))
