"""The one way in which a loop is compiled."""

import pickle
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.extending import intrinsic

_Function = TypeVar("_Function", bound=Callable[..., Any])
_CACHE_LINE = 64
_IS_OFF = numba.config.DISABLE_JIT  # type: ignore[attr-defined]


def kernel(function: _Function) -> _Function:
    """Compile ``function`` on first use, and cache it on disk where that is possible.

    There is no fast-math, under which a fresh kernel and its cached copy would round differently.
    """
    if _IS_OFF:
        return function
    try:
        dispatcher: Any = numba.njit(cache=True, nogil=True)(function)
    except RuntimeError:  # numba found no folder that it may write to
        return numba.njit(nogil=True)(function)  # type: ignore[return-value]
    load_or_compile = dispatcher.compile

    def despite_the_cache(signature: Any) -> Any:
        try:
            return load_or_compile(signature)
        except (EOFError, pickle.UnpicklingError, OSError):  # a file cut short, or a full disk
            with suppress(OSError):
                FunctionCache(function).flush()
            return load_or_compile(signature)

    dispatcher.compile = despite_the_cache
    return dispatcher


def in_llvm(typing: Callable[..., Any]) -> Callable[[_Function], _Function]:
    """Have kernels call LLVM code in place of the plain function that this decorates.

    ``typing`` is as for numba's ``intrinsic``, and returns None for arguments that it refuses.
    The plain twin runs when the compiler is off, and tests find it under ``py_func``.
    """

    def replace(twin: _Function) -> _Function:
        if _IS_OFF:
            return twin
        fast: Any = intrinsic(typing)
        fast.py_func = twin
        return fast

    return replace


def is_array(kind: Any, dtype: Any, ndim: int) -> bool:
    """Whether a numba type is that of a C-contiguous array, which LLVM code may read as it lies."""
    is_contiguous = isinstance(kind, numba.types.Array) and kind.layout == "C"
    return is_contiguous and kind.dtype == dtype and kind.ndim == ndim


def aligned(array: np.ndarray) -> np.ndarray:
    """A contiguous copy that starts on a cache line, so that no vector straddles two."""
    spare = np.empty(array.nbytes + _CACHE_LINE, np.uint8)
    first = -spare.ctypes.data % _CACHE_LINE
    copy = spare[first : first + array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy
