"""Regular languages: Tomita, MLRegTest and two tagging tasks."""

import json
import time

import numpy as np

from benchmarks.data import Split, read_table
from benchmarks.models import make_model
from protoseq import Automaton, VQRNNTagger
from protoseq.datasets import make_tomita, tomita_automaton
from tests.support.languages import binary_addition, running_parity, same_language


def measure_language(split, target, model, seed):
    estimator = make_model(model, split, seed)
    start = time.perf_counter()
    estimator.fit(split.X_train, split.y_train)
    result = {"fit_s": time.perf_counter() - start}
    result["accuracy"] = np.mean(estimator.predict(split.X_test) == split.y_test)
    if hasattr(estimator, "automaton_"):
        result["exact"] = int(same_language(estimator.automaton_, target))
        result["states"] = estimator.automaton_.n_states
    return result


def measure_tomita(dataset, model, seed, folder):
    """``dataset`` is such as ``"tomita3-5%"``: the language and the share of wrong labels."""
    language, noise = map(int, dataset.removeprefix("tomita").removesuffix("%").split("-"))
    train = make_tomita(language, label_noise=noise / 100, random_state=seed)
    test = make_tomita(language, 500, max_length=60, random_state=seed + 1_000)
    return measure_language(Split(*train, *test), tomita_automaton(language), model, seed)


def measure_mlregtest(dataset, model, seed, folder, part="test_la"):
    folder = folder / "automata/mlregtest"
    table = read_table(folder / f"small/{dataset}.tsv.gz")
    train, test = table[table["split"] == "train"], table[table["split"] == part]
    parts = [(list(t["sequence"]), t["label"].to_numpy(dtype=int)) for t in (train, test)]
    given = json.loads((folder / f"targets/{dataset}.json").read_text())
    accepts = np.isin(np.arange(len(given["transitions"])), given["accepting"])
    proba = np.column_stack([~accepts, accepts])
    target = Automaton(given["alphabet"], given["transitions"], proba, start=given["start"])
    return measure_language(Split(*parts[0], *parts[1]), target, model, seed)


def measure_tagging(dataset, model, seed, folder):
    task, rng = (
        {"parity": running_parity, "addition": binary_addition}[dataset],
        np.random.default_rng(seed),
    )
    train = zip(*(task(rng.integers(1, 21), rng) for _ in range(500)), strict=True)
    test = zip(*(task(200, rng) for _ in range(200)), strict=True)
    tagger = VQRNNTagger(random_state=seed).fit(*map(list, train))
    return {"accuracy": tagger.score(*map(list, test)), "states": tagger.n_states_}
