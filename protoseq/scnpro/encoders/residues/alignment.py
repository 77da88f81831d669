"""The best ungapped alignment of many profiles with each case, compiled.

The innermost loop is written with LLVM's vector types, so that its sums stay in registers.
"""

from typing import Any, NamedTuple

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils

from protoseq.automata.walking import Strings
from protoseq.compiled import aligned, in_llvm, is_array, kernel

# Profiles are scored this many at a time, so that their costs stay in the nearest cache.
_LANES = 32


class Aligned(NamedTuple):
    distances: np.ndarray
    starts: np.ndarray


def align(strings: Strings, costs: np.ndarray, anchors: np.ndarray) -> Aligned:
    """Each profile's cheapest window in each string, as ``(strings, profiles)`` arrays.

    ``costs`` is ``(profiles, width, symbols)``, and steps past a string's end cost as symbol 0.
    ``anchors`` is each profile's first and last start. An empty string is infinitely far from all.
    """
    count, n_strings = len(costs), len(strings.lengths)
    rows = np.resize(np.arange(count), count + -count % _LANES).reshape(-1, _LANES)
    blocks = aligned(costs[rows].transpose(0, 2, 3, 1))
    limits = np.ascontiguousarray(anchors[rows].transpose(0, 2, 1), np.int32)
    distances = np.full((n_strings, *rows.shape), np.inf, costs.dtype)
    starts, symbols = np.zeros(distances.shape, np.int32), np.array(strings.symbols, np.int32)
    _align(symbols, strings.offsets, strings.lengths, blocks, limits, distances, starts)
    return Aligned(*(part.reshape(n_strings, rows.size)[:, :count] for part in (distances, starts)))


@kernel
def _align(
    symbols: np.ndarray,
    offsets: np.ndarray,
    lengths: np.ndarray,
    blocks: np.ndarray,
    limits: np.ndarray,
    distances: np.ndarray,
    starts: np.ndarray,
) -> None:
    width = blocks.shape[1]
    padded = np.zeros(width, np.int32)
    for block in range(len(blocks)):
        costs, anchors = blocks[block], limits[block]
        for case in range(len(lengths)):
            own = symbols[offsets[case] : offsets[case] + lengths[case]]
            if 0 < len(own) < width:
                for step in range(width):
                    padded[step] = own[step] if step < len(own) else 0
                own = padded
            if len(own):
                least, places = distances[case, block], starts[case, block]
                scan_lanes(own, costs, anchors, least, places)


def _typing(context: Any, symbols: Any, costs: Any, limits: Any, least: Any, starts: Any) -> Any:
    are_whole = all(
        is_array(a, numba.int32, n) for a, n in ((symbols, 1), (limits, 2), (starts, 1))
    )
    for kind in (numba.float32, numba.float64):
        if are_whole and is_array(costs, kind, 3) and is_array(least, kind, 1):
            return numba.void(symbols, costs, limits, least, starts), _generate
    return None


@in_llvm(_typing)
def scan_lanes(
    symbols: np.ndarray,
    costs: np.ndarray,
    limits: np.ndarray,
    least: np.ndarray,
    starts: np.ndarray,
) -> None:
    """Lower ``least`` and set ``starts`` wherever a window within a lane's ``limits`` is cheaper.

    A string that ends before a lane's first start is searched at its end. Only kernels can call it.
    """
    steps, last = np.arange(len(costs)), len(symbols) - len(costs)
    for start in range(last + 1):
        totals = costs[steps, symbols[start + steps]].sum(axis=0)
        is_better = (np.minimum(limits[0], last) <= start) & (start <= limits[1]) & (totals < least)
        least[is_better], starts[is_better] = totals[is_better], start


def _generate(context: Any, code: Any, signature: Any, arguments: Any) -> None:
    symbols, costs, limits, least, starts = (
        context.make_array(kind)(context, code, value)
        for kind, value in zip(signature.args, arguments, strict=True)
    )
    floats = ir.VectorType(context.get_data_type(signature.args[1].dtype), _LANES)
    integers = ir.VectorType(ir.IntType(32), _LANES)
    width, n_symbols, _ = cgutils.unpack_tuple(code, costs.shape)
    number, last = width.type, code.sub(symbols.nitems, width)

    def lanes(array: Any, row: Any, kind: Any) -> Any:
        first = code.gep(array.data, [code.mul(row, number(_LANES))])
        return code.bitcast(first, kind.as_pointer())

    def spread(value: Any) -> Any:
        first = code.insert_element(integers(None), code.trunc(value, ir.IntType(32)), number(0))
        return code.shuffle_vector(first, first, integers(None))

    firsts, lasts = (code.load(lanes(limits, number(n), integers), align=4) for n in (0, 1))
    firsts = code.select(code.icmp_signed("<", firsts, spread(last)), firsts, spread(last))
    outputs = lanes(least, number(0), floats), lanes(starts, number(0), integers)
    best, places = (cgutils.alloca_once_value(code, code.load(own, align=4)) for own in outputs)
    total = cgutils.alloca_once(code, floats)
    with cgutils.for_range(code, code.add(last, number(1))) as window:
        code.store(floats(None), total)
        with cgutils.for_range(code, width) as step:
            symbol = code.load(code.gep(symbols.data, [code.add(window.index, step.index)]))
            row = code.add(code.mul(step.index, n_symbols), code.zext(symbol, number))
            cost = code.load(lanes(costs, row, floats), align=4)
            code.store(code.fadd(code.load(total), cost), total)
        start = spread(window.index)
        is_allowed = code.and_(
            code.icmp_signed("<=", firsts, start), code.icmp_signed("<=", start, lasts)
        )
        is_better = code.and_(is_allowed, code.fcmp_ordered("<", code.load(total), code.load(best)))
        for kept, new in ((best, code.load(total)), (places, start)):
            code.store(code.select(is_better, new, code.load(kept)), kept)
    for output, kept in zip(outputs, (best, places), strict=True):
        code.store(code.load(kept), output, align=4)
