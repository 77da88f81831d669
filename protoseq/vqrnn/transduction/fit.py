"""A transducer's fit, once its pairs are aligned: train nets, and compile the best."""

from typing import Any, ClassVar

import numpy as np

from protoseq.automata.walking import Strings, count_edges, step_states
from protoseq.estimator.parameters import resolve
from protoseq.limits import MAX_TABLE_CELLS, check_limit
from protoseq.sequences.tokens.cases import TokenCases
from protoseq.state import State
from protoseq.training.feeds import Examples
from protoseq.training.net import SequenceNet
from protoseq.training.trainer import Trainer
from protoseq.vqrnn.alphabets import with_end_markers
from protoseq.vqrnn.beliefs import temperature_at
from protoseq.vqrnn.config import resolve_batch_size
from protoseq.vqrnn.network import FeedMaker, StringFeed, net_recipe
from protoseq.vqrnn.readouts import AT_EACH_STEP
from protoseq.vqrnn.transduction.compiling import compile_transducer, seen_runs
from protoseq.vqrnn.transduction.network import Lookahead
from protoseq.vqrnn.tuning import TransducerTuning


class TransducerSolver:
    name = "transducer"
    tuning: ClassVar[TransducerTuning] = TransducerTuning()

    def __init__(self, parameters: dict[str, Any], cases: TokenCases, trainer: Trainer) -> None:
        self.cases, self.trainer, self.marked = cases, trainer, with_end_markers(cases)
        self.n_symbols = len(cases.vocabulary) + 1
        self.resolved = self._configure(parameters)

    def solve(self) -> tuple[State, SequenceNet]:
        """The tables of a ``Transducer``, and the net that they come from."""
        trainer, found = self.trainer, []
        for restart in range(self.resolved["n_restarts"]):
            found.append(self._train(self.tuning.recencies[restart % len(self.tuning.recencies)]))
            if found[-1][0] <= self.tuning.few_errors:
                break
        _, net = min(found, key=lambda pair: pair[0])
        chunks = list(trainer.targets.classes)
        tables = compile_transducer(net.module_, chunks, self.marked.take(trainer.rows))
        strings = Strings.of(self.cases).take(trainer.rows)
        visited = step_states(tables.transitions, 0, strings)
        edge_counts = count_edges(tables.transitions, visited, strings)
        return tables._asdict() | {"edge_counts": edge_counts}, net

    def _configure(self, parameters: dict[str, Any]) -> State:
        tuning, marked = self.tuning, self.marked.take(self.trainer.rows)
        n_codes = resolve(parameters["n_prototypes"], int(np.clip(self.n_symbols, *tuning.codes)))
        size, remedy = n_codes**2 * self.n_symbols, "Lower n_prototypes or max_vocabulary."
        check_limit("The transducer's transitions", size, MAX_TABLE_CELLS, remedy)
        batch_size = resolve_batch_size(parameters["batch_size"], len(marked.lengths))
        epochs = int(np.clip(round(tuning.steps / -(-len(marked.lengths) // batch_size)), 2, 100))
        return {
            "n_prototypes": n_codes,
            "lookahead": resolve(parameters["lookahead"], self._usual_lookahead(marked)),
            "n_restarts": resolve(parameters["n_restarts"], tuning.max_restarts),
            "batch_size": batch_size,
            "max_epochs": resolve(parameters["max_epochs"], epochs),
            "learning_rate": float(resolve(parameters["learning_rate"], tuning.learning_rate)),
        }

    def _usual_lookahead(self, marked: Strings) -> int:
        lengths = range(1, self.tuning.lookahead + 1)
        cells = (len(seen_runs(marked, length)) * self.n_symbols for length in lengths)
        return sum(size <= self.tuning.table_cells for size in cells)

    def _train(self, recency: float) -> tuple[float, SequenceNet]:
        """The share of the training chunks that the net gets wrong, and the net."""
        trainer, targets, settings = self.trainer, self.trainer.targets, self.resolved
        steps = self.marked.places(trainer.rows)
        is_allowed = np.zeros((self.n_symbols, len(targets.classes)), dtype=bool)
        is_allowed[self.marked.symbols[targets.weights > 0], targets.codes[targets.weights > 0]] = 1
        sizes = settings["n_prototypes"], settings["lookahead"]
        state = Lookahead.starting_state(is_allowed, *sizes, recency, self.tuning, trainer.rng)
        make_feed = FeedMaker(trainer.reader, None, AT_EACH_STEP, marks_ends=True)
        recipe = net_recipe(Lookahead, state, make_feed, trainer.rng)
        net = trainer.build(settings["learning_rate"], settings["batch_size"], **recipe)
        feed = StringFeed(net.module_, self.marked, AT_EACH_STEP)
        trainer.run(net, "annealed", feed, settings["max_epochs"], temperature_at)
        is_wrong = net.predict(Examples(feed, trainer.rows)) != targets.codes[steps]
        return float(np.average(is_wrong, weights=targets.weights[steps])), net
