"""Every encoder. Its classes are imported when they are needed, as only fitting needs torch.

Each folder's ``__init__`` names its ``ENCODER`` and, under ``KINDS``, the matcher and the torch
module of each stored kind that it reads.
"""

from importlib import import_module
from pkgutil import resolve_name
from typing import Any

from protoseq.scnpro.config import Config
from protoseq.scnpro.data import TrainingData
from protoseq.scnpro.encoders.base import Encoder, Matcher
from protoseq.state import State, require

# Each encoder's folder. "auto" takes the first that suits the data.
_FOLDERS = {
    "series": "series",
    "residues": "residues",
    "phrases": "phrases",
    "convolution": "sphere",
    "sentences": "sentences",
}
NAMES = tuple(_FOLDERS)
_PACKAGES = {name: import_module(f"{__package__}.{own}") for name, own in _FOLDERS.items()}
_KINDS = {
    kind: [f"{package.__name__}.{name}" for name in names]
    for package in (*_PACKAGES.values(), import_module(f"{__package__}.joined"))
    for kind, names in package.KINDS.items()
}


def encoder_type(name: str) -> type[Encoder]:
    return resolve_name(f"{_PACKAGES[name].__name__}.{_PACKAGES[name].ENCODER}")


def matcher_from_state(state: State) -> Matcher:
    require(state["kind"] in _KINDS, f"it has a matcher of the unknown kind {state['kind']!r}")
    return resolve_name(_KINDS[state["kind"]][0]).from_state(state)


def module_type(kind: str) -> Any:
    return resolve_name(_KINDS[kind][1])


def choose_encoder(config: Config, data: TrainingData) -> Encoder:
    name = config.encoder
    if config.n_layers > 1 or config.dilation > 1:
        if name not in ("auto", "convolution"):
            raise ValueError("n_layers and dilation above 1 need encoder='convolution' or 'auto'.")
        name = "convolution"
    if name not in NAMES:
        return next(kind for kind in map(encoder_type, NAMES) if kind.suits(data.cases))()
    if not isinstance(data.cases, encoder_type(name).reads):
        raise ValueError(f"encoder={name!r} cannot read this kind of X. Use encoder='auto'.")
    return encoder_type(name)()
