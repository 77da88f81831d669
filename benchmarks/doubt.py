"""How often ``is_unfamiliar`` flags ordinary test cases, and cases that mean nothing."""

import warnings

import numpy as np

from benchmarks.data import IRREGULAR, UCR16, UCR32, kind_of, load
from protoseq import SCNProClassifier

SERIES = [*UCR32, *UCR16, *IRREGULAR, "mitbih/5000", "mitbih-patients/5000"]
TOKENS = ["sst2", "trec", "amazon-binary/5000", "banking77", "waimai_zh", "pfam/5000"]
TOKENS += ["chip_ELK1", "splice", "hdfs", "adfa_ld"]
_ORDINARY, _SPOILED = 1_000, 100


def measure_doubt(dataset, model, seed, folder):
    """The flag is learned from the cases and not from the model, so the smallest model will do."""
    split, rng = load(dataset, folder), np.random.default_rng(seed)
    cases = [split.X_test[row] for row in rng.permutation(len(split.y_test))[:_ORDINARY]]
    tiny = {"encoder": "convolution", "n_prototypes": 1, "filter_sizes": (1,), "max_epochs": 1}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        clf = SCNProClassifier(random_state=seed, refit_head=False, **tiny)
        clf.fit(split.X_train, split.y_train)
        values = [explanation.case.values for explanation in clf.explain(cases[:_SPOILED])]
        spoil = _spoiled_series if kind_of(dataset) == "series" else _spoiled_tokens
        return {
            name: np.mean([explanation.is_unfamiliar for explanation in clf.explain(X)])
            for name, X in ({"ordinary": cases} | spoil(values, rng)).items()
        }


def _spoiled_series(cases, rng):
    """Noise and flat lines keep each channel's mean, and noise its spread too."""
    means = [np.nanmean(case, axis=1, keepdims=True) + np.zeros(case.shape) for case in cases]
    spreads = [np.nanstd(case, axis=1, keepdims=True) for case in cases]
    return {
        "noise": [rng.normal(mean, spread) for mean, spread in zip(means, spreads, strict=True)],
        "shuffled": [rng.permutation(case, axis=1) for case in cases],
        "flat": means,
    }


def _spoiled_tokens(cases, rng):
    """Noise draws evenly from the tokens of these cases."""
    known = sorted({token for case in cases for token in case})
    return {
        "noise": [rng.choice(known, len(case)).tolist() for case in cases],
        "shuffled": [rng.permutation(case).tolist() for case in cases],
        "flat": [list(case[:1] * len(case)) for case in cases],
        "unknown": [[f"qzx{n}" for n in range(len(case))] for case in cases],
    }
