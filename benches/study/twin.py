"""The study's frozen detectors as a researcher would write them with scikit-learn.

Usage: twin.py DATA SEEDS. Reads the corpus folders that conf/study.toml names, parses each message
once, and prints the means as lines of model,dataset,metric,value.
"""

import csv
import email
import email.header
import gzip
import hashlib
import re
import sys
import tomllib
from collections import defaultdict
from collections.abc import Iterator
from html.parser import HTMLParser
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split
from sklearn.naive_bayes import MultinomialNB

MANIFEST = tomllib.loads((Path(__file__).parents[2] / "conf/study.toml").read_text())
URL = re.compile(r"(?:https?://|ftp://|www\.)\S+", re.IGNORECASE)
FILLED_IN = re.compile(rf"{URL.pattern}|\b[\w.+=-]{{1,64}}@[\w.-]+|[\W\d_]", re.IGNORECASE)


class Mail(NamedTuple):
    text: str
    urls: int
    urgency: float
    phish: bool


class Page(HTMLParser):
    """The visible text of HTML, and how many links it has."""

    def __init__(self, html: str) -> None:
        super().__init__()
        self.pieces: list[str] = []
        self.links = 0
        self.feed(html.replace("<![", "<!"))

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.links += any(name in ("href", "action") and URL.match(to or "") for name, to in attrs)

    def handle_data(self, data: str) -> None:
        if self.cdata_elem is None:
            self.pieces.append(data)


def parse(raw: bytes) -> tuple[str, int]:
    message = email.message_from_bytes(raw)
    words = email.header.decode_header(str(message["subject"] or ""))
    subject = "".join(w.decode(errors="replace") if isinstance(w, bytes) else w for w, _ in words)
    bodies: dict[str, str] = defaultdict(str)
    for part in message.walk():
        payload = part.get_payload(decode=True)
        if isinstance(payload, bytes) and part.get_content_maintype() == "text":
            bodies[part.get_content_subtype()] += payload.decode(errors="replace")
    if "html" in bodies:
        page = Page(bodies["html"])
        return f"{subject}\n{' '.join(page.pieces)}", page.links
    return f"{subject}\n{bodies['plain']}", len(URL.findall(bodies["plain"]))


def messages(folder: Path, labels: list[str]) -> Iterator[tuple[str, int, str]]:
    """Each message's text, link count and label."""
    csv.field_size_limit(1 << 24)
    for table in folder.glob("*.csv.gz"):
        with gzip.open(table, "rt", newline="") as file:
            for row in csv.DictReader(file):
                if row["label"] in labels:
                    text = f"{row['subject']}\n{row['body']}"
                    yield text, len(URL.findall(row["body"])), row["label"]
    for label in labels:
        for mbox in folder.glob(f"{label}.mbox.gz"):
            for raw in re.split(rb"(?m)^From .*\n", gzip.decompress(mbox.read_bytes()))[1:]:
                yield *parse(raw), label


def labels_taken(source: dict[str, Any]) -> list[str]:
    return ["ham", "phish"] if source["take"] == "both" else [source["take"]]


def load(data: Path) -> dict[str, list[Mail]]:
    datasets: dict[str, list[Mail]] = defaultdict(list)
    seen: set[bytes] = set()
    for source in MANIFEST["source"]:
        for text, urls, label in messages(data / source["name"], labels_taken(source)):
            lower = text.lower()
            key = hashlib.md5(FILLED_IN.sub("", lower).encode()).digest()
            if key not in seen:
                seen.add(key)
                if "link_placeholder" in source:
                    urls += text.count(source["link_placeholder"])
                urgency = sum(t in lower for t in MANIFEST["urgency"]) / len(MANIFEST["urgency"])
                datasets[source["dataset"]].append(Mail(text, urls, urgency, label == "phish"))
    return datasets


def classes(mail: list[Mail]) -> np.ndarray:
    return np.array([message.phish for message in mail])


def beside_metadata(terms: Any, mail: list[Mail]) -> Any:
    return sparse.hstack([terms, np.array([[m.urls, m.urgency] for m in mail])]).tocsr()


def split(mail: list[Mail], seed: int) -> tuple[list[Mail], list[Mail], list[Mail]]:
    train, rest = train_test_split(mail, train_size=0.6, stratify=classes(mail), random_state=seed)
    calibration, test = train_test_split(
        rest, train_size=0.375, stratify=classes(rest), random_state=seed
    )
    return train, calibration, test


def run_seed(datasets: dict[str, list[Mail]], seed: int) -> Iterator[tuple[str, float]]:
    splits = {name: split(mail, seed) for name, mail in datasets.items()}
    train, calibration, _ = splits["legacy"]
    tfidf = TfidfVectorizer(
        max_features=5000, ngram_range=(1, 2), stop_words="english", strip_accents="unicode"
    )
    features = beside_metadata(tfidf.fit_transform([m.text for m in train]), train)

    def encode(mail: list[Mail]) -> Any:
        return beside_metadata(tfidf.transform([m.text for m in mail]), mail)

    calibration_ham = encode([m for m in calibration if not m.phish])
    tests = {name: (encode(test), classes(test)) for name, (_, _, test) in splits.items()}
    models = {
        "rf": RandomForestClassifier(200, class_weight="balanced", n_jobs=-1, random_state=seed),
        "nb": MultinomialNB(),
        "lr": LogisticRegression(class_weight="balanced", max_iter=500),
    }
    for name, model in models.items():
        model.fit(features, classes(train))
        threshold = np.quantile(model.predict_proba(calibration_ham)[:, 1], 0.95, method="higher")
        for dataset, (test, phish) in tests.items():
            scores = model.predict_proba(test)[:, 1]
            yield f"{name},{dataset},auc", roc_auc_score(phish, scores)
            yield f"{name},{dataset},fpr", float(np.mean(scores[~phish] > threshold))
            yield f"{name},{dataset},fnr", float(np.mean(scores[phish] <= threshold))


def main() -> None:
    datasets = load(Path(sys.argv[1]))
    values: dict[str, list[float]] = defaultdict(list)
    for seed in range(int(sys.argv[2])):
        for key, value in run_seed(datasets, seed):
            values[key].append(value)
    for key, found in values.items():
        print(f"{key},{np.mean(found)}")


if __name__ == "__main__":
    main()
