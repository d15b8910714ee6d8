"""Carries clang's instrumented profiles, and hands the results to clang."""
import json
import os
import re
import shutil
import unittest

import edits
import random_programs
from llvm_builds import FRONT_END, IR, Build, build_flags, carry, records
from support import ROOT, Case, SharedCase, rekindle, run

SHAPES_H = """\
extern "C" int printf(const char *, ...);
struct Shape { virtual int area(int) const = 0; };
template <class T> T clip(T x) { return x > 40 ? x % 40 : x + 1; }
inline __attribute__((noinline)) int weigh(int x) { for (int k = x % 3; k; k--) x ^= x >> k; return x; }
int total(const Shape *const *shapes, int n, char *to);
"""
SHAPES_MAIN = """\
#include "shapes.h"
namespace {
struct Square : Shape { int area(int x) const override { return x * x; } };
struct Broken : Shape { int area(int x) const override { if (x % 3 == 0) throw x; return weigh(x); } };
}
int main() {
	Square square;
	Broken broken;
	const Shape *shapes[] = {&square, &broken};
	char text[64] = "";
	long sum = 0;
	for (int n = 0; n < 60; n++)
		try { sum += total(shapes, n, text); } catch (int x) { sum += clip(x); }
	printf("%ld\\n", sum);
}
"""
SHAPES_TOTAL = """\
#include "shapes.h"
struct Guard { char *mark; ~Guard() { ++*mark; } };
int total(const Shape *const *shapes, int n, char *to) {
	Guard guard{to};
	int sum = 0;
	for (int i = 0; i < n; i++) {
		sum += shapes[i % 10 == 4]->area(i);
		__builtin_memcpy(to, to + 32, i % 8 ? 4 : i % 32);
		switch (i & 7) { case 1: case 2: sum += weigh(i); break; case 5: sum -= clip(i); }
	}
	return sum;
}
"""
SHAPES = {"shapes.h": SHAPES_H, "main.cc": SHAPES_MAIN, "total.cc": SHAPES_TOTAL}
# The file of the two classes gets another name, and so do their methods in the profile.
NEW_SHAPES = {"shapes.h": SHAPES_H, "cli/main.cc": SHAPES_MAIN,
              "total.cc": SHAPES_TOTAL.replace("\tint sum = 0;\n", '\tint sum = 0;\n\tif (n < 0) return printf("%d?", n);\n')}
TOTAL = "_Z5totalPKPK5ShapeiPc"


class OwnSources(Case):
    def check(self, files, **how):
        build = Build(self.dir / str(len(os.listdir(self.dir))), files, **how).train()
        carried = carry(build, build)
        self.assertEqual(records(carried), records(build.profile))
        self.assertEqual(build.program_with(carried), build.program_with(build.profile))

    def test_gives_the_same_program(self):
        self.check(SHAPES, llvm=19)
        self.check(random_programs.releases(1)[0], llvm=22)

    def test_with_link_time_optimization(self):
        self.check(SHAPES, llvm=22, flags=["-flto=thin"])
        self.check(random_programs.releases(2)[0], llvm=19, flags=["-flto"])

    def test_of_the_front_end(self):
        for llvm in 19, 22:
            self.check(SHAPES, llvm=llvm, counting=[FRONT_END])

    def test_with_entry_counters(self):
        self.check(SHAPES, counting=[IR, "-mllvm", "-pgo-instrument-entry"])


