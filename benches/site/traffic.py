"""A site's mail, hour by hour. It depends on the seed alone, so every binary gets the same."""

import html
import random
import re
from bisect import bisect
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from email.utils import formatdate
from itertools import accumulate
from typing import Literal

from bodies import Corpus, Letter
from drifts import Draft, Drift, campaign_page

HOUR, DAY = 3600, 86400
START = 1_798_761_600
PARTS = {"reply": 0.15, "correspondent": 0.10, "regular": 0.50, "stranger": 0.25}
HAM_AN_HOUR = 42
LURES_AN_HOUR = 0.72
COPIES = [1] * 9 + [6]
HARD_SHARE = 0.024
"""Of notices. It sets the site's usual false-positive rate."""
SYLLABLES = [c + v for c in "bdfgklmnprstv" for v in ("a", "e", "o", "ar", "en", "il")]


@dataclass(frozen=True)
class Mail:
    at: int
    label: Literal["ham", "phish", "sent"]
    sender: str
    recipient: str
    raw: bytes
    changed: bool = False


def firm(rng: random.Random) -> str:
    return "".join(rng.choices(SYLLABLES, k=4)) + rng.choice([".com", ".com", ".net", ".de", ".io"])


REGULARS, PARTNERS, SPAMMERS = (
    [firm(random.Random(f"{kind}{k}")) for k in range(count)]
    for kind, count in (("regular", 120), ("partner", 80), ("spammer", 8))
)
WEIGHTS = {domain: 1 / (rank + 6) for rank, domain in enumerate(REGULARS)}


def stamp(at: int, domain: str, passes: bool = True) -> str:
    result = "pass" if passes else "none"
    return (
        f"Authentication-Results: mx.example.org; dkim={result} header.d={domain};"
        f" dmarc={result} header.from={domain}\n"
        f"Received: from mail.{domain} by mx.example.org; {formatdate(at)}\n"
    )


def signed(letter: Letter, domain: str, mailbox: str) -> Draft:
    name = domain.partition(".")[0].title()
    subject, text = (words.replace("{name}", name) for words in (letter.subject, letter.text))
    return Draft(name, f"{mailbox}@{domain}", subject, text, f"https://www.{domain}/news", name)


