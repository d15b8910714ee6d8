"""check, its recipe for CI, and what happens to earlier outputs when a write fails."""
import fcntl
import json
import os
import re
import resource
import shutil
import signal
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

from support import BOLTS, REKINDLE, ROOT, Case, Release, read_fdata, rekindle, run

PROGRAM = """
#define KEEP __attribute__((noipa))
KEEP unsigned collatz(unsigned n)
{
    unsigned steps = 0;
    while (n > 1) {
        n = n & 1 ? 3 * n + 1 : n / 2;
        steps++;
    }
    return steps;
}
KEEP unsigned digits(unsigned n)
{
    unsigned sum = 0;
    /* edit */
    for (; n; n /= 3)
        if (n % 3 == 1)
            sum += collatz(n % 5);
    return sum;
}
int main(void)
{
    volatile unsigned total = 0;
    for (unsigned i = 1; i < 2000; i++)
        total += collatz(i) + digits(i * 7919);
    return 0;
}
"""
EDITED = PROGRAM.replace("/* edit */", "if (n == 77)\n        return collatz(n + 4) * 9;")
UNRELATED = """
#include <stdio.h>
__attribute__((noipa)) void shout(const char *word) { while (*word) putchar(*word++ & ~32); }
int main(int argc, char **argv) { while (--argc) shout(argv[argc]); return 0; }
"""


