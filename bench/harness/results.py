"""Saved measurements: RESULTS/PART/SUBJECT.json holds `figures`, and the `setup` that produced them."""

import datetime
import hashlib
import json
import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .process import BenchError
from .settings import LLVM, REKINDLE, RESULTS

Figures = dict[str, Any]


def work_file(subject: str, name: str) -> Path:
    folder = RESULTS / "work" / subject
    folder.mkdir(parents=True, exist_ok=True)
    return folder / name


def current_setup() -> dict[str, str]:
    program = shutil.which(REKINDLE)
    if not program:
        raise BenchError(f"{REKINDLE} is not built; run: make")
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    memory_gib = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return {
        "Date": datetime.date.today().isoformat(),
        "Machine": f"{model[1] if model else 'unknown'}, {len(os.sched_getaffinity(0))} cores, {memory_gib:.0f} GiB",
        "BOLT": LLVM,
        "rekindle binary": hashlib.sha256(Path(program).read_bytes()).hexdigest()[:12],
    }


def save(part: str, subject: str, setup: dict[str, str], figures: Figures) -> None:
    path = RESULTS / part / f"{subject}.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_suffix(".part")
    unfinished.write_text(json.dumps({"setup": setup, "figures": figures}, indent=1) + "\n")
    unfinished.replace(path)


def forget(part: str, subject: str) -> None:
    """Keeps an earlier figure from standing in for a measurement that then fails."""
    (RESULTS / part / f"{subject}.json").unlink(missing_ok=True)


def load(part: str, subjects: Sequence[str]) -> dict[str, Figures]:
    """The figures of those subjects that have been measured, in the order given."""
    paths = {subject: RESULTS / part / f"{subject}.json" for subject in subjects}
    return {subject: json.loads(path.read_text())["figures"] for subject, path in paths.items() if path.is_file()}


def setups() -> dict[str, list[str]]:
    """Every value that each item of the setup has in the saved results."""
    values: dict[str, set[str]] = {}
    for path in RESULTS.glob("*/*.json"):
        for item, value in json.loads(path.read_text())["setup"].items():
            values.setdefault(item, set()).add(value)
    return {item: sorted(found) for item, found in values.items()}
