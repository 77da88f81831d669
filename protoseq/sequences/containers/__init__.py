"""From arrays, frames, panels and lists to a plain collection of cases."""

from protoseq.sequences.containers.unwrapping import as_cases

# Pickles of 0.1 and 0.2 look for these here.
__all__ = ["as_cases"]
