#!/usr/bin/env python3
"""Replays real mail through the daemon as a site's months, with a simulated operator.

Usage: benches/site/main.py PHISHD CORPORA [--runs N] [--jobs J] [--only NAME...]

Prints Markdown tables: how soon the monitor warns and alarms, what must not make it alarm, how
good its bounds are, and what its remedies do. It needs libfaketime, and root or `unshare -r`,
since each run has a network namespace of its own. The mail is seeded; phishd's audit is not.
"""

import argparse
import multiprocessing
import random
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from math import inf
from pathlib import Path
from statistics import mean, median, median_high
from typing import Any

import bodies
import experiments
import traffic
from drifts import DRIFTS, EVERYONE, REGULAR
from host import Host, isolate

LIMIT, MIN_CATCH_RATE = 0.01, 0.5


@dataclass(frozen=True)
class Bench:
    site: experiments.Site
    runs: int
    jobs: int

    def repeat(self, runs: int, experiment: Callable[..., Any], *arguments: Any) -> list[Any]:
        with multiprocessing.Pool(self.jobs, isolate, maxtasksperchild=1) as pool:
            return pool.map(partial(experiment, self.site, *arguments), range(max(runs, 1)), 1)


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def heading(*cells: str) -> None:
    row(*cells)
    print("|---" + "|--:" * (len(cells) - 1) + "|")


def count(outcomes: Iterable[object]) -> str:
    found = list(map(bool, outcomes))
    return f"{sum(found)} of {len(found)}"


def spread(values: Iterable[float]) -> str:
    found = list(values)
    return ", ".join("never" if v == inf else str(v) for v in (median_high(found), max(found)))


def rise(bench: Bench) -> None:
    print("Pairs are the median and the worst run.\n")
    heading(
        "Rise",
        "True rate",
        f"Warns unlabelled in {experiments.UNLABELLED_DAYS} days",
        "Messages to warning",
        "Alarms within 30 answers",
        "Answers to alarm",
    )
    for drift in (REGULAR, EVERYONE):
        runs = bench.repeat(bench.runs // 5, experiments.rise, drift)
        row(
            drift.name,
            f"{mean(run.rate for run in runs):.2%}",
            count(run.messages_to_warning < inf for run in runs),
            spread(run.messages_to_warning for run in runs),
            count(run.answers_to_alarm <= 30 for run in runs),
            spread(run.answers_to_alarm for run in runs),
        )


def attacks(bench: Bench) -> None:
    kinds = ["regular", "site", "audit", "correspondent", "reply", "state"]
    print("`site` is its lower bound over the limit, and `state` the monitor as a whole.\n")
    heading(f"Runs that alarm in {experiments.ATTACK_DAYS} days", *(f"`{kind}`" for kind in kinds))
    for name, extra, wrong in [
        ("A phishing wave", traffic.wave, 0.0),
        ("Spammers who have become regular", traffic.spammers, 0.0),
        ("The same, with wrong labels", traffic.spammers, experiments.WRONG_LABELS),
        ("Forged replies", traffic.forgeries, 0.0),
    ]:
        runs = bench.repeat(bench.runs // 10, experiments.attack, extra, wrong)
        row(name, *(count(kind in found for found in runs) for kind in kinds))


def coverage(intervals: list[dict[str, Any] | None], truth: float) -> list[str]:
    found = [(bounds["lower"], bounds["upper"]) for bounds in intervals if bounds]
    if not found:
        return ["", ""]
    width = median(upper - lower for lower, upper in found)
    return [count(lower <= truth <= upper for lower, upper in found), f"{width:.2%}"]


def bounds(bench: Bench) -> None:
    print(f"Each run is {experiments.BOUNDS_DAYS} days. The truth is the rate over all runs.\n")
    heading(
        "Mail",
        "Answers a day",
        "Answers",
        "True rate",
        "Covered",
        "Median width",
        "True miss rate",
        "Covered",
        "Median width",
    )
    for name, drift in (("Usual", None), (EVERYONE.name, EVERYONE)):
        runs = bench.repeat(bench.runs, experiments.bounds, drift)
        rate, missed = mean(run.rate for run in runs), mean(run.miss_rate for run in runs)
        for look, budget in enumerate(experiments.BUDGETS):
            given, statuses = zip(*(run.looks[look] for run in runs))
            row(
                name,
                budget,
                median_high(given),
                f"{rate:.2%}",
                *coverage([experiments.site_bounds(s) for s in statuses], rate),
                f"{missed:.1%}",
                *coverage([s.get("miss_rate") for s in statuses], missed),
            )


def cures(name: str, runs: list[experiments.Cure]) -> None:
    given = Counter(run.remedy for run in runs).most_common()
    row(
        name,
        ", ".join(f"{remedy} {times}" for remedy, times in given),
        median_high(run.answers for run in runs),
        f"{mean(run.rate_without for run in runs):.2%}, {mean(run.rate for run in runs):.2%}",
        f"{mean(run.caught_without for run in runs):.0%}, {mean(run.caught for run in runs):.0%}",
        count(run.rate < LIMIT and run.caught >= MIN_CATCH_RATE for run in runs),
        sum(run.worse for run in runs),
        sum(run.ordinary_worse for run in runs),
        sum(bool(run.refusal) for run in runs),
    )


def remedies(bench: Bench) -> None:
    print("Pairs are the means on the same fresh mail, without the remedy and with it.\n")
    heading(
        "Drift",
        "Remedies",
        "Median answers",
        "False alarms",
        "Caught",
        "Under the limit, and catching",
        "Worse",
        "Worse on ordinary mail",
        "Refused",
    )
    every = []
    for drift in DRIFTS:
        runs = bench.repeat(-(-bench.runs // len(DRIFTS)), experiments.remedy, drift)
        cures(drift.name, runs)
        every += runs
    cures("All", every)
    for run in every:
        if run.refusal:
            print(run.refusal, file=sys.stderr)


def main() -> None:
    tables = {table.__name__: table for table in (rise, attacks, bounds, remedies)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("phishd", type=Path)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--runs", type=int, default=100, help="rise and attacks take fewer")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--only", nargs="+", choices=tables, default=list(tables))
    args = parser.parse_args()
    isolate()
    mail, fresh = bodies.halves(args.corpora)
    with tempfile.TemporaryDirectory() as folder:
        new = Host(args.phishd.resolve(), Path(folder), traffic.START)
        experiments.learn(new, mail)
        with new.copy() as settled:
            week = settled.deliver(traffic.Traffic(mail, random.Random("week")).hours(new.now, 168))
            ham, phish = (len(experiments.flags(week, label)) for label in ("ham", "phish"))
            print(
                f"A usual week: {ham} legitimate messages, {experiments.rate(week):.2%} flagged;",
                f"{phish} of phishing, {experiments.rate(week, 'phish'):.0%} caught;",
                f"state `{settled.ask('status')['state']}`.",
            )
            bench = Bench(experiments.Site(mail, fresh, new, settled), args.runs, args.jobs)
            for name in args.only:
                began = time.monotonic()
                print(f"\n## {name.title()}\n")
                tables[name](bench)
                print(f"\nIt took {time.monotonic() - began:.0f} seconds.")


if __name__ == "__main__":
    main()
