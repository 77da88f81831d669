"""Prune, drop and add prototypes of a fitted model, and solve its head again."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch

from protoseq.estimator.parameters import is_whole
from protoseq.explanations.cases import excerpt
from protoseq.limits import MAX_PROTOTYPES, check_limit
from protoseq.scnpro.fitting import finish_head
from protoseq.scnpro.network import PrototypeNetwork
from protoseq.scnpro.scanning import Scanner
from protoseq.scnpro.segments import encode_segments, is_observed
from protoseq.scnpro.starting import series_encoder
from protoseq.scnpro.token_summary import TokenSummary
from protoseq.scnpro.windows import Segment
from protoseq.sequences.labels import Targets
from protoseq.sequences.reader import Cases
from protoseq.sequences.series import SeriesCases
from protoseq.training.batches import balanced_sample
from protoseq.training.modules import State, to_numpy

_CASES_FOR_PRUNING = 3_000
_RIDGE = 1e-3


@dataclass(frozen=True)
class Editor:
    """Each method takes a model's plain state and returns a new one."""

    cases: Cases
    targets: Targets
    rng: np.random.Generator
    device: str

    @property
    def rows(self) -> np.ndarray:
        return np.flatnonzero(self.targets.weights)

    def prune(self, model: State, n_keep: int) -> State:
        """Keep the prototypes from which the whole model's logits can best be rebuilt."""
        if not is_whole(n_keep) or n_keep < 1:
            raise ValueError(f"n_keep must be an integer >= 1, not {n_keep!r}.")
        rows, _ = balanced_sample(self.rows, self.targets.strata(), _CASES_FOR_PRUNING, self.rng)
        similarities = self._scanner(model).similarities(rows).astype(np.float64)
        head = model["network"]["head"]
        logits = similarities @ head["weights"].T
        if not head["is_multilabel"]:
            logits -= logits.mean(axis=1, keepdims=True)
        return _keep(model, _forward_selection(similarities, logits, head["labels"], n_keep))

    def edit(self, model: State, drop: Any, add: Any) -> State:
        labels = model["network"]["head"]["labels"]
        dropped = _read_numbers(drop, len(labels))
        additions = [self._read_addition(item) for item in (() if add is None else add)]
        count = len(labels) + len(additions)
        check_limit("The number of prototypes", count, MAX_PROTOTYPES, "Add fewer.")
        for segment, label in additions:
            model = self._add(model, segment, label, dropped)
        kept = np.setdiff1d(np.arange(count), dropped)
        lost = np.setdiff1d(labels, model["network"]["head"]["labels"][kept])
        if len(lost) and (not self.targets.is_multilabel or not len(kept)):
            raise ValueError(
                f"This would leave class {self.targets.classes[lost[0]]} with no prototype. "
                "Keep one, or add one in the same call."
            )
        return _keep(model, kept)

    def solve_head(self, model: State) -> State:
        scanner = self._scanner(model)
        finish_head(scanner, self.targets, self.rows, True, self.rng)
        return model | {"network": scanner.network.to_state()}

    def _scanner(self, model: State) -> Scanner:
        return Scanner(PrototypeNetwork(model["network"]).to(self.device), self.cases)

    def _read_addition(self, item: Any) -> tuple[Segment, int]:
        if (
            not hasattr(item, "__len__")
            or len(item) not in (3, 4)
            or not all(map(is_whole, item[:3]))
        ):
            raise ValueError(f"add must list (case, start, stop) integer triples, not {item!r}.")
        segment = case, start, stop = Segment(*map(int, item[:3]))
        if not 0 <= case < len(self.cases):
            raise ValueError(f"add names case {case}, but X has {len(self.cases)} cases.")
        if not 0 <= start < stop <= self.cases.lengths[case]:
            length = self.cases.lengths[case]
            raise ValueError(f"add names {start}:{stop} of case {case}, which has {length} steps.")
        if not is_observed(self.cases, segment):
            raise ValueError(f"add names {start}:{stop} of case {case}, which is all NaN.")
        own = np.flatnonzero(self.targets.indicator(np.array([case]))[0])
        named = [c for c in own if len(item) == 3 or self.targets.classes[c] == item[3]]
        if len(named) != 1:
            raise ValueError(
                f"Case {case} has the labels {self.targets.classes[own].tolist()}. Name one of "
                "them, as in (case, start, stop, label)."
            )
        return segment, int(named[0])

    def _add(self, model: State, segment: Segment, label: int, dropped: np.ndarray) -> State:
        """A branch of its own reads every position, so the segment finds itself exactly."""
        added = excerpt(self.cases, *segment) | {"source": "edit"}
        for number, known in enumerate(model["prototypes"]):
            is_series = isinstance(self.cases, SeriesCases)
            is_same = np.array_equal(known["values"], added["values"], equal_nan=is_series)
            if is_same and number not in dropped:
                raise ValueError(
                    f"add names {tuple(segment)}, which is prototype {number} already."
                )
        state, head = model["network"], model["network"]["head"]
        encoder = self._encoder(state, segment.stop - segment.start)
        head = head | {
            "weights": np.pad(head["weights"], ((0, 0), (0, 1))),
            "labels": np.append(head["labels"], label),
        }
        state = state | {"encoders": [*state["encoders"], encoder], "head": head}
        with torch.no_grad():
            vector = encode_segments(PrototypeNetwork(state), self.cases, -1, [segment])
        state["vectors"] = [*state["vectors"], to_numpy(vector)]
        return {"network": state, "prototypes": [*model["prototypes"], added]}

    def _encoder(self, state: State, width: int) -> State:
        latent_dim = state["vectors"][0].shape[1]
        if isinstance(self.cases, SeriesCases):
            shape = (width, 1, latent_dim)
            return series_encoder(self.cases, self.targets, self.rows, *shape, self.rng)
        trained = [e for e in state["encoders"] if e["kind"] == "token_summary"]
        if not trained:
            n_inputs = state["table"]["vectors"].shape[1]
            return TokenSummary.starting_state(
                width, 1, n_inputs, latent_dim, len(self.targets.classes), self.rng
            )
        closest = min(trained, key=lambda encoder: abs(np.log(encoder["width"] / width)))
        return closest | {"width": width, "stride": 1}


