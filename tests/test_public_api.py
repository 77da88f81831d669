"""Released names and signatures must keep working. Add to public_api.txt; never take away."""

import dataclasses
import inspect
from functools import cached_property

from tests.support.examples import ROOT, fitted, run_python
from tests.support.public import public_objects


def signature(name, function):
    """A line for the name and one per parameter, so that a new parameter only adds a line."""
    yield name
    for place, parameter in enumerate(inspect.signature(function).parameters.values()):
        position = "*" if parameter.kind is parameter.KEYWORD_ONLY else place
        if parameter.name != "self":
            yield f"{name}({position}: {parameter.replace(annotation=parameter.empty)})"


def describe():
    for name, value in public_objects().items():
        if dataclasses.is_dataclass(value):
            fields = (field.name for field in dataclasses.fields(value))
            yield from (f"{name}.{field}" for field in fields if not field.startswith("_"))
        else:
            yield from signature(name, value)
        own_classes = [
            c for c in getattr(value, "__mro__", ()) if c.__module__.startswith("protoseq")
        ]
        for member, defined in {
            k: v for c in own_classes[::-1] for k, v in vars(c).items()
        }.items():
            if member.startswith(("_", "set_")):
                continue
            if isinstance(defined, property | cached_property):
                yield f"{name}.{member}"
            elif callable(getattr(value, member)):
                yield from signature(f"{name}.{member}", getattr(value, member))
    for model in ("scnpro", "vqrnn"):
        clf = fitted(model, "series")
        yield from (f"{type(clf).__name__}.{name}" for name in vars(clf) if name.endswith("_"))


def test_the_public_surface_is_the_pinned_one():
    assert set(describe()) == set((ROOT / "tests/public_api.txt").read_text().splitlines())


def test_fitting_and_explaining_import_no_plotting_library():
    code = "import sys, protoseq; X = [[0, 1], [1, 0]]; "
    code += "print(protoseq.SCNProClassifier().fit(X, [0, 1]).explain(X), *sys.modules)"
    assert "matplotlib" not in run_python(code).split()
