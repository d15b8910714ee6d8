"""What `rekindle tune` gains on held-out loops and programs, what it costs, and whether it is safe."""

import json
import math
import os
import random
import resource
import shlex
import shutil
import statistics
import subprocess
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from . import results, tune_sources
from .markdown import table
from .process import BenchError, Command, run
from .settings import BENCH, REKINDLE, ROOT
from .tune_corpus import FLAGS, LOOPS, NEEDED, PROGRAMS, Loop
from .tune_sources import WORK

COMPILERS = ["gcc", "clang-19"]
STRATEGIES = ["precise", "fuzzy"]
PLACES = 4  # offsets of a function within a cache line
TRAINING_SECONDS = {"gcc": 480, "clang-19": 330}


def cpu_run(command: Command, folder: Path) -> tuple[float, bytes, str]:
    """CPU seconds, output and messages."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    environment = {**os.environ, "DATA": str(WORK / "data"), "LC_ALL": "C", "MAKEFLAGS": ""}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, check=False)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    messages = done.stderr.decode(errors="replace")
    if done.returncode:
        raise BenchError(f"status {done.returncode} from {shlex.join(map(str, command))} in {folder}\n{messages[-2000:]}")
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, done.stdout, messages


def spread(ratios: Sequence[float]) -> tuple[float, float, float]:
    """The median, and its 95% interval by the sign test."""
    ordered, count = sorted(ratios), len(ratios)
    outside = sum(sum(math.comb(count, i) for i in range(k + 1)) / 2**count <= 0.025 for k in range(1, count))
    return statistics.median(ordered), ordered[outside], ordered[-1 - outside]


def in_turn(sides: Sequence[str], rounds: int, time: Callable[[str], float]) -> dict[str, tuple[float, float, float]]:
    """Each side's speedup over the first. Each round has an order of its own."""
    order = random.Random(1)
    samples = [{side: time(side) for side in order.sample(sides, len(sides))} for _ in range(rounds)]
    return {side: spread([sample[sides[0]] / sample[side] for sample in samples]) for side in sides[1:]}


def shown(ratio: Sequence[float], digits: int) -> str:
    return "{0:.{3}f} ({1:.{3}f}-{2:.{3}f})".format(*ratio, digits)


def apply(folder: Path, *words: str | Path) -> dict[str, Any]:
    """Tunes the project in `folder`, applies the patch, and returns the report."""
    cpu_run([REKINDLE, "tune", "apply", "-j1", "-o", "tuned.patch", "--json", "tuned.json", *words], folder)
    run(["git", "-C", folder, "apply", "--allow-empty", "tuned.patch"], env={"GIT_CEILING_DIRECTORIES": str(folder.parent)})
    return dict(json.loads((folder / "tuned.json").read_text()))


def train(compilers: Sequence[str], _rounds: int | None) -> None:
    """Trains the databases that ship. Run again, it goes on where it stopped."""
    for compiler in compilers or COMPILERS:
        commands = tune_sources.training_commands(compiler)
        database = WORK / f"{compiler.split('-')[0]}.db"
        budget = str(TRAINING_SECONDS.get(compiler, 600))
        run([REKINDLE, "tune", "train", "-p", commands, "-o", database, "--budget", budget], capture=False)
        print(f"To ship it: cp {database} {ROOT}/src/tune/data")


def loop_programs(folder: Path, loops: Sequence[Loop], compiler: str) -> list[list[Path]]:
    """For each loop of one file, a program for each place. The function is reached through a pointer."""
    arrays = "int *i32, *bits, *small; long *i64; short *i16; float *f32; unsigned char *bytes, *small_bytes; void *out;"
    names = "i32 bits small i64 i16 f32 bytes small_bytes out".split()
    text = f'#include "{loops[0].file}"\n#define N 1024\nstruct inputs {{ {arrays} }};\n'
    for index, loop in enumerate(loops):
        text += (
            f"unsigned long run_loop_{index}(const struct inputs *in, long calls) {{\n"
            + "".join(f"__auto_type {name} = in->{name};\n" for name in names)
            + f"__typeof__({loop.function}) *volatile f = {loop.function};\nunsigned long sum = 0;\n"
            f"while (calls--) {loop.call};\nreturn sum;\n}}\n"
        )
    (folder / "timed.c").write_text(text)
    flags = [*shlex.split(FLAGS[loops[0].package]), "-w", "-O3", "-ffunction-sections", "-fdata-sections"]
    cpu_run([compiler, *flags, "-S", "timed.c"], folder)
    needed = NEEDED.get(loops[0].package, [])
    cpu_run([compiler, *flags, "-r", "-xc", "/dev/null", *needed, "-o", "needed.o"], folder)
    assembly = (folder / "timed.s").read_text()
    programs: list[list[Path]] = [[] for _ in loops]
    for place in range(PLACES):
        moved = assembly
        for label in {f"\n{loop.function}:" for loop in loops}:
            moved = moved.replace(label, f"\n.p2align 6\n.fill {16 * place}{label}")
        (folder / "placed.s").write_text(moved)
        cpu_run([compiler, "-c", "placed.s"], folder)
        for index, paths in enumerate(programs):
            paths.append(folder / f"loop-{Path(loops[0].file).stem}-{index}-{place}")
            link = ["-Wl,--gc-sections", f"-Wl,--defsym=run_loop=run_loop_{index}", "-lm"]
            cpu_run([compiler, WORK / "loop.o", "placed.o", "needed.o", *link, "-o", paths[-1]], folder)
    return programs


