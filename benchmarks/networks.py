"""Black-box peers in plain torch: the paper's CNN without prototypes, and an unquantised GRU."""

from collections import Counter

import numpy as np
import torch
from sklearn.base import BaseEstimator, ClassifierMixin
from torch import nn

_BATCH_SIZE = 64


class Cnn(nn.Module):
    def __init__(self, n_inputs, n_classes, filter_sizes):
        super().__init__()
        self.filters = nn.ModuleList(nn.Conv1d(n_inputs, 50, size) for size in filter_sizes)
        self.head = nn.Sequential(nn.Dropout(0.2), nn.Linear(50 * len(filter_sizes), n_classes))

    def forward(self, x, lengths):
        x = nn.functional.pad(x.transpose(1, 2), (0, self.filters[-1].kernel_size[0] // 2))
        x = nn.functional.pad(x, (0, max(0, self.filters[-1].kernel_size[0] - x.shape[2])))
        return self.head(torch.cat([f(x).max(dim=2).values.relu() for f in self.filters], dim=1))


class Gru(nn.Module):
    def __init__(self, n_inputs, n_classes, filter_sizes):
        super().__init__()
        self.cell, self.head = nn.GRU(n_inputs, 32, batch_first=True), nn.Linear(32, n_classes)

    def forward(self, x, lengths):
        states = nn.functional.pad(self.cell(x)[0], (0, 0, 1, 0))
        return self.head(states[torch.arange(len(x)), lengths])


class NetworkPeer(ClassifierMixin, BaseEstimator):
    """Trains ``module`` on strings, or on series of one length cut into ``n_patches``."""

    def __init__(self, module, filter_sizes=(), n_patches=None, n_steps=1_500, seed=0):
        self.module = module
        self.filter_sizes = filter_sizes
        self.n_patches = n_patches
        self.n_steps = n_steps
        self.seed = seed

    def fit(self, X, y):
        torch.manual_seed(self.seed)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if isinstance(X[0], str):
            self.has_words_ = any(" " in text for text in X[:100])
            counts = Counter(token for text in X for token in self._tokens(text))
            self.numbers_ = {token: n for n, (token, _) in enumerate(counts.most_common(20_000), 1)}
            n_inputs = min(32, len(counts) + 1)
            embedding = nn.Embedding(len(self.numbers_) + 1, n_inputs, padding_idx=0)
            embedding.weight.data *= 0.1 if len(counts) > 100 else 1
            reading = nn.Sequential(embedding, nn.Dropout(0.3 * (len(counts) > 100)))
        else:
            self.scaling_ = X.mean(), X.std()
            reading, n_inputs = nn.Identity(), self.encode(X[:1])[0].shape[2]
        self.network_ = nn.ModuleList(
            [reading, self.module(n_inputs, len(self.classes_), self.filter_sizes)]
        )
        optimizer = torch.optim.Adam(self.network_.parameters(), fused=True)
        schedule = torch.optim.lr_scheduler.OneCycleLR(
            optimizer, 1e-2, total_steps=self.n_steps, pct_start=0.1
        )
        inputs, lengths = self.encode(X)
        for _ in range(self.n_steps):
            rows = torch.randint(len(codes), (min(_BATCH_SIZE, len(codes)),))
            logits = self.logits(inputs[rows], lengths[rows])
            optimizer.zero_grad()
            nn.functional.cross_entropy(logits, torch.from_numpy(codes)[rows]).backward()
            optimizer.step()
            schedule.step()
        self.network_.eval()
        return self

    def encode(self, X):
        if isinstance(X[0], str):
            rows = [[self.numbers_.get(token, 0) for token in self._tokens(text)] for text in X]
            padded = nn.utils.rnn.pad_sequence([torch.tensor([*row, 0]) for row in rows], True)
            return padded, torch.tensor([len(row) for row in rows])
        x = (torch.tensor(X, dtype=torch.float32) - self.scaling_[0]) / self.scaling_[1]
        x = x.reshape(len(X), -1, X.shape[-1]).transpose(1, 2)
        if self.n_patches:
            x = nn.functional.pad(x, (0, 0, 0, -x.shape[1] % self.n_patches))
            x = x.reshape(len(X), self.n_patches, -1)
        return x, torch.full((len(X),), x.shape[1])

    def logits(self, inputs, lengths):
        reading, body = self.network_
        return body(reading(inputs[:, : lengths.max().clamp(min=1)]), lengths)

    @torch.no_grad()
    def proba_of_encoded(self, inputs, lengths):
        batches = zip(inputs.split(256), lengths.split(256), strict=True)
        return torch.cat([self.logits(*batch) for batch in batches]).softmax(dim=1).numpy()

    def predict_proba(self, X):
        return self.proba_of_encoded(*self.encode(X))

    def predict(self, X):
        return self.classes_[self.predict_proba(X).argmax(axis=1)]

    def _tokens(self, text):
        if not self.has_words_:
            return text
        return [word.strip('.,!"()') or word for word in text.lower().split()]
