import copy
import pickle
import sys
from functools import cache

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal

import protoseq
from protoseq import SCNProClassifier, SCNProRegressor
from protoseq.scnpro.encoders.phrases.matcher import PhraseMatcher
from protoseq.sequences.tokens.cases import Vocabulary
from tests.support.examples import data, fitted, run_python
from tests.support.guarantees import assert_prototypes_are_real

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
NOUNS = ["soup", "room", "bus", "film", "staff", "view"]


def opinions(words):
    pairs = [
        (f"the {n} was {word}", label) for label in words for word in words[label] for n in NOUNS
    ]
    return [text for text, _ in pairs], [label for _, label in pairs]


@cache
def reviews():
    """Three classes with phrases and rare forms, and a model whose words have substitutes."""
    X, y = opinions(
        {
            "good": ["lovely", "working well", "not terrible"] * 2,
            "bad": ["terrible", "disappointing", "not working", "not lovely"] * 2,
            "money": ["a refund", "overcharged"] * 2,
        }
    )
    X, y = [*X, "disappointingly", "not workin", "overcharges"], [*y, "bad", "bad", "money"]
    return SCNProClassifier(random_state=0).fit(X, y), X, y


@cache
def with_forms():
    """Its prototypes are "disappointing" and "tasty", and the first accepts two other forms."""
    X, y = opinions({"good": ["tasty"] * 4, "bad": ["disappointing"] * 4})
    rare = ["disappointingly", "disappointed", "mouldy"] * 3
    X, y = [*X, *rare], [*y, *["bad"] * 9]
    return SCNProClassifier(n_prototypes=1, filter_sizes=1, random_state=0).fit(X, y), X, y


def logits_from_records(prototypes, words):
    """The manual's rule, from nothing but what a user can list."""
    similarities = np.array([prototype.floor for prototype in prototypes])
    for width in {len(prototype.accepts) for prototype in prototypes}:
        rivals = {n: p for n, p in enumerate(prototypes) if len(p.accepts) == width}
        for start in range(len(words) - width + 1):
            distances = {
                n: sum(1 - place.get(w, 0) for place, w in zip(p.accepts, words[start:]))  # noqa: B905
                for n, p in rivals.items()
            }
            for n, p in rivals.items():
                if distances[n] <= min(distances.values()) + 1e-6:
                    found = p.floor + (1 - p.floor) * max(0, 1 - distances[n] / p.radius)
                    similarities[n] = max(similarities[n], found)
    return similarities @ np.array([prototype.weights for prototype in prototypes])


@pytest.mark.parametrize("n_prototypes", ["auto", 3])
def test_the_public_records_give_the_logits(n_prototypes):
    (_, X, y), rng = reviews(), np.random.default_rng(0)
    clf = SCNProClassifier(n_prototypes=n_prototypes, random_state=0).fit(X, y)
    assert_records_give_the_logits(clf, X, rng)
    assert any(len(place) > 1 for p in clf.prototypes_ for place in p.accepts)
    assert {len(p.accepts) for p in clf.prototypes_} >= ({1, 2, 3} if n_prototypes == 3 else {1, 2})


def assert_records_give_the_logits(clf, X, rng):
    known = sorted({word for text in X for word in text.split()})
    texts = [" ".join(rng.choice([*known, "zebra"], rng.integers(9))) for _ in range(150)] + X
    expected = [logits_from_records(clf.prototypes_, text.split()) for text in texts]
    assert_allclose(clf.decision_function(texts), expected, atol=1e-6)


@pytest.mark.parametrize("is_lenient", [False, True])
def test_distances_follow_the_table_of_substitutes(is_lenient):
    rng = np.random.default_rng(0)
    phrases = np.array([[1, 0, 0], [2, 3, 0], [4, 0, 0], [5, 6, 1], [3, 2, 0]])
    substitutes = [
        (word, j, place)
        for (j, place), own in np.ndenumerate(phrases)
        for word in range(1, 8)
        if own and word != own and rng.random() < 0.7
    ]
    likeness = rng.uniform(0.2, 0.9, len(substitutes))
    matcher = PhraseMatcher(phrases, np.array(substitutes), likeness, np.eye(6), is_lenient)
    cases = [[3, 0, 2, 5, 1, 6], [2], [], [6, 6, 4], [5, 6], [9, 7, 7, 5], [5, 9, 1]]
    found = matcher.distances(Vocabulary((*range(1, 8),), None, False).encode(cases), np.arange(7))

    table = dict(zip(substitutes, likeness, strict=True))
    table |= {(own, j, place): 1 for (j, place), own in np.ndenumerate(phrases) if own}
    expected = np.full((len(cases), 5), np.inf)
    for row, case in enumerate(cases):
        for width in (1, 2, 3):
            rivals = [j for j in range(5) if np.count_nonzero(phrases[j]) == width]
            for start in range(max(len(case) - width + 1, 1)):
                window = list(enumerate([*case[start:], 0, 0, 0][:width]))
                sums = [sum(1 - table.get((word, j, at), 0) for at, word in window) for j in rivals]
                for j, total in zip(rivals, sums, strict=True):
                    distance = total * (min(1, 2 / width) if is_lenient else 1)
                    if total <= min(sums) and distance < min(expected[row, j], 1):
                        expected[row, j] = distance
    assert_allclose(found, expected, atol=1e-6)
    assert np.isfinite(found[-1, 3]) == is_lenient


