"""Choose: weigh all the candidates in one linear model, and keep those that it leans on most."""

from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse

from protoseq.objectives import Objective
from protoseq.scnpro.encoders.phrases.candidates import Runs
from protoseq.scnpro.encoders.phrases.training import SMALL_CONTRIBUTION, Prior, surviving
from protoseq.scnpro.encoders.phrases.tuning import PhraseTuning
from protoseq.scnpro.selection import SoftTargets


class Choice(NamedTuple):
    runs: np.ndarray
    labels: np.ndarray


def ridges(runs: Runs, members: np.ndarray, tuning: PhraseTuning) -> np.ndarray:
    """Each run's penalty on squared weights. ``members`` has each case's weight in each class.

    It is less for a run that leans to some class by naive Bayes (Wang and Manning, 2012), so that
    evidence goes to telling words and not to the common ones around them.
    """
    counts = runs.present.T @ members.astype(np.float32)
    shares = (counts.sum(axis=0) + 1) / (counts.sum() + counts.shape[1])
    logits = np.log(counts / shares + len(shares))
    freedom = logits.max(axis=1) - np.median(logits, axis=1) + tuning.least_leaning
    return (
        tuning.ridge / (freedom * tuning.phrase_freedom ** (runs.widths - runs.widths.min())) ** 2
    )


def above_usual(weights: np.ndarray, objective: Objective) -> np.ndarray:
    """Weights that are not negative. Where only differences count, from each row's middle one."""
    if not objective.has_intercept:
        weights = weights - np.quantile(weights, 0.5, axis=1, method="lower", keepdims=True)
    return np.maximum(weights, 0)


def screen(
    present: sparse.csr_array,
    prior: Prior,
    targets: SoftTargets,
    penalty: float,
    tuning: PhraseTuning,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """``(runs, classes)`` weights and an intercept, under the loss that training will use.

    Each step reads all the cases, and the gradient is written out, as there are many candidates.
    """
    wanted, case_weights = targets.wanted.astype(np.float32), targets.weights.astype(np.float32)
    start = targets.objective.link(np.average(wanted, axis=0, weights=case_weights))
    weights, intercept = (torch.tensor(own, dtype=torch.float32) for own in (prior.centre, start))
    centre, ridge = weights.clone(), torch.tensor(prior.ridges[:, None], dtype=torch.float32)
    costs = torch.from_numpy(penalty * (present.T @ case_weights))[:, None]
    optimizer = torch.optim.Adam([weights, intercept], betas=(0.8, 0.95), eps=1e-3, fused=True)
    thinned = present.copy()
    for progress in np.linspace(0, 1, tuning.screening_steps + 1)[1:]:
        thinned.data = surviving(present.nnz, tuning.dropout, rng)
        errors = thinned @ weights.numpy() + intercept.numpy()
        targets.objective.loss(errors, wanted, case_weights)
        # The root is steepest at zero, so it comes in slowly, once the weights have left there.
        roots = 2 * (weights.sum(dim=1, keepdim=True) + SMALL_CONTRIBUTION).sqrt()
        weights.grad = torch.from_numpy(thinned.T @ errors).addcmul_(ridge, weights - centre)
        weights.grad += min(1, 2 * progress) * costs / roots
        intercept.grad = torch.from_numpy(errors.sum(axis=0))
        optimizer.param_groups[0]["lr"] = tuning.screening_rate * min(1, 2.52 - 2.5 * progress)
        optimizer.step()
        weights.clamp_(min=0)
    return above_usual(weights.numpy(), targets.objective), intercept.numpy()


def choose(
    runs: Runs,
    weights: np.ndarray,
    truth: np.ndarray,
    widths: np.ndarray,
    count: int | None,
    tuning: PhraseTuning,
) -> Choice:
    """The best runs by class. A ``count`` is exact, for each of ``widths``: sizes by classes."""
    n_cases = runs.present.T @ truth.astype(np.float32)
    owners = np.where(n_cases > 0, weights, -1).argmax(axis=1)
    own_weights = weights[np.arange(len(owners)), owners]
    worth, recurs = own_weights**2 * runs.present.sum(axis=0), runs.present.sum(axis=0) > 1
    has_weight = own_weights > tuning.least_weight
    best = np.argsort(-worth * (recurs & has_weight), kind="stable")[: tuning.most_prototypes]
    best = best[(recurs & has_weight)[best]]
    parts = []
    for label in np.flatnonzero(widths.any(axis=0)):
        pool = np.flatnonzero(n_cases[:, label])
        is_own = (owners[pool] == label) & has_weight[pool]
        order = np.lexsort((-n_cases[pool, label], -worth[pool] * is_own, ~recurs[pool], ~is_own))
        pool = pool[order]
        if count is None:
            n_best = max(np.count_nonzero(owners[best] == label), tuning.least_per_class)
            parts.append((pool[: max(min(n_best, is_own.sum()), 1)], label))
        else:
            parts += [
                (np.resize(pool[runs.widths[pool] == w], count), label) for w in widths[:, label]
            ]
    labels = np.repeat([label for _, label in parts], [len(chosen) for chosen, _ in parts])
    return Choice(np.concatenate([chosen for chosen, _ in parts]), labels)
