"""What a value would save, whether it holds in every run, and which branches of a path are decided."""
import gzip
import json
import os
import unittest

from support import ROOT, Case, Release, SharedCase, rekindle, run
from test_values import PRELUDE, Page, count, line_of, show

# Each function has one thing that its last parameter decides. Values come from volatile memory unless they are to be
# constant at the call.
FOLDS = PRELUDE + r"""
#include <string.h>
volatile long sink;
volatile int zero, two = 2, four = 4, eight = 8, sixteen = 16;
unsigned data[64];
char from[64], to[64];
APART void stored(int kept) { sink = kept; }
APART void divided(unsigned by)
{
	for (int i = 0; i < 64; i++)
		sink = data[i] / by; // divisor
}
APART void noise(void) { sink++; }
APART void branched(int flags)
{
	for (int i = 0; i < 20; i++) {
		noise();
		if (flags & 0x400) // branch
			noise();
	}
}
APART void looped(unsigned *p, int n)
{
#pragma GCC unroll 1
	for (unsigned *end = p + n; p != end; p++) sink = *p; // loop_bound
}
APART void searched(unsigned *p, unsigned wanted) { while (*p != wanted) sink = *p++; }
APART void copied(size_t size) { memcpy(to, from, size); noise(); } // size
APART void freed(void *block) { free(block); noise(); } // library_call
APART void applied(void (*action)(void)) { action(); noise(); } // indirect_call
APART void switched(int kind)
{
	switch (kind) { // switch
	case 0: sink += 3; break;
	case 1: sink ^= 5; break;
	case 2: sink *= 7; break;
	case 3: sink -= 9; noise(); break;
	case 4: sink |= 2; break;
	case 5: sink <<= 1; break;
	}
}
APART void inner(unsigned modulus) { sink = data[sink & 63] % modulus; } // in a callee
APART void outer(unsigned half) { for (int i = 0; i < 10; i++) inner(2 * half); }
APART void stacked(int a, int b, int c, int d, int e, int f, unsigned last) { sink = (a + b + c + d + e + f) / last; } // stacked
APART void seldom(int when, unsigned rarely) { if (when == 7) for (int i = 0; i < 64; i++) sink = data[i] / rarely; }
APART void change(unsigned *it) { *it = 1 + sink % 2u; }
APART void changed(unsigned lost) { change(&lost); sink = data[3] / lost; }
APART void literal(unsigned fixed) { sink = data[5] / fixed; }
APART void pointed(unsigned afar) { sink = data[6] / afar; }
void (*volatile pointer)(unsigned) = pointed;
APART void lasting(unsigned once) { for (int i = 0; i < 1000; i++) sink = data[i & 63] / once; }
APART void lengthy(int length) { for (int i = 0; i < length; i++) sink = i; }
void (*volatile chosen)(void) = noise;
void *volatile nothing;
int main(void)
{
	data[40] = 16;
	lasting(eight);
	lengthy(10000 * eight);
	for (volatile int i = 0; i < 200; i++) {
		for (volatile int k = 0; k < 50; k++) stored(four);
		divided(eight);
		branched(four);
		looped(data, four);
		searched(data, sixteen);
		copied(sixteen);
		freed(nothing);
		applied(chosen);
		switched(two);
		outer(eight);
		stacked(i, i, i, i, i, i, eight);
		seldom(i, eight);
		changed(eight);
		literal(10);
		pointer(12);
	}
}
"""


