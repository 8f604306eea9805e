"""Files of a few megabytes whose parts overlap, so that reading each part would take hours."""
import re
import struct
from pathlib import Path

import pytest

from harness import run, script, symbols
from needs import needs_x86_64
from symbol_support import sample_addresses

pytestmark = [needs_x86_64, pytest.mark.sanitize]

WORK = ".globl work\n.type work,@function\nwork: inc %eax; ret\n.size work,.-work\n"


def library(name, source):
    """Returns the address of work()."""
    run("gcc", "-shared", "-nostdlib", "-xassembler", "-", "-o", name, input=source)
    return int(re.search(r"(\w+) [Tt] work\n", run("nm", name).stdout)[1], 16)


def add_overlapping_segments(path, flags, count=65000):
    """Each has all of the file, which loses its section headers."""
    image = bytearray(Path(path).read_bytes())
    [table], [own] = struct.unpack_from("<Q", image, 32), struct.unpack_from("<H", image, 56)
    image += bytes(-len(image) % 8 + (8 << 20))
    size = len(image) + 56 * (own + count)
    struct.pack_into("<QQ", image, 32, len(image), 0)
    struct.pack_into("<4H", image, 56, own + count, 64, 0, 0)
    image += image[table:table + 56 * own]
    for i in range(count):
        image += struct.pack("<2I6Q", 1, flags, 0, (256 + i) << 24, 0, size, size, 4096)
    Path(path).write_bytes(image)


def test_the_search_for_go_reads_data_once():
    address = library("data.so", WORK)
    add_overlapping_segments("data.so", flags=6)
    [sample] = script(sample_addresses("data.so", [address]))
    assert symbols(sample) == ["work"]


def test_go_functions_that_share_one_long_name():
    count = 1000000
    address = library("go.so", WORK + f"""
        start: .fill {count}, 1, 0xc3
        .section .go.buildinfo,"aw"
        .byte 0
        .section .gopclntab,"aw"
        .balign 8
        table: .long 0xfffffff1, 0x08010000
        .quad {count}, 0, start, names - table, 0, 0, 0, pairs - table
        pairs: n = 0
        .rept {count - 1}
        .long n, long_one - pairs; n = n + 1
        .endr
        .long n, short_one - pairs, n + 1
        long_one: .long 0, 10
        short_one: .long 0, 0
        names: .asciz "main.last"
        .fill 8000000, 1, 'x'
        .byte 0
        """)
    [sample] = script(sample_addresses("go.so", [address + 3 + count - 1]))
    assert symbols(sample) == ["main.last"]
