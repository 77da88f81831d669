"""The words and numbers that the printed, HTML and plotted views share."""

from typing import Any

import numpy as np

from protoseq.display.parts.residues import composition_text, facing, is_baseline, is_composition

# The columns of a class and of its rival, which a label of a multi-label model lacks.
Contrast = tuple[int, int | None]


def margin(by_class: np.ndarray, contrast: Contrast) -> Any:
    """A class's entries less its rival's, along the last axis."""
    first, second = contrast
    return by_class[..., first] - (0 if second is None else by_class[..., second])


def predicts_number(prototypes: Any) -> bool:
    """A regressor's prototypes have one weight each, and no classes."""
    return not len(prototypes.classes)


def decimals(prototypes: Any) -> int:
    """How many a weight needs: two for logits, and in a target's units three significant digits."""
    largest = np.abs(prototypes.weights).max() if predicts_number(prototypes) else 0
    return max(2 - int(np.floor(np.log10(largest))), 0) if largest else 2


def label_of(prototype: Any) -> str:
    """Its class, or for a regressor its case's target."""
    if np.ndim(prototype.weights):
        return str(prototype.label)
    rounded = round(prototype.label) if abs(prototype.label) > 1e4 else f"{prototype.label:.5g}"
    return f"target {np.format_float_positional(float(rounded), trim='-')}"


def headline(explanation: Any) -> str:
    """The prediction with its probability, which a number lacks."""
    if not hasattr(explanation, "proba"):
        return f"Predicted {explanation.prediction:.{decimals(explanation.prototypes)}f}"
    classes, proba = explanation.classes, explanation.proba
    if proba.ndim == 2:
        return f"Tagged {shorten(join(explanation.prediction))}"
    if isinstance(explanation.prediction, np.ndarray):
        chosen = [f"{classes[c]} ({proba[c]:.1%})" for c in np.flatnonzero(explanation.prediction)]
        return f"Predicted labels: {', '.join(chosen) or 'none'}"
    return f"Predicted {verdict(explanation)}{_runner_up(explanation)}"


def verdict(explanation: Any) -> str:
    """A single label with its probability."""
    chance = explanation.proba[explanation._predicted_column(explanation.proba)]
    return f"{explanation.prediction} ({chance:.1%})"


def cautions(explanation: Any) -> list[str]:
    """What every view says under its headline: doubt, a wrapper's change, the model's notes."""
    doubt = explanation._doubt and f"Unfamiliar input: {explanation._doubt}. Doubt this prediction."
    return [
        sentence for sentence in (doubt, explanation._remark, *explanation._notes()) if sentence
    ]


def origin(prototype: Any) -> str:
    kind = "training" if prototype.source == "fit" else "added from"
    fit = f" of update {prototype.fit_index}" if prototype.fit_index else ""
    return f"{kind} case {prototype.sample_index}[{prototype.start}:{prototype.stop}]{fit}"


def place(match: Any) -> str:
    strand = "" if match.strand is None else f" on strand {match.strand}"
    return f"[{match.start}:{match.stop}]{strand}"


def standing(prototype: Any) -> list[str]:
    """How typical a prototype is of its class, as far as that is known."""
    if is_baseline(prototype):
        return []
    shares = {"support": prototype.support, "precision": prototype.precision}
    return [f"{name} {_percent(share)}" for name, share in shares.items() if share is not None]


def reach(prototype: Any, channel_names: Any) -> list[str]:
    """Where a prototype is looked for, unless that is everywhere."""
    facts = []
    if prototype.channels is not None and len(prototype.channels) < len(prototype.values):
        names = [c if channel_names is None else list(channel_names)[c] for c in prototype.channels]
        listed = shorten(", ".join(map(str, names)), 30)
        facts.append(f"channel{'s' * (len(names) > 1)} {listed}")
    if prototype.anchor is not None:
        first, last = prototype.anchor
        facts.append(f"anchored at {first}" + (f" to {last}" if last > first else ""))
    return facts


def accepted(prototype: Any) -> list[str]:
    """For each place that accepts other words, a line that lists them all with their likeness."""
    lines = []
    for own, words in zip(prototype.values, prototype.accepts or (), strict=False):
        # The prototype's own word comes first.
        if others := [f"{visible(word)} {like:.2f}" for word, like in [*words.items()][1:]]:
            place = f"for {visible(own)} " if len(prototype.values) > 1 else ""
            lines.append(f"{place}also accepts {', '.join(others)}")
    return lines


def worth(prototypes: Any, weight: float) -> str:
    """A gallery's number: the evidence of a perfect match, or a state's confidence."""
    if predicts_number(prototypes):
        return f"adds {weight:+.{decimals(prototypes)}f}"
    return f"{'worth' if prototypes.branches else 'probability'} {weight:.2f}"


def segment_text(case: Any, match: Any, prototype: Any) -> str:
    """A match as written, or on strand "-" as its reverse complement."""
    if match.strand == "-":
        return "".join(facing(case.values[match.start : match.stop], "-", prototype))
    return match.text if match.text is not None else join(case.values[match.start : match.stop])


def prototype_text(prototype: Any) -> str:
    if is_composition(prototype):
        return composition_text(prototype)
    return prototype.text if prototype.text is not None else join(prototype.values)


def quote(prototype: Any, limit: int = 60) -> str:
    """A prototype's content in a few words."""
    if isinstance(prototype.values, np.ndarray):
        n_channels, n_steps = prototype.values.shape
        reads_all = n_channels > 1 and len(prototype.channels or range(n_channels)) == n_channels
        return f"{n_steps} steps" + (f" of {n_channels} channels" if reads_all else "")
    if is_composition(prototype):
        return visible(shorten(composition_text(prototype), 90))
    return repr(shorten(prototype_text(prototype), limit))


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" + ("" if count == 1 else "es" if noun.endswith("ch") else "s")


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
    rows = [headline(explanation), *cautions(explanation), f"  states {join(route)}"]
    for step in explanation._steps_to_show(3):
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


def _runner_up(explanation: Any) -> str:
    """Among more than two classes, the one against which SCNPro's evidence is counted."""
    if len(explanation.classes) < 3 or not hasattr(explanation, "contrast"):
        return ""
    rival = explanation.contrast[1]
    return f", not {explanation.classes[rival]} ({explanation.proba[rival]:.1%})"


def _percent(share: float) -> str:
    return f"{share:.1%}" if 0 < share < 0.095 else f"{share:.0%}"
