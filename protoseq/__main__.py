"""A tour of both models, which needs no network."""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from sktime.datasets import load_gunpoint

from protoseq.datasets import make_tomita
from protoseq.inspection.report import report
from protoseq.scnpro.classifier import SCNProClassifier
from protoseq.vqrnn.classifier import VQRNNClassifier

_THINGS = ["screen", "battery", "tablet", "charger", "case", "camera"]
_REMARKS = {
    "satisfied": [
        "is lovely",
        "works well",
        "is worth the price",
        "is not bad",
        "is easy to use",
        "keeps going",
    ],
    "unhappy": [
        "is bad",
        "keeps crashing",
        "is not worth the price",
        "is a waste of money",
        "is hard to use",
        "broke",
    ],
}


def explain_series(folder: Path) -> None:
    X_train, y_train = load_gunpoint(split="train", return_type="numpy2D")
    X_test, y_test = load_gunpoint(split="test", return_type="numpy2D")
    classifier = SCNProClassifier(random_state=0).fit(X_train, y_train)
    print("SCNPro on GunPoint: is a hand drawing a gun (1) or pointing a finger (2)?")
    print(f"Test accuracy: {classifier.score(X_test, y_test):.3f}\n")
    explanation = classifier.explain(X_test)[0]
    print(explanation, end="\n\n")
    figure = Figure(figsize=(10, 7.5))
    explanation.plot(figure.add_axes((0.02, 0.01, 0.96, 0.98)))
    figure.savefig(folder / "explanation.png")
    report(classifier, X_test, y_test, folder / "report.html")


def explain_text() -> None:
    texts, labels = make_reviews(random_state=0)
    classifier = SCNProClassifier(random_state=0).fit(texts[:-100], labels[:-100])
    print("SCNPro on generated product reviews")
    print(f"Test accuracy: {classifier.score(texts[-100:], labels[-100:]):.3f}\n")
    review = "The screen is lovely, but it keeps crashing and is not worth the price."
    print(review, classifier.explain([review])[0], sep="\n", end="\n\n")


def make_reviews(random_state: int) -> tuple[list[str], list[str]]:
    """Each has two remarks of its own mood, and sometimes one of the other."""
    rng, texts = np.random.default_rng(random_state), []
    labels = ["satisfied", "unhappy"] * 250
    for label, other in zip(labels, labels[::-1], strict=True):
        remarks = [
            *rng.choice(_REMARKS[label], 2, replace=False),
            *rng.choice(_REMARKS[other], int(rng.random() < 0.4)),
        ]
        texts.append(
            " ".join(f"The {rng.choice(_THINGS)} {remark}." for remark in rng.permutation(remarks))
        )
    return texts, labels


def learn_language(folder: Path) -> None:
    X, y = make_tomita(4, label_noise=0.05, random_state=0)
    classifier = VQRNNClassifier(random_state=0).fit(X, y)
    accuracy = classifier.score(*make_tomita(4, max_length=60, random_state=1))
    print("VQ-RNN on the strings without '000', with 5% of the training labels wrong")
    print(f"Test accuracy on longer strings: {accuracy:.3f}\n")
    automaton = classifier.automaton_.minimize()
    print(automaton, end="\n\n")
    figure = Figure(figsize=(5.5, 5.5), layout="constrained")
    automaton.plot(figure.add_subplot())
    figure.savefig(folder / "automaton.png")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m protoseq", description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("protoseq-demo"), help="output folder")
    folder = parser.parse_args().out
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        parser.error(f"cannot create the output folder: {error}")
    explain_series(folder)
    explain_text()
    learn_language(folder)
    for name in ("explanation.png", "report.html", "automaton.png"):
        print(f"Wrote {folder / name}")


if __name__ == "__main__":
    main()
