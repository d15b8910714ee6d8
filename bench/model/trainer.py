"""Fits the branch model to the training programs, and measures it on those that it leaves out.

The model has two steps. A logistic regression weighs the words of each way. Its two verdicts then
join the other features, and boosted trees give the log-odds that the branch is taken.
"""

import argparse
import json
import subprocess
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy
import scipy.sparse
import sklearn.linear_model
import xgboost

Array = Any

TREES, DEPTH = 192, 6
FOLDS = 5
LEAST_PROGRAMS = 3  # that must use a word, so that the model learns no one program's names
WORD_UNIT, LEAF_UNIT = 32, 1024  # stored steps in one unit of log-odds; as in src/infer/model.c
WITHOUT_SOURCES = 5  # one branch in this many is shown without source text


@dataclass
class Program:
    name: str
    columns: dict[str, int]
    taken: Array
    runs: Array
    values: Array  # [branch, feature]
    words: list[list[list[int]]]  # [branch][way]

    @property
    def share(self) -> Array:
        return self.taken / self.runs

    @property
    def weight(self) -> Array:
        """A branch that ran often counts for more, and so does a large program, but not by much."""
        weight = numpy.minimum(numpy.log2(1 + self.runs), 12)
        return weight / weight.mean() * (3000 / len(weight)) ** 0.5

    def way(self, way: int, feature: str) -> int:
        return self.columns["ways"] + way * self.columns["way"] + self.columns[feature]


@dataclass
class Model:
    words: dict[int, int]
    trees: Any


