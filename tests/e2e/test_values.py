"""instrument --values. Programs print the arguments that they get, and the profile must agree."""
import gzip
import json
import os
import re
import signal
import struct
import unittest
from collections import Counter, defaultdict
from html.parser import HTMLParser

from support import ROOT, Case, Release, SharedCase, rekindle, run

PRELUDE = r"""
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#ifdef __clang__
#define APART __attribute__((noinline))
#else
#define APART __attribute__((noipa))
#endif
static uint64_t seed = 1;
static inline __attribute__((always_inline)) unsigned below(unsigned n)
{ seed = seed * 6364136223846793005u + 1442695040888963407u; return (seed >> 33) % n; }
"""

# Each callee prints "function line parameter=value ...", where the line is that of the call.
STREAMS = PRELUDE + r"""
#include <stdarg.h>
int line;
#define AT(call) (line = __LINE__, call)
#define SAY(format, ...) printf("%s %d " format "\n", __func__, line, __VA_ARGS__)
#define POINTER(p) ((p) ? "non-null" : "null")
enum mode { OFF = -1, SLOW, FAST = 200 };
static const char *const modes[] = {"OFF", "SLOW", "FAST"};
typedef const unsigned short port;
struct pair { long a, b; };
struct large { long a[4]; };
volatile long sink;
int *volatile escaped;

APART void tables(int few, int skewed, long wide, int late)
{ SAY("few=%d skewed=%d wide=%ld late=%d", few, skewed, wide, late); }
APART void kinds(signed char tiny, bool flag, port small, enum mode mode, const char *text, uint64_t big,
                 int seventh, signed char eighth, double ignored)
{
	SAY("tiny=%d flag=%s small=%u mode=%s text=%s big=%lu seventh=%d eighth=%d", tiny, flag ? "true" : "false",
	    small, modes[mode == FAST ? 2 : mode + 1], POINTER(text), big, seventh, eighth);
	sink = ignored;
}
APART struct large shifted(struct pair pair, int after, struct large large, short last)
{ SAY("after=%d last=%d", after, last); large.a[0] += pair.a + pair.b; return large; }
APART void addressed(int first, int second) { escaped = &second; SAY("first=%d second=%d", first, *escaped); }
APART void variadic(int count, ...)
{ va_list list; va_start(list, count); sink = va_arg(list, double); va_end(list); SAY("count=%d", count); }
APART void looping(int start) { SAY("start=%d", start); do sink++; while (--start > 0); }
APART int target(int x) { return SAY("x=%d", x); }
int (*volatile pointer)(int) = target;
APART int jumps(void) { return AT(target(below(3))); }
APART int jumps_by_pointer(void) { return AT(pointer(7)); }
APART int jumps_if(void) { if (below(2)) return AT(target(9)); return 0; }
APART void once(int only) { SAY("only=%d", only); }

int step;
APART void round_of_calls(void)
{
	AT(tables(below(5) - 2, below(below(40) + 1), below(1 << 30) - 500000000L, step < 2500 ? below(12) : 77));
	if (step % 8) return;
	AT(tables(1, step / 64, step, step % 16));
	int less = -below(4);
	const char *text = below(4) ? "" : NULL;
	AT(kinds(-below(3), below(2), 65535 - below(2), step % 3 ? FAST : OFF, text, less, -step % 5, less - 1, step));
	AT(shifted((struct pair){step, 2}, below(4), (struct large){{step}}, -(int)below(2)));
	AT(addressed(below(2), below(3) + 10));
	AT(variadic(below(2), 1.5));
	AT(looping(below(4) + 1));
	AT(pointer(below(2)));
	sink += jumps() + jumps_by_pointer() + jumps_if();
	sink += jumps();
}
int main(void)
{
	AT(once(3));
	for (step = 0; step < 6000; step++) round_of_calls();
}
"""

PARSER = PRELUDE + r"""
enum color { RED, GREEN };
enum access { READ = 1, WRITE = 2, APPEND = 4 };
volatile double sink;
int table[4];
APART void emit(int flags, enum color color, const char *name) { sink = flags + color + !name; }
APART void open_as(enum access how, char mark) { sink = how + mark; }
APART void scale(float by, int *where, void (*then)(enum access, char), double to) { sink = by + to + !where + !then; }
APART void rare(int n) { sink = n; }
int main(int argc, char **argv)
{
	for (volatile int i = 0; i < 1000; i++) {
		emit(i % 50 ? 0 : 1, GREEN, argv[0]);
		emit(i, RED, NULL);
		open_as(READ | APPEND, '<');
		scale(0.1f, table, open_as, i % 2 ? -2.5 : 1e100);
	}
	rare(argc);
}
"""


