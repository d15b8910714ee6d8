"""What specializing the first three candidates of a value profile gains, when they are ranked by work and by calls.

Each program was chosen before its result was known. Add to them freely, but never drop one for its result.
"""

import hashlib
import json
import re
import shlex
import statistics
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from . import results, specialize
from .markdown import table
from .process import BenchError, run
from .results import Figures, work_file
from .settings import BENCH, REKINDLE
from .tune_corpus import LAME_FLAGS
from .tune_sources import files, package

TOP = 3
COMPILER = ["gcc", "-O3", "-g", "-w"]


class Subject(NamedTuple):
    package: str
    patterns: str  # of source files; those after a "!" are left out
    flags: str
    workload: str  # a shell command that prints all the output of $APP; $SRC has the sources, and $BENCH is this folder
    headers: Sequence[str] = ()  # that a configure script would write, and the flags stand in for


SOUND = "for i in 1 2 3 4; do tail -c +45 $SRC/../lame/testcase.wav; done >sound.raw"
SUBJECTS = {
    "lua": Subject("lua5.4", "src/*.c ! src/luac.c", "-DLUA_USE_POSIX '-Dluai_makeseed(L)=0'", "$APP $BENCH/workloads/mix.lua"),
    "kissfft": Subject(
        "kissfft", "kiss_fft.c kiss_fftr.c kiss_fftnd.c kiss_fftndr.c tools/fftutil.c", "-I.",
        "python3 -c 'import array, sys; array.array(\"f\", [i * i % 1009 for i in range(20 * 30720)]).tofile(sys.stdout.buffer)' "
        ">floats; $APP -n 30720 floats",
    ),
    "zopfli": Subject("zopfli", "src/zopfli/*.c", "", "$APP -c --i5 $SRC/COPYING"),
    "lame": Subject(
        "lame", "libmp3lame/*.c frontend/*.c ! frontend/gpkplotting.c frontend/gtkanal.c frontend/mp3x.c frontend/mp3rtp.c frontend/rtp.c",
        LAME_FLAGS, "$APP --quiet $SRC/testcase.wav -",
    ),
    "speex": Subject(
        "speex", "libspeex/*.c ! libspeex/testenc_*.c libspeex/kiss_*.c", "-Iinclude -Iinclude/speex -DFLOATING_POINT -DUSE_SMALLFT -DEXPORT=",
        f"{SOUND}; $APP sound.raw decoded bits; cat decoded bits",
    ),
    "bzip2": Subject(
        "bzip2", "blocksort.c huffman.c crctable.c randtable.c compress.c decompress.c bzlib.c bzip2.c", "", "$APP -c $SRC/manual.html"
    ),
    "libgsm": Subject("libgsm", "src/*.c", "-Iinc -DSASR -DWAV49 -DNeedFunctionPrototypes=1 -DNDEBUG", f"{SOUND}; $APP -l -c <sound.raw"),
    "cmark": Subject(
        "cmark", "src/*.c", "-Isrc -DNDEBUG -include stdbool.h -DHAVE___BUILTIN_EXPECT -DCMARK_INLINE=inline -DCMARK_EXPORT= "
        "'-DCMARK_ATTRIBUTE(x)=__attribute__(x)' -DCMARK_VERSION=0 -DCMARK_VERSION_STRING='\"\"'",
        "$APP --smart $SRC/*.md $SRC/changelog.txt $SRC/test/spec.txt $SRC/bench/samples/*.md",
        ("config.h", "cmark_export.h", "cmark_version.h"),
    ),
    "jansson": Subject(
        "jansson", "src/*.c test/bin/json_process.c", "-Isrc -Iandroid -DHAVE_STDINT_H -DHAVE_UNISTD_H -DHAVE_SYS_TYPES_H -DINITIAL_HASHTABLE_ORDER=3",
        "python3 $BENCH/model/inputs/records.py json 600 >records; HASHSEED=1 JSON_INDENT=2 $APP --env <records",
        ("jansson_private_config.h",),
    ),
    "expat": Subject(
        "expat", "expat/lib/xmlparse.c expat/lib/xmlrole.c expat/lib/xmltok.c expat/xmlwf/xml[wf][fi]*.c expat/xmlwf/codepage.c "
        "expat/xmlwf/unixfilemap.c",
        "-Iexpat/lib -DBYTEORDER=1234 -DXML_DTD -DXML_NS -DXML_GE=1 -DXML_DEV_URANDOM -DXML_CONTEXT_BYTES=1024 -DHAVE_UNISTD_H",
        "python3 $BENCH/model/inputs/records.py xml 2000 >records; mkdir -p out; $APP -n -d out records; cat out/records",
        ("expat_config.h",),
    ),
    # These played no part in shaping the ranking.
    "opus": Subject(
        "opus", "celt/*.c silk/*.c silk/float/*.c src/*.c ! celt/opus_custom_demo.c src/opus_compare.c src/repacketizer_demo.c",
        "-Iinclude -Icelt -Isilk -Isilk/float -DOPUS_BUILD -DVAR_ARRAYS -DHAVE_LRINTF",
        f"{SOUND}; $APP voip 16000 1 20000 sound.raw decoded; cat decoded",
    ),
    "speexdsp": Subject(
        "speexdsp", "libspeexdsp/preprocess.c libspeexdsp/mdf.c libspeexdsp/f*.c libspeexdsp/smallft.c libspeexdsp/testdenoise.c",
        "-Iinclude -Iinclude/speex -DFLOATING_POINT -DUSE_SMALLFT -DEXPORT=", f"{SOUND}; $APP <sound.raw",
    ),
    "libyaml": Subject(
        "libyaml", "src/*.c tests/run-dumper.c",
        "-Iinclude -DYAML_VERSION_MAJOR=0 -DYAML_VERSION_MINOR=0 -DYAML_VERSION_PATCH=0 -DYAML_VERSION_STRING='\"\"'",
        "python3 $BENCH/model/inputs/records.py yaml 150 >records; $APP records",
    ),
    "picosat": Subject(
        "picosat", "picosat.c app.c main.c version.c", "-DNDEBUG -DPICOSAT_CC='\"\"' -DPICOSAT_CFLAGS='\"\"' -DPICOSAT_VERSION='\"\"'",
        "python3 $BENCH/model/inputs/colouring.py 4 >problem; $APP problem || (($? == 10 || $? == 20))", ("config.h",),
    ),
    "indent": Subject(
        "indent", "src/*.c ! src/wildexp.c src/gperf*.c",
        "-Isrc -DHAVE_UNISTD_H -DHAVE_STRING_H -DHAVE_DIRENT_H -DHAVE_UTIME_H -DHAVE_MALLOC_H -DHAVE_ERRNO_H -DHAVE_LOCALE_H "
        "-DHAVE_MEMCPY -DHAVE_MEMMOVE -DHAVE_STRCHR -DPACKAGE='\"\"' -DPACKAGE_STRING='\"\"' -DVERSION='\"\"' -DLOCALEDIR='\"\"'",
        "cat $SRC/src/{args,comments,handletoken,lexi,output}.c >input.c; $APP -npro -linux -st input.c", ("config.h",),
    ),
}


