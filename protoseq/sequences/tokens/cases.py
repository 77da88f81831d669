"""Token cases and the vocabulary that numbers them."""

import os
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from protoseq.limits import MAX_CASE_LENGTH, check_limit
from protoseq.sequences.containers.unwrapping import is_missing
from protoseq.sequences.tokens import legacy
from protoseq.sequences.tokens.nucleotides import may_read_u_as_t
from protoseq.sequences.tokens.pieces import cut_pieces
from protoseq.sequences.tokens.spelling import are_letters, encodable, fold, lower, plain, tidy
from protoseq.sequences.tokens.text import (
    RULES_1,
    RULES_2,
    UNICODE_RULES,
    Span,
    Splitter,
    locate,
    split,
)

UNKNOWN = 0
PADDING = -1
_SPLIT_AT_SPACES = ("word", "space")
_CASES_PER_BLOCK = 10_000
# The ASCII characters that are one token each, wherever they stand.
_PLAIN_CHARACTERS = bytes(range(ord("!"), ord("~") + 1)).replace(b"*", b"")
_AS_DNA = {"U": "T", "u": "t"}


@dataclass(frozen=True)
class Vocabulary:
    """How cases become numbers: ``tokens[i]`` is number ``i + 1`` and anything else is 0.

    ``tokens`` are spelled to be shown. Compare tokens by their ``key`` or their ``number``.
    The defaults are what a model that stores none of those fields does.
    """

    tokens: tuple[Hashable, ...]
    splitter: Splitter | None  # None if fitted on lists of tokens
    lowercase: bool
    skips_invisible: bool = False  # from 0.2 on
    follows_unicode: bool = False  # from 0.3 on
    reads_u_as_t: bool = False
    marks: tuple[str, ...] = ()  # letters for modified bases, which keep their lower case

    def __len__(self) -> int:
        return len(self.tokens) + 1

    @cached_property
    def has_words(self) -> bool:
        """Whether a token is a word or an event, and not a single character."""
        return self.splitter not in ("char", "residue")

    @cached_property
    def rules(self) -> int:
        """By which release's rules text is split."""
        if self.follows_unicode:
            return UNICODE_RULES
        return RULES_2 if self.skips_invisible else RULES_1

    @classmethod
    def fit(
        cls,
        cases: Sequence[Any],
        splitter: Splitter | None,
        lowercase: bool,
        max_size: int | None,
        marks: tuple[str, ...] = (),
    ) -> "Vocabulary":
        """Keep the most frequent tokens, each under its most frequent spelling."""
        empty = cls((), splitter, lowercase, True, follows_unicode=True, marks=marks)
        written = empty._count_as_written(cases)
        if are_letters(written) and not callable(splitter):
            empty = replace(empty, reads_u_as_t=may_read_u_as_t(cases))
        counts: Counter[Hashable] = Counter()
        spelling: dict[Hashable, Hashable] = {}
        for token, count in written.most_common():
            key = empty.key(token)
            counts[key] = counts.get(key, 0) + count
            spelling.setdefault(key, token)
        kept = (empty._shown(spelling[key], key) for key, _ in counts.most_common(max_size))
        return replace(empty, tokens=tuple(kept))

    def key(self, token: Hashable) -> Hashable:
        """The form under which spellings count as one token."""
        if not isinstance(token, str):
            return token.item() if isinstance(token, np.generic) else token
        is_plain = token.isascii() and not token.isspace()
        form = str(token) if is_plain else self._form(token)
        if self.lowercase and not self.follows_unicode:
            return form.casefold()
        if self.lowercase and form not in self.marks:
            form = form.lower() if is_plain else fold(form)
            # The ambiguity code M is not the mark m.
            form = form.upper() if form in self.marks else form
        return _AS_DNA.get(form, form) if self.reads_u_as_t else form

    def number(self, token: Hashable) -> int:
        return self._number_of_key.get(self.key(token), UNKNOWN)

    def split(self, case: Any) -> Sequence[Any]:
        """One case's tokens as written."""
        if not isinstance(case, str):
            return case
        if self.splitter is None:
            raise ValueError(
                "X holds strings, but the model was fitted on lists of tokens. "
                "Split each string the way the training cases were split."
            )
        return split(case, self.splitter, self.rules)

    def locate(self, text: str) -> list[Span | None] | None:
        """Where each token of ``text`` is. None if the model was fitted on lists of tokens."""
        return None if self.splitter is None else locate(text, self.splitter, self.rules)

    def encode(self, cases: Sequence[Any], ids: Sequence[Any] | None = None) -> "TokenCases":
        numbers, lengths = self._number_plain_characters(cases) or self.number_all(cases)
        longest = int(lengths.argmax())
        check_limit(
            f"The length of case {longest}", lengths[longest], MAX_CASE_LENGTH, "Cut it shorter."
        )
        return TokenCases(cases, numbers, np.cumsum(lengths) - lengths, lengths, self, ids)

    def number_all(
        self, cases: Sequence[Any], otherwise: Callable[[Any], int] = lambda token: UNKNOWN
    ) -> tuple[np.ndarray, ...]:
        """The cases' numbers end to end, and their lengths. ``otherwise`` numbers unknown ones."""
        pack = self._packer(otherwise)
        if self.splitter not in _SPLIT_AT_SPACES or not all(isinstance(c, str) for c in cases):
            return _unpack([pack(self.split(case)) for case in cases])
        known, parts = self._number_of_key, []

        def pack_piece(piece: str) -> bytes:
            if piece.isascii() and piece.isalnum() and not self.reads_u_as_t:
                number = known.get(piece.lower() if self.lowercase else piece) or otherwise(piece)
                return number.to_bytes(4, "little")
            return b"".join(pack(self.split(chunk)) for chunk in piece.split())

        for first in range(0, len(cases), _CASES_PER_BLOCK):
            pieces = cut_pieces(cases[first : first + _CASES_PER_BLOCK], self.splitter == "word")
            numbers, sizes = _unpack(list(map(pack_piece, pieces.distinct)))
            counts = sizes[pieces.numbers]
            ends = np.append(0, np.cumsum(counts))
            shifts = np.repeat(np.cumsum(sizes)[pieces.numbers] - ends[1:], counts)
            parts.append((numbers[np.arange(ends[-1]) + shifts], np.diff(ends[pieces.bounds])))
        return tuple(map(np.concatenate, zip(*parts, strict=True)))

    @cached_property
    def _number_of_key(self) -> dict[Hashable, int]:
        return {self.key(token): number for number, token in enumerate(self.tokens, start=1)}

    def _form(self, token: str) -> str:
        """One spelling for those that differ in more than letter case."""
        token = encodable(str(token)) if self.follows_unicode else str(token)
        if not isinstance(self.splitter, str):
            return token
        if self.follows_unicode:
            return plain(token)
        return legacy.plain(token, self.skips_invisible)

    def _shown(self, token: Hashable, key: Hashable) -> Hashable:
        """The spelling to store for ``token``. Residues and names of events keep their case."""
        keeps_case = not self.lowercase or self.splitter in ("residue", "space")
        if token == key or not isinstance(token, str) or (not keeps_case and token.isascii()):
            return key
        # A character stays as the user knows it, such as the wide comma of Chinese.
        shown = self._form(token) if self.has_words else tidy(encodable(token))
        shown = shown if keeps_case else lower(shown)
        return shown if shown == key or self.key(shown) == key else key

    @cached_property
    def _number_of_byte(self) -> np.ndarray:
        return np.array([self.number(chr(code)) for code in range(128)], dtype="<i4")

    def _number_plain_characters(self, cases: Sequence[Any]) -> tuple[np.ndarray, ...] | None:
        """Number all the cases in one look-up, if each of their bytes is a token."""
        if self.has_words or set(map(type, cases)) != {str}:
            return None
        joined = "".join(cases)
        if not joined.isascii() or (codes := joined.encode()).translate(None, _PLAIN_CHARACTERS):
            return None
        numbers = self._number_of_byte[np.frombuffer(codes, np.uint8)]
        return numbers, np.fromiter(map(len, cases), np.int64, len(cases))

    def _count_as_written(self, cases: Sequence[Any]) -> Counter[Hashable]:
        if self.splitter not in _SPLIT_AT_SPACES:
            return Counter(chain.from_iterable(map(self.split, cases)))
        counts: Counter[Hashable] = Counter()
        for chunk, count in Counter(chain.from_iterable(map(str.split, cases))).items():
            for token in self.split(chunk):
                counts[token] += count
        return counts

    def _packer(self, otherwise: Callable[[Any], int]) -> Callable[[Iterable[Hashable]], bytes]:
        """Map tokens to packed int32 numbers. Joining cached bytes keeps the loop out of Python."""
        known, lowercase = self._number_of_key, self.lowercase
        takes_shortcut = self.follows_unicode and not self.marks

        def pack_token(token: Any) -> bytes:
            # Most tokens are a known key as they stand, and need no normalising.
            quick = token.lower() if lowercase and isinstance(token, str) else token
            number = (takes_shortcut and known.get(quick)) or self.number(token)
            return (number or otherwise(token)).to_bytes(4, "little")

        token_bytes = _Memo(pack_token)
        return lambda tokens: b"".join(map(token_bytes.__getitem__, tokens))


