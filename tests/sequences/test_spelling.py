"""Spellings of one word in any script, bases, and the rules that stored models keep."""

import sys
import unicodedata

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import protoseq
from protoseq.sequences.containers.unwrapping import unwrap
from protoseq.sequences.reader import fit_reader, reader_from_state
from protoseq.sequences.tokens import legacy, spelling
from protoseq.sequences.tokens.cases import UNKNOWN, Vocabulary
from protoseq.sequences.tokens.splitters import choose_splitter
from protoseq.sequences.tokens.text import split
from tests.support.examples import BOTH, data, fitted, make

# ruff: noqa: RUF001
SPLITTERS = ["word", "space", "char", "residue"]


def learnt(texts, **settings):
    """The vocabulary of a default fit, after a round trip through its stored form."""
    defaults = {"input_type": "tokens", "tokenizer": "auto", "lowercase": "auto"}
    reader, _ = fit_reader(
        unwrap(texts), None, max_vocabulary=None, pad_token=None, **defaults | settings
    )
    return reader_from_state(reader.to_state()).vocabulary


def read(vocabulary, text):
    numbers = vocabulary.encode([text]).numbers
    return [None if number == UNKNOWN else vocabulary.tokens[number - 1] for number in numbers]


@pytest.mark.parametrize(
    ("word", "typed"),
    [
        ("iyi", "İYİ"),
        ("iyi", "I\u0307YI\u0307"),
        ("kırmızı", "KIRMIZI"),
        ("ışık", "Işık"),
        ("lovely", "ＬＯＶＥＬＹ"),
        ("lovely", "𝐋𝐨𝐯𝐞𝐥𝐲"),
        ("lovely", "ⓛⓞⓥⓔⓛⓨ"),
        ("fine", "ﬁne"),
        ("42", "４２"),
        ("co₂", "CO₂"),
        ("don't", "don´t"),
        ("don't", "ｄｏｎ＇ｔ"),
        ("straße", "STRASSE"),
        ("καλός", "ΚΑΛΌΣ"),
        ("ガ", "ｶﾞ"),
        ("سلام", "ﺳﻼﻡ"),
        ("❤", "❤\ufe0f"),
        ("한국", unicodedata.normalize("NFD", "한국")),
    ],
)
def test_two_spellings_are_one_word_in_training_and_afterwards(word, typed):
    assert read(learnt([f"so {word}"]), f"so {typed}") == ["so", word]
    assert learnt([f"so {word}", f"so {word}", f"so {typed}"]).tokens == ("so", word)


def test_words_that_differ_stay_apart():
    words = ["x²", "x2", "pʰa", "pha", "102", "résumé", "resume", "🇫🇷", "🇩🇪"]
    flags = ["🏴" + "".join(chr(0xE0000 + ord(c)) for c in f"gb{n}\x7f") for n in ("eng", "sct")]
    vocabulary = learnt([" ".join(words + flags)], tokenizer="word")
    assert list(vocabulary.tokens) == words + flags
    assert read(vocabulary, "10²") == [None, None]


def test_a_stray_turkish_word_leaves_the_english_i_alone():
    vocabulary = learnt(["It is I", "It is I", "ıt ıs ı"])
    assert read(vocabulary, "it IS i") == ["it", "is", "i"]


def test_turkish_learnt_in_capitals_is_known_in_lower_case():
    assert read(learnt(["KIRMIZI ARABA"]), "kırmızı araba") == ["kirmizi", "araba"]


def test_the_dot_of_an_i_counts_where_it_tells_the_classes_apart():
    texts, y = ["bu sınır", "bu sinir"] * 10, [0, 1] * 10
    assert make("vqrnn", "text").fit(texts, y).score(texts, y) == 1


def test_characters_keep_the_users_spelling_and_their_height():
    vocabulary = learnt(["tʰah好，", "ｔａ"])
    assert read(vocabulary, "ｔʰh,") == ["t", "ʰ", "h", "，"]


@pytest.mark.parametrize(
    "tokens",
    [
        ["ឆ្ងា", "ញ់", "ok"],  # Khmer
        ["ကော", "င်း", "ok"],  # Burmese
        ["น้ำ", "ดี", "๑๒"],  # Thai
        ["𠮷", "い", "カ", "ok"],
        ["नमस्ते", "!"],
        ["𑄌𑄋𑄴𑄟𑄳𑄦", "!"],  # Chakma, whose marks lie beyond 16 bits
        ["👨\u200d👩\u200d👧", "🇫🇷", "🇩🇪", "👍🏽"],
    ],
)
def test_a_script_without_spaces_is_cut_between_the_characters_that_a_reader_sees(tokens):
    assert split("".join(tokens), "word") == tokens


def test_khmer_with_spaces_between_its_phrases_is_no_log():
    assert choose_splitter("auto", ["ម្ហូបនេះ ឆ្ងាញ់ណាស់", "ម្ហូបនេះ អាក្រក់ណាស់"] * 5) == "word"


@pytest.mark.parametrize("splitter", SPLITTERS)
def test_ascii_is_split_alike_by_the_rules_of_every_release(splitter):
    rng = np.random.default_rng(0)
    letters = [*map(chr, range(128)), *"ab1_'* \n\r" * 12]
    patterns = [spelling.pattern(splitter), *(legacy.pattern(splitter, n) for n in (False, True))]
    for _ in range(500):
        text = "".join(letters[n] for n in rng.integers(len(letters), size=12))
        assert [pattern.findall(text) for pattern in patterns] == [split(text, splitter)] * 3


