"""Text as people type it."""

import unicodedata

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from protoseq.sequences.tokens.lettercase import may_fold_case
from tests.support.examples import BOTH, data, fitted, make

both = pytest.mark.parametrize("model", BOTH)


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("don't stop", ["don't", "stop"]),
        ("\u201cWow\u201d,\r\nok\u00a0then", ["\u201c", "Wow", "\u201d", ",", "ok", "then"]),
        ("cafe\u0301 noir", ["cafe\u0301", "noir"]),
        ("\u597d\u5403 ok", ["\u597d", "\u5403", "ok"]),
        ("yes\U0001f44d\U0001f3fd!", ["yes", "\U0001f44d\U0001f3fd", "!"]),
        (" \t", []),
    ],
)
def test_words_are_split_and_kept_as_written(text, tokens):
    case = fitted("scnpro", "text").explain([text])[0].case
    assert list(case.values) == tokens == [text[start:stop] for start, stop in case.char_spans]


@both
@pytest.mark.parametrize(
    "respell",
    [
        str.upper,
        lambda t: unicodedata.normalize("NFD", t),
        lambda t: t.replace("\u2019", "'"),
        lambda t: t.replace("  ", "\r\n\u2009"),
    ],
    ids=["upper", "decomposed", "straight quotes", "odd spaces"],
)
def test_spelling_does_not_change_a_prediction(model, respell):
    clf, (X, _) = fitted(model, "text"), data("text")
    assert_array_equal(clf.predict_proba(list(map(respell, X))), clf.predict_proba(X))


@both
def test_empty_and_unseen_texts_get_probabilities(model):
    assert fitted(model, "text").predict_proba(["", "zzz qqq"]).sum(axis=1) == pytest.approx(1)
    assert fitted(model, "text").explain([""])[0].proba.sum() == pytest.approx(1)


@both
@pytest.mark.parametrize(
    "pair",
    [("c1ccccc1O", "C1CCCCC1O"), ("start Open end", "start OPEN end"), (["Open"], ["OPEN"])],
    ids=["SMILES", "events", "lists"],
)
def test_letter_case_that_carries_the_label_is_kept(model, pair):
    X, y = list(pair) * 15, [0, 1] * 15
    clf = make(model, "text", max_epochs=20).fit(X, y)
    assert (clf.lowercase_, clf.score(X, y)) == (False, 1)
    assert make(model, "text", lowercase=True).fit(X, y).score(X, y) == 0.5


def test_soft_masked_dna_is_folded_unless_the_masking_carries_the_label():
    rng, y = np.random.default_rng(0), np.arange(60) % 2
    plain = ["".join(rng.choice(list("ACGT"), 60)) for _ in y]

    def folds(texts):
        return may_fold_case(texts, "residue", y)

    masked = [text[:20] + text[20:45].lower() + text[45:] for text in plain]
    assert folds(masked)
    assert folds([text.replace("T", "U").replace("t", "u") for text in masked])
    assert not folds(np.where(y, masked, plain).tolist())
    assert not folds([text.replace("C", "W").replace("c", "w") for text in masked])
    assert not folds(["".join(rng.choice(list("ACGTacgt"), 60)) for _ in y])


def test_auto_takes_words_for_prose_and_characters_for_the_rest():
    chinese = make("vqrnn", "text").fit(["\u5f88\u597d\u5403", "\u4e0d\u597d\u5403"], [1, 0])
    tokenizers = [
        clf.tokenizer_ for clf in (fitted("vqrnn", "text"), fitted("vqrnn", "protein"), chinese)
    ]
    assert tokenizers == ["word", "char", "char"]


def test_a_callable_tokenizer_gets_offsets_where_its_tokens_are_found():
    X, y = data("text")
    found = make("scnpro", "text", tokenizer=str.split).fit(X, y).prototypes_[0]
    assert X[found.sample_index][found.char_start : found.char_stop].split() == list(found.values)
    lost = make("scnpro", "text", tokenizer=lambda t: [w + "#" for w in t.split()]).fit(X, y)
    assert lost.prototypes_[0].char_start is lost.explain(X)[0].matches[0].text is None


def test_a_capped_vocabulary_has_one_unknown_symbol():
    X, y = data("text")
    clf = make("vqrnn", "text", max_vocabulary=3).fit(X, y)
    assert len(clf.automaton_.alphabet) == 4
    assert set(np.concatenate(clf.encode(X))) == set(clf.automaton_.alphabet)
