"""Carries gcc's instrumented profiles, and hands the results to gcc."""
import json
import os
import shutil
import unittest

import edits
import random_programs
from gcc_builds import ARCS, CALLEE, COMMON, INTERVAL, NOTES, POWER, Build, carry, ident, record_of, records
from support import Case, SharedCase, rekindle, run

# An inline function in two units, members of std::string, a thunk and an exception.
SHAPES_H = """\
#include <string>
struct Named { virtual int id() const { return 1; } };
struct Shape { virtual int area(int) const = 0; };
inline __attribute__((noinline)) int weigh(int x) { for (int k = x % 3; k; k--) x ^= x >> k; return x; }
int total(const Shape &shape, int n);
"""
SHAPES_MAIN = """\
#include "shapes.h"
#include <stdio.h>
struct Square : Named, Shape { int area(int x) const override { if (x == 41) throw x; return weigh(x * x); } };
int main() {
	std::string text;
	for (int n = 0; n < 60; n++)
		try { text.push_back('a' + total(Square(), n) % 26); } catch (int) { text += "?"; }
	puts(text.c_str());
}
"""
SHAPES_TOTAL = """\
#include "shapes.h"
int total(const Shape &shape, int n) {
	int sum = 0;
	for (int i = 0; i < n; i++)
		sum += shape.area(i) + weigh(i);
	return sum;
}
"""
SHAPES = {"shapes.h": SHAPES_H, "main.cc": SHAPES_MAIN, "total.cc": SHAPES_TOTAL}

MACHINE = """\
#include <stdio.h>
#include <string.h>
static unsigned halve(unsigned x) { return x / 2; }
static unsigned triple(unsigned x) { return x * 3; }
unsigned (*volatile hooks[2])(unsigned) = {halve, triple};
volatile unsigned divisor = 16;
char buffer[64];

__attribute__((noinline)) unsigned interpret(const char *code, unsigned x)
{
	static void *const labels[] = {&&end, &&call, &&divide, &&copy};
	goto *labels[*code++];
call:
	x += hooks[x % 9 == 0](x);
	goto *labels[*code++];
divide:
	x += x % divisor;
	goto *labels[*code++];
copy:
	memcpy(buffer, buffer + 32, x & 64 ? 8 : divisor);
	goto *labels[*code++];
end:
	return x;
}

int main(void)
{
	unsigned x = 1;
	for (int i = 0; i < 1000; i++)
		x = interpret(i % 4 ? "\\1\\2\\1" : "\\3\\2", x + i);
	printf("%u\\n", x);
}
"""
NEW_MACHINE = MACHINE.replace("divide:\n", 'divide:\n\tif (!divisor)\n\t\t__builtin_abort();\n')


def pairs_of(counters):
    """Of one site: the total, and the counts by value."""
    return counters[0], dict(zip(counters[2::2], counters[3::2]))


class OwnSources(Case):
    def check(self, files, runs=1, **how):
        build = Build(self.dir / str(len(os.listdir(self.dir))), files, **how).train(runs)
        carried = carry(build, build)
        self.assertEqual(records(carried), records(build.profile))
        self.assertEqual(build.program_with(carried), build.program_with(build.profile))

    def test_c(self):
        self.check({"machine.c": MACHINE}, runs=3)
        self.check(random_programs.releases(1)[0], flags=["-flto"])

    def test_cxx(self):
        self.check(SHAPES)
        self.check(SHAPES, flags=["-flto"])

    def test_copies_keep_their_own_counts_in_any_order(self):
        inline = "inline __attribute__((noinline)) int weigh(int x) { for (int k = x % 3; k; k--) x ^= x >> k; return x; }\n"
        files = {"first/lib.cc": inline + "int lib(int x) { return x % 7 ? weigh(x) : 1; }\n"}
        files["second/lib.cc"] = files["first/lib.cc"]
        files["tool.cc"] = "int main(int n, char **) { return n > 2; }\n"
        files["main.cc"] = inline + "int lib(int);\nint main() { int s = 0; for (int i = 0; i < 900; i++) s += lib(i) + weigh(i); return !s; }\n"
        for linked in ("main.cc", "second/lib.cc"), ("first/lib.cc", "main.cc"):
            with self.subTest(linked):
                build = Build(self.dir / linked[0][:4], files)
                build.objects = {source: build.objects[source] for source in linked}
                self.assertEqual(records(carry(build.train(), build)), records(build.profile))
                edited = {name: text.replace("x % 3; k; k--)", "x % 3; k; k--) if (x == 12345) __builtin_abort(); else") for name, text in files.items()}
                new = Build(self.dir / f"new {linked[0][:4]}", edited)
                new.objects = build.objects
                self.assertEqual(*({key: record[ARCS] for key, record in records(path).items()}
                                   for path in (carry(build, new), new.train().profile)))

    def test_later_releases(self):
        self.check({"machine.c": MACHINE}, gcc=14, flags=["-flto"])
        self.check({"machine.c": MACHINE}, gcc=16)


