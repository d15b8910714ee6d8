"""Reading, writing, showing, merging and comparing compilers' profiles, with no binary."""
import gzip
import json
import random
import struct
import unittest

from compilers import LLVMS, llvm, parse_text, read_afdo, read_llvm, read_text
from support import ROOT, Case, rekindle, run

TEXT = """\
main:9000:1
 1: 1
 2: 50
 2.1: 400 _Z5visiti:300 leave:100
 3.4026531840: 5
 65530: 7
 4.2: step:1200
  1: 400
  3: peek:200
   1: 100
_Z5visiti:600:300
 1: 300
 2: 0
"""
SEEDS = ROOT / "tests/fuzz/seeds"


class Files(Case):
    def save(self, name, content):
        (self.dir / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return self.dir / name

    def by_llvm(self, version, *flags, text=TEXT):
        run(llvm(version, "llvm-profdata"), "merge", "--sample", *flags, self.save("in", text),
            "-o", self.dir / "llvm.prof")
        return self.dir / "llvm.prof"

    def convert(self, path, form):
        rekindle("convert", path, "--format", form, "-o", self.dir / form)
        return self.dir / form

    def refusal(self, content):
        done = rekindle("show", self.save("bad", content), status=1)
        self.assertEqual(len(done.stderr.splitlines()), 1)
        return done.stderr

    def test_reads_every_form_that_llvm_writes(self):
        for version in LLVMS:
            for flags in (["--text"], ["--binary"], ["--extbinary"],
                          ["--extbinary", "--compress-all-sections"]):
                with self.subTest(version=version, flags=flags):
                    text = self.convert(self.by_llvm(version, *flags), "llvm-sample")
                    self.assertEqual(read_text(text), parse_text(TEXT))
        split = self.by_llvm("22", "--extbinary", "--split-layout")
        self.assertEqual(read_text(self.convert(split, "llvm-sample")), parse_text(TEXT))

    def test_llvm_finds_the_same_counts_and_summary_in_ours(self):
        rng = random.Random(1)
        text = "".join(f"f{f}:{rng.randrange(10**6)}:{rng.randrange(99)}\n" + "".join(
            f" {line}: {rng.randrange(4) * 10**rng.randrange(12)}\n" for line in range(20))
            for f in range(30)) + TEXT
        ours = self.convert(self.save("text", text), "llvm-sample-binary")
        theirs = self.by_llvm("19", "--extbinary", text=text)
        for version in LLVMS:
            self.assertEqual(read_llvm(ours, version), parse_text(text))

        def summary(path):
            data = path.read_bytes()
            kind, _, offset, size = struct.unpack_from("<4Q", data, 18)
            return kind, data[offset:offset + size]
        self.assertEqual(summary(ours), summary(theirs))

    def test_a_binary_profile_keeps_its_traits(self):
        symbols = self.save("symbols", "main\nnever_ran\n")
        for flags in (["--binary"], ["--extbinary", "--use-md5"],
                      ["--extbinary", "--compress-all-sections", "--gen-partial-profile",
                       f"--prof-sym-list={symbols}"]):
            theirs = self.by_llvm("22", *flags)
            rekindle("merge", theirs, "-o", self.dir / "ours")
            self.assertEqual((self.dir / "ours").read_bytes()[:10], theirs.read_bytes()[:10])
            for version in LLVMS:
                show = [llvm(version, "llvm-profdata"), "show", "--sample"]
                self.assertEqual(run(*show, self.dir / "ours").stdout, run(*show, theirs).stdout)
        self.assertIn("never_ran", run(*show, "--show-prof-sym-list", self.dir / "ours").stdout)
        self.assertRegex(run(*show, "--show-sec-info-only", self.dir / "ours").stdout,
                         "ProfileSummarySection.*{compressed,partial}")

    def test_hashed_names_meet_plain_ones(self):
        hashed, plain = self.by_llvm("19", "--extbinary", "--use-md5"), self.save("plain", TEXT)
        report = json.loads(rekindle("overlap", plain, hashed, "--json", "-").stdout)
        self.assertAlmostEqual(report["line_overlap"], 1)
        rekindle("merge", plain, hashed, "-o", self.dir / "sum")
        shown = json.loads(rekindle("show", self.dir / "sum", "--function", "_Z5visiti",
                                    "--json", "-").stdout)
        self.assertEqual((shown["num_functions"], shown["functions"][0]["entries"]), (2, 600))
        self.assertIn("MD5", rekindle("convert", hashed, "--format", "llvm-sample", "-o", "-",
                                      status=1).stderr)

    def test_gcc_gets_one_record_for_each_line(self):
        afdo = self.convert(self.save("text", TEXT), "gcc-afdo")
        counts = read_afdo(afdo)
        self.assertEqual((counts["main", "2"], counts["main", "2", "leave"],
                          counts["main", "4", "step", "3", "peek", "1"]), (400, 100, 100))
        back = read_text(self.convert(afdo, "llvm-sample"))
        self.assertEqual({key: n for key, n in back.items() if key[-1] != "total"}, counts)
        self.assertEqual(back["main", "total"], 1 + 400 + 5 + 7 + 400 + 100)

    def test_stored_files_of_each_form_still_read(self):
        for name, total in (("sample_text/nested", 1210), ("sample_binary/raw", 1210),
                            ("sample_binary/extensible", 1210), ("afdo/nested", 1210),
                            ("sample_binary/hashed-compressed", 1210)):
            shown = json.loads(rekindle("show", SEEDS / name, "--json", "-").stdout)
            self.assertEqual(shown["total"], total, name)

    def test_text_as_people_save_it(self):
        messy = "\ufeff# notes\n\n" + TEXT.replace("\n", " \r\n  \r\n").rstrip()
        for content in (messy, gzip.compress(TEXT.encode())):
            self.assertEqual(self.convert(self.save("messy", content), "llvm-sample").read_text(),
                             TEXT)
        self.assertEqual(rekindle("convert", "-", "--format", "llvm-sample", "-o", "-",
                                  input=TEXT).stdout, TEXT)

    def test_show(self):
        out = rekindle("show", self.save("p", TEXT), "--function", "main").stdout
        self.assertRegex(out, r"Total count +1263\n")
        self.assertRegex(out, r"400  \+2\.1  -> visit\(int\) \(300\)  -> leave \(100\)\n")
        self.assertRegex(out, r"500  \+4\.2  inlined step\n")

    def test_merge_agrees_with_llvm(self):
        a, b = self.save("a", TEXT), self.save("b", "main:10:2\n 2: 5 other:5\nmore:4:1\n 1: 4\n")
        rekindle("merge", a, "--weighted-input", f"3,{b}", "-o", self.dir / "ours")
        run(llvm("22", "llvm-profdata"), "merge", "--sample", a, f"--weighted-input=3,{b}",
            "-o", self.dir / "theirs")
        self.assertEqual(read_text(self.dir / "ours"), read_llvm(self.dir / "theirs"))
        afdo = self.convert(a, "gcc-afdo")
        self.assertIn("do not mix", rekindle("merge", a, afdo, "-o", "-", status=1).stderr)
        done = rekindle("merge", self.save("bad", "x"), a, "--failure-mode", "all", "-o", "-")
        self.assertEqual(done.stdout, TEXT)

    def test_overlap(self):
        a = self.save("a", "f:1:1\n 1: 30\n 2: 10\n")
        b = self.save("b", "f:1:1\n 1: 100\n 2: 0\ng:1:1\n 1: 100\n")
        report = json.loads(rekindle("overlap", a, b, "--json", "-").stdout)
        self.assertEqual((report["line_overlap"], report["hot_lines"]["precision"],
                          report["hot_functions"]["recall"]), (0.5, 0.5, 0.5))
        self.assertRegex(rekindle("overlap", a, b).stdout, r"Line overlap +0\.500")

    def test_probes_and_contexts_are_refused_in_both_forms(self):
        for text, words in (("f:9:1\n 1: 9\n !CFGChecksum: 77\n", "pseudo-probe"),
                            ("[main:3 @ f]:9:1\n 1: 9\n", "context-sensitive")):
            self.assertIn(words, self.refusal(text))
            for version in LLVMS:
                binary = self.by_llvm(version, "--extbinary", text=text)
                self.assertIn(words, self.refusal(binary.read_bytes()))

    def test_other_files_of_instrumentation_are_refused(self):
        self.save("a.c", "int main(void) { return 0; }\n")
        run("gcc", "--coverage", "a.c", "-o", "a", cwd=self.dir)
        run(self.dir / "a")
        self.save("a.proftext", ":ir\nmain\n# Func Hash:\n7\n1\n5\n")
        for name in ("a.gcno", "a.proftext"):
            path = self.dir / name
            for argv in (["show"], ["merge", "-o", "-"], ["overlap", path], ["convert", "-o", "-"],
                         ["carry", "--old", self.dir / "a", "-o", "-"],
                         ["check", "--old", self.dir / "a"],
                         ["pack", "--binary", self.dir / "a", "-o", self.dir / "pack"]):
                self.assertRegex(rekindle(*argv, path, status=1).stderr,
                                 "instrumented .*which is not read; give")

    def test_unknown_versions_are_named(self):
        binary = self.by_llvm("19", "--extbinary").read_bytes()
        self.assertIn("version 104", self.refusal(binary[:9] + b"\x68" + binary[10:]))
        afdo = (SEEDS / "afdo/nested").read_bytes()
        self.assertIn("version 4", self.refusal(afdo[:4] + b"\4" + afdo[5:]))

    def test_no_part_of_a_binary_file_is_passed_over(self):
        for name in ("afdo/nested", "sample_binary/extensible"):
            self.assertIn("joined", self.refusal((SEEDS / name).read_bytes() * 2))
        raw = self.by_llvm("19", "--binary", text="f:9:1\n 1: 9\ng:5:1\n 1: 5\n").read_bytes()
        for content in (raw * 2, *(raw[:-cut] for cut in range(1, 12))):
            self.assertIn("cut short", self.refusal(content))

    def test_a_file_that_cannot_be_read_is_no_usage_error(self):
        good, new = self.save("good", TEXT), ["--new", "app"]
        sources = ["--old", "app", "--old-src", self.dir, "--new-src", self.dir]
        for command in (["carry", "-o", "-"], ["check"]):
            for inputs, words in ((["absent", *new], "absent: No such file"),
                                  (["absent", good, *sources], "absent: No such file"),
                                  ([self.save("empty", ""), *sources], "is empty"),
                                  ([self.save("wide", TEXT.encode("utf-16")), *sources], "UTF-16")):
                self.assertIn(words, rekindle(*command, *inputs, status=1, cwd=self.dir).stderr)
        done = rekindle("explain", self.dir / "absent", *new, "--function", "f", status=1)
        self.assertIn("No such file", done.stderr)

    def test_damage_is_placed(self):
        for text, words in (("f:1:1\n\t1: 5\n", "bad:2: a tab"), ("f:1:1\n  1: 5\n", "bad:2: indent"),
                            ("f:1:1\n 1: 5\n 65536: 1\n", "bad:3: a line offset"),
                            ("f:1:1\n -1: 5\n", "bad:2: expected OFFSET"),
                            ("f:1:1\n 1: 5 g\n", "bad:2: expected a call target"),
                            ("f:1:1\n" + "".join(f"{' ' * n}1: f:1\n" for n in range(1, 1002)),
                             "more than 1000 deep")):
            self.assertIn(words, self.refusal(text))
        for name in ("afdo/nested", "sample_binary/extensible"):
            whole = (SEEDS / name).read_bytes()
            for size in range(17, len(whole), 37):
                self.assertIn("cut short", self.refusal(whole[:size]))


if __name__ == "__main__":
    unittest.main()
