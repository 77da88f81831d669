"""How alike two words are, judged without labels."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from protoseq.automata.walking import Strings
from protoseq.features.pretrained import pretrained_vectors, stacked, word_source
from protoseq.sequences.tokens.cases import UNKNOWN, Vocabulary

_OFFSETS = (-2, -1, 1, 2)
_CONTEXT_WORDS = 2_000
# A word's neighbours are half believed after this many uses.
_USES_FOR_CONTEXT = 3
_LETTER_RUNS = (3, 4)
# Fewer vectors than this say too little about their mean to be centred on it.
_ENOUGH_TO_CENTRE = 20
# Words with the same neighbours may still be opposites, or just the same part of speech.
_CONTEXT_TRUST, _PRETRAINED_TRUST = 0.7, 1.2


@dataclass(frozen=True)
class WordSpace:
    """Rows by token number. Those of the unknown token are zero."""

    vectors: np.ndarray  # no longer than 1, and shorter where little is known
    letters: sparse.csr_array  # unit rows over runs of letters
    # The map from pretrained vectors into this space, if it came from them.
    center: np.ndarray | None = None
    axes: np.ndarray | None = None

    @property
    def is_pretrained(self) -> bool:
        return self.axes is not None

    def likeness(self, words: np.ndarray) -> np.ndarray:
        """``(words, all words)`` from 0 to 1. Either meaning or spelling can make it high."""
        cosines = (self.vectors[words] @ self.vectors.T).clip(min=0)
        meaning = _PRETRAINED_TRUST * cosines if self.is_pretrained else _CONTEXT_TRUST * cosines**2
        # The power leaves little to words that share only a common prefix or ending.
        spelling = (self.letters[words] @ self.letters.T).power(1.5).toarray()
        return 1 - (1 - meaning.clip(max=1)) * (1 - spelling.clip(max=1))

    def with_words_like(
        self, words: np.ndarray, vocabulary: Vocabulary, embeddings: Any
    ) -> tuple["WordSpace", list[Any]]:
        """With rows for the pretrained words outside ``vocabulary`` that may be like ``words``."""
        source, kinds = word_source(embeddings), tuple({type(t) for t in vocabulary.tokens})
        related = source.related([vocabulary.tokens[n - 1] for n in words])
        spellings = {vocabulary.key(w): w for w in reversed(related) if isinstance(w, kinds)}
        keys = [key for key in spellings if vocabulary.number(key) == UNKNOWN]
        if not (found := source.look_up([spellings[key] for key in keys], any_case=False)):
            return self, []
        new = [keys[n] for n in found]
        vectors = np.vstack([self.vectors, self.place(stacked(found, keys))])
        return replace(self, vectors=vectors, letters=_letters([*vocabulary.tokens, *new])), new

    def place(self, pretrained: np.ndarray) -> np.ndarray:
        return normalize((pretrained - self.center) @ self.axes).astype(np.float32)


def word_space(
    strings: Strings, vocabulary: Vocabulary, dim: int, embeddings: Any, rng: np.random.Generator
) -> WordSpace:
    """From each word's spelling, and from ``embeddings`` or else its neighbours in ``strings``."""
    letters = _letters(vocabulary.tokens)
    if embeddings is None:
        return WordSpace(_context_vectors(strings, len(vocabulary), dim, rng), letters)
    numbers, given = pretrained_vectors(embeddings, vocabulary)
    center = given.mean(axis=0) * (len(given) >= _ENOUGH_TO_CENTRE)
    axes = np.eye(given.shape[1], dim)
    if given.shape[1] > dim:
        axes = np.linalg.eigh((given - center).T @ (given - center))[1][:, -dim:]
    space = WordSpace(np.zeros((len(vocabulary), dim), dtype=np.float32), letters, center, axes)
    space.vectors[numbers] = space.place(given)
    return space


def _letters(tokens: Any) -> sparse.csr_array:
    """Codes such as ``E12`` and ``E120`` are not alike for their spelling, and get empty rows."""
    words = [t if isinstance(t, str) and t.replace("'", "").isalpha() else "" for t in tokens]
    if not any(words):
        return sparse.csr_array((len(words) + 1, 1), dtype=np.float32)
    counter = CountVectorizer(analyzer="char_wb", ngram_range=_LETTER_RUNS, dtype=np.float32)
    return sparse.csr_array(normalize(counter.fit_transform(["", *words])))


def _context_vectors(
    strings: Strings, n_words: int, dim: int, rng: np.random.Generator
) -> np.ndarray:
    """The SVD of positive pointwise mutual information (Levy and Goldberg, 2014)."""
    words, n_contexts = strings.symbols, min(n_words, _CONTEXT_WORDS)
    owners = strings.owners()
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
    uses = np.bincount(words, minlength=n_words)
    return vectors * np.sqrt(uses / (uses + _USES_FOR_CONTEXT), dtype=np.float32)[:, None]
