"""One program gives the same counts however it was linked, stripped or split, and wherever its
sources are."""
import json
import re
import shutil
import tempfile
import unittest
from pathlib import Path

from support import BOLTS, Case, Release, read_fdata, rekindle, run

HELPER = """\
static inline __attribute__((always_inline)) void tally(volatile long *sum, long n)
{
    if (n % 5 == 0)
        *sum += n;
    else if (n % 7 == 0)
        *sum ^= 3;
}
"""
WORK = """\
#include "helper.h"
volatile long sum;
static __attribute__((noinline)) void step(long n)
{
    tally(&sum, n);
    /* more */
    if (n & 1)
        tally(&sum, n * 5);
}
void work(long count)
{
    for (long n = 0; n < count; n++)
        step(n);
}
"""
MAIN = """\
void work(long count);
int main(int argc, char **argv)
{
    work(argc * 1000);
    return 0;
}
"""
OLD = {"main.c": MAIN, "lib/work.c": WORK, "lib/helper.h": HELPER}
NEW = {**OLD, "lib/work.c": "\n\n" + WORK.replace("/* more */", "sum += 11;\n    sum *= 13;")}


def entries(counts, name):
    return sum(count for (source, _, target, to), count in counts.items()
               if target == name and to == 0 and source != name)


class Pair(Case):
    """An old and a new release, built plainly, and the counts that carrying between them gives."""
    compiler = "gcc"

    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory(prefix="rekindle pair ")
        cls.addClassCleanup(folder.cleanup)
        home = Path(folder.name)
        cls.old = Release(home / "old", OLD, cls.compiler)
        cls.new = Release(home / "new", NEW, cls.compiler)
        cls.profile = cls.old.profile()
        cls.trees = ["--old-src", cls.old.src, "--new-src", cls.new.src]
        rekindle("carry", cls.profile, "--old", cls.old.binary, "--new", cls.new.binary,
                 *cls.trees, "-o", home / "plain.fdata")
        cls.expected = read_fdata(home / "plain.fdata")

    def build(self, *flags, name="variant"):
        return [Release(self.dir / name / side, files, self.compiler, ("-O2", "-g", *flags)).binary
                for side, files in (("old", OLD), ("new", NEW))]

    def carry(self, old, new, *flags, **options):
        return rekindle("carry", self.profile, "--old", old, "--new", new, *flags,
                        "-o", self.dir / "out.fdata", "--json", "-", **options)

    def assert_same(self, old, new, *flags, sources=None):
        done = self.carry(old, new, *flags, *(sources or self.trees))
        self.assertNotIn("warning", done.stderr)
        self.assertRegex(done.stderr, r"(100\.0|9\d\.\d)% +by source lines")
        counts = read_fdata(self.dir / "out.fdata")
        self.assertEqual(entries(counts, "step/1"), 1000)
        self.assertEqual(counts, self.expected)

    def split(self, binary, name, *, link=True, how="--strip-all"):
        stripped, debug = self.dir / name, self.dir / f"{name}.debug"
        run("objcopy", "--only-keep-debug", binary, debug)
        run("objcopy", how, *[f"--add-gnu-debuglink={debug}"] * link, binary, stripped)
        return stripped, debug


