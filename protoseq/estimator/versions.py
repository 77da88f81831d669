"""The version of the stored state, and migrations from older ones."""

from typing import Any

FORMAT = 1


def migrate(state: dict[str, Any]) -> dict[str, Any]:
    """Bring stored state up to ``FORMAT``. A new format adds its step from the last one here."""
    stored = state.get("format")
    if type(stored) is not int or stored < 1:
        raise ValueError("This is not a protoseq model: it has no format version.")
    if stored > FORMAT:
        raise ValueError(
            f"This model has format {stored}, which is newer than format {FORMAT} of this "
            "protoseq. Upgrade protoseq to load it."
        )
    return state
