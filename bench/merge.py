#!/usr/bin/env python3
"""Merges many profiles with rekindle and with merge-fdata, and reports ratios from that one run."""

import argparse
import random
import re
import sys
import tempfile
from collections import Counter
from pathlib import Path

from harness.process import BenchError, Command, measure_in_turn

ROOT = Path(__file__).resolve().parents[1]
MERGERS = [Path(f"/usr/lib/llvm-{version}/bin/merge-fdata") for version in (19, 22)]
KEPT_SHARE = 0.9


def read_counts(path: Path) -> Counter[str]:
    """Counts by source and target."""
    counts: Counter[str] = Counter()
    for line in path.read_text().splitlines():
        fields = re.split(r"(?<!\\) +", line)
        if len(fields) != 8:
            raise BenchError(f"{path}: not a branch record: {line}")
        counts[" ".join(fields[:6])] += int(fields[7])
    return +counts


def write_profiles(base: Counter[str], folder: Path, number: int) -> list[Path]:
    """Like a fleet's, each profile misses some records and has counts of its own."""
    rng = random.Random(1)
    paths = [folder / f"{i}.fdata" for i in range(number)]
    for path in paths:
        kept = (item for item in base.items() if rng.random() < KEPT_SHARE)
        path.write_text("".join(f"{places} 0 {1 + int(count * rng.random())}\n" for places, count in kept))
    return paths


def compare(options: argparse.Namespace, folder: Path) -> bool:
    paths = write_profiles(read_counts(options.profile), folder, options.profiles)
    tenth = paths[: max(len(paths) // 10, 1)]
    commands: dict[str, Command] = {
        "all": [options.rekindle, "merge", *paths, "-o", folder / "ours"],
        "tenth": [options.rekindle, "merge", *tenth, "-o", folder / "tenth"],
    }
    for i, merger in enumerate(MERGERS):
        commands[str(merger)] = [merger, *paths, "-o", folder / f"theirs{i}"]
    costs = measure_in_turn(commands, options.rounds)
    ours, counts = costs["all"], read_counts(folder / "ours")
    print(f"{len(paths)} profiles, {sum(path.stat().st_size for path in paths) / 1e6:.0f} MB, {len(counts)} records")
    agree = True
    for i, merger in enumerate(MERGERS):
        theirs, same = costs[str(merger)], read_counts(folder / f"theirs{i}") == counts
        agree &= same
        print(
            f"{merger}: {'the same' if same else 'DIFFERENT'} counts, "
            f"{theirs['seconds'] / ours['seconds']:.1f}x our time, {theirs['peak_mib'] / ours['peak_mib']:.1f}x our memory"
        )
    print(f"our memory for {len(paths)} profiles: {ours['peak_mib'] / costs['tenth']['peak_mib']:.2f}x that for {len(tenth)}")
    return agree


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("profile", type=Path, help="an fdata file of branches, which the profiles are made from")
    parser.add_argument("--profiles", type=int, default=1000)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--rekindle", type=Path, default=ROOT / "build/rekindle")
    options = parser.parse_args()
    try:
        with tempfile.TemporaryDirectory() as folder:
            return 0 if compare(options, Path(folder)) else 1
    except (BenchError, OSError) as error:
        print(f"merge.py: {error}", file=sys.stderr)
        return 1


if __name__ == "__main__":
    sys.exit(main())
