import pickle
import sys

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal

import protoseq
from protoseq import SCNProClassifier
from protoseq.automata.walking import Strings
from protoseq.scnpro.encoders.phrases.module import PhraseModule
from tests.support.examples import data, fitted, run_python

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
NOUNS = ["soup", "room", "bus", "film", "staff", "view"]


def opinions(words):
    pairs = [
        (f"the {n} was {word}", label) for label in words for word in words[label] for n in NOUNS
    ]
    return [text for text, _ in pairs], [label for _, label in pairs]


def test_distances_and_gradients_follow_the_table_of_substitutes():
    rng = np.random.default_rng(0)
    phrases = np.array([[1, 0, 0], [2, 3, 0], [4, 0, 0], [5, 6, 1], [3, 2, 0]])
    substitutes = [
        (word, j, place)
        for (j, place), own in np.ndenumerate(phrases)
        for word in range(1, 8)
        if own and word != own and rng.random() < 0.7
    ]
    state = {"phrases": phrases, "substitutes": np.array(substitutes)}
    state |= {"max_likeness": np.ones(len(substitutes)), "vectors": np.zeros((6, 1))}
    matcher = PhraseModule(state | {"likeness": rng.uniform(0.2, 0.9, len(substitutes))}).double()
    cases = [[3, 0, 2, 5, 1, 6], [2], [], [6, 6, 4], [5, 6], [9, 7, 7, 5]]
    lengths = np.array([len(case) for case in cases])
    (found,) = matcher(Strings.joined(np.concatenate(cases).astype(int), lengths))

    plain = matcher.likeness.detach().clone().requires_grad_()
    table = dict(zip(substitutes, plain, strict=True))
    table |= {(own, j, place): 1 for (j, place), own in np.ndenumerate(phrases) if own}
    expected = torch.full((len(cases), 5), torch.inf, dtype=torch.float64)
    for row, case in enumerate(cases):
        for width in (1, 2, 3):
            rivals = [j for j in range(5) if np.count_nonzero(phrases[j]) == width]
            for start in range(max(len(case) - width + 1, 1)):
                window = list(enumerate([*case[start:], 0, 0, 0][:width]))
                sums = [sum(1 - table.get((word, j, at), 0) for at, word in window) for j in rivals]
                for j, total in zip(rivals, sums, strict=True):
                    distance = total * min(1, 2 / width)
                    if total <= min(sums) and distance < min(expected[row, j], 1):
                        expected[row, j] = distance
    assert_allclose(found.detach(), expected.detach(), atol=1e-9)
    for distances in (found, expected):
        distances[distances < 1].sin().sum().backward()
    assert plain.grad.abs().sum() > 0
    assert_allclose(matcher.likeness.grad, plain.grad, atol=1e-8)


def test_a_kept_prototype_keeps_even_its_faint_substitutes():
    state = {
        "phrases": np.array([[1], [2]]),
        "vectors": np.eye(2),
        "substitutes": np.array([[3, 0, 0], [4, 1, 0]]),
        "likeness": np.array([0.5, 0.02]),
        "max_likeness": np.ones(2),
    }
    kept = PhraseMatcher(PhraseMatcher(state).keeping(np.array([False, True])))
    (distances,) = kept(Strings.joined(np.array([3, 4]), np.array([1, 1])))
    assert_allclose(distances.detach(), [[np.inf], [0.98]], atol=1e-6)


def test_a_phrase_is_cited_where_it_says_more_than_its_words():
    X, y = opinions({"good": ["good", "tasty", "not bad"], "bad": ["bad", "awful", "not good"]})
    clf = SCNProClassifier(random_state=0).fit(X * 5, y * 5)
    assert clf.score(X, y) == 1
    explanation = clf.explain(["the hotel was not good"])[0]
    assert (explanation.prediction, explanation.cited[0].text) == ("bad", "not good")
    assert not {"was tasty", "was awful"} & {prototype.text for prototype in clf.prototypes_}


def test_a_prototype_has_its_usual_spelling():
    X, y = opinions({"good": ["tasty"] * 6 + ["TASTY"], "bad": ["awful"] * 6 + ["AWFUL"]})
    texts = {p.text for p in SCNProClassifier(random_state=0).fit(X, y).prototypes_}
    assert {"tasty", "awful"} <= texts


