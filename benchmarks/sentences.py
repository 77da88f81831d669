"""``encoder="sentences"``: beside its peers, from few cases, and on texts unlike any it knows."""

from unittest.mock import patch

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from benchmarks.accuracy import scores
from benchmarks.data import load
from benchmarks.judges import TextJudge
from benchmarks.linear import LinearPeer
from benchmarks.readability import read, readability
from protoseq import SCNProClassifier
from protoseq.scnpro.encoders.sentences.sentence_model import sentence_model

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
MODELS = ["scnpro", "linear", "logistic"]
# The judge is slow on clauses, so it reads fewer cases and random windows than it does for words.
_CASES_TO_JUDGE, _STRANGERS = 40, 30
_CASES_PER_CLASS = 10
_LEFT_OUT_SHARE = 0.25


def make(model, seed):
    """``"logistic"`` is a logistic regression on the sentence model's vector of the whole text."""
    if model == "logistic":
        vectors = FunctionTransformer(sentence_model(MODEL, "cpu").encode)
        return make_pipeline(vectors, LogisticRegression(C=10, max_iter=300))
    if model == "linear":
        return LinearPeer(seed=seed)
    return SCNProClassifier(encoder="sentences", embeddings=MODEL, random_state=seed)


def measure_sentences(dataset, model, seed, folder):
    split = load(dataset, folder)
    estimator = make(model, seed).fit(split.X_train, split.y_train)
    result = scores(split.y_test, estimator.predict(split.X_test))
    if model == "scnpro":
        result["prototypes"] = len(estimator.prototypes_)
        with patch.object(TextJudge, "n_strangers", _STRANGERS):
            result |= readability(estimator, split.X_test, "text", n_cases=_CASES_TO_JUDGE)
    return result


def measure_ablation(dataset, model, seed, folder):
    """Quick measures on the dev split, without the judge. ``model`` names the encoder."""
    split = load(dataset, folder, "dev")
    estimator = (
        make("scnpro", seed) if model == "sentences" else SCNProClassifier(random_state=seed)
    )
    estimator.fit(split.X_train, split.y_train)
    readings = read(estimator, split.X_test[:_CASES_TO_JUDGE])
    return {
        "accuracy": estimator.score(split.X_test, split.y_test),
        "brief": np.mean([reading.brevity for reading in readings]),
        "distinct": np.mean([own for reading in readings for own in reading.stand_apart()]),
        "prototypes": len(estimator.prototypes_),
    }


def measure_few_cases(dataset, model, seed, folder):
    """The seed draws the training cases."""
    split, rng = load(dataset, folder), np.random.default_rng(seed)
    members = (np.flatnonzero(split.y_train == label) for label in np.unique(split.y_train))
    rows = np.concatenate([rng.permutation(own)[:_CASES_PER_CLASS] for own in members])
    estimator = make(model, seed).fit([split.X_train[row] for row in rows], split.y_train[rows])
    return scores(split.y_test, estimator.predict(split.X_test))


def measure_unfamiliar(dataset, model, seed, folder):
    """The shares flagged: of the known classes, of those that the seed leaves out, and of TREC."""
    split = load(dataset, folder)
    classes = np.random.default_rng(seed).permutation(np.unique(split.y_train))
    left_out = classes[: round(_LEFT_OUT_SHARE * len(classes))]
    rows = np.flatnonzero(~np.isin(split.y_train, left_out))
    estimator = make(model, seed).fit([split.X_train[row] for row in rows], split.y_train[rows])

    def flags(X):
        return np.array([explanation.is_unfamiliar for explanation in estimator.explain(X)])

    flagged, is_new = flags(split.X_test), np.isin(split.y_test, left_out)
    return {
        "known": flagged[~is_new].mean(),
        "left_out": flagged[is_new].mean(),
        "other_domain": flags(load("trec", folder).X_test).mean(),
    }
