"""Write small fitted models of the current format, for every later release to open."""

import json
import pickle
from itertools import product

import numpy as np

import protoseq
from protoseq.datasets import make_planted_series
from protoseq.estimator.versions import FORMAT
from tests.support.examples import BOTH, ROOT, data, fitted, make, tagger

_PROTOTYPE_FIELDS = (
    "values",
    "label",
    "sample_index",
    "start",
    "stop",
    "weights",
    "text",
    "source",
)


def small_models():
    """One model for each path that prediction can take, with input for it."""
    small = {"n_prototypes": 1, "latent_dim": 8}
    for kind in ("ragged", "channels", "multilabel", "text", "protein", "dna", "events"):
        X, y = data(kind)
        sizes = {"filter_sizes": (4, 24)}
        yield f"scnpro-{kind}", make("scnpro", kind, **small, **sizes).fit(X, y), X
        yield f"vqrnn-{kind}", make("vqrnn", kind, max_epochs=30, n_symbols=8).fit(X, y), X
    for kind in ("ragged", "text"):
        X, y = data(kind)
        yield f"convolution-{kind}", make("paper", kind, **small).fit(X, y), X
    X, y = data("series", 2_000)
    large = make("scnpro", "series", filter_sizes=(12,), **small).fit(X, y)
    yield "scnpro-large-edited", large.edit_prototypes(X[:30], y[:30], add=[(0, 3, 9)]), X
    X, y = data("ragged")
    for name, settings in {
        "annealed": {"solver": "annealed"},
        "elman": {"cell": "elman", "latent_dim": 4},
        "gru": {"n_layers": 2, "latent_dim": 4},
    }.items():
        clf = make("vqrnn", "ragged", quantize_patches=False, **settings)
        yield f"unquantised-{name}", clf.fit(X, y), X
    X, y = data("text")
    yield "convolution-floors", make("convolution", "text", **small).fit(X, y), X
    yield "vqrnn-grouped", make("vqrnn", "text", solver="grouped").fit(X, y), X
    vectors = {"great": [1, 0, 0], "superb": [0.9, 0, 0.1], "awful": [0, 1, 0]}
    pretrained = make("scnpro", "text", embeddings=vectors).fit(X, y)
    yield "scnpro-pretrained", pretrained, ["The food was superb", *X]
    X, y, _ = make_planted_series(60, length=1_000, random_state=0)
    yield "scnpro-event", make("scnpro", "series", n_prototypes=1).fit(X, y), X.round(3)
    X, _ = data("protein")
    yield "tagger", tagger(max_epochs=30).fit(X, [[c < "M" for c in case] for case in X]), X


def expected_output(clf, X):
    explanations = []
    for explanation in clf.explain(X):
        frame = explanation.to_frame()
        columns = [name for name in ("prototype", "state", "start", "stop") if name in frame]
        first_rows = frame[columns].head(1).to_dict("list")
        outcome = {"prediction": explanation.prediction, "proba": explanation.proba}
        explanations.append(outcome | {"first_rows": first_rows})
    prototypes = [{name: getattr(p, name) for name in _PROTOTYPE_FIELDS} for p in clf.prototypes_]
    return {"X": X, "explanations": explanations, "prototypes": prototypes}


def store_records(folder):
    """Explanations and prototypes, which users pickle without their model."""
    folder.mkdir()
    for model, kind in product(BOTH, ["ragged", "text", "dna"]):
        clf = fitted(model, kind)
        explanations = clf.explain(data(kind)[0][:3])
        records = {"explanations": explanations, "explanation": explanations[1]}
        records["prototypes"] = clf.prototypes_
        known = {
            name: record.to_frame().select_dtypes("number").to_dict("list")
            for name, record in records.items()
        }
        write(
            folder / f"{model}-{kind}", records, known | {"proba": [e.proba for e in explanations]}
        )


def store_transducer(folder):
    folder.mkdir()
    X = ["".join(letters) for letters in product("abc", repeat=3)]
    y = [list(case.replace("a", "xy").replace("c", "")) for case in X]
    transducer = protoseq.VQRNNTransducer(random_state=0).fit(X, y)
    protoseq.save(transducer, folder / "letters.protoseq")
    write(folder / "letters", transducer, {"X": X, "outputs": transducer.predict(X)})


def write(stem, value, expected):
    stem.with_suffix(".pickle").write_bytes(pickle.dumps(value, protocol=4))
    text = json.dumps(expected, default=lambda value: np.asarray(value).tolist())
    stem.with_suffix(".json").write_text(text + "\n")


if __name__ == "__main__":
    folder = ROOT / f"tests/stored/format{FORMAT}"
    folder.mkdir()
    for name, clf, X in small_models():
        protoseq.save(clf, folder / f"{name}.protoseq")
        write(folder / name, clf, expected_output(clf, list(X[:5])))
    store_records(folder / "records")
    store_transducer(folder / "transducers")
