"""Classify a long recording window by window, public as ``protoseq.scan``."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from protoseq.estimator.parameters import whole
from protoseq.explanations.collection import Explanations
from protoseq.inspection.wrappers import explain, follow
from protoseq.scnpro.classifier import SCNProClassifier
from protoseq.sequences.containers.cells import refuse_text_in_column
from protoseq.sequences.containers.foreign import as_pandas
from protoseq.sequences.containers.times import is_text, may_be_times, time_ranks
from protoseq.training.batches import in_chunks
from protoseq.vqrnn.classifier import VQRNNClassifier

_VALUES_PER_BATCH = 250_000
_WINDOWS_PER_BATCH = 1_024


def scan(model: Any, case: Any, window: int, step: int | None = None) -> pd.DataFrame:
    """Classify each window of one long case.

    The windows are read a batch at a time, so the case may be a memory-mapped array of any length.

    Parameters
    ----------
    model : estimator
        A fitted classifier, or anything around one that ``protoseq.explain`` takes.
    case : array, Series, DataFrame, str or list of tokens
        An array is ``(n_steps,)`` or ``(n_channels, n_steps)``. A frame has a row per step.
    window : int
        Steps or tokens per window. The length of a training case suits best.
    step : int, default=None
        From one window's start to the next. By default, half a window. If windows leave no gaps
        between them, a last one is added to end where the case does.

    Returns
    -------
    DataFrame
        One row per window: ``start``, ``stop``, ``prediction``, a ``proba_<class>`` column for each
        class, and ``is_unfamiliar``. For a string, also ``char_start`` and ``char_stop``. A window
        that is all NaN has no prediction. ``plots.plot_scan`` draws the frame.

    Examples
    --------
    >>> import numpy as np
    >>> import protoseq
    >>> from protoseq.datasets import make_planted_series
    >>> X, y, _ = make_planted_series(40, length=50, noise=0.1, random_state=0)
    >>> clf = protoseq.SCNProClassifier(n_prototypes=1, random_state=0).fit(X, y)
    >>> windows = protoseq.scan(clf, np.concatenate(X[:4]), window=50, step=50)
    >>> windows["start"].tolist(), bool((windows["prediction"] == clf.predict(X[:4])).all())
    ([0, 50, 100, 150], True)
    """
    whole(1).check("window", window)
    step = max(1, window // 2) if step is None else step
    whole(1).check("step", step)
    recording = Recording.read(model, case)
    window = min(window, len(recording))
    starts = np.arange(0, len(recording) - window + 1, step)
    if step <= window and starts[-1] + window < len(recording):
        starts = np.append(starts, len(recording) - window)

    classes = recording.estimator.classes_
    predictions = np.full(len(starts), None)
    proba = np.full((len(starts), len(classes)), np.nan)
    is_unfamiliar = np.ones(len(starts), bool)
    size = min(_VALUES_PER_BATCH // (window * recording.n_channels), _WINDOWS_PER_BATCH)
    for batch in in_chunks(len(starts), size):
        rows = [n for n in batch.tolist() if recording.has_values(starts[n], starts[n] + window)]
        records = recording.explain(starts[rows], window) if rows else ()
        for row, record in zip(rows, records, strict=True):
            predictions[row], proba[row] = record.prediction, record.proba
            is_unfamiliar[row] = record.is_unfamiliar

    is_whole = not np.isnan(proba).any()
    columns: dict[str, Any] = {"start": starts, "stop": starts + window}
    columns["prediction"] = pd.Series(predictions).infer_objects() if is_whole else predictions
    columns |= {f"proba_{name}": column for name, column in zip(classes, proba.T, strict=True)}
    columns["is_unfamiliar"] = is_unfamiliar
    if recording.spans is not None:
        columns["char_start"] = recording.spans[starts, 0]
        columns["char_stop"] = recording.spans[starts + window - 1, 1]
    return pd.DataFrame(columns).rename_axis("window")


@dataclass(frozen=True)
class Recording:
    """A long case, and the way to give its windows to a model."""

    model: Any
    estimator: Any
    case: Any
    values: np.ndarray | None = None  # of a series, (n_channels, n_steps)
    spans: np.ndarray | None = None  # of a string's tokens, in characters
    is_table: bool = False  # whether windows go in as the rows of a 2D array

    @classmethod
    def read(cls, model: Any, case: Any) -> "Recording":
        route, case = follow(model), as_pandas(case)
        estimator = route.estimator
        if not isinstance(estimator, SCNProClassifier | VQRNNClassifier):
            raise ValueError("scan needs a classifier, with one prediction per case.")
        if route.has_columns:
            raise ValueError(
                "scan cannot know each window's other columns. Cut the windows into a table with "
                "those columns, and pass that to predict or explain."
            )
        if estimator.input_type_ == "series":
            values = _series_values(case, None if route.has_steps else estimator)
            # scikit-learn's own transformers take only tables.
            is_table = route.has_steps and np.ndim(case) == 1
            recording = cls(model, estimator, case, values, is_table=is_table)
        elif isinstance(case, str) or hasattr(case, "reverse_complement"):
            text = str(getattr(case, "seq", case))
            recording = cls(model, estimator, text, spans=_token_spans(text, estimator))
        else:
            recording = cls(model, estimator, _tokens(case))
        if not len(recording):
            raise ValueError("The case is empty, so there is no window to classify.")
        return recording

    def __len__(self) -> int:
        if self.values is not None:
            return self.values.shape[1]
        return len(self.case if self.spans is None else self.spans)

    @property
    def n_channels(self) -> int:
        return 1 if self.values is None else len(self.values)

    def has_values(self, start: int, stop: int) -> bool:
        return self.values is None or not np.isnan(self.values[:, start:stop]).all()

    def explain(self, starts: np.ndarray, window: int) -> Explanations:
        windows: Any = [self._cut(start, start + window) for start in starts.tolist()]
        if isinstance(windows[0], np.ndarray):
            windows = np.stack(windows)[:, 0] if self.is_table else np.stack(windows)
        return explain(self.model, windows)

    def _cut(self, start: int, stop: int) -> Any:
        if self.spans is not None:
            return self.case[self.spans[start, 0] : self.spans[stop - 1, 1]]
        if self.values is None:
            return list(self.case[start:stop])
        if isinstance(self.case, pd.DataFrame):
            return self.case.iloc[start:stop]
        return self.values[:, start:stop]


def _series_values(case: Any, estimator: Any) -> np.ndarray:
    """``case`` as ``(n_channels, n_steps)``. An array of numbers is not copied."""
    if isinstance(case, pd.Series | pd.DataFrame):
        _check_time_order(case.index)
        for name, column in pd.DataFrame(case).select_dtypes(exclude=["number", "bool"]).items():
            refuse_text_in_column(column, of="the case")
            raise ValueError(f"Column {name!r} holds no numbers. Drop it, or move it to the index.")
        values = case.to_numpy(float, na_value=np.nan).T
    elif np.ma.isMaskedArray(case):
        values = np.ma.filled(case.astype(float), np.nan)
    else:
        values = np.asarray(case)
    if values.ndim not in (1, 2) or values.dtype.kind not in "biuf":
        raise ValueError(
            "The model takes series, so case must be one array of numbers, (n_steps,) or "
            f"(n_channels, n_steps). It has shape {values.shape} and type {values.dtype}."
        )
    values = np.atleast_2d(values)
    n_channels = len(values) if estimator is None else len(estimator._reader.center)
    if len(values) != n_channels:
        remedy = "Transpose it." if values.shape[-1] == n_channels else "Pass one case."
        raise ValueError(
            f"The case has {len(values)} channels, but the model was fitted on {n_channels}. "
            + remedy
        )
    return values


def _tokens(case: Any) -> Any:
    if not isinstance(case, pd.Series | pd.DataFrame):
        return case
    column = pd.DataFrame(case)
    if column.shape[1] != 1:
        raise ValueError(f"The case has {column.shape[1]} columns. Pass the one with the tokens.")
    if len(case) and case.index.nlevels == 1 and may_be_times(case.index):
        _check_time_order(case.index)
    return column.to_numpy()[:, 0]


def _check_time_order(index: pd.Index) -> None:
    """Windows are counted in rows, so the rows cannot be sorted here."""
    if is_text(index):
        ranks = time_ranks(index)
        if ranks is not None and (np.diff(ranks[ranks >= 0]) < 0).any():
            raise ValueError(
                "The case's index is not in order of time. Convert its text to dates or numbers, "
                "and then use case.sort_index()."
            )
    elif not index.is_monotonic_increasing:
        raise ValueError("The case's index is not in order of time. Use case.sort_index().")


def _token_spans(text: str, estimator: Any) -> np.ndarray:
    spans = estimator._reader.vocabulary.locate(text)
    if spans is None or None in spans:
        raise ValueError(
            "The model's tokens cannot be found in this string. Pass a list of tokens."
        )
    return np.array(spans, np.int64).reshape(-1, 2)
