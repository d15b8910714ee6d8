"""What `rekindle yield` gains on the examples, and what it costs."""

import json
import re
import statistics
import subprocess
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from . import chart, forced, markdown, results
from .process import BenchError, Command, run
from .results import Figures, work_file
from .settings import BENCH, REKINDLE, ROOT

LARGE_MIB = 1024
# Lookups that take about a second in the large data, and a tenth in the small.
LOOKUPS = {
    "chase": (50_000, 400_000),
    "search": (1_000_000, 1_000_000),
    "join": (10_000_000, 6_000_000),
    "tree": (1_000_000, 2_000_000),
    "std_map": (500_000, 1_000_000),
}
SMALL_KIB = (16, 512)
EXAMPLES = [*LOOKUPS, *(f"{name}-clang" for name in LOOKUPS)]
CONTROLS = [f"{name}-cached" for name in LOOKUPS]
SUBJECTS = [*EXAMPLES, *CONTROLS, "switch", "scavengers", "forced"]
INTERVALS = (25, 50, 100, 150, 200, 300, 400)
CHART = "yield-scavengers.svg"
SERIES = (("The primary's time", "#e0621a"), ("The scavengers' throughput", "#4878a8"))


def build(subject: str, source: Path) -> Path:
    compilers = ("clang-19", "clang++-19") if subject.endswith("-clang") else ("gcc", "g++")
    program = work_file(f"yield-{subject}", source.stem)
    run([compilers[source.suffix == ".cc"], "-O2", "-g", source, *forced.LIBRARY, "-o", program])
    return program


def example(subject: str) -> Path:
    return build(subject, next((ROOT / "examples/yield").glob(f"{subject.split('-')[0]}.c*")))


def sample(program: Path, words: Sequence[str]) -> list[str | Path]:
    """The flags that name a new profile of samples."""
    path = program.with_suffix(".samples")
    run([REKINDLE, "record", "--mode", "samples", "-o", path, "--", program, *words])
    return ["--profile", path]


def count(program: Path, words: Sequence[str]) -> list[str | Path]:
    """The same for exact counts."""
    counting, path = program.with_suffix(".counting"), program.with_suffix(".rkc")
    path.unlink(missing_ok=True)
    run([REKINDLE, "instrument", program, "--edges", "-o", counting])
    run([counting, *words], env={"REKINDLE_PROFILE": str(path)})
    return ["--profile", path]


def rewrite(program: Path, suffix: str, flags: Command) -> tuple[Path, int]:
    """The new program, and the number of its yields."""
    path = program.with_suffix(suffix)
    return path, json.loads(run([REKINDLE, "yield", program, *flags, "-o", path, "--json", "-"]))["yields"]


def figures_of(command: Command) -> tuple[list[float], str]:
    """The figures that the program measured of itself, and its output."""
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise BenchError(f"status {done.returncode} from {command[0]}\n{done.stderr}")
    return [float(number) for number in re.findall(r"\d+\.\d+", done.stderr)], done.stdout


def time_in_turn(commands: Mapping[str, Command], rounds: int) -> dict[str, list[float]]:
    """Each command's time in each round. The order rotates, and all must print the same."""
    names, outputs = list(commands), set()
    times: dict[str, list[float]] = {name: [] for name in names}
    for start in range(rounds):
        for name in names[start % len(names) :] + names[: start % len(names)]:
            figures, output = figures_of(commands[name])
            times[name].append(figures[0])
            outputs.add(output)
    if len(outputs) > 1:
        raise BenchError(f"the results differ: {sorted(outputs)}")
    return times


def ratio(times: Mapping[str, Sequence[float]], above: str, below: str) -> float:
    return statistics.median(a / b for a, b in zip(times[above], times[below], strict=True))


def measure_example(subject: str, rounds: int) -> Figures:
    program = example(subject)
    words = [str(LARGE_MIB), str(LOOKUPS[program.name][0])]
    fast, yields = rewrite(program, ".fast", sample(program, words))
    commands: dict[str, Command] = {"original": [program, *words], "fast": [fast, *words]}
    if program.name != "std_map":
        commands["hand"] = [program, *words, "hand"]
    times = time_in_turn(commands, rounds)
    return {
        "yields": yields,
        "original_ns": statistics.median(times["original"]),
        "speedup": ratio(times, "original", "fast"),
        "of_hand": ratio(times, "hand", "fast") if "hand" in times else None,
    }


