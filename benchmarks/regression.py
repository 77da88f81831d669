"""The regressor beside published methods on series, and beside ridge on sequences and texts."""

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import RidgeCV
from sklearn.metrics import r2_score, root_mean_squared_error
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

from benchmarks.data import Split, array_rows, load, read_table, split_by, table_rows
from benchmarks.linear import TERMS
from benchmarks.readability import readability
from benchmarks.timing import timed
from protoseq import SCNProRegressor

SERIES = """
    AppliancesEnergy BitcoinSentiment CardanoSentiment ChilledWaterPredictor Covid3Month
    DailyOilGasPrices FloodModeling1 HotwaterPredictor
""".split()  # noqa: SIM905
TOKENS = {"mhc_A0201": "protein", "splicing": "dna", "amazon-stars": "text"}


def load_numbers(name, folder, part="test"):
    if name == "amazon-stars":
        X, y, X_test, y_test = load(name, folder, part)
        return Split(X, y.astype(float), X_test, y_test.astype(float))
    if name in SERIES:
        with np.load(folder / f"regression/{name}.npz") as arrays:
            unlabelled = {"split": arrays["split"], "y": 0 * arrays["y"]}
            return split_by(arrays["X"], arrays["y"], *array_rows(unlabelled, part))
    table = read_table(folder / f"regression/{name}.tsv.gz")
    rows = table_rows(table.assign(label=""), part)
    return split_by(table["sequence"].tolist(), table["label"].to_numpy(float), *rows)


def measure_regression(dataset, model, seed, folder):
    split, kind = load_numbers(dataset, folder), TOKENS.get(dataset, "series")
    estimator = _ridge(kind) if model == "ridge" else SCNProRegressor(random_state=seed)
    _, fit_s = timed(estimator.fit, *split[:2])
    predictions = estimator.predict(split.X_test)
    rmse = root_mean_squared_error(split.y_test, predictions)
    result = {"rmse": rmse, "r2": r2_score(split.y_test, predictions), "fit_s": fit_s}
    if kind == "series":
        known = pd.read_csv(folder / "regression/index.csv", index_col="dataset").loc[dataset]
        result["over_rdst"] = rmse / known["RDST"]
        result["over_best"] = rmse / known["DrCIF":].min()
    return result if model == "ridge" else result | readability(estimator, split.X_test, kind)


def _ridge(kind):
    if kind == "text":
        words = TfidfVectorizer(sublinear_tf=True, **TERMS["words"])
        return make_pipeline(words, RidgeCV([0.3, 1, 3], cv=3))
    letters = FunctionTransformer(lambda X: np.array(list(map(list, X))))
    places = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    return make_pipeline(letters, places, RidgeCV(np.geomspace(0.01, 1_000, 11)))
