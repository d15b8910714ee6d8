"""Reads what compilers and linkers make for AArch64. qemu's log says which branches really ran."""
import unittest
from pathlib import Path

from arm import GCC, ArmRelease, Trace
from support import Case, calls_from, carry_flags, read_fdata, rekindle, run
from toolchains import installed

SHAPES = {"shapes.c": (Path(__file__).parent / "programs/arm_shapes.c").read_text()}
FUNCTIONS = ["byte_table", "wide_table", "unchecked_table", "table_in_loop", "threaded", "atomics", "vectors", "main"]
FIXED = ["-g", "-fno-pie", "-no-pie"]
LLD = "-fuse-ld=lld-19"
# Debian's start files have no landing pads, and would keep them out of the PLT.
GUARDED = ["-mbranch-protection=standard", "-nostartfiles"]
OWN_START = {**SHAPES, "start.c": "int main(void); void exit(int); void _start(void) { exit(main()); }"}

CALLER = """
volatile int sink;
void odd(int), far(int), unknown(void);
__attribute__((noinline)) void near(int i) { sink += i; }
int main(void) { for (int i = 0; i < 100; i++) { %s; } }
"""
POOL = """
	.globl odd
	.type odd, %function
odd:	ldr w1, 1f
	tbz w0, 0, 2f
	ret
1:	.word 0x17ffffff, 0x56000000	// as code, a jump backwards and no instruction at all
2:	b near
	.size odd, . - odd
"""
UNKNOWN = """
	.globl unknown
	.type unknown, %function
unknown: ret
	.inst 0x56000000
	.size unknown, . - unknown
"""
FAR = """
extern void near(int);
extern volatile int sink;
__attribute__((section(".far"))) void far(int i) { if (i % 4 == 0) near(i); sink = 0; }
"""
# The sequence of Cortex-A53's erratum 843419: an adrp at the end of a page, a store, and a load from that page.
ERRATUM = """
	.balign 4096
	.space 4096 - 12
	.globl odd
	.type odd, %function
odd:	nop
	adrp x1, sink
	str w0, [sp, -4]
	ldr w2, [x1, :lo12:sink]
	tbz w0, 0, 1f
	ret
1:	b near
	.size odd, . - odd
"""
# Each case follows a call that never returns, and so does the jump, so only the range check tells the table's length.
AFTER_ABORTS = """
	.globl odd
	.type odd, %function
odd:	cmp w0, 2
	b.ls 1f
	tbz w0, 31, 4f
	bl abort
1:	adr x1, table
	ldrb w0, [x1, w0, uxtw]
	adr x2, 9f
	add x0, x2, w0, sxtb 2
	br x0
9:	bl abort
2:	b near
	bl abort
3:	b near
	bl abort
4:	ret
	.size odd, . - odd
	.section .rodata
table:	.byte (2b - 9b) / 4, (3b - 9b) / 4, (4b - 9b) / 4, 100
"""
# x1 also holds the address of other bytes, the first of which would pass for an entry.
LOOKALIKE = """
	.globl odd
	.type odd, %function
odd:	adr x1, table
	tbz w0, 31, 1f
	adr x1, other
	ret
1:	cmp w0, 2
	b.hi 4f
	ldrb w0, [x1, w0, uxtw]
	adr x2, 2f
	add x0, x2, w0, sxtb 2
	br x0
2:	b near
3:	b near
4:	ret
	.size odd, . - odd
	.section .rodata
table:	.byte (3b - 2b) / 4, (4b - 2b) / 4, (3b - 2b) / 4
other:	.byte 1, 100, 100
"""
RUST = """
#[derive(Clone, Copy)]
enum Op { Add, Sub, Mul, Shift, Flip, Halve }
#[no_mangle] #[inline(never)]
fn apply(op: Op, x: u64) -> u64 {
    let seen = |value: u64| unsafe { std::ptr::read_volatile(&value) };
    match op {
        Op::Add => seen(x) + 3, Op::Sub => seen(x ^ 1) ^ 9, Op::Mul => seen(x * 5) * 7,
        Op::Shift => seen(x << 3) >> 1, Op::Flip => !seen(!x) + seen(2), Op::Halve => seen(x / 2) / 3,
    }
}
#[no_mangle] #[inline(never)]
fn pick(ops: &[Op], n: usize) -> u64 { (0..n).fold(1, |x, i| apply(ops[i % ops.len()], x) % 1000) }
fn main() {
    let ops = [Op::Add, Op::Sub, Op::Mul, Op::Add, Op::Shift, Op::Flip, Op::Halve];
    std::process::exit((pick(&ops, 50 * std::env::args().count()) > 1000) as i32);
}
"""


