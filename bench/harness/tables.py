"""Turns saved figures into tables. A table whose part has not been run is empty."""

from collections.abc import Callable, Sequence
from statistics import fmean
from typing import NamedTuple

from . import results
from .corpus import DISTANCE, HELD_OUT, MAIN
from .markdown import table
from .results import Figures
from .scaling import SHAPES

PROFILES = {
    "stale": "Stale",
    "bolt-infer": "BOLT inference",
    "bolt-infer-all": "BOLT, all matchers",
    "rekindle": "rekindle",
    "no-source": "rekindle, no sources",
    "hinted": "rekindle, hinted",
    "hint-alone": "The hint alone",
    "fresh": "Fresh",
}
RIVALS = ("stale", "bolt-infer", "bolt-infer-all", "rekindle")


class Column(NamedTuple):
    title: str
    value: Callable[[Figures], float]
    style: str = ".1f"


def pair_title(pair: str) -> str:
    return f"{pair} (held out)" if pair in HELD_OUT else pair


def by_pair(part: str, columns: Sequence[Column], means: bool = True, pairs: Sequence[str] = MAIN) -> str:
    """A row for each pair. Held-out pairs come after the mean and stay out of it."""
    measured = results.load(part, pairs)

    def row(title: str, members: Sequence[str]) -> list[str]:
        return [title, *(format(fmean(c.value(measured[pair]) for pair in members), c.style) for c in columns)]

    averaged = [pair for pair in measured if pair not in HELD_OUT]
    rows = [row(pair, [pair]) for pair in averaged]
    if means and len(averaged) > 1:
        rows.append(row(f"**Mean of {len(averaged)}**", averaged))
    rows += [row(pair_title(pair), [pair]) for pair in measured if pair in HELD_OUT]
    return table(["Pair", *(column.title for column in columns)], rows)


def field(title: str, path: str, style: str = ".1f") -> Column:
    """A column read from a dotted path into the figures."""
    *parents, last = path.split(".")

    def value(figures: Figures) -> float:
        for key in parents:
            figures = figures[key]
        return float(figures[last])

    return Column(title, value, style)


def judged(source: str, figure: str, labels: Sequence[str], style: str = ".1f") -> list[Column]:
    return [field(PROFILES[label], f"{source}.{label}.{figure}", style) for label in labels]


def scores() -> str:
    return by_pair("scores", judged("exact", "score", RIVALS))


def hinted_scores() -> str:
    pairs = [pair for pair, figures in results.load("scores", MAIN).items() if "hinted" in figures["exact"]]
    return by_pair("scores", judged("exact", "score", ("rekindle", "hint-alone", "hinted")), means=False, pairs=pairs)


def guesses() -> str:
    def guessed(figures: Figures, variant: str) -> str:
        return f"{figures[variant]['output_percent']['guessed']:.1f}" if variant in figures else "-"

    def change(figures: Figures, variant: str) -> str:
        return f"{figures[variant]['edge_overlap'] - figures['without-new-code'][variant]['edge_overlap']:+.3f}"

    rows = [
        [pair_title(pair), guessed(f, "exact"), guessed(f, "hinted"), change(f, "exact"), change(f, "sampled")]
        for pair, f in results.load("overlap", MAIN).items()
    ]
    return table(["Pair", "Guessed, %", "With the hint", "Edge overlap from `new-code`", "The same, sampled"], rows)


def sampled_scores() -> str:
    columns = [field("Exact", "exact.rekindle.score"), field("Sampled", "sampled.rekindle.score")]
    return by_pair("scores", [*columns, field("No sources", "exact.no-source.score")])


def page_misses() -> str:
    none = field("No profile", "exact.base.page_misses", ",.0f")
    return by_pair("scores", [none, *judged("exact", "page_misses", (*RIVALS, "fresh"), ",.0f")], means=False)


def stale_shares() -> str:
    sampled = field("rekindle, sampled", "sampled.rekindle.stale_percent")
    return by_pair("scores", [*judged("exact", "stale_percent", (*RIVALS, "no-source")), sampled], means=False)


def overlap() -> str:
    columns = [
        field("Carried %", "exact.carried_percent"),
        field("Edge overlap", "exact.edge_overlap", ".3f"),
        field("Block overlap", "exact.block_overlap", ".3f"),
    ]
    for unit in ("function", "block"):
        for title, figure in (("precision", "precision"), ("recall", "recall"), ("F1", "f1")):
            columns.append(field(f"Hot-{unit} {title}", f"exact.hot_{unit}s.{figure}", ".3f"))
    return by_pair("overlap", columns)


