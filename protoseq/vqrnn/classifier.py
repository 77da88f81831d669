"""The VQ-RNN classifier."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from protoseq.estimator.classifier import SequenceClassifier
from protoseq.vqrnn.base import AutomatonEstimator


class VQRNNClassifier(SequenceClassifier, AutomatonEstimator):
    """DOC"""

    # Pickles name the class by its public path, which outlives any move of this file.
    __module__ = "protoseq"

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
        patch_size: int | str = "auto",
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

    def predict_proba(self, X: Any) -> np.ndarray:
        """The class probabilities of the state in which each case ends.

        Parameters
        ----------
        X : container of series or tokens

        Returns
        -------
        ndarray of shape (n_cases, n_classes)
        """
        states = self._final_states(self._strings(self._read(X)))
        return self.prototypes_.weights[states]

    def transform(self, X: Any) -> np.ndarray:
        """The share of its steps that each case spends in each state.

        Parameters
        ----------
        X : container of series or tokens

        Returns
        -------
        ndarray of shape (n_cases, n_states_)
            Each step counts for the state after it. An empty case is wholly in the start state.
        """
        strings = self._strings(self._read(X))
        n_cases, lengths = len(strings.lengths), strings.lengths
        cells = np.repeat(np.arange(n_cases) * self.n_states_, lengths) + self._visited(strings)
        counts = np.bincount(cells, minlength=n_cases * self.n_states_).reshape(n_cases, -1)
        counts[lengths == 0, 0] = 1
        return counts / np.maximum(lengths, 1)[:, None]

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Name the columns of ``transform``: ``state0``, ``state1`` and so on."""
        return self._numbered_names("state", input_features)
