"""merge, overlap and convert on records alone."""
import json
import random
import unittest
from collections import Counter

from support import BOLTS, Case, read_fdata, rekindle, run

MOST = 2**63 - 1


class Merge(Case):
    def file(self, name, text):
        (self.dir / name).write_bytes(text.encode())
        return self.dir / name

    def merge(self, *argv, **options):
        return rekindle("merge", *argv, "-o", "-", **options)

    def test_random_profiles_add_up_as_with_merge_fdata(self):
        rng = random.Random(4)
        names = ["main", "f/1", "f/10", r"a\ b", r"c\\d", "_ZN1a1bEv"]
        paths = [self.file(f"{i}.fdata", "".join(
            f"1 {rng.choice(names)} {rng.randrange(20):x} 1 {rng.choice(names)} {rng.randrange(3):x} "
            f"{rng.randrange(5)} {rng.randrange(10**rng.randrange(1, 17))}\n" for _ in range(rng.randrange(1, 200))))
            for i in range(40)]
        ours = self.file("ours", self.merge(*paths, "-j", 1).stdout)
        self.assertEqual(read_fdata(ours), sum(map(read_fdata, paths), Counter()))
        for bolt in BOLTS:
            run(bolt.replace("llvm-bolt", "merge-fdata"), *paths, "-o", self.dir / "theirs")
            self.assertEqual(read_fdata(ours), read_fdata(self.dir / "theirs"))
        rng.shuffle(paths)
        self.assertEqual(self.merge(*paths, "-j", 5).stdout, ours.read_text())

    def test_weights_lists_and_saturation(self):
        a = self.file("a, b", "1 f 1 1 g 0 1 10\n4 f 1 4 table 8 2")
        b = self.file("b", f"2 f 1 1 g 0 0 5\n1 g 2 1 g 9 0 {MOST // 2}\n")
        listed = self.file("list", f"\ufeff# tonight\r\n{a}\r\n\r\n 3,{b} \r\n2,{a}")
        wanted = f"1 f 1 1 g 0 3 45\n1 g 2 1 g 9 0 {MOST}\n4 f 1 4 table 8 6\n"
        self.assertEqual(self.merge("-f", listed).stdout, wanted)
        self.assertEqual(self.merge("-", f"--weighted-input=3,{b}", f"--weighted-input=2,{a}", input=a.read_text()).stdout, wanted)
        for bad in f"0,{a}", f"1.5,{a}", b:
            self.assertIn("W,FILE", self.merge("--weighted-input", bad, status=2).stderr)
        self.assertIn("list:2:", self.merge("-f", self.file("list", f"{b}\nx,{b}\n"), status=1).stderr)

    def test_failure_modes(self):
        good, cut = self.file("good", "1 f 1 1 g 0 0 10\n"), self.file("cut", "1 h 1 1 g 0 0 7\n1 f 1 1 g")
        self.assertIn("cut:2: the file ends in mid-line", self.merge(good, cut, good, status=1).stderr)
        done = self.merge(good, cut, self.dir / "absent", good, "--failure-mode", "all")
        self.assertEqual(done.stdout, "1 f 1 1 g 0 0 20\n")
        self.assertRegex(done.stderr, r"left out: .*cut:2.*\n.*left out: .*absent")
        self.assertIn("none of the inputs", self.merge(cut, "--failure-mode=all", status=1).stderr)

    def test_kinds(self):
        first = self.file("first", "boltedcollection\nno_lbr cycles:u:\n1 f 4 3\n")
        second = self.file("second", "no_lbr cycles\nboltedcollection\n1 f 4 2\n")
        memory = self.file("memory", "4 f 1 3 [unknown] 7ff0 1\n")
        self.assertEqual(self.merge(memory, first, second).stdout,
                         "no_lbr cycles:u:\nboltedcollection\n1 f 4 5\n4 f 1 3 [unknown] 7ff0 1\n")
        for text, words in (("1 f 1 1 g 0 0 1\n", "branch counts"), ("no_lbr\n1 f 4 1\n", "only blocks"),
                            ("no_lbr cpu-clock\nboltedcollection\n1 f 4 1\n", "samples of cpu-clock")):
            self.assertIn(words, self.merge(memory, first, self.file("other", text), "--failure-mode=all", status=1).stderr)

    def test_overlap_without_a_binary(self):
        a = self.file("a", "1 f 1 1 f 8 0 30\n1 f 1 1 f 3 0 10\n")
        b = self.file("b", "1 g 2 1 g 4 0 200\n1 f 1 1 f 3 0 100\n1 f 1 1 f 8 0 100\n")
        result = json.loads(rekindle("overlap", a, b, "--json", "-").stdout)
        self.assertEqual((result["edge_overlap"], result["block_overlap"]), (0.5, 0.5))
        self.assertEqual([result["hot_functions"][k] for k in ("both", "only_a", "only_b")], [1, 0, 1])

    def test_yaml_offsets_past_64_kib_and_without_offsets(self):
        text = ("---\nheader: { profile-version: 1, profile-flags: [ lbr ], dfs-order: false }\nfunctions:\n"
                "  - { name: f, fid: 1, exec: 4, nblocks: 3, later-key: [ { a: 1 } ], blocks: [\n"
                "    { bid: 0, insns: 1, hash: 0x10000, succ: [ { bid: 1, cnt: 4, mis: 1 } ] },\n"
                "    { bid: 1, insns: 1, hash: 0x2FFF0, succ: [ { bid: 2, cnt: 4 } ] },\n"
                "    { bid: 2, insns: 1, hash: 0x30010 } ] }\n...\n")
        self.assertEqual(self.merge(self.file("p", text)).stdout,
                         "boltedcollection\n0 [unknown] 0 1 f 0 0 4\n1 f 0 1 f fff0 1 4\n1 f fff0 1 f 10010 0 4\n")
        old = self.file("old", text.replace("0x10000", "0x18199"))
        self.assertIn("no offsets", self.merge(old, status=1).stderr)
        self.assertIn("f block 1+0x0 -> f block 2+0x0", rekindle("show", old, "--function", "f").stdout)


if __name__ == "__main__":
    unittest.main()
