"""Update a fitted model: keep its prototypes, and add some for what they leave unexplained."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from protoseq.scnpro.config import Config
from protoseq.scnpro.data import TrainingData
from protoseq.scnpro.encoders.base import Encoder, Kept
from protoseq.scnpro.encoders.joined.matcher import JoinedMatcher
from protoseq.scnpro.heads.radius import RadiusHead
from protoseq.scnpro.model import Model
from protoseq.scnpro.selection import SoftTargets
from protoseq.sequences.alerts import warn
from protoseq.sequences.containers.columns import are_other_channels
from protoseq.sequences.reader import Cases, Reader, SeriesReader, TokenReader
from protoseq.sequences.series.cases import SeriesCases
from protoseq.sequences.targets.labels import Targets
from protoseq.sequences.tokens.cases import UNKNOWN
from protoseq.state import State

if TYPE_CHECKING:
    from protoseq.training.trainer import Trainer

_AFRESH = "Set warm_start=False to fit a new model."


@dataclass(frozen=True)
class WarmStartTuning:
    # The chance that a well explained case is in the new fit. More is slower, and more accurate.
    explained_share: float = 0.3
    # In nats. A new prototype must mend this much of the kept ones' errors, or it is left out.
    least_gain: float = 0.05
    # A new prototype that matches a dropped one this strongly is that one again.
    same_strength: float = 0.5


TUNING = WarmStartTuning()


def kept_word_settings(kept: Reader, fresh: Reader) -> State:
    """How the kept model cuts and folds words, where new texts alone would be read otherwise."""
    if not isinstance(kept, TokenReader) or not isinstance(fresh, TokenReader):
        return {}
    old, new = (
        {"tokenizer": own.vocabulary.splitter, "lowercase": own.vocabulary.lowercase}
        for own in (kept, fresh)
    )
    return old if old != new and _describe(kept) == _describe(fresh) == "words" else {}


def continued_reader(kept: Reader, fresh: Reader) -> Reader:
    """The reader of the kept model, with the new tokens that a fresh one found."""
    if _describe(kept) != _describe(fresh):
        may_be_misjudged = {_describe(kept), _describe(fresh)} == {"words", "letters"}
        remedy = ", and set tokenizer if its strings were misjudged" * may_be_misjudged
        raise ValueError(
            f"warm_start cannot go on: the model reads {_describe(kept)}, but X is read as "
            f"{_describe(fresh)}. Pass data of the same kind{remedy}. {_AFRESH}"
        )
    if isinstance(kept, SeriesReader):
        assert isinstance(fresh, SeriesReader)
        old, new_names = kept.channel_names, fresh.channel_names
        if old and new_names and are_other_channels(new_names, old):
            raise ValueError(
                f"warm_start cannot go on from the channels {list(old)} with {list(new_names)}. "
                f"Rename them if they are the same. {_AFRESH}"
            )
        return kept
    assert isinstance(fresh, TokenReader)
    known = kept.vocabulary
    new = {known.key(own): own for own in fresh.vocabulary.tokens if known.number(own) == UNKNOWN}
    vocabulary = replace(known, tokens=known.tokens + tuple(new.values()))
    return replace(kept, vocabulary=vocabulary, known_share=fresh.known_share)


def with_classes(model: Model, fitted: State, targets: Targets) -> Model:
    """``model``, from the state ``fitted``, with a logit for each class of ``targets``."""
    head, classes = model.head, fitted["classes"].tolist()
    old, names = classes, targets.classes.tolist()
    if fitted.get("label_names") and targets.label_names:
        old, names = fitted["label_names"], list(targets.label_names)
    if not isinstance(head, RadiusHead) or model.matcher.kind == "sphere":
        raise ValueError(
            "warm_start cannot go on from a model of encoder='convolution' or of protoseq 0.1, "
            f"whose prototypes all share one trained map. {_AFRESH}"
        )
    if head.objective != targets.objective:
        raise ValueError(f"The model predicts {head.objective.name}, and y does not. {_AFRESH}")
    has_cases = [targets.is_multilabel or len(targets.members(n)) for n in range(len(names))]
    if missing := [own for own in old if own not in names or not has_cases[names.index(own)]]:
        raise ValueError(
            f"y has no case of the class {missing[0]!r}. warm_start fits every weight again, so "
            "pass cases of the old classes too."
        )
    columns = np.array([names.index(name) for name in old])
    shares, intercept = np.zeros((len(head.labels), len(names))), np.zeros(len(names))
    shares[:, columns], intercept[columns] = head.shares, head.intercept
    head = head.changed(labels=columns[head.labels], shares=shares, intercept=intercept)
    moved = dict(zip(classes, targets.classes[columns].tolist(), strict=True))
    dropped = tuple(own | {"label": moved[own["label"]]} for own in model.dropped)
    return replace(model, head=head, dropped=dropped)


def update(
    kept: Model,
    reader: Reader,
    resolved: State,
    encoder: Encoder,
    config: Config,
    data: TrainingData,
    trainer: "Trainer",
) -> tuple[Model, Config]:
    """``kept`` with new prototypes and new weights, and the config with the sizes of the whole.

    ``reader`` and ``resolved`` are the kept model's.
    """
    from protoseq.scnpro.fit import train_model

    encoder.kept = _as_kept(kept, reader)
    if encoder.continues:
        grown, config, _ = train_model(encoder, config, data, trainer, kept.prototypes)
    else:
        grown, config = _fit_and_join(kept, encoder, config, data, trainer)
    added = [own | {"fit_index": kept.n_fits} for own in grown.prototypes[len(kept.prototypes) :]]
    model = replace(
        kept,
        matcher=grown.matcher,
        head=grown.head,
        prototypes=[*kept.prototypes, *added],
        n_fits=kept.n_fits + 1,
    )
    for label in np.setdiff1d(list(data.members), model.labels) if encoder.kept.dropped else ():
        warn(
            f"Class {data.targets.classes[label]} gets no prototype, as all that could stand for "
            f"it has been dropped or pruned. It will hardly be predicted. {_AFRESH}"
        )
    widths = {own["stop"] - own["start"] for own in added} & set(config.filter_sizes)
    config = replace(config, filter_sizes=tuple(sorted(widths | set(resolved["filter_sizes"]))))
    if config.has_fixed_count and not added and config.n_prototypes != resolved["n_prototypes"]:
        warn("n_prototypes has no effect on a warm start without a new class. Use 'auto'.")
        config = replace(config, n_prototypes=resolved["n_prototypes"])
    return model, config.counted(len(model.labels), len(np.unique(model.labels)))


def _fit_and_join(
    kept: Model, encoder: Encoder, config: Config, data: TrainingData, trainer: "Trainer"
) -> tuple[Model, Config]:
    """Fit the cases that ``kept`` gets wrong and some others, and add the prototypes that help."""
    from protoseq.scnpro.fit import train_model

    rows, targets = kept.sample(data, trainer.rng)
    distances = kept.matcher.distances(data.cases, rows)
    errors = _errors(kept, distances, targets)
    chances = TUNING.explained_share + np.abs(errors).max(axis=1)
    hard = _with_every_class(rows[trainer.rng.random(len(rows)) < chances], data)
    new, config, _ = train_model(
        encoder, config, replace(data, rows=hard), replace(trainer, rows=hard)
    )
    _check_letters(kept, new)

    new_distances = new.matcher.distances(data.cases, rows)
    is_allowed = ~_were_dropped(new, kept, data)
    is_added = is_allowed & ~np.isin(new.labels, kept.labels)
    # An old class gains only what is still missing once the new classes have their prototypes.
    if is_added.any():
        both = np.hstack([distances, new_distances[:, is_added]])
        errors = _errors(_joined(kept, new.keeping(is_added)), both, targets)
    gains = _gains(new.head.strengths(new_distances), new.labels, errors, targets)
    is_added |= is_allowed & (gains > TUNING.least_gain) & (not config.has_fixed_count)
    if is_added.any():
        kept = _joined(kept, new.keeping(is_added))
        distances = np.hstack([distances, new_distances[:, is_added]])
    return replace(kept, head=kept.head.solved(distances, targets, kept.matcher)), config


def _as_kept(model: Model, reader: Reader) -> Kept:
    coef, _, floors = model.terms
    dropped = (*(own["values"] for own in model.dropped), *((word,) for word in model.vetoed))
    weights = (coef * (1 - floors)).T
    return Kept(model.matcher, model.labels, model.head.radii, weights, dropped, reader)


def _describe(reader: Reader) -> str:
    if isinstance(reader, SeriesReader):
        return f"series with {len(reader.center)} channel{'s' * (len(reader.center) > 1)}"
    splitter, tokens = reader.vocabulary.splitter, reader.vocabulary.tokens
    if splitter is None:
        return "lists of strings" if any(isinstance(t, str) for t in tokens) else "lists of numbers"
    if callable(splitter):
        return "tokens from a callable"
    return "words" if splitter in ("word", "space") else "letters"


def _check_letters(kept: Model, new: Model) -> None:
    backgrounds = (own.matcher.describe_all().get("background") or () for own in (kept, new))
    before, after = ("".join(sorted(map(str, letters))) for letters in backgrounds)
    if before != after:
        raise ValueError(
            f"warm_start cannot go on from a model of the letters {before} with {after}. {_AFRESH}"
        )


def _errors(model: Model, distances: np.ndarray, targets: SoftTargets) -> np.ndarray:
    """What is wanted less what the model says, once its weights suit these cases."""
    model = replace(model, head=model.head.solved(distances, targets, model.matcher))
    logits = model.logits_of(model.similarities_at(distances))
    return targets.wanted - targets.objective.response(logits)


def _with_every_class(rows: np.ndarray, data: TrainingData) -> np.ndarray:
    """``rows``, and all the cases of any class that they would leave out."""
    absent = [own for own in data.members.values() if not np.isin(own, rows).any()]
    return np.unique(np.concatenate([rows, *absent]))


def _gains(
    strengths: np.ndarray, labels: np.ndarray, errors: np.ndarray, targets: SoftTargets
) -> np.ndarray:
    """How much of the loss each prototype would mend on its own, by one Newton step."""
    weights = targets.weights[:, None]
    curvature = targets.objective.curvature(targets.wanted - errors) * weights
    pulls = (strengths * (errors * weights)[:, labels]).sum(axis=0).clip(min=0)
    return pulls**2 / (2 * (strengths**2 * curvature[:, labels]).sum(axis=0) + 2)


def _were_dropped(new: Model, kept: Model, data: TrainingData) -> np.ndarray:
    """Which new prototypes are like one of their class that an edit has dropped."""
    if not kept.dropped:
        return np.zeros(len(new.labels), bool)
    segments = _as_cases([own["values"] for own in kept.dropped], data.cases)
    strengths = new.head.strengths(new.matcher.distances(segments, np.arange(len(segments))))
    names = data.targets.classes[new.labels].tolist()
    is_own = np.array([[own["label"] == name for name in names] for own in kept.dropped])
    return (is_own & (strengths > TUNING.same_strength)).any(axis=0)


def _as_cases(segments: list[Any], like: Cases) -> Cases:
    if isinstance(like, SeriesCases):
        lengths = np.array([own.shape[1] for own in segments])
        return replace(like, source=segments, lengths=lengths, ids=None)
    return like.vocabulary.encode(segments)


def _joined(kept: Model, new: Model) -> Model:
    assert isinstance(kept.head, RadiusHead) and isinstance(new.head, RadiusHead)
    matcher = JoinedMatcher.of(kept.matcher, new.matcher)
    return Model(matcher, kept.head.joined(new.head), [*kept.prototypes, *new.prototypes])
