"""Times `phishd study` on two cores, and prints a table.

twin    the frozen detectors, beside the same analysis in scikit-learn
whole   every experiment
growth  one seed of every experiment on more and more mail
"""

import argparse
import csv
import os
import random
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple


class Cost(NamedTuple):
    wall: float
    cpu: float
    mebibytes: float


def measure(command: list[str], output: Path) -> Cost:
    start = time.monotonic()
    with output.open("w") as file:
        child = subprocess.Popen(command, stdout=file)
    _, status, usage = os.wait4(child.pid, 0)
    if status != 0:
        sys.exit(f"{' '.join(command)} failed")
    return Cost(time.monotonic() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def study(phishd: str, data: Path, seeds: int, scratch: Path, *more: str) -> Cost:
    command = [phishd, "study", "--data", str(data), "--out", str(scratch), "--seeds", str(seeds)]
    return measure([*command, *more], scratch / "summary.txt")


def show(costs: dict[str, Cost]) -> None:
    print("| | Seconds | CPU seconds | Peak MiB |\n|---|---|---|---|")
    for name, cost in costs.items():
        print(f"| {name} | {cost.wall:.1f} | {cost.cpu:.1f} | {cost.mebibytes:.1f} |")


def beside_twin(phishd: str, data: Path, seeds: int, scratch: Path) -> None:
    ours = study(phishd, data, seeds, scratch, "--only", "transfer")
    script = Path(__file__).with_name("twin.py")
    theirs = measure([sys.executable, str(script), str(data), str(seeds)], scratch / "twin.csv")
    ratio = Cost(*(a / b for a, b in zip(theirs, ours, strict=True)))
    show({"phishd": ours, "scikit-learn": theirs, "Ratio": ratio})

    rows = csv.reader((scratch / "results.csv").read_text().splitlines())
    means = {tuple(row[2:5]): float(row[5]) for row in rows if row[0] == "transfer"}
    print("\n| Model | Dataset | Metric | phishd | scikit-learn |\n|---|---|---|---|---|")
    for *key, value in csv.reader((scratch / "twin.csv").read_text().splitlines()):
        print(f"| {' | '.join(key)} | {means[tuple(key)]:.3f} | {float(value):.3f} |")


def write_scaled(data: Path, scale: float, target: Path) -> None:
    """Each copy of a message loses a tenth of its words, so that it is no duplicate."""
    import twin

    chance = random.Random(0)
    for source in twin.MANIFEST["source"]:
        if not (data / source["name"]).is_dir():
            continue
        (target / source["name"]).mkdir(parents=True)
        with (target / source["name"] / "messages.csv").open("w", errors="replace") as file:
            table = csv.writer(file)
            table.writerow(["subject", "body", "label"])
            for text, _, label in twin.messages(data / source["name"], twin.labels_taken(source)):
                subject, _, body = text.partition("\n")
                words = body.split()
                for _ in range(int(scale + chance.random())):
                    kept = [word for word in words if chance.random() > 0.1]
                    table.writerow([subject, " ".join(kept), label])


def growth(phishd: str, data: Path, scales: list[float], scratch: Path) -> None:
    costs = {}
    for scale in scales:
        # A child's peak memory starts at its parent's, so scikit-learn is loaded elsewhere.
        with ProcessPoolExecutor(1) as elsewhere:
            elsewhere.submit(write_scaled, data, scale, scratch / str(scale)).result()
        costs[f"{scale:g} times the mail"] = study(phishd, scratch / str(scale), 1, scratch)
    show(costs)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("benchmark", choices=["twin", "whole", "growth"])
    parser.add_argument("data", type=Path, help="the directory of corpus folders")
    parser.add_argument("--phishd", default="target/release/phishd")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--scales", type=float, nargs="+", default=[0.1, 1, 10])
    args = parser.parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        if args.benchmark == "twin":
            beside_twin(args.phishd, args.data, args.seeds, scratch)
        elif args.benchmark == "whole":
            show({f"{args.seeds} seeds": study(args.phishd, args.data, args.seeds, scratch)})
        else:
            growth(args.phishd, args.data, args.scales, scratch)


if __name__ == "__main__":
    main()