@pytest.mark.parametrize("splitter", SPLITTERS)
def test_any_text_is_numbered_token_by_token_and_knows_its_own_tokens(splitter):
    rng = np.random.default_rng(0)
    odd = " \u00a0\u0301\u0307\u200d\u0600\u00ad\ud83d'´Iİıißΐǅ²ﷺﾞa"
    letters = [*odd * 20, *map(chr, rng.integers(0x3400, size=300))]
    letters += map(chr, rng.integers(sys.maxunicode, size=50))
    texts = ["".join(letters[n] for n in rng.integers(len(letters), size=6)) for _ in range(600)]
    vocabulary = Vocabulary.fit(texts, splitter, True, None)
    assert [split(text, splitter) for text in texts] == list(
        map(spelling.pattern(splitter).findall, texts)
    )
    cases = vocabulary.encode(texts)
    written = [token for case in range(len(texts)) for token in cases.values(case)]
    assert cases.numbers.tolist() == list(map(vocabulary.number, written))
    assert cases.numbers.all()
    assert list(map(vocabulary.number, vocabulary.tokens)) == list(range(1, len(vocabulary)))


@pytest.mark.parametrize("model", BOTH)
def test_half_an_emoji_can_be_shown_and_written(model):
    explanation = fitted(model, "text").explain(["awful\ud83d food"])[0]
    assert explanation.case.values == ("awful", "\ufffd", "food")
    assert explanation.case.text == "awful\ufffd food"
    assert "awful" in (explanation.to_html() + repr(explanation)).encode().decode()
    assert learnt(["a \ud83d"]).tokens == ("a", "\ufffd")
    assert learnt([["caf\udce9"]]).tokens == ("caf\ufffd",)


def test_a_model_stored_by_0_2_reads_text_as_it_did():
    state = {"kind": "tokens", "lowercase": True, "pad_token": None, "skips_invisible": True}
    tokens = ("iyi", "i\u0307yi\u0307", "ok", "ｏｋ", "ម្ហូប", "don", "kırmızı", "\ufffd")
    words = reader_from_state(state | {"splitter": "word", "tokens": tokens}).vocabulary
    expected = ["i\u0307yi\u0307", "ｏｋ", "ម្ហូប", "don", None, None, None, None, "ok"]
    assert read(words, "İYİ ｏｋ ម្ហូប don´t KIRMIZI \ud83d o\u00adk") == expected
    bases = reader_from_state(state | {"splitter": "residue", "tokens": tuple("ACGT")}).vocabulary
    assert read(bases, "tU") == ["T", None]


@pytest.mark.parametrize("model", BOTH)
def test_the_rules_are_stored_with_the_model(model, tmp_path):
    clf, (X, _) = fitted(model, "text"), data("text")
    protoseq.save(clf, tmp_path / "model")
    wide = [text.translate({n: n + 0xFEE0 for n in range(0x21, 0x7F)}) for text in X]
    assert_array_equal(protoseq.load(tmp_path / "model").predict_proba(wide), clf.predict_proba(X))


@pytest.mark.parametrize(
    "log",
    [
        ["PUT:/cart/item GET:/cart", "GET:/cart GET:/cart"],
        ["/Home /search? /Home", "/Home /商品/一覧"],
        [r"C:\Temp\a.txt C:\Temp\..", r"C:\Temp\a.txt ../.."],
    ],
)
def test_paths_are_whole_names_in_the_users_spelling(log):
    assert set(learnt(log * 5).tokens) == set(" ".join(log).split())


def test_path_objects_are_tokens(tmp_path):
    assert learnt([[tmp_path / "a", tmp_path]]).tokens == (str(tmp_path / "a"), str(tmp_path))


def test_dna_and_rna_are_read_as_each_other():
    assert read(learnt(["ACGT", "GGTA"]), "ACGUu") == list("ACGTT")
    assert read(learnt([list("ACGU")]), list("TU")) == ["U", "U"]
    assert read(learnt(["A C G T"]), "T U") == ["t", "t"]
    with pytest.warns(UserWarning, match="both DNA and RNA, and U is read as T"):
        assert read(learnt(["ACGU", "GGUA", "GCTA"]), "ACGTt") == list("ACGUU")
    clf, (X, _) = fitted("scnpro", "dna"), data("dna")
    assert_array_equal(clf.predict_proba([x.replace("T", "U") for x in X]), clf.predict_proba(X))


@pytest.mark.parametrize("texts", [["ACGTU", "GGTA"], ["MKVLAWTCG", "GGAPUE"]])
def test_a_u_beside_a_t_or_in_a_protein_is_a_letter_of_its_own(texts):
    assert read(learnt(texts), "TU") == ["T", "U"]


@pytest.mark.parametrize("mark", "mh")
def test_a_mark_for_a_modified_base_outlasts_soft_masking(mark):
    texts = [f"ACGTACGTAC{mark}GTACGTMACGTacgtacrtacgt" + "ACGT" * 5] * 5
    vocabulary = learnt(texts)
    assert (vocabulary.marks, vocabulary.lowercase) == ((mark,), True)
    assert read(vocabulary, f"a{mark}MCR") == ["A", mark, "M", "C", "r"]
    assert learnt(texts, lowercase=True).marks == ()


def test_a_single_base_in_lower_case_is_a_mark_only_where_case_is_kept():
    texts = ["ACGTACGTAcGTACGTACGT"] * 5
    with pytest.warns(UserWarning, match=r"\['c'\] among its capitals.*lowercase=False"):
        assert read(learnt(texts), "acgt") == list("ACGT")
    assert learnt(texts, lowercase=False).marks == ("c",)
