"""Learned vectors for tokens, and for the n-grams that recur in the training data."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.nn import functional

from protoseq.features.votes import MAX_VOTES
from protoseq.limits import MAX_NETWORK_WEIGHTS, check_limit
from protoseq.sequences.tokens import UNKNOWN, TokenCases, Vocabulary
from protoseq.training.batches import by_length
from protoseq.training.modules import PlainModule, State

_MAX_NGRAMS = 100_000
_MIN_COUNT = 2
_TOKENS_TO_COUNT = 5_000_000
# The spread of the starting vectors: alone, and beside the votes of a linear model.
_SPREAD, _SPREAD_BESIDE_VOTES = 0.1, 0.01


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
        found = [numbers + 1]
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


def starting_state(
    cases: TokenCases,
    rows: np.ndarray,
    max_order: int,
    dim: int,
    n_classes: int,
    pretrained: Mapping[Any, Any] | None,
    rng: np.random.Generator,
) -> State:
    n_token_rows = len(cases.vocabulary) + 1
    state: State = {"order": 1, "n_token_rows": n_token_rows, "keys": np.zeros(0, np.int64)}
    rows = thinned(cases, rows)
    # With many classes, fewer n-grams leave room for a vote on each.
    room = (MAX_VOTES // n_classes - n_token_rows) // max(max_order - 1, 1)
    limit = int(np.clip(room, _MAX_NGRAMS // 100, _MAX_NGRAMS))
    while state["order"] < max_order:
        keys = _recurring_keys(NgramTable(state), cases, rows, limit)
        if not len(keys):
            break
        state |= {"order": state["order"] + 1, "keys": np.concatenate([state["keys"], keys])}

    n_rows = n_token_rows + len(state["keys"])
    remedy = "Lower max_vocabulary or embedding_dim."
    check_limit("The size of the embedding table", n_rows * dim, MAX_NETWORK_WEIGHTS, remedy)
    vectors = rng.standard_normal((n_rows, dim), dtype=np.float32)
    if pretrained is not None:
        known, given = pretrained_vectors(pretrained, cases.vocabulary)
        vectors[known + 1] = given
    vectors *= _SPREAD if max_order == 1 else _SPREAD_BESIDE_VOTES
    vectors[[0, UNKNOWN + 1]] = 0
    return state | {"vectors": vectors}


def thinned(cases: TokenCases, rows: np.ndarray) -> np.ndarray:
    """Evenly spread rows with enough tokens to count n-grams on."""
    return rows[:: max(1, int(cases.lengths[rows].sum()) // _TOKENS_TO_COUNT)]


def pretrained_vectors(
    pretrained: Mapping[Any, Any], vocabulary: Vocabulary
) -> tuple[np.ndarray, np.ndarray]:
    """The token numbers that have a pretrained vector, and those vectors at unit scale."""
    found = {}
    for number, token in enumerate(vocabulary.tokens, start=1):
        spellings = [token]
        if vocabulary.lowercase and isinstance(token, str):
            spellings += [token.lower(), token.upper(), token.capitalize()]
        known = [spelling for spelling in spellings if spelling in pretrained]
        if known:
            found[number] = np.asarray(pretrained[known[0]], dtype=np.float64)
    if not found:
        raise ValueError("embeddings holds no token of the training data. Check its keys.")
    first = next(iter(found.values()))
    for number, vector in found.items():
        if vector.shape != (first.size,) or not vector.size or not np.isfinite(vector).all():
            raise ValueError(
                f"embeddings[{vocabulary.tokens[number - 1]!r}] must be a finite vector of the "
                "same length as the others."
            )
    vectors = np.array(list(found.values()))
    return np.array(list(found)), vectors / (np.sqrt(np.square(vectors).mean()) or 1)


def _extend(shorter: torch.Tensor, tokens: torch.Tensor, n_token_rows: int) -> torch.Tensor:
    """Keys of the n-grams one token longer, or 0 where there is none."""
    before = functional.pad(shorter[:, :-1], (1, 0))
    return (before * n_token_rows + tokens) * ((before > 0) & (tokens > 0))


def _recurring_keys(
    table: NgramTable, cases: TokenCases, rows: np.ndarray, limit: int
) -> np.ndarray:
    seen = []
    for chunk in by_length(rows, cases.lengths, len(rows)):
        found = table.rows(torch.from_numpy(cases.padded(chunk)))
        keys = _extend(found[:, :, -1], found[:, :, 0], table.n_token_rows)
        seen.append(keys[keys > 0].numpy())
    distinct, counts = np.unique(np.concatenate(seen), return_counts=True)
    commonest = np.argsort(-counts, kind="stable")[:limit]
    return np.sort(distinct[commonest[counts[commonest] >= _MIN_COUNT]])
