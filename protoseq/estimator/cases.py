"""What the estimators that give one answer for a whole case share."""

from collections.abc import Callable
from functools import wraps
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from sklearn.base import TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from protoseq.estimator.base import SequenceEstimator
from protoseq.sequences.containers.unwrapping import may_have_row_per_step, rereadable


class CaseEstimator(TransformerMixin, SequenceEstimator):
    """Base of the classifiers and the regressor. Each is also a transformer."""

    _labels_each_step = False
    _adapter: ClassVar[str]  # the name of its class for sktime

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "transform" in vars(cls):
            cls.transform = _indexed_by_case(cls.transform)

    def fit_transform(self, X: Any, y: Any = None, **fit_params: Any) -> Any:
        """``fit``, and then ``transform`` the same cases.

        Parameters
        ----------
        X : container of series or tokens
        y : array-like
        **fit_params
            Passed to ``fit``.

        Returns
        -------
        ndarray of shape (n_cases, n_features_out)
        """
        return super().fit_transform(rereadable(X), y, **fit_params)

    def to_sktime(self) -> Any:
        """Wrap this estimator as a native sktime estimator, for sktime's pipelines and ensembles.

        Returns
        -------
        sktime classifier or regressor
            Its ``fit`` trains a clone of this estimator. It then forwards ``explain`` and
            ``prototypes_``.
        """
        from protoseq import sktime_adapter

        return getattr(sktime_adapter, self._adapter)(self)

    def __rmul__(self, transformer: Any) -> Any:
        return transformer * self.to_sktime()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        # Features are float64 whatever the input's type.
        tags.transformer_tags.preserves_dtype = ["float64"]
        return tags

    def _numbered_names(self, stem: str, input_features: Any) -> np.ndarray:
        check_is_fitted(self)
        if input_features is not None:
            known = getattr(self, "feature_names_in_", input_features)
            if not np.array_equal(known, input_features):
                raise ValueError("input_features is not equal to feature_names_in_.")
            if len(input_features) != getattr(self, "n_features_in_", len(input_features)):
                raise ValueError("input_features should have length equal to n_features_in_.")
        return np.array([f"{stem}{n}" for n in range(len(self.prototypes_))], dtype=object)


def _indexed_by_case(transform: Callable[..., Any]) -> Callable[..., Any]:
    """``set_output`` gives its frame the index of ``X``, which in a panel has a row per step."""

    @wraps(transform)
    def indexed(self: CaseEstimator, X: Any, *more: Any, **named: Any) -> Any:
        if not may_have_row_per_step(X) or (unwrapped := self._unwrap(X)).is_table:
            return transform(self, X, *more, **named)
        features = transform(self, unwrapped, *more, **named)
        return features.set_axis(unwrapped.ids) if isinstance(features, pd.DataFrame) else features

    return indexed
