"""What is installed or packaged works away from the checkout, and describes every command and flag."""
import os
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from support import REKINDLE, ROOT, Release, read_fdata, rekindle, run

BUILD = Path(REKINDLE).parent
PROGRAM = """
__attribute__((noinline)) int step(int n) { return n % 3 ? n / 7 : n * n; }
int main(void) { volatile int sum = 0; for (volatile int i = 0; i < 900; i++) sum += step(i); return 0; }
"""


def commands():
    listing = rekindle("--help").stdout.split("Commands:\n")[1].split("\n\n")[0]
    return [line.split()[0] for line in listing.splitlines()]


def flags(command):
    options = rekindle(command, "--help").stdout.split("Options:\n")[1].split("\n\n")[0]
    return re.findall(r"^ +(?:-., )?(--[\w-]+)", options, re.M)


class Installed(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory(prefix="rekindle test ")
        cls.addClassCleanup(folder.cleanup)
        cls.dir = Path(folder.name)
        cls.prefix = cls.dir / "prefix"
        run("cmake", "--install", BUILD, "--prefix", cls.prefix)
        cls.release = Release(cls.dir / "app", {"app.c": PROGRAM})
        cls.profile = cls.release.profile()

    def assert_carries(self, prefix):
        out = self.dir / "out.fdata"
        run(prefix / "bin/rekindle", "carry", self.profile, "--old", self.release.binary,
            "--new", self.release.binary, "-o", out, cwd="/")
        calls = sum(count for (_, _, target, to), count in read_fdata(out).items() if (target, to) == ("step", 0))
        self.assertEqual(calls, 900)

    def manual(self, page):
        done = run("man", "--warnings", "-M", self.prefix / "share/man", page,
                   env={**os.environ, "MANWIDTH": "200", "LC_ALL": "C"})
        self.assertEqual(done.stderr, "")
        return " ".join(done.stdout.split())

    def complete(self, *words):
        script = """source "$1"; shift; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
                    _rekindle "$1" "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[@]}" """
        return run("bash", "-c", script, "bash", self.prefix / "share/bash-completion/completions/rekindle",
                   self.prefix / "bin/rekindle", *words).stdout.split()

    def test_carries_from_a_prefix(self):
        self.assert_carries(self.prefix)

    def test_man_pages_hold_all_of_the_help(self):
        overview = self.manual("rekindle")
        self.assertIn("EXIT STATUS 0 done", overview)
        self.assertIn("check", commands())
        for command in commands():
            self.assertIn(f"rekindle-{command}(1)", overview)
            page = self.manual(f"rekindle-{command}")
            for line in rekindle(command, "--help").stdout.splitlines():
                self.assertIn(" ".join(re.sub("^(Usage|Options|Example):", "", line).split()), page)

    def test_completion_offers_every_command_and_flag(self):
        self.assertEqual(self.complete(""), commands())
        self.assertEqual(self.complete("help", "che"), ["check"])
        for command in commands():
            self.assertEqual(self.complete(command, "--"), flags(command))
        self.assertEqual(self.complete("check", "--min-c"), ["--min-carried"])

    def test_completion_of_values(self):
        stages = rekindle("carry", "--list-stages").stdout.split()
        self.assertEqual(self.complete("carry", "--disable", ""), stages)
        self.assertEqual(self.complete("carry", "--disable", "=", "repa"), ["repair"])
        self.assertEqual(self.complete("carry", "-o", ""), [])  # the shell offers files
        self.assertEqual(self.complete("no-such-command", "--"), [])

    @unittest.skipUnless(shutil.which("dpkg"), "needs Debian's tools")
    def test_debian_package(self):
        run("cpack", "-B", self.dir / "package", cwd=BUILD)
        [package] = (self.dir / "package").glob("rekindle_*_amd64.deb")
        depends = run("dpkg-deb", "-f", package, "Depends").stdout
        for library in "libc6", "libdw1", "libelf1", "libjansson4", "libzydis":
            self.assertIn(library, depends)
        run("dpkg-deb", "-x", package, self.dir / "root")
        self.assertTrue((self.dir / "root/usr/share/man/man1/rekindle-check.1.gz").is_file())
        self.assert_carries(self.dir / "root/usr")
        self.assertIn("bolt-22", run("dpkg-deb", "-f", package, "Recommends").stdout)
        first = re.search("```sh\n(rekindle .*)", (ROOT / "README.md").read_text())[1]
        done = run("sh", "-c", first, cwd=self.release.src, stdin=subprocess.DEVNULL,
                   env={"PATH": f"{self.dir}/root/usr/bin:/usr/bin:/bin"})
        self.assertIn("Wrote app.fast", done.stdout)
        run(self.release.src / "app.fast")


if __name__ == "__main__":
    unittest.main()
