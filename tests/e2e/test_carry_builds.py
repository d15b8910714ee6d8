"""Every shape of control flow, in every kind of build: onto itself, and onto shifted code."""
import os
import unittest

from support import (BOLTS, EVERY_EDGE, Release, SharedCase, calls_from, carry_flags, read_fdata,
                     records_from, rekindle, run)

SHAPES = r"""
#define KEEP __attribute__((noinline, used))
#ifdef __cplusplus
extern "C" {
#endif
volatile int sink;
KEEP void a(int i) { sink += i; }
KEEP void b(int i) { sink -= i; }
KEEP void c(int i) { sink ^= i; }
KEEP void d(int i) { sink |= i; }
KEEP void e(int i) { sink &= i; }
KEEP __attribute__((cold)) void complain(int i) { sink = -i; }

KEEP void table(int i)
{
	SHIFT
	switch (i % 10) {
	case 0: a(i); break;
	case 1: case 5: b(i); break;
	case 2: case 6: case 8: c(i); break;
	case 3: d(i); break;
	case 4: e(i); break;
	}
	sink = 1;
}

KEEP void threaded(const volatile char *code)
{
	static const void *const steps[] = {&&first, &&second, &&third, &&stop};
	SHIFT
	goto *steps[*code++];
first:
	a(1);
	goto *steps[*code++];
second:
	b(2);
	goto *steps[*code++];
third:
	c(3);
	goto *steps[*code++];
stop:
	sink = 2;
}

KEEP void tail(int i)
{
	SHIFT
	if (i % 4) {
		sink = 3;
		a(i);
	} else {
		b(i);
	}
}

void (*volatile handlers[])(int) = {c, d, d, d, e};
KEEP void indirect(int i)
{
	SHIFT
	handlers[i % 5](i);
	sink = 4;
}

KEEP void split(int i)
{
	SHIFT
	if (i % 200 == 0) {
		complain(i);
		a(i);
		sink = 5;
	}
	b(i);
	sink = 6;
}

KEEP void aliased(int i)
{
	SHIFT
	for (; i % 4; i++)
		e(i);
	sink = 7;
}
void other_name(int) __attribute__((alias("aliased")));

#ifdef __cplusplus
KEEP void throws(int i)
{
	if (i % 50 == 0)
		throw i;
	sink = 8;
}

KEEP void catches(int i)
{
	SHIFT
	try {
		throws(i);
		a(i);
	} catch (int) {
		b(i);
	}
	sink = 9;
}
#else
#define catches(i)
#endif

KEEP int work(void)
{
	for (int i = 0; i < 1000; i++) {
		table(i);
		threaded("\0\1\1\2\1\0\3");
		tail(i);
		indirect(i);
		split(i);
		other_name(i);
		catches(i);
	}
	return 0;
}
#ifdef __cplusplus
}
#endif
"""

MAIN = "int main(void) { return work(); }\n"
OLD = SHAPES.replace("SHIFT", "")
NEW = "// A new first line.\n" + SHAPES.replace("SHIFT", "sink = sink * 77 + 1;")


class Shapes:
    suffix = "c"

    @classmethod
    def build(cls, name, text):
        return Release(cls.shared / name, {f"shapes.{cls.suffix}": text + MAIN}, cls.compiler,
                       cls.flags)

    @classmethod
    def record(cls, release):
        return release.profile(flags=EVERY_EDGE)

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.old, cls.new = cls.build("old", OLD), cls.build("new", NEW)
        cls.profile = cls.record(cls.old)
        cls.output = cls.shared / "carried.fdata"
        rekindle("carry", cls.profile, *carry_flags(cls.old, cls.new), "-o", cls.output, "-j", "2")
        cls.carried = read_fdata(cls.output)

    def assert_calls(self, function, **calls):
        self.assertEqual(calls_from(self.carried, function), calls)

    def test_jump_table(self):
        self.assert_calls("table", a=100, b=200, c=300, d=100, e=100)

    def test_computed_goto(self):
        if "-no-pie" in self.flags:
            self.assert_calls("threaded", a=2000, b=3000, c=1000)
        else:
            # BOLT cannot instrument it. That leaves it unknown, which is not cold.
            self.assertEqual(records_from(read_fdata(self.profile), "threaded"), {})
            self.assertEqual(set(calls_from(self.carried, "threaded")), {"a", "b", "c"})

    def test_tail_calls(self):
        self.assert_calls("tail", a=750, b=250)

    def test_indirect_call(self):
        self.assert_calls("indirect", c=200, d=600, e=200)

    def test_cold_part(self):
        self.assert_calls("split", complain=5, a=5, b=1000)

    def test_alias(self):
        calls = calls_from(self.carried, "aliased") or calls_from(self.carried, "other_name")
        self.assertEqual(calls, {"e": 1500})

    def test_onto_itself_gives_back_every_count(self):
        rekindle("carry", self.profile, *carry_flags(self.old, self.old), "-o", self.dir / "self")
        before, after = read_fdata(self.profile), read_fdata(self.dir / "self")
        for function in "table", "indirect", "work":
            self.assertTrue(records_from(before, function))
            self.assertEqual(records_from(after, function), records_from(before, function))
        # Instrumentation leaves out edges around conditional tail calls and cold parts.
        for function in "tail", "split":
            self.assertEqual(calls_from(after, function), calls_from(before, function))

    def test_one_thread_writes_the_same_bytes_as_two(self):
        rekindle("carry", self.profile, *carry_flags(self.old, self.new), "-o", self.dir / "one",
                 "-j", "1")
        self.assertEqual((self.dir / "one").read_bytes(), self.output.read_bytes())

    def test_bolt_finds_nothing_stale(self):
        self.assert_bolt_accepts(self.new.binary, self.output)


