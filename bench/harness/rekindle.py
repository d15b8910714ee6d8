"""The program under test."""

import json
from pathlib import Path
from typing import Any

from . import results
from .corpus import built
from .process import Command, run
from .settings import REKINDLE


def carry_command(folder: Path, output: Path, profile: str = "profile", sources: bool = True) -> Command:
    """The command for a folder laid out as a pair."""
    old, new = folder / "old", folder / "new"
    command: Command = [REKINDLE, "carry", old / f"{profile}.fdata", "--old", old / "bin", "--new", new / "bin"]
    trees: Command = ["--old-src", old / "src", "--new-src", new / "src"] if sources else []
    return [*command, *trees, "-o", output]


def carry(pair: str, variant: str = "exact", disable: str | None = None) -> Path:
    """Returns the carried profile. The variants are exact, sampled and no-source."""
    output = results.work_file(pair, f"without-{disable}.fdata" if disable else f"{variant}.fdata")
    profile = "sampled" if variant == "sampled" else "profile"
    command = carry_command(built(pair), output, profile, sources=variant != "no-source")
    run([*command, "--json", output.with_suffix(".json"), *(["--disable", disable] if disable else [])])
    return output


def carried_percent(carried: Path) -> float:
    """From the summary that was written beside a carried profile."""
    return float(json.loads(carried.with_suffix(".json").read_text())["carried_percent"])


def overlap(pair: str, carried: Path) -> dict[str, Any]:
    """Compares a carried profile with the fresh one."""
    new, output = built(pair) / "new", carried.with_suffix(".overlap.json")
    run([REKINDLE, "overlap", carried, new / "profile.fdata", "--binary", new / "bin", "--json", output])
    return {**json.loads(output.read_text()), "carried_percent": carried_percent(carried)}


def stages() -> list[str]:
    return run([REKINDLE, "carry", "--list-stages"]).split()
