"""`rekindle record`: whether bursts are right, what they cost, and what their profiles are worth."""

import json
import math
import os
import random
import re
import resource
import signal
import statistics
import subprocess
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from . import results
from .corpus import built, judge
from .markdown import table
from .process import BenchError, Command, run
from .rekindle import carry
from .results import Figures, work_file
from .settings import BENCH, REKINDLE, ROOT

PAIRS = ("lua", "sqlite", "cppcheck", "gcc")
OVERLAPPED = (*PAIRS, "redis")  # a server, whose bursts end at its system calls
STEPPED = ("lua", "lua-minor", "sqlite", "cppcheck")  # C and C++, from gcc and clang
# The old builds of the first two, and the new one that they share: Lua 5.4.2, 5.4.4 and 5.4.7.
CHAIN = ("lua-from-5.4.2", "lua-from-5.4.4")
RECORDED_SECONDS = 27  # of the program's CPU time, which leaves room under 30 for the recorder
DEFAULT_FREQUENCY, DEFAULT_BURST, SAMPLES_FREQUENCY = 35, 1024, 1999
UNTHINNED_BURSTS, THINNING = 100, 2  # as in src/record/record.c
# Stepping costs 10 us an instruction, so most checked bursts are short: (length, bursts for each program).
STEPPING = ((64, 2500), (DEFAULT_BURST, 50))
STRESS_RUNS, STRESS_KILLS = 200, 50
SERVED = ("lua", "sqlite", "redis")  # on which attached bursts are scored
ATTACH = ("record", "--mode", "bursts", "-p")
ATTACH_SECONDS = 0.3  # that the recorder gets to do so
ROUND_SECONDS = 1.0  # of CPU time, at least


def cpu_seconds(command: Command) -> tuple[float, str]:
    """The time of the command and all that it starts, and its output."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    output = run(command)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, output


def repeated(pair: str, binary: Path, seconds: int) -> Command:
    """A command that repeats the pair's workload for that much CPU time."""
    return [BENCH / "repeat", pair, f"{seconds}s", binary]


def fixed_work(pair: str) -> Command:
    """A command that does the same work each time, for at least a round."""
    runs, binary = 1, built(pair) / "new/bin"
    while cpu_seconds([BENCH / "repeat", pair, str(runs), binary])[0] < ROUND_SECONDS:
        runs *= 2
    return [BENCH / "repeat", pair, str(runs), binary]


def record(output: Path, command: Command, flags: Command = ()) -> dict[str, Any]:
    """Returns the recorder's report, with the CPU time of the program and of the recorder."""
    report = output.with_suffix(".json")
    total, times = cpu_seconds([REKINDLE, "record", "-o", output, "--json", report, *flags, "--", *timed(command)])
    return {**json.loads(report.read_text()), "cpu": total, "program_cpu": own_seconds(times)}


def record_attached(output: Path, command: Command, flags: Command = ()) -> dict[str, Any]:
    """As `record`, of a shell that is already running when the recorder comes, and then starts the command."""
    report = output.with_suffix(".json")
    with subprocess.Popen(["bash", "-c", 'read -r; "$@" && times', "-", *command], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, text=True) as shell:
        with subprocess.Popen([REKINDLE, *ATTACH, str(shell.pid), "-o", output, "--json", report, *flags],
                              stderr=subprocess.PIPE, text=True) as recorder:
            time.sleep(ATTACH_SECONDS)
            times = shell.communicate("\n")[0]
            messages = recorder.stderr.read() if recorder.stderr else ""
            _, status, usage = os.wait4(recorder.pid, 0)
    if status or shell.returncode:
        raise BenchError(f"recording the running {command[0]} failed\n{messages}")
    program = own_seconds(times)
    return {**json.loads(report.read_text()), "cpu": program + usage.ru_utime + usage.ru_stime, "program_cpu": program}


def timed(command: Command) -> Command:
    return ["bash", "-c", '"$@" && times', "-", *command]


def own_seconds(times: str) -> float:
    return sum(60 * int(minutes) + float(seconds) for minutes, seconds in re.findall(r"(\d+)m([\d.]+)s", times))


def edge_overlap(side: Path, profile: Path) -> float:
    report = run([REKINDLE, "overlap", profile, side / "profile.fdata", "--binary", side / "bin", "--json", "-"])
    return float(json.loads(report)["edge_overlap"])


