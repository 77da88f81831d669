import pytest

from protoseq.scnpro.encoders.phrases.spelling import Speller

KNOWN = """good god terrible refund lovely great money worth should fortunate definitely très
delivery award horse deliver E120 disk.open gemeinsam плохой अच्छा""".split()  # noqa: SIM905


def read(word, known=KNOWN):
    position = Speller(known).read(word)
    return None if position is None else known[position]


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("terible", "terrible"),
        ("gooooood", "good"),
        ("graet", "great"),
        ("lovly", "lovely"),
        ("deilivery", "delivery"),
        ("definately", "definitely"),
        ("tres", "très"),
        ("refunded", "refund"),
        ("refunding", "refund"),
        ("gemeinsamer", "gemeinsam"),
        ("плохая", None),
        ("плоххой", "плохой"),
        ("अच्छाई", "अच्छा"),
    ],
)
def test_a_slip_or_an_ending_is_read_through(typed, meant):
    assert read(typed) == meant


@pytest.mark.parametrize(
    "word",
    ["monkey", "worthless", "unfortunate", "shouldn't", "aware", "worse", "gold", "gd", "E12", 7],
)
def test_another_word_is_not(word):
    assert read(word) is None


def test_a_large_vocabulary_allows_only_the_endings_that_it_uses():
    stems = [f"{a}{b}ork" for a in "bcdfghjklmnp" for b in "aeiolrwntsuy"]
    known = ["trip", *stems, *(stem + ending for stem in stems for ending in ("s", "ed"))]
    assert [read(word, known) for word in ("trips", "tripod")] == ["trip", None]
    assert read("tripod", ["trip"]) == "trip"
