"""Word vectors from a Hugging Face model."""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import torch

from protoseq.features.neighbours import nearest_rows, spellings
from protoseq.sequences.tokens.text import split

_RELATED_PER_WORD = 300
_WORDS_PER_BATCH = 512
_MAX_PIECES = 32
_WORD_START = "\u2581"  # as SentencePiece writes it


class TransformerWords:
    """Each word on its own through the model, as the mean of its last states."""

    def __init__(self, tokenizer: Any, model: Any) -> None:
        self.tokenizer, self.model = tokenizer, model
        self._vectors: dict[str, np.ndarray | None] = {}

    def look_up(self, words: Sequence[Any], any_case: bool) -> dict[int, np.ndarray]:
        found: dict[int, np.ndarray] = {}
        wanted = {n: spellings(w, any_case) for n, w in enumerate(words) if isinstance(w, str)}
        while wanted:
            new = {own[0] for own in wanted.values()} - self._vectors.keys()
            self._vectors |= self._embed(sorted(new))
            found |= {n: v for n, own in wanted.items() if (v := self._vectors[own[0]]) is not None}
            wanted = {n: own[1:] for n, own in wanted.items() if n not in found and own[1:]}
        return dict(sorted(found.items()))

    def related(self, words: Sequence[Any]) -> list[Any]:
        """Whole words of the model's vocabulary whose input vectors are near those of ``words``."""
        if not len(words) or not self._whole_words:
            return []
        table = self.model.get_input_embeddings().weight.detach()
        table = torch.nn.functional.normalize(table - table.mean(dim=0)).numpy()
        numbers, whole = np.array(list(self._whole_words)), list(self._whole_words.values())
        pieces = self._pieces(list(map(str, words)))
        queries = np.stack([table[own].sum(axis=0) for own in pieces])
        rows = nearest_rows(queries, lambda at: table[numbers[at]], len(whole), _RELATED_PER_WORD)
        return [whole[row] for row in rows]

    @cached_property
    def _whole_words(self) -> dict[int, str]:
        """By their numbers. An ending such as "ing" is cut otherwise when it stands alone."""
        count = min(len(self.tokenizer), len(self.model.get_input_embeddings().weight))
        texts = map(str.strip, self.tokenizer.batch_decode([[n] for n in range(count)]))
        words = {
            n: text
            for n, text in enumerate(texts)
            if len(text) > 1 and text[0].isalpha() and split(text, "word") == [text]
        }
        pieces = self._pieces(list(words.values()))
        return {n: word for (n, word), own in zip(words.items(), pieces, strict=True) if own == [n]}

    @cached_property
    def _reads_letters(self) -> bool:
        """Whether the model knows only single letters, as one of proteins does."""
        pieces = (piece.removeprefix(_WORD_START) for piece in self.tokenizer.get_vocab())
        return not any(len(piece) > 1 and piece.isalpha() for piece in pieces)

    def _pieces(self, words: list[str], with_signs: bool = False) -> list[list[int]]:
        """``with_signs`` adds those that the model expects around a text, such as [CLS]."""
        if not words:
            return []
        return self.tokenizer(
            words,
            add_special_tokens=with_signs,
            truncation=True,
            max_length=_MAX_PIECES,
            return_attention_mask=False,
            return_token_type_ids=False,
        ).input_ids

    @torch.no_grad()
    def _embed(self, words: list[str]) -> dict[str, np.ndarray | None]:
        """The vector of each word, or None for one that the model cannot spell."""
        vectors: dict[str, np.ndarray | None] = dict.fromkeys(words)
        unknown = self.tokenizer.unk_token_id
        spelled = zip(words, self._pieces(words), strict=True)
        known = {word: pieces for word, pieces in spelled if pieces and unknown not in pieces}
        if self._reads_letters:
            # One residue is no protein, and its last state says little. For ESM-2, the input
            # vectors agree with BLOSUM62 at a rank correlation of 0.8, and the states at 0.25.
            table = self.model.get_input_embeddings().weight.detach().numpy()
            return vectors | {word: table[pieces].mean(axis=0) for word, pieces in known.items()}
        words = list(known)
        inputs = self._pieces(words, with_signs=True)
        for length in set(map(len, inputs)):
            group = [n for n, own in enumerate(inputs) if len(own) == length]
            for first in range(0, len(group), _WORDS_PER_BATCH):
                batch = group[first : first + _WORDS_PER_BATCH]
                states = self._mean_states([inputs[n] for n in batch])
                vectors.update(zip((words[n] for n in batch), states, strict=True))
        return vectors

    def _mean_states(self, inputs: list[list[int]]) -> np.ndarray:
        # GPT-2 adds no signs, and its first state is an outlier. A start sign takes that place.
        lacks_start = self.tokenizer.bos_token and not self.tokenizer.num_special_tokens_to_add()
        start = [self.tokenizer.bos_token_id] if lacks_start else []
        states = self.model(torch.tensor([start + own for own in inputs])).last_hidden_state
        # Rounding depends on the batch. Half precision hides nearly all of that.
        return states[:, len(start) :].mean(dim=1).half().float().numpy()


@lru_cache(maxsize=1)
def load_transformer_words(name: str, stamps: tuple[Any, ...]) -> TransformerWords:
    """The last model is kept, so that the fits of a search embed each word once.

    ``stamps`` change with the files of a folder, which is then read again.
    """
    try:
        import transformers as hf
    except ImportError as error:
        raise ImportError(
            f"embeddings={name!r} needs transformers. Install the extra protoseq[pretrained], "
            "or pass a mapping from token to vector."
        ) from error
    try:
        # Without the space, GPT-2 and RoBERTa would read each word as the end of another.
        tokenizer = hf.AutoTokenizer.from_pretrained(name, add_prefix_space=True)
        # This loads a T5 without its decoder, which many checkpoints lack.
        has_encoder = (
            type(hf.AutoConfig.from_pretrained(name)) in hf.MODEL_FOR_TEXT_ENCODING_MAPPING
        )
        # Loading draws starting values for layers that the checkpoint lacks.
        with torch.random.fork_rng(devices=[]):
            loader = hf.AutoModelForTextEncoding if has_encoder else hf.AutoModel
            model = loader.from_pretrained(name).float()
    except (OSError, ValueError) as error:
        raise ValueError(
            f"embeddings={name!r} is neither a folder with a Hugging Face model nor the name of "
            f"one that can be downloaded: {error}"
        ) from error
    return TransformerWords(
        tokenizer, model.get_encoder() if model.config.is_encoder_decoder else model
    )
