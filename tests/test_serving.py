"""Predicting in a fresh process: without torch, without a cache, and without the compiler."""

import json
import pickle
import textwrap

import numpy as np
import pytest

import protoseq
from tests.support.examples import BOTH, KINDS, ROOT, data, fitted, run_python

STORED = ROOT / "tests/stored"
SERVE = """
import pickle, sys
import numpy as np
import protoseq

for path, X, proba in pickle.loads(open(sys.argv[1], "rb").read()):
    is_pickle = path.suffix == ".pickle"
    model = pickle.loads(path.read_bytes()) if is_pickle else protoseq.load(path)
    model.predict(X)
    print(*model.explain(X))
    if proba is not None:
        assert np.allclose(model.predict_proba(X), proba, atol=1e-4), path
    assert not {"torch", "skorch"} & set(sys.modules), path
"""


def new_models(folder, n_cases):
    for model in BOTH:
        for kind in KINDS:
            clf, X = fitted(model, kind), data(kind)[0][:n_cases]
            protoseq.save(clf, folder / f"{model}-{kind}")
            yield folder / f"{model}-{kind}", X, clf.predict_proba(X)


def released_models():
    """Every default model since 0.2.0, and every automaton."""
    for path in sorted(STORED.glob("format*/**/*.protoseq")):
        model, X = protoseq.load(path), json.loads(path.with_suffix(".json").read_text())["X"][:2]
        if getattr(model, "encoder_", None) not in ("convolution", "summary", "sentences"):
            is_series = model.input_type_ == "series"
            X = [np.array(case, dtype=float) for case in X] if is_series else X
            yield from ((own, X, None) for own in (path, path.with_suffix(".pickle")))


def test_stored_models_predict_and_explain_without_torch(tmp_path):
    jobs = [*new_models(tmp_path, 3), *released_models()]
    (tmp_path / "jobs").write_bytes(pickle.dumps(jobs))
    assert len(jobs) > 60
    run_python(SERVE, tmp_path / "jobs")


def test_the_plain_kernels_predict_what_the_compiled_ones_do(tmp_path, monkeypatch):
    (tmp_path / "jobs").write_bytes(pickle.dumps(list(new_models(tmp_path, 2))))
    monkeypatch.setenv("NUMBA_DISABLE_JIT", "1")
    run_python(SERVE, tmp_path / "jobs")


@pytest.fixture
def loops(tmp_path):
    """A folder with a module in which one kernel calls another."""
    source = """
        from protoseq.compiled import kernel

        @kernel
        def square(x):
            return x * x

        @kernel
        def fourth_power(x):
            return square(square(x))
    """
    (tmp_path / "loops.py").write_text(textwrap.dedent(source))
    return tmp_path


def call(folder):
    """The result, and whether the kernel came from the cache."""
    code = "import sys; sys.path.append(sys.argv[1]); from loops import fourth_power as f;"
    return run_python(code + "print(f(3), bool(f.stats.cache_hits))", folder).split()


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_truncated_cache_is_compiled_again_and_mended(loops, suffix, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(loops / "cache"))
    assert call(loops) == ["81", "False"]
    for n, path in enumerate(loops.glob(f"cache/*/*.{suffix}")):
        path.write_bytes(path.read_bytes()[: 40 * n])
    assert call(loops) == ["81", "False"]
    assert call(loops) == ["81", "True"]


def test_kernels_work_where_no_folder_can_be_written(loops, monkeypatch):
    # Permissions do not bind root, but nobody can make a folder where a file stands.
    (loops / "__pycache__").touch()
    for name in ("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"):
        monkeypatch.setenv(name, str(loops / "__pycache__"))
    assert call(loops) == ["81", "False"]