def measure_control(subject: str, rounds: int) -> Figures:
    program = example(subject)
    figures: Figures = {}
    for kib in SMALL_KIB:
        words = [str(kib / 1024), str(LOOKUPS[program.name][1])]
        samples = sample(program, words)
        versions = {
            "samples": rewrite(program, ".sampled", samples),
            "counts": rewrite(program, ".counted", [*samples, *count(program, words)]),
        }
        commands: dict[str, Command] = {name: [path, *words] for name, (path, yields) in versions.items() if yields}
        same: dict[str, Command] = {name: [program, *words] for name in ("original", "again")}
        # The runs are short and the losses slight, so there are more rounds.
        times = time_in_turn({**same, **commands}, 7 * rounds) if commands else {}
        figures[str(kib)] = {
            "noise": ratio(times, "again", "original") if commands else None,
            **{
                name: {"yields": yields, "time": ratio(times, name, "original") if yields else None}
                for name, (_, yields) in versions.items()
            },
        }
    return figures


def measure_switch(subject: str, rounds: int) -> Figures:
    program = build(subject, BENCH / "yield/switch.c")
    times = time_in_turn({"plain": [program], "forced": [rewrite(program, ".forced", ["--policy", "all"])[0]]}, rounds)
    return {name: statistics.median(row) for name, row in times.items()}