def line_of(source, text):
    return source[:source.index(text)].count("\n") + 1


def reference_table(values):
    """The counts that the paper's table ends with."""
    table, wait = [], 2000
    for value in values:
        entry = next((entry for entry in table if entry[0] == value), None)
        if not entry:
            table[9:] = [entry := [value, 0]]
        entry[1] += 1
        table.sort(key=lambda entry: -entry[1])
        wait -= 1
        if not wait:
            del table[5:]
            wait = max(2000, 2 * table[4][1] if len(table) == 5 else 0)
    return dict(table)


def top(parameter):
    return {entry["value"]: entry["count"] for entry in parameter["top"]}


def by_name(items):
    return {item["name"]: item for item in items}


def count(binary, *flags, name="run", argv=(), status=0):
    """Instruments and runs a program. Returns its output and its count files."""
    instrumented = binary.with_name(f"{name}.inst")
    rekindle("instrument", binary, "-o", instrumented, "--values", *flags)
    env = {**os.environ, "REKINDLE_PROFILE": str(binary.with_name(f"{name}.%p.rkc"))}
    output = run(instrumented, *argv, env=env, status=status).stdout
    return output, sorted(binary.parent.glob(f"{name}.*.rkc"))


def show(binary, files, *flags):
    return json.loads(rekindle("show", *files, "--binary", binary, "--json", "-", *flags).stdout)


class KnownStreams(Case):
    def assert_stream(self, parameter, values, where):
        changes = sum(a != b for a, b in zip(values, values[1:]))
        self.assertEqual(parameter["changes"], changes, where)
        self.assertAlmostEqual(parameter["predictability"], 100 * (1 - changes / len(values)), msg=where)
        expected = Counter(values) if len(set(values)) <= 5 else reference_table(values)
        self.assertEqual(top(parameter), expected, where)
        counts = sorted(expected.values(), reverse=True)
        for k, invariance in enumerate(parameter["invariance"], 1):
            self.assertAlmostEqual(invariance, 100 * sum(counts[:k]) / len(values), msg=where)

    def check(self, compiler, *flags):
        release = Release(self.dir, {"main.c": STREAMS}, compiler, ("-g", *flags))
        output, files = count(release.binary)
        self.assertEqual(output, run(release.binary).stdout)
        expected = defaultdict(list)
        for function, line, *arguments in map(str.split, output.splitlines()):
            for name, value in (argument.split("=") for argument in arguments):
                expected[function, None, name].append(value)
                expected[function, int(line), name].append(value)
        functions = by_name(show(release.binary, files, "--min-calls", "1")["functions"])
        found = {}
        for name, function in functions.items():
            for counts in (function, *function["sites"]):
                line = counts.get("line")
                found.update({(name, line, parameter["name"]): parameter for parameter in counts["parameters"]})
        self.assertEqual(set(found), set(expected))
        for where, values in expected.items():
            self.assert_stream(found[where], values, where)
        self.assertEqual([parameter["type"] for parameter in functions["kinds"]["parameters"]][2:6],
                         ["port", "enum mode", "const char *", "uint64_t"])
        return functions

    def test_gcc(self):
        functions = self.check("gcc", "-O2")
        self.assertEqual({site["caller"] for site in functions["target"]["sites"] if site["tail_call"]},
                         {"jumps", "jumps_by_pointer", "jumps_if"})

    def test_gcc_unoptimized(self):
        self.check("gcc", "-O0", "-gdwarf-4", "-fno-pie", "-no-pie")

    def test_gcc_with_link_time_optimization(self):
        self.check("gcc", "-O3", "-flto", "-fcf-protection", "-fno-plt")

    def test_clang(self):
        self.check("clang-19", "-O2")

    def test_clang_for_size_with_split_debug_information(self):
        self.check("clang-19", "-Os", "-gsplit-dwarf", "-fno-omit-frame-pointer", "-fno-pie", "-no-pie")

    def test_clang_unoptimized(self):
        self.check("clang-19", "-O0")


