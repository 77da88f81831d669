"""Simple tables from which a net or a search can start."""

import numpy as np

from protoseq.vqrnn.induction.sample import Sample

_MAX_MODULUS = 5


def counting_table(sample: Sample, max_states: int) -> np.ndarray | None:
    """The best automaton that counts one symbol modulo a small number, if it beats one state.

    Gradients cannot find such a count in long strings: a slightly soft cycle forgets its phase.
    """
    tables = [one_state_table(sample.n_symbols)]
    for modulus in range(2, min(_MAX_MODULUS, max_states) + 1):
        for counted in np.eye(sample.n_symbols, dtype=np.int32):
            tables.append((np.arange(modulus)[:, None] + counted) % modulus)
    costs = [sample.description_length(table) for table in tables]
    return tables[np.argmin(costs)] if min(costs) < 0.8 * costs[0] else None


def one_state_table(n_symbols: int) -> np.ndarray:
    return np.zeros((1, n_symbols), dtype=np.int32)


def last_symbol_table(n_symbols: int) -> np.ndarray:
    """A start, and a state for each symbol that says it was read last."""
    return np.tile(np.arange(1, n_symbols + 1, dtype=np.int32), (n_symbols + 1, 1))
