"""Explanations through pipelines, calibration, thresholds and linear classifiers."""

import pickle
import warnings
from copy import deepcopy

import numpy as np
import pandas as pd
import polars as pl
import pytest
from imblearn.pipeline import make_pipeline as make_sampling_pipeline
from imblearn.under_sampling import RandomUnderSampler
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import RandomForestClassifier, VotingClassifier
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    TunedThresholdClassifierCV,
)
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, OneHotEncoder, StandardScaler

import protoseq
from protoseq import metrics
from tests.support.examples import BOTH, data, fitted, make

X, THREE = data("series")
TWO = np.array(["calm", "alarm"])[THREE.clip(max=1)]


class Doubling(TransformerMixin, BaseEstimator):
    def fit(self, X, y=None):
        return self

    def transform(self, X):
        return 2 * X


WRAPPERS = {
    "stateless": lambda clf: make_pipeline(Doubling(), "passthrough", clf),
    "sampler": lambda clf: make_sampling_pipeline(Doubling(), RandomUnderSampler(), clf),
    "tuned": lambda clf: TunedThresholdClassifierCV(clf, cv=0.5, random_state=0),
    "calibrated": lambda clf: CalibratedClassifierCV(clf, cv=2, ensemble=False),
    "nested": lambda clf: FixedThresholdClassifier(
        CalibratedClassifierCV(FrozenEstimator(make_pipeline(Doubling(), clf).fit(X, TWO)), cv=2),
        threshold=0.9,
    ),
}


@pytest.mark.parametrize(
    ("model", "wrapper"), [*(("scnpro", name) for name in WRAPPERS), ("vqrnn", "nested")]
)
def test_the_prediction_and_probabilities_are_the_wrappers(model, wrapper, tmp_path):
    wrapped = WRAPPERS[wrapper](make(model, "series")).fit(X, TWO)
    explanations = pickle.loads(pickle.dumps(protoseq.explain(wrapped, X)))
    assert_array_equal([e.prediction for e in explanations], wrapped.predict(X))
    assert_allclose([e.proba for e in explanations], wrapped.predict_proba(X), atol=1e-6)
    windows = protoseq.scan(wrapped, X.ravel(), 40, 40)
    assert_array_equal(windows["prediction"], wrapped.predict(X))
    page = protoseq.report(wrapped, X, TWO, tmp_path / "r.html", max_cases=1).read_text()
    assert f"{(wrapped.predict(X) == TWO).sum()} of 30 cases" in page
    assert len(metrics.deletion_effect(wrapped, X, n_repeats=1)) == 30


@pytest.mark.parametrize("model", BOTH)
def test_the_views_say_what_a_threshold_changed(model):
    clf = make(model, "series").fit(X, TWO)
    own = clf.explain(X)[int(clf.predict_proba(X)[:, 0].argmax())]
    case = own.case.values
    (changed,) = protoseq.explain(FixedThresholdClassifier(clf, threshold=0.0), [case])
    assert repr(changed).splitlines()[0] == f"Predicted calm ({own.proba[1]:.1%})"
    words = f"(threshold 0) changed the prediction from alarm ({own.proba[0]:.1%})"
    assert words in repr(changed)
    assert words in changed.to_html()
    if model == "scnpro":
        assert changed.contrast == (1, 0)
        assert_allclose(changed.attribution, -own.attribution, atol=1e-5)
    else:
        assert_allclose(changed.shifts, -own.shifts, atol=1e-6)


def test_calibration_says_what_it_changed_and_is_what_deletion_measures():
    clf = fitted("scnpro", "series")
    calibrated = CalibratedClassifierCV(FrozenEstimator(clf), cv=2).fit(X, THREE)
    row = np.flatnonzero(calibrated.predict(X) == clf.predict(X))[0]
    before = clf.predict_proba(X)[row].max()
    assert f"changed the probability from {before:.1%}" in repr(
        protoseq.explain(calibrated, X)[row]
    )
    effect = metrics.deletion_effect(calibrated, X, n_repeats=1)
    assert_allclose(effect["confidence"], calibrated.predict_proba(X).max(axis=1), atol=1e-5)


def test_where_several_models_decide_the_error_says_how_to_get_one():
    clf = make("scnpro", "series", max_epochs=1)
    with pytest.raises(ValueError, match="ensemble=False"):
        protoseq.explain(CalibratedClassifierCV(clf, cv=2).fit(X, TWO), X)
    with pytest.raises(ValueError, match=r"estimators_\[0\]"):
        protoseq.explain(VotingClassifier([("a", clf), ("b", clf)]), X)
    for unfitted in (TunedThresholdClassifierCV(clf), GridSearchCV(clf, {}), make_pipeline(clf)):
        with pytest.raises(NotFittedError):
            protoseq.explain(unfitted, X)


