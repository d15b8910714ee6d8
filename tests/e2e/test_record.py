"""`rekindle record` on small programs whose true profile is known."""
import json
import os
import shutil
import signal
import subprocess
import time
import unittest
from pathlib import Path

from support import BOLTS, REKINDLE, ROOT, Release, SharedCase, calls_from, function_name, read_fdata, rekindle, run

FAST = ("--frequency", 5000)
LAYOUT = ("-reorder-blocks=ext-tsp", "-reorder-functions=cdsort", "-split-functions", "-split-all-cold")
# `app MILLISECONDS [HOW [LIBRARY]...]` works for that much CPU time.
PROGRAM = r"""
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
#define APART __attribute__((noinline))
static volatile unsigned sink;
static long milliseconds;
static char word[] = "a string of some length";
APART static void often(unsigned i) { if (i % 5) sink += i; else sink ^= strlen(word + i % 7); }
APART static void seldom(unsigned i) { for (unsigned k = 0; k < i % 3; k++) sink++; }
APART void work(void) { for (unsigned i = 0; i < 40000; i++) if (i % 4) often(i); else seldom(i); }
APART void in_thread(void) { for (int i = 0; i < 99999; i++) sink++; }
APART void in_child(void) { for (int i = 0; i < 99999; i++) sink--; }
static long used(void) {
    struct timespec t;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &t);
    return t.tv_sec * 1000 + t.tv_nsec / 1000000;
}
static void *repeat(void *step) {
    sigset_t all;
    sigfillset(&all);
    if (step == in_thread) pthread_sigmask(SIG_SETMASK, &all, 0);
    for (long end = used() + milliseconds; used() < end;) ((void (*)(void))step)();
    return 0;
}
int main(int argc, char **argv) {
    milliseconds = atol(argv[1]);
    const char *how = argc > 2 ? argv[2] : "";
    pthread_t thread;
    if (!strcmp(how, "family")) {
        pthread_create(&thread, 0, repeat, in_thread);
        if (!fork()) { repeat(in_child); _exit(0); }
        wait(0);
        pthread_join(thread, 0);
    }
#ifndef STATIC
    for (int i = 3; i < argc; i++) {
        void *library = dlopen(argv[i], RTLD_NOW);
        if (i + 1 == argc && chdir("/")) return 1;
        repeat(dlsym(library, "step"));
        dlclose(library);
    }
#endif
    if (!strcmp(how, "serve")) {
        printf("%d\n", getpid());
        fflush(stdout);
        for (;; usleep(20000)) for (int i = 0; i < 20; i++) work();
    }
    repeat(work);
    if (!strcmp(how, "crash")) raise(SIGKILL);
    puts("done");
    return !strcmp(how, "fail") ? 7 : 0;
}
"""
LIBRARY = """static volatile int sink;
__attribute__((noinline)) static void NAME(int i) { if (i & 1) sink++; }
void step(void) { for (int i = 0; i < 99999; i++) NAME(i); }
"""
# Runs a command as a container would, with perf_event_open refused.
CONFINE = """
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>
int main(int argc, char **argv) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_perf_event_open, 0, 1),
        BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | EPERM), BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW)};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_SECCOMP, 2, &(struct sock_fprog){4, rules})) return 9;
    return execv(argv[1], argv + 1);
}
"""


def functions(path):
    return {function_name(line.split()[1]) for line in Path(path).read_text().splitlines() if line[0] == "1"}


