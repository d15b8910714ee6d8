"""Builds small programs with the real compilers, profiles them with BOLT, and runs rekindle."""
import os
import re
import subprocess
import tempfile
import unittest
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
REKINDLE = os.path.abspath(os.environ.get("REKINDLE", ROOT / "build/rekindle"))
BOLTS = ["/usr/lib/llvm-19/bin/llvm-bolt", "/usr/lib/llvm-22/bin/llvm-bolt"]
# By default BOLT counts some edges and derives the rest, at times wrongly. This counts them all.
EVERY_EDGE = ["--conservative-instrumentation"]


def run(*argv, status=0, **options):
    options.setdefault("timeout", 300)
    done = subprocess.run([str(word) for word in argv], capture_output=True, encoding="utf-8",
                          errors="surrogateescape", **options)
    if status is not None and done.returncode != status:
        raise AssertionError(f"{argv} gave status {done.returncode}, not {status}:\n{done.stderr}")
    return done


def rekindle(*argv, **options):
    return run(REKINDLE, *argv, **options)


def read_fdata(path):
    """Counts by (source name, source offset, target name, target offset)."""
    counts = Counter()
    for line in Path(path).read_text().splitlines():
        _, source, at, _, target, to, _, count = re.split(r"(?<!\\) ", line)
        counts[source, int(at, 16), target, int(to, 16)] += int(count)
    return +counts


class Release:
    """A source tree and the program built from it."""

    def __init__(self, folder, files, compiler="gcc", flags=("-O2", "-g")):
        self.src = Path(folder)
        self.binary = self.src / "app"
        for name, text in files.items():
            (self.src / name).parent.mkdir(parents=True, exist_ok=True)
            (self.src / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        units = [name for name in files if not name.endswith(".h")]
        run(compiler, *units, *flags, "-Wl,--emit-relocs", "-o", "app", cwd=self.src)

    def profile(self, *argv, flags=(), **options):
        """The counts of one run, from BOLT's instrumentation. See EVERY_EDGE."""
        path = self.src / "app.fdata"
        run(BOLTS[-1], self.binary, "-instrument", f"--instrumentation-file={path}", *flags,
            "-o", self.src / "app.inst")
        run(self.src / "app.inst", *argv, **options)
        return path


class Case(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory(prefix="rekindle test ")
        self.addCleanup(folder.cleanup)
        self.dir = Path(folder.name)

    def assert_bolt_accepts(self, binary, profile):
        for bolt in BOLTS:
            done = run(bolt, binary, "-data", profile, "-o", "/dev/null", "--stale-threshold=0")
            self.assertNotRegex(done.stdout + done.stderr, "corrupted|possibly stale")


class SharedCase(Case):
    """For tests that share programs: `setUpClass` builds them once, in `cls.shared`."""

    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory(prefix="rekindle shared ")
        cls.addClassCleanup(folder.cleanup)
        cls.shared = Path(folder.name)


def carry_flags(old, new, sources=True):
    """The flags that name two releases."""
    return ["--old", old.binary, "--new", new.binary,
            *(["--old-src", old.src, "--new-src", new.src] if sources else [])]


def function_name(name):
    """A name in a profile, without BOLT's ordinal and the compiler's suffix."""
    return re.split(r"[./]", name)[0]


def calls_from(counts, caller):
    """How often `caller` calls each other function."""
    calls = Counter()
    for (source, _, target, to), count in counts.items():
        if function_name(source) == caller != function_name(target) and to == 0:
            calls[function_name(target)] += count
    return dict(calls)


def records_from(counts, function):
    """The branches and calls that start in `function`."""
    return {key: count for key, count in counts.items() if function_name(key[0]) == function}
