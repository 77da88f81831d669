import json

import numpy as np
import pandas as pd
import pytest

from benchmarks.data import load, load_jaspar, load_spans


def write_table(path, **columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    pd.DataFrame(columns).to_csv(path, sep="\t", index=False)


def test_spans_stay_with_their_cases_when_other_labels_are_dropped(tmp_path):
    write_table(
        tmp_path / "text/semeval_opinions.tsv.gz",
        label=["POS", "MIXED", "NEG", "NEU", "POS"],
        text=["fine", "good and bad", "so bad , slow", "it is", "null"],
        split=["train", "test", "test", "test", "test"],
        spans=["0-4", "0-4 9-12", "3-6 9-13", "", ""],
    )
    assert load("semeval", tmp_path).X_test == ["so bad , slow", "null"]
    assert load_spans("semeval", tmp_path) == [[(3, 6), (9, 13)], []]


def test_a_missing_dev_split_is_a_quarter_of_each_class_in_training(tmp_path):
    labels = ["a"] * 12 + ["b"] * 2 + ["c"] + ["a"] * 5
    texts = [f"case {n}" for n in range(20)]
    split = ["train"] * 15 + ["test"] * 5
    write_table(tmp_path / "text/trec.tsv.gz", label=labels, text=texts, split=split)
    dev = load("trec", tmp_path, "dev")
    assert list(dev.y_test) == ["a", "a", "a", "b"]
    assert sorted(dev.X_train + dev.X_test) == sorted(texts[:15])
    assert load("trec", tmp_path, "dev").X_test == dev.X_test


def test_an_archive_set_takes_its_dev_cases_from_training():
    dev, whole = load("GunPoint", None, "dev"), load("GunPoint", None)
    assert len(dev.y_test) == 12
    assert sorted(np.concatenate(dev[::2]).tolist()) == sorted(whole.X_train.tolist())


def test_stamina_is_loaded_by_problem(tmp_path):
    write_table(
        tmp_path / "automata/stamina.tsv.gz",
        label=[1, 0, 1],
        sequence=["0 1", "1 1", "0"],
        split=["train", "train", "test"],
        problem=[1, 11, 11],
    )
    assert load("stamina-11", tmp_path)[::2] == (["1 1"], ["0"])
    with pytest.raises(ValueError, match="stamina-1, stamina-11"):
        load("stamina", tmp_path)


def test_no_patient_is_on_both_sides(tmp_path):
    (tmp_path / "ecg").mkdir()
    records = np.repeat([100, 101, 106, 201, 202], 2)
    beats = {"X": records[:, None], "y": np.arange(10) % 2}
    np.savez(tmp_path / "ecg/mitbih.npz", record=records, split=["train"] * 10, **beats)
    for part, scored in {"test": 100, "dev": 101}.items():
        split = load("mitbih-patients", tmp_path, part)
        assert set(split.X_test[:, 0]) == {scored}
        assert set(split.X_train[:, 0]) == set(records) - {100, scored}


def test_a_known_motif_is_found_by_its_data_set(tmp_path):
    (tmp_path / "dna").mkdir()
    (tmp_path / "dna/jaspar.json").write_text(json.dumps({"ELK1": {"acgt": [[0, 0, 1, 0]]}}))
    assert load_jaspar("chip_ELK1", tmp_path).idxmax(axis=1).tolist() == ["G"]
