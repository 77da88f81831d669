"""The steps of an SCNPro fit: start, train, project, train tied, and solve the head."""

import warnings
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import torch
from sklearn.exceptions import ConvergenceWarning

from protoseq.estimator.classifier import warn_if_no_better_than_majority
from protoseq.explanations.cases import excerpt
from protoseq.scnpro.head import head_penalties, solve_head
from protoseq.scnpro.loss import PrototypeLoss
from protoseq.scnpro.network import PrototypeNetwork
from protoseq.scnpro.scanning import Scanner, scan_input
from protoseq.scnpro.segments import (
    choose_at_random,
    choose_informative,
    choose_nearest,
    encode_segments,
)
from protoseq.scnpro.settings import Settings, starts_warm
from protoseq.scnpro.starting import starting_network
from protoseq.scnpro.voting import Voter
from protoseq.scnpro.windows import Segment, read_segments
from protoseq.sequences.labels import Targets
from protoseq.sequences.reader import Cases
from protoseq.sequences.tokens import TokenCases
from protoseq.training.batches import balanced_sample, hold_out
from protoseq.training.losses import probabilities
from protoseq.training.modules import State, to_numpy
from protoseq.training.schedules import OneCycle
from protoseq.training.trainer import Trainer

_FREE_SHARE = 0.7
_SHARE_TO_SET_ASIDE = 0.25
_MIN_CASES_TO_SET_ASIDE = 400
_CASES_FOR_CHOOSING = 1_500
_SIMILARITIES_FOR_HEAD = 20_000_000
_LOSS_SETTINGS = ("clustering_weight", "evidence_weight", "diversity_weight", "min_distance")


def net_recipe(
    state: State, given: Any, reader: State, rng: np.random.Generator | None = None
) -> State:
    """The arguments from which skorch builds the module and its criterion."""
    counts = [len(vectors) for vectors in state["vectors"]]
    return {
        "module": PrototypeNetwork,
        "module__state": state,
        "module__rng": rng,
        "make_feed": partial(scan_input, reader),
        "criterion": PrototypeLoss,
        "criterion__labels": torch.tensor(state["head"]["labels"]).split(counts),
        **{f"criterion__{name}": float(getattr(given, name)) for name in _LOSS_SETTINGS},
    }


def fit_network(
    given: Any, settings: Settings, cases: Cases, targets: Targets, trainer: Trainer
) -> tuple[State, Any]:
    """Return the model's plain state, and the skorch net that trained it."""
    rows, rng = trainer.rows, trainer.rng
    classes = _classes_with_segments(cases, targets, rows)
    start = starting_network(given, settings, cases, targets, rows, classes, rng)
    recipe = net_recipe(start, given, trainer.reader, rng)
    net = trainer.build(settings.learning_rate, settings.batch_size, **recipe)
    network: PrototypeNetwork = net.module_
    scanner = Scanner(network, cases)
    scanner.cache_summaries()
    is_warm = starts_warm(given, settings.encoder, cases, len(rows)) and given.projection == "tied"

    voter, voting_rows = None, rows
    if network.table and isinstance(cases, TokenCases) and settings.encoder == "summary":
        voter = Voter(network.table, cases, targets, rows, given.embeddings, rng)
        if is_warm and len(rows) >= _MIN_CASES_TO_SET_ASIDE:
            voting_rows, judged_rows = _set_aside(targets, rows, rng)
            trainer = replace(trainer, rows=judged_rows)
        voter.learn_from(voting_rows)

    members = _members(cases, targets, rows) | _members(cases, targets, voting_rows)
    segments = _starting_segments(given, settings, scanner, members, targets, trainer)
    if segments:
        place_on(network, cases, segments)

    epochs = free_epochs = settings.max_epochs
    if given.projection == "tied":
        free_epochs = 0 if is_warm else max(1, round(_FREE_SHARE * epochs))
    if free_epochs:
        trainer.run(net, "free", scanner, free_epochs, OneCycle(0, free_epochs / epochs))
        segments = choose_nearest(scanner, members, rng)
    network.tied = [
        network.prepare(read_segments(cases, own, network.like), [branch])
        for branch, own in enumerate(segments)
    ]
    trainer.run(net, "tied", scanner, epochs - free_epochs, OneCycle(free_epochs / epochs, 1))
    network.tied = None
    place_on(network, cases, segments)

    finish_head(scanner, targets, trainer.rows, given.refit_head, rng)
    if voter and len(voting_rows) < len(rows):
        voter.learn_from(rows)
        place_on(network, cases, segments)

    flat = [segment for branch_segments in segments for segment in branch_segments]
    _warn_if_collapsed(network)
    prototypes = [excerpt(cases, *segment) | {"source": "fit"} for segment in flat]
    return {"network": network.to_state(), "prototypes": prototypes}, net


