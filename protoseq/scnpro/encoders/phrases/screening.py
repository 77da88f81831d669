"""Choose: weigh all the candidates in one linear model, and keep those that it leans on most."""

import numpy as np
import torch
from scipy import sparse
from scipy.sparse import linalg

from protoseq.features.linear import naive_bayes
from protoseq.objectives import Objective
from protoseq.scnpro.encoders.base import Kept
from protoseq.scnpro.encoders.phrases.candidates import Runs
from protoseq.scnpro.encoders.phrases.training import Prior, surviving
from protoseq.scnpro.encoders.phrases.tuning import PhraseTuning
from protoseq.scnpro.network import SMALL_CONTRIBUTION
from protoseq.scnpro.selection import SoftTargets

# The intercept's column is scaled by this, which frees it from the ridge.
_INTERCEPT_SCALE = 10.0
# For choosing a number's ridge: one case in so many is held out from so many steps of LSQR.
_ONE_HELD_OUT_IN, _LSQR_STEPS = 4, 40


def ridges(runs: Runs, members: np.ndarray, tuning: PhraseTuning) -> np.ndarray:
    """Each run's penalty on squared weights. ``members`` has each case's weight in each class.

    It is less for a run that leans to some class by naive Bayes (Wang and Manning, 2012), so that
    evidence goes to telling words and not to the common ones around them.
    """
    logits = naive_bayes(runs.present.T @ members.astype(np.float32))
    freedom = logits.max(axis=1) - np.median(logits, axis=1) + tuning.least_leaning
    return (
        tuning.ridge / (freedom * tuning.phrase_freedom ** (runs.widths - runs.widths.min())) ** 2
    )


def noise_factor(
    runs: Runs,
    members: np.ndarray,
    targets: SoftTargets,
    tuning: PhraseTuning,
    rng: np.random.Generator,
) -> float:
    """The factor on ``ridges`` under which a number is best predicted for held-out cases.

    Words may fix a number exactly, or hardly at all, and no one ridge suits both.
    """
    logits, roots = targets.objective.link(targets.wanted) @ [-1, 1], np.sqrt(targets.weights)
    held, rest = np.split(rng.permutation(len(roots)), [len(roots) // _ONE_HELD_OUT_IN])
    # The squared error of the response is an eighth of that of the logits.
    scales = (4 * ridges(runs, members * np.isin(range(len(roots)), rest)[:, None], tuning)) ** -0.5
    design = sparse.diags_array(roots) @ runs.present @ sparse.diags_array(scales)
    design = sparse.hstack([design, _INTERCEPT_SCALE * roots[:, None]], format="csr")
    wanted, seen = roots * logits, design[rest]

    def error(factor: float) -> float:
        weights = linalg.lsqr(seen, wanted[rest], factor**0.5, iter_lim=_LSQR_STEPS)[0]
        return float(np.square(design[held] @ weights - wanted[held]).sum())

    return min(tuning.noise_factors, key=error)


def above_usual(weights: np.ndarray, objective: Objective) -> np.ndarray:
    """Weights that are not negative. Where only differences count, from each row's middle one."""
    if not objective.has_intercept:
        weights = weights - np.quantile(weights, 0.5, axis=1, method="lower", keepdims=True)
    return np.maximum(weights, 0)


def screen(
    present: sparse.csr_array,
    prior: Prior,
    first: np.ndarray,
    targets: SoftTargets,
    penalty: float,
    tuning: PhraseTuning,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """``(runs, classes)`` weights and an intercept, under the loss that training will use.

    They start from ``first``. Each step reads all the cases, and the gradient is written out, as
    there are many candidates.
    """
    wanted, case_weights = targets.wanted.astype(np.float32), targets.weights.astype(np.float32)
    start = targets.objective.link(np.average(wanted, axis=0, weights=case_weights))
    weights, intercept = (torch.tensor(own, dtype=torch.float32) for own in (first, start))
    centre, ridge = (torch.tensor(own).float() for own in (prior.centre, prior.ridges[:, None]))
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


def share_out(weights: np.ndarray, runs: np.ndarray, kept: Kept) -> tuple[np.ndarray, np.ndarray]:
    """The weights of the kept prototypes, which are ``runs`` or -1, and what they leave of each.

    None counts for another class more than for its own. A new prototype may add the rest.
    """
    held, left = kept.weights.copy(), weights.copy()
    for n in np.flatnonzero(runs >= 0):
        held[n] = np.minimum(left[runs[n]], left[runs[n], kept.labels[n]])
        left[runs[n]] -= held[n]
    return held, left


def choose(
    runs: Runs,
    weights: np.ndarray,
    left: np.ndarray,
    truth: np.ndarray,
    widths: np.ndarray,
    kept: Kept,
    count: int | None,
    tuning: PhraseTuning,
) -> tuple[np.ndarray, np.ndarray]:
    """The best runs and their classes, by what the kept prototypes have ``left`` of ``weights``.

    A ``count`` is exact for each of ``widths``, which are by size and class.
    """
    n_cases, n_holders = runs.present.T @ truth.astype(np.float32), runs.present.sum(axis=0)
    recurs, n_kept = n_holders > 1, np.bincount(kept.labels, minlength=truth.shape[1])

    def rank(table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each run's class, and its worth, which is 0 if it has no weight to speak of."""
        owners = np.where(n_cases > 0, table * n_cases**tuning.typicality, -1).argmax(axis=1)
        own = table[np.arange(len(owners)), owners]
        return owners, own**2 * n_holders * (own > tuning.least_weight)

    bar = -np.sort(-rank(weights)[1] * recurs)[tuning.most_prototypes :].min(initial=0)
    owners, worth = rank(left)
    n_best = np.bincount(owners[recurs & (worth > bar)], minlength=len(n_kept))
    parts = [(owners[:0], 0)]
    for label in np.flatnonzero(widths.any(axis=0)).tolist():
        pool = np.flatnonzero(n_cases[:, label])
        is_own = (owners[pool] == label) & (worth[pool] > 0)
        order = np.lexsort((-n_cases[pool, label], -worth[pool] * is_own, ~recurs[pool], ~is_own))
        pool = pool[order]
        if count is None:
            size = min(max(n_best[label], tuning.least_per_class - n_kept[label]), is_own.sum())
            parts.append((pool[: max(size, 1 - n_kept[label])], label))
        elif not n_kept[label]:
            pools = (pool[runs.widths[pool] == width] for width in widths[:, label])
            parts += [(np.resize(own, count), label) for own in pools if len(own)]
    labels = np.repeat([label for _, label in parts], [len(chosen) for chosen, _ in parts])
    return np.concatenate([chosen for chosen, _ in parts]), labels
