"""Pretrained word vectors, from a mapping or from a Hugging Face encoder. Only a fit reads them."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from sklearn.preprocessing import normalize

from protoseq.features.neighbours import nearest_rows, spellings
from protoseq.sequences.tokens.cases import Vocabulary
from protoseq.sequences.tokens.spelling import are_letters

# Tables list their commonest words first. Of the others, each word brings only its nearest.
_COMMON_WORDS, _RARE_PER_WORD = 50_000, 20


class WordSource(Protocol):
    def look_up(self, words: Sequence[Any], any_case: bool) -> dict[int, np.ndarray]:
        """The vectors that exist, by position in ``words``."""

    def related(self, words: Sequence[Any]) -> list[Any]:
        """Words with a vector, among them any that is like one of ``words``."""


def word_source(embeddings: Any) -> WordSource:
    if not isinstance(embeddings, str | os.PathLike):
        return _Table(embeddings)
    from protoseq.features.transformer_words import load_transformer_words

    name = os.fspath(embeddings)
    return load_transformer_words(name, folder_stamps(name))


def folder_stamps(name: str) -> tuple[Any, ...]:
    """A key for a cache of models, which changes with the files if ``name`` is a folder."""
    paths = sorted(Path(name).rglob("*")) if os.path.isdir(name) else ()
    found = ((path.resolve(), path.stat()) for path in paths if path.is_file())
    return tuple((path, own.st_size, own.st_mtime_ns, own.st_ctime_ns) for path, own in found)


def pretrained_vectors(embeddings: Any, vocabulary: Vocabulary) -> tuple[np.ndarray, np.ndarray]:
    """The token numbers that have a pretrained vector, and those vectors."""
    source, tokens = word_source(embeddings), vocabulary.tokens
    # Models of proteins know only capitals. Where both cases occur, each may mean its own thing.
    is_lower = are_letters(tokens) and "".join(map(str, tokens)).islower()
    found = source.look_up(tokens, vocabulary.lowercase or is_lower)
    if not found:
        raise ValueError("embeddings holds no token of the training data. Check its keys.")
    vectors = stacked(found, tokens)
    if are_letters(tokens) and len(found) > 1 and not isinstance(source, _Table):
        # A model's letters have much in common. Only their differences say which are alike.
        vectors -= vectors.mean(axis=0)
    return np.array(list(found)) + 1, vectors


def stacked(found: dict[int, np.ndarray], words: Sequence[Any]) -> np.ndarray:
    first = next(iter(found.values()))
    for number, vector in found.items():
        if vector.shape != (first.size,) or not vector.size or not np.isfinite(vector).all():
            raise ValueError(
                f"embeddings[{words[number]!r}] must be a finite vector of the same length as "
                "the others."
            )
    return np.array(list(found.values()), dtype=np.float32)


class _Table:
    def __init__(self, vectors: Any) -> None:
        self.vectors = vectors

    def look_up(self, words: Sequence[Any], any_case: bool) -> dict[int, np.ndarray]:
        found = {}
        for number, word in enumerate(words):
            if known := [key for key in spellings(word, any_case) if key in self.vectors]:
                found[number] = np.asarray(self.vectors[known[0]], dtype=np.float32)
        return found

    def related(self, words: Sequence[Any]) -> list[Any]:
        # gensim's KeyedVectors is no Mapping.
        is_mapping = isinstance(self.vectors, Mapping)
        keys = self.vectors if is_mapping else getattr(self.vectors, "index_to_key", ())
        keys = [key for key in keys if isinstance(key, str | int)]
        common, rare = keys[:_COMMON_WORDS], keys[_COMMON_WORDS:]
        if not rare or not (found := self.look_up(words, any_case=True)):
            return common

        def units(at: slice) -> np.ndarray:
            return normalize(stacked(self.look_up(rare[at], any_case=False), rare[at]))

        rows = nearest_rows(stacked(found, words), units, len(rare), _RARE_PER_WORD)
        return common + [rare[row] for row in rows]
