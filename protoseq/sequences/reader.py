"""Learn what kind of input a model takes, and read later input the same way."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from protoseq.sequences.alerts import warn
from protoseq.sequences.containers.cells import (
    check_for_spreadsheet_errors,
    refuse_text_among_numbers,
)
from protoseq.sequences.containers.columns import match_channels, warn_of_odd_channels
from protoseq.sequences.containers.kinds import (
    NUMBERS,
    STRINGS,
    TOKEN_LISTS,
    kind_of_cases,
    looks_measured,
    numbers_from_text,
    texts_from_lists,
)
from protoseq.sequences.containers.unwrapping import Unwrapped
from protoseq.sequences.sampling import sample_rows
from protoseq.sequences.series.axes import (
    check_channel_count,
    warn_of_one_step,
    warn_of_swapped_axes,
)
from protoseq.sequences.series.cases import SeriesCases, read_series
from protoseq.sequences.series.scaling import Scaling, fit_scaling, warn_of_wild_values
from protoseq.sequences.tokens.cases import TokenCases, Vocabulary, read_token_lists
from protoseq.sequences.tokens.lettercase import may_fold_case
from protoseq.sequences.tokens.nucleotides import marks_of_bases
from protoseq.sequences.tokens.splitters import choose_splitter
from protoseq.sequences.tokens.text import SPLITTERS, Splitter
from protoseq.sequences.tokens.unknown import (
    recurring_share,
    warn_of_odd_tokens,
    warn_of_unknown_tokens,
)
from protoseq.state import Shapes, require

Cases = SeriesCases | TokenCases

_CASES_TO_INSPECT = 50


@dataclass(frozen=True)
class SeriesReader:
    """Reads series with the channels and the scaling of the training data.

    The defaults are what a format 1 model, which stores none of those fields, does.
    """

    center: np.ndarray
    scale: np.ndarray
    channel_names: tuple[str, ...] | None
    reach: np.ndarray | None = None
    shortest: int | None = None
    sorts_steps: bool = False

    def __post_init__(self) -> None:
        shapes = Shapes()
        shapes.floats("center", self.center, "channels")
        shapes.floats("scale", self.scale, "channels")
        if self.reach is not None:
            shapes.floats("reach", self.reach, "channels")
        n_names = len(self.channel_names or self.center)
        require(0 < n_names == len(self.center), "its channels do not agree with their names")

    def read(self, X: Unwrapped) -> SeriesCases:
        X = X if self.sorts_steps else _in_row_order(X)
        numbers = X if kind_of_cases(X) == NUMBERS else numbers_from_text(X)
        if numbers is None:
            refuse_text_among_numbers(X.cases)
            raise ValueError(
                "X holds text or tokens, but the model takes numeric series. Pass numbers, or "
                "fit a model on tokens."
            )
        source, lengths = read_series(numbers.cases)
        check_channel_count(source[0].shape, len(self.center), X.is_table)
        names, known = X.channel_names, self.channel_names
        if names and known and names != known and (order := match_channels(names, known)):
            source, names = [case[order] for case in source], known
        return SeriesCases(
            source, lengths, self.center, self.scale, X.ids, names or known, self.reach
        )

    def warn_of_surprises(self, cases: Any) -> None:
        """Warn of cases, already read, that are most likely a mistake."""
        if self.shortest != 1:
            warn_of_one_step(cases.lengths)
        if self.reach is not None:
            scaling = Scaling(self.center, self.scale, self.reach)
            warn_of_wild_values(cases.source, cases.lengths, scaling)

    def takes_long_table(self, n_columns: int) -> bool:
        return n_columns == len(self.center)

    def to_state(self) -> dict[str, Any]:
        return {"kind": "series", **vars(self)}


@dataclass(frozen=True)
class TokenReader:
    """Reads strings or token lists with the vocabulary of the training data.

    The defaults are what a format 1 model, which stores none of those fields, does.
    """

    vocabulary: Vocabulary
    pad_token: Hashable
    known_share: float = 0.5  # of the tokens of new cases, as the training data leads one to expect
    sorts_steps: bool = False

    def __post_init__(self) -> None:
        own, share = self.vocabulary, self.known_share
        is_splitter = own.splitter in (None, *SPLITTERS) or callable(own.splitter)
        require(is_splitter, f"splitter is {own.splitter!r:.40}")
        require(isinstance(share, int | float) and 0 <= share <= 1, f"known_share is {share!r:.40}")
        for name in ("tokens", "marks"):
            values = getattr(own, name)
            are_tokens = isinstance(values, tuple) and all(isinstance(v, str | int) for v in values)
            require(are_tokens, f"{name} holds what is no token")
        require(own.tokens, "it has no tokens")
        require(isinstance(self.pad_token, Hashable), "pad_token is no token")
        flags = (own.lowercase, own.skips_invisible, own.follows_unicode, own.reads_u_as_t)
        are_flags = all(isinstance(flag, bool) for flag in (*flags, self.sorts_steps))
        require(are_flags, "a setting of its reader is no flag")

    def read(self, X: Unwrapped) -> TokenCases:
        X = X if self.sorts_steps else _in_row_order(X)
        kind = kind_of_cases(X)
        if kind == STRINGS:
            return self.vocabulary.encode(X.cases, X.ids)
        has_numbers = any(len(case) for case in X.cases) and kind == NUMBERS
        if has_numbers and all(isinstance(token, str) for token in self.vocabulary.tokens):
            raise ValueError(
                "X holds numbers, but the model was fitted on text or string tokens such as "
                f"{self.vocabulary.tokens[0]!r:.40}. Pass those, or fit a model on series."
            )
        if isinstance(self.vocabulary.splitter, str) and (texts := texts_from_lists(X)):
            return self.vocabulary.encode(texts.cases, X.ids)
        return self.vocabulary.encode(read_token_lists(X.cases, self.pad_token), X.ids)

    def warn_of_surprises(self, cases: Any) -> None:
        """Warn of cases, already read, that are most likely a mistake."""
        warn_of_unknown_tokens(cases, self.known_share)

    def takes_long_table(self, n_columns: int) -> bool:
        return n_columns == 1 and self.vocabulary.splitter is None

    def to_state(self) -> dict[str, Any]:
        return {
            "kind": "tokens",
            **{name: getattr(self.vocabulary, name) for name in Vocabulary.__dataclass_fields__},
            "pad_token": self.pad_token,
            "known_share": self.known_share,
            "sorts_steps": self.sorts_steps,
        }


Reader = SeriesReader | TokenReader


def reader_from_state(state: dict[str, Any]) -> Reader:
    def stored(*names: str) -> dict[str, Any]:
        return {name: state[name] for name in names if name in state}

    if state["kind"] == "series":
        return SeriesReader(**stored(*SeriesReader.__dataclass_fields__))
    vocabulary = Vocabulary(**stored(*Vocabulary.__dataclass_fields__))
    return TokenReader(vocabulary, **stored("pad_token", "known_share", "sorts_steps"))


def fit_reader(
    X: Unwrapped,
    labels: np.ndarray | None,
    weights: np.ndarray | None = None,
    *,
    input_type: str,
    tokenizer: Splitter,
    lowercase: str | bool,
    max_vocabulary: int | None,
    pad_token: Hashable,
) -> tuple[Reader, Cases]:
    """Resolve the input settings from the training cases, and read those cases.

    A case of weight zero leaves no trace in the vocabulary or the scaling.
    """
    X = _as_meant(X, input_type)
    kind = kind_of_cases(X)
    rows = np.arange(len(X.cases))
    if weights is not None and weights.any():
        rows = np.flatnonzero(weights)
    if kind != NUMBERS and input_type == "series":
        refuse_text_among_numbers(X.cases)
        raise ValueError("X holds text or tokens, but input_type='series'. Use 'tokens' or 'auto'.")
    if kind == NUMBERS and input_type != "tokens":
        if pad_token is not None:
            raise ValueError(
                "pad_token is set, but X is read as series, whose padding is trailing NaN. "
                "Set input_type='tokens' if the numbers are token ids."
            )
        return _fit_series_reader(X, rows)

    if kind == STRINGS and pad_token is not None:
        raise ValueError("pad_token is set, but X holds strings. Strip their padding instead.")
    cases = X.cases if kind == STRINGS else read_token_lists(X.cases, pad_token)
    weighted: list[Any] = [cases[row] for row in rows.tolist()]
    if input_type == "auto":
        check_for_spreadsheet_errors(cases)
    splitter: Splitter | None = None
    if kind == STRINGS:
        splitter = tokenizer if callable(tokenizer) else choose_splitter(tokenizer, weighted)
    may_have_marks = splitter in ("char", "residue") and lowercase in ("auto", False)
    if lowercase == "auto":
        labels = None if labels is None else labels[rows]
        lowercase = isinstance(splitter, str) and may_fold_case(weighted, splitter, labels)
    marks = marks_of_bases(weighted, bool(lowercase)) if may_have_marks else ()
    vocabulary = Vocabulary.fit(weighted, splitter, bool(lowercase), max_vocabulary, marks)
    if not vocabulary.tokens:
        raise ValueError("Every case in X is empty, so there are no tokens to learn from.")
    encoded = vocabulary.encode(cases, X.ids)
    if input_type == "auto":
        warn_of_odd_tokens(encoded, sample_rows(rows, _CASES_TO_INSPECT))
    known_share = recurring_share(encoded, rows)
    return TokenReader(vocabulary, pad_token, known_share, sorts_steps=True), encoded


def check_cases(X: Unwrapped) -> None:
    """Raise if ``X`` is empty, or its cases are not sequences of one kind."""
    kind_of_cases(X)


def _fit_series_reader(X: Unwrapped, rows: np.ndarray) -> tuple[SeriesReader, SeriesCases]:
    source, lengths = read_series(X.cases)
    center, scale, reach = scaling = fit_scaling(source, lengths, rows)
    cases = SeriesCases(source, lengths, center, scale, X.ids, X.channel_names, reach)
    warn_of_wild_values(source, lengths, scaling)
    sample = [source[row][:, : lengths[row]] for row in sample_rows(rows, _CASES_TO_INSPECT)]
    warn_of_odd_channels(X.channel_names, sample)
    if not X.channel_names:
        warn_of_swapped_axes(sample)
    shortest = int(lengths[rows].min())
    return SeriesReader(center, scale, X.channel_names, reach, shortest, sorts_steps=True), cases


def _as_meant(X: Unwrapped, input_type: str) -> Unwrapped:
    """Lists of strings that are really measurements, or one text each, as those."""
    if input_type == "tokens" or kind_of_cases(X) != TOKEN_LISTS:
        return X
    rows = sample_rows(np.arange(len(X.cases)), _CASES_TO_INSPECT)
    if input_type == "series" or looks_measured([X.cases[row] for row in rows]):
        return numbers_from_text(X) or X
    return texts_from_lists(X) or X


def _in_row_order(X: Unwrapped) -> Unwrapped:
    """A format 1 model may have been trained on frames that ran backwards."""
    if not X.step_orders or X.as_given is None:
        return X
    warn(
        f"The rows of case {next(iter(X.step_orders))} are not in time order, and a model from "
        "protoseq 0.1 reads them as they stand. Order them as in its training data, or fit again."
    )
    return replace(X, cases=X.as_given)
