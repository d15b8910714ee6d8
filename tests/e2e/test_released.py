"""Files that release 0.1.0 stored must open whole in every later release. The counts follow from fixtures/released/app.c."""
import gzip
import json
import unittest

from support import ROOT, Case, read_fdata, rekindle

STORED = ROOT / "tests/fixtures/released"
# The loop runs 40 times, and calls `add` in 30 of them.
EDGES = {
    ("[unknown]", 0, "start", 0): 1,
    ("start", 0x16, "start", 0x20): 1,
    ("start", 0x1e, "start", 0x20): 39,
    ("start", 0x1e, "start", 0x4d): 1,
    ("start", 0x33, "start", 0x18): 10,
    ("start", 0x33, "start", 0x35): 30,
    ("start", 0x49, "add/1", 0): 30,
    ("start", 0x4b, "start", 0x18): 30,
}
LOOPS = """void copy(int *a, const int *b, int n) { for (int i = 0; i < n; i++) a[i] = b[i] + 1; }
int find(const int *a, int x) { int i = 0; while (a[i] != x) i++; return i; }
"""


class Released(Case):
    def setUp(self):
        super().setUp()
        for packed in STORED.glob("*.gz"):
            (self.dir / packed.stem).write_bytes(gzip.decompress(packed.read_bytes()))

    def report(self, *words):
        return json.loads(rekindle(*words, "--json", "-", cwd=self.dir).stdout)

    def written(self, *words):
        rekindle(*words, "-o", "out.fdata", cwd=self.dir)
        return read_fdata(self.dir / "out.fdata")

    def test_edges(self):
        self.assertEqual(self.written("convert", "edges.rkc", "--binary", "app"), EDGES)

    def test_paths(self):
        counted = self.report("show", "paths.rkc", "--binary", "app")["counted"]
        self.assertCountEqual([(path["function"], path["blocks"], path["count"]) for path in counted["paths"]], [
            ("start", [0, 0x20, 0x35, 0x18], 1), ("start", [0x20, 0x35, 0x18], 28), ("start", [0x20, 0x18], 10),
            ("add/1", [0], 30)])
        # The last round's path is under way when the program exits.
        self.assertEqual(counted["abandoned"], 1)

    def test_values(self):
        [function] = self.report("show", "values.rkc", "--binary", "app")["functions"]
        [site] = function["sites"]
        self.assertEqual((function["name"], site["caller"], site["line"]), ("add", "start", 17))
        for tables in function, site:
            self.assertEqual(tables["calls"], 30)
            self.assertEqual(
                [(p["name"], p["changes"], {top["value"]: top["count"] for top in p["top"]}) for p in tables["parameters"]],
                [("step", 1, {"7": 27, "9": 3}), ("round", 29, {"0": 10, "2": 10, "3": 10})])

    def test_pack_holds_counts_and_source(self):
        [start] = self.report("show", STORED / "app.rkp", "--function", "start")["functions"]
        source = (STORED / "app.c").read_text().splitlines()
        self.assertEqual([(line["line"], line["count"], line["text"].strip()) for line in start["lines"]],
                         [(n, count, source[n - 1].strip()) for n, count in enumerate([1, 1, 40, 40, 30, 1, 1], 13)])
        self.assertEqual(self.written("convert", STORED / "app.rkp", "--binary", "app"), EDGES)

    def test_pack_carries(self):
        inputs = STORED / "app.rkp", "--new", "app", "--new-src", STORED
        self.assertEqual(self.written("carry", *inputs), EDGES)
        # The fingerprints in the pack must still be those that are computed from the same code today.
        self.assertRegex(rekindle("explain", *inputs, "--function", "start", cwd=self.dir).stdout, r"identical +100.0%")

    def test_tune_database(self):
        (self.dir / "loops.c").write_text(LOOPS)
        loops = self.report("tune", "suggest", "loops.c", "--compiler", "gcc", "--db", "tune.db")["loops"]
        self.assertEqual([(loop["function"], loop["weights"], loop["options"], loop["proxy_speedup"]) for loop in loops],
                         [("copy", [29], "unroll-8", 1.13), ("find", [19], "unroll-8", 1.18)])


if __name__ == "__main__":
    unittest.main()
