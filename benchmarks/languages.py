"""Regular languages: Tomita, MLRegTest and two tagging tasks."""

import json
import time

import numpy as np

from benchmarks.data import Split, read_table
from benchmarks.models import make_model
from protoseq import Automaton, VQRNNTagger
from protoseq.datasets import make_tomita, tomita_automaton


def same_language(first, second):
    """Whether two automata label every string over ``second``'s alphabet alike."""
    shortest = {(first.start, second.start): ()}
    queue = list(shortest)
    for pair in queue:
        if first.labels[pair[0]] != second.labels[pair[1]]:
            return False
        for symbol in second.alphabet:
            word = (*shortest[pair], symbol)
            following = (first.run(word)[-1], second.run(word)[-1])
            if following not in shortest:
                shortest[following] = word
                queue.append(following)
    return True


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


def running_parity(length, rng):
    bits = rng.integers(2, size=length)
    return list(map(str, bits)), np.cumsum(bits) % 2


def binary_addition(length, rng):
    """Pairs of bits, least significant first, tagged with the bits of their sum."""
    bits = rng.integers(2, size=(length, 2))
    total = sum(int(pair.sum()) << place for place, pair in enumerate(bits))
    return [f"{a}{b}" for a, b in bits], [total >> place & 1 for place in range(length)]


def measure_tagging(dataset, model, seed, folder):
    task, rng = (
        {"parity": running_parity, "addition": binary_addition}[dataset],
        np.random.default_rng(seed),
    )
    train = zip(*(task(rng.integers(1, 21), rng) for _ in range(500)), strict=True)
    test = zip(*(task(200, rng) for _ in range(200)), strict=True)
    tagger = VQRNNTagger(random_state=seed).fit(*map(list, train))
    return {"accuracy": tagger.score(*map(list, test)), "states": tagger.n_states_}
