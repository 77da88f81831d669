"""The same data gives the same model, however it is held."""

from copy import deepcopy
from functools import cache
from itertools import cycle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import torch
from Bio.Seq import Seq
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import cross_val_score

from protoseq import as_cases
from tests.support.examples import BOTH, data, fitted, make, tagger

both = pytest.mark.parametrize("model", BOTH)
# Small whole numbers, which every numeric type holds exactly.
WHOLE, LABELS = np.round(data("series")[0]), data("series")[1]


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


def multi_index(panel):
    frames = {
        f"case {n:02}": pd.DataFrame(case.T).add_prefix("lead") for n, case in enumerate(panel)
    }
    return pd.concat(frames)


SERIES = {
    **{
        name: lambda X, name=name: X.astype(name)
        for name in ("float16", "float32", "int16", "uint8", ">f8", "object")
    },
    **{
        name: lambda X, name=name: pd.DataFrame(X).astype(name)
        for name in ("Int64", "Float32", "double[pyarrow]", "category")
    },
    "fortran": np.asfortranarray,
    "negative strides": lambda X: X[::-1, ::-1].copy()[::-1, ::-1],
    "read-only": read_only,
    "3D": lambda X: X[:, None],
    "lists": lambda X: X.tolist(),
    "arrays": list,
    "padded": lambda X: np.pad(X, ((0, 0), (0, 7)), constant_values=np.nan),
    "repeated index": lambda X: pd.DataFrame(X, index=np.arange(len(X))[::-1] % 4),
    "nested": lambda X: pd.DataFrame({"x": [pd.Series(case) for case in X]}),
    "multi-index": lambda X: multi_index(X[:, None]),
    "frames": lambda X: [pd.DataFrame(case) for case in X],
    "tensor": lambda X: torch.tensor(X, requires_grad=True),
    "polars": lambda X: pl.DataFrame(X, orient="row"),
}
TEXTS = {
    "array": np.array,
    "objects": lambda X: np.array(X, dtype=object),
    "column": lambda X: np.array(X)[:, None],
    "tuple": tuple,
    "frame": lambda X: pd.DataFrame({"text": X}),
    **{
        name: lambda X, name=name: pd.Series(X, index=range(len(X), 0, -1), dtype=name)
        for name in ("object", "string[pyarrow]", "category")
    },
    "polars series": pl.Series,
    "polars frame": lambda X: pl.DataFrame({"text": X}),
}
LABEL_FORMS = {
    "strings": lambda y: np.array(["a", "b", "c"])[y],
    "floats": lambda y: y + 1.0,
    "signs": lambda y: (y - 1).tolist(),
    "categorical": lambda y: pd.Series(np.array(["a", "b", "c"])[y], dtype="category"),
    "nullable": lambda y: pd.Series(y, dtype="Int64"),
    "polars": pl.Series,
    "tensor": torch.tensor,
}


def in_turns(name, forms):
    """Both estimators read their input through the same code, so each takes every second form."""
    return pytest.mark.parametrize((name, "model"), list(zip(forms, cycle(BOTH))))


@cache
def reference(model):
    return make(model, "series").fit(WHOLE, LABELS).predict_proba(WHOLE)


@in_turns("container", SERIES)
def test_series_containers(model, container):
    expected, X = reference(model), SERIES[container](WHOLE)
    before = deepcopy(as_cases(X))
    assert_array_equal(make(model, "series").fit(X, LABELS).predict_proba(X), expected)
    assert_array_equal(as_cases(X), before)


@both
def test_a_memory_map_is_read_in_place(model, tmp_path):
    expected, path = reference(model), tmp_path / "beats.npy"
    np.save(path, WHOLE)
    X = np.load(path, mmap_mode="r")
    assert np.shares_memory(as_cases(X)[3], X)
    assert_array_equal(make(model, "series").fit(X, LABELS).predict_proba(X), expected)


