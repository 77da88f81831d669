"""Outside opinions on whether two segments are alike. None of them looks inside the model."""

import os
import pickle
import re
import sqlite3
from contextlib import closing
from functools import cache
from itertools import compress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

# No estimator under test may use this model.
TEXT_MODEL = "sentence-transformers/all-mpnet-base-v2"
_N_STRANGERS = 100
_TEXTS_PER_BATCH = 512
_TOKEN = re.compile(r"\w+(?:['’]\w+)*|[^\w\s]")  # noqa: RUF001
_OTHER_STRAND = str.maketrans("ACGT", "TGCA")


def token_spans(text):
    """Where the words and marks stand, whatever the estimator's own tokenizer does."""
    return [token.span() for token in _TOKEN.finditer(text)]


def other_strand(bases):
    return bases[::-1].translate(_OTHER_STRAND)


class Judge:
    """Ranks a match among strangers: random windows of its prototype's width."""

    n_strangers = _N_STRANGERS  # fewer give a rougher limit, and cost less

    def width(self, segment):
        return len(segment)

    def window(self, case, width, rng):
        start = rng.integers(max(len(case) - width, 0) + 1)
        return case[start : start + width]

    def likeness(self, segments, prototype):
        """A score for each segment, higher for those more like ``prototype``."""
        raise NotImplementedError

    def prepare(self, segments):
        """Called once with all that will be compared, for a judge that works in batches."""

    def strangers(self, cases, width):
        rng = np.random.default_rng(width)
        rows = rng.integers(len(cases), size=_N_STRANGERS)
        return [self.window(cases[row], width, rng) for row in rows[: self.n_strangers]]

    def approves(self, pairs, cases):
        """For each (match, prototype), whether under a tenth of the strangers are closer."""
        widths = {self.width(prototype) for _, prototype in pairs}
        strangers = {width: self.strangers(cases, width) for width in widths}
        self.prepare([segment for group in (*pairs, *strangers.values()) for segment in group])
        verdicts, limits = [], {}
        for found, prototype in pairs:
            key = pickle.dumps(prototype)
            if key not in limits:
                scores = self.likeness(strangers[self.width(prototype)], prototype)
                limits[key] = np.sort(scores)[-self.n_strangers // 10]
            verdicts.append(self.likeness([found], prototype)[0] >= limits[key])
        return verdicts


class Shape(NamedTuple):
    """A prototype of series: every channel's values, and the channels that it reads."""

    values: np.ndarray
    channels: list[int]


class SeriesJudge(Judge):
    """Correlation, which ranks as the z-normalised distance does."""

    def width(self, prototype):
        return prototype.values.shape[1]

    def window(self, case, width, rng):
        return super().window(case.T, width, rng).T

    def likeness(self, segments, prototype):
        values, channels = prototype
        return [self._correlation(own[channels], values[channels]) for own in segments]

    @staticmethod
    def _correlation(*pair):
        shared = [series[:, : min(own.shape[1] for own in pair)] for series in pair]
        a, b = (series - series.mean(axis=1, keepdims=True) for series in shared)
        return np.sum(a * b) / (np.linalg.norm(a) * np.linalg.norm(b) + 1e-12)


class ProteinJudge(Judge):
    """The BLOSUM62 score of an alignment without gaps."""

    def __init__(self):
        from Bio.Align import substitution_matrices

        self.scores = dict(substitution_matrices.load("BLOSUM62"))

    def likeness(self, segments, prototype):
        aligned = (zip(own.upper(), prototype.upper(), strict=False) for own in segments)
        return [sum(self.scores.get(pair, -1) for pair in pairs) for pairs in aligned]


class DnaJudge(Judge):
    """The number of equal bases, on the better strand."""

    def likeness(self, segments, prototype):
        def equal(strand):
            return sum(map(str.__eq__, strand, prototype.upper()))

        forward = map(str.upper, segments)
        return [max(equal(own), equal(other_strand(own))) for own in forward]


class TextJudge(Judge):
    """The cosine under a sentence encoder. It is slow, so its vectors are kept on disk."""

    def width(self, segment):
        return len(token_spans(segment))

    def window(self, case, width, rng):
        spans = token_spans(case) or [(0, 0)]
        first = rng.integers(max(len(spans) - width, 0) + 1)
        last = min(first + max(width, 1), len(spans)) - 1
        return case[spans[first][0] : spans[last][1]]

    def approves(self, pairs, cases):
        """Nothing is closer to a text than itself, so such pairs are not encoded."""
        differ = [found.lower() != prototype.lower() for found, prototype in pairs]
        verdicts = iter(super().approves(list(compress(pairs, differ)), cases))
        return [next(verdicts) if own else True for own in differ]

    def prepare(self, segments):
        self.vectors = cached_vectors(set(segments))

    def likeness(self, segments, prototype):
        # One product at a time: a matrix product may round equal rows differently.
        return [self.vectors[segment] @ self.vectors[prototype] for segment in segments]


JUDGES = {"series": SeriesJudge, "protein": ProteinJudge, "dna": DnaJudge, "text": TextJudge}


def cached_vectors(texts):
    """Each text's unit vector. ``BENCHMARK_CACHE`` names the folder that keeps them."""
    folder = Path(os.environ.get("BENCHMARK_CACHE", Path(__file__).with_name("scratch")))
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{Path(TEXT_MODEL).name}.sqlite"
    with closing(sqlite3.connect(path, timeout=60)) as store:
        store.execute("CREATE TABLE IF NOT EXISTS vectors (text TEXT PRIMARY KEY, vector BLOB)")

        def stored(text):
            return store.execute("SELECT vector FROM vectors WHERE text = ?", [text]).fetchone()

        missing = sorted((text for text in texts if not stored(text)), key=lambda t: (len(t), t))
        for first in range(0, len(missing), _TEXTS_PER_BATCH):
            batch = missing[first : first + _TEXTS_PER_BATCH]
            rows = zip(batch, (vector.tobytes() for vector in embed(batch)), strict=True)
            with store:
                store.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", rows)
        return {text: np.frombuffer(stored(text)[0], np.float32) for text in texts}


@torch.inference_mode()
def embed(texts):
    """Texts of one length go through together, so none is padded."""
    tokenizer, encoder = _text_model()
    pieces, vectors = tokenizer(texts, truncation=True, max_length=64).input_ids, {}
    for length in set(map(len, pieces)):
        rows = [row for row, own in enumerate(pieces) if len(own) == length]
        states = encoder(torch.tensor([pieces[row] for row in rows])).last_hidden_state
        vectors.update(zip(rows, torch.nn.functional.normalize(states.sum(dim=1)), strict=True))
    return np.stack([vectors[row].numpy() for row in range(len(texts))])


@cache
def _text_model():
    from transformers import AutoModel, AutoTokenizer

    return AutoTokenizer.from_pretrained(TEXT_MODEL), AutoModel.from_pretrained(TEXT_MODEL)
