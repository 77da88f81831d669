"""The SCNPro estimator."""

from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from protoseq.estimator.classifier import SequenceClassifier
from protoseq.estimator.parameters import one_of, private_generator
from protoseq.explanations.cases import snapshot
from protoseq.explanations.collection import Explanations
from protoseq.explanations.matches import MatchTable
from protoseq.explanations.prototypes import Prototype, Prototypes
from protoseq.explanations.records import plain, read_only
from protoseq.scnpro.config import PAPER_METHOD, PAPER_TASKS, RULES, Config
from protoseq.scnpro.data import TrainingData
from protoseq.scnpro.editing import Editor, match_classes, with_vetoes
from protoseq.scnpro.encoders.registry import NAMES, choose_encoder
from protoseq.scnpro.model import Model
from protoseq.sequences.reader import Cases
from protoseq.sequences.targets.labels import Targets, decide, read_targets
from protoseq.state import State, require

if TYPE_CHECKING:
    from protoseq.training.trainer import Trainer


class SCNProClassifier(SequenceClassifier):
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
    sparsity : float, default=1.0
        How much accuracy may be given for shorter explanations. 0 is the most accurate.
    encoder : {"auto", "series", "phrases", "residues", "convolution", "summary"}, default="auto"
        How windows are compared. "auto" and "summary" take "series" for numbers, "residues" for
        a small alphabet of letters, and else "phrases". "convolution" is the paper's, and is
        what "auto" takes if ``n_layers`` or ``dilation`` is above 1.
    n_layers : int, default=1
        Stacked convolutions per filter size.
    dilation : int, default=1
        Steps between a convolution's taps. A window spans
        ``n_layers * dilation * (filter_size - 1) + 1`` steps.
    latent_dim : int or "auto", default="auto"
        The length of a window's learned vector, for series and the convolution.
    embedding_dim : int or "auto", default="auto"
        The length of a token's vector. Phrases use the vectors to find words that are alike.
    embeddings : str, path or mapping from token to vector, default=None
        Pretrained vectors to start from: a dict, gensim's KeyedVectors, or the name or folder of
        a Hugging Face encoder. The last needs the extra ``protoseq[pretrained]``, in ``fit`` only.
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
    _rules = RULES | {"encoder": one_of("auto", "summary", *NAMES)}
    _predictor: Model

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
        embeddings: Mapping[Any, Any] | None = None,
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
        similarities = np.empty((len(cases), len(self.prototypes_)))
        starts, widths = np.empty((2, *similarities.shape), dtype=np.int32)
        is_reverse = np.empty(starts.shape, dtype=bool) if self.prototypes_.both_strands else None
        logits = np.empty((len(cases), len(self.classes_)))
        for rows, chunk, found in model.scan(cases, np.arange(len(cases))):
            similarities[rows], starts[rows], widths[rows] = chunk, found.starts, found.widths
            if is_reverse is not None:
                is_reverse[rows] = found.is_reverse
            logits[rows] = model.logits_of(chunk)
        proba = model.head.objective.response(logits)
        predictions = decide(proba, self.classes_, self._fitted["is_multilabel"])
        outcome = (self.intercept_, predictions, proba, logits)
        matches = (similarities, starts, widths, is_reverse)
        table = MatchTable(cases, self.prototypes_, *outcome, *matches, model.matcher.details)
        return self._explanations(table, cases, model.matcher.doubts(cases))

    def prune(self, X: Any, y: Any, n_keep: int, sample_weight: Any = None) -> Self:
        """Keep the best few prototypes of each class, and solve the head again.

        Parameters
        ----------
        X : container of series or tokens
        y : array-like
            Labelled cases of every class, usually the training data. Each prototype's support
            and precision are counted again on them.
        n_keep : int
            Prototypes per class, over all filter sizes.
        sample_weight : array-like of shape (n_cases,), default=None

        Returns
        -------
        SCNProClassifier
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
        SCNProClassifier
            A new fitted estimator. Cloning or refitting it discards the edit.
        """
        editor = self._editor(X, y, sample_weight)
        model = with_vetoes(self._predictor, () if veto is None else veto, self._reader)
        return self._with_model(*editor.edit(model, drop, add))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Name the columns of ``transform``: ``prototype0``, ``prototype1`` and so on."""
        return self._numbered_names("prototype", input_features)

    def _fit_model(self, cases: Cases, targets: Targets, trainer: "Trainer") -> tuple[State, State]:
        from protoseq.scnpro.fit import fit_model

        data = TrainingData(cases, targets, trainer.rows)
        config = Config.from_parameters(self.get_params(deep=False), data.lengths)
        encoder = choose_encoder(config, data)
        ignored = encoder.ignores(config, data)
        self._warn_of_ignored(ignored, f"on this fit with encoder={encoder.name!r}")
        model, config, self.net_ = fit_model(encoder, config, data, trainer)
        return model.to_state(), config.resolved(ignored)

    def _restore_model(self, state: State) -> None:
        model = Model.from_state(**state)
        self._predictor = model = model.on(self.device_) if model.matcher.needs_torch else model
        model.check_reader(self._reader)
        outputs = len(model.head.intercept), model.head.is_multilabel
        require(
            outputs == (len(self.classes_), self._fitted["is_multilabel"]), "its classes differ"
        )
        self.coef_, self.intercept_, floors = map(read_only, model.terms)
        items = tuple(
            Prototype(
                label=plain(self.classes_[label]),
                weights=weights,
                floor=floor,
                radius=radius if radius < np.inf else None,
                **stored,
                **described,
            )
            for stored, described, label, weights, floor, radius in zip(
                model.prototypes,
                model.matcher.describe(self._reader),
                model.labels,
                self.coef_.T,
                floors.tolist(),
                model.head.radii.tolist(),
                strict=True,
            )
        )
        channel_names = self._fitted["reader"].get("channel_names")
        branches = tuple(model.matcher.branches().tolist())
        self.prototypes_ = Prototypes(
            items, self.classes_, channel_names, branches, **model.matcher.describe_all()
        )

    def _net_recipe(self) -> State:
        from protoseq.scnpro.network import BriefLoss, net_recipe

        loss = {"criterion": BriefLoss, "criterion__objective": self._predictor.head.objective}
        return net_recipe(self._predictor.network, self._fitted["reader"]) | loss

    def _editor(self, X: Any, y: Any, sample_weight: Any) -> Editor:
        cases = self._read(X)
        targets = read_targets(y, len(cases), sample_weight, self.class_weight, cases.ids)
        targets = match_classes(targets, self.classes_, self._fitted["is_multilabel"])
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
