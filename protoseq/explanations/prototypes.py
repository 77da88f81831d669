"""Prototypes: real training segments and what they count for."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from protoseq.display.parts.wording import accepted, quote, reach, standing
from protoseq.display.prototypes.motif_files import fasta_text, meme_text
from protoseq.explanations.records import FrozenFrame, Record, as_cell, read_only


@dataclass(frozen=True, eq=False, repr=False)
class Prototype(Record):
    """An exact slice of a training case.

    Attributes
    ----------
    values : ndarray of shape (n_channels, n_steps), or tuple of tokens
        In the user's own units or spelling.
    label
        The class that it stands for. For a regressor, its case's target. For a VQ-RNN, its state's
        label.
    sample_index : int
        Its case's row in the ``X`` that ``source`` names.
    sample_id
        That row's pandas index label, or None.
    start, stop : int
        Its place in that case, in steps or tokens.
    weights : ndarray of shape (n_classes,)
        What a perfect match adds to each logit. For a VQ-RNN, its state's class probabilities.
        For a regressor, the one number that it adds to the prediction.
    vector : ndarray
        Its place in the latent space.
    text : str or None
        For strings, the segment as written.
    char_start, char_stop : int or None
        Where ``text`` stands in its string.
    source : {"fit", "edit"}
        Whether it comes from the ``X`` given to ``fit`` or to ``edit_prototypes``.
    floor : float
        Its lowest similarity. At the floor it does not match, and says nothing about a case.
    support : float or None
        The share of its class's training cases that it matches.
    precision : float or None
        The share of the training cases it matches that are of its class.
    anchor : (int, int) or None
        The first and the last start at which it is looked for. None is anywhere.
    profile : DataFrame or None
        For residues, what it accepts: a row of probabilities for each position, by letter.
    channels : tuple of int or None
        The channels that it reads. None is all. ``values`` holds every channel either way.
    accepts : tuple of dict, or None
        For words, a dict for each place: every word accepted there, with its likeness from 0 to 1.
        No other word has any.
    kind : {"pattern", "composition"}
        A composition responds to which residues are there, and not to their order.
    radius : float or None
        The distance from it at which a segment stops matching. None if every segment matches.
    n_sites : int or None
        The number of its class's training cases that it matches.
    fit_index : int
        The fit that it comes from: 0 for the first, 1 for the first warm start, and so on.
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
    floor: float = 0.0
    support: float | None = None
    precision: float | None = None
    anchor: tuple[int, int] | None = None
    profile: FrozenFrame = FrozenFrame()  # noqa: RUF009
    channels: tuple[int, ...] | None = None
    accepts: tuple[dict[Any, float], ...] | None = None
    kind: str = "pattern"
    radius: float | None = None
    n_sites: int | None = None
    fit_index: int = 0

    def __repr__(self) -> str:
        return self._describe(None)

    def _describe(self, channel_names: Any) -> str:
        case = "case" if self.source == "fit" else "edit case"
        place = f"{case} {self.sample_index}[{self.start}:{self.stop}]"
        place += f" of update {self.fit_index}" * bool(self.fit_index)
        facts = [f"label={self.label}", place, quote(self), *standing(self)]
        facts += reach(self, channel_names)
        return f"Prototype({'; '.join([', '.join(facts), *accepted(self)])})"

    def plot(self, ax: Any = None, *, channel_names: Any = None, sampling_rate: Any = None) -> Any:
        """Draw this segment, or its logo, and return the matplotlib axes."""
        from protoseq.display.prototypes.gallery import plot_segment

        return plot_segment(self, ax, channel_names, sampling_rate)

    def _repr_html_(self) -> str:
        from protoseq.display.prototypes.html import prototype_html

        return prototype_html(self)


