"""Hands clusters and link orders to clang, lld, gold and GNU ld, and looks at what they built."""
import json
import os
import re
import shutil
import unittest
from pathlib import Path

from support import EVERY_EDGE, REKINDLE, ROOT, Release, SharedCase, carry_flags, rekindle, run

# The hints are wrong, so the compiler's own layout is poor.
MAIN = """\
#include <stdio.h>
#define KEEP __attribute__((noinline))
volatile int sink;
int other(int);
KEEP void never(int x) { printf("never %d\\n", x); }
KEEP void rare(int x) { sink ^= x; }
KEEP void unused(int x) { printf("unused %d\\n", x); }
KEEP void often(int x) { sink += x; }
static KEEP int twin(int x) { if (__builtin_expect(x >= 0, 0)) { sink++; return x + 1; } never(x); return sink; }
KEEP int work(int n)
{
    int sum = 0;
    for (int i = 0; i < n; i++) {
        if (__builtin_expect(i % 100 != 0, 0))
            often(i);
        else
            rare(i);
        if (__builtin_expect(sink == -7, 1))
            never(i);
        sum += twin(i) + other(i);
    }
    return sum;
}
int main(int argc, char **argv) { printf("%d\\n", work(1000 * argc)); return 0; }
"""
OTHER = """\
extern volatile int sink;
void never(int);
static __attribute__((noinline)) int twin(int x)
{
    if (__builtin_expect(x < -5, 1))
        never(1);
    if (__builtin_expect(x < -9, 1))
        never(2);
    return sink & 1;
}
int other(int x) { return twin(x) + 1; }
"""
OLD = {"main.c": MAIN, "other.c": OTHER}
NEW = {"other.c": OTHER, "main.c": MAIN.replace("often", "usual").replace(
    "KEEP int work", "KEEP void extra(int x) { sink -= x & 3; }\nKEEP int work").replace(
    "    int sum = 0;\n", "    int sum = 0;\n    if (n < 0)\n        unused(n);\n").replace(
    "        sum +=", "        extra(i);\n        sum +=")}
HOT = {"main", "work", "often", "rare", "twin", "other"}
NEW_HOT = HOT - {"often"} | {"usual", "extra"}

CXX = {"main.cc": """\
extern "C" int printf(const char *, ...);
#define KEEP __attribute__((noinline))
volatile int sink;
KEEP void never() { printf("never\\n"); }
struct Guard { KEEP Guard(int); KEEP ~Guard(); int n; };
Guard::Guard(int x) : n(x) { if (__builtin_expect(x < 0, 1)) never(); sink++; }
Guard::~Guard() { sink += n; }
template <int N> KEEP int check(int x) { if (x == N) throw x; return x + sink; }
KEEP int work(int x) { Guard guard(x); return check<500>(x) + check<-1>(x); }
int main() {
    int sum = 0;
    for (int i = 0; i < 1000; i++)
        try { sum += work(i) & 7; } catch (int) { sum += 1000000; }
    printf("%d\\n", sum);
}
"""}

SECTIONS = ["-O2", "-g", "-ffunction-sections"]
MAP = "-fbasic-block-address-map"
LINKS = [("lld-order", ["-fuse-ld=lld", "-B/usr/lib/llvm-19/bin"], "--symbol-ordering-file"),
         ("lld-order", ["-fuse-ld=lld", "-B/usr/lib/llvm-22/bin"], "--symbol-ordering-file"),
         ("gold-order", ["-fuse-ld=gold"], "--section-ordering-file"),
         ("ld-script", ["-fuse-ld=bfd"], "--script"),
         ("ld-script", ["-fuse-ld=lld", "-B/usr/lib/llvm-22/bin"], "--script")]


def addresses(binary):
    """The lowest address of each name in the code."""
    rows = (line.split(" ", 2) for line in run("nm", "-nr", "--defined-only", binary).stdout.splitlines())
    return {name: int(address, 16) for address, kind, name in rows if kind in "tTwW"}


def in_order(binary, names):
    return sorted(names, key=addresses(binary).__getitem__)


def taken_jumps(binary, output):
    """Those within the program, by callgrind. Debian's cannot read clang's DWARF 5."""
    bare, trace = Path(f"{binary}.bare"), Path(f"{binary}.trace")
    run("objcopy", "--strip-debug", binary, bare)
    done = run("valgrind", "-q", "--tool=callgrind", f"--callgrind-out-file={trace}", "--dump-instr=yes",
               "--collect-jumps=yes", "--compress-strings=no", bare)
    assert done.stdout == output, done.stdout
    return sum(int(count) for part in re.split(r"(?m)^ob=", trace.read_text()) if part.startswith(str(bare))
               for count in re.findall(r"(?m)^(?:jump|jcnd)=(\d+)", part))


