"""Timer samples gather on few instructions, and must still rank the arms of a branch."""
import unittest

from support import Case, Release, read_fdata, rekindle, run

# Each label is a place that gets samples. The likely arm is the longer one.
PROGRAM = """\
    .text
    .globl main
    .type main, @function
main:
    test $7, %edi
test:
    je seldom
    OFTEN
often_waits:
    mov $1, %eax
    add %edi, %eax
    jmp done
seldom:
    SELDOM
seldom_waits:
    mov $2, %eax
done:
    add $1, %eax
end:
    ret
    .size main, . - main
    .type leaf, @function
leaf:
    ret
    .size leaf, . - leaf
    .section .note.GNU-stack, "", @progbits
"""


class Arms(Case):
    def share_of_likely_arm(self, often, seldom, often_samples, seldom_samples):
        text = PROGRAM.replace("OFTEN", often).replace("SELDOM", seldom)
        binary = Release(self.dir, {"main.s": text}).binary
        rows = [line.split() for line in run("nm", "--defined-only", binary).stdout.splitlines()]
        address = {name: int(value, 16) for value, _, name in rows}
        at = {name: value - address["main"] for name, value in address.items()}
        samples = {"test": 200, "often_waits": often_samples, "seldom_waits": seldom_samples,
                   "end": 200}
        (self.dir / "samples").write_text("no_lbr cpu-clock\n" + "".join(
            f"1 main {at[label]:x} {count}\n" for label, count in samples.items()))
        rekindle("convert", self.dir / "samples", "--binary", binary, "--format", "fdata",
                 "-o", self.dir / "edges")
        ways = {to: count for (_, source, _, to), count in read_fdata(self.dir / "edges").items()
                if source == at["test"]}
        return 1 - ways.get(at["seldom"], 0) / sum(ways.values())

    def test_samples_behind_calls(self):
        self.assertGreater(self.share_of_likely_arm("call leaf", "call leaf", 350, 50), 0.7)

    def test_samples_behind_slow_arithmetic(self):
        self.assertGreater(self.share_of_likely_arm("div %ecx", "div %ecx", 350, 50), 0.7)

    def test_a_load_that_misses_does_not_make_its_arm_the_likely_one(self):
        self.assertGreater(self.share_of_likely_arm("div %ecx", "mov (%rsi), %ecx", 350, 3000), 0.7)


if __name__ == "__main__":
    unittest.main()