@dataclass(frozen=True, eq=False, repr=False)
class Prototypes(Record, Sequence[Prototype]):
    """A model's prototypes, as a sequence of :class:`Prototype`.

    Attributes
    ----------
    classes : ndarray
        The class of each entry in a prototype's ``weights``. Empty for a regressor.
    channel_names : tuple of str or None
    branches : tuple of int
        The number of each SCNPro prototype's filter. Several filters may have one width. Vectors
        compare only within a filter. Empty for a VQ-RNN.
    both_strands : bool
        Whether each prototype is looked for in a case's reverse complement too.
    background : dict or None
        For residues, each letter's share of the training data.
    """

    _items: tuple[Prototype, ...]
    classes: np.ndarray
    channel_names: tuple[str, ...] | None = None
    branches: tuple[int, ...] = ()
    both_strands: bool = False
    background: dict[Any, float] | None = None

    def __post_init__(self) -> None:
        vars(self)["classes"] = read_only(self.classes.copy())

    def __len__(self) -> int:
        return len(self._items)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, list | np.ndarray) and np.ndim(index):
            return tuple(self._items[n] for n in np.arange(len(self))[index])
        return self._items[index]

    def __repr__(self) -> str:
        shown = (item._describe(self.channel_names) for item in self._items[:10])
        lines = [f"{number:4}  {line}" for number, line in enumerate(shown)]
        rest = [f"      and {len(self) - 10} more"] if len(self) > 10 else []
        return "\n".join([f"{len(self)} prototypes", *lines, *rest])

    @cached_property
    def weights(self) -> np.ndarray:
        """Every prototype's weights, ``(n_prototypes, n_classes)``."""
        return read_only(np.array([item.weights for item in self._items]))

    def to_frame(self) -> pd.DataFrame:
        """One row per prototype, with a ``weight_<class>`` column for each class.

        A field that no prototype has is left out. A ``profile`` is a dict of columns.
        """
        names = ["label", "sample_index", "sample_id", "start", "stop", "source", "values"]
        if any(item.text is not None for item in self._items):
            names += ["text", "char_start", "char_stop"]
        columns: dict[str, Any] = {name: self._column(name) for name in names}
        columns |= {f"weight_{name}": self.weights[:, c] for c, name in enumerate(self.classes)}
        if self.weights.ndim == 1:
            columns["weight"] = self.weights
        if self.branches:
            columns["floor"] = self._floors
        for name in ("support", "precision", "anchor", "channels", "profile", "accepts"):
            cells = self._column(name)
            if any(cell is not None for cell in cells):
                columns[name] = cells
        if any(item.kind != "pattern" for item in self._items):
            columns["kind"] = self._column("kind")
        if any(item.fit_index for item in self._items):
            columns["fit_index"] = self._column("fit_index")
        return pd.DataFrame(columns).rename_axis("prototype")

    def to_meme(self) -> str:
        """The profiles in MEME's minimal motif format, as ``prototype0``, ``prototype1`` and so on.

        Each motif's second name is its label. The background is that of the training data.
        """
        return meme_text(self)

    def to_fasta(self) -> str:
        """The segments as FASTA, named as in ``to_meme``, with each one's label and origin."""
        return fasta_text(self)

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

        A prototype is worth the evidence that a perfect match gives. They are ranked by that
        times their support.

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
        from protoseq.display.prototypes.gallery import plot_gallery

        return plot_gallery(self, ax, top, labels, channel_names, sampling_rate)

    def plot_latent(self, ax: Any = None) -> Any:
        """Map the latent vectors by their first two principal components, and return the axes."""
        from protoseq.display.charts import plot_latent

        return plot_latent(self, ax)

    def _repr_html_(self) -> str:
        from protoseq.display.prototypes.html import gallery_html

        return gallery_html(self)

    @cached_property
    def _floors(self) -> np.ndarray:
        return read_only(np.array([item.floor for item in self._items], dtype=float))

    def _column(self, name: str) -> list[Any]:
        cells = (getattr(item, name) for item in self._items)
        return [c.to_dict("list") if isinstance(c, pd.DataFrame) else as_cell(c) for c in cells]
