"""Making and carrying compilers' profiles, and what clang and gcc do with them."""
import json
import os
import re
import unittest

from compilers import LLVMS, llvm, read_afdo, read_llvm, read_text
from support import BOLTS, EVERY_EDGE, REKINDLE, ROOT, Release, SharedCase, rekindle, run

OLD = """\
#define KEEP __attribute__((noinline))
#define TWICE(x) (mix(x) + ((x) % 4 ? mix((x) + 9) : 0))
volatile unsigned sink;

static inline unsigned mix(unsigned x)
{
    sink = x ^ x >> 7;
    return sink * 2654435761u;
}

KEEP unsigned rare(unsigned x)
{
    sink += x;
    return x / 3 + 1;
}

KEEP unsigned often(unsigned x)
{
    sink ^= x;
    return x * 5 + 3;
}

unsigned (*volatile hook)(unsigned) = often;

KEEP unsigned work(unsigned n)
{
    unsigned s = 1;
    for (unsigned i = 0; i < n; i++) {
        if (i % 100 == 0)
            s += rare(s);
        else
            s += often(i);
        s += TWICE(i);
        s += hook(s);
    }
    return s;
}

int main(int argc, char **argv)
{
    sink = work(10000 * argc);
    return 0;
}
"""
COMMENTED = (OLD.replace("    unsigned s = 1;\n", "    /* One,\n       two. */\n    unsigned s = 1;\n")
             .replace("s += rare(s);", "s += rare(s); // this hardly ever happens, or so we all hope")
             .replace("    return sink *", "    // Knuth's\n    return sink *"))
NEW = COMMENTED.replace("often", "usually").replace("        s += hook", "        sink = i;\n        s += hook")
CLANG = ["-O2", "-g", "-fdebug-info-for-profiling"]

CXX = """\
#define KEEP __attribute__((noinline))
volatile int sink;
namespace shop {
struct Cart {
    int total;
    KEEP Cart(int start) : total(start) { sink = start; }
    KEEP void add(int price)
    {
        if (price % 10 == 0)
            sink = price;
        total += price;
    }
};
template <class T> KEEP T twice(T x)
{
    sink = 2;
    return x + x;
}
}
static inline int scaled(int x)
{
    sink = x;
    return x * 3;
}
KEEP int left(int x) { return sink = x; }
KEEP int right(int x) { return sink = -x; }
int main(int argc, char **)
{
    shop::Cart cart(argc);
    for (int i = 0; i < 1000 * argc; i++) {
        cart.add(shop::twice(i) + scaled(i) * 0 + 2 * (int)shop::twice(5L));
        sink = i % 4 ? left(i) : right(i);
    }
}
"""
NEW_CXX = (CXX.replace("add(int price)\n    {\n", "add(long price)\n    {\n        sink = 0;\n")
           .replace("namespace shop", "namespace store").replace("shop::", "store::")
           .replace("sink = i % 4 ?", "sink = i < sink - 5000 ? scaled(i) : i % 4 ?"))


def without_offsets(counts):
    return sorted(([re.sub(r"^\d+", "", word) for word in key], n) for key, n in counts.items())


def line_of(source, text):
    return next(n for n, line in enumerate(source.splitlines(), 1) if text in line)


class Built(SharedCase):
    @classmethod
    def profiled(cls, name, files, compiler, flags, form):
        release = Release(cls.shared / name, files, compiler, flags)
        release.fdata = release.profile(flags=EVERY_EDGE)
        release.prof = release.src / "app.prof"
        rekindle("convert", release.fdata, "--binary", release.binary, "--format", form,
                 "-o", release.prof)
        return release

    def tree(self, files):
        for name, text in files.items():
            (self.dir / "new").mkdir(exist_ok=True)
            (self.dir / "new" / name).write_bytes(text.encode())
        return self.dir / "new"

    def carry(self, files, *flags, profile=None):
        rekindle("carry", profile or self.old.prof, "--old", self.old.binary, "--old-src",
                 self.old.src, "--new-src", self.tree(files), *flags, "-o", self.dir / "carried")
        return self.dir / "carried"

    def follow_recipes(self, *headings):
        (self.dir / "old").symlink_to(self.old.src)
        self.tree({"a.c": NEW})
        (self.dir / "bin").mkdir()
        for name, path in (("rekindle", REKINDLE), ("clang", llvm("22", "clang")),
                           ("llvm-bolt", BOLTS[-1])):
            (self.dir / "bin" / name).symlink_to(path)
        manual = (ROOT / "docs/compilers.md").read_text()
        for heading in headings:
            script = re.search(rf"(?s)## {heading}\n.*?```sh\n(.*?)```", manual)[1]
            run("sh", "-ec", script, cwd=self.dir,
                env={**os.environ, "PATH": f"{self.dir / 'bin'}:{os.environ['PATH']}"})


