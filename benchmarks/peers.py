"""RPNI, published accuracies, and the client for aeon's MiniRocket and RDST."""

import json
import os
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from protoseq import Automaton

AEON_MODELS = ("minirocket", "rdst")
PUBLISHED = {"rdst-published": "RDST", "hc2-published": "HC2"}


def published_accuracy(dataset, model, folder):
    """The figure that the literature gives for the same split. Nothing is run."""
    index = pd.read_csv(folder / "ucr/index.csv", index_col="dataset")
    return index.loc[dataset, PUBLISHED[model]]


def ask_aeon(model, split, seed, predict=True):
    """Fit and predict in the environment that ``AEON_PYTHON`` names."""
    server = _aeon_server()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "split.npz"
        X_train, X_test = (
            np.asarray(X, dtype=float).reshape(len(X), -1, X.shape[-1])
            for X in (split.X_train, split.X_test)
        )
        np.savez(path, X_train=X_train, y_train=split.y_train, X_test=X_test)
        request = {"model": model, "arrays": str(path), "seed": seed, "predict": predict}
        print(json.dumps(request), file=server.stdin, flush=True)
        reply = server.stdout.readline()
    if not reply:
        _aeon_server.cache_clear()
        raise RuntimeError("aeon did not answer. Set AEON_PYTHON to a Python that has aeon.")
    return json.loads(reply)


@cache
def _aeon_server():
    script = Path(__file__).with_name("aeon_server.py")
    command = [os.environ.get("AEON_PYTHON", sys.executable), "-P", str(script)]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


class Rpni:
    """AALpy's RPNI. It needs one label per string, so a repeated string takes its commonest."""

    def fit(self, X, y):
        from aalpy.learning_algs import run_RPNI

        votes = pd.Series(y).groupby(pd.Series(X)).mean()
        examples = [(tuple(text), bool(share > 0.5)) for text, share in votes.items()]
        states = run_RPNI(examples, "dfa", print_info=False).states
        numbers, alphabet = {id(s): n for n, s in enumerate(states)}, sorted(set("".join(X)))
        # A missing edge leads to one more state, which rejects.
        sink = len(states)
        table = [[numbers.get(id(s.transitions.get(a)), sink) for a in alphabet] for s in states]
        accepts = np.array([bool(state.is_accepting) for state in states] + [False])
        proba = np.column_stack([~accepts, accepts])
        self.automaton_ = Automaton(alphabet, [*table, [sink] * len(alphabet)], proba)
        return self

    def predict(self, X):
        return self.automaton_.predict(X)
