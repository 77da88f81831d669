"""Speed as a ratio to a peer, both timed in one job after a warm-up."""

import subprocess
import sys
import time
from timeit import repeat

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from benchmarks.accuracy import fit_and_predict
from benchmarks.data import UCR32, load
from benchmarks.models import make_model
from protoseq import SCNProClassifier, VQRNNClassifier
from protoseq.scnpro.encoders.sphere.branch import Steps
from protoseq.training.batches import Batch, Batches
from tests.support import literal


def best_time(work, number=1, times=3):
    return min(repeat(work, number=number, repeat=times + 1)[1:]) / number


def ratio(ours, peer):
    return {"ours_s": ours, "peer_s": peer, "times_faster": peer / ours}


def random_beats(n_cases):
    rng = np.random.default_rng(0)
    return rng.normal(size=(n_cases, 187)).astype(np.float32), np.arange(n_cases) % 5


def training_step(folder):
    """Forward and backward on 128 beats, against the literal equations."""
    X, y = random_beats(128)
    net = SCNProClassifier.from_paper("ecg", max_epochs=1).fit(X, y).net_
    network, x, y = net.module_, torch.from_numpy(X[:, None]), torch.from_numpy(y)

    def ours():
        output = network(network.prepare(Steps(x, torch.full((128,), 187))))
        net.criterion_(output, y, torch.ones(128)).backward()

    def plain():
        literal.objective(network, x, y, 0.1, 0.1, 0.01, 1.0)[1].backward()

    return ratio(best_time(ours, 10), best_time(plain, 10))


def skorch_overhead(folder):
    """Training steps through skorch, against a bare loop over the same batches."""
    X, y = random_beats(32)
    net = SCNProClassifier(max_epochs=1).fit(X, y).net_
    network, rows = net.module_.train(), np.arange(128)
    inputs = network.prepare(Steps(torch.from_numpy(X[:, None]), torch.full((32,), 187)))
    batch, targets = Batch(inputs, torch.ones(32), 32), torch.from_numpy(y)
    batches = Batches(rows, np.full(128, 187), lambda rows: (batch, targets), 32)

    def bare():
        network.train()
        for _ in range(20):
            for given, codes in batches:
                net.optimizer_.zero_grad()
                net.criterion_(network(given.inputs), codes, given.weights).backward()
                net.optimizer_.step()
                with torch.no_grad():
                    network.after_step(0)

    return ratio(best_time(lambda: net.fit_stage(batches, None, 20)), best_time(bare))


def on_ucr32(peer, timing):
    """Compare the defaults with ``peer`` on one timing, summed over the data sets."""

    def measure(folder):
        SCNProClassifier(max_epochs=1).fit(*random_beats(10))
        seconds = np.zeros(2)
        for split in (load(name, folder) for name in UCR32):
            if timing == "fit_s":
                split = split._replace(X_test=split.X_test[:2])
            seconds += [fit_and_predict(model, split, 0)[timing] for model in ("scnpro", peer)]
        return ratio(*seconds)

    return measure


def explain_cost(folder):
    X, y = random_beats(10_000)
    clf = SCNProClassifier(max_epochs=1).fit(X[:2_000], y[:2_000])
    return ratio(best_time(lambda: clf.explain(X)), best_time(lambda: clf.predict_proba(X)))


def encoded_tokens(as_lists):
    """The automaton against a GRU on 20,000 sequences of 100 token numbers."""

    def measure(folder):
        split = load("sst2", folder)
        gru = make_model("gru", split, 0).set_params(n_steps=20).fit(*split[:2])
        X = np.random.default_rng(0).integers(1, 5_000, size=(20_000, 100))
        clf = VQRNNClassifier(input_type="tokens", max_epochs=1).fit(X[:500], np.arange(500) % 2)
        encoded, lengths = clf.encode(X) if as_lists else X, torch.full((len(X),), 100)
        peer = best_time(lambda: gru.proba_of_encoded(torch.from_numpy(X), lengths))
        return ratio(best_time(lambda: clf.automaton_.predict(encoded)), peer)

    return measure


def raw_text(folder):
    split = load("amazon-binary", folder)
    models = [make_model(name, split, 0).fit(*split[:2]) for name in ("vqrnn", "linear")]
    return ratio(*(best_time(lambda m=m: m.predict(split.X_test)) for m in models))


def latency(name):
    def measure(folder):
        split = load("GunPoint", folder)
        clf = make_model(name, split, 0).fit(*split[:2])
        return {"ours_s": best_time(lambda: clf.predict(split.X_test[:1]), 50)}

    return measure


def import_time(folder):
    """Against importing the dependencies alone."""
    programs = ["from protoseq import SCNProClassifier", "import skorch, sktime.base, pandas"]
    commands = [[sys.executable, "-c", program] for program in programs]
    return ratio(*(best_time(lambda c=c: subprocess.run(c, check=True), times=1) for c in commands))


def second_thread(folder):
    """A fit on two threads, against the same on one. Run it on an idle machine."""
    (X, y), seconds = random_beats(4_000), {}
    for n_threads in (1, 2, 1):
        torch.set_num_threads(n_threads)
        with threadpool_limits(n_threads):
            start = time.perf_counter()
            SCNProClassifier(max_epochs=4, random_state=0).fit(X, y)
            seconds[n_threads] = time.perf_counter() - start
    return ratio(seconds[2], seconds[1])


WORK = {
    "training-step": training_step,
    "ucr32-fit": on_ucr32("rdst", "fit_s"),
    "ucr32-predict": on_ucr32("minirocket", "predict_s"),
    "explain": explain_cost,
    "automaton-on-matrix": encoded_tokens(as_lists=False),
    "automaton-on-lists": encoded_tokens(as_lists=True),
    "automaton-on-text": raw_text,
    "skorch": skorch_overhead,
    "latency-scnpro": latency("scnpro"),
    "latency-vqrnn": latency("vqrnn"),
    "import": import_time,
    "second-thread": second_thread,
}


def measure_speed(dataset, model, seed, folder):
    return WORK[dataset](folder)
