"""Small seeded data of every input kind, and quick models fitted on it."""

import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np

from protoseq import SCNProClassifier, VQRNNClassifier, VQRNNTagger
from protoseq.datasets import make_planted_series, make_planted_tokens

ROOT = Path(__file__).parents[2]
QUICK = {"max_epochs": 3, "random_state": 0}
MODELS = {
    "scnpro": lambda **more: SCNProClassifier(**{"n_prototypes": 2} | QUICK | more),
    "paper": lambda **more: SCNProClassifier.from_paper(
        "protein", **{"filter_sizes": (2, 3), "n_layers": 2, "dilation": 2} | QUICK | more
    ),
    "convolution": lambda **more: SCNProClassifier(
        **{"encoder": "convolution", "filter_sizes": (3, 5), "n_prototypes": 2} | QUICK | more
    ),
    "vqrnn": lambda **more: VQRNNClassifier(**{"n_prototypes": 8, "n_restarts": 1} | QUICK | more),
    "stacked": lambda **more: VQRNNClassifier(
        **{"n_prototypes": 4, "n_layers": 2, "n_restarts": 1} | QUICK | more
    ),
}
BOTH = ["scnpro", "vqrnn"]
KINDS = ["series", "channels", "ragged", "text", "protein", "dna", "events", "multilabel"]


def tagger(**more):
    return VQRNNTagger(**{"n_prototypes": 8, "n_restarts": 1} | QUICK | more)


def data(kind, n_cases=30):
    rng = np.random.default_rng(0)
    X, y, _ = make_planted_series(n_cases, n_classes=3, length=40, motif_length=12, random_state=0)
    if kind == "series":
        return 50 + 3 * X, y
    if kind == "channels":
        return np.stack([X, 1e3 * rng.normal(size=X.shape)], axis=1), y
    if kind == "ragged":
        X[::3, 5:14] = np.nan
        return [case[: 1 if n == 4 else rng.integers(20, 41)] for n, case in enumerate(X)], y
    if kind == "multilabel":
        return X, np.column_stack([y == 0, y < 2, y > 5]).astype(int)
    if kind == "protein":
        X, y, _ = make_planted_tokens(n_cases, n_classes=3, length=40, random_state=0)
        return [case[: rng.integers(25, 41)] for case in X], y
    if kind == "dna":
        return planted_dna(n_cases, ["CACGTGTTA", "GGAATTGCC", "TGACTCAGG"], rng)[:2]
    if kind == "events":
        return [[*rng.integers(5, size=rng.integers(12)).tolist(), 7 + int(c)] for c in y], y
    fillers = ["The", "food", "was", "caf\u00e9", "don\u2019t", "really,", "and", "service."]
    texts = [
        "  ".join(rng.permutation([*rng.choice(fillers, rng.integers(14)), cue]))
        for cue in np.array(["GREAT!", "awful", "so-so"])[y]
    ]
    texts[4] = ""
    return texts, np.array(["good", "bad", "fair"])[y]


def reverse_complement(text):
    return text.translate(str.maketrans("ACGT", "TGCA"))[::-1]


def planted_dna(n_cases, motifs, rng, both_strands=True, length=40):
    """Each case has its class's motif at a random place. An empty motif plants nothing."""
    X, y, starts = [], np.arange(n_cases) % len(motifs), rng.integers(length - 12, size=n_cases)
    for label, start in zip(y, starts, strict=True):
        text, motif = "".join(rng.choice(list("ACGT"), length)), motifs[label]
        motif = reverse_complement(motif) if both_strands and rng.random() < 0.5 else motif
        X.append(text[:start] + motif + text[start + len(motif) :])
    return X, y, starts


def make(model, kind, **more):
    return MODELS[model](input_type="tokens" if kind == "events" else "auto", **more)


@cache
def fitted(model, kind):
    """Shared between tests, so never change it."""
    return make(model, kind).fit(*data(kind))


def values_of(case):
    """A case's series as ``(channels, steps)`` without trailing NaN, or its tokens."""
    if not isinstance(case, np.ndarray):
        return tuple(case)
    case = np.atleast_2d(case)
    return case[:, : np.flatnonzero(~np.isnan(case).all(axis=0))[-1] + 1]


def run_python(code, *arguments, cwd=ROOT):
    command = [sys.executable, "-c", code, *map(str, arguments)]
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout
