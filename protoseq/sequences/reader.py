"""Learn what kind of input a model takes, and read later input the same way."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np

from protoseq.sequences.containers import Unwrapped, is_missing
from protoseq.sequences.lettercase import may_fold_case
from protoseq.sequences.series import SeriesCases, fit_scaling, read_series
from protoseq.sequences.text import choose_splitter
from protoseq.sequences.tokens import TokenCases, Vocabulary, read_token_lists

Cases = SeriesCases | TokenCases

_STRINGS, _TOKEN_LISTS, _NUMBERS = "a string", "a list of tokens", "a list of numbers"


@dataclass(frozen=True)
class SeriesReader:
    """Reads series with the channels and the scaling of the training data."""

    center: np.ndarray
    scale: np.ndarray
    channel_names: tuple[str, ...] | None

    def read(self, X: Unwrapped) -> SeriesCases:
        if _kind_of_cases(X) != _NUMBERS:
            raise ValueError(
                "X holds text or tokens, but the model takes numeric series. Pass numbers, or "
                "fit a model on tokens."
            )
        source, lengths = read_series(X.cases)
        n_channels, n_steps = source[0].shape
        self._check_channels(n_channels, n_steps, X.channel_names)
        names = X.channel_names or self.channel_names
        return SeriesCases(source, lengths, self.center, self.scale, X.ids, names)

    def _check_channels(self, n_channels: int, n_steps: int, names: tuple[str, ...] | None) -> None:
        expected = len(self.center)
        if n_channels != expected:
            hint = "Steps and channels look swapped: transpose" if n_steps == expected else "Shape"
            raise ValueError(
                f"X has {n_channels} channels, but the model was fitted on {expected}. "
                f"{hint} each case to (n_channels, n_steps)."
            )
        known = self.channel_names
        pairs = zip(names or (), known or (), strict=False)
        if known and any(name != own and name in known for name, own in pairs):
            raise ValueError(
                f"X has channels {list(names or ())}. Order them as in fit: {list(known)}."
            )

    def to_state(self) -> dict[str, Any]:
        return {"kind": "series", **vars(self)}


@dataclass(frozen=True)
class TokenReader:
    """Reads strings or token lists with the vocabulary of the training data."""

    vocabulary: Vocabulary
    pad_token: Hashable

    def read(self, X: Unwrapped) -> TokenCases:
        kind = _kind_of_cases(X)
        if kind == _STRINGS:
            return self.vocabulary.encode(X.cases, X.ids)
        has_numbers = any(len(case) for case in X.cases) and kind == _NUMBERS
        if has_numbers and all(isinstance(token, str) for token in self.vocabulary.tokens):
            raise ValueError(
                "X holds numbers, but the model was fitted on text or string tokens. Pass "
                "those, or fit a model on series."
            )
        return self.vocabulary.encode(read_token_lists(X.cases, self.pad_token), X.ids)

    def to_state(self) -> dict[str, Any]:
        return {
            "kind": "tokens",
            "tokens": self.vocabulary.tokens,
            "splitter": self.vocabulary.splitter,
            "lowercase": self.vocabulary.lowercase,
            "pad_token": self.pad_token,
        }


Reader = SeriesReader | TokenReader


def reader_from_state(state: dict[str, Any]) -> Reader:
    if state["kind"] == "series":
        return SeriesReader(state["center"], state["scale"], state["channel_names"])
    vocabulary = Vocabulary(state["tokens"], state["splitter"], state["lowercase"])
    return TokenReader(vocabulary, state["pad_token"])


def fit_reader(
    X: Unwrapped,
    labels: np.ndarray | None,
    *,
    input_type: str,
    tokenizer: str | Callable[[str], Any],
    lowercase: str | bool,
    max_vocabulary: int | None,
    pad_token: Hashable,
) -> tuple[Reader, Cases]:
    """Resolve the input settings from the training cases, and read those cases."""
    kind = _kind_of_cases(X)
    if kind != _NUMBERS and input_type == "series":
        raise ValueError("X holds text or tokens, but input_type='series'. Use 'tokens' or 'auto'.")
    if kind == _NUMBERS and input_type != "tokens":
        if pad_token is not None:
            raise ValueError(
                "pad_token is set, but X is read as series, whose padding is trailing NaN. "
                "Set input_type='tokens' if the numbers are token ids."
            )
        source, lengths = read_series(X.cases)
        center, scale = fit_scaling(source, lengths)
        series = SeriesCases(source, lengths, center, scale, X.ids, X.channel_names)
        return SeriesReader(center, scale, X.channel_names), series

    splitter: str | Callable[[str], Any] | None = None
    if kind == _STRINGS:
        if pad_token is not None:
            raise ValueError("pad_token is set, but X holds strings. Strip their padding instead.")
        cases = X.cases
        splitter = tokenizer if callable(tokenizer) else choose_splitter(tokenizer, cases)
    else:
        cases = read_token_lists(X.cases, pad_token)
    if lowercase == "auto":
        lowercase = isinstance(splitter, str) and may_fold_case(cases, splitter, labels)
    vocabulary = Vocabulary.fit(cases, splitter, bool(lowercase), max_vocabulary)
    if not vocabulary.tokens:
        raise ValueError("Every case in X is empty, so there are no tokens to learn from.")
    return TokenReader(vocabulary, pad_token), vocabulary.encode(cases, X.ids)


def check_cases(X: Unwrapped) -> None:
    """Raise if ``X`` is empty, or its cases are not sequences of one kind."""
    _kind_of_cases(X)


def _kind_of_cases(X: Unwrapped) -> str:
    if not len(X.cases):
        raise ValueError("X has no cases. Pass at least one.")
    if isinstance(X.cases, np.ndarray):
        return _NUMBERS
    if set(map(type, X.cases)) == {str}:
        return _STRINGS
    first_of_kind: dict[str | None, int] = {}
    for position, case in enumerate(X.cases):
        first_of_kind.setdefault(_kind_of_case(case, position), position)
    empty = first_of_kind.pop(None, None)
    if empty is not None and _STRINGS in first_of_kind:
        first_of_kind[_TOKEN_LISTS] = empty
    if len(first_of_kind) > 1:
        (kind, position), (other, other_position) = list(first_of_kind.items())[:2]
        raise ValueError(
            f"X mixes kinds of input: case {position} is {kind} and case {other_position} is "
            f"{other}. Make every case the same kind."
        )
    return next(iter(first_of_kind), None) or _NUMBERS


def _kind_of_case(case: Any, position: int) -> str | None:
    """None for a list with nothing in it, which could be of either kind."""
    if isinstance(case, str):
        return _STRINGS
    if is_missing(case):
        raise ValueError(
            f"Case {position} is missing (None or NaN). Remove it, or use '' for an empty text."
        )
    if np.isscalar(case):
        raise ValueError(
            f"Case {position} is the single number {case!s}, not a sequence. Reshape your data "
            "to (n_cases, n_steps); one series is X.reshape(1, -1). Among texts, use str()."
        )
    if isinstance(case, dict | set | frozenset) or not hasattr(case, "__len__"):
        raise ValueError(
            f"Case {position} is a {type(case).__name__}. Pass a string, a list or an array."
        )
    if isinstance(case, np.ndarray) and case.dtype.kind not in "OUST":
        return _NUMBERS if case.size else None
    items = case.flat if isinstance(case, np.ndarray) else case
    first = next((item for item in items if not is_missing(item)), None)
    if first is None:
        return None
    return _TOKEN_LISTS if isinstance(first, str | bytes) else _NUMBERS
