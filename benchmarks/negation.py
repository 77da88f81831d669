"""Sentences that differ by a negation, for models of sentiment. The pairs are model-labelled."""

from pathlib import Path

import numpy as np

from benchmarks.data import read_table

# The data sets whose models are asked, each with its label for praise.
NEGATION_SETS = {"amazon-binary": True, "sst2": "positive"}


def negation_scores(model, positive):
    """Accuracy on the plain sentences, on the negated ones, and on both of a pair."""
    pairs = read_table(Path(__file__).with_name("negation.tsv"))
    is_praise = (pairs["plain_label"] == "positive").to_numpy()
    plain, negated = (model.predict(list(pairs[side])) == positive for side in ("plain", "negated"))
    plain, negated = plain == is_praise, negated != is_praise
    return {"plain": np.mean(plain), "negated": np.mean(negated), "pairs": np.mean(plain & negated)}
