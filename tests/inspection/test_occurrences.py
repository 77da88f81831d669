import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.pipeline import make_pipeline

import protoseq
from tests.support.examples import KINDS, data, fitted


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("model", ["scnpro", "convolution"])
def test_the_best_place_is_the_cited_match_and_places_do_not_overlap(model, kind):
    clf, X = fitted(model, kind), data(kind)[0][:6]
    places = protoseq.occurrences(clf, X)
    assert list(places) == ["case", "prototype", "start", "stop", "strand", "similarity"]
    cited = {
        (case, match.prototype): match.similarity
        for case, explanation in enumerate(clf.explain(X))
        for match in explanation.cited
    }
    groups = places.groupby(["case", "prototype"])
    assert cited
    assert groups["similarity"].max().to_dict() == pytest.approx(cited, abs=1e-5)
    assert not (places["start"] < groups["stop"].shift()).any()
    assert set(places["strand"]) <= ({"+", "-"} if clf.reverse_complement_ else {None})


@pytest.mark.parametrize("kind", ["protein", "events"])
def test_each_copy_of_a_prototype_is_listed(kind):
    clf = fitted("scnpro", kind)
    number, prototype = next(
        (n, p) for n, p in enumerate(clf.prototypes_) if p.floor < 1 and not p.anchor
    )
    width, case = len(prototype.values), prototype.text or list(prototype.values)
    places = protoseq.occurrences(make_pipeline(clf), [case * 3]).query(f"prototype == {number}")
    assert places[["start", "stop"]].to_numpy().tolist() == (width * np.c_[0:3, 1:4]).tolist()
    assert_allclose(places["similarity"], 1)


def test_a_case_that_matches_nothing_gives_an_empty_frame():
    assert protoseq.occurrences(fitted("scnpro", "text"), [""]).shape == (0, 6)


def test_an_automaton_is_refused():
    with pytest.raises(ValueError, match="SCNPro"):
        protoseq.occurrences(fitted("vqrnn", "text"), data("text")[0])
