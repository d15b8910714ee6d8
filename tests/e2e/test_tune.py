"""rekindle tune, with the real compilers and git. A made-up database fixes what is chosen."""
import hashlib
import json
import os
import re
import shutil
import unittest
from pathlib import Path

from support import REKINDLE, ROOT, Case, Release, rekindle, run

DB = ROOT / "tests/fixtures/tune-v1.db"
COPY = "void copy(int *a, const int *b, int n)\n{\n\tfor (int i = 0; i < n; i++)\n\t\ta[i] = b[i] + 1;\n}\n"
TOP = """int top(const int *a, int n)
{
	int most = 0;
	for (int i = 0; i < n; i++) {
		int x = a[i];
		if (x > most)
			most = x;
	}
	return most;
}
"""
SUM = "float sum(const float *a, int n)\n{\n\tfloat s = 0;\n\tfor (int i = 0; i < n; i++) s += a[i];\n\treturn s;\n}\n"
MAIN = """int printf(const char *, ...);
void copy(int *, const int *, int);
int top(const int *, int);
float sum(const float *, int);
int a[999], b[999] = {5, 9, [500] = 77};
float f[999] = {1e8f, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, -1e8f};
int main(void) { copy(a, b, 999); return printf("%d %a\\n", top(a, 999), sum(f, 999)) < 0; }
"""


class TuneCase(Case):
    def write(self, name, text):
        (self.dir / name).parent.mkdir(parents=True, exist_ok=True)
        (self.dir / name).write_bytes(text if isinstance(text, bytes) else text.encode())

    def tune(self, *words, **options):
        return rekindle("tune", *words, cwd=self.dir, **options)

    def loops(self, *words, step="suggest", db=DB):
        return json.loads(self.tune(step, "--db", db, "--json", "-", *words).stdout)["loops"]

    def verdicts(self, *words, **options):
        return [loop["verdict"] for loop in self.loops(*words, **options)]

    def apply(self, *words, db=DB):
        verdicts = self.verdicts("-o", "t.patch", *words, step="apply", db=db)
        if "chosen" in verdicts:
            run("git", "apply", "t.patch", cwd=self.dir)
        return verdicts

    def clang_db(self, options):
        text = DB.read_text().replace('"gcc"', '"clang"').replace("scalar,", "").replace("unroll-4", options)
        self.write("clang.db", text)
        return "clang.db"


