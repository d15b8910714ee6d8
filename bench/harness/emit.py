"""Writes an invented program as a pair: source text, a binary with DWARF, and the old release's profile.

Compiling millions of statements would take hours, so this writes the assembly that a compiler would. Every
instruction has a known size, which gives the profile's offsets without reading the binary back.
"""

import shutil
from collections.abc import Iterator
from pathlib import Path

from .process import run
from .synthetic import RUNS, File, Function, Shape, invent_files

REGISTERS = {"a": "%edi", "b": "%esi", "c": "%edx", "d": "%ecx"}
JUMPS_UNLESS = {"<": "jge", ">=": "jl", "==": "jne", "!=": "je", ">": "jle", "<=": "jg"}
MNEMONICS = {"+": "addl", "-": "subl", "^": "xorl", "|": "orl", "&": "andl"}
INSTRUCTION_BYTES = 6  # of each of a statement's three: compare, branch, operate
LINES_AROUND_STATEMENTS = 7  # in a function: three before them, four after

ABBREVIATIONS = """\
.section .debug_abbrev,"",@progbits
.Labbreviations:
# 1: compile_unit, with children: language, name, comp_dir, low_pc, high_pc, stmt_list
.byte 1, 0x11, 1, 0x13, 0x0b, 0x03, 0x08, 0x1b, 0x08, 0x11, 0x01, 0x12, 0x06, 0x10, 0x17, 0, 0
# 2: subprogram: external, name, decl_file, decl_line, low_pc, high_pc
.byte 2, 0x2e, 0, 0x3f, 0x19, 0x03, 0x08, 0x3a, 0x0b, 0x3b, 0x06, 0x11, 0x01, 0x12, 0x06, 0, 0
.byte 0
"""


def placed(file: File) -> Iterator[tuple[Function, int, str | None]]:
    """Yields each function with the line of its name and its callee."""
    line, callee = 2, None
    for function in file.functions:
        yield function, line, callee
        line += 2 * len(function.statements) + LINES_AROUND_STATEMENTS
        callee = function.name


def source_text(file: File) -> Iterator[str]:
    for function, _, callee in placed(file):
        yield f"// Step: {function.name.replace('_', ' ')}.\nvoid {function.name}(int a, int b, int c, int d)\n{{\n"
        for s in function.statements:
            yield f"\tif ({s.tested} {s.comparison} {s.bound})\n\t\t{s.changed} {s.operator}= {s.operand};\n"
        yield f"\t{callee}(a, b, c, d);\n" if callee else "\t// The chain ends here.\n"
        yield "\treturn;\n}\n\n"


def code(file: File) -> Iterator[str]:
    yield f'.file "{file.name}"\n.file 1 "{file.name}"\n.text\n.Ltext:\n'
    for function, line, callee in placed(file):
        name = function.name
        yield f".globl {name}\n.type {name}, @function\n{name}:\n.cfi_startproc\n"
        line += 2
        for s in function.statements:
            yield (
                f".loc 1 {line}\ncmpl ${s.bound}, {REGISTERS[s.tested]}\n"
                f"{{disp32}} {JUMPS_UNLESS[s.comparison]} .L{line}\n"
                f".loc 1 {line + 1}\n{MNEMONICS[s.operator]} ${s.operand}, {REGISTERS[s.changed]}\n.L{line}:\n"
            )
            line += 2
        if callee:
            yield f".loc 1 {line}\ncall {callee}\n"
        yield f".loc 1 {line + 1}\nret\n.cfi_endproc\n.Lend_{name}:\n.size {name}, . - {name}\n"
    yield ".Ltext_end:\n"


def debug_information(file: File, folder: Path) -> Iterator[str]:
    """One DWARF 4 unit. The assembler makes its line table from the .loc directives."""
    folder_bytes = ", ".join(str(byte) for byte in bytes(folder))
    yield ABBREVIATIONS
    yield '.section .debug_line,"",@progbits\n.Llines:\n.section .debug_info,"",@progbits\n'
    yield ".long .Lunit_end - .Lunit\n.Lunit:\n.short 4\n.long .Labbreviations\n.byte 8\n"
    yield f'.byte 1, 0x0c\n.string "{file.name}"\n.byte {folder_bytes}, 0\n'
    yield ".quad .Ltext\n.long .Ltext_end - .Ltext\n.long .Llines\n"
    for function, line, _ in placed(file):
        name = function.name
        yield f'.byte 2\n.string "{name}"\n.byte 1\n.long {line}\n.quad {name}\n.long .Lend_{name} - {name}\n'
    yield ".byte 0\n.Lunit_end:\n"


def profile_records(file: File) -> Iterator[str]:
    yield f"0 [unknown] 0 1 {file.functions[-1].name} 0 0 {RUNS}\n"
    for function, _, callee in placed(file):
        name, start = function.name, 0
        for statement in function.statements:
            branch, body, start = (start + n * INSTRUCTION_BYTES for n in (1, 2, 3))
            held = statement.held
            for source, target, count in ((branch, body, held), (body, start, held), (branch, start, RUNS - held)):
                if count:
                    yield f"1 {name} {source:x} 1 {name} {target:x} 0 {count}\n"
        if callee:
            yield f"1 {name} {start:x} 1 {callee} 0 0 {RUNS}\n"


def compile_file(file: File, side: Path) -> Path:
    """Writes the source and returns the object file."""
    assembly, object_file = side / "objects/unit.s", side / "objects" / f"{file.name}.o"
    with (side / "src" / file.name).open("w") as out:
        out.writelines(source_text(file))
    with assembly.open("w") as out:
        out.writelines(code(file))
        out.writelines(debug_information(file, side / "src"))
    run(["as", assembly, "-o", object_file])
    return object_file


def write_pair(shape: Shape, folder: Path) -> None:
    """`folder` must not exist."""
    objects: dict[Path, list[Path]] = {folder / "old": [], folder / "new": []}
    for side in objects:
        (side / "src").mkdir(parents=True)
        (side / "objects").mkdir()
    with (folder / "old/profile.fdata").open("w") as profile:
        for releases in invent_files(shape):
            profile.writelines(profile_records(releases[0]))
            for side, file in zip(objects, releases):
                objects[side].append(compile_file(file, side))
    for side, files in objects.items():
        run(["ld", "--emit-relocs", "--entry=0", *files, "-o", side / "bin"])
        shutil.rmtree(side / "objects")
