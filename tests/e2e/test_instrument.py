"""`rekindle instrument --edges` and `--paths`: programs behave as before, and their counts are right."""
import gzip
import json
import os
import random
import shutil
import signal
import struct
import sys
import unittest
from pathlib import Path

from support import ROOT, Release, SharedCase, calls_from, carry_flags, read_fdata, rekindle, run

sys.path.insert(0, str(ROOT / "bench/harness"))
import oracle

PROGRAMS = Path(__file__).resolve().parent / "programs"
MODES = (["--edges"], ["--paths"], ["--edges", "--sample", "7"], ["--paths", "--sample", "7", "--burst"])


class Instrumented(SharedCase):
    def instrument(self, binary, *flags, name="inst"):
        """The new program, and the reason for each function that was left alone."""
        report = json.loads(rekindle("instrument", binary, "-o", self.dir / name, *flags, "--json", "-").stdout)
        return self.dir / name, {left["function"]: left["reason"] for left in report["left"]}

    def count(self, program, *argv, status=0, pattern="run.%p.rkc"):
        """Its output. The counts are then in `self.files`."""
        for old in self.dir.glob("run.*"):
            old.unlink()
        done = run(program, *argv, status=status, cwd=self.dir, env={**os.environ, "REKINDLE_PROFILE": pattern})
        self.files = sorted(self.dir.glob("run.*"))
        self.assertEqual(done.stderr, "")
        return done.stdout

    def merged(self, binary, files=None):
        rekindle("merge", *(files or self.files), "--binary", binary, "-o", self.dir / "merged.fdata")
        return self.dir / "merged.fdata"

    def calls(self, binary, caller, files=None):
        return calls_from(read_fdata(self.merged(binary, files)), caller)

    def shown(self, binary, *flags):
        return json.loads(rekindle("show", *self.files, "--binary", binary, *flags, "--json", "-").stdout)["counted"]


class Threads(Instrumented):
    BUILDS = (("g++", "-O2", "-fpie", "-pie"), ("g++", "-O2", "-fno-pie", "-no-pie", "-fcf-protection"),
              ("clang++-19", "-O2", "-fpie", "-pie", "-fuse-ld=lld"), ("clang++-19", "-O2", "-fno-pie", "-no-pie"),
              ("g++", "-O0"))

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.binaries = [cls.shared / f"busy{n}" for n in range(len(cls.BUILDS))]
        for build, binary in zip(cls.BUILDS, cls.binaries):
            run(*build, "-gdwarf-4", "-pthread", PROGRAMS / "busy.cc", "-o", binary)

    def test_edges_are_callgrinds_and_paths_add_up_to_them(self):
        for build, binary in zip(self.BUILDS, self.binaries):
            with self.subTest(build):
                log = self.dir / "callgrind"
                output = run("valgrind", *oracle.OPTIONS, f"--callgrind-out-file={log}", binary, 3, 300).stdout
                symbols, trace = oracle.Symbols(binary), oracle.read_trace(log, binary)
                truth = oracle.expected(trace, binary, symbols)
                self.assertGreater(len(truth), 80)

                program, left = self.instrument(binary, "--edges")
                self.assertEqual(self.count(program, 3, 300), output)
                edges = oracle.read_profile(self.merged(binary), symbols)
                self.assertEqual(oracle.differences(truth, edges, symbols, left), [])
                self.assertGreater(oracle.rewritten_share(trace, symbols, left), 95)
                for function in self.shown(binary)["functions"]:
                    self.assertEqual(function["edge_counters"], function["edges"] - function["nodes"] + 1)

                self.assertEqual(self.count(self.instrument(binary, "--paths")[0], 3, 300), output)
                functions = {function["function"]: function for function in self.shown(binary)["functions"]}
                abandoned = {name: function["abandoned"] for name, function in functions.items()}
                paths = oracle.read_profile(self.merged(binary), symbols)
                self.assertEqual(oracle.path_faults(edges, paths, abandoned, symbols), [])
                self.assertTrue(functions["branchy"]["hashed"])
                self.assertEqual(abandoned["branchy"] + abandoned["choose"] + abandoned["interpret"], 0)
                thrown = sum(sum(targets.values()) for address, targets in truth.items()
                             if symbols.holder(address) == "middle" and symbols.address["risky"] in targets)
                self.assertTrue(0 < abandoned["middle"] < thrown / 10)

    def test_no_count_is_lost_between_threads(self):
        for mode in MODES[:2]:
            self.count(self.instrument(self.binaries[0], *mode)[0], 8, 10000)
            self.assertEqual(self.calls(self.binaries[0], "work")["branchy"], 80000)

    def test_samples_keep_the_output_and_the_shape(self):
        for binary in self.binaries[1:3]:
            output = self.count(self.instrument(binary, "--edges")[0], 2, 10000)
            exact = shutil.copy(self.files[0], self.dir / "exact.rkc")
            for mode in MODES[2:]:
                with self.subTest(binary=binary.name, mode=mode):
                    self.assertEqual(self.count(self.instrument(binary, *mode)[0], 2, 10000), output)
                    report = rekindle("overlap", self.files[0], exact, "--binary", binary, "--json", "-").stdout
                    self.assertGreater(json.loads(report)["edge_overlap"], 0.9)
                    self.assertAlmostEqual(self.calls(binary, "work")["branchy"] / 20000, 1, delta=0.25)

    def test_a_profile_moves_counters_and_changes_no_count(self):
        binary = self.binaries[0]
        plain, _ = self.instrument(binary, "--edges")
        self.count(plain, 1, 500)
        expected = self.merged(binary).read_text()
        guided, _ = self.instrument(binary, "--edges", "--profile", self.files[0], name="guided")
        self.assertNotEqual(guided.read_bytes(), plain.read_bytes())
        self.count(guided, 1, 500)
        self.assertEqual(self.merged(binary).read_text(), expected)

    def test_the_hottest_paths_are_shown_as_lines(self):
        binary = self.binaries[-1]
        self.count(self.instrument(binary, "--paths", "--function", "^choose$")[0], 1, 900)
        self.assertEqual(self.shown(binary)["instrumented"], 1)
        paths = self.shown(binary, "--function", "choose")["paths"]
        self.assertEqual(sum(path["count"] for path in paths), 900)
        source = (PROGRAMS / "busy.cc").read_text().splitlines()
        returns = [[source[line["line"] - 1].strip() for line in path["lines"] if "return" in source[line["line"] - 1]]
                   for path in paths]
        self.assertEqual({len(found) for found in returns}, {1})
        self.assertEqual(len({found[0] for found in returns}), 7)
        text = rekindle("show", *self.files, "--binary", binary, "--src", PROGRAMS).stdout
        self.assertRegex(text, r"choose, path \d+ of \d+.*(\n +busy.cc:\d+ .*)+return x \+ 11;")

    def test_the_output_is_the_same_on_any_number_of_threads(self):
        first, second = (self.instrument(self.binaries[2], "--paths", "-j", jobs)[0].read_bytes() for jobs in (1, 3))
        self.assertEqual(first, second)


