"""The VQ-RNN transducer: a sequence in, and a sequence out."""

from collections.abc import Callable, Hashable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from protoseq.automata.transducer import Transducer
from protoseq.automata.walking import Strings
from protoseq.estimator.base import SequenceEstimator
from protoseq.estimator.parameters import AUTO, whole
from protoseq.explanations.collection import Explanations
from protoseq.explanations.transductions import TransductionTable
from protoseq.limits import MAX_CODES
from protoseq.sequences.containers.unwrapping import Unwrapped, rereadable
from protoseq.sequences.reader import Cases, Reader
from protoseq.sequences.targets.labels import Targets, read_weights
from protoseq.sequences.targets.pairing import pair_targets
from protoseq.sequences.tokens.cases import TokenCases
from protoseq.state import State
from protoseq.vqrnn.alphabets import spell, with_unknown
from protoseq.vqrnn.readouts import AT_EACH_STEP
from protoseq.vqrnn.transduction.outputs import ChunkTargets, aligned_targets, are_written

if TYPE_CHECKING:
    from protoseq.training.trainer import Trainer


class VQRNNTransducer(SequenceEstimator):
    """Rewrite sequences of tokens, with a VQ-RNN that compiles to a finite-state transducer.

    The pairs need no alignment, and their lengths may differ. The output has to follow the order
    of the input: a transducer cannot reverse or reorder it.

    Parameters
    ----------
    n_prototypes : int or "auto", default="auto"
        Codes with which the net remembers what it has read.
    lookahead : int or "auto", default="auto"
        How many later symbols a symbol's output may wait for. "auto" is 2, or less where
        hundreds of symbols would make the table too large.
    n_restarts : int or "auto", default="auto"
        The most networks to train. The best automaton is kept.
    lowercase : bool, default=False
        Whether to ignore the letter case of the input.
    tokenizer, max_vocabulary, pad_token, max_epochs, batch_size, learning_rate
        As in :class:`VQRNNClassifier`.
    early_stopping, validation_fraction, random_state, verbose, device, callbacks
        As in :class:`VQRNNClassifier`.

    Attributes
    ----------
    n_states_ : int
    classes_ : ndarray of tuples
        The runs of output tokens among which ``net_`` chooses at each symbol, and at the end.
    history_ : list of dict
        The ``epoch``, ``stage`` and losses of each epoch.

    Notes
    -----
    ``y`` holds a list of tokens or a string for each case. Strings are split at spaces if more
    than a fifth of them hold one, and else into letters, each with its combining marks.

    Examples
    --------
    >>> from protoseq import VQRNNTransducer
    >>> X = [f"{n:b}" for n in range(200)]
    >>> y = [text.replace("10", "x") for text in X]
    >>> model = VQRNNTransducer(max_epochs=20, random_state=0).fit(X, y)
    >>> "".join(model.predict(["1101001110"])[0])
    '1xx011x'
    """

    # Pickles name the class by its public path, which outlives any move of this file.
    __module__ = "protoseq"
    _rules = {  # noqa: RUF012
        "n_prototypes": AUTO | whole(1, MAX_CODES),
        "lookahead": AUTO | whole(0, 8),
        "n_restarts": AUTO | whole(1),
    }
    # Numbers are always token ids here.
    input_type = "tokens"

    def __init__(
        self,
        *,
        n_prototypes: int | str = "auto",
        lookahead: int | str = "auto",
        n_restarts: int | str = "auto",
        tokenizer: str | Callable[[str], Any] = "auto",
        lowercase: bool = False,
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

    @property
    def automaton_(self) -> Transducer:
        """The transducer that makes the predictions."""
        check_is_fitted(self)
        return self._predictor

    def encode(self, X: Any) -> list[list[Hashable]]:
        """Each case as a list of the transducer's symbols.

        Parameters
        ----------
        X : container of tokens

        Returns
        -------
        list of lists
        """
        return spell(Strings.of(self._read_tokens(X)), self._predictor.alphabet)

    def predict(self, X: Any) -> list[list[Hashable]]:
        """The tokens that the transducer writes for each case.

        Parameters
        ----------
        X : container of tokens

        Returns
        -------
        list of lists
        """
        return self.automaton_.predict(self.encode(X))

    def explain(self, X: Any) -> Explanations:
        """Give what each step read and wrote.

        Parameters
        ----------
        X : container of tokens

        Returns
        -------
        sequence of Transduction
        """
        cases = self._read_tokens(X)
        return self._explanations(TransductionTable(cases, self._predictor), cases)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of cases whose output is wholly right.

        Parameters
        ----------
        X : container of tokens
        y : sequence of strings or of lists of tokens
        sample_weight : array-like of shape (n_cases,), default=None

        Returns
        -------
        float
        """
        X = rereadable(X)
        predicted = self.predict(X)
        y, sample_weight = pair_targets(y, sample_weight, self._unwrap(X).ids)
        is_right = are_written(predicted, y, self.pad_token, self._fitted["model"]["is_spaced"])
        return float(np.average(is_right, weights=read_weights(sample_weight, len(predicted))))

    def _read_tokens(self, X: Any) -> TokenCases:
        cases = self._read(X)
        assert isinstance(cases, TokenCases)
        return cases

    def _read_training_data(
        self, X: Unwrapped, y: Any, sample_weight: Any
    ) -> tuple[Reader, Cases, Targets]:
        weights = read_weights(sample_weight, len(X.cases))
        reader, cases = self._fit_reader(X, None, weights)
        assert isinstance(cases, TokenCases)
        return reader, cases, aligned_targets(cases, y, weights, self.pad_token)

    def _training_rows(self, cases: Cases, targets: Targets) -> tuple[np.ndarray, np.ndarray]:
        ends = np.cumsum(cases.lengths + 1) - 1
        return np.flatnonzero(targets.weights[ends]), np.zeros(len(cases), dtype=int)

    def _fit_model(self, cases: Cases, targets: Targets, trainer: "Trainer") -> tuple[State, State]:
        from protoseq.vqrnn.transduction.fit import TransducerSolver
        from protoseq.vqrnn.transduction.network import Mealy
        from protoseq.vqrnn.writing import write_back

        assert isinstance(cases, TokenCases) and isinstance(targets, ChunkTargets)
        solver = TransducerSolver(self.get_params(deep=False), cases, trainer)
        tables, self.net_ = solver.solve()
        self.net_.classes = np.arange(len(tables["outputs"]))
        write_back(self.net_, Mealy, Mealy.state_of(_transducer(tables, cases.vocabulary.tokens)))
        return tables | {"is_spaced": targets.is_spaced}, solver.resolved

    def _restore_model(self, state: State) -> None:
        self._predictor = _transducer(state, self._fitted["reader"]["tokens"])
        self.n_states_ = self._predictor.n_states
        self.classes_ = np.fromiter(self._predictor.outputs, object)

    def _net_recipe(self) -> State:
        from protoseq.vqrnn.network import FeedMaker, net_recipe
        from protoseq.vqrnn.transduction.network import Mealy

        make_feed = FeedMaker(self._fitted["reader"], None, AT_EACH_STEP, marks_ends=True)
        return net_recipe(Mealy, Mealy.state_of(self._predictor), make_feed)


def _transducer(state: State, tokens: tuple[Hashable, ...]) -> Transducer:
    alphabet = with_unknown(tokens)
    tables = (state[name] for name in ("transitions", "writes", "outputs", "edge_counts"))
    return Transducer(alphabet, alphabet[0], *tables)
