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
COMPILER = os.environ.get("CC", "gcc")
RIVALS = ["plain", "unrolled", "database", "pgo"]
PLACES = 4  # offsets of a function within a cache line
SEARCH_SECONDS = 150
LOOP_SECONDS = 0.02  # that each held-out loop runs in the benchmark of its search
TRAINING_SECONDS = {"gcc": 480, "clang-19": 330}

Rounds = list[dict[str, float]]  # the seconds of each side


def file_name(loop: Loop) -> str:
    return f"{loop.package}-{Path(loop.file).stem}"


LOOP_FILES = list(dict.fromkeys(map(file_name, LOOPS)))


def cpu_run(command: Command, folder: Path, **settings: str) -> tuple[float, bytes, str]:
    """CPU seconds, output and messages."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    environment = {**os.environ, "DATA": str(WORK / "data"), "LC_ALL": "C", "MAKEFLAGS": f"-j{os.cpu_count()}", **settings}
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


def in_turn(sides: Sequence[str], rounds: int, time: Callable[[str], float]) -> Rounds:
    """Each round has an order of its own."""
    order = random.Random(1)
    return [{side: time(side) for side in order.sample(sides, len(sides))} for _ in range(rounds)]


def speedup(rounds: Rounds, side: str, baseline: str = "plain") -> tuple[float, float, float]:
    return spread([seconds[baseline] / seconds[side] for seconds in rounds])


def shown(ratio: Sequence[float], digits: int) -> str:
    return "{0:.{3}f} ({1:.{3}f}-{2:.{3}f})".format(*ratio, digits)


def apply(folder: Path, *words: str | Path) -> dict[str, Any]:
    """Tunes the project in `folder`, applies the patch, and returns the report."""
    cpu_run([REKINDLE, "tune", "apply", "-o", "tuned.patch", "--json", "tuned.json", *words], folder)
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


def profile(folder: Path, executable: str, workload: str) -> list[str]:
    """Counts the workload's branches with the program that is built, and returns the flags that name the profile."""
    shutil.copy(folder / executable, folder / "profiled")
    cpu_run([REKINDLE, "instrument", "profiled", "--edges", "-o", executable], folder)
    cpu_run(["sh", "-c", workload], folder, REKINDLE_PROFILE=str(folder / "run.%p.rkc"))
    cpu_run([REKINDLE, "merge", *folder.glob("run.*.rkc"), "--binary", "profiled", "-o", "profile.fdata"], folder)
    shutil.copy(folder / "profiled", folder / executable)
    return ["--profile", str(folder / "profile.fdata"), "--binary", str(folder / "profiled")]


def write_loop_project(folder: Path, loops: Sequence[Loop], compiler: str) -> list[str]:
    """Makes `timed`, which reaches each function of one file through a pointer. Returns the compiler's command."""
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
    text += f"void *const run_loops[] = {{{', '.join(f'run_loop_{index}' for index in range(len(loops)))}}};\n"
    (folder / "timed.c").write_text(text)
    flags = f"{FLAGS[loops[0].package]} -w -ffunction-sections -fdata-sections"
    command = [compiler, "-O3", *shlex.split(flags)]
    cpu_run([*command, "-r", "-xc", "/dev/null", *NEEDED.get(loops[0].package, []), "-o", "needed.o"], folder)
    (folder / "GNUmakefile").write_text(
        f"timed: timed.c\n\t{shlex.join(command)} $(MORE) $< needed.o {WORK}/loop.o -Wl,--gc-sections -lm -o $@\n"
    )
    (folder / "compile_commands.json").write_text(json.dumps(tune_sources.entries(folder, ["timed.c"], compiler, flags)))
    return command


def placed_programs(folder: Path, side: str, command: Sequence[str], functions: set[str]) -> list[Path]:
    """A program for each place of these functions in a cache line."""
    cpu_run([*command, "-S", "timed.c"], folder)
    assembly = (folder / "timed.s").read_text()
    for place in range(PLACES):
        moved = assembly
        for function in functions:
            moved = moved.replace(f"\n{function}:", f"\n.p2align 6\n.fill {16 * place}\n{function}:")
        (folder / "placed.s").write_text(moved)
        link: Command = ["needed.o", WORK / "loop.o", "-Wl,--gc-sections", "-lm"]
        cpu_run([command[0], "placed.s", *link, "-o", WORK / f"{side}-{place}"], folder)
    return [WORK / f"{side}-{place}" for place in range(PLACES)]


def time_loop(programs: Mapping[str, Sequence[Path]], index: int, rounds: int) -> Rounds:
    hashes: set[str] = set()

    def time(side: str) -> float:
        answers = [run([program, str(index), "0.002"]).split() for program in programs[side]]
        hashes.update(answer[0] for answer in answers)
        return sum(float(answer[1]) for answer in answers)

    played = in_turn(list(programs), rounds, time)
    if len(hashes) != 1:
        raise BenchError(f"the output of loop {index} in {programs['tuned'][0]} differs")
    return played


