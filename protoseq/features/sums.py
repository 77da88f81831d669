"""A fast sum whose order is fixed, for compiled code.

Fast-math would leave the order to the compiler. It then differs between a kernel that was just
compiled and its cached copy, so the first process after an install would fit another model.
"""

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils

from protoseq.compiled import in_llvm, is_array

_LANES = 8


def _typing(context: Any, left: Any, right: Any) -> Any:
    for kind in (numba.float32, numba.float64):
        if is_array(left, kind, 1) and is_array(right, kind, 1):
            return kind(left, right), _generate
    return None


@in_llvm(_typing)
def dot(left: np.ndarray, right: np.ndarray) -> Any:
    """Of two contiguous vectors with one length and float type. Only kernels can call it."""
    return left @ right


def _generate(context: Any, code: Any, signature: Any, arguments: Any) -> Any:
    left, right = (
        context.make_array(kind)(context, code, value)
        for kind, value in zip(signature.args, arguments, strict=True)
    )
    scalar, number = context.get_data_type(signature.return_type), left.nitems.type

    def add_products(start: Any, first: Any, stop: Any, step: int) -> Any:
        total, pointer = cgutils.alloca_once_value(code, start), start.type.as_pointer()
        with cgutils.for_range_slice(code, first, stop, number(step), number) as (place, _):
            factors = (
                code.load(code.bitcast(code.gep(array.data, [place]), pointer), align=4)
                for array in (left, right)
            )
            code.store(code.fadd(code.load(total), code.fmul(*factors)), total)
        return code.load(total)

    in_blocks = code.and_(left.nitems, number(-_LANES))
    lanes = add_products(ir.VectorType(scalar, _LANES)(None), number(0), in_blocks, _LANES)
    sums = [code.extract_element(lanes, number(n)) for n in range(_LANES)]
    while half := len(sums) // 2:
        sums = list(map(code.fadd, sums[:half], sums[half:]))
    return add_products(sums[0], in_blocks, left.nitems, 1)
