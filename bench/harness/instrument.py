"""`rekindle instrument`: whether its counts are right, and what they cost beside BOLT's."""

import json
import os
import shutil
import statistics
import subprocess
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from . import oracle, results
from .corpus import built, judge
from .markdown import table
from .process import BenchError, Command, run
from .results import Figures, work_file
from .settings import BENCH, LLVM, REKINDLE, ROOT

PAIRS = ("lua", "sqlite", "cppcheck")
THREADED = {
    "threads-gcc": ("g++", "-fno-pie", "-no-pie"),
    "threads-gcc-pie": ("g++", "-fpie", "-pie"),
    "threads-clang": ("clang++-19", "-fno-pie", "-no-pie"),
    "threads-clang-pie": ("clang++-19", "-fpie", "-pie"),
}
SUBJECTS = (*PAIRS, *THREADED)
MODES = {
    "edges": ("--edges",),
    "paths": ("--paths",),
    "sample": ("--edges", "--sample", "1000"),
    "burst": ("--edges", "--sample", "1000", "--burst"),
    "sampled-paths": ("--paths", "--sample", "1000"),
    "values": ("--values",),
}
TIMED = {"edges": "edges", "guided": "edges, `--profile`", "paths": "paths", "sample": "`--sample 1000`",
         "burst": "with `--burst`", "bolt": "BOLT"}


class Subject(NamedTuple):
    name: str
    binary: Path
    arguments: Sequence[str]
    stdin: Path

    def run(self, command: Command, env: Mapping[str, str] | None = None) -> tuple[float, bytes]:
        """CPU seconds and output. Counts go to a new file, `counts`."""
        self.counts.unlink(missing_ok=True)
        log = work_file(self.name, "instrument.out")
        with self.stdin.open("rb") as stdin, log.open("wb") as out:
            child = subprocess.Popen([*command, *self.arguments], stdin=stdin, stdout=out, stderr=out,
                                     env={**os.environ, "REKINDLE_PROFILE": str(self.counts), **(env or {})})
            _, child.returncode, usage = os.wait4(child.pid, 0)
        if child.returncode:
            raise BenchError(f"{command[-1]} failed; see {log}")
        return usage.ru_utime + usage.ru_stime, log.read_bytes()

    @property
    def counts(self) -> Path:
        return work_file(self.name, "instrument.rkc")

    def program(self, label: str) -> Path:
        """All have paths of one length, since programs look at their own."""
        folder = work_file(self.name, f"instrument-{label:_<16}")
        folder.mkdir(exist_ok=True)
        return folder / "bin"

    def instrument(self, label: str, flags: Command) -> list[str]:
        """Returns the functions that were left alone."""
        report = run([REKINDLE, "instrument", self.binary, "-o", self.program(label), *flags, "--json", "-"])
        return [left["function"] for left in json.loads(report)["left"]]

    def profile(self, label: str) -> Path:
        fdata = work_file(self.name, f"instrument-{label}.fdata")
        run([REKINDLE, "convert", self.counts, "--binary", self.binary, "-o", fdata])
        return fdata

    def functions(self) -> list[dict[str, Any]]:
        report = run([REKINDLE, "show", self.counts, "--binary", self.binary, "--json", "-"])
        return list(json.loads(report)["counted"]["functions"])


def prepare(name: str) -> Subject:
    stdin = work_file(name, "instrument.in")
    if name in THREADED:
        binary = work_file(name, "bin")
        run([*THREADED[name], "-O2", "-g", "-pthread", "-Wl,--emit-relocs", ROOT / "tests/e2e/programs/busy.cc", "-o", binary])
        stdin.write_bytes(b"")
        return Subject(name, binary, ["4", "20000"], stdin)
    # The workload's own shell and generators must stay out of the timing.
    script = 'cat >"$0"; printf "%s\\0" "$@"'
    words = subprocess.run([BENCH / "workload", name, "sh", "-c", script, stdin], stdin=subprocess.DEVNULL,
                           capture_output=True, text=True, check=True).stdout
    return Subject(name, built(name) / "new/bin", words.split("\0")[:-1], stdin)


