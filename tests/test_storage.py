import datetime
import json
import os
import pickle
import pickletools
import zipfile

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.pipeline import make_pipeline
from skorch.callbacks import EpochTimer

import protoseq
from tests.support.examples import BOTH, KINDS, MODELS, ROOT, data, fitted, make, run_python

STORED = ROOT / "tests/stored"


@pytest.fixture
def path(tmp_path):
    protoseq.save(fitted("vqrnn", "text"), tmp_path / "model.protoseq")
    return tmp_path / "model.protoseq"


def rewrite(path, change=lambda document: document, block=None):
    with zipfile.ZipFile(path) as old:
        document, block = json.loads(old.read("model.json")), block or old.read("arrays.bin")
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as new:
        new.writestr("model.json", json.dumps(change(document)))
        new.writestr("arrays.bin", block)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("model", MODELS)
def test_a_saved_model_comes_back_whole(model, kind, tmp_path):
    clf, (X, _) = fitted(model, kind), data(kind)
    protoseq.save(clf, tmp_path / "model")
    loaded = protoseq.load(tmp_path / "model")
    assert loaded.explain(X) == clf.explain(X)
    assert (loaded.get_params(), loaded.history_) == (clf.get_params(), clf.history_)
    assert loaded.prototypes_ == clf.prototypes_
    assert loaded.predict(X).dtype == clf.predict(X).dtype


IN_A_NEW_PROCESS = """
import pickle, sys
from pathlib import Path
import joblib, sktime.base, torch, protoseq

torch.set_num_threads(1)
for folder in map(Path, sys.argv[1:]):
    X, explanations, prototypes = joblib.load(folder / "expected")
    for clf in [
        protoseq.load(folder / "save"),
        pickle.loads((folder / "pickle").read_bytes()),
        joblib.load(folder / "joblib"),
        sktime.base.load(folder / "sktime.zip"),
    ]:
        print(clf.explain(X) == explanations and clf.prototypes_ == prototypes)
"""


def test_every_route_gives_the_same_model_in_a_new_process(tmp_path):
    for model, kind in [(model, kind) for model in BOTH for kind in ("ragged", "text")]:
        clf, (X, _), folder = fitted(model, kind), data(kind), tmp_path / f"{model}-{kind}"
        folder.mkdir()
        protoseq.save(clf, folder / "save")
        (folder / "pickle").write_bytes(pickle.dumps(clf))
        joblib.dump(clf, folder / "joblib")
        clf.save(folder / "sktime")
        joblib.dump((X, clf.explain(X), clf.prototypes_), folder / "expected")
    assert run_python(IN_A_NEW_PROCESS, *tmp_path.iterdir()).split() == ["True"] * 16


@pytest.mark.parametrize("model", MODELS)
def test_a_pickle_names_no_internal_class(model):
    words = [
        arg
        for _, arg, _ in pickletools.genops(pickle.dumps(fitted(model, "text")))
        if isinstance(arg, str)
    ]
    assert [word for word in words if word.startswith(("protoseq", "torch", "skorch"))] == [
        "protoseq"
    ]


@pytest.mark.parametrize(
    "index",
    [
        pd.date_range("2020-03-20", periods=30, tz="Europe/Oslo"),
        pd.period_range("2020-01", periods=30, freq="M"),
        pd.MultiIndex.from_product([range(15), ["left", "right"]]),
        pd.Index([datetime.date(2020, 1, day + 1) for day in range(30)]),
        pd.timedelta_range(0, periods=30),
    ],
    ids=lambda index: type(index).__name__,
)
def test_index_labels_and_odd_parameters_survive(index, tmp_path):
    X, y = data("series")
    odd = {
        "class_weight": {np.int64(1): 2.0},
        "random_state": np.random.RandomState(0),
        "filter_sizes": np.array([5]),
    }
    clf = make("scnpro", "series", **odd).fit(pd.DataFrame(X, index=index).add_prefix("t"), y)
    protoseq.save(clf, tmp_path / "model")
    loaded = protoseq.load(tmp_path / "model")
    assert [p.sample_id for p in loaded.prototypes_] == [
        index[p.sample_index] for p in clf.prototypes_
    ]
    assert (loaded.class_weight, loaded.random_state.rand()) == ({1: 2.0}, clf.random_state.rand())
    assert_array_equal(loaded.feature_names_in_, clf.feature_names_in_)


