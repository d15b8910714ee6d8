"""Builds that gcc instruments, and their .gcda files, read without rekindle's help."""
import json
import shutil
import struct
from pathlib import Path

import toolchains
from support import rekindle, run

RECIPE = ["-Wno-missing-profile", "-fprofile-correction"]
NOTES = ["-fprofile-generate", "-ftest-coverage", "-fdump-ipa-profile-details-lineno-asmname"]
ARCS, INTERVAL, POWER, COMMON, CALLEE = range(5)


class Build:
    """A source tree that is also the build's folder, with a compilation database."""

    def __init__(self, folder, files, gcc=12, flags=(), driver=None):
        self.dir = Path(folder)
        self.objects = {name: "obj/" + Path(name).with_suffix(".o").as_posix().replace("/", "-") for name in files if not name.endswith(".h")}
        is_cxx = any(name.endswith(".cc") for name in files)
        self.driver = [driver or ("g++-12" if is_cxx else str(toolchains.gcc(gcc))), "-O2", "-I.", *flags]
        (self.dir / "obj").mkdir(parents=True)
        for name, text in files.items():
            (self.dir / name).parent.mkdir(parents=True, exist_ok=True)
            (self.dir / name).write_text(text)
        commands = [{"directory": str(self.dir), "file": source, "arguments": self.command(source, "-fprofile-use=none")}
                    for source in self.objects]
        (self.dir / "compile_commands.json").write_text(json.dumps(commands))

    def command(self, source, *flags):
        return [*self.driver, *flags, "-c", source, "-o", self.objects[source]]

    def link(self, *flags):
        for source in self.objects:
            run(*self.command(source, *flags), cwd=self.dir)
        run(*self.driver, *flags, *self.objects.values(), "-o", "app", cwd=self.dir)
        return self.dir / "app"

    def train(self, runs=1):
        self.profile = self.dir / "profile"
        shutil.rmtree(self.profile, ignore_errors=True)
        program = self.link(f"-fprofile-generate={self.profile}")
        for _ in range(runs):
            self.output = run(program).stdout
        return self

    def run_with(self, profile):
        return run(self.link(f"-fprofile-use={profile}", "-Werror", *RECIPE)).stdout

    def program_with(self, profile):
        self.run_with(profile)
        return (self.dir / "app").read_bytes()


def carry(old, new, *flags):
    """The path of the carried profile."""
    path = new.dir / "carried"
    rekindle("carry", old.profile, "--old-build", old.dir, "--new-build", new.dir, "--old-src", old.dir,
             "--new-src", new.dir, *flags, "-o", path)
    return path


def ident(name):
    """That of a public function."""
    crc = 0
    for byte in name.encode() + b"\0":
        crc ^= byte << 24
        for _ in range(8):
            crc = (crc << 1 ^ (0x04c11db7 if crc >> 31 else 0)) & 0xffffffff
    return crc & 0x7fffffff


def records(folder):
    """By file and ident, a function's checksums and its counters of each kind."""
    found = {}
    for path in Path(folder).rglob("*.gcda"):
        data, at = path.read_bytes(), 16
        while at + 4 < len(data):
            tag, length = struct.unpack_from("<Ii", data, at)
            body = data[at + 8:at + 8 + length] if length >= 0 else bytes(-length)
            at += 8 + max(length, 0)
            if tag == 0x01000000 and length:
                number, *checksums = struct.unpack("<3I", body)
                function = found[str(path.relative_to(folder)), number] = {"checksums": checksums}
            elif tag >> 24 == 1 and length:
                function[(tag - 0x01a10000) >> 17] = list(struct.unpack(f"<{len(body) // 8}q", body))
    return found


def record_of(folder, name):
    record, = (record for (_, number), record in records(folder).items() if number == ident(name))
    return record
