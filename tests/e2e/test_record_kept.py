"""`rekindle record` refuses before the run, or keeps what it counted, and for the right file."""
import json
import os
import unittest

from support import SharedCase, rekindle, run

FAST = ("--frequency", 2000)
WORK = """#include <time.h>
volatile unsigned sink;
__attribute__((noipa)) void NAME(void) { for (int i = 0; i < 999999; i++) if (i % 3) sink += i; }
void work(void) { while (clock() < 300000) NAME(); }
"""
MAIN = '#include <stdio.h>\nvoid work(void);\nint main(void) { work(); puts("ran"); }\n'


class Kept(SharedCase):
    def build(self, name, source, *flags):
        run("gcc", "-O1", f"-DNAME=in_{name.split('.')[0]}", "-xc", "-", "-xnone", *flags, "-o", name, input=source,
            cwd=self.dir)

    def record(self, *words, **options):
        return rekindle("record", "-o", "out", *FAST, *words, cwd=self.dir, **options)

    def names(self, profile):
        return {word.removesuffix("@PLT") for word in (self.dir / profile).read_text().split() if word.startswith("in_")}

    def test_what_cannot_give_a_profile_is_refused_before_it_runs(self):
        self.build("app", WORK + MAIN)
        run("strip", "app", "-o", "stripped", cwd=self.dir)
        for words, said in ((("--", "./stripped"), "no symbol table"),
                            (("--module", "./stripped", "--", "sh", "-c", "./stripped"), "no symbol table"),
                            (("--format", "llvm-sample", "--", "./app"), "-g")):
            done = self.record(*words, status=1)
            self.assertIn(said, done.stderr)
            self.assertEqual(done.stdout, "")

    def test_unstripped_build_gives_the_symbols(self):
        self.build("app", WORK + MAIN)
        self.build("other", WORK + MAIN, "-O0")
        run("strip", "app", "-o", "stripped", cwd=self.dir)
        self.record("--binary", "app", "--", "./stripped")
        self.assertEqual(self.names("out"), {"in_app"})
        self.assertIn("no symbol table", self.record("--binary", "other", "--", "./stripped", status=1).stderr)
        self.assertRegex(self.record("--binary", ".", "--", "./app", status=2).stderr, "folder.*--format raw")

    def test_stripped_program_behind_a_script_is_kept_raw(self):
        self.build("app", WORK + MAIN, "-no-pie")
        run("strip", "app", "-o", "stripped", cwd=self.dir)
        for mode, kept in ("bursts", "out"), ("samples", "out.kept1"):
            done = self.record("--mode", mode, "--", "sh", "-c", "./stripped", status=1)
            if "forbidden" in done.stderr:
                self.skipTest("perf events are forbidden here")
            self.assertIn(f"kept raw in {kept};", done.stderr)
            rekindle("convert", kept, "--binary", "app", "-o", "named", cwd=self.dir)
            self.assertEqual(self.names("named"), {"in_app"})

    def test_library_that_did_the_work_beats_a_busier_shell(self):
        self.build("libwork.so", WORK, "-shared", "-fPIC")
        self.build("app", MAIN, "-s", "./libwork.so")
        self.record("--", "bash", "-c", "./app; for ((i = 0; i < 300000; i++)); do :; done")
        self.assertEqual(self.names("out"), {"in_libwork"})

    def test_module_that_never_ran_leaves_the_one_that_did(self):
        self.build("app", WORK + MAIN)
        self.assertIn("out.kept1", self.record("--module", "libnone.so", "--", "./app", status=1).stderr)
        self.assertEqual(self.names("out.kept1"), {"in_app"})

    def test_builds_of_one_library_are_kept_apart(self):
        for mode, kept in ("bursts", "out.kept1"), ("samples", "out.kept2"):
            self.build("libwork.so", WORK, "-shared", "-fPIC")
            self.build("later.so", WORK.replace("i % 3", "i % 7 > 2"), "-shared", "-fPIC")
            self.build("app", MAIN, "./libwork.so")
            script = "./app; sleep 1; mv later.so libwork.so; ./app"
            done = self.record("--mode", mode, "--json", "report", "--", "sh", "-c", script, status=None)
            if "forbidden" in done.stderr:
                self.skipTest("perf events are forbidden here")
            self.assertEqual(done.returncode, 0, done.stderr)
            self.assertEqual((self.names("out"), self.names(kept)), ({"in_libwork"}, {"in_later"}))
            report = json.loads((self.dir / "report").read_text())
            self.assertLess(report["profiles"][0]["samples"], 0.7 * report["samples"])

    def test_program_that_the_loader_runs(self):
        self.build("app", WORK + MAIN)
        self.record("--", "env", "/lib64/ld-linux-x86-64.so.2", "./app")
        self.assertEqual(self.names("out"), {"in_app"})

    def test_a_daemon_is_followed_or_reported(self):
        # The test ends the daemon by closing its input. Its parent works a little too.
        self.build("app", WORK + """#include <unistd.h>
            __attribute__((noipa)) void in_parent(void) { while (clock() < 50000) for (int i = 0; i < 99999; i++) sink++; }
            int main(int argc, char **argv) {
                in_parent();
                if (daemon(1, 1) || close(1) || close(2)) return 1;
                if (argc > 1) work(); else read(0, argv, 1);
            }""", "-w")
        for mode in "bursts", "samples":
            ends = os.pipe()
            done = self.record("--mode", mode, "--", "./app", stdin=ends[0], status=None)
            for end in ends:
                os.close(end)
            if "forbidden" in done.stderr:
                self.skipTest("perf events are forbidden here")
            self.assertIn("left processes running", done.stderr)
            done = self.record("--mode", mode, "--duration", 1000, "--", "./app", "work")
            self.assertEqual(self.names("out"), {"in_parent", "in_app"})
            self.assertNotIn("left processes", done.stderr)
            self.build("alone", WORK + MAIN)
            self.assertNotIn("left processes", self.record("--mode", mode, "--", "sh", "-c", "./alone; :").stderr)

    def test_time_that_was_not_sampled_is_reported(self):
        self.build("app", WORK + MAIN)
        done = rekindle("record", "-o", "out", "--", "sh", "-c",
                        "./app; for i in 1 2 3 4 5; do env -i ./app; done", cwd=self.dir)
        self.assertIn("of the command's CPU time was sampled", done.stderr)


if __name__ == "__main__":
    unittest.main()
