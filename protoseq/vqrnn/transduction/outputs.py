"""Read a transducer's output sequences, and turn them into one target for each step."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from protoseq.sequences.containers.foreign import to_numpy_if_foreign
from protoseq.sequences.targets.labels import Targets
from protoseq.sequences.tokens.cases import TokenCases, read_token_lists
from protoseq.vqrnn.alphabets import with_end_markers
from protoseq.vqrnn.transduction.alignment import Chunk, align

_SPACED_SHARE = 0.2


@dataclass(frozen=True)
class ChunkTargets(Targets):
    """The classes are chunks. Each case has a target for each step, and one for its end."""

    is_spaced: bool  # whether strings of output are split at spaces


def aligned_targets(cases: TokenCases, y: Any, weights: np.ndarray, pad_token: Any) -> ChunkTargets:
    rows = _rows_of(y, len(cases))
    texts = [row for row in rows if isinstance(row, str)]
    if texts:
        is_spaced = sum(" " in text.strip() for text in texts) > _SPACED_SHARE * len(texts)
    else:
        is_spaced = any(len(str(token)) > 1 for row in rows for token in row)
    outputs = read_outputs(rows, len(cases), pad_token, is_spaced)
    outputs = [output if weight else () for output, weight in zip(outputs, weights, strict=True)]
    marked = with_end_markers(cases)
    chunks, codes = align(marked, outputs, len(cases.vocabulary) + 1, weights)
    step_weights = np.repeat(weights / weights[weights > 0].mean(), marked.lengths)
    return ChunkTargets(np.fromiter(chunks, object), codes, step_weights, is_spaced)


def read_outputs(y: Any, n_cases: int, pad_token: Any, is_spaced: bool) -> list[Chunk]:
    rows = _rows_of(y, n_cases)
    return read_token_lists(
        [r.split() if is_spaced and isinstance(r, str) else r for r in rows], pad_token
    )


def _rows_of(y: Any, n_cases: int) -> list[Any]:
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    if hasattr(y, "columns"):
        y = y.to_numpy()
        y = y[:, 0] if y.shape[1] == 1 and y.dtype == object else y
    rows = list(to_numpy_if_foreign(y))
    if len(rows) != n_cases:
        raise ValueError(f"X has {n_cases} cases but y has {len(rows)}. Pass one output for each.")
    for case, row in enumerate(rows):
        if not hasattr(row, "__len__"):
            raise ValueError(
                f"y[{case}] is the single value {row}. A transducer needs a string or a list of "
                "tokens for each case, which may be empty."
            )
    return rows
