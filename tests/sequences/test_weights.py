import numpy as np
import pytest
from numpy.testing import assert_allclose

from protoseq.sequences.targets.labels import read_targets
from tests.support.examples import make


@pytest.mark.parametrize(
    ("labels", "class_weight"),
    [("112", {"1": 1, "2": 4}), ("112", {1: 1, 2: 4}), ([1, 1, 2], {"2": 4}), ("aab", {"b": 4})],
)
def test_class_weights_find_their_labels(labels, class_weight):
    assert_allclose(read_targets(list(labels), 3, None, class_weight).weights, [0.5, 0.5, 2])


def test_a_misspelled_class_weight_is_refused():
    with pytest.raises(ValueError, match=r"keys \['B'\], but the classes are \['a', 'b'\]"):
        read_targets(list("aab"), 3, None, {"B": 4})


@pytest.mark.parametrize("y", [[0, 0, 1, 1, 2], np.eye(3)[[0, 0, 1, 1, 2]]])
def test_balanced_classes_weigh_the_same_after_sample_weights(y):
    assert_allclose(
        read_targets(y, 5, [1, 3, 0, 0.1, 0], "balanced").weights, [3 / 8, 9 / 8, 0, 1.5, 0]
    )


def test_a_case_of_weight_zero_leaves_no_token():
    clf = make("vqrnn", "text").fit(["a b", "b a", "secret a"] * 2, [0, 1, 0] * 2, [1, 1, 0] * 2)
    assert set(clf.automaton_.alphabet) == {"a", "b", "<unknown>"}
