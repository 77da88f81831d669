"""The suites of texts and logs."""

from benchmarks import sentences
from benchmarks.data import LOGS
from benchmarks.suites.base import Suite, accuracy, grid

_TEXTS = ["sst2", "trec", "amazon-binary", "semeval", "yelp_hat", "banking77"]
_LONG_OR_GERMAN = ["bbc", "imdb", "germeval2018"]
_FOR_SENTENCES = ["sst2", "trec", "semeval", "yelp_hat", "banking77"]
_MORE_TEXTS = ["goemotions", "amazon-stars", "yelp-stars", "yelp-binary", "waimai_zh"]

SUITES = {
    "text": accuracy(
        grid(_TEXTS, ["scnpro"], 3)
        + grid(_LONG_OR_GERMAN, ["scnpro"])
        + grid([*_TEXTS, *_LONG_OR_GERMAN], ["scnpro-pretrained", "linear"]),
        pooled=True,
    ),
    "sentences": Suite(sentences.measure_sentences, grid(_FOR_SENTENCES, sentences.MODELS), True),
    "sentences-few": Suite(sentences.measure_few_cases, grid(["banking77"], sentences.MODELS, 3)),
    "sentences-unfamiliar": Suite(sentences.measure_unfamiliar, grid(["banking77"], ["scnpro"], 3)),
    "text-dev": Suite(
        sentences.measure_ablation, grid(_FOR_SENTENCES, ["phrases", "sentences"]), True
    ),
    "text-more": accuracy(grid(_MORE_TEXTS, ["scnpro", "linear"])),
    "text-cnn": accuracy(grid(["amazon-binary", "yelp-binary", "sst2", "trec"], ["cnn"])),
    "logs": accuracy(grid(LOGS, ["scnpro", "linear"])),
}
