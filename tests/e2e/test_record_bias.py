"""`rekindle record` on loops in which bursts would end early. Each calls two equal functions equally often."""
import json
import unittest

from support import SharedCase, rekindle, run

# `app HOW ROUNDS MILLISECONDS [threaded]`
PROGRAM = r"""
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>
#include <x86intrin.h>
volatile unsigned long sink;
static int rounds;
#define APART __attribute__((noipa))
#define WORK(name) APART void name(void) { for (int i = 0; i < rounds; i++) sink = sink * 5 + i; }
WORK(first) WORK(second)
APART void by_vdso(void) { struct timeval now; gettimeofday(&now, 0); first(); second(); }
APART void by_counter(void) { unsigned cpu; sink += __rdtsc(); first(); sink += __rdtscp(&cpu); second(); }
APART void by_call(void) { getppid(); first(); second(); }
APART void by_two_calls(void) { getppid(); getppid(); first(); second(); }
APART void by_x87(void) { __asm__ volatile("fnop"); first(); second(); }
static void *idle(void *unused) { for (;;) pause(); }
int main(int argc, char **argv) {
    void (*step)(void) = !strcmp(argv[1], "vdso") ? by_vdso : !strcmp(argv[1], "counter") ? by_counter
        : !strcmp(argv[1], "call") ? by_call : !strcmp(argv[1], "calls") ? by_two_calls : by_x87;
    rounds = atoi(argv[2]);
    pthread_t thread;
    if (argc > 4) pthread_create(&thread, 0, idle, 0);
    while (clock() < atol(argv[3]) * 1000) for (int i = 0; i < 5000; i++) step();
}
"""


class Bias(SharedCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.app = cls.shared / "app"
        run("gcc", "-O2", "-falign-functions=64", "-xc", "-", "-o", cls.app, input=PROGRAM)

    def record(self, how, rounds, milliseconds, *more):
        """Returns the report, as text and as JSON, and the first function's counts as a share of the second's."""
        done = rekindle("record", "-o", self.dir / "out", "--json", "-", "--frequency", 2000, "--", self.app, how,
                        rounds, milliseconds, *more)
        if "as often as the kernel ticks" in done.stderr:
            self.skipTest("perf events are forbidden here")
        counts = {"first": 0, "second": 0}
        for fields in map(str.split, (self.dir / "out").read_text().splitlines()):
            if fields[1] in counts:
                counts[fields[1]] += int(fields[7])
        return done.stderr, json.loads(done.stdout), counts["first"] / counts["second"]

    def test_bursts_go_on_through_clock_reads(self):
        for how, more in ("vdso", ()), ("vdso", ["threaded"]), ("counter", ()):
            with self.subTest(how=how, more=more):
                _, report, ratio = self.record(how, 10, 300, *more)
                if report["endings"]["system_call"] > report["samples"] / 2:
                    self.skipTest("this machine's clock needs a system call")
                self.assertGreater(report["endings"]["full"], 0.9 * report["samples"])
                self.assertAlmostEqual(ratio, 1, delta=0.05)
                if how == "vdso":
                    self.assertIn("[vdso]", [module["path"] for module in report["modules"]])

    def test_code_behind_a_system_call_gets_its_share(self):
        # With 700 rounds, no burst that starts behind the call reaches the next.
        for how, rounds in ("call", 40), ("calls", 40), ("call", 700):
            with self.subTest(how=how, rounds=rounds):
                text, report, ratio = self.record(how, rounds, 1500)
                self.assertAlmostEqual(ratio, 1, delta=0.25)  # it is below 0.45 if nothing is done
                self.assertGreater(report["continued"], 0)
                self.assertEqual(report["commonest_ending"]["instruction"], "syscall")
                self.assertRegex(text, r"ended most .* is syscall, at 0x[0-9a-f]+ in libc\.so\.6")

    def test_code_behind_an_unknown_instruction_gets_its_share(self):
        for rounds in 40, 700:
            _, report, ratio = self.record("x87", rounds, 1500)
            self.assertAlmostEqual(ratio, 1, delta=0.3)
        self.assertEqual(report["commonest_ending"]["instruction"], "fnop")
        self.assertEqual(report["commonest_ending"]["module"], str(self.app))


if __name__ == "__main__":
    unittest.main()
