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
_LANES = 16
# One look-up scores a word of several symbols: two amino acids, or three bases.
_MOST_WORDS = 512


class Aligned(NamedTuple):
    distances: np.ndarray
    starts: np.ndarray


def align(strings: Strings, costs: np.ndarray, widths: np.ndarray, anchors: np.ndarray) -> Aligned:
    """Each profile's cheapest window in each string, as ``(strings, profiles)`` arrays.

    ``costs`` is ``(profiles, widest, symbols)``: whole numbers, with zeros beyond each one's width.
    Steps past a string's end cost as symbol 0. ``anchors`` is each profile's first and last start,
    and a string that ends before the first is searched at its end. An empty string is infinitely
    far from all.
    """
    n_profiles, widest, n_symbols = costs.shape
    span = max(int(np.log(_MOST_WORDS) / np.log(n_symbols)), 1)
    # A block takes as long as its widest profile and its latest start, so like ones go together.
    order = np.lexsort((widths, anchors[:, 1]))
    rows = np.append(np.full(-n_profiles % _LANES, order[0]), order).reshape(-1, _LANES)
    blocks = np.zeros((len(rows), widest + -widest % span, n_symbols, _LANES), np.int32)
    blocks[:, :widest] = costs[rows].transpose(0, 2, 3, 1)
    # Centred costs have smaller sums. 16 bits give the same result as 32, in half the time.
    lowest, highest = blocks.min(axis=2), blocks.max(axis=2)
    middles = (lowest + highest) // 2
    largest = max((highest - middles).sum(axis=1).max(), strings.lengths.max(initial=0))
    kind = np.int16 if largest < np.iinfo(np.int16).max else np.int32
    blocks = (blocks - middles[:, :, None]).astype(kind)

    table = aligned(np.empty((blocks.shape[1] // span, n_symbols**span, _LANES), kind))
    layout = np.column_stack([anchors, widths]).astype(np.int32)[rows]
    least = np.full((len(strings.lengths), *rows.shape), np.iinfo(kind).max, kind)
    starts, symbols = np.zeros_like(least), np.array(strings.symbols, np.int32)
    _align(symbols, strings.offsets, strings.lengths, blocks, layout, table, least, starts)
    distances = least + middles.sum(axis=1, dtype=np.float32)
    distances[strings.lengths == 0] = np.inf
    lanes, parts = np.argsort(order) + rows.size - n_profiles, (distances, starts.astype(np.int32))
    return Aligned(*(part.reshape(-1, rows.size).take(lanes, 1) for part in parts))


@kernel
def _align(
    symbols: np.ndarray,
    offsets: np.ndarray,
    lengths: np.ndarray,
    blocks: np.ndarray,
    layout: np.ndarray,
    table: np.ndarray,
    distances: np.ndarray,
    starts: np.ndarray,
) -> None:
    """``layout`` has each lane's first start, last start and width. ``table`` is scratch space."""
    n_symbols, span = blocks.shape[2], blocks.shape[1] // len(table)
    limits = np.empty((2, _LANES), starts.dtype)
    words = np.empty(lengths.max() + blocks.shape[1] if len(lengths) else 0, np.int32)
    for block in range(len(blocks)):
        n_words = -(-layout[block, :, 2].max() // span)
        _fill_table(blocks[block], span, table[:n_words])
        for case in np.flatnonzero(lengths):
            own = symbols[offsets[case] : offsets[case] + lengths[case]]
            words[: len(own) + n_words * span] = 0
            for letter in range(span):
                rest, digit = own[letter:], np.int32(n_symbols**letter)
                for step in range(len(rest)):
                    words[step] += rest[step] * digit
            for lane in range(_LANES):
                last = max(len(own) - layout[block, lane, 2], 0)
                limits[0, lane] = min(layout[block, lane, 0], last)
                limits[1, lane] = min(layout[block, lane, 1], last)
            least, places = distances[case, block], starts[case, block]
            read = words[: limits[1].max() + 1 + (n_words - 1) * span]
            scan_lanes(read, span, table[:n_words], limits, least, places)


@kernel
def _fill_table(costs: np.ndarray, span: int, table: np.ndarray) -> None:
    """The cost of each word of ``span`` symbols. Its first symbol is its lowest digit."""
    for step in range(len(table)):
        table[step, 0], size = 0, 1
        for letter in range(span):
            for symbol in range(costs.shape[1] - 1, -1, -1):
                cost = costs[step * span + letter, symbol]
                for word in range(size):
                    longer, shorter = table[step, symbol * size + word], table[step, word]
                    for lane in range(_LANES):
                        longer[lane] = shorter[lane] + cost[lane]
            size *= costs.shape[1]


def _typing(
    context: Any, symbols: Any, span: Any, costs: Any, limits: Any, least: Any, starts: Any
) -> Any:
    lanes = (costs, 3), (limits, 2), (least, 1), (starts, 1)
    for kind in (numba.int16, numba.int32):
        if is_array(symbols, numba.int32, 1) and all(is_array(a, kind, n) for a, n in lanes):
            return numba.void(symbols, numba.int64, costs, limits, least, starts), _generate
    return None


@in_llvm(_typing)
def scan_lanes(
    symbols: np.ndarray,
    span: int,
    costs: np.ndarray,
    limits: np.ndarray,
    least: np.ndarray,
    starts: np.ndarray,
) -> None:
    """Lower ``least`` and set ``starts`` wherever a window within a lane's ``limits`` is cheaper.

    A window reads every ``span``-th of ``symbols``. Only kernels can call it.
    """
    steps = np.arange(len(costs))
    for start in range(len(symbols) - span * steps[-1]):
        totals = costs[steps, symbols[start + span * steps]].sum(axis=0)
        is_better = (limits[0] <= start) & (start <= limits[1]) & (totals < least)
        least[is_better], starts[is_better] = totals[is_better], start


def _generate(context: Any, code: Any, signature: Any, arguments: Any) -> None:
    symbols, span, costs, limits, least, starts = (
        value if kind == numba.int64 else context.make_array(kind)(context, code, value)
        for kind, value in zip(signature.args, arguments, strict=True)
    )
    vector = ir.VectorType(context.get_data_type(signature.args[2].dtype), _LANES)
    width, n_symbols, _ = cgutils.unpack_tuple(code, costs.shape)
    number = width.type
    n_windows = code.sub(symbols.nitems, code.mul(span, code.sub(width, number(1))))

    def lanes(array: Any, row: Any) -> Any:
        first = code.gep(array.data, [code.mul(row, number(_LANES))])
        return code.bitcast(first, vector.as_pointer())

    def spread(value: Any) -> Any:
        first = code.insert_element(vector(None), code.trunc(value, vector.element), number(0))
        return code.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), _LANES)(None))

    firsts, lasts = (code.load(lanes(limits, number(n)), align=2) for n in (0, 1))
    outputs = lanes(least, number(0)), lanes(starts, number(0))
    best, places = (cgutils.alloca_once_value(code, code.load(own, align=2)) for own in outputs)
    total = cgutils.alloca_once(code, vector)
    with cgutils.for_range(code, n_windows) as window:
        code.store(vector(None), total)
        with cgutils.for_range(code, width) as step:
            place = code.add(window.index, code.mul(span, step.index))
            symbol = code.load(code.gep(symbols.data, [place]))
            row = code.add(code.mul(step.index, n_symbols), code.zext(symbol, number))
            cost = code.load(lanes(costs, row), align=2)
            code.store(code.add(code.load(total), cost), total)
        start = spread(window.index)
        is_allowed = code.and_(
            code.icmp_signed("<=", firsts, start), code.icmp_signed("<=", start, lasts)
        )
        is_better = code.and_(is_allowed, code.icmp_signed("<", code.load(total), code.load(best)))
        for kept, new in ((best, code.load(total)), (places, start)):
            code.store(code.select(is_better, new, code.load(kept)), kept)
    for output, kept in zip(outputs, (best, places), strict=True):
        code.store(code.load(kept), output, align=2)