class Ends(Instrumented):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.old = Release(cls.shared / "old", {"ends.c": (PROGRAMS / "ends.c").read_text()})
        cls.binary = cls.old.binary

    def test_counts_survive_any_end(self):
        program, _ = self.instrument(self.binary, "--edges")
        for how, status in (("return", 0), ("exit", 0), ("_exit", 0), ("kill", -signal.SIGKILL), ("crash", -signal.SIGSEGV)):
            with self.subTest(how):
                self.count(program, how, status=status)
                self.assertEqual(self.calls(self.binary, "ticks"), {"tick": 1000})
                self.assertEqual(self.calls(self.binary, "main"), {"ticks": 1, "end": 1})

    def test_forked_processes_count_apart_or_together(self):
        for mode in MODES[:2]:
            program, _ = self.instrument(self.binary, *mode)
            for pattern, files in (("run.%p.rkc", 4), ("run.rkc", 1)):
                with self.subTest(mode=mode, pattern=pattern):
                    self.count(program, "fork", pattern=pattern)
                    self.assertEqual(len(self.files), files)
                    self.assertEqual(self.calls(self.binary, "ticks"), {"tick": 4001000})
                    self.assertEqual(self.calls(self.binary, "end")["fork@PLT"], 3)

    def test_signal_handlers_are_counted(self):
        for mode in MODES[:2]:
            rounds, signals = map(int, self.count(self.instrument(self.binary, *mode)[0], "signals").split())
            self.assertEqual(self.calls(self.binary, "ticks"), {"tick": 1000 * (rounds + 1)})
            self.assertEqual(self.calls(self.binary, "on_alarm"), {"tick": signals})

    def test_a_backtrace_works_from_every_instruction(self):
        for mode in MODES:
            with self.subTest(mode):
                self.assertEqual(self.count(self.instrument(self.binary, *mode)[0], "step"), "0 lost in many steps\n")

    def test_static_programs(self):
        for flag, mode in (("-static", "--edges"), ("-static-pie", "--paths")):
            with self.subTest(flag):
                run("gcc", "-O2", flag, PROGRAMS / "ends.c", "-o", self.dir / "static")
                self.count(self.instrument(self.dir / "static", mode)[0], "fork")
                self.assertEqual(len(self.files), 4)
                self.assertEqual(self.calls(self.dir / "static", "ticks"), {"tick": 4001000})

    def test_other_commands_take_count_files(self):
        self.count(self.instrument(self.binary, "--edges")[0], "exit")
        rekindle("convert", *self.files, "--binary", self.binary, "-o", self.dir / "app.fdata")
        self.assert_bolt_accepts(self.binary, self.dir / "app.fdata")
        new = Release(self.dir / "new", {"ends.c": "\n\n" + (PROGRAMS / "ends.c").read_text()})
        rekindle("pack", *self.files, "--binary", self.binary, "--src", self.old.src, "-o", self.dir / "app.rkp")
        for old in ([*self.files, *carry_flags(self.old, new)], [self.dir / "app.rkp", "--new", new.binary, "--new-src", new.src]):
            rekindle("carry", *old, "-o", self.dir / "carried.fdata")
            self.assertEqual(calls_from(read_fdata(self.dir / "carried.fdata"), "ticks"), {"tick": 1000})

    def test_runs_add_up_in_one_file_and_nothing_else_is_replaced(self):
        program, _ = self.instrument(self.binary, "--edges")
        counts, notes = self.dir / "counts", self.dir / "notes"
        for _ in range(2):
            run(program, "exit", env={"REKINDLE_PROFILE": counts})
        self.assertEqual(self.calls(self.binary, "ticks", [counts]), {"tick": 2000})
        run(self.instrument(self.binary, "--paths", name="other")[0], "exit", env={"REKINDLE_PROFILE": counts})
        self.assertEqual(self.calls(self.binary, "ticks", [counts]), {"tick": 1000})
        notes.write_text("keep me")
        for path, why in ((notes, "holds something else"), (self.dir / "no/such", "no such directory")):
            self.assertIn(why, run(program, "exit", env={"REKINDLE_PROFILE": path}).stderr)
        self.assertEqual(notes.read_text(), "keep me")
        run(program, "exit", env={}, cwd=self.dir)
        self.assertEqual(len(list(self.dir.glob("rekindle.[0-9]*.rkc"))), 1)

    def test_a_limit_on_file_size_does_not_end_the_program(self):
        program, _ = self.instrument(self.binary, "--edges")
        for blocks in (0, 8):
            done = run("sh", "-c", f'ulimit -f {blocks}; exec "$0" exit', program, cwd=self.dir, env={})
            self.assertIn("ulimit -f", done.stderr)

    def test_wrong_and_damaged_files_are_refused(self):
        program, _ = self.instrument(self.binary, "--edges")
        self.count(program, "exit")
        good, bad = self.files[0].read_bytes(), self.dir / "bad.rkc"
        run("gcc", "-O1", PROGRAMS / "ends.c", "-o", self.dir / "other")
        self.assertIn("was not counted on", rekindle("show", *self.files, "--binary", self.dir / "other", status=1).stderr)
        self.assertIn("before it was instrumented", rekindle("show", *self.files, "--binary", program, status=1).stderr)
        self.assertIn("--binary", rekindle("convert", *self.files, "-o", bad, status=1).stderr)

        def changed(at, data):
            return good[:at] + data + good[at + len(data):]

        for data, why in ((good[:20], "cut short"), (good[:-1], "cut short"), (good + good, "joined"),
                          (changed(8, struct.pack("<I", 2)), "version 2"), (changed(70, b"\xff\xfe"), "checksum"),
                          (changed(4096, b"x"), "damaged at byte 4096"), (changed(4096 + 71, b"\x7f"), "cannot be"),
                          (good.replace(b"\r\n", b"\n", 1), "as if it were text")):
            bad.write_bytes(data)
            self.assertIn(why, rekindle("show", bad, "--binary", self.binary, status=1).stderr)
        rng = random.Random(1)
        for _ in range(20):
            bad.write_bytes(changed(rng.choice((0, 4096)) + rng.randrange(256), rng.randbytes(rng.randint(1, 8))))
            self.assertIn(rekindle("show", bad, "--binary", self.binary, status=None).returncode, (0, 1))

    def test_mistakes(self):
        out = ["-o", self.dir / "out"]
        for flags, why in (([], "give one of"), (["--edges", "--paths"], "give one of"), (["--edges", "--burst"], "--sample"),
                           (["--edges", "--sample", "0"], "whole number"), (["--edges", "--function", "("], "regular expression")):
            self.assertIn(why, rekindle("instrument", self.binary, *out, *flags, status=2).stderr)
        self.assertIn("matches", rekindle("instrument", self.binary, *out, "--edges", "--function", "nope", status=1).stderr)
        program, _ = self.instrument(self.binary, "--edges", "--function", "^step$", "--sample", "2", "--burst", "3")
        self.assertIn("already", rekindle("instrument", program, *out, "--edges", status=1).stderr)
        self.assertFalse((self.dir / "out").exists())
        self.count(program, "exit")
        for command in (["show"], ["convert", *out], ["merge", *out], ["pack", *out]):
            self.assertIn("has no counts", rekindle(*command, *self.files, "--binary", self.binary, status=1).stderr)

    def test_inputs_are_not_overwritten(self):
        self.count(self.instrument(self.binary, "--edges")[0], "exit")
        binary, profile = Path(shutil.copy(self.binary, self.dir)), self.merged(self.binary)
        before = binary.read_bytes(), profile.read_bytes()
        (self.dir / "link").symlink_to(binary)
        for outputs in (["-o", binary], ["-o", self.dir / "link"], ["-o", profile], ["-o", self.dir / "out", "--json", profile]):
            self.assertIn("overwritten", rekindle("instrument", binary, "--edges", "--profile", profile, *outputs, status=2).stderr)
        self.assertEqual((binary.read_bytes(), profile.read_bytes()), before)

    def test_version_1_is_still_read(self):
        binary = self.dir / "counted"
        binary.write_bytes(gzip.decompress((ROOT / "tests/fixtures/counted.gz").read_bytes()))
        for mode in ("edges", "paths"):
            self.assertEqual(self.calls(binary, "start", [ROOT / f"tests/fixtures/{mode}-v1.rkc.gz"]), {"third": 10})


