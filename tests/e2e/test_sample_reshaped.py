"""Carries compilers' profiles across a formatter's run, and across renumbered lambdas."""
import re
import unittest
from itertools import product

from compilers import read_afdo, read_text
from support import carry_flags, rekindle
from test_carry_reshaped import FIRST, KEEP, LAMBDAS, Reshaped, inside

CLANG = "clang", "-fdebug-info-for-profiling"
DENSE = KEEP + """\
KEEP void rare(unsigned x) { sink += x; }
KEEP void often(unsigned x) { sink ^= x; }
static inline void note(unsigned x) { sink = x; }
void (*volatile hook)(unsigned) = often;
KEEP void sift(unsigned x) {
    if (x % 50 == 0) { rare(x); note(x); } else if (x % 4) { often(x); hook(x); }
    if (x > 2700) return; sink = 1; if (x % 9 == 1) rare(1);
}
int main(void) {
    for (unsigned i = 0; i < 3000; i++) sift(i);
    return 0;
}
"""
SPREAD = KEEP + """\
KEEP void rare(unsigned x)
{
    sink += x;
}
KEEP void often(unsigned x)
{
    sink ^= x;
}
static inline void note(unsigned x)
{
    sink = x;
}
void (*volatile hook)(unsigned) = often;
KEEP void sift(unsigned x)
{
    if (x % 50 == 0) {
        rare(x);
        note(x);
    } else if (x % 4) {
        often(x);
        hook(x);
    }
    if (x > 2700)
        return;
    sink = 1;
    if (x % 9 == 1)
        rare(1);
}
int main(void)
{
    for (unsigned i = 0; i < 3000; i++)
        sift(i);
    return 0;
}
"""
HIDDEN_LAMBDA = KEEP + """\
#define ADDER [](unsigned x) { sink += x; }
void (*volatile hooks[3])(unsigned);
int main()
{
    hooks[0] = ADDER;
    // FIRST
    hooks[1] = [](unsigned x) KEEP {
        if (x % 4)
            sink ^= x;
    };
    for (unsigned i = 0; i < 4000; i++)
        hooks[1](i);
}
"""
SORTS = "#include <algorithm>\n" + KEEP + """\
unsigned v[900], seed = 1;
int main()
{
    for (auto &x : v)
        x = seed = seed * 1664525 + 1013904223;
    // FIRST
    std::sort(v, v + 900, [](unsigned a, unsigned b) { return a % 1000 < b % 1000; });
    std::sort(v, v + 200, [](unsigned a, unsigned b) { return a > b; });
}
"""


def lines(counts, pattern):
    """The counts of lines and calls in the functions that match, without code that has no line."""
    return {path: count for path, count in counts.items()
            if re.search(pattern, path[0]) and path[-1] not in ("total", "head") and count
            and not any(re.match(r"65\d\d\d", part) for part in path)}


class Samples(Reshaped):
    def carry_samples(self, old, new, form="llvm-sample", built=True):
        """The carried profile, and that of a run of the new build."""
        for release in old, new:
            rekindle("convert", self.exact(release), "--binary", release.binary, "--format", form,
                     "-o", release.src / "own.prof")
        flags = carry_flags(old, new)
        rekindle("carry", old.src / "own.prof", *flags[:2], *flags[2 if built else 4:],
                 "-o", new.src / "carried.prof")
        read = read_text if form == "llvm-sample" else read_afdo
        return read(new.src / "carried.prof"), read(new.src / "own.prof")


