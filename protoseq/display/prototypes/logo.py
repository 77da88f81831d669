"""Draw a prototype's sequence logo, and segments stacked under it in alignment."""

from dataclasses import dataclass
from typing import Any

from protoseq.display.parts.canvas import FONT_SIZE, plain_text, size_in_points, tidy
from protoseq.display.parts.palette import FAINT, INK, MARK_COLOURS
from protoseq.display.parts.residues import (
    composition_text,
    has_logo,
    is_composition,
    logo_letters,
    marks,
    most_bits,
)
from protoseq.display.parts.wording import visible

# In rows of letters.
LOGO_HEIGHT = 3.0


@dataclass(frozen=True)
class Row:
    """A segment in its prototype's direction, with the letters that stand on either side of it."""

    label: str
    letters: tuple[str, ...]
    before: tuple[str, ...] = ()
    after: tuple[str, ...] = ()


def draw_logo(ax: Any, prototype: Any) -> None:
    """The logo by itself, with positions counted from 1 and heights in bits."""
    profile = prototype.profile
    _draw_glyphs(ax, profile, 1)
    ax.set(xlim=(0.5, len(profile) + 0.5), ylim=(0, most_bits(profile)))
    ax.set_ylabel("bits", fontsize=FONT_SIZE - 1, labelpad=1)
    for axis in (ax.xaxis, ax.yaxis):
        axis.get_major_locator().set_params(integer=True)
    tidy(ax)


def draw_alignment(ax: Any, prototype: Any, rows: list[Row], min_columns: int = 0) -> None:
    """The logo if there is one, the prototype's letters or composition, and then each row."""
    width = len(prototype.values)
    left = max((len(row.before) for row in rows), default=0)
    right = max((len(row.after) for row in rows), default=0)
    n_columns = max(left + width + right, min_columns)
    height = LOGO_HEIGHT if has_logo(prototype) else 0
    if height:
        _draw_glyphs(ax, prototype.profile, height / most_bits(prototype.profile))
    size = min(FONT_SIZE + 1, 1.5 * size_in_points(ax)[0] / n_columns)
    style = {"ha": "center", "va": "center"} | plain_text(True, size)
    if is_composition(prototype):
        words = visible(composition_text(prototype))
        ax.text(0.6, -0.6, words, va="center", color=INK, **plain_text(size=FONT_SIZE))
    own = () if is_composition(prototype) else prototype.values
    for depth, row in enumerate([Row("prototype", own), *rows]):
        tints = [MARK_COLOURS[mark] if depth else INK for mark in marks(row.letters, prototype)]
        tints = [FAINT] * len(row.before) + tints + [FAINT] * len(row.after)
        cells = zip([*row.before, *row.letters, *row.after], tints, strict=True)
        for column, (letter, tint) in enumerate(cells, start=1 - len(row.before)):
            weight = "bold" if tint in (INK, MARK_COLOURS["|"]) else "normal"
            ax.text(column, -0.6 - depth, visible(letter), color=tint, weight=weight, **style)
    labels = ["prototype", *(row.label for row in rows)]
    ax.set_yticks([-0.6 - n for n in range(len(labels))], labels, **plain_text(size=FONT_SIZE - 1))
    ax.set(xticks=[], xlim=(0.5 - left, 0.5 - left + n_columns), ylim=(-0.2 - len(labels), height))
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)


def _draw_glyphs(ax: Any, profile: Any, scale: float) -> None:
    # logomaker's Logo builds every letter of the alphabet at every position, seen or not.
    from logomaker import Glyph

    for position, letter, low, high, tint in logo_letters(profile):
        Glyph(position + 1, letter, low * scale, high * scale, ax=ax, color=tint, font_name="sans")
