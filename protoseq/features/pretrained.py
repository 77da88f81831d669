"""Pretrained word vectors, from a mapping or from a Hugging Face encoder. Only a fit reads them."""

import os
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import islice
from typing import Any, Protocol

import numpy as np
import torch

from protoseq.sequences.tokens.cases import Vocabulary

_MAX_OTHER_WORDS = 50_000
_RELATED_PER_WORD = 300
_WORDS_PER_BATCH = 512


class WordSource(Protocol):
    def look_up(self, words: Sequence[Any], any_case: bool) -> dict[int, np.ndarray]:
        """The vectors that exist, by position in ``words``."""

    def related(self, words: Sequence[Any]) -> list[Any]:
        """Words with a vector, among them any that is like one of ``words``."""


def word_source(embeddings: Any) -> WordSource:
    if isinstance(embeddings, str | os.PathLike):
        return _load_encoder(os.fspath(embeddings))
    return _Table(embeddings)


def pretrained_vectors(embeddings: Any, vocabulary: Vocabulary) -> tuple[np.ndarray, np.ndarray]:
    """The token numbers that have a pretrained vector, and those vectors."""
    found = word_source(embeddings).look_up(vocabulary.tokens, vocabulary.lowercase)
    if not found:
        raise ValueError("embeddings holds no token of the training data. Check its keys.")
    return np.array(list(found)) + 1, stacked(found, vocabulary.tokens)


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
            spellings = [word]
            if any_case and isinstance(word, str):
                spellings += [word.lower(), word.upper(), word.capitalize()]
            if known := [spelling for spelling in spellings if spelling in self.vectors]:
                found[number] = np.asarray(self.vectors[known[0]], dtype=np.float32)
        return found

    def related(self, words: Sequence[Any]) -> list[Any]:
        # gensim's KeyedVectors is no Mapping, and lists its words by frequency.
        is_mapping = isinstance(self.vectors, Mapping)
        keys = self.vectors if is_mapping else getattr(self.vectors, "index_to_key", ())
        return [key for key in islice(keys, _MAX_OTHER_WORDS) if isinstance(key, str | int)]


class _Encoder:
    """Each word on its own through the model, as the mean of its last states."""

    def __init__(self, tokenizer: Any, model: Any) -> None:
        self.tokenizer, self.model = tokenizer, model
        self._known: dict[str, np.ndarray] = {}

    @torch.no_grad()
    def look_up(self, words: Sequence[Any], any_case: bool) -> dict[int, np.ndarray]:
        texts = {n: word for n, word in enumerate(words) if isinstance(word, str)}
        new = sorted(set(texts.values()) - self._known.keys())
        pieces = self.tokenizer(new, truncation=True, max_length=32)["input_ids"] if new else []
        for length in set(map(len, pieces)) - {0}:
            group = [n for n, own in enumerate(pieces) if len(own) == length]
            for first in range(0, len(group), _WORDS_PER_BATCH):
                batch = group[first : first + _WORDS_PER_BATCH]
                states = self.model(torch.tensor([pieces[n] for n in batch])).last_hidden_state
                # Rounding depends on the batch. Half precision hides nearly all of that.
                vectors = states.mean(dim=1).half().float().numpy()
                self._known.update(zip((new[n] for n in batch), vectors, strict=True))
        unknown = self.tokenizer.unk_token_id
        self._known.update(
            (w, np.zeros(0)) for w, p in zip(new, pieces, strict=True) if unknown in p or not p
        )
        return {n: self._known[text] for n, text in texts.items() if self._known[text].size}

    @torch.no_grad()
    def related(self, words: Sequence[Any]) -> list[Any]:
        """Whole words of the model's vocabulary whose input vectors are near those of ``words``."""
        table = self.model.get_input_embeddings().weight.float()
        table = torch.nn.functional.normalize(table - table.mean(dim=0))
        count = min(len(self.tokenizer), len(table), _MAX_OTHER_WORDS)
        spelled = [
            text.strip() for text in self.tokenizer.batch_decode([[n] for n in range(count)])
        ]
        whole = torch.tensor(
            [n for n, text in enumerate(spelled) if text.isalpha() and len(text) > 1],
            dtype=torch.int64,
        )
        pieces = self.tokenizer(list(map(str, words)), add_special_tokens=False)["input_ids"]
        queries = torch.stack([table[own].sum(dim=0) for own in pieces])
        nearest = (queries @ table[whole].T).topk(min(_RELATED_PER_WORD, len(whole))).indices
        return [spelled[n] for n in whole[nearest.unique()].tolist()]


@lru_cache(maxsize=1)
def _load_encoder(name: str) -> _Encoder:
    """Cached, so that the fits of a search embed each word once."""
    try:
        from transformers import AutoModel, AutoTokenizer
    except ImportError as error:
        raise ImportError(
            f"embeddings={name!r} needs transformers. Install the extra protoseq[pretrained], "
            "or pass a mapping from token to vector."
        ) from error
    try:
        # Loading draws starting values for layers that the checkpoint lacks.
        with torch.random.fork_rng(devices=[]):
            tokenizer, model = AutoTokenizer.from_pretrained(name), AutoModel.from_pretrained(name)
    except (OSError, ValueError) as error:
        raise ValueError(
            f"embeddings={name!r} is neither a folder with a Hugging Face model nor the name of "
            f"one that can be downloaded: {error}"
        ) from error
    return _Encoder(tokenizer, model.get_encoder() if model.config.is_encoder_decoder else model)
