"""Does the top piece of evidence find a planted motif?"""

from functools import partial

import numpy as np

from benchmarks.data import Split
from benchmarks.networks import Cnn, NetworkPeer
from benchmarks.readability import Reading
from benchmarks.timing import timed
from protoseq import SCNProClassifier
from protoseq.datasets import make_planted_series, make_planted_tokens

GENERATORS = {
    "series": lambda seed: make_planted_series(400, random_state=seed),
    "series-4-classes": lambda seed: make_planted_series(
        400, n_classes=4, length=300, random_state=seed
    ),
    "tokens": lambda seed: make_planted_tokens(800, random_state=seed),
    "tokens-4-classes": lambda seed: make_planted_tokens(
        800, n_classes=4, length=200, random_state=seed
    ),
}


def hit_rate(found, planted):
    """A hit covers half of the shorter span, and is at most three times the motif's length."""
    found = np.asarray(found)
    overlap = np.minimum(found[:, 1], planted[:, 1]) - np.maximum(found[:, 0], planted[:, 0])
    length, motif = np.diff(found)[:, 0], np.diff(planted)[:, 0]
    return np.mean((overlap >= np.minimum(length, motif) / 2) & (length <= 3 * motif))


def top_cited_spans(model, X):
    """In steps or tokens. A case that cites nothing gets a span outside it, which is a miss."""
    cited = (Reading(*both).top for both in zip(X, model.explain(X), strict=True))
    return [(own[0].start, own[0].stop) if own else (-2, -1) for own in cited]


def occlusion_spans(network, X, width):
    """The window whose blanking lowers the prediction's log odds most."""
    inputs, lengths = network.encode(X)
    predicted = network.predict_proba(X).argmax(axis=1)
    starts, margins = np.arange(0, int(lengths[0]) - width + 1, 2), []
    for start in starts:
        blanked = inputs.clone()
        blanked[:, start : start + width] = 0
        logits = network.logits(blanked, lengths).detach().numpy()
        margins.append(logits[np.arange(len(X)), predicted] - logits.mean(axis=1))
    best = starts[np.argmin(margins, axis=0)]
    return np.column_stack([best, best + width])


def measure_motifs(dataset, model, seed, folder):
    X, y, planted = GENERATORS[dataset](seed)
    split, planted = Split(X[:-200], y[:-200], X[-200:], y[-200:]), planted[-200:]
    # Occlusion is told the motif's true length, which SCNPro is not.
    width = int(np.diff(planted[0])[0])
    estimator = SCNProClassifier(random_state=seed)
    if model == "occlusion":
        estimator = NetworkPeer(Cnn, (width // 2, width), n_steps=300, seed=seed)
    predictions = estimator.fit(split.X_train, split.y_train).predict(split.X_test)
    explain = partial(occlusion_spans, width=width) if model == "occlusion" else top_cited_spans
    found, seconds = timed(explain, estimator, split.X_test)
    accuracy = np.mean(predictions == split.y_test)
    return {"accuracy": accuracy, "hits": hit_rate(found, planted), "explain_s": seconds}
