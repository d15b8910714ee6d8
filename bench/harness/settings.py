"""Where things are, as the environment says."""

import os
from pathlib import Path

BENCH = Path(__file__).resolve().parent.parent
ROOT = BENCH.parent
LLVM = os.environ.get("LLVM") or "22"
CORPUS = Path(os.environ.get("CORPUS") or "/var/tmp/corpus").absolute()
RESULTS = Path(os.environ.get("RESULTS") or CORPUS / f"results-{LLVM}").absolute()
REKINDLE = os.environ.get("REKINDLE") or str(ROOT / "build" / "rekindle")
