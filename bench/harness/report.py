"""Assembles the tables and the chart, as a report of their own or inside the manual."""

import re
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from . import arm, chart, instrument, optimize, pgo, products, record, results, tables, tune, value_gains, values, yields
from .corpus import MAIN
from .process import BenchError
from .settings import RESULTS, ROOT

SECTIONS: dict[str, tuple[str, Callable[[], str]]] = {
    "setup": ("Setup", tables.setup),
    "scores": ("Scores", tables.scores),
    "hinted": ("Scores with a hint", tables.hinted_scores),
    "guesses": ("Guesses", tables.guesses),
    "sampled": ("Scores from less evidence", tables.sampled_scores),
    "page-misses": ("Page misses", tables.page_misses),
    "stale": ("Samples that BOLT found stale, %", tables.stale_shares),
    "overlap": ("Agreement with the fresh profile", tables.overlap),
    "overlap-with-less": ("Agreement from less evidence", tables.overlap_with_less),
    "cost": ("Time and memory", tables.cost),
    "ablation-overlap": ("Edge overlap with a stage off", tables.ablation_overlap),
    "ablation-f1": ("Hot-block F1 with a stage off", tables.ablation_f1),
    "ablation-scores": ("Score with a stage off", tables.ablation_scores),
    "distance": ("Growing distance between releases", tables.distance),
    "other-workload": ("Trained on another workload", tables.other_workload),
    "compiler-profiles": ("Binaries built with compiler profiles", tables.compiler_profiles),
    "products": ("Products", products.scores_table),
    "scaling": ("Scaling", tables.scaling),
    "real-time": ("Real time", tables.real_time),
    "values-cost": ("Value profiles", values.cost_table),
    "value-streams": ("Value profiles of random arguments", values.stream_table),
    "value-gains": ("Specialized candidates", value_gains.gains_table),
    "values-tables": ("Parameter values beside the paper's, static / dynamic %", values.paper_table),
    **arm.SECTIONS,
    **instrument.SECTIONS,
    **pgo.SECTIONS,
    **record.SECTIONS,
    **optimize.SECTIONS,
    **yields.SECTIONS,
    **tune.SECTIONS,
}
PAGES = ROOT / "docs/benchmarks"
CHART = "scores.svg"
MARKED_TABLE = re.compile(r"<!-- bench:([\w-]+) -->.*?<!-- /bench -->", re.DOTALL)


def render(names: Iterable[str]) -> str:
    filled = ((title, make()) for title, make in (SECTIONS[name] for name in names))
    return "\n".join(f"## {title}\n\n{body}\n" for title, body in filled if body)


def write_chart(folder: Path) -> bool:
    scores = results.load("scores", MAIN)
    if scores:
        (folder / CHART).write_text(chart.draw(scores))
    return bool(scores)


def write_report() -> None:
    body = render(SECTIONS)
    if not body:
        raise BenchError(f"no results in {RESULTS}; run a part first")
    picture = f"![Scores by pair]({CHART})\n\n" if write_chart(RESULTS) else ""
    (RESULTS / "report.md").write_text(f"# Benchmark results\n\n{picture}{body}")
    print(f"{body}\nSaved as {RESULTS / 'report.md'}")


def count_rows(text: str) -> int:
    return sum(line.startswith("|") for line in text.splitlines())


def refill(page: Path, match: re.Match[str]) -> str:
    name = match[1]
    if name not in SECTIONS:
        raise BenchError(f"{page}: no table named {name}; there are: {', '.join(SECTIONS)}")
    body = SECTIONS[name][1]()
    if not body:
        return match[0]
    if count_rows(body) < count_rows(match[0]):
        print(f"{page.name}: the table {name} stays as it is, since only some of its rows have been measured")
        return match[0]
    print(f"{page.name}: wrote the table {name}")
    return f"<!-- bench:{name} -->\n\n{body}\n\n<!-- /bench -->"


def update_docs() -> None:
    """Replaces what stands between `<!-- bench:SECTION -->` and `<!-- /bench -->`, and the charts, where there are results."""
    for page in sorted(PAGES.glob("*.md")):
        page.write_text(MARKED_TABLE.sub(partial(refill, page), page.read_text()))
    if len(results.load("scores", MAIN)) == len(MAIN):
        write_chart(PAGES)
    for figures in results.load("yield", ["scavengers"]).values():
        (PAGES / yields.CHART).write_text(yields.draw(figures["intervals"]))