def clusters_of(path):
    """The lists of block IDs, by module and first name."""
    found, module = {}, None
    for line in path.read_text().splitlines():
        if line[0] == "m":
            module = line[2:]
        elif line[0] == "f":
            blocks = found[module, line.split()[1]] = []
            module = None
        elif line[0] == "c":
            blocks.append(line[1:].split())
    return found


class Propeller19(SharedCase):
    clang = "clang-19"

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        flags = [*SECTIONS, MAP, "-fuse-ld=lld"]
        cls.old = Release(cls.shared / "old", OLD, cls.clang, flags)
        cls.new = Release(cls.shared / "new", NEW, cls.clang, flags)
        cls.profile = cls.old.profile(flags=EVERY_EDGE)
        cls.clusters, cls.order = cls.shared / "clusters", cls.shared / "order"
        rekindle("convert", cls.profile, "--binary", cls.old.binary, "--format", "propeller",
                 "-o", cls.clusters, "--symbol-order", cls.order)

    def build(self, files, clusters, order, compiler=None):
        flags = [*SECTIONS, f"-fbasic-block-sections=list={clusters}", "-fuse-ld=lld",
                 f"-Wl,--symbol-ordering-file={order},--fatal-warnings"]
        return Release(self.dir / "final", files, compiler or self.clang, flags).binary

    def assert_laid_out(self, plain, binary, hot, most_jumps):
        """The loop runs 1000 times, and needs one jump in each."""
        output = run(plain.binary).stdout
        self.assertLess(taken_jumps(binary, output), most_jumps)
        place = addresses(binary)
        self.assertLess(max(place[name] for name in hot), place["work.cold"])
        self.assertLess(place["work.cold"], place["never"])

    def carry(self, source, new, *flags, **options):
        return rekindle("carry", source, *carry_flags(self.old, new), "-o", self.dir / "out", *flags, **options)

    def test_a_fresh_profile_leaves_one_jump_in_each_trip(self):
        self.assertGreater(taken_jumps(self.old.binary, run(self.old.binary).stdout), 2500)
        binary = self.build(OLD, self.clusters, self.order)
        self.assert_laid_out(self.old, binary, HOT, 1100)
        listed = [name for name in self.order.read_text().split() if name.split(".")[0] in HOT]
        self.assertEqual(in_order(binary, listed), listed)
        self.assertLessEqual({("main.c", "twin"), ("other.c", "twin")}, set(clusters_of(self.clusters)))

    def test_a_carried_profile_does_as_well(self):
        self.carry(self.profile, self.new, "--format", "propeller", "--symbol-order", self.dir / "order")
        self.assert_laid_out(self.new, self.build(NEW, self.dir / "out", self.dir / "order"), NEW_HOT, 1100)

    def test_carried_clusters_do_as_well(self):
        done = self.carry(self.clusters, self.new, "--symbol-order", self.dir / "order", "--json", "-")
        self.assert_laid_out(self.new, self.build(NEW, self.dir / "out", self.dir / "order"), NEW_HOT, 1100)
        self.assertEqual(json.loads(done.stdout)["entries"], {"kept": 5, "changed": 2, "dropped": 0, "added": 1})

    def test_its_own_build_and_new_comments_keep_both_files(self):
        commented = Release(self.dir / "commented", {name: text.replace(";\n", "; // why\n// and how\n")
                                                     for name, text in OLD.items()},
                            self.clang, [*SECTIONS, MAP, "-fuse-ld=lld"])
        for build in self.old, commented:
            for file in self.clusters, self.order:
                self.carry(file, build)
                self.assertEqual((self.dir / "out").read_text(), file.read_text())

    def test_cxx_with_exceptions_and_aliases(self):
        compiler = self.clang.replace("clang", "clang++")
        plain = Release(self.dir / "plain", CXX, compiler, [*SECTIONS, MAP, "-fuse-ld=lld"])
        clusters, order = self.dir / "clusters", self.dir / "order"
        rekindle("convert", plain.profile(flags=EVERY_EDGE), "--binary", plain.binary, "--format", "propeller",
                 "-o", clusters, "--symbol-order", order)
        binary = self.build(CXX, clusters, order, compiler)
        self.assertEqual(run(binary).stdout, run(plain.binary).stdout)
        place = addresses(binary)
        for name in "_ZN5GuardC2Ei", "_Z4worki", "_Z5checkILin1EEii":
            self.assertLess(place[name], place["_Z5neverv"])
            self.assertLess(place["main"], place[name + ".cold"])


