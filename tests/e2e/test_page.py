"""The HTML report, as headless Chromium shows it."""
import html
import json
import os
import re
import tempfile
import unittest
from pathlib import Path

from support import Release, rekindle, run

PROGRAM = b"""
struct Key { int value; };
__attribute__((noipa)) bool operator<(Key a, Key b)
{
    return a.value % 7 < b.value % 5; // </script><script>document.title = "broken"</script> <!-- <b>&amp;
}
template <class T> __attribute__((noipa)) T before(T n)
{
    T sum = 0; // caf\xe9 caf\xc3\xa9
    for (T i = 0; i < n; i++)
        sum += Key{i} < Key{n};
    return sum;
}
int main()
{
    return before(1234) < 0;
}
"""
STARTUP = "volatile int ready;\n__attribute__((constructor)) void start() { ready = 1; }\n"

# Appended to a copy of the page: uses it as a reader would, and leaves what it saw in the document.
VISIT = """<script>
{
  const all = (selector) => [...document.querySelectorAll(selector)];
  const table = (id) => all(`#${id} tbody tr`).map((row) => [...row.cells].map((cell) => cell.textContent));
  const click = (text) => all("#functions button").find((button) => button.textContent.includes(text)).click();
  const seen = { title: document.title, totals: all("#totals .number").map((node) => node.textContent) };
  seen.first = table("functions");
  click("Weight"); seen.lightest = table("functions");
  click("Function"); seen.byName = table("functions");
  click("Function"); seen.byNameReversed = table("functions");
  click("operator<"); seen.operator = table("source");
  click("before"); seen.renamed = table("source");
  seen.heading = all("#source h2")[0].textContent;
  seen.heat = all("#source td.count:first-child").map((cell) => [cell.textContent, getComputedStyle(cell).backgroundColor]);
  const filter = all("input")[0];
  filter.value = "OPERATOR<";
  filter.dispatchEvent(new Event("input"));
  seen.filtered = table("functions");
  seen.faults = all("#faults summary, #faults li").map((node) => node.textContent);
  seen.markup = all("b").length;
  seen.loaded = performance.getEntriesByType("resource").length;
  document.body.append(Object.assign(document.createElement("output"), { textContent: JSON.stringify(seen) }));
}
</script>"""


def visit(page, script=VISIT):
    copy = page.with_name("visited.html")
    copy.write_bytes(page.read_bytes() + script.encode())
    dom = run(os.environ.get("CHROMIUM", "chromium"), "--headless", "--disable-gpu", "--disable-quic",
              "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync",
              *(["--no-sandbox"] if os.geteuid() == 0 else []), f"--user-data-dir={page.with_name('browser')}",
              "--dump-dom", copy.as_uri()).stdout
    return json.loads(html.unescape(re.search("<output>(.*)</output>", dom)[1]))


def embedded(page):
    return json.loads(re.search('id="data">(.*?)</script>', page)[1])


def names(rows):
    return [row[0] for row in rows]


