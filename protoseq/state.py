"""The plain state of a fitted model, and the checks that it passes before any kernel reads it."""

from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np

State = dict[str, Any]
# A size, a name that stands for one size wherever it is used, or None for any.
Axis = int | str | None


def as_stored(array: np.ndarray) -> np.ndarray:
    """A contiguous copy, in float32 if it holds floats."""
    return np.array(array, dtype=np.float32 if array.dtype.kind == "f" else array.dtype, order="C")


@dataclass(frozen=True, eq=False, repr=False)
class Value:
    """A part of a model whose fields are its stored form. ``check`` runs when it is made."""

    def __post_init__(self) -> None:
        self.check()

    def check(self) -> None:
        """Raise a ``ValueError`` unless the fields agree with each other."""

    @classmethod
    def from_state(cls, state: State) -> Self:
        """Keys that are no fields are left out, and a field with a default may be absent."""
        names = (field.name for field in fields(cls) if field.name in state)
        return cls(**{name: state[name] for name in names})

    def to_state(self) -> State:
        return {field.name: getattr(self, field.name) for field in fields(self)}


@dataclass(frozen=True, eq=False, repr=False)
class Weights(Value):
    """A value that a torch module can be built from. Its floats are float32, as the module's are.

    Its stored form names its ``kind``, if it has one.
    """

    def __post_init__(self) -> None:
        arrays = {k: v for k, v in vars(self).items() if isinstance(v, np.ndarray)}
        vars(self).update({name: as_stored(array) for name, array in arrays.items()})
        self.check()

    def to_state(self) -> State:
        names = [field.name for field in fields(self) if field.metadata.get("is_stored", True)]
        return {name: getattr(self, name) for name in ["kind"] * hasattr(self, "kind") + names}

    def changed(self, **values: Any) -> Self:
        return replace(self, **values)


def require(condition: Any, complaint: str) -> None:
    if not condition:
        raise ValueError(f"The model is damaged: {complaint}.")


def require_whole(name: str, value: Any, low: int, below: float = 2**31) -> None:
    is_whole = isinstance(value, int | np.integer) and not isinstance(value, bool)
    require(is_whole and low <= value < below, f"{name} is {value!r:.40}")


class Shapes:
    """Checks arrays against each other. The first array with a named axis sets its size."""

    def __init__(self, **sizes: int) -> None:
        self.sizes = sizes

    def __getitem__(self, axis: str) -> int:
        return self.sizes[axis]

    def floats(self, name: str, array: Any, *axes: Axis) -> None:
        self.array(name, array, "f", *axes)
        require(np.isfinite(array).all(), f"{name} holds a number that is not finite")

    def flags(self, name: str, array: Any, *axes: Axis) -> None:
        self.array(name, array, "b", *axes)

    def indices(self, name: str, array: Any, *axes: Axis, below: float, low: int = 0) -> None:
        self.array(name, array, "iu", *axes)
        is_inside = not array.size or (low <= array.min() and array.max() < below)
        require(is_inside, f"{name} holds a number that is not from {low} to {below - 1}")

    def array(self, name: str, array: Any, kinds: str, *axes: Axis) -> None:
        """``kinds`` are the letters of ``dtype.kind`` that it may have."""
        is_array = isinstance(array, np.ndarray) and array.dtype.kind in kinds
        require(is_array and array.ndim == len(axes), f"{name} has the wrong type or axes")
        for size, axis in zip(array.shape, axes, strict=True):
            wanted = self.sizes.setdefault(axis, size) if isinstance(axis, str) else axis
            require(wanted in (None, size), f"{name} has the shape {array.shape}")