class Locating(Case):
    SOURCE = PRELUDE + r"""
        volatile int sink;
        APART void overwritten(int a, int b) { a = b; sink = a; sink = b; }
        static __attribute__((noinline)) void cloned(int unused, int fixed, int live) { sink = fixed * live; }
        int main(void) { for (volatile int i = 0; i < 10; i++) { overwritten(1, 2); cloned(i, 4, sink + 1); } }
    """

    def test_a_parameter_has_its_own_values_or_is_reported_missing(self):
        truth = {"overwritten": {"a": {"1": 10}, "b": {"2": 10}},
                 "cloned": {"unused": None, "fixed": None, "live": {"3": 10}}}
        for compiler, missing in (("gcc", 2), ("clang-19", 4)):
            release = Release(self.dir / compiler, {"main.c": self.SOURCE}, compiler)
            report = show(release.binary, count(release.binary)[1])
            self.assertEqual((report["parameters"]["wanted"], report["parameters"]["located"]), (5, 5 - missing))
            for function in report["functions"]:
                expected = truth[function["symbol"].split(".")[0]]
                self.assertEqual(by_name(function["parameters"] + function["not_located"]).keys(), expected.keys())
                for parameter in function["parameters"]:
                    self.assertEqual(top(parameter), expected[parameter["name"]], compiler)

    def test_line_tables_alone_are_refused(self):
        for flag in ("-g0", "-g1"):
            release = Release(self.dir, {"main.c": self.SOURCE}, flags=("-O2", flag))
            done = rekindle("instrument", release.binary, "-o", self.dir / "out", "--values", status=1)
            self.assertIn("build with -g", done.stderr)
            self.assertFalse((self.dir / "out").exists())


class Processes(Case):
    THREADS = r"""
        #include <pthread.h>
        #include <stdio.h>
        enum class Level : unsigned char { Low, High = 250 };
        struct Box {
            long sum = 0;
            template <typename... T> __attribute__((noinline)) void add(Level level, const int &by, T... more)
            { if (by % 100 == 0) throw by; sum += int(level) + (more + ...); }
        };
        volatile Level level = Level::High;
        pthread_barrier_t barrier;
        void *work(void *id)
        {
            Box box;
            for (volatile int i = 0; i < 20000; i = i + 1)
                try { int by = i; box.add(level, by, long(id)); } catch (int) { box.sum++; }
            pthread_barrier_wait(&barrier);
            return (void *)box.sum;
        }
        int main()
        {
            pthread_t threads[4];
            pthread_barrier_init(&barrier, 0, 4);
            for (long i = 0; i < 4; i++) pthread_create(&threads[i], 0, work, (void *)i);
            for (auto thread : threads) { void *sum; pthread_join(thread, &sum); printf("%ld\n", long(sum)); }
        }
    """
    ENDINGS = PRELUDE + r"""
        #include <signal.h>
        #include <sys/time.h>
        #include <sys/wait.h>
        #include <unistd.h>
        volatile int sink, ticks;
        APART void note(int who) { sink = who; }
        void tick(int number) { (void)number; note(3); ticks++; }
        int main(void)
        {
            long calls = 0;
            note(0), note(3), note(4);
            signal(SIGALRM, tick);
            setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
            for (; ticks < 100; calls++) note(calls % 3 ? 0 : 4);
            signal(SIGALRM, SIG_IGN);
            printf("%ld %d\n", calls, ticks);
            fflush(stdout);
            int child = !fork();
            for (volatile int i = 0; i < 500; i++) note(1 + child);
            if (child) _exit(0);
            wait(NULL);
            raise(SIGKILL);
        }
    """

    def test_threads_and_exceptions(self):
        for compiler, flags in (("g++", ("-fno-pie", "-no-pie")), ("clang++-19", ())):
            release = Release(self.dir / compiler, {"main.cc": self.THREADS}, compiler,
                              ("-O2", "-g", "-std=c++17", "-pthread", *flags))
            output, files = count(release.binary)
            self.assertEqual(output, run(release.binary).stdout)
            add, = show(release.binary, files, "--function", "add")["functions"]
            self.assertEqual(add["calls"], 80000)
            self.assertEqual(top(by_name(add["parameters"])["level"]), {"High": 80000})
            self.assertEqual(top(add["parameters"][-1]), {str(thread): 20000 for thread in range(4)})
            self.assertEqual(add["parameters"][-1]["changes"], 0)

    def test_signals_fork_and_sudden_ends(self):
        release = Release(self.dir, {"main.c": self.ENDINGS})
        output, files = count(release.binary, status=-signal.SIGKILL)
        calls, ticks = map(int, output.split())
        note, = show(release.binary, files, "--function", "note")["functions"]
        self.assertEqual(note["calls"], calls + ticks + 1003)
        fours = (calls + 2) // 3
        self.assertEqual(top(note["parameters"][0]),
                         {"0": calls - fours + 1, "4": fours + 1, "3": ticks + 1, "1": 500, "2": 500})

    def test_a_library_and_its_callers(self):
        library = Release(self.dir, {"lib.c": "volatile int sink;\nvoid inner(int n) { sink = n; }\n"
                                              "void outer(int n) { inner(n + 1); }\n"},
                          flags=("-O2", "-g", "-shared", "-fPIC"))
        rekindle("instrument", library.binary, "-o", self.dir / "libv.so", "--values")
        (self.dir / "main.c").write_text("void outer(int); int main(void) { outer(4); outer(4); outer(4); }")
        run("gcc", "main.c", "app", "-o", "main", "-Wl,-rpath,$ORIGIN", cwd=self.dir)
        original = library.binary.rename(self.dir / "original")
        (self.dir / "libv.so").rename(library.binary)
        run(self.dir / "main", env={**os.environ, "REKINDLE_PROFILE": str(self.dir / "run.rkc")})
        texts = [candidate["text"] for candidate in show(original, self.dir.glob("run.rkc*"))["candidates"]]
        self.assertCountEqual(texts, ["n is 4 in 100% of 3 calls from outside the binary",
                                      "n is 5 in 100% of 3 calls from lib.c:3 in outer"])


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.text = Counter(), ""
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        self.tags[tag] += 1

    def handle_data(self, data):
        self.text += data


