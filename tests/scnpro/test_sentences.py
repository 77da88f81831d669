import copy
import json
import pickle
import shutil
import sys

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import GridSearchCV

import protoseq
from protoseq import SCNProClassifier, SCNProRegressor
from protoseq.scnpro.encoders.sentences.clauses import clauses_of
from protoseq.sequences.tokens.cases import Vocabulary
from tests.support.examples import ROOT
from tests.support.guarantees import (
    assert_contributions_are_exact,
    assert_matches_are_local,
    assert_prototypes_are_real,
)

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
VERDICTS = {
    "bad": ["I will never order from here ever again.", "The staff ignored us.", "It was filthy."],
    "good": ["Best meal I have had in years.", "Everyone was so welcoming.", "We loved it."],
}
ASIDES = ["We came on Sunday.", "It is near the station.", "My sister drove.", "I had the soup."]
X = [
    f"{ASIDES[n]} {verdict} {ASIDES[n - 1]}"
    for verdicts in VERDICTS.values()
    for verdict in verdicts
    for n in range(4)
]
y = np.repeat(list(VERDICTS), 12)


def sentences(model=MODEL, **more):
    return SCNProClassifier(encoder="sentences", embeddings=model, random_state=0, **more)


@pytest.fixture(scope="module")
def library():
    return pytest.importorskip("sentence_transformers")


@pytest.fixture(scope="module")
def reference(library):
    try:
        return library.SentenceTransformer(MODEL, device="cpu")
    except OSError:
        pytest.skip("the model cannot be downloaded")


@pytest.fixture(scope="module")
def clf(reference):
    return sentences().fit(X, y)


@pytest.fixture
def folder(library, tmp_path):
    """A tiny untrained model, which pools by its first token and has a prompt."""
    from transformers import BertConfig, BertModel, BertTokenizer

    words = sorted({word for text in X for word in text.lower().replace(".", " .").split()})
    vocabulary = {w: n for n, w in enumerate(["[PAD]", "[UNK]", "[CLS]", "[SEP]", *words])}
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 1}
    with torch.random.fork_rng():
        torch.manual_seed(0)
        config = BertConfig(
            vocab_size=len(vocabulary), intermediate_size=16, initializer_range=0.5, **sizes
        )
        BertModel(config).save_pretrained(tmp_path / "plain")
    BertTokenizer(vocabulary).save_pretrained(tmp_path / "plain")
    prompt = {"prompts": {"mine": "my "}, "default_prompt_name": "mine"}
    model = library.SentenceTransformer(str(tmp_path / "plain"), device="cpu", **prompt)
    model[1] = type(model[1])(16, pooling_mode="cls")
    model.save(str(tmp_path / "model"), create_model_card=False)
    return tmp_path / "model"


def cut(text, longest=8, whole_up_to=1, splitter="word"):
    cases = Vocabulary.fit([text], splitter, True, None).encode([text])
    return clauses_of(cases, np.array([0]), longest, whole_up_to).texts


@pytest.mark.parametrize(
    "clauses",
    [
        ["Dr. Li paid $3.50.", 'She said "no!"', "Why not?!"],
        ["The soup came late,", "and when it came it was cold."],
        ["one two three four five", "six seven eight nine ten"],
        ["Wow!", "Good food."],
    ],
)
def test_texts_are_cut_at_sentences_then_at_commas_then_at_spaces(clauses):
    assert cut(" ".join(clauses), longest=9) == clauses


def test_lines_and_unspaced_scripts_are_cut_and_a_short_text_is_also_whole():
    assert cut("too cold\nvery slow") == ["too cold", "very slow"]
    assert cut("很好吃。送得太慢！", splitter="char") == ["很好吃。", "送得太慢！"]  # noqa: RUF001
    assert cut("Too cold. So slow.", whole_up_to=2)[2:] == ["Too cold. So slow."]
    assert cut("") == []


def test_clauses_cover_a_text_and_each_stays_whole_on_its_own():
    rng = np.random.default_rng(0)
    pieces = [
        "word ",
        "word",
        "A",
        "Mr",
        ". ",
        ".",
        ", ",
        "! ",
        '" ',
        "\n",
        " - ",
        "好",
        "。",
        ") ",
    ]
    for _ in range(500):
        text, longest = "".join(rng.choice(pieces, rng.integers(40))), int(rng.integers(1, 12))
        clauses = cut(text, longest)
        assert "".join("".join(clauses).split()) == "".join(text.split())
        assert all(cut(clause, longest) == [clause] for clause in clauses), (text, longest)


