"""Every encoder, and every stored kind of matcher."""

from protoseq.scnpro.config import Config
from protoseq.scnpro.data import TrainingData
from protoseq.scnpro.encoders.base import Encoder, Matcher
from protoseq.scnpro.encoders.convolution import ConvolutionEncoder
from protoseq.scnpro.encoders.phrases.encoder import PhraseEncoder
from protoseq.scnpro.encoders.residues.encoder import ResidueEncoder
from protoseq.scnpro.encoders.series.encoder import SeriesEncoder

# "auto" takes the first that suits the data.
ENCODERS: tuple[type[Encoder], ...] = (
    SeriesEncoder,
    ResidueEncoder,
    PhraseEncoder,
    ConvolutionEncoder,
)
MATCHERS: dict[str, type[Matcher]] = {kind.matcher.kind: kind.matcher for kind in ENCODERS}
NAMES = tuple(kind.name for kind in ENCODERS)


def choose_encoder(config: Config, data: TrainingData) -> Encoder:
    name = config.encoder
    if config.n_layers > 1 or config.dilation > 1:
        if name not in ("auto", ConvolutionEncoder.name):
            raise ValueError("n_layers and dilation above 1 need encoder='convolution' or 'auto'.")
        name = ConvolutionEncoder.name
    if name not in NAMES:
        return next(kind for kind in ENCODERS if kind.suits(data.cases))()
    kind = ENCODERS[NAMES.index(name)]
    if not isinstance(data.cases, kind.reads):
        raise ValueError(f"encoder={name!r} cannot read this kind of X. Use encoder='auto'.")
    return kind()