class Reading(TuneCase):
    def test_streams_and_weights(self):
        self.write("a.c", COPY + TOP + """
void mix(float *a, int *b, int n, int m) {
	for (int i = 0; i < n; i++) {
		a[i] = 0; b[i] = 1;
		while (b[m]) switch (m) { case 1: m = 2; break; default: if (n) m--; else m = n / m; }
	}
}""")
        copy, top, mix, inner = self.loops("a.c")
        # The header: compare, add and branch, and one load each for i and n: 11. The statement: a and b 8,
        # an element loaded and one stored 8, add and move 2.
        self.assertEqual([copy[key] for key in ("stream", "shape", "traits", "weights", "operands", "operators")],
                         ["LGA", "L", "", [29], 9, 5])
        # 11, then a 4, its element 4, x stored 4, move 1. The test: x and most 8, compare and branch 2. Then x 4,
        # most stored 4, move 1.
        self.assertEqual([top[key] for key in ("stream", "shape", "traits", "weights")],
                         ["LGACGA", "L(C)", "carries", [24, 19, 0]])
        self.assertEqual([mix[key] for key in ("stream", "shape", "traits", "statements")],
                         ["LGAALSGAACGAEGA", "L(L(S(CE)))", "floating,carries,leaves", 11])
        self.assertEqual([len(mix["weights"]), inner["shape"]], [2 * 5 - 1, "L(S(CE))"])

    def test_the_strategies_and_their_rates(self):
        self.write("a.c", COPY + TOP + "void f(int *a) { while (*a) while (a[1]) a++; }")
        self.assertEqual(self.verdicts("a.c", "--match", "precise"), ["chosen", "no-range", "no-template", "chosen"])
        text = self.tune("suggest", "a.c", "--db", DB)
        self.assertIn("a.c:9: scalar,unroll-4 in top", text.stdout)
        self.assertRegex(text.stdout, r"Template matches: 3 of 4 \(75.0%\)\nRange matches: +3 of 3 \(100.0%, fuzzy\)")
        self.assertIn("trained with gcc 12.2.0 on made up for tests", text.stderr)

    def test_loops_that_are_left_alone(self):
        self.write("a.c", """#define EACH(i, n) for (int i = 0; i < n; i++)
#define ONCE(x) do { x; } while (0)
#define HINT
void f(int *a, int n) {
	EACH(i, n) a[i] = i;
	ONCE(for (int i = 0; i < n; i++) a[i] = i);
	for (int i = 0; i < n; i++) ONCE(a[i] = i);
	for (int i = 0; i < 8; i++) a[i] = i;
#pragma omp parallel for collapse(2)
	for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) a[j] = i;
	HINT for (int i = 0; i < n; i++) a[i] = i;
	for (int i = 0; i < n; i++) __asm__("nop");
	for (int i = 0; i < n && a[i]; i++) a[i] = i;
	for (int i = 0; i < n; i++) a[i] = """ + "n + " * 400 + "1;\n}")
        self.assertEqual(self.verdicts("a.c"), ["macro", "macro", "chosen", "few-rounds", *["has-options"] * 3,
                                                "not-a-stream", "no-place", "not-a-stream"])

    def test_pragmas_of_another_configuration(self):
        self.write("a.c", """#define OMP(x)
#define EACH(i, n) for (int i = 0; i < (n); i++)
void f(int *a, int n) {
	OMP(parallel for num_threads(2))
	for (int i = 0; i < n; i++) a[i] = i;
#pragma omp simd
#ifdef BACKWARDS
	for (int i = n; i > 0; i--) a[i] = i;
#else
	for (int i = 0; i < n; i++) a[i] = i;
#endif
	if ((n)) for (int i = 0; i < n; i++) a[i] = i;
	EACH(j, n) for (int i = 0; i < n; i++) a[i] = i;
#ifdef BACKWARDS
#pragma omp simd
	for (int i = n; i > 0; i--) a[i] = i;
#else
	for (int i = 0; i < n; i++) a[i] = i;
#endif
}""")
        self.assertEqual(self.verdicts("a.c"), ["has-options", "has-options", "chosen", "macro", "chosen", "chosen"])

    def test_flags_that_could_change_rounding(self):
        self.write("a.c", COPY + SUM)
        for flags, verdict in ("-ffast-math", "loose-floats"), ("-mfma", "loose-floats"), ("-mfma -ffp-contract=off", "chosen"):
            self.assertEqual(self.verdicts("a.c", "--", *flags.split()), ["chosen", verdict])

    def test_cxx(self):
        self.write("a.cc", """namespace n { struct V { int *begin(), *end(); void f(int *a, int n) { while (n--) a[n] = 1; } }; }
void g(int (&v)[99]) { for (int &x : v) x = 1;
for (;;) try { throw 1; } catch (...) { break; } }
""")
        self.assertEqual(self.apply("a.cc", "--compiler", "g++"), ["chosen", "chosen", "not-a-stream"])
        run("g++", "-O3", "-Wall", "-Werror", "-c", "a.cc", cwd=self.dir)

    def test_compile_commands_and_a_file_that_does_not_parse(self):
        self.write("my src/a.c", '#include "h.h"\n' + COPY.replace("int *a", "T *a"))
        self.write("my inc/h.h", "typedef WHOLE T;")
        self.write("bad.c", "void f( {")
        commands = [{"directory": str(self.dir / "b"), "file": f"../{name}",
                     "command": f'gcc -O3 "-I../my inc" -DWHOLE=int -fno-ipa-icf -MD -o x.o -c "../{name}"'}
                    for name in ("bad.c", "my src/a.c", "my src/a.c")]
        self.write("b/compile_commands.json", "\ufeff" + json.dumps(commands, indent=1).replace("\n", "\r\n"))
        done = self.tune("apply", "-p", "b", "--db", DB, "-o", "-")
        self.assertRegex(done.stderr, r"skipping .*bad.c: .*bad.c:1: error")
        self.assertEqual(done.stdout.count("#pragma GCC unroll 4"), 1)
        self.assertEqual(os.listdir(self.dir / "b"), ["compile_commands.json"])

    def test_entries_that_go_through_the_launcher(self):
        self.write("a.c", COPY)
        for words in "gcc", "", "--db x.db --match=precise gcc", "--db x.db":
            command = {"directory": ".", "file": "a.c", "command": f"rekindle tune cc {words} -O3 -c a.c"}
            self.write("compile_commands.json", json.dumps([command]))
            self.assertEqual(self.verdicts("-p", "."), ["chosen"])

    def test_an_entry_whose_folder_is_gone(self):
        self.write("a.c", COPY)
        commands = [{"directory": folder, "file": "a.c", "command": "gcc -O3 -c a.c"} for folder in ("gone", ".")]
        self.write("compile_commands.json", json.dumps(commands))
        self.assertRegex(self.tune("suggest", "-p", ".").stderr, "skipping .*gone, which does not exist")
        self.write("compile_commands.json", json.dumps(commands[:1]))
        self.assertIn("configure the build again", self.tune("suggest", "-p", ".", status=1).stderr)

    def test_a_profile_keeps_hot_loops_and_orders_them(self):
        fill = "__attribute__((noipa)) void %s(int *a, int n)\n{\n\tfor (int i = 0; i < n; i++)\n\t\ta[i] = i;\n}\n"
        text = "".join(fill % name for name in ("cold", "warm", "hot"))
        release = Release(self.dir, {"a.c": text + "int a[90000];\nint main(void) { cold(a, 3); warm(a, 9000); hot(a, 90000); }"})
        loops = self.loops("a.c", "--profile", release.profile(), "--binary", "app", "--topn", "1")
        self.assertEqual([(loop["function"], loop["verdict"]) for loop in loops],
                         [("hot", "chosen"), ("warm", "beyond-topn"), ("cold", "cold")])
        self.assertAlmostEqual(loops[0]["profile_percent"], 100 * 10 / 11, delta=1)

    def test_the_shipped_databases_work_when_installed(self):
        self.write("a.c", COPY)
        for name in "rekindle", "rekindle-tune":
            if name != "rekindle":
                self.assertIn("libclang", run(self.dir / "rekindle", "tune", "suggest", "a.c", status=1).stderr)
            shutil.copy(Path(REKINDLE).with_name(name), self.dir)
        for compiler, family in ("gcc", "gcc"), ("clang-19", "clang"):
            report = json.loads(run(self.dir / "rekindle", "tune", "suggest", self.dir, "--compiler", compiler,
                                    "--json", "-", cwd="/").stdout)
            self.assertEqual((report["compiler"], report["range_matches"]), (family, 1))

    def test_bad_input(self):
        self.write("a.c", COPY)
        self.write("a.h", "")
        self.write("notes", "not a database")
        self.write("bad.c", "void f( {")
        for old, new, message in [('"version": 1', '"version": 2', "only version 1"), ("unroll-4", "fast-math", "no option set"),
                                  ("[30, 10, 0]", "[30]", "template 4: expected a list of 3"), ("]}\n ]}", "", "line")]:
            self.write("x.db", DB.read_text().replace(old, new))
            self.assertIn(message, self.tune("suggest", "a.c", "--db", "x.db", status=1).stderr)
        for words, status, message in [
            ("suggest bad.c", 1, "no file could be parsed"), ("suggest none.c", 1, "no file none.c"),
            ("suggest -p .", 1, "CMAKE_EXPORT"), ("", 2, "expected train"), ("suggest", 2, "expected -p"),
            ("suggest a.c --match x", 2, "precise or fuzzy"), ("suggest a.c --verify", 2, "unknown option"),
            ("apply a.c -o a.c", 2, "overwritten"), ("apply a.c -o p --verify", 2, "needs a benchmark"),
            ("apply a.c -o p --verify -- true", 1, "give --build"), ("train a.c -o a.c", 2, "overwritten"),
            ("train a.c -o notes", 1, "will not overwrite"),
            ("apply a.c -o a.h", 2, "overwritten"), ("suggest a.c --json a.h", 2, "overwritten"),
            ("apply a.c -o p --src /usr/include", 1, "holds none of the sources"),
        ]:
            self.assertIn(message, self.tune(*words.split(), status=status).stderr)
        self.assertEqual((self.dir / "a.c").read_text(), COPY)


