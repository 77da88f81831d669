"""Load the benchmark data sets. docs/benchmarks.md says where each comes from."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import MultiLabelBinarizer

UCR32 = """
    Adiac ArrowHead Beef BeetleFly CBF Car Coffee Computers CricketX DistalPhalanxOutlineCorrect
    ECG200 ECGFiveDays FaceFour GunPoint GunPointOldVersusYoung Ham HouseTwenty ItalyPowerDemand
    Lightning7 MedicalImages MoteStrain OSULeaf OliveOil ShapeletSim SmoothSubspace
    SonyAIBORobotSurface1 SwedishLeaf ToeSegmentation1 Trace TwoLeadECG WordSynonyms Worms
""".split()  # noqa: SIM905
MULTIVARIATE = ["BasicMotions", "Epilepsy", "Handwriting", "RacketSports"]
IRREGULAR = [
    *MULTIVARIATE,
    *["DodgerLoopDay", "Fungi", "GesturePebbleZ1", "JapaneseVowels", "PickupGestureWiimoteZ"],
]
_TABLES = {"pfam": "protein/pfam_homfam", "splice": "protein/dna_splice", "hdfs": "automata/hdfs"}
# The test half (DS2) of de Chazal et al. 2004, without record 202: its patient is also 201.
_HELD_OUT_RECORDS = [100, 103, 105, 111, 113, 117, 121, 123, 200, 210, 212]
_HELD_OUT_RECORDS += [213, 214, 219, 221, 222, 228, 231, 232, 233, 234]


class Split(NamedTuple):
    X_train: Any
    y_train: np.ndarray
    X_test: Any
    y_test: np.ndarray


def load(name: str, folder: Path | None, part: str = "test") -> Split:
    """The training cases of one data set, and its ``"test"`` or ``"dev"`` cases.

    A name such as ``"pfam/5000"`` keeps that many training cases, in a stratified sample.
    """
    if "/" in name:
        name, size = name.split("/")
        whole = load(name, folder, part)
        X, _, y, _ = train_test_split(
            *whole[:2], train_size=int(size), stratify=whole.y_train, random_state=0
        )
        return whole._replace(X_train=X, y_train=y)
    if name in UCR32 or name in IRREGULAR:
        return Split(*_archive_part(name, folder, "TRAIN"), *_archive_part(name, folder, "TEST"))
    if folder is None:
        raise ValueError(f"{name} is not in sktime's archives. Pass --data.")
    if name.startswith("mitbih"):
        return _heartbeats(folder, part, by_patient=name == "mitbih-patients")
    source, _, stars = name.partition("-")
    table = read_table(folder / f"{_TABLES.get(source, f'text/{source}')}.tsv.gz")
    labels = table["label"].to_numpy(dtype=str)
    if stars == "binary":
        table, labels = table[labels != "3"], labels[labels != "3"].astype(int) > 3
    if name == "goemotions":
        labels = MultiLabelBinarizer().fit_transform(label.split(",") for label in labels)
    cases = table["text" if "text" in table else "sequence"].to_numpy(dtype=object)
    train, test = (table["split"] == "train").to_numpy(), (table["split"] == part).to_numpy()
    return Split(list(cases[train]), labels[train], list(cases[test]), labels[test])


def mlregtest_names(folder: Path | None) -> list[str]:
    targets = [] if folder is None else folder.glob("automata/mlregtest/targets/*.json")
    return sorted(path.stem for path in targets)


def read_table(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, sep="\t", quoting=3, keep_default_na=False, dtype=str)


def _heartbeats(folder: Path, part: str, by_patient: bool) -> Split:
    with np.load(folder / "ecg/mitbih.npz") as beats:
        X, y = beats["X"].astype(np.float32), beats["y"]
        train, test = beats["split"] == "train", beats["split"] == part
        if by_patient:
            test = np.isin(beats["record"].astype(int), _HELD_OUT_RECORDS)
            train = ~test
    return Split(X[train], y[train], X[test], y[test])


def _archive_part(name: str, folder: Path | None, part: str) -> tuple[Any, np.ndarray]:
    from sktime.datasets import load_from_tsfile, load_UCR_UEA_dataset

    if folder is None:
        panel, y = load_UCR_UEA_dataset(name, split=part, return_type="nested_univ")
    elif (path := folder / f"ucr/{name}/{name}_{part}.tsv.gz").exists():
        table = pd.read_csv(path, sep="\t", header=None).to_numpy(dtype=float)
        return table[:, None, 1:], table[:, 0].astype(int)
    else:
        panel, y = load_from_tsfile(str(folder / f"ucr/{name}/{name}_{part}.ts"))
    cases = [np.stack([np.asarray(channel) for channel in row]) for row in panel.to_numpy()]
    return (np.stack(cases) if len({case.shape for case in cases}) == 1 else cases), np.asarray(y)
