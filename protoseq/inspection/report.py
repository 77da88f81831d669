"""One HTML page about a fitted model and some cases."""

import os
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier, is_regressor

from protoseq.display.automata.html import automaton_html, path_html
from protoseq.display.matches.html import matches_html
from protoseq.display.matches.terms import sums
from protoseq.display.parts.html import safe
from protoseq.display.parts.layout import Ruler, group_names, steps_between
from protoseq.display.parts.wording import (
    counted,
    decimals,
    headline,
    join,
    label_of,
    quote,
    shorten,
)
from protoseq.display.prototypes.html import gallery_html, word_list_html
from protoseq.display.report.key import key_html
from protoseq.display.report.page import Entry, case_list, page_html
from protoseq.display.report.scores import Scores, errors_html, label_set, scores_html
from protoseq.estimator.cases import CaseEstimator
from protoseq.estimator.parameters import whole
from protoseq.explanations import Case
from protoseq.explanations.cases import case_at
from protoseq.explanations.match_sum import MatchSum
from protoseq.inspection.wrappers import Route, follow
from protoseq.sequences.targets.labels import flatten_step_labels, read_targets
from protoseq.sequences.targets.numbers import read_numbers
from protoseq.sequences.targets.pairing import pair_steps
from protoseq.storage import write_atomically
from protoseq.vqrnn.tagger import VQRNNTagger

_OPEN_CASES = 3
_TOP_MATCHES = 3
_MAX_CLASSES = 200
# In the gallery. Each class gets its share, and at least three.
_PROTOTYPES = 60
_OUTCOMES = ["mistake", "right", "unfamiliar"]


