"""SCNPro for classes."""

from collections.abc import Callable, Mapping, Sequence
from copy import copy
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from protoseq.estimator.classifier import SequenceClassifier
from protoseq.estimator.parameters import BOOLEAN, one_of
from protoseq.explanations.cases import snapshot
from protoseq.explanations.collection import Explanations
from protoseq.explanations.matches import MatchTable
from protoseq.explanations.records import plain, read_only
from protoseq.objectives import objective_for
from protoseq.scnpro.config import PAPER_METHOD, PAPER_TASKS, RULES
from protoseq.scnpro.data import TrainingData
from protoseq.scnpro.editing import match_classes
from protoseq.scnpro.encoders.registry import NAMES
from protoseq.scnpro.estimator import SCNProEstimator
from protoseq.scnpro.model import Model
from protoseq.scnpro.warm_start import continued_reader, kept_word_settings, update, with_classes
from protoseq.sequences.containers.unwrapping import Unwrapped
from protoseq.sequences.reader import Cases, Reader
from protoseq.sequences.targets.labels import Targets, decide, read_targets
from protoseq.state import State, require

if TYPE_CHECKING:
    from protoseq.training.trainer import Trainer

_KEPT_SETTINGS = ("encoder", "tokenizer", "reverse_complement", "lowercase")


