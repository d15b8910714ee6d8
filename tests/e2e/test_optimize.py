"""rekindle optimize: from release to release, and what it refuses to hand over."""
import json
import os
import re
import shutil
import signal
import subprocess
import unittest

from support import BOLTS, REKINDLE, Case, Release, calls_from, read_fdata, rekindle, run
from test_compare import await_file, is_alive

HEADER = "static inline int scaled(int n) { return n % 5 ? n * 3 : n / 7; }\n"
APP = """#include <stdio.h>
#include <stdlib.h>
#include "scale.h"
%s
__attribute__((noinline)) int rare(int n) { return puts("rare") + n; }
__attribute__((noinline)) int step(int n)
{
    return n < 0 ? rare(n) : scaled(n) + %d;
}
int main(int argc, char **argv)
{
    unsigned sum = 0;
    for (int i = argc > 1 ? atoi(argv[1]) : 1000; i > 0; i--)
        sum += step(i & 1023);
    printf("%%u\\n", sum);
}
"""
# Too few rounds to call a result slower, which BOLT's may well be for so small a program.
BRIEF = ["--budget", "0.001"]


class OptimizeCase(Case):
    def setUp(self):
        super().setUp()
        (self.dir / "tmp").mkdir()
        self.env = {**os.environ, "TMPDIR": str(self.dir / "tmp")}

    def release(self, number, extra="", **options):
        return Release(self.dir / f"v{number}", {"app.c": APP % ("\n" * number + extra, number), "scale.h": HEADER}, **options)

    def optimize(self, *words, **options):
        done = rekindle("optimize", *words, cwd=self.dir, stdin=subprocess.DEVNULL, **{"env": self.env, **options})
        self.assertEqual(os.listdir(self.dir / "tmp"), [])
        return done

    def fake_bolt(self, script):
        """It gets INPUT -data PROFILE -o OUTPUT."""
        path = self.dir / "fake-bolt"
        path.write_text(f'#!/bin/sh\n[ "$1" != --version ] || exit 0\n{script}\n')
        path.chmod(0o755)
        return ["--bolt", path]

    def assert_gdb_shows_lines(self, binary):
        session = run("gdb", "-q", "-nx", "-batch", "-ex", "break step", "-ex", "run", "-ex", "up", binary).stdout
        self.assertRegex(session, r"Breakpoint [1.]+, step .*app\.c:\d+\n\d+\s+return n < 0")
        self.assertRegex(session, r"in main .*app\.c:\d+\n\d+\s+sum \+= step")


