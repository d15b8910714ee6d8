"""What a brief run of the new build adds to a carry."""
import json
import unittest
from collections import Counter

from compilers import read_afdo, read_llvm
from support import EVERY_EDGE, Release, SharedCase, calls_from, carry_flags, read_fdata, rekindle, run

LEAVES = ("first tenth odd last left right complain add sub mul quot rem shift rotate "
          "old_handler new_handler visit nested").split()
OLD = """\
#include <stdlib.h>
#define KEEP __attribute__((noinline))
volatile int sink, bias, broken;
""" + "".join(f"KEEP void {name}(int x)\n{{\n    sink += x * {2 * k + 3};\n}}\n"
              for k, name in enumerate(LEAVES[:-2]) if name not in ("left", "right", "shift", "rotate", "new_handler")) + """\
//FUNCTIONS
void (*volatile handlers[2])(int) = {old_handler, old_handler};

KEEP int step(int i)
{
    first(i);
    //BRANCH
    if (i % 10 == 0)
        tenth(i);
    if (i % 2)
        odd(i);
    last(i);
    return sink;
}

KEEP int execute(int op, int x)
{
    switch (op) {
    case 0: add(x);
        return sink + 1;
    case 1: sub(x);
        return sink + 2;
    case 2: mul(x);
        return sink + 3;
    case 3: quot(x);
        return sink + 4;
    case 4: rem(x);
        return sink + 5;
    //CASES
    }
    return 0;
}

KEEP int notify(int which, int x)
{
    handlers[which](x);
    return sink;
}

KEEP int serve(int i)
{
    if (broken) {
        complain(i);
        return -1;
    }
    int special = i % 100 < bias;
    int sum = step(i);
    sum += execute(i % 4 ? i % 5 : 5 + (bias < 50), i);
    sum += notify(special, i);
    //CALLBACK
    return sum;
}

int main(int argc, char **argv)
{
    int n = atoi(argv[1]);
    bias = atoi(argv[2]);
    broken = atoi(argv[3]);
    for (int i = 0; i < n; i++)
        sink += serve(i);
    return 0;
}
"""
NEW = OLD.replace("//FUNCTIONS", "".join(
    f"KEEP void {name}(int x)\n{{\n    sink ^= x >> {k + 1};\n    sink -= {k + 100};\n}}\n"
    for k, name in enumerate(["left", "right", "shift", "rotate", "new_handler", "nested"])) + """\
KEEP int by_size(const void *a, const void *b)
{
    nested(1);
    return *(const int *)a - *(const int *)b;
}
int pair[2];
""").replace("//BRANCH", """if (i % 100 < bias)
        left(i);
    else
        right(i);""").replace("//CASES", """case 5: shift(x);
        return sink + 6;
    case 6: rotate(x);
        return sink + 7;""").replace("old_handler}", "new_handler}").replace(
    "//CALLBACK", "qsort(pair, 2, sizeof(*pair), by_size);")
# The new check in `step` is the one that fails.
CHECKED = NEW.replace("    first(i);\n", "    if (bias < 0) {\n        complain(-i);\n        return -2;\n    }\n    first(i);\n")

RUNS = 10000  # of the old workload; a hint has 200


def record(release, name, *argv):
    return release.profile(*argv, flags=EVERY_EDGE).rename(release.src / f"{name}.fdata")


