"""Accuracy and speed measurements. Run ``python -m benchmarks --help``."""
