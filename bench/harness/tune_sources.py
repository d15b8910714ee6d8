"""Fetches the packages of tune_corpus.py, and makes projects of them that build with plain make."""

import json
import math
import random
import re
import shlex
import shutil
import struct
import wave
from collections.abc import Sequence
from pathlib import Path

from .process import run
from .settings import BENCH, CORPUS, RESULTS
from .tune_corpus import NOT_IN_TRAINING, PROGRAMS, TRAINING

SOURCES = CORPUS / "tune"
WORK = RESULTS / "work" / "tune"
INTEGER_TYPES = {f"@{sign}SIZE{bits}@": f"{sign.lower()}int{bits}_t" for sign in ("", "U") for bits in (16, 32, 64)}


def package(name: str) -> Path:
    folder = SOURCES / name
    if not (folder / ".ready").exists():
        script = 'source "$1/common.sh"; unpack_source "$2/bookworm" "$3"'
        run(["bash", "-ec", script, "bash", BENCH, name, folder])
        # All that the Xiph packages need of their configure scripts.
        for template in folder.glob("include/*/*config_types.h.in"):
            text = re.sub(r"@\w+@", lambda word: INTEGER_TYPES.get(word[0], ""), template.read_text())
            template.with_suffix("").write_text(f"#include <stdint.h>\n{re.sub(r'(?m)^#define INCLUDE.*', '', text)}")
        (folder / ".ready").touch()
    return folder


def files(folder: Path, patterns: str) -> list[str]:
    return [str(path.relative_to(folder)) for pattern in patterns.split() for path in sorted(folder.glob(pattern))]


def entries(folder: Path, names: Sequence[str], compiler: str, flags: str) -> list[dict[str, object]]:
    words = [compiler, "-O3", *shlex.split(flags), "-c"]
    return [{"directory": str(folder), "file": name, "arguments": [*words, name]} for name in names]


def training_commands(compiler: str) -> Path:
    commands = []
    for sample in TRAINING:
        folder = package(sample.package)
        names = [name for name in files(folder, sample.patterns) if NOT_IN_TRAINING not in name]
        commands += entries(folder, names, compiler, sample.flags)
    WORK.mkdir(parents=True, exist_ok=True)
    path = WORK / f"training-{compiler}.json"
    path.write_text(json.dumps(commands))
    return path


def fresh_copy(name: str, folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    return Path(shutil.copytree(package(name), folder, symlinks=True))


def project(name: str, compiler: str, folder: Path) -> Path:
    """A copy with a GNUmakefile and compile_commands.json, so that every program is built alike. MORE= adds flags."""
    program = PROGRAMS[name]
    names = files(fresh_copy(name, folder), program.patterns)
    objects = " ".join(source[:-1] + "o" for source in names)
    (folder / "GNUmakefile").write_text(
        f"CC = {compiler}\n{program.executable}: {objects}\n\t$(CC) $(MORE) $^ -lm -o $@\n"
        f"%.o: %.c\n\t$(CC) -O3 -Wall -Wextra {program.flags} $(MORE) -c $< -o $@\n"
    )
    if program.header:
        (folder / "config.h").write_text(program.header)
    (folder / "compile_commands.json").write_text(json.dumps(entries(folder, names, compiler, program.flags)))
    return folder


def workload_data() -> Path:
    folder = WORK / "data"
    folder.mkdir(parents=True, exist_ok=True)
    bzip2 = package("bzip2")
    (folder / "text").write_bytes(b"".join((bzip2 / name).read_bytes() for name in ("manual.html", "manual.ps"))[:900_000])
    with wave.open(str(package("lame") / "testcase.wav")) as short, wave.open(str(folder / "sound.wav"), "wb") as long:
        long.setparams(short.getparams())
        long.writeframes(short.readframes(short.getnframes()) * 12)
    noise = random.Random(1)
    signal = [math.sin(i / 9) + noise.random() for i in range(2 * 30720)]
    (folder / "floats").write_bytes(struct.pack(f"{len(signal)}f", *signal) * 60)
    clauses = [[noise.choice((-1, 1)) * variable for variable in noise.sample(range(1, 201), 3)] for _ in range(852)]
    (folder / "formula").write_text("p cnf 200 852\n" + "".join(f"{a} {b} {c} 0\n" for a, b, c in clauses))
    return folder
