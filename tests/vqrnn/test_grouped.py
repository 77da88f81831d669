import pickle
from functools import cache

import numpy as np
import pytest
from matplotlib.patches import Rectangle
from numpy.testing import assert_allclose, assert_array_equal

from protoseq import VQRNNClassifier
from protoseq.vqrnn.induction.word_tables import Tally
from tests.support.examples import data
from tests.support.languages import moody_sentences


@cache
def moody():
    return VQRNNClassifier(random_state=0).fit(*moody_sentences(2_000, np.random.default_rng(0)))


def test_word_order_decides():
    clf = moody()
    assert clf.score(*moody_sentences(500, np.random.default_rng(1))) >= 0.98
    texts = ["good1", "not good1", "good1 but bad1", "bad1 but good1", "good1 but not bad1"]
    assert clf.predict(texts).tolist() == [True, False, False, True, True]
    assert ("but",) in clf.automaton_.symbol_groups()
    assert len(clf.automaton_.symbol_groups()) <= 8


def test_the_table_predicts_and_the_stored_net_reads_text():
    clf, (X, _) = moody(), moody_sentences(50, np.random.default_rng(1))
    assert_array_equal(clf.automaton_.predict(clf.encode(X)), clf.predict(X))
    copy = pickle.loads(pickle.dumps(clf))
    assert_allclose(copy.net_.predict_proba(X), clf.net_.predict_proba(X), atol=1e-5)


def test_a_sentence_can_be_followed_through_the_picture():
    explanation = moody().explain(["good1 but not good2"])[0]
    automaton, ax = explanation.automaton, explanation.plot_path()
    cells = {text.get_position(): text.get_text() for text in ax.texts}
    columns = {int(state): x for (x, y), state in cells.items() if y == -1}
    rows = [label.get_text().split(" ")[0].strip(",") for label in ax.get_yticklabels()[1:]]
    state = 0
    for symbol, expected in zip(explanation.symbols, explanation.states[1:], strict=True):
        group = next(group for group in automaton.symbol_groups() if symbol in group)
        cell = cells[columns[state], rows.index(group[0])]
        state = state if cell == "\u00b7" else int(cell)
        assert state == expected
    assert any(isinstance(patch, Rectangle) for patch in ax.patches)


def test_a_tally_of_two_classes_is_a_counter_that_stops():
    leads, points = np.array([0, -1, -2, -3, 1, 2, 3]), np.array([0, -1, -2, 1, 2])
    assert_array_equal(leads[Tally(2, 3, 2).table()], np.clip(leads[:, None] + points, -3, 3))


def test_one_rare_event_in_a_long_trace_decides():
    rng = np.random.default_rng(0)
    X, y = rng.integers(150, size=(300, 200)), np.arange(300) % 2
    X[y == 1, rng.integers(200, size=150)] = rng.integers(150, 153, size=150)
    clf = VQRNNClassifier(input_type="tokens", max_epochs=1, random_state=0).fit(X[:200], y[:200])
    assert (clf.solver_, clf.score(X[200:], y[200:])) == ("grouped", 1)


def test_words_seen_once_do_not_make_it_sure():
    X = [f"a{n} b{n} c{n}" for n in range(400)]
    y = np.random.default_rng(0).integers(2, size=400)
    assert VQRNNClassifier(max_epochs=2, random_state=0).fit(X, y).predict_proba(X).max() < 0.8


def test_too_many_codes_to_group_go_to_another_solver():
    X, y = [f"a{n} b{n} {['bad', 'good'][n % 2]}" for n in range(150)], np.arange(150) % 2
    clf = VQRNNClassifier(n_prototypes=512, max_epochs=2, random_state=0).fit(X, y)
    assert (clf.solver_, clf.n_prototypes_) == ("straight-through", 512)
    with pytest.raises(ValueError, match="Lower n_prototypes"):
        clf.set_params(solver="grouped").fit(X, y)


def test_series_are_refused():
    with pytest.raises(ValueError, match="needs tokens"):
        VQRNNClassifier(solver="grouped").fit(*data("series"))


def test_embeddings_give_a_group_to_words_that_training_never_saw():
    rng = np.random.default_rng(0)
    moods = {"good": 1, "bad": -1, "filler": 0}
    vectors = {
        f"{k}{n}": rng.normal(size=8) * 0.3 + mood for k, mood in moods.items() for n in range(99)
    }
    y = np.arange(99) % 2
    X = [f"filler{n % 7} {'good' if label else 'bad'}{n}" for n, label in enumerate(y)]
    clf = VQRNNClassifier(embeddings=vectors, max_epochs=5, random_state=0).fit(X[:60], y[:60])
    assert clf.score(X[60:], y[60:]) == 1
    with pytest.raises(ValueError, match="embeddings needs"):
        clf.set_params(cell="gru").fit(X, y)


@pytest.mark.parametrize(
    ("n_classes", "settings"),
    [
        (1, {}),
        (2, {"n_prototypes": 1}),
        (12, {"solver": "grouped"}),
        (3, {"n_prototypes": 2, "early_stopping": True}),
        (3, {"max_vocabulary": 120, "class_weight": {0: 0}}),
    ],
)
def test_odd_sizes_keep_the_guarantees(n_classes, settings):
    X, y = ["", *moody_sentences(59, np.random.default_rng(0))[0]], np.arange(60) % n_classes
    clf = VQRNNClassifier(max_epochs=2, random_state=0, **settings).fit(X, y)
    assert clf.solver_ == "grouped"
    assert clf.n_states_ <= clf.n_prototypes_ + 1
    assert_array_equal(clf.automaton_.predict(clf.encode(X)), clf.predict(X))
    paths = clf.explain([prototype.text for prototype in clf.prototypes_])
    assert [path.states[-1] for path in paths] == list(range(clf.n_states_))
