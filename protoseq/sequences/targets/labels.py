"""Targets and weights: one label per case, several per case, or one per step."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from protoseq.objectives import Objective, objective_for
from protoseq.sequences.containers.cells import SPREADSHEET_ERRORS, refuse_text_in_array
from protoseq.sequences.containers.foreign import to_numpy_if_foreign
from protoseq.sequences.targets.pairing import pair_targets
from protoseq.sequences.targets.slips import warn_of_odd_labels


@dataclass(frozen=True)
class Targets:
    """Labels as positions in ``classes``, or as 0/1 rows, with the weight of each."""

    classes: np.ndarray
    codes: np.ndarray
    weights: np.ndarray
    # For multi-label, the names of a frame's columns. ``classes`` only counts them.
    label_names: tuple[str, ...] | None = field(default=None, kw_only=True)

    @property
    def is_multilabel(self) -> bool:
        return self.codes.ndim == 2

    @property
    def objective(self) -> Objective:
        return objective_for(self.is_multilabel)

    @property
    def answers(self) -> np.ndarray:
        """The true answers, as a net takes them."""
        return self.codes

    def members(self, label: int) -> np.ndarray:
        """The rows that carry ``label`` and count in training."""
        has_label = self.codes[:, label] > 0 if self.is_multilabel else self.codes == label
        return np.flatnonzero(has_label & (self.weights > 0))

    def indicator(self, rows: np.ndarray) -> np.ndarray:
        """``(len(rows), n_classes)`` booleans."""
        if self.is_multilabel:
            return self.codes[rows] > 0
        return self.codes[rows, None] == np.arange(len(self.classes))

    def wanted(self, rows: np.ndarray) -> np.ndarray:
        """What the model should say of these rows."""
        return self.indicator(rows)

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, codes=self.codes[rows], weights=self.weights[rows])

    def strata(self) -> np.ndarray:
        """One group per row for stratified sampling: its label, or the rarest of several."""
        if not self.is_multilabel:
            return self.codes
        rarity = self.codes / np.maximum(self.codes.sum(axis=0), 1)
        return np.where(self.codes.any(axis=1), rarity.argmax(axis=1), len(self.classes))


def decide(proba: np.ndarray, classes: np.ndarray, is_multilabel: bool) -> np.ndarray:
    """Labels from rows of probabilities: the likeliest class, or 0/1 rows cut at 0.5."""
    return (proba > 0.5).astype(np.int64) if is_multilabel else classes[proba.argmax(axis=-1)]


def read_targets(
    y: Any, n_cases: int, sample_weight: Any, class_weight: Any, ids: Any = None
) -> Targets:
    """Check one label or one indicator row per case, and pair them with the cases' ``ids``."""
    y, sample_weight = pair_targets(y, sample_weight, ids)
    # A frame of one column is how sktime passes labels, so it deserves no warning.
    labels = _label_array(y.iloc[:, 0] if isinstance(y, pd.DataFrame) and y.shape[1] == 1 else y)
    check_count("y", len(labels), n_cases)
    weights = read_weights(sample_weight, n_cases)
    if labels.ndim == 2 and labels.shape[1] > 1:
        columns = tuple(map(str, y.columns)) if hasattr(y, "columns") else None
        return replace(_read_indicator(labels, weights, class_weight), label_names=columns)
    targets = _read_label_vector(column_or_1d(labels, warn=True), weights, class_weight)

    def place_of(label: int) -> str:
        case = int(np.argmax(targets.codes == label))
        return f"y[{case}]" if names is None else f"y[{names[case : case + 1].tolist()[0]!r}]"

    names = y.index if isinstance(y, pd.Series | pd.DataFrame) else None
    warn_of_odd_labels(targets.classes, place_of)
    return targets


