"""Explain a linear model that weighs SCNPro's similarities beside ordinary columns."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import is_regressor
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import FeatureUnion

from protoseq.explanations.match_sum import SideColumns
from protoseq.explanations.numbers import NumberExplanation
from protoseq.explanations.prototypes import Prototypes
from protoseq.inspection.imputing import fill_gaps
from protoseq.inspection.nesting import holds_estimator, no_single_estimator, transform
from protoseq.sequences.containers.foreign import as_pandas

# Points at which a chain of steps is asked at one time.
_PROBES = 512


@dataclass(frozen=True)
class Branch:
    """One transformer of several that stand side by side, with its input and its output columns."""

    name: str
    transformer: Any
    X: Any
    span: slice
    weight: float = 1.0


@dataclass(frozen=True)
class LinearHead:
    """A linear model's logits or numbers, as similarities times weights plus the rest."""

    name: str
    prototypes: Prototypes  # with the linear model's weights
    logits: np.ndarray
    constant: np.ndarray
    names: np.ndarray
    features: Any  # the side columns as the linear model gets them, dense or sparse
    origin: np.ndarray  # the features at which a column adds nothing
    slopes: np.ndarray  # (n_side_columns, n_classes)
    given: dict[int, np.ndarray]  # a column as the user gave it, where it is known

    def intercepts(self) -> np.ndarray:
        """Each case's logits without its matches."""
        return np.asarray(self.features @ self.slopes) - self.origin @ self.slopes + self.constant

    def reweigh(self, record: Any, row: int) -> Any:
        values = _dense(self.features[row]).ravel()
        # Of a sparse table, such as one of word counts, only the columns that add anything.
        kept = np.flatnonzero((values != self.origin) | (not sparse.issparse(self.features)))
        contributions = (values - self.origin)[kept, None] * self.slopes[kept]
        shown = [self.given[n][row] if n in self.given else values[n] for n in kept.tolist()]
        side = SideColumns(tuple(self.names[kept]), np.array(shown, float), contributions)
        intercept = self.constant + contributions.sum(axis=0)
        if isinstance(record, NumberExplanation):
            side = replace(side, contributions=contributions[:, 0])
            answer = {"prediction": self.logits[row, 0], "baseline": intercept[0]}
        else:
            answer = {"logits": self.logits[row], "intercept": intercept}
        return replace(record, prototypes=self.prototypes, _side=side, **answer)


def branches_of(joiner: Any, X: Any) -> list[Branch]:
    """The transformers in a ColumnTransformer or a FeatureUnion. Any other step is one branch."""
    if isinstance(joiner, ColumnTransformer):
        weights, spans = joiner.transformer_weights or {}, joiner.output_indices_
        return [
            Branch(name, own, _select(joiner, X, columns), spans[name], weights.get(name, 1))
            for name, own, columns in joiner.transformers_
            if spans[name].stop > spans[name].start
        ]
    if not isinstance(joiner, FeatureUnion):
        return [Branch("", joiner, X, slice(None))]
    branches, first, weights = [], 0, joiner.transformer_weights or {}
    for name, own in joiner.transformer_list:
        if own != "drop":
            steps = [] if own == "passthrough" else [own]
            width = 0 if X is None else np.shape(transform(steps, X))[1]
            branches.append(Branch(name, own, X, slice(first, first + width), weights.get(name, 1)))
            first += width
    return branches


def own_branch(joiner: Any, branches: list[Branch]) -> Branch:
    own = [branch for branch in branches if holds_estimator(branch.transformer)]
    if len(own) != 1:
        raise no_single_estimator(
            joiner,
            f"It holds {len(own)}. Give one estimator all the series, as channels of one case.",
        )
    return own[0]


