"""What a fit optimises. Selection, training and the head are given one of these objects."""

from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass
from typing import Any, ClassVar

import numpy as np
from scipy import special

from protoseq.compiled import kernel
from protoseq.state import State, require

# Keeps the starting logit of a class without cases finite.
_LEAST_SHARE = 1e-4


@dataclass(frozen=True)
class Objective(ABC):
    """A convex loss of the logits. Arrays are ``(cases, outputs)``.

    ``wanted`` is what the response should be: 0 and 1 for labels, or a teacher's probabilities.
    """

    name: ClassVar[str]  # in the stored form
    # If not, only differences between logits count, and SCNPro's floors carry the intercept.
    has_intercept: ClassVar[bool]

    @abstractmethod
    def response(self, logits: np.ndarray) -> np.ndarray:
        """What the model says."""

    @abstractmethod
    def link(self, response: np.ndarray) -> np.ndarray:
        """Logits that give this response."""

    @abstractmethod
    def loss(self, logits: np.ndarray, wanted: np.ndarray, weights: np.ndarray) -> float:
        """The weighted sum over the cases. It overwrites ``logits`` with its gradient."""

    @abstractmethod
    def tensor_loss(self, logits: Any, wanted: Any) -> Any:
        """Each case's loss, for torch tensors."""

    @abstractmethod
    def wanted(self, answers: Any, outputs: Any) -> Any:
        """From true answers, as arrays or tensors. ``outputs`` counts the logits from 0."""

    def to_state(self) -> State:
        return {"name": self.name, **asdict(self)}

    def curvature(self, response: np.ndarray) -> np.ndarray:
        """The loss's second derivative by each logit."""
        return response * (1 - response)


class OneLabel(Objective):
    """Cross-entropy of the softmax."""

    name, has_intercept = "one label", False

    def response(self, logits: np.ndarray) -> np.ndarray:
        return special.softmax(logits, axis=-1)

    def link(self, response: np.ndarray) -> np.ndarray:
        return np.log(response.clip(_LEAST_SHARE, 1 - _LEAST_SHARE))

    def loss(self, logits: np.ndarray, wanted: np.ndarray, weights: np.ndarray) -> float:
        return _softmax_loss(logits, wanted, weights)

    def tensor_loss(self, logits: Any, wanted: Any) -> Any:
        return -(logits.log_softmax(dim=-1) * wanted).sum(dim=-1)

    def wanted(self, answers: Any, outputs: Any) -> Any:
        return answers[:, None] == outputs


class SeveralLabels(Objective):
    """Cross-entropy of each label's sigmoid."""

    name, has_intercept = "several labels", True

    def response(self, logits: np.ndarray) -> np.ndarray:
        return special.expit(logits)

    def link(self, response: np.ndarray) -> np.ndarray:
        return special.logit(response.clip(_LEAST_SHARE, 1 - _LEAST_SHARE))

    def loss(self, logits: np.ndarray, wanted: np.ndarray, weights: np.ndarray) -> float:
        return _sigmoid_loss(logits, wanted, weights)

    def tensor_loss(self, logits: Any, wanted: Any) -> Any:
        return (logits.logaddexp(logits.new_zeros(())) - wanted * logits).sum(dim=-1)

    def wanted(self, answers: Any, outputs: Any) -> Any:
        return answers


@dataclass(frozen=True)
class Number(Objective):
    """Squared error, through two logits: for a lower and for a higher number.

    The response is the softmax made straight, and is 0 or 1 at one standard deviation from the
    mean. So a fit meets a number on the scale that it knows from two classes.
    """

    name, has_intercept = "number", True
    center: float
    scale: float

    def __post_init__(self) -> None:
        require(np.isfinite(self.center) and 0 < self.scale < np.inf, "its target has no scale")

    def number(self, logits: np.ndarray) -> Any:
        """The prediction, in the target's units."""
        return self.center + self.change(logits)

    def change(self, logits: np.ndarray) -> Any:
        """What a part of the logits adds to the prediction."""
        return self.scale / 2 * (logits[..., 1] - logits[..., 0])

    def response(self, logits: Any) -> Any:
        return 0.5 + (logits - logits.mean(-1)[..., None]) / 2

    def link(self, response: np.ndarray) -> np.ndarray:
        return 2 * response - 1

    def loss(self, logits: np.ndarray, wanted: np.ndarray, weights: np.ndarray) -> float:
        errors = self.response(logits) - wanted
        logits[:] = errors * weights[:, None]
        return float(np.vdot(logits, errors))

    def tensor_loss(self, logits: Any, wanted: Any) -> Any:
        return (self.response(logits) - wanted).square().sum(dim=-1)

    def wanted(self, answers: Any, outputs: Any) -> Any:
        return 0.5 + (answers[:, None] - self.center) / self.scale * (outputs - 0.5)

    def curvature(self, response: np.ndarray) -> np.ndarray:
        return np.full_like(response, 0.25)


def objective_from_state(state: State) -> Objective:
    kinds: dict[str, Any] = {kind.name: kind for kind in (OneLabel, SeveralLabels, Number)}
    return kinds[state["name"]](**{name: state[name] for name in state if name != "name"})


def objective_for(is_multilabel: bool) -> Objective:
    return SeveralLabels() if is_multilabel else OneLabel()


@kernel
def _softmax_loss(logits: np.ndarray, wanted: np.ndarray, weights: np.ndarray) -> float:
    loss = 0.0
    for case in range(len(logits)):
        row, weight, highest, total = logits[case], weights[case], logits[case].max(), 0.0
        for c in range(len(row)):
            loss -= weight * wanted[case, c] * row[c]
            row[c] = np.exp(np.float32(row[c] - highest))
            total += row[c]
        loss += weight * (highest + np.log(total))
        for c in range(len(row)):
            row[c] = weight * (row[c] / total - wanted[case, c])
    return loss


@kernel
def _sigmoid_loss(logits: np.ndarray, wanted: np.ndarray, weights: np.ndarray) -> float:
    loss = 0.0
    for case in range(len(logits)):
        row, weight = logits[case], weights[case]
        for c in range(len(row)):
            odds = np.exp(-abs(row[c]))
            loss -= weight * wanted[case, c] * row[c]
            loss += weight * (max(row[c], 0) + np.log1p(odds))
            row[c] = weight * ((1 if row[c] > 0 else odds) / (1 + odds) - wanted[case, c])
    return loss
