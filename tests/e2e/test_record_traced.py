"""`rekindle record` with bursts that are taken by ptrace: from running processes and from static programs."""
import json
import os
import random
import select
import shutil
import signal
import subprocess
import time
import unittest
from pathlib import Path

from support import BOLTS, REKINDLE, ROOT, Release, SharedCase, calls_from, read_fdata, rekindle, run
from test_record import CONFINE, LAYOUT, LIBRARY, PROGRAM, functions

FAST = ("--frequency", 2000)
NOBODY = {"user": 65534, "group": 65534, "extra_groups": []}
# `other HOW` prints a line when it is ready, and then works until it is killed.
OTHER = r"""
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <time.h>
#include <unistd.h>
__attribute__((noipa)) void *serve(void *unused) {
    for (struct timespec now;; clock_gettime(CLOCK_MONOTONIC, &now)) for (volatile int i = 0; i < 20; i++);
}
int main(int argc, char **argv) {
    pthread_t thread;
    if (!strcmp(argv[1], "secret")) prctl(PR_SET_DUMPABLE, 0);
    if (!strcmp(argv[1], "traced")) ptrace(PTRACE_TRACEME, 0, 0, 0);
    if (!strcmp(argv[1], "daemon") && (fork() || setsid() < 0 || fork())) return 0;
    alarm(100);
    printf("%d\n", getpid());
    fclose(stdout);
    fclose(stderr);
    if (!strcmp(argv[1], "headless")) { pthread_create(&thread, 0, serve, 0); pthread_exit(0); }
    if (!strcmp(argv[1], "daemon") || !strcmp(argv[1], "clock")) serve(0);
    pause();
}
"""
# Writes until a call returns less than it was given, and then tells how much it has written in all.
WRITER = r"""
#include <stdio.h>
#include <unistd.h>
static char bytes[1 << 20];
int main(void) {
    long all = 0, moved;
    do { for (volatile int i = 0; i < 99999; i++); all += moved = write(1, bytes, sizeof bytes); } while (moved == sizeof bytes);
    fprintf(stderr, "%ld", all);
}
"""