def read_step_targets(
    y: Any, lengths: np.ndarray, sample_weight: Any, class_weight: Any
) -> Targets:
    """Check one label per step. The result has one row per step, with the cases end to end."""
    weights = np.repeat(read_weights(sample_weight, len(lengths)), lengths)
    targets = _read_label_vector(flatten_step_labels(y, lengths), weights, class_weight)
    stops = np.cumsum(lengths)

    def place_of(label: int) -> str:
        step = int(np.argmax(targets.codes == label))
        case = int(np.searchsorted(stops, step, side="right"))
        return f"y[{case}][{step - stops[case] + lengths[case]}]"

    warn_of_odd_labels(targets.classes, place_of)
    return targets


def flatten_step_labels(y: Any, lengths: np.ndarray) -> np.ndarray:
    """Join the cases' step labels. A matrix of labels may be padded like its cases."""
    refuse_none(y)
    y = to_numpy_if_foreign(y)
    y = y.to_numpy() if isinstance(y, pd.DataFrame) else y
    check_count("y", len(y), len(lengths))
    is_matrix = isinstance(y, np.ndarray) and y.ndim == 2
    steps: list[Any] = []
    for case, (row, length) in enumerate(zip(y, lengths, strict=True)):
        if not hasattr(row, "__len__"):
            raise ValueError(f"y[{case}] is one label. A tagger needs one label per step.")
        if len(row) < length or (len(row) > length and not is_matrix):
            raise ValueError(f"Case {case} has {length} steps but {len(row)} labels.")
        steps.extend(list(to_numpy_if_foreign(row))[:length])
    return _label_array(steps)


def read_weights(sample_weight: Any, n_cases: int) -> np.ndarray:
    if sample_weight is None:
        return np.ones(n_cases)
    given = np.asarray(to_numpy_if_foreign(sample_weight))
    if given.dtype.kind in "OUT":
        refuse_text_in_array(given, "sample_weight")
    weights = np.array(given, dtype=np.float64)
    if weights.ndim == 0:
        weights = np.full(n_cases, weights)
    if isinstance(sample_weight, pd.DataFrame) and weights.shape[1] == 1:
        weights = weights[:, 0]
    if weights.ndim != 1:
        raise ValueError(f"sample_weight has shape {weights.shape}. Pass one number per case.")
    check_count("sample_weight", len(weights), n_cases)
    is_valid = np.isfinite(weights) & (weights >= 0)
    if not is_valid.all():
        case = is_valid.argmin()
        raise ValueError(f"sample_weight[{case}] is {weights[case]}. Use finite numbers >= 0.")
    return weights


def refuse_none(y: Any) -> None:
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")


def check_count(name: str, count: int, n_cases: int) -> None:
    if count != n_cases:
        hint = "A table with a row for each step needs set_index([id, time])."
        if count > n_cases:
            hint = (
                f"For an entry on each row of a panel, pass {name}.groupby(level=0).first(), and "
                f"of an event table, {name}.groupby(its case column).first()."
            )
        raise ValueError(
            f"X has {n_cases} cases but {name} has {count} entries: inconsistent numbers of "
            f"samples. Pass one for each case. {hint}"
        )


def _label_array(y: Any) -> np.ndarray:
    refuse_none(y)
    y = y.toarray() if sparse.issparse(y) else to_numpy_if_foreign(y)
    # numpy would turn a list's NaN or stray number into a string without a word.
    labels = np.array(y, dtype=object) if isinstance(y, list | tuple) else np.asarray(y)
    if labels.ndim not in (1, 2):
        raise ValueError(f"y has shape {labels.shape}. Pass a vector or a 2D 0/1 indicator.")
    if pd.isna(labels).any():
        case = np.argwhere(pd.isna(labels))[0, 0]
        raise ValueError(f"y[{case}] is missing (None or NaN). Label that case or remove it.")
    if labels.dtype != object:
        return labels
    if any(isinstance(label, list | tuple | set | np.ndarray) for label in labels.flat):
        raise ValueError("y holds lists of labels. Convert them with MultiLabelBinarizer.")
    if not all(map(np.isscalar, labels.flat)):
        kind = next(type(label).__name__ for label in labels.flat if not np.isscalar(label))
        raise ValueError(f"Unknown label type: y holds {kind} objects. Convert them to strings.")
    if len({isinstance(label, str) for label in labels.flat}) > 1:
        is_text = np.vectorize(lambda label: isinstance(label, str))(labels)
        at = tuple(np.argwhere(is_text == (is_text.mean() <= 0.5))[0].tolist())
        raise ValueError(
            f"y mixes strings and numbers: y{list(at)} is {labels[at]!r:.40}. Mend that label, or "
            "make every label the same type."
        )
    keeps_objects = hasattr(y, "dtype") and isinstance(next(labels.flat, None), str)
    return labels if keeps_objects else np.array(labels.tolist())