class SCNProClassifier(SequenceClassifier, SCNProEstimator):
    """Classify sequences by how much their segments resemble real training segments.

    Each prototype is compared with every window of a case, and its best match counts. The logits
    are the weighted sum of those similarities, so ``explain`` gives the whole computation. Most
    prototypes do not match a given case, which keeps its explanation short. The method
    builds on SCNPro (Ni et al., 2021), which :meth:`from_paper` sets up.

    Parameters
    ----------
    n_prototypes : int or "auto", default="auto"
        Prototypes per class and filter size. Under "auto" a class gets those that earn a place.
    filter_sizes : sequence of int or float, or "auto", default="auto"
        An int is a width in steps. A float in (0, 1] is a share of the median training length.
        For "sentences" it is one number: the most tokens in a clause.
    sparsity : float, default=1.0
        How much accuracy may be given for shorter explanations. 0 is the most accurate.
    encoder : {"auto", "series", "phrases", "residues", "sentences", "convolution"}, default="auto"
        How windows are compared. "auto" takes "series" for numbers, "residues" for a small
        alphabet of letters, and else "phrases". "sentences" compares clauses by their meaning,
        under the sentence model that ``embeddings`` names. "convolution" is the paper's, and is
        what "auto" takes if ``n_layers`` or ``dilation`` is above 1. "summary" is an older name
        for "auto".
    n_layers : int, default=1
        Stacked convolutions per filter size.
    dilation : int, default=1
        Steps between a convolution's taps. A window spans
        ``n_layers * dilation * (filter_size - 1) + 1`` steps.
    latent_dim : int or "auto", default="auto"
        The length of a window's learned vector, for series and the convolution.
    embedding_dim : int or "auto", default="auto"
        The length of a token's vector, for phrases and the convolution.
    embeddings : str, path or mapping from token to vector, default=None
        Pretrained vectors, which say what tokens are alike: a dict, gensim's KeyedVectors, or the
        name or folder of a Hugging Face model. A model needs the extra ``protoseq[pretrained]``.
        Only ``fit`` reads them, except under "sentences", which needs its model to predict too.
    reverse_complement : bool or "auto", default="auto"
        Whether DNA and RNA are matched on both strands. "auto" does so if the words that tell
        the training classes apart do so on both.
    prototype_init : {"segments", "random"}, default="segments"
        For the convolution: start prototypes on real segments of their class, or at random.
    projection : {"tied", "final"}, default="tied"
        For the convolution: keep prototypes on their segments for the last part of training, or
        move them there once at the end.
    refit_head : bool, default=True
        For the convolution: solve for the head once the prototypes are final. That gives them
        floors, unless ``sparsity`` is 0.
    clustering_weight, evidence_weight, diversity_weight : float, default=0.01
        For the convolution: the weights of the three terms of the paper's Eq. 12.
    min_distance : float, default=1.0
        The squared distance below which the diversity term pushes two prototypes apart.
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
    warm_start : bool, default=False
        Whether ``fit`` updates a fitted model. It then keeps the prototypes and the edits, fits
        their weights again, and adds prototypes for what they do not explain. ``y`` may have new
        classes, and must still have cases of the old ones. The convolution cannot be updated.

    Attributes
    ----------
    prototypes_ : Prototypes
        Real training segments, each with its floor, support and precision.
    coef_ : ndarray of shape (n_classes, n_features_out)
        Non-negative weights: a column per prototype, and two rows for two classes.
    intercept_ : ndarray of shape (n_classes,)
        Zero, except for multi-label.
    classes_ : ndarray of shape (n_classes,)
    history_ : list of dict
        The ``epoch``, ``stage`` and losses of each epoch.

    Notes
    -----
    Each ``"auto"`` is resolved from the training data, and kept in the attribute of the same
    name with a trailing underscore. The manual's page on the methods gives the rules.

    Examples
    --------
    >>> from protoseq import SCNProClassifier
    >>> from protoseq.datasets import make_planted_tokens
    >>> X, y, spans = make_planted_tokens(200, length=30, random_state=0)
    >>> clf = SCNProClassifier(n_prototypes=2, random_state=0).fit(X[:150], y[:150])
    >>> clf.score(X[150:], y[150:]) > 0.9
    True
    >>> explanation = clf.explain(X[150:])[0]
    >>> total = sum(match.contribution for match in explanation.matches)
    >>> bool(abs(total - explanation.logits).max() < 1e-9)
    True
    """

    # Pickles name the class by its public path, which outlives any move of this file.
    __module__ = "protoseq"
    _rules = RULES | {"encoder": one_of("auto", "summary", *NAMES), "warm_start": BOOLEAN}
    _kept: "SCNProClassifier | None" = None  # during a warm start, the model as it was

    def __init__(
        self,
        *,
        n_prototypes: int | str = "auto",
        filter_sizes: Sequence[float] | float | str = "auto",
        sparsity: float = 1.0,
        encoder: str = "auto",
        n_layers: int = 1,
        dilation: int = 1,
        latent_dim: int | str = "auto",
        embedding_dim: int | str = "auto",
        embeddings: Mapping[Any, Any] | str | None = None,
        reverse_complement: bool | str = "auto",
        prototype_init: str = "segments",
        projection: str = "tied",
        refit_head: bool = True,
        clustering_weight: float = 0.01,
        evidence_weight: float = 0.01,
        diversity_weight: float = 0.01,
        min_distance: float = 1.0,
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
        warm_start: bool = False,
    ) -> None:
        self._keep_parameters(locals())

    @classmethod
    def from_paper(cls, task: str, **parameters: Any) -> Self:
        """An estimator set to the method and settings of Ni et al. (2021).

        Parameters
        ----------
        task : {"text", "ecg", "protein"}
            Whose filter sizes and prototype counts to use.
        **parameters
            Any constructor arguments, which take precedence.

        Returns
        -------
        SCNProClassifier
        """
        if task not in PAPER_TASKS:
            raise ValueError(f"task must be 'text', 'ecg' or 'protein', not {task!r}.")
        return cls(**PAPER_METHOD | PAPER_TASKS[task] | parameters)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        if not (self.is_fitted and self.warm_start):
            return super().fit(X, y, sample_weight)
        before, self._kept = dict(vars(self)), copy(self)
        try:
            return super().fit(X, y, sample_weight)
        except BaseException:
            self.__dict__.update(before)
            raise
        finally:
            del self._kept

    fit.__doc__ = SCNProEstimator.fit.__doc__

    def decision_function(self, X: Any) -> np.ndarray:
        """The logits: ``transform(X) @ coef_.T + intercept_``.

        Parameters
        ----------
        X : container of series or tokens

        Returns
        -------
        ndarray of shape (n_cases, n_classes)
            For two classes, scikit-learn's ``(n_cases,)``: the second logit less the first.
        """
        logits = self._logits(self._read(X))
        is_binary = logits.shape[1] == 2 and not self._fitted["is_multilabel"]
        return logits[:, 1] - logits[:, 0] if is_binary else logits

    def predict_proba(self, X: Any) -> np.ndarray:
        """Class probabilities: the softmax of the logits, or their sigmoid for multi-label.

        Parameters
        ----------
        X : container of series or tokens

        Returns
        -------
        ndarray of shape (n_cases, n_classes)
        """
        logits = self._logits(self._read(X))
        return self._predictor.head.objective.response(logits)

    def explain(self, X: Any) -> Explanations:
        """Say where each prototype matches each case, and what that adds to the logits.

        Parameters
        ----------
        X : container of series or tokens

        Returns
        -------
        sequence of MatchExplanation
        """
        cases, model = snapshot(self._read(X)), self._predictor
        logits, matches = self._matches(cases)
        proba = model.head.objective.response(logits)
        predictions = decide(proba, self.classes_, self._fitted["is_multilabel"])
        table = MatchTable(
            cases=cases,
            prototypes=self.prototypes_,
            intercept=self.intercept_,
            predictions=predictions,
            proba=proba,
            logits=logits,
            **matches,
        )
        return self._explanations(table, cases, model.matcher.doubts(cases))

    def _read_training_data(
        self, X: Unwrapped, y: Any, sample_weight: Any
    ) -> tuple[Reader, Cases, Targets]:
        reader, cases, targets = super()._read_training_data(X, y, sample_weight)
        if self._kept is None:
            return reader, cases, targets
        if settings := kept_word_settings(self._kept._reader, reader):
            reader, _ = self._fit_reader(X, targets.strata(), targets.weights, **settings)
        reader = continued_reader(self._kept._reader, reader)
        return reader, reader.read(X), targets

    def _fit_model(self, cases: Cases, targets: Targets, trainer: "Trainer") -> tuple[State, State]:
        if (kept := self._kept) is None:
            return super()._fit_model(cases, targets, trainer)
        model = with_classes(kept._predictor, kept._fitted, targets)
        data = TrainingData(cases, targets, trainer.rows)
        same = {name: getattr(kept, f"{name}_") for name in _KEPT_SETTINGS}
        changed = [
            name for name, own in same.items() if getattr(self, name) not in (own, "summary")
        ]
        self._warn_of_ignored(changed, "on a warm start, which keeps the first fit's")
        encoder, config = self._choose_encoder(data, **same)
        resolved = kept._fitted["resolved"]
        model, config = update(model, kept._reader, resolved, encoder, config, data, trainer)
        model = model.surveyed(cases, targets, trainer.rng)
        return model.to_state(), config.resolved(encoder.ignores(config, data))

    def _read_targets_again(self, y: Any, cases: Cases, sample_weight: Any) -> Targets:
        targets = read_targets(y, len(cases), sample_weight, self.class_weight, cases.ids)
        return match_classes(targets, self._fitted)

    def _restore_terms(self, model: Model) -> tuple[list[State], np.ndarray]:
        is_same = model.head.objective == objective_for(self._fitted["is_multilabel"])
        require(is_same, "its head has another objective")
        self.coef_, self.intercept_, _ = map(read_only, model.terms)
        pairs = zip(self.classes_[model.labels], self.coef_.T, strict=True)
        return [{"label": plain(label), "weights": own} for label, own in pairs], self.classes_
