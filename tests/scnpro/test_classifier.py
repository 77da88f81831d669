import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from protoseq import SCNProClassifier
from protoseq.datasets import make_planted_series, make_planted_tokens
from tests.support.examples import data, fitted, make
from tests.support.guarantees import assert_matches_are_local, assert_prototypes_are_real


@pytest.mark.parametrize("generate", [make_planted_series, make_planted_tokens])
def test_defaults_learn_a_planted_motif_and_cite_it(generate):
    X, y, spans = generate(300, length=60, random_state=0)
    clf = SCNProClassifier(random_state=0).fit(X[:250], y[:250])
    assert clf.score(X[250:], y[250:]) >= 0.95
    tops = [explanation.matches[0] for explanation in clf.explain(X[250:])]
    hits = [
        m.start < stop and m.stop > start
        for m, (start, stop) in zip(tops, spans[250:], strict=True)
    ]
    assert np.mean(hits) >= 0.9
    assert len(clf.prototypes_) <= 50 * 2


def test_the_papers_method_learns():
    X, y, _ = make_planted_series(120, length=60, random_state=0)
    clf = SCNProClassifier.from_paper("ecg", n_prototypes=3, random_state=0).fit(X[:80], y[:80])
    assert clf.score(X[80:], y[80:]) >= 0.9
    assert {row["stage"] for row in clf.history_} == {"free"}


@pytest.mark.parametrize(
    ("task", "sizes", "count"),
    [("text", (3, 4, 5), 30), ("ecg", (30, 50), 20), ("protein", (10, 30), 5)],
)
def test_from_paper_sets_the_papers_settings(task, sizes, count):
    clf = SCNProClassifier.from_paper(task)
    assert (clf.filter_sizes, clf.n_prototypes, clf.latent_dim) == (sizes, count, 50)
    assert (clf.clustering_weight, clf.evidence_weight, clf.diversity_weight) == (0.1, 0.1, 0.01)


def test_filter_sizes_are_steps_or_shares_and_set_the_count():
    clf = make("scnpro", "series", filter_sizes=[4, 0.5, 1.0]).fit(*data("series"))
    assert clf.filter_sizes_ == (4, 20, 40)
    assert clf.coef_.shape == (3, 3 * 3 * 2)
    assert [p.stop - p.start for p in clf.prototypes_] == [4] * 6 + [20] * 6 + [40] * 6


@pytest.mark.parametrize("model", ["scnpro", "paper"])
def test_no_segment_repeats_while_the_data_offers_another(model):
    X = ["a b c"] * 200 + ["a b d", "a b e", "x y z"] + ["p q r"] * 20
    settings = {"filter_sizes": (3,), "n_layers": 1, "dilation": 1, "n_prototypes": 4}
    clf = make(model, "text", **settings).fit(X, [0] * 203 + [1] * 20)
    assert sorted(p.text for p in clf.prototypes_) == [
        "a b c",
        "a b d",
        "a b e",
        *["p q r"] * 4,
        "x y z",
    ]


def test_matches_are_ordered_by_their_lead_over_the_runner_up():
    clf, (X, _) = fitted("scnpro", "series"), data("series")
    for explanation in clf.explain(X[:5]):
        second, first = np.argsort(explanation.logits)[-2:]
        leads = [m.contribution[first] - m.contribution[second] for m in explanation.matches]
        assert leads == sorted(leads, reverse=True)
        assert sorted(m.prototype for m in explanation.matches) == list(range(len(clf.prototypes_)))


def test_a_prototype_counts_most_for_its_own_class():
    for prototype in fitted("scnpro", "series").prototypes_:
        assert prototype.weights[prototype.label] == prototype.weights.max()


def test_two_classes_keep_two_rows_of_weights_and_one_decision_value():
    X, y = data("series")
    clf = make("scnpro", "series").fit(X, y > 0)
    logits = clf.transform(X) @ clf.coef_.T
    assert_allclose(clf.decision_function(X), logits[:, 1] - logits[:, 0], atol=1e-12)


def test_a_label_with_no_positive_case_gets_no_prototype():
    clf, (X, y) = fitted("scnpro", "multilabel"), data("multilabel")
    assert {p.label for p in clf.prototypes_} == {0, 1}
    assert_array_equal(clf.classes_, [0, 1, 2])
    assert (clf.predict(X) == y).mean() > 0.9
    assert not clf.predict(X)[:, 2].any()


def test_pretrained_vectors_carry_meaning_to_a_word_with_no_useful_label():
    vectors = {"fine": [1, 0, 0], "superb": [1, 0, 0], "poor": [0, 1, 0], "dire": [0, 1, 0]}
    X = ["it was fine", "it was poor"] * 20 + ["superb dire"] * 2
    clf = SCNProClassifier(embeddings=vectors, filter_sizes=(1,), random_state=0).fit(
        X, [1, 0] * 21
    )
    assert clf.embedding_dim_ == 3
    assert_array_equal(clf.predict(["it was superb", "it was dire"]), [1, 0])


def test_a_very_long_case_is_scanned_in_pieces_with_the_same_result(monkeypatch):
    for model, kind, case in [
        ("scnpro", "series", np.random.default_rng(0).normal(50, 3, size=3_001)),
        ("paper", "protein", "".join(data("protein")[0])),
    ]:
        whole = (
            fitted(model, kind).explain([case])[0].to_frame().set_index("prototype").sort_index()
        )
        with monkeypatch.context() as patch:
            for name in ("sphere.scanning.NUMBERS_PER_CHUNK", "series.filters._FEATURES_PER_CHUNK"):
                patch.setattr(f"protoseq.scnpro.encoders.{name}", 2_000)
            pieces = (
                fitted(model, kind)
                .explain([case])[0]
                .to_frame()
                .set_index("prototype")
                .sort_index()
            )
        assert_allclose(pieces["similarity"], whole["similarity"], atol=1e-6)
        # Windows that tie may swap.
        assert (pieces["start"] == whole["start"]).mean() >= 0.9


@pytest.mark.parametrize("sizes", ["auto", (32,)])
@pytest.mark.parametrize("lengths", [(39, 39), (45, 70)])
def test_the_end_of_a_series_is_read(sizes, lengths):
    rng, y = np.random.default_rng(0), np.arange(60) % 2
    X = [rng.normal(size=rng.integers(lengths[0], lengths[1] + 1)) for _ in y]
    for case in X[1::2]:
        case[-2:] += 20
    clf = make("scnpro", "series", filter_sizes=sizes, n_prototypes=8).fit(X[:40], y[:40])
    spiked, flattened = X[41], np.append(X[41][:-2], [0, 0])
    with_end, without = clf.predict_proba([spiked, flattened])[:, 1]
    assert with_end > max(without, 0.5)
    assert_prototypes_are_real(clf, X, y)
    assert_matches_are_local(clf, X[40:])


def test_a_class_of_empty_texts_gets_no_prototype():
    with pytest.warns(UserWarning, match="Class blank has only empty cases"):
        clf = make("scnpro", "text").fit(["a b", "", "c d"], ["x", "blank", "y"])
    assert {prototype.label for prototype in clf.prototypes_} == {"x", "y"}


def test_the_guarantees_hold_on_many_cases():
    for kind, n_cases in (("protein", 700), ("series", 2_000)):
        X, y = data(kind, n_cases)
        clf = make("scnpro", kind).fit(X, y)
        assert clf.score(X, y) > 0.95
        assert_prototypes_are_real(clf, X, y)
        assert_matches_are_local(clf, X)