class Edits(Case):
    def test_each_kind_of_edit_gets_the_fresh_counters(self):
        old, new = Build(self.dir / "old", edits.OLD, 22).train(), Build(self.dir / "new", edits.NEW, 22).train()
        carried, fresh = records(carry(old, new)), records(new.profile)
        # What these two count depends on a new branch.
        for name in "branches", "extra":
            self.assertEqual(carried.pop(name)[0], fresh.pop(name)[0])
        self.assertEqual(carried, fresh)

    def test_values_follow_changed_and_renamed_functions(self):
        old, new = Build(self.dir / "old", SHAPES).train(), Build(self.dir / "new", NEW_SHAPES).train()
        carried, fresh = records(carry(old, new))[TOTAL], records(new.profile)[TOTAL]
        self.assertNotEqual(records(old.profile)[TOTAL][0], fresh[0])
        self.assertRegex(" ".join(fresh[2]), r"cli/main.cc;\S*Square\S*:\d+ cli/main.cc;\S*Broken.* 4:\d+")
        self.assertEqual((carried[0], sorted(carried[2])), (fresh[0], sorted(fresh[2])))

    def test_a_hint_decides_a_new_branch(self):
        def release(name, more):
            return Build(self.dir / name, {"main.c": "volatile int sink, other;\nint main(void) {\n"
                                           f"for (int i = 0; i < 1000; i++) {{\nsink = i;\n{more}}}\n}}\n"}).train()

        old = release("old", "")
        for test in "i % 10 == 0", "i % 10 != 0":
            new = release(test, f"if ({test})\nother = i;\n")
            for hinted, fresh in zip(records(carry(old, new, "--hint", new.profile))["main"][1], records(new.profile)["main"][1]):
                self.assertAlmostEqual(hinted, fresh, delta=80)

    def test_moved_counters_under_the_same_hash(self):
        def release(likely):
            return {"main.c": "volatile int sink, other;\nint main(void) {\nfor (int i = 0; i < 100; i++) {\n"
                              f"if (__builtin_expect(i % 10 == 0, {likely}))\nsink = i;\nelse\nother += i;\n}}\n}}\n"}

        old, new = Build(self.dir / "old", release(0)).train(), Build(self.dir / "new", release(1)).train()
        stale, fresh = records(old.profile)["main"], records(new.profile)["main"]
        self.assertEqual(stale[0], fresh[0])
        self.assertNotEqual(stale[1], fresh[1])
        self.assertEqual(records(carry(old, new))["main"], fresh)

    def test_a_new_file_that_nothing_calls_gives_no_warning(self):
        old = Build(self.dir / "old", SHAPES, counting=[FRONT_END]).train()
        new = Build(self.dir / "new", {**SHAPES, "later.cc": '#include "shapes.h"\nint later(int x) { return weigh(x); }\n'})
        self.assertEqual(new.run_with(carry(old, new)), old.output)

    def test_random_edits_build_and_run(self):
        ways = [{"llvm": 19}, {"llvm": 22}, {"llvm": 22, "counting": [FRONT_END]}, {"llvm": 19, "flags": ["-flto=thin"]}]
        for seed in range(int(os.environ.get("REKINDLE_SEEDS", len(ways)))):
            with self.subTest(seed=seed):
                old, new = (Build(self.dir / f"{side}{seed}", files, **ways[seed % len(ways)]).train()
                            for side, files in zip(("old", "new"), random_programs.releases(seed)))
                carried = carry(old, new)
                self.assertEqual(new.run_with(carried), new.output)
                fresh = records(new.profile)
                for name, (digest, counters, _) in records(carried).items():
                    # The linker drops what nothing calls.
                    if name in fresh:
                        self.assertEqual((digest, len(counters)), (fresh[name][0], len(fresh[name][1])))
                self.assertGreater(sum(records(carried)["main"][1]), 1000)


