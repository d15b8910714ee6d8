"""What a carry makes of code that the old profile does not cover, with no hint, and what it says of that."""
import json
import random
import unittest
from collections import Counter

from support import (EVERY_EDGE, ROOT, Case, Release, SharedCase, calls_from, carry_flags, function_name, read_fdata,
                     rekindle, run)
from test_page import visit

FLAGS = ["-O2", "-g", "-fno-reorder-blocks-and-partition"]
RUNS = 10000
HEAD = """\
#define KEEP __attribute__((noipa))
volatile int sink, mode, size = 3;
KEEP void leaf(int x) { sink += x; }
KEEP void other(int x) { sink ^= x * 7; }
"""
COSTLY = """\
KEEP int costly(int n)
{
    int sum = 0;
    for (int i = 0; i < n; i++)
        sum += sink * i;
    return sum;
}
"""


def program(functions, body, before=""):
    """`serve` has that body, and is called RUNS times."""
    return {"main.c": f"""{HEAD}{functions}
KEEP int serve(int i)
{{
    other(i);
{body}
    return sink;
}}
int main(void)
{{
    {before}
    for (int i = 0; i < {RUNS}; i++)
        serve(i);
    return 0;
}}
"""}


def entries(counts):
    calls = Counter()
    for (source, _, target, to), count in counts.items():
        if to == 0 and source != target:
            calls[function_name(target)] += count
    return calls


def peak(counts, function):
    return max((count for key, count in counts.items() if function_name(key[0]) == function), default=0)