class Traffic:
    def __init__(self, corpus: Corpus, rng: random.Random, drift: Drift | None = None) -> None:
        self.corpus, self.rng, self.drift, self.at = corpus, rng, drift, START
        # A drift takes the senders at the front of this order, with all their mail.
        first = drift.among_busiest if drift and drift.among_busiest else len(REGULARS)
        self.regulars = rng.sample(REGULARS[:first], first) + REGULARS[first:]
        self.weights = list(accumulate(WEIGHTS[domain] for domain in self.regulars))

    def envelope(self, sender: str, recipient: str, passes: bool = True) -> str:
        domain = sender.partition("@")[2]
        return (
            f"{stamp(self.at, domain, passes)}To: {recipient}\nDate: {formatdate(self.at)}\n"
            f"Message-ID: <{self.rng.getrandbits(64):x}@{domain}>\n"
        )

    def user(self) -> str:
        return f"desk{self.rng.randrange(40)}@example.org"

    def notice(self, domain: str) -> Draft:
        return signed(self.rng.choice(self.corpus.notices), domain, "hello")

    def ham(self, draft: Draft, changed: bool = False) -> Mail:
        user, link = self.user(), f'<p><a href="{draft.link}">{draft.button}</a></p>\n'
        raw = (
            f"{self.envelope(draft.address, user)}From: {draft.name} <{draft.address}>\n"
            f"Subject: {draft.subject}\n{draft.headers}MIME-Version: 1.0\n"
            f"Content-Type: text/html; charset=utf-8\n\n<p>{html.escape(draft.text)}</p>\n"
            f"{link if draft.link else ''}<p>{draft.footer}</p>\n"
        )
        return Mail(self.at, "ham", draft.address, user, raw.encode(errors="ignore"), changed)

    def sent(self, partner: str) -> tuple[Mail, str]:
        """A message of the site's, and the header with which to answer it."""
        user, recipient = self.user(), f"office@{partner}"
        head = self.envelope(user, recipient)
        raw = f"{head}From: {user}\nSubject: Notes\n\nHere are my notes.\n".encode()
        return Mail(self.at, "sent", user, recipient, raw), f"In-Reply-To: {head.split()[-1]}\n"

    def lure(self, raw: bytes, sender: str = "", passes: bool = True, headers: str = "") -> Mail:
        """Real phishing as it came, or else from another sender."""
        head, _, body = raw.partition(b"\n\n")
        kept = rb"(?im)^(?:subject|mime-version|content-\S+%b):.*\n(?:[ \t].*\n)*"
        own = re.findall(kept % (b"" if sender else b"|from|reply-to"), head + b"\n")
        if sender:
            headers += f"From: {sender}\n"
        else:
            found = re.search(rb"(?im)^from:.*(?:\n[ \t].*)*?@([\w.-]+)", head)
            sender = f"bounce@{found[1].decode() if found else 'unknown.invalid'}"
            passes = b"dmarc=pass" in head
        user = self.user()
        top = (self.envelope(sender, user, passes) + headers).encode()
        return Mail(self.at, "phish", sender, user, top + b"".join(own) + b"\n" + body)

    def legitimate(self) -> Iterator[Mail]:
        rng, drift = self.rng, self.drift
        part, place = rng.choices(list(PARTS), list(PARTS.values()))[0], rng.random()
        if part in ("regular", "stranger"):
            regular = self.regulars[bisect(self.weights, place * self.weights[-1])]
            draft = self.notice(regular if part == "regular" else firm(rng))
            if rng.random() < HARD_SHARE:
                draft = campaign_page(draft)
        else:
            partner = rng.choice(PARTNERS)
            draft = replace(signed(rng.choice(self.corpus.posts), partner, "office"), link="")
            if part == "reply":
                question, header = self.sent(partner)
                draft = replace(draft, subject=f"Re: {draft.subject}", headers=header)
                yield question
        if drift and part in drift.parts and place < drift.share:
            yield self.ham(drift.change(draft), changed=True)
        else:
            yield self.ham(draft)

    def hours(self, after: int, count: int, extra: "Extra | None" = None) -> Iterator[Mail]:
        for self.at in range(after + HOUR, after + (count + 1) * HOUR, HOUR):
            for _ in range(HAM_AN_HOUR):
                yield from self.legitimate()
                if self.rng.random() < LURES_AN_HOUR / HAM_AN_HOUR:
                    raw = self.rng.choice(self.corpus.lures)
                    yield from (self.lure(raw) for _ in range(self.rng.choice(COPIES)))
            if extra:
                yield from extra(self)

    def past(self) -> Iterator[Mail]:
        """The eight weeks that make the senders known."""
        for self.at in range(START - 57 * DAY, START - 7 * DAY, 7 * DAY):
            yield from (self.ham(self.notice(domain)) for domain in REGULARS + PARTNERS)
            yield from (self.sent(partner)[0] for partner in PARTNERS)
            yield from (
                self.lure(self.rng.choice(self.corpus.lures), f"hello@{d}") for d in SPAMMERS
            )


Extra = Callable[[Traffic], Iterator[Mail]]


def more_lures(traffic: Traffic) -> Iterator[Mail]:
    yield from map(traffic.lure, traffic.rng.sample(traffic.corpus.lures, 2))


def wave(traffic: Traffic) -> Iterator[Mail]:
    yield from more_lures(traffic)
    yield from map(traffic.lure, traffic.rng.choices(traffic.corpus.lures[:5], k=6))


def spammers(traffic: Traffic) -> Iterator[Mail]:
    for domain in traffic.rng.sample(SPAMMERS, 2):
        yield traffic.lure(traffic.rng.choice(traffic.corpus.lures), f"hello@{domain}")


def forgeries(traffic: Traffic) -> Iterator[Mail]:
    for partner in traffic.rng.sample(PARTNERS, 2):
        question, header = traffic.sent(partner)
        yield question
        yield traffic.lure(
            traffic.rng.choice(traffic.corpus.lures), question.recipient, False, header
        )
