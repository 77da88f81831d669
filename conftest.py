import gc

import matplotlib
import pytest
import torch
from matplotlib import pyplot
from threadpoolctl import threadpool_limits

matplotlib.use("Agg")


@pytest.fixture(autouse=True, scope="session")
def one_thread():
    """The suite runs one process per core."""
    torch.set_num_threads(1)
    with threadpool_limits(1):
        yield


@pytest.fixture(autouse=True, scope="module")
def short_garbage_collections():
    """Imported libraries and compiled kernels are many objects, and never become garbage."""
    gc.collect()
    gc.freeze()


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")