class GccBuilds(Pair):
    def test_debug_flags(self):
        variants = [["-gdwarf-4"], ["-gz=zlib"], ["-gsplit-dwarf"], ["-gsplit-dwarf", "-gdwarf-4"]]
        for i, flags in enumerate(variants):
            with self.subTest(flags):
                self.assert_same(*self.build(*flags, name=str(i)))

    def test_line_tables_only(self):
        old, new = self.build("-gline-tables-only" if self.compiler == "clang" else "-g1")
        self.assertNotIn("warning", self.carry(old, new, *self.trees).stderr)
        self.assertEqual(read_fdata(self.dir / "out.fdata"), self.expected)

    def test_linkers(self):
        def ours(counts):
            """Linkers differ in the start-up code and its names."""
            return {edge: n for edge, n in counts.items() if edge[2] in ("main", "work", "step/1")}
        for linker in "gold", "lld":
            with self.subTest(linker):
                old, new = self.build(f"-fuse-ld={linker}", name=linker)
                for source in old, self.old.binary:
                    self.assertNotIn("warning", self.carry(source, new, *self.trees).stderr)
                    self.assertEqual(ours(read_fdata(self.dir / "out.fdata")), ours(self.expected))

    def test_compressed_sections(self):
        for method in "zlib", "zlib-gnu", "zstd":
            with self.subTest(method):
                for release, name in (self.old, "a"), (self.new, "b"):
                    run("objcopy", f"--compress-debug-sections={method}", release.binary,
                        self.dir / name)
                self.assert_same(self.dir / "a", self.dir / "b")
        data = (self.dir / "b").read_bytes()
        (self.dir / "b").write_bytes(data.replace(b"\x28\xb5\x2f\xfd", b"\x28\xb5\x2f\x00"))
        self.assertIn("damaged compressed data",
                      self.carry(self.dir / "a", self.dir / "b", status=1).stderr)

    def test_debug_link(self):
        for how in "--strip-all", "--strip-debug":
            old, _ = self.split(self.old.binary, "a", how=how)
            new, debug = self.split(self.new.binary, "b", how=how)
            self.assert_same(old, new)
        (self.dir / "store").mkdir()
        debug.rename(self.dir / "store" / debug.name)
        self.assertRegex(self.carry(old, new).stderr, "b.debug, the debug file of .* not found")
        self.assert_same(old, new, "--debug-dir", self.dir / "store")

    def test_build_id_and_flag(self):
        old, old_debug = self.split(self.old.binary, "a", link=False)
        new, new_debug = self.split(self.new.binary, "b", link=False)
        self.assertIn("no symbol table", self.carry(old, new, status=1).stderr)
        self.assert_same(old, new, "--old-debug", old_debug, "--new-debug", new_debug)
        done = self.carry(old, new, "--old-debug", new_debug, status=1)
        self.assertRegex(done.stderr, "b.debug is the debug file of another build.*build id")
        for debug in old_debug, new_debug:
            digits = re.search(r"Build ID: (\w+)", run("readelf", "-n", debug).stdout)[1]
            (self.dir / ".build-id" / digits[:2]).mkdir(parents=True, exist_ok=True)
            debug.rename(self.dir / ".build-id" / digits[:2] / f"{digits[2:]}.debug")
        self.assert_same(old, new, "--debug-dir", self.dir)

    def test_wrong_debug_file_without_build_id(self):
        binaries = self.build("-Wl,--build-id=none")
        (old, old_debug), (new, new_debug) = map(self.split, binaries, "ab")
        self.assert_same(old, new)
        shutil.copy(new_debug, old_debug)
        self.assertRegex(self.carry(old, new, status=1).stderr, "another build.*checksum")

    def test_split_dwarf_that_moved_or_is_gone(self):
        self.build("-gsplit-dwarf")
        (self.dir / "variant").rename(self.dir / "moved")
        old, new = self.dir / "moved/old/app", self.dir / "moved/new/app"
        self.assert_same(old, new)
        for path in new.parent.glob("*work.dwo"):
            path.unlink()
        self.assertRegex(self.carry(old, new).stderr, r"1 \.dwo file of .*work\.dwo")
        (new.parent / "app.dwp").touch()
        self.assertIn("app.dwp is a DWARF package", self.carry(old, new, status=1).stderr)

    def test_rewritten_by_bolt(self):
        run(BOLTS[0], self.new.binary, "-o", self.dir / "bolted")
        self.assertIn("already rewritten by BOLT; give the binary that the linker wrote",
                      self.carry(self.old.binary, self.dir / "bolted", status=1).stderr)


class ClangBuilds(GccBuilds):
    compiler = "clang"


