"""Find the protoseq estimator inside pipelines, searches and sktime's wrappers."""

from typing import Any

from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from protoseq.estimator.base import SequenceEstimator
from protoseq.explanations.collection import Explanations
from protoseq.sequences.containers import rereadable


def explain(model: Any, X: Any) -> Explanations:
    """Explain ``X`` with the protoseq estimator inside a fitted model.

    Parameters
    ----------
    model : estimator
        A protoseq estimator, or any nesting of scikit-learn's and sktime's pipelines and searches
        that ends in one.
    X : container of series or tokens
        What ``model.predict`` takes.

    Returns
    -------
    sequence of explanations
        Positions and values refer to the data as it reaches the estimator.
    """
    estimator, X = see_through(model, X)
    return estimator.explain(X)


def see_through(model: Any, X: Any = None) -> tuple[Any, Any]:
    """The fitted estimator that decides for ``model``, and ``X`` as it reaches that estimator."""
    if isinstance(model, SequenceEstimator):
        check_is_fitted(model)
        return model, rereadable(X)
    if isinstance(model, Pipeline):
        check_is_fitted(model)
        is_transformed = X is not None and len(model) > 1
        return see_through(model[-1], model[:-1].transform(X) if is_transformed else X)
    if isinstance(model, FrozenEstimator):
        return see_through(model.estimator, X)
    if hasattr(model, "check_is_fitted"):
        return _see_through_sktime(model, X)
    if hasattr(model, "refit"):
        return _see_through_search(model, X)
    raise _no_single_estimator(model)


def _see_through_search(search: Any, X: Any) -> tuple[Any, Any]:
    if not search.refit:
        raise ValueError("The search has refit=False, so it holds no fitted model to explain.")
    if not hasattr(search, "best_estimator_"):
        check_is_fitted(search)
    return see_through(search.best_estimator_, X)


def _see_through_sktime(model: Any, X: Any) -> tuple[Any, Any]:
    # sktime's classification package is slow to import, and only its users need it.
    from sktime.classification.compose import ClassifierPipeline

    from protoseq.sktime_adapter import SktimeClassifier

    model.check_is_fitted()
    if isinstance(model, SktimeClassifier):
        return model._fitted_estimator(), X
    if isinstance(model, ClassifierPipeline):
        return see_through(model.classifier_, X if X is None else model.transformers_.transform(X))
    if hasattr(model, "refit"):
        return _see_through_search(model, X)
    raise _no_single_estimator(model)


def _no_single_estimator(model: Any) -> ValueError:
    return ValueError(
        f"No single protoseq estimator decides for a {type(model).__name__}. Pass the estimator, "
        "or a pipeline or search that ends in one."
    )