def test_only_a_form_of_a_word_stands_in_for_it_and_not_any_word_of_its_class():
    clf, *_ = with_forms()
    (accepts,) = clf.prototypes_[0].accepts
    assert list(accepts) == ["disappointing", "disappointingly", "disappointed"]
    assert accepts["disappointing"] == 1 > accepts["disappointingly"] > 0.2
    assert not clf.explain(["mouldy"])[0].cited


def test_the_labels_refuse_a_form_that_says_the_opposite():
    X, y = opinions({"good": ["working"] * 4, "bad": ["broken"] * 4})
    clf = SCNProClassifier(n_prototypes=1, filter_sizes=1, random_state=0)
    clf.fit([*X, *["workings", "workingly"] * 3], [*y, *["good", "bad"] * 3])
    assert list(clf.prototypes_[1].accepts[0]) == ["working", "workings"]


def test_a_place_accepts_at_most_twenty_words_and_those_are_the_likest():
    vectors = {f"near{n}": [1, 0, n / 50] for n in range(40)} | {"tasty": [1, 0, 0]}
    vectors |= {"awful": [-1, 0, 0], "tax": [0, 1, 0]}
    clf = SCNProClassifier(embeddings=vectors, n_prototypes=1, filter_sizes=1, random_state=0)
    clf.fit(*opinions({"good": ["tasty"], "bad": ["awful"]}))
    assert set(clf.prototypes_[1].accepts[0]) == {"tasty", *(f"near{n}" for n in range(19))}


def test_a_misspelt_or_unseen_form_is_read_as_its_word_and_every_view_says_so():
    clf, *_ = reviews()
    typed, clean = clf.explain(["Not TERIBLE, a refunded bus", "Not terrible, a refund bus"])
    assert_array_equal(typed.logits, clean.logits)
    read = {match.text: match.read_as for match in typed.cited}
    assert (read["Not TERIBLE"], read["refunded"]) == (("Not", "terrible"), ("refund",))
    assert all(match.read_as is None for match in clean.matches)
    assert "Read 'TERIBLE' as 'terrible', 'refunded' as 'refund'." in repr(typed)
    assert "as &#x27;refund&#x27;" in typed.to_html()
    assert pickle.loads(pickle.dumps(typed)) == typed


def test_a_known_word_is_never_read_as_another():
    X, y = opinions({"good": ["lovely", "planet"], "bad": ["planets", "awful"]})
    clf = SCNProClassifier(random_state=0).fit(X, y)
    assert list(clf.predict(["planet", "planets"])) == ["good", "bad"]


def test_events_with_codes_for_names_stand_in_for_nothing():
    X = [["start", f"E1{n}", "stop"] for n in ("", "", "0", "00")] * 5
    clf = SCNProClassifier(random_state=0).fit(X, [0, 0, 1, 1] * 5)
    assert all(len(place) == 1 for prototype in clf.prototypes_ for place in prototype.accepts)
    assert not clf.explain([["E11"]])[0].cited


@pytest.mark.parametrize("veto", ["Disappointed", [(0, "disappointed")]])
def test_a_veto_removes_one_word_for_good(veto, tmp_path):
    clf, X, y = with_forms()
    edited = clf.edit_prototypes(X, y, veto=veto).prune(X, y, 1).edit_prototypes(X, y)
    protoseq.save(edited, tmp_path / "model")
    edited = protoseq.load(tmp_path / "model")
    assert list(edited.prototypes_[0].accepts[0]) == ["disappointing", "disappointingly"]
    texts = ["disappointed", "disappointedd", "disappointingly"]
    assert [bool(e.cited) for e in edited.explain(texts)] == [False, False, True]
    assert all(e.cited for e in clf.explain(texts))


