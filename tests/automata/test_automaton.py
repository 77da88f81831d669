import json
import pickle
import re
import shutil
import subprocess
from itertools import accumulate, product
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from aalpy.automata import MooreMachine
from aalpy.utils import bisimilar
from numpy.testing import assert_array_equal

from protoseq import Automaton
from protoseq.datasets import make_tomita, tomita_automaton
from tests.support.examples import fitted, run_python
from tests.support.languages import same_language


def random_automaton(seed, n_states=None):
    rng = np.random.default_rng(seed)
    n_states = n_states or rng.integers(1, 12)
    proba = rng.dirichlet([4, 1, 1], size=n_states)
    return Automaton(
        "ab", rng.integers(n_states, size=(n_states, 2)), proba, start=rng.integers(n_states)
    )


def as_aalpy(automaton):
    order = sorted(range(automaton.n_states), key=lambda state: state != automaton.start)
    edges = [
        dict(zip(automaton.alphabet, map(str, row), strict=True)) for row in automaton.transitions
    ]
    return MooreMachine.from_state_setup(
        {str(s): (int(automaton.labels[s]), edges[s]) for s in order}
    )


@pytest.mark.parametrize("seed", range(30))
def test_minimize_agrees_with_aalpy(seed):
    automaton = random_automaton(seed)
    smallest = as_aalpy(automaton.minimize())
    assert bisimilar(as_aalpy(automaton), smallest)
    for first, second in product(smallest.states, repeat=2):
        suffix = smallest.find_distinguishing_seq(first, second, ["a", "b"])
        assert first is second or first.output != second.output or suffix is not None
    assert all(state.prefix is not None for state in smallest.states)


def test_language_equivalence_agrees_with_aalpy():
    pairs = [(random_automaton(seed, 2), random_automaton(seed + 99, 2)) for seed in range(60)]
    verdicts = [same_language(*pair) for pair in pairs]
    assert verdicts == [bisimilar(*map(as_aalpy, pair)) for pair in pairs]
    assert set(verdicts) == {True, False}


@pytest.mark.filterwarnings("ignore:.*unknown to the automaton")
def test_predict_agrees_with_run_on_every_container():
    automaton = random_automaton(3, 9)
    words = ["".join(word) for n in range(6) for word in product("abz", repeat=n)]
    assert_array_equal(
        automaton.predict(words), [automaton.labels[automaton.run(w)[-1]] for w in words]
    )
    numbered = Automaton([5, 2], automaton.transitions, automaton.proba, start=automaton.start)
    matrix = np.random.default_rng(0).choice([5, 2, 9], size=(50, 8))
    for form in (
        matrix,
        matrix[:, ::-2],
        matrix.astype(np.int8) - 3,
        matrix[:1],
        matrix.astype(">i4"),
    ):
        assert_array_equal(numbered.predict(form), numbered.predict(form.tolist()))


def test_unknown_symbols_and_the_empty_sequence_are_defined():
    parts = ([[1, 0], [0, 1]], np.eye(2))
    assert Automaton("a?", *parts).run("azza").tolist() == [0, 1, 1, 1, 0]
    assert Automaton("a?", *parts, unknown="a").run("zz").tolist() == [0, 1, 0]
    assert Automaton("a?", *parts, start=1).predict([[]]).tolist() == [1]


@pytest.mark.parametrize("kind", ["text", "events", "multilabel"])
def test_json_and_pickle_give_back_an_equal_automaton(kind):
    automaton = fitted("vqrnn", kind).automaton_
    assert Automaton.from_json(automaton.to_json()) == automaton
    assert pickle.loads(pickle.dumps(automaton)) == automaton != random_automaton(0)


