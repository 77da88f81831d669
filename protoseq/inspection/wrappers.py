"""Follow input through a fitted model to its protoseq estimator, and explain the model's answer."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.compose import ColumnTransformer
from sklearn.utils.validation import check_is_fitted

from protoseq.display.parts.wording import verdict
from protoseq.estimator.base import SequenceEstimator
from protoseq.explanations.collection import Explanations
from protoseq.explanations.numbers import NumberExplanation
from protoseq.explanations.records import plain
from protoseq.inspection.nesting import (
    Change,
    changes_made_by,
    holds_estimator,
    inside,
    no_single_estimator,
    steps_of,
    transform,
)
from protoseq.inspection.side_information import LinearHead, branches_of, own_branch, read_head
from protoseq.sequences.containers.unwrapping import rereadable


def explain(model: Any, X: Any) -> Explanations:
    """Explain ``X`` with the protoseq estimator inside a fitted model.

    Parameters
    ----------
    model : estimator
        A protoseq estimator, or any nesting of pipelines, searches, calibration and thresholds
        around one. SCNPro may also feed a linear model, alone or beside other columns.
    X : container of series or tokens
        What ``model.predict`` takes.

    Returns
    -------
    sequence of explanations
        ``prediction`` and ``proba`` are those of ``model``. Positions and values refer to the data
        as it reaches the estimator.
    """
    return follow(model, X).explain()


@dataclass(frozen=True)
class Route:
    """The way from a model's input to its answer."""

    estimator: Any
    X: Any  # as it reaches the estimator
    has_steps: bool = False  # whether anything transforms the input on the way
    has_columns: bool = False  # whether the input is a table of which the estimator gets a part
    # The outermost part whose answers can differ from the estimator's, and its input.
    judge: Any = None
    judge_X: Any = None
    changes: tuple[Change, ...] = ()
    head: LinearHead | None = None

    @property
    def prototypes(self) -> Any:
        """The prototypes, with the weights that decide."""
        return self.estimator.prototypes_ if self.head is None else self.head.prototypes

    @cached_property
    def predictions(self) -> Any:
        if self.judge is None:
            return self.estimator.predict(self.X)
        return np.asarray(self.judge.predict(self.judge_X))

    def explain(self) -> Explanations:
        explanations = self.estimator.explain(self.X)
        if self.judge is None:
            return explanations
        proba = None
        if hasattr(self.judge, "predict_proba"):
            proba = np.asarray(self.judge.predict_proba(self.judge_X))
        records = _Judged(
            explanations.__getitem__, self.predictions, proba, self.changes, self.head
        )
        return Explanations(records, range(len(explanations)))

    def proba_of(self, cases: list[Any]) -> np.ndarray:
        """The probabilities if the estimator were given ``cases``, one for each case of ``X``."""
        if self.head is not None:
            logits = np.asarray(self.estimator.transform(cases)) @ self.prototypes.weights
            return softmax(logits + self.head.intercepts(), axis=1)
        takes_cases = self.judge is not None and self.judge_X is self.X
        return (self.judge if takes_cases else self.estimator).predict_proba(cases)


def follow(model: Any, X: Any = None) -> Route:
    """Follow ``X`` into ``model``. Without ``X``, only the route's estimator is found."""
    X = rereadable(X)
    if isinstance(model, SequenceEstimator):
        check_is_fitted(model)
        return Route(model, X)
    if steps := steps_of(model):
        if holds_estimator(steps[-1]) or not holds_estimator(steps):
            route = follow(steps[-1], transform(steps[:-1], X))
        else:
            route = _follow_to_head(steps, X)
        return replace(route, has_steps=route.has_steps or len(steps) > 1)
    if (inner := inside(model)) is None:
        raise no_single_estimator(model)
    route = follow(inner, X)
    if changes := changes_made_by(model):
        return replace(route, judge=model, judge_X=X, changes=route.changes + changes)
    return route


def _follow_to_head(steps: list[Any], X: Any) -> Route:
    """A pipeline in which SCNPro is a transformer, and another model has the last word."""
    before, joiner, later = _split_at_estimator(steps)
    if isinstance(joiner, ColumnTransformer):
        check_is_fitted(joiner)
    X = transform(before, X)
    branches = branches_of(joiner, X)
    own = own_branch(joiner, branches)
    inner_before, estimator, after = _split_at_estimator([own.transformer])
    if not isinstance(estimator, SequenceEstimator):
        raise no_single_estimator(estimator)
    route = follow(estimator, transform(inner_before, own.X))
    route = replace(route, has_columns=isinstance(joiner, ColumnTransformer))
    if X is None:
        return route
    if not estimator.prototypes_.branches or estimator._fitted["is_multilabel"]:
        raise no_single_estimator(
            later[-1], "Only SCNPro, with one label or number a case, is explained through another."
        )
    features, middle, classifier = joiner.transform(X), later[:-1], later[-1]
    changes: tuple[Change, ...] = ()
    judge_X = transform(middle, features)
    while inner := _contents(classifier):
        changes = changes_made_by(classifier) + changes
        *more, classifier = inner
        middle += more
    head = read_head(estimator, after, branches, own, features, middle, classifier)
    return replace(route, judge=later[-1], judge_X=judge_X, changes=changes, head=head)


def _split_at_estimator(steps: list[Any]) -> tuple[list[Any], Any, list[Any]]:
    """The steps before the one that holds the estimator, that step unwrapped, and those after."""
    place = max(n for n, step in enumerate(steps) if holds_estimator(step))
    step = steps[place]
    if isinstance(step, SequenceEstimator) or not (inner := _contents(step)):
        return steps[:place], step, steps[place + 1 :]
    return _split_at_estimator([*steps[:place], *inner, *steps[place + 1 :]])


def _contents(model: Any) -> list[Any]:
    """A pipeline's steps, or the one model in a wrapper. Nothing for anything else."""
    return steps_of(model) or ([] if (inner := inside(model)) is None else [inner])


@dataclass(frozen=True)
class _Judged:
    """Reads an estimator's record of a case with the answer of the model around it."""

    record_at: Callable[[int], Any]
    predictions: np.ndarray
    proba: np.ndarray | None
    changes: tuple[Change, ...]
    head: LinearHead | None

    def __call__(self, row: int) -> Any:
        record, remarks = self.record_at(row), []
        if self.head is not None:
            record = self.head.reweigh(record, row)
            remarks.append(f"The weights are those of the {self.head.name}.")
            if isinstance(record, NumberExplanation):
                return replace(record, _remark=remarks[0])
            prediction = plain(record.classes[record.logits.argmax()])
            record = replace(record, prediction=prediction, proba=softmax(record.logits))
            if self.proba is None:
                remarks.append("It gives no probability, so this is the softmax of its scores.")
        column = int(np.argmax(record.classes == self.predictions[row]))
        proba = record.proba if self.proba is None else self.proba[row]
        if self.changes:
            remarks.append(_what_changed(self.changes, record, column, proba))
        return replace(
            record,
            prediction=plain(self.predictions[row]),
            proba=proba,
            _decided_column=column,
            _remark=" ".join(remarks),
        )


def _what_changed(changes: tuple[Change, ...], record: Any, column: int, proba: Any) -> str:
    everyone = " and ".join(change.by for change in changes)
    calibrations = " and ".join(change.by for change in changes if change.of_probabilities)
    if column != record.proba.argmax():
        return f"{everyone} changed the prediction from {verdict(record)}."
    if calibrations and not np.allclose(proba, record.proba):
        return f"{calibrations} changed the probability from {record.proba[column]:.1%}."
    return f"{everyone} left this prediction as it was."
