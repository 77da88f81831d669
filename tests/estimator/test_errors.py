"""Bad input and bad parameters get an error that names the cause."""

import sys

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import sparse
from sklearn.exceptions import NotFittedError

from protoseq import SCNProClassifier, VQRNNClassifier, VQRNNTagger
from tests.support.examples import BOTH, data, fitted, make, run_python, tagger

both = pytest.mark.parametrize("model", BOTH)
BAD_X = {
    "Case 1 is missing": ["a b", None, "c d"],
    "Case 2 is missing": ["a b", "c d", float("nan")],
    "Case 1 holds infinity at step 2": np.array([[0, 1, 2], [0, 1, np.inf], [0, 1, 2]]),
    "Case 2 is all NaN": [np.ones(3), np.ones(2), np.full(4, np.nan)],
    "single string": "abc",
    "mixes kinds": ["a b", [1.0, 2.0], "c"],
    "Case 1 has 3 channels": [np.ones((2, 5)), np.ones((3, 6)), np.ones((2, 5))],
    "Remove the vectoriser": sparse.csr_array(np.eye(3)),
    "no cases": [],
    "4 dimensions": np.ones((3, 1, 1, 2)),
    "Every case in X is empty": ["", " ", ""],
}


@pytest.mark.parametrize("model", [*BOTH, "tagger"])
@pytest.mark.parametrize("message", BAD_X)
def test_bad_cases(model, message):
    estimator = tagger() if model == "tagger" else make(model, "series")
    with pytest.raises(ValueError, match=message):
        estimator.fit(BAD_X[message], [0, 1, 0])


@both
@pytest.mark.parametrize(
    ("y", "weights", "message"),
    [
        ([0.1, 0.2, 0.3], None, "continuous"),
        ([0, 1], None, "3 cases but y has 2"),
        ([0, None, 1], None, r"y\[1\] is missing"),
        ([0, "a", 1], None, "mixes strings and numbers"),
        ([[0, 2], [1, 0], [0, 1]], None, "0/1 indicator"),
        ([0, 1, 0], [1, -1, 1], r"sample_weight\[1\]"),
        ([0, 1, 0], [1, 1], "sample_weight has 2"),
    ],
)
def test_bad_targets(model, y, weights, message):
    with pytest.raises(ValueError, match=message):
        make(model, "series").fit(np.eye(3), y, sample_weight=weights)


@both
@pytest.mark.parametrize(
    ("kind", "X", "message"),
    [
        ("channels", np.ones((2, 3, 40)), "3 channels, but the model was fitted on 2"),
        ("channels", np.ones((2, 40, 2)), "swapped"),
        ("series", np.ones((2, 39)), "39 features"),
        ("series", ["some text"], "takes numeric series"),
        ("text", np.ones((2, 5)), "fitted on text"),
    ],
)
def test_input_unlike_the_training_data(model, kind, X, message):
    for method in ("predict", "explain", "transform"):
        with pytest.raises(ValueError, match=message):
            getattr(fitted(model, kind), method)(X)


@pytest.mark.parametrize("kind", [SCNProClassifier, VQRNNClassifier, VQRNNTagger])
def test_every_parameter_refuses_nonsense_by_name(kind):
    for name in kind().get_params():
        for value in (object(), float("nan"), -2.5, *(["nonsense"] * (name != "pad_token"))):
            with pytest.raises(ValueError, match=name):
                kind(**{name: value}).fit(
                    np.eye(3), np.eye(3) if kind is VQRNNTagger else [0, 1, 0]
                )


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (SCNProClassifier(filter_sizes=()), "filter_sizes"),
        (SCNProClassifier(filter_sizes=(3, 1.5)), "filter_sizes"),
        (SCNProClassifier(filter_sizes=[[3], [2, 1]]), "filter_sizes"),
        (SCNProClassifier(n_prototypes=True), "n_prototypes"),
        (SCNProClassifier(encoder="summary", n_layers=2), "encoder='convolution'"),
        (SCNProClassifier(embeddings={"a": [1.0]}), "Vectors are for tokens"),
        (VQRNNClassifier(solver="annealed", n_layers=2), "straight-through"),
        (VQRNNClassifier(quantize_patches=False, merge_states=True), "needs an automaton"),
    ],
)
def test_parameters_that_do_not_fit_together(estimator, message):
    with pytest.raises(ValueError, match=message):
        estimator.fit(*data("series"))


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a GPU")
@both
def test_a_missing_device_is_named_and_auto_falls_back(model):
    with pytest.raises(ValueError, match="device='cuda' is not available"):
        make(model, "series", device="cuda").fit(*data("series"))
    assert make(model, "series", device="auto").fit(*data("series")).device_ == "cpu"


