from functools import cache

import numpy as np
import pytest
from matplotlib.patches import Rectangle
from numpy.testing import assert_array_equal

from protoseq import VQRNNClassifier
from tests.support.languages import moody_sentences


@cache
def moody():
    return VQRNNClassifier(random_state=0).fit(*moody_sentences(2_000, np.random.default_rng(2)))


def test_word_order_decides():
    clf = moody()
    assert clf.score(*moody_sentences(500, np.random.default_rng(1))) >= 0.98
    texts = ["good1", "not good1", "good1 but bad1", "bad1 but good1", "good1 but not bad1"]
    assert clf.predict(texts).tolist() == [True, False, False, True, True]
    assert ("but",) in clf.automaton_.symbol_groups()
    assert len(clf.automaton_.symbol_groups()) <= 8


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


def test_too_many_codes_to_group_go_to_another_solver():
    X, y = [f"a{n} b{n} {['bad', 'good'][n % 2]}" for n in range(150)], np.arange(150) % 2
    clf = VQRNNClassifier(n_prototypes=512, max_epochs=2, random_state=0).fit(X, y)
    assert (clf.solver_, clf.n_prototypes_) == ("straight-through", 512)
    with pytest.raises(ValueError, match="Lower n_prototypes"):
        clf.set_params(solver="grouped").fit(X, y)


def test_embeddings_give_a_group_to_words_that_training_never_saw():
    rng = np.random.default_rng(0)
    moods = {"good": 1, "bad": -1, "filler": 0}
    vectors = {
        f"{k}{n}": rng.normal(size=8) * 0.3 + mood for k, mood in moods.items() for n in range(99)
    }
    y = np.arange(99) % 2
    X = [f"filler{n % 7} {'good' if label else 'bad'}{n}" for n, label in enumerate(y)]
    clf = VQRNNClassifier(embeddings=vectors, max_epochs=5, random_state=0).fit(X[:60], y[:60])
    assert clf.score(X[60:], y[60:]) > 0.9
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
    assert clf.solver_ == settings.get("solver", "annealed")
    assert clf.n_states_ <= clf.n_prototypes_ + 1
    assert_array_equal(clf.automaton_.predict(clf.encode(X)), clf.predict(X))
    paths = clf.explain([prototype.text for prototype in clf.prototypes_])
    assert [path.states[-1] for path in paths] == list(range(clf.n_states_))


def test_it_is_training_that_finds_the_word_order():
    X, y = moody_sentences(2_500, np.random.default_rng(2))
    clf = VQRNNClassifier(learning_rate=1e-12, max_epochs=1, n_restarts=1, random_state=0)
    assert clf.fit(X[:2_000], y[:2_000]).score(X[2_000:], y[2_000:]) < 0.8