class Applying(TuneCase):
    def output(self, compiler, name):
        run(compiler, "-O3", "-Wall", "-Wextra", "-Werror", name, "main.c", "-o", "app", cwd=self.dir)
        return run(self.dir / "app").stdout

    def test_a_patch_applies_once_and_builds_with_both_compilers(self):
        self.write("main.c", MAIN)
        text = TOP + "/* caf\xe9 */\n" + COPY + SUM.replace(";\n\tfor", "; for").strip()
        for name, data in ("a.c", text.encode("latin-1")), ('my "b".c', b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode("latin-1")):
            self.write(name, data)
            expected = self.output("gcc", name)
            self.assertEqual(self.apply(name), ["chosen"] * 3)
            tuned = (self.dir / name).read_bytes()
            self.assertEqual((tuned.count(b"#pragma GCC unroll 4"), tuned.count(b"no-tree-vectorize")), (3, 1))
            self.assertIn(tuned.count(b"\r\n"), (0, tuned.count(b"\n")))
            for compiler in "gcc", "clang-19":
                self.assertEqual(self.output(compiler, name), expected)
            self.assertEqual(self.apply(name), ["has-options"] * 3)
            self.assertEqual((self.dir / "t.patch").read_bytes(), b"")

    def test_clang_never_reorders_a_floating_sum(self):
        self.write("main.c", MAIN)
        for options, verdict in ("width-8", "no-gain"), ("interleave-4", "chosen"):
            self.write("a.c", COPY + TOP + SUM)
            expected = self.output("clang-19", "a.c")
            verdicts = self.apply("a.c", "--compiler", "clang-19", db=self.clang_db(options))
            self.assertEqual(verdicts[:2], ["chosen"] * 2)
            self.assertIn(verdicts[2], (verdict, "warns") if verdict == "chosen" else (verdict,))
            self.assertEqual(self.output("clang-19", "a.c"), expected)

    def test_a_change_that_brings_a_warning_is_dropped(self):
        self.write("a.c", COPY + "void f(volatile int *a, int n) { for (int i = 0; i < n; i++) a[i] = 1; }\n")
        db = self.clang_db("width-8")
        self.assertEqual(self.tune("cc", "--db", db, "clang-19", "-O3", "-c", "a.c").stderr.count("a.c"), 0)
        self.assertEqual(self.apply("a.c", "--compiler", "clang-19", db=db), ["chosen", "warns"])

    def test_a_file_that_does_not_compile_unchanged_is_named(self):
        self.write("a.c", COPY)
        self.write("b.c", COPY + "#ifndef __clang__\n#error not for gcc\n#endif\n")
        done = self.tune("apply", "a.c", "b.c", "--db", DB, "-o", "-")
        self.assertRegex(done.stderr, r"skipping .*b.c: it does not compile as it is: .*not for gcc")
        self.assertEqual(done.stdout.count("+++ "), 1)
        self.assertIn("-fno-such", self.tune("apply", "a.c", "--db", DB, "-o", "p", "--", "-fno-such", status=1).stderr)
        self.assertFalse((self.dir / "p").exists())

    def test_the_launcher_is_the_patch_without_a_trace(self):
        source = '#include "../top.h"\n#include "own.h"\n' + COPY + "const char *where = __FILE__; int line = __LINE__;\n"
        self.write("my src/a.c", source)
        self.write("my src/own.h", "const char *header = __FILE__;")
        self.write("top.h", "")
        for compiler, db in ("gcc", DB), ("clang-19", self.clang_db("scalar")):
            results = []
            for launcher in [], [REKINDLE, "tune", "cc", "--db", db]:
                run(*launcher, compiler, "-O3", "-g", "-MMD", "-c", "my src/a.c", "-o", "a.o", cwd=self.dir)
                dumps = run("objdump", "-s", "a.o", cwd=self.dir).stdout.split("Contents of section ")[1:]
                sections = dict(dump.split(":", 1) for dump in dumps)
                data = {name: dump for name, dump in sections.items() if name.startswith((".data", ".rodata.str"))}
                self.assertTrue(data)
                results.append([sections[".text"], data, (self.dir / "a.d").read_text().replace("\\\n", "").split()])
                self.assertNotIn(b"/rekindle-", (self.dir / "a.o").read_bytes())
                if compiler != "gcc":
                    self.assertIn(hashlib.md5(source.encode()).digest(), (self.dir / "a.o").read_bytes())
            self.assertNotEqual(results[0][0], results[1][0])
            self.assertEqual(results[0][1:], results[1][1:])
        self.assertEqual((self.dir / "my src/a.c").read_text(), source)

    def assembly(self, *command):
        run(*command, "-O3", "-S", "-o", "a.s", cwd=self.dir)
        return (self.dir / "a.s").read_text()

    def test_the_launcher_follows_prefix_maps(self):
        self.write("a.c", COPY + "const char *where = __FILE__;\n")
        for compiler, db in ("gcc", DB), ("clang-19", self.clang_db("scalar")):
            for kind in "file", "debug", "macro":
                words = [compiler, "-g", f"-f{kind}-prefix-map={self.dir}=/X", self.dir / "a.c"]
                plain, tuned = self.assembly(*words), self.assembly(REKINDLE, "tune", "cc", "--db", db, *words)
                self.assertNotEqual(plain, tuned)
                self.assertEqual(*({line.split("#")[0].partition('"')[2] for line in text.splitlines()
                                    if 'a.c"' in line.split("#")[0]} for text in (plain, tuned)))

    def test_the_launcher_keeps_lines_and_columns(self):
        self.write("a.c", "\ufeff" + SUM.replace("float", "int") + TOP + COPY.replace("\n", " "))
        for compiler, db in ("gcc", DB), ("clang-19", self.clang_db("scalar")):
            plain, tuned = (self.assembly(*launcher, compiler, "-g", "a.c")
                            for launcher in ([], [REKINDLE, "tune", "cc", "--db", db]))
            self.assertNotEqual(plain, tuned)
            tokens = {place for level in ("-O0", "-O1", "-O3") for place in re.findall(
                r"\.loc\s+\d+ (\d+ \d+)", run(compiler, level, "-g", "-S", "a.c", "-o", "-", cwd=self.dir).stdout)}
            self.assertEqual({place for place in re.findall(r"\.loc\s+\d+ (\d+ \d+)", tuned)
                              if not place.startswith("0 ")} - tokens, set())

    def test_a_patch_keeps_the_line_numbers_that_the_program_sees(self):
        self.write("log.h", "int printf(const char *, ...);\n#define LOG() printf(\"%d \", __LINE__)\n")
        body = SUM.replace("float", "int").replace("return s", "LOG(); return s") + COPY + "int main(void) { sum(0, 0); LOG(); }\n"
        for text in body, body.replace("\n", "\r\n"), '#line 70 "rules.y"\n' + body:
            self.write("a.c", '#include "log.h"\n' + text)
            outputs = []
            for _ in range(2):
                run("gcc", "-O3", "a.c", cwd=self.dir)
                outputs.append(run(self.dir / "a.out").stdout)
                self.assertEqual("chosen" in self.apply("a.c"), len(outputs) == 1)
            self.assertEqual(*outputs)
        self.write("a.c", "#include <assert.h>\n" + COPY + "void check(int x) { assert(x); }\n")
        self.assertEqual(self.apply("a.c"), ["chosen"])
        self.assertNotIn("#line", (self.dir / "a.c").read_text())

    def test_the_launcher_keeps_the_time_of_the_source(self):
        self.write("a.c", COPY + "const char *when = __TIMESTAMP__;\n")
        os.utime(self.dir / "a.c", (1e9, 1e9))
        for compiler, db in ("gcc", DB), ("clang-19", self.clang_db("scalar")):
            plain, tuned = (self.assembly(*launcher, compiler, "a.c")
                            for launcher in ([], [REKINDLE, "tune", "cc", "--db", db]))
            self.assertNotEqual(plain, tuned)
            self.assertIn(' 2001"', tuned)

    def test_what_would_show_the_copy_is_compiled_as_it_is(self):
        self.write("a.c", COPY)
        self.write("x=y/a.c", COPY + "int length = sizeof(__FILE__);\n")
        clang = ["--db", self.clang_db("scalar"), "clang-19"]
        for words, settings in [
            (["--db", DB, "gcc", "-fsanitize=undefined", "a.c"], {}),
            (["--db", DB, "gcc", "-flto", "-frandom-seed=1", "a.c"], {}),
            (["--db", DB, "gcc", "x=y/a.c"], {}),
            (["--db", DB, "gcc", "-pipe", "a.c"], {"TMPDIR": str(self.dir / "absent")}),
            (["--db", DB, "gcc", "-S", "-fverbose-asm", "a.c"], {}),
            ([*clang, "-flto=thin", "a.c"], {}),
        ]:
            results = []
            for command in words[2:], [REKINDLE, "tune", "cc", *words]:
                run(*command, "-O3", "-c", "-o", "a.o", cwd=self.dir, env={**os.environ, **settings})
                results.append((self.dir / "a.o").read_bytes())
            self.assertEqual(*results, words)

    def test_no_library_comes_from_the_current_folder(self):
        self.write("a.c", COPY)
        for name in "libelf.so.1", "libjansson.so.4", "libc.so.6":
            self.write(name, "no library")
        self.assertEqual(self.verdicts("a.c"), ["chosen"])

    def test_the_launcher_links_and_fails_as_the_compiler_does(self):
        self.write("a.c", COPY + TOP + SUM)
        self.write("main.c", MAIN)
        self.write("bad.c", "void f( {")
        self.tune("cc", "-O3", "a.c", "main.c", "-o", "tuned")
        self.assertEqual(run(self.dir / "tuned").stdout, self.output("gcc", "a.c"))
        self.tune("cc", "gcc", "-O3", "-MMD", "a.c", "main.c")
        self.assertEqual((self.dir / "a-a.d").read_text(), "a.o: a.c\n")
        self.assertIn("bad.c:1:9: error", self.tune("cc", "gcc", "-O3", "-c", "bad.c", status=1).stderr)
        self.assertEqual(self.tune("cc", "gcc", "--version").stdout, run("gcc", "--version").stdout)