class Reports(SharedCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.binary = Release(cls.shared, {"<b>parse.c": PARSER}).binary
        cls.file, = count(cls.binary)[1]
        cls.full, = count(cls.binary, "--pointer-values", "--floats", name="full")[1]

    def text(self, *flags):
        return rekindle("show", self.file, "--binary", self.binary, *flags).stdout

    def test_candidates_are_named(self):
        first, second = line_of(PARSER, "emit(i % 50"), line_of(PARSER, "emit(i, RED")
        self.assertCountEqual(re.findall(r"(?m)^ +\d+\. (.*)", self.text()), [
            f"emit: flags is 0 in 98% of 1000 calls from <b>parse.c:{first} in main",
            f"emit: color is GREEN in 100% of 1000 calls from <b>parse.c:{first} in main",
            f"emit: color is RED in 100% of 1000 calls from <b>parse.c:{second} in main",
            f"emit: name is null in 100% of 1000 calls from <b>parse.c:{second} in main",
            f"open_as: how is READ|APPEND in 100% of 1000 calls from <b>parse.c:{second + 1} in main",
            f"open_as: mark is '<' in 100% of 1000 calls from <b>parse.c:{second + 1} in main"])
        self.assertNotIn("flags is", self.text("--min-invariance", "99"))
        self.assertIn("rare: n is 1 in 100% of 1 call from", self.text("--min-calls", "1", "--topn", "20"))
        self.assertRegex(self.text("--function", "emit"), r"50% +100% +100% +100% +0% +color \(enum color\): RED x1000")

    def test_the_papers_tables(self):
        # By procedure there are 7 parameters and 10000 values; by call site, 10 parameters.
        report = show(self.binary, [self.file])
        self.assertEqual(report["left_out"], {"call_sites": 2, "float_parameters": 2, "other_parameters": 0})
        expected = [(2, "invariance_1", 9, 2 / 7, 2 / 10), (2, "invariance_4", 9, 3 / 7, 4 / 10),
                    (3, "invariance_1", 9, 1 / 3, 1 / 4), (4, "invariance_1", 9, 5 / 10, 5 / 10),
                    (4, "invariance_1", 0, 1 / 10, 1 / 10), (5, "invariance_1", 9, 3 / 4, 3 / 4),
                    (6, "predictability", 0, 2 / 7, 4 / 10)]
        for number, measure, tenth, static, dynamic in expected:
            table = next(table for table in report["tables"] if table["table"] == number)
            self.assertAlmostEqual(table[measure][tenth]["static"], 100 * static, msg=(number, measure))
            self.assertAlmostEqual(table[measure][tenth]["dynamic"], 100 * dynamic, msg=(number, measure))
        self.assertTrue(self.text().startswith("Parameters with one value in at least 90% of calls"))
        self.assertNotIn("Inv-1", self.text())
        self.assertRegex(self.text("--tables"), r"Parameters, at each call site .* 10.0/10.0 +50.0/50.0 +10.0/10.0 +50.0/50.0 +60.0/60.0\n")

    def test_floats_and_whole_pointers(self):
        scale, = show(self.binary, [self.full], "--function", "scale")["functions"]
        self.assertEqual([top(parameter) for parameter in scale["parameters"]],
                         [{"0.1": 1000}, {"&table": 1000}, {"&open_as": 1000}, {"-2.5": 500, "1e+100": 500}])

    def test_samples_are_called_samples(self):
        files = count(self.binary, "--sample", "7", name="sampled")[1]
        report = show(self.binary, files, "--function", "open_as")
        self.assertEqual(report["sample"], 7)
        self.assertLess(report["functions"][0]["calls"], 500)
        self.assertEqual(top(report["functions"][0]["parameters"][1]).keys(), {"'<'"})

    def test_the_page_has_plots_and_keeps_text_as_text(self):
        page = Page(self.text("--html", "-"))
        self.assertEqual((page.tags["svg"], page.tags["rect"], page.tags["script"]), (6, 120, 0))
        self.assertIn("mark is '<' in 100% of 1000 calls from <b>parse.c", page.text)
        self.assertIn("90-100%, by call site: 50.0%", page.text)

    def test_runs_merge(self):
        packed, merged = self.dir / "packed.gz", self.dir / "merged.rkc"
        packed.write_bytes(gzip.compress(self.file.read_bytes()))
        rekindle("merge", packed, "--weighted-input", f"11,{self.file}", "-o", merged)
        report = show(self.binary, [merged])
        apart = show(self.binary, [self.file] * 12)
        for part in (apart, *apart["candidates"]):
            self.assertEqual(part["runs"], 12)
            part["runs"] = 1
        self.assertEqual(report, apart)
        self.assertEqual(report["instructions"], 12 * show(self.binary, [self.file])["instructions"])
        self.assertEqual(top(by_name(report["functions"])["open_as"]["parameters"][0]), {"READ|APPEND": 12000})
        self.assertIn("instrumented alike", rekindle("merge", self.file, self.full, "-o", merged, status=1).stderr)
        done = rekindle("merge", self.binary, self.file, "--failure-mode", "all", "-o", merged)
        self.assertIn("left out", done.stderr)

    def test_what_does_not_fit_is_refused(self):
        other = Release(self.dir, {"main.c": PARSER.replace("50", "60")}).binary
        self.assertIn("was not counted on", rekindle("show", self.file, "--binary", other, status=1).stderr)
        rekindle("show", self.file, status=2)
        rekindle("show", self.file, "--binary", self.binary, "--function", "absent", status=1)
        rekindle("instrument", self.binary, "-o", self.dir / "out", "--edges", "--floats", status=2)
        done = rekindle("convert", self.file, "--binary", self.binary, "-o", self.dir / "out", status=1)
        self.assertIn("value", done.stderr)
        data = self.file.read_bytes()
        damaged = self.dir / "damaged.rkc"
        for bad in (data[:-100], data.replace((980).to_bytes(8, "little"), (1980).to_bytes(8, "little"))):
            damaged.write_bytes(bad)
            self.assertIn("damaged.rkc", rekindle("show", damaged, "--binary", self.binary, status=1).stderr)

    def test_version_1_is_still_read(self):
        # A run of PARSER. Its first site has 1000 calls, and a table with 39 changes and the counts 980 and 20.
        rekindle("merge", "--weighted-input", f"2,{ROOT}/tests/fixtures/values-v1.rkc.gz", "-o", self.dir / "twice")
        self.assertIn(struct.pack("<9Q", 2000, 0, 0, 0, 0, 0, 78, 0, 0) + struct.pack("<12Q", 1960, 40, *[0] * 9, 1),
                      (self.dir / "twice").read_bytes())


if __name__ == "__main__":
    unittest.main()
