"""What a fit on residues finds: each planted thing once, and nothing else."""

import io
from collections import Counter
from itertools import combinations, pairwise

import numpy as np
import pytest
from Bio import motifs
from numpy.testing import assert_allclose
from scipy.stats import chi2_contingency

from protoseq import SCNProClassifier, occurrences
from protoseq.automata.walking import Strings
from protoseq.scnpro.encoders.residues.motifs import enrichment
from protoseq.scnpro.encoders.residues.shuffles import shuffled
from tests.support.examples import reverse_complement
from tests.support.guarantees import assert_contributions_are_exact, assert_prototypes_are_real

BASES, AMINO_ACIDS = "ACGT", "ACDEFGHIKLMNPQRSTVWY"
AP1, LONG = "TGACTCAT", "TTCAGCACCATGGACAGCGCCTAG"


def noise(rng, length, letters=BASES, shares=None):
    return "".join(rng.choice(list(letters), length, p=shares))


def mutated(rng, site, rate):
    return "".join(noise(rng, 1) if rng.random() < rate else base for base in site)


def either_strand(rng, site):
    return reverse_complement(site) if rng.random() < 0.5 else site


def planted(draw_site, n_cases=300, length=60, seed=0, **background):
    """Noise. Every second case has a site at some place."""
    rng, y, X = np.random.default_rng(seed), np.arange(n_cases) % 2, []
    for label in y:
        case, site = noise(rng, length, **background), draw_site(rng) if label else ""
        start = rng.integers(length - len(site) + 1)
        X.append(case[:start] + site + case[start + len(site) :])
    return X, y


def fit(X, y, **parameters):
    return SCNProClassifier(random_state=0, **parameters).fit(X, y)


def found(clf):
    """The prototypes that can match."""
    return [prototype for prototype in clf.prototypes_ if prototype.floor < 1]


def consensus(prototype):
    own = "".join(prototype.profile.idxmax(axis=1))
    return own, reverse_complement(own)


@pytest.fixture(scope="module")
def at_rich():
    X, y = planted(lambda rng: either_strand(rng, AP1), shares=[0.35, 0.15, 0.15, 0.35])
    return fit(X, y), X, y


@pytest.mark.parametrize(("motif", "rate"), [(AP1, 0), (LONG, 0.15)])
def test_a_motif_on_two_strands_is_one_prototype_of_its_own_width(motif, rate):
    X, y = planted(lambda rng: either_strand(rng, mutated(rng, motif, rate)))
    clf = fit(X, y)
    (prototype,) = found(clf)
    assert any(motif in own for own in consensus(prototype))
    assert len(prototype.text) <= len(motif) + 2
    assert (prototype.kind, prototype.label, prototype.anchor) == ("pattern", 1, None)
    assert len(prototype.text) in clf.filter_sizes_
    assert {len(explanation.cited) for explanation in clf.explain(X[1::2])} == {1}


def test_a_rarer_motif_is_found_beside_the_first():
    rare = "CCGGAAGTGC"
    X, y = planted(lambda rng: either_strand(rng, AP1 if rng.random() < 0.8 else rare), 500)
    first, second = found(fit(X, y))
    assert any(AP1 in own for own in consensus(first))
    assert any(rare in own for own in consensus(second))


def test_the_baseline_carries_a_class_without_motifs(at_rich):
    clf, X, y = at_rich
    (baseline,) = (prototype for prototype in clf.prototypes_ if prototype.label == 0)
    assert (baseline.floor, baseline.kind, baseline.n_sites) == (1, "composition", 0)
    assert not clf.intercept_.any()
    assert_prototypes_are_real(clf, X, y)
    assert_contributions_are_exact(clf, X, y)
    explanation = clf.explain(["C" * 60])[0]
    assert (explanation.prediction, explanation.cited) == (0, ())
    assert set(occurrences(clf, X[:20])["prototype"]) == {0}


def test_a_model_with_a_baseline_can_be_pruned_and_edited(at_rich):
    clf, X, y = at_rich
    assert clf.prune(X, y, 1).score(X, y) > 0.97
    edited = clf.edit_prototypes(X, y, add=[(2, 5, 13)])
    assert edited.score(X, y) > 0.97
    assert_contributions_are_exact(edited, X, y)


def test_shuffles_get_no_motif_though_some_words_are_commoner_in_them():
    # The positives never have "CGT", which their shuffles have as often as any word.
    X, y = planted(lambda rng: AP1, 1_200)
    positives = [case.replace("CGT", "CGA") for case in X[1::2]]
    codes = np.array([BASES.index(base) for base in "".join(positives)], np.int32)
    mixed = shuffled(Strings.joined(codes, np.full(600, 60)), True, np.random.default_rng(0))
    negatives = list(map("".join, np.array(list(BASES))[mixed.symbols].reshape(600, 60)))
    clf = fit([case for pair in zip(negatives, positives, strict=True) for case in pair], y)
    assert {prototype.label for prototype in found(clf)} == {1}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("letters", [BASES, AMINO_ACIDS])
def test_noise_has_no_motif(letters):
    X, y = planted(lambda rng: "", letters=letters)
    clf = fit(X, y)
    assert not found(clf)
    assert_allclose(clf.predict_proba(X), 0.5, atol=0.05)


