"""A ring of each version reads for ever, and a damaged one gives nothing false."""
import base64
import random
from pathlib import Path

import pytest

from harness import info, perflet, script
from keeping.kept import folder
from second_reader import checksum

HEADER_SIZE = 4096


def lines_of(kind):
    lines = Path(__file__).with_name("version-1.txt").read_text().splitlines()
    return [line.split(" ", 1)[1] for line in lines if line.startswith(f"{kind} ")]


def image():
    header, ring = (base64.b64decode("".join(lines_of(kind))) for kind in ("header", "ring"))
    return bytearray(header.ljust(HEADER_SIZE, b"\0") + ring)


def install(content):
    folder("old").mkdir(parents=True, exist_ok=True)
    (folder("old") / "ring").write_bytes(content)


def samples():
    return [" ".join([*(str(sample[key]) for key in ("time", "tid", "comm", "cpu")),
                      *(frame["address"] for frame in sample["stack"])])
            for sample in script("keep:old")]


@pytest.mark.sanitize
@pytest.mark.parametrize("version", [1, 2])
def test_ring_of_each_version_gives_its_samples(version):
    """A ring of version 2 differs only in the chunks that it may hold."""
    content = image()
    if version > 1:
        content[8] = version
        content[32:40] = checksum(0, content[:32])
    install(content)
    assert samples() == lines_of("sample")
    assert info("--strict", "keep:old")["ended"] == "clean"


@pytest.mark.sanitize
def test_damaged_or_cut_ring_invents_no_sample_and_keeps_what_is_sound():
    chance, whole, kept = random.Random(1), lines_of("sample"), []
    for trial in range(30):
        content = image()
        at = chance.randrange(HEADER_SIZE, len(content) - 16)
        content[at:at + 16] = chance.randbytes(16)
        install(content[:at] if trial % 3 == 0 else content)
        found = samples()
        assert found == [sample for sample in whole if sample in found]
        kept.append(len(found))
    # Much of the ring is outside its window, where damage costs nothing.
    assert min(kept) < len(whole) and kept.count(len(whole)) >= 10


@pytest.mark.parametrize("at, message", [(8, "newer format"), (0, "damaged")])
def test_unknown_ring_is_named_and_not_overwritten(at, message):
    content = image()
    content[at:at + 2] = b"\x07\x07"
    install(content)
    assert message in perflet("info", "keep:old", status=1).stderr
    assert message in perflet("keep", "start", "old", "--", "true", status=1).stderr
    assert (folder("old") / "ring").read_bytes() == content
