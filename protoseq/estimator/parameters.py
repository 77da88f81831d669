"""Rules for parameter values, checked at the start of ``fit``."""

import math
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Rule:
    """A test for a value, and the words that complete "must be ..."."""

    accepts: Callable[[Any], bool]
    wording: str

    def check(self, name: str, value: Any) -> None:
        if not self.accepts(value):
            raise ValueError(f"{name} must be {self.wording}, not {value!r:.80}.")

    def __or__(self, other: "Rule") -> "Rule":
        return Rule(
            lambda value: self.accepts(value) or other.accepts(value),
            f"{self.wording} or {other.wording}",
        )


def one_of(*names: str) -> Rule:
    return Rule(
        lambda value: isinstance(value, str) and value in names, " or ".join(map(repr, names))
    )


def whole(minimum: int, maximum: float = math.inf) -> Rule:
    span = f">= {minimum}" if maximum == math.inf else f"from {minimum} to {maximum:,}"
    return Rule(lambda v: is_whole(v) and minimum <= v <= maximum, f"an integer {span}")


def is_whole(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)


def is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


def _is_embeddings(value: Any) -> bool:
    is_sequence = isinstance(value, list | tuple | np.ndarray)
    return isinstance(value, os.PathLike) or (hasattr(value, "__getitem__") and not is_sequence)


def _is_device(value: Any) -> bool:
    import torch

    return isinstance(value, str | torch.device)


def _is_callback_list(value: Any) -> bool:
    from skorch.callbacks import Callback

    if not isinstance(value, list | tuple):
        return False
    callbacks = [item[-1] if isinstance(item, tuple | list) and item else item for item in value]
    kinds = [item if isinstance(item, type) else type(item) for item in callbacks]
    return all(issubclass(kind, Callback) for kind in kinds)


def _is_weight_table(value: Any) -> bool:
    return isinstance(value, Mapping) and all(is_number(v) and v >= 0 for v in value.values())


AUTO = one_of("auto")
NONE = Rule(lambda value: value is None, "None")
BOOLEAN = Rule(lambda value: isinstance(value, bool | np.bool_), "True or False")
NON_NEGATIVE = Rule(lambda value: is_number(value) and value >= 0, "a number >= 0")

SHARED_RULES = {
    "embeddings": NONE
    | Rule(
        _is_embeddings,
        "a mapping from token to vector, or the name or folder of a Hugging Face model",
    ),
    "input_type": one_of("auto", "series", "tokens"),
    "tokenizer": one_of("auto", "word", "space", "char") | Rule(callable, "a callable"),
    "lowercase": AUTO | BOOLEAN,
    "max_vocabulary": whole(1) | NONE,
    "pad_token": Rule(lambda v: is_whole(v) or isinstance(v, str), "an integer, a string") | NONE,
    "max_epochs": AUTO | whole(1),
    "batch_size": AUTO | whole(1) | Rule(lambda v: is_whole(v) and v == -1, "-1 for all cases"),
    "learning_rate": AUTO | Rule(lambda value: is_number(value) and value > 0, "a number > 0"),
    "early_stopping": BOOLEAN,
    "validation_fraction": Rule(lambda v: is_number(v) and 0 < v < 1, "a number between 0 and 1"),
    "class_weight": one_of("balanced") | Rule(_is_weight_table, "a dict of weights >= 0") | NONE,
    "random_state": whole(0)
    | Rule(
        lambda value: isinstance(value, np.random.RandomState | np.random.Generator),
        "a numpy generator",
    )
    | NONE,
    "verbose": whole(0) | BOOLEAN,
    "device": Rule(_is_device, "the name of a device"),
    "callbacks": Rule(_is_callback_list, "a list of skorch callbacks") | NONE,
}


def check_parameters(parameters: Mapping[str, Any], rules: Mapping[str, Rule]) -> None:
    for name, value in parameters.items():
        if name in rules:
            rules[name].check(name, value)


def is_default(value: Any, default: Any) -> bool:
    return value is default or (np.isscalar(value) and bool(value == default))


def resolve(value: Any, automatic: Any) -> Any:
    """``automatic`` if ``value`` is ``"auto"``, and otherwise ``value`` as plain Python."""
    if isinstance(value, str) and value == "auto":
        return automatic
    return value.item() if isinstance(value, np.generic) else value


def private_generator(random_state: Any) -> np.random.Generator:
    """A generator for one fit. None draws fresh entropy and leaves numpy's global state alone."""
    if isinstance(random_state, np.random.RandomState):
        return np.random.default_rng(random_state.randint(2**31 - 1))
    if isinstance(random_state, np.random.Generator):
        return np.random.default_rng(random_state.integers(2**31 - 1))
    return np.random.default_rng(random_state)
