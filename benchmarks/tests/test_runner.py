import numpy as np
import pandas as pd

from benchmarks import ablate
from benchmarks.__main__ import main, summary
from benchmarks.data import load
from benchmarks.hard_series import hit_rate
from tests.support.examples import data


def test_the_runner_writes_results_and_resumes(tmp_path, capsys):
    X, y = data("series")
    (tmp_path / "ucr/Beef").mkdir(parents=True)
    for part in ("TRAIN", "TEST"):
        np.savetxt(
            tmp_path / f"ucr/Beef/Beef_{part}.tsv.gz", np.column_stack([y, X]), delimiter="\t"
        )
    arguments = ["ucr32", "--data", str(tmp_path), "--out", str(tmp_path), "--datasets", "Beef"]
    (tmp_path / "ucr/index.csv").write_text("dataset,HC2\nBeef,0.75\n")
    main([*arguments, "--models", "hc2-published"])
    main([*arguments, "--models", "hc2-published", "scnpro"])
    assert capsys.readouterr().err.count("done") == 1 + 3
    results = pd.read_csv(tmp_path / "ucr32.csv")
    assert results["model"].tolist() == ["hc2-published", *["scnpro"] * 3]
    assert (results["accuracy"] > 0.6).all()
    assert results.loc[1, ["calibration", "brief", "alike", "width"]].between(0, 1).all()


def test_pooling_averages_scores_adds_times_and_keeps_the_largest_class():
    table = pd.DataFrame({"dataset": ["a", "b"], "model": "m", "seed": 0})
    table = table.assign(accuracy=[0.5, 1], fit_s=[2.0, 3], most_per_class=[4.0, 8])
    assert summary(table, pooled=True).split()[-5:] == ["m", "0.75", "5", "8", "2"]


def test_a_hit_needs_half_an_overlap_and_a_bounded_length():
    found = [(15, 25), (16, 26), (0, 30), (0, 31), (12, 14)]
    hits = [hit_rate([span], np.array([[10, 20]])) for span in found]
    assert hits == [1, 0, 1, 0, 1]


def test_without_a_data_folder_sktime_loads_the_archive():
    split = load("GunPoint", None)  # sktime bundles this one
    assert (split.X_train.shape, split.y_test.shape) == ((50, 1, 150), (150,))


def test_an_ablation_changes_one_number_for_its_own_runs_only(tmp_path):
    owner, calls = ablate.owners()["convolution"], []

    def measure(dataset, model, seed, folder):
        calls.append(owner.tuning.dropout)
        return {"accuracy": 1 - owner.tuning.dropout}

    before, changes = owner.tuning, [ablate.UNCHANGED, "dropout=0.5; radius=1"]
    for _ in range(2):
        table = ablate.run(owner, changes, [("a", "b", 0)], measure, None, tmp_path / "rows.csv")
    assert (calls, owner.tuning) == ([0.1, 0.5], before)
    assert ablate.differences(table)["accuracy"].round(6).tolist() == [0.9, -0.4]


def test_every_encoder_and_solver_has_one_frozen_set_of_numbers():
    for owner in ablate.owners().values():
        assert owner.tuning.__dataclass_params__.frozen
