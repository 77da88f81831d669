"""An SCNPro fit: choose the encoder, let it resolve the config and train, and check the result."""

import warnings
from dataclasses import replace

from protoseq.explanations.cases import excerpt
from protoseq.scnpro.config import Config
from protoseq.scnpro.data import TrainingData
from protoseq.scnpro.encoders.registry import choose_encoder
from protoseq.scnpro.model import Model
from protoseq.training.net import SequenceNet
from protoseq.training.trainer import Trainer


def fit_model(
    config: Config, data: TrainingData, trainer: Trainer
) -> tuple[Model, Config, SequenceNet]:
    """The model, the config with nothing left automatic, and the net that was trained."""
    encoder = choose_encoder(config, data.cases)
    _check_members(data)
    config = encoder.resolve(replace(config, encoder=encoder.name), data)
    net, segments = encoder.fit(config, data, trainer)
    prototypes = [excerpt(data.cases, *segment) | {"source": "fit"} for segment in segments]
    model = Model(net.module_.to_state(), prototypes, trainer.device)
    model.warn_if_useless(data, trainer.rng)
    return model, config, net


def _check_members(data: TrainingData) -> None:
    if not data.members:
        raise ValueError("No case has a label, a token and a weight above zero. Check X and y.")
    for label, name in enumerate(data.targets.classes):
        if label not in data.members and len(data.targets.members(label)):
            message = f"Class {name} has only empty cases, and so no prototype."
            warnings.warn(f"{message} It will hardly be predicted.", stacklevel=2)
