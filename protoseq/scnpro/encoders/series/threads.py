"""Spread independent work over the threads that the user allows torch."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

_Result = TypeVar("_Result")


def in_threads(work: Callable[..., _Result], *arguments: Iterable[Any]) -> list[_Result]:
    """Like ``map``. The kernels and numpy's products release the interpreter's lock."""
    import torch  # A fitted model imports this module, and predicts without torch.

    if torch.get_num_threads() == 1:
        return list(map(work, *arguments))
    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        return list(pool.map(work, *arguments))
