"""Immutable records of prototypes and explanations, in plain numpy and Python."""
