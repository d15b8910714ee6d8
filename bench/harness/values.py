"""Value profiles: what they cost, how many parameters they locate, and the tables of the paper that they follow."""

import json
import resource
import statistics
from collections.abc import Callable, Sequence
from pathlib import Path

from . import results
from .corpus import MAIN, built
from .markdown import table
from .process import BenchError, Command, run
from .results import Figures, work_file
from .settings import BENCH, REKINDLE

RANGES = (1, 2, 5, 16, 2**32)
CALLS = 10_000_000
# The lowest and highest figure of the 14 runs in the paper's tables, static and then dynamic, by table, what it counts,
# measure and tenth. From Kalamatianos, Kaeli and Chaiken, "Parameter Value Characterization of Windows NT-based
# Applications".
PAPER = {
    (2, "parameters", "invariance_1", 0): (0.4, 24.7, 1.3, 43.1),
    (2, "parameters", "invariance_1", 9): (9.8, 26.3, 1.6, 15.2),
    (2, "parameters", "invariance_4", 0): (0.2, 13.6, 0.1, 35.7),
    (2, "parameters", "invariance_4", 9): (15.9, 42.0, 4.3, 25.8),
    (3, "procedures", "invariance_1", 0): (0.8, 24.4, 1.9, 58.5),
    (3, "procedures", "invariance_1", 9): (16.2, 44.0, 2.4, 28.4),
    (3, "procedures", "invariance_4", 0): (0.2, 11.1, 0.0, 51.5),
    (3, "procedures", "invariance_4", 9): (24.8, 62.5, 10.6, 42.3),
    (4, "parameter_instances", "invariance_1", 0): (0.4, 16.3, 0.3, 38.4),
    (4, "parameter_instances", "invariance_1", 9): (17.5, 35.5, 3.1, 22.0),
    (4, "parameter_instances", "invariance_4", 0): (0.1, 7.9, 0.1, 22.2),
    (4, "parameter_instances", "invariance_4", 9): (19.9, 47.0, 10.9, 29.4),
    (5, "call_sites", "invariance_1", 0): (0.7, 23.4, 0.4, 50.6),
    (5, "call_sites", "invariance_1", 9): (24.3, 53.7, 5.3, 38.4),
    (5, "call_sites", "invariance_4", 0): (0.1, 10.9, 0.2, 27.5),
    (5, "call_sites", "invariance_4", 9): (26.9, 65.4, 14.9, 46.1),
    (6, "parameters", "predictability", 0): (1.4, 24.9, 1.5, 24.4),
    (6, "parameters", "predictability", 9): (10.7, 28.4, 3.1, 19.8),
    (6, "parameter_instances", "predictability", 0): (0.9, 12.3, 1.8, 25.4),
    (6, "parameter_instances", "predictability", 9): (17.6, 37.3, 3.1, 26.7),
}
TITLES = {
    "parameters": "parameters", "procedures": "procedures", "parameter_instances": "parameters by site",
    "call_sites": "call sites",
}
MEASURES = {"invariance_1": "Inv-1", "invariance_4": "Inv-4", "predictability": "Predictability"}


def cpu_seconds(command: Command, counts: Path) -> tuple[float, str]:
    """With the command's output."""
    counts.unlink(missing_ok=True)
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    output = run(command, {"REKINDLE_PROFILE": str(counts)})
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, output


