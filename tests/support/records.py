"""Records built by hand, whose right answers can be worked out on paper."""

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from protoseq.explanations import Case, MatchExplanation, Prototype, Prototypes
from protoseq.explanations.cases import written


def profile_of(motif, alphabet="ACGT", sure=0.91):
    """A profile that wants each letter of ``motif``, and anything where it has a dot."""
    rows = np.array([[letter == own for own in alphabet] for letter in motif])
    rows = np.where(rows, sure, (1 - sure) / (len(alphabet) - 1))
    return pd.DataFrame(rows / rows.sum(axis=1, keepdims=True), columns=list(alphabet))


def prototype(values, label, weights, **fields):
    if isinstance(values, str):
        fields["text"] = values
        values = tuple(values.split() if fields.get("profile") is None else values)
    stop = values.shape[1] if isinstance(values, np.ndarray) else len(values)
    return Prototype(
        values, label, 0, None, 0, stop, np.array(weights, float), np.ones(2), **fields
    )


def prototypes(items, classes, **fields):
    return Prototypes(tuple(items), np.array(classes), branches=(0,) * len(items), **fields)


def text_case(text, by_letter=False):
    tokens, spans, position = list(text) if by_letter else text.split(), [], 0
    for token in tokens:
        start = text.index(token, position)
        position = start + len(token)
        spans.append((start, position))
    case = Case(tuple(tokens), text, tuple(spans))
    assert written(case, 0, len(tokens))["text"] == text
    return case


def explanation(case, records, found, intercept=None, reverse=None):
    """``found`` maps a prototype's number to its start and similarity. The rest do not match."""
    pairs = [found.get(n, (0, own.floor)) for n, own in enumerate(records)]
    starts, similarities = (np.array(column) for column in zip(*pairs, strict=True))
    length = case.values.shape[1] if isinstance(case.values, np.ndarray) else len(case.values)
    stops = np.minimum(starts + [own.stop - own.start for own in records], length)
    offsets = np.zeros(len(records.classes)) if intercept is None else np.array(intercept, float)
    logits = similarities @ records.weights + offsets
    proba = softmax(logits) if intercept is None else expit(logits)
    label = records.classes[logits.argmax()].item() if intercept is None else (proba > 0.5) * 1
    is_reverse = None if reverse is None else np.isin(np.arange(len(records)), reverse)
    matches = (similarities, starts, stops, is_reverse)
    return MatchExplanation(label, proba, logits, offsets, case, records, *matches)


def review(found=None, text="a waste of money but nice screen and it broke"):
    """By default: +3 and +0.6 for bad, +0.8 for good, +0.25 for fair, and baselines 1.4, 1, 0.5."""
    records = prototypes(
        [
            prototype("waste of cash", "bad", [5, 0, 0], floor=0.2, support=0.3, precision=0.95),
            prototype("great", "good", [0, 0, 2], floor=0.5, support=0.4, precision=0.8),
            prototype("screen", "fair", [0, 1, 0], floor=0.5, support=0.1, precision=0.5),
            prototype("broken", "bad", [1, 0, 0], floor=0.2, support=0.2, precision=0.9),
            prototype("refund", "bad", [1, 0, 0], floor=0.2, support=0.05, precision=1.0),
        ],
        ["bad", "fair", "good"],
    )
    usual = {0: (1, 0.8), 1: (5, 0.9), 2: (6, 0.75), 3: (9, 0.8)}
    return explanation(text_case(text), records, usual if found is None else found)


def binding_site(alphabet="ACGT"):
    """GT.AAC on the reverse strand at 4, and an anchored CCCC on the forward one at 12."""
    spell = str.maketrans("ACGT", alphabet)
    motif, other = (profile_of(own.translate(spell), alphabet) for own in ("GT.AAC", "CCCC"))
    records = prototypes(
        [
            prototype("GTAAAC".translate(spell), "bound", [4, 0], floor=0.25, profile=motif),
            prototype("CCCC", "free", [0, 2], floor=0.5, profile=other, anchor=(10, 14)),
        ],
        ["bound", "free"],
        both_strands=True,
    )
    case = text_case("AAAAGTTCACAACCGCAAAA".translate(spell), by_letter=True)
    return explanation(case, records, {0: (4, 1.0), 1: (12, 0.75)}, reverse=[0])


def recording():
    """Twelve channels. A bump in channel 10 is matched within its anchor, and one in 3 against."""
    values = np.random.default_rng(0).normal(size=(12, 100)) / 10
    bump = np.hanning(20)
    values[10, 30:50] += bump
    values[3, 70:90] -= bump
    shape = np.tile(bump, (12, 1))
    records = prototypes(
        [
            prototype(shape, "fault", [4, 0], floor=0.25, channels=(10,), anchor=(25, 40)),
            prototype(-shape, "sound", [0, 2], floor=0.25, channels=(3, 4)),
        ],
        ["fault", "sound"],
    )
    case = Case(values, channel_names=tuple(f"sensor {n}" for n in range(12)))
    return explanation(case, records, {0: (30, 0.95), 1: (70, 0.6)})


def tagged_review():
    """Multi-label: anger and grief are predicted, and joy is not."""
    records = prototypes(
        [
            prototype("furious", "anger", [4, 0, 0]),
            prototype("sad", "grief", [0, 6, 0]),
            prototype("glad", "joy", [0, 0, 3]),
        ],
        ["anger", "grief", "joy"],
    )
    found = {0: (1, 0.75), 1: (3, 0.8)}
    return explanation(text_case("so angry and unhappy"), records, found, [-2, -1, -3])
