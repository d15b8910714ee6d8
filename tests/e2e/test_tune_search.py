"""rekindle tune with a profile: its candidates, and the search among their options."""
import json
import os
import re
import unittest

from support import ROOT, Case, rekindle, run

DB = ROOT / "tests/fixtures/tune-v1.db"
KEEP = '__asm__ volatile("" : "+r"(s))'


class SearchCase(Case):
    def project(self, files, compiler="gcc", flags="-O3", source="a.c"):
        for name, text in files.items():
            (self.dir / name).write_text(text)
        (self.dir / "compile_commands.json").write_text(json.dumps(
            [{"directory": str(self.dir), "file": source, "command": f"{compiler} {flags} -c {source}"}]))
        run(compiler, *flags.split(), "-g", source, "-o", "profiled", cwd=self.dir)
        rekindle("instrument", "profiled", "--edges", "-o", "counting", cwd=self.dir)
        run("./counting", cwd=self.dir, env={**os.environ, "REKINDLE_PROFILE": "p.rkc"})

    def tune(self, step, *words, **options):
        return rekindle("tune", step, "-p", ".", "--profile", "p.rkc", "--binary", "profiled", "--json", "-", *words,
                        cwd=self.dir, **options)

    def report(self, *words):
        return json.loads(self.tune(*words).stdout)


