"""Put labels and weights in the order of the cases that they belong to."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from protoseq.sequences.alerts import warn
from protoseq.sequences.containers.times import may_be_times, step_order
from protoseq.sequences.containers.unwrapping import Unwrapped, has_multi_index, unwrap


def pair_by_id(values: Any, ids: pd.Index | None, name: str = "y") -> Any:
    """``values`` in the order of the case ``ids`` if they are indexed by those, else as given."""
    if isinstance(values, Mapping) and ids is not None:
        if missing := [label for label in ids if label not in values]:
            raise ValueError(f"{name} has no entry for the case {missing[0]!r}. Add one.")
        return [values[label] for label in ids]
    if ids is None or not isinstance(values, pd.Series | pd.DataFrame) or len(values) != len(ids):
        return values
    index = values.index
    if index.equals(ids):
        return values
    places = _places(index, ids)
    if places is None:
        _warn_of_near_match(index, ids, name)
        return values
    paired: Any = values.iloc[places]
    is_by_position = _is_default(index) or _is_default(ids)
    # sktime numbers the cases of an array as "instances".
    is_counted = ids.name in (None, "instances") and ids.equals(pd.RangeIndex(len(ids)))
    is_doubtful = is_by_position or (is_counted and index.name is None)
    if is_doubtful and not paired.reset_index(drop=True).equals(values.reset_index(drop=True)):
        case = int(np.argmax(places != np.arange(len(ids))))
        warn(
            f"X and {name} have the same index in different orders, and that of "
            f"{name if _is_default(index) else 'X'} may be only row numbers: case {case} has the "
            f"id {ids[case]}, and entry {case} of {name} has {index[case]}. They are paired by "
            f"{'position' if is_by_position else 'id'}. Pass {name}.to_numpy() to pair by "
            f"position, or {name}.loc[case ids] to pair by id."
        )
    return values if is_by_position else paired


def pair_targets(y: Any, sample_weight: Any, ids: pd.Index | None) -> tuple[Any, Any]:
    """``y`` and ``sample_weight`` in the order of the cases. Without ``ids``, ``y`` names those."""
    y = pair_by_id(y, ids)
    if ids is None and isinstance(y, pd.Series | pd.DataFrame):
        ids = y.index
    return y, pair_by_id(sample_weight, ids, "sample_weight")


def pair_steps(y: Any, X: Unwrapped) -> Any:
    """A sequence of labels for each case, in the order of the cases and of their steps."""
    is_indexed = isinstance(y, pd.Series | pd.DataFrame)
    if is_indexed and X.long_index is not None and y.index.equals(X.long_index):
        # Equal labels at one time are no repeated rows if their steps differ.
        column = y.to_numpy()
        return [np.ravel(column[own]) for own in X.long_rows]
    if has_multi_index(y) and X.ids is not None and y.index.nlevels == X.ids.nlevels + 1:
        labels = unwrap(y, is_long=True)
        return pair_by_id(pd.Series(list(map(np.ravel, labels.cases)), labels.ids), X.ids)
    y = pair_by_id(y, X.ids)
    if not hasattr(y, "__len__") or len(y) != len(X.cases):
        return y
    rows: list[Any] = list(y.to_numpy() if isinstance(y, pd.DataFrame) else y)
    if X.step_orders:
        order = "time order" if X.as_given is None else "the order of its rows"
        warn(
            f"The rows of case {next(iter(X.step_orders))} are not in time order. Labels without "
            f"times are taken to be in {order}, and predictions are in time order. Sort X and y "
            "by time."
        )
    elif not any(map(_has_times, rows)):
        return y
    for case, row in enumerate(rows):
        if _has_times(row):
            own = step_order(row, case)
            rows[case] = row if own is None else row.iloc[own]
        elif X.as_given is not None and case in X.step_orders and hasattr(row, "__len__"):
            steps = np.array(list(row), dtype=object)
            is_whole = len(steps) == np.shape(X.as_given[case])[-1]
            rows[case] = steps[X.step_orders[case]] if is_whole else row
    return rows


def is_long_table(X: Any, y: Any, has_step_labels: bool) -> bool | None:
    """Whether ``y`` shows that the rows of a multi-index ``X`` are steps, and not cases."""
    if not has_multi_index(X) or not hasattr(y, "__len__") or not X.size:
        return None
    n_labels = y.shape[0] if sparse.issparse(y) else len(y)
    if n_labels != len(X) or not has_step_labels:
        return n_labels != len(X)
    # A row that is a step has one tag. A row that is a case has a sequence of them.
    label = next(iter(y.to_numpy().squeeze() if isinstance(y, pd.DataFrame) else y))
    cell = X.to_numpy().flat[0]
    if isinstance(label, str):
        return not (isinstance(cell, str) and len(label) == len(cell) > 1)
    return np.ndim(label) == 0


def _has_times(row: Any) -> bool:
    return (
        isinstance(row, pd.Series) and len(row) > 1 and may_be_times(row.index.get_level_values(-1))
    )


def _is_default(index: pd.Index) -> bool:
    is_unnamed_range = isinstance(index, pd.RangeIndex) and index.name is None
    return is_unnamed_range and index.equals(pd.RangeIndex(len(index)))


def _places(index: pd.Index, ids: pd.Index) -> np.ndarray | None:
    """Where each id is in ``index``, if the two hold the same ids once each."""
    if index.nlevels != ids.nlevels or not (index.is_unique and ids.is_unique):
        return None
    has_same_levels = None not in ids.names and set(index.names) == set(ids.names)
    if isinstance(index, pd.MultiIndex) and has_same_levels:
        index = index.reorder_levels(ids.names)
    places = index.get_indexer(ids)
    if (places < 0).any():
        # One file gives 7 where another gives "7" or "007".
        index, ids = _spelled_alike(index), _spelled_alike(ids)
        if not (index.is_unique and ids.is_unique):
            return None
        places = index.get_indexer(ids)
    return None if (places < 0).any() else places


def _spelled_alike(index: pd.Index) -> pd.Index:
    def spell(label: Any) -> str:
        if isinstance(label, tuple):
            return "\0".join(map(spell, label))
        text = str(label).strip().removesuffix(".0").removesuffix(" 00:00:00")
        return text.lstrip("0") if text.isdecimal() else text

    return pd.Index([spell(label) for label in index])


def _warn_of_near_match(index: pd.Index, ids: pd.Index, name: str) -> None:
    """Most ids are shared and stand elsewhere, but some are missing or repeated."""
    if any(side.name is None and side.dtype.kind in "iu" for side in (index, ids)):
        return
    index, spelled = _spelled_alike(index), _spelled_alike(ids)
    is_shared = spelled.isin(index)
    is_moved = is_shared & (spelled != index)
    if is_shared.mean() > 0.5 and is_moved.any():
        absent, moved = ids[~is_shared], ids[is_moved]
        cause = f"it lacks {absent[0]}" if len(absent) else "some ids repeat"
        warn(
            f"{name} is paired with X by position, although it has the case {moved[0]} at another "
            f"place. It cannot be paired by id, since {cause}. Give both the same distinct ids, "
            f"or pass {name}.to_numpy()."
        )