class CxxShapes(Shapes):
    suffix = "cc"

    def test_landing_pad(self):
        calls = calls_from(self.carried, "catches")
        self.assertEqual((calls["throws"], calls["a"], calls["b"]), (1000, 980, 20))


class GccPie(Shapes, SharedCase):
    compiler, flags = "gcc", ["-O2", "-gdwarf-5", "-fpie", "-pie"]

    def test_the_compiler_did_split_a_function(self):
        self.assertIn("split.cold", run("nm", self.new.binary).stdout)


class GccLto(Shapes, SharedCase):
    compiler, flags = "gcc", ["-O2", "-gdwarf-4", "-flto", "-fno-pie", "-no-pie"]


class ClangThinLto(Shapes, SharedCase):
    compiler, flags = "clang-19", ["-O2", "-gdwarf-5", "-flto=thin", "-fuse-ld=lld"]


class Gxx(CxxShapes, SharedCase):
    compiler, flags = "g++", ["-O2", "-g"]


class Clangxx(CxxShapes, SharedCase):
    compiler, flags = "clang++-19", ["-O2", "-gdwarf-4", "-fno-pie", "-no-pie"]


class SharedLibrary(Shapes, SharedCase):
    flags = ["-O2", "-g", "-shared", "-fPIC", "-Wl,-Bsymbolic,-soname,libshapes.so"]

    @classmethod
    def build(cls, name, text):
        return Release(cls.shared / name, {"shapes.c": text}, "gcc", cls.flags)

    @classmethod
    def record(cls, release):
        path = cls.shared / "library.fdata"
        run(BOLTS[-1], release.binary, "-instrument", f"--instrumentation-file={path}",
            *EVERY_EDGE, "-o", cls.shared / "libshapes.so")
        run("gcc", "-xc", "-", "-xnone", release.binary, "-o", cls.shared / "main",
            input="int work(void);\n" + MAIN)
        run(cls.shared / "main", env={**os.environ, "LD_LIBRARY_PATH": str(cls.shared)})
        return path


class Undecodable(SharedCase):
    def test_it_spoils_only_itself(self):
        # The jump passes over two bytes that are no instruction.
        garbled = NEW.replace("sink = 4;", 'sink = 4; __asm__("jmp 1f; .byte 6, 7; 1:");')
        old = Release(self.dir / "old", {"shapes.c": OLD + MAIN})
        new = Release(self.dir / "new", {"shapes.c": garbled + MAIN})
        arguments = [old.profile(), *carry_flags(old, new)]
        rekindle("carry", *arguments, "-o", self.dir / "out")
        carried = read_fdata(self.dir / "out")
        self.assertEqual(records_from(carried, "indirect"), {})
        self.assertEqual(calls_from(carried, "work")["indirect"], 1000)
        self.assertEqual(calls_from(carried, "tail"), {"a": 750, "b": 250})
        self.assertIn("cannot be decoded",
                      rekindle("explain", *arguments, "--function", "indirect").stdout)
        self.assert_bolt_accepts(new.binary, self.dir / "out")


if __name__ == "__main__":
    unittest.main()
