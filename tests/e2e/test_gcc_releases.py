"""AutoFDO files, as gcc 12, 14 and 16 read them."""
import re
import unittest

from compilers import parse_text
from support import Release, SharedCase, rekindle, run
from toolchains import exact_profile, gcc

# The branch and its arms are on one line, so only discriminators tell their counts apart.
OLD = """\
#define KEEP __attribute__((noipa))
volatile long sink;
KEEP long kind(long x) { return sink = x % 50; }
KEEP void seldom(long x) { sink -= x; }
KEEP void usually(long x) { sink ^= x; }
KEEP void inside(long x) { sink |= x; }
static inline __attribute__((always_inline)) void wrapper(long x)
{
    if (kind(x) < 10)
        inside(x);
}
KEEP void work(long n)
{
    for (long i = 0; i < n; i++) {
        long which = kind(i);
        if (which == 7) seldom(i); else { usually(i); wrapper(i); }
    }
}
int main(int argc, char **argv)
{
    for (int round = 0; round < 100 * argc; round++)
        work(1000 * argc);
}
"""
NEW = OLD.replace("    for (long i", "    /* One,\n       two. */\n    sink = n;\n    for (long i")
CALLS = {"seldom": 2000, "usually": 98000, "inside": 18000}

LAMBDAS = """\
volatile long sink;
__attribute__((noipa)) void seldom(long x) { sink -= x; }
template <class F> __attribute__((noipa)) void repeat(long n, F f)
{
    for (long i = 0; i < n; i++)
        f(i);
}
int main(int argc, char **)
{
    long step = 25 * argc, rest = argc;
    repeat(5000, [step,
                  rest](auto x) __attribute__((always_inline)) {
        if (x % step == rest)
            seldom(x);
        sink = x;
    });
}
"""


def version_of(path):
    return path.read_bytes()[4]


