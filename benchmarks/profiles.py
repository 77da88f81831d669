"""Is a DNA prototype the motif that its transcription factor is known to bind?"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

_BASES = list("ACGT")
# The correlation from which two profiles are one motif.
ALIKE = 0.8


def weightiest(model, label):
    """The prototype of a class whose perfect match adds most to that class."""
    column = list(model.classes_).index(label)
    own = (prototype for prototype in model.prototypes_ if prototype.label == label)
    return max(own, key=lambda prototype: (1 - prototype.floor) * prototype.weights[column])


def most_telling(model, label, X):
    """The prototype that adds most to a class over the cases ``X``, counted from its floor."""
    column = list(model.classes_).index(label)
    above = model.transform(X) - [prototype.floor for prototype in model.prototypes_]
    return model.prototypes_[int((above.sum(axis=0) * model.coef_[column]).argmax())]


def jaspar_scores(model, X, known):
    """How like ``known`` the bound class's leading prototypes are, if they have profiles."""
    leaders = {"jaspar": most_telling(model, "1", X), "jaspar_weightiest": weightiest(model, "1")}
    return {
        name: motif_correlation(own.profile, known)
        for name, own in leaders.items()
        if own.profile is not None
    }


def motif_correlation(profile, known):
    """Pearson's r over all of ``known``, with ``profile`` at its best offset and strand.

    Both are frames of positions by letters. Beyond its ends a profile prefers no base, so a
    short overlap cannot score well.
    """
    profile, known = (frame[_BASES].to_numpy(dtype=float) for frame in (profile, known))
    profile, known = (rows - rows.mean(axis=1, keepdims=True) for rows in (profile, known))
    padded = np.pad(profile, [(len(known) - 1,) * 2, (0, 0)])
    # Reversing ACGT complements it.
    strands = [sliding_window_view(own, known.shape)[:, 0] for own in (padded, padded[::-1, ::-1])]
    windows = np.concatenate(strands).reshape(-1, known.size)
    norms = np.linalg.norm(windows, axis=1) * np.linalg.norm(known)
    return float(np.max(windows @ known.ravel() / np.maximum(norms, 1e-12)))
