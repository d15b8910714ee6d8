"""`optimize` against the same steps done by hand, its flags for BOLT against others, and how often `compare` is wrong."""

import contextlib
import json
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from . import markdown, results
from .corpus import MAIN, built, judge
from .process import BenchError, Command, run
from .rekindle import carry, smoke_profile
from .results import Figures, work_file
from .settings import BENCH, REKINDLE

FLAG_PAIRS = ("lua", "lua-minor", "sqlite", "redis")
OTHER_FLAGS = ("-plt=hot", "-split-strategy=cdsplit", "-peepholes=all", "-icf=safe", "-indirect-call-promotion=calls")
CONDITIONS = {"idle": "The same build, idle machine", "busy": "The same build, busy machine",
              "slower": "5% more work, idle machine"}
COMPARISONS = 100
BUDGETS = {"idle": 1, "busy": 4, "slower": 1}  # seconds; a busy machine needs longer for enough rounds
REAL_TIME_BUDGET = 120  # seconds, for each of two comparisons


def command(pair: str, smoke: bool) -> Command:
    """A script that starts the pair's new binary by its own path."""
    return [BENCH / ("smoke" if smoke and smoke_profile(pair) else "workload"), pair, built(pair) / "new/bin"]


def bolt(pair: str, profile: Path, name: str, *flags: str) -> Path:
    program, *layout = run([BENCH / "bolt-command"]).splitlines()
    output = work_file(pair, name)
    run([program, built(pair) / "new/bin", "-data", profile, *layout, *flags, "-o", output])
    return output


def by_hand(pair: str) -> Path:
    return carry(pair, "hinted" if smoke_profile(pair) else "exact")


def measure_scores(pair: str) -> Figures:
    old, new = built(pair) / "old", built(pair) / "new"
    pack, output = work_file(pair, "old.rkp"), work_file(pair, "optimized")
    run([REKINDLE, "pack", old / "profile.fdata", "--binary", old / "bin", "--src", old / "src", "-o", pack])
    run([REKINDLE, "optimize", pack, "--new", new / "bin", "--new-src", new / "src", "-o", output,
         "--bolt", run([BENCH / "bolt-command"]).splitlines()[0], "--", *command(pair, smoke=True)])
    rows = judge(pair, {"by-hand": by_hand(pair), "optimize": output}, peers_from=None)
    return {"smoke": smoke_profile(pair) is not None, **{label: rows[label]["score"] for label in ("by-hand", "optimize")}}


def measure_flags(pair: str) -> Figures:
    profile = by_hand(pair)
    labels = {flag: flag.strip("-").split("=")[0] for flag in OTHER_FLAGS}
    binaries = {}
    for flag, label in labels.items():
        try:
            binaries[label] = bolt(pair, profile, f"with-{label}", flag)
        except BenchError as error:
            if "-znow" not in str(error):
                raise
    rows = judge(pair, {"usual": profile, **binaries}, peers_from=None)
    return {"usual": rows["usual"]["score"], **{flag: rows[label]["score"] for flag, label in labels.items() if label in rows}}


def compare(baseline: Path, candidate: Path, budget: float, words: Command) -> Figures:
    return dict(json.loads(run([REKINDLE, "compare", baseline, candidate, "--budget", str(budget), "--json", "-", "--", *words])))


def measure_real_time(pair: str) -> Figures:
    new, optimized = built(pair) / "new", work_file(pair, "optimized")
    if not optimized.is_file():
        raise BenchError(f"first run: bench/run optimize-scores {pair}")
    fresh = work_file(pair, "fresh")
    if not fresh.is_file():
        bolt(pair, new / "profile.fdata", fresh.name)
    return {
        label: compare(new / "bin", binary, REAL_TIME_BUDGET, command(pair, smoke=False))
        for label, binary in (("optimize", optimized), ("fresh", fresh))
    }


@contextlib.contextmanager
def other_cores_busy() -> Iterator[None]:
    cores = int(run(["nproc"]))
    spinners = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(max(1, cores - 1))]
    try:
        yield
    finally:
        for spinner in spinners:
            spinner.kill()
            spinner.wait()


