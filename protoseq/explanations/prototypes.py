"""Prototypes: real training segments and what they count for."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from protoseq.display.wording import quote
from protoseq.explanations.records import Record, read_only


@dataclass(frozen=True, eq=False, repr=False)
class Prototype(Record):
    """An exact slice of a training case.

    Attributes
    ----------
    values : ndarray of shape (n_channels, n_steps), or tuple of tokens
        In the user's own units or spelling.
    label
        The class that it stands for. For a VQ-RNN, its state's label.
    sample_index : int
        Its case's row in the ``X`` that ``source`` names.
    sample_id
        That row's pandas index label, or None.
    start, stop : int
        Its place in that case, in steps or tokens.
    weights : ndarray of shape (n_classes,)
        What a perfect match adds to each logit. For a VQ-RNN, its state's class probabilities.
    vector : ndarray
        Its place in the latent space.
    text : str or None
        For strings, the segment as written.
    char_start, char_stop : int or None
        Where ``text`` stands in its string.
    source : {"fit", "edit"}
        Whether it comes from the ``X`` given to ``fit`` or to ``edit_prototypes``.
    """

    values: Any
    label: Any
    sample_index: int
    sample_id: Any
    start: int
    stop: int
    weights: np.ndarray
    vector: np.ndarray
    text: str | None = None
    char_start: int | None = None
    char_stop: int | None = None
    source: str = "fit"

    def __repr__(self) -> str:
        case = "case" if self.source == "fit" else "edit case"
        place = f"{case} {self.sample_index}[{self.start}:{self.stop}]"
        return f"Prototype(label={self.label}, {place}, {quote(self)})"

    def plot(self, ax: Any = None, *, channel_names: Any = None, sampling_rate: Any = None) -> Any:
        """Draw this segment, and return the matplotlib axes."""
        from protoseq.display.gallery import plot_segment

        return plot_segment(self, ax, channel_names, sampling_rate)

    def _repr_html_(self) -> str:
        from protoseq.display.html_records import prototype_html

        return prototype_html(self)


@dataclass(frozen=True, eq=False, repr=False)
class Prototypes(Record, Sequence[Prototype]):
    """A model's prototypes, as a sequence of :class:`Prototype`.

    Attributes
    ----------
    classes : ndarray
        The class of each entry in a prototype's ``weights``.
    channel_names : tuple of str or None
    branches : tuple of int
        The number of each SCNPro prototype's filter. Vectors compare only within one. Empty for
        a VQ-RNN.
    """

    _items: tuple[Prototype, ...]
    classes: np.ndarray
    channel_names: tuple[str, ...] | None = None
    branches: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        vars(self)["classes"] = read_only(self.classes.copy())

    def __len__(self) -> int:
        return len(self._items)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, list | np.ndarray) and np.ndim(index):
            return tuple(self._items[n] for n in np.arange(len(self))[index])
        return self._items[index]

    def __repr__(self) -> str:
        lines = [f"{number:4}  {item!r}" for number, item in enumerate(self._items[:10])]
        rest = [f"      and {len(self) - 10} more"] if len(self) > 10 else []
        return "\n".join([f"{len(self)} prototypes", *lines, *rest])

    @cached_property
    def weights(self) -> np.ndarray:
        """Every prototype's weights, ``(n_prototypes, n_classes)``."""
        return read_only(np.array([item.weights for item in self._items]))

    def to_frame(self) -> pd.DataFrame:
        """One row per prototype, with a ``weight_<class>`` column for each class."""
        names = ["label", "sample_index", "sample_id", "start", "stop", "source", "values"]
        if any(item.text is not None for item in self._items):
            names += ["text", "char_start", "char_stop"]
        columns = {name: [getattr(item, name) for item in self._items] for name in names}
        weights = {f"weight_{name}": self.weights[:, c] for c, name in enumerate(self.classes)}
        return pd.DataFrame(columns | weights).rename_axis("prototype")

    def plot(
        self,
        ax: Any = None,
        *,
        top: int = 4,
        labels: Any = None,
        channel_names: Any = None,
        sampling_rate: float | None = None,
    ) -> Any:
        """Draw a gallery of each class's weightiest prototypes.

        Parameters
        ----------
        ax : matplotlib axes, default=None
            Where to draw. By default, on a new figure.
        top : int, default=4
            Prototypes per class.
        labels : list, default=None
            The classes to show. By default, the first 12.
        channel_names : list of str, default=None
            By default, the columns of the training frames.
        sampling_rate : float, default=None
            Steps per second, to show time in seconds.

        Returns
        -------
        matplotlib axes
        """
        from protoseq.display.gallery import plot_gallery

        return plot_gallery(self, ax, top, labels, channel_names, sampling_rate)

    def plot_latent(self, ax: Any = None) -> Any:
        """Map the latent vectors by their first two principal components, and return the axes."""
        from protoseq.display.charts import plot_latent

        return plot_latent(self, ax)

    def _repr_html_(self) -> str:
        from protoseq.display.html_records import gallery_html

        return gallery_html(self)
