"""Train one network through skorch, with either solver."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from protoseq.automata.walking import Strings
from protoseq.features.votes import class_votes
from protoseq.sequences.labels import Targets
from protoseq.training.batches import by_length
from protoseq.training.modules import State
from protoseq.training.net import SequenceNet
from protoseq.training.schedules import OneCycle
from protoseq.training.trainer import Trainer
from protoseq.vqrnn.annealed import Annealed, temperature_at
from protoseq.vqrnn.compiling import NETWORKS
from protoseq.vqrnn.feed import FeedMaker, StringFeed
from protoseq.vqrnn.network import RecurrentLoss
from protoseq.vqrnn.settings import Settings
from protoseq.vqrnn.straight_through import StraightThrough

_STICKINESS = (6.0, 3.0)
_WARM_SHARE = 0.6
_FINE_TUNING_RATE = 0.25
_SHORT_STRING = 15
_CASES_FOR_CODES = 2_000


@dataclass(frozen=True)
class Task:
    """The training strings with their targets. Series come in several shifted versions."""

    versions: list[Strings]
    n_inputs: int
    targets: Targets
    is_tagger: bool
    patcher: State | None = None

    @property
    def strings(self) -> Strings:
        return self.versions[0]

    def target_rows(self, rows: np.ndarray) -> np.ndarray:
        return self.strings.places(rows) if self.is_tagger else rows


def net_recipe(state: State, make_feed: FeedMaker, rng: np.random.Generator | None = None) -> State:
    """The arguments from which skorch builds the module and its criterion."""
    module = {"module": NETWORKS[state["kind"]], "module__state": state, "module__rng": rng}
    return module | {"criterion": RecurrentLoss, "make_feed": make_feed}


def train_network(
    given: Any, settings: Settings, task: Task, trainer: Trainer, state: State
) -> SequenceNet:
    rng, epochs = trainer.rng, settings.max_epochs
    state |= {"is_multilabel": task.targets.is_multilabel, "is_tagger": task.is_tagger}
    recipe = net_recipe(state, FeedMaker(trainer.reader, task.patcher), rng)
    net = trainer.build(settings.learning_rate, settings.batch_size, **recipe)
    network = net.module_

    feed = StringFeed(network, task.versions)
    if settings.solver == "annealed":
        # Cooling magnifies the logits, so the steps shrink with the temperature.
        trainer.run(net, "annealed", feed, epochs, temperature_at)
    elif given.codebook_init == "random":
        trainer.run(net, "quantised", feed, epochs)
    else:
        warm_epochs = max(1, round(_WARM_SHARE * epochs))
        network.is_quantised = False
        trainer.run(net, "warm", feed, warm_epochs)
        sample = rng.permutation(trainer.rows)[:_CASES_FOR_CODES]
        chunks = by_length(sample, task.strings.lengths, settings.batch_size)
        usual_length = max(1.0, np.median(task.strings.lengths[sample]))
        network.place_codes([feed.inputs(rows, training=True) for rows in chunks], usual_length)
        trainer.run(net, "quantised", feed, epochs - warm_epochs, OneCycle(scale=_FINE_TUNING_RATE))
    return net


def starting_state(
    given: Any, settings: Settings, task: Task, trainer: Trainer, restart: int
) -> State:
    sizes, n_codes = (task.n_inputs, len(task.targets.classes)), settings.n_prototypes
    if settings.cell is None or settings.latent_dim is None:
        # A tagger has a label at every step, so it needs no long memory to get a gradient.
        is_long = not task.is_tagger and np.median(task.strings.lengths) > _SHORT_STRING
        stickiness = _STICKINESS[restart % len(_STICKINESS)] if is_long else 0.0
        return Annealed.starting_state(*sizes, n_codes, stickiness, trainer.rng)
    shape = (given.n_layers, n_codes, settings.latent_dim)
    state = StraightThrough.starting_state(settings.cell, *sizes, *shape, trainer.rng)
    is_warm = given.codebook_init == "warm"
    if settings.cell == "additive" and task.strings.symbols.ndim == 1 and not task.is_tagger:
        state["embedding"] += _symbol_votes(task, trainer.rows) @ state["head"].T
    return state | {"revives": is_warm, "commitment": 0.25 if is_warm else 1.0}


def _symbol_votes(task: Task, rows: np.ndarray) -> np.ndarray:
    parts = []
    for strings in (version.take(rows) for version in task.versions):
        bounds = np.append(strings.offsets, len(strings.symbols))
        uses = (np.ones(bounds[-1], dtype=np.float32), strings.symbols, bounds)
        parts.append(sparse.csr_array(uses, (len(rows), task.n_inputs)))
    rows, targets = np.tile(rows, len(parts)), task.targets
    weights = targets.weights[rows]
    counts = sparse.vstack(parts, format="csr")
    return class_votes(counts, targets.codes[rows], weights, len(targets.classes))
