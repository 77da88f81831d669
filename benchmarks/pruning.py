"""Accuracy against the number of prototypes, as a model is pruned."""

from benchmarks.data import load
from benchmarks.models import make_model


def measure_pruning(dataset, model, seed, folder):
    split = load(dataset, folder)
    train, test = split[:2], split[2:]
    whole = make_model(model, split, seed).fit(*train)
    pruned = {f"keep_{n}": whole.prune(*train, n_keep=n).score(*test) for n in (1, 2, 3, 5, 10, 20)}
    return pruned | {"unpruned": whole.score(*test)}
