"""The VQ-RNN classifier."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from protoseq.estimator.classifier import SequenceClassifier
from protoseq.sequences.containers.unwrapping import Unwrapped
from protoseq.sequences.reader import Cases, Reader, TokenReader
from protoseq.sequences.targets.labels import Targets
from protoseq.sequences.tokens.cases import TokenCases
from protoseq.vqrnn.base import AutomatonEstimator
from protoseq.vqrnn.readouts import AT_END


class VQRNNClassifier(SequenceClassifier, AutomatonEstimator):
    """Classify sequences with a recurrent net whose quantised state makes it an automaton.

    ``automaton_`` makes every prediction, and ``net_`` is the same machine as a skorch net. The
    method builds on Hamed Benazha's VQ-RNN, which :meth:`from_paper` sets up.

    Parameters
    ----------
    n_prototypes : int or "auto", default="auto"
        Codes per layer. One layer has at most this many states besides the start. Under "auto"
        the automaton may grow past the net that it came from.
    n_layers : int, default=1
        Stacked quantised layers. A state is then a combination of codes that training visits.
    solver : {"auto", "annealed", "grouped", "straight-through"}, default="auto"
        "annealed" carries a distribution over states and hardens it, and suits tokens.
        "straight-through" snaps a recurrent cell's state to a codebook.
        "grouped" is another name for "annealed".
    cell : {"auto", "elman", "gru", "additive"}, default="auto"
        The straight-through solver's cell. "additive" keeps a rounded running score.
    latent_dim : int or "auto", default="auto"
        The length of that cell's state.
    codebook_init : {"warm", "random"}, default="warm"
        "warm" trains without quantising, and then places the codes by k-means. "random" starts
        them at random, as in the slides.
    n_restarts : int or "auto", default="auto"
        The most networks to train. The best automaton is kept.
    merge_states : bool or "auto", default="auto"
        Merge, split and rewire states for as long as that shortens the description of the
        training data, and write the result back into the net. If False, the table is a net's own.
    patch_size : int or "auto", default="auto"
        Steps of a series per symbol. "auto" is a quarter of the median length.
    n_symbols : int or "auto", default="auto"
        The most symbols that series are quantised to.
    quantize_patches : bool, default=True
        If False, the network reads series unquantised, and there is no ``automaton_``.
    embeddings : mapping from token to vector, str or None, default=None
        Pretrained word vectors, or the name or folder of a Hugging Face model. They help to put
        rare words in groups, and add words that training never saw to the alphabet.
    input_type : {"auto", "series", "tokens"}, default="auto"
        Under "auto", numbers are series and strings are tokens.
    tokenizer : {"auto", "word", "space", "char"} or callable, default="auto"
        "auto" takes words if more than a fifth of the strings hold a space, "space" if they are
        logs of names such as ``disk.open``, and else characters.
    lowercase : bool or "auto", default="auto"
        Whether to ignore letter case. "auto" ignores it in words and in one-case residues,
        unless it tells the training classes apart. It keeps it in other characters, in lists of
        tokens and under a callable tokenizer.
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
    >>> from protoseq import VQRNNClassifier
    >>> from protoseq.datasets import make_tomita
    >>> X, y = make_tomita(4, 300, random_state=0)  # strings without "000"
    >>> clf = VQRNNClassifier(n_restarts=1, max_epochs=40, random_state=0).fit(X, y)
    >>> clf.n_states_
    4
    >>> clf.predict(["1001001", "10001"]).tolist()
    [1, 0]
    """

    # Pickles name the class by its public path, which outlives any move of this file.
    __module__ = "protoseq"
    _readout = AT_END
    _learns_languages = True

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
        embeddings: Any = None,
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
        strings = self._strings(self._read(X))
        return self.prototypes_.weights[self._predictor.final_states(strings)]

    def transform(self, X: Any) -> np.ndarray:
        """The share of its steps that each case spends in each state.

        Parameters
        ----------
        X : container of series or tokens

        Returns
        -------
        ndarray of shape (n_cases, n_states)
            Each step counts for the state after it. An empty case is wholly in the start state.
        """
        strings = self._strings(self._read(X))
        n_cases, lengths = len(strings.lengths), strings.lengths
        cells = strings.owners().astype(int) * self.n_states_ + self._predictor.visited(strings)
        counts = np.bincount(cells, minlength=n_cases * self.n_states_).reshape(n_cases, -1)
        counts[lengths == 0, 0] = 1
        return counts / np.maximum(lengths, 1)[:, None]

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Name the columns of ``transform``: ``state0``, ``state1`` and so on."""
        return self._numbered_names("state", input_features)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        # scikit-learn's check has two columns of a table, but a symbol does not know its place.
        tags.classifier_tags.poor_score = True
        return tags

    def _read_training_data(
        self, X: Unwrapped, y: Any, sample_weight: Any
    ) -> tuple[Reader, Cases, Targets]:
        reader, cases, targets = super()._read_training_data(X, y, sample_weight)
        if self.embeddings is None:
            return reader, cases, targets
        if not (isinstance(reader, TokenReader) and isinstance(cases, TokenCases)):
            raise ValueError("embeddings are for tokens, but X holds series. Leave it at None.")
        if not reader.vocabulary.has_words:
            return reader, cases, targets
        from protoseq.vqrnn.embeddings import with_related_words

        vocabulary = with_related_words(reader.vocabulary, self.embeddings, self.max_vocabulary)
        cases = replace(cases, vocabulary=vocabulary)
        return replace(reader, vocabulary=vocabulary), cases, targets
