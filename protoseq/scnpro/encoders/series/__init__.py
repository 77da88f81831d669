"""The encoder for series."""
