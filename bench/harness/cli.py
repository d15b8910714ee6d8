"""The command line: which parts run, on what, and in which order."""

import argparse
import sys
from collections.abc import Callable, Sequence
from typing import NamedTuple

from . import accuracy, arm, corpus, cost, instrument, optimize, pgo, products, realtime, record, report, results, scaling, tune, value_gains, values, yields
from .process import BenchError, run
from .settings import BENCH


class Part(NamedTuple):
    summary: str
    measure: Callable[..., results.Figures]
    subjects: Sequence[str]
    sections: Sequence[str]
    rounds: int | None = None  # set if the part times something


PARTS = {
    "overlap": Part(
        "overlap, precision, recall and F1 against the fresh profile",
        accuracy.measure_overlap, ["main"], ["overlap", "overlap-with-less", "guesses"],
    ),
    "scores": Part(
        "the judge's scores: exact, hinted, sampled and without sources",
        accuracy.measure_scores, ["main"], ["scores", "hinted", "sampled", "page-misses", "stale"],
    ),
    "cost": Part("time and memory against BOLT's; one thread against two", cost.measure_cost, ["main"], ["cost"], 3),
    "ablation": Part(
        "overlap and F1 with each stage off", accuracy.measure_ablation, ["main"], ["ablation-overlap", "ablation-f1"]
    ),
    "ablation-scores": Part(
        "scores with each stage off", accuracy.measure_ablation_scores, ["quick"], ["ablation-scores"]
    ),
    "trials": Part(
        "distant releases, another workload, compiler profiles",
        accuracy.measure_trial, ["trials"], ["distance", "other-workload", "compiler-profiles"],
    ),
    "yield": Part(
        "hidden cache misses; takes its own subjects in place of pairs", yields.measure, yields.SUBJECTS,
        list(yields.SECTIONS), 11,
    ),
    "pgo": Part(
        "instrumented profiles; takes PAIR-COMPILER in place of pairs", pgo.measure, pgo.SUBJECTS, list(pgo.SECTIONS)
    ),
    "products": Part("modules carried as one product, and each alone", products.measure, products.PAIRS, ["products"]),
    "arm": Part("carries on AArch64 and onto it, under qemu; builds its own twins", arm.measure, arm.PAIRS, list(arm.SECTIONS)),
    "scaling": Part(
        "tenfold growth; takes DIMENSION[=SIZE] in place of pairs",
        scaling.measure_scaling, list(scaling.SHAPES), ["scaling"], 3,
    ),
    "real-time": Part("real speedup, with its spread", realtime.measure_real_time, ["gcc", "mariadb"], ["real-time"], 121),
    "instrument-counts": Part(
        "edges against callgrind, paths against edges, and samples",
        instrument.measure_counts, instrument.SUBJECTS, ["instrument-counts"],
    ),
    "instrument-cost": Part(
        "slowdown of instrumented programs, beside BOLT's", instrument.measure_cost, instrument.SUBJECTS, ["instrument-cost"], 41
    ),
    "values": Part(
        "cost and coverage of value profiles, and their tables",
        values.measure_values, ["lua", "sqlite", "cppcheck"], ["values-cost", "values-tables"], 7,
    ),
    "value-streams": Part(
        "cost of random arguments; takes RANGE in place of pairs",
        values.measure_stream, [str(limit) for limit in values.RANGES], ["value-streams"], 7,
    ),
    "value-gains": Part(
        "instructions saved by specializing candidates; takes its own programs in place of pairs",
        value_gains.measure, list(value_gains.SUBJECTS), ["value-gains"],
    ),
    **{name: Part(summary, measure, subjects, [name]) for name, (summary, measure, subjects) in optimize.PARTS.items()},
    **{
        f"record-{name}": Part(summary, measure, pairs, [f"record-{name}"], 5 if name == "cost" else None)
        for name, (summary, measure, pairs) in record.PARTS.items()
    },
}
# Scripts that measure the other consumers of profiles, and print tables of their own.
SCRIPTS: dict[str, Sequence[Sequence[str]]] = {
    "layout": [["layout"]],
    "compilers": [["compilers", "clang-19"], ["compilers", "gcc"]],
}
SCRIPT_PAIRS = ["lua", "sqlite", "ninja"]
STEPS = {
    "all": "build, every part, report, layout and compilers (the default)",
    "layout": f"Propeller and link order, from fresh, carried and stale profiles [{' '.join(SCRIPT_PAIRS)}]",
    "compilers": f"clang and gcc, from fresh, carried and stale profiles [{' '.join(SCRIPT_PAIRS)}]",
    **{name: summary for name, (summary, _) in tune.STEPS.items()},
    "build": "install missing packages, then build and profile the pairs",
    "report": "print every table, and save them with the chart",
    "docs": "rewrite the tables and charts in docs/benchmarks/ that have results",
}


