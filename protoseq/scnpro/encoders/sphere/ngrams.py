"""Learned vectors for tokens, and for the n-grams that recur in the training data."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch.nn import functional

from protoseq.features.pretrained import pretrained_vectors
from protoseq.limits import MAX_NETWORK_WEIGHTS, check_limit
from protoseq.sequences.tokens.cases import UNKNOWN, Vocabulary
from protoseq.state import State
from protoseq.training.modules import PlainModule

_SPREAD = 0.1


class Ngrams(NamedTuple):
    used: torch.Tensor  # the table's rows that occur in a batch, starting with row 0
    places: torch.Tensor  # (cases, steps, order), as positions in ``used``


class NgramTable(PlainModule):
    """Row 0 is zero, and stands for padding and for n-grams that have no row.

    Token number ``t`` has row ``t + 1``. A longer n-gram's key is the row of its first tokens
    times ``n_token_rows``, plus the row of its last token. Keys rise with the row they name.
    """

    trained = ("vectors",)
    order: int
    n_token_rows: int
    keys: torch.Tensor
    vectors: torch.Tensor

    def rows(self, numbers: torch.Tensor) -> torch.Tensor:
        """``(cases, steps, order)``: the rows of the n-grams that end at each step."""
        # An edit may have added tokens to the vocabulary, which are unknown here.
        found = [torch.where(numbers < self.n_token_rows - 1, numbers, UNKNOWN) + 1]
        for _ in range(1, self.order):
            keys = _extend(found[-1], found[0], self.n_token_rows)
            places = torch.searchsorted(self.keys, keys).clamp_(max=len(self.keys) - 1)
            found.append((places + self.n_token_rows) * (self.keys[places] == keys))
        return torch.stack(found, dim=2)

    def look_up(self, numbers: torch.Tensor) -> Ngrams:
        rows = self.rows(numbers)
        is_used = torch.zeros(len(self.vectors), dtype=torch.bool, device=rows.device)
        is_used[0] = is_used[rows.flatten()] = True
        places = is_used.cumsum(0, dtype=torch.int32).sub_(1)
        return Ngrams(is_used.nonzero()[:, 0], places.take(rows))

    def forward(self, ngrams: Ngrams) -> torch.Tensor:
        """The vectors of the rows that a batch uses. Only those rows get a gradient."""
        return functional.embedding(ngrams.used, self.vectors, padding_idx=0, sparse=True)


def starting_table(
    vocabulary: Vocabulary, dim: int, embeddings: Any, rng: np.random.Generator
) -> State:
    """A table of single tokens. Only models of stored format 1 have longer n-grams."""
    n_rows, remedy = len(vocabulary) + 1, "Lower max_vocabulary or embedding_dim."
    check_limit("The size of the embedding table", n_rows * dim, MAX_NETWORK_WEIGHTS, remedy)
    vectors = rng.standard_normal((n_rows, dim), dtype=np.float32)
    if embeddings is not None:
        known, given = pretrained_vectors(embeddings, vocabulary)
        vectors[known + 1] = given / (np.sqrt(np.square(given).mean()) or 1)
    vectors *= _SPREAD
    vectors[[0, UNKNOWN + 1]] = 0
    return {"order": 1, "n_token_rows": n_rows, "keys": np.zeros(0, np.int64), "vectors": vectors}


def _extend(shorter: torch.Tensor, tokens: torch.Tensor, n_token_rows: int) -> torch.Tensor:
    """Keys of the n-grams one token longer, or 0 where there is none."""
    before = functional.pad(shorter[:, :-1], (1, 0))
    return (before * n_token_rows + tokens) * ((before > 0) & (tokens > 0))
