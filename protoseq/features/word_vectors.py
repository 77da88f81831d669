"""Vectors for words, which no label has touched."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from protoseq.automata.walking import Strings
from protoseq.features.pretrained import pretrained_vectors, stacked, word_source
from protoseq.sequences.tokens.cases import UNKNOWN, Vocabulary

_OFFSETS = (-2, -1, 1, 2)
_CONTEXT_WORDS = 1_000
# Fewer vectors than this say too little about their mean to be centred on it.
ENOUGH_TO_CENTRE = 20


@dataclass(frozen=True)
class PretrainedSpace:
    """Centred unit vectors by token number, and zeros for a token that ``embeddings`` lacks."""

    embeddings: Any
    vocabulary: Vocabulary
    center: np.ndarray
    axes: np.ndarray
    vectors: np.ndarray
    unseen: tuple[Any, ...] = ()  # the words of the rows after the vocabulary's

    @classmethod
    def of(cls, embeddings: Any, vocabulary: Vocabulary, dim: int) -> Self:
        numbers, given = pretrained_vectors(embeddings, vocabulary)
        center = given.mean(axis=0) * (len(given) >= ENOUGH_TO_CENTRE)
        axes = np.eye(given.shape[1], dim)
        if given.shape[1] > dim:
            axes = np.linalg.eigh((given - center).T @ (given - center))[1][:, -dim:]
        vectors = np.zeros((len(vocabulary), dim), np.float32)
        space = cls(embeddings, vocabulary, center, axes, vectors)
        vectors[numbers] = space._place(given)
        return space

    def with_words_like(self, numbers: np.ndarray) -> Self:
        """With rows for the pretrained words outside the vocabulary that may be like these."""
        source, vocabulary = word_source(self.embeddings), self.vocabulary
        kinds = tuple({type(token) for token in vocabulary.tokens})
        related = source.related([vocabulary.tokens[n - 1] for n in numbers])
        spellings = {vocabulary.key(w): w for w in reversed(related) if isinstance(w, kinds)}
        keys = [key for key in spellings if vocabulary.number(key) == UNKNOWN]
        if not (found := source.look_up([spellings[key] for key in keys], any_case=False)):
            return self
        vectors = np.vstack([self.vectors, self._place(stacked(found, keys))])
        return replace(self, vectors=vectors, unseen=tuple(keys[n] for n in found))

    def _place(self, pretrained: np.ndarray) -> np.ndarray:
        return normalize((pretrained - self.center) @ self.axes).astype(np.float32)


def context_vectors(
    strings: Strings, numbers: np.ndarray, dim: int, rng: np.random.Generator
) -> np.ndarray:
    """Vectors for the rising ``numbers``, close for words that have the same neighbours.

    They are the SVD of positive pointwise mutual information (Levy and Goldberg, 2014).
    """
    words, owners, blocks = strings.symbols, strings.owners(), []
    is_wanted = np.isin(words, numbers)
    for offset in _OFFSETS:
        # Tokens are numbered by frequency, so the low numbers are the common words.
        others = np.roll(words, offset)
        is_pair = is_wanted & (owners == np.roll(owners, offset)) & (others < _CONTEXT_WORDS)
        cells = numbers.searchsorted(words[is_pair]), others[is_pair]
        shape = (len(numbers), _CONTEXT_WORDS)
        blocks.append(sparse.csr_array((np.ones(is_pair.sum(), np.float32), cells), shape=shape))
    pairs = sparse.hstack(blocks).tocoo()
    contexts = pairs.sum(axis=0) ** 0.75
    expected = pairs.sum(axis=1)[pairs.row] * contexts[pairs.col] / max(contexts.sum(), 1)
    pairs.data = np.log(np.maximum(pairs.data / expected, 1))
    vectors, rank = np.zeros((len(numbers), dim), np.float32), min(dim, *pairs.shape)
    if pairs.data.any():
        seed, rows = int(rng.integers(2**31)), normalize(pairs.tocsr())
        left, spreads, _ = randomized_svd(rows, rank, n_iter=2, random_state=seed)
        vectors[:, :rank] = normalize(left * np.sqrt(spreads))
    return vectors
