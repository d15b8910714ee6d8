"""Carries across changes that leave code as it was but give it another name, place or shape."""
import re
import unittest
from collections import Counter

from support import Case, Release, calls_from, carry_flags, read_fdata, records_from, rekindle, run

KEEP = "#define KEEP __attribute__((noinline))\nvolatile unsigned sink;\n"


class Reshaped(Case):
    def exact(self, release):
        (release.src / "counts").unlink(missing_ok=True)
        rekindle("instrument", release.binary, "--edges", "-o", release.src / "counting")
        run(release.src / "counting", env={"REKINDLE_PROFILE": str(release.src / "counts")})
        rekindle("convert", release.src / "counts", "--binary", release.binary,
                 "-o", release.src / "exact.fdata")
        return release.src / "exact.fdata"

    def build(self, old, new, compiler, *flags, name="main.c"):
        folder = self.dir / str(len(list(self.dir.iterdir())))
        return [Release(folder / side, {name: text}, compiler, ("-O2", "-g", *flags))
                for side, text in (("old", old), ("new", new))]

    def carry(self, old, new, sources=True):
        """The carried counts, and those of a run of the new build."""
        rekindle("carry", self.exact(old), *carry_flags(old, new, sources),
                 "-o", new.src / "carried.fdata")
        return read_fdata(new.src / "carried.fdata"), read_fdata(self.exact(new))


def entries(counts, pattern):
    """The calls of each function whose name matches."""
    calls = Counter()
    for (source, _, target, to), count in counts.items():
        if re.search(pattern, target) and source != target and to == 0:
            calls[target] += count
    return dict(calls)


def inside(counts, pattern):
    return {key: n for key, n in counts.items() if key[0] == key[2] and re.search(pattern, key[0])}


LAMBDAS = KEEP + """\
struct Task { void (*call)(void *, unsigned); void *state; } tasks[8];
unsigned used;
template <class F> void thunk(void *f, unsigned x) { (*(F *)f)(x); }
template <class F> KEEP void enlist(F f) { static F kept = f; tasks[used++] = {thunk<F>, &kept}; }
int main()
{
    // FIRST
    enlist([](unsigned x) INLINING {
        if (x % 5 == 0)
            sink = x;
    });
    enlist([](unsigned x) INLINING {
        if (x % 8 == 0)
            sink = sink + 3;
    });
    Task *volatile last = &tasks[used - 1];
    for (unsigned i = 0; i < 4000; i++) {
        last[-1].call(last[-1].state, i);
        if (i % 10 == 0)
            last->call(last->state, i);
    }
}
"""
FIRST = """enlist([](unsigned x) INLINING {
        while (x--)
            sink = sink * x;
    });"""

TYPES = KEEP + """\
struct Step { virtual void take(unsigned) = 0; };
struct Steps {
    // FIRST
    struct : Step { void take(unsigned x) { if (x % 5 == 0) sink = x; } } often;
    struct : Step { void take(unsigned x) { if (x % 8 == 0) sink = sink + 3; } } seldom;
} steps;
Step *volatile often = &steps.often, *volatile seldom = &steps.seldom;
int main()
{
    for (unsigned i = 0; i < 4000; i++) {
        often->take(i);
        if (i % 10 == 0)
            seldom->take(i);
    }
}
"""

CLOSURES = """\
static mut SINK: u32 = 0;
#[inline(never)]
fn put(x: u32) { unsafe { std::ptr::write_volatile(std::ptr::addr_of_mut!(SINK), x) } }
#[inline(never)]
fn repeat<F: Fn(u32)>(times: u32, f: F) {
    for i in 0..times { f(i) }
}
fn main() {
    let scale = std::env::args().count() as u32;
    // FIRST
    repeat(4000 * scale, |x| {
        if x % 5 == 0 { put(x) }
    });
    repeat(400 * scale, |x| {
        if x & 24 == 8 { put(x + 3); put(1) }
    });
}
"""


