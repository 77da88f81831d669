"""Reachability and minimisation of transition tables."""

import numpy as np


def reachable(transitions: np.ndarray, start: int) -> np.ndarray:
    """The states that can be reached, in breadth-first order."""
    order, seen = [start], {start}
    for state in order:
        for target in dict.fromkeys(transitions[state].tolist()):
            if target not in seen:
                seen.add(target)
                order.append(target)
    return np.array(order)


def restrict(transitions: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """The table of the ``kept`` states, numbered in that order. No edge may leave them."""
    numbers = np.zeros(len(transitions), dtype=transitions.dtype)
    numbers[kept] = np.arange(len(kept))
    return numbers[transitions[kept]]


def keep_states(transitions: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """Like ``restrict``, but an edge that would leave the ``kept`` states stays where it is."""
    staying = np.arange(len(transitions), dtype=transitions.dtype)[:, None]
    return restrict(np.where(np.isin(transitions, kept), transitions, staying), kept)


def equivalence_classes(transitions: np.ndarray, outputs: np.ndarray) -> np.ndarray:
    """Number the states so that two share a number if no input tells them apart (Moore, 1956)."""
    blocks = number_rows(outputs.reshape(len(outputs), -1))
    while True:
        refined = number_rows(np.column_stack([blocks, blocks[transitions]]))
        if refined.max() == blocks.max():
            return refined
        blocks = refined


def number_rows(rows: np.ndarray) -> np.ndarray:
    """Number the rows in order of first appearance, with one number for equal rows."""
    numbers: dict[bytes, int] = {}
    return np.array([numbers.setdefault(row.tobytes(), len(numbers)) for row in rows])


def product(transitions: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Run two tables side by side. A pair is numbered ``other's * len(transitions) + own``."""
    return (other[:, None] * len(transitions) + transitions).reshape(-1, transitions.shape[1])


def minimal(transitions: np.ndarray, outputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The smallest table with the same outputs from state 0, and an old state for each new one."""
    kept = reachable(transitions, 0)
    table = restrict(transitions, kept)
    blocks = equivalence_classes(table, outputs[kept])
    firsts = np.unique(blocks, return_index=True)[1]
    return blocks[table[firsts]], kept[firsts]
