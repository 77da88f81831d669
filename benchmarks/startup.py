"""A fresh process that loads a model and predicts one case, beside a scikit-learn pipeline."""

import pickle
import subprocess
import sys
import tempfile
from pathlib import Path

import joblib
import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

import protoseq
from benchmarks.data import kind_of, load
from benchmarks.linear import TERMS
from benchmarks.models import make_model

MODELS = [
    (dataset, model, 0)
    for dataset in ("GunPoint", "sst2", "splice")
    for model in ("scnpro", "vqrnn")
]
_N_RUNS = 5
# The peak is read from /proc, as getrusage would report the parent's if that is higher.
_PROGRAM = """
import pickle, re, sys, time, {library}
{library}.load(sys.argv[1]).predict(pickle.load(open(sys.argv[2], "rb")))
print(time.process_time(), re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


def measure_startup(dataset, model, seed, folder):
    """The least CPU seconds of a few runs in turn, and the peak memory. It needs Linux."""
    split, kind = load(dataset, folder), kind_of(dataset)
    X = split.X_train[:, 0] if kind == "series" else split.X_train
    terms = TERMS["words" if kind == "text" else "triples"]
    peer = make_pipeline(
        StandardScaler() if kind == "series" else TfidfVectorizer(**terms), LinearSVC()
    )
    with tempfile.TemporaryDirectory() as name:
        files = Path(name)
        protoseq.save(make_model(model, split, seed).fit(X, split.y_train), files / "protoseq")
        joblib.dump(peer.fit(X, split.y_train), files / "joblib")
        (files / "case").write_bytes(pickle.dumps(X[:1]))
        runs = [[_run(own, files) for own in ("protoseq", "joblib")] for _ in range(1 + _N_RUNS)]
    # The first run fills the cache of compiled kernels.
    (ours_s, ours_kb), (peer_s, peer_kb) = np.min(runs[1:], axis=0)
    memory = {"ours_mb": ours_kb / 1024, "peer_mb": peer_kb / 1024}
    return {"ours_s": ours_s, "peer_s": peer_s, "times_as_long": ours_s / peer_s} | memory


def _run(library, files):
    program = _PROGRAM.format(library=library)
    command = [sys.executable, "-c", program, files / library, files / "case"]
    return list(map(float, subprocess.check_output(command).split()))
