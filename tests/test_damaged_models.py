"""A stored model whose arrays disagree is refused on loading, before any kernel reads them."""

import copy
import json
import pickle

import numpy as np
import pytest

import protoseq
from tests.support.examples import BOTH, KINDS, ROOT, data, fitted

# A model of sentences cannot predict without a download.
STORED = [
    path
    for path in sorted((ROOT / "tests/stored").glob("format*/**/*.protoseq"))
    if path.parent.name != "sentences"
]
N_EDITS = 25


def leaves(node):
    """Each array and whole number in a fitted state, as its container and its key."""
    is_dict = isinstance(node, dict)
    for key, value in node.items() if is_dict else enumerate(node[:2]):
        if isinstance(value, dict | list) and key not in ("history", "resolved"):
            yield from leaves(value)
        elif isinstance(value, np.ndarray) or type(value) is int:
            yield node, key


def damaged(value, rng):
    if not isinstance(value, np.ndarray):
        return int(rng.choice([-1, 0, value + 1, value - 1, 2**31]))
    if value.dtype.kind in "iu" and value.size and rng.random() < 0.5:
        wrong = value.astype(np.int64)
        wrong.flat[rng.integers(value.size)] = rng.choice([-1, -(2**30), value.max() + 1, 2**30])
        return wrong
    if value.dtype.kind == "f" and value.size and rng.random() < 0.2:
        return np.full_like(value, np.nan)
    axis = rng.integers(value.ndim)
    size = value.shape[axis]
    shapes = [
        value.take(np.arange(size // 2), axis),
        value.take(np.arange(max(size - 1, 0)), axis),
        np.concatenate([value, value], axis),
        value.T,
        value.ravel(),
        value[None],
    ]
    return shapes[rng.integers(len(shapes))]


def assert_damage_is_refused_or_harmless(estimator, X):
    rng, n_refused = np.random.default_rng(0), 0
    for _ in range(N_EDITS):
        state = copy.deepcopy(estimator.__getstate__())
        places = list(leaves(state["fitted"]))
        node, key = places[rng.integers(len(places))]
        node[key] = damaged(node[key], rng)
        opened = type(estimator)()
        try:
            opened.__setstate__(state)
        except ValueError:
            n_refused += 1
        else:
            assert len(opened.predict(X)) == len(list(map(repr, opened.explain(X)))), key
            if hasattr(opened, "predict_proba"):
                assert all(np.isfinite(own).all() for own in opened.predict_proba(X)), key
            if hasattr(opened, "n_states_"):
                assert np.isfinite(opened.net_.predict_proba(X)).all(), key
    assert n_refused


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("path", STORED, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_released_model_with_other_shapes_or_indexes(path):
    estimator, X = protoseq.load(path), json.loads(path.with_suffix(".json").read_text())["X"][:2]
    if estimator.input_type_ == "series":
        X = [np.array(case, dtype=float) for case in X]
    assert_damage_is_refused_or_harmless(estimator, X)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("model", BOTH)
def test_a_new_model_with_other_shapes_or_indexes(model, kind):
    assert_damage_is_refused_or_harmless(fitted(model, kind), data(kind)[0][:2])


def test_both_routes_name_the_damage(tmp_path):
    clf = copy.deepcopy(fitted("scnpro", "text"))
    head = clf._fitted["model"]["network"]["head"]
    head["labels"] = head["labels"] + 3
    protoseq.save(clf, tmp_path / "model")
    with pytest.raises(ValueError, match="damaged: labels holds a number that is not from 0 to 2"):
        protoseq.load(tmp_path / "model")
    with pytest.raises(ValueError, match="damaged: labels"):
        pickle.loads(pickle.dumps(clf))
