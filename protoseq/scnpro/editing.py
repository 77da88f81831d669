"""Prune, drop and add prototypes of a fitted model, and solve its head again."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from protoseq.estimator.parameters import is_whole, whole
from protoseq.explanations.records import plain
from protoseq.limits import MAX_PROTOTYPES, check_limit
from protoseq.objectives import Number
from protoseq.scnpro.data import TrainingData
from protoseq.scnpro.model import Model
from protoseq.scnpro.segments import Segment, is_observed
from protoseq.scnpro.selection import SoftTargets
from protoseq.sequences.reader import Reader
from protoseq.sequences.series.cases import SeriesCases
from protoseq.sequences.targets.labels import Targets
from protoseq.sequences.tokens.cases import UNKNOWN
from protoseq.state import State

_CASES_TO_READ = 3_000
_RIDGE = 1e-3


@dataclass(frozen=True)
class Editor:
    """Each method takes a model and returns a new one."""

    data: TrainingData
    rng: np.random.Generator

    def prune(self, model: Model, n_keep: int) -> Model:
        """Keep the prototypes from which the whole model's logits can best be rebuilt."""
        whole(1).check("n_keep", n_keep)
        rows = self.data.sample(_CASES_TO_READ, self.rng).rows
        similarities = model.similarities(self.data.cases, rows) - model.terms.floors
        logits = similarities @ model.terms.coef.T
        if not self.data.targets.is_multilabel:
            logits -= logits.mean(axis=1, keepdims=True)
        return self._keep(model, _forward_selection(similarities, logits, model.labels, n_keep))

    def edit(self, model: Model, drop: Any, add: Any) -> tuple[Model, tuple[Any, ...]]:
        """The model, and the tokens of added segments that its vocabulary has to gain."""
        labels, targets = model.labels, self.data.targets
        dropped = _read_numbers(drop, len(labels))
        additions = [self._read_addition(item) for item in (() if add is None else add)]
        count = len(labels) + len(additions)
        check_limit("The number of prototypes", count, MAX_PROTOTYPES, "Add fewer.")
        editor, new_tokens = self._knowing([segment for segment, _ in additions])
        for segment, label in additions:
            model = editor._add(model, segment, label, dropped)
        kept = np.setdiff1d(np.arange(count), dropped)
        lost = np.setdiff1d(labels, model.labels[kept])
        if len(lost) and (not targets.objective.has_intercept or not len(kept)):
            is_number = isinstance(targets.objective, Number)
            whom = "the model" if is_number else f"class {targets.classes[lost[0]]}"
            raise ValueError(
                f"This would leave {whom} with no prototype. Keep one, or add one in the same call."
            )
        return editor._keep(model, kept), new_tokens

    def _knowing(self, segments: list[Segment]) -> tuple["Editor", tuple[Any, ...]]:
        """An editor whose vocabulary has every token of ``segments``, and the new ones."""
        cases = self.data.cases
        if isinstance(cases, SeriesCases):
            return self, ()
        known = cases.vocabulary
        keys = (
            known.key(token)
            for case, start, stop in segments
            for token in cases.values(case)[start:stop]
        )
        new = tuple(key for key in dict.fromkeys(keys) if known.number(key) == UNKNOWN)
        if new:
            cases = replace(known, tokens=known.tokens + new).encode(cases.source, cases.ids)
        return replace(self, data=replace(self.data, cases=cases)), new

    def _keep(self, model: Model, kept: np.ndarray) -> Model:
        """The model with the prototypes ``kept``, in rising order, and its head solved again."""
        is_kept = np.isin(np.arange(len(model.labels)), kept)
        dropped = [
            {
                "values": model.prototypes[j]["values"],
                "label": plain(self.data.targets.classes[label]),
            }
            for j, label in enumerate(model.labels)
            if not is_kept[j]
        ]
        model = replace(model.keeping(is_kept), dropped=(*model.dropped, *dropped))
        model = model.with_solved_head(self.data, self.rng)
        return model.surveyed(self.data.cases, self.data.targets, self.rng)

    def _read_addition(self, item: Any) -> tuple[Segment, int]:
        if (
            not hasattr(item, "__len__")
            or len(item) not in (3, 4)
            or not all(map(is_whole, item[:3]))
        ):
            raise ValueError(f"add must list (case, start, stop) integer triples, not {item!r}.")
        segment = case, start, stop = Segment(*map(int, item[:3]))
        if not 0 <= case < len(self.data.cases):
            raise ValueError(f"add names case {case}, but X has {len(self.data.cases)} cases.")
        if not 0 <= start < stop <= self.data.cases.lengths[case]:
            length = self.data.cases.lengths[case]
            raise ValueError(f"add names {start}:{stop} of case {case}, which has {length} steps.")
        if not is_observed(self.data.cases, segment):
            raise ValueError(f"add names {start}:{stop} of case {case}, which is all NaN.")
        own = np.flatnonzero(self.data.targets.indicator(np.array([case]))[0])
        named = [c for c in own if len(item) == 3 or self.data.targets.classes[c] == item[3]]
        if len(named) != 1:
            raise ValueError(
                f"Case {case} has the labels {self.data.targets.classes[own].tolist()}. Name one "
                "of them, as in (case, start, stop, label)."
            )
        return segment, int(named[0])

    def _add(self, model: Model, segment: Segment, label: int, dropped: np.ndarray) -> Model:
        added = self.data.record(segment, "edit") | {"fit_index": model.n_fits - 1}
        for number, known in enumerate(model.prototypes):
            is_series = isinstance(self.data.cases, SeriesCases)
            is_same = np.array_equal(known["values"], added["values"], equal_nan=is_series)
            if is_same and number not in dropped:
                raise ValueError(
                    f"add names {tuple(segment)}, which is prototype {number} already."
                )
        matcher = model.matcher.adding(self.data, segment, self.rng)
        alone = matcher.keeping(np.arange(len(matcher)) == len(model.labels))
        rows = self.data.sample(_CASES_TO_READ, self.rng).rows
        distances = alone.distances(self.data.cases, rows)[:, 0]
        head = model.head.adding(label, distances, SoftTargets.of(self.data.targets, rows))
        return replace(model, matcher=matcher, head=head, prototypes=[*model.prototypes, added])


