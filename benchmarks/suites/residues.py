"""The suites of DNA and proteins."""

from benchmarks.data import CHIP
from benchmarks.suites.base import accuracy, grid

SUITES = {
    "dna": accuracy(grid(CHIP, ["scnpro", "scnpro-untrained", "linear"]), pooled=True),
    "protein": accuracy(
        grid(["pfam", "splice"], ["scnpro", "linear"])
        + grid(["splice"], ["cnn", "scnpro-aligned", "linear-aligned"])
    ),
}
