"""The one fit flow, and the ties to scikit-learn and sktime."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from copy import copy, deepcopy
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import sktime.base
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from protoseq.estimator.familiarity.judging import (
    check_familiarity,
    find_doubts,
    fit_familiarity,
    guess_familiarity,
    warn_of_long_cases,
)
from protoseq.estimator.parameters import (
    SHARED_RULES,
    Rule,
    check_parameters,
    is_default,
    private_generator,
)
from protoseq.estimator.vector_table import as_given, viewed
from protoseq.estimator.versions import FORMAT, migrate
from protoseq.explanations.collection import Doubted, Explanations
from protoseq.explanations.records import plain
from protoseq.sequences.alerts import warn
from protoseq.sequences.containers.unwrapping import Unwrapped, has_multi_index, unwrap
from protoseq.sequences.reader import Cases, Reader, fit_reader, reader_from_state
from protoseq.sequences.tables import column_names, warn_of_odd_steps, warn_of_odd_table
from protoseq.sequences.targets.labels import Targets
from protoseq.sequences.targets.pairing import is_long_table, pair_targets
from protoseq.state import Shapes, State, require
from protoseq.training.batches import hold_out
from protoseq.version import __version__

# Torch and skorch are imported when a net is needed, so that a stored model predicts without them.
if TYPE_CHECKING:
    from protoseq.training.net import SequenceNet
    from protoseq.training.trainer import Trainer

_FOR_TOKENS = ("tokenizer", "lowercase", "max_vocabulary")
_SKTIME_ATTRIBUTES = ("_is_fitted", "_tags_dynamic", "_config_dynamic")


class SequenceEstimator(BaseEstimator, sktime.base.BaseEstimator, ABC):
    """Base of the estimators.

    ``fit`` produces plain state, and every fitted attribute is derived from that state. Loading
    runs the same derivation, so a loaded model cannot differ from a fitted one.
    """

    _rules: ClassVar[dict[str, Rule]]
    # Private attributes that ``_restore`` sets, beside those with a trailing underscore.
    _derived: ClassVar[tuple[str, ...]] = ("_fitted", "_reader", "_predictor", "_familiarity")
    # If so, strings of symbols far longer than those of training are what the model is for.
    _learns_languages: ClassVar[bool] = False
    # For sktime, which otherwise takes an estimator to be deterministic.
    _tags: ClassVar[dict[str, Any]] = {
        "capability:random_state": True,
        "property:randomness": "derandomized",
    }
    _has_classes: ClassVar[bool] = True
    _labels_each_step: ClassVar[bool] = True
    classes_: np.ndarray

    # sktime compares parameters, which makes estimators unhashable and fitted ones equal.
    __eq__ = object.__eq__
    __hash__ = object.__hash__

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from labelled sequences.

        Parameters
        ----------
        X : container of series or tokens
            Arrays, frames, panels, strings or lists of tokens, one entry per case.
        y : array-like
            One label per case, or a 2D 0/1 indicator for multi-label. A regressor takes one number
            per case, and a tagger or a transducer one sequence. A pandas object indexed by the ids
            of the cases is paired with them by id, as is ``sample_weight``.
        sample_weight : array-like of shape (n_cases,), default=None
            Each case's weight. A case of weight 0 is left out of training.

        Returns
        -------
        self
        """
        self._clear()
        try:
            check_parameters(self.get_params(deep=False), SHARED_RULES | self._rules)
            self._restore(self._fit_state(X, y, sample_weight))
        except BaseException:
            self._clear()
            raise
        return self

    @cached_property
    def net_(self) -> "SequenceNet":
        """The skorch net. A loaded model rebuilds it on first use."""
        check_is_fitted(self)
        from protoseq.training.trainer import build_net

        fitted = self._fitted
        settings = {name: fitted["resolved"][name] for name in ("batch_size", "max_epochs")}
        return build_net(
            len(fitted["classes"]),
            fitted["is_multilabel"],
            not self._has_classes,
            lr=fitted["resolved"]["learning_rate"],
            device=self.device_,
            **settings | self._net_recipe(),
        )

    @cached_property
    def device_(self) -> str:
        """Where ``net_`` runs: the device of the fit, or the CPU if this machine lacks it."""
        check_is_fitted(self)
        from protoseq.training.devices import resolve_device

        try:
            return resolve_device(self._fitted["device"])
        except ValueError:
            return "cpu"

    @property
    def is_fitted(self) -> bool:
        """Whether ``fit`` has finished."""
        return "_fitted" in vars(self)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The parameters by name. A large ``embeddings`` mapping comes as a read-only view.

        Parameters
        ----------
        deep : bool, default=True
            Whether to include those of parameters that are estimators.

        Returns
        -------
        dict
        """
        parameters = super().get_params(deep)
        return {name: viewed(v) if name == "embeddings" else v for name, v in parameters.items()}

    def __sklearn_is_fitted__(self) -> bool:
        return self.is_fitted

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.three_d_array = True
        tags.target_tags.required = True
        return tags

    def __getstate__(self) -> State:
        parameters = {name: as_given(v) for name, v in self.get_params(deep=False).items()}
        known = {*parameters, *self._fitted_names(), *_SKTIME_ATTRIBUTES}
        return {
            "format": FORMAT,
            "version": __version__,
            "parameters": parameters,
            "fitted": vars(self).get("_fitted"),
            # Such as what set_output and set_fit_request leave on the instance.
            "attributes": {name: v for name, v in vars(self).items() if name not in known},
        }

    def __setstate__(self, state: State) -> None:
        try:
            state = migrate(state)
            type(self).__init__(self, **state["parameters"])
            self.__dict__.update({name: copy(v) for name, v in state["attributes"].items()})
            if state["fitted"] is not None:
                self._restore(state["fitted"])
        # The checks name what they can. A part may also be missing, or of another type.
        except (AttributeError, LookupError, TypeError) as error:
            raise ValueError(f"The model is damaged: {error!r}.") from error

    @abstractmethod
    def _read_training_data(
        self, X: Unwrapped, y: Any, sample_weight: Any
    ) -> tuple[Reader, Cases, Targets]: ...

    @abstractmethod
    def _fit_model(self, cases: Cases, targets: Targets, trainer: "Trainer") -> tuple[State, State]:
        """Train. Return the model's plain state, and the values that ``"auto"`` took."""

    @abstractmethod
    def _restore_model(self, model: State) -> None: ...

    @abstractmethod
    def _net_recipe(self) -> State:
        """The module, criterion and ``make_feed`` of the fitted model's net."""

    def _fit_state(self, X: Any, y: Any, sample_weight: Any) -> State:
        from protoseq.training.devices import resolve_device

        device = resolve_device(self.device)
        unwrapped = unwrap(X, is_long_table(X, y, has_step_labels=self._labels_each_step))
        y, sample_weight = pair_targets(y, sample_weight, unwrapped.ids)
        reader, cases, targets = self._read_training_data(unwrapped, y, sample_weight)
        reader_state = reader.to_state()
        if unwrapped.is_table and reader_state["kind"] == "series":
            validate_data(self, X, skip_check_array=True)
        warn_of_odd_table(X, unwrapped, cases, self.input_type)
        if reader_state["kind"] == "series":
            self._warn_of_ignored(_FOR_TOKENS, "on series")
        elif reader_state["splitter"] is None:
            self._warn_of_ignored(["tokenizer"], "on lists of tokens")
        if not self.early_stopping:
            self._warn_of_ignored(["validation_fraction"], "without early_stopping")
        trainer = self._make_trainer(cases, targets, reader_state, device)
        model, resolved = self._fit_model(cases, targets, trainer)
        is_symbols = reader_state["kind"] == "tokens" and reader_state["splitter"] != "word"
        reads_any_length = self._labels_each_step or (is_symbols and self._learns_languages)
        table = {name: vars(self).get(f"{name}_") for name in ("n_features_in", "feature_names_in")}
        return {
            "reader": reader_state,
            "classes": targets.classes,
            "is_multilabel": targets.is_multilabel,
            "label_names": targets.label_names,
            "device": device,
            "resolved": resolved | {name: v for name, v in table.items() if v is not None},
            "history": trainer.history,
            "model": model,
            "familiarity": fit_familiarity(
                cases, np.union1d(trainer.rows, trainer.validation_rows), reads_any_length
            ),
        }

    def _warn_of_ignored(self, names: Iterable[str], when: str) -> None:
        """Warn of those parameters that the user has set. ``when`` completes "has no effect"."""
        defaults = inspect.signature(type(self).__init__).parameters
        for name in names:
            if name in defaults and not is_default(getattr(self, name), defaults[name].default):
                warn(f"{name} has no effect {when}.")

    def _fit_reader(
        self, X: Unwrapped, labels: np.ndarray | None, weights: np.ndarray, **overrides: Any
    ) -> tuple[Reader, Cases]:
        settings = {name: getattr(self, name) for name in ("input_type", *_FOR_TOKENS)} | overrides
        return fit_reader(X, labels, weights, pad_token=plain(self.pad_token), **settings)

    def _make_trainer(
        self, cases: Cases, targets: Targets, reader: State, device: str
    ) -> "Trainer":
        from protoseq.training.trainer import Trainer

        rng = private_generator(self.random_state)
        rows, strata = self._training_rows(cases, targets)
        validation = rows[:0]
        if self.early_stopping:
            rows, validation = hold_out(rows, strata, self.validation_fraction, rng)
            if not len(validation):
                self._warn_of_ignored(["early_stopping"], "with too few cases to hold any out")
        return Trainer(rows, validation, targets, reader, rng, device, self.verbose, self.callbacks)

    def _training_rows(self, cases: Cases, targets: Targets) -> tuple[np.ndarray, np.ndarray]:
        """The cases that carry weight, and every case's stratum."""
        return np.flatnonzero(targets.weights), targets.strata()

    def _restore(self, fitted: State) -> None:
        reader = fitted["reader"]
        self._reader = reader_from_state(reader)
        Shapes().array("classes", fitted["classes"], "biufmMOSTU", None)
        require(isinstance(fitted["is_multilabel"], bool), "is_multilabel is no flag")
        if self._has_classes:
            self.classes_ = fitted["classes"].copy()
        self.history_ = deepcopy(fitted["history"])
        self.input_type_ = reader["kind"]
        self.tokenizer_ = "char" if reader.get("splitter") == "residue" else reader.get("splitter")
        self.lowercase_ = reader.get("lowercase", False)
        for name, value in fitted["resolved"].items():
            setattr(self, f"{name}_", deepcopy(value))
        self._fitted = fitted
        self._restore_model(fitted["model"])
        self._familiarity = fitted.get("familiarity") or guess_familiarity(
            self.input_type_ == "series", self.prototypes_, fitted["resolved"].get("n_features_in")
        )
        check_familiarity(self._familiarity, len(reader.get("tokens", ())) + 1)

    def _fitted_names(self) -> Sequence[str]:
        return [name for name in vars(self) if name.endswith("_") or name in self._derived]

    def _clear(self) -> None:
        for name in self._fitted_names():
            delattr(self, name)

    def _unwrap(self, X: Any) -> Unwrapped:
        """The cases of ``X`` and their ids, as this fitted model takes them."""
        check_is_fitted(self)
        if not has_multi_index(X):
            return unwrap(X)
        return unwrap(X, self._reader.takes_long_table(X.shape[1] if X.ndim == 2 else 1))

    def _read(self, X: Any) -> Cases:
        """Check and read input for a fitted model."""
        unwrapped = self._unwrap(X)
        cases = self._reader.read(unwrapped)
        if unwrapped.is_table and hasattr(self, "n_features_in_"):
            self._check_table(X, cases)
        elif unwrapped.is_table and self.input_type_ == "series":
            warn_of_odd_steps(column_names(X), None)
        # A sentence model knows words that training never saw.
        if getattr(self, "encoder_", None) != "sentences":
            self._reader.warn_of_surprises(cases)
        warn_of_long_cases(cases, self._familiarity)
        return cases

    def _explanations(
        self, record_at: Callable[[int], Any], cases: Cases, doubts: np.ndarray | None = None
    ) -> Explanations:
        """What ``explain`` returns: a model's records, each marked if its case is unfamiliar."""
        doubts = find_doubts(cases, self._familiarity) if doubts is None else doubts
        return Explanations(Doubted(record_at, doubts), range(len(cases)))

    def _check_table(self, X: Any, cases: Cases) -> None:
        if len(cases) == self.n_features_in_ > 1 and cases.lengths.max() == 1:
            raise ValueError(
                f"X has 1 features, but {type(self).__name__} is expecting {len(cases)} features "
                "as input. It looks like one case in a column: pass X.T."
            )
        validate_data(self, X, reset=False, skip_check_array=True)

    def _keep_parameters(self, arguments: dict[str, Any]) -> None:
        """Store a constructor's arguments unchanged, as scikit-learn requires."""
        for name, value in arguments.items():
            if name not in ("self", "__class__"):
                setattr(self, name, value)
        sktime.base.BaseEstimator.__init__(self)
