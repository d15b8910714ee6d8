"""Builds that clang instruments, and what llvm-profdata says of a profile."""
import json
import os
import re
from pathlib import Path

from support import rekindle, run

IR, FRONT_END = "-fprofile-generate", "-fprofile-instr-generate"
os.environ["LLVM_PROFDATA"] = "llvm-profdata-19"


class Build:
    """A source tree that is also the build's folder, with a compilation database."""

    def __init__(self, folder, files, llvm=19, flags=(), counting=(IR,)):
        self.dir, self.llvm, self.counting = Path(folder), llvm, counting
        self.units = [name for name in files if not name.endswith(".h")]
        self.driver = [f"clang++-{llvm}" if self.units[0].endswith(".cc") else f"clang-{llvm}", "-O2", "-I.", *flags]
        for name, text in files.items():
            (self.dir / name).parent.mkdir(parents=True, exist_ok=True)
            (self.dir / name).write_text(text)
        # As in a release build, the commands name a profile that is not there yet.
        commands = [{"directory": str(self.dir), "file": unit,
                     "arguments": [*self.driver, "-fprofile-use=none.profdata", "-c", unit, "-o", f"{unit}.o"]}
                    for unit in self.units]
        (self.dir / "compile_commands.json").write_text(json.dumps(commands))

    def run(self, *flags, raw="run.profraw"):
        """The output of the program, built with these flags."""
        run(*self.driver, *flags, *self.units, f"-fuse-ld=lld-{self.llvm}", "-o", "app", cwd=self.dir)
        return run(self.dir / "app", env={**os.environ, "LLVM_PROFILE_FILE": str(self.dir / raw)}).stdout

    def train(self):
        self.output = self.run(*self.counting)
        self.profile = self.dir / "run.profdata"
        run(f"llvm-profdata-{self.llvm}", "merge", self.dir / "run.profraw", "-o", self.profile)
        return self

    def write_notes(self):
        """Has the build write its own notes, and returns their folder."""
        notes = self.dir / "notes"
        run(*self.driver, IR, "-gline-tables-only", "-mllvm", "-print-after=pgo-instr-gen,ctx-instr-gen", "-mllvm",
            f"-ir-dump-directory={notes}", "-c", *self.units, cwd=self.dir)
        return notes

    def run_with(self, profile):
        return self.run(f"-fprofile-use={profile}", "-Werror")

    def program_with(self, profile):
        self.run_with(profile)
        return (self.dir / "app").read_bytes()


def build_flags(old, new):
    return ["--old-build", old.dir, "--new-build", new.dir, "--old-src", old.dir, "--new-src", new.dir]


def carry(old, new, *flags):
    """The path of the carried profile."""
    path = new.dir / "carried.profdata"
    rekindle("carry", old.profile, *build_flags(old, new), *flags, "-o", path)
    return path


def records(profile):
    """By name, a record's hash, its counters, and the lines that tell of its values."""
    text = run("llvm-profdata-22", "merge", "--text", profile, "-o", "-").stdout
    found = {}
    for chunk in re.sub(r"(?m)^[#:].*\n", "", text).strip().split("\n\n"):
        name, digest, size, *rest = chunk.splitlines()
        found[name] = (digest, [int(count) for count in rest[:int(size)]], rest[int(size):])
    return found