def overlap_with_less() -> str:
    columns = [
        field(f"{variant_title}: {title}", f"{variant}.{path}", ".3f")
        for variant_title, variant in (("Sampled", "sampled"), ("No sources", "no-source"))
        for title, path in (("edge overlap", "edge_overlap"), ("hot-block F1", "hot_blocks.f1"))
    ]
    return by_pair("overlap", columns)


def cost() -> str:
    columns = [
        field("Carry, s", "carry.seconds", ".2f"),
        field("BOLT, s", "bolt.seconds", ".2f"),
        field("Time ratio", "time_ratio", ".2f"),
        field("Carry, MiB", "carry.peak_mib", ".0f"),
        field("BOLT, MiB", "bolt.peak_mib", ".0f"),
        field("Memory ratio", "memory_ratio", ".2f"),
        field("`-j 1`, s", "j1.seconds", ".2f"),
        field("`-j 2`, s", "j2.seconds", ".2f"),
        field("Speedup", "thread_speedup", ".2f"),
    ]
    return by_pair("cost", columns, means=False)


def ablated(part: str, value: Callable[[Figures], float], style: str) -> str:
    """A row for each stage, with the change in `value` when it is off."""
    measured = results.load(part, MAIN)
    if not measured:
        return ""
    averaged = [pair for pair in measured if pair not in HELD_OUT]

    def row(title: str, values: dict[str, float], cell_style: str) -> list[str]:
        mean = format(fmean(values[pair] for pair in averaged), cell_style) if averaged else "-"
        return [title, *(format(number, cell_style) for number in values.values()), mean]

    rows = [row("Every stage on", {pair: value(f["whole"]) for pair, f in measured.items()}, style)]
    for stage in next(iter(measured.values()))["without"]:
        if all(stage in f["without"] for f in measured.values()):
            changes = {pair: value(f["without"][stage]) - value(f["whole"]) for pair, f in measured.items()}
            rows.append(row(f"Without `{stage}`", changes, f"+{style}"))
    return table(["Stages", *map(pair_title, measured), f"Mean of {len(averaged)}"], rows)


def ablation_overlap() -> str:
    return ablated("ablation", lambda figures: float(figures["edge_overlap"]), ".3f")


def ablation_f1() -> str:
    return ablated("ablation", lambda figures: float(figures["hot_blocks"]["f1"]), ".3f")


def ablation_scores() -> str:
    return ablated("ablation-scores", lambda figures: float(figures["score"]), ".1f")


def trial(pairs: Sequence[str]) -> str:
    columns = [
        *judged("exact", "score", RIVALS),
        field("Edge overlap", "overlap.edge_overlap", ".3f"),
        field("Hot-block F1", "overlap.hot_blocks.f1", ".3f"),
    ]
    return by_pair("trials", columns, means=False, pairs=pairs)


def distance() -> str:
    return trial(DISTANCE)


def other_workload() -> str:
    return trial(("lua-from-5.3", "lua-cross"))


def compiler_profiles() -> str:
    return trial(("lua-pgo",))


def scaling() -> str:
    def both(figures: Figures, key: str, style: str) -> str:
        return f"{figures['base'][key]:{style}} to {figures['grown'][key]:{style}}"

    rows = [
        [
            dimension, both(f, "size", ","), both(f, "seconds", ".2f"), f"{f['time_growth']:.1f}",
            both(f, "peak_mib", ".0f"), f"{f['memory_growth']:.1f}", both(f, "carried_percent", ".1f"),
        ]
        for dimension, f in results.load("scaling", list(SHAPES)).items()
    ]
    return table(["Dimension", "Size", "Seconds", "Time growth", "MiB", "Memory growth", "Carried %"], rows)


def real_time() -> str:
    rows = []
    for pair, figures in results.load("real-time", MAIN).items():
        for label in (label for label in PROFILES if label in figures["rows"]):
            row = figures["rows"][label]
            low, median, high = row["speedup_quartiles"]
            share = "-" if row["share"] is None else f"{row['share']:.0f}"
            interval = " to ".join(f"{end:.0f}" for end in row["share_interval"] or ()) or "-"
            title = f"{pair}: {PROFILES[label]}"
            rows.append([title, str(figures["rounds"]), f"{median:.1f}", f"{low:.1f} to {high:.1f}", share, interval])
    return table(["Profile", "Rounds", "Median speedup, %", "Quartiles", "Share of fresh, %", "95% interval"], rows)


def setup() -> str:
    rows = [[item, "; ".join(values)] for item, values in results.setups().items()]
    return table(["Item", "Value"], rows, numeric=False)
