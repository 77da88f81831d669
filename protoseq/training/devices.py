"""Resolve the ``device`` parameter."""

import torch


def resolve_device(device: str | torch.device) -> str:
    """The name of a device that exists on this machine."""
    if device == "auto":
        return "cuda" if torch.cuda.is_available() else "cpu"
    try:
        parsed = torch.device(device)
    except RuntimeError:
        parsed = None
    if parsed is None or parsed.type not in ("cpu", "cuda"):
        raise ValueError(f"device must be 'cpu', 'cuda', 'cuda:N' or 'auto', not {device!r}.")
    if parsed.type == "cuda" and (parsed.index or 0) >= torch.cuda.device_count():
        raise ValueError(
            f"device={device!r} is not available: torch sees {torch.cuda.device_count()} CUDA "
            "devices. Use device='cpu' or 'auto'."
        )
    return str(parsed)
