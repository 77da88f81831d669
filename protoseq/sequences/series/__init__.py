"""Numeric cases, their axes and their scaling."""

from protoseq.sequences.series.cases import SeriesCases

# Pickles of 0.1 and 0.2 look for these here.
__all__ = ["SeriesCases"]
