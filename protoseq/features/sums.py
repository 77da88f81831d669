"""A fast sum whose order is fixed, for compiled code.

Fast-math would leave the order to the compiler. It then differs between a kernel that was just
compiled and its cached copy, so the first process after an install would fit another model.
"""

from typing import Any

from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

_LANES = 8


@intrinsic
def _dot(typing: Any, left: Any, right: Any) -> Any:
    """Of two contiguous vectors with one length and float type. Only compiled code can call it."""
    is_valid = left.dtype == right.dtype and left.layout == right.layout == "C"
    return (left.dtype(left, right), _generate) if is_valid else None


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


dot: Any = _dot
