"""Real mail, cut down to what a simulated sender can send as its own."""

import email
import email.policy
import email.utils
import gzip
import html
import random
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

NOTICES = ["newsletter-[cm]*", "notice-*", "template-*", "company-mail"]
ADDRESS = re.compile(r"://|www\.|@|\w\.(com|org|net|io)\b")
LONGEST_TEXT = 700
LARGEST_LURE = 25_000


@dataclass(frozen=True)
class Letter:
    """A subject and plain text, in which `{name}` stands for whoever sends it."""

    subject: str
    text: str


@dataclass(frozen=True)
class Corpus:
    posts: list[Letter]
    notices: list[Letter]
    lures: list[bytes]


def messages(root: Path, sources: list[str], label: str) -> Iterator[bytes]:
    for path in sorted(p for source in sources for p in root.glob(f"{source}/{label}.mbox.gz")):
        for raw in re.split(rb"(?m)^From .*\n", gzip.decompress(path.read_bytes()))[1:]:
            yield raw.replace(b"\r", b"").replace(b"\0", b"")


def unsigned(text: str, name: str) -> str:
    """Leaves out quotations, and the names and links that would give away the real sender."""
    words = re.sub(r"(?m)^>.*", "", text).replace(name or "\0", "{name}").split()[:LONGEST_TEXT]
    return " ".join(word for word in words if not ADDRESS.search(word))[:LONGEST_TEXT]


def letters(root: Path, sources: list[str]) -> list[Letter]:
    found = []
    for raw in messages(root, sources, "ham"):
        message = email.message_from_bytes(raw)
        part = next((p for p in message.walk() if p.get_content_maintype() == "text"), message)
        body = part.get_payload(decode=True)
        text = body.decode(errors="ignore") if isinstance(body, bytes) else ""
        if part.get_content_subtype() == "html":
            text = html.unescape(re.sub(r"(?is)<(head|style)\b.*?</\1>|<[^>]*>", " ", text))
        subject = str(email.policy.default.header_factory("Subject", str(message["Subject"])))
        subject = re.sub(r"(?i)^((re|fwd?): *|\[.*?\] *)+", "", subject)
        name = email.utils.parseaddr(str(message["From"]))[0]
        if len(text := unsigned(text, name)) > 80:
            found.append(Letter(unsigned(subject, name), text))
    return list(dict.fromkeys(found))


def halves(root: Path) -> tuple[Corpus, Corpus]:
    """Mail for the site's months, and other mail on which to judge a remedy."""
    posts, notices = letters(root, ["list-r", "list-apache"]), letters(root, NOTICES)
    lures = [raw for raw in messages(root, ["phishing-pot"], "phish") if len(raw) < LARGEST_LURE]
    for pool in (posts, notices, lures):
        random.Random(0).shuffle(pool)
    first, second = (Corpus(posts[k::2], notices[k::2], lures[k::2]) for k in (0, 1))
    return first, second
