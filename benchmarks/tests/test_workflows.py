import numpy as np
from numpy.testing import assert_allclose

from benchmarks.patients import DS1, DS2, side_columns


def test_an_early_odd_beat_stands_out_within_its_own_record():
    samples = np.array([0, 100, 200, 250, 400, 500, 0, 300, 600])
    X = np.tile(np.sin(np.arange(60) / 5), (9, 1))
    X[3] *= -1
    columns = np.exp(side_columns(X, np.repeat([1, 2], [6, 3]), samples))
    assert_allclose(columns["before"], [1, 1, 1, 0.5, 1.5, 1, 1, 1, 1])
    assert_allclose(columns["after"], [1, 1, 0.5, 1.5, 1, 1, 1, 1, 1])
    assert_allclose(columns["unusual"], 0.001 + 2 * (np.arange(9) == 3), atol=1e-9)
    assert len({*DS1, *DS2}) == 44
