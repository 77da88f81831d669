"""Shrink a vocabulary to its common words, and pools of rare words with similar logits.

A rare word's logits owe much to the few training cases that hold it. So in a training case it
goes to the pool that the *other* cases give it, and the table is learned on input like new text.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from protoseq.automata.walking import Strings
from protoseq.features.linear import symbol_logits
from protoseq.vqrnn.induction.sample import Sample
from protoseq.vqrnn.induction.word_tables import GroupTable, Tally
from protoseq.vqrnn.task import Task

_FOLDS = 5
_COMMON_WORDS, _MIN_USES = 400, 2
# A vocabulary is closed if this many words make up this share of the text.
_CLOSED_WORDS, _CLOSED_SHARE = 2_000, 0.98
_STEPS_PER_SAMPLE = 2_000_000
# The worth of a tally's point, as a share of a strong word's margin over the most points.
_UNITS = np.geomspace(0.1, 2, 20)


@dataclass(frozen=True)
class Pools:
    """The first pools are a tally's groups, and each later one is a common word."""

    of_words: np.ndarray
    tally: GroupTable  # over the pools
    strings: Strings  # of pools, for every case
    sample: Sample  # of those strings
    cover_the_text: bool


def pool_words(task: Task, tally: Tally, rng: np.random.Generator) -> Pools:
    words = task.versions[0]
    # The last fold stands for the cases outside training, and leaves nothing out.
    folds = np.full(len(words.lengths), _FOLDS)
    folds[task.rows] = rng.permutation(len(task.rows)) % _FOLDS
    counts = count_symbols(words, task.n_inputs)
    logits = np.zeros((_FOLDS + 1, task.n_inputs, tally.n_classes), dtype=np.float32)
    for fold, own in enumerate(logits):
        if len(rows := task.rows[folds[task.rows] != fold]):
            labels = task.targets.codes[rows], task.targets.weights[rows]
            own[:] = symbol_logits(counts[rows], *labels, tally.n_classes, task.word_vectors)

    # One symbol for each word in each fold.
    symbols = np.repeat(folds, words.lengths) * task.n_inputs + words.symbols
    in_folds = replace(
        task, versions=[words._replace(symbols=symbols)], n_inputs=logits[..., 0].size
    )
    sample = in_folds.sample(rng, _STEPS_PER_SAMPLE)
    groups = _best_groups(tally, logits.reshape(in_folds.n_inputs, -1), sample).reshape(
        len(logits), -1
    )

    uses = np.bincount(task.strings.symbols, minlength=task.n_inputs)
    common = np.argsort(-uses, kind="stable")[: min(_CLOSED_WORDS, (uses >= _MIN_USES).sum())]
    is_closed = bool(uses[common].sum() >= _CLOSED_SHARE * uses.sum())
    common = common if is_closed else common[:_COMMON_WORDS]
    tally_groups = np.append(np.arange(tally.n_groups), groups[-1, common])
    unseen_cost = sample.renamed(groups.ravel(), tally.n_groups).outcome_cost(tally.table())
    groups[:, common] = tally.n_groups + np.arange(len(common))
    strings = words._replace(symbols=groups.ravel()[symbols])
    sample = sample.renamed(groups.ravel(), len(tally_groups))
    # The common words' groups were fitted to the very cases, which flatters the tally by this much.
    optimism = unseen_cost - sample.outcome_cost(tally.table()[:, tally_groups])
    counter = GroupTable(tally.table(), tally_groups, max(0, round(optimism)))
    return Pools(groups[-1], counter, strings, sample, is_closed)


def count_symbols(strings: Strings, n_symbols: int) -> sparse.csr_array:
    """``(strings, symbols)`` counts, for strings that stand end to end."""
    bounds = np.append(strings.offsets, len(strings.symbols))
    uses = np.ones(bounds[-1], dtype=np.float32), strings.symbols, bounds
    return sparse.csr_array(uses, (len(strings.lengths), n_symbols), copy=True)


def _best_groups(tally: Tally, logits: np.ndarray, sample: Sample) -> np.ndarray:
    """Round the logits to points, in the unit under which the tally predicts best."""
    margins = np.ptp(logits, axis=1)[sample.strings.symbols]
    strong = max(float(np.quantile(np.append(margins, 0), 0.99)), 1e-6)
    table = tally.table()
    trials = (tally.groups(logits, unit) for unit in _UNITS * strong / tally.max_points)
    return min(
        trials, key=lambda groups: sample.renamed(groups, tally.n_groups).outcome_cost(table)
    )
