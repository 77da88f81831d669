"""The fit flow: stopping, weights, callbacks, warnings and devices."""

import pickle

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from skorch import NeuralNet
from skorch.callbacks import (
    Callback,
    EarlyStopping,
    EpochScoring,
    GradientNormClipping,
    LRScheduler,
)

from protoseq.training.batches import balanced_sample, hold_out, shuffled_batches
from tests.support.examples import BOTH, KINDS, MODELS, data, fitted, make

both = pytest.mark.parametrize("model", BOTH)


class Interrupt(Callback):
    def on_epoch_end(self, net, **kwargs):
        raise KeyboardInterrupt


@both
def test_ctrl_c_stops_the_fit_and_leaves_no_model(model):
    X, y = data("series")
    clf = make(model, "series").fit(X, y)
    with pytest.raises(KeyboardInterrupt):
        clf.set_params(callbacks=[Interrupt()]).fit(X, y)
    with pytest.raises(NotFittedError):
        clf.predict(X)
    assert not [name for name in vars(clf) if name.endswith("_")]


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("kind", ["series", "text"])
def test_a_diverging_loss_raises(model, kind):
    clf = make(model, kind, learning_rate=1e30)
    with pytest.raises(ValueError, match="diverged"):
        clf.fit(*data(kind))
    assert not clf.is_fitted


@both
def test_a_refit_forgets_the_earlier_data(model):
    clf = make(model, "series").fit(*data("series")).fit(*data("text"))
    assert not hasattr(clf, "n_features_in_")
    assert clf.prototypes_ == fitted(model, "text").prototypes_


@both
def test_early_stopping_ends_a_fit_on_noise(model):
    X, y = np.random.default_rng(0).normal(size=(60, 20)), np.arange(60) % 2
    settings = {
        "max_epochs": 300,
        "early_stopping": True,
        "validation_fraction": 0.3,
        "learning_rate": 0.05,
    }
    settings |= {"filter_sizes": (8,)} if model == "scnpro" else {}
    history = make(model, "series", **settings).fit(X, y).history_
    assert len(history) < 150
    assert all("valid_loss" in row for row in history)


def test_a_held_out_share_is_stratified_and_spares_lone_cases():
    strata = np.repeat([0, 1, 2], [50, 20, 1])
    train, valid = hold_out(np.arange(71), strata, 0.2, np.random.default_rng(0))
    assert np.bincount(strata[valid], minlength=3).tolist() == [10, 4, 0]
    assert sorted([*train, *valid]) == list(range(71))


def test_a_balanced_sample_keeps_rare_cases_and_stands_for_all():
    strata = np.repeat([0, 1], [1_000, 5])
    rows, stands_for = balanced_sample(np.arange(1_005), strata, 50, np.random.default_rng(0))
    assert np.bincount(strata[rows]).tolist() == [45, 5]
    assert_allclose(np.bincount(strata[rows], stands_for), [1_000, 5])


def test_one_long_case_does_not_inflate_the_batches():
    lengths = np.array([14_000, *range(550, 613)])
    groups = shuffled_batches(np.arange(64), lengths, 32, np.random.default_rng(0))
    assert sorted(np.concatenate(groups)) == list(range(64))
    assert sum(len(rows) * lengths[rows].max() for rows in groups) < 1.5 * lengths.sum()


@both
def test_weights_decide_between_contradicting_labels(model):
    X, y = ["same words here"] * 20, np.arange(20) % 2
    epochs = {"scnpro": 3, "vqrnn": 30}[model]
    for favoured in (0, 1):
        by_class = make(model, "text", max_epochs=epochs, class_weight={favoured: 9}).fit(X, y)
        by_case = make(model, "text", max_epochs=epochs).fit(X, y, np.where(y == favoured, 9, 1))
        assert by_class.predict_proba(X)[0, favoured] > 0.7
        assert_array_equal(by_case.predict_proba(X), by_class.predict_proba(X))