def read_head(
    estimator: Any,
    after_estimator: list[Any],
    branches: list[Branch],
    own: Branch,
    features: Any,
    middle: list[Any],
    linear: Any,
) -> LinearHead:
    """Fold the steps between SCNPro and ``linear`` into one weight per prototype and class."""
    is_number = is_regressor(estimator)
    if is_number != is_regressor(linear):
        raise ValueError(
            f"No single protoseq estimator decides here: of {type(estimator).__name__} and the "
            f"{type(linear).__name__} after it, only one predicts a number. Use two classifiers, "
            "or two regressors."
        )
    decide = getattr(linear, "predict" if is_number else "decision_function", None)
    if not hasattr(linear, "coef_") or decide is None:
        raise _not_linear(linear)
    if not np.array_equal(getattr(linear, "classes_", ()), getattr(estimator, "classes_", ())):
        raise ValueError(
            f"The {type(linear).__name__} has other classes than the "
            f"{type(estimator).__name__} before it. Fit both on one y to explain them together."
        )
    coef = np.atleast_2d(_dense(linear.coef_)).astype(float)
    decisions = decide(transform(middle, features))
    decisions = np.asarray(decisions, float).reshape(np.shape(features)[0], -1)
    filled = fill_gaps(features, middle, own.span)
    table, width = filled.table, filled.table.shape[1]
    slopes, offset = _fold(filled.after, coef.T, width, linear)
    offset = offset + linear.intercept_
    if decisions.shape[1] != len(coef) or not _is_close(table @ slopes + offset, decisions):
        raise _not_linear(linear)
    if is_number and len(coef) > 1:
        raise _not_linear(linear)
    if not is_number and len(coef) == 1:
        # scikit-learn gives two classes one logit: that of the second, against zero.
        slopes, offset, decisions = (np.insert(a, 0, 0, -1) for a in (slopes, offset, decisions))

    is_own = np.zeros(np.shape(features)[1], bool)
    is_own[own.span] = True
    is_side = ~is_own[filled.sources]
    # Back through the steps before any imputer, and then through the estimator's own branch.
    own_slopes = np.zeros((len(is_own), slopes.shape[1]))
    own_slopes[is_own] = slopes[~is_side]
    own_slopes, scaling = _fold(filled.before, own_slopes, len(is_own), linear)
    if not _is_close(own_slopes * is_own[:, None], own_slopes):
        raise _not_linear(linear)
    records = estimator.prototypes_
    weights, shift = _fold(after_estimator, own.weight * own_slopes[is_own], len(records), linear)
    weights = weights[:, 0] if is_number else weights
    items = tuple(replace(item, weights=row) for item, row in zip(records, weights, strict=True))
    origin = _origin(filled.after, coef.shape[1], width)[is_side]
    side_numbers = (np.cumsum(~is_own) - 1)[filled.sources[is_side]]
    others = [branch for branch in branches if branch is not own]
    names, given = _describe_filled(others, side_numbers, filled.is_flag[is_side])
    return LinearHead(
        type(linear).__name__,
        replace(records, _items=items),
        decisions,
        offset + scaling + shift + origin @ slopes[is_side],
        np.array(names, object),
        table[:, np.flatnonzero(is_side)],
        origin,
        slopes[is_side],
        given,
    )


def _fold(steps: list[Any], weights: np.ndarray, width: int, linear: Any) -> tuple[Any, Any]:
    """The slopes and the offset of ``transform(steps, x) @ weights``, which must be linear."""
    if not steps:
        return weights, np.zeros(weights.shape[1])
    through = _asker(steps, weights)
    offset = through(np.zeros((1, width)))[0]
    firsts = range(0, width, _PROBES)
    slopes = (
        np.vstack([through(np.eye(min(_PROBES, width - n), width, n)) for n in firsts]) - offset
    )
    points = np.random.default_rng(0).random((8, width))
    if not _is_close(points @ slopes + offset, through(points)):
        raise _not_linear(linear)
    return slopes, offset