def match_classes(targets: Targets, fitted: State) -> Targets:
    """Check that ``targets`` has the classes of the fitted model, in their order."""
    classes, is_multilabel = fitted["classes"], fitted["is_multilabel"]
    names, known = targets.label_names, fitted.get("label_names")
    if names and known and names != known and set(names) & set(known):
        raise ValueError(
            f"y has the labels {list(names)}, but the model has {list(known)}. Pass the same "
            "columns as in fit, in that order."
        )
    if targets.is_multilabel != is_multilabel or not np.array_equal(targets.classes, classes):
        raise ValueError(
            f"y has the classes {targets.classes.tolist()}, but the model has {classes.tolist()}. "
            "The head is solved again, so pass cases of every class, labelled as in fit."
        )
    return replace(targets, classes=classes)


def with_vetoes(model: Model, veto: Any, reader: Reader) -> Model:
    """``veto`` lists words, or pairs of a prototype's number and a word."""
    vetoes: list[tuple[int | None, Any]] = []
    for item in [veto] if isinstance(veto, str) or is_whole(veto) else veto:
        is_pair = isinstance(item, tuple | list) and len(item) == 2
        number, word = item if is_pair else (None, item)
        is_known = not is_pair or (is_whole(number) and number in range(len(model.labels)))
        if not is_known or not (isinstance(word, str) or is_whole(word)):
            raise ValueError(
                "veto must list words, or (prototype, word) pairs with prototypes from 0 to "
                f"{len(model.labels) - 1}, not {item!r}."
            )
        vetoes.append((number, word))
    if not vetoes:
        return model
    vetoed = (*model.vetoed, *(word for number, word in vetoes if number is None))
    return replace(model, matcher=model.matcher.vetoing(vetoes, reader), vetoed=vetoed)


def _read_numbers(drop: Any, n_prototypes: int) -> np.ndarray:
    numbers = [] if drop is None else list(drop) if hasattr(drop, "__iter__") else [drop]
    for number in numbers:
        if not is_whole(number) or not 0 <= number < n_prototypes:
            raise ValueError(
                f"drop must list prototype numbers from 0 to {n_prototypes - 1}, not {number!r}."
            )
    return np.array(numbers, dtype=np.int64)


def _forward_selection(
    features: np.ndarray, target: np.ndarray, labels: np.ndarray, quota: int
) -> np.ndarray:
    """Orthogonal least squares: add the column that removes most error, within each quota."""
    gram, cross = features.T @ features, features.T @ target
    gram[np.diag_indices_from(gram)] += _RIDGE * len(features)
    left, factors = gram.diagonal().copy(), np.zeros((0, len(gram)))
    chosen: list[int] = []
    room = np.minimum(np.bincount(labels), quota)
    while room.any():
        own = cross[np.arange(len(labels)), labels]
        # A prototype may only count for its own class, so it must point that way to be of use.
        gains = np.square(cross).sum(axis=1) / np.maximum(left, 1e-12) * np.where(own > 0, 1, 1e-3)
        gains[chosen] = gains[room[labels] == 0] = -1
        best = int(gains.argmax())
        factor = (gram[best] - factors[:, best] @ factors) / np.sqrt(left[best])
        cross = cross - np.outer(factor, cross[best] / np.sqrt(left[best]))
        left, factors = left - factor**2, np.vstack([factors, factor])
        chosen.append(best)
        room[labels[best]] -= 1
    return np.array(chosen)
