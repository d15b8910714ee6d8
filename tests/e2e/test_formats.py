"""Every format that rekindle lists, however it is delivered, given to every command."""
import gzip
import itertools
import json
import os
import re
import subprocess
import unittest
from concurrent.futures import ThreadPoolExecutor

import gcc_builds
from llvm_builds import Build
from support import BOLTS, REKINDLE, Release, SharedCase, carry_flags, read_fdata, rekindle, run

SOURCE = """#include <stdio.h>
#include <stdlib.h>
#define APART __attribute__((noinline))
APART void pause_task(void) { __asm__ volatile(""); }
APART unsigned rare(unsigned x) { return x * 31 + 7; }
APART unsigned step(unsigned x, int kind)
{
    if (x % 8 == 0)
        return rare(x) + kind;
    return x ^ (x >> 3);
}
int main(int argc, char **argv)
{
    unsigned sum = 0, rounds = argc > 1 ? atoi(argv[1]) : 8000;
    for (unsigned i = 0; i < rounds; i++)
        sum += step(i, argc);
    printf("%u\\n", sum);
    return 0;
}
"""
FLAGS = ("-O2", "-g", "-fdebug-info-for-profiling", "-ffunction-sections", "-fbasic-block-address-map", "-no-pie")

ROWS = [line.split(None, 3) for line in rekindle("convert", "--list-formats").stdout.splitlines()]
READ = [name for name, reads, _, _ in ROWS if reads == "read"]
WRITTEN = [name for name, _, writes, _ in ROWS if writes == "write"]

# A count file holds one of two things, so it is two kinds of input. So is a pack.
KINDS = READ + ["values", "product"]
PACKS = {"pack", "product"}
LINES = {"llvm-sample", "llvm-sample-binary", "gcc-afdo"}
ORDERS = {"propeller", "lld-order"}
COUNTERS = {"profdata", "profraw", "gcda"}
NO_CODE = LINES | ORDERS | COUNTERS | {"values"}
# These say nothing without their binary. The YAML says too little of a block that loops to itself.
UNPLACED = {"counts", "perf-data", "perf-script", "pre-aggregated", "raw", "pprof"}
TAKE_NO_PROFILE = {"record", "compare"}


