"""Every encoder and every stored kind of matcher."""

from protoseq.scnpro.config import Config
from protoseq.scnpro.encoders.base import Encoder, Matcher
from protoseq.scnpro.encoders.convolution import ConvolutionEncoder
from protoseq.scnpro.encoders.sphere.matcher import SphereMatcher
from protoseq.scnpro.encoders.summaries import SeriesSummaryEncoder, TokenSummaryEncoder
from protoseq.sequences.reader import Cases
from protoseq.sequences.series import SeriesCases

MATCHERS: dict[str, type[Matcher]] = {"sphere": SphereMatcher}


def choose_encoder(config: Config, cases: Cases) -> Encoder:
    is_stacked = config.n_layers > 1 or config.dilation > 1
    if is_stacked and config.encoder == "summary":
        raise ValueError("n_layers and dilation above 1 need encoder='convolution' or 'auto'.")
    if isinstance(cases, SeriesCases) and config.embeddings is not None:
        raise ValueError("embeddings is set, but X holds series. Vectors are for tokens.")
    if is_stacked or config.encoder == "convolution":
        return ConvolutionEncoder()
    return SeriesSummaryEncoder() if isinstance(cases, SeriesCases) else TokenSummaryEncoder()