class Propeller22(Propeller19):
    clang = "clang-22"

    def test_the_recipes_in_the_manual(self):
        recipes = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/layout.md").read_text(), re.S)
        self.assertEqual(len(recipes), 2)
        tools = self.dir / "tools"
        tools.mkdir()
        (tools / "rekindle").symlink_to(REKINDLE)
        path = f"{tools}:/usr/lib/llvm-22/bin:{os.environ['PATH']}"
        shutil.copytree(self.new.src, self.dir / "new")
        for recipe, compiler in zip(recipes, [self.clang, "gcc"]):
            Release(self.dir / "old", OLD, compiler).profile(flags=EVERY_EDGE)
            run("sh", "-ec", recipe, cwd=self.dir, env={**os.environ, "PATH": path})
            self.assertEqual(run(self.dir / "app").stdout, run(self.new.binary).stdout)
            self.assertEqual(set(in_order(self.dir / "app", NEW_HOT | {"never", "unused"})[-2:]), {"never", "unused"})

    def test_thin_lto(self):
        lto = [*SECTIONS, "-flto=thin", "-fuse-ld=lld"]
        plain = Release(self.dir / "lto", NEW, self.clang, [*lto, "-Wl,--lto-basic-block-address-map"])
        self.carry(self.profile, plain, "--format", "propeller", "--symbol-order", self.dir / "order")
        final = Release(self.dir / "lto", NEW, self.clang, [
            *lto, f"-Wl,--lto-basic-block-sections={self.dir}/out,--symbol-ordering-file={self.dir}/order"])
        self.assert_laid_out(self.new, final.binary, {"work", "usual", "extra"}, 1100)

    def test_both_versions_are_kept_with_all_their_lines(self):
        first, *rest = clusters_of(self.clusters)[None, "work"][0]
        v1 = (f"v1\nf gone\nc0 1\nm other.c\nf twin\nc0\nf work alias\np{rest[0]} {rest[1]}\n"
              f"c{first} {' '.join(reversed(rest[1:]))} {rest[1]}.1\nc{rest[0]}\ng 0:5,{rest[0]}:5\nh 0:1F\n")
        v0 = f"!twin M=other.c\n!!0\n!work/alias\n!!{first} {' '.join(reversed(rest[1:]))}\n!!{rest[0]}\n"
        for text in v1, v0:
            saved = "\ufeff# saved elsewhere\r\n\r\n" + text.replace("\n", " \r\n").rstrip()
            self.carry("-", self.old, "--min-fit", "50", input=saved)
            self.assertEqual((self.dir / "out").read_text(), text)

    def test_version_0_is_carried_to_version_0(self):
        (self.dir / "v0").write_text("".join(
            f"!{name}{f' M={module}' if module else ''}\n!!{' '.join(blocks[0])}\n"
            for (module, name), blocks in clusters_of(self.clusters).items()))
        self.carry(self.dir / "v0", self.new, "--symbol-order", self.dir / "order")
        self.assertIn("!extra\n!!0\n", (self.dir / "out").read_text())
        self.assert_laid_out(self.new, self.build(NEW, self.dir / "out", self.dir / "order"), NEW_HOT, 1100)

    def test_an_order_follows_renames_and_takes_in_new_functions(self):
        self.carry("-", self.new, input="rare\nsink\noften\nwork\nwork.__part.1\noften.cold\nother\ntwin\n")
        self.assertEqual((self.dir / "out").read_text().split(),
                         ["rare", "sink", "usual", "work", "extra", "work.__part.1", "usual.cold", "other", "twin"])

    def test_bad_files_are_refused_with_their_place(self):
        for text, message in [("v2\nf work\nc0\n", ":1: .*version v2"),
                              ("f work\nc0\n", ":1: .*must start with 'v1'"),
                              ("v1\nf work\nc0 1\nc1\n", ":4: .*block 1 is listed twice"),
                              ("v1\nf work\nc0 x\n", ":3: .*found 'x'"),
                              ("v1\nc0 1\n", ":2: .*no function"),
                              ("!work\n! !0 1\n", ":2: .*expected M=FILE"),
                              ("!work\n! !0\n", ":2: .*a name starts with '!'"),
                              ("v1\n", "names no function"),
                              ("v1\nf work\nc0 900 901 902\n", "only 25.0% of the blocks"),
                              ("alpha\nbeta\n", "only 0.0% of the symbols")]:
            with self.subTest(text):
                self.assertRegex(self.carry("-", self.new, input=text, status=1).stderr, message)
                self.assertFalse((self.dir / "out").exists())

    def test_flags_that_do_not_go_together(self):
        for source, flags, message in [(self.profile, ["--format", "bolt"], "--format takes fdata, "),
                                       (self.profile, ["--symbol-order", self.dir / "x"], "goes with --format propeller"),
                                       (self.clusters, ["--format", "fdata"], "only be carried to --format propeller")]:
            self.assertIn(message, self.carry(source, self.new, *flags, status=2).stderr)

    def test_threads_do_not_show(self):
        outputs = {rekindle("carry", self.profile, *carry_flags(self.old, self.new), "--format", "propeller",
                            "-o", "-", "-j", jobs).stdout for jobs in (1, 4)}
        self.assertEqual(len(outputs), 1)