class Traced(Case):
    def carry(self, old, new=None):
        self.trace = Trace(old.binary)
        self.output = self.dir / "carried.fdata"
        self.done = rekindle("carry", self.trace.profile, *carry_flags(old, new or old), "-o", self.output, "--json", "-")
        return read_fdata(self.output)

    def assert_jumps(self, counts, function):
        """Each jump that ran is an edge of the graph, with its count."""
        carried = {(at, to): n for (source, at, target, to), n in counts.items()
                   if function in source and source == target and to != at + 4}
        self.assertEqual(carried, self.trace.jumps_within(function), function)

    def symbols(self, release):
        return run("aarch64-linux-gnu-nm", release.binary).stdout


class Compilers(Traced):
    def check(self, compiler, *flags, holds=(), files=SHAPES, functions=FUNCTIONS):
        release = ArmRelease(self.dir, files, compiler, [*FIXED, *flags])
        counts = self.carry(release)
        self.assertEqual(set(holds) - set(self.trace.mnemonics.values()), set())
        jumping = {self.trace.places[source][0] for source, _ in self.trace.branches if self.trace.mnemonics[source] == "br"}
        self.assertLessEqual({"byte_table", "wide_table", "threaded"}, jumping)
        for function in functions:
            self.assert_jumps(counts, function)
        self.assertEqual(calls_from(counts, "main")["puts@PLT"], 3)
        self.assertNotIn("warning", self.done.stderr)
        self.assert_bolt_accepts(release.binary, self.output)

    def test_gcc(self):
        self.check("gcc", "-O2", holds=["ldrb", "ldrh", "br"])

    def test_gcc_unoptimized(self):
        self.check("gcc", "-O0")

    def test_clang_with_lld(self):
        self.check("clang-19", "-O2", LLD, "-mno-outline-atomics", holds=["ldrb", "ldaxr"])

    def test_clang_unoptimized(self):
        # Its computed goto passes the target through the stack, so the edges are only guessed.
        self.check("clang-19", "-O0", holds=["ldrsw"], functions=set(FUNCTIONS) - {"threaded"})

    def test_gcc_with_signed_returns_and_sve(self):
        self.check("gcc", "-O3", "-march=armv8.5-a+sve", *GUARDED, files=OWN_START,
                   holds=["retaa", "bti", "whilelo", "casal"])

    def test_clang_with_signed_returns_and_sve(self):
        self.check("clang-19", "-O2", "-march=armv9-a", LLD, *GUARDED, files=OWN_START,
                   holds=["retaa", "bti", "ld1w"])

    def test_rust(self):
        release = ArmRelease.__new__(ArmRelease)
        release.src, release.binary = self.dir, self.dir / "app"
        (self.dir / "app.rs").write_text(RUST)
        run("/usr/bin/rustc", "app.rs", "-g", "-O", "--target=aarch64-unknown-linux-gnu", f"-Clinker={GCC}",
            f"--sysroot={installed('arm64/usr/lib/rustlib').parents[1]}", "-Crelocation-model=static",
            "-Clink-arg=-Wl,--emit-relocs,--strip-debug", cwd=self.dir)
        counts = self.carry(release)
        self.assertGreaterEqual(len(self.trace.jumps_within("apply")), 5)
        self.assert_jumps(counts, "apply")
        self.assert_jumps(counts, "pick")


