"""Builds of the pairs' releases with -fprofile-generate and -fprofile-use, each made once and kept.

A build is a folder CORPUS/pgo/RELEASE-COMPILER/NAME. It holds a link `src` to the sources, a compilation database, the
objects and `bin`. Commands name files from there, so every build of a program spells its paths alike, as a project's own
release builds do. Without that a stale profile would lose every static function.
"""

import json
import re
import resource
import shutil
import subprocess
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from .corpus import built
from .process import BenchError, Command, run
from .settings import BENCH, CORPUS

COMPILERS = {"gcc": ("gcc", "g++"), "clang": ("clang-19", "clang++-19")}
PROFDATA = "llvm-profdata-19"
# What the manual's recipe adds to gcc's -fprofile-use.
GCC_RECIPE = ["-Wno-missing-profile", "-fprofile-correction"]


class Program(NamedTuple):
    sources: Sequence[str]
    flags: Sequence[str]
    libraries: Sequence[str]


def names(root: Path, pattern: str) -> list[str]:
    return sorted(str(path.relative_to(root)) for path in root.glob(pattern))


def lua(root: Path) -> Program:
    sources = [name for name in names(root, "src/*.c") if name != "src/luac.c"]
    return Program(sources, ["-DLUA_USE_POSIX", "-Dluai_makeseed(L)=1"], ["-lm"])


def sqlite(_: Path) -> Program:
    return Program(["shell.c", "sqlite3.c"], ["-DSQLITE_THREADSAFE=0", "-DSQLITE_OMIT_LOAD_EXTENSION"], ["-lm"])


def redis(root: Path) -> Program:
    """The server's own code. The libraries in deps/ stay as the pair's build left them."""
    objects = re.findall(r"^REDIS_SERVER_OBJ=(.*)", (root / "src/Makefile").read_text(), re.MULTILINE)[0].split()
    includes = [f"-Isrc/deps/{name}" for name in ("hiredis", "linenoise", "lua/src", "hdr_histogram")]
    libraries = [f"src/{name}" for name in names(root, "deps/**/*.a")]
    sources = [f"src/{name.removesuffix('.o')}.c" for name in objects]
    return Program(sources, ["-std=c11", "-DREDIS_STATIC=", *includes], [*libraries, "-lm", "-ldl", "-pthread"])


def ninja(root: Path) -> Program:
    unused = re.compile(r"(test|_bench|\.in|win32|/browse)\.cc$")
    return Program([name for name in names(root, "src/*.cc") if not unused.search(name)], ["-DNDEBUG"], [])


PROGRAMS: dict[str, Callable[[Path], Program]] = {
    "lua-minor": lua, "lua": lua, "sqlite": sqlite, "redis": redis, "ninja": ninja,
}
SAME_SOURCES = {("lua-minor", "old"): ("lua", "new")}