def read_branches(tool: Path, folder: Path, sources: bool) -> list[str]:
    command = [tool, folder / "bin", folder / "profile.fdata", *([folder / "src"] * sources)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.splitlines()


def parse(name: str, heading: str, lines: Iterable[str]) -> Program:
    rows = [[list(map(int, part.split())) for part in line.split(";")] for line in lines]
    counts = numpy.array([row[0] for row in rows], dtype=float)
    columns = {key: int(value) for key, value in (field.split("=") for field in heading.split())}
    values = numpy.array([row[1] for row in rows])
    return Program(name, columns, counts[:, 0], counts.sum(axis=1), values, [row[2:] for row in rows])


def read_program(tool: Path, folder: Path) -> tuple[Program, Program, Program]:
    """The program as it is trained on, with its sources, and without them."""
    heading, *full = read_branches(tool, folder, True)
    bare = read_branches(tool, folder, False)[1:]
    mixed = [full[i] if i % WITHOUT_SOURCES else bare[i] for i in range(len(full))]
    return parse(folder.name, heading, mixed), parse(folder.name, heading, full), parse(folder.name, heading, bare)


def joined(programs: Sequence[Program], field: str) -> Array:
    return numpy.concatenate([getattr(program, field) for program in programs])


def fit_words(programs: Sequence[Program]) -> dict[int, int]:
    """How far each word speaks for the way that it goes with."""
    users = Counter(word for p in programs for word in {w for ways in p.words for way in ways for w in way})
    vocabulary = {word: i for i, word in enumerate(sorted(w for w, n in users.items() if n >= LEAST_PROGRAMS))}
    branches = [ways for program in programs for ways in program.words]
    cells = [
        (row, vocabulary[word], 1 - 2 * way)
        for row, ways in enumerate(branches)
        for way in (0, 1)
        for word in ways[way]
        if word in vocabulary
    ]
    rows, columns, signs = zip(*cells)
    seen = scipy.sparse.csr_matrix((signs, (rows, columns)), shape=(len(branches), len(vocabulary)), dtype=float)
    share, weight = joined(programs, "share"), joined(programs, "weight")
    fit = sklearn.linear_model.LogisticRegression(C=0.08, max_iter=300).fit(
        scipy.sparse.vstack([seen, seen]),
        numpy.repeat([1, 0], len(branches)),
        numpy.concatenate([weight * share, weight * (1 - share)]),
    )
    steps = {word: round(fit.coef_[0, i] * WORD_UNIT) for word, i in vocabulary.items()}
    return {word: max(-127, min(step, 127)) for word, step in steps.items() if abs(step) > 1}


def with_verdicts(program: Program, words: dict[int, int]) -> Array:
    values = program.values.copy()
    for way in (0, 1):
        sums = [sum(words.get(word, 0) for word in ways[way]) for ways in program.words]
        values[:, program.way(way, "words")] = numpy.clip(numpy.array(sums) + 128, 0, 255)
    return values


def others(programs: Sequence[Program], fold: int) -> list[Program]:
    return [program for i, program in enumerate(programs) if i % FOLDS != fold]


def fit(programs: Sequence[Program]) -> Model:
    # The trees must meet words as they will in use: weighed by other programs.
    folds = [fit_words(others(programs, fold)) for fold in range(FOLDS)]
    values = numpy.concatenate([with_verdicts(program, folds[i % FOLDS]) for i, program in enumerate(programs)])
    settings = {
        "objective": "reg:logistic",
        "base_score": 0.5,
        "tree_method": "hist",
        "max_depth": DEPTH,
        "eta": 0.1,
        "min_child_weight": 10,
        "colsample_bynode": 0.4,
        "nthread": 1,
        "seed": 1,
    }
    data = xgboost.DMatrix(values, label=joined(programs, "share"), weight=joined(programs, "weight"))
    return Model(fit_words(programs), xgboost.train(settings, data, TREES))


def model_says_taken(model: Model, program: Program) -> Array:
    return model.trees.predict(xgboost.DMatrix(with_verdicts(program, model.words))) > 0.5


def rules_say_taken(program: Program) -> Array:
    """The yardstick: loops go on, dead ends are avoided, values differ, and the likely way comes next."""

    def column(name: str, way: int | None = None) -> Array:
        return program.values[:, program.columns[name] if way is None else program.way(way, name)]

    def aversion(way: int) -> Array:
        return 8 * column("doomed", way) + 2 * (column("loop_step", way) == 0)

    far = column("far") * (column("arrivals", 0) == 1)
    differs = (column("condition") == 1) * (2 * column("negated") - 1)
    return -0.5 + aversion(1) - aversion(0) - 0.5 * far + 0.3 * differs > 0


def miss_rates(program: Program, says_taken: Array) -> tuple[float, float]:
    """In percent: of all runs of branches, and with every branch counting alike."""
    missed = numpy.where(says_taken, 1 - program.share, program.share)
    return 100 * float(numpy.average(missed, weights=program.runs)), 100 * float(missed.mean())


def report(programs: Sequence[tuple[Program, Program, Program]]) -> None:
    rates: dict[str, list[tuple[float, float]]] = {}
    for fold in range(FOLDS):
        model = fit(others([mixed for mixed, _, _ in programs], fold))
        for _, full, bare in programs[fold::FOLDS]:
            for name, says_taken in {
                "Fixed rules": rules_say_taken(full),
                "The model, without sources": model_says_taken(model, bare),
                "The model": model_says_taken(model, full),
                "The best possible": full.share > 0.5,
            }.items():
                rates.setdefault(name, []).append(miss_rates(full, says_taken))
    print("| Predictor | Misses, weighted by runs | Misses, every branch alike |\n|---|--:|--:|")
    for name, pairs in rates.items():
        print("| {} | {:.1f}% | {:.1f}% |".format(name, *numpy.mean(pairs, axis=0)))


def tree_row(text: str) -> str:
    """The tree made complete, in heap order. A question with a bound of 255 always goes left."""
    level, features, bounds = [json.loads(text)], [], []
    for _ in range(DEPTH):
        below = []
        for node in level:
            splits = "split" in node
            features.append(int(node["split"][1:]) if splits else 0)
            bounds.append(int(numpy.ceil(node["split_condition"])) - 1 if splits else 255)
            below += node["children"] if splits else [node, node]
        level = below
    leaves = [round(node["leaf"] * LEAF_UNIT) for node in level]
    return "{" + ", ".join("{" + ",".join(map(str, part)) + "}" for part in (features, bounds, leaves)) + "},"


def write_model(model: Model, programs: Sequence[Program], path: Path) -> None:
    words = [f"{{{word}U,{step}}}," for word, step in sorted(model.words.items())]
    lines = [
        f"// Written by bench/model/train from {len(joined(programs, 'runs'))} branches of {len(programs)} programs.",
        f"_Static_assert(RK_NUM_FEATURES == {programs[0].values.shape[1]} && DEPTH == {DEPTH}, \"train the model again\");",
        "static const struct word words[] = {",
        *("".join(words[i : i + 8]) for i in range(0, len(words), 8)),
        "};",
        "static const struct tree trees[] = {",
        *map(tree_row, model.trees.get_dump(dump_format="json")),
        "};\n",
    ]
    part = path.with_suffix(".part")
    part.write_text("\n".join(lines))
    part.replace(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--branches", type=Path, required=True, help="the program built from branches.c")
    parser.add_argument("--output", type=Path, required=True, help="where to write the model")
    parser.add_argument("--no-report", action="store_true", help="skip the measurement, which takes longest")
    parser.add_argument("programs", type=Path, nargs="+", help="folders with bin, profile.fdata and src")
    arguments = parser.parse_args()
    programs = [read_program(arguments.branches, folder) for folder in sorted(arguments.programs)]
    training = [mixed for mixed, _, _ in programs]
    write_model(fit(training), training, arguments.output)
    if not arguments.no_report:
        report(programs)


if __name__ == "__main__":
    main()