def _unpack(packed: list[bytes]) -> tuple[np.ndarray, np.ndarray]:
    lengths = np.fromiter(map(len, packed), np.int64, len(packed)) // 4
    return np.frombuffer(b"".join(packed), dtype="<i4"), lengths


class _Memo(dict[Any, bytes]):
    def __init__(self, compute: Callable[[Any], bytes]) -> None:
        self.compute = compute

    def __missing__(self, key: Any) -> bytes:
        value = self[key] = self.compute(key)
        return value


@dataclass(frozen=True)
class TokenCases:
    """Strings or token tuples, with all their token numbers end to end."""

    source: Sequence[Any]
    numbers: np.ndarray
    offsets: np.ndarray
    lengths: np.ndarray
    vocabulary: Vocabulary
    ids: Sequence[Any] | None = None

    def __len__(self) -> int:
        return len(self.lengths)

    def values(self, case: int) -> tuple[Any, ...]:
        """One case's tokens as written."""
        source = self.source[case]
        tokens = tuple(self.vocabulary.split(source))
        if isinstance(source, str) and encodable(source) == source:
            return tokens
        return tuple(encodable(token) if isinstance(token, str) else token for token in tokens)

    def numbers_of(self, case: int) -> np.ndarray:
        return self.numbers[self.offsets[case] :][: self.lengths[case]]

    def counts(self, rows: np.ndarray) -> np.ndarray:
        """How often each token number occurs in these cases."""
        is_counted = np.repeat(np.isin(np.arange(len(self)), rows), self.lengths)
        return np.bincount(self.numbers[is_counted], minlength=len(self.vocabulary))

    def text(self, case: int) -> str | None:
        return encodable(self.source[case]) if isinstance(self.source[case], str) else None

    def char_spans(self, case: int) -> tuple[Span | None, ...] | None:
        source = self.source[case]
        spans = self.vocabulary.locate(source) if isinstance(source, str) else None
        return None if spans is None else tuple(spans)

    def padded(self, cases: np.ndarray) -> np.ndarray:
        """Token numbers, ``(len(cases), longest)``, filled up with ``PADDING``."""
        return self.slices(cases, np.zeros_like(cases), self.lengths[cases])

    def slices(self, cases: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
        """Like ``padded``, for one slice of each case."""
        steps = np.arange(max(1, (stops - starts).max()))
        is_token = steps < (stops - starts)[:, None]
        batch = np.full(is_token.shape, PADDING)
        batch[is_token] = self.numbers[((self.offsets[cases] + starts)[:, None] + steps)[is_token]]
        return batch


def read_token_lists(cases: Iterable[Any], pad_token: Hashable) -> list[tuple[Hashable, ...]]:
    """Check lists of tokens and drop their padding."""
    return [_read_token_list(case, position, pad_token) for position, case in enumerate(cases)]


def _read_token_list(case: Any, position: int, pad_token: Hashable) -> tuple[Hashable, ...]:
    check_limit(f"The length of case {position}", len(case), MAX_CASE_LENGTH, "Cut it shorter.")
    if isinstance(case, np.ndarray):
        # sktime's panels wrap every case in a channel axis.
        case = case[0] if case.ndim == 2 and len(case) == 1 else case
        tokens = case.tolist()
    else:
        tokens = list(case)
    if not set(map(type, tokens)) <= {str, int}:
        while tokens and is_missing(tokens[-1]):
            tokens.pop()
        tokens = [_plain_token(token, position) for token in tokens]
    return tuple(tokens if pad_token is None else (t for t in tokens if t != pad_token))


def _plain_token(token: Any, position: int) -> Hashable:
    if is_missing(token):
        raise ValueError(
            f"Case {position} has a missing token (None or NaN) before its end. "
            "Remove it, or replace it with a token of your own."
        )
    if isinstance(token, str):
        return str(token)
    if isinstance(token, bytes):
        return token.decode()
    if isinstance(token, os.PathLike):
        return os.fsdecode(token)
    if isinstance(token, int | float | np.number | np.bool_) and float(token).is_integer():
        return int(token)
    raise ValueError(
        f"Case {position} holds the token {token!r:.40}. Tokens are strings or whole numbers; "
        "use input_type='series' for measurements."
    )