class Clang(Built):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.old = cls.profiled("old", {"a.c": OLD}, "clang-19", CLANG, "llvm-sample")
        cls.counts = read_text(cls.old.prof)

    def test_counts_are_those_of_the_run(self):
        for key, count in {("work", "head"): 1, ("often", "head"): 19900, ("work", "5", "rare"): 100,
                           ("work", "7"): 9900, ("work", "9", "often"): 10000}.items():
            self.assertEqual(self.counts[key], count, key)
        # Both calls in the macro have one line and column.
        self.assertEqual(sorted(n for key, n in self.counts.items() if key[2:] == ("mix", "2")),
                         [7500, 10000])

    def test_agrees_with_llvm_profgen(self):
        for version in LLVMS:
            out = run(ROOT / "bench/profgen-overlap", version, self.old.binary, self.old.fdata,
                      self.old.prof).stdout
            self.assertGreaterEqual(float(out.strip("%\n")), 99)

    def test_clang_applies_the_carried_counts_to_the_right_lines(self):
        def compile_with(version, profile):
            done = run(llvm(version, "clang"), "-O2", "-S", "-o", "-", "a.c",
                       f"-fprofile-sample-use={profile}", "-Rpass-analysis=sample-profile",
                       "-Rpass=sample-profile|pgo-icall-prom", cwd=self.dir / "new")
            found = re.findall(r"a\.c:(\d+):\d+: remark: Applied (\d+) samples", done.stderr)
            return {int(line): int(count) for line, count in found}, done

        rare, usual = line_of(NEW, "s += rare"), line_of(NEW, "s += usually")
        for version, form in zip(LLVMS * 2, ["llvm-sample"] * 2 + ["llvm-sample-binary"] * 2):
            applied, done = compile_with(version, self.carry({"a.c": NEW}, "--format", form))
            self.assertEqual((applied[rare], applied[usual], applied[line_of(NEW, "sink ^=")]),
                             (100, 9900, 19900))
            self.assertIn("Promote indirect call to usually", done.stderr)
            self.assertIn(".text.hot.", done.stdout)
        self.assertNotEqual(compile_with("19", self.old.prof)[0].get(rare), 100)

    def test_onto_its_own_build_nothing_changes(self):
        for flags in ([], ["--new", self.old.binary]):
            self.assertEqual(self.carry({"a.c": OLD}, *flags).read_bytes(), self.old.prof.read_bytes())
        self.assertEqual(rekindle("carry", self.old.prof, "--old", self.old.binary, "--new",
                                  self.old.binary, "-o", "-").stdout, self.old.prof.read_text())

    def test_comments_change_only_offsets(self):
        fresh = self.profiled("commented", {"a.c": COMMENTED}, "clang-19", CLANG, "llvm-sample")
        for text in (COMMENTED, "\ufeff" + COMMENTED.replace("\n", "\r\n")):
            carried = read_text(self.carry({"a.c": text}))
            self.assertEqual(carried, read_text(fresh.prof))
        self.assertNotEqual(carried, self.counts)
        self.assertEqual(without_offsets(carried), without_offsets(self.counts))
        # Without sources, the calls show how far lines moved.
        rekindle("carry", self.old.prof, "--old", self.old.binary, "--new", fresh.binary,
                 "-o", self.dir / "by calls")
        self.assertEqual(read_text(self.dir / "by calls")["work", "7", "rare"], 100)

    def test_a_new_line_ran_as_often_as_its_neighbours(self):
        offset = str(line_of(NEW, "sink = i;") - line_of(NEW, "unsigned work"))
        self.assertEqual(read_text(self.carry({"a.c": NEW}))["work", offset], 10000)
        self.assertNotIn(("work", offset), read_text(self.carry({"a.c": NEW}, "--disable", "new-code")))

    def test_a_new_line_beside_a_loop_is_not_as_hot_as_the_loop(self):
        for line, offset in (("    for (", "3"), ("    return s;", "11")):
            text = OLD.replace(line, "    sink = 7;\n" + line)
            self.assertEqual(read_text(self.carry({"a.c": text}))["work", offset], 1)

    def test_code_that_moves_to_a_new_function_or_file(self):
        body = OLD[OLD.index("        if (i % 100"):OLD.index("        s += TWICE")]
        split = OLD.replace(body, "        s = step(s, i);\n").replace(
            "KEEP unsigned work", f"KEEP unsigned step(unsigned s, unsigned i)\n{{\n{body}return s;\n}}\n"
            "KEEP unsigned work")
        counts = read_text(self.carry({"renamed.c": split}))
        self.assertEqual((counts["step", "head"], counts["step", "3", "rare"],
                          counts["work", "6", "often"]), (10000, 100, 10000))

    def test_hashed_names_are_followed(self):
        def hashed(path):
            run(llvm("19", "llvm-profdata"), "merge", "--sample", "--extbinary", "--use-md5",
                "--compress-all-sections", path, "-o", self.dir / "hashed")
            return self.dir / "hashed"

        show = [llvm("22", "llvm-profdata"), "show", "--sample"]
        expected = run(*show, hashed(self.carry({"a.c": NEW}))).stdout
        carried = self.carry({"a.c": NEW}, profile=hashed(self.old.prof))
        self.assertEqual(run(*show, carried).stdout, expected)

    def test_straight_from_bolt_before_the_new_build(self):
        expected = self.carry({"a.c": NEW}).read_text()
        self.assertEqual(self.carry({"a.c": NEW}, "--format", "llvm-sample",
                                    profile=self.old.fdata).read_text(), expected)

    def test_check(self):
        def check(text, *flags, status=0):
            return json.loads(rekindle("check", self.old.prof, "--old", self.old.binary, "--old-src",
                                       self.old.src, "--new-src", self.tree({"a.c": text}),
                                       "--json", "-", *flags, status=status).stdout)

        self.assertEqual(check(OLD)["as_is_percent"], 100)
        report = check(NEW, "--min-carried", "100")
        self.assertLess(report["as_is_percent"], 5)
        self.assertEqual([(r["old"]["name"], r["new"]["name"]) for r in report["renames"]],
                         [("often", "usually")])
        report = check(OLD.replace("        s += hook(s);\n", ""), "--min-carried", "99", status=3)
        self.assertEqual(report["losses"][0]["name"], "work")

    def test_wrong_inputs(self):
        def failure(old, *flags, status=1):
            return rekindle("carry", self.old.prof, "--old", old, *flags, "-o", self.dir / "out",
                            status=status).stderr

        sources = ["--old-src", self.old.src, "--new-src", self.old.src]
        shifted = Release(self.dir / "shifted", {"a.c": OLD.replace("{\n", "{" + "\n" * 30)}, "clang-19", CLANG)
        self.assertIn("lie on lines with code", failure(shifted.binary, *sources))
        bare = Release(self.dir / "bare", {"a.c": OLD}, "clang-19", ["-O2", "-gline-tables-only"])
        self.assertIn("-fdebug-info-for-profiling", failure(bare.binary, *sources))
        (self.dir / "empty").mkdir()
        self.assertIn("none of the sources", failure(self.old.binary, *sources[:3], self.dir / "empty"))
        self.assertIn("--old-src", failure(self.old.binary, status=2))
        self.assertIn("counts lines", failure(self.old.binary, *sources, "--format", "fdata", status=2))
        self.assertFalse((self.dir / "out").exists())

    def test_the_recipes_for_clang_and_then_bolt(self):
        self.follow_recipes("clang", "A compiler, then BOLT")
        self.assertIn("usually", (self.dir / "new.prof").read_text())
        self.assert_bolt_accepts(self.dir / "new/app", self.dir / "new.fdata")
        run(self.dir / "new/app.bolt")