def time_loop(programs: Mapping[str, Sequence[Path]], rounds: int) -> list[str]:
    hashes: set[str] = set()

    def time(side: str) -> float:
        answers = [run([program, "0.002"]).split() for program in programs[side]]
        hashes.update(answer[0] for answer in answers)
        return sum(float(answer[1]) for answer in answers)

    ratios = in_turn(list(programs), rounds, time)
    if len(hashes) != 1:
        raise BenchError(f"the output of {programs['tuned'][0]} differs")
    return [shown(ratios["tuned"], 2), f"{ratios['control'][0]:.2f}"]


def measure_loops(compilers: Sequence[str], rounds: int | None) -> None:
    WORK.mkdir(parents=True, exist_ok=True)
    run(["gcc", "-O2", "-c", BENCH / "workloads/loop.c", "-o", WORK / "loop.o"])
    for compiler in compilers or COMPILERS:
        rows = []
        for name in dict.fromkeys(loop.package for loop in LOOPS):
            plain, tuned = (tune_sources.fresh_copy(name, WORK / side) for side in ("plain", "tuned"))
            for file in dict.fromkeys(loop.file for loop in LOOPS if loop.package == name):
                loops = [loop for loop in LOOPS if (loop.package, loop.file) == (name, file)]
                report = apply(tuned, file, "--compiler", compiler, "--cflags", f"{FLAGS[name]} -O3")
                built = [loop_programs(folder, loops, compiler) for folder in (plain, tuned)]
                for loop, before, after in zip(loops, *built):
                    mine = [found for found in report["loops"] if found["function"] == loop.function]
                    options = sorted({found["options"] for found in mine if found["verdict"] == "chosen"})
                    figures = time_loop({"plain": before, "control": before, "tuned": after}, rounds or 31)
                    rows.append([f"{name} `{loop.function}` {loop.case}".strip(), "; ".join(options) or "none", *figures])
        results.save("tune-loops", compiler, results.current_setup(), {"rows": rows})
        print(loops_table(compiler))
        reached = sum(row[1] != "none" and float(row[2].split()[0]) >= 1.25 for row in rows)
        print(f"\n{reached} of {len(rows)} loops gain 1.25x or more with {compiler}; every output is identical.\n")


def saved_rows(part: str, subjects: Sequence[str]) -> list[list[str]]:
    return [row for figures in results.load(part, subjects).values() for row in figures["rows"]]


def loops_table(compiler: str = "gcc") -> str:
    return table(["Loop", f"Options ({compiler})", "Speedup", "Control"], saved_rows("tune-loops", [compiler]))


def compile_overheads(folder: Path) -> dict[str, float]:
    """In percent. Each file is compiled in all three ways before the next, so that drift hits all alike."""
    launchers: dict[str, Command] = {"plain": [], **{s: [REKINDLE, "tune", "cc", "--match", s] for s in STRATEGIES}}
    seconds = dict.fromkeys(launchers, 0.0)
    for entry in json.loads((folder / "compile_commands.json").read_text()):
        for way, launcher in launchers.items():
            seconds[way] += cpu_run([*launcher, *entry["arguments"], "-w", "-o", WORK / "overhead.o"], folder)[0]
    return {strategy: 100 * (seconds[strategy] / seconds["plain"] - 1) for strategy in STRATEGIES}


