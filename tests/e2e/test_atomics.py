"""BOLT takes the lock prefix for an instruction, so its records may point inside one of ours."""
import re
import unittest

from support import EVERY_EDGE, Case, Release, carry_flags, read_fdata, records_from, rekindle, run

PROGRAM = r"""
int counter, threaded;
__attribute__((noinline)) void atomic(int x)
{
	asm volatile("test %1, %1; je 1f; lock incl %0; 1:" : "+m"(counter) : "r"(x & 3));
}
__attribute__((noinline)) void skipped(int x)
{
	asm volatile("test %1, %1; je 1f; cmpl $0, %2; je 0f; lock; 0: incl %0; 1:"
		     : "+m"(counter) : "r"(x & 3), "m"(threaded));
}
int main(void)
{
	for (int i = 0; i < 1000; i++) {
		atomic(i);
	}
}
"""


class Atomics(Case):
    def test_locked_instructions_at_the_end_of_a_block(self):
        app = Release(self.dir / "app", {"app.c": PROGRAM})
        profile, out = app.profile(flags=EVERY_EDGE), self.dir / "out"
        rekindle("carry", profile, *carry_flags(app, app), "--min-fit", "99.9", "-o", out)
        self.assertEqual(records_from(read_fdata(out), "atomic"), records_from(read_fdata(profile), "atomic"))
        self.assert_bolt_accepts(app.binary, out)

    def test_a_jump_over_the_prefix(self):
        # BOLT cannot instrument this, so each instruction gets samples.
        app, out = Release(self.dir / "app", {"app.c": PROGRAM}), self.dir / "out"
        listing = run("objdump", "--disassemble=skipped", "--no-show-raw-insn", app.binary).stdout
        samples = "".join(f"S {at} 50\n" for at in re.findall(r"(?m)^ +(\w+):\t", listing))
        rekindle("carry", "-", *carry_flags(app, app), "-o", out, input=samples)
        self.assertGreaterEqual(len(records_from(read_fdata(out), "skipped")), 3)
        self.assert_bolt_accepts(app.binary, out)


if __name__ == "__main__":
    unittest.main()
