"""SCNPro beside STREME: which of each other's motifs they find, and how long they take.

The MEME suite's ``streme`` must be on the PATH.
"""

import io
import resource
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.data import load, load_jaspar
from benchmarks.profiles import ALIKE, motif_correlation
from benchmarks.timing import timed, warm_up
from protoseq import SCNProClassifier


def run_streme(positives, controls, seed):
    """Its motifs with default settings, in the order found, and its CPU seconds."""
    with tempfile.TemporaryDirectory() as folder:
        command = ["streme", "--dna", "--text", "--seed", str(seed)]
        for option, cases in (("p", positives), ("n", controls)):
            path = Path(folder, option)
            path.write_text("".join(f">{n}\n{case}\n" for n, case in enumerate(cases)))
            command += [f"--{option}", str(path)]
        before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
        text = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return significant_motifs(text), resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before


def significant_motifs(text):
    """STREME also prints the three motifs that failed its test, after which it stopped."""
    profiles = []
    for block in text.split("letter-probability matrix:")[1:]:
        head, rest = block.split("\n", 1)
        fields = dict(zip(*[iter(head.split())] * 2, strict=True))
        rows = np.loadtxt(io.StringIO(rest), max_rows=int(fields["w="]))
        if float(fields.get("P=") or fields["E="]) < 0.05:
            profiles.append(pd.DataFrame(rows, columns=list("ACGT")))
    return profiles


def n_recovered(wanted, found):
    """Two motifs are the same if one holds the other."""
    return sum(
        any(max(motif_correlation(a, b), motif_correlation(b, a)) >= ALIKE for b in found)
        for a in wanted
    )


def measure_beside_streme(dataset, model, seed, folder):
    split, estimator = load(dataset, folder), SCNProClassifier(random_state=seed)
    X, is_bound = np.array(split.X_train), split.y_train == "1"
    theirs, streme_s = run_streme(X[is_bound], X[~is_bound], seed)
    warm_up(estimator, split)
    _, fit_s = timed(estimator.fit, split.X_train, split.y_train)
    ours = [own.profile for own in estimator.prototypes_ if own.kind == "pattern"]
    return {
        "motifs": len(ours),
        "streme_motifs": len(theirs),
        "also_in_streme": n_recovered(ours, theirs),
        "recovered": n_recovered(theirs, ours),
        "recovered_of_first_5": n_recovered(theirs[:5], ours),
        "streme_jaspar": motif_correlation(theirs[0], load_jaspar(dataset, folder)),
        "fit_s": fit_s,
        "streme_s": streme_s,
    }
