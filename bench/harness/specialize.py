"""Makes the edit that a programmer would make for a candidate, on a program's preprocessed C.

The function is copied, and the copy has the value in place of the parameter. Where the copy passes the parameter on, that
callee is copied too. Calls then test their argument and choose the copy; the compiler drops a test of a constant. If the
call is not in the text, as when it goes through a pointer, the function itself makes the test.
"""

import functools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from .process import BenchError

MOST_DEPTH = 4
MARKER = re.compile(r'^# (\d+) "([^"]*)".*', re.MULTILINE)
NOT_CODE = re.compile(r"""^#.*|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'""", re.MULTILINE)
CALL = re.compile(r"(?<![\w.])(?<!->)([A-Za-z_]\w*)\s*\(")


class Definition(NamedTuple):
    start: int
    name: int
    body: int
    end: int
    parameters: list[str]
    is_static: bool
    has_prototype: bool  # it is not in the style of Kernighan and Ritchie


class Unit:
    """The text of one file, with what is found in it. An edit makes a new one."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.code = NOT_CODE.sub(lambda found: " " * len(found[0]), text)

    def pieces(self, opening: int) -> list[tuple[int, int]]:
        """What lies between the commas inside the bracket at `opening`."""
        depth, start, pieces = 0, opening + 1, []
        for mark in re.compile(r"[(){}\[\],]").finditer(self.code, opening):
            depth += (mark[0] in "({[") - (mark[0] in ")}]")
            if not depth or (depth == 1 and mark[0] == ","):
                pieces.append((start, mark.start()))
                start = mark.end()
            if not depth:
                break
        return pieces

    @functools.cached_property
    def definitions(self) -> dict[str, Definition]:
        found, at = {}, 0
        while (body := self.code.find("{", at)) >= 0:
            end = self.pieces(body)[-1][1] + 1
            for call in reversed(list(CALL.finditer(self.code, at, body))):
                pieces = self.pieces(call.end() - 1)
                parameters = [self.code[a:b].strip() for a, b in pieces]
                rest = self.code[pieces[-1][1] + 1 : body].strip()
                is_old = bool(re.fullmatch(r"(?s)(?!__)\w.*;", rest)) and all(map(str.isidentifier, parameters))
                if pieces[-1][1] < body and (not rest or is_old):
                    start = max(at, self.code.rfind(";", at, call.start()) + 1)
                    is_static = "static" in self.code[start : call.start()].split()
                    names = [(re.findall(r"\(\s*\*\s*(\w+)", p) or re.findall(r"(\w+)\s*(?:\[.*)?$", p) or [""])[0] for p in parameters]
                    found[call[1]] = Definition(start, call.start(), body, end, names, is_static, not rest)
                    break
            at = end
        return found

    def place(self, at: int) -> tuple[str, int]:
        marker = list(MARKER.finditer(self.text, 0, at))[-1]
        return marker[2], int(marker[1]) + self.text.count("\n", marker.end() + 1, at)

    def marker(self, at: int) -> str:
        file, line = self.place(at)
        return f'\n# {line} "{file}"\n'

    def flat(self, start: int, end: int) -> str:
        return " ".join(line for line in self.text[start:end].split("\n") if not line.startswith("#")).strip()

    def calls(self, start: int, end: int) -> Iterator[tuple[str, int, list[str]]]:
        for call in CALL.finditer(self.code, start, end):
            yield call[1], call.start(), [self.flat(a, b) for a, b in self.pieces(call.end() - 1)]

    def edited(self, start: int, end: int, text: str) -> "Unit":
        """All that follows keeps its line."""
        return Unit(self.text[:start] + text + self.marker(end) + self.text[end:])


class Program:
    def __init__(self, texts: dict[Path, str]) -> None:
        self.units = {path: Unit(text) for path, text in texts.items()}
        self.copies: dict[tuple[Path, str, int, str], str] = {}
        self.fixed: dict[str, set[int]] = {}  # the parameters that each copy has lost
        self.done: set[tuple[object, ...]] = set()

    def home(self, name: str, user: Path) -> Path | None:
        """The unit that defines what `user` calls by this name."""
        for path, unit in ((user, self.units[user]), *self.units.items()):
            found = unit.definitions.get(name) if name in unit.code else None
            if found and (path == user or not found.is_static):
                return path
        return None

    def declare(self, path: Path, name: str, copy: str) -> None:
        unit = self.units[path]
        found = unit.definitions[name]
        first = re.search(rf"\b{name}(?=\s*[(;])" if name in self.fixed else rf"\b{name}\s*\(", unit.code)
        if first and first.start() < found.name:
            at, text = unit.code.index(";", first.end()) + 1, f" static __typeof__({name}) {copy};"
        else:
            rest = unit.flat(found.name + len(name), found.body) if found.has_prototype else "()"
            at, text = found.start, f" {unit.flat(found.start, found.name)} {copy}{rest};"
        self.units[path] = unit.edited(at, at, text)

    def copy(self, path: Path, name: str, index: int, value: str, depth: int = 0) -> str:
        if (path, name, index, value) in self.copies:
            return self.copies[path, name, index, value]
        copy = self.copies[path, name, index, value] = f"{name}__{len(self.copies)}"
        self.fixed[copy] = self.fixed.get(name, set()) | {index}
        if self.units[path].definitions[name].is_static:
            self.declare(path, name, copy)
        unit = self.units[path]
        found = unit.definitions[name]
        parameter = found.parameters[index]
        head = f"{unit.flat(found.start, found.name)} {copy}{unit.flat(found.name + len(name), found.body)}"
        fixing = f"{{ typedef __typeof__({parameter}) fixed_; {{ fixed_ {parameter} = {value};"
        body = unit.marker(found.body) + unit.text[found.body : found.end]
        self.units[path] = unit.edited(found.end, found.end, f" {head} {fixing}{body} }} }}")
        passed = {
            (callee, k)
            for callee, _, arguments in unit.calls(found.body, found.end)
            for k, argument in enumerate(arguments)
            if argument.strip("() ") == parameter and depth < MOST_DEPTH
        }
        for callee, k in sorted(passed):
            self.divert(path, copy, callee, k, value, depth + 1, passes=parameter)
        return copy

    def divert(
        self, path: Path, caller: str, callee: str, index: int, value: str, depth: int = 0,
        passes: str | None = None, place: tuple[str, int] | None = None,
    ) -> int:
        """Edits the calls in one function that pass `passes` or are at `place`, or else all. Returns how many."""
        def chosen() -> list[tuple[str, int, list[str]]]:
            unit = self.units[path]
            found = unit.definitions[caller]
            return [
                (name, at, arguments) for name, at, arguments in unit.calls(found.body, found.end)
                if name == callee and index < len(arguments) and passes in (None, arguments[index].strip("() "))
                and (not place or (Path(unit.place(at)[0]).name, unit.place(at)[1]) == place)
            ]

        home = self.home(callee, path)
        if not home or not chosen() or index in self.fixed.get(callee, ()):
            return 0
        if not "".join(self.units[home].definitions[callee].parameters[index : index + 1]):
            return 0
        copy = self.copy(home, callee, index, value, depth)
        calls = chosen()
        for _, at, _ in reversed(calls):
            unit = self.units[path]
            pieces = unit.pieces(unit.code.index("(", at))
            arguments = [unit.flat(a, b) for a, b in pieces]
            given, arguments[index] = arguments[index], f"given_{copy}"
            listed = ", ".join(arguments)
            text = (
                f"({{ extern __typeof__({callee}) {copy}; __auto_type chosen_ = (0, {given}); "
                f"__auto_type {arguments[index]} = chosen_; chosen_ == ({value}) ? {copy}({listed}) : {callee}({listed}); }})"
            )
            self.units[path] = unit.edited(at, pieces[-1][1] + 1, text)
        return len(calls)

    def test_at_entry(self, path: Path, name: str, index: int, value: str) -> None:
        copy = self.copy(path, name, index, value)
        unit = self.units[path]
        found = unit.definitions[name]
        test = f"if ({found.parameters[index]} == ({value})) return {copy}({', '.join(found.parameters)});"
        self.units[path] = unit.edited(found.body + 1, found.body + 1, f" extern __typeof__({name}) {copy}; {test}")

    def specialize(self, name: str, parameter: str, value: str, place: tuple[str, int] | None) -> None:
        """`place` is the base name of a file and a line, or None for all calls. Earlier copies are specialized further."""
        if (name, parameter, value, place) in self.done:
            return
        self.done.add((name, parameter, value, place))
        homes = [path for path, unit in self.units.items() if name in unit.code and name in unit.definitions]
        if not homes or parameter not in self.units[homes[0]].definitions[name].parameters:
            raise BenchError(f"cannot find the definition of {name} with a parameter {parameter}")
        index = self.units[homes[0]].definitions[name].parameters.index(parameter)
        family = [name, *(copy for copy in self.fixed if copy.startswith(f"{name}__"))]
        callers = [
            (path, caller) for path, unit in self.units.items() if name in unit.code
            for caller, found in unit.definitions.items() if name in unit.code[found.body : found.end]
        ]
        if not sum(self.divert(*caller, callee, index, value, place=place) for caller in callers for callee in family):
            for path in homes:
                self.test_at_entry(path, name, index, value)