class Linkers(Traced):
    def test_calls_go_through_veneers(self):
        for compiler, flags, veneer in ("gcc", [], "_veneer"), ("clang-19", [LLD, "-Wl,-Ttext=0x300000"], "Thunk_"):
            with self.subTest(compiler):
                files = {"main.c": CALLER % "if (i % 5) far(i)", "far.c": FAR}
                old = ArmRelease(self.dir / compiler, files, compiler,
                                 ["-O2", *FIXED, *flags, "-Wl,--section-start=.far=0x20000000"])
                new = ArmRelease(self.dir / f"near {compiler}", files, compiler, ["-O2", *FIXED, *flags[:1]])
                self.assertIn(veneer, self.symbols(old))
                for onto in old, new:
                    counts = self.carry(old, onto)
                    self.assertEqual(calls_from(counts, "main"), {"far": 80})
                    self.assertEqual(calls_from(counts, "far"), {"near": 20})
                    self.assertNotIn(("[unknown]", 0, "far", 0), counts)

    def test_an_erratums_stub_does_not_cut_its_function(self):
        files = {"main.c": CALLER % "odd(i % 4)", "odd.s": ERRATUM}
        for compiler, flags, stub in (("gcc", ["-Wl,--fix-cortex-a53-843419=adrp"], "e843419@"),
                                      ("clang-19", [LLD, "-Wl,--fix-cortex-a53-843419"], "__CortexA53843419_")):
            with self.subTest(compiler):
                release = ArmRelease(self.dir / compiler, files, compiler, ["-O2", *FIXED, *flags])
                self.assertIn(stub, self.symbols(release))
                counts = self.carry(release)
                self.assertEqual(calls_from(counts, "odd"), {"near": 50})
                self.assertEqual(counts["odd", 0x10, "odd", 0x18], 50)
                self.assertNotIn("do not fit", self.done.stderr)
                self.assert_bolt_accepts(release.binary, self.output)


class Data(Traced):
    def test_a_pool_of_literals_is_not_code(self):
        release = ArmRelease(self.dir, {"main.c": CALLER % "odd(i % 4)", "odd.s": POOL}, flags=["-O2", *FIXED])
        counts = self.carry(release)
        self.assertEqual(calls_from(counts, "odd"), {"near": 50})
        self.assert_jumps(counts, "odd")
        self.assert_bolt_accepts(release.binary, self.output)

    def assert_table_is_read(self, code):
        counts = self.carry(ArmRelease(self.dir, {"main.c": CALLER % "odd(i % 4)", "odd.s": code}, flags=["-O2", *FIXED]))
        self.assertEqual(calls_from(counts, "odd"), {"near": 50})
        self.assert_jumps(counts, "odd")

    def test_a_range_check_is_found_past_a_call_that_never_returns(self):
        self.assert_table_is_read(AFTER_ABORTS)

    def test_other_bytes_are_not_taken_for_the_table(self):
        self.assert_table_is_read(LOOKALIKE)

    def test_an_unknown_instruction_spoils_only_its_function(self):
        files = {"main.c": CALLER % "if (i % 4) near(i); else unknown()", "odd.s": UNKNOWN}
        counts = self.carry(ArmRelease(self.dir, files, flags=["-O2", *FIXED]))
        self.assertEqual(calls_from(counts, "main"), {"near": 75, "unknown": 25})
        self.assertRegex(self.done.stderr, "warning: 1 function of .* unknown instruction: unknown\n")


def outlined(first):
    """Each pair of functions shares a run of instructions. With `first`, the numbers of the outlined runs shift."""
    def pair(name, stores):
        run_of = " ".join(f"slots[{k}] = i + {stores * k};" for k in range(stores))
        return "".join(f"__attribute__((noinline)) void {name}{n}(int i) {{ {run_of} if (i & {n}) slots[9] = {n}; }}\n"
                       for n in (1, 2, 4))
    return {"main.c": "volatile int slots[10];\n" + pair("hot", 6) + pair("warm", 4) + (pair("cold", 9) if first else "")
            + "int main(void) { for (int i = 0; i < 100; i++) { hot1(i); hot2(i); if (i % 10 == 0) warm1(i); } }\n"}


class Outlined(Traced):
    def test_counts_follow_the_code_and_not_its_number(self):
        old, new = (ArmRelease(self.dir / str(first), outlined(first), "clang-19", ["-Oz", *FIXED]) for first in (False, True))
        counts = self.carry(old, new)
        self.trace = Trace(new.binary)
        fresh = {}
        for (_, to), n in self.trace.branches.items():
            name, offset = self.trace.places[to]
            if "OUTLINED" in name and not offset:
                fresh[name] = fresh.get(name, 0) + n
        carried = {}
        for (_, _, name, offset), n in counts.items():
            if "OUTLINED" in name and not offset:
                carried[name.split("/")[0]] = carried.get(name.split("/")[0], 0) + n
        self.assertGreater(len(fresh), 1)
        self.assertEqual(carried, fresh)


if __name__ == "__main__":
    unittest.main()