def measure_counts(name: str) -> Figures:
    subject = prepare(name)
    heap, log, original = work_file(name, "fixed_heap.so"), work_file(name, "callgrind.out"), subject.program("original")
    run(["gcc", "-O1", "-fno-builtin", "-shared", "-fPIC", BENCH / "workloads/fixed_heap.c", "-o", heap])
    env = {"LD_PRELOAD": str(heap)}
    # Debian's valgrind cannot read clang's DWARF 5.
    run(["objcopy", "--strip-debug", "--keep-file-symbols", subject.binary, original])
    _, output = subject.run(["valgrind", *oracle.OPTIONS, f"--callgrind-out-file={log}", original], env)
    symbols, trace = oracle.Symbols(subject.binary), oracle.read_trace(log, original)
    profiles, functions, shares, left = {}, {}, [], {}
    for mode, flags in MODES.items():
        left[mode] = subject.instrument(mode, flags)
        shares.append(oracle.rewritten_share(trace, symbols, left[mode]))
        if subject.run([subject.program(mode)], env)[1] != output:
            raise BenchError(f"{subject.program(mode)} does not give the output of {subject.binary}")
        if mode != "values":
            profiles[mode], functions[mode] = subject.profile(mode), subject.functions()
    truth, edges = oracle.expected(trace, original, symbols), oracle.read_profile(profiles["edges"], symbols)
    abandoned = {function["function"]: function["abandoned"] for function in functions["paths"]}

    def overlap(mode: str) -> float:
        report = run([REKINDLE, "overlap", profiles[mode], profiles["edges"], "--binary", subject.binary, "--json", "-"])
        return float(json.loads(report)["edge_overlap"])

    return {
        "rewritten": min(shares),
        "compared": len(truth),
        "different": oracle.differences(truth, edges, symbols, left["edges"]),
        "counters": sum(function["edge_counters"] for function in functions["edges"]),
        "bound": sum(function["edges"] - function["nodes"] + 1 for function in functions["edges"]),
        "path_faults": oracle.path_faults(edges, oracle.read_profile(profiles["paths"], symbols), abandoned, symbols),
        "abandoned": sum(abandoned.values()),
        "overlap": {mode: overlap(mode) for mode in ("sample", "burst")},
        "score": judge(name, {"edges": profiles["edges"]}, None)["edges"]["score"] if name not in THREADED else None,
    }


def measure_cost(name: str, rounds: int) -> Figures:
    subject = prepare(name)
    shutil.copy(subject.binary, subject.program("original"))
    for mode in TIMED.keys() & MODES.keys():
        subject.instrument(mode, MODES[mode])
    subject.run([subject.program("edges")])
    subject.instrument("guided", ["--edges", "--profile", subject.counts])
    run([f"/usr/lib/llvm-{LLVM}/bin/llvm-bolt", subject.binary, "-instrument", "-o", subject.program("bolt"),
         f"--instrumentation-file={work_file(name, 'instrument-bolt.fdata')}"])
    times = [{label: subject.run([subject.program(label)])[0] for label in ("original", *TIMED)} for _ in range(rounds)]
    return {
        "seconds": statistics.median(row["original"] for row in times),
        "slowdown": {label: statistics.median(row[label] / row["original"] for row in times) for label in TIMED},
    }


def counts_table() -> str:
    header = ["Program", "Rewritten %", "Branches and calls", "Unlike callgrind", "Counters", "E - V + 1", "Unlike paths",
              "Abandoned", "Score", "Overlap at 1000", "With `--burst`"]
    return table(header, [
        [name, f"{f['rewritten']:.2f}", str(f["compared"]), str(len(f["different"])), str(f["counters"]), str(f["bound"]),
         str(len(f["path_faults"])), str(f["abandoned"]), "-" if f["score"] is None else f"{f['score']:.1f}",
         f"{f['overlap']['sample']:.3f}", f"{f['overlap']['burst']:.3f}"]
        for name, f in results.load("instrument-counts", SUBJECTS).items()
    ])


def cost_table() -> str:
    """The builds of the threaded program count as one program."""
    measured = {name: figures["slowdown"] for name, figures in results.load("instrument-cost", SUBJECTS).items()}

    def mean(rows: Sequence[Mapping[str, float]]) -> dict[str, float]:
        return {label: statistics.fmean(row[label] for row in rows) for label in TIMED}

    rows = {name: row for name, row in measured.items() if name not in THREADED}
    if threaded := [row for name, row in measured.items() if name in THREADED]:
        rows["threads"] = mean(threaded)
    if rows:
        rows["mean"] = mean(list(rows.values()))
    return table(["Program", *TIMED.values()], [[name, *(f"{row[label]:.2f}" for label in TIMED)] for name, row in rows.items()])


SECTIONS: dict[str, tuple[str, Callable[[], str]]] = {
    "instrument-counts": ("Instrumented counts", counts_table),
    "instrument-cost": ("CPU time of instrumented programs, against the original's", cost_table),
}
