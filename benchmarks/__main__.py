"""Run a suite's missing jobs on one thread each, and print its table."""

import argparse
import sys
from pathlib import Path

import pandas as pd
import torch
from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

from benchmarks.suites import all_suites

KEY = ["dataset", "model", "seed"]


def run_job(measure, job, folder):
    torch.set_num_threads(1)
    with threadpool_limits(1):
        return dict(zip(KEY, job, strict=True)) | measure(*job, folder)


def write_table(table, path):
    """Written whole and renamed, so that an interrupted run leaves a table to resume from."""
    table.to_csv(path.with_suffix(".part"), index=False, float_format="%.5g")
    path.with_suffix(".part").replace(path)


def run_suite(name, suite, options):
    path = options.out / f"{name}.csv"
    rows = pd.read_csv(path).to_dict("records") if path.exists() else []
    results = {tuple(row[column] for column in KEY): row for row in rows}
    jobs = [
        job
        for job in suite.jobs
        if (not options.datasets or job[0] in options.datasets)
        and (not options.models or job[1] in options.models)
        and (options.redo or job not in results)
    ]
    parallel = Parallel(n_jobs=options.jobs, return_as="generator_unordered")
    for row in parallel(delayed(run_job)(suite.measure, job, options.data) for job in jobs):
        results[tuple(row[column] for column in KEY)] = row
        print(*(row[column] for column in KEY), "done", file=sys.stderr)
        write_table(pd.DataFrame(results.values()).sort_values(KEY), path)
    return pd.DataFrame(results.values())


def summary(table, pooled):
    """Means over seeds. A pooled suite then averages scores over data sets and adds up times."""
    means = table.drop(columns="seed").groupby(["dataset", "model"]).mean()
    if pooled:
        by_model = means.groupby("model")
        means = by_model.mean().assign(runs=table.groupby("model").size())
        means.update(by_model.sum(min_count=1).filter(regex="_s$"))
        means.update(by_model.max().filter(["most_per_class"]))
    return means.to_string(float_format="{:.4g}".format, na_rep="")


def main(arguments=None):
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("suites", nargs="+", choices=all_suites(None))
    parser.add_argument("--data", type=Path, help="data folder; without it, sktime downloads UCR")
    parser.add_argument("--out", type=Path, default=Path(__file__).with_name("results"))
    parser.add_argument("--jobs", type=int, default=1, help="worker processes")
    parser.add_argument("--datasets", nargs="+", help="only these data sets")
    parser.add_argument("--models", nargs="+", help="only these models")
    parser.add_argument("--redo", action="store_true", help="repeat jobs that have a result")
    parser.add_argument("--pool", action="store_true", help="also pool all the named suites")
    options = parser.parse_args(arguments)
    options.out.mkdir(parents=True, exist_ok=True)
    tables = []
    for name in options.suites:
        suite = all_suites(options.data)[name]
        table = run_suite(name, suite, options)
        tables.append(table)
        print(name, summary(table, suite.pooled) if len(table) else "no jobs", sep="\n")
    if options.pool:
        print("pooled", summary(pd.concat(tables), pooled=True), sep="\n")


if __name__ == "__main__":
    main()
