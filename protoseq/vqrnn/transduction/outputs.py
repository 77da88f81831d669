"""Read a transducer's output sequences, and turn them into one target for each step."""

import unicodedata
from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import regex

from protoseq.sequences.containers.foreign import to_numpy_if_foreign
from protoseq.sequences.targets.labels import Targets, refuse_none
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
    outputs = _read_outputs(rows, pad_token, is_spaced)
    outputs = [output if weight else () for output, weight in zip(outputs, weights, strict=True)]
    # A letter with a mark may be typed in several ways. It is written in its commonest one.
    counts = Counter(token for output in outputs for token in output)
    spellings = {_composed(token): token for token, _ in reversed(counts.most_common())}
    outputs = [tuple(spellings[_composed(token)] for token in output) for output in outputs]
    marked = with_end_markers(cases)
    chunks, codes = align(marked, outputs, len(cases.vocabulary) + 1, weights)
    step_weights = np.repeat(weights / weights[weights > 0].mean(), marked.lengths)
    return ChunkTargets(np.fromiter(chunks, object), codes, step_weights, is_spaced)


def are_written(
    predicted: list[list[Hashable]], y: Any, pad_token: Any, is_spaced: bool
) -> list[bool]:
    """Whether each prediction is its output in ``y``, however its letters are typed."""
    rows, results = _rows_of(y, len(predicted)), []
    for own, row, output in zip(
        predicted, rows, _read_outputs(rows, pad_token, is_spaced), strict=True
    ):
        # Compared whole, since an older stored model writes a letter and its marks one by one.
        if isinstance(row, str) and not is_spaced:
            own, output = ["".join(map(str, own))], ("".join(map(str, output)),)
        results.append(list(map(_composed, own)) == list(map(_composed, output)))
    return results


def _read_outputs(rows: list[Any], pad_token: Any, is_spaced: bool) -> list[Chunk]:
    # Unicode's grapheme clusters keep each letter with its marks.
    split = str.split if is_spaced else regex.compile(r"\X").findall
    return read_token_lists([split(r) if isinstance(r, str) else r for r in rows], pad_token)


def _composed(token: Hashable) -> Hashable:
    return unicodedata.normalize("NFC", token) if isinstance(token, str) else token


def _rows_of(y: Any, n_cases: int) -> list[Any]:
    refuse_none(y)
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
