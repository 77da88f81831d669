import copy
import io
from itertools import product

import numpy as np
import pandas as pd
import pytest
import torch
from Bio import motifs
from Bio.Align import substitution_matrices
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose

from protoseq import SCNProClassifier
from protoseq.automata.walking import Strings
from protoseq.scnpro.encoders.residues.alignment import align
from tests.support.examples import data, fitted, planted_dna, reverse_complement

MOTIF = "TGTTTACA"


def planted(n_cases, seed):
    return planted_dna(n_cases, ["", MOTIF], np.random.default_rng(seed))


@pytest.fixture(scope="module")
def binder():
    return SCNProClassifier(random_state=0).fit(*planted(400, 0)[:2])


def test_the_weightiest_prototype_is_the_motif_and_is_found_on_either_strand(binder):
    X, y, starts = planted(100, 1)
    assert binder.reverse_complement_
    assert binder.score(X, y) > 0.95
    top = max(binder.prototypes_, key=lambda p: p.weights[1] * (1 - p.floor))
    consensus = "".join(top.profile.idxmax(axis=1))
    assert MOTIF in consensus or MOTIF in reverse_complement(consensus)
    for text, start, explanation in zip(
        X[1::2], starts[1::2], binder.explain(X[1::2]), strict=True
    ):
        match = explanation.cited[0]
        own = binder.prototypes_[match.prototype].text
        found = match.text if match.strand == "+" else reverse_complement(match.text)
        assert min(match.stop, start + 8) - max(match.start, start) >= 6
        assert sum(a == b for a, b in zip(found, own, strict=True)) >= 6
        assert text[match.start : match.stop] == match.text
    assert_allclose(
        binder.predict_proba(list(map(reverse_complement, X))), binder.predict_proba(X), atol=1e-9
    )
    assert len(motifs.parse(io.StringIO(binder.prototypes_.to_meme()), "minimal")) == len(
        binder.prototypes_
    )


def test_a_motif_on_one_strand_is_matched_on_that_strand():
    X, y, _ = planted_dna(400, ["", "GGATAAGA"], np.random.default_rng(0), both_strands=False)
    clf = SCNProClassifier(random_state=0).fit(X, y)
    assert not clf.reverse_complement_
    assert clf.explain(X)[1].cited[0].strand is None
    assert clf.predict(list(map(reverse_complement, X[1::2]))).mean() < 0.2


def test_rna_and_soft_masked_dna_give_the_model_of_plain_dna(binder):
    X, y, _ = planted(400, 0)
    for spell in (lambda s: s.replace("T", "U"), lambda s: s[:15] + s[15:].lower()):
        other = SCNProClassifier(random_state=0).fit(list(map(spell, X)), y)
        assert other.reverse_complement_
        assert (other.predict(list(map(spell, X))) == binder.predict(X)).mean() > 0.97


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_ambiguity_codes_are_neutral():
    X, y, _ = planted(200, 0)
    clf = SCNProClassifier(random_state=0).fit(
        [x + "NNNR" * label for x, label in zip(X, y, strict=True)], y
    )
    assert list(clf.prototypes_[0].profile) == list("ACGT")
    assert not clf.explain(["N" * 40])[0].cited
    assert_allclose(*clf.predict_proba([f"ACCA{MOTIF[:3]}{code}{MOTIF[4:]}GGTCA" for code in "NR"]))


def test_position_decides_through_an_anchor():
    rng = np.random.default_rng(0)
    letters, y = rng.choice(list("ACGT"), (700, 40)), np.arange(700) % 2
    letters[y == 1, 20:24] = letters[y == 0, 5:9] = list("GTAA")
    X = list(map("".join, letters))
    clf = SCNProClassifier(random_state=0).fit(X[:500], y[:500])
    assert clf.score(X[500:], y[500:]) > 0.97
    match = clf.explain(X)[501].cited[0]
    first, last = clf.prototypes_[match.prototype].anchor
    assert first <= match.start <= last
    assert clf.transform([match.text])[0, match.prototype] == pytest.approx(match.similarity)


@pytest.mark.parametrize("kind", ["protein", "dna"])
def test_distances_and_gradients_follow_the_profiles(kind):
    clf, X = fitted("scnpro", kind), data(kind)[0][:4]
    matcher = copy.deepcopy(clf.net_.module_.matcher)
    found = matcher(Strings.of(clf._read(X)))[0]
    expected = torch.empty(found.shape)
    tied = torch.zeros(found.shape, dtype=torch.bool)
    for j, prototype in enumerate(clf.prototypes_):
        width, letters = len(prototype.profile), list(prototype.profile)

        def score(text, j=j, letters=letters):
            is_pattern = clf.prototypes_[j].kind == "pattern"
            rows = np.arange(len(text)) * is_pattern
            return matcher.scores[j, rows, list(map(letters.index, text))].sum()

        for row, text in enumerate(X):
            first, last = prototype.anchor or (0, len(text) - width)
            windows = [text[start : start + width] for start in range(first, last + 1)]
            windows += list(map(reverse_complement, windows)) * clf.reverse_complement_
            best, *others = sorted(map(score, set(windows)), reverse=True)
            expected[row, j] = (score(prototype.text) - best).clamp(min=0)
            tied[row, j] = any(best - other < 1e-4 for other in others)
    assert_allclose(found.detach(), expected.detach(), atol=1e-4)
    # A maximum has no single gradient where two different windows share it.
    smooth = (expected > 1e-3) & ~tied
    assert smooth.sum() > tied.sum()
    fast, plain = (
        torch.autograd.grad(d[smooth].sum(), matcher.scores)[0] for d in (found, expected)
    )
    # A composition's one row counts at every step, and so moves more slowly.
    pace = torch.where(matcher.is_composition, 2 / matcher.profile_widths, 1)
    assert_allclose(fast, plain * pace[:, None, None], atol=1e-4)


