#!/usr/bin/env python3
"""Records a command many times, and measures how the memory of a merge grows with the number of raw recordings."""

import argparse
import json
import sys
import tempfile
from pathlib import Path
from typing import Any

from harness.process import BenchError, measure, run

ROOT = Path(__file__).resolve().parents[1]


def shown(rekindle: Path, profile: Path) -> dict[str, Any]:
    report: dict[str, Any] = json.loads(run([rekindle, "show", profile, "--json", "-"]))
    return report


def compare(options: argparse.Namespace, folder: Path) -> None:
    paths = [folder / f"{i}.raw" for i in range(options.recordings)]
    for path in paths:
        run([options.rekindle, "record", "--format", "raw", "--frequency", options.frequency, "-o", path, "--", *options.command])
    totals = [shown(options.rekindle, path)["total"] for path in paths]
    print("| Recordings | Their size, KiB | Size of the sum, KiB | Records in the sum | Peak memory, MiB |\n|--:|--:|--:|--:|--:|")
    tenth = max(len(paths) // 10, 1)
    # Repeats add files and no code, which tells the two kinds of growth apart.
    for number, times in (tenth, 1), (tenth, 10), (len(paths), 1):
        cost = measure([options.rekindle, "merge", "-j1", *(paths[:number] * times), "-o", folder / "sum"])
        total = shown(options.rekindle, folder / "sum")
        if total["total"] != times * sum(totals[:number]):
            raise BenchError(f"the sum of {number} recordings has other counts than they have")
        print(
            f"| {number}{f', each {times} times' if times > 1 else ''} | {times * sum(path.stat().st_size for path in paths[:number]) / 1024:.0f} "
            f"| {(folder / 'sum').stat().st_size / 1024:.0f} | {total['num_records']} | {cost['peak_mib']:.1f} |"
        )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", nargs="+", help="a program that runs for a few hundredths of a second, and its arguments")
    parser.add_argument("--recordings", type=int, default=1000)
    parser.add_argument("--frequency", default="2000")
    parser.add_argument("--rekindle", type=Path, default=ROOT / "build/rekindle")
    options = parser.parse_args()
    try:
        with tempfile.TemporaryDirectory(prefix="rekindle-merge-") as folder:
            compare(options, Path(folder))
    except BenchError as error:
        print(f"{parser.prog}: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
