"""Simple tables from which a net can start."""

import numpy as np

from protoseq.vqrnn.induction.sample import Sample

_MAX_MODULUS = 5


def counting_table(sample: Sample, n_symbols: int, max_states: int) -> np.ndarray | None:
    """The best automaton that counts one symbol modulo a small number, if it beats one state.

    Gradients cannot find such a count in long strings: a slightly soft cycle forgets its phase.
    """
    tables = [np.zeros((1, n_symbols), dtype=np.int32)]
    for modulus in range(2, min(_MAX_MODULUS, max_states) + 1):
        for counted in np.eye(n_symbols, dtype=np.int32):
            tables.append((np.arange(modulus)[:, None] + counted) % modulus)
    costs = [sample.description_length(table) for table in tables]
    return tables[np.argmin(costs)] if min(costs) < 0.8 * costs[0] else None