def status_of(pid):
    return dict(line.split(":\t", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines() if ":\t" in line)


class Traced(SharedCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.release = Release(cls.shared / "pie", {"app.c": PROGRAM}, flags=("-O2", "-g", "-pie", "-fpie"))
        cls.app, cls.calls, cls.other = cls.release.binary, cls.shared / "calls", cls.shared / "other"
        cls.exact = cls.release.profile(20, flags=["--conservative-instrumentation"])
        run("gcc", "-O2", "-static", "-pthread", ROOT / "tests/record/calls.c", "-o", cls.calls)
        run("gcc", "-O2", "-static", "-pthread", "-xc", "-", "-o", cls.other, input=OTHER)

    def setUp(self):
        super().setUp()
        self.out = self.dir / "out.fdata"

    def start(self, *argv, **options):
        process = subprocess.Popen([str(word) for word in argv], stdin=subprocess.PIPE, text=True,
                                   **{"stdout": subprocess.PIPE, **options})
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process

    def serving(self, *argv, **options):
        server = self.start(*argv, **options)
        server.stdout.readline()
        return server

    def attach(self, server, *flags, status=0):
        """Returns the messages. Tracing a process that is not one's own descendant may be forbidden here."""
        done = rekindle("record", "-o", self.out, "--mode", "bursts", "-p", server.pid, *flags, status=None)
        if "yama" in done.stderr and done.returncode:
            self.skipTest("Yama forbids tracing")
        if status is not None:
            self.assertEqual(done.returncode, status, done.stderr)
        return done.stderr

    def overlap(self):
        done = rekindle("overlap", self.out, self.exact, "--binary", self.app, "--json", "-")
        return json.loads(done.stdout)["edge_overlap"]

    def test_running_process_gives_the_true_profile(self):
        replaced = shutil.copy(self.app, self.dir)
        server = self.serving(replaced, 0, "serve")
        os.unlink(replaced)
        self.attach(server, "--duration", 1, *FAST, "--json", self.dir / "report")
        report = json.loads((self.dir / "report").read_text())
        self.assertEqual((report["mode"], report["median_length"]), ("bursts", 1024))
        self.assertGreater(report["stop_seconds"], 0)
        self.assertGreater(self.overlap(), 0.95)
        self.assert_bolt_accepts(self.app, self.out)
        self.assertIsNone(server.poll())
        self.assertEqual(status_of(server.pid)["TracerPid"], "0")

    def test_raw_recording_of_a_running_process(self):
        self.attach(self.serving(self.app, 0, "serve"), "--duration", 1, *FAST, "--format", "raw")
        self.assertGreater(self.overlap(), 0.95)

    def test_optimized_process(self):
        optimized = self.dir / "app.bolt"
        run(BOLTS[-1], self.app, "-data", self.exact, *LAYOUT, "--enable-bat", "-o", optimized)
        self.attach(self.serving(optimized, 0, "serve"), "--duration", 1, *FAST, "--binary", self.app, "--min-fit", 99)
        self.assertGreater(self.overlap(), 0.95)

    def test_static_program_with_its_threads_and_children(self):
        for kind in "-static", "-static-pie":
            static = self.dir / "static"
            run("gcc", "-O2", kind, "-DSTATIC", "-xc", "-", "-o", static, input=PROGRAM)
            done = rekindle("record", "-o", self.out, *FAST, "--", static, 200, "family")
            self.assertEqual(done.stdout, "done\n")
            self.assertLessEqual({"work", "in_thread", *(() if "yama" in done.stderr else ["in_child"])}, functions(self.out))
            calls = calls_from(read_fdata(self.out), "work")
            self.assertAlmostEqual(calls["often"] / calls["seldom"], 3, delta=0.2)
        rekindle("record", "-o", self.out, *FAST, "--", static, 100, "fail", status=7)
        self.out.unlink()
        done = rekindle("record", "-o", self.out, *FAST, "--module", static, "--", "sh", "-c", '"$0" 200; :', static, status=None)
        if "yama" not in done.stderr:
            self.assertIn("work", functions(self.out))

    def test_static_server_in_the_background(self):
        done = rekindle("record", "-o", self.out, *FAST, "--duration", 0.7, "--", self.other, "daemon", status=None)
        os.kill(int(done.stdout), signal.SIGKILL)
        if "yama" not in done.stderr:
            self.assertIn("serve", functions(self.out))

    def test_exec_and_libraries_that_take_each_others_place(self):
        for name in "first", "other":
            run("gcc", "-O2", "-shared", "-fPIC", f"-DNAME={name}", "-xc", "-", "-o", self.dir / f"lib{name}.so", input=LIBRARY)
        # The shell works until the recorder has stopped it, which is a switch that it did not ask for.
        script = ('echo; switches() { while read -r k v; do [ $k = voluntary_ctxt_switches: ] && n=$v; done </proc/$$/status; };'
                  'switches; first=$n; while [ $n -lt $((first + 20)) ]; do switches; done;'
                  'exec "$0" 150 - ./libfirst.so ./libother.so')
        self.attach(self.serving("sh", "-c", script, self.app, cwd=self.dir), *FAST, "--module", "libfirst.so",
                    "--module", "libother.so")
        for name in "first", "other":
            self.assertEqual(functions(self.out / f"lib{name}.so.fdata") & {"first", "other", "work"}, {name})

    def test_clock_reads_and_a_first_thread_that_has_ended(self):
        for how in "clock", "headless":
            self.attach(self.serving(self.other, how), "--duration", 0.5, *FAST, "--json", self.dir / "report")
            report = json.loads((self.dir / "report").read_text())
            self.assertIn("serve", functions(self.out))
            self.assertGreater(report["seconds"], 0.4)
            self.assertEqual(report["endings"]["memory"], 0)

    def test_samples_fall_by_cpu_time(self):
        done = rekindle("record", "-o", self.out, "--frequency", 500, "--", self.calls, "shares", 2500, input="")
        times = {name: float(value) for name, value in map(str.split, done.stdout.splitlines())}
        counts = {name: sum(count for (source, *_), count in read_fdata(self.out).items() if source == f"{name}/1")
                  for name in times}
        for name in times:
            self.assertAlmostEqual(counts[name] / sum(counts.values()), times[name] / sum(times.values()), delta=0.15)

    def test_server_that_works_in_brief_spells_gets_its_share(self):
        run("gcc", "-O2", "-static", ROOT / "tests/record/spells.c", "-o", self.dir / "spells")
        done = rekindle("record", "-o", self.out, "--frequency", 300, "--", self.dir / "spells", 2000)
        if "yama" in done.stderr:
            self.skipTest("Yama forbids tracing")
        times = {name: float(value) for name, value in map(str.split, done.stdout.splitlines())}
        rates = {name: sum(count for (source, *_), count in read_fdata(self.out).items() if source == f"{name}/1") / time_taken
                 for name, time_taken in times.items()}
        self.assertAlmostEqual(rates["server"] / rates["client"], 1, delta=0.35)

    def test_later_bursts_are_fewer_and_weigh_more(self):
        # Each function runs for 3 s of CPU time, which is 105 bursts at the usual frequency.
        source = """#include <time.h>
            #define WORK(name, end) __attribute__((noipa)) void name(void) { \\
                while (clock() < end) for (volatile int i = 0; i < 999999; i++); }
            WORK(early, 3000000) WORK(late, 6000000)
            int main(void) { early(); late(); }"""
        run("gcc", "-O2", "-xc", "-", "-o", self.dir / "phases", input=source)
        report = json.loads(rekindle("record", "-o", self.out, "--json", "-", "--", self.dir / "phases").stdout)
        early, late = (sum(count for (source, *_), count in read_fdata(self.out).items() if source == name)
                       for name in ("early", "late"))
        self.assertLess(report["samples"], 190)
        self.assertAlmostEqual(late / early, 1.05, delta=0.42)  # it is 0.5 without the weight

    def test_system_calls_and_signals_are_undisturbed(self):
        for how in "waits", "pipe", "socket", "terminal", "devices", "signals", "execs":
            with self.subTest(how):
                done = rekindle("record", "-o", self.out, "--frequency", 10000, "--burst", 16, "--json", "-", "--",
                                self.calls, how, 500, input="", status=None, timeout=60)
                faults, report = done.stdout.split("\n", 1)
                self.assertEqual(faults, "0 faults")
                self.assertGreater(json.loads(report)["stop_seconds"], 0)

    def test_sleeping_or_stopped_process_is_left_alone(self):
        for busy in False, True:
            server = self.serving(self.other, "clock" if busy else "idle")
            if busy:
                server.send_signal(signal.SIGSTOP)
            while status_of(server.pid)["State"][0] == "R":
                time.sleep(0.01)
            before = status_of(server.pid)
            self.assertIn("no sample", self.attach(server, "--duration", 0.2, *FAST, status=1))
            for field in "State", "voluntary_ctxt_switches", "nonvoluntary_ctxt_switches":
                self.assertEqual(status_of(server.pid)[field], before[field])

    def come_and_go(self, server, times):
        """Every other recorder is killed, with its process group."""
        chance = random.Random(1)
        for _ in range(times):
            self.assertRegex(self.attach(server, "--duration", 0.05, "--frequency", 10000, status=None),
                             "Recorded|no sample|no process|already traces")
            recorder = self.start(REKINDLE, "record", "-o", self.out, "--mode", "bursts", "--frequency", 10000, "-p",
                                  server.pid, start_new_session=True, stderr=subprocess.DEVNULL)
            time.sleep(chance.uniform(0.03, 0.12))
            os.killpg(recorder.pid, signal.SIGKILL)
            recorder.wait()

    def test_stress_program_does_not_notice(self):
        stress, log = self.dir / "stress", self.dir / "log"
        run("g++", "-O2", "-pthread", "-Wl,-z,now", ROOT / "tests/record/stress.cc", "-o", stress)
        plain = run(stress, status=42).stdout
        with log.open("w") as output:
            server = self.start(stress, self.dir / "end", stdout=output)
        self.come_and_go(server, 10)
        (self.dir / "end").touch()
        self.assertEqual(server.wait(120), 42)
        self.assertEqual(log.read_text().replace(plain, ""), "")
        self.assertTrue(functions(self.out))

    def test_transfers_outlive_the_recorder(self):
        server = self.start(self.calls, "socket", 1500)
        server.stdin.close()
        self.come_and_go(server, 8)
        self.assertEqual(server.stdout.read(), "0 faults\n")

    def block_in_a_cut_write(self):
        """Returns a writer whose recorder has been killed, what was read from it, and the tracer that holds it."""
        writer = self.start(self.dir / "writer", stderr=subprocess.PIPE)
        self.attach(writer, "--duration", 0.01, status=None)
        recorder = self.start(REKINDLE, "record", "-o", self.out, "--mode", "bursts", "--frequency", 10000, "-p", writer.pid)
        read = 0
        while (status := status_of(writer.pid))["TracerPid"] == "0" or status["State"][0] != "S":
            self.assertIsNone(recorder.poll())
            read += len(os.read(writer.stdout.fileno(), 1 << 16))
            time.sleep(0.001)
        recorder.kill()
        recorder.wait()
        tracer = os.pidfd_open(int(status["TracerPid"]))
        self.addCleanup(os.close, tracer)
        return writer, read, tracer

    def test_tracer_stays_only_for_a_write_that_it_must_complete(self):
        run("gcc", "-O2", "-xc", "-", "-o", self.dir / "writer", input=WRITER)
        writer, _, tracer = self.block_in_a_cut_write()
        self.assertIn("burst-tracer of another recording", self.attach(writer, "--duration", 0.01, status=1))
        self.assertEqual(len(writer.stdout.buffer.read(3 << 20)), 3 << 20)
        self.assertTrue(select.select([tracer], [], [], 60)[0])
        self.assertIsNone(writer.poll())
        # If it is told to end, the write returns early, with its true count.
        writer, read, tracer = self.block_in_a_cut_write()
        signal.pidfd_send_signal(tracer, signal.SIGTERM)
        self.assertTrue(select.select([tracer], [], [], 60)[0])
        rest, written = writer.communicate(timeout=60)
        self.assertEqual(int(written), read + len(rest))

    def deploy(self):
        """Starts a program with a library, and then replaces both with stripped files of another build."""
        for folder, flags in (self.dir, ()), (self.dir / "next", ("-s", "-O0")):
            folder.mkdir(exist_ok=True)
            run("gcc", "-O2", *flags, "-shared", "-fPIC", "-DNAME=first", "-xc", "-", "-o", folder / "libfirst.so", input=LIBRARY)
            run("gcc", "-O2", "-g", *flags, "-xc", "-", "-o", folder / "app", "-xnone", "-Wl,--no-as-needed",
                self.dir / "libfirst.so", input=PROGRAM)
        server = self.serving(self.dir / "app", 0, "serve")
        for name in "app", "libfirst.so":
            os.replace(self.dir / "next" / name, self.dir / name)
        return server

    def test_replaced_program_keeps_its_name(self):
        server, app = self.deploy(), self.dir / "app"
        for mode, flags in (("bursts", ("--module", app)), ("bursts", ("--module", "app", "--format", "callgrind")),
                            ("samples", ("--format", "callgrind"))):
            self.attach(server, "--duration", 0.01, status=None)
            done = rekindle("record", "-o", self.out, "--mode", mode, "-p", server.pid, "--duration", 0.3, *FAST, *flags,
                            "--json", "-", status=None)
            if "forbidden" in done.stderr:
                self.skipTest("perf events are forbidden here")
            self.assertEqual(done.returncode, 0, done.stderr)
            self.assertEqual(json.loads(done.stdout)["profiles"][0]["module"], str(app))
            self.assertIn("often", self.out.read_text())
            self.assertNotRegex(done.stderr + self.out.read_text(), r"/proc/|\bexe\b|deleted")

    def test_replaced_library_is_refused_before_the_recording(self):
        server = self.deploy()
        for mode, module in ("bursts", "libfirst.so"), ("samples", self.dir / "libfirst.so"):
            done = rekindle("record", "-o", self.out, "--mode", mode, "-p", server.pid, "--module", module, status=1, timeout=60)
            self.assertRegex(done.stderr, "libfirst.so was replaced.*--format raw")
        self.assertIn(f"has loaded {self.dir / 'app'}, and not {self.app}",
                      self.attach(server, "--duration", 0.01, "--module", self.app, status=1))

    def test_refusals(self):
        ended = self.start("true")
        ended.wait()
        self.assertIn("there is no process", self.attach(ended, status=1))
        self.assertRegex(self.attach(self.serving(self.other, "traced"), status=1),
                         f"process {os.getpid()}, .* already traces .*--mode samples")
        run("gcc", "-xc", "-", "-o", self.dir / "confine", input=CONFINE.replace("SYS_perf_event_open", "SYS_ptrace"))
        for what in ("--mode", "bursts", "-p", self.serving(self.other, "idle").pid), ("--", self.calls, "waits", 1):
            done = run(self.dir / "confine", REKINDLE, "record", "-o", self.out, *what, status=1, input="",
                       env={**os.environ, "LSAN_OPTIONS": "detect_leaks=0"})  # the search for leaks needs ptrace too
            self.assertRegex(done.stderr, "ptrace is forbidden.*--mode samples")
            self.assertEqual(done.stdout, "")

    def test_32_bit_process(self):
        run("gcc", "-m32", "-static", "-nostdlib", "-xassembler", "-", "-o", self.dir / "old", input=".globl _start\n_start: jmp _start\n")
        try:
            server = self.start(self.dir / "old")
        except OSError:
            self.skipTest("this kernel runs no 32-bit programs")
        self.assertRegex(self.attach(server, status=1), "64-bit.*--mode samples")

    @unittest.skipUnless(os.geteuid() == 0, "it changes user")
    def test_another_user(self):
        self.dir.chmod(0o777)
        for file in REKINDLE, Path(REKINDLE).with_name("burst-tracer"), self.other:
            shutil.copy(file, self.dir)

        def record(server, status):
            return run(self.dir / "rekindle", "record", "-o", self.out, "--mode", "bursts", "--duration", 0.3, *FAST,
                       "-p", server.pid, status=status, **NOBODY).stderr

        self.assertIn("another user's", record(self.serving(self.other, "idle"), 1))
        self.assertIn("not dumpable", record(self.serving(self.dir / "other", "secret", **NOBODY), 1))
        if "yama" not in record(self.serving(self.dir / "other", "clock", **NOBODY), None):
            self.assertIn("serve", functions(self.out))


if __name__ == "__main__":
    unittest.main()
