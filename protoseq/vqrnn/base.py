"""What the VQ-RNN classifier and tagger share."""

from collections.abc import Hashable
from dataclasses import fields, replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from protoseq.automata.automaton import Automaton
from protoseq.automata.walking import Strings
from protoseq.estimator.base import SequenceEstimator
from protoseq.estimator.parameters import AUTO, BOOLEAN, one_of, whole
from protoseq.explanations.cases import snapshot
from protoseq.explanations.collection import Explanations
from protoseq.explanations.paths import PathTable
from protoseq.explanations.prototypes import Prototype, Prototypes
from protoseq.explanations.records import plain, read_only
from protoseq.limits import MAX_CASE_LENGTH, MAX_CODES
from protoseq.sequences.reader import Cases, TokenReader
from protoseq.sequences.targets.labels import Targets, decide
from protoseq.sequences.tokens.cases import TokenCases
from protoseq.state import State, require
from protoseq.vqrnn.alphabets import spell, with_unknown
from protoseq.vqrnn.config import Parameters
from protoseq.vqrnn.model import Model, read_strings
from protoseq.vqrnn.readouts import Readout

# The fit is imported when it is needed, so that a stored model predicts without torch.
if TYPE_CHECKING:
    from protoseq.training.trainer import Trainer

RULES = {
    "n_prototypes": AUTO | whole(1),
    "n_layers": whole(1, 16),
    "solver": one_of("auto", "grouped", "annealed", "straight-through"),
    "cell": one_of("auto", "elman", "gru", "additive"),
    "latent_dim": AUTO | whole(1, 4_096),
    "codebook_init": one_of("warm", "random"),
    "n_restarts": AUTO | whole(1),
    "merge_states": AUTO | BOOLEAN,
    "patch_size": AUTO | whole(1, MAX_CASE_LENGTH),
    "n_symbols": AUTO | whole(1, MAX_CODES),
    "quantize_patches": BOOLEAN,
}
_PAPER_METHOD = {
    "solver": "straight-through",
    "cell": "elman",
    "codebook_init": "random",
    "n_restarts": 1,
    "merge_states": False,
}
_NO_AUTOMATON = (
    "There is no automaton, because quantize_patches=False leaves the patches as real vectors, "
    "which form no finite alphabet. Fit with quantize_patches=True to get one."
)


