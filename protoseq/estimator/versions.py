"""The version of the stored state, and migrations from older ones."""

from typing import Any

import numpy as np

FORMAT = 3


def check_format(stored: Any) -> None:
    if type(stored) is not int or stored < 1:
        raise ValueError("The model has no format version, so protoseq did not store it.")
    if stored > FORMAT:
        raise ValueError(
            f"The model has format version {stored}, which is newer than format {FORMAT} of "
            "this protoseq. Upgrade protoseq to load it."
        )


def migrate(state: dict[str, Any]) -> dict[str, Any]:
    """Bring stored state up to ``FORMAT``. A new format adds its step from the last one here."""
    check_format(state.get("format"))
    for step in (_from_format_1, _from_format_2)[state["format"] - 1 :]:
        state = step(state)
    return state


def _from_format_1(state: dict[str, Any]) -> dict[str, Any]:
    """Format 1 had one kind of SCNPro network and of head, and so named neither."""
    fitted = state["fitted"]
    if fitted is not None and "encoders" in fitted["model"]["network"]:
        network = fitted["model"]["network"]
        network = network | {"kind": "sphere", "head": network["head"] | {"kind": "dense"}}
        resolved = fitted["resolved"] | {"reverse_complement": False}
        fitted = fitted | {"model": fitted["model"] | {"network": network}, "resolved": resolved}
    return state | {"format": 2, "fitted": fitted}


def _from_format_2(state: dict[str, Any]) -> dict[str, Any]:
    """An SCNPro head of format 2 had no baseline prototypes, and one of two objectives."""
    fitted = state["fitted"]
    network = {} if fitted is None else fitted["model"]["network"]
    if isinstance(head := network.get("head"), dict) and "labels" in head:
        head = head | {
            "is_baseline": np.zeros(len(head["labels"]), bool),
            "optimises": {"name": "several labels" if head["is_multilabel"] else "one label"},
        }
        fitted = fitted | {"model": fitted["model"] | {"network": network | {"head": head}}}
    return state | {"format": 3, "fitted": fitted}
