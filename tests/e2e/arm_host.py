"""arm_host.py ROOT PROGRAM: runs a rekindle that was built for AArch64 under qemu, with the libraries in ROOT, and
compares it with the one for x86-64. .ci/cross-arm64 builds it and calls this."""
import sys
import unittest

import edits
from arm import ArmRelease
from support import EVERY_EDGE, REKINDLE, Release, SharedCase, carry_flags, run

ON_ARM = ["qemu-aarch64", "-L", *sys.argv[1:]]


class ArmHost(SharedCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        flags = ["-O2", "-g", "-I."]
        cls.olds = [kind(cls.shared / kind.__name__, edits.OLD, flags=flags) for kind in (Release, ArmRelease)]
        cls.profiles = [old.profile(flags=EVERY_EDGE) for old in cls.olds]
        cls.new = ArmRelease(cls.shared / "new", edits.NEW, flags=flags)

    def assert_same(self, *words):
        for name, program in ("x86", [REKINDLE]), ("arm", ON_ARM):
            run(*program, *words, "-o", self.dir / name)
        self.assertGreater((self.dir / "arm").stat().st_size, 100)
        self.assertEqual((self.dir / "arm").read_bytes(), (self.dir / "x86").read_bytes())

    def test_the_same_bytes(self):
        for old, profile in zip(self.olds, self.profiles):
            for name in "fdata", "llvm-sample", "lld-order":
                self.assert_same("carry", profile, *carry_flags(old, self.new), "--format", name)
            self.assert_same("pack", profile, "--binary", old.binary, "--src", old.src)

    def test_refusals(self):
        out = ["-o", self.dir / "out"]
        for words in (["record", *out, "--", self.new.binary], ["instrument", "--edges", self.olds[0].binary, *out],
                      ["yield", self.olds[0].binary, "--profile", self.profiles[0], *out], ["tune", "suggest", "a.c"]):
            self.assertRegex(run(*ON_ARM, *words, status=1).stderr, "this machine is AArch64, and .* only on x86-64; .")


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