def _members(cases: Cases, targets: Targets, rows: np.ndarray) -> dict[int, np.ndarray]:
    """The non-empty ``rows`` of each class that has any."""
    rows = rows[cases.lengths[rows] > 0]
    found = (np.intersect1d(targets.members(c), rows) for c in range(len(targets.classes)))
    return {label: own for label, own in enumerate(found) if len(own)}


def _classes_with_segments(cases: Cases, targets: Targets, rows: np.ndarray) -> list[int]:
    classes = list(_members(cases, targets, rows))
    if not classes:
        raise ValueError("No case has a label, a token and a weight above zero. Check X and y.")
    for label, name in enumerate(targets.classes):
        if label not in classes and len(targets.members(label)):
            message = f"Class {name} has only empty cases, and so no prototype."
            warnings.warn(f"{message} It will hardly be predicted.", stacklevel=2)
    return classes


def _set_aside(
    targets: Targets, rows: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Rows to take the first votes from, and other rows to judge prototypes and the head on.

    On the cases that gave the votes, every window looks decisive. Only other cases show which
    widths can be trusted. A class with too few to spare is judged on all of its rows.
    """
    strata = targets.strata()
    voting, judged = hold_out(rows, strata, _SHARE_TO_SET_ASIDE, rng)
    is_rare = np.bincount(strata[judged], minlength=strata.max() + 1) < 3
    return voting, np.union1d(judged, rows[is_rare[strata[rows]]])


def _starting_segments(
    given: Any,
    settings: Settings,
    scanner: Scanner,
    members: dict[int, np.ndarray],
    targets: Targets,
    trainer: Trainer,
) -> list[list[Segment]]:
    count, rng = settings.n_prototypes, trainer.rng
    if given.prototype_init == "random":
        return []
    if settings.encoder == "convolution":
        # Its random starting weights cannot tell a good segment from a poor one.
        return choose_at_random(scanner, members, count, rng)
    sample, _ = balanced_sample(trainer.rows, targets.strata(), _CASES_FOR_CHOOSING, rng)
    return choose_informative(scanner, members, count, sample, targets.indicator(sample), rng)


@torch.no_grad()
def place_on(network: PrototypeNetwork, cases: Cases, segments: list[list[Segment]]) -> None:
    for branch, branch_segments in enumerate(segments):
        network.vectors[branch].copy_(encode_segments(network, cases, branch, branch_segments))


@torch.no_grad()
def finish_head(
    scanner: Scanner,
    targets: Targets,
    rows: np.ndarray,
    refit: bool,
    rng: np.random.Generator,
) -> None:
    """Solve the head on a sample of ``rows`` if asked to, and warn if it learned nothing."""
    network, head = scanner.network, scanner.network.head
    size = min(60_000, _SIMILARITIES_FOR_HEAD // len(head.labels)) if refit else _CASES_FOR_CHOOSING
    rows, stands_for = balanced_sample(rows, targets.strata(), max(size, 1_000), rng)
    similarities, weights = scanner.similarities(rows), targets.weights[rows] * stands_for
    if refit:
        truth = targets.indicator(rows)
        penalties = head_penalties(network.widths(), network.table is not None, truth.shape[1])
        problem = (to_numpy(head.labels), penalties, targets.is_multilabel)
        coef, intercept = solve_head(similarities, truth, weights, *problem)
        head.weights.copy_(torch.from_numpy(coef))
        head.intercept.copy_(torch.from_numpy(intercept))
    logits = similarities @ to_numpy(head.weights).T + to_numpy(head.intercept)
    proba = probabilities(logits, targets.is_multilabel)
    warn_if_no_better_than_majority(proba, targets, rows, weights)


def _warn_if_collapsed(network: PrototypeNetwork) -> None:
    spreads = [(vectors - vectors[0]).abs().max().item() for vectors in network.vectors]
    if max(spreads) < 1e-3 and len(network.vectors[0]) > 1:
        warnings.warn(
            "The prototypes have collapsed: they all share one latent vector. Check that the "
            "cases differ, or lower learning_rate.",
            ConvergenceWarning,
            stacklevel=2,
        )
