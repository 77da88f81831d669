"""Decide from the training data whether letter case may be folded."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
from scipy.stats import chi2_contingency

from protoseq.sequences.sampling import sample_rows
from protoseq.sequences.tokens.nucleotides import is_soft_masked
from protoseq.sequences.tokens.spelling import fold, plain, visible
from protoseq.sequences.tokens.text import split

_CASES_TO_READ = 2_000
_SIGNIFICANCE = 1e-3
# Shouting hints at sentiment in any large corpus. Case is kept only if it says much more.
_MIN_NATS_PER_TOKEN = 0.005
_MIN_NATS_PER_USE = 0.1


def may_fold_case(texts: Sequence[str], splitter: str, labels: np.ndarray | None) -> bool:
    """Fold words, one-case residues and soft-masked DNA, unless spelling tells classes apart."""
    if splitter == "char":
        return False
    if splitter == "residue":
        is_mixed = any(text not in (text.upper(), text.lower()) for text in texts)
        if is_mixed and not is_soft_masked(texts):
            return False
    return labels is None or not _spelling_tells_classes_apart(texts, splitter, labels)


def _spelling_tells_classes_apart(texts: Sequence[str], splitter: str, labels: np.ndarray) -> bool:
    uses: dict[str, Counter[tuple[str, int]]] = defaultdict(Counter)
    for case in sample_rows(np.arange(len(texts)), _CASES_TO_READ):
        for token in dict.fromkeys(split(visible(texts[case]), splitter)):
            token = token if token.isascii() else plain(token)
            uses[fold(token)][token, int(labels[case])] += 1
    nats = sum(_telling_information(counts) for counts in uses.values())
    return nats > _MIN_NATS_PER_TOKEN * sum(counts.total() for counts in uses.values())


def _telling_information(counts: Counter[tuple[str, int]]) -> float:
    """Nats that one word's spellings give about the label, if a G-test finds them real."""
    spellings = sorted({spelling for spelling, _ in counts})
    labels = sorted({label for _, label in counts})
    if len(spellings) < 2 or len(labels) < 2 or counts.total() < 8:
        return 0.0
    table = [[counts[spelling, label] for label in labels] for spelling in spellings]
    test = chi2_contingency(table, correction=False, lambda_="log-likelihood")
    nats = test.statistic / 2
    is_telling = test.pvalue < _SIGNIFICANCE and nats > _MIN_NATS_PER_USE * counts.total()
    return float(nats) if is_telling else 0.0