class Edits(Case):
    def builds(self, old, new, **how):
        return Build(self.dir / "old", old, **how).train(), Build(self.dir / "new", new, **how).train()

    def test_each_kind_of_edit_gets_the_fresh_counters(self):
        old, new = self.builds(edits.OLD, edits.NEW)
        carried, fresh = records(carry(old, new)), records(new.profile)
        self.assertEqual(carried.keys(), fresh.keys())
        for key, record in fresh.items():
            self.assertEqual(carried[key]["checksums"], record["checksums"])
            # Two depend on a new branch, and two on changed inlining, which gcc's notes do not show.
            if key[1] not in map(ident, ("branches", "extra", "absorbs", "was_inlined")):
                self.assertEqual(carried[key][ARCS], record[ARCS])

    def test_values_and_computed_gotos_of_a_changed_function(self):
        old, new = self.builds({"machine.c": MACHINE}, {"vm/machine.c": NEW_MACHINE})
        profile = carry(old, new)
        carried, fresh = record_of(profile, "interpret"), record_of(new.profile, "interpret")
        self.assertNotEqual(record_of(old.profile, "interpret")["checksums"][1], fresh["checksums"][1])
        for kind in ARCS, INTERVAL, POWER:
            self.assertEqual(carried[kind], fresh[kind])
        self.assertEqual(pairs_of(carried[CALLEE]), pairs_of(fresh[CALLEE]))
        self.assertEqual(sorted(carried[COMMON]), sorted(fresh[COMMON]))
        # Without -fprofile-correction, gcc checks the flow and the values.
        self.assertEqual(run(new.link(f"-fprofile-use={profile}", "-Werror")).stdout, new.output)

    def test_a_changed_cxx_unit(self):
        changed = SHAPES_MAIN.replace("\tputs(", "\tif (text.empty())\n\t\t__builtin_abort();\n\tputs(")
        old, new = self.builds(SHAPES, {**SHAPES, "main.cc": "// Moved.\n" + changed})
        profile = carry(old, new)
        self.assertEqual(*({key: record[ARCS] for key, record in records(path).items()} for path in (profile, new.profile)))
        self.assertEqual(new.run_with(profile), new.output)

    def test_a_borrowed_function_that_changed_is_left_out(self):
        def release(more):
            header = f'#include <stdio.h>\ninline int report(int n) {{ while (n-- > 1) {{ printf("%d", n); {more} }} return puts("."); }}\n'
            return {"report.h": header, "report.c": '#include "report.h"\nextern inline int report(int);\n',
                    "main.c": '#include "report.h"\nint main(int n, char **v) { report(n + 2); report(n + 5); }\n'}

        old, new = self.builds(release('puts("a"); puts("b");'), release('if (n & 1) puts("a"); puts("b");'))
        self.assertEqual([key[1] for key in records(old.profile)].count(ident("report")), 2)
        profile = carry(old, new)
        self.assertEqual([key[1] for key in records(profile)].count(ident("report")), 1)
        self.assertEqual(new.run_with(profile), new.output)

    def test_from_one_release_of_gcc_to_another(self):
        old = Build(self.dir / "old", {"machine.c": MACHINE}).train()
        new = Build(self.dir / "new", {"machine.c": NEW_MACHINE}, gcc=16).train()
        profile = carry(old, new)
        self.assertEqual(record_of(profile, "main")[ARCS], record_of(new.profile, "main")[ARCS])
        self.assertEqual(new.run_with(profile), new.output)

    def test_random_edits_build_and_run(self):
        ways = [{}, {"flags": ["-flto"]}, {"flags": ["-O3"], "gcc": 14}, {"gcc": 16}]
        for seed in range(int(os.environ.get("REKINDLE_SEEDS", len(ways)))):
            with self.subTest(seed=seed):
                old, new = (Build(self.dir / f"{side}{seed}", files, **ways[seed % len(ways)]).train()
                            for side, files in zip(("old", "new"), random_programs.releases(seed)))
                carried = carry(old, new)
                self.assertEqual(new.run_with(carried), new.output)
                self.assertGreater(sum(record_of(carried, "main")[ARCS]), 1000)
                for source in new.objects:
                    run(*new.command(source, f"-fprofile-use={carried}", "-flto"), cwd=new.dir)


