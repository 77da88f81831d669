"""The version of the stored state, and migrations from older ones."""

from typing import Any

FORMAT = 1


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
    return state
