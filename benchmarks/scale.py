"""Time and peak memory as one dimension of the data grows tenfold. Linux only."""

import multiprocessing
import re
import tempfile
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from benchmarks.data import Split, load
from benchmarks.models import make_model
from benchmarks.timing import warm_up
from protoseq.datasets import make_planted_series

_BASE = {"n_cases": 2_000, "length": 100, "n_classes": 3}


def series(**changes):
    return lambda folder, scratch: make_planted_series(**_BASE | changes, random_state=0)[:2]


def words(n_words):
    def generate(folder, scratch):
        numbers = np.random.default_rng(0).integers(n_words, size=(5_000, 40))
        return [" ".join(map("w{}".format, row)) for row in numbers], numbers[:, 0] % 2

    return generate


def mapped_beats(folder, scratch):
    """A million heartbeats in a memory map: MIT-BIH's training beats, repeated."""
    beats, labels, _, _ = load("mitbih", folder)
    path = scratch / "beats.npy"
    mapped = np.lib.format.open_memmap(path, "w+", np.float32, (1_000_000, beats.shape[1]))
    for first in range(0, len(mapped), len(beats)):
        mapped[first : first + len(beats)] = beats[: len(mapped) - first]
    mapped.flush()
    return np.load(path, mmap_mode="r"), np.resize(labels, len(mapped))


DATA = {
    "series": series(),
    "series-cases-x10": series(n_cases=20_000),
    "series-length-x10": series(length=1_000),
    "series-classes-x10": series(n_classes=30, motif_length=40),
    "words": words(3_000),
    "words-vocabulary-x10": words(30_000),
    "million-beats": mapped_beats,
}


def own_megabytes():
    """Resident memory that is not a mapped file."""
    return int(re.search(r"RssAnon:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def measure_here(dataset, model, seed, folder):
    with tempfile.TemporaryDirectory() as scratch:
        X, y = DATA[dataset](folder, Path(scratch))
        split = Split(X, y, X, y)
        warm_up(make_model(model, split, seed), split)
        readings, is_done = [own_megabytes()], threading.Event()

        def watch():
            while not is_done.wait(0.02):
                readings.append(own_megabytes())

        threading.Thread(target=watch, daemon=True).start()
        start = time.process_time()
        estimator = make_model(model, split, seed).fit(X, y)
        fitted = time.process_time()
        estimator.predict(X)
        is_done.set()
        seconds = {"fit_s": fitted - start, "predict_s": time.process_time() - fitted}
        return seconds | {"added_mb": max(readings) - readings[0]}


def measure_scale(*job):
    """In a fresh process, so that memory kept from earlier jobs hides nothing."""
    import torch

    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, context, torch.set_num_threads, (1,)) as pool:
        return pool.submit(measure_here, *job).result()
