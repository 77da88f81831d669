import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import accuracy_score
from sklearn.model_selection import KFold
from sktime.benchmarking.classification import ClassificationBenchmark
from sktime.classification.model_evaluation import evaluate
from sktime.classification.model_selection import TSCGridSearchCV
from sktime.transformations.exponent import ExponentTransformer
from sktime.utils.estimator_checks import check_estimator

import protoseq
from protoseq.sktime_adapter import SktimeClassifier, SktimeRegressor
from tests.support.examples import BOTH, data, fitted, make

both = pytest.mark.parametrize("model", BOTH)


@pytest.mark.parametrize("adapter", [SktimeClassifier, SktimeRegressor])
def test_the_adapter_passes_sktimes_checks(adapter):
    results = check_estimator(adapter, raise_exceptions=True, verbose=False)
    assert len(results) > 50
    assert set(results.values()) == {"PASSED"}


@both
@pytest.mark.filterwarnings("error::sklearn.exceptions.DataConversionWarning")
def test_the_estimator_itself_runs_in_evaluate_and_a_benchmark(model):
    X, y = data("channels")
    folds = [
        make(model, "channels").fit(X[a], y[a]).score(X[b], y[b]) for a, b in KFold(2).split(X)
    ]
    scores = evaluate(make(model, "channels"), KFold(2), X, y, accuracy_score, error_score="raise")
    assert_allclose(scores["test_accuracy_score"], folds)

    benchmark = ClassificationBenchmark()
    benchmark.add_estimator(make(model, "channels"))
    benchmark.add_task(lambda: (X, y), KFold(2), [accuracy_score])
    assert benchmark.run()["accuracy_score_mean"].item() == pytest.approx(np.mean(folds))


@both
def test_sktimes_search_is_explained(model):
    X, y = data("channels")
    search = TSCGridSearchCV(make(model, "channels"), {"n_prototypes": [2, 3]}, cv=2).fit(X, y)
    assert_array_equal([e.prediction for e in protoseq.explain(search, X)], search.predict(X))


@both
def test_a_product_with_a_transformer_keeps_channels_and_lengths(model):
    X, y = data("channels")
    frames = [pd.DataFrame(case[:, : 25 + n % 9].T, columns=["a", "b"]) for n, case in enumerate(X)]
    pipeline = (ExponentTransformer(power=2, offset=0) * make(model, "channels")).fit(frames, y)
    explanations = protoseq.explain(pipeline, frames)
    assert_allclose(explanations[3].case.values, frames[3].to_numpy().T ** 2)
    assert_allclose([e.proba for e in explanations], pipeline.predict_proba(frames))
    assert pipeline.classifier_.prototypes_.channel_names == ("a", "b")


def test_the_adapter_is_random_unless_it_or_its_estimator_has_a_seed():
    X, y = data("channels")

    def answers(own, inner):
        adapter = SktimeClassifier(make("scnpro", "channels", random_state=inner), own)
        assert adapter.get_tag("property:randomness") == "derandomized"
        return adapter.fit(X, y).predict_proba(X)

    seeded = fitted("scnpro", "channels").predict_proba(X)
    assert_array_equal(answers(None, 0), seeded)
    assert_array_equal(answers(0, 1), seeded)