class Page(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory(prefix="rekindle test ")
        cls.addClassCleanup(folder.cleanup)
        cls.dir = Path(folder.name)
        old = Release(cls.dir / "old", {"a<b>.cc": PROGRAM, "start<b>.cc": STARTUP}, "g++")
        new = Release(cls.dir / "new", {"a<b>.cc": b"\n" + PROGRAM.replace(b"before", b"after"),
                                        "start<b>.cc": STARTUP}, "g++")
        (old.src / "start<b>.cc").unlink()
        old.profile().rename(cls.dir / "<b>.fdata")
        cls.inputs = ["<b>.fdata", "--old", "old/app", "--new", "new/app", "--old-src", "old", "--new-src", "new"]
        done = rekindle("check", *cls.inputs, "--html", "page.html", "--json", "-", "-j1", cwd=cls.dir)
        cls.report = json.loads(done.stdout)
        cls.seen = visit(cls.dir / "page.html")

    def test_totals_agree_with_json(self):
        self.assertEqual(self.seen["totals"], [f"{self.report['as_is_percent']:.1f}%", "100.0%", "0.0%"])

    def test_text_stays_text(self):
        self.assertEqual(self.seen["title"], "rekindle: <b>.fdata onto new/app")
        self.assertEqual(self.seen["markup"], 0)
        self.assertEqual(self.seen["first"][0][:3], ["operator<(Key, Key)", "a<b>.cc", "same name"])
        line = PROGRAM.splitlines()[4].decode()
        self.assertIn(["1,234", "5", line, "", "1,234", "6", line], self.seen["operator"])
        self.assertIn("    T sum = 0; // caf\\xe9 caf\u00e9", [row[2] for row in self.seen["renamed"]])

    def test_sorting(self):
        weights = [float(row[3].strip("<%")) for row in self.seen["first"]]
        self.assertEqual(weights, sorted(weights, reverse=True))
        self.assertEqual([float(row[3].strip("<%")) for row in self.seen["lightest"]], weights[::-1])
        by_name = [name for name in names(self.seen["byName"]) if re.match("before|main|operator", name)]
        self.assertEqual(by_name, ["before<int>(int)", "main", "operator<(Key, Key)"])
        self.assertEqual(self.seen["byNameReversed"], self.seen["byName"][::-1])

    def test_sources_not_found(self):
        self.assertEqual(self.seen["faults"],
                         ["Sources of the old build not found (1)", str(self.dir / "old/start<b>.cc")])

    def test_changed_number_is_an_edit(self):
        source = "int main(void)\n{\n    volatile int n = 1234;\n    return  0;\n}\n"
        old = Release(self.dir / "number", {"n.c": source})
        new = Release(self.dir / "other", {"n.c": source.replace("1234", "1235").replace("return ", "return")})
        page = rekindle("check", old.profile(), "--old", old.binary, "--new", new.binary, "--old-src", old.src,
                        "--new-src", new.src, "--html", "-").stdout
        [main] = [function for function in embedded(page)["functions"] if function["name"] == "main"]
        self.assertEqual([before[0] for before, _, differs in main["rows"] if differs], [3])

    def test_filter(self):
        self.assertEqual(names(self.seen["filtered"]), ["operator<(Key, Key)"])

    def test_renamed_function_with_heat(self):
        self.assertEqual(self.seen["heading"], "before<int>(int) \u2192 after<int>(int)")
        self.assertEqual([row[1] for row in self.seen["renamed"] if row[3] == "~"], ["7"])
        opacity = {count: float(re.search(r"([\d.]+)\)", colour)[1]) for count, colour in self.seen["heat"]}
        self.assertGreater(opacity["1,234"], 10 * opacity["1"])

    def test_self_contained_and_repeatable(self):
        self.assertEqual(self.seen["loaded"], 0)
        page = (self.dir / "page.html").read_text(encoding="utf-8")
        self.assertNotRegex(page, r"https?:|url\(|src=|href=")
        again = rekindle("carry", *self.inputs, "-o", "out.fdata", "--html", "-", "-j4", cwd=self.dir)
        self.assertEqual(again.stdout, page)

    def test_large_program_keeps_the_costliest(self):
        calls = "".join(f"f{i}();\n" for i in range(2100))
        filler = "sink++;\n" * 10
        source = "volatile int sink;\n" + "".join(f"void f{i}(void) {{\n{filler}}}\n" for i in range(2100))
        big = Release(self.dir / "big", {"big.c": source + f"int main(void) {{\n{calls}}}\n"}, flags=["-g"])
        page = rekindle("check", big.profile(), "--old", big.binary, "--new", big.binary, "--old-src", big.src,
                        "--new-src", big.src, "--html", "-").stdout
        functions = embedded(page)["functions"]
        self.assertEqual(len(functions), 2000)
        self.assertEqual(sum(len(function.get("rows", [])) for function in functions), 20000)
        self.assertEqual([functions[0]["name"], functions[0]["rows_left_out"]], ["main", 102])
        self.assertLess(len(page), 2_000_000)


if __name__ == "__main__":
    unittest.main()