def measure_stepping(pair: str) -> Figures:
    build = Path(REKINDLE).resolve().parent
    run(["cmake", "--build", build, "-t", "rekindle-stepper"])
    log, verdicts, lengths = work_file(pair, "steps.log"), [], []
    for length, wanted in STEPPING:
        log.write_text("")
        settings = [f"LD_PRELOAD={build}/librekindle-stepper.so", f"STEPPER_LOG={log}", f"STEPPER_BURST={length}"]
        while len(lines := log.read_text().splitlines()) < wanted:
            run([BENCH / "repeat", pair, "1", "env", *settings, built(pair) / "new/bin"])
            if log.read_text().count("\n") == len(lines):
                raise BenchError(f"{pair}: no burst was checked")
        verdicts += [line.split()[0] for line in lines]
        lengths += [int(line.split()[1]) for line in lines]
    return {"bursts": len(verdicts), "wrong": verdicts.count("wrong"), "branches": sum(lengths),
            "median": statistics.median(lengths)}


def mean_rate() -> Command:
    """Gives a brief run the bursts a second that a whole recording has at most, at the default settings."""
    later = (DEFAULT_FREQUENCY * RECORDED_SECONDS - UNTHINNED_BURSTS) / THINNING
    return ["--frequency", str(math.ceil((UNTHINNED_BURSTS + later) / RECORDED_SECONDS))]


def measure_cost(pair: str, rounds: int) -> Figures:
    """The runs of a round take turns on one processor, so that the machine's changing speed hits all alike."""
    command: Command = ["taskset", "-c", str(min(os.sched_getaffinity(0))), *fixed_work(pair)]
    outputs = work_file(pair, "timed.fdata"), work_file(pair, "timed-attached.fdata")
    runners: dict[str, Callable[[], float]] = {
        "recorded": lambda: float(record(outputs[0], command, mean_rate())["program_cpu"]),
        "attached": lambda: float(record_attached(outputs[1], command, mean_rate())["program_cpu"]),
        "plain": lambda: own_seconds(run(timed(command))),
        "control": lambda: own_seconds(run(timed(command))),
    }

    def run_together(name: str) -> float:
        time.sleep(0 if name == "attached" else ATTACH_SECONDS)
        return runners[name]()

    with ThreadPoolExecutor(len(runners)) as pool:
        times = [dict(zip(runners, pool.map(run_together, runners), strict=True)) for _ in range(rounds)]
    percents = {name: [100 * (each[name] / each["plain"] - 1) for each in times] for name in runners if name != "plain"}
    return {"rounds": rounds, **{name: statistics.quantiles(values) for name, values in percents.items()}}


def record_both_ways(pair: str) -> dict[str, dict[str, Any]]:
    """The reports. Each profile is the work file of that name."""
    command = repeated(pair, built(pair) / "new/bin", RECORDED_SECONDS)
    return {"recorded": record(work_file(pair, "recorded.fdata"), command),
            "attached": record_attached(work_file(pair, "attached.fdata"), command)}


def measure_recorder(pair: str) -> Figures:
    reports = record_both_ways(pair)
    return {"stop_ms": 1000 * reports["attached"]["stop_seconds"],
            **{name: 100 * (report["cpu"] / report["program_cpu"] - 1) for name, report in reports.items()}}


def measure_attached(pair: str) -> Figures:
    reports = record_both_ways(pair)
    rows = judge(pair, {name: work_file(pair, f"{name}.fdata") for name in reports}, None)
    return {name: {"score": rows[name]["score"], "bursts": report["samples"]} for name, report in reports.items()}


