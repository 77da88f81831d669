"""See through an imputer that stands between the columns and a linear model."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from protoseq.inspection.nesting import steps_of, transform


@dataclass(frozen=True)
class Filled:
    """The features with their gaps filled. Only from here on can the steps be linear."""

    table: Any  # dense or sparse
    sources: np.ndarray  # the feature that each column of the table comes from
    is_flag: np.ndarray  # whether the column only says that its feature was missing
    before: list[Any]  # the steps up to the imputer
    after: list[Any]


def fill_gaps(features: Any, steps: list[Any], similarities: slice) -> Filled:
    """Take ``features`` through the last imputer among ``steps``, if there is one."""
    steps, width = _flat(steps), np.shape(features)[1]
    places = [n for n, step in enumerate(steps) if hasattr(step, "add_indicator")]
    if not places:
        return Filled(_as_table(features), np.arange(width), np.zeros(width, bool), [], steps)
    before, imputer, after = steps[: places[-1]], steps[places[-1]], steps[places[-1] + 1 :]
    given = transform(before, features)
    table = _as_table(imputer.transform(given))
    # An imputer drops a column that was empty in training, and puts its flags last.
    flagged = imputer.indicator_.features_ if imputer.add_indicator else np.zeros(0, int)
    names = getattr(imputer, "feature_names_in_", [f"x{n}" for n in range(np.shape(given)[1])])
    kept = np.flatnonzero(np.isin(names, imputer.get_feature_names_out()))
    own = np.arange(width)[similarities]
    is_whole = len(names) == width and np.isin(own, kept).all() and not np.isin(own, flagged).any()
    if (
        not is_whole
        or abs(table[:, np.isin(kept, own).nonzero()[0]] - _as_table(given)[:, own]).max()
    ):
        raise ValueError(
            f"The {type(imputer).__name__}, or a step before it, changes the similarities or the "
            "number of columns. Put it inside the ColumnTransformer, for the side columns."
        )
    sources = np.concatenate([kept, flagged])
    return Filled(table, sources, np.arange(len(sources)) >= len(kept), before, after)


def _flat(steps: list[Any]) -> list[Any]:
    """With each pipeline among ``steps`` taken apart."""
    flat = []
    for step in steps:
        inner = steps_of(step)
        flat += [step] if inner is None else _flat(inner)
    return flat


def _as_table(features: Any) -> Any:
    return sparse.csr_matrix(features) if sparse.issparse(features) else np.asarray(features, float)
