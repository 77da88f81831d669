"""The stored form of protoseq 0.2, which is a special case of today's."""

import numpy as np

from protoseq.features.window_features import Kernels
from protoseq.scnpro.encoders.series.filters import TINY
from protoseq.state import Shapes, State


def upgraded(state: State) -> State:
    """Its filters shared their channels and kernels, read no roughness, and shifted no center."""
    kernels = Kernels(**state["kernels"])
    kernels.check(len(state["channels"]))
    branches = [_branch(own, state["channels"], kernels) for own in state["branches"]]
    return {"n_channels": state["n_channels"], "branches": branches}


def _branch(old: State, channels: np.ndarray, kernels: Kernels) -> State:
    """Its map went from features to components, and from those to latent vectors."""
    shapes, n_shape = Shapes(), len(channels) * (old["n_taps"] + 1)
    shapes.flags("groups", old["groups"], len(kernels.dilations))
    shapes.floats("basis", old["basis"], None, "components")
    shapes.floats("linear", old["linear"], "components", "dims")
    shapes.floats("hidden_in", old["hidden_in"], "components", "hidden")
    shapes.floats("hidden_bias", old["hidden_bias"], "hidden")
    shapes.floats("hidden_out", old["hidden_out"], "hidden", "dims")
    shapes.floats("prototypes", old["prototypes"], None, n_shape + shapes["components"])

    share, (shape, components) = old["shape_share"], np.hsplit(old["prototypes"], [n_shape])
    hidden = np.maximum(components @ old["hidden_in"] + old["hidden_bias"], 0)
    latents = components @ old["linear"] + hidden @ old["hidden_out"]
    latents *= np.sqrt((1 - share) / (np.square(latents).sum(axis=1, keepdims=True) + TINY))
    same = ("width", "stride", "n_taps", "shape_share", "center", "hidden_bias", "hidden_out")
    return {
        "filter": {
            **{name: old[name] for name in same},
            **kernels.take(old["groups"])._asdict(),
            "channels": channels,
            "n_scales": 0,
            "basis": old["basis"].astype(float) @ np.hstack([old["linear"], old["hidden_in"]]),
        },
        "shapes": shape * share**0.5,
        "latents": latents,
        "shifts": np.zeros_like(latents),
        "anchors": old["anchors"],
        "spreads": np.zeros(latents.shape[1]),
    }