def _asker(steps: list[Any], weights: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    names = getattr(steps[0], "feature_names_in_", None)
    # A scaler gives NaN for a column that was empty in training.
    is_used = weights.any(axis=1)

    def through(points: np.ndarray) -> np.ndarray:
        named = points if names is None else pd.DataFrame(points, columns=names)
        return _dense(transform(steps, named))[:, is_used] @ weights[is_used]

    return through


def _origin(middle: list[Any], n_out: int, n_in: int) -> np.ndarray:
    """The features that the middle steps take to zero, which for a scaler are the means."""
    if not middle or not all(hasattr(step, "inverse_transform") for step in middle):
        return np.zeros(n_in)
    point = np.zeros((1, n_out))
    for step in reversed(middle):
        point = _dense(step.inverse_transform(point))
    return point[0]


def _describe_filled(
    branches: list[Branch], numbers: np.ndarray, is_flag: np.ndarray
) -> tuple[list[str], dict[int, np.ndarray]]:
    """As ``_describe``, for the side columns with these ``numbers`` or the flags of their gaps."""
    names, given = _describe(branches)
    columns = list(zip(numbers.tolist(), is_flag, strict=True))
    return (
        [f"{names[number]} is missing" if flag else names[number] for number, flag in columns],
        {n: given[own] for n, (own, flag) in enumerate(columns) if own in given and not flag},
    )


def _describe(branches: list[Branch]) -> tuple[list[str], dict[int, np.ndarray]]:
    """Each side column's name, and its values as given if it is named as an input column is."""
    names: list[str] = []
    given: dict[int, np.ndarray] = {}
    for branch in branches:
        width = branch.span.stop - branch.span.start
        inputs = _numeric_columns(branch)
        own = list(inputs) if len(inputs) == width else _numbered(branch.name, width)
        # Many transformers cannot name their output.
        with suppress(AttributeError):
            known = getattr(branch.transformer, "feature_names_in_", list(inputs) or None)
            own = list(map(str, branch.transformer.get_feature_names_out(known)))
        given |= {len(names) + n: inputs[name] for n, name in enumerate(own) if name in inputs}
        names += own
    return names, given


def _numeric_columns(branch: Branch) -> dict[str, np.ndarray]:
    X = as_pandas(branch.X)
    if isinstance(X, pd.DataFrame):
        numbers = X.convert_dtypes().select_dtypes(["number", "bool"])
        return {str(name): own.to_numpy(float, na_value=np.nan) for name, own in numbers.items()}
    if isinstance(X, np.ndarray) and X.ndim == 2 and X.dtype.kind in "biuf":
        return dict(zip(_numbered(branch.name, X.shape[1]), X.T, strict=True))
    return {}


def _numbered(stem: str, count: int) -> list[str]:
    return [stem] if count == 1 else [f"{stem}{n}" for n in range(count)]


def _select(joiner: ColumnTransformer, X: Any, columns: Any) -> Any:
    """The columns of ``X`` that a ColumnTransformer gives to one of its transformers."""
    if X is None:
        return None
    names = getattr(joiner, "feature_names_in_", None)
    parts = [columns.start, columns.stop] if isinstance(columns, slice) else np.ravel(columns)
    if any(isinstance(part, str) for part in parts):
        columns = pd.Series(range(joiner.n_features_in_), names).loc[columns]
    places = np.arange(joiner.n_features_in_)[columns]
    if not hasattr(X, "columns"):
        return (X if isinstance(X, np.ndarray) else np.array(X, object))[:, places]
    if names is None:
        return X.iloc[:, places] if hasattr(X, "iloc") else X[:, places.tolist()]
    chosen = np.asarray(names[places]).tolist()
    return (
        X.select(chosen) if isinstance(chosen, list) and hasattr(type(X), "select") else X[chosen]
    )


def _dense(values: Any) -> np.ndarray:
    return values.toarray() if sparse.issparse(values) else np.asarray(values)


def _is_close(first: np.ndarray, second: np.ndarray) -> bool:
    return np.allclose(first, second, rtol=0, atol=1e-6 * (1 + np.abs(second).max()))


def _not_linear(linear: Any) -> ValueError:
    return ValueError(
        f"No single protoseq estimator decides here: the {type(linear).__name__}, or a step "
        "before it, is not linear in the similarities, so no sum of matches gives its answer. "
        "Follow SCNPro only with scalers, imputers and a linear model, such as "
        "LogisticRegression or Ridge."
    )