def measure_scavengers(subject: str, rounds: int) -> Figures:
    """Both sides are compared with their solo runs in the original program."""
    program, words = example("scavenge"), [str(LARGE_MIB // 2), "1000000"]
    fast, _ = rewrite(program, ".fast", [*sample(program, words), "--scavenger-interval", "100ns"])
    rows: dict[int, list[tuple[float, float]]] = {interval: [] for interval in INTERVALS}
    steps = []
    for _ in range(rounds):
        (step, _, _, throughput, *_), expected = figures_of([program, *words])
        steps.append(step)
        for interval, row in rows.items():
            (*_, shared_step, shared_throughput), output = figures_of([fast, *words, str(interval)])
            if output != expected:
                raise BenchError(f"the results differ at an interval of {interval} ns")
            row.append((shared_step / step, shared_throughput / throughput))
    medians = {
        str(interval): [statistics.median(pair[column] for pair in row) for column in (0, 1)]
        for interval, row in rows.items()
    }
    work_file("yield-scavengers", CHART).write_text(draw(medians))
    return {"step_ns": statistics.median(steps), "intervals": medians}


def measure_forced(subject: str, rounds: int) -> Figures:
    statements = run(["awk", "-f", ROOT / "examples/shop.awk"])
    programs: dict[str, tuple[list[str], list[Path], str]] = {
        "stb": (["-DWITH_JPEG"], [BENCH / "yield/images.c"], ""),
        "tally": ([], sorted((ROOT / "examples/tally").glob("*.c")), statements),
    }
    folder = work_file("yield-forced", "plain").parent
    return {
        f"{name}, {compiler} {level}": forced.force(folder, compiler, [*level.split(), *flags], sources, text)
        for name, (flags, sources, text) in programs.items()
        for compiler in ("gcc", "clang-19")
        for level in ("-O2", "-O3 -march=native")
    }


def measure(subject: str, rounds: int) -> Figures:
    if subject not in SUBJECTS:
        raise BenchError(f"no subject named {subject}; there are: {' '.join(SUBJECTS)}")
    special: dict[str, Callable[[str, int], Figures]] = {
        "switch": measure_switch,
        "scavengers": measure_scavengers,
        "forced": measure_forced,
    }
    return special.get(subject, measure_control if subject in CONTROLS else measure_example)(subject, rounds)


def plot(points: Mapping[str, Sequence[float]]) -> Iterator[str]:
    left, right, top, bottom = 60, 600, 60, 300
    highest = max([150, *(100 * row[0] for row in points.values())])

    def x(interval: float) -> float:
        return left + (right - left) * interval / INTERVALS[-1]

    def y(percent: float) -> float:
        return bottom - (bottom - top) * percent / highest

    yield chart.box(0, 0, 640, 350, "#ffffff")
    yield chart.text(left, 22, "Sharing a core, as a percentage of running alone", size=15)
    yield chart.text((left + right) / 2, bottom + 38, "Scavenger interval, ns", "middle")
    for tick in range(0, int(highest) + 1, 50):
        yield chart.box(left, y(tick), right - left, 1, "#888888" if tick in (0, 100) else "#e4e4e4")
        yield chart.text(left - 8, y(tick) + 4, str(tick), "end")
    for interval in points:
        yield chart.text(x(int(interval)), bottom + 18, interval, "middle")
    for column, (title, colour) in enumerate(SERIES):
        yield chart.box(left + 170 * column, 34, 12, 12, colour)
        yield chart.text(left + 170 * column + 17, 44, title)
        corners = [(x(int(interval)), y(100 * row[column])) for interval, row in points.items()]
        path = " ".join(f"{a:.1f},{b:.1f}" for a, b in corners)
        yield f'<polyline points="{path}" fill="none" stroke="{colour}" stroke-width="2"/>'
        yield from (chart.box(a - 3, b - 3, 6, 6, colour) for a, b in corners)


def draw(points: Mapping[str, Sequence[float]]) -> str:
    opening = (
        '<svg xmlns="http://www.w3.org/2000/svg" width="640" height="350" viewBox="0 0 640 350" '
        'font-family="sans-serif" fill="#222222" role="img"><title>Latency against throughput, by interval</title>'
    )
    return "\n".join([opening, *plot(points), "</svg>\n"])


def control_cell(version: Figures) -> str:
    return f"{version['yields']} inserted, {version['time']:.3f}x" if version["yields"] else "nothing inserted"


def examples_table() -> str:
    rows = [
        [name, str(f["yields"]), f"{f['original_ns']:.0f}", f"{f['speedup']:.2f}x"]
        + [f"{f['of_hand']:.0%}" if f["of_hand"] else ""]
        for name, f in results.load("yield", EXAMPLES).items()
    ]
    return markdown.table(["Example", "Yields", "ns per lookup before", "Speedup", "Of the twin's throughput"], rows)


def controls_table() -> str:
    rows = [
        [f"{name.split('-')[0]}, {kib} KiB", control_cell(row["samples"]), control_cell(row["counts"])]
        + [f"{row['noise']:.3f}x" if row["noise"] else ""]
        for name, f in results.load("yield", CONTROLS).items()
        for kib, row in f.items()
    ]
    return markdown.table(["Control", "Time, from samples", "From samples and counts", "The original again"], rows)


def switch_table() -> str:
    rows = [[f"{f['plain']:.1f}", f"{f['forced']:.1f}"] for f in results.load("yield", ["switch"]).values()]
    return markdown.table(["ns per load", "With a switch at each"], rows)


def scavengers_table() -> str:
    rows = [
        [f"{interval} ns", f"{time:.2f}x of {f['step_ns']:.0f} ns", f"{throughput:.0%}"]
        for f in results.load("yield", ["scavengers"]).values()
        for interval, (time, throughput) in f["intervals"].items()
    ]
    return markdown.table(["Interval", "The primary's step", "The scavengers' throughput"], rows)


def forced_table() -> str:
    rows = [
        [name, f"{row['loads']:,}", f"{row['yields'] / row['loads']:.1%}", "same" if row["same_output"] else "DIFFERS"]
        for f in results.load("yield", ["forced"]).values()
        for name, row in f.items()
    ]
    return markdown.table(["Program", "Loads run", "With a yield", "Output"], rows)


SECTIONS: dict[str, tuple[str, Callable[[], str]]] = {
    "yield-examples": ("Hidden cache misses", examples_table),
    "yield-controls": ("Yields in data that fits the cache", controls_table),
    "yield-switch": ("The time of a switch", switch_table),
    "yield-scavengers": ("Scavengers", scavengers_table),
    "yield-forced": ("Forced yields", forced_table),
}
