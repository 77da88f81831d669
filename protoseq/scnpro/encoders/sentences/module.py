"""As with words, training leaves the matcher as it is."""

from protoseq.scnpro.encoders.phrases.module import FixedModule

__all__ = ["FixedModule"]