class Candidates(SearchCase):
    def test_loops_in_headers_macros_and_inlined_calls(self):
        self.project({"in.h": f"""static inline int inner(int s, int n)
{{
	for (int i = 0; i < n; i++) {KEEP};
	return s;
}}
""", "a.c": f"""#include "in.h"
#include "in2.h"
#define EACH(i, n) for (int i = 0; i < n; i++)
#define BURIED(n) do {{ int k = n; while (k--) {KEEP}; }} while (0)
volatile int many = 50000;
__attribute__((noinline)) int host(int s) {{ return inner(s, many); }}
__attribute__((noinline)) int each(int s) {{ int n = many; EACH(i, n) {KEEP}; return s; }}
__attribute__((noinline)) int buried(int s) {{ BURIED(many); return s; }}
int main(void) {{ return host(0) + each(0) + buried(0); }}
""", "in2.h": "static inline void cold(int *a, int n) { while (n--) a[n] = 0; }\n"})
        report = self.report("suggest")
        loops = {loop["function"]: loop for loop in report["loops"]}
        self.assertEqual({name: (loop["file"], bool(loop["tries"])) for name, loop in loops.items()},
                         {"inner": ("in.h", True), "each": ("a.c", True), "buried": ("a.c", False)})
        self.assertAlmostEqual(loops["inner"]["rounds"], 50000, delta=1)
        self.assertEqual({function["function"] for function in report["functions"]}, {"host", "each", "buried"})
        self.assertAlmostEqual(report["coverage"]["covered_percent"], 100, delta=0.1)
        self.assertAlmostEqual(report["coverage"]["by_loops_percent"], 100 - loops["buried"]["profile_percent"], delta=0.1)
        # With no search, nothing is guessed.
        self.tune("apply", "-o", "t.patch")
        self.assertEqual((self.dir / "t.patch").read_text(), "")

    def test_rounds_and_odds_set_the_order(self):
        function = "__attribute__((noinline)) int %s(int s, int n)\n{\n\tfor (int i = 0; i < n; i++)\n\t\t%s;\n\treturn s;\n}\n"
        self.project({"a.c": function % ("brief", KEEP) + function % ("lasting", KEEP)
                      + function % ("even", f"if (i & 1) {KEEP}") + function % ("lopsided", f"if (i == 77) {KEEP}")
                      + """volatile int two = 2, many = 9000;
int main(void) { for (int i = 0; i < 3000; i++) brief(0, two); return lasting(0, many) + even(0, many) + lopsided(0, many); }
"""}, flags="-O1")
        report = self.report("suggest", "--db", DB)
        loops, functions = ({found["function"]: found["tries"] for found in report[kind]} for kind in ("loops", "functions"))
        for tries, first, later in [
            (loops["brief"], "no-unroll", "unroll-8"), (loops["lasting"], "unroll-8", "no-unroll"),
            (functions["brief"], "scalar", "unroll"), (functions["lasting"], "unroll", "scalar"),
            (functions["even"], "if-convert", "keep-branches"), (functions["lopsided"], "keep-branches", "if-convert"),
        ]:
            self.assertLess(tries.index(first), tries.index(later), tries)

    def test_flags_that_could_change_rounding_leave_only_alignment(self):
        self.project({"a.c": """float a[9000];
__attribute__((noinline)) float sum(int n) { float s = 0; for (int i = 0; i < n; i++) s += a[i]; return s; }
int main(int n, char **v) { return sum(n * 9000); }
"""}, flags="-O3 -ffast-math")
        report = self.report("suggest")
        self.assertEqual([found["tries"] for found in report["loops"] + report["functions"]], [[], ["align-function"]])
        self.assertEqual(report["coverage"]["covered_percent"], 0)

    def test_a_pragma_goes_only_before_a_macro_that_is_always_a_loop(self):
        loop = "for (int i = 0; i < n; i++)"
        names = ["SURE", "CHECKED", "WRAPPED", "PICKED", "REDONE"]
        self.project({
            "sure.h": f"#ifndef SURE_H\n#define SURE_H\n#define SURE(n) {loop}\n#define REDONE(n) {loop}\n#endif\n",
            "picked.h": f"#define PICKED(n) {loop}\n",
            "a.c": f"""#include "sure.h"
#ifndef OTHER
#include "picked.h"
#else
#undef REDONE
#define REDONE(n)
#endif
#ifndef NDEBUG
#define CHECKED(n) {loop}
#endif
#define WRAPPED(n) CHECKED(n)
""" + "".join(f"__attribute__((noinline)) int in_{name}(int s, int n) {{ {name}(n) {KEEP}; return s; }}\n" for name in names)
            + "int main(int n, char **v) { return " + " + ".join(f"in_{name}(0, n * 9999)" for name in names) + "; }"})
        self.assertEqual({loop["function"]: bool(loop["tries"]) for loop in self.report("suggest")["loops"]},
                         {f"in_{name}": name == "SURE" for name in names})

    def test_options_that_the_sources_give_are_respected(self):
        hot = "__attribute__((noinline)) float %s(int n)\n{\n\tfloat s = 0;\n\tfor (int i = 0; i < n; i++) s += a[i] * a[i];\n\treturn s;\n}\n"
        body = "float a[9000];\n" + hot % "one" + hot % "two" + "int main(int n, char **v) { return one(n * 9000) + two(n * 9000); }"
        gcc_only = "#ifdef __clang__\n#define OWN\n#else\n#define OWN __attribute__((%s))\n#endif\n"
        for header, flags, functions, loops in [
            ("#include <immintrin.h>", "", {"one", "two"}, {"one", "two"}),
            (gcc_only % 'optimize("wrapv")' + "float one(int) OWN;", "", {"two"}, {"one", "two"}),
            ('#pragma GCC optimize("wrapv")', "", set(), {"one", "two"}),
            ("", "-fno-builtin", set(), {"one", "two"}),
            (gcc_only % 'target_clones("default", "fma")' + "OWN int unused(void);", "", set(), set()),
        ]:
            self.project({"a.h": header + "\n", "a.c": '#include "a.h"\n' + body}, flags=f"-O3 {flags}")
            report = self.report("suggest")
            self.assertEqual([{found["function"] for found in report[kind] if len(found["tries"]) > 1} for kind in ("functions", "loops")],
                             [functions, loops], header)
            (self.dir / "p.rkc").unlink()

    def test_lines_that_were_renumbered(self):
        self.project({"a.c": f"#line 500\nint main(int n, char **v)\n{{\n\tint s = 0;\n\tfor (int i = 0; i < n * 9999; i++)\n\t\t{KEEP};\n}}\n"})
        loop, = self.report("suggest")["loops"]
        self.assertEqual((loop["line"], round(loop["profile_percent"])), (5, 100))

    def test_every_option_compiles_and_gives_the_same_results(self):
        text = (ROOT / "src/tune/function_options.c").read_text()
        options = re.findall(r'OPTION\("[\w-]+",\s+"([^"]+)"', text)
        self.assertGreater(len(options), 15)
        body = """(const float *a, int n) { float s = 0; int t = 0x7ffffff0;
            for (int i = 0; i < n; i++) { if (a[i] != 3) s += a[i]; t += i; } return s + (t + 1 > t); }\n"""
        source = "".join(f'__attribute__((noipa, optimize("{flags}"))) float f{i}{body}' for i, flags in enumerate(options))
        source += f"__attribute__((noipa)) float plain{body}float a[64] = {{1e8f, 1, 1, 1, 1, 1, 1, 1, 1, -1e8f, 1, 1, 3}};\n"
        source += "int main(void) { return " + " + ".join(f"(f{i}(a, 6) != plain(a, 6)) + (f{i}(a, 64) != plain(a, 64))" for i in range(len(options))) + "; }"
        (self.dir / "all.c").write_text(source)
        run("gcc", "-O3", "-fwrapv", "-Wall", "-Werror", "all.c", "-o", "all", cwd=self.dir)
        run(self.dir / "all")