def test_aeons_pipeline_is_followed_by_its_fitted_steps():
    # aeon cannot be installed beside this pandas. Its pipeline keeps these attributes.
    class ClassifierPipeline(BaseEstimator):
        __module__ = "aeon.classification.compose"
        transformers = (Doubling(),)

        def fit(self, X, y):
            self.steps_ = [("double", Doubling()), ("clf", fitted("scnpro", "series"))]
            return self

    explanations = protoseq.explain(ClassifierPipeline().fit(X, THREE), X / 2)
    assert explanations == fitted("scnpro", "series").explain(X)


def table():
    steps = pd.DataFrame(X).add_prefix("t")
    rng = np.random.default_rng(0)
    return steps.assign(age=60 + 5 * THREE + rng.normal(size=30), ward=["a", "b"] * 15)


def beside_columns(own, *later, **options):
    parts = [
        ("age", StandardScaler(), ["age"]),
        ("beat", own, slice("t0", "t39")),
        ("ward", OneHotEncoder(sparse_output=False), ["ward"]),
    ]
    return make_pipeline(ColumnTransformer(parts, **options), *later)


HEADS = {
    "plain": lambda clf: beside_columns(clf, LogisticRegression()),
    "scaled": lambda clf: beside_columns(
        make_pipeline(Doubling(), clf, StandardScaler()),
        StandardScaler(),
        GridSearchCV(LogisticRegression(), {"C": [1, 2]}, cv=2),
        transformer_weights={"beat": 3},
    ),
    "pandas": lambda clf: beside_columns(clf, StandardScaler(), RidgeClassifier()).set_output(
        transform="pandas"
    ),
}


@pytest.mark.parametrize("y", [TWO, THREE], ids=["two", "three"])
@pytest.mark.parametrize("head", HEADS)
def test_matches_and_columns_add_up_to_the_linear_classifiers_logits(head, y):
    frame = table()
    model = HEADS[head](make("scnpro", "series", max_epochs=1)).fit(frame, y)
    decisions, explanations = model.decision_function(frame), protoseq.explain(model, frame)
    assert_array_equal([e.prediction for e in explanations], model.predict(frame))
    constants = []
    for row, explanation in enumerate(explanations):
        logits = sum(match.contribution for match in explanation.matches) + explanation.intercept
        assert_allclose(logits[1] - logits[0] if y is TWO else logits, decisions[row], atol=1e-8)
        columns = explanation.columns
        assert columns.index.tolist() == ["age", "ward_a", "ward_b"]
        assert columns["value"].tolist() == [frame["age"][row], 1 - row % 2, row % 2]
        constants.append(explanation.intercept - columns.filter(like="contribution").sum().values)
    assert_allclose(constants, [constants[0]] * 30, atol=1e-8)

    explanation = explanations[0]
    first, second = explanation.logits[list(explanation.contrast)]
    assert f"= {first - second:+6.2f}  margin" in repr(explanation)
    assert f"column age = {frame['age'][0]:.3g}" in explanation.to_html()
    if hasattr(model, "predict_proba"):
        assert_allclose(explanation.proba, model.predict_proba(frame)[0])
        effect = metrics.deletion_effect(model, frame, n_repeats=1)
        assert_allclose(effect["confidence"], model.predict_proba(frame).max(axis=1), atol=1e-5)
    else:
        assert "softmax of its scores" in repr(explanation)


def test_arrays_texts_unions_and_a_lone_transformer_are_exact_too(tmp_path):
    texts, labels = data("text")
    words = pd.DataFrame({"text": texts, "title": texts[::-1]})
    series, text = (FrozenEstimator(fitted("scnpro", kind)) for kind in ("series", "text"))
    by_place = ColumnTransformer([("beat", series, slice(0, 40))], remainder="passthrough")
    by_name = ColumnTransformer(
        [("text", text, "text"), ("title", CountVectorizer(), "title")], sparse_threshold=1
    )
    union = make_union(FunctionTransformer(lambda X: X[:, :2] - 50), series)
    for joiner, inputs, y in [
        (by_place, np.column_stack([X, THREE]), THREE),
        (by_name, words, labels),
        (union, X, THREE),
        (series, X, THREE),
    ]:
        model = make_pipeline(joiner, LogisticRegression()).fit(inputs, y)
        logits = [
            sum(match.contribution for match in explanation.matches) + explanation.intercept
            for explanation in protoseq.explain(model, inputs)
        ]
        assert_allclose(logits, model.decision_function(inputs), atol=1e-8)
        assert protoseq.report(model, inputs, y, tmp_path / "r.html", max_cases=1).exists()


