"""Sequence classifiers that explain themselves exactly."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from protoseq.version import __version__

if TYPE_CHECKING:
    from protoseq import datasets, explanations, metrics, plots
    from protoseq.automata.automaton import Automaton
    from protoseq.inspection.occurrences import occurrences
    from protoseq.inspection.report import report
    from protoseq.inspection.scanning import scan
    from protoseq.inspection.wrappers import explain
    from protoseq.scnpro.classifier import SCNProClassifier
    from protoseq.scnpro.regressor import SCNProRegressor
    from protoseq.sequences.containers.unwrapping import as_cases
    from protoseq.storage import load, save
    from protoseq.vqrnn.classifier import VQRNNClassifier
    from protoseq.vqrnn.tagger import VQRNNTagger
    from protoseq.vqrnn.transducer import VQRNNTransducer

__all__ = [
    "Automaton",
    "SCNProClassifier",
    "SCNProRegressor",
    "VQRNNClassifier",
    "VQRNNTagger",
    "VQRNNTransducer",
    "__version__",
    "as_cases",
    "datasets",
    "explain",
    "explanations",
    "load",
    "metrics",
    "occurrences",
    "plots",
    "report",
    "save",
    "scan",
]

# Names load on first use, so that reading an automaton or a record never imports torch.
_HOMES = {
    "Automaton": "automata.automaton",
    "SCNProClassifier": "scnpro.classifier",
    "SCNProRegressor": "scnpro.regressor",
    "VQRNNClassifier": "vqrnn.classifier",
    "VQRNNTagger": "vqrnn.tagger",
    "VQRNNTransducer": "vqrnn.transducer",
    "as_cases": "sequences.containers.unwrapping",
    "explain": "inspection.wrappers",
    "load": "storage",
    "occurrences": "inspection.occurrences",
    "report": "inspection.report",
    "save": "storage",
    "scan": "inspection.scanning",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"protoseq.{_HOMES[name]}"), name)
    if name in __all__:
        return import_module(f"protoseq.{name}")
    raise AttributeError(f"module 'protoseq' has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(__all__)
