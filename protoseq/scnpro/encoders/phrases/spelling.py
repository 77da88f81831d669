"""Which words are forms or misspellings of each other, in any language that is spelled."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator
from functools import cached_property

_LEAST_LETTERS, _MOST_LETTERS = 4, 40
# The letters that a known word needs before each slip is plain. "Monkey" is not "money".
_FOR_SWAP, _FOR_MISSING, _FOR_EXTRA, _FOR_WRONG_VOWEL = 5, 6, 7, 7
_LONGEST_ENDING = 3
# An ending counts if this share of the known pairs such as "refund" and "refunded" have it.
_LEAST_ENDING_SHARE = 0.01
_ONE_VOWEL = str.maketrans("eiouy", "aaaaa")
_ORNAMENTS = re.compile("['\u0300-\u036f]")
_REPEATS = re.compile(r"(.)(?=\1)")
_BARE_LIKENESS = 0.95

Forms = Iterator[tuple[str, float]]


class Speller:
    """Finds a word's other forms among ``words``, which come with the commonest first.

    Codes such as ``E12`` and ``disk.open`` have no other forms.
    """

    def __init__(self, words: Iterable[Hashable]) -> None:
        self._positions = {w: n for n, w in enumerate(words) if isinstance(w, str) and _is_word(w)}

    def read(self, word: Hashable) -> int | None:
        """The position of the word that an unknown one plainly is: the likest, then commonest."""
        forms = self.forms(word)
        return min(forms, key=lambda position: (-forms[position], position)) if forms else None

    def forms(self, word: Hashable) -> dict[int, float]:
        """The positions of its other forms, each with about the share of letters that agree."""
        if not isinstance(word, str) or len(word) < _LEAST_LETTERS or not _is_word(word):
            return {}
        found = dict(self._with_other_endings(word)) | dict(self._without_slips(word))
        found |= dict.fromkeys(self._by_bare_form.get(_bare(word), ()), _BARE_LIKENESS)
        return {self._positions[own]: share for own, share in found.items() if own != word}

    def _with_other_endings(self, word: str) -> Forms:
        for stem, ending in _stems(word):
            if stem != word and stem in self._positions and self._is_usual(ending):
                yield stem, 2 * len(stem) / (len(word) + len(stem))
            # Two endings on a short stem are often two words, as in "award" and "aware".
            if stem == word or (len(stem) > _LEAST_LETTERS and self._is_usual(ending)):
                for own in self._by_stem.get(stem, ()):
                    if self._is_usual(own[len(stem) :]):
                        yield own, 2 * len(stem) / (len(word) + len(own))

    def _without_slips(self, word: str) -> Forms:
        """One slip, and not in the first letter, which writers seldom get wrong."""
        found, size = [*self._by_gap.get(word, ())], len(word)
        if size > _FOR_EXTRA:
            shorter = (word[:at] + word[at + 1 :] for at in range(1, size))
            found += [own for own in shorter if own in self._positions]
        for own in self._by_letters.get(_letters(word), ()) if size >= _FOR_SWAP else ():
            first, *others = [at for at in range(size) if own[at] != word[at]] or [0]
            is_swap = others == [first + 1] and own[first : first + 2] == word[first + 1 :: -1][:2]
            if first and (is_swap or (not others and size >= _FOR_WRONG_VOWEL)):
                found.append(own)
        return ((own, 1 - 1 / (size + len(own))) for own in found)

    def _is_usual(self, ending: str) -> bool:
        """A vocabulary too small to show its endings allows any, but for the likes of "n't"."""
        counts, least = self._endings
        return counts[ending] >= least and "'" not in ending[1:]

    @cached_property
    def _endings(self) -> tuple[Counter[str], int]:
        known = (stem for stem in self._by_stem if stem in self._positions)
        counts = Counter(word[len(stem) :] for stem in known for word in self._by_stem[stem])
        return counts, int(_LEAST_ENDING_SHARE * counts.total())

    @cached_property
    def _by_stem(self) -> dict[str, list[str]]:
        return _grouped((s, word) for word in self._positions for s, end in _stems(word) if end)

    @cached_property
    def _by_gap(self) -> dict[str, list[str]]:
        long = (word for word in self._positions if len(word) >= _FOR_MISSING)
        return _grouped((w[:at] + w[at + 1 :], w) for w in long for at in range(1, len(w)))

    @cached_property
    def _by_letters(self) -> dict[str, list[str]]:
        return _grouped((_letters(word), word) for word in self._positions)

    @cached_property
    def _by_bare_form(self) -> dict[str, list[str]]:
        return _grouped((_bare(word), word) for word in self._positions)


def _grouped(pairs: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for key, word in pairs:
        groups[key].append(word)
    return dict(groups)


def _stems(word: str) -> list[tuple[str, str]]:
    """Each way to cut ``word`` into a stem and a short ending, which may be empty."""
    cuts = range(max(_LEAST_LETTERS, len(word) - _LONGEST_ENDING), len(word) + 1)
    return [(word[:at], word[at:]) for at in cuts]


def _letters(word: str) -> str:
    """What a swap or a wrong vowel leaves as it is."""
    return "".join(sorted(word.translate(_ONE_VOWEL)))


def _bare(word: str) -> str:
    """Without accents, apostrophes and doubled letters."""
    if not (word.isascii() and word.isalpha()):
        word = _ORNAMENTS.sub("", unicodedata.normalize("NFD", word))
    return _REPEATS.sub("", word)


def _is_word(word: str) -> bool:
    is_spelled = word.isalpha() or all(c == "'" or unicodedata.category(c)[0] in "LM" for c in word)
    return is_spelled and len(word) <= _MOST_LETTERS