def preprocess(subject: Subject, folder: Path) -> dict[Path, str]:
    sources = package(subject.package)
    wanted, _, unwanted = subject.patterns.partition("!")
    for header in subject.headers:
        (folder / header).touch()
    command = ["env", "-C", str(sources), *COMPILER, *shlex.split(subject.flags), f"-I{folder}", "-E"]
    return {Path(name): run([*command, name]) for name in files(sources, wanted) if name not in files(sources, unwanted)}


def build(texts: dict[Path, str], binary: Path) -> Path:
    """A text that was compiled before is not compiled again."""
    objects = []
    for text in texts.values():
        unit = binary.with_name(f"{hashlib.sha256(repr((COMPILER, text)).encode()).hexdigest()[:16]}.i")
        objects.append(unit.with_suffix(".o"))
        if not objects[-1].exists():
            unit.write_text(text)
            run([*COMPILER, "-c", unit, "-o", objects[-1]])
    run([*COMPILER, *objects, "-lm", "-o", binary])
    return binary


def output_of(subject: Subject, folder: Path, app: Sequence[str | Path]) -> str:
    """A hash of it."""
    env = {"APP": " ".join(map(str, app)), "SRC": str(package(subject.package)), "BENCH": str(BENCH), "REKINDLE_PROFILE": "run.rkc"}
    run(["env", "-C", folder, "bash", "-ec", f"({subject.workload}) >output"], env)
    if not (output := (folder / "output").read_bytes()):
        raise BenchError(f"{app[-1]} wrote nothing")
    return hashlib.sha256(output).hexdigest()


