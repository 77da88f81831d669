"""An SCNPro explanation as the short sum that every view shows."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from protoseq.display.parts.residues import is_baseline
from protoseq.display.parts.wording import (
    Contrast,
    cautions,
    counted,
    decimals,
    label_of,
    margin,
    origin,
    predicts_number,
    reach,
    shorten,
    standing,
)

_MAX_LABELS = 4
# A match with under this share of the strongest one's evidence is not shown by itself.
_SLIGHT = 0.02
# By the number of classes that a sum is about.
_TOTALS = ("prediction", "logit of {}", "margin of {} over {}")
_IDLE = ("without weight", "for other labels", "for neither {} nor {}")


@dataclass(frozen=True)
class Term:
    """One term of a sum. Only a match that is shown by itself has a match, prototype and weight."""

    caption: str
    evidence: float
    match: Any = None
    prototype: Any = None
    weight: float = 0.0  # the prototype's weight for the class, less that for its rival
    decimals: int = 2

    @property
    def amount(self) -> str:
        return self.signed(self.evidence)

    def signed(self, value: float) -> str:
        return f"{value:+.{self.decimals}f}"

    def small_print(self, channel_names: Any) -> list[str]:
        """A match's prototype, where it is looked for, and the arithmetic of its ``evidence``."""
        above = f"similarity {self.match.similarity:.2f}"
        if round(self.prototype.floor, 2):
            above = f"({above} \u2212 floor {self.prototype.floor:.2f})"
        lines = [
            ", ".join([origin(self.prototype), *standing(self.prototype)]),
            ", ".join(reach(self.prototype, channel_names)),
            f"{above} \u00d7 weight {self.signed(self.weight)}",
        ]
        return [line for line in lines if line]


@dataclass(frozen=True)
class Sum:
    """The terms of a margin, a label's logit or a number, and where in the case they lie."""

    caption: str
    shown: list[Term]
    rest: list[Term]
    by_channel: np.ndarray  # the attribution as (channels, steps), with one row for tokens
    has_zero: bool  # whether a total of zero means anything, as a margin's does

    @property
    def attribution(self) -> np.ndarray:
        return self.by_channel.sum(axis=0)

    @property
    def total(self) -> Term:
        total = sum(term.evidence for term in self.shown + self.rest)
        return Term(self.caption, total, decimals=self.rest[-1].decimals)


def sums(explanation: Any, top: int) -> list[Sum]:
    """The margin over the runner-up. For multi-label, the logit of each predicted label."""
    if top < 1:
        raise ValueError(f"top must be at least 1, not {top}.")
    labels = _predicted_labels(explanation)[:_MAX_LABELS]
    contrasts = [(label, None) for label in labels] or [explanation.contrast]
    return [_sum(explanation, contrast, top) for contrast in contrasts]


def notes(explanation: Any) -> list[str]:
    """The sentences that stand between an explanation's headline and its sums."""
    sentences = cautions(explanation)
    if not explanation.cited:
        sentences.append("No prototype matches this case.")
    if readings := _readings(explanation):
        sentences.append(f"Read {', '.join(readings)}.")
    baselines = [own.label for own in explanation.prototypes if is_baseline(own)]
    is_class = not np.ndim(explanation.prediction) and not predicts_number(explanation.prototypes)
    if is_class and explanation.prediction in baselines:
        sentences.append(
            f"Class {explanation.prediction} has no motif: the baseline carries it, and wins when "
            "no motif matches well enough."
        )
    if (n_labels := len(_predicted_labels(explanation))) > _MAX_LABELS:
        sentences.append(f"The likeliest {_MAX_LABELS} of {n_labels} labels are shown.")
    return sentences


def _readings(explanation: Any) -> list[str]:
    """Each misspelt or unseen word of a cited match, with the known word that it was read as."""
    found = {}
    for match in sorted(explanation.cited, key=lambda match: match.start):
        written = explanation.case.values[match.start : match.stop]
        for word, known in zip(written, match.read_as or (), strict=False):
            if word != known:
                found[word] = f"{shorten(word)!r} as {shorten(known)!r}"
    return list(found.values())


def _predicted_labels(explanation: Any) -> list[int]:
    if not isinstance(explanation.prediction, np.ndarray):
        return []
    columns = np.flatnonzero(explanation.prediction).tolist()
    return sorted(columns, key=lambda column: -explanation.logits[column])


def _sum(explanation: Any, contrast: Contrast, top: int) -> Sum:
    terms = []
    for match, evidence in explanation._citations(contrast):
        prototype = explanation.prototypes[match.prototype]
        caption = f"prototype {match.prototype} ({_allegiance(explanation, prototype, contrast)})"
        weight = explanation._margin(prototype.weights, contrast)
        terms.append(Term(caption, evidence, match, prototype, weight))
    counting = [term for term in terms if term.evidence]
    is_number = predicts_number(explanation.prototypes)
    shown, others = _split(counting, top, is_number)

    names = [] if is_number else [explanation.classes[c] for c in contrast if c is not None]
    rest = []
    if others:
        rest.append(Term(counted(len(others), "other match"), sum(t.evidence for t in others)))
    if n_idle := len(terms) - len(counting):
        rest.append(Term(f"{counted(n_idle, 'match')} {_IDLE[len(names)].format(*names)}", 0.0))
    columns = _column_terms(explanation, contrast, top)
    baseline = explanation._margin(explanation.baseline, contrast)
    baseline -= sum(term.evidence for term in columns)
    rest += [*columns, Term("baseline, when nothing matches", baseline + 0.0)]
    places = decimals(explanation.prototypes)
    shown, rest = ([replace(term, decimals=places) for term in own] for own in (shown, rest))
    caption = _TOTALS[len(names)].format(*names)
    return Sum(caption, shown, rest, explanation._attribution_by_channel(contrast), not is_number)


def _split(terms: list[Term], top: int, is_number: bool) -> tuple[list[Term], list[Term]]:
    """Those to show by themselves, and the others. A class also shows its strongest against."""
    least = _SLIGHT * max((abs(term.evidence) for term in terms), default=0)
    if is_number:
        n_shown = min(top + 1, sum(abs(term.evidence) > least for term in terms))
        return terms[:n_shown], terms[n_shown:]
    n_for = min(top, sum(term.evidence > least for term in terms))
    n_against = min(top + 1 - n_for, sum(term.evidence < -least for term in terms))
    return terms[:n_for] + terms[::-1][:n_against], terms[n_for : len(terms) - n_against]


def _allegiance(explanation: Any, prototype: Any, contrast: Contrast) -> str:
    """A prototype's class and, if that is not the one it speaks for here, that one too."""
    if predicts_number(explanation.prototypes):
        return label_of(prototype)
    weight = margin(prototype.weights, contrast)
    favoured = contrast[0] if weight > 0 else contrast[1]
    if not weight or favoured is None or explanation.classes[favoured] == prototype.label:
        return f"class {prototype.label}"
    return f"class {prototype.label}, and counts for {explanation.classes[favoured]}"


def _column_terms(explanation: Any, contrast: Contrast, top: int) -> list[Term]:
    """The weightiest of the ordinary columns that stand beside the matches, then the others."""
    if (side := explanation._side) is None:
        return []
    evidence = explanation._margin(side.contributions, contrast)
    order = np.argsort(-np.abs(evidence), kind="stable")
    terms = [
        Term(f"column {shorten(side.names[n], 30)} = {side.values[n]:.3g}", evidence[n])
        for n in order[:top]
    ]
    if len(others := order[top:]):
        terms.append(Term(counted(len(others), "other column"), evidence[others].sum()))
    return terms