class LinkOrder(SharedCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.plain = Release(cls.shared / "c", OLD, "gcc", SECTIONS)
        cls.profile = cls.plain.profile(flags=EVERY_EDGE)

    def convert(self, plain, profile, name):
        rekindle("convert", profile, "--binary", plain.binary, "--format", name, "-o", self.dir / name)
        return self.dir / name

    def check_every_linker(self, plain, profile, compiler, cold):
        units = [*plain.src.glob("*.c"), *plain.src.glob("*.cc")]
        run(compiler, *SECTIONS, "-c", *units, cwd=self.dir)
        order = [name for name in self.convert(plain, profile, "lld-order").read_text().splitlines()
                 if name in addresses(plain.binary) and not re.match("_start|_init|_fini|__do_|frame_|.*_tm_", name)]
        self.assertNotEqual(in_order(plain.binary, order + cold), order + cold)
        for name, flags, option in LINKS:
            with self.subTest(name=name, flags=flags):
                run(compiler, *sorted(self.dir.glob("*.o")), *flags,
                    f"-Wl,{option}={self.convert(plain, profile, name)}", "-o", self.dir / "app")
                self.assertEqual(run(self.dir / "app").stdout, run(plain.binary).stdout)
                self.assertEqual(in_order(self.dir / "app", order + cold), order + cold)
        return order

    def test_c(self):
        order = self.check_every_linker(self.plain, self.profile, "gcc", ["unused"])
        self.assertEqual(set(order), HOT)
        self.assertLess(order.index("often"), order.index("rare"))

    def test_cxx(self):
        plain = Release(self.dir / "cxx", CXX, "g++", SECTIONS)
        order = self.check_every_linker(plain, plain.profile(flags=EVERY_EDGE), "g++", ["_Z5neverv"])
        self.assertIn("_Z4worki", order)

    def test_symbols_stay_text(self):
        names = ["a b", "u*d", "x)y;z", "café", "q[1]"]
        source = "volatile int sink;\n__attribute__((noinline)) void unused(void) { sink = 9; }\n" + "".join(
            f'void f{i}(void) __asm__("{name}");\n__attribute__((noinline)) void f{i}(void) {{ sink += {i}; }}\n'
            for i, name in enumerate(names)) + "int main(void) { f4(); f3(); f2(); f1(); f0(); }\n"
        plain = Release(self.dir / "odd", {"odd.c": source}, "clang-19", SECTIONS)
        profile = self.dir / "odd.fdata"
        profile.write_text("".join(f"0 [unknown] 0 1 {name.replace(' ', chr(92) + ' ')} 0 0 {10 ** (i + 1)}\n"
                                   for i, name in enumerate(names)))
        self.assertEqual(self.check_every_linker(plain, profile, "clang-19", ["unused"]), names[::-1])

    def test_lld_sorts_by_the_call_graph(self):
        graph = self.convert(self.plain, self.profile, "lld-call-graph")
        self.assertLessEqual({"work often 990", "work rare 10", "main work 1"}, set(graph.read_text().splitlines()))
        for version in 19, 22:
            final = Release(self.dir / "final", OLD, "gcc", [
                *SECTIONS, "-fuse-ld=lld", f"-B/usr/lib/llvm-{version}/bin", f"-Wl,--call-graph-ordering-file={graph}"])
            self.assertEqual(set(in_order(final.binary, HOT | {"never", "unused"})[-2:]), {"never", "unused"})

    def test_propeller_says_how_to_get_a_map(self):
        done = rekindle("convert", self.profile, "--binary", self.plain.binary, "--format", "propeller",
                        "-o", self.dir / "out", status=1)
        self.assertIn(MAP, done.stderr)
        self.assertFalse((self.dir / "out").exists())


if __name__ == "__main__":
    unittest.main()
