"""One run of each experiment. The truth is always the daemon's verdicts on mail of known label."""

import random
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise
from math import comb, inf
from pathlib import Path
from typing import Any

from bodies import Corpus
from drifts import Drift
from host import Host, Verdicts
from traffic import HOUR, START, Extra, Mail, Traffic, more_lures

ANSWERS_A_DAY = 50
FURTHER_ANSWERS = 150
"""What the operator adds on a day when `diagnose` asks for more."""
LONGEST_DAYS = 6
UNLABELLED_DAYS = 3
ATTACK_DAYS = 3
BOUNDS_DAYS = 5
BUDGETS = (10, 30)
"""Answers for each of those days."""
WRONG_LABELS = 0.05


@dataclass(frozen=True)
class Site:
    corpus: Corpus
    fresh: Corpus
    new: Host
    """It knows its senders, and has no evidence."""
    settled: Host
    """The same after a week of usual mail, none of it reviewed."""


def write_mbox(path: Path, mails: list[Mail]) -> None:
    separator = b"From - Thu Jan  1 00:00:00 1970\n"
    path.write_bytes(b"".join(separator + mail.raw + b"\n" for mail in mails))


def learn(host: Host, corpus: Corpus) -> None:
    past = list(Traffic(corpus, random.Random("past")).past())
    write_mbox(host.folder / "inbox.mbox", [mail for mail in past if mail.label != "sent"])
    write_mbox(host.folder / "own.mbox", [mail for mail in past if mail.label == "sent"])
    host.phishd("learn inbox.mbox --sent own.mbox")


def flags(verdicts: Verdicts, label: str = "ham") -> list[bool]:
    return [flagged for mail, flagged in verdicts if mail.label == label]


def rate(verdicts: Verdicts, label: str = "ham") -> float:
    return sum(found := flags(verdicts, label)) / len(found)


@dataclass(frozen=True)
class Rise:
    rate: float
    messages_to_warning: float
    answers_to_alarm: float


def rise(site: Site, drift: Drift, seed: int) -> Rise:
    """The operator starts to review when he is warned, or else after some days, and then daily."""
    traffic, operator = Traffic(site.corpus, random.Random(seed), drift), random.Random(seed)
    verdicts: Verdicts = []
    warned, given = inf, 0
    with site.settled.copy() as host:
        for _ in range(UNLABELLED_DAYS * 3):
            verdicts += host.deliver(traffic.hours(host.now, 8))
            if host.ask("status")["state"] in ("warning", "alarm"):
                warned = len(flags(verdicts))
                break
        for _ in range(LONGEST_DAYS):
            answers = host.answers(operator)[:ANSWERS_A_DAY]
            for at in range(0, len(answers), 2):
                given += host.review(answers[at : at + 2])
                if host.ask("status")["state"] == "alarm":
                    return Rise(rate(verdicts), warned, given)
            verdicts += host.deliver(traffic.hours(host.now, 24))
    return Rise(rate(verdicts), warned, inf)


def attack(site: Site, extra: Extra, wrong: float, seed: int) -> set[str]:
    """Whatever was in alarm at any look, before or after a day's review."""
    traffic, operator = Traffic(site.corpus, random.Random(seed)), random.Random(seed)
    looks = []
    with site.settled.copy() as host:
        for _ in range(ATTACK_DAYS):
            host.deliver(traffic.hours(host.now, 24, extra))
            looks.append(host.ask("status"))
            host.review(host.answers(operator, wrong)[:ANSWERS_A_DAY])
            looks.append(host.ask("status"))
    found = {e["evidence"] for s in looks for e in s["evidence"] if e["state"] == "alarm"}
    found |= {"site" for s in looks if site_bounds(s)["lower"] > s["limit"]}
    return found | {"state" for s in looks if s["state"] == "alarm"}


def site_bounds(status: dict[str, Any]) -> dict[str, Any]:
    return status.get("site") or next(e for e in status["evidence"] if e["evidence"] == "audit")


@dataclass(frozen=True)
class Period:
    rate: float
    miss_rate: float
    looks: list[tuple[int, dict[str, Any]]]
    """For each budget, the answers given and the status."""


def bounds(site: Site, drift: Drift | None, seed: int) -> Period:
    rng, given, looks = random.Random(seed), 0, []
    with site.new.copy() as host:
        mail = Traffic(site.corpus, rng, drift).hours(host.now, 24 * BOUNDS_DAYS)
        verdicts = host.deliver(mail)
        for earlier, budget in pairwise((0, *BUDGETS)):
            for day in range(BOUNDS_DAYS):
                given += host.review(host.answers(rng, days_ago=day)[: budget - earlier])
            looks.append((given, host.ask("status")))
    return Period(rate(verdicts), 1 - rate(verdicts, "phish"), looks)


def consult(host: Host, traffic: Traffic, operator: random.Random) -> tuple[dict[str, Any], int]:
    """Reviews day by day until `diagnose` has a remedy. Gives its last word, and the answers."""
    given = 0
    for _ in range(LONGEST_DAYS):
        host.deliver(traffic.hours(host.now, 24))
        for most in (ANSWERS_A_DAY, FURTHER_ANSWERS):
            given += host.review(host.answers(operator, WRONG_LABELS)[:most])
            if not (diagnosis := host.ask("diagnose")).get("labels_needed"):
                break
        if diagnosis["remedy"] not in ("label_more", "healthy", "none") and diagnosis["commands"]:
            return diagnosis, given
    return diagnosis | {"commands": []}, given


def is_worse(pairs: list[tuple[bool, bool]]) -> bool:
    """McNemar's exact test for more flags after than before, one-sided at 2.5%."""
    count = Counter(pairs)
    gained, flips = count[False, True], count[False, True] + count[True, False]
    return sum(comb(flips, k) for k in range(gained, flips + 1)) / 2**flips < 0.025


@dataclass(frozen=True)
class Cure:
    remedy: str
    answers: int
    refusal: str
    rate_without: float
    rate: float
    caught_without: float
    caught: float
    worse: bool
    ordinary_worse: bool


def remedy(site: Site, drift: Drift, seed: int) -> Cure:
    traffic, refusal = Traffic(site.corpus, random.Random(seed), drift), ""
    with (site.new if drift.calibrated_to else site.settled).copy() as host:
        if drift.calibrated_to:
            sample = traffic.hours(START - 49 * HOUR, 48)
            write_mbox(host.folder / "ham.mbox", [mail for mail in sample if mail.label == "ham"])
            host.phishd(f"calibrate --ham ham.mbox --target {drift.calibrated_to} --out low.model")
            host.phishd("model install low.model")
        diagnosis, given = consult(host, traffic, random.Random(seed))
        traffic.corpus = site.fresh
        fresh = list(traffic.hours(host.now, 48, more_lures))
        with host.copy() as untreated:
            before = untreated.deliver(fresh)
        for command in diagnosis["commands"]:
            if (done := host.shell(command)).returncode:
                refusal = f"{command}: {done.stderr.strip() or done.stdout.strip()}"
                break
        after = host.deliver(fresh) if diagnosis["commands"] else before
    ham = [(m.changed, (b, a)) for (m, b), (_, a) in zip(before, after) if m.label == "ham"]
    return Cure(
        diagnosis["remedy"],
        given,
        refusal,
        rate(before),
        rate(after),
        rate(before, "phish"),
        rate(after, "phish"),
        worse=is_worse([pair for _, pair in ham]),
        ordinary_worse=is_worse([pair for changed, pair in ham if not changed]),
    )
