"""Heartbeats of new patients: SCNPro alone, and beside columns that know each patient's rhythm."""

from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.model_selection import GroupKFold
from sklearn.preprocessing import StandardScaler

from protoseq import SCNProClassifier

# The two halves of de Chazal et al. 2004. They leave out the four records with paced beats.
DS1 = [101, 106, 108, 109, 112, 114, 115, 116, 118, 119, 122]
DS1 += [124, 201, 203, 205, 207, 208, 209, 215, 220, 223, 230]
DS2 = [100, 103, 105, 111, 113, 117, 121, 123, 200, 202, 210]
DS2 += [212, 213, 214, 219, 221, 222, 228, 231, 232, 233, 234]

_RATIOS = ["before", "after", "overall"]
# Each model's side columns, the weights to try for class S, and the score that chooses.
HEADS = {
    "scnpro+rr": (_RATIOS, [1], "accuracy"),
    "scnpro+rr+usual": ([*_RATIOS, "unusual"], [1], "accuracy"),
    "scnpro+rr+usual-for-s": ([*_RATIOS, "unusual"], [5, 15], "mean_f1"),
}
MODELS = ["scnpro", *HEADS]
_PENALTIES = [0.01, 0.03, 0.1, 1.0]
_TRAINING_BEATS, _FOLDS, _NEIGHBOURS, _QRS_STEPS = 10_000, 3, 21, 50


class Fold(NamedTuple):
    """One fit of SCNPro, with its similarities on its own rows and on those of other patients."""

    estimator: SCNProClassifier
    train: np.ndarray
    scored: np.ndarray
    train_similarities: np.ndarray
    scored_similarities: np.ndarray


def measure_patients(dataset, model, seed, folder):
    X, table = _beats(folder)
    final, chosen = _final_fold(seed, folder), {}
    if model == "scnpro":
        explanations = final.estimator.explain(X[final.scored])
        proba = np.array([explanation.proba for explanation in explanations])
        labels = final.estimator.classes_[proba.argmax(axis=1)]
        is_flagged = np.array([explanation.is_unfamiliar for explanation in explanations])
        chosen["unfamiliar"] = is_flagged.mean()
    else:
        columns, weights, criterion = HEADS[model]
        tried = {
            setting: _cross_validated(table, columns, *setting, seed, folder)[criterion]
            for setting in product(_PENALTIES, weights)
        }
        best = max(tried, key=tried.get)
        labels, proba = _ask_head(final, table, columns, *best)
        chosen = {"C": best[0], "s_weight": best[1], "cv_score": tried[best]}
    truth, records = (table[name].to_numpy()[final.scored] for name in ("y", "record"))
    is_wrong = labels != truth
    return (
        _scores(truth, labels)
        | {
            "accuracy_without_202": 1 - is_wrong[records != 202].mean(),
            "majority": np.mean(truth == "N"),
            "sure_errors": np.mean(proba.max(axis=1)[is_wrong] > 0.9),
        }
        | chosen
    )


def side_columns(X, records, samples):
    """Log ratios of RR intervals, and how unlike its record's median beat each beat is."""
    times = pd.Series(samples, dtype=float).groupby(records)
    before, after = times.diff().groupby(records).bfill(), -times.diff(-1).groupby(records).ffill()
    intervals = before.groupby(records)
    local = intervals.transform(lambda own: own.rolling(_NEIGHBOURS, 1, center=True).mean())
    ratios = [before / local, after / local, before / intervals.transform("mean")]
    columns = np.log(pd.concat(ratios, axis=1, keys=_RATIOS).clip(0.25, 4))
    shapes = pd.DataFrame(X[:, :_QRS_STEPS])
    likeness = shapes.corrwith(shapes.groupby(records).transform("median"), axis=1)
    return columns.assign(unusual=np.log(1.001 - likeness.fillna(0)))


@cache
def _beats(folder):
    with np.load(folder / "ecg/mitbih.npz") as beats:
        X, records = beats["X"].astype(np.float32), beats["record"].astype(int)
        return X, side_columns(X, records, beats["sample"]).assign(y=beats["y"], record=records)


@cache
def _final_fold(seed, folder):
    records = _beats(folder)[1]["record"]
    return _fit(*(np.flatnonzero(records.isin(half)) for half in (DS1, DS2)), seed, folder)


@cache
def _inner_folds(seed, folder):
    """SCNPro is fitted again in each, or its prototypes would come from the held-out patients."""
    records = _beats(folder)[1]["record"].to_numpy()
    rows = np.flatnonzero(np.isin(records, DS1))
    splits = GroupKFold(_FOLDS).split(rows, groups=records[rows])
    return [_fit(rows[train], rows[held], seed, folder) for train, held in splits]


def _fit(train, scored, seed, folder):
    X, table = _beats(folder)
    train = np.sort(np.random.default_rng(seed).permutation(train)[:_TRAINING_BEATS])
    estimator = SCNProClassifier(random_state=seed).fit(X[train], table["y"].to_numpy()[train])
    return Fold(estimator, train, scored, *(estimator.transform(X[own]) for own in (train, scored)))


def _cross_validated(table, columns, penalty, weight, seed, folder):
    folds = _inner_folds(seed, folder)
    labels = [_ask_head(fold, table, columns, penalty, weight)[0] for fold in folds]
    truth = [table["y"].to_numpy()[fold.scored] for fold in folds]
    return _scores(np.concatenate(truth), np.concatenate(labels))


def _ask_head(fold, table, columns, penalty, weight):
    """What the guide's pipeline predicts, without fitting SCNPro again for each setting."""
    side = table[columns].to_numpy()
    side = StandardScaler().fit(side[fold.train]).transform(side)
    head = LogisticRegression(C=penalty, class_weight={"S": weight}, max_iter=1_000)
    head.fit(np.hstack([fold.train_similarities, side[fold.train]]), table["y"].iloc[fold.train])
    proba = head.predict_proba(np.hstack([fold.scored_similarities, side[fold.scored]]))
    return head.classes_[proba.argmax(axis=1)], proba


def _scores(truth, labels):
    f1 = {f"f1_{own.lower()}": f1_score(truth == own, labels == own) for own in "NSV"}
    return {"accuracy": np.mean(truth == labels), **f1, "mean_f1": np.mean(list(f1.values()))}