class Formatter(Samples):
    def test_split_and_joined(self):
        dense, spread = self.build(DENSE, SPREAD, *CLANG)
        for old, new in (dense, spread), (spread, dense):
            with self.subTest(new.src.name):
                carried, fresh = self.carry_samples(old, new)
                self.assertEqual(lines(carried, "sift|rare|often"), lines(fresh, "sift|rare|often"))

    def test_split_without_a_new_build(self):
        carried, _ = self.carry_samples(*self.build(DENSE, SPREAD, *CLANG), built=False)
        for path, count in {("2",): 3000, ("3", "rare"): 60, ("4", "note", "2"): 60,
                            ("6", "often"): 2220, ("7", "often"): 2220, ("11",): 2701,
                            ("13", "rare"): 300}.items():
            self.assertEqual(carried.get(("sift", *path)), count, path)

    def test_split_and_edited(self):
        edited = SPREAD.replace("often(x);\n", "often(x + 1);\n        sink = 2;\n")
        carried, fresh = self.carry_samples(*self.build(DENSE, edited, *CLANG))
        fresh = lines(fresh, "sift")
        self.assertEqual({path: carried.get(path) for path in fresh}, fresh)

    def test_gcc_gives_every_part_the_count_of_its_line(self):
        carried, fresh = self.carry_samples(*self.build(DENSE, SPREAD, "gcc"), form="gcc-afdo")
        self.assertEqual(carried["sift", "7", "often"], 2220)
        self.assertEqual(carried["sift", "4", "note", "2"], 60)
        for path, count in lines(fresh, "sift").items():
            self.assertGreaterEqual(carried.get(path, 0), count, path)

    def test_branches_of_a_binary(self):
        edited = SPREAD.replace("    sink = 1;\n", "    sink = 1;\n    sink = x;\n")
        for compiler in "gcc", "clang":
            with self.subTest(compiler):
                carried, fresh = self.carry(*self.build(DENSE, edited, compiler))
                self.assertEqual(inside(carried, "sift"), inside(fresh, "sift"))


class Lambdas(Samples):
    def test_added_and_removed(self):
        more = LAMBDAS.replace("// FIRST", FIRST)
        for form, *compiler in ("gcc-afdo", "g++"), ("llvm-sample", "clang++", CLANG[1]):
            for inlining in "", "KEEP":
                few, many = self.build(LAMBDAS, more, *compiler, f"-DINLINING={inlining}",
                                       name="main.cc")
                for (old, new), built in product([(few, many), (many, few)], [True, False]):
                    with self.subTest(form, inlining=inlining, old=old.src.name, built=built):
                        carried, fresh = self.carry_samples(old, new, form, built)
                        self.assertIn(4000, fresh.values())
                        self.assertEqual(lines(carried, "thunk|_ZZ4main"),
                                         lines(fresh, "thunk|_ZZ4main"))

    def test_a_number_that_the_text_does_not_explain_goes_to_no_other_lambda(self):
        """A macro makes the first lambda. The new second one, which never runs, has the old number of the busy one."""
        never = "hooks[2] = [](unsigned x) {\n        sink = 7 / x;\n    };"
        for edit, kept in ("sink = 1;", True), (never, False):
            old, new = self.build(HIDDEN_LAMBDA, HIDDEN_LAMBDA.replace("// FIRST", edit), "g++", name="main.cc")
            carried, _ = self.carry_samples(old, new, "gcc-afdo", False)
            self.assertEqual(bool(lines(carried, "UljE0_")), kept)

    def test_instances_of_library_templates(self):
        never = "if (sink == 7) std::sort(v, v + 9, [](unsigned a, unsigned b) { return a / 3 < b / 3; });"
        old, new = self.build(SORTS, SORTS.replace("// FIRST", never), "g++", name="main.cc")
        for built in True, False:
            with self.subTest(built=built):
                carried, fresh = self.carry_samples(old, new, "gcc-afdo", built)
                self.assertEqual(lines(carried, "introsort"), lines(fresh, "introsort"))
        carried, fresh = self.carry(old, new)
        self.assertEqual(len({name for name, *_ in inside(fresh, "introsort")}), 2)
        self.assertEqual({key: carried[key] for key in inside(fresh, "introsort")},
                         inside(fresh, "introsort"))


if __name__ == "__main__":
    unittest.main()