class Releases(SharedCase):
    builds = {}

    def built(self, release):
        if release not in self.builds:
            build = Release(self.shared / str(release), {"a.c": OLD}, gcc(release))
            build.fdata = exact_profile(build.binary)
            self.builds[release] = build
        return self.builds[release]

    def afdo(self, release, *flags):
        build, path = self.built(release), self.dir / f"{release}{'-'.join(flags)}.afdo"
        done = rekindle("convert", build.fdata, "--binary", build.binary, "--format", "gcc-afdo",
                        *flags, "-o", path)
        self.assertEqual(done.stderr, "")
        return path

    def lines(self, path):
        return parse_text(rekindle("convert", path, "--format", "llvm-sample", "-o", "-").stdout)

    def counts_in(self, release, profile, source=OLD):
        """What gcc takes the count of each call to be, where the loop runs 100,000 times."""
        (self.dir / "a.c").write_text(source)
        run(gcc(release), "-O2", "-Werror", "-c", "a.c", f"-fauto-profile={profile}",
            "-fdump-ipa-afdo-blocks-details=dump", cwd=self.dir)
        work = (self.dir / "dump").read_text().split("void work (")[-1].split("\n}\n")[0]
        counts = {}
        for block in work.split(";;   basic block")[1:]:
            for callee in re.findall(r"\b(\w+) \(i_", block):
                counts.setdefault(callee, []).append(int(re.search(r"count (\d+)", block)[1]))
        # gcc 16 scales all counts up.
        scale = max(counts.pop("kind")) / 100000
        return {callee: round(max(found) / scale) for callee, found in counts.items()}

    def assert_near(self, counts, wanted):
        for callee, count in wanted.items():
            self.assertAlmostEqual(counts[callee], count, delta=count / 20, msg=counts)

    def test_each_gcc_takes_the_file_of_its_own_build(self):
        self.assertEqual([version_of(self.afdo(release)) for release in (12, 14, 16)], [2, 2, 3])
        # gcc 12 has one count for the line, and so takes the arms for equally likely.
        self.assert_near(self.counts_in(12, self.afdo(12)), {"usually": 50000, "inside": 9000})
        for release in 14, 16:
            with self.subTest(release):
                self.assert_near(self.counts_in(release, self.afdo(release)), CALLS)

    def test_a_build_of_one_gcc_serves_the_others(self):
        for built, reader in (12, 14), (12, 16), (14, 12), (14, 16), (16, 12), (16, 14):
            with self.subTest(built=built, reader=reader):
                counts = self.counts_in(reader, self.afdo(built, "--compiler-version", f"{reader}.2.0"))
                self.assertGreater(counts["usually"], 20000)
                self.assertGreater(counts["inside"], 5000)

    def test_a_carry_keeps_the_parts_of_lines(self):
        for release in 14, 16:
            old = self.built(release)
            new = Release(self.dir / f"new{release}", {"a.c": NEW}, gcc(release), ("-O0", "-g"))
            for flags in [], ["--new", new.binary]:
                with self.subTest(release=release, flags=flags):
                    rekindle("carry", self.afdo(release), "--old", old.binary, "--old-src", old.src,
                             "--new-src", new.src, *flags, "--min-fit", 100, "-o", self.dir / "new.afdo")
                    self.assert_near(self.counts_in(release, self.dir / "new.afdo", NEW), CALLS)

    def test_a_carry_writes_for_the_gcc_of_the_new_build(self):
        old, new = self.built(12), Release(self.dir / "new", {"a.c": NEW}, gcc(16))
        for profile in self.afdo(12), old.fdata:
            rekindle("carry", profile, "--old", old.binary, "--new", new.binary, "--old-src", old.src,
                     "--new-src", new.src, "--format", "gcc-afdo", "-o", self.dir / "new.afdo")
            self.assertGreater(self.counts_in(16, self.dir / "new.afdo", NEW)["usually"], 20000)

    def test_every_form_reads_back(self):
        plain = self.lines(self.afdo(12))
        for release in "14", "16":
            self.assertEqual(self.lines(self.afdo(12, "--compiler-version", release)), plain)
        for path in self.afdo(14), self.afdo(16), self.afdo(12, "--compiler-version", "14"):
            rekindle("merge", path, path, "-o", self.dir / "sum")
            self.assertEqual(self.lines(self.dir / "sum"), {k: 2 * n for k, n in self.lines(path).items()})
            self.assertEqual(len((self.dir / "sum").read_bytes()), len(path.read_bytes()))

    def test_files_of_different_releases_merge_in_whole_lines(self):
        rekindle("merge", self.afdo(14), self.afdo(16), "-o", self.dir / "sum")
        self.assertEqual(version_of(self.dir / "sum"), 3)
        self.assertEqual(self.lines(self.dir / "sum")["work", "4"], 200000)

    def test_bad_versions_and_cut_files(self):
        path = self.afdo(16)
        for form, version in ("gcc-afdo", "11"), ("gcc-afdo", "new"), ("llvm-sample", "14"):
            rekindle("convert", path, "--format", form, "--compiler-version", version, "-o", "-", status=2)
        for size in 30, 200, 420, len(path.read_bytes()) - 20:
            (self.dir / "cut").write_bytes(path.read_bytes()[:size])
            self.assertIn("cut short", rekindle("show", self.dir / "cut", status=1).stderr)

    def test_the_lines_of_a_lambda_count_from_its_start(self):
        def convert(*flags):
            build = Release(self.dir / "".join(flags), {"a.cc": LAMBDAS}, "g++", ("-O2", *flags))
            rekindle("convert", exact_profile(build.binary), "--binary", build.binary,
                     "--format", "gcc-afdo", "-o", self.dir / "p.afdo")
            return build

        build = convert("-g")
        run("g++", "-O2", "-c", "a.cc", f"-fauto-profile={self.dir / 'p.afdo'}",
            "-fdump-ipa-afdo-blocks-details=dump", cwd=build.src)
        blocks = (build.src / "dump").read_text().split(";;   basic block")
        self.assertIn("count 200 (auto FDO", [block for block in blocks if " seldom (i_" in block][-1])
        # With -g1 nothing says where it starts, and its lines are left out.
        convert("-g1")
        self.assertFalse([key for key in self.lines(self.dir / "p.afdo") if "operator" in "".join(key)])


if __name__ == "__main__":
    unittest.main()