class Verifying(TuneCase):
    """The "program" looks at its own source, and so decides which change is the fast one."""

    def verify(self, script, build="! grep -q error *.c", **options):
        for name in "abc":
            self.write(f"{name}.c", COPY)
        self.write("bench.sh", f"tuned() {{ read -r _; read -r _; read -r line; [ \"${{line#?if}}\" != \"$line\" ]; }}\n{script}")
        return self.tune("apply", ".", "--db", DB, "-o", "t.patch", "--json", "-", "--verify", "--rounds", "9",
                         "--build", build, "--", "sh", self.dir / "bench.sh", **options)

    def test_only_a_winner_with_the_same_output_stays(self):
        report = json.loads(self.verify("""n=6000
tuned <a.c && n=0
tuned <b.c && n=24000
tuned <c.c && n=0 && echo wrong
while [ $n -gt 0 ]; do n=$((n - 1)); done""").stdout)
        self.assertEqual([loop["verdict"] for loop in report["loops"]], ["chosen", "no-win", "output-differs"])
        self.assertEqual((self.dir / "t.patch").read_text().count("+++ "), 1)
        self.assertEqual((self.dir / "a.c").read_text(), COPY)

    def test_nothing_worth_changing(self):
        done = self.verify("for f in *.c; do tuned <$f && exit 1; done; true")
        self.assertIn("Nothing worth changing", done.stderr)
        self.assertEqual((self.dir / "t.patch").read_text(), "")

    def test_a_setup_that_can_prove_nothing_is_refused(self):
        self.assertIn("does not compile the files", self.verify("true", build="true", status=1).stderr)
        self.assertIn("unchanged copy", self.verify("true", build="false", status=1).stderr)
        self.assertIn("output differs between runs", self.verify("echo $$", status=1).stderr)
        self.assertFalse((self.dir / "t.patch").exists())

    def test_an_interruption_leaves_nothing_behind(self):
        (self.dir / ".tmp").mkdir()
        self.verify("kill -TERM $PPID", status=-15, env={**os.environ, "TMPDIR": str(self.dir / ".tmp")})
        self.assertEqual(os.listdir(self.dir / ".tmp"), [])

    def test_a_cmake_build_moves_with_its_copy(self):
        self.write("a.c", COPY + "int main(void) { return 0; }\n")
        self.write("CMakeLists.txt", "cmake_minimum_required(VERSION 3.20)\nproject(a C)\nadd_executable(app a.c)\n")
        run("cmake", "-B", "b", "-DCMAKE_BUILD_TYPE=Release", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON", cwd=self.dir)
        self.assertEqual(self.verdicts("-p", "b", "-o", "p", "--verify", "--", "cksum", "b/app", step="apply"), ["output-differs"])
        self.assertFalse((self.dir / "b/app").exists())


class Training(TuneCase):
    def test_training_resumes_and_its_database_matches_its_samples(self):
        self.write("a.c", COPY + COPY.replace("copy", "again") + TOP)
        self.write("costs.json", '{"store": 5}')
        train = ["train", "a.c", "-o", "m.db", "--costs", "costs.json", "--budget", "0"]
        first = self.tune(*train)
        self.assertIn("template 1 of 2: L; loops 2", first.stderr)
        self.assertIn("Run the same command again", first.stdout)
        finished = json.loads((self.dir / "m.db").read_text())["templates"][0]
        self.assertIn("Trained 2 of 2", self.tune(*train).stdout)
        database = json.loads((self.dir / "m.db").read_text())
        self.assertEqual((database["templates"][0], finished["ranges"][0]["total"]), (finished, [30, 30]))
        done = self.tune("suggest", "a.c", "--db", "m.db", "--match", "precise")
        self.assertIn("3 of 3 (100.0%, precise)", done.stdout)
        self.assertEqual(done.stderr, "")
        self.assertIn("remove it to start again", self.tune("train", "a.c", "-o", "m.db", status=1).stderr)


if __name__ == "__main__":
    unittest.main()
