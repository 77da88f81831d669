import pickle
import re
from functools import cache

import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose
from sklearn.compose import ColumnTransformer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from skorch.callbacks import EpochScoring
from sktime.transformations.exponent import ExponentTransformer

import protoseq
from protoseq.objectives import Number
from protoseq.scnpro.selection import SoftTargets, solve_weights
from tests.support.examples import KINDS
from tests.support.guarantees import assert_is_slice, assert_matches_are_local
from tests.support.numbers import days, regressor

every_kind = pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "multilabel"])


@cache
def fitted(kind):
    return regressor(kind).fit(*days(kind))


@every_kind
def test_it_learns_with_weights_of_both_signs(kind):
    reg = fitted(kind)
    assert reg.score(*days(kind)) > (0.6 if kind == "ragged" else 0.7)
    assert reg.coef_.min() < 0 < reg.coef_.max()
    assert not hasattr(reg, "classes_")


@every_kind
def test_the_guarantees_hold(kind):
    reg, (X, y) = fitted(kind), days(kind)
    predictions, similarities = reg.predict(X), reg.transform(X)
    assert_allclose(similarities @ reg.coef_ + reg.intercept_, predictions)
    assert_allclose(reg.net_.predict(X), predictions, atol=0.01)
    assert_allclose([reg.predict([case])[0] for case in X[:5]], predictions[:5], atol=1e-3)
    assert_matches_are_local(reg, X)
    for number, prototype in enumerate(reg.prototypes_):
        assert_is_slice(prototype, X[prototype.sample_index])
        assert prototype.label == y[prototype.sample_index]
        assert similarities[prototype.sample_index, number] == pytest.approx(1, abs=1e-6)
    for own, prediction in zip(reg.explain(X[:9]), predictions, strict=False):
        parts = (own.matches, own.cited)
        totals = [*(sum(m.contribution for m in part) for part in parts), own.attribution.sum()]
        assert_allclose(np.add(totals, own.baseline), prediction)
        assert own.prediction == pytest.approx(prediction)
        assert (np.diff([abs(match.contribution) for match in own.cited]) <= 0).all()


def test_the_weights_are_those_of_ridge_where_no_bound_binds():
    rng = np.random.default_rng(0)
    strengths = rng.random((200, 2))
    y = 10 + strengths @ [-3, 5] + rng.normal(size=200)
    number = Number(y.mean(), y.std())
    targets = SoftTargets(number.wanted(y, np.arange(2)), np.ones(200), number, ridge=2)
    weights, intercept = solve_weights(strengths, np.arange(2), targets)
    expected = Ridge(alpha=4 * 2).fit(strengths, y).predict(strengths)
    assert_allclose(number.number(strengths * weights + intercept), expected, atol=0.02)


def test_other_units_give_the_same_model():
    X, y = days("text")
    in_hours = regressor("text").fit(X, 24 * y - 1e6)
    assert_allclose(in_hours.predict(X), 24 * fitted("text").predict(X) - 1e6, atol=0.1)


def test_weights_decide_between_contradicting_targets():
    X, y = ["same words here"] * 20, np.arange(20) % 2 * 10.0
    reg = regressor("text").fit(X, y, sample_weight=np.where(y, 9, 1))
    assert reg.predict(X[:1])[0] == pytest.approx(9, abs=0.5)


@pytest.mark.parametrize("kind", ["series", "text", "protein"])
def test_it_is_pruned_edited_and_stored(kind, tmp_path):
    X, y = days(kind)
    edited = fitted(kind).prune(X, y, n_keep=2).edit_prototypes(X, y, add=[(0, 0, 3)])
    assert len(edited.prototypes_) <= 5
    assert (edited.prototypes_[-1].label, edited.prototypes_[-1].source) == (y[0], "edit")
    assert edited.score(X, y) > 0.4
    protoseq.save(edited, tmp_path / "model")
    loaded = make_pipeline(protoseq.load(tmp_path / "model"))
    assert protoseq.explain(loaded, X) == pickle.loads(pickle.dumps(edited.explain(X)))


def test_validation_and_callbacks_see_numbers():
    scorer = EpochScoring("neg_mean_absolute_error", name="error")
    reg = regressor("text", early_stopping=True, validation_fraction=0.3, callbacks=[scorer])
    assert -10 < reg.fit(*days("text")).history_[-1]["error"] < -0.1


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        (np.nan, r"y\[3\] is missing"),
        (None, r"y\[3\] is missing"),
        (np.inf, r"y\[3\] is infinity"),
        ("#DIV/0!", r"y\[3\] holds '#DIV/0!', which is a spreadsheet's error"),
        ("3.5", r"y\[3\] is '3.5', and not a number"),
    ],
)
@pytest.mark.parametrize("hold", [list, pd.Series])
def test_a_target_that_is_no_number_is_named(wrong, message, hold):
    X, y = days("text", 6)
    with pytest.raises(ValueError, match=message):
        regressor("text").fit(X, hold([*y[:3], wrong, *y[4:]]))