class Ordinals(Reshaped):
    def test_lambdas_added_and_removed(self):
        more = LAMBDAS.replace("// FIRST", FIRST)
        for compiler, inlining in ("g++", ""), ("g++", "KEEP"), ("clang++", ""), ("clang++", "KEEP"):
            few, many = self.build(LAMBDAS, more, compiler, f"-DINLINING={inlining}", name="main.cc")
            for old, new, sources in (few, many, True), (many, few, True), (few, many, False):
                with self.subTest(compiler, inlining=inlining, old=old.src.name, sources=sources):
                    carried, fresh = self.carry(old, new, sources)
                    self.assertEqual(sorted(entries(fresh, "thunk").values()), [400, 4000])
                    # A new thunk may get a cautious guess.
                    hot = {name: n for name, n in entries(carried, "thunk").items() if n >= 400}
                    self.assertEqual(hot, entries(fresh, "thunk"))
                    branches = inside(fresh, "thunk|_ZZ4main")
                    self.assertEqual({key: carried[key] for key in branches}, branches)

    def test_anonymous_types(self):
        added = "struct : Step { void take(unsigned x) { while (x--) sink = sink * x; } } never;"
        for compiler in "g++", "clang++":
            with self.subTest(compiler):
                carried, fresh = self.carry(*self.build(TYPES, TYPES.replace("// FIRST", added),
                                                        compiler, name="main.cc"))
                self.assertEqual(sorted(entries(fresh, "take").values()), [400, 4000])
                self.assertEqual(calls_from(carried, "main"), calls_from(fresh, "main"))

    def test_rust_closures(self):
        def build(name, text, mangling):
            release = Release.__new__(Release)
            release.src, release.binary = self.dir / name, self.dir / name / "app"
            release.src.mkdir()
            (release.src / "app.rs").write_text(text)
            run("/usr/bin/rustc", "app.rs", "-g", "-Copt-level=2", "-Cprefer-dynamic", "-Crpath",
                "-Clink-arg=-Wl,--emit-relocs", *mangling, cwd=release.src,
                env={"PATH": "/usr/bin:/bin"})
            return release

        added = "if scale > 9 { repeat(scale, |x| { put(x * x) }) }"
        for name, mangling in ("legacy", []), ("v0", ["-Csymbol-mangling-version=v0"]):
            with self.subTest(name):
                old = build(f"{name}-old", CLOSURES, mangling)
                new = build(f"{name}-new", CLOSURES.replace("// FIRST", added), mangling)
                carried, fresh = self.carry(old, new)
                branches = inside(fresh, "repeat")
                self.assertIn(800, branches.values())
                self.assertEqual({key: carried[key] for key in branches}, branches)


HANDLERS = {
    "push": "m->value = m->value * 7 + 1;\n    if (m->value % 3 == 0)\n        sink = m->value;",
    "swap": "m->value ^= m->other;\n    if (m->value & 16)\n        m->other += sink;",
    "drop": "m->other -= m->value >> 3;\n    if (m->other % 11 == 2)\n        sink += 5;",
    "turn": "m->value = ~m->value + m->other;\n    sink = m->other;",
    "test": "if (m->other > m->value)\n        sink ^= m->other;",
}
MACHINE = KEEP + """\
struct machine { unsigned value, other; };
%s
unsigned char code[] = {0, 1, 0, 2, 0, 1, 3, 0, 4, 0, 1, 5};
int main(void)
{
    struct machine m = {1, 2};
    for (int i = 0; i < 1000; i++)
        execute(&m, code);
    return 0;
}
"""
HEAD = "KEEP void execute(struct machine *m, const unsigned char *pc)\n{\n"
SWITCH = MACHINE % (HEAD + "for (;;) switch (*pc++) {\n" + "".join(
    f"case {i}:\n    {text}\n    break;\n" for i, text in enumerate(HANDLERS.values()))
    + "default:\n    return;\n}\n}")
TABLE = MACHINE % ("".join(
    f"static void {name}(struct machine *m)\n{{\n    {text}\n}}\n" for name, text in HANDLERS.items())
    + f"void (*table[])(struct machine *) = {{{', '.join(HANDLERS)}}};\n"
    + HEAD + "while (*pc < 5)\n    table[*pc++](m);\n}")
THREADED = MACHINE % (
    HEAD + f"static void *const labels[] = {{{''.join(f'&&{name}, ' for name in HANDLERS)}&&end}};\n"
    + "    goto *labels[*pc++];\n"
    + "".join(f"{name}:\n    {text}\n    goto *labels[*pc++];\n" for name, text in HANDLERS.items())
    + "end:\n    return;\n}")


class Interpreters(Reshaped):
    def test_cases_become_functions_in_a_table(self):
        for compiler in "gcc", "clang":
            with self.subTest(compiler):
                old, new = self.build(SWITCH, TABLE, compiler)
                carried, fresh = self.carry(old, new)
                calls = {"push": 5000, "swap": 3000, "drop": 1000, "turn": 1000, "test": 1000}
                self.assertEqual(entries(carried, "|".join(HANDLERS)),
                                 {f"{name}/1": count for name, count in calls.items()})
                self.assertEqual(calls_from(carried, "execute").keys() - {"[unknown]"}, calls.keys())
                self.assertEqual(inside(carried, "push|swap|drop"), inside(fresh, "push|swap|drop"))
                self.assert_bolt_accepts(new.binary, new.src / "carried.fdata")

    def test_handlers_whose_lines_were_all_edited(self):
        carried, fresh = self.carry(*self.build(THREADED, re.sub(r"\bm\b", "vm", TABLE), "clang"))
        self.assertEqual(inside(carried, "push|swap|drop"), inside(fresh, "push|swap|drop"))

    def test_functions_become_cases(self):
        for compiler in "gcc", "clang":
            with self.subTest(compiler):
                old, new = self.build(TABLE, SWITCH, compiler)
                carried, fresh = self.carry(old, new)
                carried, fresh = inside(carried, "execute"), inside(fresh, "execute")
                shared = sum(min(count, carried.get(key, 0)) for key, count in fresh.items())
                self.assertGreater(shared, 0.9 * max(sum(fresh.values()), sum(carried.values())))

    def test_dispatch_jumps_without_lines(self):
        old, new = self.build(THREADED, THREADED.replace("    return;", "    (void)sink;"), "clang")
        carried, fresh = self.carry(old, new)
        self.assertEqual(records_from(carried, "execute"), records_from(fresh, "execute"))