def chosen_in(report: Mapping[str, Any]) -> list[dict[str, Any]]:
    return [found for found in report["functions"] + report["loops"] if found["verdict"] == "chosen"]


def measure_file(loops: Sequence[Loop], compiler: str, rounds: int) -> list[list[str]]:
    folder = tune_sources.fresh_copy(loops[0].package, WORK / "loops")
    command = write_loop_project(folder, loops, compiler)
    functions = {loop.function for loop in loops}
    programs = {
        "plain": placed_programs(folder, "plain", command, functions),
        "unrolled": placed_programs(folder, "unrolled", [*command, "-funroll-loops"], functions),
    }
    nanoseconds = [float(run([programs["plain"][0], str(i), "0.01"]).split()[1]) for i in range(len(loops))]
    workload = "; ".join(f"./timed {i} 0 {math.ceil(LOOP_SECONDS * 1e7 / each)}" for i, each in enumerate(nanoseconds))
    cpu_run(["make", "MORE=-g"], folder)
    flags = profile(folder, "timed", workload)
    report = apply(folder, "-p", ".", *flags, "--verify", "--budget", str(SEARCH_SECONDS), "--", "sh", "-c", workload)
    aligned = {found["function"] for found in report["functions"] if found["verdict"] == "chosen"}
    programs["tuned"] = placed_programs(folder, "tuned", command, functions - aligned)
    rows = []
    for index, loop in enumerate(loops):
        played = time_loop(programs, index, rounds)
        options = [found["options"] for found in chosen_in(report) if found["function"] == loop.function]
        named = ", ".join(dict.fromkeys(",".join(options).split(","))) or "none"
        figures = [shown(speedup(played, side), 2) for side in ("unrolled", "tuned")]
        rows.append([f"{loop.package} `{loop.function}` {loop.case}".strip(), named, *figures])
    return rows


def measure_loops(files: Sequence[str], rounds: int | None) -> None:
    WORK.mkdir(parents=True, exist_ok=True)
    run(["gcc", "-O2", "-c", BENCH / "workloads/loop.c", "-o", WORK / "loop.o"])
    for name in files or LOOP_FILES:
        rows = measure_file([loop for loop in LOOPS if file_name(loop) == name], COMPILER, rounds or 21)
        results.save(f"tune-loops-{COMPILER}", name, results.current_setup(), {"rows": rows})
    print(loops_table())


def saved_rows(part: str, subjects: Sequence[str]) -> list[list[str]]:
    return [row for figures in results.load(f"{part}-{COMPILER}", subjects).values() for row in figures["rows"]]


def loops_table() -> str:
    rows = saved_rows("tune-loops", LOOP_FILES)
    if rows:
        means = [statistics.geometric_mean(float(row[column].split()[0]) for row in rows) for column in (2, 3)]
        rows.append(["**Geometric mean**", "", *(f"**{mean:.2f}**" for mean in means)])
    return table(["Loop", "Options", "`-funroll-loops`", "`tune`"], rows)


def compile_overhead(folder: Path) -> float:
    """Each file is compiled in both ways before the next, so that drift hits both alike."""
    launchers: list[Command] = [[], [REKINDLE, "tune", "cc"]]
    seconds = [0.0, 0.0]
    for entry in json.loads((folder / "compile_commands.json").read_text()):
        for way, launcher in enumerate(launchers):
            seconds[way] += cpu_run([*launcher, *entry["arguments"], "-w", "-o", WORK / "overhead.o"], folder)[0]
    return seconds[1] / seconds[0] - 1


def side_folder(name: str, side: str) -> Path:
    return WORK / f"programs-{COMPILER}" / name / side


def build_rivals(name: str) -> list[str]:
    """Builds all that the search is compared with, once. Returns the flags that name the program's profile."""
    program, ready = PROGRAMS[name], side_folder(name, "ready")
    if ready.exists():
        return list(json.loads(ready.read_text()))
    folders = {side: tune_sources.project(name, COMPILER, side_folder(name, side)) for side in RIVALS}
    cpu_run(["make", "MORE=-g"], folders["plain"])
    flags = profile(folders["plain"], program.executable, program.workload)
    cpu_run(["make", "MORE=-funroll-loops"], folders["unrolled"])
    apply(folders["database"], "-p", ".")
    cpu_run(["make"], folders["database"])
    cpu_run(["make", "MORE=-fprofile-generate"], folders["pgo"])
    cpu_run(["sh", "-c", program.workload], folders["pgo"])
    if "clang" in COMPILER:
        run([COMPILER.replace("clang", "llvm-profdata"), "merge", *folders["pgo"].glob("*.profraw"), "-o", folders["pgo"] / "default.profdata"])
    cpu_run(["make", "-B", "MORE=-fprofile-use"], folders["pgo"])
    ready.write_text(json.dumps(flags))
    return flags