class Releases(OptimizeCase):
    def test_three_releases_each_recorded_after_bolt(self):
        pack = []
        for number in 1, 2, 3:
            release, fast, kept = self.release(number), self.dir / f"fast{number}", self.dir / f"kept{number}"
            done = self.optimize(*pack, "--new", release.binary, "--new-src", release.src, "-o", fast, "--keep", kept, *BRIEF,
                                 "--", release.binary, "7")
            self.assertIn("is within the noise", done.stdout)
            self.assertRegex(done.stderr, "==> .*llvm-bolt-22 .* -reorder-blocks=ext-tsp")
            self.assertNotIn("-plt", done.stderr)
            self.assertEqual(run(fast).stdout, run(release.binary).stdout)
            self.assert_gdb_shows_lines(fast)
            self.assertEqual(calls_from(read_fdata(kept / "app.command.fdata"), "main")["step"], 7)
            calls = calls_from(read_fdata(kept / "app.fdata"), "main")["step"]
            self.assertTrue(calls > 1000 if pack else calls == 7, calls)
            self.assertIn("have non-empty execution profile", (kept / "app.bolt.log").read_text())
            self.assertNotIn("stale", (kept / "app.bolt.log").read_text())
            self.assertIn("scaled(n)", (kept / "report.html").read_text())
            self.assertEqual((kept / "app.rkp").is_file(), not pack)
            pack = [self.dir / f"v{number}.rkp"]
            rekindle("record", "--frequency", "2000", "--format", "pack", "--binary", release.binary, "--src", release.src,
                     "-o", *pack, "--", fast, "40000000")
            shutil.rmtree(release.src)

    def test_debug_information_of_other_kinds(self):
        kinds = [("gcc", ["-g", "-gz"]), ("gcc", ["-gdwarf-4"]), ("clang-19", ["-g", "-gsplit-dwarf", "-ffunction-sections"])]
        for number, (compiler, flags) in enumerate(kinds):
            with self.subTest(flags):
                release = self.release(number, compiler=compiler, flags=["-O1", *flags])
                before = sorted(os.listdir(release.src))
                self.optimize("--new", release.binary, "-o", "fast", "--bolt", BOLTS[number % 2], *BRIEF, "--", release.binary)
                if "-gsplit-dwarf" in flags:
                    other = self.release(7, "int more;", compiler=compiler, flags=flags).binary
                    self.optimize("--new", other, "-o", "fast", "--min-speedup", "900", *BRIEF, "--", other, status=3)
                    self.assertEqual([path.name for path in self.dir.glob("fast.*")], ["fast.dwo"])
                self.assert_gdb_shows_lines(self.dir / "fast")
                self.assertEqual(sorted(os.listdir(release.src)), before)

    def test_each_function_keeps_its_file(self):
        units = {"a/part.c": "one", "b/part.c": "two", "b/other.c": "three", "b/sub/deep.c": "four"}
        for path, name in units.items():
            (self.dir / path).parent.mkdir(exist_ok=True)
            (self.dir / path).with_name(f"{name}.h").write_text(f"int early_{name}(void) {{ return 1; }}\n")
            (self.dir / path).write_text(f'#include "{name}.h"\n' * (name == "four") + f"int {name}(void) {{ return 0; }}\n")
            run("gcc", "-O1", "-g", "-c", path[2:], "-o", self.dir / f"{name}.o", cwd=self.dir / path[0])
        (self.dir / "main.c").write_text("int one(), four(); int main() { return one() + four(); }")
        run("gcc", "-g", "main.c", *(f"{name}.o" for name in units.values()), "-Wl,--emit-relocs", "-o", "app", cwd=self.dir)
        self.optimize("--new", "app", "-o", "fast", *BRIEF, "--", "./app")
        for path, name in {**units, "b/sub/four.h": "early_four"}.items():
            address = re.search(rf"(\w+) T {name}\n", run("nm", self.dir / "fast").stdout)[1]
            found = run("llvm-addr2line-19", "-e", self.dir / "fast", address).stdout.split(":")[0]
            self.assertEqual(os.path.normpath(found), str(self.dir / path))

    def test_the_same_bytes_every_time_and_more_flags(self):
        release = self.release(1, flags=["-O2", "-g", "-fcf-protection", "-Wl,-z,now,-z,ibtplt"])
        for name in "ab":
            done = self.optimize("--new", release.binary, "-o", name, "--bolt-flags", "-icf=1 '-skip-funcs=no such'", *BRIEF,
                                 "--json", "-", "--", "env", "-i", release.binary)
            self.assertIn(" -icf=1 '-skip-funcs=no such'\n", done.stderr)
            self.assertIn(" -plt=hot ", done.stderr)
            self.assertTrue(json.loads(done.stdout)["written"])
        self.assertEqual((self.dir / "a").read_bytes(), (self.dir / "b").read_bytes())
        self.assertEqual(sorted(os.listdir(self.dir)), ["a", "b", "tmp", "v1"])

    def test_a_program_that_cannot_count_is_recorded(self):
        release = self.release(1, 'void unused(void) { __asm__("mov %gs:0, %rax"); }')
        done = self.optimize("--new", release.binary, "-o", "fast", "--keep", "kept", *BRIEF, "--", release.binary, "20000000")
        self.assertIn("is recorded instead", done.stderr)
        self.assertGreater(calls_from(read_fdata(self.dir / "kept/app.fdata"), "main")["step"], 100)