def test_an_added_protein_segment_accepts_the_substitutions_of_blosum62():
    clf, (X, y) = fitted("scnpro", "protein"), data("protein")
    added = clf.edit_prototypes(X, y, add=[(0, 0, 9)]).prototypes_[-1]
    blosum = substitution_matrices.load("BLOSUM62")
    for letter, scores in zip(added.text, added.vector.reshape(9, 20), strict=True):
        expected = np.array([blosum[letter][other] for other in added.profile]) * np.log(2) / 2
        assert_allclose(scores - scores.mean(), expected - expected.mean(), atol=1 / 128)


@pytest.mark.parametrize("kind", ["protein", "text", "series"])
def test_both_strands_need_nucleotides(kind):
    with pytest.raises(ValueError, match="needs DNA or RNA"):
        SCNProClassifier(reverse_complement=True).fit(*data(kind))


def logits_from_records(prototypes, case):
    """The whole model, as the manual states it."""
    logits = 0
    for own in prototypes:
        odds = np.log(own.profile / pd.Series(prototypes.background))
        neutral, rows = odds @ pd.Series(prototypes.background), odds.to_dict("records")

        def score(text, rows=rows, neutral=neutral):
            letters = text.ljust(len(rows), "?")
            return sum(row.get(a, n) for row, a, n in zip(rows, letters, neutral, strict=True))

        end = max(len(case) - len(rows), 0)
        first, last = (min(start, end) for start in own.anchor or (0, end))
        windows = [case[s : s + len(rows)].ljust(len(rows), "?") for s in range(first, last + 1)]
        windows += [reverse_complement(window) for window in windows if prototypes.both_strands]
        distance = max(score(own.text) - max(map(score, windows)), 0)
        strength = 0 if own.floor == 1 else max(1 - distance / own.radius, 0)
        logits += (own.floor + (1 - own.floor) * strength) * own.weights
    return logits


@pytest.fixture(scope="module")
def updated(binder):
    """With a new class, and a second motif in the old one, in sequences that are richer in A."""
    sites = ["", MOTIF, "CCGGAAGTG", "", "GCACGTGAC", "CCGGAAGTG"]
    X, y, _ = planted_dna(600, sites, np.random.default_rng(2))
    return copy.deepcopy(binder).set_params(warm_start=True).fit([x + "AAAAAA" for x in X], y % 3)


def test_a_warm_start_adds_the_new_motifs_and_not_the_old_one_again(binder, updated):
    added = updated.prototypes_[len(binder.prototypes_) :]
    assert [own.label for own in added] == [1, 2]
    for own, core in zip(added, ["CACGTG", "CGGAAG"], strict=True):
        assert core in own.text + " " + reverse_complement(own.text)


@pytest.mark.parametrize("kind", ["binder", "updated", "dna", "protein"])
def test_the_logits_follow_from_the_public_records(kind, request):
    if kind in ("dna", "protein"):
        clf, X = fitted("scnpro", kind), data(kind)[0][:8]
    else:
        clf, X = request.getfixturevalue(kind), planted(6, 1)[0] + ["TTCCGGAAGTGTAGCACGTGACTTA"]
    odd = [X[1][:5], X[1][:10] + "X" + X[1][11:], X[3] * 2]
    # A neutral letter's score is rounded to a 128th of a nat.
    for cases, tolerance in ((X, 1e-5), (odd, 0.03)):
        for case, explanation in zip(cases, clf.explain(cases), strict=True):
            plain = logits_from_records(clf.prototypes_, case)
            assert_allclose(plain, explanation.logits, atol=tolerance)


@pytest.mark.parametrize(
    ("n_symbols", "largest", "length"),
    [(5, 300, 50), (21, 300, 50), (30, 9_000, 50), (5, 9, 40_000)],
)
def test_alignment_is_exact_beyond_16_bits_and_for_any_word_length(n_symbols, largest, length):
    rng, lengths = np.random.default_rng(0), np.array([length, 0, 3, 20])
    strings = Strings.joined(rng.integers(n_symbols, size=lengths.sum(), dtype=np.int32), lengths)
    widths = rng.integers(1, 14, size=20)
    costs = rng.integers(-largest, largest, size=(20, 13, n_symbols))
    costs[np.arange(13) >= widths[:, None]] = 0
    anchors = np.sort(rng.integers(length, size=(20, 2)), axis=1)
    found = align(strings, costs, widths, anchors)
    assert np.isinf(found.distances[1]).all()
    for case, j in product([0, 2, 3], range(20)):
        own = np.pad(strings.take(np.array([case])).symbols, (0, 13))
        first, last = np.minimum(anchors[j], max(lengths[case] - widths[j], 0))
        totals = costs[j, range(13), sliding_window_view(own, 13)[first : last + 1]].sum(axis=1)
        assert found.distances[case, j] == totals.min()
        assert found.starts[case, j] == first + totals.argmin()