class Folders(SharedCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.old = Build(cls.shared / "old", {"machine.c": MACHINE}).train()
        cls.new = Build(cls.shared / "new", {"machine.c": NEW_MACHINE}).train()
        cls.carried = carry(cls.old, cls.new)
        cls.flags = ["--old-build", cls.old.dir, "--new-build", cls.new.dir, "--old-src", cls.old.dir, "--new-src", cls.new.dir]

    def refuses(self, message, profile):
        done = rekindle("carry", profile, *self.flags, "-o", self.dir / "refused", status=1)
        self.assertRegex(done.stderr, message)
        self.assertFalse((self.dir / "refused").exists())

    def test_a_profile_from_beside_the_objects_of_another_checkout(self):
        other = Build(self.dir / "other", {"machine.c": MACHINE})
        other.objects = {str(other.dir / "machine.c"): "elsewhere/machine.o"}
        (other.dir / "elsewhere").mkdir()
        run(other.link("-fprofile-generate"))
        rekindle("carry", other.dir, *self.flags, "-o", self.dir / "out")
        self.assertEqual(*({key: (record[ARCS], record.get(CALLEE)) for key, record in records(path).items()}
                           for path in (self.dir / "out", self.carried)))

    def test_a_pack_stands_for_the_old_tree(self):
        pack, output = self.dir / "app.rkp", self.dir / "out"
        rekindle("pack", self.old.profile, "--build-dir", self.old.dir, "--src", self.old.dir, "-o", pack)
        rekindle("carry", pack, "--new-build", self.new.dir, "--new-src", self.new.dir, "-o", output)
        self.assertEqual(*([path.read_bytes() for path in folder.iterdir()] for folder in (output, self.carried)))

    def test_takes_the_notes_that_a_build_wrote(self):
        new = Build(self.dir / "new", {"machine.c": NEW_MACHINE})
        (new.dir / "compile_commands.json").unlink()
        new.link(*NOTES[:2])
        done = rekindle("show", self.new.profile, "--build-dir", new.dir, status=1)
        self.assertIn(NOTES[2], done.stderr)
        new.link(*NOTES)
        profile = carry(self.old, new)
        self.assertEqual(record_of(profile, "interpret"), record_of(self.carried, "interpret"))
        self.assertEqual(new.run_with(profile), self.new.output)

    def test_merge_adds_as_gcc_does(self):
        twice = Build(self.dir / "twice", {"machine.c": MACHINE}).train()
        once = shutil.copytree(twice.profile, self.dir / "once")
        rekindle("merge", once, once, "-o", self.dir / "sum")
        self.assertEqual(twice.program_with(self.dir / "sum"), twice.program_with(twice.train(2).profile))
        self.assertEqual(record_of(self.dir / "sum", "main")[ARCS], record_of(twice.profile, "main")[ARCS])

    def test_show_and_overlap(self):
        self.assertIn("interpret", rekindle("show", self.old.profile, "--build-dir", self.old.dir).stdout)
        report = rekindle("overlap", self.carried, self.new.profile, "--build-dir", self.new.dir, "--json", "-").stdout
        self.assertGreater(json.loads(report)["block_overlap"], 0.99)

    def test_replaces_a_profile_and_nothing_else(self):
        output = self.dir / "out"
        output.mkdir()
        (output / "gone.gcda").write_text("")
        rekindle("carry", self.old.profile, *self.flags, "-o", f"{output}/")
        self.assertEqual(os.listdir(output), os.listdir(self.carried))
        for link in output / "link", output / "link.gcda":
            link.symlink_to(self.old.dir)
            self.assertIn(f"holds {link};", rekindle("carry", self.old.profile, *self.flags, "-o", output, status=1).stderr)
            link.unlink()
        (output / "obj/empty").mkdir(parents=True)
        self.assertIn("obj/empty;", rekindle("carry", self.old.profile, *self.flags, "-o", output, status=1).stderr)
        (output / "obj/empty").rmdir()
        (output / "obj").rmdir()
        (output / "notes.txt").write_text("mine")
        self.assertIn("notes.txt", rekindle("carry", self.old.profile, *self.flags, "-o", output, status=1).stderr)
        self.assertEqual((output / "notes.txt").read_text(), "mine")
        before = records(self.old.profile)
        self.assertNotEqual(rekindle("carry", self.old.profile, *self.flags, "-o", self.old.profile, status=None).returncode, 0)
        self.assertEqual(records(self.old.profile), before)
        self.assertEqual(os.listdir(self.dir), ["out"])

    def test_refuses_a_profile_of_another_build(self):
        self.refuses(r"only \d+\.\d% of its counts", self.new.profile)

    def test_refuses_damaged_and_unknown_files(self):
        data = next(self.old.profile.iterdir()).read_bytes()
        folder = self.dir / "bad"
        folder.mkdir()
        self.refuses("holds no .gcda file", folder)
        zeros = (0x01a10000).to_bytes(4, "little") + (-2**30).to_bytes(4, "little", signed=True)
        for text, message in ((data[:100], r"m\.gcda: at byte \d+: the file is cut short"),
                              (data[:4] + b"*11B" + data[8:], "from gcc 11"), (data[:-4] + zeros, "at most 4194304")):
            (folder / "m.gcda").write_bytes(text)
            self.refuses(message, folder)


if __name__ == "__main__":
    unittest.main()
