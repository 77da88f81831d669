"""Measures of prototypes and explanations, public as ``protoseq.metrics``."""

import warnings
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from protoseq.display.parts.layout import steps_between
from protoseq.estimator.parameters import check_parameters, private_generator, whole
from protoseq.explanations import Match, MatchExplanation
from protoseq.explanations.records import as_cell
from protoseq.inspection.wrappers import Route, follow
from protoseq.scnpro.classifier import SCNProClassifier
from protoseq.scnpro.estimator import SCNProEstimator
from protoseq.sequences.targets.labels import read_targets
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
        ``text``, with each prototype's nearest segment first. Cases that it does not match are
        left out. A model that reads both strands adds ``strand``; ``values`` are as written.
    """
    check_parameters(locals(), _RULES)
    route, rows = follow_to_matches(model, X), []
    for case, values, match in nearest_matches(route, range(len(route.prototypes)), n_nearest):
        segment = as_cell(steps_between(values, match.start, match.stop))
        place = (match.prototype, case, match.start, match.stop)
        rows.append((*place, match.similarity, segment, match.text, match.strand))
    columns = ["prototype", "case", "start", "stop", "similarity", "values", "text", "strand"]
    frame = pd.DataFrame(rows, columns=columns)
    return frame if route.prototypes.both_strands else frame.drop(columns="strand")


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
        One row per prototype. ``purity`` is the share of its ``n_nearest`` best matches that are
        in cases with its label. ``coverage`` is the share of its class's cases that it matches
        better than it matches 95% of the other cases. ``redundancy`` is the highest correlation
        of its similarities with those of another prototype, which ``twin`` names. ``support``
        and ``precision`` are as in its record, but on these cases.
    """
    check_parameters(locals(), _RULES)
    route = _follow_to_classes(model, X, "prototype_quality")
    estimator, X = route.estimator, route.X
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
    is_match = similarities > estimator.prototypes_._floors
    is_near = np.zeros_like(is_match)
    np.put_along_axis(is_near, _rank(similarities, n_nearest), True, axis=0)
    columns = {
        "label": labels,
        "purity": _share(is_own, among=is_near & is_match),
        "coverage": coverage,
        "redundancy": correlations.max(axis=1),
        "twin": correlations.argmax(axis=1),
        "support": _share(is_match, among=is_own),
        "precision": _share(is_own, among=is_match),
    }
    return pd.DataFrame(columns).rename_axis("prototype")


def deciding_matches(model: Any, X: Any) -> np.ndarray:
    """How many of SCNPro's cited matches outweigh all the evidence for every other class.

    Evidence is counted from the floors, on top of the baseline, so it is 0 if the baseline is
    enough. Against each rival class, every remaining match that favours the rival is counted, and
    none that favours the prediction. For multi-label, it is how many matches lift the likeliest
    label past 0.5, or all of them if they do not.

    Parameters
    ----------
    model : estimator
    X : container of series or tokens

    Returns
    -------
    ndarray of shape (n_cases,)
    """
    route, counts = _follow_to_classes(model, X, "deciding_matches"), []
    weights, floors = route.prototypes.weights, route.prototypes._floors
    for explanation in route.explain():
        first, second = explanation.contrast
        numbers = [match.prototype for match in explanation.cited]
        above = np.array([match.similarity for match in explanation.cited]) - floors[numbers]
        terms = np.vstack([explanation.baseline, above[:, None] * weights[numbers]])
        gains = terms[:, [first]] - (0 if second is None else np.delete(terms, first, axis=1))
        worst = gains[0] + np.minimum(gains[1:], 0).sum(axis=0)
        leads = np.vstack([worst, np.maximum(gains[1:], 0)]).cumsum(axis=0)
        is_decided = (leads > 0).all(axis=1)
        counts.append(is_decided.argmax() if is_decided.any() else len(numbers))
    return np.array(counts)


