"""Load the benchmark data sets. docs/benchmarks.md says where each comes from."""

import json
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import MultiLabelBinarizer

Span = tuple[int, int]

UCR32 = """
    Adiac ArrowHead Beef BeetleFly CBF Car Coffee Computers CricketX DistalPhalanxOutlineCorrect
    ECG200 ECGFiveDays FaceFour GunPoint GunPointOldVersusYoung Ham HouseTwenty ItalyPowerDemand
    Lightning7 MedicalImages MoteStrain OSULeaf OliveOil ShapeletSim SmoothSubspace
    SonyAIBORobotSurface1 SwedishLeaf ToeSegmentation1 Trace TwoLeadECG WordSynonyms Worms
""".split()  # noqa: SIM905
UCR16 = """
    ACSF1 Chinatown CricketY DistalPhalanxTW FaceAll FiftyWords Lightning2
    MiddlePhalanxOutlineCorrect MiddlePhalanxTW PhalangesOutlinesCorrect PigAirwayPressure
    ScreenType SmallKitchenAppliances SonyAIBORobotSurface2 ToeSegmentation2 Wine
""".split()  # noqa: SIM905
MULTIVARIATE = ["BasicMotions", "Epilepsy", "Handwriting", "RacketSports"]
IRREGULAR = [
    *MULTIVARIATE,
    *["DodgerLoopDay", "Fungi", "GesturePebbleZ1", "JapaneseVowels", "PickupGestureWiimoteZ"],
]
MASKED = ["WebTraffic", "FreqShapes", "SeqCombUV", "SeqCombMV"]
UEA = ["ERing", "HandMovementDirection", "LSST", "NATOPS", "PenDigits"]
GUE = ["gue_tf_2", "gue_mouse_2", "gue_prom_core_all", "gue_prom_core_tata"]
CHIP = ["chip_CTCFL", "chip_ELK1", "chip_FOXA1"]
LOGS = ["adfa_ld", "hdfs"]
STAMINA = [f"stamina-{problem}" for problem in range(1, 92, 10)]
G2P = ["g2p_fre", "g2p_hun", "g2p_jpn"]

_ARCHIVE = {*UCR32, *UCR16, *IRREGULAR}
_ARRAYS = {name: f"masks/{name}" for name in MASKED} | {name: f"uea/{name}" for name in UEA}
# Each table's path and kind. Any other is a text under its own name.
_TABLES = {
    "pfam": ("protein/pfam_homfam", "protein"),
    "splice": ("protein/dna_splice", "dna"),
    "semeval": ("text/semeval_opinions", "text"),
    **{name: (f"dna/{name}", "dna") for name in [*CHIP, *GUE]},
    "antimicrobial": ("protein/antimicrobial", "protein"),
    **{name: (f"automata/{name}", "events") for name in [*LOGS, "stamina"]},
    **{name: (f"automata/{name}", "spelling") for name in G2P},
}
# The test half (DS2) of de Chazal et al. 2004, without record 202: its patient is also 201.
_TEST_RECORDS = [100, 103, 105, 111, 113, 117, 121, 123, 200, 210, 212]
_TEST_RECORDS += [213, 214, 219, 221, 222, 228, 231, 232, 233, 234]
_DEV_SHARE = 0.25


class Split(NamedTuple):
    X_train: Any
    y_train: np.ndarray
    X_test: Any
    y_test: np.ndarray


def load(name: str, folder: Path | None, part: str = "test") -> Split:
    """The training cases of one data set, and its ``"test"`` or ``"dev"`` cases.

    A set with no dev split gives up a fixed quarter of its training cases for one. A name such
    as ``"pfam/5000"`` keeps that many training cases, in a stratified sample.
    """
    if part not in ("test", "dev"):
        raise ValueError(f'part must be "test" or "dev", not {part!r}.')
    if "/" in name:
        name, size = name.split("/")
        whole = load(name, folder, part)
        X, _, y, _ = train_test_split(
            *whole[:2], train_size=int(size), stratify=whole.y_train, random_state=0
        )
        return whole._replace(X_train=X, y_train=y)
    if name in _ARCHIVE:
        X, y = _archive_part(name, folder, "TRAIN")
        if part == "test":
            return Split(X, y, *_archive_part(name, folder, "TEST"))
        return split_by(X, y, *_hold_out(y, np.arange(len(y))))
    if folder is None:
        raise ValueError(f"{name} is not in sktime's archives. Pass --data.")
    if name in _ARRAYS:
        with np.load(folder / f"{_ARRAYS[name]}.npz") as arrays:
            return split_by(arrays["X"].astype(np.float32), arrays["y"], *array_rows(arrays, part))
    if name.startswith("mitbih"):
        with np.load(folder / "ecg/mitbih.npz") as beats:
            return split_by(
                beats["X"].astype(np.float32), beats["y"], *_beat_rows(name, beats, part)
            )
    table = _table(name, folder)
    cases = table["text" if "text" in table else "sequence"].tolist()
    return split_by(cases, _labels(name, table), *table_rows(table, part))


def kind_of(name: str) -> str:
    """One of "series", "text", "protein", "dna", "events" and "spelling"."""
    source = _source(name)
    return "series" if source in {*_ARCHIVE, *_ARRAYS, "mitbih"} else _path_and_kind(source)[1]


