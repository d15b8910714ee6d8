"""The pairs, and the judge that scores profiles on them."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from .process import BenchError, Command, run
from .settings import BENCH, CORPUS

QUICK = ("lua", "lua-minor", "lua-inline", "sqlite")
TUNING = (*QUICK, "redis", "cppcheck", "postgres", "gcc")
HELD_OUT = ("ninja", "jq", "mariadb")
MAIN = (*TUNING, *HELD_OUT)
DISTANCE = ("lua-from-5.4.4", "lua-from-5.4.2", "lua-from-5.3", "lua-from-5.2", "lua-from-5.1")
TRIALS = (*DISTANCE, "lua-cross", "lua-pgo")
GROUPS = {"quick": QUICK, "tuning": TUNING, "held-out": HELD_OUT, "main": MAIN, "trials": TRIALS}

# The judge's columns after the pair and the label.
COLUMNS = ("taken", "misses", "taken_share", "miss_share", "score", "stale_percent", "speedup", "page_misses")

Rows = dict[str, dict[str, float]]


def expand(names: Sequence[str]) -> list[str]:
    """Replaces the names of groups with their pairs."""
    pairs = [pair for name in names for pair in GROUPS.get(name, (name,))]
    for pair in pairs:
        if not (BENCH / "pairs" / f"{pair}.sh").is_file():
            raise BenchError(f"no pair or group named {pair}")
    return list(dict.fromkeys(pairs))


def built(pair: str) -> Path:
    """The pair's folder."""
    folder = CORPUS / pair
    if not (folder / "old/sampled.fdata").is_file() or not (folder / "new/profile.fdata").is_file():
        raise BenchError(f"{pair} is not built; run: bench/run build {pair}")
    return folder


def judge(
    pair: str, profiles: Mapping[str, Path], peers_from: str | None = "profile", options: Command = ()
) -> Rows:
    """The judge's figures by label. `peers_from` names the old profile for the stale and inference rows, if any."""
    env = {"PEERS": "1", "FROM": peers_from} if peers_from else {"PEERS": "0"}
    table = run([BENCH / "judge", *options, pair, *(f"{label}={path}" for label, path in profiles.items())], env)
    rows: Rows = {}
    for line in table.splitlines()[1:]:
        _, label, *cells = line.split()
        rows[label] = {column: float(cell) for column, cell in zip(COLUMNS, cells, strict=True) if cell != "-"}
    return rows


def best_inference(rows: Rows) -> dict[str, float]:
    """The better of BOLT's two inference rows."""
    return max(rows["bolt-infer"], rows["bolt-infer-all"], key=lambda row: row["score"])
