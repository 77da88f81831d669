"""Turn a memory and a table of chunks into a transducer that writes as early as it can.

A state is a code, with the symbols that have been read but whose chunks still depend on what
comes next. Only states that training reaches are kept.
"""

from typing import NamedTuple

import numpy as np

from protoseq.automata.reduction import equivalence_classes
from protoseq.automata.walking import Strings, step_states
from protoseq.sequences.tokens.cases import UNKNOWN
from protoseq.vqrnn.transduction.alignment import Chunk

# A code, followed by the pending symbols.
Context = tuple[int, ...]


class Tables(NamedTuple):
    """``writes`` has a column more than ``transitions``, for the end of the input."""

    transitions: np.ndarray
    writes: np.ndarray
    outputs: list[Chunk]


def compile_transducer(
    memory: np.ndarray, chunk_table: np.ndarray, chunks: list[Chunk], strings: Strings
) -> Tables:
    """``memory`` is the table of codes. ``strings`` are the training inputs, unmarked."""
    reader = _Reader(memory, chunk_table, chunks, skips_unknown=UNKNOWN not in strings.symbols)
    contexts, whole = reader.explore()
    blocks = equivalence_classes(whole.transitions, whole.writes)
    uses = np.bincount(
        np.append(0, step_states(whole.transitions, 0, strings)), minlength=len(contexts)
    )
    kept = np.unique(blocks[uses > 0])
    numbers = {
        c: int(n) for c, b in zip(contexts, blocks, strict=True) for n in np.flatnonzero(kept == b)
    }
    by_use = np.argsort(-uses, kind="stable")[: np.count_nonzero(uses)]
    usual_code = {contexts[state][1:]: contexts[state][0] for state in by_use[::-1]}

    def settle(context: Context, written: Chunk) -> tuple[int, Chunk]:
        """An unreached context takes another code, or gives up waiting for one pending symbol."""
        while context not in numbers:
            if context[1:] in usual_code:
                context = (usual_code[context[1:]], *context[1:])
            else:
                context, written = reader.write_first(context, written)
        return numbers[context], written

    firsts = np.unique(blocks, return_index=True)[1][kept]
    outputs: dict[Chunk, int] = {(): 0}
    transitions = np.empty((len(kept), memory.shape[1] - 1), dtype=np.int32)
    writes = np.empty((len(kept), memory.shape[1]), dtype=np.int32)
    for state, first in enumerate(firsts):
        written = [whole.outputs[number] for number in whole.writes[first]]
        for symbol, target in enumerate(whole.transitions[first]):
            transitions[state, symbol], written[symbol] = settle(contexts[target], written[symbol])
        writes[state] = [outputs.setdefault(output, len(outputs)) for output in written]
    return Tables(transitions, writes, list(outputs))


class _Reader:
    def __init__(
        self, memory: np.ndarray, chunk_table: np.ndarray, chunks: list[Chunk], skips_unknown: bool
    ) -> None:
        self.memory, self.chunk_table, self.chunks = memory.tolist(), chunk_table, chunks
        self.end, self.skips_unknown = memory.shape[1] - 1, skips_unknown
        # For each number of pending symbols: whether the first one's chunk is certain.
        self.is_certain = [np.ones(chunk_table.shape, dtype=bool)]
        low = high = chunk_table
        while low.ndim > 2:
            low, high = (
                low[..., skips_unknown:].min(axis=-1),
                high[..., skips_unknown:].max(axis=-1),
            )
            self.is_certain.insert(0, low == high)

    def explore(self) -> tuple[list[Context], Tables]:
        """Every context that can be reached, and the tables over those."""
        contexts: list[Context] = [(0,)]
        numbers = {contexts[0]: 0}
        outputs: dict[Chunk, int] = {(): 0}
        transitions, writes = [], []
        for context in contexts:
            moves = [self._read(context, symbol) for symbol in range(self.end)]
            for target, _ in moves:
                if numbers.setdefault(target, len(contexts)) == len(contexts):
                    contexts.append(target)
            written = [*(output for _, output in moves), self._flush(context)]
            transitions.append([numbers[target] for target, _ in moves])
            writes.append([outputs.setdefault(output, len(outputs)) for output in written])
        return contexts, Tables(np.array(transitions), np.array(writes), list(outputs))

    def write_first(self, context: Context, written: Chunk) -> tuple[Context, Chunk]:
        """Write the first pending symbol's chunk: the commonest over what may follow."""
        options = self.chunk_table[context]
        chunk = self.chunks[np.bincount(options.ravel()).argmax() if options.ndim else options]
        return (self.memory[context[0]][context[1]], *context[2:]), written + chunk

    def _read(self, context: Context, symbol: int) -> tuple[Context, Chunk]:
        written: Chunk = ()
        if symbol == UNKNOWN and self.skips_unknown:
            return context, written
        context = (*context, symbol)
        while len(context) > 1 and self.is_certain[len(context) - 2][context]:
            context, written = self.write_first(context, written)
        return context, written

    def _flush(self, context: Context) -> Chunk:
        written: Chunk = ()
        for _ in range(len(context)):
            padded = context + (self.end,) * (self.chunk_table.ndim - len(context))
            context, written = self.write_first(padded, written)
        return written