def test_damaged_json_is_refused_or_still_a_working_automaton():
    text, rng = random_automaton(0, 3).to_json(), np.random.default_rng(0)
    junk = [None, -1, 1.5, "x", [], [[]], {}, [[0, 1], [2]], [None] * 3, 10**30, True, [[9, 9]] * 3]
    damaged = [
        json.dumps(json.loads(text) | {key: bad}) for key in json.loads(text) for bad in junk
    ]
    damaged += [
        text[:cut] + str(rng.choice(list('-9[]",'))) + text[cut + 1 :] for cut in range(len(text))
    ]
    n_refused = 0
    for candidate in [*damaged, "", "[]", "[" * 100_000, b"\xff"]:
        try:
            automaton = Automaton.from_json(candidate)
        except ValueError:
            n_refused += 1
        else:
            assert len(automaton.minimize().predict(["ab", ""])) == 2
    assert n_refused > len(damaged) / 2
    with pytest.raises(ValueError, match="newer"):
        Automaton.from_json(json.dumps(json.loads(text) | {"format": 2}))


@pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz")
@pytest.mark.parametrize("symbol", ["<b>", 'say "hi"', "back\\", "\\N", "a\nb", "&amp;", "\u4e2d"])
def test_graphviz_shows_odd_symbols_as_written(symbol):
    dot = Automaton([symbol], [[0]], [[1.0]], [symbol]).to_dot()
    svg = subprocess.run(
        ["dot", "-Tsvg"], input=dot.encode(), capture_output=True, check=True
    ).stdout
    assert symbol.replace("\n", "\\n") in [node.text for node in ElementTree.fromstring(svg).iter()]


def test_a_large_alphabet_is_grouped_under_its_most_frequent_symbols():
    words = [f"w{n}" for n in range(5_000)]
    automaton = Automaton(words, [[0] * 5_000], [[1.0]], edge_counts=[np.arange(5_000)])
    assert "w4999, w4998, w4997, w4996 +4996 -> 0" in str(automaton)
    assert len(automaton.to_dot()) < 300


def test_an_automaton_is_immutable_and_needs_no_torch():
    automaton = random_automaton(0)
    with pytest.raises(AttributeError):
        automaton.start = 1
    with pytest.raises(ValueError, match="read-only"):
        automaton.transitions[0, 0] = 0
    code = "import sys, protoseq; protoseq.Automaton.from_json(sys.argv[1]); print(*sys.modules)"
    assert not {"torch", "pandas"} & set(run_python(code, automaton.to_json()).split())


