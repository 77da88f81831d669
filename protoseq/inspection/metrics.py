"""Measures of prototypes and explanations, public as ``protoseq.metrics``."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from protoseq.estimator.parameters import check_parameters, private_generator, whole
from protoseq.explanations import MatchExplanation
from protoseq.explanations.cases import written
from protoseq.inspection.wrappers import see_through
from protoseq.scnpro.classifier import SCNProClassifier
from protoseq.sequences.labels import read_targets
from protoseq.vqrnn.classifier import VQRNNClassifier

_RULES = {"n_nearest": whole(1), "top": whole(1), "n_repeats": whole(1)}
_UNSEEN_WORD, _UNSEEN_ID = "\0removed", -(2**62)


def nearest_segments(model: Any, X: Any, *, n_nearest: int = 5) -> pd.DataFrame:
    """Each SCNPro prototype's most similar segments in ``X``, at most one per case.

    Parameters
    ----------
    model : estimator
    X : container of series or tokens
    n_nearest : int, default=5

    Returns
    -------
    DataFrame
        Columns ``prototype``, ``case``, ``start``, ``stop``, ``similarity``, ``values`` and
        ``text``, with each prototype's nearest segment first.
    """
    check_parameters(locals(), _RULES)
    estimator, X = _scnpro(model, X)
    explanations, ranked = (
        estimator.explain(X),
        _rank(np.asarray(estimator.transform(X)), n_nearest),
    )
    rows = {}
    for case in np.unique(ranked):
        explanation = explanations[case]
        values, matches = explanation.case.values, {m.prototype: m for m in explanation.matches}
        for rank, prototype in np.argwhere(ranked == case):
            start, stop = matches[prototype].start, matches[prototype].stop
            segment = (
                values[:, start:stop] if isinstance(values, np.ndarray) else values[start:stop]
            )
            text = written(explanation.case, start, stop)["text"]
            similarity = matches[prototype].similarity
            rows[prototype, rank] = (prototype, case, start, stop, similarity, segment, text)
    columns = ["prototype", "case", "start", "stop", "similarity", "values", "text"]
    return pd.DataFrame([rows[key] for key in sorted(rows)], columns=columns)


def prototype_quality(model: Any, X: Any, y: Any, *, n_nearest: int = 10) -> pd.DataFrame:
    """Purity, coverage and redundancy of each SCNPro prototype, on labelled cases.

    Parameters
    ----------
    model : estimator
    X : container of series or tokens
    y : array-like
    n_nearest : int, default=10

    Returns
    -------
    DataFrame
        One row per prototype. ``purity`` is the share of its ``n_nearest`` most similar cases
        that have its label. ``coverage`` is the share of its class's cases that it matches
        better than it matches 95% of the other cases. ``redundancy`` is the highest correlation
        of its similarities with those of another prototype, which ``twin`` names.
    """
    check_parameters(locals(), _RULES)
    estimator, X = _scnpro(model, X)
    similarities = np.asarray(estimator.transform(X))
    targets = read_targets(y, len(similarities), None, None, estimator._unwrap(X).ids)
    labels = [prototype.label for prototype in estimator.prototypes_]
    if not set(labels) & set(targets.classes):
        raise ValueError(f"y has none of the model's classes, {estimator.classes_.tolist()}.")
    if targets.is_multilabel:
        is_own = targets.codes[:, labels] > 0
    else:
        is_own = np.column_stack([targets.classes[targets.codes] == label for label in labels])
    coverage = [
        np.mean(column[own] > np.quantile(column[~own], 0.95)) if 0 < own.mean() < 1 else np.nan
        for column, own in zip(similarities.T, is_own.T, strict=True)
    ]
    centred = similarities - similarities.mean(axis=0)
    centred /= np.maximum(np.linalg.norm(centred, axis=0), 1e-12)
    correlations = (centred.T @ centred).clip(-1, 1)
    np.fill_diagonal(correlations, -1)
    columns = {
        "label": labels,
        "purity": np.take_along_axis(is_own, _rank(similarities, n_nearest), axis=0).mean(axis=0),
        "coverage": coverage,
        "redundancy": correlations.max(axis=1),
        "twin": correlations.argmax(axis=1),
    }
    return pd.DataFrame(columns).rename_axis("prototype")


def deciding_matches(model: Any, X: Any) -> np.ndarray:
    """How many of SCNPro's top matches outweigh all the evidence for every other class.

    Against each rival class, every remaining match that favours the rival is counted, and none
    that favours the prediction. For multi-label, it is how many matches lift the likeliest
    label past 0.5, or all of them if they do not.

    Parameters
    ----------
    model : estimator
    X : container of series or tokens

    Returns
    -------
    ndarray of shape (n_cases,)
    """
    estimator, X = _scnpro(model, X)
    counts = []
    for explanation in estimator.explain(X):
        first, second = explanation.contrast
        contributions = np.array([match.contribution for match in explanation.matches])
        gains = contributions[:, [first]]
        if second is not None:
            gains = gains - np.delete(contributions, first, axis=1)
        worst = explanation.intercept[first] + np.minimum(gains, 0).sum(axis=0)
        is_decided = (worst + np.maximum(gains, 0).cumsum(axis=0) > 0).all(axis=1)
        counts.append(is_decided.argmax() + 1 if is_decided.any() else len(gains))
    return np.array(counts)


def deletion_effect(
    model: Any, X: Any, *, top: int = 1, n_repeats: int = 5, random_state: Any = None
) -> pd.DataFrame:
    """How much removing the cited segments lowers confidence, against removing random ones.

    Steps of a series become gaps, and tokens become the unknown symbol.

    Parameters
    ----------
    model : estimator
        SCNPro cites its top matches. A VQ-RNN cites the steps that raised its confidence most.
    X : container of series or tokens
    top : int, default=1
        How many segments to remove.
    n_repeats : int, default=5
        How many times to move the same removal to a random place.
    random_state : int, numpy generator or None, default=None

    Returns
    -------
    DataFrame
        One row per case: the likeliest class's ``confidence``, and how far it falls without the
        cited segments (``cited_drop``) and without random ones (``random_drop``).
    """
    check_parameters(locals(), _RULES)
    estimator, X = see_through(model, X)
    if not isinstance(estimator, SCNProClassifier | VQRNNClassifier):
        raise ValueError("deletion_effect needs a classifier, with one prediction per case.")
    rng = private_generator(random_state)
    cited = [(e.case.values, _cited_steps(e, top), e.proba) for e in estimator.explain(X)]
    proba = np.array([own for _, _, own in cited])

    def drop(is_moved: bool) -> np.ndarray:
        cases = [
            _without(values, np.roll(steps, rng.integers(len(steps) + 1) if is_moved else 0))
            for values, steps, _ in cited
        ]
        with warnings.catch_warnings():
            # What was removed is unknown on purpose, and X itself has been checked.
            warnings.simplefilter("ignore", UserWarning)
            changes = proba - estimator.predict_proba(cases)
        return changes[np.arange(len(proba)), proba.argmax(axis=1)]

    columns = {
        "confidence": proba.max(axis=1),
        "cited_drop": drop(is_moved=False),
        "random_drop": np.mean([drop(is_moved=True) for _ in range(n_repeats)], axis=0),
    }
    return pd.DataFrame(columns).rename_axis("case")


def _scnpro(model: Any, X: Any) -> tuple[SCNProClassifier, Any]:
    estimator, X = see_through(model, X)
    if not isinstance(estimator, SCNProClassifier):
        raise ValueError(
            f"This needs the matches of an SCNProClassifier, not a {type(estimator).__name__}. "
            "For states, see state_usage_ and deletion_effect."
        )
    return estimator, X


def _rank(similarities: np.ndarray, n_nearest: int) -> np.ndarray:
    return np.argsort(-similarities, axis=0, kind="stable")[:n_nearest]


def _cited_steps(explanation: Any, top: int) -> np.ndarray:
    values = explanation.case.values
    is_cited = np.zeros(values.shape[1] if isinstance(values, np.ndarray) else len(values), bool)
    if isinstance(explanation, MatchExplanation):
        spans: Any = [(match.start, match.stop) for match in explanation.matches[:top]]
    else:
        spans = explanation.spans[np.argsort(-explanation.shifts, kind="stable")[:top]]
    for start, stop in spans:
        is_cited[start:stop] = True
    return is_cited


def _without(values: Any, is_removed: np.ndarray) -> Any:
    if not isinstance(values, np.ndarray):
        unseen = _UNSEEN_WORD if any(isinstance(token, str) for token in values) else _UNSEEN_ID
        return [unseen if gone else t for t, gone in zip(values, is_removed, strict=True)]
    left = np.where(is_removed, np.nan, values)
    # A series needs one value, so the last step stays if nothing else would.
    return values[:, -1:] if np.isnan(left).all() else left