def _read_label_vector(labels: np.ndarray, weights: np.ndarray, class_weight: Any) -> Targets:
    if labels.dtype.kind == "f" and np.isinf(labels).any():
        raise ValueError(f"y[{np.isinf(labels).argmax()}] is infinity. Labels must be classes.")
    classes, codes = np.unique(labels, return_inverse=True)
    # Two of each, so that scikit-learn checks the type without warning of too many classes.
    check_classification_targets(np.repeat(classes, 2))
    if class_weight is not None:
        weights = (
            weights * _class_weights(class_weight, classes, np.bincount(codes, weights))[codes]
        )
    return Targets(classes, codes, _mean_of_one(weights))


def _class_weights(class_weight: Any, classes: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """A factor for each class. ``totals`` is the sample weight that each has before it."""
    if class_weight == "balanced":
        return totals[totals > 0].sum() / np.where(totals > 0, totals, np.inf)
    # Files give the label "1" to users who think of it as 1, and the other way round.
    by_text = {str(label): weight for label, weight in class_weight.items()}
    found = [class_weight.get(label, by_text.get(str(label))) for label in classes.tolist()]
    if None in found and len(found) - found.count(None) < len(class_weight):
        raise ValueError(
            f"class_weight has the keys {list(class_weight)}, but the classes are "
            f"{classes.tolist()}. Use those as its keys."
        )
    return np.array([1.0 if weight is None else weight for weight in found])


def _read_indicator(labels: np.ndarray, weights: np.ndarray, class_weight: Any) -> Targets:
    if labels.dtype.kind in "OUT" and SPREADSHEET_ERRORS.intersection(labels.flat):
        refuse_text_in_array(labels, "y")
    if labels.dtype.kind not in "biuf" or not np.isin(labels, (0, 1)).all():
        raise ValueError(
            "A 2D y must be a 0/1 indicator, with one column per label. Multi-output and "
            "continuous targets are not supported."
        )
    codes = labels.astype(np.int8)
    if not codes.any():
        raise ValueError("y is an indicator with no positive entry, so there is nothing to learn.")
    if class_weight is not None:
        weights = weights * _mean_label_weight(codes, weights, class_weight)
    return Targets(np.arange(codes.shape[1]), codes, _mean_of_one(weights))


def _mean_label_weight(codes: np.ndarray, weights: np.ndarray, class_weight: Any) -> np.ndarray:
    """Each case weighs the mean of its labels' weights, or 1 if it has none."""
    counts = weights @ codes
    if class_weight == "balanced":
        per_label = counts.sum() / max(1, np.count_nonzero(counts)) / np.where(counts, counts, 1)
    elif set(class_weight) <= set(range(len(counts))):
        per_label = np.array([class_weight.get(label, 1.0) for label in range(len(counts))])
    else:
        raise ValueError("For multi-label y, the keys of class_weight are column numbers.")
    n_labels = codes.sum(axis=1)
    return np.where(n_labels > 0, codes @ per_label / np.maximum(n_labels, 1), 1.0)


def _mean_of_one(weights: np.ndarray) -> np.ndarray:
    if not weights.any():
        raise ValueError("Every sample weight is zero. Give at least one case a non-zero weight.")
    return weights / weights[weights > 0].mean()
