"""The Rust program of the instrumented benchmark: the Markdown converter pulldown-cmark, 0.9.2 to 0.10.3.

Its crates come from Debian, so Cargo works offline. A small package of our own depends on them and builds the converter's
main.rs, which spares the crates that only its tests need.
"""

import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from .pgo_builds import Release, cpu_seconds, run_in
from .process import BenchError, run
from .settings import BENCH, CORPUS

PAIR = "cmark"
TARGET = "x86_64-unknown-linux-gnu"
SECTIONS = 600
# The old side's crates, and those that the new side has in a later release.
CRATES = ["pulldown-cmark", "bitflags", "getopts", "memchr", "unicase", "unicode-width", "version-check"]
NEWER = ["pulldown-cmark", "pulldown-cmark-escape", "bitflags"]
MANIFEST = """[package]
name = "cmark"
version = "1.0.0"
edition = "2021"

[[bin]]
name = "cmark"
path = "crates/pulldown-cmark/src/main.rs"

[dependencies]
getopts = "*"
pulldown-cmark = "*"
"""
# What the manual's recipe adds to get notes without generating code or linking, and with little optimizing.
LATER_PASSES = (
    "instrprof,function-attrs,argpromotion,gvn,dse,memcpyopt,jump-threading,correlated-propagation,sccp,bdce,adce,reassociate,"
    "licm,indvars,loop-rotate,loop-unroll-full,simple-loop-unswitch,constraint-elimination,aggressive-instcombine,tailcallelim"
)
NOTES = [
    "-Cprofile-generate", "-Cdebuginfo=line-tables-only", "-Clinker-plugin-lto", "-Clinker=true",
    "-Cllvm-args=-print-after=pgo-instr-gen,ctx-instr-gen", f"-Cllvm-args=-opt-disable={LATER_PASSES}",
    "-Cllvm-args=-inline-threshold=-100000", "-Cllvm-args=-inlinehint-threshold=-100000",
]


def unpack(suite: str, names: Sequence[str], crates: Path) -> None:
    """Takes the sources out of Debian's librust-NAME-dev packages, without installing those."""
    mirror = run(["apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian"]).split()[0]
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        (folder / "lists/partial").mkdir(parents=True)
        (folder / "list").write_text(f"deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] {mirror} {suite} main\n")
        apt = [
            "apt-get", "-qq", f"-oDir::Etc::SourceList={folder}/list", "-oDir::Etc::SourceParts=-", "-oAcquire::Languages=none",
            f"-oDir::State::Lists={folder}/lists", "-oDir::Cache::pkgcache=", "-oDir::Cache::srcpkgcache=",
        ]
        run([*apt, "update"])
        run(["env", "-C", folder, *apt, "download", *(f"librust-{name}-dev/{suite}" for name in names)])
        for name in names:
            run(["dpkg-deb", "-x", next(folder.glob(f"librust-{name}-dev_*.deb")), folder / name])
            shutil.move(next((folder / name).glob("usr/share/cargo/registry/*")), crates / name)


def fetch(sources: Path, side: str) -> None:
    crates = sources / "crates"
    shutil.rmtree(sources, ignore_errors=True)
    crates.mkdir(parents=True)
    if side == "new":
        unpack("trixie", NEWER, crates)
    unpack("bookworm", [name for name in CRATES if not (crates / name).exists()], crates)
    for crate in crates.iterdir():
        (crate / ".cargo-checksum.json").write_text('{"files": {}}')
    (sources / "Cargo.toml").write_text(MANIFEST)


class RustRelease(Release):
    def __init__(self, side: str) -> None:  # The other releases' sources belong to a pair.
        self.pair, self.compiler = PAIR, "rustc"
        self.folder = self.side = CORPUS / "pgo" / f"{PAIR}-{side}-rustc"
        self.sources = self.folder / "src"
        if not (self.sources / "Cargo.toml").is_file():
            fetch(self.sources, side)

    def build(self, name: str, flags: Sequence[str]) -> Path:
        folder = self.folder / name
        if (folder / "seconds").is_file():
            return folder
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        command = [
            "env", "CARGO_ENCODED_RUSTFLAGS=" + "\x1f".join(flags), "cargo", "build", "--release", "--offline", "--jobs=1",
            f"--target={TARGET}", f"--target-dir={folder / 'target'}", f"--manifest-path={self.sources / 'Cargo.toml'}",
            '--config=source.crates-io.replace-with="debian"', f'--config=source.debian.directory="{self.sources / "crates"}"',
        ]
        seconds = cpu_seconds(lambda: run_in(folder, command))
        (folder / "bin").symlink_to(folder / "target" / TARGET / "release" / PAIR)
        (folder / "seconds").write_text(f"{seconds:.2f}")
        return folder

    def notes(self) -> Path:
        notes = self.folder / "noting" / "notes"
        self.build("noting", [*NOTES, f"-Cllvm-args=-ir-dump-directory={notes}"])
        return notes

    def notes_seconds(self) -> float:
        return float((self.notes().parent / "seconds").read_text())

    def run_workload(self, *command: str | Path) -> None:
        script = 'awk -v n="$1" -f "$0" | "${@:2}" --enable-tables'
        output = run(["bash", "-o", "pipefail", "-c", script, BENCH / "workloads/handbook.awk", str(SECTIONS), *command])
        expected = self.folder / "expected.out"
        if not expected.is_file():
            expected.write_text(output)
        if output != expected.read_text():
            raise BenchError(f"wrong output from {command[-1]}")

    def counting(self) -> Path:
        return self.build("counting", [f"-Cprofile-generate={self.folder / 'counts'}"])

    def optimized(self, name: str, profile: Path, flags: Sequence[str] = ()) -> Path:
        return self.build(name, [f"-Cprofile-use={profile}", *flags])
