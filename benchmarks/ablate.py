"""Change tuned numbers of one encoder or solver, and print what each change costs.

    python -m benchmarks.ablate series
    python -m benchmarks.ablate series dropout=0 "noise=0; dropout=0" --suite ucr32 --data DATA

The first form lists the numbers. The second runs a suite once as it is, and once for each change.
"""

import argparse
import ast
import sys
from dataclasses import asdict, replace
from pathlib import Path
from unittest.mock import patch

import pandas as pd

from benchmarks.__main__ import KEY, run_job, write_table
from benchmarks.suites import all_suites
from protoseq.scnpro.encoders.registry import NAMES, encoder_type
from protoseq.vqrnn.solvers import SOLVERS

UNCHANGED = "defaults"


def owners():
    """Each encoder and solver class by name. Its ``tuning`` holds its numbers."""
    return {name: encoder_type(name) for name in NAMES} | dict(SOLVERS)


def changed(owner, change):
    """A context in which ``owner`` has the numbers that ``change`` sets, as in "a=0; b=(1, 2)"."""
    lines = [] if change == UNCHANGED else ast.parse(change).body
    values = {line.targets[0].id: ast.literal_eval(line.value) for line in lines}
    return patch.object(owner, "tuning", replace(owner.tuning, **values))


def run(owner, changes, jobs, measure, folder, path):
    """The rows for these changes and jobs. Those that ``path`` holds are not run again."""
    rows = pd.read_csv(path).to_dict("records") if path.exists() else []
    results = {tuple(row[column] for column in ["change", *KEY]): row for row in rows}
    wanted = [(change, *job) for change in changes for job in jobs]
    for key in (key for key in wanted if key not in results):
        with changed(owner, key[0]):
            results[key] = {"change": key[0]} | run_job(measure, key[1:], folder)
        print(*key, "done", file=sys.stderr)
        write_table(pd.DataFrame(results.values()), path)
    return pd.DataFrame([results[key] for key in wanted])


def differences(table):
    """The means with the defaults, and under them what each change adds to those."""
    means = table.drop(columns=KEY).groupby("change", sort=False).mean(numeric_only=True)
    return pd.concat([means.loc[[UNCHANGED]], means.drop(UNCHANGED) - means.loc[UNCHANGED]])


def main(arguments=None):
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.ablate",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("owner", choices=owners())
    parser.add_argument("changes", nargs="*", help='such as "dropout=0"')
    parser.add_argument("--suite", choices=all_suites(None))
    parser.add_argument("--data", type=Path, help="data folder")
    parser.add_argument("--out", type=Path, default=Path(__file__).with_name("results"))
    parser.add_argument("--datasets", nargs="+", help="only these data sets")
    parser.add_argument("--models", nargs="+", default=["scnpro", "vqrnn"])
    parser.add_argument("--seeds", nargs="+", type=int, default=[0], help="default: 0")
    parser.add_argument("--redo", action="store_true", help="forget rows from earlier code")
    options = parser.parse_args(arguments)
    owner = owners()[options.owner]
    if not options.changes:
        return print(*(f"{k}={v!r}" for k, v in asdict(owner.tuning).items()), sep="\n")
    if options.suite is None:
        parser.error("name a --suite on which to try the changes")
    for change in options.changes:
        try:
            changed(owner, change)
        except (AttributeError, SyntaxError, TypeError, ValueError) as error:
            parser.error(f"cannot apply {change!r}: {error}")
    suite = all_suites(options.data)[options.suite]
    jobs = [job for job in suite.jobs if job[1] in options.models and job[2] in options.seeds]
    jobs = [job for job in jobs if not options.datasets or job[0] in options.datasets]
    if not jobs:
        parser.error("the suite has no job for those data sets, models and seeds")
    options.out.mkdir(parents=True, exist_ok=True)
    path = options.out / f"ablation-{options.owner}-{options.suite}.csv"
    if options.redo:
        path.unlink(missing_ok=True)
    table = run(owner, [UNCHANGED, *options.changes], jobs, suite.measure, options.data, path)
    print(differences(table).to_string(float_format="{:.4g}".format))


if __name__ == "__main__":
    main()
