"""Warnings about input, shown at the user's own line."""

import inspect
import warnings

_INNER_PACKAGES = ("protoseq", "sklearn", "sktime")


def warn(message: str) -> None:
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] in _INNER_PACKAGES:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, UserWarning, stacklevel=level)