def measure_verdicts(condition: str) -> Figures:
    if condition not in CONDITIONS:
        raise BenchError(f"no condition named {condition}; there are: {', '.join(CONDITIONS)}")
    builds = {percent: work_file("compare", f"work{percent}") for percent in (100, 105)}
    for percent, path in builds.items():
        run(["gcc", "-O2", f"-DPERCENT={percent}", BENCH / "workloads/sorting.c", "-o", path])
    started = time.monotonic()
    with other_cores_busy() if condition == "busy" else contextlib.nullcontext():
        reports = [
            compare(builds[100], builds[105 if condition == "slower" else 100], BUDGETS[condition], [builds[100]])
            for _ in range(COMPARISONS)
        ]
    return {
        **{verdict: sum(report["verdict"] == verdict for report in reports) for verdict in ("faster", "within-noise", "slower")},
        "rounds": sorted(report["rounds"] for report in reports)[COMPARISONS // 2],
        "speedup": sorted(report["cpu"]["speedup"]["median"] for report in reports)[COMPARISONS // 2],
        "seconds": time.monotonic() - started,
    }


def scores_table() -> str:
    return markdown.table(["Pair", "Command", "By hand", "`optimize`"], [
        [pair, "smoke run" if row["smoke"] else "workload", f"{row['by-hand']:.1f}", f"{row['optimize']:.1f}"]
        for pair, row in results.load("optimize-scores", MAIN).items()
    ])


def flags_table() -> str:
    pairs = results.load("optimize-flags", MAIN)
    names = {"usual": "None", **{flag: f"`{flag}`" for flag in OTHER_FLAGS}}
    return markdown.table(["Added flag", *pairs], [
        [name, *(f"{row[key]:.1f}" if key in row else "refused" for row in pairs.values())] for key, name in names.items() if pairs
    ])


def speedup_text(report: Figures, clock: str) -> str:
    median, low, high = (report[clock]["speedup"][key] for key in ("median", "low", "high"))
    interval = f" ({100 * (low - 1):.1f} to {100 * (high - 1):.1f})" if low else ""
    return f"{100 * (median - 1):.1f}{interval}"


def real_time_table() -> str:
    return markdown.table(["Build", "Speedup in CPU time, %", "In wall time, %", "Rounds"], [
        [f"{pair}, {name}", speedup_text(row[label], "cpu"), speedup_text(row[label], "wall"), str(row[label]["rounds"])]
        for pair, row in results.load("optimize-real-time", MAIN).items()
        for label, name in (("optimize", "from `optimize`"), ("fresh", "with the fresh profile"))
    ])


def verdicts_table() -> str:
    return markdown.table(["Candidate", "Faster", "Within the noise", "Slower", "Median rounds", "Median speedup, %"], [
        [CONDITIONS[condition], *(str(row[key]) for key in ("faster", "within-noise", "slower", "rounds")),
         f"{100 * (row['speedup'] - 1):.1f}"]
        for condition, row in results.load("compare-verdicts", list(CONDITIONS)).items()
    ])


PARTS: dict[str, tuple[str, Callable[..., Figures], tuple[str, ...]]] = {
    "optimize-scores": ("one optimize from a pack, against a carry and BOLT by hand", measure_scores, ("main",)),
    "optimize-flags": ("scores with more flags for BOLT", measure_flags, FLAG_PAIRS),
    "optimize-real-time": ("real speedup of that binary, beside a fresh profile's", measure_real_time, ("gcc",)),
    "compare-verdicts": ("100 comparisons; takes conditions in place of pairs", measure_verdicts, tuple(CONDITIONS)),
}
SECTIONS = {
    "optimize-scores": ("Scores of optimize", scores_table),
    "optimize-flags": ("Scores with more flags for BOLT", flags_table),
    "optimize-real-time": ("Real speedup of optimize", real_time_table),
    "compare-verdicts": ("Verdicts of 100 comparisons", verdicts_table),
}