@both
def test_a_case_of_weight_zero_gives_no_prototype(model):
    X, y = data("series")
    clf = make(model, "series").fit(X, y, sample_weight=np.arange(30) >= 15)
    assert min(prototype.sample_index for prototype in clf.prototypes_) >= 15


@both
def test_skorch_callbacks_work(model):
    X, y = data("series")
    callbacks = [
        ("accuracy", EpochScoring("accuracy", on_train=True, name="train_accuracy")),
        LRScheduler("StepLR", step_size=1),
        EarlyStopping("train_loss", patience=2, threshold=1e9, threshold_mode="abs"),
    ]
    clf = make(model, "series", max_epochs=40, callbacks=callbacks).fit(X, y)
    assert len(clf.history_) < 10
    assert 0 < clf.history_[-1]["train_accuracy"] <= 1


@both
def test_only_verbose_prints_and_history_has_a_row_per_epoch(model, capsys):
    clf = make(model, "series").fit(*data("series"))
    assert capsys.readouterr() == ("", "")
    assert [row["epoch"] for row in clf.history_] == [1, 2, 3]
    clf.set_params(verbose=1).fit(*data("series"))
    assert "100%" in capsys.readouterr().err


@both
def test_the_net_is_rebuilt_after_loading(model):
    clf = fitted(model, "series")
    rebuilt = pickle.loads(pickle.dumps(clf)).net_
    assert isinstance(rebuilt, NeuralNet)
    for one, other in zip(rebuilt.module_.parameters(), clf.net_.module_.parameters(), strict=True):
        assert torch.equal(one, other)


@both
def test_learning_nothing_and_collapsing_are_warned_of(model):
    with pytest.warns(ConvergenceWarning) as caught:
        make(model, "series").fit(np.ones((12, 20)), np.arange(12) % 2)
    messages = " ".join(str(warning.message) for warning in caught)
    assert "majority class" in messages
    assert "collapsed" in messages


@both
@pytest.mark.filterwarnings("error")
def test_a_good_fit_warns_of_nothing_even_under_no_grad(model):
    with torch.no_grad():
        assert make(model, "series").fit(*data("series")).score(*data("series")) > 0.6


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("model", MODELS)
def test_a_model_fitted_on_a_gpu_agrees_with_its_copy_on_the_cpu(model, kind, monkeypatch):
    X, y = data(kind)
    clf = make(model, kind, device="cuda").fit(X, y)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 0)
    copy = pickle.loads(pickle.dumps(clf))
    assert (clf.device_, copy.device_) == ("cuda", "cpu")
    assert_allclose(copy.predict_proba(X), clf.predict_proba(X), atol=1e-3)


def test_a_text_of_weight_zero_leaves_no_word_behind():
    clf = make("vqrnn", "text").fit(["a b", "c d", "a secret"], [0, 1, 0], [1, 1, 0])
    assert "secret" not in clf.automaton_.alphabet


def test_many_small_classes_still_give_a_validation_share():
    _, valid = hold_out(np.arange(40), np.arange(40) // 4, 0.1, np.random.default_rng(0))
    assert len(valid) == 4


@both
def test_gradients_can_be_clipped_and_a_callback_without_validation_is_refused(model):
    X, y = data("text")
    clipped = make(model, "text", callbacks=[GradientNormClipping(1e-12)]).fit(X, y)
    assert clipped.history_ != fitted(model, "text").history_
    with pytest.raises(ValueError, match="early_stopping=True"):
        make(model, "text", callbacks=[EarlyStopping()]).fit(X, y)


def test_fitted_attributes_share_nothing_with_records_or_copies():
    X, y = data("series")
    clf = make("scnpro", "series").set_output(transform="pandas").fit(X, y)
    pruned = clf.prune(X, y, n_keep=1).set_output(transform="default")
    clf.classes_[:] = 9
    clf.history_.clear()
    assert clf.prototypes_.classes.tolist() == pruned.classes_.tolist() == [0, 1, 2]
    assert len(pickle.loads(pickle.dumps(clf)).history_) == len(pruned.history_) == 3
    assert hasattr(clf.transform(X), "columns")
