"""Notice tokens of which a model knows nothing, or could learn nothing."""

import re

import numpy as np

from protoseq.sequences.alerts import warn
from protoseq.sequences.tokens.cases import UNKNOWN, TokenCases

# A few tokens may be rare by chance, so they must fall further below what is expected.
_MANY_TOKENS = 100
_LOW_FOR_RESIDUES, _LOW_FOR_MANY, _LOW_FOR_FEW = 0.85, 0.5, 0.1
_UNCERTAIN_RESIDUES = "NXnx-."
_MIN_CASES = 10
_NUMBERS = re.compile(r"[\d\s.,;|eE+\-\[\]()]*")
_FRACTION = re.compile(r"(?<![\d.])\d+\.\d+(?![\d.])|^-?\d+,\d+$")


def recurring_share(cases: TokenCases, rows: np.ndarray) -> float:
    """The share of new tokens that should be known, by Good and Turing's estimate."""
    counts = cases.counts(rows)
    known = np.delete(counts, UNKNOWN)
    return float(known[known > 1].sum() / counts.sum())


def warn_of_unknown_tokens(cases: TokenCases, expected_share: float) -> None:
    """Warn if far fewer tokens are known than in data like the training data."""
    n_tokens, n_known = len(cases.numbers), np.count_nonzero(cases.numbers)
    low = _LOW_FOR_MANY if n_tokens >= _MANY_TOKENS else _LOW_FOR_FEW
    # Residues of another alphabet share most of their letters with the known ones.
    has_many_residues = n_tokens >= _MANY_TOKENS and cases.vocabulary.splitter == "residue"
    expected = expected_share * n_tokens
    if not n_tokens or n_known > (_LOW_FOR_RESIDUES if has_many_residues else low) * expected:
        return
    place = int(np.argmax(cases.numbers == UNKNOWN))
    case = int(np.searchsorted(cases.offsets, place, side="right")) - 1
    token, known = cases.values(case)[place - cases.offsets[case]], cases.vocabulary.tokens[0]
    if n_known > low * expected and token in _UNCERTAIN_RESIDUES:
        return
    remedy = "Check that X is the same kind of data, spelled and split as in fit."
    if isinstance(token, str) != isinstance(known, str):
        remedy = f"Convert the tokens to {type(known).__name__}."
    elif cases.lengths.max() == 1 and cases.text(case) is None and cases.vocabulary.splitter:
        remedy = "Pass each text as a string, and not in a list of its own."
    warn(
        f"The model knows {n_known} of the {n_tokens} tokens in X, so doubt its predictions. "
        f"Case {case} has {token!r:.40}, and the model has tokens such as {known!r:.40}. {remedy}"
    )


def warn_of_odd_tokens(cases: TokenCases, sample: np.ndarray) -> None:
    """Warn of training tokens that are measurements, or whole cases."""
    pieces = [
        str(piece)
        for case in sample
        for piece in (cases.values(case) if cases.text(case) is None else [cases.text(case)])
    ]
    numbers = [p for p in pieces if _NUMBERS.fullmatch(p) and _FRACTION.search(p)]
    is_one_each = len(cases) >= _MIN_CASES and cases.lengths.max() == 1
    if len(numbers) > len(pieces) / 2:
        _warn_of_numbers(numbers[0])
    elif is_one_each and len(cases.vocabulary.tokens) > len(cases) / 2:
        warn(
            f"Each case is a single token, such as {pieces[0]!r:.40}, and few of them recur. Pass "
            "each text as a string and not in a list, check the tokenizer, or set "
            "input_type='tokens'."
        )


def warn_of_numbers_in_table(cases: TokenCases) -> None:
    """Whole numbers as strings are ids in a list, but in a table more often a file read as text."""
    tokens = cases.vocabulary.tokens
    if all(isinstance(token, str) and re.fullmatch(r"\s*-?\d+\s*", token) for token in tokens):
        _warn_of_numbers(tokens[0])


def _warn_of_numbers(example: object) -> None:
    warn(
        f"X holds numbers as text, such as {example!r:.40}, and they are read as tokens. Convert "
        "them to floats for series, or set input_type='tokens'."
    )