@in_turns("container", TEXTS)
def test_text_containers(model, container):
    texts, y = data("text")
    X = TEXTS[container](texts)
    assert_array_equal(
        make(model, "text").fit(X, y).predict_proba(X), fitted(model, "text").predict_proba(texts)
    )


@pytest.mark.parametrize("container", ["frame", "polars series"])
def test_the_tagger_reads_the_same_containers(container):
    texts, _ = data("protein", 8)
    y = [[letter < "M" for letter in text] for text in texts]
    assert tagger().fit(TEXTS[container](texts), y).automaton_ == tagger().fit(texts, y).automaton_


@in_turns("form", LABEL_FORMS)
def test_label_forms(model, form):
    expected, y = reference(model), LABEL_FORMS[form](LABELS)
    clf = make(model, "series").fit(WHOLE, y)
    assert_array_equal(clf.predict_proba(WHOLE), expected)
    assert_array_equal(clf.classes_, np.unique(np.asarray(y)))


@both
def test_a_padded_integer_matrix_equals_its_lists(model):
    lists, y = data("events")
    matrix = np.array([case + [-1] * (12 - len(case)) for case in lists])
    clf = make(model, "events", pad_token=-1).fit(matrix, y)
    assert_array_equal(clf.predict_proba(matrix), fitted(model, "events").predict_proba(lists))


@both
@pytest.mark.parametrize(
    "spell",
    [str.lower, Seq, lambda s: s + "*", lambda s: f"{s[:10]}\r\n{s[10:]}\n"],
    ids=["lower", "Seq", "stop", "wrapped"],
)
def test_protein_spellings(model, spell):
    (X, y), clf = data("protein"), fitted(model, "protein")
    spelled = list(map(spell, X))
    assert_array_equal(clf.predict_proba(spelled), clf.predict_proba(X))
    assert_array_equal(
        make(model, "protein").fit(spelled, y).predict_proba(X), clf.predict_proba(X)
    )


@both
@pytest.mark.parametrize(("offset", "scale"), [(1e6, 1), (0, 1e-6), (0, 1e150)])
def test_units_do_not_matter(model, offset, scale):
    X, y = data("series")
    other, usual = offset + scale * X, fitted(model, "series")
    clf, rows = make(model, "series").fit(other, y), np.arange(len(X))
    assert_allclose(clf._read(other).padded(rows), usual._read(X).padded(rows), atol=1e-6)
    # Rounding can tip the greedy choice of prototypes, so the two models may differ in those.
    assert (clf.predict(other) == usual.predict(X)).mean() > 0.9
    assert np.abs(clf.predict_proba(other) - usual.predict_proba(X)).mean() < 0.02


@both
def test_constant_channels_booleans_and_a_class_of_one(model):
    X, y = data("channels")
    X[:, 1], X[2], y[0] = 7.0, 7.0, 9
    for cases in (X, X > 50):
        clf = make(model, "channels", early_stopping=True).fit(cases, y)
        assert np.isfinite(clf.predict_proba(cases)).all()
        assert 9 in clf.classes_


def test_panels_keep_their_names_and_can_be_split_by_case():
    X, y = data("channels")
    panel = multi_index(X)
    prototypes = make("scnpro", "channels").fit(panel, y).prototypes_
    assert prototypes.channel_names == ("lead0", "lead1")
    assert all(p.sample_id == f"case {p.sample_index:02}" for p in prototypes)
    assert_array_equal(
        *(cross_val_score(make("scnpro", "channels"), c, y, cv=2) for c in (as_cases(panel), X))
    )


@both
def test_an_explanation_keeps_the_input_as_it_was(model):
    X, _ = data("series")
    explanations, first = fitted(model, "series").explain(X), X[0].copy()
    X[:] = 0
    assert_array_equal(explanations[0].case.values[0], first)
    with pytest.raises(ValueError, match="read-only"):
        explanations[0].proba[0] = 1
