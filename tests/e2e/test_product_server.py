"""The whole loop as production has it: a server with two libraries, optimized by BOLT, stripped, and already running."""
import contextlib
import json
import os
import re
import shutil
import subprocess
import time
import unittest
from pathlib import Path

from products import EDITED, Product, branches, contents
from support import BOLTS, REKINDLE, SharedCase, function_name, read_fdata, rekindle, run

OLD = {"lib/libcodec.so.1.4": "encode", "lib/libstore.so.2.9.14": "store audit", "bin/server": "main parse"}
NEW = {"lib/libcodec.so.2.0": "encode parse", "lib/libstore.so.16.0.1": "store audit", "bin/server": "main"}
BOLT = BOLTS[-1]
LAYOUT = ("-reorder-blocks=ext-tsp", "-reorder-functions=cdsort", "-split-functions", "--enable-bat")


def optimize(product, profiles, folder):
    run("cp", "-a", product.install, folder)
    for path in product.modules:
        done = run(BOLT, product.install / path, "-data", profiles / f"{os.path.basename(path)}.fdata", *LAYOUT, "-o", folder / path)
        assert "stale" not in done.stdout + done.stderr and "modified layout" in done.stdout, done.stdout


class Server(SharedCase):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.old, cls.kept, cls.host = Product(cls.shared / "old", OLD), cls.shared / "kept", cls.shared / "host"
        rekindle("convert", cls.old.count(), "--binary", cls.old.install, "-o", cls.shared / "first")
        optimize(cls.old, cls.shared / "first", cls.kept)
        run("cp", "-a", cls.kept, cls.host)
        for path in OLD:
            run(f"{os.path.dirname(BOLT)}/llvm-strip", cls.host / path)

    @contextlib.contextmanager
    def running(self, *launcher):
        with subprocess.Popen([*launcher, self.host / "bin/server"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1) as server:
            self.answer = self.ask(server)
            yield server
        self.assertEqual(server.returncode, 0)

    def ask(self, server):
        print(20000, file=server.stdin)
        return server.stdout.readline()

    def record(self, server, *flags):
        """Keeps the server busy while it is recorded, and returns the recorder's status and messages."""
        words = [REKINDLE, "record", "-p", server.pid, "--mode", "bursts", "--frequency", 2000, "--duration", 2, *flags]
        with open(self.dir / "said", "w+") as said, subprocess.Popen(map(str, words), stderr=said) as recorder:
            while recorder.poll() is None and "memfd:rekindle" not in Path(f"/proc/{recorder.pid}/maps").read_text():
                time.sleep(0.01)
            while recorder.poll() is None:
                self.ask(server)
            text = (self.dir / "said").read_text()
        if "forbidden" in text:
            self.skipTest("this user may not trace a process")
        return recorder.returncode, text

    def test_from_a_running_server_to_the_next_release(self):
        raw, pack, profiles = self.dir / "live.raw", self.dir / "product.rkp", self.dir / "profiles"
        for path in OLD:
            self.assertNotRegex(run("readelf", "-SW", self.host / path).stdout, r"\.symtab|\.debug_|\.note\.bolt_bat")
        with self.running() as server:
            status, said = self.record(server, "--format", "raw", "-o", raw)
        self.assertEqual(status, 0, said)
        self.assertRegex(rekindle("pack", raw, "--binary", self.old.install, "-o", pack, status=1).stderr, "BOLT made from .* not found")
        rekindle("pack", raw, "--binary", self.old.install, "--debug-dir", self.kept, "--src", self.old.src, "-o", pack)
        new = Product(self.dir / "new", NEW, EDITED)
        summary = json.loads(rekindle("carry", pack, *new.as_new(), "-o", profiles, "--json", "-").stdout)
        self.assertGreater(summary["carried_percent"], 98)
        self.assertEqual([(move["from"], move["to"]) for move in summary["moves"]], [("server", "libcodec.so.2.0")])
        self.assertEqual(set(contents(profiles)), {f"{os.path.basename(path)}.fdata" for path in NEW})
        self.assertLessEqual({"scan", "encode"}, {function_name(key[1]) for key in branches(profiles) if key[0] == "libcodec.so.2.0.fdata"})
        rekindle("convert", new.count(20000), "--binary", new.install, "-o", self.dir / "fresh")
        for path in NEW:
            name = f"{os.path.basename(path)}.fdata"
            self.assert_bolt_accepts(new.install / path, profiles / name)
        carried, fresh = branches(profiles), branches(self.dir / "fresh")
        self.assertGreater(sum(min(carried[key] / carried.total(), fresh[key] / fresh.total()) for key in fresh), 0.8)
        optimize(new, profiles, self.dir / "fast")
        self.assertEqual(run(self.dir / "fast/bin/server", input="20000\n").stdout, self.answer)
        self.assertRegex(rekindle("pack", raw, "--binary", new.install, "-o", pack, status=1).stderr, "live.raw is of another build")

    def test_raw_counts_are_those_symbolized_at_once(self):
        # An order needs BOLT's input, which the host lacks. So the one run is kept both as fdata and raw.
        names = [os.path.basename(path) for path in OLD]
        for path in OLD:
            build = re.search(r"Build ID: (..)(\w+)", run("readelf", "-n", self.kept / path).stdout)
            (self.dir / ".build-id" / build[1]).mkdir(parents=True, exist_ok=True)
            shutil.copy(self.kept / path, self.dir / ".build-id" / build[1] / f"{build[2]}.debug")
        flags = (*(word for name in names for word in ("--module", name)), "--debug-dir", self.dir, "--format", "lld-order",
                 "-o", self.dir / "live")
        with self.running() as server:
            self.assertRegex(self.record(server, *flags)[1], "^rekindle: .*BOLT's input.*--format raw")
        # That is foreseen unless the process loads the modules only after the recording has begun.
        with self.running("sh", "-c", 'read -r _; echo; read -r _ || exit 0; echo; exec "$0"') as server:
            status, said = self.record(server, *flags)
        self.assertEqual(status, 1)
        self.assertIn("kept raw", said)
        rekindle("convert", self.dir / "live/server.lld-order.kept1", "--binary", self.old.install, "--debug-dir", self.kept, "-o", self.dir / "later")
        for path, name in zip(OLD, names):
            rekindle("convert", self.dir / f"live/{name}.lld-order.partial.fdata", "--binary", self.old.install / path, "-o", self.dir / "at once")
            at_once = read_fdata(self.dir / "at once")
            self.assertGreater(at_once.total(), 100)
            self.assertEqual(read_fdata(self.dir / f"later/{name}.fdata"), at_once)


if __name__ == "__main__":
    unittest.main()