class AutomatonEstimator(SequenceEstimator):
    """Predicts from the table, or from the cell if patches stay unquantised."""

    _rules = RULES
    _derived = (*SequenceEstimator._derived, "_automaton")
    _readout: ClassVar[Readout]

    @classmethod
    def from_paper(cls, **parameters: Any) -> Self:
        """An estimator set to the slides' method: an Elman cell and a random codebook.

        Parameters
        ----------
        **parameters
            Any constructor arguments, which take precedence.
        """
        return cls(**_PAPER_METHOD | parameters)

    @property
    def automaton_(self) -> Automaton:
        """The automaton that makes the predictions."""
        check_is_fitted(self)
        if self._automaton is None:
            raise AttributeError(_NO_AUTOMATON)
        return self._automaton

    def encode(self, X: Any) -> list[list[Hashable]]:
        """Each case as a list of the automaton's symbols.

        Parameters
        ----------
        X : container of series or tokens

        Returns
        -------
        list of lists
            Tokens in their plain spelling, or symbol numbers for series.
        """
        strings = self._strings(self._read(X))
        if self._automaton is None:
            raise ValueError(_NO_AUTOMATON)
        return spell(strings, self._automaton.alphabet)

    def explain(self, X: Any) -> Explanations:
        """Give the path that each case walks, with the confidence after every step.

        Parameters
        ----------
        X : container of series or tokens

        Returns
        -------
        sequence of PathExplanation
        """
        cases = snapshot(self._read(X))
        strings = self._strings(cases)
        table = PathTable(
            cases,
            strings.offsets,
            strings.lengths,
            strings.symbols,
            self._predictor.visited(strings),
            self.patch_size_ or 1,
            self.prototypes_.weights,
            self.prototypes_.classes,
            self._automaton,
            self._fitted["is_multilabel"],
            self._readout.labels_each_step,
        )
        return self._explanations(table, cases)

    def _fit_model(self, cases: Cases, targets: Targets, trainer: "Trainer") -> tuple[State, State]:
        from protoseq.vqrnn.fit import fit_model

        parameters = self._parameters()
        if isinstance(cases, TokenCases):
            self._warn_of_ignored(["patch_size", "n_symbols", "quantize_patches"], "on tokens")
            parameters = replace(parameters, quantize_patches=True)
        elif not self.quantize_patches:
            self._warn_of_ignored(["n_symbols"], "with quantize_patches=False")
        model, resolved, self.net_ = fit_model(parameters, cases, self._readout, trainer)
        if resolved["latent_dim"] is None:
            self._warn_of_ignored(["latent_dim"], f"with solver={resolved['solver']!r}")
        elif self.solver != resolved["solver"]:
            self._warn_of_ignored(["solver"], "with quantize_patches=False")
        return model.to_state(), resolved

    def _parameters(self) -> Parameters:
        names = {field.name for field in fields(Parameters)}
        return Parameters(**{k: v for k, v in self.get_params(deep=False).items() if k in names})

    def _restore_model(self, state: State) -> None:
        self._predictor = model = Model.from_state(state)
        proba, is_multilabel = model.proba, self._fitted["is_multilabel"]
        patcher, center = model.series_reader, self._fitted["reader"].get("center")
        require(proba.shape[1] == len(self.classes_), "proba does not fit the classes")
        require(
            (patcher and (patcher.n_channels, patcher.width))
            == (None if center is None else (len(center), self.patch_size_)),
            "the patches do not fit the input",
        )
        self._automaton = None
        if model.transitions is not None:
            alphabet, unknown = self._alphabet(model.transitions.shape[1])
            self._automaton = Automaton(
                alphabet,
                model.transitions,
                proba,
                self.classes_,
                is_multilabel=is_multilabel,
                unknown=unknown,
                state_counts=model.state_counts,
                edge_counts=model.edge_counts,
            )
        self.n_states_ = len(proba)
        self.state_usage_ = read_only(model.state_counts / model.state_counts.sum())
        labels = decide(proba, self.classes_, is_multilabel)
        self.prototypes_ = self._records(model.prototypes, labels, proba, model.vectors())
        if model.patches:
            self.symbols_ = self._patch_records(model)

    def _alphabet(self, size: int) -> tuple[tuple[Hashable, ...], Hashable]:
        """The symbols, and the one among them that stands for unknown tokens."""
        if not isinstance(self._reader, TokenReader):
            return tuple(range(size)), None
        alphabet = with_unknown(self._reader.vocabulary.tokens)
        return alphabet, alphabet[0]

    def _patch_records(self, model: Model) -> Prototypes:
        """Each symbol's real patch. Its weights are the mean confidence just after reading it."""
        assert model.patcher is not None and model.edge_counts is not None
        uses = model.edge_counts + 1e-9
        after = [(uses * column[model.transitions]).sum(axis=0) for column in model.proba.T]
        weights = np.column_stack(after) / uses.sum(axis=0)[:, None]
        vectors = model.patcher["centroids"].astype(np.float64)
        return self._records(model.patches, np.arange(len(weights)), weights, vectors)

    def _records(
        self, excerpts: list[State], labels: np.ndarray, weights: np.ndarray, vectors: np.ndarray
    ) -> Prototypes:
        items = tuple(
            Prototype(label=plain(label), weights=own_weights, vector=vector, **source)
            for source, label, own_weights, vector in zip(
                excerpts, labels, weights, vectors, strict=True
            )
        )
        return Prototypes(items, self.classes_, self._fitted["reader"].get("channel_names"))

    def _net_recipe(self) -> State:
        from protoseq.vqrnn.network import FeedMaker, net_recipe
        from protoseq.vqrnn.writing import written

        model, fitted, readout = self._predictor, self._fitted, self._readout
        flags = self.merge_states_, fitted["is_multilabel"], readout.labels_each_step
        return net_recipe(
            *written(model, *flags), FeedMaker(fitted["reader"], model.patcher, readout)
        )

    def _strings(self, cases: Cases) -> Strings:
        return read_strings(cases, self._predictor.series_reader)
