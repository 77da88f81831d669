"""Dask partitions on two worker processes give what one process gives."""

import dask.array
import dask.bag
import dask.dataframe
import numpy as np
import pandas as pd
import pytest
from distributed import Client
from numpy.testing import assert_allclose, assert_array_equal

from tests.support.examples import BOTH, data, fitted


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None}
    with Client(n_workers=2, threads_per_worker=2, **options) as client:
        yield client


def tasks_done(client):
    return np.array(list(client.run(lambda dask_worker: dask_worker.state.executed_count).values()))


@pytest.mark.parametrize("model", BOTH)
def test_arrays_frames_and_bags_are_predicted_and_explained_by_partition(client, model):
    before = tasks_done(client)
    clf, (X, _) = fitted(model, "series"), data("series")
    blocks = dask.array.from_array(X, chunks=(4, -1))
    proba = blocks.map_blocks(
        clf.predict_proba, chunks=(blocks.chunks[0], 3), meta=np.empty((0, 3))
    )
    assert_allclose(proba.compute(), clf.predict_proba(X), atol=1e-5)

    clf, (texts, _) = fitted(model, "text"), data("text")
    column = dask.dataframe.from_pandas(pd.DataFrame({"text": texts}), npartitions=4)["text"]
    labels = column.map_partitions(
        lambda part: pd.Series(clf.predict(part), part.index), meta=(None, str)
    )
    assert_array_equal(labels.compute(), clf.predict(texts))

    explained = dask.bag.from_sequence(texts, npartitions=6).map_partitions(clf.explain).compute()
    for remote, local in zip(explained, clf.explain(texts), strict=True):
        assert_allclose(remote.proba, local.proba, atol=1e-5)
        assert (repr(remote), remote.is_unfamiliar) == (repr(local), local.is_unfamiliar)
    assert (tasks_done(client) > before).all()
