"""How close a carry comes to a fresh profile on the example program, and how well the branch model does on it.

The bounds lie a point or two from what was measured. Tighten them when the figures improve.
"""
import json
import re
import shutil
import unittest
from pathlib import Path

from compilers import read_afdo
from support import EVERY_EDGE, REKINDLE, ROOT, Release, SharedCase, carry_flags, rekindle, run

EXAMPLES = ROOT / "examples"
BRANCHES = Path(REKINDLE).with_name("branches")


class Model:
    """src/infer/model.inc, read without rekindle's help."""

    def __init__(self):
        words, trees = (ROOT / "src/infer/model.inc").read_text().split("trees[]")
        self.words = {int(word): int(weight) for word, weight in re.findall(r"\{(\d+)U,(-?\d+)\}", words)}
        self.trees = [json.loads(row.replace("{", "[").replace("}", "]")) for row in re.findall(r"\{\{.*\}\}", trees)]

    def odds(self, columns, values, words):
        for way in (0, 1):
            verdict = 128 + sum(self.words.get(word, 0) for word in words[way])
            values[columns["ways"] + way * columns["way"] + columns["words"]] = max(0, min(verdict, 255))
        total = 0
        for features, bounds, leaves in self.trees:
            node = 0
            while node < len(features):
                node = 2 * node + (2 if values[features[node]] > bounds[node] else 1)
            total += leaves[node - len(features)]
        return total / 1024


def read_branches(release, profile):
    """The names of the columns, and for each branch its two counts, its features, each way's words and the log-odds."""
    heading, *lines = run(BRANCHES, "--odds", release.binary, profile, release.src).stdout.splitlines()
    rows = [line.split(";") for line in lines]
    return ({key: int(value) for key, value in re.findall(r"(\w+)=(\d+)", heading)},
            [(*(list(map(int, part.split())) for part in row[:4]), float(row[4])) for row in rows])


class Gcc(SharedCase):
    compiler, flags = "gcc", ["-O2", "-g", "-fno-reorder-blocks-and-partition"]
    least_overlap = {"plain": 0.71, "hinted": 0.795}
    most_missed = {"by runs": 0.24, "alike": 0.27}

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        workload = run("awk", "-f", EXAMPLES / "shop.awk").stdout
        for name in ("old", "new"):
            shutil.copytree(EXAMPLES / "tally", cls.shared / name)
        run("patch", "-p1", "-d", cls.shared / "new", "-i", EXAMPLES / "next-release.patch")
        cls.old, cls.new = (Release(folder, {path.name: path.read_text() for path in sorted(folder.glob("*.[ch]"))},
                                    cls.compiler, cls.flags) for folder in (cls.shared / "old", cls.shared / "new"))
        cls.profile = cls.old.profile(flags=EVERY_EDGE, input=workload)
        cls.fresh = cls.new.profile(flags=EVERY_EDGE, input=workload).rename(cls.shared / "fresh.fdata")
        run(cls.new.src / "app.inst", input=(EXAMPLES / "smoke.sql").read_text())
        cls.hint = cls.new.src / "app.fdata"

    def overlap(self, profile):
        return json.loads(rekindle("overlap", profile, self.fresh, "--binary", self.new.binary,
                                   "--json", "-").stdout)["edge_overlap"]

    def carried(self, *flags):
        rekindle("carry", self.profile, *carry_flags(self.old, self.new), *flags, "-o", self.dir / "out")
        return self.overlap(self.dir / "out")

    def test_the_carry_keeps_its_accuracy(self):
        plain, hinted = self.carried(), self.carried("--hint", self.hint)
        self.assertGreaterEqual(plain, self.least_overlap["plain"])
        self.assertGreaterEqual(hinted, self.least_overlap["hinted"])
        self.assertGreaterEqual(plain, self.carried("--disable", "new-code") - 0.02)
        self.assertGreater(hinted, plain + 0.01)

    def test_a_hint_does_not_mix_up_the_inlined_copies_in_a_compilers_profile(self):
        """The parser has many copies of one helper, and each has other lines."""
        def peak(path):
            return max(count for key, count in read_afdo(path).items() if key[0] == "parse_primary")
        for name, profile, release in (("old", self.profile, self.old), ("fresh", self.fresh, self.new)):
            rekindle("convert", profile, "--binary", release.binary, "--format", "gcc-afdo", "-o", self.dir / name)
        rekindle("carry", self.dir / "old", *carry_flags(self.old, self.new), "--hint", self.fresh, "-o", self.dir / "out")
        self.assertAlmostEqual(peak(self.dir / "out") / peak(self.dir / "fresh"), 1, delta=0.05)

    def test_the_model_predicts_a_program_that_it_has_not_seen(self):
        branches = [(*counts, odds) for counts, *_, odds in read_branches(self.old, self.profile)[1]]
        self.assertGreater(len(branches), 150)
        for name, weigh in (("by runs", lambda runs: runs), ("alike", lambda runs: 1)):
            def miss_rate(says_taken):
                return (sum(weigh(taken + other) * (other if says_taken(odds) else taken) / (taken + other)
                            for taken, other, odds in branches) / sum(weigh(taken + other) for taken, other, _ in branches))
            with self.subTest(weighted=name):
                self.assertLess(miss_rate(lambda odds: odds > 0), min(self.most_missed[name], miss_rate(lambda odds: False)))

    def test_the_evaluator_gives_what_the_stored_model_says(self):
        model = Model()
        columns, branches = read_branches(self.old, self.profile)
        self.assertGreater(sum(word in model.words for branch in branches for word in branch[2]), 100)
        self.assertEqual([odds for *_, odds in branches],
                         [model.odds(columns, values, words) for _, values, *words, _ in branches])

    def test_errors_and_dead_ends_are_cold_and_loops_hot(self):
        """The model names the way that a run without errors takes, at each of a function's branches."""
        for name, function in SHAPES.items():
            with self.subTest(name):
                release = Release(self.dir / name, {"main.c": SHAPE_MAIN % function}, self.compiler, ["-O1", "-g"])
                branches = read_branches(release, release.profile(flags=EVERY_EDGE))[1]
                busy = [odds if taken > other else -odds for (taken, other), *_, odds in branches if taken + other >= 100]
                self.assertTrue(busy)
                self.assertGreater(min(busy), 1)  # log-odds: three times in four


class Clang(Gcc):
    compiler, flags = "clang-19", ["-O2", "-g"]
    least_overlap = {"plain": 0.935, "hinted": 0.955}
    most_missed = {"by runs": 0.255, "alike": 0.28}


SHAPE_MAIN = """\
#include <stdlib.h>
volatile int level, sink, size = 1000;
__attribute__((noinline)) void log_error(const char *message) { sink = *message; }
__attribute__((noinline)) int work(int x)
{
%s
    return sink;
}
#define TEN(x) x; x; x; x; x; x; x; x; x; x
int main(void) { TEN(TEN(work(sink))); return 0; }
"""
SHAPES = {
    "error": '    if (level > x) {\n        log_error("invalid level");\n        return -1;\n    }\n    sink += 2;',
    "dead end": "    if (level > x)\n        abort();\n    sink += 2;",
    "loop": "    for (int i = 0; i < size; i++)\n        sink ^= i;",
}

if __name__ == "__main__":
    unittest.main()