def test_save_names_what_it_cannot_store_and_keeps_the_old_file(path):
    X, y = data("text")
    before, clf = path.read_bytes(), make("scnpro", "text", tokenizer=str.split).fit(X, y)
    with pytest.raises(ValueError, match=r"tokenizer 'str\.split'"):
        protoseq.save(clf, path)
    with pytest.raises(ValueError, match="not a Pipeline"):
        protoseq.save(make_pipeline(clf), path)
    assert path.read_bytes() == before
    assert pickle.loads(pickle.dumps(clf)).explain(X) == clf.explain(X)


def test_callbacks_are_dropped_with_a_warning(path):
    with pytest.warns(UserWarning, match="callbacks"):
        protoseq.save(make("scnpro", "text", callbacks=[EpochTimer()]), path)
    loaded = protoseq.load(path)
    assert (loaded.callbacks, loaded.is_fitted) == (None, False)


def test_a_failed_write_leaves_the_old_file_and_nothing_else(path, monkeypatch):
    def disk_full(descriptor):
        raise OSError("disk full")

    before = path.read_bytes()
    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(OSError, match="disk full"):
        protoseq.save(fitted("scnpro", "text"), path)
    assert (list(path.parent.iterdir()), path.read_bytes()) == ([path], before)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda path: rewrite(path, lambda d: d | {"format": 99}), "newer"),
        (lambda path: rewrite(path, lambda d: d | {"estimator": "VQRNNTagger"}), "altered"),
        (lambda path: rewrite(path, block=b"other arrays"), "altered"),
        (lambda path: rewrite(path, block=bytes(50_000_000)), "too large"),
        (lambda path: path.write_bytes(path.read_bytes()[:-30]), "truncated"),
        (lambda path: path.write_bytes(pickle.dumps(fitted("vqrnn", "text"))), "did not write it"),
    ],
)
def test_a_bad_file_is_refused(path, damage, message):
    damage(path)
    with pytest.raises(ValueError, match=message):
        protoseq.load(path)


def test_random_damage_is_refused_or_harmless(path):
    rng, intact, n_refused = np.random.default_rng(0), path.read_bytes(), 0
    places = [
        *range(60),
        *range(len(intact) - 140, len(intact)),
        *rng.integers(len(intact), size=100),
    ]
    for place in places:
        damaged = bytearray(intact)
        damaged[place] ^= rng.integers(1, 256)
        path.write_bytes(damaged if place % 7 else damaged[:place])
        try:
            loaded = protoseq.load(path)
        except ValueError:
            n_refused += 1
        else:
            assert loaded.automaton_ == fitted("vqrnn", "text").automaton_
    assert n_refused > len(places) / 2


@pytest.mark.parametrize("form", ["protoseq", "pickle"])
@pytest.mark.parametrize(
    "expected", sorted(STORED.glob("format*/*.json")), ids=lambda p: f"{p.parent.name}-{p.stem}"
)
def test_models_stored_by_every_release_still_open(expected, form):
    """Never regenerate these files. A new format adds a folder of its own."""
    file, known = expected.with_suffix(f".{form}"), json.loads(expected.read_text())
    clf = protoseq.load(file) if form == "protoseq" else pickle.loads(file.read_bytes())
    X = [
        np.array(case, dtype=float) if clf.input_type_ == "series" else case for case in known["X"]
    ]
    for explanation, case in zip(clf.explain(X), known["explanations"], strict=True):
        assert_array_equal(explanation.prediction, case["prediction"])
        assert_allclose(explanation.proba, case["proba"], atol=1e-5)
        frame = explanation.to_frame()
        assert frame[list(case["first_rows"])].head(1).to_dict("list") == case["first_rows"]
    for prototype, fields in zip(clf.prototypes_, known["prototypes"], strict=True):
        for name, value in fields.items():
            assert_array_equal(np.ravel(getattr(prototype, name)), np.ravel(value))
    assert clf.net_.initialized_


