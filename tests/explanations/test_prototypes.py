"""Prototypes as values, tables and motif files."""

import io
import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from Bio import SeqIO, motifs
from numpy.testing import assert_allclose, assert_array_equal

from tests.support import records


def motif_records(motif, alphabet, label="a"):
    profile = records.profile_of(motif, alphabet)
    return records.prototypes([records.prototype(motif, label, [1], profile=profile)], [label])


def test_a_profile_is_compared_by_value_and_cannot_be_changed():
    given = records.profile_of("ACG")
    prototype = records.prototype("ACG", "a", [1], profile=given)
    given.iloc[0, 0] = 7
    for own in (prototype, pickle.loads(pickle.dumps(prototype))):
        frame = own.profile
        with pytest.raises(ValueError, match="read-only"):
            frame.iloc[0, 0] = 7
        frame["A"] = 7
        assert own == replace(prototype, profile=records.profile_of("ACG"))
    assert prototype != replace(prototype, profile=given)
    assert prototype != replace(prototype, profile=None) != prototype


def test_a_csv_holds_every_value_of_a_long_prototype():
    values = np.random.default_rng(0).normal(size=(3, 500))
    item = records.prototype(values, "a", [1], floor=0.1, anchor=(2, 5), channels=(1,))
    frame = records.prototypes([item], ["a"]).to_frame()
    assert_array_equal(frame["values"][0], values)
    assert type(frame["values"][0].max()) is np.float64
    row = pd.read_csv(io.StringIO(frame.to_csv())).iloc[0]
    numbers = row["values"].replace("[", " ").replace("]", " ").split()
    assert_array_equal(np.array(numbers, float), values.ravel())
    assert row[["floor", "anchor", "channels"]].tolist() == [0.1, "(2, 5)", "(1,)"]
    assert "profile" not in frame


def test_a_frame_holds_whole_profiles():
    own = motif_records("ACGT" * 30, "ACGT")
    assert pd.DataFrame(own.to_frame()["profile"][0]).equals(own[0].profile)
    assert "..." not in own.to_frame().to_csv()


@pytest.mark.parametrize("alphabet", ["ACGT", "ACGU"])
def test_biopython_reads_the_motifs_back(alphabet):
    own = records.binding_site(alphabet).prototypes
    assert "strands: + -" in own.to_meme()
    read = motifs.parse(io.StringIO(own.to_meme()), "minimal")
    assert [motif.name for motif in read] == ["prototype0", "prototype1"]
    for motif, prototype in zip(read, own, strict=True):
        assert_allclose(pd.DataFrame(dict(motif.pwm)), prototype.profile, atol=1e-4)


def test_letters_are_put_in_memes_order_and_case():
    text = motif_records("tta", "tca", label="two\nwords").to_meme()
    (motif,) = motifs.parse(io.StringIO(text), "minimal")
    assert (str(motif.consensus), motif.pwm["G"][0]) == ("TTA", 0)
    assert "MOTIF prototype0 two%0Awords\n" in text
    assert "strands: +\n" in text


@pytest.mark.parametrize(
    ("motif", "alphabet", "declaration"),
    [
        ("WAY", "YWVTSRQPNMLKIHGFEDCA", "ALPHABET= ACDEFGHIKLMNPQRSTVWY"),
        ("201", "210", 'ALPHABET "custom"\n0\n1\n2\nEND ALPHABET'),
    ],
)
def test_other_alphabets_are_declared(motif, alphabet, declaration):
    # Biopython's reader of this format takes only DNA and RNA.
    head, matrix = motif_records(motif, alphabet).to_meme().split("nsites= 10000\n")
    assert declaration in head
    assert "strands" not in head
    rows = np.loadtxt(io.StringIO(matrix))
    assert "".join(sorted(alphabet)[column] for column in rows.argmax(axis=1)) == motif


@pytest.mark.parametrize("motif", ["ACGT", "acgu", "WAY"])
def test_biopython_reads_the_segments_back(motif):
    (read,) = SeqIO.parse(io.StringIO(motif_records(motif, motif).to_fasta()), "fasta")
    assert (read.id, str(read.seq)) == ("prototype0", motif)
    assert f"label=a case=0 start=0 stop={len(motif)}" in read.description


def test_prototypes_that_are_no_motifs_are_refused():
    words = records.review().prototypes
    series = records.prototypes([records.prototype(np.ones((1, 3)), "a", [1])], ["a"])
    for own in (words, series):
        with pytest.raises(ValueError, match="needs a profile"):
            own.to_meme()
        with pytest.raises(ValueError, match="single letters"):
            own.to_fasta()
    with pytest.raises(ValueError, match="'\\(' is not one"):
        motif_records("()", "()").to_meme()
