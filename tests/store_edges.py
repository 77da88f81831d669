"""Write what ``store_models`` leaves out: edited models, wrappers, and the rarer records."""

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import protoseq
from protoseq.estimator.versions import FORMAT
from tests.store_models import expected_output, write
from tests.support.examples import ROOT, data, fitted, make, tagger
from tests.support.numbers import days, regressor

SENTENCE_MODEL = "sentence-transformers/all-MiniLM-L6-v2"


def edited_models():
    for kind in ("text", "dna", "protein"):
        X, y = data(kind)
        yield (
            f"scnpro-{kind}-edited",
            fitted("scnpro", kind).edit_prototypes(X, y, add=[(1, 0, 4)]),
            X,
        )
    X, y = data("text")
    labels = np.column_stack([y == "good", y != "bad"]).astype(int)
    yield "scnpro-text-multilabel", make("scnpro", "text").fit(X, labels), X
    for kind in ("series", "text", "protein"):
        X, y = data(kind)
        rows = np.flatnonzero(y != min(y))
        first = make("scnpro", kind, n_prototypes=2, warm_start=True, **_small(kind))
        first.fit([X[row] for row in rows], y[rows])
        edited = first.edit_prototypes([X[row] for row in rows], y[rows], drop=[0])
        yield f"scnpro-{kind}-updated", edited.fit(X, y), X


def _small(kind):
    return {"filter_sizes": (8,), "latent_dim": 4} if kind == "series" else {}


def wrappers():
    """Objects that only pickle stores, each with input for it."""
    X, y = data("text")
    steps = FunctionTransformer(protoseq.as_cases), make("scnpro", "text")
    yield "pipeline", make_pipeline(*steps).fit(X, y), X
    yield "automaton", fitted("vqrnn", "protein").automaton_, data("protein")[0]
    X, y = data("series")
    adapter = make("scnpro", "series", filter_sizes=(8,), latent_dim=4).to_sktime()
    yield "adapter", adapter.fit(X, y), X


def rarer_records():
    X, y = data("text")
    frame = pd.DataFrame({"text": X, "price": np.arange(len(X), dtype=float)})
    columns = make_column_transformer((make("scnpro", "text"), "text"), remainder="passthrough")
    model = make_pipeline(columns, LogisticRegression()).fit(frame, y)
    yield "side-columns", protoseq.explain(model, frame[:3])
    X, y = days("text")
    yield "numbers", regressor("text").fit(X, y).explain(X[:3])
    X, _ = data("protein")
    tags = [[letter < "M" for letter in case] for case in X]
    yield "tagger", tagger().fit(X, tags).explain(X[:3])
    words = ["ab", "ba", "abb", "bab"]
    transducer = protoseq.VQRNNTransducer(random_state=0).fit(
        words, [list(w.upper()) for w in words]
    )
    yield "transducer", transducer.explain(words[:3])


if __name__ == "__main__":
    folder = ROOT / f"tests/stored/format{FORMAT}"
    for name in ("wrappers", "rarer", "regressors", "sentences"):
        (folder / name).mkdir()
    for kind in ("series", "text", "protein"):
        X, y = days(kind)
        reg = regressor(kind, **_small(kind)).fit(X, y)
        protoseq.save(reg, folder / f"regressors/{kind}.protoseq")
        write(folder / "regressors" / kind, reg, {"X": X[:5], "numbers": reg.predict(X[:5])})
    X, y = data("text")
    clf = make("scnpro", "text", encoder="sentences", embeddings=SENTENCE_MODEL).fit(X, y)
    protoseq.save(clf, folder / "sentences/reviews.protoseq")
    write(folder / "sentences/reviews", clf, {"X": X[:5], "proba": clf.predict_proba(X[:5])})
    for name, clf, X in edited_models():
        protoseq.save(clf, folder / f"{name}.protoseq")
        write(folder / name, clf, expected_output(clf, list(X[:5])))
    for name, wrapper, X in wrappers():
        write(folder / "wrappers" / name, wrapper, {"X": X, "labels": wrapper.predict(X)})
    for name, records in rarer_records():
        numbers = records.to_frame().select_dtypes("number").to_dict("list")
        write(folder / "rarer" / name, records, numbers)
