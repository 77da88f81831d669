"""What SCNPro's classifier and regressor share."""

from abc import abstractmethod
from copy import deepcopy
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from protoseq.estimator.cases import CaseEstimator
from protoseq.estimator.parameters import private_generator
from protoseq.explanations.prototypes import Prototype, Prototypes
from protoseq.scnpro.config import Config
from protoseq.scnpro.data import TrainingData
from protoseq.scnpro.editing import Editor, with_vetoes
from protoseq.scnpro.encoders.base import Encoder
from protoseq.scnpro.encoders.registry import choose_encoder
from protoseq.scnpro.model import Model
from protoseq.sequences.reader import Cases
from protoseq.sequences.targets.labels import Targets
from protoseq.state import State, require

if TYPE_CHECKING:
    from protoseq.training.trainer import Trainer


class SCNProEstimator(CaseEstimator):
    _predictor: Model

    def transform(self, X: Any) -> np.ndarray:
        """Each case's similarity to each prototype, from 0 to 1.

        Parameters
        ----------
        X : container of series or tokens

        Returns
        -------
        ndarray of shape (n_cases, n_features_out)
            One column for each of ``prototypes_``.
        """
        cases = self._read(X)
        return self._predictor.similarities(cases, np.arange(len(cases)))

    def prune(self, X: Any, y: Any, n_keep: int, sample_weight: Any = None) -> Self:
        """Keep the best few prototypes of each class, and solve the head again.

        Parameters
        ----------
        X : container of series or tokens
        y : array-like
            Labelled cases of every class, usually the training data. Each prototype's support
            and precision are counted again on them.
        n_keep : int
            Prototypes per class, over all filter sizes. A regressor keeps so many that raise the
            prediction, and so many that lower it.
        sample_weight : array-like of shape (n_cases,), default=None

        Returns
        -------
        estimator
            A new fitted estimator. Cloning or refitting it discards the pruning.
        """
        return self._with_model(self._editor(X, y, sample_weight).prune(self._predictor, n_keep))

    def edit_prototypes(
        self,
        X: Any,
        y: Any,
        drop: Any = None,
        add: Any = None,
        sample_weight: Any = None,
        *,
        veto: Any = None,
    ) -> Self:
        """Remove prototypes or their stand-in words, or add segments, and solve the head again.

        Parameters
        ----------
        X : container of series or tokens
        y : array-like
            Labelled cases of every class.
        drop : list of int, default=None
            Indices into ``prototypes_``.
        add : list of (case, start, stop), default=None
            Segments of ``X``, in steps or tokens. Each stands for its case's class, comes last
            in ``prototypes_`` and has ``source="edit"``. If a case has several labels, name one
            as a fourth item.
        sample_weight : array-like of shape (n_cases,), default=None
        veto : list of word or (prototype, word), default=None
            Words that no longer stand in for another word: in any prototype, or in the one with
            that index into ``prototypes_``. ``Prototype.accepts`` lists the words that do.

        Returns
        -------
        estimator
            A new fitted estimator. Cloning or refitting it discards the edit.
        """
        editor = self._editor(X, y, sample_weight)
        model = with_vetoes(self._predictor, () if veto is None else veto, self._reader)
        return self._with_model(*editor.edit(model, drop, add))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Name the columns of ``transform``: ``prototype0``, ``prototype1`` and so on."""
        return self._numbered_names("prototype", input_features)

    @abstractmethod
    def _read_targets_again(self, y: Any, cases: Cases, sample_weight: Any) -> Targets:
        """For an edit, in the terms of the fitted model."""

    @abstractmethod
    def _restore_terms(self, model: Model) -> tuple[list[State], np.ndarray]:
        """Set ``coef_`` and ``intercept_``. Return the records' weights, and their classes."""

    def _fit_model(self, cases: Cases, targets: Targets, trainer: "Trainer") -> tuple[State, State]:
        from protoseq.scnpro.fit import train_model

        data = TrainingData(cases, targets, trainer.rows)
        encoder, config = self._choose_encoder(data)
        model, config, self.net_ = train_model(encoder, config, data, trainer)
        model = model.surveyed(cases, targets, trainer.rng)
        return model.to_state(), config.resolved(encoder.ignores(config, data))

    def _choose_encoder(self, data: TrainingData, **overrides: Any) -> tuple[Encoder, Config]:
        config = Config.from_parameters(self.get_params(deep=False) | overrides, data.lengths)
        encoder = choose_encoder(config, data)
        when = f"on this fit with encoder={encoder.name!r}"
        self._warn_of_ignored(encoder.ignores(config, data), when)
        return encoder, config

    def _restore_model(self, state: State) -> None:
        model = Model.from_state(**state)
        self._predictor = model = model.on(self.device_) if model.matcher.needs_torch else model
        model.check_reader(self._reader)
        require(len(model.head.intercept) == len(self._fitted["classes"]), "its classes differ")
        terms, classes = self._restore_terms(model)
        items = tuple(
            Prototype(
                floor=floor,
                radius=radius if radius < np.inf else None,
                **stored,
                **described,
                **own,
            )
            for stored, described, own, floor, radius in zip(
                model.prototypes,
                model.matcher.describe(self._reader),
                terms,
                model.terms.floors.tolist(),
                model.head.radii.tolist(),
                strict=True,
            )
        )
        channel_names = self._fitted["reader"].get("channel_names")
        branches = tuple(model.matcher.branches().tolist())
        self.prototypes_ = Prototypes(
            items, classes, channel_names, branches, **model.matcher.describe_all()
        )

    def _net_recipe(self) -> State:
        from protoseq.scnpro.network import BriefLoss, net_recipe

        loss = {"criterion": BriefLoss, "criterion__objective": self._predictor.head.objective}
        return net_recipe(self._predictor.network, self._fitted["reader"]) | loss

    def _editor(self, X: Any, y: Any, sample_weight: Any) -> Editor:
        cases = self._read(X)
        targets = self._read_targets_again(y, cases, sample_weight)
        data = TrainingData(cases, targets, np.flatnonzero(targets.weights))
        return Editor(data, private_generator(deepcopy(self.random_state)))

    def _with_model(self, model: Model, new_tokens: tuple[Any, ...] = ()) -> Self:
        edited, fitted = type(self)(), self._fitted | {"model": model.to_state()}
        if new_tokens:
            fitted["reader"] = fitted["reader"] | {
                "tokens": fitted["reader"]["tokens"] + new_tokens
            }
        edited.__setstate__(self.__getstate__() | {"fitted": fitted})
        return edited

    def _logits(self, cases: Cases) -> np.ndarray:
        return self._predictor.logits(cases, np.arange(len(cases)))

    def _matches(self, cases: Cases) -> tuple[np.ndarray, State]:
        """The logits, and the fields of a table of matches."""
        model, similarities = self._predictor, np.empty((len(cases), len(self.prototypes_)))
        starts, widths = np.empty((2, *similarities.shape), dtype=np.int32)
        is_reverse = np.empty(starts.shape, dtype=bool) if self.prototypes_.both_strands else None
        logits = np.empty((len(cases), len(model.terms.intercept)))
        for rows, chunk, found in model.scan(cases, np.arange(len(cases))):
            similarities[rows], starts[rows], widths[rows] = chunk, found.starts, found.widths
            if is_reverse is not None:
                is_reverse[rows] = found.is_reverse
            logits[rows] = model.logits_of(chunk)
        places = {"starts": starts, "widths": widths, "is_reverse": is_reverse}
        return logits, places | {"similarities": similarities, "details": model.matcher.details}
