"""Sequence classifiers that explain themselves exactly."""

from protoseq.scnpro.classifier import SCNProClassifier
from protoseq.sequences.containers import as_cases
from protoseq.vqrnn.classifier import VQRNNClassifier
from protoseq.vqrnn.tagger import VQRNNTagger
from protoseq.automata.automaton import Automaton