class Gcc(Built):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.old = cls.profiled("old", {"a.c": OLD}, "gcc", ["-O2", "-g"], "gcc-afdo")

    def test_counts_are_those_of_the_run(self):
        counts = read_afdo(self.old.prof)
        self.assertEqual((counts["often", "head"], counts["work", "5"], counts["work", "9", "often"],
                          counts["work", "8", "mix", "2"]), (19900, 100, 10000, 10000))
        self.assertNotIn(("work", "5", "rare"), counts)

    def test_own_build_and_comments(self):
        self.assertEqual(read_afdo(self.carry({"a.c": OLD})), read_afdo(self.old.prof))
        carried = read_afdo(self.carry({"a.c": COMMENTED}))
        self.assertEqual(without_offsets(carried), without_offsets(read_afdo(self.old.prof)))
        self.assertEqual(carried["work", "7"], 100)

    def test_a_carried_profile_can_be_carried_again(self):
        text = NEW.replace("        sink = i;\n", "        unsigned unused;\n        sink = i;\n")
        once = self.carry({"a.c": text})
        new = Release(self.dir / "new", {"a.c": text})
        rekindle("carry", once, "--old", new.binary, "--old-src", new.src, "--new-src", new.src,
                 "--min-fit", "100", "-o", self.dir / "twice")
        self.assertEqual(read_afdo(self.dir / "twice"), read_afdo(once))

    def test_the_recipe(self):
        self.follow_recipes("gcc")
        self.assertEqual(read_afdo(self.dir / "new.afdo")["usually", "head"], 19900)
        run(self.dir / "new/app")

    def test_gcc_gives_blocks_the_carried_counts(self):
        def count_at_rare_call(profile):
            run("gcc", "-O2", "-c", "a.c", f"-fauto-profile={profile}",
                "-fdump-ipa-afdo-blocks-details=dump", cwd=self.dir / "new")
            blocks = (self.dir / "new/dump").read_text().split(";;   basic block")
            found = re.search(r"count (\d+) \(auto FDO", [b for b in blocks if "= rare (" in b][-1])
            return found and int(found[1])

        self.assertEqual(count_at_rare_call(self.carry({"a.c": NEW})), 100)
        self.assertNotEqual(count_at_rare_call(self.old.prof), 100)


