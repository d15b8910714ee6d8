"""The command line of carry, explain and overlap: reports, bad input, and files as users save them."""
import json
import os
import pty
import shutil
import subprocess
import unittest

import edits
from support import (EVERY_EDGE, REKINDLE, Release, SharedCase, calls_from, carry_flags, read_fdata,
                     rekindle, run)

# Time passes by a second at each look, so every phase is a long one.
FAST_CLOCK = """
#include <time.h>
int clock_gettime(clockid_t clock, struct timespec *now)
{
	static time_t seconds;
	*now = (struct timespec){++seconds};
	return 0;
}
"""


class Command(SharedCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.old = Release(cls.shared / "old tree", edits.OLD, flags=["-O2", "-g", "-I."])
        cls.new = Release(cls.shared / "new tree", edits.NEW, flags=["-O2", "-g", "-I."])
        cls.profile = cls.old.profile(flags=EVERY_EDGE)
        cls.flags = carry_flags(cls.old, cls.new)
        done = rekindle("carry", cls.profile, *cls.flags, "-o", "-", "--json", cls.shared / "json")
        cls.clean, cls.report = done.stdout, done.stderr
        cls.summary = json.loads((cls.shared / "json").read_text())

    def file(self, name, data):
        (self.dir / name).write_bytes(data)
        return self.dir / name

    def flags_with(self, flag, value):
        flags = list(self.flags)
        flags[flags.index(flag) + 1] = value
        return flags

    def assert_refused(self, arguments, *phrases, status=1):
        """One message; no new file; and an earlier output is kept."""
        folder = self.dir / "outputs"
        folder.mkdir(exist_ok=True)
        (folder / "earlier.json").write_text("earlier")
        for output, report in ("new.fdata", "earlier.json"), ("earlier.json", "new.fdata"):
            done = rekindle("carry", *arguments, "-o", folder / output, "--json", folder / report,
                            status=status)
            self.assertEqual({path.name: path.read_text() for path in folder.iterdir()},
                             {"earlier.json": "earlier"})
        self.assertEqual(done.stdout, "")
        if status == 1:
            self.assertRegex(done.stderr, r"\Arekindle: [^\n]+\n\Z")
        for phrase in phrases:
            self.assertIn(str(phrase), done.stderr)
        return done.stderr

    def test_summary_and_json_agree(self):
        self.assertEqual((self.summary["version"], self.summary["old_fit_percent"]), (1, 100))
        self.assertRegex(self.report, rf"Carried {self.summary['carried_percent']:.1f}% .* s\n")
        self.assertIn(f"{self.summary['evidence_percent']['source']:.1f}%  by source", self.report)
        self.assertIn(f"{self.summary['losses'][0]['lost_percent']:.2f}%  deleted", self.report)
        methods = {name: row["functions"] for name, row in self.summary["methods"].items()}
        self.assertEqual(sum(methods.values()), self.summary["functions"]["old"])
        self.assertEqual([methods[name] for name in ("clone", "lines", "inlined", "unmatched")],
                         [1, 1, 1, 1])
        self.assertNotIn("\r", self.report)

    def test_each_metric_finds_the_rename(self):
        for metric in "levenshtein", "lcs", "prefix":
            rekindle("carry", self.profile, *self.flags, "--similarity", metric,
                     "-o", self.dir / metric)
            self.assertEqual(calls_from(read_fdata(self.dir / metric), "count_ballots"),
                             {"hit": 250, "miss": 750})

    def test_explain_by_either_name(self):
        texts = [rekindle("explain", self.profile, *self.flags, "--function", name).stdout
                 for name in ("tally_votes", "count_ballots")]
        self.assertEqual(texts[0], texts[1])
        self.assertRegex(texts[0], r"New: count_ballots \(main.c:21\)\n"
                                   r"Old: tally_votes \(main.c:18\)\nMatch: renamed, by source")
        self.assertRegex(texts[0], r"250 +22 +hit\(i\); += +250 +25 +hit\(i\);")
        self.assertRegex(texts[0], r"estimate +confidence +count.*\n +0 +1000 +\S+ +1000 ")

    def test_explain_an_unknown_function(self):
        done = rekindle("explain", self.profile, *self.flags, "--function", "nowhere", status=1)
        self.assertIn("no function 'nowhere'", done.stderr)

    def overlap(self, first, second):
        return json.loads(rekindle("overlap", first, second, "--binary", self.old.binary,
                                   "--json", "-").stdout)

    def test_overlap_ignores_scale(self):
        tenfold = self.file("tenfold", self.profile.read_bytes().replace(b"\n", b"0\n"))
        result = self.overlap(tenfold, self.profile)
        self.assertAlmostEqual(result["edge_overlap"], 1)
        self.assertAlmostEqual(result["block_overlap"], 1)
        self.assertEqual(result["hot_blocks"]["f1"], 1)
        self.assertRegex(rekindle("overlap", tenfold, self.profile, "--binary",
                                  self.old.binary).stdout, r"Edge overlap +1\.000\n")

    def test_overlap_of_opposite_biases(self):
        program = Release(self.dir, {
            "app.h": edits.HEADER, "markers.c": edits.MARKERS, "main.c": """
            #include "app.h"
            int main(int argc, char **argv)
            {
                if (argc > 1) { hit(1); sink = 1; } else { miss(2); sink = 2; }
                return 0;
            }"""}, flags=["-O0"])
        first = self.file("first", program.profile(flags=EVERY_EDGE).read_bytes())
        result = json.loads(rekindle("overlap", first, program.profile("x", flags=EVERY_EDGE),
                                     "--binary", program.binary, "--json", "-").stdout)
        functions = result["hot_functions"]
        self.assertEqual((functions["only_a"], functions["only_b"]), (1, 1))
        self.assertAlmostEqual(functions["recall"], functions["both"] / (functions["both"] + 1))
        self.assertEqual((result["hot_blocks"]["only_a"], result["hot_blocks"]["only_b"]), (2, 2))
        self.assertLess(result["edge_overlap"], 1)

    def test_help_and_version(self):
        self.assertRegex(rekindle("--version").stdout, r"\Arekindle \d+\.\d+\.\d+\n\Z")
        listing = rekindle("--help").stdout.split("Commands:\n")[1].split("\n\n")[0]
        commands = [line.split()[0] for line in listing.splitlines()]
        self.assertLessEqual({"carry", "explain", "overlap"}, set(commands))
        for command in commands:
            self.assertRegex(rekindle(command, "--help").stdout,
                             rf"(?s)\AUsage: rekindle {command} .*Example.*rekindle {command} ")
        self.assertIn("Usage:", rekindle(status=2).stderr)
        self.assertIn("no command 'cary'", rekindle("cary", status=2).stderr)

    def test_progress_shows_only_on_a_terminal(self):
        clock = self.dir / "clock.so"
        run("gcc", "-shared", "-fPIC", "-xc", "-", "-o", clock, input=FAST_CLOCK)
        argv = [REKINDLE, "carry", self.profile, *self.flags, "-j", "1", "-o", self.dir / "out"]
        options = {"cwd": self.dir, "env": {**os.environ, "LD_PRELOAD": "./clock.so",
                                            "ASAN_OPTIONS": "verify_asan_link_order=0"}}
        self.assertNotIn("decoding functions", run(*argv, **options).stderr)
        ours, theirs = pty.openpty()
        shown = b""
        with subprocess.Popen(argv, stderr=theirs, **options) as child, open(ours, "rb", 0) as tty:
            os.close(theirs)
            with self.assertRaises(OSError):  # how a terminal says that its last writer has gone
                while chunk := tty.read(4096):
                    shown += chunk
        self.assertEqual(child.returncode, 0)
        self.assertRegex(shown, rb"\r\x1b\[Kdecoding functions: \d+ of \d+")
        self.assertIn(b"\r\x1b[KCarried", shown)

    def test_bad_binaries(self):
        whole = self.new.binary.read_bytes()
        run("gcc", "-c", "markers.c", "-o", self.dir / "unit.o", cwd=self.new.src)
        cases = [
            (self.dir / "missing", "No such file"),
            (self.file("nothing", b""), "empty"),
            (self.file("script", b"#!/bin/sh\n"), "not an ELF file"),
            (self.file("header", whole[:30]), "truncated"),
            (self.file("half", whole[:len(whole) // 2]), "truncated"),
            (self.file("nearly", whole[:-1]), "truncated"),
            (self.file("riscv", whole[:18] + b"\xf3\0" + whole[20:]), "another architecture"),
            (self.dir / "unit.o", "not an executable"),
        ]
        # A folder for --new is a product.
        for flag, more in ("--old", [(self.old.src, "directory")]), ("--new", []):
            for path, phrase in cases + more:
                with self.subTest(flag=flag, path=path.name):
                    self.assert_refused([self.profile, *self.flags_with(flag, path)], path, phrase)

    def test_bad_profiles(self):
        cases = [
            (self.dir / "missing", "No such file"),
            (self.file("nothing", b""), "empty"),
            (self.file("blank", b"\r\n \n"), "empty"),
            (self.old.binary, "profile"),
            (self.file("prose", b"Dear reader,\n"), "prose:1"),
            (self.file("foreign", b"1 other 4 1 program 0 0 9\n"), "0%"),
        ]
        for path, phrase in cases:
            with self.subTest(path=path.name):
                self.assert_refused([path, *self.flags], path, phrase)

    def test_malformed_lines_are_named_by_number(self):
        good = b"".join(self.profile.read_bytes().splitlines(keepends=True)[:2])
        for line in [b"1 main 4 1 ma", b"1 main zz 1 main 8 0 1", b"9 main 4 1 main 8 0 1",
                     b"1 main 4 1 main 8 0 -1", b"1 main 4 1 main 8 0 1 1",
                     b"1 main 4 1 main 8 0 99999999999999999999"]:
            with self.subTest(line=line):
                path = self.file("bad.fdata", good + b"\n" + line)
                self.assert_refused([path, *self.flags], f"{path}:4:", "expected")

    def test_bad_source_folders_and_outputs(self):
        missing = self.dir / "missing"
        for flag in "--old-src", "--new-src":
            self.assert_refused([self.profile, *self.flags_with(flag, missing)], missing)
        done = rekindle("carry", self.profile, *self.flags, "-o", self.dir / "out",
                        "--json", missing / "json", status=1)
        self.assertIn(str(missing), done.stderr)
        self.assertFalse((self.dir / "out").exists())
        rekindle("carry", self.profile, *self.flags, "-o", self.new.binary, status=2)
        self.assertEqual(self.new.binary.read_bytes()[:4], b"\x7fELF")

    def test_wrong_usage(self):
        for extra, phrase in [(["--similarity", "jaro"], "jaro"), (["--min-fit", "101"], "101"),
                              (["-j", "0"], "0"), (["--frobnicate"], "--frobnicate")]:
            with self.subTest(extra=extra):
                self.assert_refused([self.profile, *self.flags, *extra], phrase, status=2)
        self.assert_refused([self.profile, "--old", self.old.binary], "--new", status=2)

    def test_swapped_builds(self):
        message = self.assert_refused([self.profile, *carry_flags(self.new, self.old)], "swapped")
        self.assertRegex(message, r"only \d+\.\d% of its counts")

    def test_min_fit(self):
        total = sum(read_fdata(self.profile).values())
        # Offset 1 is inside an instruction, and this is a fifth of all counts.
        stray = f"1 unchanged 1 1 unchanged 2 0 {total // 4}\n".encode()
        path = self.file("stray.fdata", self.profile.read_bytes() + stray)
        self.assertRegex(self.assert_refused([path, *self.flags], "--min-fit"), r"only (79|80)\.\d%")
        self.assert_refused([path, *self.flags, "--min-fit", "81"], "81%")
        rekindle("carry", path, *self.flags, "--min-fit", "79", "-o", self.dir / "out")
        self.assertEqual(calls_from(read_fdata(self.dir / "out"), "moved"),
                         {"hit": 125, "miss": 875})

    def test_profiles_as_users_save_them(self):
        text = self.profile.read_bytes()
        for name, variant in {"crlf": text.replace(b"\n", b"\r\n"), "bom": b"\xef\xbb\xbf" + text,
                              "blank lines": b"\n" + text.replace(b"\n", b"\n \n"),
                              "no final newline": text.rstrip()}.items():
            with self.subTest(name):
                done = rekindle("carry", self.file(name, variant), *self.flags, "-o", "-")
                self.assertEqual(done.stdout, self.clean)

    def test_sources_as_users_save_them(self):
        tree = shutil.copytree(self.new.src, self.dir / "caf\udce9 & tree")
        for path in tree.glob("**/*.[ch]"):
            path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n")
                             .replace(b"\t", b"    ").replace(b"Every", b"\xc9very").rstrip())
        flags = self.flags_with("--new-src", tree)
        done = rekindle("carry", self.profile, *flags, "-o", "-", "--json", self.dir / "json")
        self.assertEqual(done.stdout, self.clean)
        self.assertEqual(json.loads((self.dir / "json").read_text())["evidence_percent"],
                         self.summary["evidence_percent"])

    def test_latin_1_is_shown_escaped(self):
        tree = shutil.copytree(self.new.src, self.dir / "tree")
        main = tree / "main.c"
        main.write_bytes(main.read_bytes().replace(b"sink += 11;", b"sink += 11; // caf\xe9"))
        done = rekindle("explain", self.profile, *self.flags_with("--new-src", tree),
                        "--function", "count_ballots")
        self.assertIn(r"sink += 11; // caf\xe9", done.stdout)

    def test_a_tree_without_the_sources_gets_a_warning(self):
        done = rekindle("carry", self.profile, *self.flags_with("--new-src", self.dir), "-o", "-")
        self.assertIn(f"{self.dir} holds none of the sources", done.stderr)


if __name__ == "__main__":
    unittest.main()