class Products(OptimizeCase):
    def product(self, number):
        source = self.dir / f"v{number}"
        for part in "bin", "lib":
            (source / "install" / part).mkdir(parents=True)
        (source / "work.c").write_text("\n" * number + f"int work(int n) {{ return n % 3 ? n / 7 : n * {number}; }}\n")
        (source / "main.c").write_text('#include <stdio.h>\nint work(int);\nint main(int n) { int sum = 0; '
                                       'for (int i = 0; i < (n > 1 ? 9 : 900); i++) sum += work(i); printf("%d\\n", sum); }\n')
        gcc = ["gcc", "-O2", "-g", "-Wl,--emit-relocs"]
        run(*gcc, "-shared", "-fPIC", "work.c", "-Wl,-soname,libwork.so.1", "-o", f"install/lib/libwork.so.1.{number}", cwd=source)
        (source / "install/lib/libwork.so.1").symlink_to(f"libwork.so.1.{number}")
        for name in "app", "unused":
            run(*gcc, "main.c", "install/lib/libwork.so.1", "-Wl,-rpath,$ORIGIN/../lib", "-o", f"install/bin/{name}", cwd=source)
        return source / "install"

    def optimized(self, folder):
        return sorted(str(path.relative_to(folder)) for path in folder.glob("*/*")
                      if not path.is_symlink() and b".note.bolt_bat" in path.read_bytes())

    def test_every_module_that_ran_is_optimized_in_two_releases(self):
        install = self.product(1)
        os.link(install / "bin/app", install / "bin/same")
        (install / "lib/libwork.so").symlink_to(install / "lib/libwork.so.1.1")
        done = self.optimize("--new", install, "--new-src", "v1", "--keep", "kept1", "-o", "fast/", *BRIEF, "--", install / "bin/app")
        self.assertRegex(done.stderr, "ran no code of .*bin/unused")
        self.assertEqual(self.optimized(self.dir / "fast"), ["bin/app", "bin/same", "lib/libwork.so.1.1"])
        self.assertTrue((self.dir / "fast/lib/libwork.so").samefile(self.dir / "fast/lib/libwork.so.1.1"))
        self.optimize("--new", install, "-o", "fast", "--", install / "bin/app", status=2)
        self.assertEqual(self.optimized(install), [])
        expected = run(install / "bin/app").stdout
        self.optimize("--new", install, "-o", install / "inside", "--", install / "bin/app", status=2)
        shutil.rmtree(install)
        self.assertEqual(run(self.dir / "fast/bin/app").stdout, expected)

        install = self.product(2)
        self.optimize("kept1/install.rkp", "--new", install, "--new-src", "v2", "--keep", "kept2", "-o", "fast2", *BRIEF,
                      "--", install / "bin/app", "brief")
        self.assertEqual(self.optimized(self.dir / "fast2"), ["bin/app", "lib/libwork.so.1.2"])
        self.assertEqual(run(self.dir / "fast2/bin/app").stdout, run(install / "bin/app").stdout)
        for name, calls in ("command.fdata", 9), ("fdata", 900):
            counts = read_fdata(self.dir / f"kept2/lib-libwork.so.1.2.{name}")
            self.assertEqual(sum(count for key, count in counts.items() if key[2:] == ("work", 0)), calls)

    def test_a_library_alone(self):
        install = self.product(1)
        self.optimize("--new", install / "lib/libwork.so.1", "-o", "fast.so", "--keep", "kept", *BRIEF, "--", install / "bin/app")
        self.assertIn(b".note.bolt_bat", (self.dir / "fast.so").read_bytes())
        self.assertIn("work", (self.dir / "kept/libwork.so.1.fdata").read_text())