@pytest.mark.parametrize(
    "expected",
    sorted(STORED.glob("format*/records/[sv]*.json")),
    ids=lambda p: f"{p.parent.parent.name}-{p.stem}",
)
def test_records_pickled_by_every_release_still_open(expected):
    known = json.loads(expected.read_text())
    records = pickle.loads(expected.with_suffix(".pickle").read_bytes())
    assert_allclose([e.proba for e in records["explanations"]], known["proba"])
    for name, record in records.items():
        frame = record.to_frame()
        for column, values in known[name].items():
            assert_array_equal(frame[column].tolist(), values)
        assert record._repr_html_()
    assert records["explanation"] == records["explanations"][1]
    assert records["explanation"].plot().figure is not records["prototypes"].plot().figure


@pytest.mark.parametrize(
    "expected",
    sorted(STORED.glob("format*/records/adapter-*.json")),
    ids=lambda p: f"{p.parent.parent.name}-{p.stem}",
)
def test_sktime_adapters_pickled_by_every_release_still_open(expected):
    known = json.loads(expected.read_text())
    adapter, X = pickle.loads(expected.with_suffix(".pickle").read_bytes()), np.array(known["X"])
    assert_allclose(adapter.predict_proba(X), known["proba"], atol=1e-5)
    assert_allclose([e.proba for e in adapter.explain(X)], known["proba"], atol=1e-5)


@pytest.mark.parametrize("record", [{"_is_fitted": True}, {"_state": "fitted"}, {}])
def test_an_adapter_knows_its_fit_whichever_sktime_pickled_it(record):
    adapter = pickle.loads((STORED / "format1/records/adapter-scnpro.pickle").read_bytes())
    for name in ("_is_fitted", "_state"):
        vars(adapter).pop(name, None)
    vars(adapter).update(record)
    assert pickle.loads(pickle.dumps(adapter)).is_fitted == bool(record)


@pytest.mark.parametrize(
    "expected", sorted(STORED.glob("format*/wrappers/*.json")), ids=lambda p: p.stem
)
def test_pipelines_and_automata_pickled_by_every_release_still_open(expected):
    known, wrapper = (
        json.loads(expected.read_text()),
        pickle.loads(expected.with_suffix(".pickle").read_bytes()),
    )
    X = np.array(known["X"]) if expected.stem == "adapter" else known["X"]
    assert_array_equal(wrapper.predict(X), known["labels"])


@pytest.mark.parametrize(
    "expected", sorted(STORED.glob("format*/rarer/*.json")), ids=lambda p: p.stem
)
def test_rarer_records_pickled_by_every_release_still_open(expected):
    records = pickle.loads(expected.with_suffix(".pickle").read_bytes())
    for column, values in json.loads(expected.read_text()).items():
        assert_allclose(records.to_frame()[column], values)
    assert records._repr_html_()


def test_a_pickled_profile_does_not_depend_on_the_version_of_pandas():
    prototype = fitted("scnpro", "dna").prototypes_[0]
    assert b"pandas" not in pickle.dumps(prototype)
    assert pickle.loads(pickle.dumps(prototype)).profile.equals(prototype.profile)


@pytest.mark.parametrize("expected", sorted(STORED.glob("format*/transducers/*.json")))
def test_transducers_stored_by_every_release_still_open(expected):
    known = json.loads(expected.read_text())
    for transducer in both_forms(expected):
        assert list(map(list, transducer.predict(known["X"]))) == list(map(list, known["outputs"]))


def both_forms(expected):
    saved = protoseq.load(expected.with_suffix(".protoseq"))
    return saved, pickle.loads(expected.with_suffix(".pickle").read_bytes())


@pytest.mark.parametrize("expected", sorted(STORED.glob("format*/regressors/*.json")))
def test_regressors_stored_by_every_release_still_open(expected):
    known = json.loads(expected.read_text())
    for reg in both_forms(expected):
        assert_allclose([own.prediction for own in reg.explain(known["X"])], known["numbers"], 1e-5)
