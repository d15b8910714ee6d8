"""A pack stands for the old build, and a damaged one is refused."""
import random
import struct
import subprocess
import unittest
import zlib

from support import REKINDLE, ROOT, read_fdata, rekindle
from test_builds import Pair, entries

FIXTURE = ROOT / "tests/fixtures/pack-v1.rkp"


def sections_of(data):
    sections, at = [], 12
    while at < len(data) - 4:
        tag, size = struct.unpack_from("<4sQ", data, at)
        sections.append((tag, data[at + 12:at + 12 + size]))
        at += 12 + size
    return sections


def pack_of(sections, version=1):
    data = b"\x89RKP\r\n\x1a\n" + struct.pack("<I", version)
    data += b"".join(struct.pack("<4sQ", tag, len(frame)) + frame for tag, frame in sections)
    return data + struct.pack("<I", zlib.crc32(data))


def expanded(frame):
    return subprocess.run(["zstd", "-d"], input=frame, capture_output=True, check=True).stdout


def stored(data):
    """A zstd frame of one raw block."""
    return (b"\x28\xb5\x2f\xfd\xa0" + struct.pack("<I", len(data))
            + struct.pack("<I", len(data) << 3 | 1)[:3] + data)


class Packs(Pair):
    def setUp(self):
        super().setUp()
        self.pack = self.dir / "app.rkp"
        self.make("--src", self.old.src)
        self.onto = ["--new", self.new.binary, "--new-src", self.new.src]

    def make(self, *flags):
        rekindle("pack", self.profile, "--binary", self.old.binary, *flags, "-o", self.pack)
        return self.pack.read_bytes()

    def carry_pack(self, data, **options):
        self.pack.write_bytes(data)
        return rekindle("carry", self.pack, *self.onto, "-o", "-", **options)

    def direct(self, command, *flags):
        return rekindle(command, self.profile, "--old", self.old.binary, "--new", self.new.binary,
                        *flags).stdout

    def test_same_bytes_as_from_the_old_build(self):
        expected = self.direct("carry", *self.trees, "-o", "-")
        self.assertEqual(self.carry_pack(self.pack.read_bytes()).stdout, expected)
        piped = subprocess.run([REKINDLE, "carry", "-", *self.onto, "-o", "-"], check=True,
                               input=self.pack.read_bytes(), capture_output=True)
        self.assertEqual(piped.stdout.decode(), expected)
        self.assertEqual(rekindle("explain", self.pack, *self.onto, "--function", "step").stdout,
                         self.direct("explain", *self.trees, "--function", "step"))

    def test_sources_on_one_side_only(self):
        expected = self.direct("carry", "-o", "-")
        done = rekindle("carry", self.pack, "--new", self.new.binary, "-o", "-")
        self.assertEqual(done.stdout, expected)
        self.assertIn("without --new-src", done.stderr)
        data = self.make()
        self.assertEqual(expanded(dict(sections_of(data))[b"TEXT"]), b"")
        done = self.carry_pack(data)
        self.assertEqual(done.stdout, expected)
        self.assertIn("packed without --src", done.stderr)

    def test_same_bytes_at_any_thread_count(self):
        self.assertEqual(self.make("--src", self.old.src, "-j1"),
                         self.make("--src", self.old.src, "-j5"))

    def test_misuse(self):
        for operands, message in (([self.pack, self.pack], "one pack alone"),
                                  ([self.pack, "--old-src", self.old.src], "leave out --old-src"),
                                  ([self.profile], "is fdata and not a pack")):
            self.assertIn(message,
                          rekindle("carry", *operands, *self.onto, "-o", "-", status=2).stderr)
        done = rekindle("pack", self.pack, "--binary", self.new.binary, "-o", "-", status=1)
        self.assertIn("a pack of another build", done.stderr)

    def test_sections_and_versions(self):
        data = self.pack.read_bytes()
        sections = sections_of(data)
        self.assertEqual(self.carry_pack(pack_of([(b"note", b"?"), *reversed(sections)])).stdout,
                         self.carry_pack(data).stdout)
        for bad, message in ((pack_of([(b"NOTE", b"?"), *sections]), "needs a newer rekindle"),
                             (pack_of(sections, version=3), "has version 3"),
                             (pack_of(sections[1:]), "section META is missing"),
                             (pack_of(sections * 2), "repeated"),
                             (data[:-1], "cut or damaged")):
            self.assertIn(message, self.carry_pack(bad, status=1).stderr)

    def test_crafted_packs_do_not_crash_matching(self):
        columns = [(tag, expanded(frame)) for tag, frame in sections_of(self.pack.read_bytes())]
        chance, statuses = random.Random(1), set()
        for _ in range(150):
            changed = [(tag, bytearray(data)) for tag, data in columns]
            for _ in range(chance.randint(1, 2)):
                _, data = chance.choice(changed)
                data[chance.randrange(len(data))] = chance.choice([0, 1, 2, 3, 5, 8, 127, 255])
            done = self.carry_pack(pack_of([(tag, stored(data)) for tag, data in changed]),
                                   status=None)
            self.assertNotRegex(done.stderr, "Sanitizer|runtime error")
            statuses.add(done.returncode)
        self.assertEqual(statuses, {0, 1})

    def test_version_1_still_carries(self):
        rekindle("carry", FIXTURE, *self.onto, "-o", self.dir / "out.fdata")
        counts = read_fdata(self.dir / "out.fdata")
        self.assertEqual(entries(counts, "step/1"), 1000)
        self.assertEqual(counts, self.expected)


if __name__ == "__main__":
    unittest.main()
