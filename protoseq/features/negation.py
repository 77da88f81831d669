"""English negation, as far as the training labels bear it out. Only a fit uses it."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.linear_model import LogisticRegression

from protoseq.automata.walking import Strings

_NEGATOR = re.compile(r"not|no|never|cannot|without|hardly|nothing|neither|nor|\w*n't", re.I)
_REACH = 3
_LEAST_CASES = 20
# Of a word's leaning, in cases.
_DOUBT = 3


@dataclass(frozen=True)
class Negation:
    negators: np.ndarray  # token numbers
    factor: float  # on what a word says, shortly after one of them

    @classmethod
    def fit(
        cls, strings: Strings, tokens: Sequence[Hashable], truth: np.ndarray, weights: np.ndarray
    ) -> "Negation":
        """It has no negators unless there are two classes, and negated words say less there."""
        none = cls(np.zeros(0, dtype=np.int64), 1.0)
        labels, count = truth[:, -1].astype(bool), len(truth)
        is_binary = truth.shape[1] == 2 and (truth.sum(axis=1) == 1).all()
        if not is_binary or np.ptp(labels * 1) == 0:
            return none
        numbers = [n + 1 for n, t in enumerate(tokens) if _NEGATOR.fullmatch(str(t))]
        is_negated, owners = cls(np.array(numbers), 1.0).scope(strings), strings.owners()
        has_negation = np.bincount(owners, is_negated, count) > 0
        if has_negation.sum() < _LEAST_CASES:
            return none
        leanings = _leanings(strings, labels, ~is_negated)
        sums = [np.bincount(owners, leanings * part, count) for part in (~is_negated, is_negated)]
        model = LogisticRegression().fit(np.column_stack([*sums, has_negation]), labels, weights)
        plain, negated, _ = model.coef_[0]
        if negated > plain / 2 or plain <= 0:
            return none
        return cls(np.array(numbers), float(max(negated / plain, -1)))

    def scope(self, strings: Strings) -> np.ndarray:
        """Whether each token comes shortly after a negator."""
        is_negator, owners = np.isin(strings.symbols, self.negators), strings.owners()
        is_negated = np.zeros(len(owners), dtype=bool)
        for gap in range(1, _REACH + 1):
            is_negated[gap:] |= is_negator[:-gap] & (owners[:-gap] == owners[gap:])
        return is_negated & ~is_negator


def _leanings(strings: Strings, labels: np.ndarray, is_counted: np.ndarray) -> np.ndarray:
    """Each token's log odds for the second class, from its uses in the other cases."""
    owners, words, share = strings.owners(), strings.symbols, labels.mean()
    cells = np.unique(owners * (np.int64(words.max()) + 1) + words, return_inverse=True)[1]
    uses = []
    for is_class in (labels[owners], ~labels[owners]):
        counted = is_counted & is_class
        uses.append(np.bincount(words, counted)[words] - np.bincount(cells, counted)[cells])
    return np.log(uses[0] / share + _DOUBT) - np.log(uses[1] / (1 - share) + _DOUBT)
