"""Every input format, made from one run of one program, must give that run's counts."""
import gzip
import json
import re
import subprocess
import tempfile
import unittest
from collections import Counter
from pathlib import Path

from support import BOLTS, Case, Release, read_fdata, rekindle, run

PERF2BOLT = [bolt.replace("llvm-bolt", "perf2bolt") for bolt in BOLTS]
OURS = {"main", "shade", "weigh", "descend", "halve/1", "spin"}

PROGRAM = """
#include <stdlib.h>
#define KEEP __attribute__((noinline))
volatile int sink;
KEEP static int halve(int x) { sink = x; return x / 2; }
int (*volatile hook)(int) = halve;
KEEP int descend(int n) { if (n <= 0) return 0; int r = descend(n - 1); sink = r; return r + 1; }
KEEP int shade(int x) {
  switch (x % 6) {
  case 0: sink = 3; break;
  case 1: return halve(x) + 1;
  case 2: sink += 9; break;
  case 3: sink ^= x; break;
  case 4: sink *= 7; break;
  }
  return x;
}
KEEP void spin(int n) { do sink = n; while (--n > 0); }
KEEP int weigh(int n) {
  int s = 0;
  for (int i = 0; i < n; i++) {
    if (i % 3) sink = s += i;
    else if (i % 4 == 0) halve(i);
    s ^= sink;
  }
  return s;
}
int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 60;
  for (int i = 0; i < n; i++) {
    sink = shade(i) + hook(i) + descend(i & 3) + weigh(i & 15);
    spin(5);
  }
  return 0;
}
"""

# Steps through the process that it is loaded into, then prints the load address and each step.
STEPPER = """
#define _GNU_SOURCE
#include <link.h>
#include <signal.h>
#include <stdio.h>
#include <ucontext.h>
static unsigned long steps[1 << 20];
static volatile unsigned count, done;
static void step(int signal, siginfo_t *info, void *context) {
  greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
  steps[count++] = registers[REG_RIP];
  if (done || count == 1 << 20) registers[REG_EFL] &= ~0x100;
  else registers[REG_EFL] |= 0x100;
}
__attribute__((constructor)) static void start(void) {
  sigaction(SIGTRAP, &(struct sigaction){.sa_sigaction = step, .sa_flags = SA_SIGINFO}, NULL);
  raise(SIGTRAP);
}
__attribute__((destructor)) static void finish(void) {
  done = 1;
  printf("%lx\\n", _r_debug.r_map->l_addr);
  for (unsigned i = 0; i < count; i++) printf("%lx\\n", steps[i]);
}
"""


class Trace:
    """The instructions that one run of a position-independent program executed."""

    def __init__(self, binary, stepper):
        self.base, *steps = (int(word, 16) for word in run(binary, env={"LD_PRELOAD": stepper}).stdout.split())
        listing = run("objdump", "-d", "--no-show-raw-insn", binary).stdout
        code = [(int(at, 16) + self.base, op) for at, op in re.findall(r"(?m)^ +(\w+):\t(\S+)", listing)]
        self.op = dict(code)
        after = {at: next_at for (at, _), (next_at, _) in zip(code, code[1:])}
        self.steps = [at for at in steps if at in self.op]
        self.branches = [(a, b) for a, b in zip(steps, steps[1:]) if (a in self.op or b in self.op)
                         and (after.get(a) != b or self.op[a] == "jmp")]
        self.triples = [(a, b, end) for (a, b), (end, _) in zip(self.branches, self.branches[1:])]

    def linked(self, at):
        return f"{at - self.base:x}" if at in self.op else "X:0"

    def aggregated(self):
        branches = Counter(f"B {self.linked(a)} {self.linked(b)}" for a, b in self.branches)
        runs = Counter(f"F {self.linked(b)} {self.linked(end)}" for _, b, end in self.triples if b in self.op)
        return "".join([f"{k} {n} 0\n" for k, n in branches.items()] + [f"{k} {n}\n" for k, n in runs.items()])

    def traces(self):
        lines = Counter(("R " if self.op.get(t[0]) == "ret" else "T ") + " ".join(map(self.linked, t))
                        for t in self.triples)
        return "".join(f"{k} {n}\n" for k, n in lines.items())

    def mapping(self, path, process=77, shift=0):
        return (f"{process} PERF_RECORD_MMAP2 {process}/{process}: "
                f"[{self.base + shift + 0x1000:#x}(0x1000) @ 0x1000 fe:00 1 0]: r-xp {path}\n")

    def stack(self, process=77, shift=0, file=""):
        return f"{process} {self.branches[-1][1]:16x} " + "".join(
            f" {a + shift:#x}{file}/{b + shift:#x}{file}/P/-/-/0/ " for a, b in reversed(self.branches)) + "\n"


