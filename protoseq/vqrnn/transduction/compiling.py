"""Turn a trained net into a transducer that writes as early as it can.

A state is a code, with the symbols that have been read but whose chunks still depend on what
comes next. Only runs of symbols that training saw are waited on. Where the input leaves those, the
net decides at once, with the later symbols hidden from it as they sometimes were in training.
"""

from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

import numpy as np

from protoseq.automata.reduction import minimal
from protoseq.automata.walking import Strings
from protoseq.limits import MAX_TABLE_CELLS, check_limit
from protoseq.training.modules import to_numpy
from protoseq.vqrnn.transduction.alignment import Chunk
from protoseq.vqrnn.transduction.network import Lookahead

Run = tuple[int, ...]
# A code, and the pending symbols.
Context = tuple[int, Run]


class Tables(NamedTuple):
    """``writes`` has a column more than ``transitions``, for the end of the input."""

    transitions: np.ndarray
    writes: np.ndarray
    outputs: list[Chunk]


def seen_runs(marked: Strings, length: int) -> list[Run]:
    """The distinct runs that start at each step. The end marker repeats past the end."""
    lasts = np.repeat(marked.offsets + marked.lengths - 1, marked.lengths)[:, None]
    places = np.minimum(np.arange(len(lasts))[:, None] + np.arange(length), lasts)
    return list(map(tuple, np.unique(marked.symbols[places], axis=0).tolist()))


def compile_transducer(network: Lookahead, chunks: list[Chunk], marked: Strings) -> Tables:
    """``marked`` are the training inputs. Only the states that they reach are kept."""
    reader = _Reader(network, chunks, marked)
    numbers = {context: n for n, context in enumerate(reader.reached(marked.symbols.tolist()))}
    size, remedy = len(numbers) * reader.end, "Lower lookahead, n_prototypes or max_vocabulary."
    check_limit("The transducer's table", size, MAX_TABLE_CELLS, remedy)
    codes_of: dict[Run, list[int]] = {}
    for code, pending in numbers:
        codes_of.setdefault(pending, []).append(code)

    @cache
    def settle(context: Context) -> tuple[int, Chunk]:
        """An unreached context takes the most similar code that did come with its symbols."""
        (code, pending), written = context, Chunk()
        while pending not in codes_of:
            (code, pending), more = reader.write_first((code, pending))
            written += more
        return numbers[reader.most_similar(code, codes_of[pending], pending), pending], written

    outputs: dict[Chunk, int] = {(): 0}
    transitions, writes = np.zeros((2, len(numbers), reader.end + 1), dtype=np.int32)
    for state, context in enumerate(numbers):
        for symbol in range(reader.end + 1):
            target, written = reader.read(context, symbol)
            transitions[state, symbol], more = settle(target)
            writes[state, symbol] = outputs.setdefault(written + more, len(outputs))
    transitions, kept = minimal(transitions[:, :-1], writes)
    return Tables(transitions.astype(np.int32), writes[kept], list(outputs))


class _Reader:
    def __init__(self, network: Lookahead, chunks: list[Chunk], marked: Strings) -> None:
        self.memory, self.chunks = network.memory().tolist(), chunks
        self.end, vectors = len(self.memory[0]) - 1, to_numpy(network.head)
        self.gaps = np.square(vectors[:, None] - vectors).sum(axis=2).tolist()
        self.known = set(np.unique(marked.symbols).tolist())
        runs = [run for n in range(1, len(network.window)) for run in seen_runs(marked, n)]
        # For each run, next symbol and code: the first symbol's chunk, and whether it is final.
        self.chunk_of = {run: network.chunks(run) for run in [(), *runs]}
        self.is_final = {run: np.ones(own.shape, dtype=bool) for run, own in self.chunk_of.items()}
        for run in reversed(runs):
            following = [self.end] if run[-1] == self.end else sorted(self.known)
            options = self.chunk_of[run][following]
            is_final = (self.is_final[run][following] & (options == options[0])).all(axis=0)
            self.is_final[run[:-1]][run[-1]] = is_final
            self.chunk_of[run[:-1]][run[-1], is_final] = options[0, is_final]

    def reached(self, symbols: Iterable[int]) -> list[Context]:
        """The start, and the contexts that marked strings lead to."""
        read, contexts = cache(self.read), [(0, Run())]
        for symbol in symbols:
            contexts.append(contexts[0] if symbol == self.end else read(contexts[-1], symbol)[0])
        return list(dict.fromkeys(contexts))

    def read(self, context: Context, symbol: int) -> tuple[Context, Chunk]:
        """A symbol that training never saw changes nothing. The end leaves nothing pending."""
        if symbol not in self.known:
            return context, ()
        (code, pending), written = (context[0], (*context[1], symbol)), Chunk()
        while pending and self.is_final[pending[:-1]][symbol, code]:
            (code, pending), more = self.write_first((code, pending))
            written += more
        return (code, pending), written

    def write_first(self, context: Context) -> tuple[Context, Chunk]:
        code, pending = context
        chunk = self.chunks[self.chunk_of[pending[:-1]][pending[-1], code]]
        return (self.memory[code][pending[0]], pending[1:]), chunk

    def most_similar(self, code: int, others: list[int], pending: Run) -> int:
        """That which writes the same most often, and of those the one with the nearest vector."""
        options = self.chunk_of[pending]
        differences = (options[:, others] != options[:, [code]]).sum(axis=0)
        gaps = (self.gaps[code][other] + (other != code) for other in others)
        return min(zip(differences, gaps, others, strict=True))[2]
