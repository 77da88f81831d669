"""Strings and lists of tokens, and the vocabulary that numbers them."""

from protoseq.sequences.tokens.cases import TokenCases, Vocabulary

# Pickles of 0.1 and 0.2 look for these here.
__all__ = ["TokenCases", "Vocabulary"]
