"""Files as they arrive. tests/unit/test_container.c cuts and flips at every byte."""
import gzip
import json
import lzma
import random
import struct
from pathlib import Path

import pytest

import synthetic
from harness import info, need_program, perflet, run, script
from second_reader import SAMPLES, chunks_of, unarmor

pytestmark = pytest.mark.sanitize

TEXT = Path(__file__).with_name("version-1.txt").read_text()
WHOLE = unarmor(TEXT)
BOOT_LOG = b"[    0.000000] Booting {Linux} \x89PFL \xf7pf\xc1\r\n# perflet record\r\n"


def written(content):
    Path("in.data").write_bytes(content)
    return "in.data"


def zstd(content):
    return run(need_program("zstd"), input=content, text=False).stdout


@pytest.mark.parametrize("change", [
    gzip.compress,
    zstd,
    lambda data: gzip.compress(data[:999]) + gzip.compress(data[999:]),
    lambda data: gzip.compress(BOOT_LOG + TEXT.encode()),
    lambda data: BOOT_LOG * 3000 + data + b"perflet: 96 samples\r\n# ",
    lambda data: BOOT_LOG + data.replace(b"\n", b"\r\n"),
    lambda data: data + bytes(4096),
], ids=["gzip", "zstd", "gzip in two", "gzip of a log", "noise", "terminal", "zeros after"])
def test_recording_reads_as_the_clean_one(change):
    expected = perflet("script", "--json", written(WHOLE)).stdout
    assert expected.count('"sample"') == 96
    assert perflet("script", "--json", "--strict", written(change(WHOLE))).stdout == expected
    assert info("in.data")["kernel"] == "6.1.0"
    piped = perflet("script", "--json", "--strict", "-", input=change(WHOLE), text=False)
    assert piped.stdout.decode() == expected


def test_compressed_perf_data_is_read():
    assert info(written(gzip.compress(synthetic.perf_data())))["samples"] == 96


@pytest.mark.parametrize("pack", [gzip.compress, zstd])
def test_cut_compressed_file_reads_as_far_as_it_goes(pack):
    packed = pack(WHOLE[:-1500]) + pack(WHOLE[-1500:])
    summary = info(written(packed[:-1000]))
    assert summary["ended"] == "cut" and 64 <= summary["samples"] < 96


@pytest.mark.parametrize("content, words", [
    (b"", "is empty"),
    (WHOLE[:7], "cut short"),
    (BOOT_LOG, "not a recording"),
    (WHOLE[:8] + struct.pack("<HH", 3, 0xfffc) + WHOLE[12:], "format version 3"),
    (WHOLE.replace(b"\r\n", b"\n"), "text-mode transfer"),
    (WHOLE.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n"), "text-mode transfer"),
    (WHOLE.replace(b"\n", b"\r"), "text-mode transfer"),
    (bytes(byte & 127 for byte in WHOLE), "text-mode transfer"),
    (WHOLE.decode(errors="replace").encode(), "text-mode transfer"),
    (lzma.compress(WHOLE), "compressed with xz"),
], ids=["empty", "7 bytes", "only noise", "newer", "to LF", "to CRLF", "to CR", "7 bits", "UTF-8",
        "xz"])
def test_unreadable_file_is_diagnosed_with_a_remedy(content, words):
    cause, remedy = perflet("info", written(content), status=1).stderr.splitlines()
    assert words in cause and remedy.strip()


def test_folder_and_endless_input_are_refused():
    assert "Is a directory" in perflet("info", ".", status=1).stderr
    assert "not a recording" in perflet("info", "/dev/zero", status=1).stderr


def test_ruined_chunk_costs_the_rest_of_its_segment_and_info_says_how_much():
    chunks = [chunk for chunk in chunks_of(WHOLE) if chunk.kind == SAMPLES]
    times = [sample["time"] for sample in synthetic.samples()]
    at = chunks[1].start + 100
    path = written(WHOLE[:at] + random.Random(1).randbytes(20) + WHOLE[at + 20:])
    assert [sample["time"] for sample in script(path)] == times[:16] + times[64:]
    result = perflet("info", "--json", path)
    assert json.loads(result.stdout)["damaged_bytes"] == sum(c.end - c.start for c in chunks[1:4])
    assert "damaged" in perflet("script", "--strict", path, status=1).stderr


def test_second_recording_in_a_file_is_named():
    assert "another recording" in perflet("info", written(WHOLE * 2)).stderr