def test_constants_flags_and_wild_values_without_weight_are_targets_too():
    X, y = days("text", 20)
    assert_allclose(regressor("text").fit(X, [2**-30] * 20).predict(X), 2**-30, rtol=1e-6)
    assert regressor("text").fit(X, list(y > 120)).score(X, y > 120) > 0.5
    reg = regressor("text").fit([*X, "slip"], [*y, 1e300], [1] * 20 + [0])
    assert_allclose(reg.predict(X), regressor("text").fit(X, y).predict(X), rtol=0.05)


def test_several_targets_are_refused():
    X, y = days("text", 6)
    with pytest.raises(ValueError, match="2 columns"):
        regressor("text").fit(X, np.column_stack([y, y]))


@pytest.mark.parametrize(("kind", "unit"), [("channels", 1), ("text", 1e-5), ("protein", 1)])
def test_every_view_shows_the_sum_in_the_targets_units(kind, unit, tmp_path):
    X, y = days(kind)
    reg = fitted(kind) if unit == 1 else regressor(kind).fit(X, y * unit)
    explanation = reg.explain(X)[0]
    *terms, total = (
        float(own) for own in re.findall(r"(?m)^[ =] +([-+][\d.]+)  ", repr(explanation))
    )
    assert [sum(terms), total] == pytest.approx([explanation.prediction] * 2, rel=0.01)
    target = re.search(r"\(target ([\d.]+)\)", explanation.to_html())[1]
    first = reg.prototypes_[explanation.cited[0].prototype]
    assert float(target) == pytest.approx(first.label, rel=1e-4)
    page = protoseq.report(reg, X, y * unit, tmp_path / "report.html", max_cases=3).read_text()
    assert f"R\u00b2 {reg.score(X, y * unit):.3f}" in page
    assert re.search(r"Case (\d+)\.", page)[1] == str(np.abs(reg.predict(X) - y * unit).argmax())
    assert "Raises the prediction" in page
    assert "Lowers the prediction" in page


@pytest.mark.parametrize("kind", ["channels", "text", "protein"])
def test_pictures_are_drawn_and_places_listed(kind):
    reg, (X, _) = fitted(kind), days(kind)
    explanation = reg.explain(X)[0]
    assert f"Predicted {explanation.prediction:.0f}"[:12] in explanation.plot().texts[0].get_text()
    assert reg.prototypes_.plot(top=1).texts[0].get_text() == "Raises the prediction"
    legend = reg.prototypes_.plot_latent().get_legend()
    assert legend.get_texts()[1].get_text() == "Lowers the prediction"
    best = protoseq.occurrences(reg, X[:1]).groupby("prototype")["similarity"].max().to_dict()
    assert best == pytest.approx({m.prototype: m.similarity for m in explanation.cited}, abs=1e-5)
    pyplot.close("all")


def test_a_ridge_over_the_similarities_and_other_columns_is_explained():
    X, y = days("text")
    frame = pd.DataFrame({"note": X, "age": np.arange(len(X)) % 7})
    y = y + 4 * frame["age"].to_numpy()
    columns = [("note", regressor("text"), "note"), ("age", "passthrough", ["age"])]
    pipeline = make_pipeline(ColumnTransformer(columns), Ridge(0.01)).fit(frame, y)
    explanation = protoseq.explain(pipeline, frame)[3]
    total = explanation.baseline + sum(match.contribution for match in explanation.matches)
    assert [total, explanation.prediction] == pytest.approx([pipeline.predict(frame)[3]] * 2)
    assert explanation.columns["contribution"].item() == pytest.approx(3 * 4, rel=0.2)
    assert "column age = 3" in repr(explanation)


def test_sktimes_pipeline_is_explained():
    X, y = days("channels", 30)
    pipeline = (ExponentTransformer(power=1) * regressor("channels")).fit(X, y)
    assert_allclose([own.prediction for own in protoseq.explain(pipeline, X)], pipeline.predict(X))


def test_the_cell_that_made_a_column_of_numbers_text_is_named():
    with pytest.raises(ValueError, match=r"y\[4\] holds '#DIV/0!'"):
        protoseq.SCNProRegressor().fit(days("text", 6)[0], pd.Series([*"1234", "#DIV/0!", "6"]))