class Flow(Case):
    def carry(self, old_files, new_files, edit=lambda records: records):
        old, new = Release(self.dir / "old", old_files, flags=FLAGS), Release(self.dir / "new", new_files, flags=FLAGS)
        profile = old.profile(flags=EVERY_EDGE)
        profile.write_text("".join(edit(profile.read_text().splitlines(keepends=True))))
        self.summary = json.loads(rekindle("carry", profile, *carry_flags(old, new), "-o", self.dir / "out",
                                           "--json", "-").stdout)
        return read_fdata(self.dir / "out")

    def test_a_new_test_does_not_multiply_a_costly_call(self):
        counts = self.carry(program(COSTLY, "    leaf(i);", "costly(500);"),
                            program(COSTLY, "    if (mode)\n        costly(i);\n    leaf(i);", "costly(500);"))
        self.assertIn(entries(counts)["costly"], range(1, 5))
        self.assertIn(peak(counts, "costly"), range(499, 2001))
        self.assertEqual(entries(counts)["leaf"], RUNS)

    def test_guesses_do_not_multiply_down_a_chain_of_loops(self):
        chain = "KEEP void level6(int x) { sink -= x; }\n" + "".join(
            f"KEEP void level{k}(int x)\n{{\n    for (int j = 0; j < size; j++)\n        level{k + 1}(x + j * {k + 2});\n}}\n"
            for k in reversed(range(6)))
        counts = self.carry(program("", "    leaf(i);"), program(chain, "    leaf(i);", "level0(1);"))
        self.assertEqual(entries(counts)["level0"], 1)
        self.assertGreater(entries(counts)["level6"], 0)
        self.assertLessEqual(max(peak(counts, f"level{k}") for k in range(7)), 32)
        self.assertLess(self.summary["output_percent"]["guessed"], 1)

    def test_an_old_callee_raises_the_new_code_that_calls_it(self):
        old = "KEEP void batch(int x)\n{\n    for (int j = 0; j < 200; j++)\n        leaf(j);\n}\n"
        new = ("volatile int pending;\nKEEP void drain(void)\n{\n    while (--pending >= 0)\n        leaf(sink & 3);\n}\n"
               "KEEP void batch(int x)\n{\n    pending = 200;\n    drain();\n    sink = 0;\n}\n")
        body = "    if (i % 100 == 0)\n        batch(i);"
        counts = self.carry(program(old, body), program(new, body))
        self.assertEqual(entries(counts)["drain"], 100)
        self.assertAlmostEqual(calls_from(counts, "drain")["leaf"], 20000, delta=1000)

    def test_a_function_that_lost_its_callers_cools(self):
        helper = "KEEP void helper(int x)\n{\n    if (x & 1)\n        leaf(x);\n    sink++;\n}\n"
        counts = self.carry(program(helper, "    helper(i);", "helper(1);"), program(helper, "", "helper(1);"))
        self.assertIn(calls_from(counts, "helper")["leaf"], range(1, RUNS // 30))
        self.assertEqual(entries(counts)["other"], RUNS)

    def test_a_function_under_an_unseen_caller_gets_counts(self):
        """Neither `outer` nor `inner` has records of its own, and only `inner` can have called `known`."""
        functions = ("KEEP void known(int x)\n{\n    if (x & 3)\n        leaf(x);\n    sink++;\n}\n"
                     "KEEP void inner(int x)\n{\n    if (mode)\n        return;\n    known(x);\n    sink--;\n}\n"
                     "KEEP void outer(int x)\n{\n    if (size)\n        inner(x);\n    sink *= 3;\n}\n")
        files = program(functions, "    outer(i);")
        counts = self.carry(files, files, lambda records: [r for r in records if r.split()[1] not in ("outer", "inner")])
        self.assertAlmostEqual(calls_from(counts, "inner").get("known", 0), RUNS, delta=RUNS / 5)
        self.assertAlmostEqual(calls_from(counts, "outer").get("inner", 0), RUNS, delta=RUNS / 5)
        self.assertEqual(calls_from(counts, "known"), {"leaf": 7500})


class Tally(SharedCase):
    """The example program, which is large enough to show its compiler's habits."""

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.files = {path.name: path.read_text() for path in sorted((ROOT / "examples/tally").iterdir())}
        cls.plain = Release(cls.shared / "plain", cls.files, flags=FLAGS)
        cls.workload = run("awk", "-f", ROOT / "examples/shop.awk").stdout
        cls.profile = cls.plain.profile(flags=EVERY_EDGE, input=cls.workload)

    def carry(self, profile, new):
        return json.loads(rekindle("carry", profile, *carry_flags(self.plain, new), "-o", self.dir / "out",
                                   "--json", "-").stdout)

    def test_unsampled_code_stays_faint(self):
        chance, lines = random.Random(1), []
        for record in self.profile.read_text().splitlines():
            *place, count = record.split(" ")
            samples = int(int(count) / 20000 + chance.random())
            lines += [" ".join([*place, str(samples)]) + "\n"] * (samples > 0)
        thin = self.dir / "thin.fdata"
        thin.write_text("".join(lines))
        summary = self.carry(thin, self.plain)
        self.assertTrue(summary["sparse"])
        sampled, counts = read_fdata(thin), read_fdata(self.dir / "out")
        seen = {function_name(key[side]) for key in sampled for side in (0, 2)}
        unseen = {function_name(key[0]) for key in read_fdata(self.profile)} - seen - {"[unknown]"}
        self.assertGreater(len(unseen), 5)
        self.assertLessEqual(max(peak(counts, name) for name in unseen), summary["scale"] / 4)
        self.assertAlmostEqual(sum(counts.values()) / summary["scale"] / sum(sampled.values()), 1, delta=0.1)

    def test_a_plain_build_is_not_taken_for_one_with_a_profile(self):
        self.assertFalse(self.carry(self.profile, self.plain)["profiled_layout"])

    def test_a_build_with_a_profile_is_recognised(self):
        trained = Release(self.dir / "new", self.files, flags=[*FLAGS, "-fprofile-generate"])
        run(trained.binary, input=self.workload)
        trained = Release(self.dir / "new", self.files, flags=[*FLAGS, "-fprofile-use", "-Werror=missing-profile"])
        self.assertTrue(self.carry(self.profile, trained)["profiled_layout"])


class Reports(SharedCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        added = ("KEEP void large(int x)\n{\n    for (int j = 0; j < size; j++)\n        sink = sink * x + sink / (j + 1);\n}\n"
                 "KEEP void small(int x)\n{\n    if (mode)\n        sink = x;\n}\n")
        cls.old = Release(cls.shared / "old", program("", "    leaf(i);"), flags=FLAGS)
        cls.new = Release(cls.shared / "new", program(added, "    leaf(i);\n    large(i);\n    small(i);"), flags=FLAGS)
        cls.profile = cls.old.profile(flags=EVERY_EDGE)

    def check(self, *flags, new=None, **options):
        return rekindle("check", self.profile, *carry_flags(self.old, new or self.new), *flags, **options)

    def summary(self, **options):
        return json.loads(self.check("--json", "-", **options).stdout)

    def test_the_shares_add_up_and_name_the_largest_guess(self):
        summary = self.summary()
        shares = summary["output_percent"]
        self.assertAlmostEqual(sum(shares.values()), 100, 2)
        self.assertEqual(shares["hinted"], 0)
        self.assertTrue(15 < shares["guessed"] < 70, shares)
        self.assertEqual([guess["name"] for guess in summary["guesses"][:2]], ["large", "small"])
        self.assertAlmostEqual(sum(guess["guessed_percent"] for guess in summary["guesses"]), shares["guessed"], 2)
        self.assertRegex(self.check().stdout, rf"{shares['guessed']:.1f}%  was guessed\nLargest guesses\n +[0-9.]+%  large\n")

    def test_the_same_build_has_guesses_only_in_the_startup_code_that_bolt_skips(self):
        guesses = self.summary(new=self.old)["guesses"]
        self.assertLessEqual({guess["name"] for guess in guesses}, {"register_tm_clones", "deregister_tm_clones"})
        self.check("--max-guessed", 0.01, new=self.old)

    def test_max_guessed_is_a_gate(self):
        guessed = self.summary()["output_percent"]["guessed"]
        self.check("--max-guessed", guessed + 0.1)
        self.assertRegex(self.check("--max-guessed", guessed - 0.1, status=3).stderr, "is guessed.*--max-guessed.*--hint")
        self.check("--max-guessed", 101, status=2)

    def test_the_page_shows_the_guesses(self):
        page = self.dir / "page.html"
        self.check("--html", page)
        cards = visit(page, """<script>document.body.append(Object.assign(document.createElement("output"), {
            textContent: JSON.stringify(["output", "guesses"].map((id) => document.getElementById(id).textContent))
        }));</script>""")
        summary = self.summary()
        self.assertRegex(cards[0], rf"Guessed\D*{summary['output_percent']['guessed']:.1f}")
        self.assertRegex(cards[1], rf"large\D*{summary['guesses'][0]['guessed_percent']:.1f}.*small")


if __name__ == "__main__":
    unittest.main()
