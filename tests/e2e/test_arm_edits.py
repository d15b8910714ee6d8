"""The edits of test_carry_edits.py on AArch64, and from each architecture to the other."""
import unittest

import test_carry_edits as on_x86
from arm import ArmRelease


class Gcc(on_x86.Gcc):
    old_kind = new_kind = ArmRelease


class Clang(on_x86.Clang):
    old_kind = new_kind = ArmRelease


class WithoutDebugInformation(on_x86.WithoutDebugInformation):
    old_kind = new_kind = ArmRelease


class GccOntoArm(on_x86.Gcc):
    new_kind = ArmRelease


class ClangOntoArm(on_x86.Clang):
    new_kind = ArmRelease


class GccFromArm(on_x86.Gcc):
    old_kind = ArmRelease


class GxxOntoArm(on_x86.Gxx):
    new_kind = ArmRelease


class OntoArmWithoutSources(on_x86.WithoutSources):
    new_kind = ArmRelease


if __name__ == "__main__":
    unittest.main()