def suggest(folder: Path, *words: str) -> dict[str, Any]:
    return dict(json.loads(cpu_run([REKINDLE, "tune", "suggest", "-p", ".", "--json", "-", *words], folder)[1]))


def measure_coverage(names: Sequence[str], _rounds: int | None) -> None:
    tune_sources.workload_data()
    for name in names or PROGRAMS:
        flags, folder = build_rivals(name), side_folder(name, "plain")
        coverage = suggest(folder, *flags)["coverage"]
        precise, fuzzy = (suggest(folder, "--match", strategy) for strategy in ("precise", "fuzzy"))
        similar = fuzzy["template_matches"]
        row = [
            name, *(f"{coverage[key]:.0f}%" for key in ("in_loops_percent", "covered_percent", "by_loops_percent")),
            str(fuzzy["candidates"]), f"{similar / fuzzy['candidates']:.0%}",
            *(f"{report['range_matches'] / similar:.0%}" for report in (precise, fuzzy)), f"{compile_overhead(folder):.0%}",
        ]
        results.save(f"tune-coverage-{COMPILER}", name, results.current_setup(), {"rows": [row]})
    print(coverage_table())


def coverage_table() -> str:
    header = ["Program", "In loops", "Covered", "By a pragma", "Loops", "Template", "Precise", "Fuzzy", "Compile"]
    return table(header, saved_rows("tune-coverage", list(PROGRAMS)))


def measure_program(name: str, rounds: int) -> list[str]:
    program, flags = PROGRAMS[name], build_rivals(name)
    folder = tune_sources.project(name, COMPILER, side_folder(name, "tuned"))
    cpu_run(["make"], folder)
    verify = ["--verify", "--budget", str(SEARCH_SECONDS), "--", "sh", "-c", program.workload]
    report = apply(folder, "-p", ".", *flags, *verify)
    for entry in json.loads((folder / "compile_commands.json").read_text()):
        (folder / entry["file"]).touch()
    cpu_run(["make"], folder)
    outputs = set()

    def time(side: str) -> float:
        # A new file for each run, so that no side keeps lucky or unlucky pages.
        executable = side_folder(name, side) / program.executable
        Path(shutil.copy(executable, executable.with_name("renewed"))).replace(executable)
        seconds, output, _ = cpu_run(["sh", "-c", program.workload], executable.parent)
        outputs.add(output)
        return seconds

    played = in_turn([*RIVALS, "tuned"], rounds, time)
    if len(outputs) != 1:
        raise BenchError(f"the output of {name} differs")
    better = "unrolled" if speedup(played, "unrolled")[0] > 1 else "plain"
    others = [f"{speedup(played, side)[0]:.3f}" for side in ("unrolled", "database", "pgo", "tuned")]
    return [name, *others, shown(speedup(played, "tuned", better), 3), str(len(chosen_in(report)))]


def measure_programs(names: Sequence[str], rounds: int | None) -> None:
    tune_sources.workload_data()
    for name in names or PROGRAMS:
        row = measure_program(name, rounds or 41)
        results.save(f"tune-programs-{COMPILER}", name, results.current_setup(), {"rows": [row]})
    print(programs_table())


def programs_table() -> str:
    header = ["Program", "`-funroll-loops`", "Unverified", "`-fprofile-use`", "`tune`", "`tune` over the better", "Changes"]
    return table(header, saved_rows("tune-programs", list(PROGRAMS)))


def build_and_check(folder: Path, name: str, compiler: str) -> tuple[int, bytes]:
    """The number of warnings, and what the package's own checks print."""
    warnings = cpu_run(["make", "-B", f"CC={compiler}"], folder)[2].count("warning: ")
    return warnings, cpu_run(["sh", "-ec", f"CC={compiler}; {PROGRAMS[name].check}"], folder)[1]


def check_programs(names: Sequence[str], _rounds: int | None) -> None:
    """The unverified patch of each compiler's database is built with both compilers."""
    tune_sources.workload_data()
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
    "tune-coverage": ("Loops that tune reaches", coverage_table),
    "tune-programs": ("Tuned programs", programs_table),
}
STEPS: dict[str, tuple[str, Callable[[Sequence[str], int | None], None]]] = {
    "tune-train": ("train the databases that ship [gcc clang-19]", train),
    "tune-loops": ("speedups of held-out loops [PACKAGE-FILE]", measure_loops),
    "tune-coverage": ("weight that candidates cover, match rates and compile time [PROGRAM]", measure_coverage),
    "tune-programs": (f"speedups of whole programs [{' '.join(PROGRAMS)}]", measure_programs),
    "tune-checks": ("warnings and own checks of tuned programs, with both compilers", check_programs),
}