class Folds(Case):
    def candidates(self, compiler, *flags, counting=()):
        self.release = Release(self.dir, {"main.c": FOLDS}, compiler, ("-g", *flags))
        self.files = count(self.release.binary, "--pointer-values", *counting)[1]
        self.report = show(self.release.binary, self.files)
        return {candidate["parameter"]: candidate for candidate in self.report["candidates"]}

    def assert_fold(self, candidate, kind, mark, runs):
        folds = [fold for fold in candidate["folds"] if fold["kind"] == kind]
        self.assertEqual([(fold["line"], fold["runs"]) for fold in folds], [(line_of(FOLDS, f"// {mark}\n"), runs)], candidate)

    def check(self, compiler, *flags):
        found = self.candidates(compiler, *flags)
        self.assertEqual(found["kept"]["count"], 50 * found["by"]["count"])
        self.assertEqual(self.report["candidates"][0]["parameter"], "by")
        self.assertEqual((found["kept"]["saves"], found["kept"]["folds"]), (0, []))
        self.assert_fold(found["by"], "divisor", "divisor", 200 * 64)
        self.assert_fold(found["size"], "size", "size", 200)
        self.assert_fold(found["block"], "library_call", "library_call", 200)
        self.assert_fold(found["action"], "indirect_call", "indirect_call", 200)
        self.assert_fold(found["last"], "divisor", "stacked", 200)
        self.assert_fold(found["half"], "divisor", "in a callee", 200 * 10)
        self.assertIn(("branch", line_of(FOLDS, "// branch")), [(fold["kind"], fold["line"]) for fold in found["flags"]["folds"]])
        self.assertIn("switch", [fold["kind"] for fold in found["kind"]["folds"]])
        bound, = (fold for fold in found["n"]["folds"] if fold["kind"] == "loop_bound")
        self.assertEqual(bound["line"], line_of(FOLDS, "// loop_bound"))
        self.assertIn(bound["runs"], (200 * 4, 200 * 5))  # with the test at the bottom, or at the top
        # What is looked for bounds no loop, a value that a callee may change is lost, and code counts as often as it ran.
        self.assertEqual(found["wanted"]["folds"], [])
        self.assertEqual(found["lost"]["folds"], [])
        self.assertEqual([fold["runs"] for fold in found["rarely"]["folds"] if fold["kind"] == "divisor"], [64])
        self.assertEqual({name for name, candidate in found.items() if candidate["constant_at_call"]}, {"p", "fixed", "afar"})
        # One call is enough if much would fold, but not for the length of a loop.
        self.assertEqual(([fold["runs"] for fold in found["once"]["folds"]][0], "length" in found), (1000, False))
        return found

    def test_gcc(self):
        found = self.check("gcc", "-O2")
        shown = rekindle("show", *self.files, "--binary", self.release.binary, "--src", self.dir, "--topn", "20").stdout
        self.assertIn(f"256 k  divisor at main.c:{line_of(FOLDS, '// divisor')} in divided:  sink = data[i] / by;", shown)
        self.assertRegex(shown, r"literal: fixed is 10 .*\n.*\n +Constant at the call: inlining or LTO is the remedy")
        self.assertRegex(shown, r"pointed: afar is 12 .*\n.*\n +Constant at the call, which must become a direct one")
        self.assertRegex(shown, r"stored: kept is 4 .*\n +Nothing would fold")
        self.assertRegex(shown, r"inner: modulus is 16 .*\n.*\n +That is part of what half in outer would save")
        self.assertNotIn("once", [c["parameter"] for c in show(self.release.binary, self.files, "--min-calls", "2")["candidates"]])
        self.assertIs(self.report["candidates"][found["modulus"]["part_of"] - 1], found["half"])
        page = Page(rekindle("show", *self.files, "--binary", self.release.binary, "--html", "-").stdout)
        self.assertLess(page.text.index("256 k: divisor at main.c"), page.text.index("Inv-1"))

    def test_gcc_unoptimized(self):
        self.check("gcc", "-O0", "-fno-pie", "-no-pie")

    def test_clang(self):
        self.check("clang-19", "-O2")

    def test_samples_are_scaled_up(self):
        self.assertAlmostEqual(self.candidates("gcc", "-O2", counting=("--sample", "3"))["by"]["saves"], 256000, delta=80000)

    def test_counters_in_other_places_give_way_to_guesses(self):
        self.candidates("gcc", "-O2")
        binary = self.release.binary
        files = self.files + count(binary, "--pointer-values", "--function", "divided", name="part")[1]
        rekindle("merge", *files, "-o", self.dir / "all.rkc")
        for given in (files, files[::-1], [self.dir / "all.rkc"]):
            report = show(binary, given)
            self.assertEqual((report["instructions"], report["candidates"][0]["parameter"]), (None, "by"))
        self.assertIn("Savings are guesses", rekindle("show", *files, "--binary", binary).stdout)

    def test_a_released_file_is_ranked_without_block_counts(self):
        stored = ROOT / "tests/fixtures/released"
        (self.dir / "app").write_bytes(gzip.decompress((stored / "app.gz").read_bytes()))
        report = show(self.dir / "app", [stored / "values.rkc.gz"])
        self.assertIsNone(report["instructions"])
        self.assertEqual([(c["parameter"], c["value"], c["count"]) for c in report["candidates"]], [("step", "7", 27)])