def going_on(clf, X, y):
    return copy.deepcopy(clf).set_params(warm_start=True, n_prototypes="auto").fit(X, y)


def test_a_warm_start_keeps_what_was_reviewed_and_is_as_visible():
    clf, X, y = reviews()
    more, labels = opinions({"late": ["late", "delayed", "not there", "a refund delayed"] * 2})
    later = going_on(clf, X + more, y + labels)
    kept, added = (
        later.prototypes_[: len(clf.prototypes_)],
        later.prototypes_[len(clf.prototypes_) :],
    )
    assert [(p.label, p.accepts) for p in kept] == [(p.label, p.accepts) for p in clf.prototypes_]
    assert {"late", "delayed"} <= {p.text for p in added}
    assert not {(p.label, p.text) for p in added} & {(p.label, p.text) for p in kept}
    assert later.score(more, labels) == 1
    assert_records_give_the_logits(later, X + more, np.random.default_rng(0))


def test_a_new_class_can_claim_a_word_that_an_old_one_has():
    X, y = opinions({"good": ["tasty"] * 2, "bad": ["cold", *["dire"] * 12]})
    more, labels = opinions({"heating": ["cold"] * 10})
    later = going_on(SCNProClassifier(random_state=0).fit(X, y), X + more, y + labels)
    assert later.predict(["cold"])[0] == "heating"
    assert [p.label for p in later.prototypes_ if p.text == "cold"] == ["bad", "heating"]


def test_a_misspelling_still_counts_once_a_warm_start_has_seen_it():
    clf, X, y = with_forms()
    later = copy.deepcopy(clf).set_params(warm_start=True).fit([*X, "disapointing"], [*y, "bad"])
    (explanation,) = later.explain(["disapointing"])
    assert [(match.prototype, match.read_as) for match in explanation.cited] == [(0, None)]


@pytest.mark.parametrize("veto", ["disappointed", [(0, "disappointed")]])
def test_a_warm_start_brings_back_no_vetoed_word(veto):
    clf, X, y = with_forms()
    more, labels = opinions({"sad": ["disappointment"] * 3})
    X, y, edited = (
        [*X, *more, "disappointed"],
        [*y, *labels, "sad"],
        clf.edit_prototypes(X, y, veto=veto),
    )
    later = going_on(going_on(edited, X, y), X, y)
    places = [list(place) for p in later.prototypes_ for place in p.accepts]
    assert not any("disappointed" in place[1:] for place in places)
    assert any(place[0] == "disappointed" for place in places) == (veto != "disappointed")


def test_a_dropped_word_returns_neither_in_a_phrase_nor_as_a_substitute():
    X, y = opinions({"good": ["tasty", "acmeco"], "bad": ["awful", "dire"]})
    clf = SCNProClassifier(random_state=0).fit(X, y)
    edited = clf.edit_prototypes(X, y, drop=[[p.text for p in clf.prototypes_].index("acmeco")])
    more, labels = opinions({"good": ["acmecos"] * 2, "bad": ["not acmeco"] * 2})
    for model, expected in ((clf, True), (edited, False)):
        prototypes = going_on(model, X + more, y + labels).prototypes_
        assert any("acmeco" in place for p in prototypes for place in p.accepts) == expected


def test_a_veto_stops_an_unseen_word_from_being_read_as_a_known_one():
    clf, X, y = with_forms()
    edited = clf.edit_prototypes(X, y, veto=["tasyt"])
    assert [bool(e.cited) for e in edited.explain(["tasyt", "tastyy"])] == [False, True]
    assert clf.explain(["tasyt"])[0].cited


def test_a_veto_that_can_do_nothing_says_so():
    clf, X, y = with_forms()
    with pytest.warns(UserWarning, match="'tasty', which stands in for no other word.*use drop"):
        clf.edit_prototypes(X, y, veto=["tasty"])
    with pytest.warns(UserWarning, match="'disappointed', which stands in for no .* prototype 1"):
        clf.edit_prototypes(X, y, veto=[(1, "disappointed")])


def test_the_views_and_the_report_list_what_a_prototype_accepts(tmp_path):
    clf, X, _ = with_forms()
    page = protoseq.report(clf, X[:2], path=tmp_path / "r.html").read_text()
    likeness = clf.prototypes_[0].accepts[0]["disappointed"]
    for view in (repr(clf.prototypes_[0]), clf.prototypes_[0]._repr_html_(), page):
        assert f"disappointed {likeness:.2f}" in view
    assert "They accept 2 other words" in page