def parse_arguments() -> argparse.Namespace:
    parts = {name: f"{part.summary} [{' '.join(part.subjects)}]" for name, part in PARTS.items()}
    groups = {name: " ".join(pairs) for name, pairs in corpus.GROUPS.items()}
    listings = (
        "\n".join([f"{title}:", *(f"  {name:16} {words}" for name, words in entries.items())])
        for title, entries in (("parts [and their default pairs]", parts), ("steps", STEPS), ("groups", groups))
    )
    parser = argparse.ArgumentParser(
        prog="bench/run",
        description="Measures rekindle. Example: bench/run scores lua sqlite",
        epilog="\n\n".join(listings),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("part", nargs="?", default="all", choices=[*PARTS, *STEPS], metavar="PART", help="or step")
    parser.add_argument("names", nargs="*", metavar="PAIR", help="or group of pairs")
    parser.add_argument("--rounds", type=int, metavar="N", help="timed runs of each command (3; for real-time, 121)")
    arguments = parser.parse_intermixed_args()
    if arguments.rounds is not None and arguments.rounds < 2:
        parser.error("--rounds must be 2 or more")
    if arguments.names and arguments.part in ("all", "report", "docs"):
        parser.error(f"{arguments.part} takes no pairs")
    return arguments


def complain(error: Exception) -> None:
    print(f"bench/run: {error}", file=sys.stderr)


def build(names: Sequence[str]) -> None:
    pairs = corpus.expand(names or ["main", "trials", *products.PAIRS])
    run([BENCH / "install"], capture=False)
    run([BENCH / "build", *pairs], capture=False)


def run_scripts(step: str, names: Sequence[str]) -> None:
    for script, *words in SCRIPTS[step]:
        run([BENCH / script, *words, *corpus.expand(names or SCRIPT_PAIRS)], capture=False)


def run_part(name: str, names: Sequence[str], rounds: int | None) -> bool:
    """Returns whether every subject was measured. One that fails does not stop the rest."""
    part = PARTS[name]
    options = {"rounds": rounds or part.rounds} if part.rounds else {}
    if name in ("pgo", "yield", "value-streams", "value-gains", "instrument-counts", "instrument-cost", "record-stress", "record-attachments", "compare-verdicts"):
        subjects = {subject: subject for subject in names or part.subjects}
    elif name == "scaling":
        subjects = {scaling.parse_subject(subject)[0]: subject for subject in names or part.subjects}
    else:
        subjects = {pair: pair for pair in corpus.expand(names or part.subjects)}
    succeeded = True
    for key, subject in subjects.items():
        setup = results.current_setup()
        print(f"{name}: {subject}", file=sys.stderr)
        results.forget(name, key)
        try:
            results.save(name, key, setup, part.measure(subject, **options))
        except BenchError as error:
            complain(error)
            succeeded = False
    return succeeded


def dispatch(arguments: argparse.Namespace) -> bool:
    succeeded = True
    if arguments.part == "all":
        results.current_setup()  # A missing rekindle should stop the run before the builds, not after them.
        build([])
        succeeded = all([run_part(name, [], arguments.rounds) for name in PARTS])
        report.write_report()
        for step in SCRIPTS:
            run_scripts(step, [])
    elif arguments.part in SCRIPTS:
        run_scripts(arguments.part, arguments.names)
    elif arguments.part in tune.STEPS:
        tune.STEPS[arguments.part][1](arguments.names, arguments.rounds)
    elif arguments.part == "build":
        build(arguments.names)
    elif arguments.part == "report":
        report.write_report()
    elif arguments.part == "docs":
        report.update_docs()
    else:
        succeeded = run_part(arguments.part, arguments.names, arguments.rounds)
        print(report.render(PARTS[arguments.part].sections))
    return succeeded


def main() -> int:
    try:
        return 0 if dispatch(parse_arguments()) else 1
    except (BenchError, OSError) as error:
        complain(error)
        return 1
    except KeyboardInterrupt:
        return 130