def test_a_clause_matches_one_that_means_the_same(clf):
    (explanation,) = clf.explain(["It is near the park. Will never come back here. I had fish."])
    top = explanation.cited[0]
    assert (explanation.prediction, top.text) == ("bad", "Will never come back here.")
    assert clf.prototypes_[top.prototype].text == VERDICTS["bad"][0]
    assert not {prototype.text for prototype in clf.prototypes_} & set(ASIDES)


def test_the_guarantees_hold(clf):
    assert_prototypes_are_real(clf, X, y)
    assert_contributions_are_exact(clf, X, y)
    new = ["", "Filthy! The staff was rude. We left.", "So welcoming. \ud83d", *X[::5]]
    assert_matches_are_local(clf, new)
    assert_allclose([clf.predict_proba([x])[0] for x in new], clf.predict_proba(new), atol=1e-5)
    assert_allclose(clf.net_.predict_proba(new), clf.predict_proba(new), atol=1e-5)
    before = torch.get_rng_state()
    assert sentences().fit(X, y).prototypes_ == clf.prototypes_
    assert torch.equal(torch.get_rng_state(), before)


def assert_likeness_is_the_models(clf, model, text):
    own = [n for n, prototype in enumerate(clf.prototypes_) if prototype.accepts is None]
    records = clf.prototypes_[own]
    vectors = model.encode([text, *(p.text for p in records)], normalize_embeddings=True)
    distances, floors = 1 - vectors[1:] @ vectors[0], np.array([p.floor for p in records])
    strengths = (1 - distances / [p.radius for p in records]).clip(min=0)
    strengths[distances > np.sort(distances)[2] + 1e-6] = 0
    assert strengths.any()
    assert_allclose(clf.transform([text])[0, own], floors + (1 - floors) * strengths, atol=1e-4)


def test_likeness_is_the_cosine_under_the_named_model(clf, reference):
    assert_likeness_is_the_models(clf, reference, "The waiters paid us no attention.")


def test_a_model_is_read_as_its_own_configuration_says(folder, library):
    clf = sentences(folder, n_prototypes=3).fit(X, y)
    assert_likeness_is_the_models(clf, library.SentenceTransformer(str(folder)), "We loved it")
    assert [p.label for p in clf.prototypes_] == ["bad"] * 3 + ["good"] * 3
    assert (clf.n_prototypes_, clf.filter_sizes_) == (3, (24,))


def test_a_text_about_something_else_is_unfamiliar(clf):
    texts = ["The waiters ignored us.", "Compile the kernel with debug symbols.", ""]
    assert [e.is_unfamiliar for e in clf.explain(texts)] == [False, True, True]


def test_a_grid_search_encodes_each_clause_once_with_a_progress_bar(
    folder, library, monkeypatch, capsys
):
    encoded, encode = [], library.SentenceTransformer.encode

    def counting(self, texts, **options):
        encoded.extend(texts)
        return encode(self, texts, **options)

    monkeypatch.setattr(library.SentenceTransformer, "encode", counting)
    GridSearchCV(sentences(folder, max_epochs=1, verbose=1), {"sparsity": [0, 1]}, cv=2).fit(X, y)
    assert len(encoded) == len(set(encoded))
    assert set(ASIDES) < set(encoded)
    assert "encode: 100%" in capsys.readouterr().err


def test_a_missing_or_changed_model_is_named_and_prototypes_can_still_be_listed(folder, tmp_path):
    clf = sentences(folder, max_epochs=1).fit(X, y)
    protoseq.save(clf, tmp_path / "stored")
    assert_array_equal(protoseq.load(tmp_path / "stored").predict_proba(X), clf.predict_proba(X))
    pooling = next(folder.glob("*Pooling/config.json"))
    pooling.write_text(pooling.read_text().replace('"cls"', '"mean"'))
    with pytest.raises(ValueError, match="has changed since this estimator was fitted"):
        protoseq.load(tmp_path / "stored").predict(X)
    shutil.rmtree(folder)
    for opened in (protoseq.load(tmp_path / "stored"), pickle.loads(pickle.dumps(clf))):
        assert opened.prototypes_ == clf.prototypes_
        assert clf.prototypes_[0].text in opened.prototypes_._repr_html_()
        with pytest.raises(ValueError, match=f"{folder.name}' is missing"):
            opened.predict(X)


