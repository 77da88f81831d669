"""Every public class and function."""

import inspect

import protoseq
from protoseq.sktime_adapter import SktimeClassifier, SktimeRegressor


def public_objects():
    found = {f"sktime_adapter.{own.__name__}": own for own in (SktimeClassifier, SktimeRegressor)}
    for name in protoseq.__all__:
        value = getattr(protoseq, name)
        if inspect.ismodule(value):
            found |= {f"{name}.{inner}": getattr(value, inner) for inner in value.__all__}
        elif callable(value):
            found[name] = value
    return found
