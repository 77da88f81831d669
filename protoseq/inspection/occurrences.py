"""Every place where a prototype matches, and not only its best."""

from typing import Any

import numpy as np
import pandas as pd

from protoseq.compiled import kernel
from protoseq.inspection.metrics import follow_to_matches
from protoseq.scnpro.encoders.base import Places


def occurrences(model: Any, X: Any) -> pd.DataFrame:
    """List every place where each prototype matches: "show me every beat like this one".

    Only a prototype's best match in a case counts for the prediction. Where two of its matches
    overlap, the more similar one is listed. A prototype with an anchor is looked for only there.

    Parameters
    ----------
    model : SCNProClassifier or SCNProRegressor, or a pipeline or search that holds one
    X : container of series or tokens

    Returns
    -------
    DataFrame
        One row for each place, in order of ``case``, ``prototype`` and ``start``. ``case`` is a
        position in ``X``. ``start`` and ``stop`` count steps or tokens. ``strand`` is "+" or "-",
        or None unless the model reads both strands. ``similarity`` is as in ``explain``.

    Examples
    --------
    >>> import protoseq
    >>> X = ["a good day", "a bad day", "good food", "bad food"] * 3
    >>> clf = protoseq.SCNProClassifier(filter_sizes=1, random_state=0).fit(X, [1, 0] * 6)
    >>> protoseq.occurrences(clf, ["good good day"])["start"].tolist()
    [0, 1]
    """
    route = follow_to_matches(model, X)
    estimator = route.estimator
    cases, fitted = estimator._read(route.X), estimator._predictor
    none = Places(*(np.zeros(0, kind) for kind in (int, int, int, int, float, bool)))
    # A prototype whose floor is 1 only carries a baseline.
    radii = np.where(fitted.terms.floors < 1, fitted.head.radii, -np.inf)
    found = Places.together([none, *fitted.matcher.places(cases, radii)])
    order = np.lexsort((found.starts, found.distances, found.prototypes, found.cases))
    groups = found.cases[order] * len(radii) + found.prototypes[order]
    kept = order[_are_clear(groups, found.starts[order], found.stops[order], cases.lengths.max())]
    found = found.take(kept)
    strands: Any = np.where(found.is_reverse, "-", "+")
    columns = {
        "case": found.cases,
        "prototype": found.prototypes,
        "start": found.starts,
        "stop": found.stops,
        "strand": strands if estimator.prototypes_.both_strands else None,
        "similarity": fitted.similarities_at(found.distances, found.prototypes),
    }
    return pd.DataFrame(columns).sort_values(["case", "prototype", "start"], ignore_index=True)


@kernel
def _are_clear(
    groups: np.ndarray, starts: np.ndarray, stops: np.ndarray, longest: int
) -> np.ndarray:
    """Whether each place overlaps no earlier one that its group has kept."""
    taken_by, is_clear = np.full(longest, -1), np.zeros(len(groups), np.bool_)
    for n in range(len(groups)):
        if not (taken_by[starts[n] : stops[n]] == groups[n]).any():
            taken_by[starts[n] : stops[n]], is_clear[n] = groups[n], True
    return is_clear
