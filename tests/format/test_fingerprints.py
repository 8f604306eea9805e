"""Stored fingerprints are frozen. The fixed values here are what perflet 0.1.0 writes."""
import hashlib
import re
import struct
import sys
from pathlib import Path

import pytest

from fingerprints import PT_LOAD, cache_file_name, hash_of, module_fingerprint
from harness import ROOT, perflet, run
from second_reader import read

MODULE, BLOB, EMBEDDED = 1027, 1028, 3
CODE, DATA = 5, 6
BUILD_ID, BUILD_ID_KEY = bytes(range(1, 21)), 0x90bc39b86f5f5937
BUSY_PROGRAM = "int main(void) { for (volatile long i = 0; i < 200000000; i++); }"
MAP_AS_CODE = """
import mmap, sys
with open(sys.argv[1], "rb") as file:
    mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ | mmap.PROT_EXEC)
"""


def made_elf(word_size, size, *segments):
    """Noise behind ELF headers. A segment is its flags, offset and size."""
    if word_size == 8:
        head = struct.pack("<4sBBB9xHHIQQQIHHH6x", b"\x7fELF", 2, 1, 1, 3, 62, 1, 0, 64, 0, 0, 64,
                           56, len(segments))
        head += b"".join(struct.pack("<II6Q", PT_LOAD, flags, at, at, at, length, length, 4)
                         for flags, at, length in segments)
    else:
        head = struct.pack("<4sBBB9xHHIIIIIHHH6x", b"\x7fELF", 1, 1, 1, 3, 3, 1, 0, 52, 0, 0, 52,
                           32, len(segments))
        head += b"".join(struct.pack("<8I", PT_LOAD, at, at, at, length, length, flags, 4)
                         for flags, at, length in segments)
    return head + hashlib.shake_128(b"perflet").digest(size)[len(head):]


# A file with code at 0x1000, its fingerprint, and its key in the probe cache.
FILES = {
    "code after data": (
        made_elf(8, 20000, (DATA, 0, 3000), (CODE, 3000, 0), (CODE, 4096, 9003), (CODE, 16384, 99)),
        0x59ab5ba10c18985d, 0xbc12468abe003f03),
    "32 bits, with the headers in the code": (
        made_elf(4, 9000, (CODE, 0, 8197)),
        0xbcf7635da48d764f, 0xceff9fcd02f590e9),
    "largest that is read whole": (
        made_elf(8, 2**20 + 4096, (CODE, 4096, 2**20)),
        0x0193f6714c951947, 0xba721aa56f8e0949),
    "read in pieces": (
        made_elf(8, 2**20 + 5000, (CODE, 4096, 2**20 + 77)),
        0xadad0911ae2f9599, 0xaec64562ef449e01),
    "cut short": (
        made_elf(8, 10000, (CODE, 4096, 8192)),
        0xbc77d1c3f9d29c39, 0x5e5921f4fdf7c7de),
}
each_file = pytest.mark.parametrize("elf, fingerprint, cache_key", FILES.values(), ids=FILES)


def recorded_numbers(path, *arguments):
    """The fingerprints of the file's module records, and the keys of its embedded image."""
    perflet("record", "-o", "out.data", "--call-graph", "none", *arguments)
    numbers = {MODULE: set(), BLOB: set()}
    for record in read(Path("out.data").read_bytes()):
        if isinstance(record, bytes) and bytes(Path(path).resolve()) + b"\0" in record:
            kind, = struct.unpack_from("<I", record)
            if kind == MODULE:
                numbers[kind].add(struct.unpack_from("<Q", record, 24)[0])
            elif kind == BLOB and record[8] == EMBEDDED:
                numbers[kind].add(struct.unpack_from("<Q", record, 12)[0])
    return numbers


def embedded_keys(build_id):
    Path("busy.c").write_text(BUSY_PROGRAM)
    run("gcc", "busy.c", f"-Wl,--build-id={build_id}", "-o", "busy")
    return recorded_numbers("busy", "--embed", "./busy")[BLOB]


@each_file
def test_documented_hash_gives_the_released_values(elf, fingerprint, cache_key):
    assert module_fingerprint(elf) == fingerprint
    assert cache_file_name(elf) == f"code-{cache_key:016x}.probes"


@each_file
def test_recording_holds_the_released_fingerprint(elf, fingerprint, cache_key):
    Path("made.so").write_bytes(elf)
    numbers = recorded_numbers("made.so", sys.executable, "-S", "-c", MAP_AS_CODE, "made.so")
    assert numbers[MODULE] == {fingerprint}


@each_file
def test_probe_cache_file_has_the_released_name(elf, fingerprint, cache_key):
    Path("made.so").write_bytes(elf)
    perflet("probe", "add", "./made.so", "made:start=0x1000")
    assert [path.name for path in Path("cache").iterdir()] == [f"code-{cache_key:016x}.probes"]


def test_embedded_module_with_a_build_id_has_its_hash_as_the_key():
    assert embedded_keys(f"0x{BUILD_ID.hex()}") == {hash_of(BUILD_ID)} == {BUILD_ID_KEY}


def test_embedded_module_without_a_build_id_has_its_fingerprint_as_the_key():
    assert embedded_keys("none") == {module_fingerprint(Path("busy").read_bytes())}


def test_examples_in_the_specification_are_right():
    page = (ROOT / "docs/format.md").read_text()
    examples = re.findall(r'`hash\("(\w+)"\)`\s+is\s+`(\w+)`', page)
    assert len(examples) == 2
    for text, value in examples:
        assert hash_of(text.encode()) == int(value, 16)
