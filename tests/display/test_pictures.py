"""Tables, plots and HTML of the records."""

import html
import pickle
import re

import numpy as np
import pytest
from matplotlib import pyplot, rcParams
from matplotlib.patches import Circle, FancyArrowPatch
from matplotlib.text import Text
from numpy.testing import assert_allclose, assert_array_equal

from protoseq import plots
from protoseq.datasets import tomita_automaton
from protoseq.display.parts.layout import align
from protoseq.display.parts.palette import AGAINST
from tests.support.examples import BOTH, KINDS, data, fitted, make, tagger
from tests.support.markup import MARKUP, with_markup

both = pytest.mark.parametrize("model", BOTH)


def texts_of(ax):
    ax.figure.canvas.draw()
    return [text.get_text() for text in ax.figure.findobj(Text)]


@pytest.mark.parametrize(
    ("model", "kind"),
    [("scnpro", kind) for kind in KINDS if kind != "series"]
    + [("vqrnn", kind) for kind in ("ragged", "text", "events", "multilabel")],
)
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_every_view_works_on_every_input_without_the_model(model, kind):
    clf, style = fitted(model, kind), dict(rcParams)
    explanations, prototypes = pickle.loads(
        pickle.dumps((clf.explain(data(kind)[0]), clf.prototypes_))
    )
    # Case 4 is the empty text, or the series of one step.
    for explanation in explanations[3:5]:
        heading = repr(explanation).splitlines()[0]
        assert heading in html.unescape(explanation.to_html())
        assert heading in texts_of(explanation.plot())
    assert any(text.startswith("Class ") for text in texts_of(prototypes.plot(top=2)))
    assert str(len(prototypes)) in prototypes._repr_html_()
    assert "case" in prototypes[0]._repr_html_()
    assert sum(
        len(points.get_offsets())
        for panel in prototypes.plot_latent().child_axes
        for points in panel.collections
    ) == len(prototypes)
    assert dict(rcParams) == style


@both
def test_plots_draw_on_the_given_axes(model):
    clf, (X, _) = fitted(model, "series"), data("series")
    draws = [
        clf.explain(X)[0].plot,
        clf.prototypes_.plot,
        clf.prototypes_[1].plot,
        clf.prototypes_.plot_latent,
        lambda ax: plots.plot_history(clf, ax),
    ]
    figure, axes = pyplot.subplots(len(draws))
    for draw, ax in zip(draws, axes, strict=True):
        assert draw(ax) is ax
        assert ax.lines or ax.child_axes
    assert pyplot.get_fignums() == [figure.number]


def test_the_drawn_and_printed_terms_add_up_to_the_margin():
    explanation = fitted("scnpro", "series").explain(data("series")[0])[0]
    margin = np.diff(np.sort(explanation.logits))[-1]
    *terms, total = (bar.get_width() for bar in explanation.plot().patches)
    assert sum(terms) == pytest.approx(total)
    *terms, total = map(float, re.findall(r"^=? +([+-]\d+\.\d+)", repr(explanation), re.MULTILINE))
    assert (sum(terms), total) == pytest.approx((margin, margin), abs=0.03)
    assert explanation.to_frame()["evidence"].sum() == pytest.approx(margin)


def test_a_match_is_drawn_beside_its_prototype_with_gaps_and_seconds():
    clf, (X, _) = fitted("scnpro", "ragged"), data("ragged")
    explanation = clf.explain(X)[0]
    whole, pair, *_ = explanation.plot(sampling_rate=10, channel_names=["lead II"]).child_axes
    assert_array_equal(whole.lines[0].get_ydata(), X[0])
    assert_allclose(whole.lines[0].get_xdata(), np.arange(len(X[0])) / 10)
    assert whole.get_ylabel() == "lead II"
    top = explanation.cited[0]
    assert_array_equal(pair.lines[0].get_ydata(), X[0][top.start : top.stop])
    assert_array_equal(pair.lines[1].get_ydata(), clf.prototypes_[top.prototype].values[0])


def test_residues_are_aligned_with_matches_and_mismatches_marked():
    assert align("GGACDEF", "ACWEFKK") == ("GGACDEF", "  ||\u00b7||", "  ACWEFKK")
    assert "||" in fitted("paper", "protein").explain(data("protein")[0])[0].to_html()


def test_confidence_is_drawn_step_by_step():
    explanation = fitted("vqrnn", "text").explain(["The food was awful"])[0]
    ax = explanation.plot()
    assert_array_equal(
        ax.lines[0].get_ydata(), explanation.confidence[:, explanation.proba.argmax()]
    )
    assert [label.get_text() for label in ax.get_xticklabels()] == ["The", "food", "was", "awful"]
    assert "start 0" in " ".join(texts_of(explanation.plot_path()))


def test_an_automaton_is_drawn_with_its_path_and_no_graphviz(monkeypatch):
    monkeypatch.setenv("PATH", "")
    automaton = tomita_automaton(4)
    patches = automaton.plot(path=automaton.run("001")).patches
    arrows = [patch for patch in patches if isinstance(patch, FancyArrowPatch)]
    assert (sum(isinstance(patch, Circle) for patch in patches), len(arrows)) == (4, 7)
    assert sum(pyplot.matplotlib.colors.same_color(a.get_edgecolor(), AGAINST) for a in arrows) == 3


def test_nearest_segments_and_history_are_drawn():
    clf, (X, _) = fitted("scnpro", "series"), data("series")
    prototype, nearest, *others = plots.plot_nearest(clf, X, [4], n_nearest=2).child_axes
    assert_array_equal(prototype.lines[0].get_ydata(), nearest.lines[0].get_ydata())
    assert len(others) == 1
    curves = [line for line in plots.plot_history(clf).lines if line.get_marker() == "."]
    losses = [loss for curve in curves for loss in curve.get_ydata()]
    assert losses == [row["train_loss"] for row in clf.history_]


def test_a_taggers_explanation_is_shown_too():
    explanation = tagger().fit(["a b", "b a"], [["x", "y"], ["y", "x"]]).explain(["a a b"])[0]
    assert "Tagged" in explanation.to_html()
    assert len(explanation.plot().lines[0].get_ydata()) == len(explanation.to_frame()) + 1 == 4


@both
def test_users_text_stays_text(model):
    clf, X, _ = with_markup(model)
    for explanation, word in zip(clf.explain(X), MARKUP, strict=False):
        assert any(word[:12] in text for text in texts_of(explanation.plot()))
        assert word not in explanation.to_html()
        assert word in html.unescape(re.sub("<[^>]*>", "", explanation.to_html()))
    assert any("$\\frac" in text for text in texts_of(clf.prototypes_.plot()))
    assert any("$\\frac" in text for text in texts_of(clf.prototypes_.plot_latent()))
    assert "<script" not in clf.prototypes_._repr_html_()


@both
def test_dates_as_labels_are_shown_and_records_can_be_selected(model):
    X, y = data("series")
    clf = make(model, "series").fit(X, y.astype("datetime64[Y]").astype("datetime64[ns]"))
    assert "1971" in clf.prototypes_._repr_html_()
    explanations = clf.explain(X)
    assert list(explanations[y == 1]) == [explanations[n] for n in np.flatnonzero(y == 1)]
    assert clf.prototypes_[[2, 0]] == (clf.prototypes_[2], clf.prototypes_[0])
