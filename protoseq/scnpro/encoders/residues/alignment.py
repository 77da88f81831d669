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


def align(strings: Strings, costs: np.ndarray, widths: np.ndarray, anchors: np.ndarray) -> Aligned:
    """Each profile's cheapest window in each string, as ``(strings, profiles)`` arrays.

    ``costs`` is ``(profiles, widest, symbols)``, with zeros beyond each one's width. Steps past a
    string's end cost as symbol 0. ``anchors`` is each profile's first and last start, and a string
    that ends before the first is searched at its end. An empty string is infinitely far from all.
    """
    # A block takes as long as its widest profile, so like widths go together.
    order = np.argsort(widths, kind="stable")
    rows = np.pad(order, (-len(order) % _LANES, 0), mode="edge").reshape(-1, _LANES)
    blocks = aligned(costs[rows].transpose(0, 2, 3, 1))
    layout = np.column_stack([anchors, widths]).astype(np.int32)[rows]
    distances = np.full((len(strings.lengths), *rows.shape), np.inf, costs.dtype)
    starts, symbols = np.zeros(distances.shape, np.int32), np.array(strings.symbols, np.int32)
    _align(symbols, strings.offsets, strings.lengths, blocks, layout, distances, starts)
    lanes = np.argsort(order) + rows.size - len(order)
    return Aligned(*(part.reshape(-1, rows.size).take(lanes, 1) for part in (distances, starts)))


@kernel
def _align(
    symbols: np.ndarray,
    offsets: np.ndarray,
    lengths: np.ndarray,
    blocks: np.ndarray,
    layout: np.ndarray,
    distances: np.ndarray,
    starts: np.ndarray,
) -> None:
    """``layout`` has each lane's first start, last start and width."""
    limits = np.empty((2, _LANES), np.int32)
    padded = np.empty(lengths.max() + blocks.shape[1] if len(lengths) else 0, np.int32)
    for block in range(len(blocks)):
        widest = layout[block, :, 2].max()
        for case in np.flatnonzero(lengths):
            for step in range(lengths[case] + widest):
                padded[step] = symbols[offsets[case] + step] if step < lengths[case] else 0
            for lane in range(_LANES):
                last = max(lengths[case] - layout[block, lane, 2], 0)
                limits[0, lane] = min(layout[block, lane, 0], last)
                limits[1, lane] = min(layout[block, lane, 1], last)
            own, costs = padded[: limits[1].max() + widest], blocks[block, :widest]
            scan_lanes(own, costs, limits, distances[case, block], starts[case, block])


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

    Only kernels can call it.
    """
    steps, last = np.arange(len(costs)), len(symbols) - len(costs)
    for start in range(last + 1):
        totals = costs[steps, symbols[start + steps]].sum(axis=0)
        is_better = (limits[0] <= start) & (start <= limits[1]) & (totals < least)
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
