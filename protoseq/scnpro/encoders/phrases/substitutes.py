"""The other words that may stand in each place of a prototype, and how alike they may become."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from protoseq.automata.walking import Strings
from protoseq.features.token_teacher import TokenTeacher
from protoseq.features.word_vectors import WordSpace
from protoseq.scnpro.encoders.phrases.candidates import Phrases
from protoseq.sequences.tokens.cases import UNKNOWN
from protoseq.state import State

# The most likeness that training may give a word that is unrelated, and one that is a near twin.
_UNRELATED, _TWIN = 0.12, 0.95
# With pretrained vectors, words less alike than this need not be called on.
_LEAST_PRETRAINED = 0.2
# Of two negators, and at least of two negated words that say the same, as in "not good", "not fun".
_NEGATORS_ALIKE, _NEGATED_ALIKE = 0.85, 0.45
# A word or pair that is more common than the prototype's own must be at least this like it.
# Otherwise most of a prototype's matches, and so its support, would be another phrase's.
_LEAST_IF_COMMONER = 0.45
_TRIED_PER_PLACE = 120
# For a word that was seen beside the phrase's next word, in choosing which to try.
_SEEN_BONUS = 0.3
_LEAST_SHARE = 0.05
_WORDS_PER_CHUNK = 64


class _Offers(NamedTuple):
    substitutes: np.ndarray  # rows of a token number, a prototype and a place in it
    shares: np.ndarray  # of the prototype's effect that the teacher gives with this word
    likeness: np.ndarray  # without labels


def starting_substitutes(
    phrases: Phrases, space: WordSpace, teacher: TokenTeacher, real: Strings
) -> State:
    """Each starts at its share of the prototype's effect, or at its limit if that is less."""
    parts = [
        _for_words(phrases, space, teacher, real),
        *_for_phrases(phrases, space, teacher, real),
    ]
    offers = _Offers(*map(np.concatenate, zip(*parts, strict=True)))
    is_good, limits = offers.shares > _LEAST_SHARE, _limit(offers.likeness)
    is_good &= offers.substitutes[:, 0] != UNKNOWN
    return {
        "substitutes": offers.substitutes[is_good].astype(np.int32),
        "likeness": np.minimum(offers.shares, limits)[is_good],
        "max_likeness": limits[is_good],
    }


def _limit(likeness: np.ndarray) -> np.ndarray:
    return _UNRELATED + (_TWIN - _UNRELATED) * likeness


def _is_eligible(likeness: np.ndarray, is_commoner: np.ndarray, space: WordSpace) -> np.ndarray:
    least = np.where(is_commoner, _LEAST_IF_COMMONER, _LEAST_PRETRAINED * space.is_pretrained)
    return likeness >= least


def _chunks(numbers: np.ndarray) -> Iterator[np.ndarray]:
    return (numbers[n : n + _WORDS_PER_CHUNK] for n in range(0, len(numbers), _WORDS_PER_CHUNK))


def _for_words(phrases: Phrases, space: WordSpace, teacher: TokenTeacher, real: Strings) -> _Offers:
    """A word stands in for one prototype: the most alike of those that can carry its effect."""
    singles, words = np.flatnonzero(phrases.widths == 1), np.arange(len(space.vectors))
    effects = teacher.effects(words[:, None])
    squares = np.square(effects).sum(axis=1) + 1e-12
    best, uses = np.zeros((4, len(words))), np.bincount(real.symbols, minlength=len(words))
    for part in _chunks(singles):
        own = phrases.numbers[part, 0]
        likeness, products = space.likeness(own), effects[own] @ effects.T
        shares = products / squares[own, None]
        reached = np.minimum(shares, _limit(likeness)).clip(min=0)
        explained = reached * (2 * products - reached * squares[own, None]) / squares
        scores = explained * _limit(likeness)
        scores *= _is_eligible(likeness, uses > uses[own, None], space)
        cells = scores.argmax(axis=0), words
        found = np.stack([scores[cells], part[cells[0]], shares[cells], likeness[cells]])
        best = np.where(found[0] > best[0], found, best)
    words = np.setdiff1d(words, phrases.numbers[singles])
    _, owners, shares, likeness = best[:, words]
    return _Offers(np.column_stack([words, owners.astype(int), 0 * words]), shares, likeness)


def _for_phrases(
    phrases: Phrases, space: WordSpace, teacher: TokenTeacher, real: Strings
) -> Iterator[_Offers]:
    """Like words, with which a phrase still says the same beyond what its words do."""
    n_words, numbers = len(space.vectors), phrases.numbers
    owners, places = np.nonzero(numbers * (phrases.widths > 1)[:, None])
    pairs = (np.ones(len(real.symbols[1:]), np.float32), (real.symbols[:-1], real.symbols[1:]))
    follows = sparse.csr_array(pairs, shape=(n_words, n_words))
    beside, effects = sparse.vstack([follows.T, follows], format="csr"), teacher.effects(numbers)
    count = min(_TRIED_PER_PLACE, n_words)
    for part in _chunks(np.arange(len(owners))):
        own, at, rows = owners[part], places[part], np.arange(len(part))[:, None]
        likeness = _likeness_in_phrases(numbers[own], at, space, teacher.negation.negators)
        next_words = np.where(at, n_words + numbers[own, at - 1], numbers[own, 1])
        uses = beside[next_words].toarray()
        scores = likeness + _SEEN_BONUS * (uses > 0)
        scores *= _is_eligible(likeness, uses > uses[rows, numbers[own, at, None]], space)
        scores[rows[:, 0], numbers[own, at]] = scores[:, UNKNOWN] = 0
        tried = np.argpartition(-scores, count - 1, axis=1)[:, :count]
        row, column = np.nonzero(scores[rows, tried] > 0)
        words, changed = tried[row, column], numbers[own[row]]
        changed[np.arange(len(row)), at[row]] = words
        wanted = effects[own[row]]
        shares = (teacher.effects(changed) * wanted).sum(axis=1)
        shares /= np.square(wanted).sum(axis=1) + 1e-12
        yield _Offers(np.column_stack([words, own[row], at[row]]), shares, likeness[row, words])


def _likeness_in_phrases(
    numbers: np.ndarray, places: np.ndarray, space: WordSpace, negators: np.ndarray
) -> np.ndarray:
    """Of every word to one place of each phrase. Only a negator can stand for a negator."""
    words = numbers[np.arange(len(numbers)), places]
    likeness, is_negator = space.likeness(words), np.isin(words, negators)
    is_negated = np.isin(numbers[:, 0], negators) & (np.count_nonzero(numbers, axis=1) == 2)
    likeness[is_negated] = _NEGATED_ALIKE + (1 - _NEGATED_ALIKE) * likeness[is_negated]
    likeness[is_negator] = -1
    likeness[np.ix_(is_negator, negators)] = _NEGATORS_ALIKE
    return likeness