def test_classes_that_differ_only_in_their_pairs_are_told_apart():
    X, y = planted(lambda rng: "", 600, 100)
    X = [case if label else case.replace("CG", "GC") for case, label in zip(X, y, strict=True)]
    assert fit(X[:400], y[:400]).score(X[400:], y[400:]) > 0.7


@pytest.mark.parametrize(
    ("letters", "favoured", "width", "name"),
    [(AMINO_ACIDS, "LIVF", 12, "hydrophobic"), (BASES, "CG", 24, "GC-rich")],
)
def test_a_stretch_in_any_order_is_a_composition(letters, favoured, width, name):
    X, y = planted(lambda rng: noise(rng, width, favoured), letters=letters)
    clf = fit(X, y)
    explanation = clf.explain(X[1:2])[0]
    match = explanation.cited[0]
    prototype = clf.prototypes_[match.prototype]
    assert {own.kind for own in clf.prototypes_} == {"composition"}
    assert set(prototype.profile.iloc[0].nlargest(len(favoured)).index) == set(favoured)
    reordered = clf.transform(["".join(sorted(match.text))])[0, match.prototype]
    assert reordered == pytest.approx(match.similarity, abs=1e-12)
    assert (
        clf.score(*planted(lambda rng: noise(rng, width, favoured), seed=1, letters=letters)) > 0.95
    )


def test_two_halves_with_a_varying_spacer_are_not_cited_on_top_of_each_other():
    def site(rng):
        return "TTGACAGC" + noise(rng, rng.integers(3, 9)) + "TATAATGG"

    clf, (X, y) = fit(*planted(site, 600)), planted(site, seed=1)
    assert 1 <= len(found(clf)) <= 2
    for half in ("TTGACAGC", "TATAATGG"):
        assert any(half in strand for own in found(clf) for strand in consensus(own))
    assert clf.score(X, y) > 0.97
    for explanation in clf.explain(X[1::2]):
        for a, b in combinations(explanation.cited, 2):
            assert min(a.stop, b.stop) <= max(a.start, b.start)


def test_a_fixed_count_is_exact_even_for_a_class_without_motifs(at_rich):
    clf = fit(*at_rich[1:], n_prototypes=2, filter_sizes=(5, 9))
    counts = Counter((prototype.label, len(prototype.text)) for prototype in found(clf))
    assert counts == {(0, 5): 2, (0, 9): 2, (1, 5): 2, (1, 9): 2}


def test_given_filter_sizes_are_the_only_widths(at_rich):
    clf = fit(*at_rich[1:], filter_sizes=(6, 11))
    assert {len(prototype.text) for prototype in clf.prototypes_} <= {6, 11}


def test_a_meme_file_has_the_background_and_the_number_of_sites(at_rich):
    clf, X, y = at_rich
    read = motifs.parse(io.StringIO(clf.prototypes_.to_meme()), "minimal")
    assert read.background == pytest.approx(
        {base: "".join(X).count(base) / len("".join(X)) for base in BASES}, abs=1e-3
    )
    matches = clf.transform(X)[y == 1, 0] > clf.prototypes_[0].floor
    assert read[0].num_occurrences == matches.sum()


@pytest.mark.parametrize("mark", "mMc1")
def test_a_modified_base_is_a_letter_of_its_own(mark):
    X, y = planted(lambda rng: f"TGA{mark}GTCA", 200)
    X = [
        x if label else x[:20] + "TGACGTCA" + x[28:-1] + "N" for x, label in zip(X, y, strict=True)
    ]
    clf = fit(X, y)
    assert list(clf.prototypes_.background) == [*BASES, mark]
    assert list(clf.predict([f"CCATTGA{own}GTCAGGATC" for own in ("C", mark)])) == [0, 1]
    assert 'ALPHABET "custom"' in clf.prototypes_.to_meme()


@pytest.mark.parametrize(("site", "letters"), [(AP1, BASES), ("TGAmGTCA", "ACGTm")])
def test_among_other_ambiguity_codes_only_a_lower_case_m_is_a_mark(site, letters):
    X, y = planted(lambda rng: site, 60)
    clf = fit([case + "RYM"[n % 3] for n, case in enumerate(X)], y)
    assert list(clf.prototypes_.background) == list(letters)


def test_a_shuffle_keeps_each_case_s_letters_and_all_but_one_of_its_pairs():
    rng, lengths = np.random.default_rng(0), np.array([1, 2, 7, 40, 200])
    strings = Strings.joined(rng.integers(5, size=lengths.sum(), dtype=np.int32), lengths)
    for keeps_pairs in (False, True):
        symbols = shuffled(strings, keeps_pairs, rng).symbols
        cases = (np.split(own, strings.offsets[1:]) for own in (strings.symbols, symbols))
        for before, after in zip(*cases, strict=True):
            assert sorted(before) == sorted(after)
            lost = Counter(pairwise(before)) - Counter(pairwise(after))
            assert lost.total() <= 1 or not keeps_pairs
        triples = (set(zip(*(own[n:] for n in range(6)), strict=False)) for own in (before, after))
        assert len(set.intersection(*triples)) < 30


def test_enrichment_is_half_the_g_statistic():
    test = chi2_contingency([[30, 70], [5, 195]], correction=False, lambda_="log-likelihood")
    assert enrichment(30, 5, 100, 200) == pytest.approx(test.statistic / 2)
    assert enrichment(5, 30, 200, 100) == pytest.approx(-test.statistic / 2)
