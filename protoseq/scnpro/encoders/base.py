"""What an encoder offers: a way to fit, and the plain matcher that a fit leaves."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np

from protoseq.explanations.match_sum import Details
from protoseq.scnpro.config import Config
from protoseq.scnpro.data import TrainingData
from protoseq.scnpro.segments import Segment
from protoseq.sequences.reader import Cases, Reader
from protoseq.state import State, Weights

if TYPE_CHECKING:
    from protoseq.training.net import SequenceNet
    from protoseq.training.trainer import Trainer

# The anchor of a prototype that has none.
ANYWHERE = (0, 2**31 - 1)
CONVOLUTION_PARAMETERS = (
    "prototype_init",
    "projection",
    "refit_head",
    "clustering_weight",
    "evidence_weight",
    "diversity_weight",
    "min_distance",
)


class Found(NamedTuple):
    """Each prototype's best window in some cases. Arrays are ``(cases, prototypes)``."""

    distances: np.ndarray  # 0 for a window just like the prototype, and infinite if there is none
    starts: np.ndarray
    # Of each window, which the end of its case may cut short. One row may serve all the cases.
    widths: np.ndarray
    is_reverse: np.ndarray | None = None


class Places(NamedTuple):
    """Windows that match a prototype, with an entry for each. They may overlap."""

    cases: np.ndarray
    prototypes: np.ndarray
    starts: np.ndarray
    stops: np.ndarray
    distances: np.ndarray
    is_reverse: np.ndarray

    @classmethod
    def together(cls, parts: Iterable["Places"]) -> "Places":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def take(self, chosen: np.ndarray | slice) -> "Places":
        return Places(*(column[chosen] for column in self))


@dataclass(frozen=True, eq=False, repr=False)
class Matcher(Weights, ABC):
    """Holds the prototypes, and compares them with windows. It reads nothing outside a window."""

    kind: ClassVar[str]
    needs_torch: ClassVar[bool] = False
    # After an edit, the penalty on moving a weight. It keeps many prototypes from overfitting.
    stiffness: ClassVar[float] = 0.0

    @abstractmethod
    def __len__(self) -> int:
        """The number of prototypes."""

    @abstractmethod
    def check_reader(self, reader: Reader) -> None:
        """Raise a ``ValueError`` unless it can scan the cases that ``reader`` gives."""

    @abstractmethod
    def scan(self, cases: Cases, rows: np.ndarray) -> Iterator[tuple[np.ndarray, Found]]:
        """Positions in ``rows`` with their best windows, in chunks of bounded size."""

    @abstractmethod
    def places(self, cases: Cases, radii: np.ndarray) -> Iterator[Places]:
        """Every window that ``scan`` would try and that is nearer than its prototype's radius."""

    @abstractmethod
    def branches(self) -> np.ndarray:
        """Numbers that prototypes share if their vectors can be compared."""

    @abstractmethod
    def describe(self, reader: Reader) -> list[State]:
        """Each prototype's ``vector``, and any other field of its record that is known here."""

    @abstractmethod
    def keeping(self, is_kept: np.ndarray) -> Self: ...

    @abstractmethod
    def adding(self, data: TrainingData, segment: Segment, rng: np.random.Generator) -> Self:
        """With one more prototype, which comes last."""

    def matches(self, cases: Cases, rows: np.ndarray) -> Iterator[tuple[np.ndarray, Places]] | None:
        """Where a case matches few prototypes: as ``scan``, but listing only those."""
        return None

    def describe_all(self) -> State:
        """The fields of the ``Prototypes`` record that are known here."""
        return {}

    def details(
        self, cases: Cases, row: int, prototypes: np.ndarray, starts: np.ndarray, stops: np.ndarray
    ) -> Details:
        """What more can be said of one case's cited matches."""
        return Details({}, {})

    def doubts(self, cases: Cases) -> np.ndarray | None:
        """How each case is unlike the training data, or None to judge by its values or tokens."""
        return None

    def calibrated(self, cases: Cases, rows: np.ndarray) -> Self:
        """With ``doubts`` set by these training cases, after a fit or an edit."""
        return self

    def vetoing(self, vetoes: list[tuple[int | None, Any]], reader: Reader) -> Self:
        """Without these stand-ins: words, each with a prototype's number, or None for all."""
        raise ValueError("veto needs a model in which words stand in for others: see accepts.")

    def on(self, device: str) -> Self:
        """If it ``needs_torch``, the same matcher on that device."""
        return self

    def distances(self, cases: Cases, rows: np.ndarray) -> np.ndarray:
        """``(len(rows), n_prototypes)`` in float32, for fitting."""
        table = np.empty((len(rows), len(self)), dtype=np.float32)
        for chunk, found in self.scan(cases, rows):
            table[chunk] = found.distances
        return table


class Fitted(NamedTuple):
    net: "SequenceNet"
    segments: list[Segment]  # one for each prototype
    new_tokens: tuple[Any, ...] = ()  # that the matcher knows beyond the vocabulary
    filter_sizes: tuple[int, ...] | None = None  # if the fit used others than the config's


class Kept(NamedTuple):
    """What a warm start goes on from."""

    matcher: Any
    labels: np.ndarray
    radii: np.ndarray
    weights: np.ndarray  # (prototypes, classes)
    dropped: tuple[Any, ...] = ()  # the values of prototypes that must not come back
    reader: Any = None  # as it was


class Encoder(ABC):
    """One way to fit SCNPro. It owns its defaults, starting state and candidates, for one fit."""

    name: ClassVar[str]
    tuning: ClassVar[Any]  # a frozen dataclass of its tuned numbers
    reads: ClassVar[tuple[type, ...]]  # the kinds of cases
    has_strands: ClassVar[bool] = False  # whether it can follow ``reverse_complement``
    # Whether ``fit`` can go on from ``kept``. Its prototypes then come first, without segments.
    # Under other encoders, a warm start joins a new fit to the old model.
    continues: ClassVar[bool] = False
    kept: Kept | None = None

    @classmethod
    def suits(cls, cases: Cases) -> bool:
        """Whether it is a good choice for these cases, if the user made none."""
        return isinstance(cases, cls.reads)

    @abstractmethod
    def ignores(self, config: Config, data: TrainingData) -> tuple[str, ...]:
        """The parameters that have no effect on this fit."""

    @abstractmethod
    def resolve(self, config: Config, data: TrainingData, rng: np.random.Generator) -> Config:
        """Fill in each setting that is still automatic."""

    @abstractmethod
    def fit(self, config: Config, data: TrainingData, trainer: "Trainer") -> Fitted: ...