class Hinted(SharedCase):
    """The new build's behaviour depends on an argument, so only a hint can tell it."""
    compiler, flags = "gcc", ["-O2", "-g", "-fno-reorder-blocks-and-partition", "-fno-ipa-icf"]

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.old, cls.new = (Release(cls.shared / name, {"main.c": text}, cls.compiler, cls.flags)
                            for name, text in (("old", OLD), ("new", CHECKED)))
        cls.profile = record(cls.old, "workload", RUNS, 90, 0)
        cls.mostly = record(cls.new, "mostly", 200, 90, 0)
        for name, argv in {"seldom": (200, 10, 0), "errors": (200, 90, 1), "refused": (200, -1, 0),
                           "idle": (0, 0, 0)}.items():
            run(cls.new.src / "app.inst", *argv)
            setattr(cls, name, (cls.new.src / "app.fdata").rename(cls.new.src / f"{name}.fdata"))

    def command(self, name, source, hints, *flags, **options):
        return rekindle(name, source, *carry_flags(self.old, self.new),
                        *(word for hint in hints for word in ("--hint", hint)), *flags, **options)

    def carry(self, *hints, source=None, flags=()):
        self.stderr = self.command("carry", source or self.profile, hints, "-o", self.dir / "out",
                                   "--json", self.dir / "json", *flags).stderr
        self.summary = json.loads((self.dir / "json").read_text())
        return self.dir / "out"

    def assert_about(self, count, expected, margin=RUNS // 25):
        self.assertAlmostEqual(count, expected, delta=margin)

    def assert_refuses_bad_hints(self, source):
        (self.dir / "empty").touch()
        for hint, cause in ((self.dir / "missing", "No such file"), (self.dir / "empty", "empty|no records"),
                            (self.profile, "only [0-9.]+%")):
            with self.subTest(hint=hint.name):
                done = self.command("carry", source, [self.mostly, hint], "-o", self.dir / "no", status=1)
                self.assertRegex(done.stderr, rf"\Arekindle: a hint must be a profile of the new build: "
                                              rf".*{hint.name}.*({cause}).*\n\Z")
                self.assertFalse((self.dir / "no").exists())


class Blocks(Hinted):
    def calls(self, caller, *hints):
        return Counter(calls_from(read_fdata(self.carry(*hints)), caller))

    def test_a_new_branch_goes_as_in_the_hint(self):
        for hint, share in ((self.mostly, 0.9), (self.seldom, 0.1)):
            calls = self.calls("step", hint)
            self.assert_about(calls["left"], share * RUNS, 500)
            self.assertEqual(calls["left"] + calls["right"], RUNS)
            self.assertEqual([calls[name] for name in ("first", "tenth", "odd", "complain")], [RUNS, 1000, 5000, 0])
        self.assert_bolt_accepts(self.new.binary, self.dir / "out")

    def test_the_hint_chooses_among_new_cases(self):
        for hint, taken, other in ((self.mostly, "shift", "rotate"), (self.seldom, "rotate", "shift")):
            calls = self.calls("execute", hint)
            # Of 2,500; the way past all cases keeps a part of its carried count.
            self.assertIn(calls[taken], range(1400, 2600))
            self.assertLess(calls[other], 100)

    def test_a_new_target_takes_its_share_of_an_indirect_call(self):
        self.assertEqual(self.calls("notify")["new_handler"], 0)
        for hint, share in ((self.mostly, 0.9), (self.seldom, 0.1)):
            calls = self.calls("notify", hint)
            self.assert_about(calls["new_handler"], share * RUNS, 500)
            self.assert_about(calls["new_handler"] + calls["old_handler"], RUNS, 1)

    def test_a_callback_from_a_library_is_warm(self):
        self.assertEqual(self.calls("by_size"), {})
        self.assertTrue(RUNS / 50 <= self.calls("by_size", self.mostly)["nested"] <= RUNS)

    def test_repeated_hints_add_up_in_any_order(self):
        half = self.calls("execute", self.mostly)["shift"] / 2
        calls = self.calls("execute", self.mostly, self.seldom)
        self.assert_about(calls["shift"], half, 100)
        self.assert_about(calls["rotate"], half, 100)
        self.assertEqual([hint["used"] for hint in self.summary["hints"]], [True, True])
        self.assertEqual(self.calls("execute", self.seldom, self.mostly), calls)

    def test_a_hint_of_error_paths_changes_nothing(self):
        for others in ([], [self.mostly]):
            expected = self.carry(*others).read_bytes()
            self.assertEqual(self.carry(*others, self.errors).read_bytes(), expected)
            self.assertLess(self.summary["hints"][-1]["coverage_percent"], 20)

    def test_a_hint_that_does_nothing_is_called_unused(self):
        self.carry(self.idle)
        self.assertFalse(self.summary["hints"][0]["used"])
        self.assertIn("too unlike the old workload", self.stderr)

    def test_a_new_check_that_fails_in_the_hint_is_not_believed(self):
        self.assertEqual(self.calls("step", self.refused), self.calls("step"))

    def test_bad_hints_are_refused(self):
        self.assert_refuses_bad_hints(self.profile)

    def test_every_format_has_the_callback(self):
        for name in ("fdata", "llvm-sample", "llvm-sample-binary", "gcc-afdo", "lld-order", "gold-order", "ld-script"):
            with self.subTest(format=name):
                self.assertNotIn(b"by_size", self.carry(flags=["--format", name]).read_bytes())
                self.assertIn(b"by_size", self.carry(self.mostly, flags=["--format", name]).read_bytes())

    def test_a_carried_symbol_order_takes_in_what_the_hint_ran(self):
        order = self.dir / "order"
        rekindle("convert", self.profile, "--binary", self.old.binary, "--format", "lld-order", "-o", order)
        plain, hinted = (self.carry(*hints, source=order).read_text().split() for hints in ([], [self.mostly]))
        self.assertFalse({"by_size", "new_handler"} & set(plain))
        self.assertLessEqual({"by_size", "new_handler", "left", "shift"}, set(hinted))
        listed = order.read_text().split()
        self.assertEqual([name for name in hinted if name in listed], listed)

    def test_check_and_explain_take_hints(self):
        self.carry(self.mostly)
        checked = json.loads(self.command("check", self.profile, [self.mostly], "--json", "-").stdout)
        self.assertEqual(checked["output_percent"], self.summary["output_percent"])
        self.assertGreater(checked["output_percent"]["hinted"], 10)
        self.assertLess(checked["output_percent"]["guessed"], 3)
        for hints, ground in (([], "guessed"), ([self.mostly], "hinted")):
            self.assertRegex(self.command("explain", self.profile, hints, "--function", "left").stdout,
                             rf"\d+  {ground} +main.c")

    def test_threads_do_not_show(self):
        self.assertEqual(len({self.carry(self.mostly, self.seldom, flags=["-j", jobs]).read_bytes()
                              for jobs in (1, 2, 7)}), 1)


class GccLines(Hinted):
    """The input is a compiler's profile."""
    format, read = "gcc-afdo", staticmethod(read_afdo)

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.lines = cls.convert(cls.profile, cls.old)

    @classmethod
    def convert(cls, profile, release):
        path = profile.with_suffix(".lines")
        rekindle("convert", profile, "--binary", release.binary, "--format", cls.format, "-o", path)
        return path

    def counts(self, *hints, flags=()):
        return Counter(self.read(self.carry(*hints, source=self.lines, flags=flags)))

    def at(self, counts, function, text, *target):
        """The highest count on the first line of the function with that text."""
        lines = CHECKED.splitlines()
        start = next(k for k, line in enumerate(lines) if line.startswith("KEEP") and f" {function}(" in line)
        offset = next(k for k, line in enumerate(lines[start:]) if text in line)
        return max((count for (name, site, *rest), count in counts.items()
                    if (name, site.split(".")[0], *rest) == (function, str(offset), *target)), default=0)

    def test_new_lines_and_their_callees_go_as_in_the_hint(self):
        for hint, share, case in ((self.mostly, 9000, "shift"), (self.seldom, 1000, "rotate")):
            counts = self.counts(hint)
            self.assertEqual([self.at(counts, "step", f"{name}(") for name in ("left", "tenth", "complain")],
                             [share, 1000, 0])
            self.assertEqual(self.at(counts, "execute", case), 2500)
            self.assertEqual([counts[name, "head"] for name in ("left", "right", case, "complain")],
                             [share, RUNS - share, 2500, 0])
            self.assertEqual(counts["shift", "head"] + counts["rotate", "head"], 2500)
            self.assertEqual(self.at(counts, "left", "sink ^="), share)
            self.assertEqual(self.at(counts, "step", "left(", "left"), 0 if self.format == "gcc-afdo" else share)

    def test_a_new_target_takes_its_share_of_an_indirect_call(self):
        counts = self.counts(self.mostly)
        self.assertEqual([self.at(counts, "notify", "handlers", name) for name in ("new_handler", "old_handler")],
                         [9000, 1000])
        self.assertEqual(counts["new_handler", "head"], 9000)

    def test_a_callback_from_a_library_is_warm(self):
        self.assertEqual(self.at(self.counts(), "by_size", "nested"), 0)
        counts = self.counts(self.mostly)
        self.assertTrue(RUNS / 20 <= self.at(counts, "by_size", "nested") == counts["nested", "head"] <= RUNS)

    def test_repeated_hints_add_up(self):
        counts = self.counts(self.mostly, self.seldom)
        self.assert_about(counts["shift", "head"], 1250, 100)
        self.assert_about(counts["rotate", "head"], 1250, 100)

    def test_hints_of_error_paths_change_nothing(self):
        plain = self.counts()
        self.assertEqual(self.counts(self.errors), plain)
        self.assertFalse(self.summary["hints"][0]["used"])
        refused = self.counts(self.refused)
        for text in ("complain(", "left("):
            self.assertEqual(self.at(refused, "step", text), self.at(plain, "step", text))

    def test_a_compilers_profile_is_a_hint_too(self):
        counts = self.counts(self.convert(self.mostly, self.new))
        self.assertEqual(self.at(counts, "step", "left("), 9000)
        self.assertEqual(counts["new_handler", "head"], 9000)

    def test_bad_hints_are_refused(self):
        self.assert_refuses_bad_hints(self.lines)
        done = rekindle("carry", self.lines, "--old", self.old.binary, "--old-src", self.old.src, "--new-src",
                        self.new.src, "--hint", self.mostly, "-o", self.dir / "no", status=2)
        self.assertIn("--new BIN", done.stderr)

    def test_the_summary_says_what_the_output_rests_on(self):
        def weight(counts):
            return sum(count for key, count in counts.items() if len(key) == 2 and key[1][0].isdigit())
        carried = weight(self.counts(flags=["--disable", "new-code"]))
        self.assertEqual(self.summary["output_percent"], {"carried": 100, "hinted": 0, "guessed": 0})
        added = 100 - 100 * carried / weight(self.counts())
        self.assertAlmostEqual(self.summary["output_percent"]["guessed"], added, 2)
        self.assertEqual(self.summary["guesses"][0]["name"], "step")
        self.assertRegex(self.stderr, r"Largest guesses\n +[0-9.]+%  step\n")
        self.command("check", self.lines, [], "--max-guessed", added + 0.1)
        self.assertIn("--max-guessed", self.command("check", self.lines, [], "--max-guessed", added - 0.1, status=3).stderr)
        self.command("check", self.lines, [self.mostly], "--max-guessed", added - 0.1)
        share = 100 * carried / weight(self.counts(self.mostly))
        self.assertAlmostEqual(self.summary["output_percent"]["carried"], share, 2)
        self.assertAlmostEqual(sum(self.summary["output_percent"].values()), 100, 2)
        self.assertGreater(self.summary["output_percent"]["hinted"], 15)

    def test_threads_do_not_show(self):
        self.assertEqual(len({self.carry(self.mostly, self.seldom, source=self.lines, flags=["-j", jobs]).read_bytes()
                              for jobs in (1, 7)}), 1)


class ClangLines(GccLines):
    compiler, flags = "clang-19", ["-O2", "-g", "-fdebug-info-for-profiling", "-fbasic-block-address-map"]
    format, read = "llvm-sample", staticmethod(read_llvm)

    def test_carried_clusters_take_in_what_the_hint_ran(self):
        clusters = self.dir / "clusters"
        rekindle("convert", self.profile, "--binary", self.old.binary, "--format", "propeller", "-o", clusters)
        for source in (clusters, self.profile):
            plain, hinted = (self.carry(*hints, source=source, flags=["--format", "propeller"]).read_text()
                             for hints in ([], [self.mostly]))
            for name in ("by_size", "new_handler"):
                self.assertNotIn(f"f {name}\n", plain)
                self.assertIn(f"f {name}\n", hinted)


if __name__ == "__main__":
    unittest.main()
