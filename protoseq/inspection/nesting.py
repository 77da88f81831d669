"""What scikit-learn's, imbalanced-learn's, sktime's and aeon's wrappers hold."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from protoseq.estimator.base import SequenceEstimator


class Change(NamedTuple):
    """What a calibration or a threshold may do to a model's answers."""

    by: str
    of_probabilities: bool = False


def holds_estimator(value: Any) -> bool:
    """Whether a protoseq estimator is ``value``, or anywhere among its parameters."""
    if isinstance(value, SequenceEstimator):
        return True
    if hasattr(value, "get_params") and not isinstance(value, type):
        value = value.get_params(deep=False)
    if isinstance(value, Mapping):
        value = list(value.values())
    return isinstance(value, list | tuple) and any(map(holds_estimator, value))


def steps_of(model: Any) -> list[Any] | None:
    """The fitted steps through which a pipeline predicts. None for anything else."""
    if isinstance(model, Pipeline):
        # imbalanced-learn's samplers act in fit only.
        steps = (step for _, step in model.steps if step is not None and step != "passthrough")
        return [step for step in steps if not hasattr(step, "fit_resample")]
    if _is_from(model, "aeon") and hasattr(model, "transformers"):
        _check_fitted(model)
        return [step for _, step in model.steps_]
    if _is_from(model, "sktime"):
        # sktime's classification package is slow to import, and only its users need it.
        from sktime.classification.compose import ClassifierPipeline
        from sktime.regression.compose import RegressorPipeline

        for kind, last in ((ClassifierPipeline, "classifier_"), (RegressorPipeline, "regressor_")):
            if isinstance(model, kind):
                _check_fitted(model)
                return [model.transformers_, getattr(model, last)]
    return None


def transform(steps: Iterable[Any], X: Any) -> Any:
    """Step by step, since scikit-learn takes a pipeline of stateless steps to be unfitted."""
    for step in steps:
        X = X if X is None else step.transform(X)
    return X


def inside(model: Any) -> Any:
    """The one fitted model to which a wrapper passes its input. None for anything else."""
    if isinstance(model, FrozenEstimator):
        return model.estimator
    if isinstance(model, FixedThresholdClassifier):
        return getattr(model, "estimator_", model.estimator)
    if isinstance(model, TunedThresholdClassifierCV):
        _check_fitted(model)
        return model.estimator_
    if isinstance(model, CalibratedClassifierCV):
        return _inside_calibration(model)
    if _is_from(model, "aeon") and hasattr(model, "classifier"):
        _check_fitted(model)
        return model.classifier_
    if hasattr(model, "_fitted_estimator"):
        return model._fitted_estimator()
    if hasattr(model, "refit") and hasattr(model, "estimator"):
        if not model.refit:
            raise ValueError("The search has refit=False, so it holds no fitted model to explain.")
        _check_fitted(model)
        return model.best_estimator_
    return None


def changes_made_by(model: Any) -> tuple[Change, ...]:
    """One change if a wrapper's answers can differ from those of the model in it, else none."""
    name = type(model).__name__
    if isinstance(model, CalibratedClassifierCV):
        return (Change(name, of_probabilities=True),)
    if isinstance(model, TunedThresholdClassifierCV):
        return (Change(f"{name} (threshold {model.best_threshold_:.3g})"),)
    if isinstance(model, FixedThresholdClassifier) and model.threshold != "auto":
        return (Change(f"{name} (threshold {model.threshold:.3g})"),)
    return (Change(name),) if isinstance(model, FixedThresholdClassifier) else ()


def no_single_estimator(model: Any, remedy: str | None = None) -> ValueError:
    if remedy is None and holds_estimator(model):
        remedy = (
            "Pass one of the fitted models that it holds, such as model.estimators_[0] or "
            "model.regressor_, or fit the estimator by itself."
        )
    return ValueError(
        f"No single protoseq estimator decides for a {type(model).__name__}. "
        + (remedy or "Pass the estimator, or a pipeline or search that ends in one.")
    )


def _inside_calibration(model: CalibratedClassifierCV) -> Any:
    _check_fitted(model)
    first, *others = (pair.estimator for pair in model.calibrated_classifiers_)
    if any(other is not first for other in others):
        raise no_single_estimator(
            model,
            f"It averages {len(others) + 1} models. Fit it with ensemble=False, or calibrate "
            "FrozenEstimator(fitted_model), to get one.",
        )
    return first


def _check_fitted(model: Any) -> None:
    if hasattr(model, "check_is_fitted"):
        model.check_is_fitted()
    else:
        check_is_fitted(model)


def _is_from(model: Any, package: str) -> bool:
    """By name, so that aeon is no dependency and sktime's classifiers are imported only if used."""
    return any(own.__module__.partition(".")[0] == package for own in type(model).__mro__)
