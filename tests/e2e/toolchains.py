"""The releases of gcc, elfutils and Rust that .ci/install-toolchains installs, and exact profiles."""
import os
import unittest
from pathlib import Path

from support import rekindle, run

FOLDER = Path(os.environ.get("REKINDLE_TOOLCHAINS") or Path.home() / ".cache/rekindle/toolchains")


def installed(path):
    if not (FOLDER / path).exists():
        raise unittest.SkipTest(f"{FOLDER / path} is missing; run .ci/install-toolchains")
    return FOLDER / path


def gcc(release):
    return "gcc-12" if release == 12 else installed(f"gcc{release}/bin/x86_64-conda-linux-gnu-gcc")


def count(binary):
    """The count file of one run."""
    rekindle("instrument", binary, "--edges", "-o", f"{binary}.counting")
    run(f"{binary}.counting", env={**os.environ, "REKINDLE_PROFILE": f"{binary}.rkc"})
    return Path(f"{binary}.rkc")


def exact_profile(binary):
    """The counts of one run, as fdata."""
    rekindle("convert", count(binary), "--binary", binary, "-o", f"{binary}.fdata")
    return Path(f"{binary}.fdata")