FOLDED = KEEP + """\
KEEP void first(unsigned x) { if (x % 8 == 0) sink = x; }
KEEP void second(unsigned x) { if (x % 8 == 0) sink = x; }
KEEP void third(unsigned x) { if (x % 8 == 0) sink = x; }
struct { void (*volatile a)(unsigned), (*volatile b)(unsigned); } hooks = {first, second};
KEEP void by_name(unsigned n) { while (n--) third(n); }
CALLERS
int main(void) { by_name(80); call_a(2400); call_b(800); return 0; }
"""
NAMING = """KEEP void call_a(unsigned n) { while (n--) hooks.a(n); }
KEEP void call_b(unsigned n) { while (n--) hooks.b(n); }"""
BLIND = """void *volatile base = &hooks;
KEEP void call_a(unsigned n) { while (n--) ((typeof(hooks) *)base)->a(n); }
KEEP void call_b(unsigned n) { while (n--) ((typeof(hooks) *)base)->b(n); }"""


class Folding(Reshaped):
    def unfold(self, callers, *flags):
        text = FOLDED.replace("CALLERS", callers)
        edited = text.replace("sink = x;", "sink = x + 1;", 2).replace("x + 1", "x + 2", 1)
        return self.carry(*self.build(text, edited, "clang", "-ffunction-sections", "-fuse-ld=lld",
                                      "-Wl,--icf=all", *flags))

    def test_pointers_that_the_caller_names(self):
        for flags in [], ["-fno-pie", "-no-pie"]:
            carried, fresh = self.unfold(NAMING, *flags)
            self.assertEqual(calls_from(carried, "call_a"), {"first": 2400})
            self.assertEqual(calls_from(carried, "call_b"), {"second": 800})
            self.assertEqual(inside(carried, "first|second|third"), inside(fresh, "first|second|third"))

    def test_unknown_pointers_share_evenly_and_get_no_target(self):
        carried, _ = self.unfold(BLIND)
        self.assertEqual(entries(carried, "first|second|third"),
                         {"first": 1600, "second": 1600, "third": 80})
        self.assertEqual(calls_from(carried, "call_a"), {"[unknown]": 2400})


UNSEEN = KEEP + """\
KEEP void scan(unsigned x)
{
    for (; x; x /= 3)
        if (x % 5 == 1)
            sink = x;
}
KEEP void user(unsigned n)
{
    while (n--)
        scan(n);
}
int main(void) { user(2000); return 0; }
"""


class Unseen(Reshaped):
    def test_a_name_left_to_a_wrapper_does_not_keep_the_calls(self):
        moved = (UNSEEN.replace("KEEP void scan", "static inline void scan_all").replace("scan(n)", "scan_all(n)")
                 .replace("KEEP void user", "void scan(unsigned x) { scan_all(x); }\nKEEP void user"))
        old, new = self.build(UNSEEN, moved, "clang")
        # As if the profiler could not instrument the function.
        profile = self.exact(old)
        profile.write_text(re.sub(r"(?m)^1 scan .*\n", "", profile.read_text()))
        rekindle("carry", profile, *carry_flags(old, new), "-o", new.src / "carried.fdata")
        self.assertEqual(entries(read_fdata(new.src / "carried.fdata"), "scan|user"), {"user": 1})


INDIRECT = KEEP + """\
KEEP void leaf(unsigned x) { if (x % 4 == 0) sink = x; }
void (*volatile hook)(unsigned) = leaf;
KEEP void relay(unsigned x) { if (x % 5) hook(x); }
int main(void) { for (unsigned i = 0; i < 3000; i++) relay(i); return 0; }
"""


class Retpolines(Reshaped):
    def test_speculation_traps_get_no_counts(self):
        for compiler, *flags in (["clang", "-mretpoline"], ["gcc", "-mindirect-branch=thunk-inline"],
                                 ["gcc", "-mindirect-branch=thunk", "-mfunction-return=thunk"]):
            with self.subTest(flags[0]):
                old, new = self.build(INDIRECT, INDIRECT.replace("sink = x", "sink = ~x"), compiler,
                                      "-fcf-protection=none", *flags)
                carried, _ = self.carry(old, new)
                self.assertEqual(entries(carried, "leaf|relay"), {"leaf": 2400, "relay": 3000})
                self.assertFalse(inside(carried, "thunk|retpoline"))
                self.assertFalse([key for key in inside(carried, "relay") if key[3] < key[1]])
                self.assert_bolt_accepts(new.binary, new.src / "carried.fdata")


if __name__ == "__main__":
    unittest.main()
