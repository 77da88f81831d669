import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.calibration import CalibratedClassifierCV
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import get_scorer, roc_auc_score
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import protoseq
from protoseq import SCNProClassifier, SCNProRegressor, VQRNNClassifier
from tests.support.examples import BOTH, data, fitted, make, tagger

both = pytest.mark.parametrize("model", BOTH)


@parametrize_with_checks(
    [SCNProClassifier(max_epochs=3), SCNProRegressor(max_epochs=3), VQRNNClassifier(n_restarts=1)],
    expected_failed_checks=lambda _: {
        "check_sample_weight_equivalence_on_dense_data": "batches differ when cases are repeated",
        # Only scikit-learn 1.6 runs this on an estimator that takes no sparse input.
        "check_sample_weight_equivalence_on_sparse_data": "sparse input is refused",
    },
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(("model", "kind"), [("scnpro", "series"), ("vqrnn", "text")])
def test_a_parallel_search_matches_a_serial_one_and_is_explained(model, kind):
    X, y = data(kind)
    step = StandardScaler() if kind == "series" else FunctionTransformer(np.char.lower)
    pipeline = make_pipeline(step, make(model, kind))
    grid = {f"{pipeline.steps[-1][0]}__n_prototypes": [2, 4]}
    with joblib.parallel_config("loky", inner_max_num_threads=1):
        serial, parallel = (
            GridSearchCV(pipeline, grid, cv=2, n_jobs=n, error_score="raise").fit(X, y)
            for n in (1, 2)
        )
    assert_array_equal(*(search.cv_results_["mean_test_score"] for search in (serial, parallel)))
    assert_array_equal([e.proba for e in protoseq.explain(parallel, X)], parallel.predict_proba(X))


def test_a_search_on_a_dask_cluster_matches_a_local_one():
    from distributed import Client, LocalCluster

    X, y = data("series")
    search = GridSearchCV(
        make("scnpro", "series"), {"n_prototypes": [1, 3]}, cv=2, scoring="neg_log_loss"
    )
    local = search.fit(X, y).cv_results_["mean_test_score"]
    layout = {
        "n_workers": 1,
        "threads_per_worker": 2,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with LocalCluster(**layout) as cluster, Client(cluster) as client:
        with joblib.parallel_config("dask"):
            search.set_params(n_jobs=2).fit(X, y)
        assert sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values()) > 0
    assert_array_equal(search.cv_results_["mean_test_score"], local)


@both
def test_cross_validation_and_calibration_take_ragged_cases(model):
    X, y = data("ragged")
    assert np.isfinite(
        cross_val_score(make(model, "ragged"), X, y, cv=2, error_score="raise")
    ).all()
    calibrated = CalibratedClassifierCV(make(model, "ragged"), cv=2).fit(X, y)
    assert calibrated.predict_proba(X).sum(axis=1) == pytest.approx(1)
    with pytest.raises(ValueError, match="No single protoseq estimator"):
        protoseq.explain(calibrated, X)


@both
def test_features_are_named_and_feed_another_model(model):
    X, y = data("text")
    pipeline = make_pipeline(make(model, "text"), LogisticRegression()).set_output(
        transform="pandas"
    )
    features = pipeline.fit(pd.Series(X), y)[0].transform(pd.Series(X))
    assert list(features) == list(fitted(model, "text").get_feature_names_out())


def test_the_tagger_runs_in_a_search():
    X, _ = data("protein")
    search = GridSearchCV(tagger(), {"n_prototypes": [2, 4]}, cv=2, error_score="raise")
    search.fit(X, [[letter < "M" for letter in case] for case in X])
    assert len(protoseq.explain(search, X)[0].prediction) == len(X[0])


@both
def test_estimators_compare_and_hash_by_identity(model):
    first, second = make(model, "series"), make(model, "series")
    assert first != second
    assert len({first, second}) == 2
    assert not first.is_fitted
    assert fitted(model, "series").is_fitted


@both
def test_pandas_output_for_a_panel_has_a_row_for_each_case(model):
    X, y = data("channels")
    panel = pd.concat({f"s{n}": pd.DataFrame(case.T) for n, case in enumerate(X)}, names=["id"])
    features = make(model, "channels").set_output(transform="pandas").fit_transform(panel, y)
    pd.testing.assert_index_equal(features.index, panel.index.unique("id"))
    assert_array_equal(features, fitted(model, "channels").transform(X))


@both
def test_roc_auc_scores_two_label_columns(model):
    X, y = data("multilabel")
    clf = make(model, "multilabel").fit(X, y[:, :2])
    expected = roc_auc_score(y[:, :2], clf.predict_proba(X))
    assert get_scorer("roc_auc")(clf, X, y[:, :2]) == pytest.approx(expected)
