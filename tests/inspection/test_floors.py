"""The metrics and the picture of nearest segments, on models with floors and strands."""

from functools import cache

import numpy as np
from Bio.Seq import reverse_complement
from matplotlib.text import Text
from numpy.testing import assert_allclose

from protoseq import SCNProClassifier, metrics, plots
from tests.support.examples import data, fitted

MOTIF = "GTCAATGCCA"


@cache
def binding():
    """Every other sequence holds the motif, and half of those hold it on the reverse strand."""
    rng, y = np.random.default_rng(0), np.arange(80) % 2
    X = ["".join(rng.choice(list("ACGT"), 40)) for _ in y]
    for case in np.flatnonzero(y):
        site, start = MOTIF if case % 4 == 1 else reverse_complement(MOTIF), rng.integers(5, 25)
        X[case] = X[case][:start] + site + X[case][start + 10 :]
    options = {"reverse_complement": True, "filter_sizes": (10,), "n_prototypes": 1}
    return SCNProClassifier(random_state=0, **options).fit(X, y), X, y


def test_nearest_segments_say_their_strand_and_are_stacked_in_one_direction():
    clf, X, _ = binding()
    number = [prototype.label for prototype in clf.prototypes_].index(1)
    rows = metrics.nearest_segments(clf, X, n_nearest=12).query("prototype == @number")
    assert set(rows["strand"]) == {"+", "-"}
    (stack,) = plots.plot_nearest(clf, X, number, n_nearest=12).child_axes
    for depth, row in enumerate(rows.itertuples(), start=1):
        assert row.text == X[row.case][row.start : row.stop]
        window = X[row.case][max(0, row.start - 8) : row.stop + 8]
        letters = [text for text in stack.texts if np.isclose(text.get_position()[1], -0.6 - depth)]
        drawn = "".join(text.get_text() for text in letters)
        assert drawn == (window if row.strand == "+" else reverse_complement(window))
        inside = "".join(t.get_text() for t in letters if 1 <= t.get_position()[0] <= 10)
        assert inside == (row.text if row.strand == "+" else reverse_complement(row.text))


def test_support_and_precision_on_the_training_cases_are_the_records():
    clf, X, y = binding()
    quality = metrics.prototype_quality(clf, X, y)
    assert_allclose(quality["support"], [prototype.support for prototype in clf.prototypes_])
    assert_allclose(quality["precision"], [prototype.precision for prototype in clf.prototypes_])


def test_what_matches_nothing_has_no_neighbours_and_nothing_to_delete(recwarn):
    clf, X = fitted("scnpro", "text"), ["zzz qqq", ""]
    assert metrics.nearest_segments(clf, X).empty
    assert metrics.prototype_quality(clf, X, ["good", "bad"])["purity"].isna().all()
    assert metrics.deciding_matches(clf, X).tolist() == [0, 0]
    assert not metrics.deletion_effect(clf, X)["cited_drop"].any()
    texts = [text.get_text() for text in plots.plot_nearest(clf, X, 0).figure.findobj(Text)]
    assert any("no match here" in text for text in texts)


def test_each_wording_of_a_phrase_is_drawn_once():
    clf, (X, _) = fitted("scnpro", "text"), data("text")
    _, *tiles = plots.plot_nearest(clf, X * 3, 0, n_nearest=3).child_axes
    wordings = [tile.texts[0].get_text() for tile in tiles]
    assert 0 < len(wordings) == len(set(wordings))
