"""Sequence classifiers that explain themselves exactly."""

from protoseq.scnpro.classifier import SCNProClassifier
from protoseq.sequences.containers import as_cases
