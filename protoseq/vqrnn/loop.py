"""The one loop that makes every automaton.

Simple starts are read off the data. Then, in turn, a net trains through skorch from the best
automaton so far, it is compiled, and a search improves its table. Whatever does best on cases that
did not shape it is kept, and ``fit.py`` writes that back into the net.
"""

import numpy as np

from protoseq.training.net import SequenceNet
from protoseq.vqrnn.induction.inducer import Inducer
from protoseq.vqrnn.judging import Candidate, best_of
from protoseq.vqrnn.solvers.base import Solver


def learn(solver: Solver) -> tuple[Candidate, SequenceNet]:
    """The best automaton, and the net that was trained last."""
    task, config, tuning = solver.task, solver.config, solver.tuning
    inducer = Inducer(task, config.max_states, tuning, solver.rng)
    searches = config.merge_states and "search" not in tuning.without

    def is_open(best: Candidate) -> bool:
        """Whether an automaton that is free in every symbol could still pay for naming them."""
        return best.total_loss + tuning.slack > task.n_inputs * np.log(max(task.n_classes, 2))

    def improved(best: Candidate, start: Candidate) -> Candidate:
        if searches and is_open(best):
            return best_of([best, *inducer.search(start.transitions())])
        return best

    starts = [start for start in solver.starts() if start.source not in tuning.without]
    start = best_of(starts) if starts else None
    # Without merging the model has to be a net's own, which a start is only if it is a cell.
    best = improved(start, start) if start and (config.merge_states or start.cell) else None
    misses = 0
    for _ in range(config.n_restarts):
        before, (net, trained) = best, solver.train(best or start)
        best = improved(best_of([best, trained]) if best else trained, trained)
        misses = misses + 1 if best is before else 0
        if best.errors <= tuning.few_errors or misses == tuning.patience or not is_open(best):
            break
    assert best is not None
    return inducer.narrowed(best) if searches else best, net
