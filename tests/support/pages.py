"""The examples on the manual's pages, and stand-ins for the public files that some of them read."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from tests.support.examples import ROOT
from tests.support.printed import is_as_shown

# A block of text right under an example is what it prints.
_EXAMPLE = re.compile(
    r"^```python\n(.*?)^```(?:\n+(<!-- one run -->\n)?```text\n(.*?)^```)?",
    re.DOTALL | re.MULTILINE,
)


class Example(NamedTuple):
    code: str
    # What a fit chooses may differ between processors, so some output is only that of one run.
    is_one_run: bool
    shown: str

    def accepts(self, printed):
        """One run's output has to agree in its first two words alone, numbers aside."""
        if self.is_one_run:
            return _opening(self.shown) == _opening(printed)
        return not self.shown or is_as_shown(self.shown, printed)


def _opening(output):
    return re.sub(r"[-+]?\d[\d.,]*", "0", output).split()[:2]


def examples_on(page):
    found = _EXAMPLE.findall(page.read_text("utf-8"))
    return [Example(code, bool(mark), shown) for code, mark, shown in found]


def pages_with_examples():
    pages = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
    return [page for page in pages if "_build" not in page.parts and examples_on(page)]


def write_tickets(folder):
    """Made-up tickets in the layout of Banking77."""
    requests = {
        "card_arrival": ["my card hasn't arrived", "can I track my card", "the card never arrived"],
        "change_pin": ["I want to change my PIN", "how do I set a new PIN", "is my PIN changeable"],
        "exchange_rate": ["what is your exchange rate", "how are rates set", "is the rate fair"],
    }
    rows = [
        (f"{opening} {request}{ending}", category)
        for opening in ("Hello,", "Please help:", "Sorry,", "Hi there,")
        for ending in ("?", ".", ", thanks.")
        for category, own in requests.items()
        for request in own
    ]
    tickets = pd.DataFrame(rows, columns=["text", "category"])
    tickets[:81].to_csv(folder / "train.csv", index=False)
    tickets[81:].to_csv(folder / "test.csv", index=False)


def write_sessions(folder):
    """Made-up sessions in the layout of the HDFS file. Event 20 makes one abnormal."""
    rng, rows = np.random.default_rng(0), []
    for label in ["normal", "abnormal"] * 60:
        events = [22, 5, *rng.choice([3, 5, 9, 11, 26], rng.integers(4, 12)), 23, 21]
        if label == "abnormal":
            events.insert(rng.integers(2, len(events) + 1), 20)
        rows.append((label, " ".join(map(str, events))))
    sessions = pd.DataFrame(rows, columns=["label", "sequence"])
    sessions.to_csv(folder / "hdfs.tsv", sep="\t", index=False)


# The real files are not ours to ship.
STAND_INS = {"tickets.md": write_tickets, "logs.md": write_sessions}