@pytest.mark.parametrize(
    "later",
    [[RandomForestClassifier(2)], [FunctionTransformer(np.square), LogisticRegression()]],
)
def test_a_head_that_is_not_linear_is_refused(later):
    model = make_pipeline(FrozenEstimator(fitted("scnpro", "series")), *later).fit(X, THREE)
    with pytest.raises(ValueError, match="not linear"):
        protoseq.explain(model, X)


def test_a_regressor_after_a_classifier_is_refused():
    model = make_pipeline(FrozenEstimator(fitted("scnpro", "series")), Ridge()).fit(X, THREE)
    with pytest.raises(ValueError, match="only one predicts a number"):
        protoseq.explain(model, X)


def test_a_head_for_other_classes_is_refused():
    model = make_pipeline(FrozenEstimator(fitted("scnpro", "series")), LogisticRegression())
    with pytest.raises(ValueError, match="other classes"):
        protoseq.explain(model.fit(X, THREE + 5), X)


def beside_text(*later, **options):
    # set_output would change the shared model.
    own = ("text", FrozenEstimator(deepcopy(fitted("scnpro", "text"))), options.pop("text", "text"))
    return make_pipeline(ColumnTransformer([own], **options), *later, LogisticRegression())


@pytest.mark.parametrize("output", ["default", "polars"])
@pytest.mark.parametrize("text", ["text", ["text"], [1]])
def test_a_polars_frame_is_explained_as_a_pandas_frame_is(text, output):
    texts, y = data("text")
    columns = {
        "price": np.arange(30) + 100,
        "text": texts,
        "new": [None, *[True, False] * 14, True],
    }
    shown = []
    for frame in (pd.DataFrame(columns), pl.DataFrame(columns)):
        model = beside_text(
            text=text, remainder=make_pipeline(SimpleImputer(), StandardScaler())
        ).set_output(transform=output)
        shown.append(protoseq.explain(model.fit(frame, y), frame)[0].columns)
    assert_array_equal(shown[1].loc[["price", "new"], "value"], [100, np.nan])
    pd.testing.assert_frame_equal(*shown)


@pytest.mark.filterwarnings("ignore:Skipping features")
@pytest.mark.parametrize("output", ["default", "pandas"])
@pytest.mark.parametrize(
    "middle",
    [
        [SimpleImputer()],
        [SimpleImputer(strategy="median", add_indicator=True), StandardScaler()],
        [make_pipeline(MinMaxScaler(), KNNImputer(add_indicator=True))],
    ],
)
def test_a_filled_gap_counts_as_the_classifier_counts_it(middle, output):
    texts, y = data("text")
    frame = pd.DataFrame({"text": texts, "none": np.nan, "price": np.arange(30.0), "age": THREE})
    frame.loc[[0, 3], ["price", "age"]] = np.nan
    model = beside_text(*map(clone, middle), remainder="passthrough").set_output(transform=output)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        explanations = protoseq.explain(model.fit(frame, y), frame)
    logits = [sum(match.contribution for match in e.matches) + e.intercept for e in explanations]
    assert_allclose(logits, model.decision_function(frame), atol=1e-8)

    columns, n_own = explanations[3].columns, len(explanations[3].matches)
    terms = np.asarray(model[:-1].transform(frame))[3, n_own:, None] * model[-1].coef_.T[n_own:]
    assert_allclose(columns.filter(like="contribution"), terms, atol=1e-8)
    values = {"price": np.nan, "age": np.nan}
    if len(columns) > 2:
        values |= {"none is missing": 1, "price is missing": 1, "age is missing": 1}
    pd.testing.assert_series_equal(columns["value"], pd.Series(values), check_names=False)
    assert explanations[5].columns["value"]["price"] == 5


def test_an_imputer_that_fills_in_similarities_is_refused():
    texts, y = data("text")
    frame = pd.DataFrame({"text": texts})
    highest = np.max(np.asarray(fitted("scnpro", "text").transform(texts)))
    model = beside_text(SimpleImputer(missing_values=highest)).fit(frame, y)
    with pytest.raises(ValueError, match="SimpleImputer, or a step before it, changes"):
        protoseq.explain(model, frame)