@both
def test_an_unfitted_estimator_says_so(model):
    for method in ("predict", "explain", "transform"):
        with pytest.raises(NotFittedError):
            getattr(make(model, "series"), method)(np.eye(3))


PAST_THE_LIMITS = """
import re, resource
import numpy as np
from protoseq import SCNProClassifier, VQRNNClassifier

X, y = np.random.default_rng(0).normal(size=(6, 20)), [0, 1] * 3
words = [[f"w{n}" for n in range(case, 48_000, 6)] for case in range(6)]
endless = np.broadcast_to(np.float32(1), (6, 10**9))
SCNProClassifier(max_epochs=1).fit(X, y)
in_use = int(re.search(r"VmSize:\\s*(\\d+)", open("/proc/self/status").read())[1]) * 1024
resource.setrlimit(resource.RLIMIT_AS, (in_use + 2**28,) * 2)
for estimator, cases in [
    (SCNProClassifier(n_prototypes=10**9), X),
    (SCNProClassifier(filter_sizes=(10**9,)), X),
    (SCNProClassifier(filter_sizes=(10**5,), n_layers=2, latent_dim=4_096), X),
    (SCNProClassifier(), endless),
    (VQRNNClassifier(n_prototypes=10**9), X),
    (VQRNNClassifier(n_prototypes=4_000), words),
    (VQRNNClassifier(n_prototypes=4_000, solver="annealed"), X),
    (VQRNNClassifier(), endless),
]:
    try:
        estimator.fit(cases, y)
    except ValueError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory the Linux way")
def test_limits_refuse_before_allocating():
    assert run_python(PAST_THE_LIMITS).count("above the limit") == 8


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (pd.DataFrame({"title": ["a b c d e f"] * 3, "body": ["g h"] * 3}), "Column 'title'"),
        (pd.DataFrame({"t0": [1, 2, 3], "id": ["a", "b", "c"]}), "Column 'id'"),
        ([pd.DataFrame({"when": pd.date_range("2020", periods=2), "x": [1, 2]})] * 3, "'when'"),
    ],
)
def test_a_table_of_different_things_names_the_odd_column(X, message):
    with pytest.raises(ValueError, match=message):
        make("scnpro", "series").fit(X, [0, 1, 0])


def test_mistakes_that_would_otherwise_pass_silently():
    with pytest.raises(ValueError, match="Case 1 has pad_token before"):
        tagger(input_type="tokens", pad_token=0).fit([[1, 0], [0, 1]], np.eye(2))
    with pytest.raises(ValueError, match="pad_token is set"):
        make("scnpro", "text", pad_token="_").fit(["ab_", "ba_"], [0, 1])
    with pytest.raises(ValueError, match="tokenizer returned"):
        make("vqrnn", "text", tokenizer=lambda text: [(text, text)]).fit(["a", "b"], [0, 1])
    with pytest.raises(ValueError, match="encode"):
        fitted("vqrnn", "text").automaton_.predict(["The food was awful"])
    frames = [pd.DataFrame(np.eye(2) * n, columns=["a", "b"]) for n in (1, 2)]
    with pytest.raises(ValueError, match="Order them as in fit"):
        make("scnpro", "series").fit(frames, [0, 1]).predict(
            [frames[0].set_axis(["b", "c"], axis=1)]
        )
