"""Every encoder. Its classes are imported when they are needed, as only fitting needs torch."""

from pkgutil import resolve_name
from typing import Any

from protoseq.scnpro.config import Config
from protoseq.scnpro.data import TrainingData
from protoseq.scnpro.encoders.base import Encoder, Matcher
from protoseq.state import State, require

# "auto" takes the first that suits the data.
_ENCODERS = {
    "series": "series.encoder:SeriesEncoder",
    "residues": "residues.encoder:ResidueEncoder",
    "phrases": "phrases.encoder:PhraseEncoder",
    "convolution": "sphere.encoder:ConvolutionEncoder",
    "sentences": "sentences.encoder:SentenceEncoder",
}
NAMES = tuple(_ENCODERS)
# The matcher and the torch module of each stored kind.
_KINDS = {
    "series": ("series.matcher:SeriesMatcher", "series.module:SeriesModule"),
    "residues": ("residues.matcher:ResidueMatcher", "residues.module:ResidueModule"),
    "phrases": ("phrases.matcher:PhraseMatcher", "phrases.module:FixedModule"),
    "sphere": ("sphere.matcher:SphereMatcher", "sphere.module:SphereModule"),
    "sentences": ("sentences.matcher:SentenceMatcher", "phrases.module:FixedModule"),
    "joined": ("joined.matcher:JoinedMatcher", "joined.module:JoinedModule"),
}


def encoder_type(name: str) -> type[Encoder]:
    return resolve_name(f"{__package__}.{_ENCODERS[name]}")


def matcher_from_state(state: State) -> Matcher:
    require(state["kind"] in _KINDS, f"it has a matcher of the unknown kind {state['kind']!r}")
    return resolve_name(f"{__package__}.{_KINDS[state['kind']][0]}").from_state(state)


def module_type(kind: str) -> Any:
    return resolve_name(f"{__package__}.{_KINDS[kind][1]}")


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