def ours(counts):
    """The records that start in the program's own functions and stay in the program."""
    return Counter({k: n for k, n in counts.items() if k[0] in OURS and k[2] in OURS})


class Profiles(Case):
    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory(prefix="rekindle-")
        cls.addClassCleanup(folder.cleanup)
        cls.home = Path(folder.name)
        flags = ("-O2", "-g", "-fno-unroll-loops", "-fPIE", "-pie", "-Wl,-z,now")
        cls.app = Release(cls.home / "one", {"app.c": PROGRAM}, "clang-19", flags)
        cls.binary, cls.exact = cls.app.binary, cls.app.profile()
        cls.counts = ours(read_fdata(cls.exact))
        cls.next = Release(cls.home / "two", {"app.c": PROGRAM.replace("i % 3", "i % 3 && n != 99")}, "clang-19", flags)
        (cls.home / "step.c").write_text(STEPPER)
        run("gcc", "-O1", "-shared", "-fPIC", "step.c", "-o", "step.so", cwd=cls.home)
        cls.trace = Trace(cls.binary, str(cls.home / "step.so"))
        cls.yamls = [cls.home / "19.yaml", cls.home / "22.yaml"]
        for bolt, path in zip(BOLTS, cls.yamls):
            run(bolt, cls.binary, "-data", cls.exact, "-o", "/dev/null", "-w", path)
        cls.pack = cls.home / "one.rkp"
        rekindle("pack", cls.exact, "--binary", cls.binary, "--src", cls.app.src, "-o", cls.pack)

    def file(self, name, content):
        (self.dir / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return self.dir / name

    def convert(self, path, binary=None):
        rekindle("convert", path, "--binary", binary or self.binary, "-o", self.dir / "out.fdata")
        return self.dir / "out.fdata"

    def refusal(self, *argv):
        return rekindle(*argv, status=1).stderr

    def show(self, *argv):
        return json.loads(rekindle("show", *argv, "--json", "-").stdout)

    def overlap(self, *argv):
        return json.loads(rekindle("overlap", *argv, "--json", "-").stdout)["edge_overlap"]

    def samples(self, line="77 {at:16x}\n"):
        return self.trace.mapping(self.binary) + "".join(line.format(at=at) for at in self.trace.steps[::7])

    def test_yaml_of_both_versions_and_orders(self):
        self.assertEqual([n for k, n in self.counts.items() if k[2:] == ("weigh", 0)], [60])
        run(BOLTS[-1], self.binary, "-data", self.exact, "-o", "/dev/null", "-w", self.dir / "dfs", "--profile-use-dfs")
        for path in *self.yamls, self.dir / "dfs":
            self.assertEqual(ours(read_fdata(self.convert(path))), self.counts)
        self.assert_bolt_accepts(self.binary, self.dir / "out.fdata")
        for command in "convert", "merge":
            self.assertIn("loops to itself", self.refusal(command, self.yamls[1], "-o", self.dir / "blocks.fdata"))

    def test_yaml_without_self_loops_needs_no_binary(self):
        text = "volatile int s;\nint main(void) { for (int i = 0; i < 99; i++) if (i % 3) s++; }\n"
        app = Release(self.dir, {"app.c": text}, flags=("-O0",))
        exact = app.profile(flags=["--conservative-instrumentation"])
        run(BOLTS[-1], app.binary, "-data", exact, "-o", "/dev/null", "-w", self.dir / "p.yaml")
        for command in "convert", "merge":
            rekindle(command, self.dir / "p.yaml", "-o", self.dir / "blocks.fdata")
            self.assert_bolt_accepts(app.binary, self.dir / "blocks.fdata")
            self.assertGreater(self.overlap(self.dir / "blocks.fdata", exact, "--binary", app.binary), 0.9999)

    def test_yaml_with_split_functions(self):
        text = PROGRAM.replace("KEEP int weigh", "__attribute__((cold)) KEEP void odd(void) { sink = 1; }\nKEEP int weigh")
        app = Release(self.dir, {"app.c": text.replace("s ^= sink;", "if (i == 13) { odd(); s += 5; } s ^= sink;")})
        exact = app.profile()
        self.assertIn("weigh.cold/1", exact.read_text())
        run(BOLTS[-1], app.binary, "-data", exact, "-o", "/dev/null", "-w", self.dir / "p.yaml")
        self.assertGreater(self.overlap(self.dir / "p.yaml", exact, "--binary", app.binary, "--min-fit", 100), 0.9999)

    def test_aggregated_text_agrees_with_perf2bolt(self):
        for text in self.trace.aggregated(), self.trace.traces():
            path = self.file("in.txt", text)
            run(PERF2BOLT[-1], self.binary, "--pa", "-p", path, "-o", self.dir / "theirs")
            counts = ours(read_fdata(self.convert(path)))
            self.assertEqual(counts, self.counts)
            self.assertEqual(counts.keys(), ours(read_fdata(self.dir / "theirs")).keys())
        self.assert_bolt_accepts(self.binary, self.dir / "out.fdata")
        self.assertIn("--binary", self.refusal("convert", path, "-o", self.dir / "no"))

    def test_branch_stacks(self):
        t = self.trace
        for text in (t.mapping(self.binary) + t.stack(), t.mapping("/srv/old name") + t.stack(),
                     t.mapping(self.binary) + t.stack(file="(/a b/app)"), t.stack()):
            self.assertEqual(ours(read_fdata(self.convert(self.file("perf.txt", text)))), self.counts)
        two = t.stack() + t.stack(78, 0x1000)
        path = self.file("perf.txt", t.mapping(self.binary) + t.mapping(self.binary, 78, 0x1000) + two)
        self.assertEqual(ours(read_fdata(self.convert(path))), self.counts + self.counts)
        self.assertIn("--show-mmap-events", self.refusal("show", self.file("perf.txt", two), "--binary", self.binary))

    def test_profiles_taken_after_bolt(self):
        bolted = self.dir / "bolted"
        run(BOLTS[-1], self.binary, "-data", self.exact, "-o", bolted, "--enable-bat", "-reorder-blocks=ext-tsp")
        path = self.file("in.txt", Trace(bolted, str(self.home / "step.so")).traces())
        run(PERF2BOLT[-1], bolted, "--pa", "-p", path, "-o", self.dir / "bat.fdata", "-w", self.dir / "bat.yaml")
        self.assertTrue((self.dir / "bat.fdata").read_text().startswith("boltedcollection\n"))
        for name in "bat.fdata", "bat.yaml":
            self.assertGreater(self.overlap(self.dir / name, self.exact, "--binary", self.binary, "--min-fit", 100), 0.99)
            self.assert_bolt_accepts(self.binary, self.convert(self.dir / name))

    def test_translation_agrees_with_perf2bolt(self):
        bolted, ours, theirs = (self.dir / name for name in ("bolted", "ours", "theirs"))
        for bolt in BOLTS:
            run(bolt, self.binary, "-data", self.exact, "-o", bolted, "--enable-bat", "-reorder-blocks=ext-tsp",
                "-reorder-functions=cdsort", "-split-functions", "-split-strategy=random2", "--bolt-seed=1")
            path = self.file("in.txt", Trace(bolted, str(self.home / "step.so")).traces())
            run(PERF2BOLT[-1], bolted, "--pa", "-p", path, "-o", theirs)
            rekindle("convert", path, "--binary", bolted, "-o", ours)
            for other in theirs, self.exact:
                self.assertGreater(self.overlap(ours, other, "--binary", self.binary, "--min-fit", 100), 0.99)
            self.assert_bolt_accepts(self.binary, ours)

    def test_slow_instructions_do_not_look_frequent(self):
        """Samples pile up behind each call, and on one instruction a hundredfold."""
        steps = self.trace.steps
        slow = Counter(steps).most_common(12)[-1][0]
        returned = {to for at, to in zip(steps, steps[1:]) if abs(to - at) > 15} & {
            at + 5 for at, to in zip(steps, steps[1:]) if abs(to - at) > 15}
        listed = self.file("in.txt", "E cpu-clock\n" + "".join(
            f"S {self.trace.linked(at)} {count * (100 if at == slow else 20 if at in returned else 1)}\n"
            for at, count in Counter(steps).items()))
        run(PERF2BOLT[-1], self.binary, "--pa", "-ba", "-p", listed, "-o", self.dir / "nolbr")
        # YAML keeps only each block's total, which cannot be corrected.
        run(BOLTS[-1], self.binary, "-data", self.dir / "nolbr", "-o", "/dev/null", "-w", self.dir / "yaml")
        corrected, plain = (self.overlap(path, self.exact, "--binary", self.binary) for path in (listed, self.dir / "yaml"))
        self.assertGreater(corrected, 0.75)
        self.assertLess(plain, 0.5)

    def test_samples_become_edges(self):
        plain = self.convert(self.file("perf.txt", self.samples())).read_text()
        self.assert_bolt_accepts(self.binary, self.dir / "out.fdata")
        self.assertGreater(self.overlap(self.dir / "out.fdata", self.exact, "--binary", self.binary), 0.85)
        for line in ("{at:16x}\n", "  my app2    77 [001]  3337.25:   250000 cpu-clock:u:  {at:16x} add+0x3f (/a b/app)\n",
                     "  cc1 77/78 {at:16x} f<int, 1000 >::face (/app)\n"):
            self.assertEqual(self.convert(self.file("perf.txt", self.samples(line))).read_text(), plain)
        listed = self.file("in.txt", "E cpu-clock\n" + "".join(
            f"S {self.trace.linked(at)} 1\n" for at in self.trace.steps[::7]))
        run(PERF2BOLT[-1], self.binary, "--pa", "-ba", "-p", listed, "-o", self.dir / "nolbr")
        run(BOLTS[-1], self.binary, "-data", self.dir / "nolbr", "-o", "/dev/null", "-w", self.dir / "yaml")
        self.assertEqual(self.convert(listed).read_text(), plain)
        for name in "nolbr", "yaml":
            self.assertGreater(self.overlap(self.dir / name, listed, "--binary", self.binary), 0.99)
        self.assertTrue(self.show(listed, "--binary", self.binary)["sampled"])
        rekindle("carry", listed, "--old", self.binary, "--new", self.next.binary, "-o", self.dir / "new")
        self.assert_bolt_accepts(self.next.binary, self.dir / "new")

    def test_real_perf(self):
        data = self.dir / "perf.data"
        record = ("perf", "record", "-N", "-e", "cpu-clock:u", "-o", data)
        recorded = run(*record, "-g", self.binary, 500000, status=None)
        if recorded.returncode and "perf_event_paranoid" in recorded.stderr:
            self.skipTest("the kernel does not let this user sample")
        self.assertEqual(recorded.returncode, 0, recorded.stderr)
        self.assertEqual(self.show(data)["kind"], "samples")
        script = ("perf", "script", "-i", data, "--show-mmap-events")
        self.assertIn("-G", self.refusal("show", self.file("chains", run(*script).stdout)))
        self.assertEqual(self.show(self.file("flat", run(*script, "-G").stdout))["kind"], "samples")
        run(*record, self.binary, 2000000)
        run(PERF2BOLT[-1], self.binary, "-ba", "-p", data, "-o", self.dir / "theirs")
        wanted = {line for line in (self.dir / "theirs").read_text().splitlines()[1:] if line.split()[1] in OURS}
        self.assertGreater(len(wanted), 5)
        self.assertIn("plain file", self.refusal("show", self.file("perf.gz", gzip.compress(data.read_bytes()))))
        self.assertIn("perf's own data", self.refusal("show", self.file("cut", data.read_bytes()[:60])))
        for fields in ("--header",), ("-F", "pid,ip"), None:
            path = self.file("perf.txt", run(*script, *fields).stdout) if fields else data
            lines = rekindle("merge", path, "--binary", self.binary, "-o", "-").stdout.splitlines()[1:]
            self.assertEqual({line for line in lines if line.split()[1] in OURS}, wanted)

    def test_files_as_users_save_them(self):
        for text in (self.exact.read_text(), self.yamls[1].read_text(), self.trace.aggregated(), self.samples(),
                     self.trace.stack()):
            data = text.encode()
            clean = self.convert(self.file("p", data)).read_text()
            middle = len(data) // 2
            for variant in (data.replace(b"\n", b"\r\n"), b"\xef\xbb\xbf" + data, b"\n" + data.replace(b"\n", b"\n \n"),
                            data.rstrip(), gzip.compress(data[:middle]) + gzip.compress(data[middle:]),
                            subprocess.check_output(["zstd", "-q"], input=data)):
                self.assertEqual(self.convert(self.file("p", variant)).read_text(), clean)
            self.assertEqual(rekindle("convert", "-", "--binary", self.binary, "-o", "-", input=text).stdout, clean)

    def test_cut_files(self):
        data = self.exact.read_bytes()
        for packed in gzip.compress(data), subprocess.check_output(["zstd", "-q"], input=data):
            self.assertIn("cut short", self.refusal("show", self.file("p", packed[:-6])))
        yaml = self.yamls[1].read_text()
        self.assertIn("cut short", self.refusal("show", self.file("p", yaml[:yaml.rindex("  - name")])))
        self.assertIn("p:1: the file ends in mid-line", self.refusal("show", self.file("p", self.trace.stack()[:-20])))
        self.assertIn("empty", self.refusal("show", self.file("p", "no_lbr\n")))

    def test_each_of_several_profiles_must_fit(self):
        carry = ("carry", "--old", self.binary, "--new", self.binary, "-o", self.dir / "out", self.exact)
        rekindle(*carry, self.yamls[0], self.file("in.txt", self.trace.traces()))
        self.assertEqual(ours(read_fdata(self.dir / "out")), self.counts + self.counts + self.counts)
        self.assertIn("tiny: 0%", self.refusal(*carry, self.file("tiny", "1 weigh 1 1 weigh 2 0 1\n")))
        self.assertIn("do not mix", self.refusal(*carry, self.file("perf.txt", self.samples())))

    def test_show(self):
        top = self.show(self.exact, "--topn", 1)
        self.assertEqual((top["format"], top["total"]), ("fdata", sum(read_fdata(self.exact).values())))
        self.assertEqual([(f["name"], f["entries"]) for f in top["functions"]], [("weigh", 60)])
        self.assertRegex(rekindle("show", self.exact, "--function", "spin").stdout, r"240  spin\+0x\w+ -> spin\+")
        for source in (self.pack,), (self.exact, "--binary", self.binary, "--src", self.app.src):
            lines = self.show(*source, "--function", "shade")["functions"][0]["lines"]
            counts = {line["text"].strip(): line["count"] for line in lines}
            self.assertEqual((counts["switch (x % 6) {"], counts["case 1: return halve(x) + 1;"]), (60, 10))
            self.assertRegex(rekindle("show", *source, "--function", "shade").stdout, r"60 +9 +switch")
        self.assertIn("no counts for a function 'nope'", self.refusal("show", self.exact, "--function", "nope"))

    def test_packs_in_overlap_convert_and_merge(self):
        self.assertAlmostEqual(self.overlap(self.pack, self.pack), 1)
        self.assertGreater(self.overlap(self.pack, self.exact, "--binary", self.binary), 0.999)
        self.assertEqual(ours(read_fdata(self.convert(self.pack))), self.counts)
        second, out = self.dir / "two.rkp", self.dir / "out"
        fresh = self.next.profile()
        rekindle("pack", fresh, "--binary", self.next.binary, "--src", self.next.src, "-o", second)
        self.assertIn("different builds", self.refusal("overlap", self.pack, second))
        self.assertIn("another build", self.refusal("show", second, "--binary", self.binary))
        onto = ("--new", self.next.binary, "--new-src", self.next.src, "-o", out)
        rekindle("merge", self.pack, "--weighted-input", f"3,{second}", *onto)
        self.assertEqual(sum(n for k, n in read_fdata(out).items() if k[2:] == ("weigh", 0)), 240)
        self.assertGreater(self.overlap(out, fresh, "--binary", self.next.binary), 0.97)
        self.assert_bolt_accepts(self.next.binary, out)
        self.assertIn("--new BIN", self.refusal("merge", self.pack, second, "-o", out))
        self.assertIn("--binary BIN", self.refusal("merge", self.pack, fresh, "-o", out))
        self.assertIn("is for merging packs", self.refusal("merge", self.pack, fresh, *onto))


if __name__ == "__main__":
    unittest.main()
