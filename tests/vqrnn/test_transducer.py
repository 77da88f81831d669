import html
import pickle
import re
import unicodedata
from functools import cache

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from protoseq import VQRNNTransducer, load, save
from protoseq.automata.transducer import Transducer
from tests.support.examples import ROOT


def rewrite(word):
    return list(word.replace("ab", "X").replace("c", "cc").replace("d", "") + "!")


def harmonise(word):
    return [*word, "lar" if f"a{word}".rfind("a") > f"a{word}".rfind("b") else "ler"]


def words(count, longest, seed=0):
    rng = np.random.default_rng(seed)
    return ["".join(rng.choice(list("abcd"), rng.integers(longest))) for _ in range(count)]


@cache
def learned(rule):
    X = words(500, 12)
    return VQRNNTransducer(max_epochs=40, random_state=0).fit(X, list(map(rule, X)))


def quick(**more):
    return VQRNNTransducer(**{"max_epochs": 2, "n_restarts": 1, "random_state": 0} | more)


@pytest.mark.parametrize("rule", [rewrite, harmonise])
def test_a_rule_is_learned_from_unaligned_pairs_and_holds_on_longer_words(rule):
    model, X = learned(rule), words(100, 50, seed=1)
    assert model.predict(X) == list(map(rule, X)) == model.automaton_.predict(model.encode(X))
    assert model.score(X, list(map(rule, X))) == 1


def test_the_net_writes_what_the_transducer_does_on_any_string():
    X = words(40, 6)
    stored = load(ROOT / "tests/stored/format2/transducers/letters.protoseq")
    for model in learned(harmonise), quick(lookahead=3).fit(X, list(map(rewrite, X))), stored:
        rng, letters = np.random.default_rng(0), [*model.automaton_.alphabet[1:], "?"]
        strings = ["".join(rng.choice(letters, length)) for length in [0, 900, *range(30)]]
        chunks = model.classes_[model.net_.predict(strings)]
        for string, output in zip(strings, model.predict(strings), strict=True):
            own, chunks = np.split(chunks, [len(string) + 1])
            assert [token for chunk in own for token in chunk] == output


def test_an_unseen_context_acts_as_the_part_of_it_that_was_seen():
    def spoken(word):
        return list(re.sub("c(?=e)", "s", word).replace("c", "k").replace("ab", "X"))

    rng = np.random.default_rng(0)
    X = ["".join(rng.choice(list("abcdefgh"), rng.integers(1, 8))) for _ in range(500)]
    X = [word for word in X if not re.search("ce[fgh]|[fg]c|ch|ba|abc", word)]
    model = VQRNNTransducer(max_epochs=40, random_state=0).fit(X, list(map(spoken, X)))
    unseen = ["cef", "acegd", "fce", "gca", "chd", "bab", "abce", "hfcehab"]
    assert model.predict(unseen) == list(map(spoken, unseen))


def test_a_letter_keeps_its_marks_however_they_are_typed():
    sounds = {"a": "e\u0303", "b": "t\u032a", "c": "i", "d": "\u0251\u0303"}
    X = words(80, 6)
    y = ["".join(map(sounds.get, word)) for word in X]
    model = quick().fit(X, [unicodedata.normalize("NFC", own) for own in y[:20]] + y[20:])
    assert model.predict(["bad"]) == [[sounds[letter] for letter in "bad"]]
    assert model.score(X, [unicodedata.normalize("NFC", own) for own in y]) == 1


def test_it_is_training_that_learns_the_rule():
    X = words(500, 12)
    y = list(map(rewrite, X))
    assert quick(learning_rate=1e-9).fit(X, y).score(X, y) < 0.6


def test_every_state_is_reached_in_training():
    X = words(40, 6)
    model = quick().fit(X, list(map(rewrite, X)))
    assert {state for e in model.explain(X) for state in e.states} == set(range(model.n_states_))


def test_an_explanation_shows_what_each_step_read_and_wrote():
    explanation = learned(rewrite).explain(["cab<a"])[0]
    assert explanation.written == (("c", "c"), (), ("X",), (), ())
    assert explanation.flushed == ("a", "!")
    assert explanation.to_frame()["written"].sum() == tuple(explanation.prediction)
    assert "Unknown to the model: '<' at step 3" in repr(explanation)
    assert html.escape("<") in explanation.to_html()
    assert "c c" in [text.get_text() for text in explanation.plot().texts]
    assert any("b:X" in text.get_text() for text in explanation.plot_path().texts)
    assert "b:X" in explanation.automaton.to_dot() and "end:a !" in str(explanation.automaton)
    assert pickle.loads(pickle.dumps(explanation)) == explanation


def test_it_is_stored_whole(tmp_path):
    model, X = learned(rewrite), words(20, 20, seed=2)
    save(model, tmp_path / "model")
    for copy in load(tmp_path / "model"), pickle.loads(pickle.dumps(model)):
        assert copy.automaton_ == model.automaton_
        assert (copy.net_.predict(X) == model.net_.predict(X)).all()
    assert Transducer.from_json(model.automaton_.to_json()) == model.automaton_
    with pytest.raises(ValueError, match="not a valid transducer"):
        Transducer.from_json(model.automaton_.to_json().replace('"writes": [[', '"writes": [[9, '))


def test_outputs_may_be_held_in_any_usual_way():
    X = words(60, 8)
    y = list(map(rewrite, X))
    expected = quick().fit(X, y).automaton_
    for form in (list(map("".join, y)), pd.Series(map(" ".join, y)), pd.DataFrame({"y": y})):
        assert clone(quick()).fit(X, form).automaton_ == expected
    ids = quick(pad_token=0).fit(np.array([[1, 2], [2, 0]]), np.array([[7, 8, 8], [8, 8, 0]]))
    assert ids.predict([[2, 1]]) == [[8, 8, 7]]


def test_a_case_of_weight_zero_leaves_no_trace():
    model = quick().fit(["ab", "ba", "az"], ["xy", "yx", "xsecret"], [1, 1, 0])
    assert model.automaton_ == quick().fit(["ab", "ba"], ["xy", "yx"]).automaton_


@pytest.mark.parametrize(("y", "cause"), [([0, 1], "single value"), (["x"], "y has 1")])
def test_bad_outputs_are_named(y, cause):
    with pytest.raises(ValueError, match=cause):
        quick().fit(["ab", "ba"], y)
