"""Whether a person could read an SCNPro model's explanations, through its public API alone.

A match's evidence is what it adds to the predicted class over the runner-up, counted from its
prototype's floor. A case's top matches are the three with the most evidence for its prediction.

cited       The median number of matches that have any evidence.
brief       The share of a case's absolute evidence in its five largest matches.
alike       The share of top matches that a judge puts closer to their prototype than nine in ten
            random windows. Chance is 0.1.
sound       The share of all absolute evidence that is in matches which pass that test.
inexact     For text, the share of all absolute evidence in matches that are not word for word.
paraphrase  For text, ``sound`` over those matches alone.
distinct    The share of second and third matches that stand apart from the stronger ones: they
            share at most half of the narrower match, or read other channels.
width       The median top match, as a share of its case.
agrees      The share of the strongest match that lies in a known span, in cases that have one.
locates     The mean average precision of ``attribution`` against a true mask, beside ``chance``.
steady      The median correlation of two models' evidence along a case.
repeats     For text, the share of cases whose three top matches all cover one token.
phrases     For text, the share of top matches that are longer than one token.
"""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.metrics import average_precision_score

from benchmarks.judges import JUDGES, Shape, token_spans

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
        """The two leading classes, or None for a number."""
        logits = getattr(self.explanation, "logits", None)
        return None if logits is None else np.argsort(-logits)[:2]

    def evidence(self, contrast):
        matches = self.explanation.matches
        prototypes = [self.explanation.prototypes[match.prototype] for match in matches]
        similarities = np.array([match.similarity for match in matches])
        floors = np.array([prototype.floor for prototype in prototypes])
        weights = np.array([prototype.weights for prototype in prototypes])
        if contrast is not None:
            weights = weights[:, contrast[0]] - weights[:, contrast[1]]
        amounts = (similarities - floors) * weights
        return np.where(np.abs(amounts) < _NO_EVIDENCE, 0, amounts)

    @cached_property
    def amounts(self):
        return self.evidence(self.contrast)

    @cached_property
    def shares(self):
        """Each match that has evidence, with its share of the case's absolute evidence."""
        sizes = np.abs(self.amounts)
        return [
            (self.explanation.matches[n], sizes[n] / sizes.sum()) for n in np.flatnonzero(sizes)
        ]

    @cached_property
    def top(self):
        amounts = np.abs(self.amounts) if self.contrast is None else self.amounts
        strongest = np.argsort(-amounts, kind="stable")[:_N_CITED]
        return [self.explanation.matches[n] for n in strongest if amounts[n] > 0]

    @property
    def top_span(self):
        return place(self.top[0]) if self.top else None

    @property
    def brevity(self):
        sizes = np.sort(np.abs(self.amounts))
        return sizes[-_N_LARGEST:].sum() / sizes.sum() if sizes.any() else 0

    @property
    def repeats_itself(self):
        if len(self.top) < _N_CITED:
            return False
        return max(match.start for match in self.top) < min(match.stop for match in self.top)

    def stand_apart(self):
        """For the second and the third match, whether no stronger one covers it."""
        later = enumerate(self.top[1:], start=1)
        return [not any(self._covers(other, own) for other in self.top[:n]) for n, own in later]

    def _covers(self, *matches):
        first, second = (self.explanation.prototypes[own.prototype].channels for own in matches)
        shared = min(own.stop for own in matches) - max(own.start for own in matches)
        is_same_place = 2 * shared > min(own.stop - own.start for own in matches)
        return is_same_place and (None in (first, second) or not set(first).isdisjoint(second))

    def pair(self, match):
        """The matched segment, and the prototype that it is said to be like."""
        prototype, where = self.explanation.prototypes[match.prototype], slice(*place(match))
        if isinstance(self.case, str):
            return self.case[where], prototype.text
        values = np.asarray(prototype.values)
        return self.case[:, where], Shape(values, list(prototype.channels or range(len(values))))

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


def readability(model, X, kind, spans=None, other=None, n_cases=N_CASES, masks=None):
    """The measures that apply. ``alike`` needs a judge for ``kind``, and series without gaps.

    ``spans`` has each case's true (start, stop) pairs, and ``other`` is a fit with another seed.
    """
    rows = sample_rows(len(X), n_cases)
    readings = read(model, [X[row] for row in rows])
    cases = [reading.case for reading in readings]
    cited = [(reading, match) for reading in readings for match in reading.top]
    widths = [_length(own.pair(match)[0]) / _length(own.case) for own, match in cited]
    result = _counts(model) | {
        "cited": np.median([len(reading.shares) for reading in readings]),
        "distinct": np.mean([own for reading in readings for own in reading.stand_apart()] or 1),
        "brief": np.mean([reading.brevity for reading in readings]),
        "width": np.median(widths),
    }
    if kind in JUDGES and not (kind == "series" and any(np.isnan(x).any() for x in cases)):
        result |= _likeness(readings, kind)
    if kind == "text":
        result["repeats"] = np.mean([reading.repeats_itself for reading in readings])
        result["phrases"] = np.mean([match.stop - match.start > 1 for _, match in cited])
    if spans is not None:
        found = [reading.top_span for reading in readings]
        result["agrees"] = agreement(found, [spans[row] for row in rows])
    if masks is not None:
        result |= _location(readings, [np.atleast_2d(masks[row]).any(axis=0) for row in rows])
    if other is not None:
        result["steady"] = np.median(list(map(_steadiness, readings, read(other, cases))))
    return {name: float(value) for name, value in result.items()}


def _counts(model):
    if not hasattr(model, "classes_"):
        return {"prototypes": len(model.prototypes_)}
    most = max(Counter(prototype.label for prototype in model.prototypes_).values())
    return {"per_class": len(model.prototypes_) / len(model.classes_), "most_per_class": most}


def _likeness(readings, kind):
    found = [(own, match, share) for own in readings for match, share in own.shares]
    pairs = [own.pair(match) for own, match, _ in found]
    is_alike = np.array(JUDGES[kind]().approves(pairs, [own.case for own in readings]))
    is_top = [any(match is top for top in own.top) for own, match, _ in found]
    shares = np.array([share for *_, share in found])
    result = {"alike": is_alike[is_top].mean(), "sound": np.average(is_alike, weights=shares)}
    if kind == "text":
        inexact = shares * [_words(segment) != _words(prototype) for segment, prototype in pairs]
        result["inexact"] = inexact.sum() / shares.sum()
        result["paraphrase"] = np.average(is_alike, weights=inexact) if inexact.any() else 1
    return result


def _words(text):
    return [text[start:stop].casefold() for start, stop in token_spans(text)]


def _location(readings, masks):
    judged = [
        (mask, own.explanation.attribution)
        for own, mask in zip(readings, masks, strict=True)
        if mask.any()
    ]
    return {
        "locates": np.mean([average_precision_score(*pair) for pair in judged]),
        "chance": np.mean([mask.mean() for mask, _ in judged]),
    }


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
