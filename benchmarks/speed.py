"""Speed as a ratio to a peer, both timed in one job after a warm-up, in CPU seconds."""

import subprocess
import sys
import time
from functools import cache, partial
from timeit import repeat

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from benchmarks.data import UCR32, load
from benchmarks.models import make_model
from benchmarks.peers import ask_aeon
from benchmarks.timing import timed, warm_up
from protoseq import SCNProClassifier
from tests.support import literal


def best_time(work, number=1, times=3, clock=time.process_time):
    return min(repeat(work, timer=clock, number=number, repeat=times + 1)[1:]) / number


def ratio(ours, peer):
    return {"ours_s": ours, "peer_s": peer, "times_faster": peer / ours}


def random_beats(n_cases):
    rng = np.random.default_rng(0)
    return rng.normal(size=(n_cases, 187)).astype(np.float32), np.arange(n_cases) % 5


def paper_net(n_cases):
    """The skorch net of the paper's model for heartbeats, and some beats as its dataset."""
    X, y = random_beats(n_cases)
    net = SCNProClassifier.from_paper("ecg", max_epochs=1).fit(X, y).net_
    net.module_.train()
    return net, net.get_dataset(X, y)


def training_step(folder):
    """Forward and backward on 128 beats, against the literal equations."""
    net, examples = paper_net(128)
    batch, codes = examples.batch(examples.rows, "cpu")
    x = torch.from_numpy(random_beats(128)[0][:, None])

    def ours():
        net.get_loss(net.infer(batch), codes, batch).backward()

    def plain():
        literal.objective(net.module_, x, codes, 0.1, 0.1, 0.01, 1.0)[1].backward()

    return ratio(best_time(ours, 10), best_time(plain, 10))


def skorch_overhead(folder):
    """Training steps through skorch, against a bare loop over the same batches."""
    (net, examples), n_epochs = paper_net(256), 5

    def bare():
        net.module_.train()
        for _ in range(n_epochs):
            for batch, codes in net.get_iterator(examples, training=True):
                net.optimizer_.zero_grad()
                net.criterion_(net.module_(batch.inputs), codes, batch).backward()
                net.optimizer_.step()
                with torch.no_grad():
                    net.module_.after_step(0)

    return ratio(best_time(lambda: net.fit_stage(examples, None, n_epochs)), best_time(bare))


@cache
def our_seconds(dataset, folder):
    """One fit serves the rows for fitting and for prediction."""
    split = load(dataset, folder)
    model = make_model("scnpro", split, 0)
    warm_up(model, split)
    _, fit_s = timed(model.fit, *split[:2])
    return {"fit_s": fit_s, "predict_s": timed(model.predict, split.X_test)[1]}


def on_ucr32(peer, timing):
    """Compare the defaults with ``peer`` on one timing, summed over the data sets."""

    def measure(folder):
        seconds = np.zeros(2)
        for name in UCR32:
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


def import_time(folder):
    """Against importing the dependencies alone, by the wall clock."""
    programs = ["from protoseq import SCNProClassifier", "import skorch, sktime.base, pandas"]
    commands = [[sys.executable, "-c", program] for program in programs]
    runs = [partial(subprocess.run, command, check=True) for command in commands]
    return ratio(*(best_time(run, times=1, clock=time.perf_counter) for run in runs))


def second_thread(folder):
    """A fit on two threads, against the same on one, by the wall clock of an idle machine."""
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
    "text-predict": against_linear("scnpro", "amazon-binary"),
    # The peer's table of triples by families is as large after 5,000 cases as after all.
    "pfam-predict": against_linear("scnpro", "pfam", "pfam/5000"),
    "explain": explain_cost,
    "automaton-on-text": against_linear("vqrnn", "amazon-binary"),
    "skorch": skorch_overhead,
    "latency-scnpro": latency("scnpro"),
    "import": import_time,
    "second-thread": second_thread,
}


def measure_speed(dataset, model, seed, folder):
    return WORK[dataset](folder)
