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


def smoke_profile(pair: str) -> Path | None:
    """The profile of a brief run of the new build, if the pair has one."""
    path = built(pair) / "new/smoke.fdata"
    return path if path.is_file() else None


def carry(pair: str, variant: str = "exact", disable: str | None = None) -> Path:
    """Returns the carried profile. The variants are exact, hinted, sampled and no-source."""
    output = results.work_file(pair, f"{variant}-without-{disable}.fdata" if disable else f"{variant}.fdata")
    profile = "sampled" if variant == "sampled" else "profile"
    command = carry_command(built(pair), output, profile, sources=variant != "no-source")
    hint: Command = ["--hint", built(pair) / "new/smoke.fdata"] if variant == "hinted" else []
    run([*command, *hint, "--json", output.with_suffix(".json"), *(["--disable", disable] if disable else [])])
    return output


def hinted_profiles(pair: str) -> dict[str, Path]:
    """The hinted carry and the hint alone, by label; nothing if the pair has no hint."""
    smoke = smoke_profile(pair)
    return {"hinted": carry(pair, "hinted"), "hint-alone": smoke} if smoke else {}


def summary(carried: Path) -> dict[str, Any]:
    """The one that was written beside a carried profile."""
    return dict(json.loads(carried.with_suffix(".json").read_text()))


def carried_percent(carried: Path) -> float:
    return float(summary(carried)["carried_percent"])


def overlap(pair: str, carried: Path) -> dict[str, Any]:
    """Compares a carried profile with the fresh one."""
    new, output = built(pair) / "new", carried.with_suffix(".overlap.json")
    run([REKINDLE, "overlap", carried, new / "profile.fdata", "--binary", new / "bin", "--json", output])
    shares = {key: summary(carried)[key] for key in ("carried_percent", "output_percent")}
    return {**json.loads(output.read_text()), **shares}


def stages() -> list[str]:
    return run([REKINDLE, "carry", "--list-stages"]).split()