def load_spans(name: str, folder: Path | None, part: str = "test") -> list[list[Span]] | None:
    """For each case of ``X_test``, the characters that carry its label. None if none is known."""
    if kind_of(name) == "series" or "spans" not in (table := _table(name, folder)):
        return None
    written = table["spans"].iloc[table_rows(table, part)[1]]
    return [[tuple(map(int, span.split("-"))) for span in own.split()] for own in written]


def load_masks(name: str, folder: Path | None, part: str = "test") -> np.ndarray | None:
    """Shaped as ``X_test``: where a simulation put the evidence. None if that is not known."""
    if _source(name) not in MASKED:
        return None
    with np.load(folder / f"{_ARRAYS[_source(name)]}.npz") as arrays:
        return arrays["mask"][array_rows(arrays, part)[1]]


def load_jaspar(name: str, folder: Path) -> pd.DataFrame:
    """The known motif of a ChIP-seq set's factor: probabilities, as positions by bases."""
    factors = json.loads((folder / "dna/jaspar.json").read_text())
    return pd.DataFrame(factors[_source(name).removeprefix("chip_")]["acgt"], columns=list("ACGT"))


def mlregtest_names(folder: Path | None) -> list[str]:
    targets = [] if folder is None else folder.glob("automata/mlregtest/targets/*.json")
    return sorted(path.stem for path in targets)


def read_table(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, sep="\t", quoting=3, keep_default_na=False, dtype=str)


def _source(name: str) -> str:
    return name.partition("/")[0].partition("-")[0]


def _path_and_kind(source: str) -> tuple[str, str]:
    return _TABLES.get(source, (f"text/{source}", "text"))


def _table(name: str, folder: Path) -> pd.DataFrame:
    source, _, variant = name.partition("/")[0].partition("-")
    table = read_table(folder / f"{_path_and_kind(source)[0]}.tsv.gz")
    if source == "semeval":
        return table[table["label"].isin(["POS", "NEG"])]
    if source == "stamina":
        if name.partition("/")[0] not in STAMINA:
            raise ValueError(f"Name one of StaMinA's problems: {', '.join(STAMINA)}.")
        return table[table["problem"] == variant]
    return table[table["label"] != "3"] if variant == "binary" else table


def _labels(name: str, table: pd.DataFrame) -> np.ndarray:
    labels = table["label"].to_numpy(dtype=str)
    if name == "goemotions":
        return MultiLabelBinarizer().fit_transform(label.split(",") for label in labels)
    return labels.astype(int) > 3 if name.endswith("-binary") else labels


def table_rows(table: pd.DataFrame, part: str) -> tuple[np.ndarray, np.ndarray]:
    train, scored = (np.flatnonzero(table["split"] == own) for own in ("train", part))
    if part == "dev" and not len(scored):
        return _hold_out(table["label"].to_numpy(dtype=str), train)
    return train, scored


def array_rows(arrays: Any, part: str) -> tuple[np.ndarray, np.ndarray]:
    return table_rows(pd.DataFrame({"split": arrays["split"], "label": arrays["y"]}), part)


def _beat_rows(name: str, beats: Any, part: str) -> tuple[np.ndarray, np.ndarray]:
    if name != "mitbih-patients":
        return array_rows(beats, part)
    records = beats["record"].astype(int)
    is_scored = np.isin(records, _TEST_RECORDS)
    is_train = ~is_scored
    if part == "dev":
        # Whole patients again: every fourth, of those with one record.
        is_scored = np.isin(records, np.setdiff1d(records[is_train], [201, 202])[::4])
    return np.flatnonzero(is_train & ~is_scored), np.flatnonzero(is_scored)


def _hold_out(labels: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Part ``rows`` class by class. scikit-learn's splitters refuse a class of one or two."""
    rng, held = np.random.default_rng(0), []
    for label in np.unique(labels[rows]):
        own = rng.permutation(rows[labels[rows] == label])
        held.extend(own[: min(max(round(_DEV_SHARE * len(own)), 1), len(own) - 1)])
    if not held:
        raise ValueError("There is no dev split: every class has a single training case.")
    return np.setdiff1d(rows, held), np.sort(held)


def split_by(X: Any, y: np.ndarray, train: np.ndarray, scored: np.ndarray) -> Split:
    def take(rows: np.ndarray) -> Any:
        return X[rows] if isinstance(X, np.ndarray) else [X[row] for row in rows]

    return Split(take(train), y[train], take(scored), y[scored])


def _archive_part(name: str, folder: Path | None, part: str) -> tuple[Any, np.ndarray]:
    from sktime.datasets import load_from_tsfile, load_UCR_UEA_dataset

    if folder is None:
        panel, y = load_UCR_UEA_dataset(name, split=part, return_type="nested_univ")
    elif (path := folder / f"ucr/{name}/{name}_{part}.tsv.gz").exists():
        table = pd.read_csv(path, sep="\t", header=None).to_numpy(dtype=float)
        return np.ascontiguousarray(table[:, None, 1:]), table[:, 0].astype(int)
    else:
        panel, y = load_from_tsfile(str(folder / f"ucr/{name}/{name}_{part}.ts"))
    cases = [np.stack([np.asarray(channel) for channel in row]) for row in panel.to_numpy()]
    return (np.stack(cases) if len({case.shape for case in cases}) == 1 else cases), np.asarray(y)
