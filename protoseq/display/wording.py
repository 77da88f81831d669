"""The words and numbers that the printed, HTML and plotted views share."""

from dataclasses import dataclass
from typing import Any

import numpy as np

# The columns of a class and of its rival, which a label of a multi-label model lacks.
Contrast = tuple[int, int | None]


def margin(by_class: np.ndarray, contrast: Contrast) -> Any:
    """A class's entries less its rival's, along the last axis."""
    first, second = contrast
    return by_class[..., first] - (0 if second is None else by_class[..., second])


@dataclass(frozen=True)
class Line:
    """One term of an explanation's sum. ``match`` is None for the remainder and the intercept."""

    caption: str
    evidence: float
    match: Any = None
    prototype: Any = None

    @property
    def product(self) -> str:
        """Similarity times weight, where the weight is the gap between the two classes."""
        similarity = self.match.similarity
        weight = self.evidence / similarity if similarity else 0.0
        return f"similarity {similarity:.2f} \u00d7 weight {weight:+.2f}"


def evidence_lines(explanation: Any, top: int) -> list[Line]:
    """The top matches, the strongest against, and what is left. They add up to the margin."""
    if top < 1:
        raise ValueError(f"top must be at least 1, not {top}.")
    evidence, (first, second) = explanation.evidence, explanation.contrast
    shown = list(range(min(top, len(evidence))))
    if evidence[-1] < 0 and len(evidence) > len(shown):
        shown.append(len(evidence) - 1)
    lines = []
    for rank in shown:
        match = explanation.matches[rank]
        prototype = explanation.prototypes[match.prototype]
        caption = f"prototype {match.prototype} (class {prototype.label})"
        lines.append(Line(caption, evidence[rank], match, prototype))
    if len(shown) < len(evidence):
        rest = np.delete(evidence, shown)
        lines.append(Line(f"{len(rest)} other matches", rest.sum()))
    if second is None and explanation.intercept[first]:
        lines.append(Line("intercept", explanation.intercept[first]))
    return lines


def headline(explanation: Any) -> str:
    """The prediction with its probability."""
    classes, proba = explanation.classes, explanation.proba
    if proba.ndim == 2:
        return f"Tagged {shorten(join(explanation.prediction))}"
    if isinstance(explanation.prediction, np.ndarray):
        chosen = [f"{classes[c]} ({proba[c]:.1%})" for c in np.flatnonzero(explanation.prediction)]
        return f"Predicted labels: {', '.join(chosen) or 'none'}"
    return f"Predicted {explanation.prediction} ({proba.max():.1%})"


def cautions(explanation: Any) -> list[str]:
    """What every view says under its headline: doubt, and what a wrapper changed."""
    doubt = explanation._doubt and f"Unfamiliar input: {explanation._doubt}. Doubt this prediction."
    return [sentence for sentence in (doubt, explanation._remark) if sentence]


def margin_caption(explanation: Any) -> str:
    classes, (first, second) = explanation.classes, explanation.contrast
    if second is None:
        return f"logit of {classes[first]}"
    return f"margin of {classes[first]} over {classes[second]}"


def describe_matches(explanation: Any) -> str:
    lines = evidence_lines(explanation, top=3)
    rows = [headline(explanation)]
    for line in lines:
        words = line.caption
        if line.match is not None:
            here = f"[{line.match.start}:{line.match.stop}]"
            there = origin(line.prototype)
            if not isinstance(line.prototype.values, np.ndarray):
                here = repr(shorten(segment_text(explanation.case, line.match)))
                there = quote(line.prototype)
            words = f"{here} is {line.match.similarity:.2f} like {words}, {there}"
        rows.append(f"  {line.evidence:+6.2f}  {words}")
    rows.append(f"= {sum(line.evidence for line in lines):+6.2f}  {margin_caption(explanation)}")
    return "\n".join(rows)


def origin(prototype: Any) -> str:
    kind = "training" if prototype.source == "fit" else "added from"
    return f"{kind} case {prototype.sample_index}[{prototype.start}:{prototype.stop}]"


def segment_text(case: Any, match: Any) -> str:
    return match.text if match.text is not None else join(case.values[match.start : match.stop])


def prototype_text(prototype: Any) -> str:
    return prototype.text if prototype.text is not None else join(prototype.values)


def quote(prototype: Any) -> str:
    """A prototype's content in a few words."""
    if isinstance(prototype.values, np.ndarray):
        n_channels, n_steps = prototype.values.shape
        return f"{n_steps} steps" + (f" of {n_channels} channels" if n_channels > 1 else "")
    return repr(shorten(prototype_text(prototype)))


def join(tokens: Any) -> str:
    return " ".join(map(str, tokens))


def shorten(text: Any, limit: int = 60) -> str:
    text = str(text)
    return text if len(text) <= limit else text[: limit - 1] + "\u2026"


def visible(symbol: Any) -> str:
    """A symbol or label on one line, with blanks and control characters spelled out."""
    text = str(symbol)
    if not text.strip():
        return repr(text)
    return "".join(c if c.isprintable() or c == "\u200d" else repr(c)[1:-1] for c in text)


def describe_path(explanation: Any) -> str:
    states = explanation.states.tolist()
    route = states if len(states) <= 21 else [*states[:10], "\u2026", *states[-10:]]
    rows = [headline(explanation), "  states " + " ".join(map(str, route))]
    for step in explanation.top_steps(3):
        rows.append(
            f"  {explanation.shifts[step]:+6.1%}  step {step}, {step_name(explanation, step)}, "
            f"state {states[step]} -> {states[step + 1]}"
        )
    return "\n".join(rows)


def step_name(explanation: Any, step: int) -> str:
    start, stop = explanation.spans[step]
    if isinstance(explanation.case.values, np.ndarray):
        symbol = explanation.symbols[step]
        return f"[{start}:{stop}]" + ("" if symbol is None else f" as symbol {symbol}")
    return repr(shorten(explanation.case.values[start], 24))