class Check(Case):
    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory(prefix="rekindle test ")
        cls.addClassCleanup(folder.cleanup)
        sources = {"old": PROGRAM, "edited": EDITED, "unrelated": UNRELATED,
                   "renamed": PROGRAM.replace("digits", "ternary")}
        for name, text in sources.items():
            setattr(cls, name, Release(Path(folder.name, name), {"app.c": text}))
        cls.profile = cls.old.profile()

    def inputs(self, new):
        return [self.profile, "--old", self.old.binary, "--new", new.binary,
                "--old-src", self.old.src, "--new-src", new.src]

    def check(self, new, *more, **options):
        return json.loads(rekindle("check", *self.inputs(new), "--json", "-", *more, **options).stdout)

    def test_same_build(self):
        report = self.check(self.old, "--min-carried", "100")
        self.assertEqual([report[key] for key in ("as_is_percent", "carried_percent", "lost_percent", "stale")],
                         [100, 100, 0, []])

    def test_edited_function_is_the_one_that_bolt_finds_stale(self):
        report = self.check(self.edited, "--min-carried", "95")
        [stale] = report["stale"]
        self.assertEqual(stale["name"], "digits")
        self.assertGreater(stale["weight_percent"], 10)
        self.assertAlmostEqual(report["as_is_percent"], 100 - stale["weight_percent"])
        for bolt in BOLTS:
            said = run(bolt, self.edited.binary, "-data", self.profile, "-o", "/dev/null", "--report-stale")
            self.assertEqual(re.findall(r"^  (\w+)$", said.stdout, re.M), ["digits"])

    def test_renamed_function_does_not_fit_but_is_carried(self):
        report = self.check(self.renamed)
        self.assertEqual([stale["name"] for stale in report["stale"]], ["digits"])
        self.assertEqual(report["carried_percent"], 100)

    def test_unrelated_program(self):
        self.assertLess(self.check(self.unrelated)["carried_percent"], 5)
        done = rekindle("check", *self.inputs(self.unrelated), "--min-carried", "50", status=3)
        self.assertIn("--min-carried is 50%", done.stderr)
        self.assertRegex(done.stdout, r"Costliest losses\n +\d+\.\d\d%  collatz \(no match\)")

    def test_a_main_that_calls_other_functions_is_no_match_without_sources(self):
        busy = ("volatile int sink; __attribute__((noipa)) void {0}(int i) {{ sink = i {1} 3; }}\n"
                "int main(void) {{ for (int i = 0; i < 900; i++) {{ {2} }} return 0; }}\n")
        old = Release(self.dir / "old", {"a.c": busy.format(
            "step", "*", "if (i % 3) sink += i; else if (i % 7) sink ^= 5; else step(i); sink /= i + 1;")})
        new = Release(self.dir / "new", {"b.c": busy.format(
            "other", "|", "while (sink > 40) other(sink >> 1); if (sink < 0) return sink;")})
        done = rekindle("check", old.profile(), "--old", old.binary, "--new", new.binary, "--json", "-")
        self.assertLess(json.loads(done.stdout)["carried_percent"], 5)

    def test_text_and_topn(self):
        done = rekindle("check", *self.inputs(self.unrelated), "--topn", "1", cwd=self.dir)
        self.assertIn("   0.0%  fits the new build as it is\n", done.stdout)
        self.assertNotIn("digits", done.stdout)
        self.assertEqual(list(self.dir.iterdir()), [])

    def test_wrong_usage(self):
        for more in ["--min-carried", "101"], ["-o", "out"], ["--html", self.profile], ["--html", "-", "--json", "-"]:
            rekindle("check", *self.inputs(self.old), *more, status=2, cwd=self.dir)

    def test_pack_gives_the_same_report(self):
        pack = self.dir / "app.rkp"
        rekindle("pack", self.profile, "--binary", self.old.binary, "--src", self.old.src, "-o", pack)
        done = rekindle("check", pack, "--new", self.edited.binary, "--new-src", self.edited.src, "--json", "-")
        self.assertEqual(json.loads(done.stdout) | {"seconds": 0}, self.check(self.edited) | {"seconds": 0})

    def test_several_profiles_add_up(self):
        rekindle("carry", self.profile, *self.inputs(self.old), "-o", self.dir / "twice.fdata")
        twice = read_fdata(self.dir / "twice.fdata")
        self.assertEqual(sum(count for key, count in twice.items() if key[2:] == ("digits", 0)), 2 * 1999)
        self.assertEqual(self.check(self.old, self.profile)["as_is_percent"], 100)

    def test_sources_not_found(self):
        nothing = {"missing": [], "changed": []}
        self.assertEqual(self.check(self.edited)["sources"], {"old": nothing, "new": nothing})
        new = Release(self.dir, {"app.c": '#include "main.h"\n', "main.h": PROGRAM})
        (self.dir / "main.h").unlink()
        self.assertEqual(self.check(new)["sources"],
                         {"old": nothing, "new": {"missing": [str(self.dir / "main.h")], "changed": []}})

    def run_first_script(self, page, new, status):
        recipe = re.search(r"```sh\n(.*?)```", page, re.S)[1]
        shutil.copy(self.profile, self.dir / "old.fdata")
        shutil.copytree(self.old.src, self.dir / "old")
        shutil.copytree(new.src, self.dir / "new")
        path = os.pathsep.join([os.path.dirname(REKINDLE), os.path.dirname(BOLTS[-1]), os.environ["PATH"]])
        run("sh", "-ec", recipe, cwd=self.dir, env={**os.environ, "PATH": path}, status=status)

    def test_bolt_recipe_in_the_manual(self):
        self.run_first_script((ROOT / "docs/carry.md").read_text(), self.edited, 0)
        self.assertEqual(run(self.dir / "app.bolt").stdout, run(self.edited.binary).stdout)
        self.assert_bolt_accepts(self.edited.binary, self.dir / "new.fdata")

    def run_recipe(self, new, status):
        self.run_first_script((ROOT / "docs/check.md").read_text().partition("## In CI")[2], new, status)
        self.assertIn("</html>", (self.dir / "report.html").read_text())

    def test_recipe_optimizes(self):
        self.run_recipe(self.edited, 0)
        run(self.dir / "app.optimized")
        self.assert_bolt_accepts(self.edited.binary, self.dir / "new.fdata")

    def test_recipe_stops_a_stale_profile(self):
        self.run_recipe(self.unrelated, 3)
        self.assertFalse((self.dir / "new.fdata").exists())

    def carry_over_earlier_outputs(self):
        for name in "out.fdata", "out.html":
            (self.dir / name).write_text("earlier")
        return ["carry", *self.inputs(self.edited), "-o", self.dir / "out.fdata", "--html", self.dir / "out.html"]

    def assert_earlier_outputs_whole(self):
        self.assertEqual([(self.dir / name).read_text() for name in ("out.fdata", "out.html")], ["earlier"] * 2)

    def test_no_room_leaves_earlier_outputs(self):
        for room in 100, 4096:  # too little for the profile, and only for the page
            done = rekindle(*self.carry_over_earlier_outputs(), status=1,
                            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)))
            self.assertIn("cannot write", done.stderr)
            self.assert_earlier_outputs_whole()
            self.assertEqual(len(list(self.dir.iterdir())), 2)

    def test_kill_in_mid_write_leaves_earlier_outputs(self):
        # The JSON goes to a pipe that is already full, so the run stalls with the profile written
        # but not yet in place.
        reader, writer = os.pipe()
        self.addCleanup(os.close, reader)
        self.addCleanup(os.close, writer)
        os.write(writer, bytes(fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, 4096)))
        with subprocess.Popen([REKINDLE, *self.carry_over_earlier_outputs(), "--json", "-"], stdout=writer) as child:
            deadline = time.monotonic() + 120
            while not (written := any(path.stat().st_size for path in self.dir.glob("out.fdata.*"))) \
                    and child.poll() is None and time.monotonic() < deadline:
                time.sleep(0.01)
            child.kill()
        self.assertTrue(written)
        self.assertEqual(child.returncode, -signal.SIGKILL)
        self.assert_earlier_outputs_whole()


if __name__ == "__main__":
    unittest.main()