def instructions(subject: Subject, binary: Path, expected: str) -> int:
    """All builds run under one name, so that their stacks and heaps are alike."""
    folder = binary.parent
    run(["objcopy", "--strip-debug", binary, folder / "app"])
    if output_of(subject, folder, ["valgrind", "-q", "--tool=callgrind", "--callgrind-out-file=trace", "./app"]) != expected:
        raise BenchError(f"{binary} does not give the output of the original")
    return int(re.findall(r"^(?:summary|totals): (\d+)", (folder / "trace").read_text(), re.MULTILINE)[0])


def specialized(texts: dict[Path, str], candidates: Sequence[Figures]) -> dict[Path, str]:
    program = specialize.Program(texts)
    for candidate in candidates:
        site = candidate["site"]
        place = (Path(site["file"] or "").name, site["line"]) if site else None
        value = {"null": "0", "false": "0", "true": "1"}.get(candidate["value"], candidate["value"])
        program.specialize(candidate["function"].split(".")[0], candidate["parameter"], value, place)
    return {path: unit.text for path, unit in program.units.items()}


def by_calls(report: Figures, binary: Path) -> list[Figures]:
    """The order of release 0.1.0: by the calls that had the value, then by function, site and parameter as they are laid out."""
    functions = [line.split()[-1] for line in run(["nm", "--numeric-sort", binary]).splitlines()]
    indices = {(f["name"], p["name"]): p["index"] for f in report["functions"] for p in f["parameters"]}
    return sorted((c for c in report["candidates"] if c["calls"] > 1), key=lambda c: (
        -c["count"], functions.index(c["function"]), int((c["site"] or {}).get("address") or "0", 16),
        indices[c["function"], c["parameter"]],
    ))


def measure(name: str) -> Figures:
    subject, original = SUBJECTS[name], work_file(f"specialized-{name}", "original")
    folder = original.parent
    package("lame")  # for its sound
    texts = preprocess(subject, folder)
    expected = output_of(subject, folder, [build(texts, original)])
    run([REKINDLE, "instrument", original, "-o", folder / "counting", "--values"])
    (folder / "run.rkc").unlink(missing_ok=True)
    if output_of(subject, folder, ["./counting"]) != expected:
        raise BenchError(f"instrumented, {original} gives another output")
    report = json.loads(run([REKINDLE, "show", folder / "run.rkc", "--binary", original, "--json", "-"]))
    figures: Figures = {"instructions": instructions(subject, original, expected)}
    for ranking, chosen in (("work", report["candidates"][:TOP]), ("calls", by_calls(report, original)[:TOP])):
        figures[ranking] = {
            "instructions": instructions(subject, build(specialized(texts, chosen), folder / ranking), expected),
            "candidates": [f"{candidate['function']}: {candidate['text']}" for candidate in chosen],
            "estimates": [candidate["saves"] for candidate in chosen],
        }
    return figures


def gains_table() -> str:
    measured = results.load("value-gains", list(SUBJECTS))
    gains = {
        name: [100 * (1 - f[ranking]["instructions"] / f["instructions"]) for ranking in ("work", "calls")]
        for name, f in measured.items()
    }
    rows = [
        [name, f"{f['instructions'] / 1e6:.1f}", f"{100 * sum(f['work']['estimates']) / f['instructions']:.2f}",
         *(f"{gain:.2f}" for gain in gains[name])]
        for name, f in measured.items()
    ]
    if rows:
        rows.append(["Mean", "", "", *(f"{statistics.mean(column):.2f}" for column in zip(*gains.values()))])
    return table(["Program", "Instructions, millions", "Estimated, %", "Saved by work, %", "Saved by calls, %"], rows)
