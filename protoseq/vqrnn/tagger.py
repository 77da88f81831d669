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
from protoseq.vqrnn.readouts import AtEachStep


class VQRNNTagger(AutomatonEstimator):
    """Label every step of a sequence, with a VQ-RNN that compiles to a Moore machine.

    A step's label is that of the state after it, so it depends on no later step. Each step of a
    series is a symbol of its own.

    Parameters
    ----------
    n_prototypes : int or "auto", default="auto"
        Codes per layer. One layer has at most this many states besides the start. Under "auto"
        the automaton may grow past the net that it came from.
    n_layers : int, default=1
        Stacked quantised layers. A state is then a combination of codes that training visits.
    solver : {"auto", "annealed", "straight-through"}, default="auto"
        "annealed" carries a distribution over states and hardens it, and suits tokens.
        "straight-through" snaps a recurrent cell's state to a codebook.
    cell : {"auto", "elman", "gru", "additive"}, default="auto"
        The straight-through solver's cell. "additive" keeps a rounded running score.
    latent_dim : int or "auto", default="auto"
        The length of that cell's state.
    codebook_init : {"warm", "random"}, default="warm"
        "warm" trains without quantising, places the codes by k-means and revives unused ones.
        "random" does none of that, as in the slides.
    n_restarts : int or "auto", default="auto"
        The most networks to train. The best automaton is kept.
    merge_states : bool or "auto", default="auto"
        Merge, split and rewire states for as long as that shortens the description of the
        training data, and write the result back into the net. If False, the table is a net's own.
    n_symbols : int or "auto", default="auto"
        The most symbols that series are quantised to.
    quantize_patches : bool, default=True
        If False, the network reads series unquantised, and there is no ``automaton_``.
    input_type : {"auto", "series", "tokens"}, default="auto"
        Under "auto", numbers are series and strings are tokens.
    tokenizer : {"auto", "word", "space", "char"} or callable, default="auto"
        "auto" takes words if more than a fifth of the strings hold a space, "space" if they are
        logs of names such as ``disk.open``, and else characters.
    lowercase : bool or "auto", default="auto"
        Whether to ignore letter case. "auto" ignores it in words and in one-case residues.
        It keeps it in other characters, in lists of tokens and under a callable tokenizer.
    max_vocabulary : int or None, default=50000
        A cap on distinct tokens. The rarest become one unknown symbol.
    pad_token : int, str or None, default=None
        The value that pads a matrix of tokens.
    max_epochs, batch_size, learning_rate : number or "auto", default="auto"
        As in skorch. The epochs are shared among the stages of one network's training.
    early_stopping : bool, default=False
        End a stage after five epochs without a lower validation loss, and keep its best weights.
    validation_fraction : float, default=0.1
        The seeded share of cases that ``early_stopping`` holds out, if there are ten or more.
    class_weight : dict, "balanced" or None, default=None
    random_state : int, numpy generator or None, default=None
    verbose : int, default=0
        1 shows a progress bar.
    device : str, default="cpu"
        "cpu", "cuda", "cuda:N", or "auto" for a GPU if there is one.
    callbacks : list of skorch callbacks, default=None

    Attributes
    ----------
    n_states_ : int
    prototypes_ : Prototypes
        For each state, a shortest training prefix that ends in it, and its class probabilities.
    state_usage_ : ndarray of shape (n_states,)
        Each state's share of the training data's visits.
    symbols_ : Prototypes
        For quantised series, the real training patch behind each symbol.
    net_ : skorch net
        It predicts what ``automaton_`` does, with labels as positions in ``classes_``.
    classes_ : ndarray of shape (n_classes,)
    history_ : list of dict
        The ``epoch``, ``stage`` and losses of each epoch.

    Notes
    -----
    Each ``"auto"`` is resolved from the training data, and kept in the attribute of the same
    name with a trailing underscore. The manual's page on the methods gives the rules.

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
    _readout = AtEachStep()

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
