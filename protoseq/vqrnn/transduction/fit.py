"""A transducer's fit, once its pairs are aligned: train the net, and compile it."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from protoseq.automata.walking import Strings, states_before, step_states
from protoseq.estimator.parameters import resolve
from protoseq.limits import MAX_TABLE_CELLS, check_limit
from protoseq.sequences.tokens.cases import TokenCases
from protoseq.state import State
from protoseq.training.feeds import Examples
from protoseq.training.modules import to_numpy
from protoseq.training.net import SequenceNet
from protoseq.training.trainer import Trainer
from protoseq.vqrnn.alphabets import with_end_markers
from protoseq.vqrnn.feed import StringFeed, net_recipe
from protoseq.vqrnn.readouts import AtEachStep
from protoseq.vqrnn.soft import temperature_at
from protoseq.vqrnn.transduction.alignment import Chunk
from protoseq.vqrnn.transduction.compiling import compile_transducer
from protoseq.vqrnn.transduction.network import Lookahead, MarkedFeedMaker
from protoseq.vqrnn.transduction.outputs import ChunkTargets

_TRAINING_STEPS = 1_500
_MAX_LOOKAHEAD = 2
# The lookahead is as long as keeps the table of chunks this small.
_USUAL_CELLS = 2_500_000
# Restarts take turns, and end at a net that gets all but this share of the steps right.
_RECENCIES = (4.0, 0.0)
_FEW_ERRORS = 0.02


@dataclass(frozen=True)
class TransducerConfig:
    n_prototypes: int
    lookahead: int
    n_restarts: int
    batch_size: int
    max_epochs: int
    learning_rate: float

    @classmethod
    def resolved(cls, parameters: dict[str, Any], n_symbols: int, n_cases: int) -> Self:
        n_codes = resolve(parameters["n_prototypes"], int(np.clip(n_symbols, 12, 32)))
        fitting = [
            n for n in range(_MAX_LOOKAHEAD + 1) if n_codes * n_symbols ** (n + 1) <= _USUAL_CELLS
        ]
        lookahead = resolve(parameters["lookahead"], max(fitting, default=0))
        size = n_codes * max(n_symbols ** (lookahead + 1), n_symbols * n_codes)
        remedy = "Lower lookahead, n_prototypes or max_vocabulary."
        check_limit("The transducer's table", size, MAX_TABLE_CELLS, remedy)
        batch_size = resolve(parameters["batch_size"], 64)
        batch_size = n_cases if batch_size == -1 else batch_size
        epochs = int(np.clip(round(_TRAINING_STEPS / -(-n_cases // batch_size)), 2, 100))
        return cls(
            n_prototypes=n_codes,
            lookahead=lookahead,
            n_restarts=resolve(parameters["n_restarts"], 4),
            batch_size=batch_size,
            max_epochs=resolve(parameters["max_epochs"], epochs),
            learning_rate=float(resolve(parameters["learning_rate"], 0.02)),
        )


@dataclass(frozen=True)
class TransducerModel:
    """The stored form. The tables are those of ``Transducer``."""

    network: State
    transitions: np.ndarray
    writes: np.ndarray
    outputs: list[Chunk]
    edge_counts: np.ndarray
    is_spaced: bool  # whether strings of output are split at spaces


def fit_transducer(
    config: TransducerConfig, cases: TokenCases, trainer: Trainer
) -> tuple[TransducerModel, SequenceNet]:
    targets = trainer.targets
    assert isinstance(targets, ChunkTargets)
    marked, found = with_end_markers(cases), []
    for restart in range(config.n_restarts):
        net = _train(config, marked, len(cases.vocabulary) + 1, restart, trainer)
        found.append((_error_rate(net, marked, trainer), net))
        if found[-1][0] <= _FEW_ERRORS:
            break
    _, net = min(found, key=lambda pair: pair[0])

    network = net.module_
    memory = to_numpy((network.edges + network.embedding[:, None]).argmax(dim=2)).T
    strings = Strings(cases.numbers, cases.offsets, cases.lengths).take(trainer.rows)
    transitions, writes, outputs = compile_transducer(
        memory, network.chunk_table(), list(targets.classes), strings
    )
    edge_counts = np.zeros(transitions.shape, dtype=np.int32)
    sources = states_before(step_states(transitions, 0, strings), 0, strings)
    np.add.at(edge_counts, (sources, strings.symbols), 1)
    return TransducerModel(
        network.to_state(), transitions, writes, outputs, edge_counts, targets.is_spaced
    ), net


def _train(
    config: TransducerConfig, marked: Strings, n_symbols: int, restart: int, trainer: Trainer
) -> SequenceNet:
    targets, rng = trainer.targets, trainer.rng
    is_allowed = np.zeros((n_symbols, len(targets.classes)), dtype=bool)
    is_allowed[marked.symbols[targets.weights > 0], targets.codes[targets.weights > 0]] = True
    is_allowed[~is_allowed.any(axis=1), 0] = True
    recency = _RECENCIES[restart % len(_RECENCIES)]
    state = Lookahead.starting_state(
        is_allowed, config.n_prototypes, config.lookahead, recency, rng
    )
    recipe = net_recipe(Lookahead, state, MarkedFeedMaker(trainer.reader), rng)
    net = trainer.build(config.learning_rate, config.batch_size, **recipe)
    feed = StringFeed(net.module_, [marked], AtEachStep())
    trainer.run(net, "annealed", feed, config.max_epochs, temperature_at)
    return net


def _error_rate(net: SequenceNet, marked: Strings, trainer: Trainer) -> float:
    examples = Examples(StringFeed(net.module_, [marked], AtEachStep()), trainer.rows)
    steps, targets = marked.places(trainer.rows), trainer.targets
    return float(
        np.average(net.predict(examples) != targets.codes[steps], weights=targets.weights[steps])
    )
