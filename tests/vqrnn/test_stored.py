"""A stored automaton is a checked value, which needs no torch."""

import json
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

from protoseq.features.summaries import WindowSummary
from tests.support.examples import ROOT, data, fitted, run_python

STORED = sorted(
    path
    for pattern in ("vqrnn-*", "tagger", "unquantised-*", "transducers/*")
    for path in (ROOT / "tests/stored").glob(f"format*/{pattern}.pickle")
)
WITHOUT_TORCH = """
import json, pickle, sys
from pathlib import Path
import numpy as np

for path in map(Path, sys.argv[1:]):
    model = pickle.loads(path.read_bytes())
    X = json.loads(path.with_suffix(".json").read_text())["X"]
    X = [np.array(case, dtype=float) for case in X] if model.input_type_ == "series" else X
    model.predict(X), repr(model.explain(X)[0]), getattr(model, "predict_proba", len)(X)
print({"torch", "skorch"} & set(sys.modules))
"""


def test_every_kind_predicts_and_explains_without_torch(tmp_path):
    (tmp_path / "new.pickle").write_bytes(pickle.dumps(fitted("vqrnn", "series")))
    (tmp_path / "new.json").write_text(f'{{"X": {data("series")[0][:2].tolist()}}}')
    assert len(STORED) > 20
    assert run_python(WITHOUT_TORCH, *STORED, tmp_path / "new.pickle").strip() == "set()"


@pytest.mark.parametrize(
    "path",
    [p for p in STORED if "letters" not in p.name],
    ids=lambda p: f"{p.parent.name}-{p.stem}",
)
def test_the_net_of_a_released_model_is_its_automaton(path):
    model = pickle.loads(path.read_bytes())
    X = json.loads(path.with_suffix(".json").read_text())["X"]
    X = [np.array(case, dtype=float) for case in X] if model.input_type_ == "series" else X
    assert_allclose(model.net_.predict_proba(X), np.vstack(model.predict_proba(X)), atol=1e-4)


def test_stored_texture_is_each_kernels_mean_response_over_the_observed_steps():
    rng = np.random.default_rng(0)
    x, kernels = rng.normal(size=(4, 2, 60)), rng.normal(scale=0.2, size=(3, 19, 8))
    summary = WindowSummary(30, 5, 6, (1, 2, 4), 5, kernels, np.zeros(40), np.ones(40))
    x[1, 0, 17] = np.nan
    window, expected = x[1, :, 10:40], []
    for dilation, own in zip((1, 2), kernels, strict=False):
        starts = range(0, 30 - 8 * dilation, 5)
        taps = [np.append(window[:, start::dilation][:, :9].T, 1) for start in starts]
        expected += list(np.nanmean(np.clip(taps @ own, -1, 1), axis=0))
    # The last kernels are wider than the window.
    assert_allclose(summary.summarise(x)[1, 2, 16:], expected + [0] * 8, atol=1e-10)
