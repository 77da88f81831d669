"""``net_`` and skorch's callbacks, as skorch documents them."""

import pickle

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import log_loss, roc_auc_score
from skorch.callbacks import Callback, Checkpoint, EpochScoring, LRScheduler, TrainEndCheckpoint

from tests.support.examples import BOTH, KINDS, MODELS, data, fitted, make

both = pytest.mark.parametrize("model", BOTH)


class Rates(Callback):
    def __init__(self):
        self.by_epoch = {}

    def on_grad_computed(self, net, **_):
        self.by_epoch[len(net.history)] = net.optimizer_.param_groups[0]["lr"]


class Probabilities(Callback):
    def __init__(self, X):
        self.X = X

    def on_epoch_end(self, net, dataset_train, **_):
        self.rows = dataset_train.rows
        self.latest = net.predict_proba(self.X)[self.rows]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("model", ["scnpro", "paper", "stacked"])
def test_the_net_pickles_and_predicts_from_the_estimators_input(model, kind):
    clf, (X, y) = fitted(model, kind), data(kind)
    for net in (pickle.loads(pickle.dumps(clf.net_)), pickle.loads(pickle.dumps(clf)).net_):
        assert_allclose(net.predict_proba(X), clf.predict_proba(X), atol=1e-4)
        labels = net.predict(X)
        assert_array_equal(labels if y.ndim == 2 else clf.classes_[labels], clf.predict(X))
        assert type(net.optimizer_) is net.optimizer


@pytest.mark.parametrize("model", MODELS)
def test_a_copy_of_the_net_trains_on_and_leaves_the_estimator_alone(model):
    clf, (X, y) = fitted(model, "series"), data("series")
    net, before = pickle.loads(pickle.dumps(clf.net_)), clf.predict_proba(X)
    start = net.predict_proba(X)
    assert not np.array_equal(net.partial_fit(X, y, epochs=2).predict_proba(X), start)
    assert_array_equal(clf.predict_proba(X), before)


@both
@pytest.mark.parametrize("kind", ["ragged", "text"])
def test_scoring_gives_one_validation_score_cached_or_not(model, kind):
    callbacks = [
        (name, EpochScoring("neg_log_loss", name=name, use_caching=name == "cached"))
        for name in ("cached", "uncached")
    ]
    clf = make(model, kind, callbacks=callbacks, early_stopping=True, validation_fraction=0.3)
    for row in clf.fit(*data(kind)).history_:
        assert row["cached"] == pytest.approx(row["uncached"], abs=1e-5)
        assert row["cached"] < 0


@pytest.mark.parametrize("model", ["paper", "vqrnn"])
@pytest.mark.parametrize(
    ("kind", "scoring", "score"),
    [
        ("series", "neg_log_loss", lambda *pair: -log_loss(*pair)),
        ("multilabel", "roc_auc", roc_auc_score),
    ],
)
def test_uncached_scoring_is_the_score_of_the_nets_probabilities(model, kind, scoring, score):
    X, y = data(kind)
    y, watcher = y[:, :2] if y.ndim == 2 else y, Probabilities(X)
    scorer = EpochScoring(scoring, on_train=True, name="score", use_caching=False)
    clf = make(model, kind, callbacks=[scorer, watcher]).fit(X, y)
    assert clf.history_[-1]["score"] == pytest.approx(
        score(y[watcher.rows], watcher.latest), abs=1e-4
    )


@both
@pytest.mark.parametrize("use_caching", [True, False])
def test_multilabel_training_scores(model, use_caching):
    X, y = data("multilabel")
    scorer = EpochScoring("f1_micro", on_train=True, name="f1", use_caching=use_caching)
    assert 0 < make(model, "multilabel", callbacks=[scorer]).fit(X, y).history_[-1]["f1"] <= 1


@pytest.mark.parametrize("model", ["paper", "scnpro", "vqrnn"])
def test_a_scheduler_sets_the_rate(model):
    rates, halving = Rates(), LRScheduler("LambdaLR", lr_lambda=lambda epoch: 0.5**epoch)
    make(model, "protein", max_epochs=6, callbacks=[halving, rates]).fit(*data("protein"))
    seen = np.array(list(rates.by_epoch.values()))
    assert_allclose(seen / seen[0], 0.5 ** np.arange(6))


@both
@pytest.mark.parametrize("kind", ["series", "text", "protein"])
def test_checkpoints_are_written_and_load_into_the_net(model, kind, tmp_path):
    X, y = data(kind)
    best = Checkpoint(dirname=str(tmp_path), f_pickle="net.pickle", load_best=True)
    last = TrainEndCheckpoint(dirname=str(tmp_path))
    clf = make(model, kind, callbacks=[best, last], early_stopping=True, verbose=1).fit(X, y)
    make(model, kind, callbacks=[TrainEndCheckpoint(dirname=str(tmp_path / "alone"))]).fit(X, y)
    assert (tmp_path / "alone/train_end_history.json").exists()
    assert pickle.loads((tmp_path / "net.pickle").read_bytes()).predict(X).shape == y.shape
    clf.net_.load_params(checkpoint=last.checkpoint_)
    saved = torch.load(tmp_path / "train_end_params.pt")
    assert all(torch.equal(saved[name], v) for name, v in clf.net_.module_.state_dict().items())
