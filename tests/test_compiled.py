"""Each kernel in LLVM does what its plain twin does, and refuses arrays that it would misread."""

import numba
import numpy as np
import pytest
from numba.core.errors import TypingError
from numpy.testing import assert_allclose

from protoseq.compiled import aligned
from protoseq.features.firing import LANES, TAPS, count_firing
from protoseq.features.sums import dot
from protoseq.scnpro.encoders.residues.alignment import scan_lanes


def whole_floats(rng, *shape):
    """Their sums are exact in any order."""
    return rng.integers(-3, 4, shape).astype(np.float32)


def for_dot(rng):
    return [whole_floats(rng, 19), whole_floats(rng, 19)]


def for_count_firing(rng):
    series, fired = whole_floats(rng, 40), rng.integers(9, size=(25, 2 * LANES), dtype=np.int32)
    series[30] = np.nan
    return [series, whole_floats(rng, TAPS + 1, 2 * LANES) * 2, LANES, 2, 24, fired]


def for_scan_lanes(rng):
    limits = np.sort(rng.integers(40, size=(2, 16), dtype=np.int16), axis=0)
    costs = rng.integers(-900, 900, size=(6, 5, 16), dtype=np.int16)
    best = [np.full(16, 2**15 - 1, np.int16), np.zeros(16, np.int16)]
    return [rng.integers(5, size=30, dtype=np.int32), 2, costs, limits, *best]


KERNELS = {
    "dot": (dot, numba.njit(lambda *own: dot(*own)), for_dot),
    "count_firing": (count_firing, numba.njit(lambda *own: count_firing(*own)), for_count_firing),
    "scan_lanes": (scan_lanes, numba.njit(lambda *own: scan_lanes(*own)), for_scan_lanes),
}
every_kernel = pytest.mark.parametrize(("fast", "call", "draw"), KERNELS.values(), ids=KERNELS)


@every_kernel
def test_it_agrees_with_its_twin(fast, call, draw):
    for seed in range(5):
        ours, plain = (draw(np.random.default_rng(seed)) for _ in range(2))
        assert call(*ours) == fast.py_func(*plain)
        for pair in zip(ours, plain, strict=True):
            assert_allclose(*pair)


@every_kernel
def test_it_refuses_another_type_or_layout(fast, call, draw):
    arguments = draw(np.random.default_rng(0))
    for n, array in enumerate(arguments):
        if isinstance(array, np.ndarray):
            strided = np.repeat(array, 2, axis=-1)[..., ::2]
            for wrong in (strided, np.zeros(array.shape, np.int64), array[None]):
                with pytest.raises(TypingError):
                    call(*arguments[:n], wrong, *arguments[n + 1 :])


def test_an_aligned_copy_starts_on_a_cache_line():
    for size in range(1, 9):
        array = np.arange(6.0 * size).reshape(2, -1).T
        assert aligned(array).ctypes.data % 64 == 0
        assert_allclose(aligned(array), array)