class Refusals(OptimizeCase):
    def test_a_worse_result_is_not_written(self):
        idle = "__attribute__((constructor)) void idle(void) { for (volatile int i = 0; i < 9999999; i++); }"
        slower = self.release(1, idle).binary.rename(self.dir / "slower")
        release, other = self.release(1), self.release(2).binary
        for result, words in (other, "behaves differently: it printed"), ("/bin/false", "ended with status 1"), (slower, "slower"):
            with self.subTest(words):
                done = self.optimize("--new", release.binary, "-o", "fast", *self.fake_bolt(f'cp "{result}" "$5"'), *BRIEF, "--",
                                     release.binary, status=3)
                self.assertIn(words, done.stdout)
                self.assertIn("Did not write fast", done.stdout)
                self.assertEqual(list(self.dir.glob("fast*")), [])
        done = self.optimize("--new", release.binary, "-o", "fast", *self.fake_bolt('cp "$1" "$5"'), "--min-speedup", "50",
                             *BRIEF, "--", release.binary, status=3)
        self.assertIn("not surely 50% or more", done.stderr)
        self.assertEqual(list(self.dir.glob("fast*")), [])

    def test_commands_that_cannot_be_judged(self):
        app = self.release(1).binary
        for script, words in [("exit 4", "ended with status 4"), ("sleep 100", "raise --timeout"), ("echo $$", "--ignore-output")]:
            with self.subTest(script):
                done = self.optimize("--new", app, "-o", "fast", "--timeout", "2", "--", "sh", "-c", '"$0"; ' + script, app, status=1)
                self.assertIn(words, done.stderr)
                self.assertNotIn("Profiling", done.stderr)
        self.assertIn("never ran", self.optimize("--new", app, "-o", "fast", "--", "true", status=1).stderr)
        self.assertEqual(list(self.dir.glob("fast*")), [])

    def test_what_is_missing_is_explained_before_any_run(self):
        release = self.release(1)
        run("gcc", "v1/app.c", "-o", "plain", cwd=self.dir)
        run("gcc", "v1/app.c", "-s", "-o", "stripped", cwd=self.dir)
        (self.dir / "old.fdata").write_text("1 main 0 1 step 0 0 1\n")
        new = ["--new", release.binary]
        for words, status, message, env in [
            (["--new", "plain"], 1, "link it with -Wl,--emit-relocs", {}), (["--new", "stripped"], 1, "is stripped", {}),
            (new, 1, "install the package bolt-22", {"PATH": "/nowhere"}), ([*new, "--bolt", "/nowhere"], 1, "--bolt must name", {}),
            ([*new, *self.fake_bolt(""), "missing.rkp"], 1, "missing.rkp", {}), ([*new, "old.fdata"], 2, "--old BIN is required", {}),
            ([*new, "old.fdata", "--old", "gone"], 1, "gone", {}), ([*new, "--keep", "no/such"], 1, "no/such", {}), ([], 2, "--new", {}),
        ]:
            with self.subTest(words):
                done = self.optimize(*words, "-o", "fast", "--", "/usr/bin/touch", "ran", status=status, env={**self.env, **env})
                self.assertIn(message, done.stderr)
        self.assertIn("would be overwritten", self.optimize(*new, "-o", release.binary, "--", release.binary, status=2).stderr)
        self.assertFalse((self.dir / "ran").exists())

    def test_a_failure_of_bolt_is_reported_and_logged(self):
        app = self.release(1).binary
        done = self.optimize("--new", app, "-o", "fast", "--keep", "kept", "--bolt-flags", "-no-such-flag", "--", app, status=1)
        self.assertRegex(done.stderr, "BOLT failed on .*no-such-flag")
        self.assertIn("Unknown command line argument", (self.dir / "kept/app.bolt.log").read_text())

    def test_an_interruption_during_bolt_leaves_nothing_behind(self):
        app = self.release(1).binary
        bolt = self.fake_bolt('cp "$1" "$5"; sleep 100 & echo $$ $! >ids; wait')
        process = subprocess.Popen([REKINDLE, "optimize", "--new", app, "-o", "fast", "--json", "report", *bolt, "--", app],
                                   cwd=self.dir, env=self.env, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        pids = await_file(self.dir / "ids").split()
        process.terminate()
        self.assertEqual(process.wait(), -signal.SIGTERM)
        self.assertEqual([is_alive(pid) for pid in pids], [False, False])
        self.assertEqual(sorted(os.listdir(self.dir)), ["fake-bolt", "ids", "tmp", "v1"])
        self.assertEqual(os.listdir(self.dir / "tmp"), [])


if __name__ == "__main__":
    unittest.main()