def test_a_word_of_the_same_class_is_a_weak_match_and_another_form_of_a_word_a_strong_one():
    X, y = opinions({"good": ["tasty"] * 4, "bad": ["disappointing"] * 4})
    X, y = [*X, "disappointingly", "disappointingly", "mouldy", "mouldy"], [*y, *["bad"] * 4]
    clf = SCNProClassifier(n_prototypes=1, filter_sizes=(1,), random_state=0).fit(X, y)
    prototype = clf.prototypes_[0]
    assert prototype.text == "disappointing"
    found = clf.transform(["disappointingly", "mouldy", "tasty"])[:, 0]
    form, unrelated, opposite = (found - prototype.floor) / (1 - prototype.floor)
    assert form > 0.4 > 0.15 > unrelated > opposite == 0


def test_a_common_word_is_no_substitute_for_a_rare_and_unrelated_one():
    X = ["superb"] * 30 + ["fine"] * 60 + ["fine"] * 45 + ["poor"] * 45
    clf = SCNProClassifier(n_prototypes=1, tokenizer="word", random_state=0).fit(
        X, [1] * 90 + [0] * 90
    )
    (found,) = [prototype for prototype in clf.prototypes_ if prototype.label == 1]
    assert (found.text, found.support) == ("superb", pytest.approx(1 / 3))


def test_a_negation_that_training_never_saw_is_matched_with_one_that_it_did():
    good, bad = ["good", "tasty", "fun", "nice"], ["bad", "awful", "dull"]
    X, y = opinions(
        {
            "good": good * 2 + ["not bad", "not awful", "never dull"],
            "bad": bad * 2 + ["not good", "not tasty", "never fun"],
        }
    )
    clf = SCNProClassifier(random_state=0).fit(X * 2, y * 2)
    new = clf.explain(["the bus was never tasty", "the bus was never awful"])
    assert [(e.prediction, e.cited[0].text) for e in new] == [
        ("bad", "never tasty"),
        ("good", "never awful"),
    ]


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_unknown_words_match_nothing():
    (explanation,) = fitted("scnpro", "text").explain(["zzz qqq xxx"])
    assert not explanation.cited
    assert_allclose(explanation.logits, explanation.baseline)


def test_an_added_phrase_may_hold_words_that_training_never_saw():
    X, y = data("text")
    more = [*X, "simply scrumptious"], np.append(y, "good")
    edited = fitted("scnpro", "text").edit_prototypes(*more, add=[(30, 0, 2)])
    found = edited.transform(["it was simply scrumptious", "the food was unheard of"])[:, -1]
    assert_allclose(found, [1, edited.prototypes_[-1].floor])


def test_a_word_of_the_mapping_matches_unseen_and_an_unrelated_one_is_not_stored():
    vectors = {"tasty": [1, 0, 0], "yummy": [0.9, 0, 0.1], "awful": [0, 1, 0], "tax": [-1, -1, 1]}
    clf = SCNProClassifier(embeddings=vectors, random_state=0)
    clf.fit(*opinions({"good": ["tasty"], "bad": ["awful"]}))
    top = clf.explain(["the soup was yummy"])[0].cited[0]
    assert (top.text, clf.prototypes_[top.prototype].text) == ("yummy", "tasty")
    assert b"tax" not in pickle.dumps(clf.set_params(embeddings=None))


def test_a_hugging_face_model_matches_unseen_words_and_is_not_needed_later(tmp_path):
    transformers = pytest.importorskip("transformers")
    try:
        transformers.AutoConfig.from_pretrained(MODEL)
    except OSError:
        pytest.skip("the model cannot be downloaded")
    X, y = opinions({"good": ["wonderful", "excellent"], "bad": ["terrible", "awful"]})
    before = torch.get_rng_state()
    clf = SCNProClassifier(embeddings=MODEL, random_state=0).fit(X, y)
    assert torch.equal(torch.get_rng_state(), before)
    new = ["the soup was fantastic", "the soup was horrible"]
    assert [(e.prediction, e.cited[0].text) for e in clf.explain(new)] == [
        ("good", "fantastic"),
        ("bad", "horrible"),
    ]
    assert_array_equal(
        SCNProClassifier(embeddings=MODEL, random_state=0).fit(X, y).coef_, clf.coef_
    )
    protoseq.save(clf, tmp_path / "model")
    assert (tmp_path / "model").stat().st_size < 1_000_000
    code = "import sys; sys.modules['transformers'] = None; import protoseq; "
    code += "print(*protoseq.load(sys.argv[1]).predict(sys.argv[2:]))"
    assert run_python(code, tmp_path / "model", *new).split() == ["good", "bad"]


def test_a_missing_extra_or_model_is_named(tmp_path, monkeypatch):
    pytest.importorskip("transformers")
    with pytest.raises(ValueError, match="neither a folder with a Hugging Face model"):
        SCNProClassifier(embeddings=tmp_path).fit(*data("text"))
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(ImportError, match=r"protoseq\[pretrained\]"):
        SCNProClassifier(embeddings="some/model").fit(*data("text"))
