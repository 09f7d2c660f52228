#!/usr/bin/env python3
"""Runs the classical seven in phishd and in scikit-learn and XGBoost, on the same splits.

Usage: benches/models.py PHISHD DATA [--seeds N]

Prints each model's mean accuracy and processor time on both sides, then the whole runs' elapsed
time, processor time and peak memory. The twin is spared some of phishd's work: it starts from
extracted text, and scores no other corpus. Its forests and XGBoost use every core.
"""

import argparse
import csv
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from statistics import mean
from typing import Any

DATASETS = ["enron", "spamassassin", "ling"]
MODELS = ["nb", "lr", "sgd", "xgb", "dt", "rf", "et"]
VOCABULARY = 10_000


def learners(seed: int) -> dict[str, Any]:
    from sklearn import ensemble, linear_model, naive_bayes, tree
    from xgboost import XGBClassifier

    return {
        "nb": naive_bayes.MultinomialNB(alpha=0.1),
        "lr": linear_model.LogisticRegression(),
        "sgd": linear_model.SGDClassifier(random_state=seed),
        "xgb": XGBClassifier(learning_rate=0.3, max_depth=6),
        "dt": tree.DecisionTreeClassifier(random_state=seed),
        "rf": ensemble.RandomForestClassifier(random_state=seed, n_jobs=-1),
        "et": ensemble.ExtraTreesClassifier(random_state=seed, n_jobs=-1),
    }


def twin(out: Path) -> None:
    """Fits every learner on the splits under `out`, and writes the means to twin.json there."""
    from sklearn.feature_extraction.text import TfidfVectorizer

    measured: dict[str, list[float]] = defaultdict(list)
    for dataset in DATASETS:
        with (out / "splits" / f"{dataset}.jsonl").open() as lines:
            messages = [json.loads(line) for line in lines]
        for message in messages:
            message["text"] = re.sub(
                r"[^\w\s]", "", re.sub(r"(https?://|www\.)\S+", "", message["text"])
            )
        for seed in range(len(messages[0]["seeds"])):
            train, test = (
                [m for m in messages if m["seeds"][seed] == side] for side in ("train", "test")
            )
            vectorizer = TfidfVectorizer(stop_words="english", max_features=VOCABULARY)
            fitted = vectorizer.fit_transform(m["text"] for m in train)
            held_out = vectorizer.transform(m["text"] for m in test)
            for name, learner in learners(seed).items():
                started = time.process_time()
                learner.fit(fitted, [m["phish"] for m in train])
                measured[f"{name} {dataset} train_cpu_seconds"].append(
                    time.process_time() - started
                )
                measured[f"{name} {dataset} accuracy"].append(
                    learner.score(held_out, [m["phish"] for m in test])
                )
    (out / "twin.json").write_text(
        json.dumps({key: mean(values) for key, values in measured.items()})
    )


def cost(command: list[str]) -> tuple[float, float, float]:
    """Runs a command, and returns its elapsed seconds, processor seconds and peak megabytes."""
    started = time.monotonic()
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    if status != 0:
        sys.exit(f"{command[0]} failed")
    return time.monotonic() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def compare(phishd: str, data: str, seeds: int, out: Path) -> None:
    study = [phishd, "study", "models", "--data", data, "--out", str(out), "--seeds", str(seeds)]
    study += ["--models", "classical", "--datasets", ",".join(DATASETS)]
    our_cost = cost(study)
    cost([*study, "--save-splits"])
    their_cost = cost([sys.executable, __file__, "--twin", str(out)])
    with (out / "results.csv").open() as table:
        rows = [row for row in csv.DictReader(table) if row["experiment"] == "models"]
    ours = {f"{row['model']} {row['dataset']} {row['metric']}": float(row["mean"]) for row in rows}
    theirs = json.loads((out / "twin.json").read_text())

    print(f"\nphishd / twin, mean of {seeds} seeds\n")
    print(
        f"| Model | {' | '.join(DATASETS)} | CPU seconds to fit all three |\n|---|---|---|---|---|"
    )
    for model in MODELS:
        keys = [f"{model} {dataset}" for dataset in DATASETS]
        cells = [
            " / ".join(f"{side[f'{key} accuracy']:.2%}" for side in (ours, theirs)) for key in keys
        ]
        fits = (sum(side[f"{key} train_cpu_seconds"] for key in keys) for side in (ours, theirs))
        print(
            f"| {model} | {' | '.join(cells)} | {' / '.join(f'{seconds:.2f}' for seconds in fits)} |"
        )
    print("\n| Whole run | phishd | Twin | Ratio |\n|---|---|---|---|")
    for name, a, b in zip(
        ["Elapsed seconds", "CPU seconds", "Peak MB"], our_cost, their_cost, strict=True
    ):
        print(f"| {name} | {a:.1f} | {b:.1f} | {b / a:.1f} |")


def main() -> None:
    if sys.argv[1:2] == ["--twin"]:
        twin(Path(sys.argv[2]))
        return
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("phishd", help="a release build")
    parser.add_argument("data", help="the directory with the corpora")
    parser.add_argument("--seeds", type=int, default=10)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as out:
        compare(arguments.phishd, arguments.data, arguments.seeds, Path(out))


if __name__ == "__main__":
    main()
