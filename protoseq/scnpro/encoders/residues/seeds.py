"""Where motifs start: the short words that a class has more often than its controls do."""

from collections.abc import Collection, Iterable

import numpy as np

from protoseq.compiled import kernel
from protoseq.scnpro.encoders.residues.alphabet import NEUTRAL
from protoseq.scnpro.encoders.residues.motifs import Motif, Sample, enrichment
from protoseq.scnpro.encoders.residues.profiles import seed_scores
from protoseq.scnpro.encoders.residues.tuning import ResidueTuning

# Words are as long as gives about this many different ones: 6 bases or 3 amino acids where they
# may lie anywhere, and 3 bases or 1 amino acid at one position.
_FREE_WORDS, _ANCHORED_WORDS = 4_096, 40
# In long cases words must be longer, for most cases to lack each one.
_WORDS_PER_STEP = 8
_MOST_POSITIONS = 2_000
_WORDS_FOR_STRANDS = 40
_LEAST_SYMMETRY = 0.4
# In standard deviations of the difference between a word and its reverse complement.
_ORIENTED = 5.0


def word_seeds(sample: Sample, tuning: ResidueTuning) -> list[Motif]:
    """The most enriched words anywhere, and at one position. There is always at least one."""
    alphabet, length = sample.alphabet, int(np.median(sample.strings.lengths))

    def scores(word: int, width: int) -> np.ndarray:
        codes = 1 + np.array(np.unravel_index(word, (len(alphabet.letters),) * width))
        return seed_scores(codes, alphabet.substitutions, alphabet.background)

    width = _word_width(sample, max(_FREE_WORDS, _WORDS_PER_STEP * length))
    nats = _word_enrichment(sample, width, sample.both_strands)[0]
    seeds = [Motif(scores(word, width)) for word in _highest(nats, tuning.n_seeds)]

    width = _word_width(sample, _ANCHORED_WORDS)
    nats = _word_enrichment(sample, width, False, _n_positions(sample))
    for cell in _highest(nats.ravel(), tuning.n_anchored_seeds):
        start, word = divmod(cell, nats.shape[1])
        for slack in sorted({0, tuning.anchor_slack}):
            seeds.append(Motif(scores(word, width), (max(start - slack, 0), start + slack)))
    return seeds


def composition_seeds(sample: Sample, widths: Iterable[int]) -> list[Motif]:
    """For each width, the letters of which the class has more than its controls."""
    odds = sample.composition(sample.is_own) / sample.composition(~sample.is_own)
    return [Motif(np.tile(np.log(odds), (width, 1)), is_composition=True) for width in widths]


def are_alike_on_both_strands(samples: Collection[Sample]) -> bool:
    """Whether the words that tell the classes apart do so as their reverse complements, too.

    One that does so at some position while its complement does at none shows an orientation.
    """
    own, mirrored = _with_complements(samples, is_anchored=True)
    if (own - mirrored).max(initial=0) > _ORIENTED:
        return False
    own, mirrored = _with_complements(samples, is_anchored=False)
    top = _highest(own, _WORDS_FOR_STRANDS)
    weights = own[top].clip(min=0) ** 2
    return bool(weights @ mirrored[top] > _LEAST_SYMMETRY * weights @ own[top])


def _with_complements(samples: Collection[Sample], is_anchored: bool) -> np.ndarray:
    """``(2, words)``: the root of each word's enrichment in each class, and of its complement's."""
    pairs = []
    for sample in samples:
        width = _word_width(sample, _ANCHORED_WORDS if is_anchored else _FREE_WORDS)
        nats = _word_enrichment(sample, width, False, is_anchored * _n_positions(sample)).max(
            axis=0
        )
        deviations, words = np.sign(nats) * np.sqrt(np.abs(nats)), np.arange(len(nats))
        twins = np.flip(words.reshape((4,) * width)).T.ravel()
        pairs.append(np.stack([deviations, deviations[twins]])[:, twins != words])
    return np.hstack(pairs)


def _word_width(sample: Sample, n_words: int) -> int:
    width = round(np.log(n_words) / np.log(max(len(sample.alphabet.letters), 2)))
    return max(min(width, int(np.median(sample.strings.lengths)) // 2), 1)


def _n_positions(sample: Sample) -> int:
    return min(int(np.median(sample.strings.lengths)), _MOST_POSITIONS)


def _highest(values: np.ndarray, count: int) -> list[int]:
    return np.argsort(-values, kind="stable")[:count].tolist()


def _word_enrichment(
    sample: Sample, width: int, both_strands: bool, n_positions: int = 0
) -> np.ndarray:
    """``(positions, words)``. Without positions there is one row, for words anywhere."""
    n_letters = len(sample.alphabet.letters)
    counts = np.zeros((2, max(n_positions, 1), n_letters**width))
    cases = *sample.strings, sample.is_own.astype(np.int64), sample.weights
    _count_words(*cases, n_letters, width, both_strands, n_positions, counts)
    nats, is_seen = np.zeros(counts.shape[1:]), counts.any(axis=0)
    nats[is_seen] = enrichment(counts[1][is_seen], counts[0][is_seen], *sample.sizes)
    return nats


@kernel
def _count_words(
    symbols: np.ndarray,
    offsets: np.ndarray,
    lengths: np.ndarray,
    sides: np.ndarray,
    weights: np.ndarray,
    n_letters: int,
    width: int,
    both_strands: bool,
    n_positions: int,
    counts: np.ndarray,
) -> None:
    """Add each case's weight to the words that it has. A word's letters are its digits."""
    n_words = counts.shape[2]
    last_case = np.full(counts.shape[1:], -1)
    for case in range(len(lengths)):
        word = mirrored = n_known = 0
        for step in range(min(lengths[case], n_positions) if n_positions else lengths[case]):
            code = int(symbols[offsets[case] + step])
            n_known = 0 if code == NEUTRAL else n_known + 1
            word = (word * n_letters + max(code - 1, 0)) % n_words
            mirrored = mirrored // 4 + (4 - max(code, 1)) * (n_words // 4)
            position = step + 1 - width if n_positions else 0
            key = min(word, mirrored) if both_strands else word
            if n_known >= width and last_case[position, key] != case:
                last_case[position, key] = case
                counts[sides[case], position, key] += weights[case]
