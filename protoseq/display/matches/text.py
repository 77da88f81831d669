"""An SCNPro explanation as printed text."""

import textwrap
from itertools import groupby
from typing import Any

import numpy as np

from protoseq.display.matches.terms import Sum, Term, notes, sums
from protoseq.display.parts.layout import is_spelled_out, pieces
from protoseq.display.parts.wording import (
    headline,
    origin,
    place,
    quote,
    reach,
    segment_text,
    shorten,
    visible,
)

_CELLS = 60
_CONTEXT = 36
# The most characters that are quoted of a run of letters, and of words.
_LETTERS, _CLAUSE = 60, 160
_MAX_RUNS = 8
_LINE_WIDTH = 98
# Keeps a number on the line of its words.
_GLUE = "\0"
# Evidence under this share of the case's strongest is not marked.
_FAINT = 0.1


def describe_matches(explanation: Any) -> str:
    case, rows = explanation.case, [headline(explanation), *notes(explanation)]
    for own in sums(explanation, top=3):
        width = max(6, *(len(term.amount) for term in [*own.shown, *own.rest, own.total]))
        if own.attribution.any():
            rows += [f"  {line}" for line in _highlight(case, own)]
        rows += [f"  {term.amount:>{width}}  {_sentence(case, term)}" for term in own.shown]
        rows += [f"  {term.amount:>{width}}  {term.caption}" for term in own.rest]
        rows.append(f"= {own.total.amount:>{width}}  {own.caption}")
    return "\n".join(rows)


def _sentence(case: Any, term: Term) -> str:
    match, prototype = term.match, term.prototype
    here, there = place(match), origin(prototype)
    if not isinstance(case.values, np.ndarray):
        limit = _LETTERS if is_spelled_out(case) else _CLAUSE
        words = repr(shorten(segment_text(case, match, prototype), limit))
        there = quote(prototype, limit)
        here = f"{words} at {here}" if is_spelled_out(case) else words
    facts = reach(prototype, case.channel_names)
    if round(prototype.floor, 2):
        facts.append(f"floor {prototype.floor:.2f}")
    facts.append(f"weight {term.signed(term.weight)}")
    return f"{here} is {match.similarity:.2f} like {term.caption}, {there}; {', '.join(facts)}"


def _highlight(case: Any, own: Sum) -> list[str]:
    if isinstance(case.values, np.ndarray) or is_spelled_out(case):
        return [_strip(own.attribution)]
    lines = textwrap.wrap(_bracketed(case, own), _LINE_WIDTH, break_on_hyphens=False)
    return [line.replace(_GLUE, " ") for line in lines]


def _strip(attribution: np.ndarray) -> str:
    """The whole case in a row of signs: ``#`` and ``+`` for, ``=`` and ``-`` against."""
    edges = np.linspace(0, len(attribution), min(_CELLS, len(attribution)) + 1).astype(int)
    cells = np.split(attribution, edges[1:-1])
    levels = np.array([cell.mean() for cell in cells])
    levels /= np.abs(levels).max() or 1
    signs = np.array(list("=-.+#"))[np.digitize(levels, [-0.5, -_FAINT, _FAINT, 0.5])]
    return f"0 |{''.join(signs)}| {len(attribution)}"


def _bracketed(case: Any, own: Sum) -> str:
    """The text with its evidence, as in ``a [waste of money +3.0] but [nice -0.8]``."""
    sizes, style = np.abs(own.attribution), f"+.{max(own.total.decimals - 1, 0)}f"
    signs = np.sign(own.attribution) * (sizes >= _FAINT * sizes.max())
    tokens, runs = pieces(case), []
    for sign, group in groupby(range(len(tokens)), key=signs.__getitem__):
        steps = list(group)
        text = "".join(gap + token for gap, token in tokens[steps[0] : steps[-1] + 1])
        words = " ".join(map(visible, text.split()))
        runs.append((" " * text[:1].isspace(), words, sign * sizes[steps].sum()))
    least = sorted((abs(evidence) for *_, evidence in runs), reverse=True)[:_MAX_RUNS][-1]
    parts = []
    for is_marked, alike in groupby(runs, key=lambda run: run[2] and abs(run[2]) >= least):
        if is_marked:
            for gap, text, size in alike:
                parts.append(f"{gap}[{_middle_cut(text)}{_GLUE}{size:{style}}]")
        else:
            parts.append(_middle_cut("".join(gap + text for gap, text, _ in alike)))
    return "".join(parts).strip()


def _middle_cut(text: str) -> str:
    if len(text) <= 2 * _CONTEXT + 3:
        return text
    head, tail = text[:_CONTEXT].rsplit(" ", 1)[0], text[-_CONTEXT:].split(" ", 1)[-1]
    return f"{head} \u2026 {tail}"
