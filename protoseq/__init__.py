"""Sequence classifiers that explain themselves exactly."""
