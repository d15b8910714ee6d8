"""Forks, remapped code, events and branch filters in perf's recordings, and pre-aggregated returns."""
import shutil
import struct
import unittest
from collections import Counter

from support import Release, SharedCase, read_fdata, rekindle, run

PROGRAM = """\
.text
.macro function name
.globl \\name
.type \\name,@function
\\name:
.endm
function main
again:   test %edi,%edi
skip:    je joined
calling: call leaf
joined:  dec %edi
looping: jne again
         ret
.size main,.-main
function leaf
         nop
leaving: ret
.size leaf,.-leaf
.section .note.GNU-stack,"",@progbits
"""
SERVER = """\
#define _GNU_SOURCE
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>
volatile long sink;
__attribute__((noipa, aligned(4096), section("moved"))) void worker(void)
{
    for (long i = 0; i < 60000000; i++)
        sink += i;
}
int main(int argc, char **argv)
{
    static char page[4096];
    int file = memfd_create("text", 0);
    if (write(file, memcpy(page, worker, sizeof(page)), sizeof(page)) < 0 || system(argv[1]))
        return 1;
    mmap(worker, sizeof(page), PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_FIXED, file, 0);
    if (!fork())
        worker();
    wait(NULL);
}
"""


def mapping(process, path, start=0x401000, size=0x1000, offset=0x1000):
    return (f"{process} PERF_RECORD_MMAP2 {process}/{process}: "
            f"[{start:#x}({size:#x}) @ {offset:#x} fe:00 1 0]: r-xp {path}\n")


def fork(process, parent, thread=None):
    return f"{parent} PERF_RECORD_FORK({process}:{thread or process}):({parent}:{parent})\n"


def execute(process):
    return f"{process} PERF_RECORD_COMM exec: odd:name 2:{process}/{process}\n"


