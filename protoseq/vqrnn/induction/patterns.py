"""Find short patterns that go with a table's mistakes, and build machines that detect them."""

from collections.abc import Iterator
from itertools import chain, zip_longest

import numpy as np
from scipy import sparse

from protoseq.vqrnn.induction.sample import Sample

_MAX_LENGTH = 5
_BEAM = 30
_PATTERNS_PER_KIND = 3

Pattern = tuple[int, ...]


def telling_detectors(sample: Sample, table: np.ndarray) -> Iterator[np.ndarray]:
    """Tables whose last state is reached, and kept, once a run or a spread-out pattern is seen."""
    owners = np.searchsorted(sample.ends, np.arange(len(sample.strings.symbols)))
    scorer = _Scorer(sample, table)
    is_idle = (table == np.arange(len(table))[:, None]).all(axis=0)
    runs = [
        [_run_detector(run, is_skipped) for run in _best_runs(sample, owners, scorer, is_skipped)]
        for is_skipped in [np.zeros_like(is_idle), *[is_idle] * bool(is_idle.any())]
    ]
    spread = [_spread_detector(p, sample.n_symbols) for p in _best_spread(sample, owners, scorer)]
    return (d for d in chain.from_iterable(zip_longest(*runs, spread)) if d is not None)


class _Scorer:
    """A score test: how much a yes or no for each string adds to the state that it ends in."""

    def __init__(self, sample: Sample, table: np.ndarray) -> None:
        walk, ends = sample.walk(table), sample.ends
        states, weights = walk.after[ends], sample.labels.weights[ends]
        shares = walk.label_counts / np.maximum(walk.label_counts.sum(axis=1, keepdims=True), 1e-9)
        truth = sample.labels.values[ends, None] == np.arange(shares.shape[1])
        self.residuals = (truth - shares[states]) * weights[:, None]
        self.members = sparse.csr_array(
            (weights, (np.arange(len(ends)), states)), (len(ends), len(table))
        )
        self.totals, self.spreads = self.members.sum(axis=0), 1 - np.square(shares).sum(axis=1)

    def __call__(self, has_pattern: sparse.csr_array) -> np.ndarray:
        found = (has_pattern @ self.members).toarray()
        variances = found * (1 - found / np.maximum(self.totals, 1e-9)) @ self.spreads
        return np.square(has_pattern @ self.residuals).sum(axis=1) / (variances + 1)


def _best_runs(
    sample: Sample, owners: np.ndarray, scorer: _Scorer, is_skipped: np.ndarray
) -> list[Pattern]:
    is_read = ~is_skipped[sample.strings.symbols]
    symbols, owners = sample.strings.symbols[is_read], owners[is_read]
    starts, codes = np.arange(len(symbols)), np.zeros(len(symbols), dtype=np.int64)
    scores: dict[Pattern, float] = {}
    for extra in range(_MAX_LENGTH):
        fits = np.append(owners, np.full(_MAX_LENGTH, -1))[starts + extra] == owners[starts]
        starts = starts[fits]
        keys = codes[fits] * sample.n_symbols + symbols[starts + extra]
        _, firsts, codes = np.unique(keys, return_index=True, return_inverse=True)
        counts = sparse.csr_array(
            (np.ones(len(codes)), (codes, owners[starts])), (len(firsts), len(sample.ends))
        )
        found = scorer(counts.minimum(1))
        for best in np.argsort(-found, kind="stable")[:_PATTERNS_PER_KIND]:
            scores[tuple(symbols[starts[firsts[best]] :][: extra + 1])] = found[best]
    return _best(scores)


def _best_spread(sample: Sample, owners: np.ndarray, scorer: _Scorer) -> list[Pattern]:
    """A beam search. Each pattern keeps the step after its earliest end in every string."""
    patterns: list[Pattern] = [()]
    cursors = np.searchsorted(owners, np.arange(len(sample.ends)))[None]
    places = [np.append(own, len(owners)) for own in sample.places_of_symbols]
    scores: dict[Pattern, float] = {}
    for _ in range(_MAX_LENGTH):
        found = np.concatenate([own[np.searchsorted(own[:-1], cursors)] for own in places])
        longer = [(*pattern, symbol) for symbol in range(len(places)) for pattern in patterns]
        own_scores = scorer(sparse.csr_array(found <= sample.ends).astype(np.float64))
        best = np.argsort(-own_scores, kind="stable")[:_BEAM]
        patterns, cursors = [longer[number] for number in best], found[best] + 1
        scores |= zip(patterns, own_scores[best], strict=True)
    return _best(scores)


def _best(scores: dict[Pattern, float]) -> list[Pattern]:
    return sorted(scores, key=lambda pattern: -scores[pattern])[:_PATTERNS_PER_KIND]


def _run_detector(run: Pattern, is_skipped: np.ndarray) -> np.ndarray:
    """Knuth, Morris and Pratt's automaton, blind to the skipped symbols."""
    table, fallback = np.zeros((len(run) + 1, len(is_skipped)), dtype=np.int32), 0
    for matched, symbol in enumerate(run):
        table[matched] = table[fallback]
        fallback = table[fallback, symbol]
        table[matched, symbol] = matched + 1
    table[-1] = len(run)
    return np.where(is_skipped, np.arange(len(table))[:, None], table)


def _spread_detector(pattern: Pattern, n_symbols: int) -> np.ndarray:
    table = np.repeat(np.arange(len(pattern) + 1)[:, None], n_symbols, axis=1)
    table[np.arange(len(pattern)), pattern] += 1
    return table