@pytest.mark.parametrize(
    ("no", "good", "bad"),
    [("not", "good", "bad"), ("nicht", "gut", "schlecht"), ("не", "ок", "зло")],
)
def test_a_phrase_learns_negation_in_any_language(no, good, bad):
    X, y = opinions({"good": [good, "tasty", f"{no} {bad}"], "bad": [bad, "awful", f"{no} {good}"]})
    clf = SCNProClassifier(random_state=0).fit(X * 5, y * 5)
    assert clf.score(X, y) == 1
    explanation = clf.explain([f"my hotel is {no} {good}"])[0]
    assert (explanation.prediction, explanation.cited[0].text) == ("bad", f"{no} {good}")


def test_one_word_counts_for_several_labels():
    words = {"refund": (1, 1), "invoice": (1, 0), "broken": (0, 1), "hello": (0, 0), "all": (1, 1)}
    rng = np.random.default_rng(0)
    chosen = rng.choice(list(words), 400)
    X = [" ".join([word, *(f"w{n}" for n in rng.integers(300, size=5))]) for word in chosen]
    Y = np.array([words[word] for word in chosen])
    clf = SCNProClassifier(random_state=0).fit(X[:300], Y[:300])
    assert clf.score(X[300:], Y[300:]) > 0.95
    (refund,) = [prototype for prototype in clf.prototypes_ if prototype.text == "refund"]
    assert refund.weights.min() > 1


def test_a_word_that_fixes_a_number_gets_its_whole_effect_and_noise_gets_little():
    rng = np.random.default_rng(0)
    X = [" ".join(f"w{n}" for n in rng.integers(200, size=8)) for _ in range(300)]
    X = [text + " urgent" * (n % 12 == 0) for n, text in enumerate(X)]
    exact = SCNProRegressor(random_state=0).fit(X, [1 + 4 * ("urgent" in text) for text in X])
    assert_allclose(exact.predict(["w1 w2", "w1 urgent w2"]), [1, 5], atol=0.25)
    noise = SCNProRegressor(random_state=0).fit(X[:200], rng.normal(size=200))
    assert noise.predict(X[200:]).std() < 0.3


def test_a_few_texts_are_learned_from_words_that_occur_once():
    X = ["great food", "loved it", "kind staff", "awful food", "hated it", "rude staff"]
    assert (
        SCNProClassifier(random_state=0).fit(X, [1, 1, 1, 0, 0, 0]).score(X, [1] * 3 + [0] * 3) == 1
    )


def test_a_number_of_prototypes_is_exact_even_for_a_class_of_short_texts():
    X, y = opinions({"good": ["lovely and warm"], "bad": ["cold and dull"]})
    X, y = [*X, "no", "no way"], np.array([*y, "short", "short"])
    clf = SCNProClassifier(n_prototypes=4, filter_sizes=(1, 3), random_state=0).fit(X, y)
    found = [(prototype.label, len(prototype.values)) for prototype in clf.prototypes_]
    wanted = [("bad", 1), ("bad", 3), ("good", 1), ("good", 3), ("short", 1), ("short", 2)]
    assert found == [pair for pair in wanted for _ in range(4)]
    assert_prototypes_are_real(clf, X, y)


def test_without_single_words_a_long_phrase_survives_a_wrong_one():
    X, y = opinions({"good": ["really very tasty"], "bad": ["quite badly burnt"]})
    clf = SCNProClassifier(filter_sizes=3, random_state=0).fit(X, y)
    assert list(clf.predict(["really so tasty", "quite sadly burnt"])) == ["good", "bad"]


def test_sample_weights_decide_a_contested_word():
    X, y = ["so odd", "so odd", "so fine", "so poor"] * 10, ["good", "bad"] * 20
    for weights, label in (([5, 1, 1, 5], "good"), ([1, 5, 5, 1], "bad")):
        clf = SCNProClassifier(random_state=0).fit(X, y, sample_weight=weights * 10)
        assert clf.predict(["so odd"])[0] == label


def test_a_prototype_has_its_usual_spelling():
    X, y = opinions({"good": ["TASTY"] + ["tasty"] * 6, "bad": ["awful"] * 6 + ["AWFUL"]})
    texts = {p.text for p in SCNProClassifier(random_state=0).fit(X, y).prototypes_}
    assert {"tasty", "awful"} <= texts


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


def test_an_added_word_no_longer_stands_in_for_another():
    clf, X, y = with_forms()
    edited = clf.edit_prototypes(X, y, add=[(X.index("disappointed"), 0, 1)])
    assert "disappointed" not in edited.prototypes_[0].accepts[0]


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
