from types import SimpleNamespace

import numpy as np
import pytest

from benchmarks import judges
from benchmarks.judges import DnaJudge, ProteinJudge, SeriesJudge, Shape, TextJudge, token_spans
from benchmarks.readability import agreement, readability

TEXT = "not good at all really"


def scripted(*rows):
    """A model that explains ``TEXT`` by rows of (start, stop, similarity, floor, weights)."""
    spans, matches, prototypes = token_spans(TEXT), [], []
    for number, (start, stop, similarity, floor, weights) in enumerate(rows):
        label = np.argmax(weights)
        prototypes.append(
            SimpleNamespace(floor=floor, weights=weights, label=label, text="bad", channels=None)
        )
        where = {"char_start": spans[start][0], "char_stop": spans[stop - 1][1]}
        where |= {"start": start, "stop": stop}
        matches.append(SimpleNamespace(prototype=number, similarity=similarity, **where))
    explanation = SimpleNamespace(logits=np.array([1, 0]), matches=matches, prototypes=prototypes)
    return SimpleNamespace(
        explain=lambda X: [explanation] * len(X), prototypes_=prototypes, classes_=[0, 1]
    )


@pytest.fixture
def embedded(monkeypatch, tmp_path):
    """Swaps in a judge for whom whatever holds "good" is like "bad". Lists what it was asked."""
    asked = []

    def embed(texts):
        asked.extend(texts)
        return np.eye(2, dtype=np.float32)[[int("good" in t or t == "bad") for t in texts]]

    monkeypatch.setattr(judges, "embed", embed)
    monkeypatch.setenv("BENCHMARK_CACHE", str(tmp_path))
    return asked


def test_the_measures_of_a_worked_example(embedded):
    model = scripted(
        (4, 5, 0.5, 0.5, (99, 0)),  # at its floor
        (0, 2, 1.0, 0.5, (8, 0)),  # "not good", +4
        (1, 2, 1.0, 0.0, (3, 0)),  # "good", +3
        (2, 4, 0.5, 0.0, (4, 0)),  # "at all", +2
        (4, 5, 1.0, 0.0, (0, 5)),
        (4, 5, 1.0, 0.0, (1, 0)),
        (4, 5, 1.0, 0.0, (1, 0)),
    )
    assert readability(model, [TEXT], "text", spans=[[(4, 8)]], other=model) == pytest.approx(
        {
            "per_class": 3.5,
            "most_per_class": 6,
            "brief": 15 / 16,
            "width": 6 / 22,
            "alike": 2 / 3,
            "cited": 6,
            "distinct": 1 / 2,
            "sound": 7 / 16,
            "inexact": 1,
            "paraphrase": 7 / 16,
            "repeats": 0,
            "phrases": 2 / 3,
            "agrees": 4 / 8,
            "steady": 1,
        }
    )


@pytest.mark.parametrize(
    ("spans", "repeats"),
    [([(0, 2), (1, 2), (1, 4)], 1), ([(0, 2), (1, 3), (2, 4)], 0), ([(0, 2), (0, 2)], 0)],
)
def test_a_repeat_is_three_matches_on_one_token(spans, repeats, embedded):
    model = scripted(*((*span, 1, 0, (1, 0)) for span in spans))
    assert readability(model, [TEXT], "text")["repeats"] == repeats


def test_evidence_in_other_places_is_unsteady():
    first, second = scripted((0, 1, 1, 0, (1, 0))), scripted((3, 4, 1, 0, (1, 0)))
    # Two disjoint blocks of 3 characters in 22.
    assert readability(first, [TEXT], "events", other=second)["steady"] == pytest.approx(-3 / 19)


def test_agreement_skips_unmarked_cases_and_counts_silence_as_a_miss():
    assert agreement([(0, 4), (0, 4), None], [[(0, 1), (3, 9)], [], [(0, 4)]]) == 0.25


def test_each_judge_scores_as_its_field_would():
    assert DnaJudge().likeness(["aacg", "CGTT", "AATT"], "AACG") == [4, 4, 2]
    assert ProteinJudge().likeness(["WI", "WV", "W?"], "WI") == [11 + 4, 11 + 3, 11 - 1]
    rising = np.array([[0.0, 1, 2]])
    scores = SeriesJudge().likeness(
        [5 + 3 * rising, -rising, np.array([[0.0, 2, 1]])], Shape(rising, [0])
    )
    assert scores == pytest.approx([1, -1, 0.5])


def test_a_text_is_embedded_once_and_then_read_from_disk(embedded):
    for texts in (["good", "so"], ["so", "bad"]):
        judge = TextJudge()
        judge.prepare(texts)
    assert sorted(embedded) == ["bad", "good", "so"]
    assert judge.likeness(["so", "bad"], "bad") == [0, 1]
