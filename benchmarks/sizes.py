"""Accuracy against the number of prototypes, by pruning and by a grid search."""

from sklearn.model_selection import GridSearchCV, StratifiedShuffleSplit

from benchmarks.data import load
from benchmarks.models import make_model


def measure_pruning(dataset, model, seed, folder):
    split = load(dataset, folder)
    train, test = split[:2], split[2:]
    whole = make_model(model, split, seed).fit(*train)
    pruned = {f"keep_{n}": whole.prune(*train, n_keep=n).score(*test) for n in (1, 2, 3, 5, 10, 20)}
    return pruned | {"unpruned": whole.score(*test)}


def measure_prototype_count(dataset, model, seed, folder):
    """As in the paper's Fig. 4, scored on a held-out fifth of the training cases."""
    split, counts = load(dataset, folder), [1, 2, 5, 10, 20]
    held_out = StratifiedShuffleSplit(1, test_size=0.2, random_state=seed)
    search = GridSearchCV(
        make_model(model, split, seed), {"n_prototypes": counts}, cv=held_out, refit=False
    )
    scores = search.fit(split.X_train, split.y_train).cv_results_["mean_test_score"]
    return {f"count_{count}": score for count, score in zip(counts, scores, strict=True)}
