"""The metrics against brute force."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from protoseq import metrics
from protoseq.datasets import make_planted_series, make_planted_tokens
from tests.support.examples import BOTH, data, fitted, make


@pytest.mark.parametrize("kind", ["series", "text", "multilabel"])
def test_prototype_quality(kind):
    clf, (X, y) = fitted("scnpro", kind), data(kind)
    quality, similarities = metrics.prototype_quality(clf, X, y, n_nearest=4), clf.transform(X)
    for number, row in quality.iterrows():
        column, is_own = (
            similarities[:, number],
            y[:, int(row["label"])] > 0 if y.ndim == 2 else y == row["label"],
        )
        nearest = sorted(range(len(y)), key=lambda case, column=column: -column[case])[:4]
        nearest = [case for case in nearest if column[case] > clf.prototypes_[number].floor]
        assert row["purity"] == is_own[nearest].mean()
        assert row["coverage"] == np.mean(column[is_own] > np.percentile(column[~is_own], 95))
        assert row["redundancy"] == pytest.approx(
            np.delete(np.corrcoef(similarities.T)[number], number).max()
        )


def test_nearest_segments_are_real_and_ordered():
    clf, (X, _) = fitted("scnpro", "series"), data("series")
    nearest, similarities = metrics.nearest_segments(clf, X, n_nearest=3), clf.transform(X)
    for number, group in nearest.groupby("prototype"):
        best = sorted(similarities[:, number], reverse=True)[:3]
        assert list(group["similarity"]) == [s for s in best if s > clf.prototypes_[number].floor]
    for row in nearest.itertuples():
        assert_array_equal(row.values[0], X[row.case, row.start : row.stop])


def test_deciding_matches_is_the_fewest_that_beat_every_rival():
    clf, (X, _) = fitted("scnpro", "series"), data("series")

    def decides(explanation, count):
        own, baseline = explanation.prediction, explanation.baseline
        records = [(match, clf.prototypes_[match.prototype]) for match in explanation.cited]
        rows = [(match.similarity - record.floor) * record.weights for match, record in records]
        return all(
            sum(
                row[own] - row[rival]
                for n, row in enumerate(rows)
                if n < count or row[own] < row[rival]
            )
            > baseline[rival] - baseline[own]
            for rival in {0, 1, 2} - {own}
        )

    for explanation, count in zip(clf.explain(X), metrics.deciding_matches(clf, X), strict=True):
        assert decides(explanation, count)
        assert not count or not decides(explanation, count - 1)


def test_the_cited_drop_is_the_change_without_the_top_match():
    clf, (X, _) = fitted("scnpro", "series"), data("series")
    effect, explanation = metrics.deletion_effect(clf, X, random_state=0), clf.explain(X)[0]
    X[0, explanation.cited[0].start : explanation.cited[0].stop] = np.nan
    left = clf.predict_proba(X[:1])[0, explanation.prediction]
    assert effect["cited_drop"][0] == pytest.approx(explanation.proba.max() - left, abs=1e-5)


@pytest.mark.parametrize("model", BOTH)
@pytest.mark.parametrize("kind", ["series", "text", "events"])
def test_removing_cited_segments_hurts_more_than_removing_random_ones(model, kind):
    X, y = data(kind)
    clf = make(model, kind, max_epochs=40).fit(X, y)
    effect = metrics.deletion_effect(clf, X, random_state=0).mean()
    assert effect["cited_drop"] > effect["random_drop"]


def test_match_metrics_refuse_an_automaton():
    with pytest.raises(ValueError, match="SCNProClassifier"):
        metrics.deciding_matches(fitted("vqrnn", "series"), data("series")[0])


def test_planted_motifs_lie_where_the_spans_say():
    X, y, spans = make_planted_series(20, noise=0, random_state=0)
    motifs = np.array([case[start:stop] for case, (start, stop) in zip(X, spans, strict=True)])
    assert np.square(motifs).sum() == pytest.approx(np.square(X).sum())
    assert (
        len(np.unique(motifs, axis=0)) == len(np.unique(np.column_stack([motifs, y]), axis=0)) == 2
    )
    X, y, spans = make_planted_tokens(40, random_state=0)
    motifs = np.array(
        [list(case[start:stop]) for case, (start, stop) in zip(X, spans, strict=True)]
    )
    assert max((motifs[y == 0] != motifs[y == 0][0]).sum(axis=1)) <= 2


def test_quality_takes_pandas_output_and_refuses_other_labels():
    X, y = data("series")
    clf = make("scnpro", "series").set_output(transform="pandas").fit(X, y)
    assert metrics.prototype_quality(clf, X, y)["purity"].mean() > 0.5
    with pytest.raises(ValueError, match="none of the model's classes"):
        metrics.prototype_quality(clf, X, y.astype(str))