def match_classes(targets: Targets, classes: np.ndarray, is_multilabel: bool) -> Targets:
    """Check that ``targets`` has the classes of the fitted model."""
    if targets.is_multilabel != is_multilabel or not np.array_equal(targets.classes, classes):
        raise ValueError(
            f"y has the classes {targets.classes.tolist()}, but the model has {classes.tolist()}. "
            "The head is solved again, so pass cases of every class, labelled as in fit."
        )
    return replace(targets, classes=classes)


def _read_numbers(drop: Any, n_prototypes: int) -> np.ndarray:
    numbers = [] if drop is None else list(drop) if hasattr(drop, "__iter__") else [drop]
    for number in numbers:
        if not is_whole(number) or not 0 <= number < n_prototypes:
            raise ValueError(
                f"drop must list prototype numbers from 0 to {n_prototypes - 1}, not {number!r}."
            )
    return np.array(numbers, dtype=np.int64)


def _keep(model: State, kept: np.ndarray) -> State:
    """The model with the prototypes ``kept``, in rising order, and no branch left empty."""
    state, head = model["network"], model["network"]["head"]
    is_kept = np.isin(np.arange(len(head["labels"])), kept)
    masks = np.split(is_kept, np.cumsum([len(vectors) for vectors in state["vectors"]])[:-1])
    state = state | {
        "encoders": [e for e, mask in zip(state["encoders"], masks, strict=True) if mask.any()],
        "vectors": [v[mask] for v, mask in zip(state["vectors"], masks, strict=True) if mask.any()],
        "head": head | {"weights": head["weights"][:, is_kept], "labels": head["labels"][is_kept]},
    }
    return {"network": state, "prototypes": [model["prototypes"][j] for j in np.sort(kept)]}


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