def measure_overlap(pair: str) -> Figures:
    side, output = built(pair) / "new", work_file(pair, "thousand.fdata")
    report = record(output, repeated(pair, side / "bin", 900 // DEFAULT_FREQUENCY),  # so as to stay under 1,000
                    ["--frequency", str(DEFAULT_FREQUENCY)])
    return {"bursts": report["samples"], "median": report["median_length"], "overlap": edge_overlap(side, output)}


def measure_scores(pair: str) -> Figures:
    side = built(pair) / "new"
    command = repeated(pair, side / "bin", RECORDED_SECONDS)
    bursts, raw, samples, data, theirs = (
        work_file(pair, name) for name in ("bursts.fdata", "raw.fdata", "samples.fdata", "perf.data", "perf.fdata")
    )
    record(bursts, command)
    record(raw, command, ["--mode", "samples"])
    run([REKINDLE, "convert", raw, "--binary", side / "bin", "-o", samples])
    run(["perf", "record", "-N", "-e", "cpu-clock:u", "-F", str(SAMPLES_FREQUENCY), "-o", data, "--", *command])
    perf2bolt = Path(run([BENCH / "bolt-command"]).splitlines()[0]).with_name("perf2bolt")
    run([perf2bolt, side / "bin", "-nl", "-p", data, "-o", theirs])
    rows = judge(pair, {"bursts": bursts, "samples": samples, "perf2bolt": theirs}, None)
    return {label: rows[label]["score"] for label in ("bursts", "samples", "perf2bolt")}


def carry_between(profile: Path, old: Path, new: Path) -> Path:
    output = profile.with_suffix(".carried.fdata")
    run([REKINDLE, "carry", profile, "--old", old / "bin", "--old-src", old / "src", "--new", new / "bin",
         "--new-src", new / "src", "-o", output])
    return output


def record_and_carry(pair: str, name: str, binary: Path, old: Path, new: Path) -> Path:
    """`binary` is the old build, or what BOLT made of it."""
    profile = work_file(pair, f"{name}.fdata")
    record(profile, repeated(pair, binary, RECORDED_SECONDS))
    return carry_between(profile, old, new)


def measure_carried(pair: str) -> Figures:
    old, new = built(pair) / "old", built(pair) / "new"
    rows = judge(pair, {"recorded": record_and_carry(pair, "old", old / "bin", old, new), "exact": carry(pair)}, None)
    return {label: rows[label]["score"] for label in ("recorded", "exact")}


def measure_chain(pair: str) -> Figures:
    """The chain starts with the first release optimized by its exact profile, and the single step with the second."""
    first, second, third = built(CHAIN[0]) / "old", built(CHAIN[1]) / "old", built(CHAIN[1]) / "new"

    def deploy(name: str, side: Path, profile: Path, following: Path) -> Path:
        optimized = work_file(pair, f"{name}.bolt")
        run([*run([BENCH / "bolt-command"]).splitlines(), side / "bin", "-data", profile, "--enable-bat", "-o", optimized])
        return record_and_carry(pair, name, optimized, side, following)

    chained = deploy("second", second, deploy("first", first, first / "profile.fdata", second), third)
    rows = judge(pair, {
        "chained": chained,
        "again": deploy("third", third, chained, third),
        "single": deploy("single", second, second / "profile.fdata", third),
    }, None)
    return {label: rows[label]["score"] for label in ("chained", "again", "single")}


def build_stress(pair: str) -> Path:
    stress = work_file(pair, "stress")
    run([os.environ.get("CXX", "g++"), "-O2", "-pthread", "-Wl,-z,now", ROOT / "tests/record/stress.cc", "-o", stress])
    return stress


def measure_stress(pair: str) -> Figures:
    stress, output = build_stress(pair), work_file(pair, "stress.fdata")

    def outcome(*before: str | Path) -> tuple[int, bytes]:
        done = subprocess.run([*before, stress], capture_output=True, check=False, timeout=120)
        return done.returncode, done.stdout

    plain, same, bursts = outcome(), 0, 0
    for _ in range(STRESS_RUNS):
        report = output.with_suffix(".json")
        same += outcome(REKINDLE, "record", "--frequency", "10000", "-o", output, "--json", report, "--") == plain
        bursts += json.loads(report.read_text())["samples"]
    if plain[0] != 42:
        raise BenchError(f"{stress} fails without a recorder")
    return {"runs": STRESS_RUNS, "same": same, "bursts": bursts}


def measure_attachments(pair: str) -> Figures:
    """The stress program starts anew in one process, again and again, while recorders come and go."""
    stress, output, log, end = build_stress(pair), *(work_file(pair, name) for name in ("stress.fdata", "log", "end"))
    plain = subprocess.run([stress], capture_output=True, text=True, check=False).stdout
    report, chance, bursts = output.with_suffix(".json"), random.Random(1), 0
    end.unlink(missing_ok=True)
    with log.open("w") as lines, subprocess.Popen([stress, end], stdout=lines) as program:
        command: Command = [REKINDLE, *ATTACH, str(program.pid), "--frequency", "10000", "-o", output, "--json", report]
        try:
            for _ in range(STRESS_RUNS):
                report.unlink(missing_ok=True)
                subprocess.run([*command, "--duration", "0.1"], capture_output=True, check=False)
                if not report.exists():
                    raise BenchError(f"cannot attach to {stress}")
                bursts += json.loads(report.read_text())["samples"]
            for _ in range(STRESS_KILLS):
                with subprocess.Popen(command, start_new_session=True) as recorder:
                    time.sleep(chance.uniform(0.05, 0.2))
                    os.killpg(recorder.pid, signal.SIGKILL)
        finally:
            end.touch()
    text = log.read_text()
    return {"attachments": STRESS_RUNS, "kills": STRESS_KILLS, "bursts": bursts, "runs": text.count("stray signals"),
            "same": text.count(plain) if program.returncode == 42 else 0}


def overhead_table() -> str:
    """A sum needs the pair's result from `record-cost` too."""
    added = results.load("record-cost", OVERLAPPED)

    def cells(pair: str, way: str, own: float) -> list[str]:
        return [f"{own:.1f}", f"{own + max(0, added[pair][way][1]):.1f}" if pair in added else "-"]

    return table(["Pair", "Preloaded: recorder", "In all", "Attached: recorder", "In all", "Stop, ms"], [
        [pair, *cells(pair, "recorded", own["recorded"]), *cells(pair, "attached", own["attached"]), f"{own['stop_ms']:.2f}"]
        for pair, own in results.load("record-recorder", OVERLAPPED).items()
    ])


def figures_table(part: str, pairs: tuple[str, ...], columns: dict[str, str]) -> Callable[[], str]:
    """`columns` gives each title a format for the figures."""
    return lambda: table(["Pair", *columns], [
        [pair, *(cell.format(**figures) for cell in columns.values())] for pair, figures in results.load(part, pairs).items()
    ])


PARTS: dict[str, tuple[str, Callable[..., Figures], tuple[str, ...]]] = {
    "stepping": ("bursts against single-stepping", measure_stepping, STEPPED),
    "cost": ("what recording adds to the program's CPU time", measure_cost, OVERLAPPED),
    "recorder": ("the CPU time of the recorder's own processes, and the length of stops", measure_recorder, OVERLAPPED),
    "attached": ("scores of bursts from a running process and of preloaded ones", measure_attached, SERVED),
    "overlap": ("1,000 bursts against the exact profile", measure_overlap, OVERLAPPED),
    "scores": ("scores of bursts, of plain samples and of perf2bolt's", measure_scores, PAIRS),
    "carried": ("scores of a carried recording and a carried exact profile", measure_carried, PAIRS),
    "chain": ("three releases of Lua, each recorded after BOLT", measure_chain, CHAIN[1:]),
    "stress": ("200 recorded runs of the stress program", measure_stress, ("stress",)),
    "attachments": ("the stress program while recorders attach and are killed", measure_attachments, ("stress",)),
}
SECTIONS = {
    "record-stepping": ("Bursts against single-stepping", figures_table("record-stepping", STEPPED, {
        "Bursts": "{bursts}", "Taken branches": "{branches}", "Median length": "{median:.0f}", "Wrong": "{wrong}"})),
    "record-cost": ("CPU time added to the program, %: median and quartiles", figures_table("record-cost", OVERLAPPED, {
        "Preloaded": "{recorded[1]:.1f} ({recorded[0]:.1f} to {recorded[2]:.1f})",
        "Attached": "{attached[1]:.1f} ({attached[0]:.1f} to {attached[2]:.1f})",
        "Not recorded": "{control[1]:.1f} ({control[0]:.1f} to {control[2]:.1f})", "Rounds": "{rounds}"})),
    "record-recorder": ("CPU time of recording, %, and the 99th percentile of stops", overhead_table),
    "record-attached": ("Scores of preloaded and attached bursts", figures_table("record-attached", SERVED, {
        "Preloaded score": "{recorded[score]:.1f}", "Preloaded bursts": "{recorded[bursts]}", "Attached score": "{attached[score]:.1f}",
        "Attached bursts": "{attached[bursts]}"})),
    "record-attachments": ("The stress program under attachments", figures_table("record-attachments", ("stress",), {
        "Attachments": "{attachments}", "Recorders killed": "{kills}", "Bursts": "{bursts}", "Runs": "{runs}",
        "Same output": "{same}"})),
    "record-overlap": ("A thousand bursts against the exact profile", figures_table("record-overlap", OVERLAPPED, {
        "Bursts": "{bursts}", "Median length": "{median}", "Edge overlap": "{overlap:.3f}"})),
    "record-scores": ("Scores of recordings", figures_table("record-scores", PAIRS, {
        "Bursts": "{bursts:.1f}", "Plain samples": "{samples:.1f}", "perf and perf2bolt": "{perf2bolt:.1f}"})),
    "record-carried": ("Scores of carried recordings", figures_table("record-carried", PAIRS, {
        "Recorded": "{recorded:.1f}", "Exact": "{exact:.1f}"})),
    "record-chain": ("Three releases, each recorded after BOLT", figures_table("record-chain", CHAIN, {
        "Carried down the chain": "{chained:.1f}", "Single step": "{single:.1f}", "Recorded once more": "{again:.1f}"})),
    "record-stress": ("The stress program at 10,000 Hz", figures_table("record-stress", ("stress",), {
        "Runs": "{runs}", "Same output": "{same}", "Bursts": "{bursts}"})),
}
