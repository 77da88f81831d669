"""Measures of how far prototypes and explanations deserve trust.

Each takes a fitted estimator, or a pipeline or search that ends in one.
"""

from protoseq.inspection.metrics import (
    deciding_matches,
    deletion_effect,
    nearest_segments,
    prototype_quality,
)

__all__ = ["deciding_matches", "deletion_effect", "nearest_segments", "prototype_quality"]
