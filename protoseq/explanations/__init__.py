"""Immutable records of prototypes and explanations, in plain numpy and Python."""

from protoseq.explanations.cases import Case
from protoseq.explanations.collection import Explanations
from protoseq.explanations.matches import Match, MatchExplanation
from protoseq.explanations.numbers import NumberExplanation
from protoseq.explanations.paths import PathExplanation
from protoseq.explanations.prototypes import Prototype, Prototypes
from protoseq.explanations.transductions import Transduction

__all__ = [
    "Case",
    "Explanations",
    "Match",
    "MatchExplanation",
    "NumberExplanation",
    "PathExplanation",
    "Prototype",
    "Prototypes",
    "Transduction",
]