class Searching(SearchCase):
    """The build looks at the sources, and so decides which options make the program do less."""

    HEADER = f"""#ifndef FAST
#define FAST 0
#define WRONG 0
#endif
static inline int inner(int s)
{{
	for (int i = 0; i < 12000000 - 11000000 * FAST; i++) {{
		s *= s;
		{KEEP};
	}}
	return s + __LINE__;
}}
"""
    MAIN = f"""#include "in.h"
int printf(const char *, ...);
__attribute__((noinline)) int host(int s) {{ return inner(s); }}
__attribute__((noinline)) int other(int s)
{{
	for (int i = 0; i < 6000000; i++)
		{KEEP};
	return s + WRONG;
}}
int main(void) {{ printf("%d\\n", host(1) + other(2)); }}
"""

    def search(self, compiler, pragma, *words, link="", **options):
        counts = f"-DFAST=$$(grep -c '{pragma}' in.h) -DWRONG=$$(grep -c pragma a.c)"
        self.project({"in.h": self.HEADER, "a.c": self.MAIN, "Makefile": f"app: a.c\n\t{compiler} -O3 {counts} {link} a.c -o app\n"}, compiler)
        return self.tune("apply", "-o", "t.patch", "--verify", "--rounds", "7", *words, "--", "./app", **options)

    def test_the_winner_stays_and_is_learned(self):
        done = self.search("gcc", "unroll 4", "--topn", "2", "--db", "own.db", "--learn")
        report = json.loads(done.stdout)
        self.assertNotIn("one by one", done.stderr)
        loops = {loop["function"]: loop for loop in report["loops"]}
        self.assertEqual([loops["inner"][key] for key in ("verdict", "options")], ["chosen", "unroll-4"])
        self.assertEqual(loops["other"]["verdict"], "output-differs")
        # The loop's own gain is not thinned out by the rest of the program.
        self.assertGreater(loops["inner"]["measured"]["median"], report["speedup"]["median"])
        self.assertEqual((self.dir / "in.h").read_text(), self.HEADER)
        before = run(self.dir / "profiled").stdout

        lessons = [lesson for lesson in json.loads((self.dir / "own.db").read_text())["lessons"] if lesson["on"] == "loop"]
        self.assertEqual([(lesson["weights"], lesson["options"]) for lesson in lessons], [(loops["inner"]["weights"], "unroll-4")])
        again = {loop["function"]: loop for loop in self.report("suggest", "--db", "own.db")["loops"]}
        self.assertEqual(again["inner"]["tries"][0], "unroll-4")

        run("git", "apply", "t.patch", cwd=self.dir)
        self.assertRegex((self.dir / "a.c").read_text(), r"__aligned__\(64\).*\n#endif\n.* int host")
        for compiler in "gcc", "clang-19":
            run(compiler, "-O3", "-Wall", "-Wextra", "-Werror", "a.c", "-o", "app", cwd=self.dir)
            self.assertEqual(run(self.dir / "app").stdout, before)

    def test_clang_and_a_build_without_symbols(self):
        done = self.search("clang-19", "unroll_count(8)", "--topn", "1", link="-s")
        self.assertIn("timed one by one", done.stderr)
        self.assertEqual([(loop["verdict"], loop["options"]) for loop in json.loads(done.stdout)["loops"]],
                         [("chosen", "unroll-8"), ("beyond-topn", None)])

    def test_no_budget_tries_nothing(self):
        report = json.loads(self.search("gcc", "unroll 4", "--budget", "0").stdout)
        self.assertEqual({found["verdict"] for found in report["loops"] + report["functions"]}, {"not-tried"})
        self.assertEqual((self.dir / "t.patch").read_text(), "")

    def test_a_build_does_not_write_through_a_link(self):
        (self.dir / "objects").mkdir()
        (self.dir / "src").mkdir()
        (self.dir / "src/obj").symlink_to("../objects")
        (self.dir / "src/up").symlink_to("..")
        (self.dir / "src/a.c").write_text("void copy(int *a, int n) { for (int i = 0; i < n; i++) a[i] = a[i + 1] + 1; }\n")
        done = rekindle("tune", "apply", "a.c", "--db", DB, "-o", "-", "--verify", "--rounds", "6", "--build",
                        "gcc -O3 -c a.c -o obj/a.o", "--", "cksum", "obj/a.o", cwd=self.dir / "src")
        self.assertIn("changes the output", done.stderr)
        self.assertEqual(os.listdir(self.dir / "objects"), [])

    def test_learning_is_checked_before_the_search(self):
        self.assertIn("needs --db", self.search("gcc", "x", "--learn", status=2).stderr)
        for db, status, message in ("t.patch", 2, "two things"), ("gone/x.db", 1, "gone/x.db"), ("Makefile", 1, "not a database"):
            self.assertIn(message, self.tune("apply", "-o", "t.patch", "--verify", "--learn", "--db", db, "--", "false", status=status).stderr)

    def test_attributes_go_on_methods_and_templates(self):
        loop = f"for (int i = 0; i < (ALIGNED == 3 ? 500000 : 4000000); i++) {KEEP};"
        self.project({"a.cc": f"""#ifndef ALIGNED
#define ALIGNED 0
#endif
template <class T, class U = T>
__attribute__((noinline)) T twice(T s) {{ {loop} return s; }}
struct Box {{
	__attribute__((noinline)) Box(int s) {{ {loop} }}
	int get(int s);
}};
__attribute__((noinline)) int Box::get(int s) {{ {loop} return s; }}
int main() {{ return twice(0) + Box(0).get(0); }}
""", "Makefile": "app: a.cc\n\tclang++-19 -O3 -DALIGNED=$$(grep -c __aligned__ a.cc) a.cc -o app\n"}, "clang++-19", source="a.cc")
        report = self.report("apply", "-o", "t.patch", "--verify", "--rounds", "7", "--budget", "1", "--", "./app")
        self.assertEqual({found["function"]: found["verdict"] for found in report["functions"]},
                         dict.fromkeys(["twice", "Box", "get"], "chosen"))
        run("git", "apply", "t.patch", cwd=self.dir)
        run("clang++-19", "-O3", "-Wall", "-Werror", "-c", "a.cc", cwd=self.dir)


class Lessons(Case):
    def test_a_lesson_overrules_the_templates_and_a_bad_one_is_refused(self):
        (self.dir / "a.c").write_text("void copy(int *a, const int *b, int n) { for (int i = 0; i < n; i++) a[i] = b[i] + 1; }\n")
        stored = (ROOT / "tests/fixtures/tune-v1-lessons.db").read_text()
        for old, new, expected in ("", "", "unroll-2"), ("[29], \"on\": \"loop\"", "[28], \"on\": \"loop\"", "unroll-4"):
            (self.dir / "x.db").write_text(stored.replace(old, new))
            report = json.loads(rekindle("tune", "suggest", "a.c", "--db", "x.db", "--json", "-", cwd=self.dir).stdout)
            self.assertEqual(report["loops"][0]["options"], expected)
        (self.dir / "x.db").write_text(stored.replace("align-function,trace", "align-function,fast-math"))
        self.assertIn("lesson 2: there are no options", rekindle("tune", "suggest", "a.c", "--db", "x.db", cwd=self.dir, status=1).stderr)


if __name__ == "__main__":
    unittest.main()
