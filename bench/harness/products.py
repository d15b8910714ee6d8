"""A product's modules, carried in one run and each alone."""

import os
import shutil
from pathlib import Path

from . import results
from .corpus import built, judge
from .markdown import table
from .process import run
from .rekindle import carried_percent, carry
from .settings import CORPUS, REKINDLE

# Each pair's binary is this file of the product.
MODULES = {
    "libxml2": "lib/libxml2.so.2",
    "libxslt": "lib/libxslt.so.1",
    "libexslt": "lib/libexslt.so.0",
    "xsltproc": "bin/xsltproc",
}
JOINED = "xsltproc-joined"
PAIRS = (*MODULES, JOINED)


def carry_product(pair: str) -> tuple[Path, float]:
    """The profile that the carry of the whole product gives the pair's new binary, and the percentage carried."""
    old, new = CORPUS / "xslt/old", CORPUS / "xslt/new"
    given, carried, install = (results.work_file(pair, name) for name in ("given", "product", "install"))
    given.mkdir(exist_ok=True)
    for module, path in MODULES.items():
        shutil.copy(built(module) / "old/profile.fdata", given / f"{os.path.basename(path)}.fdata")
    if pair == JOINED:
        install.mkdir(exist_ok=True)
        binary = Path(shutil.copy(built(pair) / "new/bin", install / "xsltproc"))
    else:
        install = new / "install"
        binary = (install / MODULES[pair]).resolve()
    run([REKINDLE, "carry", given, "--old", old / "install", "--old-src", old / "src", "--new", install,
         "--new-src", new / "src", "-o", carried, "--json", carried.with_suffix(".json")])
    return carried / f"{binary.name}.fdata", carried_percent(carried)


def measure(pair: str) -> results.Figures:
    alone, (together, percent) = carry(pair), carry_product(pair)
    return {
        "scores": judge(pair, {"alone": alone, "product": together}, peers_from=None),
        "same": alone.read_bytes() == together.read_bytes(),
        "carried": percent,
    }


def scores_table() -> str:
    rows = [
        [pair, *(f"{figures['scores'][label]['score']:.1f}" for label in ("alone", "product")),
         "yes" if figures["same"] else "no", f"{figures['carried']:.1f}"]
        for pair, figures in results.load("products", PAIRS).items()
    ]
    return table(["Pair", "Alone", "As a product", "Same bytes", "Product's weight carried, %"], rows)
