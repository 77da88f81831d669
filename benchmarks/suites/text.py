"""The suites of texts and logs."""

from benchmarks.data import LOGS
from benchmarks.models import SPARSITY
from benchmarks.suites.base import accuracy, grid

_TEXTS = ["sst2", "trec", "amazon-binary", "semeval", "yelp_hat", "banking77"]
_MORE_TEXTS = ["goemotions", "amazon-stars", "yelp-stars", "yelp-binary", "waimai_zh"]

SUITES = {
    "text": accuracy(
        grid(_TEXTS, ["scnpro", "scnpro-untrained", "scnpro-pretrained", "linear"]), pooled=True
    ),
    "text-more": accuracy(grid(_MORE_TEXTS, ["scnpro", "linear"])),
    "text-cnn": accuracy(grid(["amazon-binary", "yelp-binary", "sst2", "trec"], ["cnn"])),
    "sparsity-text": accuracy(
        grid(["sst2", "trec", "semeval"], ["scnpro", *SPARSITY]), pooled=True
    ),
    "logs": accuracy(grid(LOGS, ["scnpro", "scnpro-phrases", "scnpro-residues", "linear"])),
}