class Sources(Pair):
    compiler = "clang"

    def copy(self, release, name):
        return Path(shutil.copytree(release.src, self.dir / name))

    def test_moved_trees(self):
        self.assert_same(self.old.binary, self.new.binary, sources=[
            "--old-src", self.copy(self.old, "a"), "--new-src", self.copy(self.new, "b")])

    def test_out_of_tree_and_prefix_maps(self):
        for i, prefix in enumerate([None, ".", "/usr/src/app-1.0", ""]):
            with self.subTest(prefix):
                for side, release in ("old", self.old), ("new", self.new):
                    top = self.copy(release, f"{side}{i}")
                    (top / "out").mkdir()
                    flags = [] if prefix is None else [f"-fdebug-prefix-map={top}={prefix}"]
                    run("clang", "-O2", "-g", *flags, "../main.c", top / "lib/work.c",
                        "-o", self.dir / side, cwd=top / "out")
                self.assert_same(self.dir / "old", self.dir / "new")

    def test_each_folder_mapped_to_dot(self):
        binaries = self.dir / "old", self.dir / "new"
        for binary, release in zip(binaries, (self.old, self.new)):
            top = self.copy(release, f"{binary.name} tree")
            run("clang", "-O2", "-g", f"-fdebug-prefix-map={top}/lib=.", "../main.c", "work.c",
                "-o", binary, cwd=top / "lib")
        self.assert_same(*binaries)
        git = ["git", "-C", top]
        run(*git, "init")
        run(*git, "add", ".")
        self.assert_same(*binaries, sources=["--old-src", f"{self.old.src}/", "--repo", top,
                                             "--new-rev", run(*git, "write-tree").stdout.strip()])
        shutil.copytree(top / "lib", top / "namesakes")
        done = self.carry(*binaries, "--old-src", self.old.src, "--new-src", top)
        self.assertIn("2 source files of", done.stderr)

    def test_missing_files_and_path_map(self):
        tree = self.copy(self.new, "b")
        (tree / "lib").rename(tree / "core")
        sources = ["--old-src", self.old.src, "--new-src", tree]
        self.assertRegex(self.carry(self.old.binary, self.new.binary, *sources).stderr,
                         r"2 source files of .* not found: .*lib/work\.c, .*lib/helper\.h")
        for to in "core", tree / "core":
            self.assert_same(self.old.binary, self.new.binary, "--path-map",
                             f"{self.new.src}/lib/={to}", "--path-map", f"{self.new.src}=.",
                             "--path-map", f"{self.new.src}/ma=nowhere", sources=sources)
        self.carry(self.old.binary, self.new.binary, *sources, "--path-map", "lib", status=2)

    def test_checksums(self):
        tree = self.copy(self.new, "b")
        sources = ["--old-src", self.old.src, "--new-src", tree]
        work = tree / "lib/work.c"
        work.write_bytes(b"\xef\xbb\xbf" + work.read_bytes().replace(b"\n", b"\r\n"))
        self.assert_same(self.old.binary, self.new.binary, sources=sources)
        work.write_text(WORK)
        self.assertRegex(self.carry(self.old.binary, self.new.binary, *sources).stderr,
                         r"1 source file changed since .* was compiled: .*lib/work\.c;")

    def test_git(self):
        repo, project = self.dir / "repo", self.dir / "repo/my project"
        git = ["git", "-C", repo, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        (project / "lib").mkdir(parents=True)
        run(*git, "init")
        for tag, files in ("v1", OLD), ("v2", NEW):
            for name, text in files.items():
                (project / name).write_text(text)
            run(*git, "add", ".")
            run(*git, "commit", "-m", tag)
            run(*git, "tag", "-a", "-m", tag, tag)
        binaries = self.old.binary, self.new.binary
        self.assert_same(*binaries, sources=["--repo", project, "--old-rev", "v1"])
        shutil.rmtree(project / "lib")
        self.assert_same(*binaries,
                         sources=["--repo", project, "--old-rev", "HEAD~", "--new-rev", "v2"])
        run("git", "clone", "--bare", repo, self.dir / "bare")
        self.assert_same(*binaries, sources=["--repo", self.dir / "bare", "--old-rev",
                                             "v1:my project", "--new-rev", "v2:my project"])
        for where, message in (repo, "has no revision 'v9'"), (self.dir, "git says"):
            done = self.carry(*binaries, "--repo", where, "--old-rev", "v9", status=1)
            self.assertIn(message, done.stderr)
        self.carry(*binaries, "--repo", repo, status=2)
        self.carry(*binaries, "--old-rev", "v1", status=2)


TWINS = """\
volatile long sum;
#define BODY { if (n % 4 == 0) sum += n; }
__attribute__((noinline)) void left(long n) BODY
__attribute__((noinline)) void right(long n) BODY
int main(int argc, char **argv)
{
    for (long n = 0; n < argc * 1000; n++)
        left(n);
    for (long n = 0; n < argc * 300; n++)
        right(n);
    return 0;
}
"""
ASSEMBLY = """\
    .text
    .globl count_odd
    .type count_odd, @function
count_odd:
    xor %eax, %eax
    # more
again:
    test $1, %dil
    jz 1f
    inc %eax
1:  dec %rdi
    jnz again
    ret
    .size count_odd, . - count_odd
    .section .note.GNU-stack, "", @progbits
"""
RUST = """\
use std::ops::{Add, Rem};

#[inline(never)]
fn sift<T: Copy + PartialEq + Add<Output = T> + Rem<Output = T> + From<u8>>(n: T, sum: &mut T) {
    if n + T::from(1) == T::from(7) {
        unsafe { std::ptr::write_volatile(sum, n) }
    }
}

fn main() {
    let scale = std::env::args().count();
    let (mut a, mut b) = (0u32, 0i32);
    for n in 0..scale * 90000 {
        sift(n as u32, &mut a);
    }
    for n in 0..scale * 20000 {
        sift(n as i32, &mut b);
    }
    println!("{} {}", a, b);
}
"""


class Code(Case):
    def carry(self, profile, old, new):
        done = rekindle("carry", profile, "--old", old.binary, "--new", new.binary, "--old-src",
                        old.src, "--new-src", new.src, "-o", self.dir / "out.fdata", "--json", "-")
        self.assertNotIn("warning", done.stderr)
        self.assertGreater(json.loads(done.stdout)["carried_percent"], 99)
        return read_fdata(self.dir / "out.fdata")

    def test_folded_functions(self):
        def build(name, *flags):
            return Release(self.dir / name, {"main.c": TWINS}, "clang", (*options, *flags))
        options = "-O1", "-g", "-ffunction-sections"
        apart, lld, gold = build("apart"), build("lld", "-fuse-ld=lld", "-Wl,--icf=all"), build("gold")
        # gold cannot both fold and keep relocations, so BOLT cannot instrument its binary.
        run("clang", "main.c", *options, "-fuse-ld=gold", "-Wl,--icf=all", "-o", "app", cwd=gold.src)
        profiles = {apart: apart.profile(), **dict.fromkeys([lld, gold], lld.profile())}
        for folded in lld, gold:
            with self.subTest(folded.src.name):
                for old in apart, folded:
                    counts = self.carry(profiles[old], old, folded)
                    self.assertEqual(entries(counts, "left") + entries(counts, "right"), 1300)
                    inside = [n for (a, _, b, _), n in counts.items() if a == b != "main"]
                    self.assertEqual(sorted(inside)[-2:], [325, 975])
                counts = self.carry(profiles[folded], folded, apart)
                for name, calls in ("left", 1000), ("right", 300):
                    self.assertEqual(entries(counts, name), calls)
                    inside = [n for (a, _, b, _), n in counts.items() if a == b == name]
                    self.assertEqual(sorted(inside)[-2:], [calls // 4, calls * 3 // 4])

    def test_assembly(self):
        main = "int count_odd(long);\nint main(void) { return count_odd(1001) != 501; }\n"
        old = Release(self.dir / "old", {"main.c": main, "odd.S": ASSEMBLY})
        profile = old.profile()
        edited = ASSEMBLY.replace("# more", "xor %ecx, %ecx\n    xor %edx, %edx")
        bare = re.sub(r".*\.(type|size).*\n", "", edited)
        for name, text in ("edited", edited), ("bare", bare):
            with self.subTest(name):
                new = Release(self.dir / name, {"main.c": main, "odd.S": text})
                counts = self.carry(profile, old, new)
                self.assertEqual(counts["count_odd", 0x11, "count_odd", 0x6], 1000)
                self.assertEqual(counts["count_odd", 0xa, "count_odd", 0xe], 500)

    def test_rust_with_other_crate_hashes(self):
        def build(name, *flags):
            release = Release.__new__(Release)
            release.src, release.binary = self.dir / name, self.dir / name / "app"
            release.src.mkdir()
            (release.src / "app.rs").write_text(RUST)
            run("/usr/bin/rustc", "app.rs", "-g", "-Copt-level=1", "-Cprefer-dynamic", "-Crpath",
                "-Zmerge-functions=disabled", "-Clink-arg=-Wl,--emit-relocs", f"-Cmetadata={name}",
                *flags, cwd=release.src, env={"PATH": "/usr/bin:/bin", "RUSTC_BOOTSTRAP": "1"})
            return release

        def sifts(counts):
            inside = {(a, at, to): n for (a, at, b, to), n in counts.items() if a == b and "sift" in a}
            assert len({name for name, _, _ in inside}) == 2
            return inside

        for mangling, flags in ("legacy", []), ("v0", ["-Csymbol-mangling-version=v0"]):
            old = build(f"{mangling}-old", *flags)
            profile = old.profile()
            # The two instances have the same code, and their order depends on the hashes.
            for i in range(3):
                with self.subTest(mangling=mangling, build=i):
                    new = build(f"{mangling}-{i}", *flags)
                    fresh = sifts(read_fdata(new.profile()))
                    self.assertFalse(fresh.keys() & sifts(read_fdata(profile)).keys())
                    carried = sifts(self.carry(profile, old, new))
                    self.assertEqual({edge: carried.get(edge) for edge in fresh}, fresh)


if __name__ == "__main__":
    unittest.main()
