"""Draws each pair's scores as a group of bars, in SVG."""

import math
from collections.abc import Iterator, Mapping
from html import escape

from .corpus import best_inference
from .results import Figures
from .tables import pair_title

SERIES = (("Stale profile", "#b4b9c0"), ("BOLT's better inference", "#4878a8"), ("rekindle", "#e0621a"))
WIDTH, LEFT, RIGHT, TOP, BOTTOM = 720, 130, 50, 64, 32
BAR, GROUP = 13, 52
TICK = 20


def text(x: float, y: float, words: str, anchor: str = "start", size: int = 12) -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}" font-size="{size}">{escape(words)}</text>'


def box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}" fill="{colour}"/>'


def elements(groups: Mapping[str, tuple[float, ...]], height: int) -> Iterator[str]:
    every_score = [score for scores in groups.values() for score in scores]
    low, high = TICK * math.floor(min(0, *every_score) / TICK), max(100, *every_score)

    def x(score: float) -> float:
        return LEFT + (WIDTH - LEFT - RIGHT) * (score - low) / (high - low)

    yield box(0, 0, WIDTH, height, "#ffffff")
    yield text(LEFT, 22, "Share of a fresh profile's benefit recovered, %", size=15)
    for index, (title, colour) in enumerate(SERIES):
        yield box(LEFT + 180 * index, 36, 12, 12, colour)
        yield text(LEFT + 180 * index + 17, 46, title)
    for tick in range(low, int(high) + 1, TICK):
        yield box(x(tick), TOP - 6, 1, height - TOP - BOTTOM + 6, "#888888" if tick in (0, 100) else "#e4e4e4")
        yield text(x(tick), height - BOTTOM + 16, str(tick), "middle")
    for row, (pair, scores) in enumerate(groups.items()):
        yield text(LEFT - 8, TOP + row * GROUP + 1.5 * BAR + 4, pair_title(pair), "end")
        for index, (score, (_, colour)) in enumerate(zip(scores, SERIES)):
            y = TOP + row * GROUP + index * BAR
            yield box(x(min(score, 0)), y, abs(x(score) - x(0)), BAR - 1, colour)
            yield text(x(max(score, 0)) + 4, y + BAR - 3, f"{score:.0f}", size=11)


def draw(scores: Mapping[str, Figures]) -> str:
    groups = {
        pair: tuple(row["score"] for row in (f["exact"]["stale"], best_inference(f["exact"]), f["exact"]["rekindle"]))
        for pair, f in scores.items()
    }
    height = TOP + GROUP * len(groups) + BOTTOM
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}" '
        'font-family="sans-serif" fill="#222222" role="img"><title>Scores by pair</title>'
    )
    return "\n".join([opening, *elements(groups, height), "</svg>\n"])