def profile(subject: str, binary: Path, command: Callable[[Path], Command], rounds: int) -> tuple[Figures, Figures, str]:
    """Runs a program and its instrumented copy in turn. Returns the cost, the report with every site, and the output."""
    instrumented, counts = work_file(subject, "values.inst"), work_file(subject, "values.rkc")
    left = json.loads(run([REKINDLE, "instrument", binary, "-o", instrumented, "--values", "--json", "-"]))["left"]
    times = []
    for _ in range(rounds):
        (plain, expected), (counted, output) = (cpu_seconds(command(program), counts) for program in (binary, instrumented))
        if output != expected:
            raise BenchError(f"{instrumented} does not give the output of {binary}")
        times.append((plain, counted))
    report = json.loads(run([REKINDLE, "show", counts, "--binary", binary, "--min-calls", "1", "--json", "-"]))
    passed = report["tables"][0]["dynamic_count"]
    cost = {
        "values": passed,
        "left": [function["function"] for function in left],
        "slowdown": statistics.median(counted / plain for plain, counted in times),
        "nanoseconds": statistics.median(1e9 * (counted - plain) / passed for plain, counted in times),
    }
    return cost, report, output


def measure_values(pair: str, rounds: int) -> Figures:
    binary = built(pair) / "new/bin"
    cost, _, _ = profile(pair, binary, lambda program: [BENCH / "workload", pair, program], rounds)
    counts = work_file(pair, "values.rkc")
    report = json.loads(run([REKINDLE, "show", counts, "--binary", binary, "--topn", "0", "--json", "-"]))
    exact = binary.with_name("profile.fdata")
    ran = json.loads(run([REKINDLE, "show", exact, "--binary", binary, "--topn", str(2**31), "--json", "-"]))
    left = {name.split("/")[0] for name in cost["left"]}
    rewritten = sum(function["percent"] for function in ran["functions"] if function["symbol"].split("/")[0] not in left)
    return {**cost, "rewritten": rewritten, "parameters": report["parameters"], "tables": report["tables"]}


def measure_stream(limit: str, rounds: int) -> Figures:
    """One parameter with random values below `limit`, which no branch predictor can follow."""
    binary = work_file("arguments", "bin")
    run(["gcc", "-O2", "-g", BENCH / "workloads/arguments.c", "-o", binary])
    cost, report, output = profile("arguments", binary, lambda program: [program, limit, str(CALLS)], rounds)
    *counts, changes = map(int, output.split())
    (parameter,) = next(function for function in report["functions"] if function["name"] == "take")["parameters"]
    found = {int(entry["value"]): entry["count"] for entry in parameter["top"]}
    if parameter["changes"] != changes or (int(limit) <= 5 and found != dict(enumerate(counts[: int(limit)]))):
        raise BenchError(f"the profile of values below {limit} is not what the program counted")
    return cost


def cost_table() -> str:
    rows = [
        [
            pair, f"{f['rewritten']:.1f}", f"{f['parameters']['wanted']:,}",
            f"{100 * f['parameters']['located'] / f['parameters']['wanted']:.1f}",
            f"{f['values'] / 1e6:.1f}", f"{f['slowdown']:.2f}", f"{f['nanoseconds']:.1f}",
        ]
        for pair, f in results.load("values", MAIN).items()
    ]
    header = ["Program", "Rewritten, %", "Parameters", "Located, %", "Values, millions", "Slowdown", "ns a value"]
    return table(header, rows)


def stream_table() -> str:
    measured = results.load("value-streams", [str(limit) for limit in RANGES])
    rows = [[f"{int(limit):,}", f"{f['nanoseconds']:.1f}"] for limit, f in measured.items()]
    return table(["Distinct values", "ns a value"], rows)


def paper_table() -> str:
    measured = results.load("values", MAIN)

    def cell(tables: Sequence[Figures], number: int, of: str, measure: str, tenth: int) -> str:
        share = next(t for t in tables if (t["table"], t["of"]) == (number, of))[measure][tenth]
        return f"{share['static']:.1f} / {share['dynamic']:.1f}"

    rows = [
        [
            f"{number}, {TITLES[of]}: {MEASURES[measure]} {10 * tenth}-{10 * tenth + 10}%",
            *(cell(f["tables"], number, of, measure, tenth) for f in measured.values()),
            "{}-{} / {}-{}".format(*ranges),
        ]
        for (number, of, measure, tenth), ranges in PAPER.items()
    ]
    return table(["Table", *measured, "The paper's range"], rows if measured else [])