def measure_program(name: str, compiler: str, rounds: int) -> list[list[str]]:
    program = PROGRAMS[name]
    plain = tune_sources.project(name, compiler, WORK / "plain")
    overheads = compile_overheads(plain)
    cpu_run(["make"], plain)
    folders = {"plain": plain, "control": WORK / "control"}
    folders |= {side: WORK / side for strategy in STRATEGIES for side in (strategy, f"{strategy}-verified")}
    reports = {}
    for side, folder in list(folders.items())[1:]:
        shutil.rmtree(folder, ignore_errors=True)
        shutil.copytree(plain, folder, symlinks=True)
        commands = folder / "compile_commands.json"
        commands.write_text(commands.read_text().replace(json.dumps(str(plain)), json.dumps(str(folder))))
        if side != "control":
            verify = ["--verify", "--rounds", "12", "--", "sh", "-c", program.workload] if "verified" in side else []
            reports[side] = apply(folder, "-p", ".", "--match", side.split("-")[0], *verify)
            cpu_run(["make"], folder)
    outputs = set()

    def time(side: str) -> float:
        # A new file for each run, so that no side keeps lucky or unlucky pages.
        executable = folders[side] / program.executable
        Path(shutil.copy(executable, WORK / "renewed")).replace(executable)
        seconds, output, _ = cpu_run(["sh", "-c", program.workload], folders[side])
        outputs.add(output)
        return seconds

    ratios = in_turn(list(folders), rounds, time)
    if len(outputs) != 1:
        raise BenchError(f"the output of {name} differs")
    rows = []
    for strategy in STRATEGIES:
        report, verified = reports[strategy], f"{strategy}-verified"
        candidates, similar, in_range = (report[key] for key in ("candidates", "template_matches", "range_matches"))
        rows.append([
            f"{name}, {strategy}", str(candidates), f"{similar / candidates:.0%}", f"{in_range / similar:.0%}",
            str(report["chosen"]), shown(ratios[strategy], 3), str(reports[verified]["chosen"]),
            shown(ratios[verified], 3), f"{ratios['control'][0]:.3f}", f"{overheads[strategy]:.0f}%",
        ])
    return rows


def measure_programs(names: Sequence[str], rounds: int | None) -> None:
    tune_sources.workload_data()
    compiler = os.environ.get("CC", "gcc")
    for name in names or PROGRAMS:
        rows = measure_program(name, compiler, rounds or 41)
        results.save(f"tune-programs-{Path(compiler).name}", name, results.current_setup(), {"rows": rows})
    print(programs_table(compiler))


def programs_table(compiler: str = "gcc") -> str:
    header = ["Program", "Loops", "Template", "Range", "Changes", "Speedup", "Kept", "Verified", "Control", "Compile"]
    return table(header, saved_rows(f"tune-programs-{Path(compiler).name}", list(PROGRAMS)))


def build_and_check(folder: Path, name: str, compiler: str) -> tuple[int, bytes]:
    """The number of warnings, and what the package's own checks print."""
    warnings = cpu_run(["make", "-B", f"CC={compiler}"], folder)[2].count("warning: ")
    return warnings, cpu_run(["sh", "-ec", f"CC={compiler}; {PROGRAMS[name].check}"], folder)[1]


def check_programs(names: Sequence[str], _rounds: int | None) -> None:
    """The unverified patch of each compiler's database is built with both compilers."""
    rows = []
    for name in names or PROGRAMS:
        folder = tune_sources.project(name, COMPILERS[0], WORK / "checked")
        before = {builder: build_and_check(folder, name, builder) for builder in COMPILERS}
        for compiler in COMPILERS:
            tune_sources.project(name, compiler, folder)
            changes = apply(folder, "-p", ".")["chosen"]
            again = apply(folder, "-p", ".")["chosen"]
            after = {builder: build_and_check(folder, name, builder) for builder in COMPILERS}
            new = [after[builder][0] - before[builder][0] for builder in COMPILERS]
            same = all(after[builder][1] == before[builder][1] for builder in COMPILERS)
            rows.append([f"{name}, {compiler}", str(changes), str(again), *map(str, new), "pass" if same else "DIFFER"])
    print(table(["Patch", "Changes", "Applied again", *(f"New warnings, {c}" for c in COMPILERS), "Own checks"], rows))
    if any(row[2] != "0" or int(row[3]) > 0 or int(row[4]) > 0 or row[5] != "pass" for row in rows):
        raise BenchError("a patch brought a warning, changed a check's output, or was not complete")


SECTIONS: dict[str, tuple[str, Callable[[], str]]] = {
    "tune-loops": ("Tuned loops", loops_table),
    "tune-programs": ("Tuned programs", programs_table),
}
STEPS: dict[str, tuple[str, Callable[[Sequence[str], int | None], None]]] = {
    "tune-train": ("train the databases that ship [gcc clang-19]", train),
    "tune-loops": ("speedups of held-out loops [gcc clang-19]", measure_loops),
    "tune-programs": (f"match rates, speedup and compile time [{' '.join(PROGRAMS)}]", measure_programs),
    "tune-checks": ("warnings and own checks of tuned programs, with both compilers", check_programs),
}
