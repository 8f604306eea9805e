"""A corrupt file costs its own names and nothing else. PERFLET_MUTANTS=N tries more of them."""
import json
import os
import random
import re
import struct
from pathlib import Path

import pytest

from harness import perflet, run, symbols
from symbol_support import (app, assert_known_chain, decode, in_module, install, instructions,
                            library, record, sample_addresses, shapes)

pytestmark = pytest.mark.sanitize
MUTANTS = int(os.environ.get("PERFLET_MUTANTS", 20))


def parts_of(path):
    """The ranges of a file's headers and sections, but for the build id."""
    image = Path(path).read_bytes()
    segments, sections, segment_count, section_count = struct.unpack_from("<32xQQ8xH2xH", image)
    rows = re.findall(r"\] (\S+) +(\w+) +\w{16} (\w+) (\w+)", run("readelf", "-SW", path).stdout)
    return [(0, 64), (segments, 56 * segment_count), *[(sections, 64 * section_count)] * 3,
            *((int(offset, 16), int(size, 16)) for name, kind, offset, size in rows
              if kind != "NOBITS" and "build-id" not in name and int(size, 16))]


def mutants(path):
    original, parts = Path(path).read_bytes(), parts_of(path)
    for seed in range(MUTANTS):
        chance, image = random.Random(seed), bytearray(original)
        for start, size in chance.sample(parts, chance.choice([1, 3, 8])):
            for _ in range(chance.choice([1, 4, 1 + size // 50])):
                at = start + chance.randrange(min(size, chance.choice([32, size, size])))
                junk = chance.choice([chance.randbytes(1), b"\0", b"\xff" * 4, b"\xff\xff\xff\x7f"])
                image[at:at + len(junk)] = junk
        Path(path).write_bytes(image[:chance.randrange(len(image))] if seed % 20 == 19 else image)
        yield seed


def test_other_modules_keep_their_stacks_and_names():
    path = install(library(work="victim"), "victim.so")
    record(app(), library(), path)
    count = len(decode()[0])
    for _ in mutants(path):
        samples, _ = decode(timeout=20)
        assert len(samples) == count
        assert_known_chain([sample for sample in samples if not any(
            frame.get("module") == str(path) for frame in sample["stack"])])


@pytest.mark.parametrize("flags", [("-gdwarf-4",), ("-gdwarf-5",), ("-gdwarf-5", "-gz")])
def test_every_sample_is_still_shown_and_can_be_annotated_and_bundled(flags):
    path = install(shapes(*flags), "libshapes.so")
    addresses = instructions(path)[::9]
    assert addresses
    sample_addresses(path, addresses)
    for seed in mutants(path):
        assert len(decode(timeout=20)[0]) == len(addresses), seed
        found = json.loads(perflet("annotate", "--json", timeout=20).stdout)
        assert found["samples"] == sum(each["samples"] for each in found["instructions"]) > 0, seed
        if seed % 4 == 0:
            perflet("export", "--format=bundle", "-o", "bundle", timeout=20)
            assert len(decode("bundle", timeout=20)[0]) == len(addresses), seed


def test_ruined_dwarf_leaves_the_symbols():
    path = install(library(), "libwork.so")
    record(app(), path)
    Path("junk").write_bytes(random.Random(0).randbytes(500))
    run("objcopy", "--update-section=.debug_info=junk", "--update-section=.debug_line=junk", path)
    assert_known_chain(decode()[0])


def test_file_that_is_no_longer_elf_is_named():
    path = install(library(), "libwork.so")
    record(app(), path)
    path.write_text("<html>404</html>")
    samples, warnings = decode()
    assert f"not using {path}: it is not a valid ELF file" in warnings
    assert {symbols(sample)[0] for sample in in_module(samples, "libwork.so")} == {None}
