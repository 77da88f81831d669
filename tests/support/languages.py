"""Regular tasks with known answers, and a check that two automata agree."""

import numpy as np


def same_language(first, second):
    """Whether two automata label every string over ``second``'s alphabet alike."""
    shortest = {(first.start, second.start): ()}
    queue = list(shortest)
    for pair in queue:
        if first.labels[pair[0]] != second.labels[pair[1]]:
            return False
        for symbol in second.alphabet:
            word = (*shortest[pair], symbol)
            following = (first.run(word)[-1], second.run(word)[-1])
            if following not in shortest:
                shortest[following] = word
                queue.append(following)
    return True


def running_parity(length, rng):
    bits = rng.integers(2, size=length)
    return list(map(str, bits)), np.cumsum(bits) % 2


def binary_addition(length, rng):
    """Pairs of bits, least significant first, tagged with the bits of their sum."""
    bits = rng.integers(2, size=(length, 2))
    total = sum(int(pair.sum()) << place for place, pair in enumerate(bits))
    return [f"{a}{b}" for a, b in bits], [total >> place & 1 for place in range(length)]


def moody_sentences(n_cases, rng):
    """Sentences over 300 words. "not" turns the next adjective round, and "but" starts afresh."""
    words = {kind: [f"{kind}{n}" for n in range(100)] for kind in ("good", "bad", "filler")}

    def fillers():
        return list(rng.choice(words["filler"], rng.integers(3)))

    def clause(mood):
        is_negated = rng.random() < 0.5
        adjective = rng.choice(words["good" if mood != is_negated else "bad"])
        return [*fillers(), *["not"] * is_negated, *fillers(), adjective, *fillers()]

    y = rng.random(n_cases) < 0.5
    openings = [[*clause(rng.random() < 0.5), "but"] if rng.random() < 0.5 else [] for _ in y]
    return [" ".join(first + clause(mood)) for first, mood in zip(openings, y, strict=True)], y
