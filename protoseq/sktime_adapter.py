"""A native sktime classifier around a protoseq estimator."""

from typing import Any, ClassVar

import numpy as np
from sklearn.base import clone
from sktime.classification.base import BaseClassifier

from protoseq.scnpro.classifier import SCNProClassifier
from protoseq.vqrnn.classifier import VQRNNClassifier


class SktimeClassifier(BaseClassifier):
    """What ``to_sktime()`` returns. It fits a clone of ``estimator``.

    Parameters
    ----------
    estimator : SCNProClassifier or VQRNNClassifier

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

    _tags: ClassVar[dict[str, Any]] = {
        "authors": "protoseq",
        "maintainers": "protoseq",
        # With "numpy3D" beside it, sktime would try to stack panels of unequal length.
        "X_inner_mtype": "df-list",
        "capability:multivariate": True,
        "capability:unequal_length": True,
        "capability:missing_values": True,
        "capability:predict_proba": True,
    }

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator
        super().__init__()

    @property
    def prototypes_(self) -> Any:
        """The fitted estimator's prototypes."""
        return self._fitted_estimator().prototypes_

    def explain(self, X: Any) -> Any:
        """The fitted estimator's explanations of ``X``."""
        return self._fitted_estimator().explain(X)

    @classmethod
    def get_test_params(cls, parameter_set: str = "default") -> list[dict[str, Any]]:
        """Quick settings for sktime's ``check_estimator``."""
        quick: dict[str, Any] = {"max_epochs": 1, "random_state": 0}
        return [
            {"estimator": SCNProClassifier(n_prototypes=1, filter_sizes=(0.5,), **quick)},
            {"estimator": VQRNNClassifier(n_prototypes=8, **quick)},
        ]

    def _fit(self, X: Any, y: Any) -> "SktimeClassifier":
        self.estimator_ = clone(self.estimator).fit(X, y)
        return self

    def _predict(self, X: Any) -> np.ndarray:
        return self.estimator_.predict(X)

    def _predict_proba(self, X: Any) -> np.ndarray:
        return self.estimator_.predict_proba(X)

    def _fitted_estimator(self) -> Any:
        self.check_is_fitted()
        if not hasattr(self, "estimator_"):
            raise AttributeError(
                "sktime fitted no single model, as y has one class or several columns. "
                "Fit the protoseq estimator itself to explain it."
            )
        return self.estimator_
