"""The innermost loop of the texture kernels, written with LLVM's vector types.

Given a plain loop, the compiler loads every weight again at every step, and takes three times as
long. Here a block of kernels stays in registers. LLVM fits the vectors to any processor.
"""

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils

from protoseq.compiled import in_llvm, is_array

TAPS = 9
# Kernels are read this many at a time, so a group must have a multiple of it.
LANES = 32
# A kernel's soft firing, from -1 to 1, is counted in steps of one over this.
LEVELS = 32

_FLOATS, _INTEGERS = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(ir.IntType(32), LANES)


def _typing(
    context: Any, series: Any, weights: Any, first: Any, dilation: Any, n_steps: Any, fired: Any
) -> Any:
    are_floats = is_array(series, numba.float32, 1) and is_array(weights, numba.float32, 2)
    are_whole = all(isinstance(n, numba.types.Integer) for n in (first, dilation, n_steps))
    if are_floats and are_whole and is_array(fired, numba.int32, 2):
        return numba.void(series, weights, *[numba.intp] * 3, fired), _generate
    return None


@in_llvm(_typing)
def count_firing(
    series: np.ndarray,
    weights: np.ndarray,
    first: int,
    dilation: int,
    n_steps: int,
    fired: np.ndarray,
) -> None:
    """Keep running counts of ``LANES`` kernels from ``first``. Only kernels can call it."""
    block = slice(first, first + LANES)
    taps = series[np.arange(n_steps)[:, None] + dilation * np.arange(TAPS)]
    responses = np.nan_to_num(taps @ weights[:TAPS, block] + weights[TAPS, block], nan=-LEVELS)
    levels = responses.clip(-LEVELS, LEVELS).astype(np.int32)
    fired[1 : len(levels) + 1, block] = fired[0, block] + levels.cumsum(axis=0)


def _generate(context: Any, code: Any, signature: Any, arguments: Any) -> None:
    series, weights, fired = (
        context.make_array(signature.args[n])(context, code, arguments[n]) for n in (0, 1, 5)
    )
    first, dilation, n_steps = arguments[2:5]
    n_kernels, number, zeros = code.extract_value(weights.shape, 1), first.type, _INTEGERS(None)

    def block(array: Any, row: Any, kind: Any) -> Any:
        start = code.gep(array.data, [code.add(code.mul(row, n_kernels), first)])
        return code.bitcast(start, kind.as_pointer())

    *taps, bias = (code.load(block(weights, number(n), _FLOATS), align=4) for n in range(TAPS + 1))
    total = cgutils.alloca_once_value(code, code.load(block(fired, number(0), _INTEGERS), align=4))
    with cgutils.for_range(code, n_steps) as loop:
        response, fusing = bias, ["contract"]
        for n, tap in enumerate(taps):
            place = code.add(loop.index, code.mul(dilation, number(n)))
            value = code.load(code.gep(series.data, [place]))
            value = code.insert_element(_FLOATS(None), value, number(0))
            product = code.fmul(tap, code.shuffle_vector(value, value, zeros), flags=fusing)
            response = code.fadd(response, product, flags=fusing)
        # A gap's NaN becomes the lower limit. No window that holds a gap reads these counts.
        for inside, level in ((">", -LEVELS), ("<", LEVELS)):
            limit = _FLOATS([float(level)] * LANES)
            response = code.select(code.fcmp_ordered(inside, response, limit), response, limit)
        code.store(code.add(code.load(total), code.fptosi(response, _INTEGERS)), total)
        after = block(fired, code.add(loop.index, number(1)), _INTEGERS)
        code.store(code.load(total), after, align=4)
