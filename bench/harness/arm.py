"""Carries on AArch64, and onto it from x86-64, beside the same carry on x86-64."""

from collections.abc import Callable
from pathlib import Path

from . import results
from .corpus import built, judge
from .markdown import table
from .process import run
from .rekindle import carry, overlap
from .results import Figures
from .settings import BENCH, REKINDLE

PAIRS = ("lua-minor", "lua", "sqlite", "ninja")
COLUMNS = {
    "x86": "x86-64 to x86-64",
    "arm": "AArch64 to AArch64",
    "across": "x86-64 to AArch64",
    "same": "x86-64 to AArch64, same sources",
}


def carry_across(old: Path, twin: str, label: str) -> Path:
    new, output = built(twin) / "new", results.work_file(twin, f"{label}.fdata")
    run([REKINDLE, "carry", old / "profile.fdata", "--old", old / "bin", "--old-src", old / "src", "--new", new / "bin",
         "--new-src", new / "src", "-o", output, "--json", output.with_suffix(".json")])
    return output


def edge_overlap(pair: str, carried: Path) -> float:
    """Leaves out the inside of functions that BOLT could not instrument, of which the fresh profile says nothing."""
    fresh = [line.split() for line in (built(pair) / "new/profile.fdata").read_text().splitlines()]
    unseen = {record[4] for record in fresh} - {record[1] for record in fresh}
    seen = carried.with_name(f"{carried.stem}-seen.fdata")
    seen.write_text("".join(line for line in carried.read_text().splitlines(keepends=True) if line.split()[1] not in unseen))
    seen.with_suffix(".json").write_text(carried.with_suffix(".json").read_text())
    return float(overlap(pair, seen)["edge_overlap"])


def measure(pair: str) -> Figures:
    twin = f"{pair}-arm"
    run([BENCH / "build", twin], capture=False)
    on_x86 = carry(pair)
    on_arm = {
        "arm": carry(twin),
        "across": carry_across(built(pair) / "old", twin, "across"),
        "same": carry_across(built(pair) / "new", twin, "same"),
    }
    return {
        "judged": {**judge(twin, on_arm), "x86": judge(pair, {"x86": on_x86}, peers_from=None)["x86"]},
        "overlap": {"x86": edge_overlap(pair, on_x86), **{label: edge_overlap(twin, path) for label, path in on_arm.items()}},
    }


def shares_table() -> str:
    rows = []
    for pair, figures in results.load("arm", PAIRS).items():
        judged = figures["judged"]
        inferred = max(judged[label]["taken_share"] for label in ("bolt-infer", "bolt-infer-all"))
        stale = max(judged[label]["stale_percent"] for label in COLUMNS)
        shares = [*(judged[label]["taken_share"] for label in COLUMNS), inferred, stale]
        rows.append([pair, *(f"{share:.1f}" for share in shares)])
    return table(["Pair", *COLUMNS.values(), "BOLT's inference on AArch64", "Most stale, %"], rows)


def overlap_table() -> str:
    rows = [[pair, *(f"{figures['overlap'][label]:.3f}" for label in COLUMNS)] for pair, figures in results.load("arm", PAIRS).items()]
    return table(["Pair", *COLUMNS.values()], rows)


SECTIONS: dict[str, tuple[str, Callable[[], str]]] = {
    "arm-shares": ("AArch64: share of the cut in taken branches", shares_table),
    "arm-overlap": ("AArch64: edge overlap", overlap_table),
}
