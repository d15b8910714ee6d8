"""Builds small programs for AArch64, and runs and profiles them under qemu."""
import os
import re
from collections import Counter

from support import BOLTS, Release, run
from toolchains import installed

QEMU = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"]
GCC, GXX = "aarch64-linux-gnu-gcc", "aarch64-linux-gnu-g++"
TARGET = "--target=aarch64-linux-gnu"


class ArmRelease(Release):
    def __init__(self, folder, files, compiler="gcc", flags=("-O2", "-g")):
        """Takes the name of the compiler for x86-64."""
        if compiler.startswith("clang"):
            super().__init__(folder, files, compiler, [TARGET, *flags])
        else:
            super().__init__(folder, files, f"aarch64-linux-gnu-{compiler}", flags)

    def profile(self, *argv, flags=(), **options):
        """The counts of one run, from BOLT's instrumentation."""
        path = self.src / "app.fdata"
        runtime = installed("arm64/usr/lib/llvm-22/lib/libbolt_rt_instr.a")
        run(BOLTS[-1], self.binary, "-instrument", f"--instrumentation-file={path}", *flags,
            f"--runtime-instrumentation-lib={runtime}", "-o", self.src / "app.inst")
        run(*QEMU, self.src / "app.inst", *argv, **options)
        return path


class Trace:
    """Every branch that a program took in its own code, by qemu's log. It must not be a PIE."""

    def __init__(self, binary):
        self.places, self.mnemonics = {}, {}
        for line in run("aarch64-linux-gnu-objdump", "-d", "--no-show-raw-insn", binary).stdout.splitlines():
            if found := re.fullmatch(r"(\w+) <(.*)>:", line):
                start, name = int(found[1], 16), found[2]
            elif found := re.match(r" *(\w+):\t(\S+)", line):
                self.places[int(found[1], 16)] = name, int(found[1], 16) - start
                self.mnemonics[int(found[1], 16)] = found[2]
        log = binary.with_suffix(".log")
        run(*QEMU, "-d", "exec,nochain", "-dfilter", f"{min(self.places):#x}..{max(self.places) + 3:#x}", "-D", log,
            binary, env={**os.environ, "QEMU_SINGLESTEP": "1", "QEMU_ONE_INSN_PER_TB": "1"})
        steps = [int(address, 16) for address in re.findall(r"\[\w+/(\w+)/", log.read_text())]
        self.branches, runs, start = Counter(), Counter(), steps[0]
        for source, target in zip(steps, steps[1:]):
            if target != source + 4 or self.mnemonics[source] in ("b", "bl", "br"):
                runs[start, source] += 1
                start = target
                # The log does not show where a stub went.
                if "plt" not in self.places[source][0]:
                    self.branches[source, target] += 1
        self.profile = binary.with_suffix(".txt")
        self.profile.write_text("".join([*(f"B {a:x} {b:x} {n} 0\n" for (a, b), n in self.branches.items()),
                                         *(f"F {a:x} {b:x} {n}\n" for (a, b), n in runs.items())]))

    def jumps_within(self, function):
        """Counts by the offsets of source and target."""
        return {(self.places[a][1], self.places[b][1]): n for (a, b), n in self.branches.items()
                if function in self.places[a][0] and self.places[a][0] == self.places[b][0]
                and b != a + 4 and self.mnemonics[a] not in ("bl", "ret")}