class Commands(SharedCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.old = Build(cls.shared / "old", SHAPES).train()
        cls.new = Build(cls.shared / "new", NEW_SHAPES).train()
        cls.carried = carry(cls.old, cls.new)
        cls.flags = build_flags(cls.old, cls.new)

    def refuses(self, message, *argv, status=1):
        output = self.dir / "refused"
        done = rekindle(*argv, "-o", output, status=status)
        self.assertRegex(done.stderr, message)
        self.assertFalse(output.exists())

    def test_a_pack_stands_for_the_old_tree(self):
        old = Build(self.dir / "old", SHAPES)
        pack, output = self.dir / "app.rkp", self.dir / "new.profdata"
        rekindle("pack", self.old.profile, "--build-dir", old.dir, "--src", old.dir, "-o", pack)
        shutil.rmtree(old.dir)
        for path in pack, ROOT / "tests/fixtures/pack-v1-counters.rkp":
            rekindle("carry", path, "--new-build", self.new.dir, "--new-src", self.new.dir, "-o", output)
            self.assertEqual(records(output), records(self.carried))
        rekindle("convert", pack, "--format", "profdata", "-o", output)
        self.assertEqual(records(output), records(self.old.profile))

    def test_reads_raw_profiles(self):
        output = self.dir / "new.profdata"
        raw = self.old.dir / "run.profraw"
        rekindle("carry", raw, *self.flags, "-o", output)
        self.assertEqual(output.read_bytes(), self.carried.read_bytes())
        done = rekindle("show", raw, env={**os.environ, "LLVM_PROFDATA": "false"}, status=1)
        self.assertIn("llvm-profdata", done.stderr)

    def test_takes_a_folder_of_notes(self):
        notes, output = self.new.write_notes(), self.dir / "new.profdata"
        rekindle("carry", self.old.profile, "--old-build", self.old.dir, "--new-build", notes, *self.flags[4:], "-o", output)
        self.assertEqual(records(output), records(self.carried))

    def test_notes_as_they_may_be_saved(self):
        notes = Build(self.dir / "old", SHAPES).write_notes()
        texts = {path: path.read_bytes() for path in notes.iterdir()}
        show = ["show", self.old.profile, "--build-dir", notes, "--function", "total"]
        shown = rekindle(*show).stdout
        for path, text in texts.items():
            path.write_bytes(b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n").rstrip())
        self.assertEqual(rekindle(*show).stdout, shown)
        path.write_bytes(text[:text.index(b"\n}\n")])
        self.assertRegex(rekindle(*show, status=1).stderr, r"\.ll:\d+: the file ends inside a function")
        path.write_bytes(re.sub(rb"(DILocation\(line: \d+, column: \d+, scope: !\d+)\)", rb"\1, inlinedAt: !999999)", text)
                         + b"!999999 = !DILocation(scope: !999998, inlinedAt: !999999)\n!999998 = !DISubprogram()\n")
        self.assertIn("nested more than 1000 deep", rekindle(*show, status=1).stderr)

    def test_warns_of_sources_that_are_not_those_of_the_notes(self):
        old = Build(self.dir / "old", SHAPES)
        notes = old.write_notes()
        (old.dir / "total.cc").write_text(SHAPES_TOTAL.replace("i % 10", "i % 11"))
        done = rekindle("check", self.old.profile, "--old-build", notes, "--old-src", old.dir, "--new-build", self.new.dir,
                        "--new-src", self.new.dir)
        self.assertRegex(done.stderr, r"1 source file changed since .*total\.cc")

    def test_merges_packs_of_two_releases(self):
        packs, output = [self.dir / "old.rkp", self.dir / "new.rkp"], self.dir / "sum"
        for build, pack in zip((self.old, self.new), packs):
            rekindle("pack", build.profile, "--build-dir", build.dir, "--src", build.dir, "-o", pack)
        rekindle("merge", *packs, "--new-build", self.new.dir, "--new-src", self.new.dir, "-o", output)
        parts = zip(records(self.carried)[TOTAL][1], records(self.new.profile)[TOTAL][1])
        self.assertEqual(records(output)[TOTAL][1], [carried + fresh for carried, fresh in parts])

    def test_keeps_the_records_of_a_library_that_is_built_apart(self):
        text, both, output = self.dir / "library.proftext", self.dir / "both", self.dir / "out"
        text.write_text(":ir\nelsewhere\n7\n2\n5\n3\n")
        run("llvm-profdata-19", "merge", self.old.profile, text, "-o", both)
        rekindle("carry", both, *self.flags, "-o", output)
        self.assertEqual(records(output), {**records(self.carried), "elsewhere": ("7", [5, 3], [])})

    def test_drops_context_sensitive_records(self):
        both, output = self.dir / "both.profdata", self.dir / "new.profdata"
        self.old.run(f"-fprofile-use={self.old.profile}", "-fcs-profile-generate", raw=self.dir / "cs.profraw")
        run("llvm-profdata-19", "merge", self.old.profile, self.dir / "cs.profraw", "-o", both)
        done = rekindle("carry", both, *self.flags, "-o", output)
        self.assertRegex(done.stderr, r"\d+ context-sensitive records")
        self.assertEqual(output.read_bytes(), self.carried.read_bytes())

    def test_check_and_explain(self):
        page = self.dir / "page.html"
        report = json.loads(rekindle("check", self.old.profile, *self.flags, "--json", "-", "--html", page).stdout)
        self.assertGreater(report["carried_percent"], 99)
        self.assertIn("total(Shape const", page.read_text())
        self.assertIn("if (n < 0)", rekindle("explain", self.old.profile, *self.flags, "--function", "total").stdout)

    def test_show(self):
        self.assertRegex(rekindle("show", self.old.profile).stdout, r"(?s)Format +profdata.*total\(Shape")
        rekindle("show", self.old.profile, "--html", self.dir / "page.html")
        self.assertIn("total(Shape", (self.dir / "page.html").read_text())
        lines = rekindle("show", self.old.profile, "--build-dir", self.old.dir, "--src", self.old.dir, "--function", "main")
        self.assertRegex(lines.stdout, r"\b60 +13 .*try")

    def test_merge_adds_as_llvm_does(self):
        ours, theirs = self.dir / "ours", self.dir / "theirs"
        inputs = [f"--weighted-input=3,{self.new.profile}", self.carried]
        rekindle("merge", *inputs, "-o", ours)
        run("llvm-profdata-19", "merge", *inputs, "-o", theirs)
        self.assertEqual(records(ours), records(theirs))
        summaries = [run("llvm-profdata-19", "show", "--detailed-summary", path).stdout for path in (ours, theirs)]
        self.assertEqual(*summaries)

    def test_overlap(self):
        def overlap(profile, *flags):
            return json.loads(rekindle("overlap", profile, self.new.profile, *flags, "--json", "-").stdout)["block_overlap"]

        self.assertGreater(overlap(self.carried), 0.98)
        self.assertGreater(overlap(self.carried, "--build-dir", self.new.dir), 0.98)
        self.assertLess(overlap(self.old.profile), 0.6)

    def test_refuses_a_profile_of_another_build(self):
        self.refuses(r"only \d+\.\d% of its counts.*total", "carry", self.new.profile, *self.flags)

    def test_refuses_a_cut_profile(self):
        cut = self.dir / "cut.profdata"
        cut.write_bytes(self.old.profile.read_bytes()[:700])
        self.refuses("cut.profdata is cut short", "carry", cut, *self.flags)

    def test_refuses_empty_notes(self):
        empty = Build(self.dir / "empty", {"data.c": "int table[4];\n"})
        self.refuses("hold no function", "carry", self.old.profile, *build_flags(self.old, empty))

    def test_names_a_source_that_does_not_compile(self):
        broken = Build(self.dir / "broken", {**SHAPES, "total.cc": "int total(;\n"})
        self.refuses(r"total\.cc.*does not compile", "carry", self.old.profile, *build_flags(self.old, broken))

    def test_asks_for_the_builds(self):
        self.refuses("--old-build", "carry", self.old.profile, "--new-build", self.new.dir, status=2)
        self.refuses("--new-build", "carry", self.old.profile, "--old-build", self.old.dir, status=2)


if __name__ == "__main__":
    unittest.main()
