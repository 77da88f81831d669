"""A space of words in which near means alike, made without labels."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.preprocessing import MultiLabelBinarizer, normalize
from sklearn.utils.extmath import randomized_svd

from protoseq.automata.walking import Strings
from protoseq.features.pretrained import pretrained_vectors
from protoseq.sequences.tokens import UNKNOWN, Vocabulary

_OFFSETS = (-2, -1, 1, 2)
_CONTEXT_WORDS = 2_000
_CONTEXT_SHARE = 0.4
_OWN_DIMS = 48
_SHORTEST_STEM, _LONGEST_STEM = 4, 7
# Fewer vectors than this say too little about their mean to be centred on it.
_ENOUGH_TO_CENTRE = 20


@dataclass(frozen=True)
class WordSpace:
    """A unit vector for each token number, and zeros for the unknown token."""

    vectors: np.ndarray
    # The map from pretrained vectors into this space, if it came from them.
    center: np.ndarray | None = None
    axes: np.ndarray | None = None

    def place(self, pretrained: np.ndarray) -> np.ndarray:
        placed = (pretrained - self.center) @ self.axes
        return (placed / np.linalg.norm(placed, axis=1, keepdims=True).clip(1e-12)).astype(
            np.float32
        )


def word_space(
    strings: Strings, vocabulary: Vocabulary, dim: int, embeddings: Any, rng: np.random.Generator
) -> WordSpace:
    """From ``embeddings`` if they are given, and else from each word's spelling and neighbours."""
    if embeddings is None:
        context = _context_vectors(strings, len(vocabulary), int(_CONTEXT_SHARE * dim), rng)
        own = _spelling_vectors(vocabulary, dim - context.shape[1], rng)
        return WordSpace(normalize(np.hstack([context, own])).astype(np.float32))
    numbers, given = pretrained_vectors(embeddings, vocabulary)
    center, axes = (
        given.mean(axis=0) * (len(given) >= _ENOUGH_TO_CENTRE),
        np.eye(given.shape[1], dim),
    )
    if given.shape[1] > dim:
        axes = np.linalg.eigh((given - center).T @ (given - center))[1][:, -dim:]
    # Words without a vector get dimensions of their own, so that none is like a word with one.
    is_given = (given - center) @ axes != 0
    numbers, given = numbers[is_given.any(axis=1)], given[is_given.any(axis=1)]
    vectors = np.zeros((len(vocabulary), dim), dtype=np.float32)
    if len(numbers) < len(vocabulary.tokens):
        vectors = np.hstack(
            [vectors, _spelling_vectors(vocabulary, _OWN_DIMS, rng)], dtype=np.float32
        )
    space = WordSpace(vectors, center, np.pad(axes, ((0, 0), (0, vectors.shape[1] - dim))))
    vectors[numbers] = space.place(given)
    return space


def _spelling_vectors(vocabulary: Vocabulary, dim: int, rng: np.random.Generator) -> np.ndarray:
    """Random vectors, which words share as far as they begin with the same letters."""
    parts: list[list[str]] = [[]]
    for token in vocabulary.tokens:
        is_word = isinstance(token, str) and token.isalpha()
        lengths = range(_SHORTEST_STEM, min(len(str(token)), _LONGEST_STEM) + 1) if is_word else ()
        parts.append([repr(token), *(str(token)[:length] for length in lengths)])
    uses = MultiLabelBinarizer(sparse_output=True).fit_transform(parts)
    return normalize(uses @ rng.normal(size=(uses.shape[1], dim)))


def _context_vectors(
    strings: Strings, n_words: int, dim: int, rng: np.random.Generator
) -> np.ndarray:
    """The SVD of positive pointwise mutual information (Levy and Goldberg, 2014)."""
    words, n_contexts = strings.symbols, min(n_words, _CONTEXT_WORDS)
    owners = np.repeat(np.arange(len(strings.lengths)), strings.lengths)
    blocks = []
    for offset in _OFFSETS:
        # Tokens are numbered by frequency, so the low numbers are the common words.
        others = np.roll(words, offset)
        is_pair = (owners == np.roll(owners, offset)) & (others < n_contexts) & (words != UNKNOWN)
        cells = (np.ones(is_pair.sum(), np.float32), (words[is_pair], others[is_pair]))
        blocks.append(sparse.csr_array(cells, shape=(n_words, n_contexts)))
    pairs = sparse.hstack(blocks).tocoo()
    contexts = pairs.sum(axis=0) ** 0.75
    expected = pairs.sum(axis=1)[pairs.row] * contexts[pairs.col] / max(contexts.sum(), 1)
    pairs.data = np.log(np.maximum(pairs.data / expected, 1))
    vectors, rank = np.zeros((n_words, dim), np.float32), min(dim, n_words)
    if rank and pairs.data.any():
        seed = int(rng.integers(2**31))
        left, spreads, _ = randomized_svd(
            normalize(pairs.tocsr()), rank, n_iter=3, random_state=seed
        )
        is_seen = pairs.sum(axis=1) > 0
        found = normalize(left[is_seen] * np.sqrt(spreads))
        vectors[is_seen, :rank] = normalize(found - found.mean(axis=0))
    return vectors
