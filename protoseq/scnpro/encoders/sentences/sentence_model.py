"""A Hugging Face sentence model, which encodes each distinct text once in a process."""

import threading
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from tqdm import tqdm

from protoseq.features.pretrained import folder_stamps

_BYTES_TO_REMEMBER = 2**30
_TEXTS_PER_STEP = 256
# Unless it is asked for, a progress bar appears only on a wait of this many seconds.
_PATIENCE = 5
# Their vectors change with the weights, the tokenizer, the pooling, the prompt and the length.
_PROBES = (
    "The parcel came late, and I want my money back.",
    "Wie sp\u00e4t ist es? \u8c22\u8c22\uff01 12,50 \u20ac",
    "Once upon a time " * 20,
)
# Far above the rounding of different machines, and far below what any training changes.
_SAME_VECTOR = 2e-3


class SentenceModel:
    """Pooling, prompt and length are those of the model's own configuration."""

    def __init__(self, name: str, device: str) -> None:
        self.name, self._encoder = name, _load(name, device)
        self._known: dict[str, np.ndarray] = {}
        # A fast tokenizer may not be used by two threads at once.
        self._lock = threading.Lock()

    @cached_property
    def fingerprint(self) -> np.ndarray:
        return self.encode(_PROBES)

    def encode(self, texts: Sequence[str], verbose: bool = False) -> np.ndarray:
        """A unit vector for each text."""
        with self._lock:
            new = self._by_length(sorted(set(texts) - self._known.keys()))
            delay = 0 if verbose else _PATIENCE
            with tqdm(
                total=len(new), desc="encode", unit="clause", delay=delay, disable=not new
            ) as bar:
                for first in range(0, len(new), _TEXTS_PER_STEP):
                    step = new[first : first + _TEXTS_PER_STEP]
                    self._known.update(zip(step, self._vectors(step), strict=True))
                    bar.update(len(step))
            vectors = np.array([self._known[text] for text in texts], np.float32)
            if len(texts) and len(self._known) * vectors[0].nbytes > _BYTES_TO_REMEMBER:
                self._known.clear()
        return vectors if len(texts) else self.fingerprint[:0]

    def _by_length(self, texts: list[str]) -> list[str]:
        """In the model's own tokens, so that batches need next to no padding."""
        tokenizer = getattr(self._encoder, "tokenizer", None)
        if not texts or not callable(tokenizer):
            return texts
        lengths = map(len, tokenizer(_clean(texts), truncation=True)["input_ids"])
        return [text for _, text in sorted(zip(lengths, texts, strict=True))]

    def _vectors(self, texts: list[str]) -> np.ndarray:
        options = {"normalize_embeddings": True, "show_progress_bar": False}
        return np.asarray(self._encoder.encode(_clean(texts), **options), np.float32)


def sentence_model(name: str, device: str, fingerprint: np.ndarray | None = None) -> SentenceModel:
    """The model of that name or folder. With ``fingerprint``, it must be the one that gave that."""
    model = _cached(name, device, folder_stamps(name))
    if fingerprint is not None and not _is_same(model.fingerprint, fingerprint):
        raise ValueError(
            f"The sentence model {name!r} has changed since this estimator was fitted: it gives "
            "other vectors for the same texts. Restore the earlier version, or fit again."
        )
    return model


@lru_cache(maxsize=2)
def _cached(name: str, device: str, stamps: tuple[Any, ...]) -> SentenceModel:
    """``stamps`` change with the files of a folder, which is then read again."""
    return SentenceModel(name, device)


def _clean(texts: list[str]) -> list[str]:
    """Half of an emoji is a string to Python, but not to a tokenizer."""
    return [text.encode(errors="replace").decode() for text in texts]


def _is_same(first: np.ndarray, second: np.ndarray) -> bool:
    return (
        first.shape == second.shape and np.linalg.norm(first - second, axis=1).max() < _SAME_VECTOR
    )


def _load(name: str, device: str) -> Any:
    try:
        import torch
        from sentence_transformers import SentenceTransformer
        from transformers.utils import logging
    except ImportError as error:
        raise ImportError(
            f"encoder='sentences' needs sentence-transformers to read the model {name!r}, also to "
            "predict. Install the extra protoseq[pretrained]."
        ) from error
    had_bar = logging.is_progress_bar_enabled()
    logging.disable_progress_bar()
    try:
        # Loading draws starting values for layers that the checkpoint lacks.
        with torch.random.fork_rng(devices=[]):
            # In half precision a clause's vector would depend on the others in its batch.
            return SentenceTransformer(name, device=device).float()
    except (OSError, ValueError) as error:
        raise ValueError(
            f"The sentence model {name!r} is missing: it is neither a folder with a Hugging Face "
            "model nor the name of one that can be downloaded. With encoder='sentences' it is "
            f"needed to predict as well as to fit. The cause: {error}"
        ) from error
    finally:
        if had_bar:
            logging.enable_progress_bar()
