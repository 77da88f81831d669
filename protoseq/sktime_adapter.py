"""Native sktime estimators around protoseq's."""

from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import clone
from sktime.classification.base import BaseClassifier
from sktime.regression.base import BaseRegressor

from protoseq.scnpro.classifier import SCNProClassifier
from protoseq.scnpro.regressor import SCNProRegressor
from protoseq.sequences.containers.unwrapping import unwrap
from protoseq.sequences.targets.pairing import pair_by_id
from protoseq.vqrnn.classifier import VQRNNClassifier

_TAGS: dict[str, Any] = {
    "authors": "protoseq",
    "maintainers": "protoseq",
    # With "numpy3D" among these, sktime would try to stack panels of unequal length.
    # The two frames pass through as they are, with the ids of their cases.
    "X_inner_mtype": ["df-list", "pd-multiindex", "nested_univ"],
    "capability:multivariate": True,
    "capability:unequal_length": True,
    "capability:missing_values": True,
    "capability:random_state": True,
    "property:randomness": "derandomized",
}
_QUICK: dict[str, Any] = {"max_epochs": 1, "random_state": 0}


class _Adapter:
    """Stands before one of sktime's base classes, and passes its calls to a fitted clone."""

    check_is_fitted: Any

    def __init__(self, estimator: Any, random_state: Any = None) -> None:
        self.estimator = estimator
        self.random_state = random_state
        super().__init__()

    def __setstate__(self, state: dict[str, Any]) -> None:
        # An adapter pickled by 0.1 or 0.2 has no seed of its own.
        self.__dict__.update({"random_state": None} | state)
        # sktime 1.3 changed how it records a fit, and neither side of that reads the other's.
        self._is_fitted = bool(state.get("_is_fitted")) or state.get("_state") == "fitted"

    @property
    def prototypes_(self) -> Any:
        """The fitted estimator's prototypes."""
        return self._fitted_estimator().prototypes_

    def explain(self, X: Any) -> Any:
        """The fitted estimator's explanations of ``X``."""
        return self._fitted_estimator().explain(X)

    def _fit(self, X: Any, y: Any) -> Self:
        estimator = clone(self.estimator)
        if self.random_state is not None:
            estimator.set_params(random_state=self.random_state)
        self.estimator_ = estimator.fit(X, y)
        return self

    def _predict(self, X: Any) -> np.ndarray:
        return self.estimator_.predict(X)

    def _fitted_estimator(self) -> Any:
        self.check_is_fitted()
        if not hasattr(self, "estimator_"):
            raise AttributeError(
                "sktime fitted no single model, as y has one class or several columns. "
                "Fit the protoseq estimator itself to explain it."
            )
        return self.estimator_


class SktimeClassifier(_Adapter, BaseClassifier):
    """What a classifier's ``to_sktime()`` returns. It fits a clone of ``estimator``.

    Parameters
    ----------
    estimator : SCNProClassifier or VQRNNClassifier
    random_state : int or RandomState, default=None
        The seed of the clone. With None it keeps that of ``estimator``.

    Attributes
    ----------
    estimator_ : SCNProClassifier or VQRNNClassifier
        The fitted clone.

    Examples
    --------
    >>> from sktime.datasets import load_unit_test
    >>> from protoseq import SCNProClassifier
    >>> X, y = load_unit_test(split="train")
    >>> adapter = SCNProClassifier(n_prototypes=1, random_state=0).to_sktime().fit(X, y)
    >>> len(adapter.explain(X))
    20
    """

    _tags: ClassVar[dict[str, Any]] = _TAGS | {"capability:predict_proba": True}

    def fit(self, X: Any, y: Any) -> "SktimeClassifier":
        """Fit as sktime does, with labels paired by id where both have ids."""
        return super().fit(X, _paired(X, y))

    def score(self, X: Any, y: Any) -> float:
        """The accuracy, with labels paired as in ``fit``."""
        return super().score(X, _paired(X, y))

    @classmethod
    def get_test_params(cls, parameter_set: str = "default") -> list[dict[str, Any]]:
        """Quick settings for sktime's ``check_estimator``."""
        return [
            {"estimator": SCNProClassifier(n_prototypes=1, filter_sizes=(0.5,), **_QUICK)},
            {"estimator": VQRNNClassifier(n_prototypes=8, **_QUICK)},
        ]

    def _predict_proba(self, X: Any) -> np.ndarray:
        return self.estimator_.predict_proba(X)


class SktimeRegressor(_Adapter, BaseRegressor):
    """What ``SCNProRegressor.to_sktime()`` returns. It fits a clone of ``estimator``.

    Parameters
    ----------
    estimator : SCNProRegressor
    random_state : int or RandomState, default=None
        The seed of the clone. With None it keeps that of ``estimator``.

    Attributes
    ----------
    estimator_ : SCNProRegressor
        The fitted clone.

    Examples
    --------
    >>> from protoseq import SCNProRegressor
    >>> from protoseq.datasets import make_planted_series
    >>> X, y, _ = make_planted_series(20, length=40, random_state=0)
    >>> adapter = SCNProRegressor(n_prototypes=1, random_state=0).to_sktime().fit(X, 2.5 * y)
    >>> len(adapter.explain(X))
    20
    """

    _tags: ClassVar[dict[str, Any]] = _TAGS

    def fit(self, X: Any, y: Any) -> "SktimeRegressor":
        """Fit as sktime does, with targets paired by id where both have ids."""
        return super().fit(X, _paired(X, y))

    def score(self, X: Any, y: Any, multioutput: str = "uniform_average") -> float:
        """R², with targets paired as in ``fit``."""
        return super().score(X, _paired(X, y), multioutput)

    @classmethod
    def get_test_params(cls, parameter_set: str = "default") -> list[dict[str, Any]]:
        """Quick settings for sktime's ``check_estimator``."""
        return [
            {"estimator": SCNProRegressor(n_prototypes=count, filter_sizes=(0.5,), **_QUICK)}
            for count in (1, 2)
        ]


def _paired(X: Any, y: Any) -> Any:
    """sktime drops the index of ``y`` before ``_fit`` sees it."""
    has_ids = isinstance(X, pd.DataFrame) and isinstance(y, pd.Series | pd.DataFrame)
    return pair_by_id(y, unwrap(X).ids) if has_ids else y
