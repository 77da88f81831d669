"""Event names, invisible characters, and tokens of which a model knows nothing."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from protoseq.sequences.reader import reader_from_state
from protoseq.sequences.tokens.cases import Vocabulary
from protoseq.sequences.tokens.lettercase import may_fold_case
from protoseq.sequences.tokens.splitters import choose_splitter
from tests.support.examples import BOTH, data, fitted, make

pytestmark = pytest.mark.filterwarnings(
    "error::UserWarning", "ignore::sklearn.exceptions.ConvergenceWarning"
)
both = pytest.mark.parametrize("model", BOTH)


@pytest.mark.parametrize(
    ("texts", "splitter"),
    [
        (["disk.open disk.read", "disk.open net-retry"], "space"),
        (["login read write read logout", "login read net-retry write logout"] * 5, "space"),
        (["GET /home GET /cart", "POST /cart/pay open()"], "space"),
        (["5 22 5 11", "22 9 26"] * 5, "word"),
        (["the soup was so-so", "the room was top-notch"] * 5, "word"),
        (["Well-made, low-cost.", "Second-rate, half-baked!"] * 5, "word"),
        (["peut-\u00eatre demain matin ou jamais", "un tr\u00e8s bon repas"], "word"),
        (["\u5f88\u597d\u5403 \u5f88\u5feb", "\u4e0d\u597d\u5403 \u592a\u6162"] * 5, "word"),
        (["\ufeffMKVLAW", "GGAPPE"], "residue"),
    ],
)
def test_auto_tells_logs_from_prose(texts, splitter):
    assert choose_splitter("auto", texts) == splitter


@both
@pytest.mark.parametrize("tokenizer", ["auto", "space"])
def test_event_names_stay_whole(model, tokenizer):
    traces = ["disk.open  disk.read", "disk.open\tnet-retry"] * 5
    clf = make(model, "text", tokenizer=tokenizer).fit(traces, [0, 1] * 5)
    case = clf.explain([" net-retry disk.read\n"])[0].case
    assert clf.tokenizer_ == "space"
    assert (case.values, case.char_spans) == (("net-retry", "disk.read"), ((1, 10), (11, 20)))


@pytest.mark.parametrize("mark", "\u00ad\u200b\u200c\u200d\u200e\u202a\u2060\u2066\ufeff")
@pytest.mark.parametrize("kind", ["text", "protein"])
def test_invisible_characters_change_no_prediction(mark, kind):
    clf, (X, _) = fitted("scnpro", kind), data(kind)
    marked = [mark + mark.join(text) + mark for text in X]
    assert_array_equal(clf.predict_proba(marked), clf.predict_proba(X))
    case = clf.explain(marked)[0].case
    assert list(case.values) == [marked[0][start:stop] for start, stop in case.char_spans]


def test_a_format_1_reader_still_cuts_at_a_soft_hyphen():
    state = {"kind": "tokens", "splitter": "word", "lowercase": True, "pad_token": None}
    vocabulary = reader_from_state(state | {"tokens": ("aw", "ful", "awful")}).vocabulary
    assert vocabulary.encode(["aw\u00adful"]).numbers.tolist() == [1, 2]


@pytest.mark.parametrize("lowercase", [False, True])
@pytest.mark.parametrize("splitter", ["word", "space", "char", "residue"])
def test_the_quick_paths_number_tokens_as_the_plain_one_does(splitter, lowercase):
    rng = np.random.default_rng(0)
    for letters in ("aAbBz1-", "aAbB_1 *.'\n\u00e9\u00ad"):
        texts = ["".join(rng.choice(list(letters), rng.integers(9))) for _ in range(200)]
        vocabulary = Vocabulary.fit(texts[:2], splitter, lowercase, None)
        expected = [list(map(vocabulary.number, vocabulary.split(text))) for text in texts]
        cases = vocabulary.encode(texts)
        assert [part.tolist() for part in np.split(cases.numbers, cases.offsets[1:])] == expected


def test_alternating_labels_do_not_hide_telling_letter_case():
    assert not may_fold_case(["a Open", "a OPEN"] * 1_200, "word", np.arange(2_400) % 2)


@both
def test_texts_in_lists_of_one_are_texts(model):
    X, y = data("text")
    wrapped, expected = [[text] for text in X], fitted(model, "text").predict_proba(X)
    assert_array_equal(make(model, "text").fit(wrapped, y).predict_proba(wrapped), expected)


@both
def test_numbers_held_as_text_are_series(model):
    X, y = data("series")
    X[3, 7] = np.nan
    table = pd.DataFrame(X).astype(str)
    table.iloc[3, 7] = "NA"
    clf, clean = (make(model, "series").fit(cases, y) for cases in (table, X))
    assert_array_equal(clf.predict_proba(table), clean.predict_proba(X))
    assert_array_equal(clean.predict_proba(X[:, None].astype(str)), clean.predict_proba(X))


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda row: " ".join(map(str, row)), "numbers as text"),
        (lambda row: str(row.tolist()), "numbers as text"),
        (lambda row: [f"{value:.2f}".replace(".", ",") for value in row], "numbers as text"),
        (lambda row: ["".join("ACGT"[int(value) % 4] for value in row)], "single token"),
    ],
)
def test_fit_warns_of_tokens_that_are_none(write, message):
    X, y = data("series")
    with pytest.warns(UserWarning, match=message):
        make("scnpro", "text").fit([write(row[:8]) for row in X], y)


@both
@pytest.mark.parametrize(
    ("kind", "X", "message"),
    [
        (
            "events",
            [[], ["3", "7"]],
            "0 of the 2 tokens.*Case 1 has '3'.*Convert the tokens to int",
        ),
        ("protein", [["MKVLAW"]], "not in a list of its own"),
        ("protein", ["ACGU" * 30], "knows 90 of the 120 tokens.*'U'"),
        ("text", ["zzz qqq"], "Case 0 has 'zzz'"),
        ("text", ["das essen war gut, danke."] * 20, "knows 40 of the 140 tokens"),
    ],
)
def test_unknown_input_gets_an_explanation_and_a_warning(model, kind, X, message):
    with pytest.warns(UserWarning, match=message):
        assert fitted(model, kind).explain(X)[0].proba.sum() == pytest.approx(1)


def test_some_unknown_words_and_a_capped_vocabulary_raise_no_alarm():
    X, y = data("text")
    assert len(fitted("scnpro", "text").predict(["", "honestly a truly awful little place"])) == 2
    assert len(make("scnpro", "text", max_vocabulary=2).fit(X, y).predict(X)) == len(X)


@pytest.mark.parametrize(
    "damage",
    [
        {"splitter": "bogus"},
        {"known_share": None},
        {"tokens": ()},
        {"tokens": (["a"],)},
        {"marks": None},
        {"pad_token": []},
        {"follows_unicode": "no"},
    ],
)
def test_a_damaged_reader_is_refused_on_loading(damage):
    state = {"kind": "tokens", "tokens": ("a",), "splitter": "word", "lowercase": True}
    with pytest.raises(ValueError, match="The model is damaged"):
        reader_from_state(state | {"pad_token": None} | damage)