class Formats(SharedCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.old = Release(cls.shared / "old", {"app.c": SOURCE}, "clang-19", FLAGS)
        edited = SOURCE.replace("    if (x % 8", "    if (kind > 9)\n        puts(\"many\");\n    if (x % 8")
        cls.new = Release(cls.shared / "new", {"app.c": "// The next release.\n" + edited}, "clang-19", FLAGS)
        cls.fdata = cls.old.profile()
        for release in cls.old, cls.new:
            (cls.shared / f"{release.src.name} product").mkdir()
            os.link(release.binary, cls.shared / f"{release.src.name} product/app")
        # It changes nothing, and shows the profile that it was given.
        cls.bolt = cls.shared / "bolt"
        cls.bolt.write_text('#!/bin/sh\n[ "$1" = --version ] || cat "$1" "$3" >"$5"\n')
        cls.bolt.chmod(0o755)
        cls.noted = Build(cls.shared / "noted", {"app.c": SOURCE}).train()
        cls.notes = cls.noted.write_notes()
        cls.gcc = gcc_builds.Build(cls.shared / "gcc", {"app.c": SOURCE}).train()
        cls.gcc.link(*gcc_builds.NOTES)
        cls.inputs = {kind: cls.make(kind, cls.shared / kind) for kind in KINDS}

    @classmethod
    def make(cls, kind, path):
        """A profile of the old release. A format that is not written here needs a case of its own."""
        binary = cls.old.binary
        starts = {name: int(address, 16) for address, name in re.findall(r"(\w+) T (\w+)", run("nm", binary).stdout)}
        if kind in ("counts", "values"):
            rekindle("instrument", binary, "--edges" if kind == "counts" else "--values", "-o", f"{path}.app")
            run(f"{path}.app", env={**os.environ, "REKINDLE_PROFILE": str(path)})
        elif kind in ("profdata", "profraw"):
            path.write_bytes((cls.noted.dir / f"run.{kind}").read_bytes())
        elif kind == "gcda":
            path.write_bytes(next(cls.gcc.profile.iterdir()).read_bytes())
        elif kind == "product":
            rekindle("pack", cls.fdata, "--binary", cls.shared / "old product", "--src", cls.old.src, "-o", path)
        elif kind == "bolt-yaml":
            run(BOLTS[-1], binary, "-data", cls.fdata, "-o", "/dev/null", "-w", path)
        elif kind == "perf-data":
            run("perf", "record", "-N", "-e", "cpu-clock:u", "-F", "4000", "-o", path, binary, 30000000)
        elif kind == "raw":
            rekindle("record", "--format", "raw", "--frequency", 1000, "-o", path, "--", binary, 30000000)
        elif kind == "perf-script":
            path.write_text("".join(f"  {starts[name]:x}\n" for name in ("step", "rare", "step")))
        elif kind == "pre-aggregated":
            path.write_text("".join(f"B {starts[source] + at:x} {starts[target] + to:x} {count} 0\n"
                                    for (source, at, target, to), count in read_fdata(cls.fdata).items()
                                    if source in starts and target in starts))
        else:
            gcc = ["--compiler-version", 12] if kind == "gcc-afdo" else []
            rekindle("convert", cls.fdata, "--binary", binary, "--src", cls.old.src, "--format", kind, *gcc, "-o", path)
        return path

    def uses(self, kind):
        """For each way to give a profile: the words, with IN and OUT, and the kinds that it refuses."""
        old, same = self.old, self.inputs[kind]
        both = ["--new", self.new.binary, "--new-src", self.new.src] if kind in PACKS else carry_flags(old, self.new)
        binary = ["--binary", old.binary]
        noted, folder = (self.gcc, self.gcc.dir / "obj") if kind == "gcda" else (self.noted, self.notes)
        if kind in COUNTERS:
            both = ["--old-build", folder, "--new-build", folder]
        notes, others = ["--build-dir", folder], set(KINDS) - COUNTERS
        old_folder, new_folder = self.shared / "old product", self.shared / "new product"
        folders = [*([] if kind in PACKS else ["--old", old_folder, "--old-src", old.src]), "--new", new_folder, "--new-src", self.new.src]
        return [
            (["carry", "IN", *folders, "-o", "OUT"], NO_CODE),
            (["carry", self.inputs["product"], "--new", old_folder, "--new-src", old.src, "--hint", "IN", "-o", "OUT"], NO_CODE),
            (["pack", "IN", "--binary", old_folder, "-o", "OUT"], NO_CODE),
            (["convert", "IN", "--binary", old_folder, "-o", "OUT"], NO_CODE),
            (["show", "IN", "--binary", old_folder, "--function", "step"], NO_CODE),
            (["carry", noted.profile, "--old-build", folder, "--new-build", folder, "--hint", "IN", "-o", "OUT"], others),
            (["pack", "IN", *notes, "-o", "OUT"], others),
            (["overlap", noted.profile, "IN", *notes], others),
            (["show", "IN", *notes, "--function", "step"], others),
            (["carry", "IN", *both, "-o", "OUT"], {"values"}),
            (["carry", self.fdata, *carry_flags(old, old), "--hint", "IN", "-o", "OUT"], NO_CODE),
            (["check", "IN", *both], {"values"}),
            (["explain", "IN", *both, "--function", "step"], {"values"}),
            (["optimize", "IN", *both, "-o", "OUT", "--bolt", self.bolt, "--budget", "0.001", "--", self.new.binary], NO_CODE),
            (["convert", "IN", "-o", "OUT"], NO_CODE - COUNTERS | UNPLACED | PACKS | {"bolt-yaml"}),
            (["convert", "IN", *binary, "-o", "OUT"], NO_CODE),
            (["pack", "IN", *binary, "--src", old.src, "-o", "OUT"], NO_CODE),
            (["merge", "IN", same, "-o", "OUT"], ORDERS | UNPLACED - {"raw"} | PACKS | {"bolt-yaml"}),
            (["merge", same, "IN", *binary, "-o", "OUT"], ORDERS | LINES | COUNTERS),
            (["merge", "IN", "--new", self.new.binary, "-o", "OUT"], set(KINDS) - PACKS),
            (["overlap", "IN", same], ORDERS | UNPLACED | {"values", "product"}),
            (["overlap", self.fdata, "IN", *binary], NO_CODE),
            (["show", "IN"], ORDERS | {"counts", "values"}),
            (["show", "IN", *binary, "--function", "step"], ORDERS | LINES | COUNTERS),
            (["instrument", old.binary, "--edges", "--profile", "IN", "-o", "OUT"], NO_CODE),
            (["tune", "suggest", old.src / "app.c", "--compiler", "clang-19", "--profile", "IN", *binary], NO_CODE),
            (["yield", old.binary, "--yield-function", "pause_task", "--policy", "all", "--miss-time", "90ns",
              "--switch-time", "5ns", "--profile", "IN", "-o", "OUT"], NO_CODE | PACKS | {"pprof"}),
        ]

    def outcome(self, words, kind, delivery, folder):
        """The status, the message, and all that was written or printed, other than times."""
        folder.mkdir()
        data, path = self.inputs[kind].read_bytes(), folder / "input"
        if delivery == "zstd":
            run("zstd", self.inputs[kind], "-o", path)
        else:
            path.write_bytes(gzip.compress(data) if delivery == "gzip" else data)
        names = {"IN": "-" if delivery == "pipe" else "input", "OUT": "output"}
        done = subprocess.run([REKINDLE, *(names.get(word, str(word)) for word in words), "-j1"], cwd=folder,
                              input=data if delivery == "pipe" else b"", capture_output=True, timeout=300)
        written = b"".join(file.read_bytes() for file in (folder / "output", *folder.glob("output/*")) if file.is_file())
        return done.returncode, done.stderr.decode(), (b"" if words[0] == "optimize" else done.stdout) + written

    def assert_refusal(self, status, message, output):
        self.assertIn(status, (1, 2), message)
        self.assertRegex(message, r"\Arekindle[^\n]*: [^\n]+; [^\n]+\n\Z", "one line, with what to do")
        self.assertEqual(output, b"")

    def test_every_command_is_covered(self):
        commands = set(re.findall(r"^  (\w+) ", rekindle("--help").stdout.split("\n\n")[2], re.M))
        self.assertEqual(commands - TAKE_NO_PROFILE, {words[0] for words, _ in self.uses("fdata")})

    def test_each_input_works_or_is_refused_with_advice(self):
        deliveries = ("plain", "gzip", "zstd", "pipe")
        cells = [(kind, words, kind in refused) for kind in KINDS for words, refused in self.uses(kind)]
        # Both kinds of compression take one path, so the cells take them in turn.
        jobs = [(n, delivery) for n in range(len(cells)) for delivery in ("plain", deliveries[1 + n % 2], "pipe")]
        with ThreadPoolExecutor(2) as pool:
            outcomes = dict(zip(jobs, pool.map(lambda job: self.outcome(
                cells[job[0]][1], cells[job[0]][0], job[1], self.dir / f"{job[0]} {job[1]}"), jobs)))
        for (n, delivery), (status, message, output) in outcomes.items():
            kind, words, refused = cells[n]
            with self.subTest(kind=kind, delivery=delivery, words=" ".join(map(str, words))):
                if refused or (kind == "perf-data" and delivery != "plain"):
                    self.assert_refusal(status, message, output)
                    continue
                self.assertEqual(status, 0, message)
                self.assertTrue(output)
                plain = outcomes[n, "plain"][2]
                self.assertEqual(output.replace(b"standard input", b"input"), plain)

    def test_each_written_format_is_made_by_each_command(self):
        old, new = self.old, self.new
        for name, words in itertools.product(set(WRITTEN) - {"counts", "raw"} - COUNTERS, (
                ["convert", self.inputs["pack"], "--binary", old.binary],
                ["merge", self.fdata, self.inputs["counts"], "--binary", old.binary],
                ["merge", self.inputs["pack"], "--new", new.binary],
                ["carry", self.fdata, *carry_flags(old, new)])):
            with self.subTest(name=name, command=words[0]):
                out = self.dir / name
                rekindle(*words, "--format", name, "-o", out)
                self.assertGreater(out.stat().st_size, 0)
                if name in ORDERS or name not in READ:
                    self.assertIn(b"step", out.read_bytes())
                else:
                    binary = ["--binary", (new if "--new" in words else old).binary] if name in UNPLACED else []
                    shown = json.loads(rekindle("show", out, *binary, "--json", "-").stdout)
                    self.assertEqual(shown["format"], name)
                    self.assertIn("step", [function["symbol"] for function in shown["functions"]])

    def test_every_engine_gives_one_summary_and_a_page(self):
        fields = {}
        for kind in "fdata", "llvm-sample", "lld-order", "propeller":
            page = self.dir / f"{kind}.html"
            summary = json.loads(rekindle("check", self.inputs[kind], *carry_flags(self.old, self.new),
                                          "--json", "-", "--html", page).stdout)
            fields[kind] = set(summary) - {"renames", "entries", "format"}
            self.assertEqual(summary["carried_percent"], 100)
            data = json.loads(re.search(r'id="data">(.*?)</script>', page.read_text())[1])
            rows = next(function["rows"] for function in data["functions"] if function["name"] == "step")
            self.assertIn(("return rare(x) + kind;", 9, 12),
                          [(old[2].strip(), old[0], new[0]) for old, new, _ in rows if old and new])
        self.assertEqual(list(fields.values()), [fields["fdata"]] * 4)

    def test_explain_follows_the_lines_of_a_compilers_profile(self):
        text = rekindle("explain", self.inputs["llvm-sample"], "--old", self.old.binary, "--old-src", self.old.src,
                        "--new-src", self.new.src, "--function", "step").stdout
        self.assertRegex(text, r"\ANew: step \(app.c:7\)\nOld: step \(app.c:6\)\n")
        self.assertRegex(text, r" 1000 +9  return rare\(x\) \+ kind; += +1000 +12  return rare")

    def test_check_counts_the_entries_of_an_order(self):
        (self.dir / "order").write_text("step\nrare\npause_task\nmain\n")
        new = Release(self.dir / "new", {"app.c": SOURCE.replace("APART void pause_task", "// ")}, "clang-19", FLAGS)
        done = rekindle("check", self.dir / "order", *carry_flags(self.old, new), "--min-carried", 80, status=3)
        self.assertRegex(done.stdout, r"75.0%  can be carried\n +25.0%  is lost\n.*3 kept, 0 renamed, 1 dropped")

    def test_the_order_of_inputs_decides_nothing(self):
        (self.dir / "bad").write_text("1 f 1 1 g")
        bad = [self.dir / "bad"] * 4
        binary = ["--binary", self.old.binary]
        for kind in "fdata", "llvm-sample", "values":
            good = self.inputs[kind]
            results = []
            for inputs in [good, good, *bad], [*bad, good, good]:
                rekindle("merge", *inputs, "--failure-mode", "all", "-o", self.dir / "sum")
                results.append((self.dir / "sum").read_bytes())
            self.assertEqual(*results)
        for pair in itertools.permutations(("fdata", "llvm-sample", "gcc-afdo", "values"), 2):
            done = rekindle("merge", *(self.inputs[kind] for kind in pair), "--failure-mode", "all", "-o", "-", status=1)
            self.assertIn("do not mix", done.stderr)
        totals = {json.loads(rekindle("show", *inputs, *binary, "--json", "-").stdout)["total"]
                  for inputs in itertools.permutations(self.inputs[kind] for kind in ("counts", "fdata", "pack"))}
        self.assertEqual(len(totals), 1)


if __name__ == "__main__":
    unittest.main()
