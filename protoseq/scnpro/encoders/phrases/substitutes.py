"""The other words that each place of a prototype accepts.

Only words that are alike without the labels are offered. The labels may then lower a word's
likeness or refuse it, as with "bad" for "good", but never raise it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import optimize, sparse

from protoseq.automata.walking import Strings
from protoseq.features.word_vectors import PretrainedSpace, context_vectors
from protoseq.objectives import Objective
from protoseq.scnpro.config import Config
from protoseq.scnpro.encoders.base import Kept
from protoseq.scnpro.encoders.phrases.matcher import PhraseMatcher
from protoseq.scnpro.encoders.phrases.screening import above_usual
from protoseq.scnpro.encoders.phrases.spelling import Speller
from protoseq.scnpro.encoders.phrases.tuning import PhraseTuning
from protoseq.scnpro.selection import SoftTargets
from protoseq.sequences.tokens.cases import Vocabulary

_WORDS_PER_CHUNK = 256
# Keeps a prototype's own word nearer to it than any other.
_MOST_LIKENESS = 0.95


@dataclass(frozen=True)
class Lexicon:
    """What is known of words beyond their counts: their spelling, and any pretrained vectors."""

    vocabulary: Vocabulary
    objective: Objective
    tuning: PhraseTuning
    space: PretrainedSpace | None
    slopes: np.ndarray  # (dim, classes), from a word's vector to the weights expected of it

    @classmethod
    def of(
        cls,
        config: Config,
        vocabulary: Vocabulary,
        strings: Strings,
        targets: SoftTargets,
        tuning: PhraseTuning,
    ) -> Self:
        space, slopes = None, np.zeros((0, targets.wanted.shape[1]), np.float32)
        if config.embeddings is not None:
            space = PretrainedSpace.of(config.embeddings, vocabulary, config.embedding_dim)
            slopes = tuning.meaning_share * _fit_slopes(strings, space.vectors, targets)
        return cls(vocabulary, targets.objective, tuning, space, slopes)

    def expected_weights(self) -> np.ndarray:
        """``(token numbers, classes)``, by meaning alone. Without pretrained vectors, zeros."""
        if self.space is None:
            return np.zeros((len(self.vocabulary), self.slopes.shape[1]), np.float32)
        return above_usual(self.space.vectors @ self.slopes, self.objective)

    def vectors(
        self, numbers: np.ndarray, strings: Strings, dim: int, rng: np.random.Generator
    ) -> np.ndarray:
        """Where these words lie, for drawing them."""
        if self.space is None:
            return context_vectors(strings, numbers, dim, rng)
        return self.space.vectors[numbers]

    def substitutes(
        self, phrases: np.ndarray, words: np.ndarray, weights: np.ndarray, kept: Kept
    ) -> tuple[np.ndarray, np.ndarray, tuple[Any, ...]]:
        """Rows of a word, a prototype and a place; their likeness; and the unseen words in them.

        ``weights`` are those that the screening gave ``words``. Unseen words are numbered on from
        the vocabulary. ``phrases`` begin with the kept ones, and their rows come first.
        """
        n_known, widths = len(self.vocabulary), np.count_nonzero(phrases, axis=1)
        keys = [*map(self.vocabulary.key, self.vocabulary.tokens)]
        is_kept = np.arange(len(phrases)) < len(kept.labels)
        offers = _offers(phrases, _alike_by_spelling(keys))
        if is_kept.any():
            # Those gain only the forms that they used to read as their words, being unknown.
            was_read = kept.matcher.reads_unknown & (offers["word"] >= len(kept.reader.vocabulary))
            offers = offers[was_read | ~is_kept[offers["prototype"]]]
        # Meaning is for the narrowest prototypes. A phrase is chosen for its very words, and
        # "great and" must not accept "great but".
        narrowest = phrases * ((widths == widths.min()) & ~is_kept)[:, None]
        own = np.setdiff1d(narrowest, 0)
        space = self.space and self.space.with_words_like(own)
        if space is not None:
            alike = _alike_by_meaning(space.vectors, own, self.tuning)
            offers = pd.concat([offers, _offers(narrowest, alike)], ignore_index=True)
        effects = replace(self, space=space).expected_weights()
        effects[words] = weights
        if not self.objective.has_intercept:
            effects -= effects.mean(axis=1, keepdims=True)
        barred = {self.vocabulary.key(own[0]) for own in kept.dropped if len(own) == 1}
        all_keys = pd.Index([None, *keys, *(space.unseen if space else ())], dtype=object)
        offers = offers[~all_keys.isin([*barred, *kept.matcher.vetoed])[offers["word"]]]
        offers = _choose(phrases, is_kept, offers, effects, self.tuning)
        table, likeness = _appended(kept.matcher, offers, self.tuning.most_accepted - 1)
        is_new = table[:, 0] >= n_known
        used, ranks = np.unique(table[is_new, 0] - n_known, return_inverse=True)
        table[is_new, 0] = n_known + ranks
        return table, likeness, () if space is None else tuple(space.unseen[n] for n in used)


def _fit_slopes(strings: Strings, vectors: np.ndarray, targets: SoftTargets) -> np.ndarray:
    """A linear model with a ridge, on the sum of each case's distinct words' vectors."""
    cells = (np.ones(len(strings.symbols), np.float32), (strings.owners(), strings.symbols))
    sums = sparse.csr_array(cells, (len(strings.lengths), len(vectors))).sign() @ vectors
    features = np.column_stack([sums - sums.mean(axis=0), np.ones(len(sums), np.float32)])
    wanted, weights = targets.wanted.astype(np.float32), targets.weights.astype(np.float32)
    shape = features.shape[1], wanted.shape[1]

    def loss_and_gradient(flat: np.ndarray) -> tuple[float, np.ndarray]:
        errors = features @ flat.reshape(shape).astype(np.float32)
        loss = targets.objective.loss(errors, wanted, weights)
        return loss + flat @ flat / 2, (features.T @ errors).ravel() + flat

    found = optimize.minimize(
        loss_and_gradient,
        np.zeros(shape).ravel(),
        jac=True,
        method="L-BFGS-B",
        options={"maxiter": 50},
    )
    return found.x.reshape(shape)[:-1].astype(np.float32)


def _alike_by_spelling(keys: Sequence[Any]) -> pd.DataFrame:
    speller = Speller(keys)
    rows = [
        (number, position + 1, likeness)
        for number, key in enumerate(keys, start=1)
        for position, likeness in speller.forms(key).items()
    ]
    return _pairs(*np.array(rows).reshape(-1, 3).T)


def _alike_by_meaning(vectors: np.ndarray, own: np.ndarray, tuning: PhraseTuning) -> pd.DataFrame:
    parts = []
    for chunk in np.array_split(own, 1 + len(own) // _WORDS_PER_CHUNK):
        cosines = vectors[chunk] @ vectors.T
        rows, words = np.nonzero(cosines >= tuning.least_cosine)
        parts.append(_pairs(words, chunk[rows], cosines[rows, words]))
    return pd.concat(parts).query("word != own")


def _pairs(words: np.ndarray, own: np.ndarray, likeness: np.ndarray) -> pd.DataFrame:
    """Token numbers: each ``word`` that is like an ``own`` word, with their ``likeness``."""
    columns = {"word": words.astype(np.int64), "own": own.astype(np.int64)}
    return pd.DataFrame(columns | {"likeness": likeness.clip(max=_MOST_LIKENESS)})


def _offers(phrases: np.ndarray, alike: pd.DataFrame) -> pd.DataFrame:
    """The pairs of ``alike``, once for each ``prototype`` and ``place`` that has the own word."""
    prototypes, places = np.nonzero(phrases)
    slots = pd.DataFrame({"prototype": prototypes, "place": places, "own": phrases[phrases > 0]})
    return slots.merge(alike)


def _choose(
    phrases: np.ndarray,
    is_kept: np.ndarray,
    offers: pd.DataFrame,
    effects: np.ndarray,
    tuning: PhraseTuning,
) -> pd.DataFrame:
    """The offers that stand, the likest first. ``effects`` is what each word adds to each class."""
    offers = offers.sort_values(["likeness", "word"], ascending=[False, True])
    offers = offers.drop_duplicates(["prototype", "place", "word"])
    is_single = np.count_nonzero(phrases, axis=1) == 1
    offers["is_single"] = is_single[offers["prototype"]]

    offered, own = effects[offers["word"]], effects[offers["own"]]
    agreement = (offered * own).sum(axis=1)
    shares = agreement / (np.square(own).sum(axis=1) + 1e-12)
    # A word in a phrase may say nothing on its own. It is enough that the other does not oppose it.
    # So it is for a kept prototype, which responded to the word before.
    limits = np.where(offers["is_single"] & ~is_kept[offers["prototype"]], shares, agreement >= 0)
    offers["likeness"] = np.minimum(offers["likeness"], limits)
    offers = offers[offers["likeness"] >= tuning.least_likeness]

    # A word counts for one single word at most: itself, or else the one that it is most like.
    is_taken = offers["word"].isin(phrases[is_single, 0]) | offers.duplicated(["is_single", "word"])
    return offers[~(offers["is_single"] & is_taken)]


def _appended(old: PhraseMatcher, offers: pd.DataFrame, most: int) -> tuple[np.ndarray, np.ndarray]:
    """The substitutes of ``old``, and then those offers for which their place has room."""
    table = np.vstack([old.substitutes, offers[["word", "prototype", "place"]]]).astype(np.int32)
    # Rounded as the views show it, so that they hide nothing.
    likeness = np.append(old.likeness, offers["likeness"].to_numpy(float).round(2))
    ranks = pd.DataFrame(table).groupby([1, 2]).cumcount().to_numpy()
    has_room = (ranks < most) | (np.arange(len(table)) < len(old.likeness))
    return table[has_room], likeness[has_room]
