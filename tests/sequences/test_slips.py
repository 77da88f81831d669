"""Slips of typing and of spreadsheets get a message that says where they are."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from protoseq.sequences.targets.labels import read_step_targets, read_targets
from tests.support.examples import data, fitted, make

pytestmark = pytest.mark.filterwarnings(
    "error::UserWarning", "ignore::sklearn.exceptions.ConvergenceWarning"
)


def classes_of(y, sample_weight=None):
    return read_targets(y, len(y), sample_weight, None).classes.tolist()


@pytest.mark.parametrize(
    ("label", "slip"),
    [
        ("Spam", "spam "),
        ("not spam", "not\u00a0 spam"),
        ("caf\u00e9", "cafe\u0301"),
        ("ham", "\ufeffham"),
        ("Y", "y"),
        ("ok", "ok.\r"),
        ("1", "1.0"),
    ],
)
def test_two_spellings_of_a_label_stay_two_classes_with_a_warning(label, slip):
    with pytest.warns(UserWarning, match="two spellings of one") as told:
        assert len(classes_of([label, "other", label, slip])) == 3
    assert all(part in str(told[0].message) for part in (f"{slip!a} (y[3])", "(y[0])"))


def test_a_slip_is_placed_by_its_index_or_its_step():
    with pytest.warns(UserWarning, match=r"y\['b'\] is '#N/A', a spreadsheet's error"):
        classes_of(pd.Series(["ok", "#N/A"], ["a", "b"]))
    with pytest.warns(UserWarning, match=r"'noun' \(y\[1\]\[1\]\)"):
        read_step_targets([["NOUN"], ["VERB", "noun"]], np.array([1, 2]), None, None)


def test_codes_that_differ_on_purpose_raise_no_alarm():
    labels = ["1.1", "1.10", "B+", "B-"]
    assert classes_of(labels) == labels


@pytest.mark.parametrize(
    ("y", "weights", "message"),
    [
        ([0, 1, "#DIV/0!", 1], None, r"y\[2\] is '#DIV/0!'"),
        (["a", 7, "b"], None, r"y\[1\] is 7"),
        (np.array([["0", "1"], ["#REF!", "0"]]), None, r"y\[1, 0\] holds '#REF!'"),
        ([0, 1], [1.0, "#DIV/0!"], r"sample_weight\[1\] holds '#DIV/0!'"),
    ],
)
def test_text_among_numeric_labels_or_weights(y, weights, message):
    with pytest.raises(ValueError, match=message):
        classes_of(y, weights)


def as_read_from_csv(cells):
    table = pd.DataFrame(cells.astype(str)).add_prefix("t")
    return table.astype({name: float for name in table if (table[name] != "#DIV/0!").all()})


@pytest.mark.parametrize("step", [0, 12])
@pytest.mark.parametrize(
    "hold",
    [
        as_read_from_csv,
        lambda cells: pl.from_pandas(as_read_from_csv(cells)),
        lambda cells: pd.DataFrame(cells).infer_objects(),
        lambda cells: pd.DataFrame(cells.astype(str)),
        lambda cells: cells,
        lambda cells: cells[:, None],
        lambda cells: cells.tolist(),
        lambda cells: pd.DataFrame({"v": list(map(pd.Series, cells))}),
        lambda cells: [pd.DataFrame({"v": row}) for row in cells],
        lambda cells: pd.DataFrame(cells.astype(str)).stack().to_frame("v"),
    ],
)
def test_a_spreadsheets_error_in_a_series_is_placed(hold, step):
    X, y = data("series")
    cells = X.round().astype(object)
    cells[7, step] = "#DIV/0!"
    place = rf"(Row 7, column '?t?{step}'? of X|Step {step} of case 7) holds '#DIV/0!'"
    with pytest.raises(ValueError, match=place):
        make("scnpro", "series").fit(hold(cells), y)
    with pytest.raises(ValueError, match=place):
        fitted("scnpro", "series").predict(hold(cells))


def test_other_text_in_a_column_of_numbers_is_placed_however_late():
    table = pd.DataFrame({"a": 1.0, "b": [*[2.0] * 150, "n.d."]})
    with pytest.raises(ValueError, match=r"Step 1 of case 150 holds 'n\.d\.', which is text"):
        fitted("scnpro", "series").predict(table)


def test_a_text_that_a_spreadsheet_took_for_a_formula():
    with pytest.warns(UserWarning, match=r"Case 2 holds '#NAME\?'"):
        make("vqrnn", "text").fit(["so good", "so bad", "#NAME?"], [1, 0, 0])


def test_decimal_commas_are_named():
    with pytest.raises(ValueError, match=r"Row 0, column 'b' of X holds '1,5'.*decimal="):
        fitted("scnpro", "series").predict(pd.DataFrame({"a": [1, 2], "b": ["1,5", "2,25"]}))


def test_a_spreadsheets_error_in_another_language():
    with pytest.raises(ValueError, match="Step 1 of case 0 holds '#WERT!', which is a spread"):
        make("scnpro", "series").fit([["1", "#WERT!"], ["2", "3"]], [0, 1])