class Inputs(SharedCase):
    SOURCE = PRELUDE + r"""
        volatile unsigned sink = 99, eight = 8;
        APART void always(unsigned of_program) { sink += 1000 / of_program; }
        APART void given(unsigned of_input) { sink += 1000 / of_input; }
        APART void extra(unsigned sometimes) { sink += 1000 / sometimes; }
        int main(int argc, char **argv)
        {
            for (volatile int i = 0; i < atoi(argv[1]); i++) {
                always(eight);
                given(atoi(argv[2]));
                if (argv[3]) extra(eight);
            }
        }
    """

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.binary = Release(cls.shared, {"main.c": cls.SOURCE}).binary
        cls.long, = count(cls.binary, name="long", argv=(1900, 4, "extra"))[1]
        cls.short, = count(cls.binary, name="short", argv=(100, 2))[1]

    def overlap(self, *argv, **options):
        return rekindle("overlap", *argv, "--binary", self.binary, **options)

    def test_show_marks_what_holds_in_every_run(self):
        for files in ([self.long, self.short], [self.short, self.long]):
            self.assertEqual(
                {c["parameter"]: (c["holds_in_every_run"], c["runs"], c["least_invariance"])
                 for c in show(self.binary, files)["candidates"]},
                {"of_program": (True, 2, 100), "of_input": (False, 2, 0), "sometimes": (False, 1, 100)})
        text = rekindle("show", self.long, self.short, "--binary", self.binary).stdout
        self.assertRegex(text, r"of_program is 8 .*\n.*\n +Holds in both runs")
        self.assertRegex(text, r"of_input is 4 in 95% .*\n.*\n +Depends on the input: in one run, 0% of")
        self.assertRegex(text, r"sometimes is 8 .*\n.*\n.* in 1 of the 2 runs")
        self.assertNotIn("Holds", rekindle("show", self.long, "--binary", self.binary).stdout)

    def test_overlap(self):
        report = json.loads(self.overlap(self.long, self.short, "--json", "-").stdout)
        self.assertCountEqual(
            [(c["parameter"], c["value"], c["holds_in"], c["other"]["value"]) for c in report["candidates"]],
            [("of_program", "8", "both", "8"), ("of_input", "4", "a", "2"), ("of_input", "2", "b", "4"),
             ("sometimes", "8", "a", None)])
        self.assertAlmostEqual(report["savings_kept"], 1 / 3)
        # Beside the calls' values there are main's two, of which argv is non-null in both.
        self.assertAlmostEqual(report["value_overlap"], 1901 / 5702)
        self.assertIn("B: in 0% of 100 calls; it is 2 in 100%", self.overlap(self.long, self.short).stdout)
        # With too few calls to be a candidate there, a value still holds in the first.
        few = json.loads(self.overlap(self.short, self.long, "--min-calls", "200", "--json", "-").stdout)
        self.assertEqual((few["savings_kept"], few["agreement"]["both"], few["agreement"]["only_b"]), (None, 1, 2))
        same = json.loads(self.overlap(self.long, self.long, "--json", "-").stdout)
        self.assertAlmostEqual(same["value_overlap"], 1)
        self.assertEqual((same["savings_kept"], same["agreement"]["f1"]), (1, 1))

    def test_what_cannot_be_compared_is_refused(self):
        rekindle("overlap", self.long, self.short, status=2)
        floats, = count(self.binary, "--floats", name="floats", argv=(5, 5))[1]
        self.assertIn("instrumented alike", self.overlap(self.long, floats, status=1).stderr)
        fdata = self.dir / "app.fdata"
        fdata.write_text("1 main 0 1 always 0 0 1\n")
        self.assertIn("two of a kind", self.overlap(fdata, self.long, status=1).stderr)
        self.overlap(fdata, fdata, "--min-invariance", "50", status=2)
        rekindle("show", fdata, "--tables", status=2)


class Paths(Case):
    # Unoptimized, so that the compiler does not thread the jumps itself.
    SOURCE = r"""
        volatile int sink;
        int shared = 1;
        void noise(void) { shared = sink; }
        void walk(int x, int y)
        {
            int found = 0; // cleared
            if (x > 10) // first
                sink = 1;
            if (y == x) { // unrelated
                sink = 2;
                found = 1;
            }
            if (x > 5) // implied
                sink = 3;
            if (x != y) // mirrored
                sink = 4;
            if (found) // flag
                sink = 5;
            if (shared) // read
                sink = 6;
            noise();
            if (shared) // read again
                sink = 7;
        }
        int main(void) { for (int i = 0; i < 30; i++) walk(i % 3 ? 20 : 7, 0); }
    """

    def test_outcomes_and_what_decides_them(self):
        def at(mark):
            return line_of(self.SOURCE, f"// {mark}\n")

        for compiler in ("gcc", "clang-19"):
            binary = Release(self.dir / compiler, {"main.c": self.SOURCE}, compiler, ("-O0", "-g")).binary
            counts = binary.with_name("run.rkc")
            rekindle("instrument", binary, "-o", binary.with_name("inst"), "--paths")
            run(binary.with_name("inst"), env={**os.environ, "REKINDLE_PROFILE": str(counts)})
            paths = {path["count"]: {branch["line"]: branch for branch in path["branches"]}
                     for path in show(binary, [counts], "--function", "walk")["counted"]["paths"]}
            both = {at("mirrored"): ("branch", at("unrelated")), at("flag"): ("constant", at("cleared"))}
            for runs, expected in ((20, {**both, at("implied"): ("branch", at("first"))}), (10, both)):
                self.assertEqual(len(paths[runs]), 7)
                self.assertEqual({line: (branch["decided_by"]["kind"], branch["decided_by"]["line"])
                                  for line, branch in paths[runs].items() if branch["decided_by"]}, expected, compiler)
            self.assertEqual([(paths[runs][at("first")]["outcome"], paths[runs][at("first")]["to"]["line"]) for runs in (20, 10)],
                             [("not_taken", at("first") + 1), ("taken", at("unrelated"))])
            self.assertIn(f"branch at main.c:{at('implied')} not taken, to main.c:{at('implied') + 1}; "
                          f"decided by the branch at main.c:{at('first')}\n", rekindle("show", counts, "--binary", binary).stdout)


if __name__ == "__main__":
    unittest.main()
