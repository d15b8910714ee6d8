"""The project's goals, checked against the saved figures. A goal is listed once something has been measured for it."""

from collections.abc import Iterator
from statistics import fmean
from typing import NamedTuple

from .corpus import HELD_OUT, MAIN, TUNING, best_inference
from .markdown import table
from .results import load
from .scaling import LEAST_BASE_SECONDS, SHAPES

LEAST_SCORES = {
    "lua": 78, "lua-minor": 98, "lua-inline": 92, "sqlite": 96, "redis": 72, "cppcheck": 87, "postgres": 95, "gcc": 95,
}
LEAST_HINTED_SCORES = {"lua": 87, "redis": 90, "cppcheck": 95, "gcc": 97}
LARGE = ("sqlite", "cppcheck", "postgres", "gcc")


class Goal(NamedTuple):
    title: str
    wanted: str
    measured: float
    met: bool


def at_least(title: str, measured: float, bound: float) -> Goal:
    return Goal(title, f"at least {bound:g}", measured, measured >= bound)


def at_most(title: str, measured: float, bound: float) -> Goal:
    return Goal(title, f"at most {bound:g}", measured, measured <= bound)


def above_inference(title: str, measured: float, inference: float) -> Goal:
    return Goal(title, f"above BOLT's {inference:.1f}", measured, measured > inference)


def accuracy_goals() -> Iterator[Goal]:
    scores = load("scores", TUNING)
    for pair, figures in scores.items():
        yield at_least(f"Score on {pair}", figures["exact"]["rekindle"]["score"], LEAST_SCORES[pair])
        if "hinted" in figures["exact"]:
            yield at_least(f"Hinted score on {pair}", figures["exact"]["hinted"]["score"], LEAST_HINTED_SCORES[pair])
    for pair, figures in load("scores", HELD_OUT).items():
        rows = figures["exact"]
        yield above_inference(f"Score on {pair}", rows["rekindle"]["score"], best_inference(rows)["score"])
    if scores:
        extent = f"{len(scores)} of {len(TUNING)} pairs"
        loss = fmean(f["exact"]["rekindle"]["score"] - f["sampled"]["rekindle"]["score"] for f in scores.values())
        yield at_most(f"Mean score lost to sampling, {extent}", loss, 6)
        yield above_inference(
            f"Mean score without sources, {extent}",
            fmean(f["exact"]["no-source"]["score"] for f in scores.values()),
            fmean(best_inference(f["exact"])["score"] for f in scores.values()),
        )
    if overlaps := load("overlap", TUNING):
        f1 = fmean(f["exact"]["hot_blocks"]["f1"] for f in overlaps.values())
        yield at_least(f"Mean hot-block F1, {len(overlaps)} of {len(TUNING)} pairs", f1, 0.9)
    for figures in load("real-time", ["gcc"]).values():
        share = figures["rows"]["rekindle"]["share"] or 0
        yield at_least(f"Share of the fresh profile's real speedup on gcc, {figures['rounds']} rounds", share, 88)
        yield at_least("The same with the hint", figures["rows"]["hinted"]["share"] or 0, 93)


def speed_goals() -> Iterator[Goal]:
    for pair, figures in load("cost", LARGE).items():
        yield at_most(f"Time over BOLT's on {pair}", figures["time_ratio"], 0.3)
        yield at_most(f"Memory over BOLT's on {pair}", figures["memory_ratio"], 1)
        if pair == "gcc":
            yield at_least("Speedup from a second thread on gcc", figures["thread_speedup"], 1.6)
    if costs := load("cost", MAIN):
        yield at_most("Pairs whose output depends on `-j`", sum(not f["same_bytes"] for f in costs.values()), 0)
    for dimension, figures in load("scaling", list(SHAPES)).items():
        yield at_least(f"Seconds for the base case of {dimension}", figures["base"]["seconds"], LEAST_BASE_SECONDS)
        yield at_most(f"Time growth with ten times the {dimension}", figures["time_growth"], 15)
        yield at_most(f"Memory growth with ten times the {dimension}", figures["memory_growth"], 15)


def goals() -> str:
    rows = [
        [goal.title, goal.wanted, f"{goal.measured:.3g}", "yes" if goal.met else "**no**"]
        for goal in (*accuracy_goals(), *speed_goals())
    ]
    return table(["Goal", "Wanted", "Measured", "Met"], rows)
