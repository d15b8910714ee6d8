"""A pack gives a compiler its sample profile before the new release is built."""
import re
import shutil
import unittest

import edits
import toolchains
from compilers import read_afdo, read_text
from support import EVERY_EDGE, ROOT, Case, Release, rekindle

CXX = """\
volatile int sink;
struct Tally {
	int sum;
	__attribute__((noinline)) Tally(int start) : sum(start) {
		sink = start; /* the first
		                 { of two lines */
	}
	int add(int x) {
		if (x % 5 == 0)
			sink = x;
		return sum += x;
	}
};
void unused() {
	if (sink) {
		sink = 2;
	}
}
int main() {
	for (int i = 0; i < 100; i++) {
		Tally tally(i);
		auto twice = [&](int x) { return tally.add(x) + tally.add(x + sink); };
		sink = twice(i); // both
	}
}
"""
# A line that did not run changes too, so that the pack cannot restore it.
NEW_CXX = ("// Tallies.\n" + CXX.replace("if (sink) {", "if (sink > 1) {").replace("// both", "// each")
           .replace("\t\tif (x % 5", "\t\t// Rarely.\n\n\t\tif (x % 5").replace("\t\tsink = start;", "\n\t\tsink = start;")
           .replace("\t\tTally tally", "\t\t// One for each.\n\t\tTally tally"))
# The symbols of these lines are not the names that stand in them.
UNLIKE = """\
volatile int sink;
struct Shape { virtual int area(int) = 0; };
struct A : Shape { int area(int x) override { return x * 2; } };
struct B : Shape { int area(int x) override { return x + sink; } };
#define HANDLER(name) extern "C" __attribute__((noinline)) void handle_##name(int x)
HANDLER(put) {
	sink = x;
}
int main() {
	Shape *shapes[] = {new A, new B};
	for (int i = 0; i < 100; i++)
		handle_put(shapes[sink % 5 == 0]->area(i));
}
"""


class FromPack(Case):
    def both_ways(self, old_files, new_files, compiler, flags, form):
        """The profiles carried from the old build and from its pack."""
        old = Release(self.dir / "old", old_files, compiler, ["-O2", "-g", "-I.", *flags])
        new = Release(self.dir / "new", new_files, compiler, ["-I."]).src
        pack, outputs = self.dir / "app.rkp", (self.dir / "from build", self.dir / "from pack")
        profile = old.profile(flags=EVERY_EDGE)
        rekindle("carry", profile, "--old", old.binary, "--old-src", old.src, "--new-src", new, "--format", form, "-o", outputs[0])
        rekindle("pack", profile, "--binary", old.binary, "--src", old.src, "-o", pack)
        shutil.rmtree(old.src)
        self.assertNotIn("warning", rekindle("carry", pack, "--new-src", new, "--format", form, "-o", outputs[1]).stderr)
        return outputs

    def test_each_kind_of_edit(self):
        self.assertEqual(*map(read_text, self.both_ways(edits.OLD, edits.NEW, "clang-19", ["-fdebug-info-for-profiling"], "llvm-sample")))

    def test_functions_that_share_a_line_or_come_from_a_macro_keep_their_names(self):
        built, packed = (set(re.findall(r"(?m)^(\w+):", path.read_text())) for path in self.both_ways(
            {"a.cc": UNLIKE}, {"a.cc": UNLIKE.replace("x * 2", "x * 3")}, "clang++-19", [], "llvm-sample"))
        self.assertEqual(built, {"main", "handle_put", "_ZN1A4areaEi", "_ZN1B4areaEi"})
        self.assertEqual(packed, built)

    def test_constructors_lambdas_and_comments(self):
        built, packed = map(read_text, self.both_ways({"a.cc": CXX}, {"a.cc": NEW_CXX}, "clang++-19", ["-fdebug-info-for-profiling"], "llvm-sample"))
        self.assertEqual(packed["_ZN5TallyC2Ei", "2"], 100)
        self.assertEqual(packed, built)

    def test_knows_which_gcc_built_it(self):
        self.assertEqual(*map(read_afdo, self.both_ways(edits.OLD, edits.NEW, toolchains.gcc(14), [], "gcc-afdo")))

    def test_needs_sources(self):
        old = Release(self.dir / "old", edits.OLD, flags=["-g", "-I."])
        pack, output = self.dir / "app.rkp", self.dir / "out"
        rekindle("pack", old.profile(), "--binary", old.binary, "-o", pack)
        done = rekindle("carry", pack, "--new-src", old.src, "--format", "llvm-sample", "-o", output, status=2)
        self.assertIn("packed without --src", done.stderr)
        done = rekindle("carry", ROOT / "tests/fixtures/pack-v1.rkp", "--new-src", self.dir, "--format", "llvm-sample",
                        "-o", output, status=1)
        self.assertIn("holds none of the sources", done.stderr)
        self.assertFalse(output.exists())


if __name__ == "__main__":
    unittest.main()