def cpu_seconds(action: Callable[[], object]) -> float:
    """The CPU time of the programs that `action` runs."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    action()
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def run_in(folder: Path, command: Command) -> None:
    """Adds the command's messages to the folder's log."""
    with (folder / "log").open("a") as log:
        if subprocess.run(command, cwd=folder, stdout=log, stderr=log, check=False).returncode:
            raise BenchError(f"{command[0]} failed; see {folder / 'log'}")


class Release:
    """One side of a pair, with one compiler."""

    def __init__(self, pair: str, side: str, compiler: str) -> None:
        self.production = built(pair) / side / "bin"
        self.pair, side = SAME_SOURCES.get((pair, side), (pair, side))
        self.compiler = compiler
        self.side = built(self.pair) / side
        self.sources = self.side / "src"
        self.folder = CORPUS / "pgo" / f"{self.pair}-{side}-{compiler}"

    def build(self, name: str, flags: Sequence[str]) -> Path:
        """Returns the build's folder, in which `seconds` holds its CPU time."""
        folder = self.folder / name
        if (folder / "seconds").is_file():
            return folder
        shutil.rmtree(folder, ignore_errors=True)
        (folder / "obj").mkdir(parents=True)
        (folder / "src").symlink_to(self.sources)
        program = PROGRAMS[self.pair](self.sources)
        driver = [COMPILERS[self.compiler][program.sources[0].endswith(".cc")], "-O2", *flags]
        if self.compiler == "gcc" and flags:
            driver.append(f"-fprofile-prefix-path={folder}")
        objects = {f"src/{source}": f"obj/{Path(source).stem}.o" for source in program.sources}
        commands = {source: [*driver, *program.flags, "-c", source, "-o", output] for source, output in objects.items()}
        database = [{"directory": str(folder), "file": source, "arguments": words} for source, words in commands.items()]
        (folder / "compile_commands.json").write_text(json.dumps(database, indent=1))
        link = [*driver, *objects.values(), *program.libraries, "-o", "bin"]
        seconds = sum(cpu_seconds(partial(run_in, folder, command)) for command in (*commands.values(), link))
        (folder / "seconds").write_text(f"{seconds:.2f}")
        return folder

    def run_workload(self, *command: str | Path) -> None:
        if run([BENCH / "workload", self.pair, *command]) != (self.side / "expected.out").read_text(errors="replace"):
            raise BenchError(f"wrong output from {command[-1]}")

    def counting(self) -> Path:
        return self.build("counting", [f"-fprofile-generate={self.folder / 'counts'}"])

    def notes(self) -> Path:
        """What --build-dir takes. rekindle uses only the compilation database of that build."""
        return self.counting()

    def notes_seconds(self) -> float:
        """The CPU time that notes take outside rekindle."""
        return 0

    def profile(self, smoke: bool = False) -> Path:
        """The profile of the training run, or of the smoke run. A file beside it holds the run's CPU time."""
        profile = self.folder / f"{'smoke' if smoke else 'training'}.{'gcda' if self.compiler == 'gcc' else 'profdata'}"
        binary, counts = self.counting() / "bin", self.folder / "counts"

        def train() -> None:
            shutil.rmtree(counts, ignore_errors=True)
            if smoke:
                run([BENCH / "workload", "--smoke", self.pair, binary])
            else:
                self.run_workload(binary)
            if self.compiler == "gcc":
                counts.rename(profile)
            else:
                run([PROFDATA, "merge", counts, "-o", profile])

        if not profile.exists():
            profile.with_suffix(".seconds").write_text(f"{cpu_seconds(train):.2f}")
        return profile

    def training_seconds(self) -> float:
        """The CPU time of the instrumented build and its training run."""
        return sum(float(path.read_text()) for path in (self.counting() / "seconds", self.profile().with_suffix(".seconds")))

    def optimized(self, name: str, profile: Path, flags: Sequence[str] = ()) -> Path:
        return self.build(name, [f"-fprofile-use={profile}", *(GCC_RECIPE if self.compiler == "gcc" else []), *flags])

    def simulate(self, build: Path) -> dict[str, int]:
        """Taken jumps and calls, and instructions, of the workload."""
        saved, trace = build / "events.json", build / "trace"
        if not saved.is_file():
            self.run_workload(
                "valgrind", "-q", f"--log-file={build / 'valgrind.log'}", "--tool=callgrind", f"--callgrind-out-file={trace}",
                "--dump-instr=yes", "--collect-jumps=yes", build / "bin",
            )
            text = trace.read_text(errors="replace")
            taken = sum(map(int, re.findall(r"^(?:jump|jcnd|calls)=(\d+)", text, re.MULTILINE)))
            instructions = int(re.findall(r"^totals: (\d+)", text, re.MULTILINE)[0])
            saved.write_text(json.dumps({"taken": taken, "instructions": instructions}))
            trace.unlink()
        return dict(json.loads(saved.read_text()))
