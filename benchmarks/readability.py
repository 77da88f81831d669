"""Whether a person could read an SCNPro model's explanations, through its public API alone.

A match's evidence is what it adds to the predicted class over the runner-up, counted from its
prototype's floor. A case cites the three matches with the most evidence for its prediction.

brief    The share of a case's absolute evidence in its five largest matches.
alike    The share of cited matches that a judge puts closer to their prototype than nine in ten
         random windows. Chance is 0.1.
width    The median cited match, as a share of its case.
agrees   The share of the top cited match that lies in a known span, over the cases that have one.
steady   The median correlation of two models' evidence along a case.
repeats  For text, the share of cases that cite three matches which all cover one token.
phrases  For text, the share of cited matches that are longer than one token.
"""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from benchmarks.judges import JUDGES

N_CASES = 150
_N_CITED = 3
_N_LARGEST = 5
_NO_EVIDENCE = 1e-6


@dataclass
class Reading:
    """One case and its explanation, as a reader sees them."""

    case: Any  # a string, or an array of channels by steps
    explanation: Any

    @cached_property
    def contrast(self):
        return np.argsort(-self.explanation.logits)[:2]

    def evidence(self, contrast):
        matches = self.explanation.matches
        prototypes = [self.explanation.prototypes[match.prototype] for match in matches]
        similarities = np.array([match.similarity for match in matches])
        floors = np.array([prototype.floor for prototype in prototypes])
        first, second = np.array([prototype.weights for prototype in prototypes]).T[contrast]
        amounts = (similarities - floors) * (first - second)
        return np.where(np.abs(amounts) < _NO_EVIDENCE, 0, amounts)

    @cached_property
    def cited(self):
        amounts = self.evidence(self.contrast)
        strongest = np.argsort(-amounts, kind="stable")[:_N_CITED]
        return [self.explanation.matches[n] for n in strongest if amounts[n] > 0]

    @property
    def top_span(self):
        return place(self.cited[0]) if self.cited else None

    @property
    def brevity(self):
        sizes = np.sort(np.abs(self.evidence(self.contrast)))
        return sizes[-_N_LARGEST:].sum() / sizes.sum() if sizes.any() else 0

    @property
    def repeats_itself(self):
        if len(self.cited) < _N_CITED:
            return False
        return max(match.start for match in self.cited) < min(match.stop for match in self.cited)

    def pair(self, match):
        """The matched segment, and the prototype that it is said to be like."""
        prototype, where = self.explanation.prototypes[match.prototype], slice(*place(match))
        if isinstance(self.case, str):
            return self.case[where], prototype.text
        return self.case[:, where], np.asarray(prototype.values)

    def curve(self, contrast):
        """Evidence at each step or character, with a match's spread evenly over it."""
        values = np.zeros(_length(self.case))
        for match, amount in zip(self.explanation.matches, self.evidence(contrast), strict=True):
            start, stop = place(match)
            values[start:stop] += amount / max(stop - start, 1)
        return values


def sample_rows(n_all, n_cases=N_CASES):
    """The cases that are read. Every model of a data set gets the same ones."""
    return np.random.default_rng(0).permutation(n_all)[:n_cases]


def read(model, cases):
    cases = [case if isinstance(case, str) else np.atleast_2d(case) for case in cases]
    return [Reading(*both) for both in zip(cases, model.explain(cases), strict=True)]


def readability(model, X, kind, spans=None, other=None, n_cases=N_CASES):
    """The measures that apply. ``alike`` needs a judge for ``kind``, and series without gaps.

    ``spans`` has each case's true (start, stop) pairs, and ``other`` is a fit with another seed.
    """
    rows = sample_rows(len(X), n_cases)
    readings = read(model, [X[row] for row in rows])
    cases = [reading.case for reading in readings]
    cited = [(reading, match) for reading in readings for match in reading.cited]
    pairs = [reading.pair(match) for reading, match in cited]
    widths = [_length(own.pair(match)[0]) / _length(own.case) for own, match in cited]
    per_class = Counter(prototype.label for prototype in model.prototypes_)
    result = {
        "per_class": len(model.prototypes_) / len(model.classes_),
        "most_per_class": max(per_class.values()),
        "brief": np.mean([reading.brevity for reading in readings]),
        "width": np.median(widths),
    }
    if kind in JUDGES and not (kind == "series" and any(np.isnan(x).any() for x in cases)):
        result["alike"] = np.mean(JUDGES[kind]().approves(pairs, cases))
    if kind == "text":
        result["repeats"] = np.mean([reading.repeats_itself for reading in readings])
        result["phrases"] = np.mean([match.stop - match.start > 1 for _, match in cited])
    if spans is not None:
        found = [reading.top_span for reading in readings]
        result["agrees"] = agreement(found, [spans[row] for row in rows])
    if other is not None:
        result["steady"] = np.median(list(map(_steadiness, readings, read(other, cases))))
    return {name: float(value) for name, value in result.items()}


def agreement(found, true_spans):
    """The mean share of a found span inside its case's true ones. Finding none scores 0."""

    def share(span, spans):
        return np.mean([any(a <= at < b for a, b in spans) for at in range(*span)]) if span else 0

    return np.mean([share(*both) for both in zip(found, true_spans, strict=True) if both[1]])


def place(match):
    """In characters for a string, and else in steps."""
    if match.char_start is None:
        return match.start, match.stop
    return match.char_start, match.char_stop


def _length(case):
    return len(case) if isinstance(case, str) else case.shape[1]


def _steadiness(first, second):
    a, b = first.curve(first.contrast), second.curve(first.contrast)
    return np.corrcoef(a, b)[0, 1] if a.std() and b.std() else 0
