"""One mail host: phishd's state folder, its clock, its daemon and its commands."""

import ctypes
import fcntl
import json
import os
import random
import re
import shutil
import socket
import struct
import subprocess
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import Any, BinaryIO

from traffic import DAY, Mail

Verdicts = list[tuple[Mail, bool]]

SETTINGS = """
state = "state"
listen = "unix:milter"
http = "off"
auth.verify = false
monitor.host = "mx"
monitor.target_fpr = 0.005
[site]
domains = ["example.org"]
[[site.verifiers]]
authserv_id = "mx.example.org"
methods = ["dkim", "spf", "dmarc"]
exclusive = true
"""


def isolate() -> None:
    """Moves this process to a network namespace that has only loopback."""
    new_network, set_flags, up = 0x40000000, 0x8914, 1
    if ctypes.CDLL(None, use_errno=True).unshare(new_network):
        raise OSError(ctypes.get_errno(), "no network namespace; run this under `unshare -r`")
    with socket.socket() as handle:
        fcntl.ioctl(handle, set_flags, struct.pack("16sH22x", b"lo", up))


def packet(command: bytes, data: bytes = b"") -> bytes:
    return struct.pack(">I", len(data) + 1) + command + data


def packets(mail: Mail) -> bytes:
    head, _, body = mail.raw.partition(b"\n\n")
    fields = (line.partition(b":") for line in re.split(rb"\n(?![ \t])", head))
    login = b"{auth_authen}\0office\0" if mail.label == "sent" else b""
    return b"".join(
        [
            packet(b"D", b"Mi\0QUEUED\0" + login),
            packet(b"M", f"<{mail.sender}>\0".encode()),
            packet(b"R", f"<{mail.recipient}>\0".encode()),
            *(packet(b"L", b"%b\0%b\0" % (name, value)) for name, _, value in fields),
            packet(b"B", body.replace(b"\n", b"\r\n")),
            packet(b"E"),
        ]
    )


def reply(stream: BinaryIO) -> bytes:
    return stream.read(int.from_bytes(stream.read(4)))


@dataclass
class Host:
    binary: Path
    folder: Path
    now: int = 0
    labels: dict[str, str] = field(default_factory=dict)
    """The truth about each id that the daemon gave out."""

    def __post_init__(self) -> None:
        (self.folder / "phishd.toml").write_text(SETTINGS)
        (self.folder / "phishd").symlink_to(self.binary)
        self.environment = {
            "PATH": f"{self.folder}:{os.defpath}",
            "LD_PRELOAD": str(next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"))),
            "FAKETIME_TIMESTAMP_FILE": str(self.folder / "clock"),
            "FAKETIME_NO_CACHE": "1",
            "FAKETIME_DONT_FAKE_MONOTONIC": "1",
            "TZ": "UTC",
        }
        self.set_clock(self.now)

    def set_clock(self, now: int) -> None:
        self.now = now
        (self.folder / "next").write_text(time.strftime("%F %T", time.gmtime(now)))
        (self.folder / "next").replace(self.folder / "clock")

    @contextmanager
    def copy(self) -> Iterator["Host"]:
        with tempfile.TemporaryDirectory() as folder:
            shutil.copytree(self.folder / "state", Path(folder, "state"))
            yield Host(self.binary, Path(folder), self.now, dict(self.labels))

    def shell(self, line: str, given: str = "") -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            line,
            shell=True,
            cwd=self.folder,
            env=self.environment,
            input=given,
            text=True,
            capture_output=True,
            check=False,
        )

    def phishd(self, arguments: str, given: str = "") -> str:
        done = self.shell(f"phishd {arguments} --config phishd.toml", given)
        if done.returncode:
            raise RuntimeError(f"phishd {arguments}: {done.stderr or done.stdout}")
        return done.stdout

    def ask(self, command: str) -> dict[str, Any]:
        return json.loads(self.phishd(f"{command} --json"))

    @contextmanager
    def serving(self) -> Iterator[socket.socket]:
        """Runs the daemon, and stops it afterwards so that the store holds all it has seen."""
        log, command = self.folder / "log", ["phishd", "serve", "--config", "phishd.toml"]
        with log.open("w") as errors, socket.socket(socket.AF_UNIX) as milter:
            daemon = subprocess.Popen(command, cwd=self.folder, env=self.environment, stderr=errors)
            try:
                while milter.connect_ex(str(self.folder / "milter")):
                    if daemon.poll() is not None:
                        raise RuntimeError(f"phishd serve: {log.read_text()}")
                    time.sleep(0.01)
                yield milter
            finally:
                daemon.terminate()
                daemon.wait()

    def deliver(self, mails: Iterable[Mail]) -> Verdicts:
        """Each incoming message, and whether the daemon flagged it."""
        verdicts = []
        with self.serving() as milter, milter.makefile("rb") as stream:
            milter.sendall(packet(b"O", struct.pack(">III", 6, 0x1FF, 0x1FFFFF)))
            reply(stream)
            for at, hour in groupby(mails, lambda mail: mail.at):
                batch = list(hour)
                self.set_clock(at)
                milter.sendall(b"".join(map(packets, batch)))
                for mail in batch:
                    headers = b""
                    while (answer := reply(stream))[0] not in b"ac":
                        headers += answer
                    if mail.label != "sent":
                        verdict, id_ = re.findall(rb"(?:Verdict\0 ?|Report\0 ?id=)(\w+)", headers)
                        self.labels[id_.decode()] = mail.label
                        verdicts.append((mail, verdict == b"phish"))
        return verdicts

    def answers(self, rng: random.Random, wrong: float = 0.0, days_ago: int = -1) -> list[str]:
        """What the operator would say to the waiting samples: a line for each group, in order."""
        listed = map(json.loads, self.phishd("review --list").splitlines())
        samples = [s for s in listed if days_ago in (-1, (self.now - s["at"]) // DAY)]
        lines = []
        for _, group in groupby(samples, lambda sample: sample.get("group", sample["id"])):
            ids = [sample["id"] for sample in group]
            says_ham = (self.labels[ids[0]] == "ham") != (rng.random() < wrong)
            lines.append(f"{' '.join(ids)} {'ham' if says_ham else 'phish'}\n")
        return lines

    def review(self, answers: list[str]) -> int:
        if answers:
            self.phishd("review --labels -", "".join(answers))
        return len(answers)
