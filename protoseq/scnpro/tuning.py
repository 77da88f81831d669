"""The tuned numbers of the training that all encoders share."""

from dataclasses import dataclass


@dataclass(frozen=True)
class StudentTuning:
    """Each encoder's own tuning extends this. Rates are multiples of the learning rate."""

    # On the roots of the contributions, at a sparsity of 1. It trades accuracy for brevity.
    penalty: float = 0.0
    # Of matches. It keeps a class from leaning on one prototype, and so costs brevity.
    dropout: float = 0.0
    # Higher rates move further from the solved start, for better or for worse.
    weight_rate: float = 5.0
    radius_rate: float = 1.0
    share_rate: float = 1.0
    # The part of each class's prototypes, the least precise, that may count for other classes too.
    sharing: float = 0.8
    # The part of the epochs that come before weightless prototypes are dropped.
    first_stage: float = 0.7
    # A prototype with less weight is dropped. More gives a shorter list, and loses rare evidence.
    least_weight: float = 0.05
    # The part of the steps that a warm start takes. More is slower, and nearer to a fresh fit.
    warm_share: float = 0.5
