import importlib
import pkgutil

import numba
import numpy as np
import pytest
from numba.extending import is_jitted

import protoseq
from protoseq.features.sums import dot


@numba.njit
def compiled_dot(left, right):
    return dot(left, right)


def in_lanes(left, right):
    products, in_blocks = left * right, len(left) // 8 * 8
    sums = sum(products[:in_blocks].reshape(-1, 8), np.zeros(8, left.dtype))
    while len(sums) > 1:
        sums = np.add(*np.split(sums, 2))
    return sum(products[in_blocks:], sums[0])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_dot_product_is_added_in_one_fixed_order(dtype):
    for size in range(40):
        left, right = np.random.default_rng(size).normal(size=(2, size)).astype(dtype)
        assert compiled_dot(left, right) == in_lanes(left, right)
        assert compiled_dot(left, right) == pytest.approx(left @ right, abs=1e-5)


def test_no_kernel_leaves_its_rounding_to_the_compiler():
    names = [module.name for module in pkgutil.walk_packages(protoseq.__path__, "protoseq.")]
    members = [item for name in names for item in vars(importlib.import_module(name)).items()]
    options = {name: member.targetoptions for name, member in members if is_jitted(member)}
    assert "_fill_logits" in options
    assert [name for name, own in options.items() if own.get("fastmath")] == []
