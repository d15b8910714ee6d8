"""Invents two releases of a program of any size.

A function is a run of guarded statements, `if (b < 400) a += 977;`, then a call to the function before it in its
file. In the new release every function gains a statement and has another edited, so no function can be carried over
unchanged. A few more statements are edited, added or dropped, and some functions and files are renamed.
"""

import random
from collections.abc import Iterator
from typing import NamedTuple

RUNS = 1000  # of every function, in the profile
VARIABLES = "abcd"
COMPARISONS = ("<", ">=", "==", "!=", ">", "<=")
OPERATORS = "+-^|&"
VERBS = ("read", "write", "scan", "merge", "check", "update", "flush", "find", "build", "reset", "split")
NOUNS = ("page", "index", "token", "queue", "frame", "table", "cursor", "header", "range", "buffer", "entry", "node")


class Statement(NamedTuple):
    tested: str
    comparison: str
    bound: int
    changed: str
    operator: str
    operand: int
    held: int  # how often the guard holds, of RUNS


class Function(NamedTuple):
    name: str
    statements: list[Statement]


class File(NamedTuple):
    name: str
    functions: list[Function]


class Shape(NamedTuple):
    functions: int
    functions_per_file: int
    statements_per_function: int


def invent_statement(rng: random.Random) -> Statement:
    # Constants need 32 bits, which fixes the size of the instructions. Their range is small enough that lines repeat.
    return Statement(
        rng.choice(VARIABLES), rng.choice(COMPARISONS), rng.randrange(128, 4096),
        rng.choice(VARIABLES), rng.choice(OPERATORS), rng.randrange(128, 4096),
        rng.choice((0, RUNS, rng.randrange(RUNS), rng.randrange(RUNS))),
    )


def revise(function: Function, rng: random.Random) -> Function:
    statements: list[Statement] = []
    surely_edited = rng.randrange(len(function.statements))
    for index, statement in enumerate(function.statements):
        chance = rng.random()
        if index == surely_edited or chance < 0.03:
            statements.append(statement._replace(operand=statement.operand + 1))
        elif chance < 0.05:
            statements += [invent_statement(rng), statement]
        elif chance >= 0.07:
            statements.append(statement)
    statements.insert(rng.randrange(len(statements) + 1), invent_statement(rng))
    return Function(f"try_{function.name}" if rng.random() < 0.05 else function.name, statements)


def invent_files(shape: Shape) -> Iterator[tuple[File, File]]:
    """Yields each file's old and new release."""
    rng = random.Random(1)
    for number, first in enumerate(range(0, shape.functions, shape.functions_per_file)):
        functions = [
            Function(
                f"{rng.choice(VERBS)}_{rng.choice(NOUNS)}_{index}",
                [invent_statement(rng) for _ in range(shape.statements_per_function)],
            )
            for index in range(first, min(first + shape.functions_per_file, shape.functions))
        ]
        stem = f"{rng.choice(NOUNS)}{number}"
        new_stem = f"{stem}_core" if number % 10 == 9 else stem
        yield File(f"{stem}.c", functions), File(f"{new_stem}.c", [revise(function, rng) for function in functions])
