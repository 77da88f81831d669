"""The linear peer: sublinear TF-IDF and a linear SVM with balanced class weights."""

import re

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import LinearSVC

from benchmarks.judges import other_strand

_WORD = r"\w+(?:'\w+)*|[^\w\s]"
_K = 6


def k_mers(sequence):
    """Each 6-mer or its reverse complement, whichever sorts first: both strands count as one."""
    other, n_bases = other_strand(sequence), len(sequence)
    return [
        min(sequence[start : start + _K], other[n_bases - start - _K : n_bases - start])
        for start in range(n_bases - _K + 1)
    ]


def placed_letters(sequence):
    """Letters and pairs of letters, each tied to its position."""
    return [f"{at}{sequence[at : at + n]}" for n in (1, 2) for at in range(len(sequence) - n + 1)]


TERMS = {
    "words": {"ngram_range": (1, 2), "token_pattern": _WORD},
    "characters": {"analyzer": "char", "ngram_range": (1, 3)},
    "triples": {"analyzer": "char", "ngram_range": (3, 3)},
    "6-mers": {"analyzer": k_mers},
    "placed": {"analyzer": placed_letters},
}


def terms_for(dataset):
    """The terms that someone who knew the data set would count."""
    source = dataset.partition("/")[0]
    if source.startswith(("chip_", "gue_")):
        return "6-mers"
    if source in ("pfam", "splice", "antimicrobial"):
        return "triples"
    return "characters" if source == "waimai_zh" else "words"


class LinearPeer(ClassifierMixin, BaseEstimator):
    def __init__(self, terms="words", seed=0):
        self.terms = terms
        self.seed = seed

    def fit(self, X, y):
        self.features_ = TfidfVectorizer(sublinear_tf=True, **TERMS[self.terms])
        svm = LinearSVC(class_weight="balanced", random_state=self.seed)
        self.svm_ = OneVsRestClassifier(svm) if np.ndim(y) == 2 else svm
        self.svm_.fit(self.features_.fit_transform(X), y)
        return self

    def predict(self, X):
        return self.svm_.predict(self.features_.transform(X))

    def top_spans(self, X):
        """Where the term that adds most to each prediction first stands. For two classes."""
        (weights,), features = self.svm_.coef_, self.features_.transform(X)
        names, signs = self.features_.get_feature_names_out(), self.svm_.decision_function(features)
        spans = []
        for case, row, sign in zip(X, features, np.sign(signs), strict=True):
            evidence = sign * row.data * weights[row.indices]
            top = names[row.indices[evidence.argmax()]] if (evidence > 0).any() else None
            spans.append(top and self._first_span(top, case))
        return spans

    def _first_span(self, term, case):
        if self.terms == "6-mers":
            start = k_mers(case).index(term)
            return start, start + _K
        tokens, wanted = list(re.finditer(_WORD, case)), term.split(" ")
        for first in range(len(tokens)):
            run = tokens[first : first + len(wanted)]
            if [token[0].lower() for token in run] == wanted:
                return run[0].start(), run[-1].end()
        raise ValueError(f"{term!r} is not among the words of {case!r}.")
