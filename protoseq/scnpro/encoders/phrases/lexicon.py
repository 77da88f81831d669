"""The words that a stored model keeps a vector for."""

from typing import Any

import numpy as np

from protoseq.features.pretrained import stacked, word_source
from protoseq.features.word_vectors import WordSpace
from protoseq.scnpro.encoders.phrases.matcher import PhraseMatcher
from protoseq.sequences.tokens import UNKNOWN, Vocabulary
from protoseq.training.modules import State

_NEIGHBOURS = 5


def final_lexicon(
    state: State, space: WordSpace, vocabulary: Vocabulary, embeddings: Any
) -> tuple[State, tuple[Any, ...]]:
    """The state with only the vectors that can match, and the new words that it has vectors for.

    New words are pretrained ones that training never saw. They are numbered after the vocabulary.
    """
    words: list[Any] = []
    vectors = state["vectors"]
    if embeddings is not None:
        words, unseen = _unseen_words(state, space, vocabulary, embeddings)
        vectors = np.vstack([vectors, unseen])
    matcher = PhraseMatcher({name: value for name, value in state.items() if name != "head"})
    is_used = matcher.can_match(vectors, np.exp(state["head"]["log_radii"]))
    is_used[UNKNOWN] = is_used[state["phrases"]] = True
    rows, is_new = (np.cumsum(is_used) - 1) * is_used, is_used[len(vocabulary) :]
    word_rows = np.append(rows[: len(vocabulary)], rows[len(vocabulary) :][is_new]).astype(np.int32)
    kept = {"vectors": vectors[is_used], "word_rows": word_rows, "phrases": rows[state["phrases"]]}
    return state | kept, tuple(word for word, new in zip(words, is_new, strict=True) if new)


def _unseen_words(
    state: State, space: WordSpace, vocabulary: Vocabulary, embeddings: Any
) -> tuple[list[Any], np.ndarray]:
    """Each is moved as training moved the seen words nearest to it."""
    source, kinds = word_source(embeddings), tuple({type(token) for token in vocabulary.tokens})
    related = source.related([vocabulary.tokens[n - 1] for n in np.setdiff1d(state["phrases"], 0)])
    spellings = {
        vocabulary.key(word): word for word in reversed(related) if isinstance(word, kinds)
    }
    keys = [key for key in spellings if vocabulary.number(key) == UNKNOWN]
    if not (found := source.look_up([spellings[key] for key in keys], any_case=False)):
        return [], space.vectors[:0]
    placed, moves = space.place(stacked(found, keys)), state["vectors"] - space.vectors
    count = min(_NEIGHBOURS, len(moves))
    for part in np.array_split(placed, len(placed) // 1_024 + 1):
        cosines = part @ space.vectors.T
        nearest = np.argpartition(-cosines, count - 1, axis=1)[:, :count]
        shares = np.take_along_axis(cosines, nearest, axis=1).clip(min=0) ** 2
        shares /= np.maximum(shares.sum(axis=1, keepdims=True), 1)
        part += np.einsum("wn,wnd->wd", shares, moves[nearest])
    return [keys[n] for n in found], placed
