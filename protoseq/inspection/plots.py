"""Pictures that need a model, public as ``protoseq.plots``."""

from typing import Any

from protoseq.display import charts, gallery
from protoseq.estimator.parameters import check_parameters, whole
from protoseq.inspection.metrics import nearest_segments
from protoseq.inspection.wrappers import see_through


def plot_history(model: Any, ax: Any = None) -> Any:
    """Draw the loss of each epoch, with the stages of training marked.

    Parameters
    ----------
    model : estimator
        A fitted protoseq estimator, or a pipeline or search that ends in one.
    ax : matplotlib axes, default=None

    Returns
    -------
    matplotlib axes
    """
    return charts.plot_history(see_through(model)[0].history_, ax)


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
    records = see_through(model)[0].prototypes_
    nearest, grid = nearest_segments(model, X, n_nearest=n_nearest), {}
    for number in prototypes if hasattr(prototypes, "__iter__") else [prototypes]:
        check_parameters({"prototypes": number}, {"prototypes": whole(0, len(records) - 1)})
        own = records[number]
        found = nearest[nearest["prototype"] == number].itertuples()
        tiles = [(f"case {row.case}, similarity {row.similarity:.2f}", row) for row in found]
        grid[f"Prototype {number} ({own.label})"] = [("the prototype", own), *tiles]
    names = records.channel_names if channel_names is None else channel_names
    return gallery.plot_tiles(grid, ax, names, sampling_rate)