class Record(SharedCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.release = Release(cls.shared / "pie", {"app.c": PROGRAM}, flags=("-O2", "-g", "-pie", "-fpie"))
        cls.app = cls.release.binary
        cls.exact = cls.release.profile(20, flags=["--conservative-instrumentation"])
        probe = rekindle("record", "--mode", "samples", "-o", cls.shared / "probe", "--", cls.app, 20, status=None)
        cls.has_events = "forbidden" not in probe.stderr

    def setUp(self):
        super().setUp()
        self.out = self.dir / "out.fdata"

    def need_events(self):
        if not self.has_events:
            self.skipTest("perf events are forbidden here")

    def record(self, *argv, flags=FAST, **options):
        done = rekindle("record", "-o", self.out, "--json", self.dir / "report", *flags, "--", *argv, **options)
        return done, json.loads((self.dir / "report").read_text())

    def refusal(self, *argv, status=1):
        done = rekindle("record", "-o", self.out, *argv, status=status)
        self.assertFalse(self.out.exists())
        return done.stderr

    def overlap(self, profile, binary=None):
        done = rekindle("overlap", profile, self.exact, "--binary", binary or self.app, "--json", "-")
        return json.loads(done.stdout)["edge_overlap"]

    def start(self, *argv):
        """Starts a server in a group of its own, which is killed after the test. Returns it and the program's id."""
        process = subprocess.Popen([str(word) for word in argv], stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                                   text=True, start_new_session=True)

        def end():
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
            process.communicate()

        self.addCleanup(end)
        return process, int(process.stdout.readline())

    def wait_until(self, condition):
        for _ in range(1200):
            if condition():
                return
            time.sleep(0.05)
        self.fail("it did not happen within a minute")

    def test_bursts_give_the_true_profile_by_default(self):
        done, report = self.record(self.app, 300, flags=())
        self.assertEqual(done.stdout, "done\n")
        self.assertIn("at full length", done.stderr)
        self.assertEqual(report["median_length"], 1024)
        self.assertEqual(sum(report["endings"].values()), report["samples"])
        self.assertGreater(self.overlap(self.out), 0.95)
        calls = calls_from(read_fdata(self.out), "work")
        self.assertAlmostEqual(calls["often"] / calls["seldom"], 3, delta=0.2)
        self.assert_bolt_accepts(self.app, self.out)

    def test_frequency_and_length_are_obeyed(self):
        self.need_events()
        done, many = self.record(self.app, 200, flags=("--frequency", 4000, "--burst", 20))
        self.assertEqual(many["median_length"], 20)
        self.assertTrue(many["profiles"][0]["enough"], done.stderr)
        done, few = self.record(self.app, 200, flags=("--frequency", 260))
        self.assertGreater(many["samples"], 4 * few["samples"])
        self.assertIn("Too few", done.stderr)

    def test_threads_children_and_wrappers(self):
        script = self.dir / "wrapper"
        script.write_text('#!/bin/sh\n"$1" 1 && exec "$1" 150 family\n')
        script.chmod(0o755)
        for flags in (("--frequency", 200), FAST, ("--mode", "samples"))[:3 if self.has_events else 1]:
            _, report = self.record(script, self.app, flags=flags)
            self.assertEqual(report["profiles"][0]["module"], str(self.app))
            self.assertLessEqual({"work", "in_thread", "in_child"}, functions(self.out), flags)

    def test_libraries_that_take_each_others_place(self):
        self.need_events()
        for name in "first", "other":
            run("gcc", "-O2", "-shared", "-fPIC", f"-DNAME={name}", "-xc", "-", "-o", self.dir / f"lib{name}.so", input=LIBRARY)
        for mode in "bursts", "samples":
            folder = self.dir / mode
            rekindle("record", "--mode", mode, *FAST, "-o", folder, "--module", "libfirst.so", "--module",
                     self.dir / "libother.so", "--", self.app, 30, "-", "./libfirst.so", "./libother.so", cwd=self.dir)
            for name in "first", "other":
                self.assertEqual(functions(folder / f"lib{name}.so.fdata") & {"first", "other", "work"}, {name})
        self.assertIn("most fell in", self.refusal(*FAST, "--module", "libnone.so", "--", self.app, 20))

    def test_status_is_the_programs(self):
        self.record(self.app, 100, "fail", status=7)
        self.out.unlink()
        self.record(self.app, 100, "crash", status=128 + signal.SIGKILL)
        self.assertIn("work", functions(self.out))

    def test_program_does_not_notice(self):
        stress = self.dir / "stress"
        run("g++", "-O2", "-pthread", "-Wl,-z,now", ROOT / "tests/record/stress.cc", "-o", stress)
        plain = run(stress, status=42).stdout
        self.assertEqual(plain.count("faults 12, overflow 1, errno 0"), 16)
        for flags in [("--frequency", 250)] * 2 + [("--frequency", 10000)] * 6:
            self.assertEqual(self.record(stress, flags=flags, status=42)[0].stdout, plain)

    def test_sanitized_program_runs(self):
        run("gcc", "-fsanitize=address", "-xc", "-", "-o", self.dir / "asan", input=PROGRAM)
        self.assertEqual(self.record(self.dir / "asan", 100, "family")[0].stdout, "done\n")

    def test_bursts_agree_with_single_stepping(self):
        log = self.dir / "log"
        for tunables in "", "glibc.cpu.hwcaps=-AVX512VL", "glibc.cpu.hwcaps=-AVX512VL,-AVX2":
            run("sort", "-o", "/dev/null", "--parallel=1", *sorted((ROOT / "src").glob("*/*.c")), env={
                **os.environ, "LD_PRELOAD": str(Path(REKINDLE).with_name("librekindle-stepper.so")),
                "STEPPER_LOG": str(log), "STEPPER_BURST": "64", "GLIBC_TUNABLES": tunables})
        run(self.app, 100, env={"LD_PRELOAD": Path(REKINDLE).with_name("librekindle-stepper.so"), "STEPPER_LOG": log,
                                "STEPPER_BURST": "64"})
        verdicts = [line.split() for line in log.read_text().splitlines()]
        self.assertEqual({verdict[0] for verdict in verdicts}, {"right"})
        self.assertGreater(sum(int(verdict[1]) for verdict in verdicts), 16 * len(verdicts))

    def test_counts_outlive_the_recorder(self):
        server, _ = self.start(REKINDLE, "record", "-o", self.out, "--", self.app, 0, "serve")
        self.wait_until(self.out.exists)
        first = self.out.stat().st_size
        self.wait_until(lambda: self.out.stat().st_size > first)
        os.killpg(server.pid, signal.SIGKILL)
        server.wait()
        self.assertGreater(self.overlap(self.out), 0.9)
        self.assert_bolt_accepts(self.app, self.out)

    def test_duration_leaves_the_server_running_and_signals_reach_it(self):
        report = self.dir / "report"
        server, pid = self.start(REKINDLE, "record", "-o", self.out, "--json", report, "--duration", 0.6, *FAST, "--",
                                 self.app, 0, "serve")
        self.wait_until(report.exists)
        self.assertIn("work", functions(self.out))
        self.assertTrue(Path(f"/proc/{pid}/exe").exists())
        server.terminate()
        self.assertEqual(server.wait(60), 128 + signal.SIGTERM)

    def test_file_that_changes_during_the_recording(self):
        # The script waits for a checkpoint, so the recorder has the file open.
        script = 'rm -f app out.fdata; cp "$0" app; ./app 200; until [ -e out.fdata ]; do sleep 0.1; done; '
        for change, status, said in (('cp "$0" app', 0, None), ("cp /bin/sh new; mv new app", 0, "was replaced"),
                                     ("cp /bin/sh app", 1, "another build"), (": > app", 1, "another build")):
            with self.subTest(change):
                done, _ = self.record("sh", "-c", script + change, self.app, cwd=self.dir, status=status,
                                      flags=(*FAST, "--module", "app"))
                if said:
                    self.assertIn(said, done.stderr)
                else:
                    self.assertNotRegex(done.stderr, "was replaced|another build")
                self.assertIn("often", functions(self.out))
        script = script.replace("-e out.fdata", "-e out.fdata.partial.fdata") + "cp /bin/sh new; mv new app"
        done, _ = self.record("sh", "-c", script, self.app, cwd=self.dir,
                              flags=(*FAST, "--module", "app", "--format", "lld-order"))
        self.assertIn("was replaced", done.stderr)
        self.assertIn("often", self.out.read_text().split())

    def test_samples_of_a_running_process(self):
        self.need_events()
        replaced = shutil.copy(self.app, self.dir)
        server, pid = self.start(replaced, 0, "serve")
        os.unlink(replaced)
        rekindle("record", "-o", self.out, "-p", pid, "--duration", 0.6, *FAST)
        self.assertIsNone(server.poll())
        self.assertRegex(self.out.read_text(), r"^no_lbr cpu-clock/period=200000/u\n")
        self.assertIn("often", functions(self.out))

    def test_static_program_takes_samples(self):
        static = Release(self.dir / "static", {"app.c": PROGRAM}, flags=("-O2", "-static", "-DSTATIC")).binary
        self.need_events()
        self.record(static, 100, flags=("--mode", "samples", *FAST))
        rekindle("convert", self.out, "--binary", static, "-o", self.dir / "edges")
        self.assertIn("often", calls_from(read_fdata(self.dir / "edges"), "work"))

    def test_without_perf_events(self):
        run("gcc", "-xc", "-", "-o", self.dir / "confine", input=CONFINE)
        record = (self.dir / "confine", REKINDLE, "record", "-o", self.out, *FAST)
        done = run(*record, "--mode", "samples", "--", self.app, 1, status=1)
        self.assertRegex(done.stderr, "forbidden.*--mode bursts")
        self.assertEqual(done.stdout, "")
        self.assertIn("as often as the kernel ticks", run(*record, "--", self.app, 100).stderr)
        self.assertGreater(self.overlap(self.out), 0.9)

    def test_other_formats(self):
        self.record(self.app, 100, flags=(*FAST, "--format", "llvm-sample"))
        self.assertIn("often", run("llvm-profdata-19", "show", "--sample", self.out).stdout)
        self.record(self.app, 100, flags=(*FAST, "--format", "pack", "--src", self.release.src))
        rekindle("carry", self.out, "--new", self.app, "--new-src", self.release.src, "-o", self.dir / "carried")
        self.assertGreater(self.overlap(self.dir / "carried"), 0.9)
        self.assertEqual(list(self.dir.glob("*partial*")), [])

    def test_optimized_binary_is_translated(self):
        for bolt in BOLTS:
            optimized = self.dir / "app.bolt"
            run(bolt, self.app, "-data", self.exact, *LAYOUT, "--enable-bat", "-o", optimized)
            self.record(optimized, 100, "family")
            self.assertTrue(self.out.read_text().startswith("boltedcollection\n"))
            self.record(optimized, 100, flags=(*FAST, "--binary", self.app, "--min-fit", 99))
            self.assertGreater(self.overlap(self.out), 0.95)
            self.assert_bolt_accepts(self.app, self.out)
        self.out.unlink()
        self.assertIn("kept in", self.refusal(*FAST, "--format", "lld-order", "--", optimized, 100))
        self.assertIn("work", functions(f"{self.out}.partial.fdata"))
        run(BOLTS[-1], self.app, "-data", self.exact, *LAYOUT, "-o", optimized)
        self.assertIn("--enable-bat", self.refusal(*FAST, "--module", optimized, "--", optimized, 100))

    def test_refusals(self):
        self.assertIn("not in PATH", self.refusal("--", "no such program"))
        self.assertIn("Permission denied", self.refusal("--", self.exact))
        self.assertIn("no sample", self.refusal("--frequency", 1, "--", "sh", "-c", "exec env -i true"))
        for words in ((), ("-p", 1, "--", "true"), ("-p", 1, "--burst", 8), ("--mode", "x", "true"),
                      ("--duration", "soon", "true"), ("--burst", 0, "true"), ("--frequency", 10001, "true")):
            self.refusal(*words, status=2)
        self.assertIn("overwritten", rekindle("record", "-o", self.app, "--", self.app, 1, status=2).stderr)
        self.assertEqual(rekindle("record", "-o", self.dir / "no/folder", "--", self.app, 1, status=1).stdout, "")
        if os.geteuid() == 0:
            privileged = shutil.copy(self.app, self.dir)
            os.chown(privileged, 65534, 65534)
            os.chmod(privileged, 0o4755)
            self.assertIn("setuid", self.refusal("--", privileged, 1))

    def test_installed_in_a_folder_with_spaces(self):
        prefix = self.dir / "prefix"
        run("cmake", "--install", Path(REKINDLE).parent, "--prefix", prefix)
        run(prefix / "bin/rekindle", "record", "-o", self.out, *FAST, "--", self.app, 100)
        self.assertIn("work", functions(self.out))


if __name__ == "__main__":
    unittest.main()
