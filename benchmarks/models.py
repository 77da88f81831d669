"""Every model that a suite can name."""

from benchmarks.data import LOGS
from benchmarks.linear import LinearPeer, terms_for
from benchmarks.networks import Cnn, Gru, NetworkPeer
from benchmarks.peers import Rpni
from protoseq import SCNProClassifier, VQRNNClassifier

SPARSITY = {f"scnpro-sparsity-{value}": {"sparsity": value} for value in (0, 0.3, 3)}
SCNPRO = SPARSITY | {
    "scnpro": {},
    "scnpro-pretrained": {"embeddings": "sentence-transformers/all-MiniLM-L6-v2"},
}
VQRNN = {
    "vqrnn": {},
}
_ON_SEGMENTS = {"prototype_init": "segments"}
# Changes to the paper's method: its ablation, then our departures, each on top of the last.
PAPER = {
    "paper": {},
    "no-clustering": {"clustering_weight": 0},
    "no-evidence": {"evidence_weight": 0},
    "no-diversity": {"diversity_weight": 0},
    "1-start-on-segments": _ON_SEGMENTS,
    "2-tie": _ON_SEGMENTS | {"projection": "tied"},
    "3-solve-head": _ON_SEGMENTS | {"projection": "tied", "refit_head": True},
}


def task_of(split):
    if not isinstance(split.X_train[0], str):
        return "ecg"
    return "text" if any(" " in text for text in split.X_train[:100]) else "protein"


def make_model(name, split, seed, dataset=""):
    """``dataset`` chooses the linear peer's terms, and class weights for rare faults in logs."""
    task, is_small = task_of(split), len(split.y_train) < 2_000
    if name in SCNPRO:
        weights = "balanced" if dataset in LOGS else None
        return SCNProClassifier(random_state=seed, class_weight=weights, **SCNPRO[name])
    if name in VQRNN:
        return VQRNNClassifier(random_state=seed, **VQRNN[name])
    if name in PAPER:
        # The paper's widths suit heartbeats. Other series get shares of their length.
        shape = {"filter_sizes": "auto", "n_prototypes": 5} if task == "ecg" and is_small else {}
        return SCNProClassifier.from_paper(task, random_state=seed, **shape | PAPER[name])
    if name == "cnn":
        sizes = SCNProClassifier.from_paper(task).filter_sizes
        if task == "ecg" and is_small:
            sizes = [max(3, round(share * split.X_train.shape[-1])) for share in (0.1, 0.25, 0.5)]
        return NetworkPeer(Cnn, sizes, n_steps=300 if is_small else 2_500, seed=seed)
    if name == "gru":
        n_steps = 400 if len(split.y_train) < 20_000 else 5_000
        return NetworkPeer(Gru, n_patches=8, n_steps=n_steps, seed=seed)
    if name in ("linear", "linear-aligned"):
        return LinearPeer(terms_for(dataset) if name == "linear" else "placed", seed)
    return {"rpni": Rpni}[name]()
