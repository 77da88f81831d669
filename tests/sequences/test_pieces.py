import numpy as np
import pytest

from protoseq.sequences.tokens.cases import Vocabulary

PARTS = [
    *"aB_7''.,-  \n\x1c\x00",
    "word",
    "\u00e9",
    "\u0301",
    "\u00a0",
    "\u2019",
    "\u597d",
    "\ud83d",
]


@pytest.mark.parametrize("lowercase", [False, True])
@pytest.mark.parametrize("splitter", ["word", "space"])
def test_texts_numbered_together_get_the_numbers_of_their_own_tokens(splitter, lowercase):
    rng = np.random.default_rng(0)
    texts = ["".join(PARTS[n] for n in rng.integers(len(PARTS), size=k % 15)) for k in range(900)]
    vocabulary = Vocabulary.fit(texts[:300], splitter, lowercase, None)
    cases = vocabulary.encode(texts)
    expected = [[vocabulary.number(token) for token in vocabulary.split(text)] for text in texts]
    assert [own.tolist() for own in np.split(cases.numbers, cases.offsets[1:])] == expected
    assert not vocabulary.encode(["", " "]).lengths.any()
