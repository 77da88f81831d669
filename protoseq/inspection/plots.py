"""Pictures that need a model, public as ``protoseq.plots``."""

from typing import Any

import numpy as np
import pandas as pd

from protoseq.display import charts, timeline
from protoseq.display.prototypes import nearest
from protoseq.estimator.parameters import whole
from protoseq.inspection.metrics import follow_to_matches, nearest_matches
from protoseq.inspection.scanning import Recording
from protoseq.inspection.wrappers import follow


def plot_history(model: Any, ax: Any = None) -> Any:
    """Draw the loss of each epoch, with the stages of training marked.

    Parameters
    ----------
    model : estimator
        A fitted protoseq estimator, or anything around one that ``protoseq.explain`` takes.
    ax : matplotlib axes, default=None

    Returns
    -------
    matplotlib axes
    """
    return charts.plot_history(follow(model).estimator.history_, ax)


def plot_nearest(
    model: Any,
    X: Any,
    prototypes: Any,
    ax: Any = None,
    *,
    n_nearest: int = 3,
    channel_names: Any = None,
    sampling_rate: float | None = None,
) -> Any:
    """Draw SCNPro prototypes, each beside its most similar segments in ``X``.

    Residues are stacked in alignment under the prototype's logo, in its direction. Each wording of
    a phrase is shown once.

    Parameters
    ----------
    model : estimator
    X : container of series or tokens
    prototypes : int or list of int
        Indices into ``prototypes_``.
    ax : matplotlib axes, default=None
    n_nearest : int, default=3
    channel_names : list of str, default=None
    sampling_rate : float, default=None
        Steps per second, to show time in seconds.

    Returns
    -------
    matplotlib axes
    """
    whole(1).check("n_nearest", n_nearest)
    route = follow_to_matches(model, X)
    records = route.prototypes
    numbers = list(prototypes) if hasattr(prototypes, "__iter__") else [prototypes]
    for number in numbers:
        whole(0, len(records) - 1).check("prototypes", number)
    found: dict[int, list[Any]] = {number: [] for number in numbers}
    is_wording = route.estimator.input_type_ == "tokens" and not nearest.are_residues(records)
    for case, values, match in nearest_matches(route, found, n_nearest, skips_repeats=is_wording):
        found[match.prototype].append((case, values, match))
    names = records.channel_names if channel_names is None else channel_names
    return nearest.plot_nearest(records, found, ax, names, sampling_rate)


def plot_scan(
    model: Any,
    case: Any,
    windows: pd.DataFrame,
    ax: Any = None,
    *,
    explain: Any = None,
    channel_names: Any = None,
    sampling_rate: float | None = None,
) -> Any:
    """Draw a scan as a timeline of each class's probability, above one window's explanation.

    In an interactive figure, a click on the timeline explains the window there.

    Parameters
    ----------
    model : estimator
    case : array, Series, DataFrame, str or list of tokens
        The two that were given to ``protoseq.scan``.
    windows : DataFrame
        What it returned, or some of those rows.
    ax : matplotlib axes, default=None
    explain : int, default=None
        The window to explain, by its label in the index of ``windows``. By default, the surest
        window of the class that is predicted least often.
    channel_names : list of str, default=None
    sampling_rate : float, default=None
        Steps per second, to show time in seconds.

    Returns
    -------
    matplotlib axes
    """
    recording = Recording.read(model, case)
    if windows["stop"].max() > len(recording):
        raise ValueError(
            "windows reaches past the end of this case. Pass the case that was scanned."
        )
    chosen = timeline.most_telling(windows) if explain is None else explain
    if chosen not in windows.dropna().index:
        raise ValueError(f"explain must label a row of windows with a prediction, not {chosen!r}.")

    def explain_window(label: Any) -> Any:
        start, stop = (int(windows[name][label]) for name in ("start", "stop"))
        return recording.explain(np.array([start]), stop - start)[0]

    names = getattr(case, "columns", None) if channel_names is None else channel_names
    content = (windows, recording.values, len(recording), chosen, explain_window)
    return timeline.plot_timeline(*content, ax, names, sampling_rate)
