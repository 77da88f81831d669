"""What the report's terms mean, for a reader who gets it without the manual."""

from typing import Any

from protoseq.display.parts.html import folded
from protoseq.display.parts.wording import predicts_number

_STATES = {
    "State": "What the model remembers of a case so far. Each step leads from one to the next, "
    "and the last one gives the prediction.",
    "Prototype": "The start of a real training case that leads to a state.",
}
_MATCHES = {
    "Prototype": "A piece of a real training case. The model looks for it in every new case.",
    "Similarity": "How like a prototype its best match in a case is. 1 is a perfect match.",
    "Baseline": "What the model says when nothing matches.",
}
_CLASSES = {
    "Floor": "The similarity at which a prototype does not match, and says nothing about a case.",
    "Weight, worth": "How much a prototype counts. Its worth is what a perfect match adds.",
    "Evidence, margin": "A match's evidence is its similarity above the floor, times its weight. "
    "With the baseline, it adds up to the margin: the log of the odds that the prediction is right "
    "and the next likeliest answer wrong.",
    "Support": "The share of its class's training cases that a prototype matches.",
    "Precision of a prototype": "The share of the training cases it matches that are of its class.",
}
_NUMBERS = {
    "Weight": "What a perfect match adds to the prediction, in the target's units.",
    "Evidence": "A match's similarity times its weight. With the baseline, it is the prediction.",
    "Support": "The share that a prototype matches of its half of the training cases: those with "
    "the higher targets if it raises the prediction, and else the lower.",
    "Precision": "The share of the training cases it matches that are in that half.",
}


def key_html(prototypes: Any) -> str:
    terms = _MATCHES | (_NUMBERS if predicts_number(prototypes) else _CLASSES)
    terms = terms if prototypes.branches else _STATES
    items = "".join(f"<dt>{term}</dt><dd>{meaning}</dd>" for term, meaning in terms.items())
    return folded("How to read this page", f"<dl>{items}</dl>")
