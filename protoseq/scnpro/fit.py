"""An SCNPro fit: the encoder resolves the config and trains, and its net becomes the model."""

from collections.abc import Sequence
from dataclasses import replace

from protoseq.limits import MAX_CASE_LENGTH, MAX_NETWORK_WEIGHTS, MAX_PROTOTYPES, check_limit
from protoseq.scnpro.config import Config
from protoseq.scnpro.data import TrainingData
from protoseq.scnpro.encoders.base import Encoder
from protoseq.scnpro.model import Model
from protoseq.sequences.alerts import warn
from protoseq.sequences.series.cases import SeriesCases
from protoseq.state import State
from protoseq.training.net import SequenceNet
from protoseq.training.trainer import Trainer


def train_model(
    encoder: Encoder,
    config: Config,
    data: TrainingData,
    trainer: Trainer,
    earlier: Sequence[State] = (),
) -> tuple[Model, Config, SequenceNet]:
    """The model, the config with the values that were used, and the net that was trained.

    ``earlier`` has the records of any prototypes that the encoder goes on from.
    """
    _check_data(config, data)
    config = encoder.resolve(replace(config, encoder=encoder.name), data, trainer.rng)
    _check_config(config, data, encoder.has_strands)

    net, segments, new_tokens, filter_sizes = encoder.fit(config, data, trainer)
    config = replace(config, filter_sizes=filter_sizes or config.filter_sizes)
    if new_tokens:
        # The estimator and the net both read later input through this state.
        trainer.reader["tokens"] += new_tokens
    prototypes = [*earlier, *(data.record(segment, "fit") for segment in segments)]
    model = Model.from_state(net.module_.to_state(), prototypes).on(trainer.device)
    return model, config.counted(len(prototypes), len(data.members)), net


def _check_data(config: Config, data: TrainingData) -> None:
    if isinstance(data.cases, SeriesCases) and config.embeddings is not None:
        raise ValueError("embeddings is set, but X holds series. Vectors are for tokens.")
    if not data.members:
        raise ValueError("No case has a label, a token and a weight above zero. Check X and y.")
    for label, name in enumerate(data.targets.classes):
        if label not in data.members and len(data.targets.members(label)):
            warn(
                f"Class {name} has only empty cases, and so no prototype. It will hardly be "
                "predicted."
            )


def _check_config(config: Config, data: TrainingData, has_strands: bool) -> None:
    if config.reverse_complement and not has_strands:
        raise ValueError(
            f"reverse_complement=True needs DNA or RNA and encoder='residues', but the encoder "
            f"is {config.encoder!r}. Use False or 'auto'."
        )
    n_groups = data.n_classes * (len(config.filter_sizes) if config.has_fixed_count else 1)
    count, widest = config.n_prototypes * n_groups, max(config.filter_sizes)
    check_limit("The number of prototypes", count, MAX_PROTOTYPES, "Lower n_prototypes.")
    check_limit("The widest window", widest, MAX_CASE_LENGTH, "Use smaller filter_sizes.")
    size = count * (data.n_classes + config.latent_dim + widest * max(config.embedding_dim, 1))
    remedy = "Lower n_prototypes, filter_sizes or latent_dim."
    check_limit("The size of the network", size, MAX_NETWORK_WEIGHTS, remedy)
