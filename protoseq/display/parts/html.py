"""Small pieces of HTML. Every piece of the user's text goes through ``safe``."""

from collections.abc import Iterable
from html import escape
from itertools import groupby
from typing import Any

from protoseq.display.parts.layout import is_spelled_out, pieces
from protoseq.display.parts.palette import AGAINST
from protoseq.display.parts.svg import LETTER_WIDTH


def safe(value: Any) -> str:
    # Notebooks typeset text between dollar signs unless each sits in an element of its own.
    return escape(str(value)).replace("$", "<span>$</span>")


def table(rows: Iterable[Iterable[str]], header: Iterable[str] = ()) -> str:
    """A table of cells that are HTML already."""
    style = 'style="text-align:left;padding:3px 10px 3px 0;vertical-align:middle"'
    lines = ["".join(f"<th {style}>{cell}</th>" for cell in header)]
    lines += ["".join(f"<td {style}>{cell}</td>" for cell in row) for row in rows]
    body = "".join(f"<tr>{line}</tr>" for line in lines if line)
    return f'<table style="border-collapse:collapse">{body}</table>'


def fragment(*parts: str) -> str:
    style = "font-family:sans-serif;font-size:14px;margin:8px 0;max-width:68em"
    return f'<div class="protoseq tex2jax_ignore" style="{style}">{"".join(parts)}</div>'


def folded(title: str, body: str) -> str:
    """``body``, hidden until its title is clicked. Both are HTML already."""
    return f"<details><summary>{title}</summary>{body}</details>"


def heading(headline: str, notes: list[str]) -> str:
    lines = [f'<span role="note" style="color:{AGAINST}">{safe(note)}</span>' for note in notes]
    return f"<p>{'<br>'.join([f'<b>{safe(headline)}</b>', *lines])}</p>"


def letter_row(letters: Iterable[Any], tints: Iterable[str]) -> str:
    """Letters that line up with the positions of a logo."""
    pairs = groupby(zip(letters, tints, strict=True), key=lambda pair: pair[1])
    runs = (
        f'<span style="color:{tint}">{safe("".join(str(letter) for letter, _ in run))}</span>'
        for tint, run in pairs
    )
    gap = f"calc({LETTER_WIDTH}px - 1ch)"
    style = f"font:bold 14px monospace;white-space:pre;letter-spacing:{gap}"
    return f'<div style="{style};padding-left:calc({gap}/2)">{"".join(runs)}</div>'


def marked_text(case: Any, styles: list[str]) -> str:
    """A case as written, with the CSS ``styles[step]`` on each token."""
    parts = []
    for style, group in groupby(zip(pieces(case), styles, strict=True), key=lambda pair: pair[1]):
        (gap, first), *rest = (piece for piece, _ in group)
        words = safe(first + "".join(map("".join, rest)))
        parts.append(safe(gap) + (f'<span style="{style}">{words}</span>' if style else words))
    style = "white-space:pre-wrap;overflow-wrap:anywhere;line-height:2.1"
    style += ";font-family:monospace" * is_spelled_out(case)
    return f'<p style="{style}">{"".join(parts) or "<i>empty</i>"}</p>'
