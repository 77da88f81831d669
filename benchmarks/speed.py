"""Speed as a ratio to a peer, both timed in one job after a warm-up, in CPU seconds."""

import time
from functools import cache
from timeit import repeat

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from benchmarks.data import UCR32, load
from benchmarks.models import make_model
from benchmarks.peers import ask_aeon
from benchmarks.timing import timed, warm_up
from protoseq import SCNProClassifier


def best_time(work, number=1, times=3, clock=time.process_time):
    return min(repeat(work, timer=clock, number=number, repeat=times + 1)[1:]) / number


def ratio(ours, peer):
    return {"ours_s": ours, "peer_s": peer, "times_faster": peer / ours}


def random_beats(n_cases):
    rng = np.random.default_rng(0)
    return rng.normal(size=(n_cases, 187)).astype(np.float32), np.arange(n_cases) % 5


@cache
def our_seconds(dataset, folder):
    """One fit serves the rows for fitting and for prediction."""
    split = load(dataset, folder)
    model = make_model("scnpro", split, 0)
    warm_up(model, split)
    _, fit_s = timed(model.fit, *split[:2])
    return {"fit_s": fit_s, "predict_s": timed(model.predict, split.X_test)[1]}


def on_ucr32(peer, timing):
    """Compare the defaults with ``peer`` on one timing, summed over every second data set."""

    def measure(folder):
        seconds = np.zeros(2)
        for name in UCR32[::2]:
            theirs = ask_aeon(peer, load(name, folder), 0, predict=timing == "predict_s")
            seconds += [our_seconds(name, folder)[timing], theirs[timing]]
        return ratio(*seconds)

    return measure


def against_linear(model, dataset, peer_dataset=None):
    """Prediction from raw strings. The peer may be fitted on a sample, ``peer_dataset``."""

    def seconds(name, dataset, folder):
        split = load(dataset, folder)
        fitted = make_model(name, split, 0, dataset).fit(*split[:2])
        return best_time(lambda: fitted.predict(split.X_test))

    return lambda folder: ratio(
        seconds(model, dataset, folder), seconds("linear", peer_dataset or dataset, folder)
    )


def explain_cost(folder):
    X, y = random_beats(10_000)
    clf = SCNProClassifier(max_epochs=1).fit(X[:2_000], y[:2_000])
    return ratio(best_time(lambda: clf.explain(X)), best_time(lambda: clf.predict_proba(X)))


def latency(name):
    def measure(folder):
        split = load("GunPoint", folder)
        clf = make_model(name, split, 0).fit(*split[:2])
        return {"ours_s": best_time(lambda: clf.predict(split.X_test[:1]), 50)}

    return measure


def second_thread(folder):
    """A fit on two threads, against the same on one, by the wall clock of an idle machine."""
    (X, y), seconds = random_beats(4_000), {}
    for n_threads in (1, 2, 1, 2):
        torch.set_num_threads(n_threads)
        with threadpool_limits(n_threads):
            start = time.perf_counter()
            SCNProClassifier(max_epochs=4, random_state=0).fit(X, y)
            seconds[n_threads] = time.perf_counter() - start
    return ratio(seconds[2], seconds[1])


WORK = {
    "ucr32-fit": on_ucr32("rdst", "fit_s"),
    "ucr32-predict": on_ucr32("minirocket", "predict_s"),
    "text-predict": against_linear("scnpro", "amazon-binary"),
    # The peer's table of triples by families is as large after 5,000 cases as after all.
    "pfam-predict": against_linear("scnpro", "pfam", "pfam/5000"),
    "explain": explain_cost,
    "automaton-on-text": against_linear("vqrnn", "amazon-binary"),
    "latency-scnpro": latency("scnpro"),
    "second-thread": second_thread,
}


def measure_speed(dataset, model, seed, folder):
    return WORK[dataset](folder)
