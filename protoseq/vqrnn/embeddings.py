"""Pretrained vectors for the VQ-RNN. They place words in groups, and are not stored."""

from dataclasses import replace
from typing import Any

import numpy as np

from protoseq.features.pretrained import pretrained_vectors, word_source
from protoseq.features.word_vectors import ENOUGH_TO_CENTRE
from protoseq.sequences.tokens.cases import UNKNOWN, Vocabulary

_WORDS_TO_RELATE = 500


def with_related_words(vocabulary: Vocabulary, embeddings: Any, max_size: int | None) -> Vocabulary:
    """Add words that only the embeddings know, so that they too can be given a group."""
    tokens = vocabulary.tokens
    related = word_source(embeddings).related(tokens[:_WORDS_TO_RELATE])
    own_type = (word for word in related if type(word) is type(tokens[0]))
    new = dict.fromkeys(vocabulary.key(w) for w in own_type if vocabulary.number(w) == UNKNOWN)
    return replace(vocabulary, tokens=(*tokens, *new)[:max_size])


def standard_vectors(vocabulary: Vocabulary, embeddings: Any) -> np.ndarray:
    """A vector for each token number, with entries of about 1. Zeros where there is none."""
    numbers, given = pretrained_vectors(embeddings, vocabulary)
    if len(given) >= ENOUGH_TO_CENTRE:
        given = given - given.mean(axis=0)
    vectors = np.zeros((len(vocabulary), given.shape[1]), dtype=np.float32)
    vectors[numbers] = given / (np.sqrt(np.square(given).mean()) or 1)
    return vectors