class Cxx(Built):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.old = cls.profiled("old", {"a.cc": CXX}, "clang++-22", CLANG, "llvm-sample-binary")
        cls.new = Release(cls.shared / "new", {"a.cc": NEW_CXX}, "clang++-22", ["-O0", *CLANG[1:]])

    def test_a_new_build_gives_mangled_names_and_discriminators(self):
        carried = self.carry({"a.cc": NEW_CXX}, "--new", self.new.binary)
        counts = read_llvm(carried)
        self.assertEqual({key[0]: n for key, n in counts.items() if key[1] == "head" and "store" in key[0]},
                         {"_ZN5store4CartC2Ei": 1, "_ZN5store4Cart3addEl": 1000,
                          "_ZN5store5twiceIiEET_S1_": 1000, "_ZN5store5twiceIlEET_S1_": 1000})
        self.assertEqual(counts["_ZN5store4Cart3addEl", "4"], 200)
        remarks = run("clang++-22", "-O2", "-c", "a.cc", f"-fprofile-sample-use={carried}",
                      "-Rpass-analysis=sample-profile", cwd=self.dir / "new").stderr
        line = line_of(NEW_CXX, "? left")
        applied = {int(column): int(count) for column, count in
                   re.findall(rf"a\.cc:{line}:(\d+): remark: Applied (\d+)", remarks)}
        text = NEW_CXX.splitlines()[line - 1]
        self.assertEqual((applied[text.index("left") + 1], applied[text.index("right") + 1]), (750, 250))

    def test_a_renamed_method_needs_no_build(self):
        counts = read_llvm(self.carry({"a.cc": CXX.replace("add(", "append(")}))
        self.assertEqual(counts["_ZN4shop4Cart6appendEi", "head"], 1000)

    def test_only_the_functions_own_name_is_respelled(self):
        text = CXX.replace("shop", "twice").replace("Cart", "address_books")
        self.old = self.profiled("namesakes", {"a.cc": text}, "clang++-22", CLANG, "llvm-sample")
        text = text.replace("add(", "append(").replace("T twice", "T doubled").replace("::twice", "::doubled")
        counts = read_text(self.carry({"a.cc": text}))
        self.assertEqual((counts["_ZN5twice13address_books6appendEi", "head"],
                          counts["_ZN5twice7doubledIiEET_S1_", "head"]), (1000, 1000))

    def test_gcc_finds_its_functions(self):
        release = self.profiled("gcc", {"a.cc": CXX}, "g++", ["-O2", "-g"], "gcc-afdo")
        self.assertEqual(read_afdo(release.prof)["_ZN4shop4CartC2Ei", "head"], 1)
        run("g++", "-O2", "-c", "a.cc", f"-fauto-profile={release.prof}",
            "-fdump-ipa-afdo-blocks-details=dump", cwd=release.src)
        dump = (release.src / "dump").read_text()
        self.assertRegex(dump, r"(?s)void shop::Cart::add \(.*?count 200 \(auto FDO")


if __name__ == "__main__":
    unittest.main()
