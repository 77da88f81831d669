"""The encoder for series."""

ENCODER = "encoder:SeriesEncoder"
KINDS = {"series": ("matcher:SeriesMatcher", "module:SeriesModule")}