def deletion_effect(
    model: Any, X: Any, *, top: int = 1, n_repeats: int = 5, random_state: Any = None
) -> pd.DataFrame:
    """How much removing the cited segments lowers confidence, against removing random ones.

    Steps of a series become gaps, and tokens become the unknown symbol.

    Parameters
    ----------
    model : estimator
        SCNPro cites its top matches for the prediction. A VQ-RNN cites the steps that raised its
        confidence most.
    X : container of series or tokens
    top : int, default=1
        How many segments to remove.
    n_repeats : int, default=5
        How many times to move the same removal to a random place.
    random_state : int, numpy generator or None, default=None

    Returns
    -------
    DataFrame
        One row per case: the predicted class's ``confidence``, and how far it falls without the
        cited segments (``cited_drop``) and without random ones (``random_drop``).
    """
    check_parameters(locals(), _RULES)
    route = follow(model, X)
    if not isinstance(route.estimator, SCNProClassifier | VQRNNClassifier):
        raise ValueError("deletion_effect needs a classifier, with one prediction per case.")
    rng = private_generator(random_state)
    cited = [
        (e.case.values, _cited_steps(e, top), e._predicted_column(e.proba)) for e in route.explain()
    ]

    def confidence(move: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        cases = [_without(values, move(steps)) for values, steps, _ in cited]
        with warnings.catch_warnings():
            # What was removed is unknown on purpose, and X itself has been checked.
            warnings.simplefilter("ignore", UserWarning)
            proba = route.proba_of(cases)
        return proba[np.arange(len(proba)), [column for *_, column in cited]]

    def at_random(steps: np.ndarray) -> np.ndarray:
        return np.roll(steps, rng.integers(len(steps) + 1))

    whole = confidence(np.zeros_like)
    columns = {
        "confidence": whole,
        "cited_drop": whole - confidence(np.asarray),
        "random_drop": whole - np.mean([confidence(at_random) for _ in range(n_repeats)], axis=0),
    }
    return pd.DataFrame(columns).rename_axis("case")


def follow_to_matches(model: Any, X: Any) -> Route:
    route = follow(model, X)
    if not isinstance(route.estimator, SCNProEstimator):
        raise ValueError(
            "This needs the matches of an SCNProClassifier or SCNProRegressor, not a "
            f"{type(route.estimator).__name__}. For states, see state_usage_ and deletion_effect."
        )
    return route


def _follow_to_classes(model: Any, X: Any, measure: str) -> Route:
    route = follow_to_matches(model, X)
    if not isinstance(route.estimator, SCNProClassifier):
        raise ValueError(
            f"{measure} is about classes, which a regressor lacks. See nearest_segments and "
            "each explanation's cited matches."
        )
    return route


def nearest_matches(
    route: Route, numbers: Any, count: int, skips_repeats: bool = False
) -> list[tuple[int, Any, Match]]:
    """Each of some prototypes' best matches in turn, as a case's row, its values and the match.

    With ``skips_repeats``, a case is left out if an earlier one matches just as well.
    """
    similarities = np.array(route.estimator.transform(route.X))
    for number in numbers if skips_repeats else ():
        _, firsts = np.unique(similarities[:, number].round(4), return_index=True)
        similarities[np.delete(np.arange(len(similarities)), firsts), number] = -1
    record_at = cache(route.estimator.explain(route.X).__getitem__)
    return [
        (case, record_at(case).case.values, record_at(case)._match(number))
        for number in numbers
        for case in _rank(similarities[:, number], count).tolist()
        if similarities[case, number] > route.prototypes[number].floor
    ]


def _share(is_counted: np.ndarray, among: np.ndarray) -> np.ndarray:
    """For each column. NaN where ``among`` has no row."""
    return (is_counted & among).sum(axis=0) / np.where(among.any(axis=0), among.sum(axis=0), np.nan)


def _rank(similarities: np.ndarray, n_nearest: int) -> np.ndarray:
    return np.argsort(-similarities, axis=0, kind="stable")[:n_nearest]


def _cited_steps(explanation: Any, top: int) -> np.ndarray:
    values = explanation.case.values
    is_cited = np.zeros(values.shape[1] if isinstance(values, np.ndarray) else len(values), bool)
    if isinstance(explanation, MatchExplanation):
        citations = explanation._citations(explanation.contrast)[:top]
        spans: Any = [(match.start, match.stop) for match, evidence in citations if evidence > 0]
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