def report(
    model: Any,
    X: Any,
    y: Any = None,
    path: str | os.PathLike[str] = "report.html",
    *,
    max_cases: int = 100,
    X_train: Any = None,
    channel_names: Any = None,
    units: Any = None,
    sampling_rate: float | None = None,
) -> Path:
    """Write one self-contained page: a summary, scores, prototypes or automaton, and cases.

    Parameters
    ----------
    model : estimator
        A fitted protoseq estimator, or anything around one that ``protoseq.explain`` takes.
    X : container of series or tokens
    y : array-like, default=None
        The true labels. With them, the page has scores and lists mistakes, then right cases.
        For a regressor it lists the largest errors.
    path : str or path, default="report.html"
    max_cases : int, default=100
        How many cases to list, from every class in turn. The scores cover all of them.
    X_train : container of series or tokens, default=None
        What ``model`` was fitted on, to draw each prototype within its source case. A model
        keeps only the segments. By default, the sources are looked for in ``X``.
    channel_names : list of str, default=None
        By default, the columns of the input's frames.
    units : str or list of str, default=None
        The unit of every channel, or of each.
    sampling_rate : float, default=None
        Steps per second, to show time in seconds.

    Returns
    -------
    Path
        The file that was written.
    """
    whole(0).check("max_cases", max_cases)
    route, ruler = follow(model, X), Ruler(channel_names, sampling_rate, units)
    if not isinstance(route.estimator, CaseEstimator | VQRNNTagger):
        raise ValueError(
            "report needs a classifier or a tagger, or a regressor, not a "
            f"{type(route.estimator).__name__}. Use explain to read its cases."
        )
    estimator, explanations = route.estimator, route.explain()
    marking = None if y is None else _mark(route, y)
    is_unfamiliar = np.array([explanation.is_unfamiliar for explanation in explanations])
    # The summary warns if X holds the training data, whichever data the gallery draws from.
    in_X = _source_cases(estimator, route.X)
    sources = in_X if X_train is None else _source_cases(estimator, follow(model, X_train).X)

    sections = {"Summary": _summary_html(route, is_unfamiliar, marking, bool(in_X))}
    if marking is not None:
        sections["Scores"] = marking.scores.tables
    if hasattr(estimator, "automaton_"):
        sections["Automaton"] = automaton_html(estimator.automaton_)
    top = max(3, _PROTOTYPES // len(group_names(route.prototypes)) // 3 * 3)
    sections["Prototypes"] = gallery_html(
        route.prototypes, min(top, 12), _MAX_CLASSES, ruler, sources, explanations[0].case.values
    ) + word_list_html(route.prototypes)
    sections["Cases"] = _cases_html(route, explanations, is_unfamiliar, marking, max_cases, ruler)
    page = page_html(f"{type(estimator).__name__} report", sections)
    write_atomically(path, page.encode(errors="replace"))
    return Path(path)


@dataclass(frozen=True)
class _Marking:
    """The model's answers, compared with the true ones."""

    truths: Any  # for each case: a label, a written number, a 0/1 row or a sequence of labels
    is_mistake: np.ndarray
    scores: Scores
    worst_first: np.ndarray | None = None  # for numbers, the cases in order of their errors


def _summary_html(
    route: Route, is_unfamiliar: np.ndarray, marking: _Marking | None, is_training_data: bool
) -> str:
    """What a reader should know first, and which data each figure comes from."""
    prototypes, cases = route.prototypes, counted(len(is_unfamiliar), "case")
    classes = f" for {len(prototypes.classes)} classes" if len(prototypes.classes) else ""
    parts = counted(len(prototypes), "prototype" if prototypes.branches else "state")
    model = f"The model has {parts}{classes}."
    accepts = [words for own in prototypes for words in own.accepts or ()]
    if others := {word for words in accepts for word in [*words][1:]}:
        model += f" They accept {counted(len(others), 'other word')}, all listed below."
    origin = f"Scores and counts of cases come from the {cases} given to this report."
    if is_training_data:
        origin += " <b>These include the training data, so expect less on new cases.</b>"
    if any(own.support is not None for own in prototypes):
        origin += " Each prototype's support and precision come from the training data."
    lines = [] if marking is None else [*marking.scores.summary]
    lines.append(f"Unlike the training data: {is_unfamiliar.sum()} of {len(is_unfamiliar)}.")
    lines += [model, origin]
    return f"<ul>{''.join(f'<li>{line}</li>' for line in lines)}</ul>{key_html(prototypes)}"


def _mark(route: Route, y: Any) -> _Marking:
    predicted, unwrapped = route.predictions, route.estimator._unwrap(route.X)
    if is_regressor(route.estimator):
        truth = read_numbers(y, len(predicted), None, unwrapped.ids).values
        squares, places = (predicted - truth) ** 2, decimals(route.prototypes)
        is_large = squares > 4 * squares.mean()
        written = np.array([f"{value:.{places}f}" for value in truth])
        scores = errors_html(truth, predicted, places)
        return _Marking(written, is_large, scores, np.argsort(-squares, kind="stable"))
    if not is_classifier(route.estimator):
        lengths = np.array([len(labels) for labels in predicted])
        truth = flatten_step_labels(pair_steps(y, unwrapped), lengths)
        rows = np.split(truth, np.cumsum(lengths)[:-1])
        is_mistake = np.array([(a != b).any() for a, b in zip(rows, predicted, strict=True)])
        return _Marking(rows, is_mistake, scores_html(truth, np.concatenate(predicted), "steps"))
    targets = read_targets(y, len(predicted), None, None, unwrapped.ids)
    truth = targets.codes if targets.is_multilabel else targets.classes[targets.codes]
    if truth.shape != predicted.shape:
        raise ValueError(f"y has shape {truth.shape}, but the model predicts {predicted.shape}.")
    is_mistake = (truth != predicted).reshape(len(truth), -1).any(axis=1)
    return _Marking(truth, is_mistake, scores_html(truth, predicted, "cases"))


def _cases_html(
    route: Route,
    explanations: Any,
    is_unfamiliar: np.ndarray,
    marking: _Marking | None,
    max_cases: int,
    ruler: Ruler,
) -> str:
    answers = route.predictions if marking is None else marking.truths
    is_single = isinstance(answers, np.ndarray) and answers.ndim == 1
    is_single = is_single and is_classifier(route.estimator)
    groups = np.where(is_unfamiliar, -1, pd.factorize(answers)[0] if is_single else 0)
    is_mistake = np.zeros(len(groups), bool) if marking is None else marking.is_mistake
    ids = route.estimator._unwrap(route.X).ids
    ids = None if ids is None or ids.equals(pd.RangeIndex(len(groups))) else ids
    rows = _choose(groups, is_mistake, max_cases)
    if marking is not None and marking.worst_first is not None:
        rows = marking.worst_first[:max_cases].tolist()
    entries = [_entry(route, row, ids, explanations[row], marking, ruler) for row in rows]
    uses = Counter(choice for entry in entries for choice in entry.choices[_part(route)])
    # y may hold classes that the model has never seen.
    truths = sorted({label for entry in entries for label in entry.choices.get("True class", ())})
    classes = list(dict.fromkeys([*map(str, route.prototypes.classes), *truths]))
    filters = {"True class": classes, "Predicted class": classes, "Outcome": _OUTCOMES}
    filters[_part(route)] = [choice for choice, _ in uses.most_common()]
    words = [f"{len(entries)} of {counted(len(explanations), 'case')} are listed."]
    if marking is not None and marking.worst_first is not None:
        words.append("The largest errors come first. A mistake is over twice the root mean square.")
    elif marking is not None and len(entries) < len(explanations):
        words.append("The list favours mistakes, so it does not show their share.")
    words.append("Click a case to open it.")
    return f"<p>{safe(' '.join(words))}</p>{case_list(entries, filters, _OPEN_CASES)}"


def _choose(groups: np.ndarray, is_mistake: np.ndarray, count: int) -> list[int]:
    """Mistakes, then right cases: half each if there are enough, two of each group in turn."""
    turns = pd.DataFrame({"group": groups, "is_mistake": is_mistake})
    order = np.argsort(turns.groupby(["group", "is_mistake"]).cumcount() // 2, kind="stable")
    mistakes, right = (np.asarray(order)[is_mistake[order] == own] for own in (True, False))
    mistakes = mistakes[: max(-(-count // 2), count - len(right))]
    return [*np.sort(mistakes).tolist(), *np.sort(right[: count - len(mistakes)]).tolist()]


def _entry(
    route: Route, row: int, ids: Any, explanation: Any, marking: _Marking | None, ruler: Ruler
) -> Entry:
    name = "" if ids is None else f" Id {shorten(ids[row], 40)}."
    summary, outcomes = f"Case {row}.{name} {headline(explanation)}", []
    choices = {"Predicted class": _labels_in(route, explanation.prediction)}
    if marking is not None:
        truth = marking.truths[row]
        choices["True class"] = _labels_in(route, truth)
        words = str(truth) if not np.ndim(truth) else join(truth)
        summary += f", true: {shorten(label_set(truth) if _is_multilabel(route) else words)}"
        right = [] if is_regressor(route.estimator) else ["right"]
        outcomes += ["mistake"] if marking.is_mistake[row] else right
    choices["Outcome"] = outcomes + ["unfamiliar"] * explanation.is_unfamiliar
    if isinstance(explanation, MatchSum):
        body = matches_html(explanation, _TOP_MATCHES, ruler)
        terms = (term for own in sums(explanation, _TOP_MATCHES) for term in own.shown)
        numbers = sorted({term.match.prototype for term in terms})
    else:
        body = path_html(explanation, _TOP_MATCHES, ruler)
        numbers = explanation.states[-1:].tolist()
    records = route.prototypes
    choices[_part(route)] = [f"#{n} ({label_of(records[n])}) {quote(records[n])}" for n in numbers]
    flags = [own.capitalize() for own in choices["Outcome"] if own != "right"]
    return Entry(summary, flags, body, choices)


def _labels_in(route: Route, answer: Any) -> list[str]:
    if is_regressor(route.estimator):
        return []
    if _is_multilabel(route):
        answer = np.flatnonzero(answer)
    return list(dict.fromkeys(map(str, answer if np.ndim(answer) else [answer])))


def _is_multilabel(route: Route) -> bool:
    return bool(route.estimator._fitted["is_multilabel"])


def _part(route: Route) -> str:
    return "Prototype" if route.prototypes.branches else "Last state"


def _source_cases(estimator: Any, X: Any) -> dict[int, Case]:
    """Each prototype's case, if ``X`` holds the prototypes where they say that they are."""
    cases, sources = estimator._read(X), {}
    for number, prototype in enumerate(estimator.prototypes_):
        if prototype.sample_index < len(cases):
            case = case_at(cases, prototype.sample_index)
            values = steps_between(case.values, prototype.start, prototype.stop)
            if isinstance(values, np.ndarray):
                is_source = np.array_equal(values, prototype.values, equal_nan=True)
            else:
                is_source = values == prototype.values
            if is_source and prototype.stop > prototype.start:
                sources[number] = case
    # In other data, a common word may stand at the same place by chance.
    return sources if 3 * len(sources) > len(estimator.prototypes_) else {}