def test_pruning_and_editing(clf):
    pruned = clf.prune(X, y, 3)
    assert (len(pruned.prototypes_), pruned.score(X, y)) == (6, 1)
    more = [*X, "It was fine. My wallet got stolen. We left."], np.append(y, "bad")
    edited = clf.edit_prototypes(*more, drop=[0], add=[(24, 4, 9), (24, 5, 6)])
    clause, word = edited.prototypes_[-2:]
    assert (clause.accepts, word.accepts) == (None, ({"wallet": 1},))
    assert_prototypes_are_real(edited, *more)
    assert edited.transform(["Someone took my purse."])[0, -2] > clause.floor


def test_words_beside_the_clauses_are_read_and_vetoed_as_by_default(clf):
    def readings(model):
        return [match.read_as for match in model.explain(["so welcomming"])[0].cited]

    assert ("welcoming",) in readings(clf)
    assert not any(readings(clf.edit_prototypes(X, y, veto=["welcomming"])))
    with pytest.raises(ValueError, match="prototype 0, which is a clause"):
        clf.edit_prototypes(X, y, veto=[(0, "never")])


def test_a_warm_start_keeps_clauses_and_words_and_brings_back_no_dropped_clause(clf, reference):
    edited = clf.edit_prototypes(X, y, drop=[0])
    more = [f"{aside} {own}" for aside in ASIDES for own in ("It cost a fortune.", "So expensive.")]
    later = copy.deepcopy(edited).set_params(warm_start=True).fit(X + more, [*y, *["dear"] * 8])
    before, after = ([(p.label, p.text) for p in own.prototypes_] for own in (edited, later))
    assert after[: len(before)] == before
    assert ("dear", "It cost a fortune.") in after
    assert clf.prototypes_[0].text not in {text for _, text in after}
    assert later.predict(["The prices are very high."])[0] == "dear"
    assert_prototypes_are_real(later, X + more, np.array([*y, *["dear"] * 8]))
    assert_likeness_is_the_models(later, reference, "The prices are very high.")


def test_a_number_is_predicted_from_clauses(reference):
    stars = np.where(y == "good", 5.0, 1.0)
    reg = SCNProRegressor(encoder="sentences", embeddings=MODEL, random_state=0).fit(X, stars)
    assert reg.score(X, stars) > 0.8
    low, high = reg.predict(["Will never come back here.", "The finest dinner in a long time."])
    assert low < 3 < high


def test_several_labels_and_lists_of_tokens(reference):
    tokens, Y = (
        [text.split() for text in X],
        np.column_stack([y == "bad", ["staff" in x for x in X]]),
    )
    clf = sentences().fit(tokens, Y * 1)
    assert clf.score(tokens, Y * 1) == 1
    assert_prototypes_are_real(clf, tokens, Y)


def test_what_it_needs_is_named(monkeypatch):
    for embeddings in (None, {"a": [1.0]}):
        with pytest.raises(ValueError, match="needs the name or folder of a Hugging Face"):
            sentences(embeddings).fit(X, y)
    with pytest.raises(ValueError, match="filter_sizes is one number"):
        sentences(filter_sizes=(3, 9)).fit(X, y)
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(ImportError, match=r"protoseq\[pretrained\]"):
        sentences("some/model").fit(X, y)


@pytest.mark.parametrize("path", sorted(ROOT.glob("tests/stored/format*/sentences/*.protoseq")))
def test_models_stored_by_every_release_still_open(path, reference):
    known = json.loads(path.with_suffix(".json").read_text())
    for clf in (protoseq.load(path), pickle.loads(path.with_suffix(".pickle").read_bytes())):
        assert_allclose(clf.predict_proba(known["X"]), known["proba"], atol=1e-3)


@pytest.mark.filterwarnings("error::UserWarning")
def test_a_paraphrase_without_a_known_word_raises_no_alarm(clf):
    assert clf.predict(["Dirty, disgusting place"]) == ["bad"]
