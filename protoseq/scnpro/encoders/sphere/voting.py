"""Start n-gram vectors at what a linear model says about each class."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from scipy import sparse

from protoseq.features.votes import class_votes
from protoseq.scnpro.encoders.sphere.ngrams import NgramTable, pretrained_vectors, thinned
from protoseq.sequences.labels import Targets
from protoseq.sequences.tokens import UNKNOWN, TokenCases
from protoseq.training.batches import by_length
from protoseq.training.modules import to_numpy

_VOTE_SCALE = 0.5
_DIMS_FOR_VOTES = 16


class Voter:
    """Adds votes to a table, and can replace them with the votes of more cases."""

    def __init__(
        self,
        table: NgramTable,
        cases: TokenCases,
        targets: Targets,
        rows: np.ndarray,
        pretrained: Mapping[Any, Any] | None,
        rng: np.random.Generator,
    ) -> None:
        self.table, self.targets = table, targets
        self.counts, self.rows = _count_matrix(table, cases, thinned(cases, rows))
        self.directions = _class_directions(len(targets.classes), table.vectors.shape[1], rng)
        self.votes = np.zeros((len(table.vectors), len(targets.classes)), dtype=np.float32)
        self.meanings = None
        if pretrained is not None:
            known, given = pretrained_vectors(pretrained, cases.vocabulary)
            self.meanings = np.zeros(table.vectors.shape, dtype=np.float32)
            self.meanings[known + 1] = given

    @torch.no_grad()
    def learn_from(self, rows: np.ndarray) -> None:
        is_used = np.isin(self.rows, rows)
        used, targets = self.rows[is_used], self.targets
        labelled = (targets.codes[used], targets.weights[used], len(targets.classes))
        votes = class_votes(self.counts[is_used], *labelled, self.meanings)
        votes[[0, UNKNOWN + 1]] = 0
        change = (_VOTE_SCALE * (votes - self.votes)) @ self.directions
        self.table.vectors += torch.from_numpy(change).to(self.table.vectors)
        self.votes = votes


def _class_directions(n_classes: int, dim: int, rng: np.random.Generator) -> np.ndarray:
    """Each class gets dimensions of its own, or a random direction if there are too few."""
    if dim < n_classes:
        return np.linalg.qr(rng.normal(size=(n_classes, dim)))[0].astype(np.float32)
    n_copies = max(1, min(dim // 2, _DIMS_FOR_VOTES) // n_classes)
    own = np.tile(np.eye(n_classes, dtype=np.float32), n_copies)
    return np.pad(own, ((0, 0), (0, dim - own.shape[1])))


def _count_matrix(
    table: NgramTable, cases: TokenCases, rows: np.ndarray
) -> tuple[sparse.csr_array, np.ndarray]:
    """How often each n-gram occurs in each case, and the order in which the cases come."""
    chunks, parts = list(by_length(rows, cases.lengths, len(rows))), []
    for chunk in chunks:
        numbers = torch.from_numpy(cases.padded(chunk)).to(table.keys.device)
        found = np.sort(to_numpy(table.rows(numbers).flatten(1).int()))
        bounds = np.append(0, np.count_nonzero(found, axis=1).cumsum()).astype(np.int32)
        uses = (np.ones(bounds[-1], dtype=np.float32), found[found > 0], bounds)
        parts.append(sparse.csr_array(uses, (len(chunk), len(table.vectors))))
        parts[-1].sum_duplicates()
    return sparse.vstack(parts, format="csr"), np.concatenate(chunks)
