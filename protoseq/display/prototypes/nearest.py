"""Draw prototypes with their nearest segments: as tiles, or for residues stacked in alignment."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from protoseq.display.parts.canvas import blank_axes, plain_text
from protoseq.display.parts.layout import steps_between
from protoseq.display.parts.palette import MARK_COLOURS
from protoseq.display.parts.residues import facing, has_logo, is_letter
from protoseq.display.parts.wording import label_of, place, reach, shorten, standing, visible
from protoseq.display.prototypes.gallery import Tile, plot_tiles
from protoseq.display.prototypes.logo import LOGO_HEIGHT, Row, draw_alignment

_FLANK = 8
# In inches.
_CAPTION, _LETTER_ROW = 0.25, 0.2


class _Segment(NamedTuple):
    values: Any
    text: str | None
    start: int


def plot_nearest(
    prototypes: Any, found: dict[int, list[Any]], ax: Any, channel_names: Any, sampling_rate: Any
) -> Any:
    """``found`` has each prototype's matches, as a case's row, its values and the match."""
    captions = {}
    for number, matches in found.items():
        own = prototypes[number]
        facts = [
            f"Prototype {number} ({label_of(own)})",
            *standing(own),
            *reach(own, channel_names),
        ]
        captions[number] = ", ".join(facts + ["no match here"] * (not matches))
    if found and are_residues(prototypes):
        stacks = {
            captions[n]: (prototypes[n], [_row(prototypes[n], *one) for one in matches])
            for n, matches in found.items()
        }
        return _plot_alignments(stacks, ax)
    grid = {
        captions[n]: [
            Tile(["the prototype"], prototypes[n], prototypes[n]),
            *(_tile(prototypes[n], *one) for one in matches),
        ]
        for n, matches in found.items()
    }
    return plot_tiles(grid, ax, channel_names, sampling_rate)


def are_residues(prototypes: Any) -> bool:
    return all(
        not isinstance(own.values, np.ndarray)
        and (has_logo(own) or (len(own.values) > 1 and all(map(is_letter, own.values))))
        for own in prototypes
    )


def _tile(prototype: Any, case: int, values: Any, match: Any) -> Tile:
    own = steps_between(values, match.start, match.stop)
    title = f"case {case}, similarity {match.similarity:.2f}"
    return Tile([title], _Segment(own, match.text, match.start), prototype)


def _row(prototype: Any, case: int, values: Any, match: Any) -> Row:
    edges = [max(0, match.start - _FLANK), match.start, match.stop, match.stop + _FLANK]
    parts = [facing(values[a:b], match.strand, prototype) for a, b in pairwise(edges)]
    before, letters, after = parts[::-1] if match.strand == "-" else parts
    return Row(f"case {case}{place(match)}, {match.similarity:.2f}", letters, before, after)


def _plot_alignments(stacks: dict[str, tuple[Any, list[Row]]], ax: Any) -> Any:
    """For each caption: a prototype of letters, with its segments stacked under it."""
    heights = [
        2 * _CAPTION + _LETTER_ROW * (1 + len(rows) + LOGO_HEIGHT * has_logo(prototype))
        for prototype, rows in stacks.values()
    ]
    inch = 1 / (sum(heights) + _CAPTION)
    ax, top = blank_axes(ax, 10, 1 / inch), 1.0
    for (caption, (prototype, rows)), height in zip(stacks.items(), heights, strict=True):
        ax.text(0, top, visible(shorten(caption, 110)), va="top", weight="bold", **plain_text())
        top -= height * inch
        panel = ax.inset_axes([0.25, top + _CAPTION * inch, 0.75, (height - 2 * _CAPTION) * inch])
        draw_alignment(panel, prototype, rows, min_columns=44)
    key = {"|": "the same letter", "+": "a letter that the profile favours", "\u00b7": "a mismatch"}
    for x, (mark, words) in zip((0.25, 0.42, 0.7), key.items(), strict=True):
        ax.text(x, 0, words, va="bottom", color=MARK_COLOURS[mark], **plain_text(size=8))
    return ax