class Perf(SharedCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.binary = Release(cls.shared, {"a.s": PROGRAM}, "gcc", ("-no-pie", "-Wl,--build-id=0x12345678")).binary
        cls.at = {words[2]: int(words[0], 16) for words in map(str.split, run("nm", cls.binary).stdout.splitlines())
                  if len(words) == 3}

    def save(self, content):
        (self.dir / "in").write_bytes(content if isinstance(content, bytes) else content.encode())
        return self.dir / "in"

    def samples(self, content, binary=None):
        """Samples by function."""
        head, *lines = rekindle("merge", self.save(content), "--binary", binary or self.binary, "-o", "-").stdout.splitlines()
        self.assertIn("no_lbr", head)
        counts = Counter()
        for _, name, _, count in map(str.split, lines):
            counts[name] += int(count)
        return counts

    def sample(self, task, label, event="cycles:u", shift=0):
        return f"{task} {event}: {self.at[label] + shift:x}\n"

    def refusal(self, content):
        return rekindle("convert", self.save(content), "--binary", self.binary, "-o", "-", status=1).stderr

    def test_a_child_has_the_mappings_of_its_parent_at_the_fork(self):
        text = (execute(10) + mapping(10, self.binary) + fork(11, 10) + fork(12, 11) + fork(12, 12, thread=13)
                + execute(10) + mapping(10, "/bin/other") + fork(14, 10)
                + self.sample(12, "main") + self.sample(13, "leaf") + self.sample(10, "main") + self.sample(14, "leaf")
                + execute(11) + self.sample(11, "main", shift=1 << 30))
        self.assertEqual(self.samples(text), {"main": 1, "leaf": 1})

    def test_without_records_of_forks(self):
        both = mapping(10, self.binary) + mapping(11, "/bin/other")
        self.assertEqual(self.samples(both + self.sample(10, "main") + self.sample(12, "leaf")), {"main": 1, "leaf": 1})
        self.assertIn("--show-task-events", self.refusal(both + self.sample(12, "leaf")))

    def test_code_on_anonymous_pages(self):
        pie = Release(self.dir / "pie", {"a.s": PROGRAM}, "gcc", ("-pie",)).binary
        leaf = next(int(line.split()[0], 16) for line in run("nm", pie).stdout.splitlines() if line.endswith(" leaf"))
        base, sample = 0x555500000000, f"10 cycles: {0x555500000000 + leaf:x}\n"
        for name in "//anon", "/anon_hugepage (deleted)", "/mnt/huge/libhugetlbfs.tmp.Xy (deleted)":
            copy = mapping(10, name, base + 0x1000, offset=0)
            for file in mapping(10, pie, base + 0x1000), mapping(10, pie, base, offset=0), mapping(10, pie, base + 0x2000, offset=0x2000):
                self.assertEqual(self.samples(file + copy + sample, pie), {"leaf": 1})
        self.assertEqual(self.samples(mapping(10, "//anon") + self.sample(10, "leaf")), {"leaf": 1})

    def test_a_real_server(self):
        if not shutil.which("perf") or run("perf", "record", "-N", "-o", self.dir / "data", "true", status=None).returncode:
            self.skipTest("perf cannot record here")
        server = Release(self.dir / "server", {"a.c": SERVER}, "gcc", ("-O2", "-no-pie")).binary
        helper = Release(self.dir / "helper", {"a.c": "int main(void) {}"}, "gcc", ("-no-pie",)).binary
        command = server, f"'{helper}'"
        run("perf", "record", "-N", "-e", "cpu-clock:u", "-o", self.dir / "data", *command)
        self.assertGreater(self.samples((self.dir / "data").read_bytes(), server)["worker"], 10)
        rekindle("record", "--mode", "samples", "-o", self.dir / "own", "--", *command)
        self.assertIn("worker", (self.dir / "own").read_text())

    def test_other_events_are_not_added_to_time(self):
        text = (mapping(10, self.binary) + self.sample(10, "leaf", "page-faults:u") + self.sample(10, "main", "cpu_core/cycles/")
                + self.sample(10, "main", "cpu_atom/cycles/") + self.sample(10, "leaf", "instructions:u"))
        self.assertEqual(self.samples(text), {"main": 2})

    def history(self):
        """Newest first: two trips through the loop, with the call."""
        trip = [("looping", "again"), ("leaving", "joined"), ("calling", "leaf")]
        return [(self.at[a], self.at[b]) for a, b in trip * 2]

    def perf_data(self, branch_kinds, branches):
        def record(kind, body):
            return struct.pack("<IHH", kind, 2, 8 + len(body)) + body

        path = bytes(self.binary) + bytes(8 - len(bytes(self.binary)) % 8)
        data = record(10, struct.pack("<IIQQQ24xII", 5, 5, 0x401000, 0x1000, 0x1000, 5, 2) + path)
        stack = b"".join(struct.pack("<QQQ", a, b, 0) for a, b in branches)
        data += 50 * record(9, struct.pack("<QIIQ", self.at["leaf"], 5, 5, len(branches)) + stack)
        ip_task_and_stack, user = 1 | 2 | 1 << 11, 1
        event = struct.pack("<IIQQQ40xQ", 0, 128, 0, 1000, ip_task_and_stack, user | branch_kinds).ljust(144, b"\0")
        return b"PERFILE2" + struct.pack("<8Q", 104, 144, 104, 144, 248, len(data), 0, 0) + bytes(32) + event + data

    def test_only_whole_branch_histories_are_read_as_such(self):
        any_branch, any_call, conditional, call_stack = 1 << 3, 1 << 4, 1 << 10, 1 << 11
        rekindle("convert", self.save(self.perf_data(any_branch, self.history())), "--binary", self.binary,
                 "-o", self.dir / "out")
        self.assertEqual(read_fdata(self.dir / "out")["main", self.at["looping"] - self.at["main"], "main", 0], 100)
        for kinds, branches in (conditional, self.history()[::3]), (any_call, self.history()[2::3]), (call_stack, self.history()[2:3]):
            self.assertEqual(self.samples(self.perf_data(kinds, branches)), {"leaf": 50})
            line = f"5 {self.at['leaf']:x} " + " ".join(f"{a:#x}/{b:#x}/P/-/-/0/" for a, b in branches) + "\n"
            self.assertIn("leave out branches", self.refusal(mapping(5, self.binary) + 100 * line))

    def aggregated(self, text):
        text = text.format(**{name: f"{address:x}" for name, address in self.at.items()})
        rekindle("convert", self.save(text + f"B {self.at['looping']:x} {self.at['main']:x} 1 0\n"),
                 "--binary", self.binary, "-o", self.dir / "out")
        offsets = [self.at[label] - self.at["main"] for label in ("calling", "joined")]
        return read_fdata(self.dir / "out")["main", offsets[0], "main", offsets[1]]

    def test_a_run_behind_a_call_counts_its_edge_once(self):
        for text, count in (("f {joined} {looping} 9\n", 9), ("F {joined} {looping} 9\n", 0),
                            ("T -3 {joined} {looping} 9\n", 9), ("T -1 {joined} {looping} 9\n", 0),
                            ("B {leaving} {joined} 9 0\nf {joined} {looping} 8\n", 9),
                            ("B X:0 {joined} 4 0\nr {joined} {looping} 3\nf {joined} {looping} 6\n", 9),
                            ("r 12345678:{joined} 12345678:{looping} 9\nr abcd:{joined} abcd:{looping} 5\n", 9)):
            self.assertEqual(self.aggregated(text), count, text)


if __name__ == "__main__":
    unittest.main()
