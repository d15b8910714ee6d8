"""Turns a profile of an ordinary build into counters for the next release's -fprofile-use."""
import unittest

import gcc_builds
import llvm_builds
from gcc_builds import ARCS, CALLEE, record_of
from support import EVERY_EDGE, Release, SharedCase, rekindle, run

OLD = """\
#include <stdio.h>
#define APART __attribute__((noinline))
volatile unsigned sink;
APART unsigned halve(unsigned x) { sink = x; return x / 2; }
APART unsigned triple(unsigned x) { sink = 3; return x * 3; }
unsigned (*volatile hooks[2])(unsigned) = {halve, triple};
APART void never(void) { puts("never"); }

APART unsigned step(unsigned i, unsigned x)
{
	if (i % 8 == 0)
		x += halve(x);
	if (i == 5000)
		never();
	return x + hooks[i % 10 == 0](i) % (sink + 1);
}

int main(void)
{
	unsigned x = 1;
	for (volatile unsigned i = 0; i < 4000; i++)
		x = step(i, x);
	printf("%u\\n", x);
}
"""
NEW = "// The next release.\n" + OLD.replace("\tif (i % 8", "\tsink = i;\n\n\tif (i % 8")
READABLE = ["-g", "-fprofile-generate", "-fprofile-update=atomic"]


class Recorded(SharedCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        old = Release(cls.shared / "old", {"app.c": OLD})
        cls.pack = cls.shared / "app.rkp"
        rekindle("pack", old.profile(flags=EVERY_EDGE), "--binary", old.binary, "--src", old.src, "-o", cls.pack)

    def carry(self, new, form, status=0):
        output = self.dir / "carried"
        done = rekindle("carry", self.pack, "--new", new.dir / "app", "--new-build", new.dir, "--new-src", new.dir,
                        "--format", form, "-o", output, status=status)
        self.assertEqual(output.exists(), not status)
        return done.stderr if status else output

    def test_gcc(self):
        for flags in ["-fno-pie", "-no-pie"], ["-flto"]:
            new = gcc_builds.Build(self.dir / flags[0], {"app.c": NEW}, flags=flags).train()
            new.link(*READABLE)
            profile = self.carry(new, "gcda")
            for name in "main", "step", "halve", "triple", "never":
                self.assertEqual(record_of(profile, name)[ARCS], record_of(new.profile, name)[ARCS], name)
            self.assertEqual(*(sorted(record_of(path, "step")[CALLEE]) for path in (profile, new.profile)))
            self.assertEqual(run(new.link(f"-fprofile-use={profile}", "-Werror")).stdout, new.output)

    def test_clang(self):
        for llvm in 19, 22:
            new = llvm_builds.Build(self.dir / str(llvm), {"app.c": NEW}, llvm).train()
            new.run(*READABLE, "-mllvm", "-sink-common-insts=false", "-mllvm", "-disable-vp", raw="unused")
            profile = self.carry(new, "profdata")
            carried, fresh = llvm_builds.records(profile), llvm_builds.records(new.profile)
            # The inferred count of this one is off by a few calls.
            self.assertAlmostEqual(carried.pop("halve")[1][0], fresh.pop("halve")[1][0], delta=10)
            self.assertEqual(carried, fresh)
            self.assertEqual(new.run_with(profile), new.output)

    def test_says_how_to_build(self):
        new = gcc_builds.Build(self.dir / "new", {"app.c": NEW})
        for flags, form, status, message in ((["-g"], "gcda", 1, "has no counters"),
                                             (READABLE[:2], "gcda", 1, "-fprofile-update=atomic"),
                                             (READABLE, "profdata", 2, "give --format gcda")):
            new.link(*flags)
            self.assertIn(message, self.carry(new, form, status))
        (new.dir / "app.c").write_text(NEW.replace("i == 5000", "i == 5000 || sink == 7"))
        self.assertIn("from the same sources", self.carry(new, "gcda", 1))
        done = rekindle("carry", self.pack, "--new", new.dir / "app", "--format", "gcda", "-o", self.dir / "out", status=2)
        self.assertIn("--new-build", done.stderr)


if __name__ == "__main__":
    unittest.main()