class Shapes(Instrumented):
    def test_unusual_code_keeps_working_or_is_left_alone(self):
        names = ("keeps", "shorts", "computed", "runs_on", "tiny", "shared", "borrows", "trusting")
        (self.dir / "main.c").write_text(
            "#include <stdio.h>\n" + "".join(f"long {name}(long);" for name in names) + "int main(void) { for (long n = 0; n < 40; n++) {"
            + "".join(f'printf("%ld\\n", {name}(n));' for name in names) + "} }")
        binary = self.dir / "odd"
        run("gcc", "-O1", self.dir / "main.c", PROGRAMS / "odd.s", "-o", binary)
        for mode in MODES:
            with self.subTest(mode):
                program, left = self.instrument(binary, *mode)
                self.assertEqual(self.count(program), run(binary).stdout)
                self.assertEqual({name: left[name] for name in left.keys() & names},
                                 {"tiny": "it is shorter than a jump", "shared": "it is entered in the middle"})
                if "--sample" not in mode:
                    self.assertEqual(self.calls(binary, "shorts"), {"keeps": 34})
        self.assertIn("tiny: it is shorter", rekindle("instrument", binary, "-o", program, "--edges").stdout)

    def test_libraries(self):
        (self.dir / "part.cc").write_text("""
            __attribute__((noinline)) static int leaf(int n) asm("leaf");
            static int leaf(int n) { if (n == 7) throw n; return n; }
            extern "C" int part(int n) { return leaf(n) + 1; }""")
        (self.dir / "main.cc").write_text("""
            #include <dlfcn.h>
            #include <pthread.h>
            #include <stdio.h>
            #include <sys/wait.h>
            #include <unistd.h>
            static int (*part)(int);
            extern "C" void *use(void *) {
                long sum = 0;
                for (int n = 0; n < 100000; n++) try { sum += part(n); } catch (int) {}
                return (void *)sum;
            }
            int main() {
                for (int round = 0; round < 2; round++) {
                    void *library = dlopen("./libpart.so", RTLD_NOW), *sum;
                    part = (int (*)(int))dlsym(library, "part");
                    pthread_t thread;
                    pthread_create(&thread, 0, use, 0);
                    use(0);
                    pthread_join(thread, &sum);
                    if (!fork()) _exit(!use(0));
                    wait(0);
                    dlclose(library);
                    printf("%ld\\n", (long)sum);
                }
                if (!fork()) _exit(0);
                int status;
                wait(&status);
                return status != 0;
            }""")
        library, binary = self.dir / "plain/libpart.so", self.dir / "main"
        library.parent.mkdir()
        run("g++", "-O2", "-shared", "-fPIC", self.dir / "part.cc", "-o", library)
        run("g++", "-O2", "-pthread", self.dir / "main.cc", "-o", binary)
        self.instrument(library, "--edges", name="libpart.so")
        for program in (binary, self.instrument(binary, "--paths")[0]):
            self.assertEqual(self.count(program, pattern="run.rkc"), "5000049992\n" * 2)
            self.assertEqual(self.calls(library, "part", [self.dir / "run.rkc.libpart.so"])["leaf"], 600000)
        self.assertEqual(self.calls(binary, "use", [self.dir / "run.rkc"])["[unknown]"], 600000)


if __name__ == "__main__":
    unittest.main()
