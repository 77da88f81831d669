"""Write an automaton back into a net, so that ``net_`` predicts what ``automaton_`` does."""

import numpy as np
from skorch.callbacks import TrainEndCheckpoint

from protoseq.sequences.tokens.cases import UNKNOWN
from protoseq.state import State
from protoseq.training.net import SequenceNet
from protoseq.vqrnn.cells import second_order_cell
from protoseq.vqrnn.model import Model
from protoseq.vqrnn.network import RecurrentNetwork, logits_of
from protoseq.vqrnn.solvers.annealed import Annealed
from protoseq.vqrnn.solvers.straight_through import StraightThrough


def written(
    model: Model, may_be_edited: bool, is_multilabel: bool, is_tagger: bool
) -> tuple[type[RecurrentNetwork], State]:
    """The module and its state: a cell that is held to the model's states, or else the table."""
    logits, table, cell = logits_of(model.proba, is_multilabel), model.transitions, model.cell
    flags, skips = {"is_multilabel": is_multilabel, "is_tagger": is_tagger}, False
    if table is not None:
        skips = model.patcher is None and bool((table[:, UNKNOWN] == np.arange(len(table))).all())
        if cell is None or (may_be_edited and (cell.table(model.codes) != table)[:, skips:].any()):
            columns, groups = np.unique(table, axis=1, return_inverse=True)
            return Annealed, Annealed.state_of_table(columns, groups.ravel(), logits) | flags
    state = model.network if "cell" in model.network else second_order_cell(model.network)
    head = model.vectors()[:, -len(state["head"]) :] @ state["head"] + state["intercept"]
    held = {"known": model.codes, "corrections": logits - head, "skips_unknown": skips}
    return StraightThrough, state | flags | held


def write_back(net: SequenceNet, module: type[RecurrentNetwork], state: State) -> None:
    """The net keeps its history and its callbacks."""
    net.module = module
    net.restart_from(state)
    for _, callback in net.callbacks_:
        if isinstance(callback, TrainEndCheckpoint):
            callback.on_train_end(net)
