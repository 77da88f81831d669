"""What an estimator shows of its parameters, and of input that has a row for each step."""

import pickle

import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from tests.support.examples import BOTH, data, fitted, make


class Unprintable(list):
    def __repr__(self):
        raise AssertionError("A vector was printed.")


@pytest.mark.parametrize("model", BOTH)
def test_a_table_of_vectors_is_neither_printed_nor_copied(model):
    vectors = {f"w{n}": Unprintable([1.0, 0.0]) for n in range(2_000)}
    clf = make(model, "text", embeddings=vectors)
    for shown in (clf, clone(clf), GridSearchCV(make_pipeline(clf), {}), clf.to_sktime().clone()):
        assert "<2,000 vectors>" in repr(shown)
        assert "2,000 vectors" in shown._repr_html_()
    assert clf.embeddings is vectors
    assert clone(clf).embeddings["w7"] is vectors["w7"]
    restored = pickle.loads(pickle.dumps(clone(clf))).embeddings
    assert (type(restored), restored) == (dict, vectors)


@pytest.mark.parametrize("model", BOTH)
def test_sktime_is_told_that_a_seed_settles_the_fit(model):
    assert make(model, "series").get_tag("property:randomness") == "derandomized"


def test_the_features_of_an_event_table_are_indexed_by_case():
    log = pd.DataFrame({"case": list("aabb"), "activity": list("xyyx"), "timestamp": range(4)})
    clf = make("vqrnn", "text").set_output(transform="pandas")
    assert clf.fit_transform(log, [0, 1]).index.tolist() == ["a", "b"]


def test_score_warns_of_a_label_that_is_spelled_otherwise_than_in_fit():
    with pytest.warns(UserWarning, match="Entry 1 of y is 'Bad ', but the model's class is 'bad'"):
        fitted("vqrnn", "text").score(data("text")[0][:2], ["good", "Bad "])