TOMITA = {
    1: lambda s: "0" not in s,
    2: lambda s: s == "10" * (len(s) // 2),
    3: lambda s: not any(len(a) % 2 and len(b) % 2 for a, b in re.findall("(1+)(0+)", s)),
    4: lambda s: "000" not in s,
    5: lambda s: s.count("0") % 2 == s.count("1") % 2 == 0,
    6: lambda s: (s.count("0") - s.count("1")) % 3 == 0,
    7: lambda s: re.fullmatch("0*1*0*1*", s) is not None,
}


@pytest.mark.parametrize("language", TOMITA)
def test_generated_tomita_labels_follow_the_definitions(language):
    words = ["".join(word) for n in range(10) for word in product("01", repeat=n)]
    assert_array_equal(
        tomita_automaton(language).predict(words), list(map(TOMITA[language], words))
    )
    X, y = make_tomita(language, 200, label_noise=0.1, random_state=0)
    assert (y != list(map(TOMITA[language], X))).sum() == 20
    assert 0.4 < y.mean() < 0.65


def test_a_stream_read_in_pieces_ends_where_the_whole_does():
    automaton, word = random_automaton(3, 9), "abbazabba"
    whole = automaton.run(word).tolist()
    assert list(accumulate(word, automaton.step, initial=automaton.start)) == whole
    assert automaton.run(iter(word[4:]), start=whole[4]).tolist() == whole[4:]
    for state in (-1, 9, 1.0, None):
        with pytest.raises(ValueError, match="state must be"):
            automaton.step(state, "a")
    with pytest.raises(ValueError, match="start must be"):
        automaton.run("a", start=-1)


SEEN_27 = Automaton(["5", "27", "go"], [[0, 1, 0], [1, 1, 1]], np.eye(2))


@pytest.mark.parametrize(
    ("sequence", "cause"),
    [
        ([5, 27], "another type"),
        (["5", 27.0], "another type"),
        (["5 27"], "not split"),
        (["GO"], "spelled"),
        (["x", "y", "z"], "100% of the symbols"),
    ],
)
def test_input_of_which_nothing_is_known_is_warned_of(sequence, cause):
    with pytest.warns(UserWarning, match=cause):
        SEEN_27.predict([sequence])
    with pytest.warns(UserWarning, match=cause):
        SEEN_27.run(sequence)


@pytest.mark.filterwarnings("error")
def test_padding_and_a_new_symbol_are_no_mistake():
    numbered = Automaton([5, 27], [[0, 1], [1, 1]], np.eye(2))
    assert numbered.predict(np.pad([[27], [5]], ((0, 0), (0, 50)))).tolist() == [1, 0]
    assert SEEN_27.step(1, "panic") == 1
    with pytest.warns(UserWarning, match="another type"):
        numbered.step(0, "27")


def test_a_frame_holds_a_sequence_in_each_row():
    rows = [["5", "27"], ["5"], ["go", "5"]]
    wide = pd.DataFrame([["5", "27"], ["5", None], ["go", "5"]])
    for frame in (wide, pd.DataFrame({"trace": rows})):
        assert SEEN_27.predict(frame).tolist() == [1, 0, 0]
    with pytest.raises(ValueError, match="long table"):
        SEEN_27.predict(wide.stack())
    with pytest.raises(ValueError, match="single value"):
        SEEN_27.predict([5, 27])


@pytest.mark.parametrize("number", [np.int64, np.uint8, np.float32])
def test_numpy_numbers_in_a_frame_are_not_taken_for_padding(number):
    parity = Automaton([0, 1], [[0, 1], [1, 0]], np.eye(2))
    frame = pd.DataFrame([[number(1), number(1)], [number(1), None]], dtype=object)
    assert parity.predict(frame).tolist() == [0, 1]


def test_narrow_unsigned_counts_neither_wrap_nor_overflow():
    counts = np.array([[0, 200], [0, 200]], dtype=np.uint8)
    automaton = Automaton(["never", "often"], [[1, 1], [0, 0]], [[1.0]] * 2, edge_counts=counts)
    assert "often +1 -> 1" in automaton.to_text(max_symbols=1)
    assert automaton.minimize().edge_counts.tolist() == [[0, 400]]


def test_long_symbols_and_labels_stay_distinct():
    names = [f"{'session.' * 5}{verb}{'.channel' * 5}" for verb in ("opened", "closed")]
    automaton = Automaton(names, [[1, 0], [1, 0]], np.eye(2), names)
    for text in (automaton.to_dot(), automaton.to_text()):
        assert text.count("opened") == text.count("closed") == 3


def test_edges_name_groups_and_a_key_gives_their_commonest_symbols():
    words, is_odd = [f"w{n}" for n in range(100)], np.arange(100) % 2
    automaton = Automaton(words, [is_odd, 1 - is_odd], np.eye(2), edge_counts=[range(100)] * 2)
    assert automaton.symbol_groups() == [tuple(words[::-2]), tuple(words[-2::-2])]
    for text in (automaton.to_text(max_symbols=1), automaton.to_dot(max_symbols=1)):
        assert "[w99] = w99, w97 +48" in text
        assert text.count("[w98]") == 3


def test_printing_names_every_symbol_of_a_small_edge():
    names = [f"event{n}" for n in range(30)]
    text = str(Automaton(names, [[0] * 23 + [1] * 7, [1] * 30], np.eye(2)))
    assert f"{', '.join(names[23:])} -> 1" in text and "event3 +19 -> 0" in text
